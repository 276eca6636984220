"""Every way in which a peephole's registers can coincide, and when the rule applies in each.

A case gives each register variable a physical register: one that overlaps an earlier variable's,
one that is hard-wired or that the rule or its instructions name, or else a fresh one, which stands
for all the others like it. Which of those it is matters only to a `requires`, and stays unknown
there. So do numbers, and whether each register unit is dead.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from backend.derive.peepholes import registers_of
from backend.mir.liveness import mask_of
from backend.target.peephole.rules import DEAD, SAME, Line, Peephole
from isa.expr import (
    FALSE,
    TRUE,
    Expr,
    all_of,
    any_of,
    binary,
    const,
    leaves,
    ops,
    resize,
    substitute,
    var,
)
from isa.model import Immediate, Register, Target
from isa.model.legality import kind_of, takes

DEAD_UNITS: Final = 5000  # VAR numbers from here say whether a unit is dead

_IDENTITIES: Final = 50_000  # and from here, the index of the register that a fresh one stands for
_INDEX_BITS: Final = 16


def literal_slots(peephole: Peephole) -> dict[int, Register | Expr]:
    found: dict[int, Register | Expr] = {}
    for slot, value in peephole.literals:
        if isinstance(value, Immediate):
            found[slot] = const(value.value, peephole.widths[slot])
        else:
            assert isinstance(value, Register)
            found[slot] = value
    return found


class Case:
    """What stands in each slot of a peephole: a register, or an expression for a number."""

    def __init__(
        self,
        target: Target,
        peephole: Peephole,
        slots: dict[int, Register | Expr],
        stands_for: dict[Register, list[Register]],
    ) -> None:
        self.stands_for = stands_for  # for each register that nothing names
        self.target = target
        self.peephole = peephole
        self.slots = slots | literal_slots(peephole)
        self.liveness = DEAD_UNITS  # another base makes `dead` ask about another place
        for slot in {slot for line in peephole.match for slot in line.slots} - set(self.slots):
            self.slots[slot] = var(slot, peephole.widths[slot], peephole.names[slot])
        if peephole.condition is not None:
            self._solve(self._bound(peephole.condition), set(slots))

    def _solve(self, condition: Expr, given: set[int]) -> None:
        """Put what a number must equal in its place, which spares the solver much."""
        if condition.op == ops.AND:
            for part in condition.args:
                self._solve(part, given)
        elif condition.op == ops.EQ:
            unknown, value = condition.args
            if self.slots.get(unknown.value) == unknown and unknown not in leaves(value):
                if given.isdisjoint([leaf.value for leaf in leaves(condition)]):
                    self.slots[unknown.value] = value
                    given.update([leaf.value for leaf in leaves(condition)])

    def register(self, slot: int) -> Register:
        found = self.slots[slot]
        assert isinstance(found, Register)
        return found

    def operand(self, slot: int, width: int) -> Register | Expr:
        found = self.slots.get(slot) or self._bound(dict(self.peephole.computed)[slot])
        return found if isinstance(found, Register) else resize(found, width, True)

    def dead(self, register: Register) -> Expr:
        """Reserved registers are covered by the others, which may be live as well."""
        if register.constant is not None:
            return FALSE
        if register.parts:
            return all_of([self.dead(part) for part in register.parts])
        for slot, _ in self.peephole.scratch:
            if register.index in self.register(slot).units:
                return TRUE
        return var(self.liveness + register.index, 1, f"dead({register.name})")

    def _bound(self, expr: Expr) -> Expr:
        bindings = {
            var(slot, self.peephole.widths[slot]): resize(value, self.peephole.widths[slot], True)
            for slot, value in self.slots.items()
            if isinstance(value, Expr)
        }
        for number, question in enumerate(self.peephole.questions):
            first = self.register(question.first)
            if question.kind == DEAD:
                answer = self.dead(first)
            elif question.kind == SAME:
                answer = const(first is self.slots[question.second], 1)
            else:
                answer = const(mask_of([first]) & mask_of([self.register(question.second)]) > 0, 1)
            bindings[var(-1 - number, 1)] = answer
        return substitute(expr, bindings)

    def _identity(self, register: Register) -> Expr:
        if register not in self.stands_for:
            return const(register.index, _INDEX_BITS)
        return var(_IDENTITIES + register.index, _INDEX_BITS)

    def _identities(self, legal: Expr) -> list[Expr]:
        """What is known of the registers that a `requires` asks about."""
        asked, facts = set(leaves(legal)), []
        registers = [one for one in self.stands_for if self._identity(one) in asked]
        for number, register in enumerate(registers):
            identity = self._identity(register)
            indices = [const(one.index, _INDEX_BITS) for one in self.stands_for[register]]
            facts.append(any_of([binary(ops.EQ, identity, index) for index in indices]))
            facts += [binary(ops.NE, identity, self._identity(one)) for one in registers[:number]]
        return facts

    def names(self, values: dict[Expr, int]) -> dict[str, str]:
        """For each register's name, that of the one which it stands for in a counterexample."""
        names = {register.name: register.name for register in self.target.registers}
        for register in self.stands_for:
            index = values.get(self._identity(register))
            if index is not None:
                chosen = self.target.registers[index]
                for one, real in [
                    (register, chosen),
                    *zip(register.parts, chosen.parts, strict=False),
                ]:
                    holder = next(name for name in names if names[name] == real.name)
                    names[holder], names[one.name] = names[one.name], real.name
        return names

    def _legal(self, line: Line, exact: bool) -> Expr:
        parts, values = [], []
        for operand, slot in zip(line.desc.operands, line.slots, strict=True):
            value = self.operand(slot, operand.width)
            if isinstance(value, Register):
                parts.append(const(kind_of(operand, value) is not None, 1))
            else:
                parts.append(takes(operand, value, exact))
            values.append(self._identity(value) if isinstance(value, Register) else value)
        for requirement in line.desc.requirements:
            assert requirement.condition is not None
            bindings = {v: resize(values[v.value], v.width, True) for v in requirement.variables}
            parts.append(substitute(requirement.condition, bindings))
        return all_of(parts)

    def applies(self, exact: bool = False) -> Expr:
        """Whether the rule fires. Unless `exact`, a large table of values counts as every value."""
        peephole = self.peephole
        parts = [TRUE if peephole.condition is None else self._bound(peephole.condition)]
        for line in peephole.match + peephole.replace:
            if FALSE in parts:
                return FALSE
            parts.append(self._legal(line, exact))
        whole = all_of(parts)
        return all_of([whole, *self._identities(whole)])


