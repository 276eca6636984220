"""Decide whether two expressions are equal, with Z3.

The solver's effort is limited in its own steps, never in time, so that a verdict is the same on
every machine. A counterexample is reported only after the evaluator has confirmed it. Memory and
floating point are functions of which the solver knows nothing; what depends on them is only tested.
"""

from __future__ import annotations

import random
from typing import Any, Final

from isa import cache, ops
from isa.expr import Expr, evaluate, leaves, walk

PROVED: Final = "proved"
REFUTED: Final = "refuted"
TESTED: Final = "tested"
EFFORT: Final = 3_000_000  # about a second
TRIALS: Final = 400

_GLANCE: Final = 30_000
_FORMAT: Final = "1"  # part of each stored verdict's key
_BINARY: Final = {
    ops.ADD: "bvadd",
    ops.SUB: "bvsub",
    ops.MUL: "bvmul",
    ops.UDIV: "bvudiv",
    ops.SDIV: "bvsdiv",
    ops.UREM: "bvurem",
    ops.SREM: "bvsrem",
    ops.AND: "bvand",
    ops.OR: "bvor",
    ops.XOR: "bvxor",
    ops.SHL: "bvshl",
    ops.LSHR: "bvlshr",
    ops.ASHR: "bvashr",
    ops.CONCAT: "concat",
}
_COMPARE: Final = {ops.ULT: "bvult", ops.ULE: "bvule", ops.SLT: "bvslt", ops.SLE: "bvsle"}
_EXTREME: Final = {ops.UMIN: "bvult", ops.UMAX: "bvugt", ops.SMIN: "bvslt", ops.SMAX: "bvsgt"}


class Verdict:
    def __init__(self, status: str = PROVED, counterexample: dict[Expr, int] | None = None) -> None:
        self.status = status
        self.counterexample = counterexample or {}  # a value for each leaf
        self.values = (0, 0)  # of the two sides, there

    def describe(self) -> str:
        """The counterexample, as `a = 0x1, b = 0x0`."""
        shown = [f"{leaf!r} = {value:#x}" for leaf, value in self.counterexample.items()]
        return ", ".join(shown) or "any values"


def fingerprint(exprs: list[Expr | None]) -> str:
    """A digest of structure alone, the same in every process."""
    numbers: dict[Expr, int] = {}
    lines = []
    for expr in exprs:
        for part in [] if expr is None else walk(expr):
            if part not in numbers:
                numbers[part] = len(numbers)
                operands = [numbers[arg] for arg in part.args]
                lines.append(f"{ops.NAMES[part.op]} {part.width} {part.value} {operands}")
        lines.append("none" if expr is None else str(numbers[expr]))
    return cache.digest(_FORMAT, "\n".join(lines))


def to_z3(expr: Expr, leaves: dict[Expr, Any], context: Any = None) -> Any:
    """An expression as a Z3 bit vector. Leaves that have no term yet are given a new one."""
    import z3

    terms: dict[Expr, Any] = {}
    for part in walk(expr):
        if part.op == ops.CONST:
            terms[part] = z3.BitVecVal(part.value, part.width, context)
        elif part.args:
            terms[part] = _operation(z3, part.op, part.width, [terms[arg] for arg in part.args])
        else:
            if part not in leaves:
                name = f"{ops.NAMES[part.op]}{part.value}_{part.width}"
                leaves[part] = z3.BitVec(name, part.width, context)
            terms[part] = leaves[part]
    return terms[expr]


def _operation(z3: Any, op: int, width: int, args: list[Any]) -> Any:
    a, b = args[0], args[-1]
    context = a.ctx

    def call(name: str) -> Any:
        term = getattr(z3, f"Z3_mk_{name}")(context.ref(), a.as_ast(), b.as_ast())
        return (z3.BitVecRef if name in _BINARY.values() else z3.BoolRef)(term, context)

    def value(number: int) -> Any:
        return z3.BitVecVal(number, width, context)

    if op == ops.LOAD or op >= ops.FADD:
        sorts = [*(arg.sort() for arg in args), z3.BitVecSort(width, context)]
        return z3.Function(f"{ops.NAMES[op]}_{a.size()}_{width}", *sorts)(*args)
    if op in _BINARY:
        return call(_BINARY[op])
    if ops.is_compare(op):
        holds = a == b if op == ops.EQ else a != b if op == ops.NE else call(_COMPARE[op])
        return z3.If(holds, value(1), value(0))
    if op in _EXTREME:
        return z3.If(call(_EXTREME[op]), a, b)
    if op == ops.SELECT:
        return z3.If(a == 1, args[1], b)
    if op in (ops.ZEXT, ops.SEXT):
        return (z3.ZeroExt if op == ops.ZEXT else z3.SignExt)(width - a.size(), a)
    if op == ops.TRUNC:
        return z3.Extract(width - 1, 0, a)
    if op in (ops.MULHU, ops.MULHS):
        extend = z3.ZeroExt if op == ops.MULHU else z3.SignExt
        return z3.Extract(2 * width - 1, width, extend(width, a) * extend(width, b))
    if op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR):
        pair, count = z3.Concat(a, args[-2]), z3.ZeroExt(width, z3.URem(b, value(width)))
        if op in (ops.ROTL, ops.FSHL):
            return z3.Extract(2 * width - 1, width, pair << count)
        return z3.Extract(width - 1, 0, z3.LShR(pair, count))
    if op == ops.ABS:
        return z3.If(a < 0, -a, a)
    step = 8 if op == ops.BSWAP else 1
    pieces = [z3.Extract(low + step - 1, low, a) for low in range(0, width, step)]
    if op in (ops.BSWAP, ops.BITREV):
        return z3.Concat(*pieces) if len(pieces) > 1 else a
    if op == ops.POPCOUNT:
        bits = width.bit_length()
        return z3.ZeroExt(width - bits, sum(z3.ZeroExt(bits - 1, piece) for piece in pieces))
    result = value(width)
    for index, piece in enumerate(pieces if op == ops.CLZ else pieces[::-1]):
        result = z3.If(piece == 1, value(width - 1 - index), result)
    return result


