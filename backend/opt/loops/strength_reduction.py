"""Strength reduction: choose the induction variables that serve a loop's uses most cheaply.

Uses whose values differ by small constants form a group. Each use suggests a variable, and each
group is priced against each of those, as `ratio * variable + rest` with an invariant rest. A local
search then finds a cheap set of variables, counting the registers that they and the rests fill.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block
from backend.opt.loops.induction import ADDRESS, AFTER, TEST, VALUE, Affine, Induction, Use
from backend.opt.loops.linear import Sum, is_zero
from backend.opt.loops.trips import safe_stride
from isa.expr import ops

# Prices are in instructions for one iteration.
_NEVER: Final = 1e9
_RARELY: Final = 0.5  # how often a block runs that an iteration may pass by
_USUAL_ROUNDS: Final = 12
_MOST_ROUNDS: Final = 100  # so that setting up a long loop is cheap, but never free
_REGISTER: Final = 0.06  # a free one breaks ties, and may have to be saved
_SPILL: Final = 1.0  # a reload in each iteration
_COPY: Final = 1.0
_SETUP: Final = 2  # instructions before the loop, for each register that it holds
_SHARE: Final = 0.1  # of a new variable's price, that one group is asked to bear
_NOISE: Final = 1e-6  # a smaller gain is rounding, and the search would not end
_NONZERO_BOUND: Final = 0.1  # many machines test for zero more cheaply
_MOST_CANDIDATES: Final = 32
_MOST_PRICES: Final = 2000


class Candidate:
    """A variable that starts as `base`, and has `step` added in `block` at `order`."""

    def __init__(self, base: Sum, step: Sum, block: Block, order: int) -> None:
        self.base = base
        self.step = step
        self.block = block
        self.order = order
        self.access: Use | None = None  # the access that can also make the step
        self.price = 0.0


class Recipe:
    """A use's value as `ratio * variable + rest + offset`. A TEST compares with `rest`."""

    def __init__(self, use: Use, late: bool, rest: Sum, offset: int) -> None:
        self.use = use
        self.late = late  # the variable is read after its step
        self.rest = rest
        self.offset = offset


class Formula:
    """How one candidate serves one group."""

    def __init__(self, candidate: Candidate, ratio: int) -> None:
        self.candidate = candidate
        self.ratio = ratio
        self.recipes: list[Recipe] = []
        self.price = 0.0
        self.shared: list[int] = []  # what others may need too; see `_Solver._share`
        self.alone = 0.0  # the price if they do not


class Solution:
    def __init__(self, formulas: list[Formula], registers: int) -> None:
        self.formulas = formulas
        self.registers = registers


def choose(induction: Induction, spare: int, small: bool) -> Solution | None:
    """The best formulas, unless the loop is better as it is. `spare` registers may be used."""
    return _Solver(induction, spare, small).run()


