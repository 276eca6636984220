"""Read a `bits` line into a `Pattern`, which then encodes, decodes and relocates."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from typing import Final

from isa.description.yaml_tree import Text
from isa.model import Operand, Pattern, Piece, Space
from isa.source import Location, error, suggest

MAX_BITS: Final = 512
MAX_DEPTH: Final = 16

# A bit is (source, number, inverted). Its source is an operand's position or one of these.
# A literal's number is its value, plus twice its place, counted from 1, in the marked field.
_LITERAL: Final = -1
_IGNORED: Final = -2
_BREAK: Final = -3
_Bit = tuple[int, int, bool]

_TOKEN: Final = re.compile(
    r"(?P<literal>[01-][01_-]*)(?![\w\[])|(?P<parcel>\|)"
    r"|(?P<first>[^\W\d]\w*)(?P<join>[+&])(?P<second>[^\W\d]\w*)(?![^\s|])"
    r"|(?P<invert>~?)(?P<name>[^\W\d]\w*)(?:\[ *(?P<high>\d{1,4}) *(?:: *(?P<low>\d{1,4}) *)?\])?"
    r"(?![^\s|])|\S+"
)


class PatternReader:
    """Expands a line in which names stand for operands, or for fields that hold more bits."""

    def __init__(
        self, operands: list[Operand], field: Callable[[str], Text | None], known: list[str]
    ) -> None:
        self.operands = {operand.name: operand for operand in operands}
        self.field = field
        self.known = known  # for suggestions
        self.space = Space()  # that holds the instruction
        self.marked = ""  # a field whose place is wanted ...
        self.marks: list[tuple[int, int]] = []  # ... and each of its bits, with its position
        self.owner = ""  # what is being encoded, for messages
        self.blamed: Location | None = None  # for a wrong total or a missing field
        self._steps = 0
        self._joins: dict[str, list[tuple[int, int]]] = {"+": [], "&": []}

    def read(self, line: Text) -> Pattern:
        bits = self._expand(line, 0)
        pattern = Pattern()
        unit, padding = self.space.unit, -self.space.unit % 8
        position = start = count = 0  # the first two are among an image's bits, with the padding
        for source, number, inverted in [*reversed(bits), (_BREAK, 0, False)]:
            if source == _BREAK:
                if count % unit:
                    whole = "whole bytes" if unit == 8 else f"whole cells of {unit} bits"
                    message = f"{self.owner} has {count} bits, which is not {whole}"
                    raise error(self.blamed or line.where, message + self._widths(line))
                if position > start:
                    pattern.parcels.insert(0, (position - start) // 8)
                start, count = position, 0
                continue
            if source == _LITERAL:
                pattern.mask |= 1 << position
                pattern.match |= (number & 1 ^ inverted) << position
                if number > 1 and not inverted:
                    self.marks.append(((number >> 1) - 1, position))
            elif source == _IGNORED:
                pattern.ignored |= 1 << position
            else:
                _place(pattern.pieces, source, number, inverted, position)
            position, count = position + 1, count + 1
            if not count % unit:
                pattern.ignored |= (1 << padding) - 1 << position
                position += padding
        if not position:
            raise error(line.where, f"{self.owner} has no bits")
        pattern.size = position // 8
        pattern.sums, pattern.twins = self._joins["+"], self._joins["&"]
        for first, second in pattern.twins:
            for piece in [piece for piece in pattern.pieces if piece.operand == first]:
                pattern.pieces.append(copy.copy(piece))
                pattern.pieces[-1].operand = second
        return pattern

    def _widths(self, line: Text) -> str:
        tokens = [token for token in _TOKEN.finditer(line) if not token["parcel"]]
        sizes = [f"{token[0]} has {len(self._token(line, token, 0))}" for token in tokens]
        return f" ({', '.join(sizes)})"

    def _expand(self, line: Text, depth: int) -> list[_Bit]:
        bits: list[_Bit] = []
        for token in _TOKEN.finditer(line):
            bits += self._token(line, token, depth)
            self._steps += 1
            if len(bits) > MAX_BITS or self._steps > 8 * MAX_BITS:
                raise error(line.where, f"this passes the limit of {MAX_BITS} bits")
        return bits

    def _joined(self, where: Location, token: re.Match[str]) -> list[_Bit]:
        """`a+b` or `a&b`, which both take the place of `a`."""
        first, second = self.operands.get(token["first"]), self.operands.get(token["second"])
        if first is None or second is None or first is second:
            raise error(where, f"'{token['join']}' joins two operands of {self.owner}")
        if token["join"] == "&" and first.field_bits != second.field_bits:
            raise error(where, f"'{first.name}' and '{second.name}' have different numbers of bits")
        if (first.index, second.index) not in self._joins[token["join"]]:
            self._joins[token["join"]].append((first.index, second.index))
        return [(first.index, i, False) for i in reversed(range(first.field_bits))]

    def _token(self, line: Text, token: re.Match[str], depth: int) -> list[_Bit]:
        if token["literal"]:
            digits = token["literal"].replace("_", "")[: MAX_BITS + 1]
            return [(_IGNORED, 0, False) if c == "-" else (_LITERAL, int(c), False) for c in digits]
        if token["parcel"]:
            return [(_BREAK, 0, False)]
        where, name = line.place(0, token.start()), token["name"]
        if token["join"]:
            return self._joined(where, token)
        if not name:
            expected = "expected binary digits, - for any bit, a name or name[high:low]"
            if token[0][0].isdigit():
                expected = "bits are given in binary, with every digit and no prefix"
            raise error(where, f"{expected}, not '{token[0][:40]}'")
        operand = self.operands.get(name)
        if operand is not None:
            bits = [(operand.index, i, False) for i in reversed(range(operand.field_bits))]
            bits += [(_LITERAL, 0, False)] * (operand.shift if token["high"] else 0)
        else:
            text = self.field(name)
            if text is None:
                hint = suggest(name, [*self.operands, *self.known])
                message = f"{self.owner} has no operand or field '{name}'{hint}"
                raise error(where if hint or depth else self.blamed or where, message)
            if depth == MAX_DEPTH:
                raise error(where, f"the field '{name}' is defined by itself")
            bits = self._expand(text, depth + 1)
            if name == self.marked:
                bits = [
                    (_LITERAL, bit[1] | len(bits) - i << 1, False) for i, bit in enumerate(bits)
                ]
        if token["high"]:
            high, low = int(token["high"]), int(token["low"] or token["high"])
            if high < low:
                raise error(where, f"a slice runs from high to low: write {name}[{low}:{high}]")
            if high >= len(bits):
                mend = "`bits: N` in an operand's type widens it"
                raise error(where, f"'{name}' has only bits {len(bits) - 1} to 0; {mend}")
            bits = bits[len(bits) - 1 - high : len(bits) - low]
        if token["invert"]:
            bits = [(source, number, not inverted) for source, number, inverted in bits]
        return bits


def _place(pieces: list[Piece], operand: int, low: int, inverted: bool, position: int) -> None:
    if pieces:
        last = pieces[-1]
        ends = last.low + last.count, last.position + last.count
        if (last.operand, last.inverted, *ends) == (operand, inverted, low, position):
            last.count += 1
            return
    pieces.append(Piece(operand, low, position))
    pieces[-1].inverted = inverted
