"""If-conversion: replace branches by conditional instructions, on a target that has them.

Requires physical registers and a finished frame, and works on the flow graph before `layout`.
Leaves no explicit jumps, and no block that has been made conditional.
"""

from __future__ import annotations

from backend.mir import MachineBlock, MachineFunction, cfg
from backend.target.context import Context
from backend.target.predication import Predicator, has_conditions


def _is_arm(block: MachineBlock) -> bool:
    return len(block.preds) == 1 and len(block.succs) == 1 and block.table is None


def _absorb(head: MachineBlock, block: MachineBlock) -> None:
    """Give a block the ways out of one that it has swallowed."""
    head.succs, head.weights, head.odds = block.succs, block.weights, block.odds
    head.table = block.table
    for succ in block.succs:
        succ.preds = [pred for pred in succ.preds if pred is not head and pred is not block]
        succ.preds.append(head)
    block.preds, block.succs, block.instrs = [], [], []


def _convert(head: MachineBlock, predicator: Predicator) -> bool:
    ways = predicator.ways(head.instrs[-1]) if len(head.succs) == 2 and head.table is None else []
    if not ways:
        return False
    for side in (1, 0):
        block, other, odds = head.succs[side], head.succs[1 - side], head.odds[side]
        if len(block.preds) != 1 or block.table is not None or block is head:
            continue
        size, instrs = len(block.instrs), None
        if block.succs == [other]:
            if predicator.pays(size, odds * size):
                instrs = predicator.copies(block.instrs, ways[side])
        elif _is_arm(block) and _is_arm(other) and block.succs == other.succs:
            rest = len(other.instrs)
            if predicator.pays(size + rest, odds * size + (1 - odds) * rest + min(odds, 1 - odds)):
                first = predicator.copies(block.instrs, ways[side], False)
                second = predicator.copies(other.instrs, ways[1 - side])
                if first is not None and second is not None:
                    instrs = first + second
                    _absorb(head, other)
        elif len(block.succs) == 2 and other in block.succs and predicator.pays(size, odds * size):
            # Skipped, the second test leaves the first one's flags, which lead the same way.
            second_ways = predicator.ways(block.instrs[-1])
            if second_ways and second_ways[block.succs.index(other)].key == ways[1 - side].key:
                instrs = predicator.copies(block.instrs[:-1], ways[side])
                instrs = None if instrs is None else instrs + block.instrs[-1:]
        if instrs is not None:
            head.instrs[-1:] = instrs
            _absorb(head, block)
            return True
    return False


def predicate(function: MachineFunction, context: Context) -> None:
    if not has_conditions(context):
        return
    predicator = Predicator(context)
    cfg.drop_jumps(function, context.instr_info.is_jump)
    cfg.bypass_empty_blocks(function)
    cfg.analyse(function)
    for block in reversed(function.blocks):
        while _convert(block, predicator):
            context.count("predicate.branches")
    function.blocks = [b for b in function.blocks if b.preds or b is function.blocks[0]]
    cfg.number(function)
