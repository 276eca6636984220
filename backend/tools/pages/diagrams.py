"""Draw an encoding: a row of boxes for each parcel, with bit numbers above them."""

from __future__ import annotations

from itertools import groupby
from typing import Final, NamedTuple

from backend.tools.pages.markup import Markup, tag
from isa.model import Instruction, Pattern, Space

_ROW: Final = 32  # bits
_COLOURS: Final = 6


class _Bit(NamedTuple):
    name: str  # empty for a literal bit
    colour: int = 0
    number: int = 0  # in its field; for a literal, its value, or -1 if it is ignored
    field: tuple[int, int] = (0, 0)  # the field's highest and lowest numbers
    inverted: bool = False


def colour(position: int) -> str:
    """The class that an operand has in both its syntax and its diagram."""
    return f"c{position % _COLOURS}"


def _bits(instr: Instruction, condition: str) -> list[_Bit]:
    pattern: Pattern = instr.pattern
    bits = [
        _Bit("", 0, -1 if pattern.ignored >> at & 1 else pattern.match >> at & 1)
        for at in range(8 * pattern.size)
    ]
    for piece in reversed(pattern.pieces):
        operand = instr.operands[piece.operand]
        name, low = operand.name, operand.shift
        for sign, pairs in (("+", pattern.sums), ("&", pattern.twins)):
            name += "".join([sign + instr.operands[b].name for a, b in pairs if a == operand.index])
        field = low + operand.field_bits - 1, low
        for n in range(piece.count):
            bit = _Bit(name, operand.index, low + piece.low + n, field, piece.inverted)
            bits[piece.position + n] = bit
    for number, position in enumerate(instr.predicate_bits):
        bits[position] = _Bit(condition, -1, number, (len(instr.predicate_bits) - 1, 0))
    return bits


def _box(run: list[tuple[int, _Bit]]) -> Markup:
    (top, first), (bottom, last) = run[0], run[-1]
    numbers = tag("small", tag("i", top), tag("i", bottom) if bottom != top else None)
    style = f"flex:{len(run)}"
    if not first.name:
        digits = "".join(["-" if bit.number < 0 else str(bit.number) for _, bit in run])
        if len(digits) > 8:
            digits = " ".join([digits[start : start + 4] for start in range(0, len(digits), 4)])
        return tag("span.fixed", numbers, tag("b", digits), style=style)
    label = "~" * first.inverted + first.name
    if (first.number, last.number) != first.field:
        label += f"[{first.number}]" if top == bottom else f"[{first.number}:{last.number}]"
    kind = colour(first.colour) if first.colour >= 0 else "condition"
    return tag(f"span.{kind}", numbers, tag("b", label), style=style)


def diagram(instr: Instruction, condition: str, space: Space) -> Markup:
    """Parcels come in memory order. `condition` names the field that predicates fill."""
    bits, rows = _bits(instr, condition), []
    end = len(bits)
    for size in instr.pattern.parcels:
        padded = enumerate(bits[end - 8 * size : end])
        held = [bit for at, bit in padded if at % (8 * space.cell_bytes) < space.unit]
        parcel = list(enumerate(held))[::-1]
        end -= 8 * size
        for start in range(0, len(parcel), _ROW):
            row = parcel[start : start + _ROW]
            runs = groupby(row, lambda p: p[1].name and (p[1]._replace(number=p[0] - p[1].number)))
            boxes = [_box(list(run)) for _, run in runs]
            rows.append(tag("div.word", boxes, style=f"--bits:{len(row)}"))
    return tag("div.encoding", rows)
