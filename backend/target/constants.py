"""Build a constant or an address in a register, by the cheapest chain of instructions.

A chain starts with a *seed*, which makes a value from an immediate, and goes on with *builders*,
which make one from the last and an immediate. It needs no register but its own. A number that
the search does not reach is built as an address is, by a chain that is proved for every value.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineInstr
from backend.target.pattern import IMMEDIATE, REGISTER, UNIT, Leaf, Pattern, taking
from backend.target.target_info import Link, TargetInfo
from isa.expr import Expr, evaluate, ops, var
from isa.model import Immediate, Register, RegisterClass, Value
from isa.model.legality import meets_requirements

UNREACHABLE: Final = 1 << 20
_BREADTH: Final = 2  # earlier values that are searched further; twice that until a chain is found
_TWO_STEPS: Final = 3 * UNIT  # a chain that costs less has two instructions, and none is shorter


class Chain:
    """A last step with its immediates filled in, and the chain before it."""

    def __init__(self, pattern: Pattern | None, values: list[Value], before: Chain | None) -> None:
        self.pattern = pattern
        self.values = values
        self.before = before
        self.cost = UNREACHABLE
        if pattern is not None and _is_allowed(pattern, values):
            self.cost = pattern.cost + (0 if before is None else before.cost)
            self.cost += extra_bytes(pattern, values)

    def is_one_instruction(self) -> bool:
        """And one that reads no register, so that it suits SSA form."""
        pattern = self.pattern
        if pattern is None or self.before is not None:
            return False
        return not any(leaf.kind == REGISTER for leaf in pattern.leaves)

    def build(self, register: Register, line: int) -> list[MachineInstr]:
        assert self.pattern is not None
        instrs = [] if self.before is None else self.before.build(register, line)
        values: list[Value] = [v if isinstance(v, Immediate) else register for v in self.values]
        return instrs + self.pattern.build(values, line)


def _is_allowed(pattern: Pattern, values: list[Value]) -> bool:
    for step in pattern.steps:
        if step.desc.requirements and not meets_requirements(step.desc, step.build(values, 0).ops):
            return False
    return True


def extra_bytes(pattern: Pattern, values: list[Value]) -> int:
    total = 0
    for leaf in pattern.leaves:
        if leaf.kind == IMMEDIATE and len(leaf.operands[0].kinds) > 1:
            value = values[leaf.slots[0]]
            assert isinstance(value, Immediate)
            kind = (
                leaf.operands[0].kinds[-1]
                if value.symbol
                else taking(leaf.operands[0], value.value)
            )
            total += 0 if kind is None else kind.extra_bytes
    return total


_NO_CHAIN: Final = Chain(None, [], None)


def writes_class(pattern: Pattern, registers: RegisterClass) -> bool:
    """Whether a seed or a builder works on every register of a class."""
    if pattern.pinned is not None:
        return registers.registers == [pattern.pinned]
    within = registers.within
    if pattern.registers is None or not within >> pattern.registers.index & 1:
        return False
    return all(
        leaf.registers is None or within >> leaf.registers.index & 1 for leaf in pattern.leaves
    )


class Constants:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self._known: list[dict[int, Chain]] = [{} for _ in target_info.target.classes]
        self._searched: list[dict[int, Chain]] = [{} for _ in target_info.target.classes]

    def number(self, registers: RegisterClass, value: int) -> Chain:
        value &= ops.mask(registers.bits)
        chain = self._known[registers.index].get(value)
        if chain is None:
            chain = self._found(registers, value)
            if chain.cost > _TWO_STEPS:
                general = self.general(registers, Immediate(ops.signed(value, registers.bits)))
                chain = general if general.cost < chain.cost else chain
            self._known[registers.index][value] = chain
        return chain

    def _found(self, registers: RegisterClass, value: int) -> Chain:
        chain = self._searched[registers.index].get(value)
        if chain is None:
            chain = self._searched[registers.index][value] = self._search(registers, value)
        return chain

    def address(self, registers: RegisterClass, symbol: str, offset: int, high: bool) -> Chain:
        """With `high`, all but the last addition of `low_part`."""
        links = self.target_info.addresses.get(registers.index, [])
        for link in links:
            bits = 0 if link.operator is None else link.operator.addend_bits
            if bits and offset != ops.signed(offset & ops.mask(bits), bits):
                return self._far_address(registers, symbol, offset)
        return _linked(links[:-1] if high else links, Immediate(offset, symbol), registers.bits)

    def general(self, registers: RegisterClass, value: Immediate) -> Chain:
        """The chain that serves for any address, with a number in the address's place."""
        if value.symbol:
            return self.of(registers, value)
        if value.value & ops.mask(registers.bits) > self.target_info.highest_address:
            return _NO_CHAIN
        return _linked(self.target_info.addresses.get(registers.index, []), value, registers.bits)

    def _far_address(self, registers: RegisterClass, symbol: str, offset: int) -> Chain:
        """The leading bits of an offset that no relocation holds are added afterwards."""
        width = registers.bits
        for low in range(abs(offset).bit_length()):
            piece = abs(offset) >> low << low
            piece = -piece if offset < 0 else piece
            for builder in self.target_info.builders:
                tree, values = builder.tree, builder.blank()
                if writes_class(builder, registers) and tree.op == ops.ADD and tree.size == 3:
                    for leaf in builder.leaves:
                        if leaf.kind == IMMEDIATE:
                            if builder.fill(values, leaf, piece & ops.mask(width)):
                                nearer = self.address(registers, symbol, offset - piece, False)
                                return Chain(builder, values, nearer)
        return _NO_CHAIN

    def of(self, registers: RegisterClass, value: Immediate) -> Chain:
        """An address with an operator stands for its high part."""
        if value.symbol:
            return self.address(registers, value.symbol, value.value, value.operator is not None)
        return self.number(registers, value.value)

    def word(self, value: Immediate) -> Chain:
        """Where pointers are pairs: a word that may be a part of an address."""
        assert self.target_info.chains is not None
        seed = self.target_info.chains.seed
        values = seed.blank()
        values[seed.leaves[0].slots[0]] = value
        return Chain(seed, values, None)

    def cost(self, registers: RegisterClass, value: Immediate) -> int:
        """In a class's own registers, or else in another's and then copied."""
        chains = self.target_info.chains
        if chains is not None and registers.bits > chains.constants.bits:
            return len(chains.address_words) * chains.seed.cost
        cost = self.of(registers, value).cost
        for other in self.target_info.constant_classes if cost >= UNREACHABLE else []:
            if other.bits == registers.bits:
                cost = min(cost, self.of(other, value).cost + UNIT)
        return cost

    def _seed(self, registers: RegisterClass, value: int) -> Chain:
        best = _NO_CHAIN
        for seed in self.target_info.seeds:
            if writes_class(seed, registers) and (seed.leaves or seed.tree.value == value):
                values = seed.blank()
                if not seed.leaves or seed.fill(values, seed.leaves[0], value):
                    chain = Chain(seed, values, None)
                    best = chain if chain.cost < best.cost else best
        return best

    def _search(self, registers: RegisterClass, value: int) -> Chain:
        """Every chain of two is tried; longer ones only through the simplest few values."""
        best, width = self._seed(registers, value), registers.bits
        if best.pattern is not None:
            return best
        size = _complexity(value, width)
        steps: dict[int, Chain] = {}  # by the value that each starts from
        for builder in self.target_info.builders:
            if writes_class(builder, registers):
                for earlier, values in _steps_back(builder, value, width):
                    if earlier not in steps and _complexity(earlier, width) < size:
                        steps[earlier] = Chain(builder, values, None)
                        chain = Chain(builder, values, self._seed(registers, earlier))
                        best = chain if chain.cost < best.cost else best
                if best.pattern is not None and best.cost < _TWO_STEPS:
                    return best
        ranked = sorted((_complexity(earlier, width), earlier) for earlier in steps)
        for rank, (_, earlier) in enumerate(ranked):
            if rank >= (_BREADTH if best.cost < UNREACHABLE else 2 * _BREADTH):
                break
            step = steps[earlier]
            chain = Chain(step.pattern, step.values, self._found(registers, earlier))
            best = chain if chain.cost < best.cost else best
        return best


