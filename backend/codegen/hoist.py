"""Loop-invariant code motion (LICM) on machine IR, for what selection made: constants, addresses
and the parts of expansions.

Requires machine SSA, and leaves it. Hoisting a constant costs nothing under pressure, since the
allocator can rematerialise it where it was.
"""

from __future__ import annotations

from backend import mir
from backend.ir.graph import LoopForest
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.ssa import can_move, end_of_body
from backend.target.context import Context
from backend.target.register_file import register_file


def hoist(function: MachineFunction, context: Context) -> bool:
    """Gives whether `cse` should follow: the arms of a branch may bring the same thing."""
    forest, blocks = cfg.analyse(function), function.blocks
    classes = register_file(context.instr_info, False).classes
    homes = [0] * function.register_count()
    arrivals: dict[int, list[MachineInstr]] = {}
    for block in blocks:
        instrs, kept = block.instrs, list[MachineInstr]()
        for position, instr in enumerate(instrs):
            to = block.index
            if (
                block.loop_depth
                and not (instr.desc.loads or instr.desc.traps)
                and instr.desc.index != mir.UNDEF
            ):
                if can_move(instrs, position, classes):
                    to = _outermost(instr, block, forest, blocks, homes)
            for place in instr.desc.defs:
                homes[instr.register(place).index] = to
            for register in instr.extra_defs:
                homes[register.index] = to
            if to == block.index:
                kept.append(instr)
            else:
                context.count("hoist.moved")
                arrivals.setdefault(to, []).append(instr)
        block.instrs = kept
    for index, moved in arrivals.items():
        block = blocks[index]
        risky = context.target_info.fragile != 0 or any(instr.desc.writes for instr in moved)
        end = end_of_body(block) if risky else block.body_end()
        block.instrs[end:end] = moved
    return any(len(moved) > 1 for moved in arrivals.values())


def _outermost(
    instr: MachineInstr,
    block: MachineBlock,
    forest: LoopForest,
    blocks: list[MachineBlock],
    homes: list[int],
) -> int:
    best, head = block, forest.header[block.index]
    inputs = [register for register in instr.uses() if register.virtual_class is not None]
    while head > 0:
        for register in inputs:
            if forest.is_in_loop(homes[register.index], head):
                return best.index
        before = blocks[forest.dominators.idom[head]]
        safe = not instr.desc.writes or len(before.succs) == 1
        if before.frequency < best.frequency and safe:
            best = before
        head = forest.outer[head]
    return best.index
