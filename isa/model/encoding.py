"""Instructions to bytes and back, both from the same `bits` line.

In memory an instruction is its prefix word, if an operand needs one, then its parcels, then its
operands' trailing words in the order of the operands.
"""

from __future__ import annotations

from isa.expr import ops
from isa.model import Immediate, Instruction, Kind, Operand, Pattern, Register, Target, Value
from isa.model.effects import predicated
from isa.model.legality import describe, is_legal, kind_of, refusal
from isa.model.spaces import pack, unpack


class EncodingError(Exception):
    """An operand that its field cannot hold."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


def encode(
    target: Target,
    instr: Instruction,
    values: list[Value],
    address: int,
    kinds: list[Kind] | None = None,
) -> bytes:
    """The bytes of an instruction at an address. `kinds` forces the kind of each operand."""
    big = target.big_endian
    fields: list[int] = []
    before = after = shared = b""
    for operand in instr.operands:
        value = values[operand.index]
        kind = _choose(operand, value, address) if kinds is None else kinds[operand.index]
        if kind is None:
            raise EncodingError(refusal(target, instr, values))
        field = _field(operand, kind, value, address)
        prefix = kind.prefix
        if prefix is not None:
            before = _pack(prefix, [field], big)
            field &= ops.mask(kind.field_bits)
        elif kind.extra_bytes:
            word = pack(target.code, field, kind.extra_bytes // target.code.cell_bytes, big)
            if not (kind.shared and shared):
                after += word
            elif word != shared:
                raise EncodingError("two different values need the one literal word")
            shared = word if kind.shared else shared
            field = 0
        fields.append(field + kind.code)
    if instr.requirements and not is_legal(target, instr, values):
        raise EncodingError(refusal(target, instr, values))
    for first, second in instr.pattern.twins:
        if fields[first] != fields[second]:
            names = f"{instr.operands[first].name} and {instr.operands[second].name}"
            raise EncodingError(f"{names} share their bits, so their codes must be equal")
    for first, second in instr.pattern.sums:
        fields[first] += fields[second]
    for operand in instr.operands:
        lost = fields[operand.index] & ~encoded_bits(instr, operand.index)
        if lost and implied(operand) is None:
            bit = lost.bit_length() - 1 + operand.shift
            raise EncodingError(f"the `bits` of '{instr.name}' leave out {operand.name}[{bit}]")
    return before + _pack(instr.pattern, fields, big) + after


def encoded_bits(instr: Instruction, position: int) -> int:
    """The bits of an operand's field that the encoding holds, as a mask."""
    held = 0
    for piece in instr.pattern.pieces:
        if piece.operand == position:
            held |= ops.mask(piece.count) << piece.low
    return held


def implied(operand: Operand) -> Value | None:
    """The value of an operand that has only one, and so needs no bits."""
    if len(operand.kinds) != 1:
        return None
    kind = operand.kinds[0]
    if kind.registers is not None:
        return kind.registers.registers[0] if len(kind.registers.registers) == 1 else None
    if kind.low != kind.high or kind.relative:
        return None
    return Immediate(ops.signed(kind.low, operand.width))


def _choose(operand: Operand, value: Value, address: int) -> Kind | None:
    """As `kind_of`, but a branch takes the first kind that reaches."""
    first = kind_of(operand, value)
    if first is not None and first.relative and isinstance(value, Immediate):
        for kind in operand.kinds:
            if kind.fits(
                value.value - (address + kind.bias if kind.relative else 0), operand.width
            ):
                return kind
    return first


def _field(operand: Operand, kind: Kind, value: Value, address: int) -> int:
    """A value's encoding before its kind's code is added; all of it, where it takes more words."""
    group, width = kind.registers, operand.width
    if isinstance(value, Register) and group is not None and value.index in group.codes:
        return group.codes[value.index]
    if not isinstance(value, Immediate) or group is not None:
        raise EncodingError(f"{operand.name} must be {describe(kind, width)}")
    number = value.value - (address + kind.bias if kind.relative else 0)
    if not kind.fits(number, width):
        shown = ops.signed(number, width)
        raise EncodingError(f"{operand.name} must be {describe(kind, width)}, not {shown}")
    if kind.table is not None:
        return kind.table[number & ops.mask(width)]
    if not kind.low <= number <= kind.high:
        number = kind.low + ((number - kind.low) & ops.mask(width))
    number //= kind.align
    if kind.magnitude and number < 0:
        return 1 << kind.field_bits - 1 | -number
    return number if kind.prefix is not None else number & ops.mask(kind.field_bits)


