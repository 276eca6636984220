"""Compile rules into the flat records that `patterns` loads. Runs only when rules have changed.

One rewrite becomes a record for each grouping of its associative operations and each way round of
its selects. Commuted operands are left to the matcher.
"""

from __future__ import annotations

import itertools
import marshal
import zlib
from typing import Final

from backend.opt.combine import patterns
from backend.opt.combine.patterns import ANY, BUILD, CHECK, EXACT, FACT, SIGNS, Record
from backend.rules import Rewrite, instances
from isa.expr import Expr, negation, ops, walk
from isa.expr.ops import CONST, VAR
from isa.model import Rule
from isa.source import Diagnostic, InputError

MAX_CHAIN: Final = 5  # longer chains, and sides with more forms than this, match as written
MAX_FORMS: Final = 120

_ASSOCIATIVE: Final = (ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR)
_RANKS: Final = {  # the last measure of simplicity; any other operation has rank 1
    **dict.fromkeys((ops.SUB, ops.SHL, ops.LSHR, ops.ULT, ops.SLT, ops.ZEXT), 2),
    **dict.fromkeys((ops.ASHR, ops.ROTL, ops.ULE, ops.SLE, ops.SEXT), 3),
    **dict.fromkeys((ops.ROTR, ops.MUL, ops.MULHU, ops.SELECT, ops.CONCAT), 4),
    **dict.fromkeys((ops.FSHL, ops.MULHS, ops.UDIV, ops.UREM), 5),
    **dict.fromkeys((ops.FSHR, ops.SDIV, ops.SREM), 6),
}


def compile_rules(rules: list[Rule], unproved: dict[str, list[int]]) -> dict[int, bytes]:
    """The records for each `patterns.key`, in the rules' order, but for some widths of some."""
    buckets: dict[int, list[Record]] = {}
    mistakes: list[Diagnostic] = []
    for rule in rules:
        try:
            rewrites = instances(rule)
        except InputError as failure:
            mistakes += failure.diagnostics
            continue
        for rewrite in rewrites:
            if rewrite.width in unproved.get(rule.name, []):
                continue
            root = rewrite.lhs
            key = patterns.key(root.op, root.width, root.args[0].width)
            buckets.setdefault(key, []).extend(records(rewrite))
    if mistakes:
        raise InputError(mistakes)
    return {key: zlib.compress(marshal.dumps(found)) for key, found in buckets.items()}


def records(rewrite: Rewrite) -> list[Record]:
    shapes = _Shapes(rewrite)
    forms = shapes.forms(rewrite.lhs)
    goal = shapes.normal(rewrite.rhs)
    return [
        _record(rewrite, shapes, form, {})
        for form in forms
        if form is forms[0] or shapes.normal(form) != goal
    ]


def left_records(rewrite: Rewrite) -> list[tuple[Record, dict[str, int]]]:
    """A record for each form of the left side, with the slot of each variable."""
    shapes, found = _Shapes(rewrite), []
    for form in shapes.forms(rewrite.lhs):
        slots: dict[int, int] = {}
        record = _record(rewrite, shapes, form, slots)
        found.append((record, {leaf.name: slots[leaf.value] for leaf in rewrite.leaves}))
    return found


class _Shapes:
    """Questions about the trees of one rewrite."""

    def __init__(self, rewrite: Rewrite) -> None:
        self.varying: set[Expr] = set()
        for side in (rewrite.lhs, rewrite.rhs, rewrite.condition or rewrite.rhs):
            for part in walk(side):
                free = part.op == VAR and part.value not in rewrite.constants
                if free or any(arg in self.varying for arg in part.args):
                    self.varying.add(part)
        self.constants = rewrite.constants

    def is_constant(self, expr: Expr) -> bool:
        if expr.op == VAR:
            return expr.value in self.constants
        return expr not in self.varying and all(self.is_constant(arg) for arg in expr.args)

    def normal(self, expr: Expr) -> str:
        """The same for trees that differ only by commuting."""
        args = [self.normal(arg) for arg in expr.args]
        if ops.commutes(expr.op):
            args[:2] = sorted(args[:2])
        return f"{expr.op}.{expr.width}.{expr.value}({','.join(args)})"

    def forms(self, expr: Expr) -> list[Expr]:
        """Equal trees, the given one first."""
        if not expr.args:
            return [expr]
        found = [expr]
        chain = _chain(expr, expr.op) if expr.op in _ASSOCIATIVE else []
        regroup = 2 < len(chain) <= MAX_CHAIN and sum(map(self.is_constant, chain)) < 2
        choices = [self.forms(part) for part in (chain if regroup else expr.args)]
        for parts in itertools.islice(itertools.product(*choices), MAX_FORMS + 1):
            if regroup:
                found += _groupings(expr.op, list(parts))
                continue
            found.append(Expr(expr.op, expr.width, list(parts)))
            test = parts[0]
            if expr.op == ops.SELECT and ops.is_integer_compare(test.op):
                found.append(Expr(ops.SELECT, expr.width, [negation(test), parts[2], parts[1]]))
        distinct: dict[str, Expr] = {}
        for form in found:
            distinct.setdefault(self.normal(form), form)
        return list(distinct.values()) if len(distinct) <= MAX_FORMS else [expr]

    def measure(self, expr: Expr) -> tuple[int, int, int]:
        """Operations, uses of variables, and ranks: what must fall for a tie to be taken."""
        if self.is_constant(expr):
            return 0, 0, 0
        if not expr.args:
            return 0, 1, 0
        count, uses, rank = map(sum, zip(*map(self.measure, expr.args), strict=True))
        return count + 1, uses, rank + _RANKS.get(expr.op, 1)


