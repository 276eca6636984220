"""What one node of the IR costs, in instructions, where it stands."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.costs import CALL_COST, Costs, key
from backend.ir import Node
from isa import ops
from isa.ops import ADD, CONST, LOAD, MUL

_CALL_SIZE: Final = 4  # of a call to a helper, when bytes count for more than time


def is_optional(op: int) -> bool:
    """Whether a target that lacks an operation gains nothing by having it recognised."""
    return op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR, ops.ABS) or ops.UMIN <= op <= ops.SMAX


class Prices:
    def __init__(self, costs: Costs, prefer_size: bool) -> None:
        self.costs = costs
        self.prefer_size = prefer_size
        self.fusing = len(costs.fusions) > 0
        self._known: dict[int, int] = {}

    def operation(self, op: int, width: int, constant: bool) -> int:
        index = 2 * key(op, width) + (1 if constant else 0)
        price = self._known.get(index)
        if price is None:
            price = self._estimate(op, width, constant)
            if self.prefer_size and price >= CALL_COST:
                price = _CALL_SIZE
            self._known[index] = price
        return price

    def _estimate(self, op: int, width: int, constant: bool) -> int:
        """Beyond the widths that registers hold, what lowering will make of an operation."""
        costs, word = self.costs, self.costs.word
        price = costs.cost(op, width, constant)
        if width == word or costs.native(op, width) or ops.ZEXT <= op <= ops.CONCAT:
            return price
        multiply = costs.cost(MUL, word)
        high = op == ops.MULHU or op == ops.MULHS
        rotate = op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR)
        if width < word:
            return multiply + 2 if high and 2 * width <= word else max(price, 4 if rotate else 0)
        words = (width + word - 1) // word
        if ops.UDIV <= op <= ops.SREM:
            return 2 * words * CALL_COST
        if op == MUL or high:
            product = multiply + costs.cost(ops.MULHU, word) + 2
            return words * words * product // (1 if high else 2)
        if rotate:
            return words * (3 if constant else 8)
        if ops.SHL <= op <= ops.ASHR:
            return words * (2 if constant else 5)
        return max(price, 2 * words) if op == ADD or op == ops.SUB else price

    def node(self, node: Node, users: list[Node], place: Node) -> int:
        """The price of a node, if it has these users, as whose operand `place` now stands."""
        op, args = node.op, node.args
        if op >= ops.COUNT:
            return 0
        last = args[-1]
        constant = last.op == CONST and op != ops.SELECT
        if ops.is_compare(op):
            if op <= ops.SLE and _only_branch(users):
                return (last.width + self.costs.word - 1) // self.costs.word
            return self.operation(op, last.width, constant or args[0].op == CONST)
        if op == ops.ZEXT and ops.is_compare(last.op):
            return 0
        if (
            op == ADD
            and constant
            and self._is_offset(ops.signed(last.value, last.width), users, place)
        ):
            return 0
        return self.operation(op, node.width, constant)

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

    def fuses(self, outer: int, inner: Node) -> bool:
        """Whether a node vanishes into its only user, given that it is the second operand."""
        op, args = inner.op, inner.args
        if op >= ops.COUNT or len(args) != 2 or not self.costs.fuses(outer, op, inner.width):
            return False
        if op == ops.XOR:
            return args[1].op == CONST and args[1].value == ops.mask(inner.width)
        return op == MUL or args[1].op == CONST


def _only_branch(users: list[Node]) -> bool:
    for user in users:
        if user.op != ir.BRANCH:
            return False
    return len(users) > 0
