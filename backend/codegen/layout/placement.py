"""Block placement: order the blocks so that the fewest jumps are executed.

Requires no phis. Blocks that only lead elsewhere are bypassed first. Then chains grow along the
edges that would cost most as jumps, which also rotates loops. Tail duplication replaces a jump that
is left by a copy of its destination, where that is small. Leaves the final order of blocks, with
every jump explicit.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.layout.tail_merging import merge_tails
from backend.mir import MachineBlock, MachineFunction, cfg
from backend.target.context import Context
from backend.target.instr_info import InstrInfo

_COPIED: Final = 3  # the longest block that may replace a jump to it ...
_COPIED_IN_LOOP: Final = 6
_COPIED_DISPATCH: Final = 12  # ... and the longest that ends by jumping through a table
_HOT: Final = 2.0  # runs a call, from which a block counts as in a loop
_COLD: Final = 0.1  # and up to which it is not worth any growth
# Both ways out of a branch lose the same as jumps. These shares break the tie: first for a
# successor that nothing else could run on into, and then for the likelier.
_ONLY_PREDECESSOR_BONUS: Final = 1 / 16
_ODDS_BONUS: Final = 1 / 64


def _join_straight_lines(function: MachineFunction) -> None:
    for block in function.blocks:
        while len(block.succs) == 1 and block.table is None:
            succ = block.succs[0]
            if len(succ.preds) != 1 or succ is block or succ is function.blocks[0]:
                break
            block.instrs += succ.instrs
            block.succs, block.weights, block.odds = succ.succs, succ.weights, succ.odds
            block.table = succ.table
            for after in succ.succs:
                after.preds[after.preds.index(succ)] = block
            succ.preds, succ.succs = [], []
    function.blocks = [b for b in function.blocks if b.preds or b is function.blocks[0]]
    cfg.number(function)


def _followers(block: MachineBlock, instr_info: InstrInfo) -> list[MachineBlock]:
    """The successors that a block could run on into."""
    if block.table is not None or len(block.succs) < 2:
        return [] if block.table is not None else block.succs
    return (
        block.succs
        if block.instrs[-1].desc.name in instr_info.target_info.inverses
        else block.succs[1:]
    )


def _chain(function: MachineFunction, instr_info: InstrInfo) -> None:
    blocks = function.blocks
    edges: list[tuple[float, int, int]] = []
    for block in blocks:
        followers = _followers(block, instr_info)
        for succ in followers:
            # With two ways out, a jump is needed only on the rarer, and only if neither follows.
            loss = block.frequency * (min(block.odds) if len(followers) == 2 else block.odds[-1])
            if len(followers) == 2:
                odds, only = block.odds[block.succs.index(succ)], len(succ.preds) == 1
                loss *= 1 + odds * _ODDS_BONUS + (_ONLY_PREDECESSOR_BONUS if only else 0.0)
            edges.append((-loss, block.index, succ.index))
    edges.sort()
    after, before = [-1] * len(blocks), [-1] * len(blocks)
    other_end = list(range(len(blocks)))  # of the chain that starts or ends here
    for _, source, to in edges:
        if after[source] < 0 and before[to] < 0 and to != 0 and other_end[source] != to:
            after[source], before[to] = to, source
            first, last = other_end[source], other_end[to]
            other_end[first], other_end[last] = last, first
    # A chain goes where the earliest of its blocks was, which keeps branches short.
    order: list[MachineBlock] = []
    placed = [False] * len(blocks)
    for index in range(len(blocks)):
        while not placed[index] and before[index] >= 0:
            index = before[index]
        while index >= 0 and not placed[index]:
            placed[index] = True
            order.append(blocks[index])
            index = after[index]
    function.blocks = order


def _copy_limit(block: MachineBlock, succ: MachineBlock, context: Context) -> int:
    if context.prefer_size or not context.optimize:
        return 1
    if succ.table is not None:
        return _COPIED_DISPATCH if succ.loop_depth else 0
    if block.frequency >= _HOT:
        return _COPIED_IN_LOOP
    return _COPIED if block.frequency > _COLD else 1


def _duplicate_tail(block: MachineBlock, following: MachineBlock | None, context: Context) -> bool:
    """Replace a jump by the code that it leads to, if that then needs no jump of its own."""
    succ = block.succs[0]
    if succ is block or len(succ.instrs) > _copy_limit(block, succ, context):
        return False
    if succ.succs and succ.table is None and following not in _followers(succ, context.instr_info):
        return False
    if not succ.instrs or any(instr.desc.index == mir.ASM for instr in succ.instrs):
        return False
    block.instrs += [instr.copy() for instr in succ.instrs]
    block.succs, block.odds, block.table = succ.succs.copy(), succ.odds, succ.table
    block.weights = succ.weights
    succ.preds.remove(block)
    for after in succ.succs:
        after.preds.append(block)
    return True


def _add_jumps(function: MachineFunction, context: Context) -> None:
    blocks, instr_info = function.blocks, context.instr_info
    spare_edges = cfg.spare_table_edges(function)
    for position, block in enumerate(blocks):
        following = blocks[position + 1] if position + 1 < len(blocks) else None
        if len(block.succs) == 1 and block.table is None and block.succs[0] is not following:
            if block.succs[0].table is None:
                _duplicate_tail(block, following, context)
            elif len(block.succs[0].succs) <= spare_edges and _duplicate_tail(
                block, following, context
            ):
                spare_edges -= len(block.succs)
    entry = blocks[0]
    for block in blocks:
        if not block.preds and block is not entry:
            for succ in block.succs:
                succ.preds.remove(block)
            block.succs = []
    function.blocks = blocks = [block for block in blocks if block.preds or block is entry]
    for position, block in enumerate(blocks):
        following = blocks[position + 1] if position + 1 < len(blocks) else None
        if not block.succs or block.table is not None or block.succs[-1] is following:
            continue
        if len(block.succs) == 2 and (block.succs[0] is following or block.odds[1] > block.odds[0]):
            inverse = instr_info.inverse(block.instrs[-1], block.succs[1])
            if inverse is not None:
                block.instrs[-1] = inverse
                block.succs, block.odds = block.succs[::-1], block.odds[::-1]
                block.weights = None if block.weights is None else block.weights[::-1]
        if block.succs[-1] is not following:
            block.instrs.append(instr_info.jump(block.succs[-1]))
    cfg.number(function)


def lay_out(function: MachineFunction, context: Context) -> None:
    cfg.drop_jumps(function, context.instr_info.is_jump)
    cfg.bypass_empty_blocks(function)
    cfg.analyse(function)
    if context.optimize and merge_tails(function, context):
        cfg.bypass_empty_blocks(function)
        cfg.analyse(function)
    _join_straight_lines(function)
    _chain(function, context.instr_info)
    _add_jumps(function, context)
