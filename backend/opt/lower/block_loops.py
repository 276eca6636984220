"""Turn the long block operations that may call nothing into loops. Runs before legalisation.

A MEMCPY, MEMMOVE or MEMSET may call nothing if its `index` is set.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.ir.dead_code import sweep
from backend.ir.walk import source_order
from isa.expr import ops

_MOST_UNROLLED: Final = 16  # steps


def _step(node: Node, word: int) -> int:
    """How many bytes can be done at a time."""
    size = node.args[2]
    return min(node.align, word // 8, size.value & -size.value or 1) if size.op == ops.CONST else 1


def _needs_loop(node: Node, word: int) -> bool:
    if not ir.is_block_operation(node.op) or not node.index:
        return False
    size = node.args[2]
    return size.op != ops.CONST or size.value > _MOST_UNROLLED * min(node.align, word // 8)


def expand_block_loops(function: Function, word: int) -> None:
    """Leaves `cfg.analyse` up to date, if it changes anything."""
    expand_into_blocks(
        function,
        lambda node: _needs_loop(node, word),
        lambda before, node: _loop(function, before, node, word),
    )


def expand_into_blocks(
    function: Function, chosen: Callable[[Node], bool], expand: Callable[[Block, Node], Block]
) -> None:
    """Split blocks at some effects. `expand` ends a block, and gives the one that goes on."""
    if not any(chosen(node) for block in function.blocks for node in block.effects):
        return
    cfg.analyse(function)
    sweep(function, relink=True)
    lists = source_order(function)
    for block in function.blocks.copy():
        succs, weights = block.succs, block.weights
        block.effects, block.succs, block.weights = [], [], None
        current = block
        for node in lists[block.index]:
            node.block = node.args[0].block if node.op == ir.RESULT else current
            if chosen(node):
                current = expand(current, node)
            elif ir.is_effect(node.op):
                current.effects.append(node)
        current.succs, current.weights = succs, weights
        for succ in succs:
            succ.preds[succ.preds.index(block)] = current
    cfg.analyse(function)


def _loop(function: Function, before: Block, node: Node, word: int) -> Block:
    """End `before` with the loop that replaces a node, and give the block that follows it."""
    to, source, size = node.args
    step, order, zero = _step(node, word), node.order, function.const(0, word)
    body, after = Block(""), Block("")
    function.blocks += [body, after]

    def make(op: int, width: int, args: list[Node], block: Block) -> Node:
        made = function.new(op, width, args, block, order)
        if ir.is_effect(op):
            block.effects.append(made)
        return made

    def access(op: int, base: Node, offset: Node, value: list[Node]) -> Node:
        if base.width > word:
            offset = make(ops.ZEXT, base.width, [offset], body)
        address = make(ops.ADD, base.width, [offset, base], body)
        made = make(op, 0 if value else 8 * step, [address] + value, body)
        made.bits, made.align, made.flags = 8 * step, step, node.flags & ir.VOLATILE
        made.space = node.space if value else node.value
        return made

    offset = done = make(ir.PHI, word, [zero], body)
    body.phis.append(done)
    later = make(ops.ADD, word, [done, function.const(step, word)], body)
    ir.add_operand(done, later)
    if node.op == ir.MEMMOVE and to.width == source.width:
        downwards = function.make(ops.ULT, 1, [source, to], before, order)
        from_end = make(ops.SUB, word, [size, later], body)
        offset = make(ops.SELECT, word, [downwards, from_end, done], body)
    if node.op == ir.MEMSET:
        value = source
        while value.width < 8 * step:
            value = function.make(ops.CONCAT, 2 * value.width, [value, value], before, order)
    else:
        value = access(ops.LOAD, source, offset, [])
    access(ir.STORE, to, offset, [value])
    make(ir.BRANCH, 0, [make(ops.NE, 1, [later, size], body)], body)
    make(ir.BRANCH, 0, [function.make(ops.NE, 1, [size, zero], before, order)], before)
    for pred in (before, body):
        cfg.link(pred, body)
        cfg.link(pred, after)
    ir.remove(node)
    return after
