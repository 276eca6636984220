"""Sums of multiples of values that a loop does not change, modulo the word."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node, addresses
from backend.opt.loops.nest import Nest
from backend.target.costs import Costs
from isa.expr import ops
from isa.expr.ops import ADD, CONST, MUL, SHL, SUB

_SEARCHED_SUMS: Final = 32


class Sum:
    """`constant` plus each of `terms` times its factor, which is signed and not zero."""

    def __init__(self, terms: dict[Node, int], constant: int) -> None:
        self.terms = terms
        self.constant = constant
        # Equal for sums that differ only in their constants.
        self.key = 0


class Algebra:
    """Makes sums for one loop, and puts code for them before it."""

    def __init__(self, nest: Nest, costs: Costs) -> None:
        self.nest = nest
        self.costs = costs
        self.word = costs.word
        self.zero = Sum({}, 0)
        self._half = 1 << (costs.word - 1)
        self._mask = ops.mask(costs.word)
        self._keys: dict[tuple[tuple[int, int], ...], int] = {(): 0}
        self._held: dict[int, list[tuple[Sum, Node]]] = {}  # by key: nodes that have such values
        self._made: list[Node] = []

    def wrap(self, value: int) -> int:
        return ((value + self._half) & self._mask) - self._half

    def number(self, value: int) -> Sum:
        return Sum({}, self.wrap(value))

    def _sum(self, terms: dict[Node, int], constant: int) -> Sum:
        result = Sum(terms, self.wrap(constant))
        spelled = tuple(sorted([(node.number, factor) for node, factor in terms.items()]))
        result.key = self._keys.setdefault(spelled, len(self._keys))
        return result

    def atom(self, node: Node) -> Sum:
        if node.op == CONST:
            return self.number(node.value)
        if addresses.is_symbolic(node):
            base = self.nest.function.displaced(node, -node.value)
            return self._sum({base: 1}, node.value)
        return self._sum({node: 1}, 0)

    def shifted(self, a: Sum, amount: int) -> Sum:
        if not amount:
            return a
        result = Sum(a.terms, self.wrap(a.constant + amount))
        result.key = a.key
        return result

    def plus(self, a: Sum, b: Sum, times: int = 1) -> Sum:
        if not b.key or not times:
            return self.shifted(a, b.constant * times)
        if not a.key and times == 1:
            return self.shifted(b, a.constant)
        terms = a.terms.copy()
        for node, factor in b.terms.items():
            terms[node] = self.wrap(terms.get(node, 0) + factor * times)
            if not terms[node]:
                del terms[node]
        return self._sum(terms, a.constant + b.constant * times)

    def product(self, a: Sum, b: Sum) -> Sum:
        if not b.key:
            return self.plus(self.zero, a, b.constant)
        if not a.key:
            return self.plus(self.zero, b, a.constant)
        whole = self._make(MUL, self.build(self.shifted(a, -a.constant)), self.build(b))
        return self.plus(self.atom(whole), b, a.constant)

    def ratio(self, a: Sum, b: Sum) -> int:
        """The integer that `b` is multiplied by to give `a`, or 0."""
        mine, other = a.constant, b.constant
        for node, factor in b.terms.items():
            mine, other = a.terms.get(node, 0), factor
            break
        if not other or mine % other:
            return 0
        if not a.key and not b.key:
            return mine // other
        return mine // other if is_zero(self.plus(a, b, -(mine // other))) else 0

    def note(self, value: Sum, node: Node) -> None:
        """Remember that a node, which is available before the loop, has this value."""
        if value.key and node.block is not None:
            self._held.setdefault(value.key, []).append((value, node))

    def scale_cost(self, factor: int) -> int:
        if factor == 1:
            return 0
        if factor > 0 and not factor & (factor - 1):
            return self.costs.cost(SHL, self.word, True)
        return 1 if factor == -1 else self.costs.cost(MUL, self.word, True) + 1

    def price(self, value: Sum) -> int:
        """About how many instructions `build` would add."""
        if not value.key:
            return int(value.constant != 0)
        held = self._held.get(value.key)
        if held is not None:
            return int(all(other.constant != value.constant for other, _ in held))
        total = len(value.terms) - 1 + int(value.constant != 0)
        for node, factor in value.terms.items():
            total += self.scale_cost(abs(factor)) + int(node.block is None)
        return total

    def build(self, value: Sum) -> Node:
        function = self.nest.function
        if not value.key:
            return function.const(value.constant, self.word)
        for other, node in self._held.get(value.key, []):
            if other.constant == value.constant and node.op != ir.DEAD:
                return node
        rest = value
        parts: list[tuple[Node, int]] = []
        for key in list(self._held)[-_SEARCHED_SUMS:][::-1]:
            other, node = self._held[key][0]
            factor = self._multiple_within(rest, other) if node.op != ir.DEAD else 0
            if factor:
                parts.append((node, factor))
                rest = self.plus(rest, other, -factor)
        constant = rest.constant
        for node, factor in rest.terms.items():
            if factor == 1 and addresses.is_symbolic(node):
                node, constant = function.displaced(node, constant), 0
            parts.append((node, factor))
        result = self._total(parts, constant)
        self.note(value, result)
        return result

    def _multiple_within(self, whole: Sum, part: Sum) -> int:
        """How many times over a sum that took some work is among another's terms, or 0."""
        times = 0
        for node, factor in part.terms.items():
            own = whole.terms.get(node, 0)
            if not own or own % factor or (times and own // factor != times):
                return 0
            times = own // factor
        return times if len(part.terms) > 1 or abs(times) < abs(own) else 0

    def _total(self, parts: list[tuple[Node, int]], constant: int) -> Node:
        """Terms are added by factor, so that each factor is applied once."""
        by_size: dict[int, list[tuple[Node, int]]] = {}
        for node, factor in [p for p in parts if p[1] > 0] + [p for p in parts if p[1] < 0]:
            by_size.setdefault(abs(factor), []).append((node, factor))
        total: Node | None = None
        for size, members in by_size.items():
            group, sign = members[0]
            for node, factor in members[1:]:
                group = self._make(ADD if (factor > 0) == (sign > 0) else SUB, group, node)
            if size > 1:
                op, operand = scaling(size)
                group = self._make(op, group, self.nest.function.const(operand, self.word))
            if total is None and sign < 0:
                total, constant = self.nest.function.const(constant, self.word), 0
            total = group if total is None else self._make(ADD if sign > 0 else SUB, total, group)
        assert total is not None
        if not constant:
            return total
        return self._make(ADD, total, self.nest.function.const(constant, self.word))

    def _make(self, op: int, a: Node, b: Node) -> Node:
        preheader = self.nest.loop.preheader
        node = self.nest.function.make(
            op, self.word, [a, b], preheader, preheader.effects[-1].order
        )
        self._made.append(node)
        return node

    def discard_unused(self) -> None:
        for node in reversed(self._made):
            ir.discard(node)
        for node in self._made:
            if node.op != ir.DEAD and node.block is not None:
                self.nest.fill(node.block)


def is_zero(value: Sum) -> bool:
    return not value.key and not value.constant


def scaling(factor: int) -> tuple[int, int]:
    """The operation and constant that multiply by a factor."""
    if factor > 0 and not factor & (factor - 1):
        return SHL, factor.bit_length() - 1
    return MUL, factor
