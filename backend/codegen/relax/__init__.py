"""Branch relaxation: lengthen the branches that do not reach, place literal pools, expand macros.

Requires the final order of blocks, and leaves only the target's own instructions, each within reach
of what it names. Growing one thing may put another out of range, so this goes on until nothing
changes; nothing ever shrinks, so it ends.
"""

from __future__ import annotations

from backend.codegen.relax.branches import Relaxer
from backend.codegen.relax.calls import expand_calls
from backend.codegen.relax.pools import Pools
from backend.mir import MachineFunction, MachineInstr
from backend.target.context import Context


def relax(function: MachineFunction, context: Context) -> None:
    if any(macro.links for macro in context.target_info.macros.values()):
        expand_calls(function, context.instr_info)
    relaxer, pools = Relaxer(function, context), Pools(function, context)
    while relaxer.round() or pools.place(relaxer.sizes):
        pass
    for block in function.blocks if context.target_info.macros else []:
        instrs: list[MachineInstr] = []
        for instr in block.instrs:
            macro = context.instr_info.macro(instr.desc)
            steps = [] if macro is None else macro.steps
            instrs += [step.build(instr.ops, instr.line) for step in steps] or [instr]
        block.instrs = instrs
