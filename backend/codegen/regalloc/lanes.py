"""Keep the allocator's own code right in a function that changes which lanes are active.

A vector copy or spill moves only the active lanes. That is enough in one lane's flow graph, so
vector registers are allocated there, before `masks`. A uniform register reaches memory through a
vector one, so it is spilled and reloaded with the lanes on that the function started with.
"""

from __future__ import annotations

import regalloc
from backend import mir
from backend.mir import MachineBlock, MachineFunction
from backend.mir.liveness import mask_of, units_of
from backend.target.masks import MaskBuilder, MaskInfo
from backend.target.snippets import has_calls
from backend.target.target_info import TargetInfo
from isa.model import Register
from isa.source import InputError, error


def is_uniform(register: Register) -> bool:
    registers = register.virtual_class
    return register.uniform if registers is None else registers.uniform


def has_varying_virtuals(function: MachineFunction) -> bool:
    instrs = [instr for block in function.blocks for instr in block.instrs]
    return any(r.virtual_class and not is_uniform(r) for i in instrs for r in i.defs() + i.uses())


def check_written_masks(
    function: MachineFunction, allocation: regalloc.Allocation, physical: list[Register]
) -> None:
    """For machine IR that writes the mask itself, and still has virtual vector registers."""
    written = [r for block in function.blocks for instr in block.instrs for r in instr.defs()]
    varying = [one for one in written if one.virtual_class is not None and not is_uniform(one)]
    if len(set(varying)) < len(varying):
        raise _refusal(function, "a virtual vector register can be written only once")
    for instr in [instr for block in allocation.blocks for instr in block]:
        added = instr.kind != regalloc.PLAIN and (instr.origin < 0 or instr.kind != regalloc.COPY)
        if added and (instr.slot >= 0 or not physical[instr.defs[0]].uniform):
            raise _refusal(function, "the allocator cannot add the copies or spills that it needs")


def _refusal(function: MachineFunction, what: str) -> InputError:
    why = f"'{function.name}' changes the active lanes itself, so {what}"
    return error(function.where, f"{why}; use DIVERGE, or physical registers")


def spare_masks(target_info: TargetInfo, function: MachineFunction) -> list[Register]:
    """Two registers for masks, which the function's calls leave alone."""
    abi, info = target_info.abi, target_info.masks
    taken = mask_of([*abi.reserved, *abi.uniform_arguments, target_info.frame or abi.stack])
    if has_calls(function):
        taken |= ~mask_of(abi.preserved)
    free = [] if info is None else [r for r in info.registers.registers if not units_of(r) & taken]
    if len(free) < 2:
        raise error(function.where, f"'{function.name}' has too few registers")
    return free[-2:]


def spill_with_first_lanes(
    function: MachineFunction, info: MaskInfo, spare: list[Register]
) -> None:
    first, present = spare
    out = MaskBuilder(info, function)
    for block in function.blocks:
        out.block, wrapped = MachineBlock(), False
        if block is function.blocks[0]:
            out.copy(first, info.mask)
        for instr in block.instrs:
            spills = instr.desc.index in (mir.SPILL, mir.RELOAD) and instr.register(0).uniform
            if spills and not wrapped:
                out.copy(present, info.mask)
            if spills != wrapped:
                out.copy(info.mask, first if spills else present)
            out.block.instrs.append(instr)
            wrapped = spills
        if wrapped:
            out.copy(info.mask, present)
        block.instrs = out.block.instrs
