"""The directives that lay down data, choose sections and declare symbols."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from isa.asm import macros
from isa.asm.formula import (
    BITS,
    HERE,
    NUMBER,
    SYMBOL,
    Formula,
    FormulaError,
    FormulaReader,
    check_width,
)
from isa.asm.tokens import Sentence, is_string, string_bytes, symbol_name
from isa.asm.unit import MAX_STORED, ORIGIN, SLEB, ULEB, Section, UnitBuilder, leb128
from isa.expr import ops
from isa.model import Space, Target
from isa.model.spaces import cells_in, pack
from isa.source import Diagnostic, read_bytes, suggest

MAX_ALIGN: Final = 24  # as a power of two
MAX_SPACE: Final = 1 << 30
MAX_WARNINGS: Final = 100
MAX_SUBSECTION: Final = (1 << 31) - 1
_FILL_BYTES: Final = 4  # of its value that `.fill` uses; the rest of a larger size is zero

_SIZES: Final = {
    ".byte": 1, ".short": 2, ".half": 2, ".hword": 2, ".2byte": 2, ".value": 2, ".long": 4,
    ".int": 4, ".4byte": 4, ".quad": 8, ".dword": 8, ".8byte": 8, ".octa": 16,
    ".dc": 2, ".dc.b": 1, ".dc.w": 2, ".dc.l": 4,
}  # fmt: skip
_BLOCKS: Final = {
    ".dcb": 2, ".dcb.b": 1, ".dcb.w": 2, ".dcb.l": 4,
    ".ds": 2, ".ds.b": 1, ".ds.w": 2, ".ds.l": 4, ".ds.s": 4, ".ds.d": 8,
}  # fmt: skip
_FLOATS: Final = {".float": 4, ".single": 4, ".double": 8, ".dc.s": 4, ".dc.d": 8}
_LEBS: Final = {".uleb128": ULEB, ".sleb128": SLEB}
_BINDINGS: Final = {
    ".globl": "global", ".global": "global", ".extern": "global", ".local": "local",
    ".weak": "weak",
}  # fmt: skip
_STRINGS: Final = (".ascii", ".asciz", ".string")
_SPACES: Final = (".zero", ".space", ".skip", ".fill", ".org")
_ALIGNS: Final = {  # with the size of the filling
    ".align": 1, ".p2align": 1, ".p2alignw": 2, ".p2alignl": 4, ".balign": 1, ".balignw": 2,
    ".balignl": 4, ".even": 1,
}  # fmt: skip
_SECTIONS: Final = (".text", ".data", ".rodata", ".bss")
_SWITCHES: Final = (".section", ".pushsection", ".popsection", ".previous", ".subsection")
_ASSIGNMENTS: Final = (".set", ".equ", ".equiv")
_COMMONS: Final = (".comm", ".common", ".lcomm")
_MESSAGES: Final = {".error": "error", ".err": "error", ".warning": "warning", ".print": "note"}
_OTHERS: Final = (".type", ".size", ".incbin", ".ltorg", ".pool", ".weakref", ".unreq")
_IGNORED: Final = frozenset(
    ".file .ident .loc .option .attribute .addrsig .addrsig_sym .hidden .protected .internal "
    ".syntax .arch .arch_extension .cpu .fpu .eabi_attribute .fnstart .fnend .cantunwind .save "
    ".setfp .pad .personality .handlerdata .falign .arm .func .endfunc .list .nolist "
    ".noaltmacro .cg_profile".split()
)
_FLAGS: Final = {  # of a section that is given none, by the first part of its name
    "text": "ax", "init": "ax", "fini": "ax", "data": "aw", "sdata": "aw", "bss": "aw",
    "sbss": "aw", "noinit": "aw", "preinit_array": "aw", "init_array": "aw", "fini_array": "aw",
    "note": "", "comment": "",
}  # fmt: skip
_STANDARD: Final = re.compile(  # those that have their usual flags whatever they are given
    r"\.(init|fini|(text|s?rodata|s?data|s?bss|noinit|(preinit|init|fini)_array)(\..*)?)"
)

Place = tuple[Section, int]  # with a subsection


def to_bytes(target: Target, space: Space, value: int, size: int, modular: bool = False) -> bytes:
    """A value in as many cells as take `size` bytes of an image."""
    cells = size // space.cell_bytes
    check_width(value, cells * space.unit, modular)
    return pack(space, value & ops.mask(cells * space.unit), cells, target.big_endian)


class _Arguments:
    """What follows a directive's name, read from left to right."""

    def __init__(self, sentence: Sentence, formulas: FormulaReader) -> None:
        self.sentence = sentence
        self.tokens = sentence.tokens
        self.formulas = formulas
        self.position = 1

    def peek(self) -> str:
        return self.tokens[self.position] if self.position < len(self.tokens) else ""

    def expected(self, what: str) -> Exception:
        token = self.peek()
        if token[:1] == '"' and not is_string(token):
            return self.sentence.error(self.position, "this string is never closed")
        found = f", not '{token[:60]}'" if token else ""
        return self.sentence.error(self.position, f"expected {what}{found}")

    def more(self) -> bool:
        """Pass the comma before another argument, if there is one."""
        if self.position == len(self.tokens):
            return False
        self.comma()
        return True

    def comma(self) -> None:
        if self.peek() != ",":
            raise self.expected("','")
        self.position += 1

    def finish(self) -> None:
        if self.position < len(self.tokens):
            raise self.expected("the end of the directive")

    def formula(self) -> Formula:
        try:
            formula = self.formulas.read(self.tokens, self.position, len(self.tokens), True)
        except FormulaError as failure:
            raise self.sentence.error(self.position, str(failure)) from None
        if formula is None:
            raise self.expected("a value")
        self.position = self.formulas.end
        return formula

    def name(self) -> str:
        name = symbol_name(self.peek()) if self.peek() else ""
        if not name:
            raise self.expected("a symbol")
        self.position += 1
        return name

    def string(self) -> bytes:
        if not self.peek() or not is_string(self.peek()):
            raise self.expected("a string")
        self.position += 1
        return string_bytes(self.tokens[self.position - 1])

    def raw(self) -> str:
        """The text up to a comma, without spaces."""
        start = self.position
        while self.peek() not in ("", ","):
            self.position += 1
        return "".join(self.tokens[start : self.position])


