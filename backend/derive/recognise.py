"""Tell which simple operation an expression is, however it was written.

A candidate is found by its values on fixed samples, and accepted only once it is proved equal.
"""

from __future__ import annotations

import random
from functools import cache

from backend import ir, solver
from backend.ir.definedness import domain
from isa.expr import Expr, binary, const, evaluate, leaves, make, ops, resize, substitute, var, walk

_BINARY = ops.family(ops.is_binary)
_UNARY = [ops.CLZ, ops.CTZ, ops.POPCOUNT, ops.BSWAP, ops.BITREV, ops.ABS]


class Candidate:
    """`tree` is of VAR 0, 1 and 2, and need hold only where `assuming` does."""

    def __init__(self, tree: Expr, assuming: Expr | None = None) -> None:
        self.tree = tree
        self.assuming = assuming
        self.matches = tree  # what the IR must look like
        self.excluded: list[int] = []  # if not empty, VAR 1 must be a constant, and none of these
        self.expected: list[int] | None = None


@cache
def samples(width: int) -> list[dict[Expr, int]]:
    rng, top = random.Random(width), 1 << (width - 1)
    pairs = [(rng.getrandbits(width) | top, rng.randrange(2, width)) for _ in range(2)]
    pairs += [(rng.getrandbits(width), rng.getrandbits(width)) for _ in range(4)]
    pairs += [(b, a) for a, b in pairs]
    corners = [0, 1, top - 1, top, 2 * top - 1, 5]
    pairs += [(a, b) for a in corners for b in corners]
    return [
        {var(0, width): a, var(1, width): b, var(2, width): c, var(2, 1): c & 1}
        for a, b in pairs
        for c in [rng.getrandbits(width)]
    ]


@cache
def relations(width: int) -> list[Candidate]:
    a, b, zero = var(0, width), var(1, width), const(0, width)
    total, negated = binary(ops.ADD, a, b), binary(ops.SUB, zero, b)
    orders = [ops.ULT, ops.ULE, ops.SLT, ops.SLE]
    trees = [Expr(op, 1, pair) for op in orders for pair in ([a, b], [b, a])]
    trees += [Expr(op, 1, pair) for op in orders[2:] for pair in ([a, zero], [zero, a])]
    for op in (ops.EQ, ops.NE):
        trees += [Expr(op, 1, pair) for pair in ([a, b], [a, zero], [a, negated], [total, zero])]
        trees.append(Expr(op, 1, [binary(ops.AND, a, b), zero]))
    trees += [Expr(ops.ULT, 1, [total, x]) for x in (a, b)]
    trees += [Expr(ops.ULE, 1, [x, total]) for x in (a, b)]
    found = [Candidate(tree) for tree in trees]
    ordinary = binary(ops.NE, b, negated)
    for op in orders:
        for pair in ([a, negated], [negated, a]):
            found.append(Candidate(Expr(op, 1, pair), ordinary))
            found[-1].excluded = [0, 1 << (width - 1)]
    return found


@cache
def operations(width: int) -> list[Candidate]:
    a, b, c = var(0, width), var(1, width), var(2, width)
    found = [Candidate(a), *(Candidate(make(op, width, [a])) for op in _UNARY)]
    found += [Candidate(binary(ops.XOR, a, const(-1, width)))]
    found += [Candidate(binary(ops.SUB, const(0, width), a))]
    for x, y in ((a, b), (b, a)):
        for op in _BINARY:
            if not (ops.commutes(op) and x is b):
                found.append(_operation(op, x, y))
        found += [Candidate(make(op, width, [x, y, c])) for op in (ops.FSHL, ops.FSHR)]
        carry = resize(var(2, 1), width)
        found.append(Candidate(binary(ops.SUB, binary(ops.SUB, x, y), carry)))
    found.append(Candidate(binary(ops.ADD, binary(ops.ADD, a, b), resize(var(2, 1), width))))
    found += [Candidate(resize(r.tree, width)) for r in relations(width)[:8]]
    return found


def _operation(op: int, x: Expr, y: Expr) -> Candidate:
    width = x.width
    candidate = Candidate(binary(op, x, y))
    if ops.is_division(op):
        candidate.assuming = domain(candidate.tree)
    elif ops.is_shift(op):
        candidate.assuming = binary(ops.ULT, y, const(width, width))
        candidate.matches = Expr(op, width, [x, Expr(ir.AMOUNT, width, [y])])
    return candidate


class Recogniser:
    def __init__(self) -> None:
        self._known: dict[Expr, list[Candidate]] = {}

    def equals(self, expr: Expr, width: int) -> list[Candidate]:
        """The candidates that an expression of VAR 0, 1 and 2 is equal to."""
        found = self._known.get(expr)
        if found is None:
            pool = relations(width) if expr.width == 1 else operations(width)
            points, seen = samples(width), list[int]()
            used = set(leaves(expr))
            found = self._known[expr] = [
                candidate
                for candidate in (pool if used <= points[0].keys() else [])
                if _agrees(candidate, expr, points, seen)
                and used.issuperset(leaves(candidate.tree))
                and _proved(expr, candidate)
            ]
        return found


def _agrees(
    candidate: Candidate, expr: Expr, points: list[dict[Expr, int]], seen: list[int]
) -> bool:
    if candidate.expected is None:
        limit = candidate.assuming
        candidate.expected = [
            evaluate(candidate.tree, point) if limit is None or evaluate(limit, point) else -1
            for point in points
        ]
    for position, wanted in enumerate(candidate.expected):
        if position == len(seen):
            seen.append(evaluate(expr, points[position]))
        if wanted >= 0 and wanted != seen[position]:
            return False
    return True


def _proved(expr: Expr, candidate: Candidate) -> bool:
    return solver.prove_equal(expr, candidate.tree, candidate.assuming).status == solver.PROVED


def comparands(exprs: list[Expr], inputs: list[Expr]) -> list[Expr]:
    """What some expressions work on: their first input, and the largest part without it.

    This lets every shifted or scaled form of an instruction share one recognition.
    """
    if len(inputs) <= 1:
        return inputs
    first, rest = inputs[0], set(inputs[1:])
    best: Expr | None = None
    for expr in exprs:
        for part in walk(expr):
            if part.width == first.width and set(leaves(part)) == rest:
                if best is None or (part.size > best.size and _hides(part, expr, rest)):
                    best = part
    while best is not None and best.op == ops.XOR and best.args[1].op == ops.CONST:
        best = best.args[0]
    if best is not None and best.op == ops.SUB and best.args[0].op == ops.CONST:
        best = best.args[1]
    return inputs if best is None else [first, best]


def _hides(part: Expr, expr: Expr, inputs: set[Expr]) -> bool:
    """Whether every use of the inputs is within `part`."""
    return inputs.isdisjoint(leaves(substitute(expr, {part: var(-1, part.width)})))
