"""What one node of the IR costs, in instructions, where it stands."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.target.costs import CALL_COST, Costs, key
from isa.expr import ops
from isa.expr.ops import ADD, CONST, LOAD, MUL

_CALL_SIZE: Final = 4  # of a call to a helper, when bytes count for more than time


def is_optional(op: int) -> bool:
    """Whether a target that lacks an operation gains nothing by having it recognised."""
    return op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR, ops.ABS) or ops.is_min_max(op)


class Prices:
    def __init__(self, costs: Costs, prefer_size: bool) -> None:
        self.costs = costs
        self.prefer_size = prefer_size
        self.fusing = len(costs.fusions) > 0
        self._inner = {inner for _, inner, _ in costs.fusions}
        self._known: dict[int, int] = {}

    def operation(self, op: int, width: int, constant: bool) -> int:
        index = 2 * key(op, width) + (1 if constant else 0)
        price = self._known.get(index)
        if price is None:
            price = self._estimate(op, width, constant)
            if self.prefer_size and 2 * price > CALL_COST:
                price = _CALL_SIZE
            self._known[index] = price
        return price

    def _estimate(self, op: int, width: int, constant: bool) -> int:
        """Beyond the widths that registers hold, what lowering will make of an operation."""
        costs, word = self.costs, self.costs.word
        price = costs.cost(op, width, constant)
        if width == word or costs.native(op, width) or ops.is_resize_or_concat(op):
            return price
        multiply = costs.cost(MUL, word)
        high = op == ops.MULHU or op == ops.MULHS
        rotate = op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR)
        if width < word:
            return multiply + 2 if high and 2 * width <= word else max(price, 4 if rotate else 0)
        words = (width + word - 1) // word
        if ops.is_division(op):
            return 2 * words * CALL_COST
        if op == MUL or high:
            product = multiply + costs.cost(ops.MULHU, word) + 2
            return words * words * product // (1 if high else 2)
        if rotate:
            return words * (3 if constant else 8)
        if ops.is_shift(op):
            return words * (2 if constant else 5)
        return max(price, 2 * words) if op == ADD or op == ops.SUB else price

    def node(self, node: Node, users: list[Node], place: Node) -> int:
        """The price of a node, if it has these users, as whose operand `place` now stands.

        A test is paid for by each user: it is part of a branch or a select, and anything else
        needs it as a number.
        """
        op, args = node.op, node.args
        if not ops.in_language(op) or ops.is_compare(op):
            return 0
        last = args[-1]
        if op == ops.SELECT:
            # Done by a branch, it also needs a copy of the arm that is not jumped over.
            copy = 0 if self.costs.native(op, self.costs.word) else 1
            return self.operation(op, node.width, False) + copy
        if op == ADD and last.op == CONST:
            if self._is_offset(ops.signed(last.value, last.width), users, place):
                return 0
        price = self.operation(op, node.width, last.op == CONST)
        if last.width == 1:
            price -= 1 if op == ops.ZEXT and ops.is_compare(last.op) else 0
            for arg in args:
                price += self._as_number(arg) if ops.is_compare(arg.op) else 0
        return price

    def test(self, test: Node, users: list[Node]) -> int:
        """What a comparison adds to the price of these users."""
        width = test.args[0].width
        for user in users:
            if user.op != ir.BRANCH and user.op != ops.SELECT:
                return self._as_number(test)
        return self._as_number(test) if ops.is_float(test.op) else -(-width // self.costs.word)

    def _as_number(self, test: Node) -> int:
        a, b = test.args
        if ops.is_equality(test.op) and b.op == CONST and not b.value:  # as `a < 1`, or `0 < a`
            return min(
                self.operation(test.op, a.width, True), self.operation(ops.ULT, a.width, True)
            )
        return self.operation(test.op, a.width, a.op == CONST or b.op == CONST)

    def _is_offset(self, offset: int, users: list[Node], place: Node) -> bool:
        for user in users:
            if user.op != LOAD and user.op != ir.SLOAD:
                if user.op != ir.STORE or user.args[1] is place:
                    return False
            bits = user.bits or user.width or user.args[1].width
            if not self.offset_fits(offset, bits):
                return False
        return len(users) > 0

    def offset_fits(self, offset: int, bits: int) -> bool:
        offsets = self.costs.offsets
        span = offsets.get(bits) or offsets.get(self.costs.word)
        return span is not None and span[0] <= offset <= span[1]

    def may_fuse(self, inner: Node) -> bool:
        """Whether a node is of a kind that some instruction does on the way."""
        op, args = inner.op, inner.args
        if op not in self._inner or len(args) != 2:
            return False
        if ops.is_bitwise(op) and args[1].op != CONST:
            return len(self.costs.compounds) > 0
        if op == ops.XOR:
            return args[1].op == CONST and args[1].value == ops.mask(inner.width)
        if op == ops.AND and args[1].value & (args[1].value + 1):
            return False
        return op == MUL or args[1].op == CONST

    def fuses(self, outer: int, inner: Node) -> bool:
        """Whether a node vanishes into a user, given that it is the second operand."""
        if not self.may_fuse(inner):
            return False
        if inner.op != MUL and inner.args[1].op != CONST:
            return (outer, inner.op, inner.width) in self.costs.compounds
        return self.costs.fuses(outer, inner.op, inner.width)

    def absorbs(self, outer: int, inner: Node, other: Node) -> bool:
        """The same, beside another operand. Beside a constant, only a bit field is one step."""
        if other.op == CONST:
            if outer != ops.AND or inner.op != ops.LSHR or other.value & (other.value + 1):
                return False
        return self.fuses(outer, inner)