def _memory(address: int, width: int) -> int:
    """Stands for arbitrary contents while testing."""
    return random.Random(address * 1031 + width).getrandbits(width)


def _sample(rng: random.Random, width: int, earlier: list[int]) -> int:
    """Mostly the values at which rules go wrong, and those that their conditions ask for."""
    kind, bit = rng.randrange(10), 1 << rng.randrange(width)
    if kind == 0:
        value = rng.choice((0, 1, -1, 1 << (width - 1), (1 << (width - 1)) - 1))
    elif kind == 1:
        value = rng.randrange(-2, width + 2)
    elif kind == 2:
        value = rng.choice((bit, bit - 1, bit + 1, -bit, ~bit))
    elif kind == 3:
        value = bit + rng.choice((1, -1)) * (1 << rng.randrange(width))
    elif kind == 4 and earlier:
        other = rng.choice(earlier)
        multiple = other * (rng.getrandbits(width) // max(other, 1))
        value = rng.choice((other, other + 1, other - 1, ~other, -other, multiple, multiple - 1))
    elif kind <= 6:
        value = rng.getrandbits(width) & (bit - 1)
    elif kind == 7:
        value = rng.getrandbits(width) | -bit if rng.randrange(2) else rng.getrandbits(width) & -bit
    else:
        value = rng.getrandbits(width)
    return value & ops.mask(width)


def _leaves(a: Expr, b: Expr, assuming: Expr | None) -> list[Expr]:
    found = [*leaves(a), *leaves(b), *([] if assuming is None else leaves(assuming))]
    return sorted(dict.fromkeys(found), key=lambda leaf: (leaf.op, leaf.value))


def _refutation(a: Expr, b: Expr, assuming: Expr | None, values: dict[Expr, int]) -> Verdict | None:
    if assuming is not None and not evaluate(assuming, values, _memory):
        return None
    verdict = Verdict(REFUTED, values)
    verdict.values = (evaluate(a, values, _memory), evaluate(b, values, _memory))
    return None if verdict.values[0] == verdict.values[1] else verdict


def try_values(a: Expr, b: Expr, assuming: Expr | None = None, trials: int = TRIALS) -> Verdict:
    """Look for a counterexample among corner and random values, without the solver."""
    rng = random.Random(a.code ^ b.code)
    unknowns = _leaves(a, b, assuming)
    tried = 0
    for _ in range(trials if assuming is None else 5 * trials):
        values: dict[Expr, int] = {}
        for leaf in rng.sample(unknowns, len(unknowns)):
            values[leaf] = _sample(rng, leaf.width, list(values.values()))
        if assuming is None or evaluate(assuming, values, _memory):
            found = _refutation(a, b, None, {leaf: values[leaf] for leaf in unknowns})
            if found is not None:
                return found
            tried += 1
            if tried == trials:
                break
    return Verdict(TESTED)


def _solve(a: Expr, b: Expr, assuming: Expr | None, effort: int, context: Any) -> Verdict | None:
    import z3

    terms: dict[Expr, Any] = {}
    solver = z3.SolverFor("QF_UFBV" if _opaque([a, b, assuming]) else "QF_BV", context)
    solver.set("rlimit", effort)
    solver.add(to_z3(a, terms, context) != to_z3(b, terms, context))
    if assuming is not None:
        solver.add(to_z3(assuming, terms, context) == 1)
    answer = solver.check()
    if answer != z3.sat:
        return Verdict(PROVED) if answer == z3.unsat else None
    model = solver.model()
    values = {leaf: model.eval(terms[leaf], True).as_long() for leaf in _leaves(a, b, assuming)}
    return _refutation(a, b, assuming, values)


def _opaque(exprs: list[Expr | None]) -> bool:
    parts = [part for expr in exprs if expr is not None for part in walk(expr)]
    return any(part.op == ops.LOAD or part.op >= ops.FADD for part in parts)


def prove_equal(
    a: Expr, b: Expr, assuming: Expr | None = None, effort: int = EFFORT, fresh: bool = False
) -> Verdict:
    """Whether `a` equals `b` wherever `assuming` (of width 1) holds.

    A stored verdict is reused unless `fresh`. With no effort, it is only tested.
    """
    key = cache.digest(fingerprint([a, b, assuming]), str(effort))
    stored = None if fresh else cache.load("proofs", key)
    if stored in (PROVED, TESTED):
        return Verdict(str(stored))
    verdict = None
    if effort:
        import z3

        verdict = _solve(a, b, assuming, min(effort, _GLANCE), None)
        if verdict is None:  # a context of its own keeps earlier proofs from steering this one
            verdict = _solve(a, b, assuming, effort, z3.Context())
    verdict = verdict or try_values(a, b, assuming)
    if verdict.status != REFUTED:
        cache.store("proofs", key, verdict.status)
    return verdict
