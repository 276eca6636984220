"""If-conversion of returns: turn a branch to a return, or over one, into a conditional return.

Requires a finished layout, which tells what returns are reached by a jump. Leaves the other blocks
in their order; a conditional return may then stand anywhere in a block.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, cfg
from backend.target.context import Context
from backend.target.predication import Predicator, has_conditions

_EVEN_ODDS: Final = 0.5  # for a branch that has no estimate


def _leave_early(
    head: MachineBlock, following: MachineBlock | None, predicator: Predicator
) -> bool:
    """Turn a branch to a return, or over one, into that return made conditional."""
    end = head.body_end()
    ways = predicator.ways(head.instrs[end]) if len(head.succs) == 2 and head.table is None else []
    for side in range(len(ways)):
        block, other = head.succs[side], head.succs[1 - side]
        if block.succs or not block.instrs or not block.instrs[-1].flags & mir.RETURN:
            continue
        size, alone = len(block.instrs), len(block.preds) == 1
        if side and not (alone and other is following) or not (alone or size == 1):
            continue
        odds = head.odds[side] if len(head.odds) == 2 else _EVEN_ODDS
        if predicator.pays(size, odds * size):
            instrs = predicator.copies(block.instrs, ways[side])
            if instrs is not None:
                head.instrs[end:] = instrs + ([] if side else head.instrs[end + 1 :])
                head.succs, head.weights, head.odds = [other], None, [1.0]
                block.preds.remove(head)
                return True
    return False


def predicate_exits(function: MachineFunction, context: Context) -> None:
    if not has_conditions(context):
        return
    predicator, blocks = Predicator(context), function.blocks
    for position, block in enumerate(blocks):
        following = blocks[position + 2] if position + 2 < len(blocks) else None
        if block.succs[1:] != blocks[position + 1 : position + 2]:
            following = None
        if _leave_early(block, following, predicator):
            context.count("predicate.exits")
    function.blocks = [block for block in blocks if block.preds or block is blocks[0]]
    cfg.number(function)
