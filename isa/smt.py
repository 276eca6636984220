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
EFFORT: Final = 1_500_000  # in Z3's steps: a few tenths of a second
TRIALS: Final = 400

_GLANCE: Final = 30_000
_CASES: Final = 20  # all the cases of a split together get this many times the effort
_FORMAT: Final = "2"  # part of each stored verdict's key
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
    import z3  # type: ignore[import-untyped, unused-ignore]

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


def _split(exprs: list[Expr]) -> tuple[Expr, list[int], int] | None:
    """A leaf that is hard while unknown, and the values of its low bits that get a case each."""
    found: dict[Expr, tuple[list[int], int]] = {}
    for part in [part for expr in exprs for part in walk(expr)]:
        op, width = part.op, part.width
        wraps = op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR) and not width & (width - 1)
        shifts, divides = ops.SHL <= op <= ops.ASHR, ops.UDIV <= op <= ops.SREM
        for leaf in leaves(part.args[-1]) if wraps or shifts or divides or op == ops.CTZ else []:
            if op == ops.CTZ:
                found[leaf] = [0, *(1 << bit for bit in range(leaf.width))], leaf.width
            elif divides and leaf.width <= 8:
                found[leaf] = list(range(1 << leaf.width)), leaf.width
            elif wraps and 1 < width < 1 << leaf.width:
                found.setdefault(leaf, (list(range(width)), width.bit_length() - 1))
            elif shifts:
                found.setdefault(leaf, (list(range(min(width + 1, 1 << leaf.width))), leaf.width))
    if not found:
        return None
    leaf = min(found, key=lambda leaf: (leaf.op, leaf.value))
    return leaf, *found[leaf]


class _Question:
    """Whether two expressions can differ, put to one Z3 context."""

    def __init__(self, a: Expr, b: Expr, assuming: Expr | None, context: Any) -> None:
        import z3

        self.z3, self.context = z3, context
        self.sides = (a, b, assuming)
        self.terms: dict[Expr, Any] = {}
        self.differ = to_z3(a, self.terms, context) != to_z3(b, self.terms, context)
        if assuming is not None:
            self.differ = z3.And(self.differ, to_z3(assuming, self.terms, context) == 1)
        self.logic = "QF_UFBV" if _opaque([a, b, assuming]) else "QF_BV"
        self.spent = 0

    def ask(self, formula: Any, effort: int, fixed: dict[Expr, Any]) -> Verdict | None:
        z3 = self.z3
        formula = z3.simplify(formula, bv_ite2id=True, bv_extract_prop=True)
        if z3.is_false(formula):
            return Verdict(PROVED)
        solver = z3.SolverFor(self.logic, self.context)
        solver.set("rlimit", effort)
        solver.add(formula)
        answer = solver.check()
        self.spent = solver.statistics().get_key_value("rlimit count")
        if answer != z3.sat:
            return Verdict(PROVED) if answer == z3.unsat else None
        model = solver.model()
        terms = self.terms | fixed
        found = {leaf: model.eval(terms[leaf], True).as_long() for leaf in _leaves(*self.sides)}
        return _refutation(*self.sides, found)

    def by_cases(self, effort: int) -> Verdict | None:
        """A shift by an unknown count is far harder than all the shifts by known ones."""
        z3, split = self.z3, _split([side for side in self.sides if side is not None])
        if split is None:
            return self.ask(self.differ, effort, {})
        leaf, values, bits = split
        term = self.terms[leaf]
        others = [z3.Extract(bits - 1, 0, term) != value for value in values]
        verdict = self.ask(z3.And(self.differ, *others), effort, {})
        for value in values:
            if verdict is None or verdict.status == REFUTED:
                break
            if self.spent > _CASES * effort:
                return None
            case = z3.BitVecVal(value, bits, self.context)
            if bits < leaf.width:
                case = z3.Concat(z3.Extract(leaf.width - 1, bits, term), case)
            verdict = self.ask(z3.substitute(self.differ, (term, case)), effort, {leaf: case})
        return verdict

    def for_any_product(self, effort: int) -> Verdict | None:
        """What holds whatever each product of unknowns is can be proved without a multiplier."""
        z3, sides = self.z3, [side for side in self.sides if side is not None]
        products = [
            to_z3(part, self.terms, self.context)
            for part in dict.fromkeys(part for side in sides for part in walk(side))
            if part.op in (ops.MUL, ops.MULHU, ops.MULHS) and part.args[1].op != ops.CONST
        ]
        unknowns = [(product, z3.FreshConst(product.sort())) for product in products]
        return self.ask(z3.substitute(self.differ, *unknowns), effort, {}) if products else None


def _opaque(exprs: list[Expr | None]) -> bool:
    parts = [part for expr in exprs if expr is not None for part in walk(expr)]
    return any(part.op == ops.LOAD or part.op >= ops.FADD for part in parts)


def prove_equal(
    a: Expr, b: Expr, assuming: Expr | None = None, effort: int = EFFORT, fresh: bool = False
) -> Verdict:
    """Whether `a` equals `b` wherever `assuming` (of width 1) holds.

    A stored verdict is reused unless `fresh`. With no effort, the solver has only a glance.
    """
    key = cache.digest(fingerprint([a, b, assuming]), str(effort))
    stored = None if fresh else cache.load("proofs", key)
    if stored in (PROVED, TESTED):
        return Verdict(str(stored))
    question = _Question(a, b, assuming, None)
    verdict = question.ask(question.differ, _GLANCE, {})
    if verdict is None and effort:  # a context of its own keeps other proofs from steering this
        verdict = _Question(a, b, assuming, question.z3.Context()).by_cases(effort)
    if verdict is None and effort:
        verdict = _Question(a, b, assuming, question.z3.Context()).for_any_product(effort)
    verdict = verdict or try_values(a, b, assuming)
    if verdict.status != REFUTED:
        cache.store("proofs", key, verdict.status)
    return verdict
