"""Compose instructions that set flags or predicates with those that read them.

A *test* is what a reader asks of the flags. Each setter is put together with each test, and if
that amounts to a comparison of the setter's inputs, the setter becomes a pattern for it. The
selector then joins any reader with any comparison that answers its test.
"""

from __future__ import annotations

import itertools

from backend import solver
from backend.derive.forms import TEST, Form, PatternBuilder, data_class, results, variable
from backend.derive.lemmas import named
from backend.derive.normal import Normaliser, Unmatchable
from backend.derive.recognise import Recogniser, comparands
from backend.target.pattern import IMMEDIATE, Pattern
from backend.target.target_info import TargetInfo
from isa.expr import Expr, const, evaluate, invert, leaves, ops, substitute, var, walk

_PREDICATE = 2000  # plus a class's index: the VAR that stands for a predicate operand
_TABULATED_BITS = 10
_TRIALS = 12  # of samples, before the solver is asked


class Reading:
    """An expression with its one test of the flags replaced by VAR `TEST`."""

    def __init__(self, expr: Expr, test: int, carrier: int) -> None:
        self.expr = expr
        self.test = test  # -1 if there is none; `test ^ 1` is its negation
        self.carrier = carrier  # the predicate operand, or -1


class Conditions:
    def __init__(self, target_info: TargetInfo, recogniser: Recogniser) -> None:
        self.target_info = target_info
        self.recogniser = recogniser
        self.word = target_info.target.word
        self.tests: list[Expr] = []
        self._numbers: dict[object, int] = {}
        abi = target_info.abi
        reserved = {register.index for register in abi.reserved} - {abi.stack.index}
        self._data = {
            index
            for registers in target_info.value_classes()
            for index in registers.codes
            if index not in reserved
        }
        self._data.update(register.index for register in target_info.accumulators)

    def carrier(self, form: Form, leaf: Expr) -> Expr | None:
        """If a leaf is a flag or a predicate, the name that all instructions share for it."""
        if leaf.op == ops.REG:
            return None if leaf.value in self._data else leaf
        if leaf.op != ops.VAR or leaf.value >= TEST or leaf.value in form.immediates:
            return None
        operand = form.desc.operands[leaf.value]
        desc = form.desc
        # What each lane writes to a uniform register of a mask's width can only be its own bit.
        shared = desc.per_lane and operand.index in desc.defs and operand.width > self.word
        is_mask = leaf in desc.lane_masks or (shared and operand.classes[0].uniform)
        if not operand.classes or not (is_mask or data_class(self.target_info, operand) is None):
            return None
        return var(_PREDICATE + operand.classes[0].index, leaf.width)

    def read(self, form: Form, expr: Expr) -> Reading:
        names = {leaf: name for leaf in leaves(expr) if (name := self.carrier(form, leaf))}
        if not names:
            return Reading(expr, -1, -1)
        asked = [p for p in walk(expr) if p.width == 1 and names.keys() >= set(leaves(p))]
        asked = [part for part in asked if leaves(part)]
        if not asked:
            return Reading(expr, -1, -1)
        test = max(asked, key=lambda part: part.size)
        rest = substitute(expr, {test: var(TEST, 1)})
        operands = [leaf.value for leaf in names if leaf.op == ops.VAR]
        if len(operands) > 1 or not names.keys().isdisjoint(leaves(rest)):
            raise Unmatchable("it tests the flags in several ways")
        return Reading(rest, self._number(substitute(test, names)), operands[0] if operands else -1)

    def _number(self, test: Expr) -> int:
        if test not in self._numbers:
            key = _truth_table(test)
            if key not in self._numbers:
                for form in (test, invert(test)):
                    self._numbers[_truth_table(form)] = len(self.tests)
                    self.tests.append(form)
            self._numbers[test] = self._numbers[key]
        return self._numbers[test]

    def comparisons(self, form: Form) -> list[Pattern]:
        """A pattern for each test that a form answers with a comparison."""
        flags: dict[Expr, Expr] = {}
        predicate: Expr | None = None
        values = []
        for statement in results(form):
            assert statement.dest is not None
            name = self.carrier(form, statement.dest)
            if name is None:
                values.append(statement)
            else:
                flags[name] = statement.args[0]
                predicate = statement.dest if statement.dest.op == ops.VAR else predicate
        if not flags or len(values) > 1 or any(s.dest and s.dest.op == ops.REG for s in values):
            return []
        inputs = [named(one) for one in form.desc.reads if one.index in self._data]
        inputs += [variable(form.desc.operands[p]) for p in form.inputs() + form.immediates]
        if values and (len(inputs) > 2 or values[0].args[0].size > 7):
            return []
        found = []
        for number, test in enumerate(self.tests):
            if flags.keys() >= set(leaves(test)):
                composed = _without_kept_bits(substitute(test, flags), inputs)
                for tree, excluded in self._meanings(composed, inputs):
                    value = values[0].args[0] if values else None
                    pattern = self._pattern(form, predicate, tree, excluded, value)
                    if pattern is not None:
                        pattern.test = number
                        found.append(pattern)
        return found

    def _meanings(self, composed: Expr, inputs: list[Expr]) -> list[tuple[Expr, list[int]]]:
        if not inputs or not set(inputs) >= set(leaves(composed)):
            return []
        found: list[tuple[Expr, list[int]]] = []
        floating = any(ops.is_float(part.op) for part in walk(composed))
        if floating or (ops.is_compare(composed.op) and composed.size <= 7):
            found.append((composed, []))
        parts = comparands([composed], inputs)
        width = parts[0].width
        if len(parts) > 2 or floating or any(part.width != width for part in parts):
            return found
        if len(parts) == 2 and not parts[1].args and parts[1] != inputs[-1]:
            return found
        names = [var(number, width) for number in range(len(parts))]
        abstract = substitute(composed, dict(zip(parts, names, strict=True)))
        hidden = substitute(composed, {part: var(-1, width) for part in parts})
        if len(leaves(hidden)) > 1:
            return found
        for candidate in self.recogniser.equals(abstract, width):
            tree = rename(candidate.matches, dict(zip(names, parts, strict=True)))
            found.append((tree, candidate.excluded))
        return found

    def _pattern(
        self,
        form: Form,
        predicate: Expr | None,
        tree: Expr,
        excluded: list[int],
        value: Expr | None,
    ) -> Pattern | None:
        normaliser = Normaliser(self.target_info.costs.widths, form.constants())
        builder = PatternBuilder(self.target_info, form, predicate)
        try:
            pattern = builder.build(normaliser.condition(tree))
            if value is not None:
                count = len(pattern.leaves)
                other = builder.abstract(normaliser.value(_tidy(self.recogniser, form, value)))
                del pattern.leaves[count:]
                if other.args and all(leaf.value < count for leaf in leaves(other)):
                    pattern.others = [(pattern.temporaries[0][0], other)]
        except Unmatchable:
            return None
        if excluded:
            constants = [leaf for leaf in pattern.leaves if leaf.kind == IMMEDIATE]
            if len(constants) != 1 or len(pattern.leaves) != 2:
                return None
            constants[0].excluded = excluded
        return pattern