def _pack(pattern: Pattern, fields: list[int], big: bool) -> bytes:
    bits = pattern.match
    for piece in pattern.pieces:
        field = fields[piece.operand] >> piece.low
        bits |= ((~field if piece.inverted else field) & ops.mask(piece.count)) << piece.position
    data = bits.to_bytes(pattern.size, "big")
    return data if big else _swapped(data, pattern.parcels)


def _swapped(data: bytes, parcels: list[int]) -> bytes:
    if len(parcels) == 1:
        return data[::-1]
    result, start = b"", 0
    for size in parcels:
        result += data[start : start + size][::-1]
        start += size
    return result


def _unpack(pattern: Pattern, bits: int, count: int) -> list[int] | None:
    """The operands' fields, or None if two copies of one disagree."""
    fields, seen = [0] * count, [0] * count
    for piece in pattern.pieces:
        held = ops.mask(piece.count) << piece.low
        part = (~bits if piece.inverted else bits) >> piece.position << piece.low & held
        if (part ^ fields[piece.operand]) & held & seen[piece.operand]:
            return None
        fields[piece.operand] |= part
        seen[piece.operand] |= held
    for first, second in reversed(pattern.sums):
        fields[first] -= fields[second]
    return fields


class Decoded:
    def __init__(self, instr: Instruction, values: list[Value], kinds: list[Kind], size: int):
        self.instr = instr
        self.values = values
        self.kinds = kinds
        self.size = size


class _Group:
    """The instructions whose parcels have one layout and whose literal bits lie alike."""

    def __init__(self, pattern: Pattern, mask: int) -> None:
        self.pattern = pattern
        self.mask = mask
        self.members: dict[int, list[Instruction]] = {}


