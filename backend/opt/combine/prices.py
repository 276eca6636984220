"""What one node of the IR costs, in instructions, where it stands."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.target.costs import CALL_COST, Costs, key
from isa.expr import ops
from isa.expr.ops import ADD, CONST, MUL

_CALL_SIZE: Final = 4  # of a call to a helper, when bytes count for more than time


def is_optional(op: int) -> bool:
    """Whether a target that lacks an operation gains nothing by having it recognised."""
    return ops.is_rotate_or_funnel(op) or op == ops.ABS or ops.is_min_max(op)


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
            price = self.costs.cost(op, width, constant)
            if (
                self.prefer_size
                and 2 * price > CALL_COST
                and key(op, width) not in self.costs.in_line
            ):
                price = _CALL_SIZE
            self._known[index] = price
        return price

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
            offset = ops.signed(last.value, last.width)
            if users and all(self.costs.folds_offset(user, place, offset) for user in users):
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