class Directives:
    def __init__(
        self,
        target: Target,
        builder: UnitBuilder,
        formulas: FormulaReader,
        files: macros.Files,
        padding: Callable[[], bytes],
    ) -> None:
        self.target = target
        self.builder = builder
        self.formulas = formulas
        self.files = files
        self.padding = padding  # what fills a gap in code
        self.assignments = 0  # how many there have been, as each may change what text means
        self._previous: Place = (builder.section, 0)
        self._stack: list[tuple[Place, Place]] = []  # the current place, and the previous one
        self._bits = {".word": min(target.word, 32), ".dc.a": target.address_bits}
        self._bits.update({name: 8 * size for name, size in (_SIZES | target.dialect.data).items()})

    def _size(self, bits: int) -> int:
        """The bytes of the whole cells that so many bits take in the current section."""
        space = self.builder.section.space
        return cells_in(space, bits) * space.cell_bytes

    def _bytes(self, value: int, size: int, modular: bool = False) -> bytes:
        return to_bytes(self.target, self.builder.section.space, value, size, modular)

    def _characters(self, data: bytes) -> bytes:
        """Each byte in cells of its own."""
        if self.builder.section.space.unit == 8:
            return data
        return b"".join([self._bytes(byte, self._size(8)) for byte in data])

    def _word_cells(self) -> int:
        """The alignment of a word: its cells, or the power of two below that."""
        return 1 << cells_in(self.builder.section.space, self.target.word).bit_length() - 1

    def run_yielding(self, sentence: Sentence) -> bool:
        """Like `run`, for the directives whose names a target may give another meaning."""
        word, args = sentence.tokens[0].lower(), _Arguments(sentence, self.formulas)
        if word == ".cell":
            self._data(args, self.builder.section.space.cell_bytes)
        elif word == ".origin":
            unit = self.builder.unit
            origin = self._ranged(args, "an address", 0, ops.mask(self.target.code.address))
            args.finish()
            if unit.origin is not None or self.builder.stored:
                raise sentence.error(0, "a file gives its origin once, before any code or data")
            unit.origin = origin
        return word == ".cell" or word == ".origin"

    def run(self, sentence: Sentence) -> bool:
        """Obey a directive; false if this is none."""
        word = sentence.tokens[0].lower()
        args = _Arguments(sentence, self.formulas)
        if word in self._bits:
            self._data(args, self._size(self._bits[word]))
            return True
        if word in self.target.dialect.ignored:
            return True
        if word in _ASSIGNMENTS and sentence.tokens[1:3] == [HERE, ","]:
            self._move(sentence.rest(2))
            return True
        if word in _IGNORED or word.startswith(".cfi_") or sentence.tokens == [".code", "32"]:
            return True
        self.builder.pin(sentence)
        args.tokens = sentence.tokens
        if word in _BINDINGS:
            self._declare(args, _BINDINGS[word])
        elif word in _ALIGNS:
            self._align(args, word)
        elif word in _STRINGS:
            self._strings(args, b"" if word == ".ascii" else b"\0")
        elif word in _SPACES:
            self._space(args, word)
        elif word in _SECTIONS:
            self._switch(self._named(word, None, "", sentence), self._subsection(args))
        elif word in _SWITCHES:
            self._section(args, word)
        elif word in _ASSIGNMENTS:
            name = args.name()
            args.comma()
            self._assign(name, args, word != ".equiv")
        elif word in _FLOATS:
            self._floats(args, _FLOATS[word])
        elif word == ".type":
            symbol = self.builder.unit.symbol(args.name())
            text = "".join(sentence.tokens[2:]).lower()
            symbol.kind = "function" if "func" in text else "object" if "object" in text else ""
            return True
        elif word == ".size":
            symbol = self.builder.unit.symbol(args.name())
            args.comma()
            symbol.size = args.formula()
        elif word in _COMMONS:
            self._common(args, word == ".lcomm")
        elif word == ".incbin":
            self._include_bytes(args)
        elif word in _LEBS:
            self._lebs(args, _LEBS[word])
        elif word in _BLOCKS:
            self._block(args, self._size(8 * _BLOCKS[word]), word.startswith(".dcb"))
        elif word == ".ltorg" or word == ".pool":
            self._place_pool()
        elif word == ".weakref":
            self._weak_reference(args)
        elif word in _MESSAGES:
            self._say(args, word)
        else:
            return False
        args.finish()
        return True

    def unknown(self, sentence: Sentence) -> Exception:
        known = [
            *self._bits,
            *self.target.dialect.directives,
            ".cell",
            ".origin",
            *_BLOCKS,
            *_LEBS,
            *_COMMONS,
            *_MESSAGES,
        ]
        known += [*_FLOATS, *_BINDINGS, *_STRINGS, *_SPACES, *_ALIGNS, *_SECTIONS]
        known += [*_SWITCHES, *_ASSIGNMENTS, *_OTHERS, *macros.DIRECTIVES]
        word = sentence.tokens[0]
        return sentence.error(0, f"unknown directive '{word[:60]}'{suggest(word, known)}")

    def assignment(self, sentence: Sentence) -> None:
        """`name = value`."""
        if sentence.tokens[0] == HERE:
            self._move(sentence.rest(1))
            return
        self.builder.pin(sentence)
        args = _Arguments(sentence, self.formulas)
        args.position = 2
        self._assign(symbol_name(sentence.tokens[0]), args, True)
        args.finish()

    def constant(self, sentence: Sentence) -> int:
        """The value of a directive's one argument, which must be known by now."""
        self.builder.pin(sentence)
        args = _Arguments(sentence, self.formulas)
        value = self._number(args)
        args.finish()
        return value

    def _number(self, args: _Arguments) -> int:
        start = args.position
        formula = self.builder.folded(args.formula())
        if formula.kind != NUMBER:
            raise args.sentence.error(start, "expected a constant that is known at this point")
        return formula.value

    def _ranged(self, args: _Arguments, what: str, low: int, high: int) -> int:
        start = args.position
        value = self._number(args)
        if not low <= value <= high:
            raise args.sentence.error(start, f"{what} is from {low} to {high}, not {value}")
        return value

    def _data(self, args: _Arguments, size: int) -> None:
        more = args.peek() != ""
        while more:
            start = args.position
            formula = args.formula()
            space = self.builder.section.space
            if (
                size // space.cell_bytes * space.unit > BITS
                and formula.value < 0
                and args.position > start + 2
            ):
                message = f"arithmetic is in {BITS} bits, so write a wider number in full"
                raise args.sentence.error(start, message)
            self._datum(formula, size, args.sentence, start)
            more = args.more()

    def _datum(self, formula: Formula, size: int, sentence: Sentence, position: int) -> None:
        if formula.kind != NUMBER:
            self.builder.reserve(size, formula.symbols(), sentence).formula = formula
            return
        try:
            self.builder.emit(self._bytes(formula.value, size, formula.modular), sentence)
        except FormulaError as failure:
            raise sentence.error(position, str(failure)) from None

    def _place_pool(self) -> None:
        pool = self.builder.pools.pop(self.builder.section, None)
        if pool is None or not pool.entries:
            return
        size = self._size(self.target.word)
        self.builder.align(self._word_cells(), b"\0", next(iter(pool.entries.values()))[1])
        for label, (formula, sentence) in pool.entries.items():
            self.builder.label(label, sentence)
            self._datum(formula, size, sentence, 0)

    def _lebs(self, args: _Arguments, tail: int) -> None:
        if self.builder.section.space.unit != 8:
            raise args.sentence.error(0, "this is for memory whose cells are bytes")
        more = args.peek() != ""
        while more:
            start = args.position
            formula = self.builder.folded(args.formula())
            if formula.kind != NUMBER:
                self.builder.close(tail, formula, b"", args.sentence)
            elif formula.value.bit_length() > BITS:
                raise args.sentence.error(start, f"{formula.value} does not fit in {BITS} bits")
            else:
                self.builder.emit(leb128(formula.value, tail == SLEB), args.sentence)
            more = args.more()

    def _floats(self, args: _Arguments, size: int) -> None:
        from isa.expr.floats_text import float_bits

        more = args.peek() != ""
        while more:
            start = args.position
            try:
                bits = float_bits(args.raw(), size)
            except (ValueError, OverflowError):
                raise args.sentence.error(start, "expected a number of that precision") from None
            self.builder.emit(self._bytes(bits, self._size(8 * size)), args.sentence)
            more = args.more()

    def _say(self, args: _Arguments, word: str) -> None:
        text = args.string().decode("utf-8", "replace") if args.peek() else f"{word} was reached"
        if _MESSAGES[word] == "error":
            raise args.sentence.error(0, text)
        if len(self.builder.unit.warnings) < MAX_WARNINGS:
            self.builder.unit.warnings.append(
                Diagnostic(args.sentence.where(), text, _MESSAGES[word])
            )

    def _strings(self, args: _Arguments, end: bytes) -> None:
        more = args.peek() != ""
        while more:
            data = args.string()
            while args.peek()[:1] == '"':
                data += args.string()
            self.builder.emit(self._characters(data + end), args.sentence)
            more = args.more()

    def _include_bytes(self, args: _Arguments) -> None:
        data = read_bytes(self.files.find(args.sentence), MAX_STORED)
        args.string()
        if args.more() and args.peek() != ",":
            data = data[self._ranged(args, "the count to skip", 0, len(data)) :]
        if args.more():
            data = data[: self._ranged(args, "the count", 0, MAX_SPACE)]
        self.builder.emit(self._characters(data), args.sentence)

    def _count(self, args: _Arguments) -> Formula:
        count = args.formula()
        if count.kind == NUMBER and not 0 <= count.value <= MAX_SPACE:
            message = f"the count is from 0 to the limit of {MAX_SPACE}, not {count.value}"
            raise args.sentence.error(1, message)
        return count

    def _filling(self, args: _Arguments, size: int) -> bytes:
        start = args.position
        formula = self.builder.folded(args.formula())
        if formula.kind != NUMBER:
            raise args.sentence.error(start, "expected a constant that is known at this point")
        try:
            return self._bytes(formula.value, size, formula.modular)
        except FormulaError as failure:
            raise args.sentence.error(start, str(failure)) from None

    def _space(self, args: _Arguments, word: str) -> None:
        count = args.formula() if word == ".org" else self._count(args)
        size = self._size(1)
        if word == ".fill" and args.more():
            size = self._size(8 * self._ranged(args, "the size", 0, 8))
        used = min(max(size, self._size(1)), self._size(8 * _FILL_BYTES))
        pattern = (self._filling(args, used) if args.more() else b"").ljust(size, b"\0")
        if word == ".org":
            self.builder.close(ORIGIN, count, pattern, args.sentence)
        elif size:
            self.builder.fill(count, pattern, args.sentence)

    def _block(self, args: _Arguments, size: int, filled: bool) -> None:
        count = self._count(args)
        pattern = self._filling(args, size) if filled and args.more() else bytes(size)
        self.builder.fill(count, pattern, args.sentence)

    def _move(self, sentence: Sentence) -> None:
        """Assign to `.` the value that follows a statement's first token."""
        self.builder.pin(sentence)
        args = _Arguments(sentence, self.formulas)
        self.builder.close(ORIGIN, args.formula(), b"\0", sentence)
        args.finish()

    def _boundary(self, args: _Arguments) -> int:
        start = args.position
        boundary = max(self._ranged(args, "an alignment", 0, 1 << MAX_ALIGN), 1)
        if boundary & (boundary - 1):
            raise args.sentence.error(start, f"an alignment is a power of two, not {boundary}")
        return boundary

    def _align(self, args: _Arguments, word: str) -> None:
        dialect = self.target.dialect
        if word == ".even" or (word == ".align" and not args.peek()):
            boundary = 2 if word == ".even" else self._word_cells()
        elif word.startswith(".balign") or (word == ".align" and dialect.align_in_bytes):
            boundary = self._boundary(args)
        else:
            boundary = 1 << self._ranged(args, "the power of two", 0, MAX_ALIGN)
        given = args.more() and args.peek() != ","
        size = self._size(1 if _ALIGNS[word] == 1 else 8 * _ALIGNS[word])
        pattern = self._filling(args, size) if given else b"\0"
        most = self._ranged(args, "the most to skip", 0, MAX_SPACE) if args.more() else 0
        code = self.builder.section.executable and not given and _ALIGNS[word] == 1
        fragment = self.builder.align(boundary, self.padding() if code else pattern, args.sentence)
        fragment.most = most or boundary
        if code:
            fragment.ends = dialect.padding_ends

    def _declare(self, args: _Arguments, binding: str) -> None:
        while True:
            symbol = self.builder.unit.symbol(args.name())
            if symbol.binding != "weak" or binding == "local":
                symbol.binding = binding
            if not args.more():
                return

    def _weak_reference(self, args: _Arguments) -> None:
        name = args.name()
        args.comma()
        symbol = self.builder.unit.symbol(args.name())
        self.formulas.bindings[name] = Formula(SYMBOL, 0, symbol.name)
        self.assignments += 1
        if symbol.sentence is None and symbol.name not in self.builder.unit.references:
            symbol.binding = symbol.binding or "weak"

    def _subsection(self, args: _Arguments) -> int:
        return self._ranged(args, "a subsection", 0, MAX_SUBSECTION) if args.peek() else 0

    def _section(self, args: _Arguments, word: str) -> None:
        builder = self.builder
        if word == ".subsection":
            self._switch(builder.section, self._subsection(args))
        elif word == ".previous":
            self._switch(self._previous[0], self._previous[1])
        elif word == ".popsection":
            if not self._stack:
                raise args.sentence.error(0, ".popsection without .pushsection")
            current, self._previous = self._stack.pop()
            builder.switch(current[0], current[1])
        else:
            if word == ".pushsection":
                self._stack.append(((builder.section, builder.subsection), self._previous))
            self._any_section(args, word == ".pushsection")

    def _any_section(self, args: _Arguments, numbered: bool) -> None:
        name = args.name() if args.peek()[:1] == '"' else args.raw()
        if not name:
            raise args.expected("the name of a section")
        more, subsection = args.more(), 0
        if more and numbered and args.peek()[:1] != '"':
            subsection, more = self._subsection(args), args.more()
        flags = args.string().decode("utf-8", "replace") if more else None
        kinds = [it for it in args.tokens[args.position :] if it in ("nobits", "progbits")]
        args.position = len(args.tokens)
        self._switch(self._named(name, flags, "".join(kinds[:1]), args.sentence), subsection)

    def _named(self, name: str, flags: str | None, kind: str, sentence: Sentence) -> Section:
        """A section, which is made if it is new. Its flags add up."""
        section = self.builder.unit.sections.get(name)
        family = name.lstrip(".").split(".")[0]
        if "T" in (flags or "") or (name[0] == "." and family in ("tdata", "tbss")):
            raise sentence.error(1, "thread-local sections are not supported")
        if section is None:
            usual, zeroed = "", kind == "nobits"
            if flags is None or _STANDARD.fullmatch(name):
                usual = "" if family.startswith("debug") else _FLAGS.get(family, "a")
                zeroed = zeroed or family in ("bss", "sbss") or (family == "noinit" and not kind)
            if name[0] == "." and family in self.target.memory.areas:
                usual, zeroed = "aw", True
            space = self.target.code if "x" in usual + (flags or "") else self.target.mem
            section = self.builder.unit.sections[name] = Section(name, usual, zeroed, space)
        section.add_flags(flags or "")
        return section

    def _switch(self, section: Section, subsection: int) -> None:
        self._previous = (self.builder.section, self.builder.subsection)
        self.builder.switch(section, subsection)

    def _assign(self, name: str, args: _Arguments, again: bool) -> None:
        formula = self.builder.folded(args.formula())
        self.assignments += 1
        own = name
        earlier = self.builder.unit.symbols.get(name)
        if again and earlier is not None and earlier.formula is not None:
            own = f".L\0={self.assignments}"  # what was assembled so far keeps the old value
        self.builder.define(own, args.sentence).formula = formula
        self.builder.refer(formula.symbols(), args.sentence)
        if formula.kind == NUMBER and self.builder.unit.symbol(name).binding != "weak":
            self.formulas.bindings[name] = formula
        elif own != name:
            self.formulas.bindings[name] = Formula(SYMBOL, 0, own)

    def _common(self, args: _Arguments, local: bool) -> None:
        name = args.name()
        args.comma()
        size = self._ranged(args, "the size", 0, MAX_SPACE)
        natural = 1 << min(max(size.bit_length() - 1, 0), 4)
        boundary = self._boundary(args) if args.more() else natural
        symbol = self.builder.unit.symbol(name)
        symbol.kind = "object"
        symbol.size = Formula(NUMBER, size)
        if local or symbol.binding == "local":
            current, subsection = self.builder.section, self.builder.subsection
            self.builder.switch(self._named(".bss", None, "", args.sentence))
            self.builder.align(boundary, b"\0", args.sentence)
            self.builder.label(name, args.sentence)
            self.builder.fill(symbol.size, bytes(self._size(1)), args.sentence)
            self.builder.switch(current, subsection)
            return
        if not symbol.common_align:
            self.builder.define(name, args.sentence)
        symbol.binding = "global"
        symbol.common_size = max(symbol.common_size, size)
        symbol.common_align = max(symbol.common_align, boundary)
