"""Reshape operations on words for the instructions that take or give a whole pair.

Requires lowered IR, just before it is covered, since `combine` would undo this. The two halves of
a product become one widening multiplication, and a count of bits is taken from a pair as a word.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node
from backend.ir.walk import live_nodes
from backend.target.costs import Costs, key
from isa.expr import ops


def _candidates(function: Function) -> list[Node]:
    return [
        node
        for node in reversed(live_nodes(function))
        if node.op == ops.MULHU or node.op == ops.MULHS or ops.is_bit_count(node.op)
    ]


def _beside(function: Function, place: Node, op: int, width: int, args: list[Node]) -> Node:
    return function.new(op, width, args, place.block, place.order)


def _extended(function: Function, place: Node, op: int, word: Node) -> Node:
    """Never folded, so that a constant too is a word in a register."""
    return _beside(function, place, op, 2 * word.width, [word])


def _replace(old: Node, new: Node) -> None:
    ir.replace_uses(old, new)
    ir.discard(old)


def _widen(function: Function, high: Node) -> None:
    word, extension = high.width, ops.ZEXT if high.op == ops.MULHU else ops.SEXT
    low = function.find(ops.MUL, word, high.args, high.block)
    if low is None or low.block is not high.block or not low.users:
        return
    first = low if low.order < high.order else high
    factors = [_extended(function, first, extension, arg) for arg in high.args]
    product = _beside(function, first, ops.MUL, 2 * word, factors)
    for user in high.users.copy():
        if user.op == ops.CONCAT and user.args[0] is high and user.args[1] is low:
            ir.replace_uses(user, product)
            ir.remove(user)
    if low.op != ir.DEAD:
        _replace(low, _beside(function, low, ops.TRUNC, word, [product]))
    if high.op != ir.DEAD:
        upper = _beside(
            function, high, ops.LSHR, 2 * word, [product, function.const(word, 2 * word)]
        )
        _replace(high, _beside(function, high, ops.TRUNC, word, [upper]))


def _count_in_pair(function: Function, node: Node, word: int) -> None:
    source = node.args[0]
    if node.width == word:
        source = _extended(function, node, ops.ZEXT, source)
    count = _beside(function, node, node.op, 2 * word, [source])
    count = _beside(function, node, ops.TRUNC, word, [count])
    for user in node.users.copy():
        if user.op == ops.TRUNC:
            ir.replace_uses(user, count)
            ir.remove(user)
    if node.op != ir.DEAD:
        _replace(node, count if node.width == word else _extended(function, node, ops.ZEXT, count))


def use_pairs(function: Function, costs: Costs) -> None:
    if not costs.widening and not costs.pair_counts:
        return
    for node in _candidates(function):
        if node.op in costs.widening and node.width == costs.word:
            _widen(function, node)
        elif key(node.op, node.width) in costs.pair_counts:
            _count_in_pair(function, node, costs.word)
