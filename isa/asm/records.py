"""Assemble a record: a block of directives whose numbers the dialect packs into bytes."""

from __future__ import annotations

from isa.asm.directives import Directives
from isa.asm.macros import Stream
from isa.asm.tokens import Sentence, quote, symbol_name
from isa.expr import Expr, evaluate, ops, var
from isa.model import Record
from isa.source import suggest


def assemble_record(
    record: Record, opening: Sentence, stream: Stream, directives: Directives
) -> None:
    """Read on to the closing directive, and lay the bytes down under the record's own label."""
    body = stream.block(opening, record.closing)
    name = symbol_name(opening.tokens[1]) if len(opening.tokens) == 2 else ""
    if not name:
        raise opening.error(1, "expected one symbol")
    fields = {record.prefix + one.name.lower(): one for one in record.fields if not one.computed}
    given: dict[str, int] = {}
    for sentence in body:
        word = sentence.tokens[0].lower()
        field = fields.get(word)
        if field is None:
            hint = suggest(word, fields)
            raise sentence.error(0, f"{record.opening} has no field '{word[:60]}'{hint}")
        if field.name in given:
            raise sentence.error(0, f"'{word}' is given twice")
        value = given[field.name] = directives.constant(sentence)
        if not 0 <= value <= field.most:
            raise sentence.error(1, f"'{word}' is from 0 to {field.most}, not {value}")
    big = directives.target.big_endian
    packed = _packed(record, given, opening)
    data = packed.to_bytes(record.size, "big") if big else packed.to_bytes(record.size, "little")

    builder, label = directives.builder, name + record.suffix
    builder.label(label, opening)
    symbol = builder.unit.symbol(label)
    symbol.kind, symbol.binding = "object", builder.unit.symbol(name).binding
    if record.distance < 0:
        builder.emit(data, opening)
        return
    start = record.size - record.distance - 8 if big else record.distance
    builder.emit(data[:start], opening)
    directives.run(Sentence([".quad", quote(name), "-", quote(label)], opening.where(), -1))
    builder.emit(data[start + 8 :], opening)


def _packed(record: Record, given: dict[str, int], opening: Sentence) -> int:
    values: dict[Expr, int] = {}
    packed = 0
    for index, field in enumerate(record.fields):
        value = given.get(field.name)
        if value is None:
            if field.default is None:
                raise opening.error(0, f"this needs {record.prefix}{field.name}")
            value = evaluate(field.default, values)
            if value > field.most:
                raise opening.error(0, f"'{field.name}' comes to {value}, past {field.most}")
        values[var(index, 64)] = value
        packed |= (value & ops.mask(field.bits)) << field.low
    return packed
