"""The ways in which a statement may be encoded, shortest first.

A constant takes the first kind that it fits, and an address a kind that holds any address. Only
branches, and differences of addresses, are left with a choice, which the linker makes.
"""

from __future__ import annotations

from typing import Final

from isa.asm.formula import HERE, Addresses, FormulaError, calculate, check_width
from isa.asm.operands import Written
from isa.asm.syntax import Reading, branches, is_unsure
from isa.expr import ops
from isa.model import Immediate, Instruction, Kind, Operand, Target, Value, encoding, legality
from isa.model.packets import encode_packet

MAX_OPTIONS: Final = 16


class Sized:
    """An instruction whose size is settled, though the values of its operands may not be."""

    def __init__(self, instr: Instruction, values: list[Value], kinds: list[Kind]) -> None:
        self.instr = instr
        self.values = values
        self.kinds = kinds
        self.size = instr.size
        self.placed = False  # whether its bytes depend on any address
        shared = 0
        for position in range(len(kinds)):
            value, kind = values[position], kinds[position]
            if isinstance(value, Written):
                self.placed = self.placed or kind.relative or value.formula is not None
            if kind.shared:
                shared = max(shared, kind.extra_bytes)
            else:
                self.size += kind.extra_bytes
        self.size += shared

    def resolved(self, target: Target, addresses: Addresses, address: int) -> list[Value]:
        """Its operands as plain numbers. Raises FormulaError if one cannot be computed."""
        values = list(self.values)
        for position in range(len(values)):
            value = values[position]
            if isinstance(value, Written) and value.formula is not None:
                number = calculate(value.formula, addresses, address)
                width, relative = self.instr.operands[position].width, self.kinds[position].relative
                wraps = width >= (target.code.address if relative else target.address_bits)
                if value.formula.modular and wraps:  # addresses wrap
                    number &= ops.mask(width)
                check_width(number, width, value.formula.modular)
                if relative and addresses.is_absent(value.symbol):
                    # Address 0 may be out of reach.
                    cells = self.size // target.code.cell_bytes
                    number = address + (cells if target.dialect.skips_absent else 0)
                values[position] = Immediate(ops.signed(number, width))
        return values

    def encode(self, target: Target, addresses: Addresses, address: int) -> bytes:
        """Raises FormulaError if a value cannot be computed or is out of range."""
        values = self.resolved(target, addresses, address)
        try:
            return encoding.encode(target, self.instr, values, address, self.kinds)
        except encoding.EncodingError as failure:
            raise FormulaError(str(failure)) from None


class Option:
    """One encoding of a whole statement."""

    def __init__(self, members: list[Sized]) -> None:
        self.members = members
        self.packet = False  # whether they are one packet, in memory order
        self.size = 0
        self.placed = False
        self.symbols: list[str] = []
        for member in members:
            self.size += member.size
            self.placed = self.placed or member.placed
            for value in member.values:
                if isinstance(value, Written) and value.formula is not None:
                    self.symbols.extend([it for it in value.formula.symbols() if it != HERE])

    def encode(self, target: Target, addresses: Addresses, address: int) -> bytes:
        if self.packet:
            members = [(it.instr, it.resolved(target, addresses, address)) for it in self.members]
            try:
                return encode_packet(target, members, address, [it.kinds for it in self.members])
            except encoding.EncodingError as failure:
                raise FormulaError(str(failure)) from None
        data = b""
        for member in self.members:
            data += member.encode(target, addresses, address + len(data) // target.code.cell_bytes)
        return data


def _size(option: Option) -> int:
    return option.size


def options(readings: list[Reading], exhaustive: bool = False) -> list[Option]:
    """The encodings of some legal readings, of which only a branch uses more than the first.

    With `exhaustive`, so does any that the linker may find to be out of range.
    """
    found: list[Option] = []
    for reading in readings:
        sequences: list[list[Sized]] = [[]]
        for instr, values in reading:
            members = _sizings(instr, values)
            sequences = [[*start, member] for start in sequences for member in members][
                :MAX_OPTIONS
            ]
        found.extend([Option(sequence) for sequence in sequences])
        if not branches(reading) and not (exhaustive and is_unsure(reading)):
            break
    if len(found) > 1:
        found.sort(key=_size)
    return found


def _sizings(instr: Instruction, values: list[Value]) -> list[Sized]:
    mixes: list[list[Kind]] = [[]]
    for position in range(len(values)):
        kinds = _kinds(instr.operands[position], values[position])
        if len(kinds) == 1:
            for mix in mixes:
                mix.append(kinds[0])
        else:
            mixes = [[*mix, kind] for mix in mixes for kind in kinds][:MAX_OPTIONS]
    return [Sized(instr, values, mix) for mix in mixes]


def _kinds(operand: Operand, value: Value) -> list[Kind]:
    """The kinds to try for a legal value. Text such as `##` rules out those listed before its."""
    if len(operand.kinds) == 1:
        return operand.kinds
    if not isinstance(value, Written):
        only = legality.kind_of(operand, value)
        assert only is not None
        return [only]
    operator = value.operator
    kinds: list[Kind] = []
    asked = -1
    for kind in operand.kinds:
        if kind.registers is not None:
            continue
        if value.formula is None:
            takes = kind.relative or kind.fits(value.value, operand.width)
        elif operator is None:
            takes = kind.relative or kind.symbolic
        else:
            takes = (
                kind.relative or kind.symbolic or not operator.name or operator in kind.operators
            )
        if takes:
            if asked < 0 and kind.before == value.before and kind.after == value.after:
                asked = len(kinds)
            kinds.append(kind)
    kinds = kinds[max(asked, 0) :]
    unsure = operator is not None and not operator.name
    for count in range(len(kinds)):
        if not kinds[count].relative and (kinds[count].symbolic or not unsure):
            return kinds[: count + 1]
    return kinds
