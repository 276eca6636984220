"""Tail merging: share the instructions with which several ways into a block end.

Requires physical registers and no explicit jumps. No frequent path gets longer: instructions move
only when every predecessor has them, when whole blocks are alike, or between predecessors that
would each have needed a jump anyway. The exception is a long epilogue, which returns share.
Leaves new blocks at the end of the function, and some old ones empty.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, same_value
from backend.target.context import Context

_MOST_PREDECESSORS: Final = 64  # they are compared in pairs
_COLD: Final = 0.3  # runs a call: a path this rare may be given a jump to save code
_RARE_RETURN: Final = 0.05  # and a return this rare shares even a short ending
_SHORT: Final = 4  # instructions: an ending that is not worth a frequent jump


def same_instruction(a: MachineInstr, b: MachineInstr) -> bool:
    if (
        a.desc is not b.desc
        or a.flags != b.flags
        or a.desc.index == mir.ASM
        or a.desc.reads_pc
        and not a.flags
    ):
        return False
    for position, value in enumerate(a.ops):
        if not same_value(value, b.ops[position]):
            return False
    return a.extra_uses == b.extra_uses and a.extra_defs == b.extra_defs


def _common_length(blocks: list[MachineBlock]) -> int:
    first, length = blocks[0].instrs, 0
    while True:
        for block in blocks:
            if length >= len(block.instrs) or not same_instruction(
                block.instrs[-1 - length], first[-1 - length]
            ):
                return length
        length += 1


def _share(function: MachineFunction, group: list[MachineBlock], length: int) -> MachineBlock:
    """Move the last instructions of some blocks to a new one that they all go on to."""
    shared = MachineBlock()
    shared.instrs, shared.succs, shared.preds = (
        group[0].instrs[-length:],
        group[0].succs,
        group.copy(),
    )
    shared.frequency = sum(block.frequency for block in group)
    for succ in shared.succs:
        succ.preds = [pred for pred in succ.preds if pred not in group] + [shared]
    for block in group:
        del block.instrs[-length:]
        block.succs = [shared]
    function.blocks.append(shared)
    return shared


def _merge_identical(
    function: MachineFunction, blocks: list[MachineBlock], context: Context
) -> list[MachineBlock]:
    """Of blocks with the same successors, make those that are alike from start to end into one,
    which costs no jump. Gives the blocks that now hold the instructions."""
    distinct: list[MachineBlock] = []
    while blocks:
        first = blocks[0]
        size, group = len(first.instrs), [first]
        for other in blocks[1:]:
            if len(other.instrs) == size and _common_length([first, other]) == size:
                group.append(other)
        blocks = [block for block in blocks if block not in group]
        if len(group) > 1:
            context.count("layout.shared_tails")
            first = _share(function, group, size)
        distinct.append(first)
    return distinct


def _share_returns(function: MachineFunction, context: Context) -> None:
    """Paths that end alike share the ending, at the price of a jump, if it is long or rare."""
    ends = [b for b in function.blocks if not b.succs and b.instrs and b.preds]
    ends = [block for block in ends if block.instrs[-1].flags & mir.RETURN][:_MOST_PREDECESSORS]
    ends = _merge_identical(function, ends, context)
    while len(ends) > 1:
        first = max(ends, key=lambda block: block.frequency)
        group = [first]
        for block in ends:
            rare = context.prefer_size or block.frequency < _RARE_RETURN
            if block is not first and _common_length([first, block]) > (1 if rare else _SHORT):
                group.append(block)
        ends = [block for block in ends if block not in group]
        if len(group) > 1:
            context.count("layout.shared_tails")
            _share(function, group, _common_length(group))


def merge_tails(function: MachineFunction, context: Context) -> bool:
    """Whether anything changed. Blocks may be left empty."""
    count = len(function.blocks)
    _share_returns(function, context)
    for block in function.blocks.copy():
        if not 1 < len(block.preds) <= _MOST_PREDECESSORS:
            continue
        preds = [p for p in block.preds if len(p.succs) == 1 and p.table is None and p.instrs]
        preds = _merge_identical(function, preds, context)
        whole = len(preds) == len(block.preds)
        while len(preds) > 1:
            last = preds[0].instrs[-1]
            group = [pred for pred in preds if same_instruction(pred.instrs[-1], last)] or preds[:1]
            preds = [pred for pred in preds if pred not in group]
            rest = sum(pred.frequency for pred in block.preds if pred not in group)
            cheap = context.prefer_size or rest < _COLD or max(p.frequency for p in group) < _COLD
            if len(group) > 1 and (cheap or (whole and not preds and not rest)):
                context.count("layout.shared_tails")
                _share(function, group, _common_length(group))
    return len(function.blocks) > count
