"""The one question to Z3: are two expressions equal, given a condition?

A verdict depends on nothing but the question. Effort is limited in Z3's own steps, never in time,
and each attempt has a context of its own, so neither load nor earlier proofs can steer it. A
counterexample is reported only after the evaluator has confirmed it.
"""

from __future__ import annotations

import functools
import itertools
import os
import random
from collections.abc import Callable
from typing import Any, Final

from isa import cache
from isa.expr import Expr, const, evaluate, floats, leaves, ops, walk
from isa.source import read_bytes

PROVED: Final = "proved"
REFUTED: Final = "refuted"
UNDECIDED: Final = "undecided"
EFFORT: Final = 1_500_000  # in Z3's steps: a few tenths of a second
TRIALS: Final = 400

_GLANCE: Final = 30_000
_QUICK_TRIALS: Final = 20
_CASES: Final = 20  # all the cases of a split together get this many times the effort
_FLOAT_EFFORT: Final = 4  # times the effort, since one adder is a large circuit
_FORMAT: Final = "2"  # part of each fingerprint
_SOURCES: Final = (
    "backend/solver/equality.py isa/expr/smt.py isa/expr/trees.py isa/expr/ops.py "
    "isa/expr/floats.py"
)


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


@functools.cache
def prover_id(sources: str = "") -> str:
    """Differs whenever the solver does, or the code that puts questions to it.

    `sources` names more such files, from the root of the packages.
    """
    texts = [read_bytes(os.path.join(cache.ROOT, name)) for name in f"{_SOURCES} {sources}".split()]
    return cache.digest(cache.solver_id(), *texts)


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


def _float_sample(rng: random.Random, width: int) -> int:
    """A zero, an infinity, a NaN or a small number, or the neighbour of one."""
    infinity = floats.divide(1, 0, width)
    small = floats.pack(False, rng.randrange(1, 4), rng.randrange(-2, 3), width)
    size = rng.choice((0, infinity, floats.divide(0, 0, width), small)) + rng.choice((0, 0, 1, -1))
    return (size ^ rng.getrandbits(1) << (width - 1)) & ops.mask(width)


def _has(sides: list[Expr], test: Callable[[int], bool]) -> bool:
    """Whether a test holds of some operation."""
    return any(test(part.op) for side in sides for part in walk(side))


class _Question:
    def __init__(self, a: Expr, b: Expr, assuming: Expr | None) -> None:
        self.a, self.b, self.assuming = a, b, assuming
        self.sides = [a, b] if assuming is None else [a, b, assuming]
        found = dict.fromkeys(leaf for side in self.sides for leaf in leaves(side))
        self.unknowns = sorted(found, key=lambda leaf: (leaf.op, leaf.value, leaf.width))
        self.floating = _has(self.sides, ops.is_float)
        self.products = [
            part
            for part in dict.fromkeys(part for side in self.sides for part in walk(side))
            if part.op in (ops.MUL, ops.MULHU, ops.MULHS) and part.args[1].op != ops.CONST
        ]

    def refutation(self, values: dict[Expr, int]) -> Verdict | None:
        if self.assuming is not None and not evaluate(self.assuming, values, _memory):
            return None
        verdict = Verdict(REFUTED, {leaf: values[leaf] for leaf in self.unknowns})
        verdict.values = (evaluate(self.a, values, _memory), evaluate(self.b, values, _memory))
        return None if verdict.values[0] == verdict.values[1] else verdict

    def by_trials(self, trials: int) -> Verdict | None:
        rng, tried = random.Random(self.a.code ^ self.b.code), 0
        for _ in range(trials if self.assuming is None else 5 * trials):
            values: dict[Expr, int] = {}
            for leaf in rng.sample(self.unknowns, len(self.unknowns)):
                if self.floating and leaf.width in floats.FRACTION_BITS and rng.randrange(2):
                    values[leaf] = _float_sample(rng, leaf.width)
                else:
                    values[leaf] = _sample(rng, leaf.width, list(values.values()))
            if self.assuming is None or evaluate(self.assuming, values, _memory):
                found, tried = self.refutation(values), tried + 1
                if found is not None or tried == trials:
                    return found
        return None

    def decide(self, effort: int) -> Verdict:
        """From the cheapest way to the dearest."""
        verdict = _Attempt(self).whole(_GLANCE)
        if verdict is None and effort and self.products:
            verdict = _Attempt(self).for_any_product(effort)
        verdict = verdict or self.by_trials(TRIALS)
        if verdict is None and effort:
            verdict = _Attempt(self).by_cases(effort)
        if verdict is None and self.floating:
            verdict = _Attempt(self, False).whole(_FLOAT_EFFORT * effort or _GLANCE)
        return verdict or Verdict(UNDECIDED)


def _split(exprs: list[Expr]) -> tuple[Expr, list[int], int] | None:
    """A leaf that is hard while unknown, and the values of its low bits that get a case each."""
    found: dict[Expr, tuple[list[int], int]] = {}
    for part in [part for expr in exprs for part in walk(expr)]:
        op, width = part.op, part.width
        wraps = op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR) and not width & (width - 1)
        shifts, divides = ops.is_shift(op), ops.is_division(op)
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


