"""An assembled file: sections of bytes with the places still to be filled in, and its symbols.

A section is a run of fragments. A fragment is bytes of known size, followed by at most one thing
whose size depends on addresses, so the linker moves whole fragments and never a single label.
Offsets and sizes count the bytes of padded cells; addresses and alignments count cells.
"""

from __future__ import annotations

from typing import Final

from isa.asm.formula import (
    BINARY,
    BITS,
    HERE,
    NUMBER,
    SYMBOL,
    Addresses,
    Formula,
    FormulaError,
    calculate,
)
from isa.asm.literals import Pool
from isa.asm.sizing import Option
from isa.asm.tokens import Sentence
from isa.expr import ops
from isa.model import Space, Target
from isa.source import Diagnostic, Location

MAX_STORED: Final = 128 << 20  # bytes of code and data, those that start as zero aside
_INLINE_FILL: Final = 256

# What may end a fragment.
NOTHING: Final = 0
ALIGN: Final = 1  # to a multiple of `amount`, unless that takes more than `most` cells
FILL: Final = 2  # `amount` copies of `pattern`
ORIGIN: Final = 3  # up to offset `amount`
BRANCH: Final = 4  # the first of `options` that can be encoded
ULEB: Final = 5  # `amount`, seven bits to a byte
SLEB: Final = 6


