"""The directives that lay down data, choose sections and declare symbols."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Final

from isa import macros, ops
from isa.formula import NUMBER, SYMBOL, Formula, FormulaError, FormulaReader, check_width
from isa.model import Target
from isa.source import read_bytes, suggest
from isa.tokens import Sentence, is_string, string_bytes, symbol_name
from isa.unit import MAX_STORED, ORIGIN, Builder, Section

MAX_ALIGN: Final = 24  # as a power of two
MAX_SPACE: Final = 1 << 30

_SIZES: Final = {
    ".byte": 1, ".short": 2, ".half": 2, ".hword": 2, ".2byte": 2, ".long": 4, ".int": 4,
    ".4byte": 4, ".quad": 8, ".dword": 8, ".8byte": 8, ".octa": 16,
}  # fmt: skip
_FLOATS: Final = {".float": "f", ".single": "f", ".double": "d"}
_BINDINGS: Final = {
    ".globl": "global", ".global": "global", ".extern": "global", ".local": "local",
    ".weak": "weak",
}  # fmt: skip
_STRINGS: Final = (".ascii", ".asciz", ".string")
_SPACES: Final = (".zero", ".space", ".skip", ".fill", ".org")
_ALIGNS: Final = (".align", ".p2align", ".balign", ".p2alignl", ".p2alignw")
_SECTIONS: Final = (".text", ".data", ".rodata", ".bss")
_SWITCHES: Final = (".section", ".pushsection", ".popsection", ".previous")
_ASSIGNMENTS: Final = (".set", ".equ", ".equiv")
_OTHERS: Final = (".word", ".comm", ".lcomm", ".type", ".size", ".incbin", ".error")
_IGNORED: Final = frozenset(
    ".file .ident .loc .option .attribute .addrsig .addrsig_sym .hidden .protected .internal "
    ".syntax .arch .arch_extension .cpu .fpu .eabi_attribute .fnstart .fnend .cantunwind .save "
    ".setfp .pad .personality .handlerdata .falign .arm .func .endfunc .list .nolist".split()
)
_FLAGS: Final = {  # of a section that is given none, by the first part of its name
    "text": "ax", "init": "ax", "fini": "ax", "data": "aw", "sdata": "aw", "bss": "aw",
    "sbss": "aw", "init_array": "aw", "fini_array": "aw", "note": "", "comment": "",
}  # fmt: skip


def to_bytes(target: Target, value: int, size: int) -> bytes:
    check_width(value, 8 * size)
    value &= ops.mask(8 * size)
    return value.to_bytes(size, "big") if target.big_endian else value.to_bytes(size, "little")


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
        builder: Builder,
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
        self._previous = builder.section
        self._stack: list[Section] = []

    def run(self, sentence: Sentence) -> bool:
        """Obey a directive; false if this is none."""
        word = sentence.tokens[0].lower()
        args = _Arguments(sentence, self.formulas)
        if word in _SIZES or word == ".word":
            self._data(args, _SIZES.get(word, min(self.target.word // 8, 4)))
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
            self._switch(word, None, False, sentence)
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
        elif word == ".comm" or word == ".lcomm":
            self._common(args, word == ".lcomm")
        elif word == ".incbin":
            self._include_bytes(args)
        elif word == ".error":
            raise sentence.error(0, args.string().decode("utf-8", "replace"))
        else:
            return False
        args.finish()
        return True

    def unknown(self, sentence: Sentence) -> Exception:
        known = [*_SIZES, *_FLOATS, *_BINDINGS, *_STRINGS, *_SPACES, *_ALIGNS, *_SECTIONS]
        known += [*_SWITCHES, *_ASSIGNMENTS, *_OTHERS, *macros.DIRECTIVES]
        word = sentence.tokens[0]
        return sentence.error(0, f"unknown directive '{word[:60]}'{suggest(word, known)}")

    def assignment(self, sentence: Sentence) -> None:
        """`name = value`."""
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
            if formula.kind != NUMBER:
                self.builder.reserve(size, formula.symbols(), args.sentence).formula = formula
            else:
                try:
                    self.builder.emit(to_bytes(self.target, formula.value, size), args.sentence)
                except FormulaError as failure:
                    raise args.sentence.error(start, str(failure)) from None
            more = args.more()

    def _floats(self, args: _Arguments, code: str) -> None:
        more = args.peek() != ""
        while more:
            start = args.position
            try:
                data = struct.pack(
                    (">" if self.target.big_endian else "<") + code, float(args.raw())
                )
            except (ValueError, OverflowError):
                raise args.sentence.error(start, "expected a number of that precision") from None
            self.builder.emit(data, args.sentence)
            more = args.more()

    def _strings(self, args: _Arguments, end: bytes) -> None:
        more = args.peek() != ""
        while more:
            data = args.string()
            while args.peek()[:1] == '"':
                data += args.string()
            self.builder.emit(data + end, args.sentence)
            more = args.more()

    def _include_bytes(self, args: _Arguments) -> None:
        data = read_bytes(self.files.find(args.sentence), MAX_STORED)
        args.string()
        if args.more() and args.peek() != ",":
            data = data[self._ranged(args, "the count to skip", 0, len(data)) :]
        if args.more():
            data = data[: self._ranged(args, "the count", 0, MAX_SPACE)]
        self.builder.emit(data, args.sentence)

    def _space(self, args: _Arguments, word: str) -> None:
        count = args.formula()
        if count.kind == NUMBER and not 0 <= count.value <= MAX_SPACE and word != ".org":
            message = f"the count is from 0 to the limit of {MAX_SPACE}, not {count.value}"
            raise args.sentence.error(1, message)
        size = self._ranged(args, "the size", 1, 8) if word == ".fill" and args.more() else 1
        limit = 1 << 8 * size
        value = self._ranged(args, "the filling", -limit // 2, limit - 1) if args.more() else 0
        pattern = to_bytes(self.target, value, size)
        if word == ".org":
            self.builder.close(ORIGIN, count, pattern, args.sentence)
        else:
            self.builder.fill(count, pattern, args.sentence)

    def _boundary(self, args: _Arguments) -> int:
        start = args.position
        boundary = max(self._ranged(args, "an alignment", 0, 1 << MAX_ALIGN), 1)
        if boundary & (boundary - 1):
            raise args.sentence.error(start, f"an alignment is a power of two, not {boundary}")
        return boundary

    def _align(self, args: _Arguments, word: str) -> None:
        if word == ".balign":
            boundary = self._boundary(args)
        else:
            boundary = 1 << self._ranged(args, "the power of two", 0, MAX_ALIGN)
        pattern = b""
        if args.more() and args.peek() != ",":
            size = 4 if word == ".p2alignl" else 2 if word == ".p2alignw" else 1
            limit = 1 << 8 * size
            value = self._ranged(args, "the filling", -limit // 2, limit - 1)
            pattern = to_bytes(self.target, value, size)
        most = self._ranged(args, "the most to skip", 0, MAX_SPACE) if args.more() else 0
        if not pattern:
            pattern = self.padding() if self.builder.section.executable else b"\0"
        self.builder.align(boundary, pattern, args.sentence).most = most or boundary

    def _declare(self, args: _Arguments, binding: str) -> None:
        while True:
            symbol = self.builder.unit.symbol(args.name())
            if symbol.binding != "weak" or binding == "local":
                symbol.binding = binding
            if not args.more():
                return

    def _section(self, args: _Arguments, word: str) -> None:
        if word == ".popsection" and not self._stack:
            raise args.sentence.error(0, ".popsection without .pushsection")
        if word == ".popsection" or word == ".previous":
            section = self._previous if word == ".previous" else self._stack.pop()
            self._switch(section.name, None, False, args.sentence)
            return
        if word == ".pushsection":
            self._stack.append(self.builder.section)
        name = args.name() if args.peek()[:1] == '"' else args.raw()
        if not name:
            raise args.expected("the name of a section")
        flags = args.string().decode("utf-8", "replace") if args.more() else None
        zeroed = "nobits" in args.tokens[args.position :]
        args.position = len(args.tokens)
        self._switch(name, flags, zeroed, args.sentence)

    def _switch(self, name: str, flags: str | None, zeroed: bool, sentence: Sentence) -> None:
        section = self.builder.unit.sections.get(name)
        if section is None:
            family = name.lstrip(".").split(".")[0]
            if flags is not None and "T" in flags:
                raise sentence.error(1, "thread-local sections are not supported")
            if flags is None:
                flags = "" if family.startswith("debug") else _FLAGS.get(family, "a")
            section = Section(name, flags, zeroed or family in ("bss", "sbss"))
            self.builder.unit.sections[name] = section
        self._previous = self.builder.section
        self.builder.switch(section)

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
            current, previous = self.builder.section, self._previous
            self._switch(".bss", None, True, args.sentence)
            self.builder.align(boundary, b"\0", args.sentence)
            self.builder.label(name, args.sentence)
            self.builder.fill(symbol.size, b"\0", args.sentence)
            self.builder.switch(current)
            self._previous = previous
            return
        if not symbol.common_align:
            self.builder.define(name, args.sentence)
        symbol.binding = "global"
        symbol.common_size = max(symbol.common_size, size)
        symbol.common_align = max(symbol.common_align, boundary)