def _chain(expr: Expr, op: int) -> list[Expr]:
    """The operands of a run of one operation. An inversion is not taken apart."""
    if expr.op != op:
        return [expr]
    if op == ops.XOR and expr.args[1].op == CONST and expr.args[1].value == ops.mask(expr.width):
        return [expr]
    return _chain(expr.args[0], op) + _chain(expr.args[1], op)


def _groupings(op: int, parts: list[Expr]) -> list[Expr]:
    if len(parts) == 1:
        return parts
    found = []
    for chosen in range(1, 1 << (len(parts) - 1)):
        right = [part for index, part in enumerate(parts[1:]) if chosen >> index & 1]
        left = [part for index, part in enumerate(parts) if not chosen << 1 >> index & 1]
        for a, b in itertools.product(_groupings(op, left), _groupings(op, right)):
            found.append(Expr(op, a.width, [a, b]))
    return found


def _record(rewrite: Rewrite, shapes: _Shapes, form: Expr, slots: dict[int, int]) -> Record:
    order, left = [form], []
    for slot, part in enumerate(order):  # breadth first, so that a mismatch shows early
        if part.op == VAR:
            first = slots.setdefault(part.value, slot)
            left += [VAR, part.width, first, int(part.value in rewrite.constants)]
        else:
            left += [part.op, part.width, len(order), part.value]
            order.extend(part.args)
    program = _Program(shapes, slots)
    if rewrite.condition is not None:
        for test in sorted(
            _chain(rewrite.condition, ops.AND), key=shapes.is_constant, reverse=True
        ):
            program.emit(CHECK, 0, 1, [program.fact(test)])
    program.build(rewrite.rhs)
    first, second = (
        CONST if shapes.is_constant(arg) else ANY if arg.op == VAR else arg.op
        for arg in (form.args[0], form.args[min(1, len(form.args) - 1)])
    )
    where = rewrite.where
    simpler = shapes.measure(rewrite.rhs) < shapes.measure(form)
    about = (rewrite.name, where.file, where.line, where.column)
    return first, second, about, rewrite.survivors, simpler, left, program.steps


class _Program:
    """Steps that test the condition and then draft the right side; the last gives its root."""

    def __init__(self, shapes: _Shapes, slots: dict[int, int]) -> None:
        self.shapes = shapes
        self.slots = slots
        self.steps: list[int] = []
        self.facts: dict[Expr, int] = {}
        self.built: dict[Expr, int] = {}

    def emit(self, kind: int, op: int, width: int, operands: list[int], value: int = 0) -> int:
        self.steps += [kind, op, width, *operands, *[-1] * (3 - len(operands)), value]
        return len(self.steps) // patterns.STEP_FIELDS - 1

    def fact(self, expr: Expr) -> int:
        if expr not in self.facts:
            self.facts[expr] = self._fact(expr)
        return self.facts[expr]

    def _fact(self, expr: Expr) -> int:
        kind = EXACT if self.shapes.is_constant(expr) else FACT
        if not expr.args:
            value = self.slots[expr.value] if expr.op == VAR else expr.value
            return self.emit(kind, expr.op, expr.width, [], value)
        for value_side, other in (expr.args, expr.args[::-1]) if expr.op == ops.EQ else ():
            if value_side.op == VAR and other.op == ops.ASHR:  # signed(a << n) >> n == a
                count = other.args[1]
                if other.args[0] == Expr(ops.SHL, other.width, [value_side, count]):
                    return self.emit(SIGNS, 0, 1, [self.fact(count)], self.slots[value_side.value])
        return self.emit(kind, expr.op, expr.width, [self.fact(arg) for arg in expr.args])

    def build(self, expr: Expr) -> int:
        if expr not in self.built:
            if expr.op == VAR:
                step = self.emit(BUILD, VAR, expr.width, [], self.slots[expr.value])
            elif self.shapes.is_constant(expr):
                step = self.emit(BUILD, CONST, expr.width, [self.fact(expr)])
            else:
                step = self.emit(BUILD, expr.op, expr.width, [self.build(a) for a in expr.args])
            self.built[expr] = step
        return self.built[expr]