def _without_kept_bits(composed: Expr, inputs: list[Expr]) -> Expr:
    """Where flags are bits of one register, a test mentions those beside the one that it wants."""
    others = [leaf for leaf in leaves(composed) if leaf.op == ops.REG and leaf not in inputs]
    if not others:
        return composed
    cleared = substitute(composed, {leaf: const(0, leaf.width) for leaf in others})
    if solver.try_values(composed, cleared, trials=_TRIALS).status == solver.REFUTED:
        return composed
    return cleared if solver.prove_equal(composed, cleared).status == solver.PROVED else composed


def _tidy(recogniser: Recogniser, form: Form, value: Expr) -> Expr:
    """A setter's own result as one operation, where it is written as `a + ~b + 1` or the like."""
    inputs = sorted(leaves(value), key=lambda leaf: leaf.value in form.immediates)
    if value.size <= 3 or any(leaf.width != value.width for leaf in inputs):
        return value
    names = [var(number, value.width) for number in range(len(inputs))]
    abstract = substitute(value, dict(zip(inputs, names, strict=True)))
    for candidate in recogniser.equals(abstract, value.width):
        if candidate.assuming is None:
            return rename(candidate.tree, dict(zip(names, inputs, strict=True)))
    return value


def rename(tree: Expr, names: dict[Expr, Expr]) -> Expr:
    """As `substitute`, keeping the shape."""
    if not tree.args:
        return names.get(tree, tree)
    return Expr(tree.op, tree.width, [rename(arg, names) for arg in tree.args], tree.value)


def _truth_table(test: Expr) -> object:
    names = sorted(leaves(test), key=lambda leaf: leaf.code)
    if sum(leaf.width for leaf in names) > _TABULATED_BITS:
        return ("as written", test)
    rows = itertools.product(*(range(1 << leaf.width) for leaf in names))
    return (*names, *(evaluate(test, dict(zip(names, row, strict=True))) for row in rows))
