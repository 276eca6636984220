"""Check that `asm` and `bits` hold every operand, and that no bytes mean two things."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from random import Random

from backend.tools.check.report import Report, counted, some
from isa.asm.printer import Printer
from isa.expr import leaves, ops
from isa.model import JUMP, NEW_BY_DISTANCE, Instruction, Kind, Operand, Target
from isa.model.encoding import Decoded, Decoder, EncodingError, encode, encoded_bits, implied
from isa.model.equivalence import same_meaning
from isa.model.sampling import random_values
from isa.source import InputError

_TRIES = 40
_MOST_OVERLAPS = 200


def check_fields(report: Report) -> None:
    instrs = report.target.instructions
    cell, unit = report.target.code.cell_bytes, report.target.code.unit
    for instr in instrs:
        for operand in instr.operands:
            if implied(operand) is None:
                _check_operand(report, instr, operand)
    sizes = Counter(instr.size for instr in instrs)
    if len(sizes) == 2:
        (usual, many), (_, few) = sizes.most_common()
        for instr in instrs if many >= 20 * few else []:
            if instr.size != usual and len(instr.pattern.parcels) == 1 and instr.size % usual:
                message = f"'{instr.name}' has {instr.size // cell * unit} bits"
                message += f", and the others {usual // cell * unit}"
                report.blame(instr, "size", f"{message}; is a field left out?", "warning")
    for instr in instrs:
        loose = instr.pattern.ignored.bit_count() - instr.size // cell * (8 * cell - unit)
        if loose and not report.is_shipped(instr.where):
            count = counted(loose, "unassigned bit")
            message = f"'{instr.name}' has {count}, so it takes opcodes that it does not need"
            report.blame(instr, "unassigned", message, "warning")


def _check_operand(report: Report, instr: Instruction, operand: Operand) -> None:
    name = operand.name
    if operand.index not in instr.syntax:
        message = f"'{instr.name}' does not print its operand '{name}'; put ${name} in its `asm`"
        report.blame(instr, ("printed", name), message)
    held = encoded_bits(instr, operand.index)
    lost = 0
    for kind in operand.kinds:
        lost |= _field_bits(kind) & ~held
    if lost and not held:
        message = f"'{instr.name}' does not encode its operand '{name}'; put it in its `bits`"
        report.blame(instr, ("encoded", name), message)
    elif lost:
        bits = [bit + operand.shift for bit in range(lost.bit_length()) if lost >> bit & 1]
        missing = some(f"{name}[{bit}]" for bit in bits)
        message = f"the `bits` of '{instr.name}' leave out {missing}; add, or narrow the operand"
        report.blame(instr, ("encoded", name, lost), message)


def _field_bits(kind: Kind) -> int:
    """Those that some value of a kind sets."""
    if kind.new == NEW_BY_DISTANCE:
        return 0
    if kind.registers is not None or kind.table is not None:
        codes = kind.registers.codes if kind.registers is not None else kind.table or {}
        used = 0
        for code in codes.values():
            used |= code + kind.code
        return used
    if kind.extra_bytes and kind.prefix is None:
        return kind.code
    top = ops.mask(kind.field_bits)
    if kind.prefix is None and 0 <= kind.low and kind.high // kind.align <= top:
        top = kind.high // kind.align
    return kind.code | top + kind.code | ops.mask((kind.code ^ top + kind.code).bit_length())


def _in_memory(target: Target, instr: Instruction, bits: int) -> int:
    """Some of a pattern's bits, as a number whose lowest byte is the first in memory."""
    data, ordered = bits.to_bytes(instr.size, "big"), b""
    for size in instr.pattern.parcels:
        parcel = data[len(ordered) : len(ordered) + size]
        ordered += parcel if target.big_endian else parcel[::-1]
    return int.from_bytes(ordered, "little")


def _literal_bits(target: Target, instr: Instruction) -> tuple[int, int]:
    mask = instr.pattern.mask & ~sum(1 << position for position in instr.predicate_bits)
    return _in_memory(target, instr, mask), _in_memory(target, instr, instr.pattern.match & mask)


def _compatible(target: Target) -> Iterator[tuple[Instruction, Instruction]]:
    """The pairs whose literal bits never differ, the earlier instruction first."""
    groups: dict[int, list[tuple[int, Instruction]]] = {}
    for instr in target.instructions:
        mask, match = _literal_bits(target, instr)
        groups.setdefault(mask, []).append((match, instr))
    for first, ours in groups.items():
        for second, theirs in groups.items():
            index: dict[int, list[Instruction]] = {}
            for match, instr in ours:
                index.setdefault(match & second, []).append(instr)
            for match, later in theirs:
                for earlier in index.get(match & first, []):
                    if earlier.index < later.index:
                        yield earlier, later


def _witnesses(decoder: Decoder, a: Instruction, b: Instruction) -> Iterator[list[Decoded]]:
    """Readings of the same bytes as each of two instructions. Operands' ranges and `requires`
    may keep them apart although their literal bits do not."""
    target, rng = decoder.target, Random(0)
    for attempt in range(_TRIES):
        own, other = (a, b) if attempt % 2 else (b, a)
        try:
            data = encode(target, own, random_values(target, own, rng, 0), 0)
        except (EncodingError, InputError):
            continue
        mask, match = _literal_bits(target, other)
        number = int.from_bytes(data.ljust(decoder.longest, b"\1"), "little") & ~mask | match
        data = number.to_bytes(decoder.longest, "little")
        first, second = decoder.decode_as(a, data, 0), decoder.decode_as(b, data, 0)
        if first is not None and second is not None:
            yield [first, second]


def _is_skip(instr: Instruction) -> bool:
    for statement in instr.statements:
        if statement.kind == JUMP and statement.args[0].op == ops.SELECT:
            places = [leaf for arm in statement.args[0].args[1:] for leaf in leaves(arm)]
            return all(leaf.op in (ops.PC, ops.NEXT) for leaf in places)
    return False


def check_overlaps(report: Report) -> None:
    target = report.target
    decoder, printer, found = Decoder(target), Printer(target, aliases=False), 0
    for a, b in _compatible(target):
        masks = _literal_bits(target, a)[0], _literal_bits(target, b)[0]
        special = masks[0] != masks[1] and masks[0] & masks[1] in masks
        if special and _is_skip(min(a, b, key=lambda instr: instr.size)) and a.size != b.size:
            continue  # a skip and the jump after it, described together as a branch
        for first, second in _witnesses(decoder, a, b):
            members = [(first.instr, first.values)], [(second.instr, second.values)]
            copied = masks[0] == masks[1] and len(a.operands) == len(b.operands)
            if not copied and first.size == second.size and same_meaning(target, *members, 0):
                continue
            texts = [printer.instruction(one.instr, one.values) for one in (second, first)]
            message = f"the encodings of '{b.name}' and '{a.name}' ({a.where}) overlap: "
            message += f"`{texts[0]}` has the bits of `{texts[1]}`; change an opcode"
            message += ", or keep them apart with `requires`" if special else ""
            unknown = special and not (a.described and b.described)
            report.blame(
                b, ("overlap", a.family, b.family), message, "warning" if unknown else "error"
            )
            found += 1
            break
        if found == _MOST_OVERLAPS:
            break
