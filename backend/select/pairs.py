"""Reshape operations on words for the instructions that take or give a whole pair.

Requires lowered IR, just before it is covered, since `combine` would undo this. The two halves of
a product become one widening multiplication, which may also do the sum that they go into. A count
of bits is taken from a pair as a word.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node
from backend.ir.walk import live_nodes
from backend.target.costs import Costs, key
from isa.expr import ops

_MOST_SEARCHED: Final = 64  # nodes, for whether an addend depends on the sum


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


def _widen(function: Function, high: Node, accumulates: bool, alone: bool) -> None:
    """Unless `alone`, only if a sum goes with the product."""
    word, extension = high.width, ops.ZEXT if high.op == ops.MULHU else ops.SEXT
    low = function.find(ops.MUL, word, high.args, high.block)
    if low is None or low.block is not high.block or not low.users:
        return
    first = low if low.order < high.order else high
    factors = [_extended(function, first, extension, arg) for arg in high.args]
    product = _beside(function, first, ops.MUL, 2 * word, factors)
    if accumulates and _accumulate(function, product, low, high):
        return
    if not alone:
        ir.discard(product)
        return
    for user in high.users.copy():
        if user.op == ops.CONCAT and user.args[0] is high and user.args[1] is low:
            ir.replace_uses(user, product)
            ir.remove(user)
    if low.op != ir.DEAD:
        _replace(low, _beside(function, low, ops.TRUNC, word, [product]))
    if high.op != ir.DEAD:
        _replace(high, _high_half(function, high, product))


def _high_half(function: Function, place: Node, pair: Node) -> Node:
    word = pair.width // 2
    upper = _beside(function, place, ops.LSHR, pair.width, [pair, function.const(word, pair.width)])
    return _beside(function, place, ops.TRUNC, word, [upper])


def _terms(root: Node) -> list[Node]:
    """Of a tree of sums whose inner results have no other use."""
    found, pending = list[Node](), root.args.copy()
    while pending:
        node = pending.pop()
        if node.op == ops.ADD and len(node.users) == 1 and node.block is root.block:
            pending += node.args
        else:
            found.append(node)
    return found


def _is_ready(node: Node, total: Node) -> bool:
    """Whether a node can be computed before a sum in its block."""
    pending = [node]
    for _ in range(_MOST_SEARCHED):
        if not pending:
            return True
        node = pending.pop()
        if node is total:
            return False
        if node.block is total.block and ir.is_computed(node.op):
            pending += node.args
        elif node.block is total.block and node.op not in (ir.PHI, ir.ARG):
            if node.order >= total.order:
                return False
    return False


def _is_high_half_of(node: Node, low: Node) -> bool:
    if node.op != ops.TRUNC or low.op != ops.TRUNC or node.args[0].op != ops.LSHR:
        return False
    pair, count = node.args[0].args
    return pair is low.args[0] and count.op == ops.CONST and count.value == node.width


def _accumulate(function: Function, product: Node, low: Node, high: Node) -> bool:
    """Put `product + pair` in place of a sum with `low`, and one with `high` and its carry."""
    totals = [user for user in low.users if user.op == ops.ADD and user.block is low.block]
    if len(totals) != 1 or len(high.users) != 1 or high.users[0].op != ops.ADD:
        return False
    total, root = totals[0], high.users[0]
    while (
        len(root.users) == 1 and root.users[0].op == ops.ADD and root.users[0].block is root.block
    ):
        root = root.users[0]
    addend, rest = total.args[total.args[0] is low], _terms(root)
    tests = [one.args[0] for one in rest if one.op == ops.ZEXT and len(one.users) == 1]
    tests = [one for one in tests if one.op == ops.ULT and one.args[0] is total]
    if len(tests) != 1 or tests[0].args[1] not in total.args or root.block is not total.block:
        return False
    if (
        any(user is not total and user is not tests[0] for user in low.users)
        or len(tests[0].users) > 1
    ):
        return False
    rest = [one for one in rest if one is not high and one is not tests[0].users[0]]
    halves = [one for one in rest if _is_high_half_of(one, addend)]
    ready = halves or [one for one in rest if one.op != ops.ZEXT and _is_ready(one, total)]
    upper = ready[0] if ready else function.const(0, low.width)
    if ready:
        rest.remove(upper)
    if halves:
        pair = addend.args[0]
    else:
        pair = function.make(ops.CONCAT, product.width, [upper, addend], total.block, total.order)
    whole = _beside(function, total, ops.ADD, product.width, [product, pair])
    result, lower = (
        _high_half(function, root, whole),
        _beside(function, total, ops.TRUNC, low.width, [whole]),
    )
    for user in root.users.copy() if not rest else []:
        if user.op == ops.CONCAT and user.args[0] is root and user.args[1] is total:
            ir.replace_uses(user, whole)
    for term in rest:
        result = _beside(function, root, ops.ADD, root.width, [result, term])
    ir.replace_uses(total, lower)
    ir.replace_uses(root, result)
    for node in [*result.users, *lower.users, result, lower, root, total]:
        ir.discard(node)
    return True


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


def use_pairs(function: Function, costs: Costs, uniform: set[int]) -> None:
    """The `uniform` nodes are left to a unit that has only words."""
    if not costs.widening and not costs.pair_counts:
        return
    for node in _candidates(function):
        scalar = node.number in uniform
        if node.op in costs.widening and node.width == costs.word:
            if not scalar or not any(user.number in uniform for user in node.users):
                _widen(function, node, node.op in costs.accumulating, not scalar)
        elif key(node.op, node.width) in costs.pair_counts and not scalar:
            _count_in_pair(function, node, costs.word)