def _check_interruptibly(solver: Any) -> Any:
    """Python handles no signal while its main thread is inside Z3."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(solver.check)
        try:
            return future.result()
        finally:
            if not future.done():
                solver.ctx.interrupt()


class _Attempt:
    """Whether the sides of a question can differ, put to a new Z3 context.

    What holds whatever the float operations are needs no theory of them, so that is tried first.
    """

    def __init__(self, question: _Question, opaque_floats: bool = True) -> None:
        import z3  # type: ignore[import-untyped, unused-ignore]

        from isa.expr.smt import to_z3

        self.z3, self.context, self.question = z3, z3.Context(), question
        self.terms: dict[Expr, Any] = {}
        self.term = functools.partial(
            to_z3, leaves=self.terms, context=self.context, opaque_floats=opaque_floats
        )
        self.differ = self.term(question.a) != self.term(question.b)
        if question.assuming is not None:
            self.differ = z3.And(self.differ, self.term(question.assuming) == 1)
        functions = _has(question.sides, lambda op: op in (ops.LOAD, ops.FESTIMATE))
        if question.floating and not opaque_floats:
            self.logic = "ALL" if functions else "QF_FPBV"
        else:
            self.logic = "QF_UFBV" if functions or question.floating else "QF_BV"
        self.spent = 0

    def _ask(self, formula: Any, effort: int, fixed: dict[Expr, Any]) -> Verdict | None:
        z3 = self.z3
        formula = z3.simplify(formula, bv_ite2id=True, bv_extract_prop=True)
        if z3.is_false(formula):
            return Verdict(PROVED)
        solver = z3.SolverFor(self.logic, self.context)
        # Neither Ctrl-C nor a lack of memory may pass for a hard question, and be stored as one.
        solver.set("rlimit", effort, "ctrl_c", False)
        solver.add(formula)
        answer = solver.check() if effort <= _GLANCE else _check_interruptibly(solver)
        if answer == z3.unknown and "memory" in solver.reason_unknown():
            raise MemoryError
        self.spent = solver.statistics().get_key_value("rlimit count")
        if answer != z3.sat:
            return Verdict(PROVED) if answer == z3.unsat else None
        model, terms = solver.model(), self.terms | fixed
        unknowns = self.question.unknowns
        return self.question.refutation({u: model.eval(terms[u], True).as_long() for u in unknowns})

    def whole(self, effort: int) -> Verdict | None:
        return self._ask(self.differ, effort, {})

    def by_cases(self, effort: int) -> Verdict | None:
        """A shift by an unknown count is far harder than all the shifts by known ones."""
        z3, split = self.z3, _split(self.question.sides)
        if split is None:
            return self.whole(effort)
        leaf, values, bits = split
        term = self.terms[leaf]
        others = [z3.Extract(bits - 1, 0, term) != value for value in values]
        verdict = None
        if self.question.assuming is not None:  # which alone may rule out the other values
            verdict = self._ask(z3.And(self.term(self.question.assuming) == 1, *others), effort, {})
        verdict = verdict or self._ask(z3.And(self.differ, *others), effort, {})
        for value in values:
            if verdict is None or verdict.status == REFUTED:
                break
            if self.spent > _CASES * effort:
                return None
            case = z3.BitVecVal(value, bits, self.context)
            if bits < leaf.width:
                case = z3.Concat(z3.Extract(leaf.width - 1, bits, term), case)
            verdict = self._ask(z3.substitute(self.differ, (term, case)), effort, {leaf: case})
        return verdict

    def for_any_product(self, effort: int) -> Verdict | None:
        """What holds whatever each product of unknowns is can be proved without a multiplier.

        All that is kept of one is that equal factors give equal products.
        """
        z3, products, facts = self.z3, self.question.products, []
        for first, second in itertools.combinations(products, 2):
            if (first.op, first.width) == (second.op, second.width):
                a, b, c, d = map(self.term, first.args + second.args)
                alike = z3.Or(z3.And(a == c, b == d), z3.And(a == d, b == c))
                facts.append(z3.Implies(alike, self.term(first) == self.term(second)))
        unknowns = [(term, z3.FreshConst(term.sort())) for term in map(self.term, products)]
        return self._ask(z3.substitute(z3.And(self.differ, *facts), *unknowns), effort, {})


def try_values(a: Expr, b: Expr, assuming: Expr | None = None, trials: int = TRIALS) -> Verdict:
    """Look for a counterexample among corner and random values, without Z3."""
    return _Question(a, b, assuming).by_trials(trials) or Verdict(UNDECIDED)


def prove_equal(
    a: Expr, b: Expr, assuming: Expr | None = None, effort: int = EFFORT, fresh: bool = False
) -> Verdict:
    """Whether `a` equals `b` wherever `assuming` (of width 1) holds.

    A stored verdict is reused unless `fresh`. With no effort, Z3 has only a glance.
    """
    if a == b:
        return Verdict(PROVED)
    question = _Question(a, b, assuming)
    key = cache.digest(prover_id(), fingerprint([a, b, assuming]), str(effort))
    stored = None if fresh else cache.load("proofs", key)
    if isinstance(stored, list):  # a counterexample, without the names of whoever found it
        verdict = question.refutation(dict(zip(question.unknowns, stored, strict=True)))
        assert verdict is not None
        return verdict
    if stored is not None:
        return Verdict(str(stored))
    verdict = question.decide(effort)
    refuted = verdict.status == REFUTED
    cache.store("proofs", key, [*verdict.counterexample.values()] if refuted else verdict.status)
    return verdict


def holds(condition: Expr, assuming: Expr | None = None, effort: int = EFFORT) -> bool:
    """Whether a condition is proved to be true wherever `assuming` is."""
    return prove_equal(condition, const(1, 1), assuming, effort).status == PROVED


def is_impossible(condition: Expr) -> bool:
    """Whether a glance proves that a condition is never true."""
    if condition.op == ops.CONST:
        return not condition.value
    never = const(0, 1)
    if try_values(condition, never, trials=_QUICK_TRIALS).status == REFUTED:
        return False
    return prove_equal(condition, never, effort=0).status == PROVED
