"""Shrink-wrapping: put the prologue as late as it can be, so that an early exit does without it."""

from __future__ import annotations

from typing import Final

from backend.mir import MachineBlock, MachineFunction, cfg

_NEARLY_ALWAYS: Final = 0.95  # a block that runs this often a call gains nothing over the entry


def save_point(function: MachineFunction, needing: list[MachineBlock]) -> MachineBlock:
    """The last block outside any cycle that dominates all those that need the frame."""
    entry = function.blocks[0]
    if not needing or needing[0] is entry:
        return entry
    forest = cfg.analyse(function)
    blocks, dominators, start = function.blocks, forest.dominators, needing[0].index
    for block in needing:
        while not dominators.dominates(start, block.index):
            start = dominators.idom[start]
    for block in blocks:
        for succ in block.succs:
            if succ.index <= block.index and not dominators.dominates(succ.index, block.index):
                return entry  # an irreducible cycle, which the loop forest does not show
    while start and forest.depth[start]:
        start = dominators.idom[start]
    return blocks[start] if blocks[start].frequency < _NEARLY_ALWAYS else entry


def framed_blocks(function: MachineFunction, start: MachineBlock) -> list[bool]:
    """By block: whether it runs with the frame in place, given where the prologue is."""
    blocks = function.blocks
    if start is blocks[0]:
        return [True] * len(blocks)
    outside, pending = [False] * len(blocks), [blocks[0]]
    outside[0] = True
    while pending:
        for succ in pending.pop().succs:
            if succ is not start and not outside[succ.index]:
                outside[succ.index] = True
                pending.append(succ)
    return [not out for out in outside]
