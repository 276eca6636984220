"""What an instruction does to the special registers that its `does` names, such as flags.

A mask has a bit for each register unit. A status register that instructions write only in part has
one more for each of its own bits, so that `add`, which sets two flags and keeps the rest, neither
reads the register nor ends the life of all of it.
"""

from __future__ import annotations

from typing import Final

from backend.mir.liveness import units_of
from backend.target.target_info import TargetInfo
from isa.expr import Expr, binary, const, extract, ops, select
from isa.model import SET, Instruction, Register


class Effects:
    def __init__(self) -> None:
        self.named = 0  # the units of the special registers that it mentions
        self.tests = 0  # what its results, its accesses or its destination depend on
        self.flows = 0  # what only other special registers, or the link register, depend on
        self.changes = 0  # what may differ afterwards, whether special or not
        self.kills = 0  # of those, the special ones whose old values do not matter


_NO_EFFECTS: Final = Effects()


def _bit(expr: Expr, number: int) -> Expr:
    """One bit of a value, looking through the operations that only put bits together."""
    op, args = expr.op, expr.args
    if op == ops.CONCAT:
        low = args[1].width
        return _bit(args[1], number) if number < low else _bit(args[0], number - low)
    if op == ops.TRUNC or op == ops.ZEXT:
        return _bit(args[0], number) if number < args[0].width else const(0, 1)
    if (op == ops.SHL or op == ops.LSHR) and args[1].op == ops.CONST:
        source = number - args[1].value if op == ops.SHL else number + args[1].value
        return _bit(args[0], source) if 0 <= source < expr.width else const(0, 1)
    if ops.is_bitwise(op):
        return binary(op, _bit(args[0], number), _bit(args[1], number))
    if op == ops.SELECT:
        return select(args[0], _bit(args[1], number), _bit(args[2], number))
    return extract(expr, number, 1)


def _demanded(expr: Expr, position: int, bits: int) -> int:
    """The bits of an operand on which some bits of an operation's result may depend."""
    op, args = expr.op, expr.args
    last, whole = args[-1], ops.mask(args[position].width)
    if op == ops.TRUNC or op == ops.ZEXT or op == ops.OR or op == ops.XOR:
        return bits & whole
    if op == ops.AND:
        return bits & last.value if last.op == ops.CONST else bits
    if op == ops.LSHR and last.op == ops.CONST:
        return bits << last.value & whole
    if op == ops.SLT and last.op == ops.CONST and last.value == 0:
        return 1 << (last.width - 1)
    return whole


class EffectTable:
    def __init__(self, target_info: TargetInfo) -> None:
        self._registers = target_info.target.registers
        self.special = target_info.special  # units
        self._link = target_info.abi.link
        self._first_bits = target_info.status_bits
        self._known: dict[Instruction, Effects] = {}

    def widen(self, units: int) -> int:
        """A mask of units, with each status register's bits in place of its unit."""
        for index, first in self._first_bits.items():
            if units >> index & 1:
                units = units ^ 1 << index | ops.mask(self._registers[index].bits) << first
        return units

    def mask(self, register: Register) -> int:
        return self.widen(units_of(register))

    def of(self, desc: Instruction) -> Effects:
        if not desc.reads and not desc.writes:
            return _NO_EFFECTS
        effects = self._known.get(desc)
        if effects is None:
            effects = self._known[desc] = self._analyse(desc)
        return effects

    def _analyse(self, desc: Instruction) -> Effects:
        effects = Effects()
        for register in desc.reads + desc.writes:
            effects.named |= units_of(register) & self.special
        for register in desc.writes:
            effects.changes |= units_of(register) & ~self.special
        for statement in desc.statements:
            dest = statement.dest
            written = self._registers[dest.value] if dest and dest.op == ops.REG else None
            if written is not None and units_of(written) & self.special:
                if statement.kind == SET:
                    self._note_write(effects, written, dest or statement.args[0], statement.args[0])
                    continue
                effects.changes |= self.mask(written)
            elif written is not None and written is self._link and statement.kind == SET:
                effects.flows |= self._sources(statement.args[0])
                continue
            for part in statement.args + ([statement.guard] if statement.guard else []):
                effects.tests |= self._sources(part)
        return effects

    def _note_write(self, effects: Effects, register: Register, dest: Expr, value: Expr) -> None:
        first = self._first_bits.get(register.index)
        parts = [(self.mask(register), value)]
        if first is not None:
            bits = [(number, _bit(value, number)) for number in range(register.bits)]
            parts = [(1 << first + n, bit) for n, bit in bits if bit != _bit(dest, n)]
        for mask, part in parts:
            sources = self._sources(part)
            effects.changes |= mask
            effects.kills |= mask & ~sources
            effects.flows |= sources & ~mask

    def _sources(self, root: Expr) -> int:
        """The special registers, or their bits, that a value depends on."""
        found, pending = 0, [(root, ops.mask(root.width))]
        seen: set[tuple[Expr, int]] = set()
        while pending:
            item = pending.pop()
            expr, bits = item
            if bits and item not in seen:
                seen.add(item)
                if expr.op == ops.REG:
                    first = self._first_bits.get(expr.value)
                    whole = self.widen(units_of(self._registers[expr.value]) & self.special)
                    found |= whole if first is None else bits << first
                for position, arg in enumerate(expr.args):
                    pending.append((arg, _demanded(expr, position, bits)))
        return found