def _linked(links: list[Link], value: Immediate, width: int) -> Chain:
    chain = _NO_CHAIN
    for link in links:
        values, operator = link.pattern.blank(), link.operator
        formula = None if operator is None else operator.value
        part = Immediate(value.value, value.symbol, operator)
        if formula is not None and (formula.op == ops.CONST or not value.symbol):
            number = evaluate(formula, {var(0, width): value.value & ops.mask(width)})
            part = Immediate(ops.signed(number, width))
        for leaf in link.pattern.leaves:
            if leaf.kind == IMMEDIATE:
                values[leaf.slots[0]] = part
        chain = Chain(link.pattern, values, None if chain is _NO_CHAIN else chain)
    return chain if chain.cost < UNREACHABLE else _NO_CHAIN


def _trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1 if value else 0


def _complexity(value: int, width: int) -> int:
    """Falls with each step back, so that the search ends."""
    number = ops.signed(value, width)
    length = (~number if number < 0 else number).bit_length() + 1
    return (length - _trailing_zeros(value)) * 256 + length if value else 0


def field_bits(leaf: Leaf) -> list[int]:
    """How many bits of a constant an immediate may stand for."""
    found = []
    for kind in leaf.operands[0].kinds:
        if kind.table is not None:
            found.append(8)
        elif kind.registers is None:
            bits = (kind.high - kind.low).bit_length()
            found += [bits, bits - 1] if kind.low < 0 else [bits]
    return found