class _Solver:
    def __init__(self, induction: Induction, spare: int, small: bool) -> None:
        self.induction = induction
        self.nest = induction.nest
        self.algebra = induction.algebra
        self.costs = induction.costs
        self.spare = spare
        self.small = small
        self.safe_stride = safe_stride(induction)
        rounds = [use.rounds + 1 for use in induction.uses if use.rounds >= 0]
        self.once = (
            1.0 if small else 1 / min(rounds + [_MOST_ROUNDS] if rounds else [_USUAL_ROUNDS])
        )
        self.candidates: list[Candidate] = []
        self.formulas: list[list[Formula | None]] = []  # by group, then by candidate
        self.share_numbers: dict[tuple[int, int, int], int] = {}
        self.share_prices: list[float] = []
        self.share_registers: list[int] = []
        self.stamps: list[int] = []
        self.stamp = 0
        self.registers = 0  # of the set that was last priced

    def run(self) -> Solution | None:
        groups = self._groups()
        self._suggest(groups)
        count = len(self.candidates)
        if count > _MOST_CANDIDATES or len(groups) * count > _MOST_PRICES:
            return None
        for group in groups:
            self.formulas.append(
                [
                    self._formula(group, option, index)
                    for index, option in enumerate(self.candidates)
                ]
            )
        self.stamps = [0] * len(self.share_prices)
        originals = self._improve(list(range(len(self.induction.variables))))
        chosen = self._improve(self._favourites())
        if self._price(originals) <= self._price(chosen):
            chosen = originals
        if self._price(chosen) > self._present_price():
            return None
        formulas = [_cheapest(formulas, chosen) for formulas in self.formulas]
        return Solution([formula for formula in formulas if formula is not None], self.registers)

    def _frequency(self, block: Block) -> float:
        if self.small or self.nest.is_always_run(block):
            return 1.0
        if not self.nest.holds(block):
            return self.once
        return _RARELY if block.loop_header is self.nest.loop.header else _USUAL_ROUNDS

    def _pressure(self, registers: int) -> float:
        return registers * _REGISTER + max(registers - max(self.spare, 1), 0) * _SPILL

    def _present_price(self) -> float:
        """With an allowance for setting up, and for copies that placing the steps would save."""
        induction = self.induction
        total = self._pressure(induction.registers() + 1) + _NONZERO_BOUND
        total += self.once * _SETUP * (induction.registers() + 1)
        for node in induction.members:
            assert node.block is not None
            total += induction.instructions(node) * self._frequency(node.block)
        for use in induction.uses:
            if _needs_copy(use) and use.user.args[use.position].op == ir.PHI:
                total += self._frequency(use.block)
        return total

    def _groups(self) -> list[list[Use]]:
        families: dict[tuple[int, int, int, bool], list[Use]] = {}
        groups: list[list[Use]] = []
        for use in self.induction.uses:
            step = use.value.step
            if use.kind == TEST:
                groups.append([use])
            else:
                key = (use.value.base.key, step.key, step.constant, use.kind == AFTER)
                families.setdefault(key, []).append(use)
        for family in families.values():
            constants = sorted([(use.value.base.constant, i) for i, use in enumerate(family)])
            first = constants[0][0]
            groups.append([])
            for constant, index in constants:
                use = family[index]
                bits = use.user.bits if use.kind == ADDRESS else self.costs.word
                if not self.costs.offset_fits(bits, constant - first):
                    first = constant
                    groups.append([])
                groups[-1].append(use)
        return groups

    def _suggest(self, groups: list[list[Use]]) -> None:
        """The loop's own variables come first."""
        algebra, tail = self.algebra, self.nest.loop.tail
        end = tail.effects[-1].order
        for phi in self.induction.variables:
            form = self.induction.forms[phi]
            assert form is not None
            self.candidates.append(Candidate(form.base, form.step, tail, end))
        for group in groups:
            values = [use for use in group if use.kind == VALUE or use.kind == TEST]
            accesses = [use for use in group if use.kind == ADDRESS]
            for use in values[:1] + values[-1:] + accesses[:1]:
                base, step = use.value.base, use.value.step
                if use.kind == TEST and step.constant > 0 and not step.key:  # count down instead
                    base, step = (
                        algebra.plus(algebra.zero, base, -1),
                        algebra.number(-step.constant),
                    )
                if use.block is not tail or use.order < end:
                    self._offer(Candidate(base, step, tail, end))
                if use.kind != ADDRESS and self.nest.is_always_run(use.block):
                    self._offer(Candidate(algebra.plus(base, step, -1), step, use.block, use.order))
            for use in accesses[:1] + accesses[-1:] if self.costs.post_increment else []:
                step = use.value.step
                if use.user.block is use.block and self.nest.is_always_run(use.block):
                    if not step.key and self.costs.offset_fits(use.user.bits, step.constant):
                        stepped = Candidate(use.value.base, step, use.block, use.order + 1)
                        stepped.access = use
                        self._offer(stepped)
        for group in groups:
            value = group[0].value
            if group[0].kind == TEST and self.nest.is_always_run(group[0].block):
                # Counting up to zero also gives an index, from the end of an array.
                start = algebra.plus(value.base, value.step, -1)
                self._offer(Candidate(start, value.step, group[0].block, group[0].order))
        for group in groups:
            value, meeting = group[0].value, group[0].block.idom
            if group[0].kind == AFTER and meeting is not None and self.nest.is_always_run(meeting):
                for other in self.candidates[:]:  # step before the exits part ways
                    if meeting is not other.block and _same(other.step, value.step):
                        order = meeting.effects[-1].order
                        self._offer(Candidate(other.base, other.step, meeting, order))
            if group[0].kind == ADDRESS and value.base.key:  # one index may serve several arrays
                self._offer(Candidate(algebra.zero, value.step, tail, end))
        for candidate in self.candidates:
            self._assess(candidate)

    def _offer(self, new: Candidate) -> None:
        if is_zero(new.step) or len(self.candidates) >= _MOST_CANDIDATES:
            return
        for old in self.candidates:
            if _same(old.base, new.base) and _same(old.step, new.step):
                if old.block is new.block and old.order == new.order and old.access is new.access:
                    return
        self.candidates.append(new)

    def _assess(self, candidate: Candidate) -> None:
        algebra, base, step = self.algebra, candidate.base, candidate.step
        setup = max(algebra.price(base), 1) + (algebra.price(step) if step.key else 0)
        candidate.price = self.once * setup + 1
        if step.key:
            candidate.price += _REGISTER

    def _is_late(self, use: Use, candidate: Candidate) -> bool:
        if use.block is candidate.block:
            return use.order >= candidate.order
        return self.nest.dominates(candidate.block, use.block)

    def _outlives_step(self, use: Use, candidate: Candidate) -> bool:
        """Whether exits from before and after the step may meet at a use, which costs a copy."""
        if use.kind != AFTER or len(use.block.preds) < 2:
            return False
        return any(self.nest.dominates(candidate.block, block) for block in self.nest.loop.exits)

    def _share(
        self, formula: Formula, key: tuple[int, int, int], price: float, registers: int
    ) -> None:
        """Make a formula need something that is paid for once, however many need it."""
        number = self.share_numbers.get(key)
        if number is None:
            number = self.share_numbers[key] = len(self.share_prices)
            self.share_prices.append(price)
            self.share_registers.append(registers)
        if number not in formula.shared:
            formula.shared.append(number)
            formula.alone += price + registers * _REGISTER

    def _hold(self, formula: Formula, value: Sum) -> None:
        self._share(
            formula, (-1, value.key, value.constant), self.once * self.algebra.price(value), 1
        )

    def _formula(self, group: list[Use], candidate: Candidate, index: int) -> Formula | None:
        if group[0].kind == TEST:
            return self._test_formula(group[0], candidate)
        algebra = self.algebra
        step = group[0].value.step
        formula = Formula(candidate, algebra.ratio(step, candidate.step))
        if not formula.ratio and not is_zero(step):
            return None
        for late in (False, True):
            uses = [use for use in group if self._is_late(use, candidate) == late]
            if uses:
                self._serve(formula, uses, late, index)
                if not late and any(self._outlives_step(use, candidate) for use in uses):
                    self._share(formula, (-2, index, 0), _COPY, 1)
        formula.alone += formula.price
        return formula

    def _serve(self, formula: Formula, uses: list[Use], late: bool, index: int) -> None:
        algebra, costs, candidate, ratio = (
            self.algebra,
            self.costs,
            formula.candidate,
            formula.ratio,
        )
        anchor = ([use for use in uses if use.kind != ADDRESS] + uses)[0]
        start = anchor.value.base
        rest = algebra.plus(start, algebra.plus(candidate.base, candidate.step, int(late)), -ratio)
        shift = 0
        if not rest.key and (ratio > 0 or not rest.constant) and self._reaches(uses, start, rest):
            shift, rest = rest.constant, algebra.zero
        frequency = max([self._frequency(use.block) for use in uses])
        indexed = not is_zero(rest) and ratio > 0 and not ratio & (ratio - 1)
        offsets: dict[int, float] = {}
        for use in uses:
            offset = algebra.wrap(use.value.base.constant - start.constant + shift)
            formula.recipes.append(Recipe(use, late, rest, offset))
            bits = use.user.bits if use.kind == ADDRESS else 0
            if offset and not (bits and costs.offset_fits(bits, offset)):
                offsets[offset] = max(offsets.get(offset, 0.0), self._frequency(use.block))
            if offset or ratio.bit_length() - 1 not in costs.index_shifts.get(bits, []):
                indexed = False
            if ratio == 1 and not offset and is_zero(rest) and _needs_copy(use):
                formula.price += self._frequency(use.block)
            if use is candidate.access and ratio == 1 and not offset and is_zero(rest):
                formula.price -= 1 - _REGISTER
        for price in offsets.values():
            formula.price += price
        if not is_zero(rest):
            if rest.key or not ratio or not costs.offset_fits(costs.word, rest.constant):
                self._hold(formula, rest)
            if indexed or not ratio:
                return
            formula.price += frequency
            fused = costs.fuses(ops.ADD if ratio > 0 else ops.SUB, ops.SHL, costs.word)
            ratio = abs(ratio)
            if fused and not ratio & (ratio - 1):
                return
        if ratio != 1 and ratio:
            key = (index * 4 + int(late) * 2 + int(anchor.kind == AFTER), ratio, int(frequency * 8))
            self._share(formula, key, algebra.scale_cost(ratio) * frequency, 0)

    def _reaches(self, uses: list[Use], start: Sum, rest: Sum) -> bool:
        """Whether the uses are near enough to the variable to be made from it directly."""
        for use in uses:
            offset = use.value.base.constant - start.constant + rest.constant
            bits = use.user.bits if use.kind == ADDRESS else self.costs.word
            if not self.costs.offset_fits(bits, offset):
                return not rest.constant
        return True

    def _test_formula(self, use: Use, candidate: Candidate) -> Formula | None:
        algebra = self.algebra
        late = self._is_late(use, candidate)
        bound = self._bound(use, algebra.plus(candidate.base, candidate.step, int(late)), candidate)
        if bound is None:
            return None
        formula = Formula(candidate, 1)
        formula.recipes.append(Recipe(use, late, bound, 0))
        if not is_zero(bound):
            formula.price = _NONZERO_BOUND
            self._hold(formula, bound)
        formula.alone += formula.price
        return formula

    def _bound(self, use: Use, first: Sum, candidate: Candidate) -> Sum | None:
        """What a variable, which is `first` at the first test, equals just when the test's value
        is zero. With an even ratio it would also do so after wrapping round, so that must be out
        of reach."""
        algebra, step, word = self.algebra, candidate.step, self.costs.word
        if use.rounds >= 0 and not step.key and not abs(step.constant) * use.rounds >> word:
            return algebra.plus(first, step, use.rounds)
        ratio = algebra.ratio(step, use.value.step)
        if not ratio & 1 and not (ratio and use.ends_loop and self._is_short(use.value, candidate)):
            return None
        return algebra.plus(first, use.value.base, -ratio)

    def _is_short(self, gap: Affine, candidate: Candidate) -> bool:
        """Whether a test must end the loop before the variable has gone all the way round."""
        word = self.costs.word
        if candidate.step.key:
            return False
        # An odd factor only permutes the values, so the step's power of two decides their period.
        if candidate.step.constant & -candidate.step.constant <= self.safe_stride:
            return True
        if abs(gap.step.constant) != 1:
            return False
        sign = -gap.step.constant
        most = gap.base.constant * sign
        least = most
        for node, factor in gap.base.terms.items():
            reach = factor * sign * (ops.mask(word) & ~self.induction.known.zeros(node))
            most, least = most + max(reach, 0), least + min(reach, 0)
        return least >= 0 and not most * abs(candidate.step.constant) >> word

    def _price(self, chosen: list[int]) -> float:
        self.stamp += 1
        total, registers = 0.0, len(chosen)
        for index in chosen:
            total += self.candidates[index].price
        for formulas in self.formulas:
            formula = _cheapest(formulas, chosen)
            if formula is None:
                total += _NEVER
                continue
            total += formula.price
            for number in formula.shared:
                if self.stamps[number] != self.stamp:
                    self.stamps[number] = self.stamp
                    total += self.share_prices[number]
                    registers += self.share_registers[number]
        self.registers = registers
        return total + self._pressure(registers)

    def _favourites(self) -> list[int]:
        """For each group, the candidate that it would choose by itself."""
        chosen: list[int] = []
        for formulas in self.formulas:
            best, least = -1, _NEVER
            for index, formula in enumerate(formulas):
                if formula is not None:
                    price = formula.alone + (
                        0.0 if index in chosen else formula.candidate.price * _SHARE
                    )
                    if price < least:
                        best, least = index, price
            if best >= 0 and best not in chosen:
                chosen.append(best)
        return chosen

    def _improve(self, chosen: list[int]) -> list[int]:
        """Drop, add or exchange one variable for as long as that pays."""
        least = self._price(chosen)
        while True:
            fewer = [chosen[:index] + chosen[index + 1 :] for index in range(len(chosen))]
            best = chosen
            for option in fewer:
                price = self._price(option)
                if price < least - _NOISE:
                    best, least = option, price
            for index in range(len(self.candidates) if best is chosen else 0):
                if index not in chosen:
                    for kept in fewer + [chosen]:
                        price = self._price(kept + [index])
                        if price < least - _NOISE:
                            best, least = kept + [index], price
            if best is chosen:
                return chosen
            chosen = best


def _cheapest(formulas: list[Formula | None], chosen: list[int]) -> Formula | None:
    best: Formula | None = None
    for index in chosen:
        formula = formulas[index]
        if formula is not None and (best is None or formula.alone < best.alone):
            best = formula
    return best


def _needs_copy(use: Use) -> bool:
    """Whether a use takes its value in a register that a variable cannot stay in."""
    return use.kind == VALUE and (use.user.op == ir.CALL or use.user.op == ir.PHI)


def _same(a: Sum, b: Sum) -> bool:
    return a.key == b.key and a.constant == b.constant