def _possible(peephole: Peephole) -> dict[int, list[Register]]:
    """For each register variable, the widest first, the registers that it can be."""
    found = dict(peephole.scratch)
    literal = dict(peephole.literals)
    for line in peephole.match + peephole.replace:
        for operand, slot in zip(line.desc.operands, line.slots, strict=True):
            if not peephole.widths[slot] and slot not in literal:
                allowed = registers_of(operand)
                found[slot] = [r for r in found.get(slot, allowed) if r in allowed]
    scratch = dict(peephole.scratch)
    order = sorted(found, key=lambda slot: (slot in scratch, -len(found[slot][0].units), slot))
    return {slot: found[slot] for slot in order}


class _Enumeration:
    def __init__(self, target: Target, peephole: Peephole) -> None:
        self.target = target
        self.peephole = peephole
        self.possible = _possible(peephole)
        self.scratch = dict(peephole.scratch)
        self.members = [mask_of(registers) for registers in self.possible.values()]
        lines = peephole.match + peephole.replace
        named = [register for line in lines for register in line.desc.reads + line.desc.writes]
        named += [value for _, value in peephole.literals if isinstance(value, Register)]
        named += [register for register in target.registers if register.constant is not None]
        self.named = mask_of(named)
        self.restricted = any(line.desc.requirements for line in lines)
        self.unnamed = {
            slot: [one for one in registers if not mask_of([one]) & self.named]
            for slot, registers in self.possible.items()
        }
        # Being next to another matters where pairs overlap.
        self.neighbourly = any(
            sum(len(r.units) for r in registers) > mask_of(registers).bit_count()
            for registers in self.possible.values()
        )
        abi = target.abi
        self.special = mask_of([*abi.reserved, *filter(None, [abi.link])]) if abi else 0

    def choices(self, slot: int, touched: int) -> list[Register]:
        near = (touched << 1 | touched >> 1) if self.neighbourly else 0
        fresh: dict[tuple[bool, ...], Register] = {}
        others = []
        registers = self.possible[slot]
        if self.neighbourly:  # from the middle, where there is room on both sides
            registers = registers[len(registers) // 2 :] + registers[: len(registers) // 2]
        for register in sorted(registers, key=lambda one: mask_of([one]) & self.special > 0):
            mask = mask_of([register])
            if not mask & touched:
                fresh.setdefault(tuple(mask & members > 0 for members in self.members), register)
            if mask & (touched | near) and slot not in self.scratch:
                others.append(register)
        return list(dict.fromkeys([*fresh.values(), *others]))

    def _stands_for(self, chosen: dict[int, Register | Expr]) -> dict[Register, list[Register]]:
        found: dict[Register, list[Register]] = {}
        for slot, register in chosen.items() if self.restricted else []:
            assert isinstance(register, Register)
            if not mask_of([register]) & self.named:
                found.setdefault(register, self.unnamed[slot])
        return found

    def extend(self, chosen: dict[int, Register | Expr], touched: int) -> Iterator[Case]:
        if len(chosen) == len(self.possible):
            yield Case(self.target, self.peephole, chosen, self._stands_for(chosen))
            return
        slot = list(self.possible)[len(chosen)]
        for register in self.choices(slot, touched):
            yield from self.extend({**chosen, slot: register}, touched | mask_of([register]))


def cases(target: Target, peephole: Peephole) -> Iterator[Case]:
    """That in which all registers differ comes first."""
    enumeration = _Enumeration(target, peephole)
    return enumeration.extend({}, enumeration.named)
