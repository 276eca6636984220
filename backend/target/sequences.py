"""Search for the cheapest sequence of instructions that meets a goal, such as a copy or a spill.

Every step is a proved lemma or a constant's chain, and is legal with the registers that it is
given. The search works backwards from the last instruction: each input that is not yet where that
instruction wants it becomes a goal of its own, in a free register.

`free` is a mask, as in `EffectTable`, of what may be destroyed besides the goal's own result. The
stack pointer is never given a value but on the straight way to its goal.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineInstr
from backend.target.chains import ChainStep
from backend.target.constants import UNREACHABLE, Chain, Constants
from backend.target.effects import EffectTable
from backend.target.lemmas import Lemma, Place, holds
from backend.target.pattern import IMMEDIATE, UNIT
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.model import Immediate, Register
from isa.model.legality import is_legal, size_of

# Kinds of goal.
SUM: Final = 0  # register = base + offset
LOAD: Final = 1  # register = what is at base + offset
STORE: Final = 2
CONSTANT: Final = 3  # register = value
PUSH: Final = 4
POP: Final = 5
ACCESS: Final = 6  # `instr`, with base + offset in place of the stack pointer and a slot

_DEEPEST: Final = 4  # as in: copy the stack pointer, add to it, copy that to a base register, load
_MOST_REPEATS: Final = 2048  # of one addition, where no register is free for a constant
_CHOICES: Final = 2  # free registers to try: one is like another, but for `requires`
_MOST_REMEMBERED: Final = 20_000
_LOW_PART: Final = (
    256  # an amount that fits no immediate is also tried as its low byte and the rest
)


class Goal:
    def __init__(self, kind: int, register: Register, base: Register, offset: int = 0) -> None:
        self.kind = kind
        self.register = register
        self.base = base  # the register itself, for a kind that has none
        self.offset = offset
        self.value: Immediate | None = None
        self.instr: MachineInstr | None = None

    def moved(self, distance: int) -> Goal:
        """The same goal, once its base has moved."""
        goal = Goal(self.kind, self.register, self.base, self.offset - distance)
        goal.value, goal.instr = self.value, self.instr
        return goal

    def describe(self) -> str:
        name, base, value = self.register.name, self.base.name, self.value
        place = f"{base} {'-' if self.offset < 0 else '+'} {abs(self.offset)}"
        if self.instr is not None:
            return f"give '{self.instr.desc.name}' the address {place}"
        if value is not None:
            what = "an address" if value.symbol else f"the constant {value.value}"
            return f"put {what} in {name}"
        if self.kind == SUM and self.register is self.base:
            return f"add {self.offset} to {name}"
        if self.kind == SUM:
            return f"put {place} in {name}" if self.offset else f"copy {base} to {name}"
        if self.kind == PUSH or self.kind == POP:
            return f"{'push' if self.kind == PUSH else 'pop'} {name}"
        return f"load {name} from {place}" if self.kind == LOAD else f"store {name} at {place}"


def constant_goal(register: Register, value: Immediate) -> Goal:
    goal = Goal(CONSTANT, register, register)
    goal.value = value
    return goal


class _Code:
    """Shared between answers, and never changed."""

    def __init__(self, cost: int, instrs: list[MachineInstr]) -> None:
        self.cost = cost
        self.instrs = instrs

    def then(self, other: _Code) -> _Code:
        return _Code(min(self.cost + other.cost, UNREACHABLE), self.instrs + other.instrs)


_EMPTY: Final = _Code(0, [])
_NONE: Final = _Code(UNREACHABLE, [])


def _cheaper(best: _Code, other: _Code) -> _Code:
    return other if other.cost < best.cost else best


class Sequences:
    def __init__(self, target_info: TargetInfo, effects: EffectTable, constants: Constants) -> None:
        self.target_info = target_info
        self.target = target_info.target
        self.lemmas = target_info.lemmas
        self.effects = effects
        self.constants = constants
        self.stack = target_info.abi.stack
        self._known: dict[tuple[int, int, int, int, int, int], _Code] = {}

    def single(self, goal: Goal, free: int) -> list[MachineInstr] | None:
        """As `find`, with no instruction that only prepares for another."""
        return self._instructions(self._goal(goal, free, 1))

    def find(self, goal: Goal, free: int) -> list[MachineInstr] | None:
        best = _NONE
        for depth in range(1, _DEEPEST + 1):
            best = _cheaper(best, self._goal(goal, free, depth))
            if best.cost < UNREACHABLE and len(best.instrs) <= depth:
                break
        return self._instructions(best)

    def _instructions(self, code: _Code) -> list[MachineInstr] | None:
        return [instr.copy() for instr in code.instrs] if code.cost < UNREACHABLE else None

    def _goal(self, goal: Goal, free: int, depth: int) -> _Code:
        if goal.value is not None:
            return self._constant(goal.register, goal.value, free, depth)
        if goal.instr is not None:
            return self._access(goal.instr, goal.base, goal.offset, free, depth)
        if goal.kind == PUSH or goal.kind == POP:
            return self._push_or_pop(goal.kind, goal.register, free, depth)
        return self._solve(goal.kind, goal.register, goal.base, goal.offset, free, depth)

    def _solve(
        self, kind: int, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        """A SUM, LOAD or STORE."""
        if kind == SUM and register is base and offset == 0:
            return _EMPTY
        if depth == 0:
            return _NONE
        if register.virtual_class is not None or base.virtual_class is not None:
            return self._search(kind, register, base, offset, free, depth)
        key = (kind, register.index, base.index, offset, free, depth)
        code = self._known.get(key)
        if code is None:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            code = self._known[key] = self._search(kind, register, base, offset, free, depth)
        return code

    def _search(
        self, kind: int, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        best, lemmas = _NONE, self.lemmas
        for lemma in (
            lemmas.sums if kind == SUM else lemmas.loads if kind == LOAD else lemmas.stores
        ):
            if lemma.cost >= best.cost:
                break
            if lemma.bits != register.bits or lemma.changes & ~free:
                continue
            if kind == STORE:
                kept = free & ~self.effects.mask(base)
                for before, data in self._hold(lemma.data, register, 0, kept, None, depth - 1):
                    rest = self._apply(lemma, data, base, offset, free, None, depth)
                    best = _cheaper(best, before.then(rest))
                if not lemma.data.holds(register):  # the address may need that place first
                    best = _cheaper(
                        best, self._address_first(lemma, register, base, offset, free, depth)
                    )
            elif lemma.data.holds(register) and not lemma.changes & self.effects.mask(register):
                own = register.parts[0] if kind == LOAD and register.parts else register
                scratch = None if own is self.stack and (kind == LOAD or base is not own) else own
                best = _cheaper(
                    best, self._apply(lemma, register, base, offset, free, scratch, depth)
                )
                if kind == SUM and depth > 1 and abs(offset) > 1:
                    best = _cheaper(best, self._repeat(lemma, register, base, offset, free, depth))
            elif kind == LOAD and depth > 1:
                for other in self._free_in(lemma.data, free, None, 1):
                    load = self._solve(LOAD, other, base, offset, free, depth)
                    copy = self._solve(SUM, register, other, 0, free, depth - 1)
                    best = _cheaper(best, load.then(copy))
        if self.target_info.chains is not None and offset and depth > 1:
            best = _cheaper(best, self._by_chain(kind, register, base, offset, free, depth))
        if best.cost >= UNREACHABLE and register.parts:
            return self._by_parts(kind, register, base, offset, free, depth)
        return best

    def _by_chain(
        self, kind: int, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        """Add to a pair by a carry chain. An access moves its base there and back."""
        mask, chains = self.effects.mask, self.target_info.chains
        assert chains is not None
        if kind != SUM:
            if base is self.stack or mask(register) & mask(base):
                return _NONE
            spare = free & ~mask(register)
            step = offset - min(max(offset, 0), self.target_info.costs.offset_range(8)[1] - 1)
            access = self._solve(kind, register, base, offset - step, free, 1)
            there = self._solve(SUM, base, base, step, spare, depth)
            return there.then(access).then(self._solve(SUM, base, base, -step, spare, depth))
        if register.bits != base.bits or not register.parts:
            return _NONE
        best, pairs = _NONE, self.target_info.data[base.bits]
        if not holds(pairs, register):
            for other in self._free_in(Place(-1, [pairs]), free, None, _CHOICES):
                made = self._solve(SUM, other, base, offset, free, depth)
                best = _cheaper(best, made.then(self._solve(SUM, register, other, 0, free, 1)))
            return best
        for op, number in ((ops.ADD, offset), (ops.SUB, -offset)):
            code, chain = self._solve(SUM, register, base, 0, free, 1), chains.by_operation[op]
            for position, part in enumerate(register.parts):
                value = Immediate(ops.signed(number >> position * part.bits, part.bits))
                steps = chain.links if position else chain.starts
                code = code.then(self._chain_step(steps, part, value, free))
            best = _cheaper(best, code)
        return best

    def _chain_step(
        self, steps: list[ChainStep], part: Register, value: Immediate, free: int
    ) -> _Code:
        for one in steps:
            if one.second is not None and one.second.kind == IMMEDIATE:
                instr = one.step.build([part, part, value], 0)
                if not self.effects.of(instr.desc).changes & ~free:
                    if is_legal(self.target, instr.desc, instr.ops):
                        return _Code(one.cost, [instr])
        return _NONE

    def _pair_constant(self, register: Register, value: Immediate, free: int) -> _Code:
        """Each half in its own register, or else in a free one and then copied."""
        chains, code = self.target_info.chains, _EMPTY
        assert chains is not None
        for number, part in enumerate(register.parts):
            half = Immediate(ops.signed(value.value >> number * part.bits, part.bits))
            if value.symbol:
                half = Immediate(value.value, value.symbol, chains.address_words[number])
            spare = free & ~self.effects.mask(register)
            others = self._free_in(Place(-1, [chains.constants]), spare, part, 1)
            if not others:
                return _NONE
            code = code.then(self._chain(self.constants.word(half), others[0], free))
            code = code.then(self._solve(SUM, part, others[0], 0, free, 1))
        return code

    def _address_first(
        self, store: Lemma, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        best, kept = _NONE, free & ~self.effects.mask(register)
        for before, address in self._hold(store.first, base, offset, kept, None, depth - 1):
            if address is not base:
                rest = self._solve(STORE, register, address, 0, free, depth - 1)
                best = _cheaper(best, before.then(rest))
        return best

    def _apply(
        self,
        lemma: Lemma,
        data: Register,
        base: Register,
        offset: int,
        free: int,
        own: Register | None,
        depth: int,
    ) -> _Code:
        """A lemma whose sum is `base + offset`, after what that takes. `own` is the result's
        register, where it may hold an input on the way."""
        best = _NONE
        free &= ~self.effects.mask(data)
        second, tied = lemma.second, lemma.tied
        direct = second is None and depth == 1
        for part in [offset] if direct else self._parts(lemma, offset, own is self.stack):
            rest = 0 if second is not None else offset - part
            for before, first in self._hold(lemma.first, base, rest, free, own, depth - 1):
                if tied is lemma.first and first is not data:
                    continue
                if second is None:
                    best = _cheaper(best, before.then(self._step(lemma, data, first, None, part)))
                    continue
                spare = None if own is first or own is self.stack else own
                others = free & ~self.effects.mask(first)
                number = Immediate(part - offset if lemma.subtracts else offset - part)
                for other in self._free_in(second, others, spare, self._choices(lemma)):
                    if tied is not second or other is data:
                        made = before.then(self._constant(other, number, others, depth - 1))
                        best = _cheaper(
                            best, made.then(self._step(lemma, data, first, other, part))
                        )
        return best

    def _step(
        self, lemma: Lemma, data: Register, first: Register, second: Register | None, number: int
    ) -> _Code:
        instr = lemma.build(data, first, second, number)
        if instr is None or not is_legal(self.target, instr.desc, instr.ops):
            return _NONE
        extra = size_of(instr.desc, instr.ops) - instr.desc.size
        adds_nothing = lemma.immediates is not None and number == 0  # a plain move reads better
        return _Code(lemma.cost + extra + adds_nothing, [instr])

    def _choices(self, lemma: Lemma) -> int:
        return _CHOICES + 1 if lemma.step.desc.requirements else 1

    def _parts(self, lemma: Lemma, offset: int, aligned: bool) -> list[int]:
        """The shares of an offset that a lemma's own constant might take."""
        if lemma.second is not None:
            return [lemma.constant]
        low = abs(offset) % _LOW_PART * (1 if offset > 0 else -1)
        tried = [offset, 0, self._largest_step(lemma, offset, aligned), low]
        return [part for part in dict.fromkeys(tried) if lemma.adds(part)]

    def _largest_step(self, lemma: Lemma, offset: int, aligned: bool) -> int:
        """The most that a lemma adds on the way to an offset, found a bit at a time."""
        unit = self.target_info.abi.stack_align if aligned else 1
        sign, step = 1 if offset > 0 else -1, 0
        if lemma.immediates is None:
            fixed = lemma.constant
            return fixed if 0 < fixed * sign <= abs(offset) and fixed % unit == 0 else 0
        bit = 1 << abs(offset).bit_length()
        while bit >= unit:
            if step + bit <= abs(offset) and lemma.adds(sign * (step + bit)):
                step += bit
            bit >>= 1
        return sign * step

    def _repeat(
        self, lemma: Lemma, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        """One addition, again and again."""
        if lemma.second is not None or not lemma.first.holds(register):
            return _NONE
        step = self._largest_step(lemma, offset, register is self.stack)
        count = offset // step if step else 0
        if not 1 < count <= _MOST_REPEATS or (register is self.stack and base is not register):
            return _NONE
        once = self._step(lemma, register, register, None, step)
        rest = self._solve(SUM, register, base, offset - count * step, free, depth - 1)
        return rest.then(_Code(once.cost * count, once.instrs * count))

    def _free_in(self, place: Place, free: int, own: Register | None, most: int) -> list[Register]:
        found = [own] if own is not None and place.holds(own) else []
        for register in place.registers if free else []:
            mask = self.effects.mask(register)
            if most and mask & free == mask and register is not own:
                found.append(register)
                most -= 0 if register in self.target_info.named else 1
        return found

    def _hold(
        self, place: Place, base: Register, offset: int, free: int, own: Register | None, depth: int
    ) -> list[tuple[_Code, Register]]:
        """The ways to have `base + offset` in a place."""
        found = [(_EMPTY, base)] if offset == 0 and place.holds(base) else []
        spent = 0 if own is None or own is self.stack else self.effects.mask(own)
        for register in self._free_in(place, free, own, _CHOICES) if depth else []:
            if register.bits == base.bits and (offset != 0 or register is not base):
                code = self._solve(SUM, register, base, offset, free | spent, depth)
                if code.cost < UNREACHABLE:
                    found.append((code, register))
        return found

    def _by_parts(
        self, kind: int, register: Register, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        """A compound register, in an order in which no part overwrites what a later one needs."""
        parts, effects = register.parts, self.effects
        if kind == SUM and (offset != 0 or len(base.parts) != len(parts)):
            return _NONE
        pending, code = list(range(len(parts))), _EMPTY
        free &= ~effects.mask(register) & ~effects.mask(base)
        while pending:
            for number in pending:
                sources = [base.parts[n] if kind == SUM else base for n in pending if n != number]
                if kind == STORE or parts[number] not in sources:
                    break
            else:
                return _NONE
            pending.remove(number)
            part = parts[number]
            if kind == SUM:
                code = code.then(self._solve(SUM, part, base.parts[number], 0, free, depth))
            else:
                before = len(parts) - 1 - number if self.target.big_endian else number
                at = offset + self.target.cells(before * part.bits)
                code = code.then(self._solve(kind, part, base, at, free, depth))
        return code

    def _chain(self, chain: Chain, register: Register, free: int) -> _Code:
        if chain.pattern is None:
            return _NONE
        instrs = chain.build(register, 0)
        own = self.effects.mask(register)
        allowed = free | own if chain.pattern.pinned is register else free & ~own
        for instr in instrs:
            if self.effects.of(instr.desc).changes & ~allowed:
                return _NONE
            if instr.desc.requirements and not is_legal(self.target, instr.desc, instr.ops):
                return _NONE
        return _Code(chain.cost, instrs)

    def _constant(self, register: Register, value: Immediate, free: int, depth: int) -> _Code:
        """By a chain on the register itself, or on one of another class and then a copy."""
        best = _NONE
        if register.parts and self.target_info.chains is not None:
            return self._pair_constant(register, value, free)
        for registers in self.target_info.constant_classes if depth else []:
            if registers.bits != register.bits:
                continue
            own = holds(registers, register) and register is not self.stack
            others = [register] if own else []
            if depth > 1 and best.cost > 2 * UNIT:
                others += self._free_in(
                    Place(-1, [registers]), free & ~self.effects.mask(register), None, 1
                )
            for other in others:
                made = self._chain(self.constants.of(registers, value), other, free)
                if made.cost >= UNREACHABLE:
                    made = self._chain(self.constants.general(registers, value), other, free)
                copy = self._solve(SUM, register, other, 0, free, depth - 1)
                best = _cheaper(best, made.then(copy))
        return best

    def _push_or_pop(self, kind: int, register: Register, free: int, depth: int) -> _Code:
        abi, stack, best = self.target_info.abi, self.stack, _NONE
        for lemma in self.lemmas.pushes if kind == PUSH else self.lemmas.pops:
            if lemma.bits != register.bits or lemma.changes & ~free:
                continue
            if lemma.data.holds(register):
                best = _cheaper(best, self._step(lemma, register, stack, None, 0))
                continue
            for other in self._free_in(lemma.data, free, None, 1):
                step = self._step(lemma, other, stack, None, 0)
                if kind == PUSH:
                    code = self._solve(SUM, other, register, 0, free, depth - 1).then(step)
                else:
                    code = step.then(self._solve(SUM, register, other, 0, free, depth - 1))
                best = _cheaper(best, code)
        size = self.target.cells(register.bits)
        top, growth = abi.stack_offset(0, size), abi.stack_growth(size)
        others = free & ~self.effects.mask(register)
        if kind == PUSH:
            move = self._solve(SUM, stack, stack, growth, others, depth - 1)
            code = move.then(self._solve(STORE, register, stack, top, free, depth - 1))
        else:
            move = self._solve(SUM, stack, stack, -growth, others, depth - 1)
            code = self._solve(LOAD, register, stack, top, free, depth - 1).then(move)
        return _cheaper(best, code)

    def _access(
        self, instr: MachineInstr, base: Register, offset: int, free: int, depth: int
    ) -> _Code:
        desc, holder = instr.desc, instr.ops.index(self.stack)
        position = [isinstance(v, Immediate) and v.slot >= 0 for v in instr.ops].index(True)
        place, best = Place(holder, desc.operands[holder].classes), _NONE
        alone = len(desc.defs) == 1 and len(instr.uses()) == 1
        own = instr.register(desc.defs[0]) if alone else None
        for part in dict.fromkeys([offset, 0]):
            for before, register in self._hold(place, base, offset - part, free, own, depth - 1):
                placed = instr.copy()
                placed.ops[holder] = register
                placed.ops[position] = Immediate(ops.signed(part & ops.mask(base.bits), base.bits))
                if is_legal(self.target, desc, placed.ops):
                    best = _cheaper(best, before.then(_Code(UNIT, [placed])))
        return best