def leb128(value: int, signed: bool, least: int = 1) -> bytes:
    """DWARF's number of variable length, padded to `least` bytes."""
    if signed:
        value = ops.signed(value & ops.mask(BITS), BITS)
        bits = max(value, ~value).bit_length() + 1
    else:
        value &= ops.mask(BITS)
        bits = value.bit_length()
    size = max((bits + 6) // 7, least)
    return bytes([value >> 7 * n & 0x7F | (0x80 if n + 1 < size else 0) for n in range(size)])


class Fixup:
    """An instruction or a datum that depends on addresses."""

    def __init__(self, offset: int, size: int, sentence: Sentence) -> None:
        self.offset = offset
        self.size = size
        self.sentence = sentence
        self.options: list[Option] = []  # of one size; the first that can be encoded is taken
        self.formula: Formula | None = None


class Fragment:
    def __init__(self, section: Section) -> None:
        self.section = section
        self.data = bytearray()
        self.fixups: list[Fixup] = []
        self.tail = NOTHING
        self.sentence: Sentence | None = None  # which wrote the tail
        self.amount = Formula()
        self.most = MAX_STORED
        self.pattern = b"\0"
        self.ends: list[bytes] = []  # what follows the patterns where 1, 2, ... bytes are left
        self.options: list[Option] = []

        # Set by the linker.
        self.address = 0
        self.tail_size = 0
        self.chosen = 0

    def at(self, offset: int) -> int:
        """The address of one of its bytes."""
        return self.address + offset // self.section.space.cell_bytes


class Section:
    def __init__(self, name: str, flags: str, zeroed: bool, space: Space) -> None:
        self.name = name
        self.space = space
        self.loaded = self.executable = False
        self.writable = self.zeroed = zeroed
        self.align = 1
        self.fragments = [Fragment(self)]
        self.add_flags(flags)

    def family(self) -> str:
        """`data` for `.data` and `.data.x`; nothing for a name that starts with no dot."""
        return self.name.split(".")[1] if self.name[:1] == "." else ""

    def add_flags(self, flags: str) -> None:
        self.loaded = self.loaded or "a" in flags or "w" in flags or "x" in flags
        self.writable = self.writable or "w" in flags
        self.executable = self.executable or "x" in flags


class Symbol:
    """A label, a name for a formula, a common block, or so far only a declaration."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.binding = ""  # "local", "global" or "weak", if declared
        self.kind = ""
        self.sentence: Sentence | None = None  # its definition
        self.fragment: Fragment | None = None
        self.offset = 0
        self.formula: Formula | None = None
        self.size: Formula | None = None
        self.common_size = 0
        self.common_align = 0  # not 0 for a common block

    def exported(self) -> bool:
        return self.binding == "global" or self.binding == "weak"

    def where(self) -> Location:
        return Location() if self.sentence is None else self.sentence.where()


class Listed:
    """A statement's text, and where its bytes start and end."""

    def __init__(self, text: str, first: Fragment, start: int, last: Fragment, end: int) -> None:
        self.text = text
        self.first = first
        self.start = start
        self.last = last
        self.end = end


class Unit:
    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.target: Target | None = None  # that it was assembled for
        self.sections: dict[str, Section] = {}
        self.origin: int | None = None  # where it asks that the program be linked
        self.symbols: dict[str, Symbol] = {}
        self.references: dict[str, Sentence] = {}  # the first of each
        self.listing: list[Listed] = []
        self.warnings: list[Diagnostic] = []
        self.text = ""  # kept while assembling it again could give a statement more encodings
        self.includes: list[str] = []  # the folders that were searched
        self.included: list[str] = []  # the files that `.include` and `.incbin` read
        self.defined: list[str] = []  # the names that other units may use
        self.undefined: list[str] = []  # those that some other unit must define

    def symbol(self, name: str) -> Symbol:
        symbol = self.symbols.get(name)
        if symbol is None:
            symbol = self.symbols[name] = Symbol(name)
        return symbol

    def is_address(self, formula: Formula) -> bool:
        """Whether a formula moves with its section, as a label does and a difference does not."""
        if formula.kind == SYMBOL:
            symbol = self.symbols.get(formula.name)
            return formula.name == HERE or (symbol is not None and symbol.fragment is not None)
        if formula.kind != BINARY or formula.name not in ("+", "-", "&", "|"):
            return False
        return self.is_address(formula.args[0]) != self.is_address(formula.args[1])


class _Nearby(Addresses):
    """Labels of one fragment, whose distances are known before linking."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.fragment: Fragment | None = None

    def value(self, name: str) -> int:
        symbol = self.unit.symbols.get(name)
        if symbol is not None and symbol.fragment is not None and symbol.binding != "weak":
            self.fragment = self.fragment or symbol.fragment
            if symbol.fragment is self.fragment:
                return symbol.offset // symbol.fragment.section.space.cell_bytes
        return super().value(name)


class UnitBuilder:
    """Appends to a unit's current section."""

    def __init__(self, file_name: str, code: Space) -> None:
        self.unit = Unit(file_name)
        self.section = self.unit.sections[".text"] = Section(".text", "ax", False, code)
        self.subsection = 0
        self.fragment = self.section.fragments[-1]
        self.pools: dict[Section, Pool] = {}
        self._run = self.section.fragments  # of the current subsection
        self._later: dict[Section, dict[int, list[Fragment]]] = {}  # subsections after the first
        self._marks = 0
        self.stored = 0

    def switch(self, section: Section, subsection: int = 0) -> None:
        self.section, self.subsection = section, subsection
        self._run = section.fragments
        if subsection:
            runs = self._later.setdefault(section, {})
            self._run = runs.setdefault(subsection, [Fragment(section)])
        self.fragment = self._run[-1]

    def pool(self) -> Pool:
        pool = self.pools.get(self.section)
        if pool is None:
            pool = self.pools[self.section] = Pool()
        return pool

    def join_subsections(self) -> None:
        for section, runs in self._later.items():
            for number in sorted(runs):
                section.fragments.extend(runs[number])
        self._later = {}

    def emit(self, data: bytes, sentence: Sentence) -> None:
        if self.section.zeroed and any(data):
            raise self._not_zero(sentence)
        self.stored += len(data)
        if self.stored > MAX_STORED:
            raise sentence.error(0, f"more than {MAX_STORED >> 20} MiB of data, the limit")
        self.fragment.data.extend(data)

    def reserve(self, size: int, names: list[str], sentence: Sentence) -> Fixup:
        """Room for something that reads these symbols."""
        if self.section.zeroed:
            raise self._not_zero(sentence)
        fixup = Fixup(len(self.fragment.data), size, sentence)
        self.fragment.fixups.append(fixup)
        self.emit(bytes(size), sentence)
        self.refer(names, sentence)
        return fixup

    def close(self, tail: int, amount: Formula, pattern: bytes, sentence: Sentence) -> Fragment:
        """End the current fragment with something of unknown size, and return it."""
        if self.section.zeroed and (tail >= BRANCH or any(pattern)):
            raise self._not_zero(sentence)
        closed = self.fragment
        closed.tail = tail
        closed.amount = amount
        closed.pattern = pattern
        closed.sentence = sentence
        self.refer(amount.symbols(), sentence)
        self.fragment = Fragment(self.section)
        self._run.append(self.fragment)
        return closed

    def fill(self, count: Formula, pattern: bytes, sentence: Sentence) -> None:
        count = self.folded(count)
        if count.kind == NUMBER and 0 <= count.value <= _INLINE_FILL:
            self.emit(pattern * count.value, sentence)
        else:
            self.close(FILL, count, pattern, sentence)

    def align(self, boundary: int, pattern: bytes, sentence: Sentence) -> Fragment:
        self.section.align = max(self.section.align, boundary)
        return self.close(ALIGN, Formula(NUMBER, boundary), pattern, sentence)

    def refer(self, names: list[str], sentence: Sentence) -> None:
        for name in names:
            if name != HERE:
                self.unit.references.setdefault(name, sentence)

    def define(self, name: str, sentence: Sentence) -> Symbol:
        symbol = self.unit.symbol(name)
        if symbol.sentence is not None:
            line = symbol.sentence.line.line
            raise sentence.error(0, f"'{name}' is already defined, on line {line}")
        symbol.sentence = sentence
        return symbol

    def label(self, name: str, sentence: Sentence) -> None:
        symbol = self.define(name, sentence)
        symbol.fragment = self.fragment
        symbol.offset = len(self.fragment.data)

    def pin(self, sentence: Sentence, ahead: int = 0) -> None:
        """Turn each `.` of a statement into the place where it starts, plus `ahead`."""
        if HERE in sentence.tokens:
            self._marks += 1
            name = f".L\0.{self._marks}"
            self.label(name, sentence)
            place = ["(", f'"{name}"', "+", str(ahead), ")"] if ahead else [f'"{name}"']
            sentence.tokens = [
                token for it in sentence.tokens for token in (place if it == HERE else [it])
            ]

    def folded(self, formula: Formula) -> Formula:
        """A number in place of a formula, if only distances that are known already enter it."""
        if formula.kind == BINARY and _is_distance(formula):
            try:
                number = Formula(NUMBER, calculate(formula, _Nearby(self.unit), 0))
                number.modular = formula.modular
                return number
            except FormulaError:
                pass
        return formula

    def _not_zero(self, sentence: Sentence) -> Exception:
        return sentence.error(0, f"the section {self.section.name} can hold only zeros")


def _is_distance(formula: Formula) -> bool:
    if formula.kind != BINARY:
        return formula.kind == NUMBER
    a, b = formula.args[0], formula.args[1]
    if formula.name == "-" and a.kind == SYMBOL and b.kind == SYMBOL:
        return a.name != HERE and b.name != HERE
    return _is_distance(a) and _is_distance(b)