class Decoder:
    """Where encodings overlap, the one with more literal bits wins, and then the earlier one."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.longest = 0  # the most bytes that one instruction takes
        self._prefixes: list[Pattern] = []
        self._registers: list[dict[int, Register]] = [
            {group.codes[register.index]: register for register in group.registers}
            for group in target.classes
        ]
        groups: dict[tuple[int, str], _Group] = {}
        for instr in target.instructions:
            pattern, size = instr.pattern, instr.size
            mask = pattern.mask & ~sum([1 << position for position in instr.predicate_bits])
            group = groups.setdefault((mask, str(pattern.parcels)), _Group(pattern, mask))
            group.members.setdefault(pattern.match & mask, []).append(instr)
            for operand in instr.operands:
                size += max([kind.extra_bytes for kind in operand.kinds])
                for kind in operand.kinds:
                    if kind.prefix is not None and not self._knows(kind.prefix):
                        self._prefixes.append(kind.prefix)
            self.longest = max(self.longest, size)
        self._groups = list(groups.values())

    def _knows(self, prefix: Pattern) -> bool:
        return any(_alike(prefix, known) for known in self._prefixes)

    def decode(self, data: bytes, offset: int, address: int) -> Decoded | None:
        """The instruction at `data[offset]`, which lies at `address`."""
        for prefix in self._prefixes:
            bits = self._fetch(prefix, data, offset)
            if bits >= 0 and bits & prefix.mask == prefix.match:
                found = self._search(data, offset + prefix.size, address, prefix, bits)
                if found is not None:
                    return found
        return self._search(data, offset, address, None, 0)

    def decode_as(self, base: Instruction, data: bytes, address: int) -> Decoded | None:
        """Bytes with no prefix as one instruction, whichever other the decoder would prefer."""
        bits = self._fetch(base.pattern, data, 0)
        if bits < 0:
            return None
        instr = base if bits & base.pattern.mask == base.pattern.match else self._copy(base, bits)
        return None if instr is None else self._operands(instr, bits, data, 0, address, None, 0)

    def _fetch(self, pattern: Pattern, data: bytes, offset: int) -> int:
        """The bits that a pattern would cover, or -1 if the data ends first."""
        chunk = data[offset : offset + pattern.size]
        if len(chunk) < pattern.size:
            return -1
        ordered = chunk if self.target.big_endian else _swapped(chunk, pattern.parcels)
        return int.from_bytes(ordered, "big")

    def _search(
        self, data: bytes, offset: int, address: int, prefix: Pattern | None, prefix_bits: int
    ) -> Decoded | None:
        ranked: list[tuple[int, int, int]] = []
        layout: list[int] = []
        bits = -1
        for group in self._groups:
            if group.pattern.parcels != layout:
                layout, bits = group.pattern.parcels, self._fetch(group.pattern, data, offset)
            members = group.members.get(bits & group.mask) if bits >= 0 else None
            if members is not None:
                ranked += [(-each.pattern.mask.bit_count(), each.index, bits) for each in members]
        for _, index, bits in sorted(ranked):
            base = self.target.instructions[index]
            instr = (
                base if bits & base.pattern.mask == base.pattern.match else self._copy(base, bits)
            )
            if instr is not None:
                found = self._operands(instr, bits, data, offset, address, prefix, prefix_bits)
                if found is not None:
                    return found
        return None

    def _copy(self, base: Instruction, bits: int) -> Instruction | None:
        for instr in predicated(self.target, base):
            if bits & instr.pattern.mask == instr.pattern.match:
                return instr
        return None

    def _operands(
        self,
        instr: Instruction,
        bits: int,
        data: bytes,
        offset: int,
        address: int,
        prefix: Pattern | None,
        prefix_bits: int,
    ) -> Decoded | None:
        fields = _unpack(instr.pattern, bits, len(instr.operands))
        if fields is None:
            return None
        found = Decoded(instr, [], [], instr.size)
        shared, extended = -1, False
        for operand in instr.operands:
            kinds = operand.kinds
            if prefix is not None:
                wide = [k for k in kinds if k.prefix is not None and _alike(k.prefix, prefix)]
                kinds, extended = wide or kinds, extended or bool(wide)
            value = None if encoded_bits(instr, operand.index) else implied(operand)
            kind = kinds[0]
            for kind in kinds if value is None else []:
                field = fields[operand.index] - kind.code
                if kind.prefix is not None:
                    upper = _unpack(kind.prefix, prefix_bits, 1) if extended else None
                    if upper is None:
                        continue
                    field = upper[0] | field & ops.mask(kind.field_bits)
                elif kind.extra_bytes:
                    start = shared if kind.shared and shared >= 0 else offset + found.size
                    word = data[start : start + kind.extra_bytes]
                    if field or len(word) < kind.extra_bytes:
                        continue
                    found.size = max(found.size, start + kind.extra_bytes - offset)
                    shared = start if kind.shared else shared
                    field = unpack(self.target.code, word, self.target.big_endian)
                value = self._value(kind, field, operand.width, address)
                if value is not None:
                    break
            if value is None:
                return None
            found.values.append(value)
            found.kinds.append(kind)
        if prefix is not None:
            if not extended:
                return None
            found.size += prefix.size
        restricted = bool(instr.requirements or instr.budgets)
        return None if restricted and not is_legal(self.target, instr, found.values) else found

    def _value(self, kind: Kind, field: int, width: int, address: int) -> Value | None:
        if kind.registers is not None:
            return self._registers[kind.registers.index].get(field)
        if kind.table is not None:
            meant = kind.meanings.get(field)
            return None if meant is None else Immediate(ops.signed(meant, width))
        span = kind.field_bits if kind.prefix is None else (kind.high - kind.low).bit_length()
        if field >> span:
            return None
        if kind.magnitude:
            number = (field & ops.mask(span - 1)) * (
                -kind.align if field >> span - 1 else kind.align
            )
        else:
            number = kind.low + ((field - kind.low // kind.align) & ops.mask(span)) * kind.align
        if number > kind.high:
            return None
        return Immediate(ops.signed(number + (address + kind.bias if kind.relative else 0), width))


def _alike(a: Pattern, b: Pattern) -> bool:
    return a.mask == b.mask and a.match == b.match and a.parcels == b.parcels
