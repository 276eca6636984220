"""Read the dialect's `records`, such as a kernel's descriptor, and its `notes`."""

from __future__ import annotations

import re

from isa.description.dialect import directive
from isa.description.schema import AssemblySpec, FieldSpec, RecordSpec
from isa.description.semantics import Vocabulary
from isa.description.yaml_tree import Text, reading
from isa.expr import Expr, const, ops, var
from isa.expr.language import fixed, parse_expression
from isa.model import Field, Record, Target
from isa.source import error


def add_records(target: Target, spec: AssemblySpec, words: Vocabulary) -> None:
    target.dialect.notes = {directive(first): directive(last) for first, last in spec.notes.items()}
    for opening, entry in spec.records.items():
        target.dialect.records[directive(opening)] = _record(opening, entry, words)


def formula(words: Vocabulary, text: Text, names: list[str], width: int = 64) -> Expr:
    """An expression in which each name is the 64-bit VAR of its place. Width 0 is its own."""
    scope = words.scope(64)
    scope.names = {name: fixed(var(index, 64, name)) for index, name in enumerate(names)}
    with reading(text):
        return scope.value(parse_expression(text), width)


def _record(opening: Text, spec: RecordSpec, words: Vocabulary) -> Record:
    record = Record(directive(opening))
    record.closing, record.prefix = directive(spec.end), directive(spec.prefix)
    record.suffix, record.size = str(spec.suffix), spec.size
    if not re.fullmatch(r"[\w.]+", record.suffix):
        raise error(spec.suffix.where, "`suffix` must be able to end a symbol's name")
    taken = 0
    if spec.distance is not None:
        record.distance, taken = spec.distance, ops.mask(64) << 8 * spec.distance
        if spec.distance + 8 > spec.size:
            raise error(opening.where, f"`distance` does not lie within {spec.size} bytes")
    for name, entry in spec.fields.items():
        field = _field(name, entry, record, words)
        bits = ops.mask(field.bits) << field.low
        if bits & taken:
            raise error(name.where, f"the bits of '{name}' are used twice")
        taken |= bits
        record.fields.append(field)
    return record


def _field(name: Text, spec: FieldSpec, record: Record, words: Vocabulary) -> Field:
    field = Field(str(name))
    if spec.bits is not None:
        found = re.fullmatch(r"(\d{1,5})(?: *: *(\d{1,5}))?", spec.bits)
        field.low = int(found[2] or found[1]) if found else 0
        field.bits = int(found[1]) - field.low + 1 if found else 0
        if not 0 < field.bits <= 64 or field.low + field.bits > 8 * record.size:
            message = f"write high:low or one bit's number: up to 64 bits, in {record.size} bytes"
            raise error(spec.bits.where, message)
        field.default = const(0, 64)
    field.most = ops.mask(field.bits or 64)
    if spec.most is not None:
        field.most = min(field.most, spec.most)
    if spec.default is not None and spec.value is not None:
        raise error(name.where, "give either `default` or `value`")
    text = spec.default or spec.value
    if text is not None:
        field.default = formula(words, text, [earlier.name for earlier in record.fields])
    field.computed = spec.value is not None
    return field
