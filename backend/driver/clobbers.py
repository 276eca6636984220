"""Let callers keep values in the registers that a module's own leaf functions never write.

Leaves are compiled first, and then all else, so the result does not depend on the workers.
"""

from __future__ import annotations

from backend import mir
from backend.frontend.llvm import Module
from backend.mir import MachineFunction
from backend.target.target_info import TargetInfo


def leaves(module: Module) -> list[int]:
    """The positions of the local functions that name no other."""
    names = {body.name for body in module.bodies}
    return [
        number
        for number, body in enumerate(module.bodies)
        if body.linkage == "local" and names.isdisjoint(body.references())
    ]


def clobbers_of(function: MachineFunction, target_info: TargetInfo) -> list[int] | None:
    """The register units that a call to a finished function destroys, if it is known.

    A linker may put code of its own between sections, so only calls within `.text` count.
    """
    written = set() if target_info.abi.link is None else set(target_info.abi.link.units)
    for block in function.blocks:
        for instr in block.instrs:
            if instr.flags & mir.CALL or instr.desc.index == mir.ASM or function.section:
                return None
            for register in instr.defs():
                written.update(register.units)
    values = target_info.word_class().codes
    return [unit for unit in target_info.abi.call_clobbers if unit in written or unit not in values]