def _steps_back(builder: Pattern, value: int, width: int) -> list[tuple[int, list[Value]]]:
    """Each earlier value from which a builder gives this one, with the immediates for that."""
    tree, leaves = builder.tree, builder.leaves
    position = [leaf.kind for leaf in leaves].index(IMMEDIATE) if len(leaves) == 2 else -1
    zeros, number = _trailing_zeros(value), ops.signed(value, width)
    inner = [arg for arg in tree.args if arg.args and arg.args[-1].op == ops.CONST]
    guesses: list[tuple[int, int]] = []  # (earlier value, constant)
    if position < 0:
        count = tree.args[1].value if tree.op == ops.SHL else 1
        guesses = [(number >> count, 0), (value >> count, 0), (~value, 0)]
    elif tree.op == ops.SHL:
        guesses = [(number >> zeros, zeros), (value >> zeros, zeros), (number >> 1, 1)]
    elif inner and inner[0].op == ops.AND:
        kept = inner[0].args[1].value
        guesses = [(value & kept, value & ~kept), (value | ~kept, value & ~kept)]
    elif inner:
        count = inner[0].args[1].value
        guesses = [(number >> count, value & ops.mask(count))]
    else:
        for bits in field_bits(leaves[position]):
            for low in sorted({0, zeros & ~1, max(width - bits, 0)}) if bits > 0 else []:
                part = value >> low & ops.mask(bits)
                for piece in (part << low, ops.signed(part, bits) << low):
                    guesses.append((value - piece if tree.op == ops.ADD else value ^ piece, piece))
    found = []
    for earlier, piece in guesses:
        earlier, values = earlier & ops.mask(width), builder.blank()
        known: dict[Expr, int] = {var(1 if position == 0 else 0, width): earlier}
        if position >= 0:
            known[var(position, width)] = piece & ops.mask(width)
            if not builder.fill(values, leaves[position], piece):
                continue
        if evaluate(tree, known) == value:
            found.append((earlier, values))
    return found
