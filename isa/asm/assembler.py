"""Assemble one file of GNU-style assembly, in one pass, into a unit for the linker.

An instruction that names no address is encoded at once, and its text is remembered with its bytes.
All others are sized here, or given a choice of sizes, and encoded when they are linked.

A statement is read by the plainest level of syntax that gives it a meaning. Its longer forms, such
as a branch around a jump, are worked out only if the linker finds that some statement needs one.
"""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Final

from isa.asm import sizing
from isa.asm.directives import Directives
from isa.asm.formula import NUMBER, Addresses, Formula, FormulaError
from isa.asm.macros import Files, Stream, is_label
from isa.asm.operands import LOOSE, PSEUDOS, STRICT, Written
from isa.asm.packet_text import packet_options
from isa.asm.records import assemble_record
from isa.asm.syntax import Parser, Reading, branches, is_unsure
from isa.asm.templates import pseudos_of
from isa.asm.tokens import Sentence, symbol_name, tokenise
from isa.asm.unit import BRANCH, Listed, Unit, UnitBuilder
from isa.model import Dialect, Mode, Operator, Target
from isa.source import Diagnostic, InputError, Location, error

__all__ = ["Assembler", "Unit", "assemble", "with_long_forms"]

MAX_ERRORS: Final = 100


def assemble(
    target: Target, text: str, file_name: str, listing: bool = False, includes: Sequence[str] = ()
) -> Unit:
    """Raises InputError with every mistake that can be seen before linking.

    `includes` are further folders in which `.include` and `.incbin` look.
    """
    return Assembler(target, file_name, listing, includes).run(text)


def with_long_forms(target: Target, unit: Unit) -> Unit:
    """A unit assembled again, with every encoding of each statement that may be out of range."""
    assembler = Assembler(target, unit.file_name, bool(unit.listing), unit.includes)
    assembler.parser.exhaustive = True
    return assembler.run(unit.text)


class _Known:
    """What a statement's text has been found to mean."""

    def __init__(self, options: list[sizing.Option]) -> None:
        self.options = options
        self.data: bytes | None = None


class Assembler:
    def __init__(
        self, target: Target, file_name: str, listing: bool = False, includes: Sequence[str] = ()
    ) -> None:
        self.target = target
        self.listing = listing
        self.parser = Parser(target)
        self.builder = UnitBuilder(file_name, target.code)
        self.builder.unit.target = target
        self.builder.unit.includes = list(includes)
        self.files = Files(self.builder.unit.includes, self.builder.unit.included)
        self.directives = Directives(
            target, self.builder, self.parser.formulas, self.files, self._padding
        )
        self.diagnostics: list[Diagnostic] = []
        self._known: dict[str, _Known] = {}
        self._known_since = 0
        self._doubtful: list[tuple[str, Sentence]] = []
        self._filler = b""
        self._opening: Sentence | None = None  # of the packet being read
        self._members: list[list[sizing.Option]] = []
        self._texts: list[str] = []  # of its statements, for the listing
        self._spoilt = False  # one of its statements has been refused
        self._mode: Mode | None = None
        self._mode_text = ""  # the directive that began it
        self._mode_words = {word for mode in target.dialect.modes for word in mode.after}
        self._algebraic: bool | None = None
        for name, value in target.dialect.symbols.items():
            self.parser.formulas.bindings[name] = Formula(NUMBER, value)

    def run(self, text: str) -> Unit:
        unit = self.builder.unit
        unit.text = "" if self.parser.exhaustive else text
        stream = Stream(
            text,
            unit.file_name,
            self.target.comment,
            self.files,
            self.parser.has_colon,
            self.directives.constant,
            self._is_defined,
        )
        stream.packets = self.target.packets is not None
        stream.lexer.separates = self.target.dialect.semicolons
        stream.label_end = self._label_end if self.target.dialect.label else None
        has_blocks = bool(self.target.dialect.records or self.target.dialect.notes)
        while len(self.diagnostics) < MAX_ERRORS:
            try:
                sentence = stream.next()
                if sentence is None:
                    self._finish()
                    break
                if has_blocks and self._block(sentence, stream):
                    continue
                if self.listing:
                    self._listed(sentence)
                else:
                    self.statement(sentence)
            except InputError as failure:
                self.diagnostics.extend(failure.diagnostics)
        if len(self.diagnostics) >= MAX_ERRORS:
            message = f"stopped after {MAX_ERRORS} errors"
            self.diagnostics.append(Diagnostic(Location(unit.file_name), message, "note"))
        if self.diagnostics:
            raise InputError(self.diagnostics)
        return unit

    def _block(self, sentence: Sentence, stream: Stream) -> bool:
        """Read the record or note that a statement opens; false if it opens none."""
        dialect, word = self.target.dialect, sentence.tokens[0].lower()
        if is_label(sentence):
            return False
        if word in dialect.notes:
            stream.skip_text(sentence, dialect.notes[word])
        elif word in dialect.records:
            first, start = self.builder.fragment, len(self.builder.fragment.data)
            assemble_record(dialect.records[word], sentence, stream, self.directives)
            if self.listing:
                listed = Listed("  " + sentence.text(), first, start, first, len(first.data))
                self.builder.unit.listing.append(listed)
        return word in dialect.notes or word in dialect.records

    def statement(self, sentence: Sentence) -> None:
        tokens = sentence.tokens
        first = tokens[0]
        if self._opening is not None or (first in "{}" and self.target.packets is not None):
            self._in_packet(sentence)
        elif is_label(sentence):
            self._label(sentence)
        elif len(tokens) > 2 and tokens[1] == "=" and symbol_name(first) and self._assigns(first):
            self.directives.assignment(sentence)
        elif len(tokens) > 1 and tokens[1][0] == "." and tokens[1].lower() == ".req":
            self._name_register(sentence)
        elif first[0] != ".":
            self.instruction(sentence)
        elif first.lower() in self.target.dialect.directives:
            self._respelt(sentence)
        elif first.lower() == ".unreq":
            self._forget_register(sentence)
        elif first.lower() in self._mode_words:
            self._choose_mode(sentence)
        elif not self.directives.run(sentence):
            word = first.lower()
            if (
                word not in self.parser.templates.words
                and word not in pseudos_of(self.target).words
            ):
                if not self.directives.run_yielding(sentence):
                    raise self.directives.unknown(sentence)
                return
            self.instruction(sentence)

    def _respelt(self, sentence: Sentence) -> None:
        """A directive that the dialect calls by another name."""
        usual = tokenise(self.target.dialect.directives[sentence.tokens[0].lower()])
        first = sentence.first if len(usual) == 1 else -1
        meant = Sentence(usual + sentence.tokens[1:], sentence.line, first)
        if not self.directives.run(meant) and not self.directives.run_yielding(meant):
            raise self.directives.unknown(meant)

    def _label_end(self, tokens: list[str]) -> tuple[int, int]:
        """Where the name is in a label of the dialect that opens a statement, and where the label
        ends; 0 if there is none."""
        before, after = self.target.dialect.label
        at, end = len(before), len(before) + 1 + len(after)
        if len(tokens) < end or tokens[:at] != before or tokens[at + 1 : end] != after:
            return 0, 0
        if not symbol_name(tokens[at]):
            return 0, 0
        if end == 1:  # with no mark, it is a word that starts no statement
            word = tokens[0].lower()
            if word[0] == "." or tokens[1:2] in (["="], [":"], [".req"]):
                return 0, 0
            if word in self.parser.templates.words or word in pseudos_of(self.target).words:
                return 0, 0
        return at, end

    def _choose_mode(self, sentence: Sentence) -> None:
        word, argument = sentence.tokens[0].lower(), "".join(sentence.tokens[1:]).lower()
        self._mode, self._mode_text = None, f"{word} {argument[:60]}"
        self._known, self._filler, self.parser.avoided = {}, b"", []
        for mode in self.target.dialect.modes:
            if any(fnmatchcase(argument, pattern) for pattern in mode.after.get(word, [])):
                if mode.refused:
                    raise sentence.error(0, f"'{self._mode_text}' is refused: {mode.refused}")
                self._mode = mode
                return

    def _name_register(self, sentence: Sentence) -> None:
        """`name .req register`."""
        operands, lower = self.parser.operands, [token.lower() for token in sentence.tokens]
        operands.level = PSEUDOS
        found = operands.registers_at(lower, 2)
        if not found or found[-1][1] != len(lower):
            raise sentence.error(2, "expected a register")
        if not symbol_name(lower[0]) or lower[0] in self.target.register_names:
            raise sentence.error(0, "expected a name that no register has")
        if operands.renamed.setdefault(lower[0], found[-1][0]) != found[-1][0]:
            raise sentence.error(0, f"'{sentence.tokens[0]}' names another register until .unreq")
        self._known = {}

    def _forget_register(self, sentence: Sentence) -> None:
        if len(sentence.tokens) != 2:
            raise sentence.error(1, "expected one name")
        self.parser.operands.renamed.pop(sentence.tokens[1].lower(), 0)
        self._known = {}

    def _in_packet(self, sentence: Sentence) -> None:
        first, opening = sentence.tokens[0], self._opening
        if first == "{":
            self._opening, self._members, self._spoilt = sentence, [], False
            if opening is not None:
                raise opening.error(0, "this packet is not closed before the next opens")
        elif opening is None:
            raise sentence.error(0, "this closes no packet")
        elif first == "}":
            self._opening = None
            if not self._spoilt:
                options = packet_options(self.target, self._members, opening)
                self._emit(self._encoded(options, opening), opening)
        else:
            spoilt, self._spoilt = self._spoilt, True
            if is_label(sentence) or first[0] == ".":
                raise sentence.error(0, "a packet holds only instructions")
            self._members.append(self._meaning(sentence, "{").options)
            self._spoilt = spoilt

    def instruction(self, sentence: Sentence) -> None:
        self._emit(self._meaning(sentence, ""), sentence)

    def _meaning(self, sentence: Sentence, within: str) -> _Known:
        self.builder.pin(sentence, self.target.dialect.here)
        if self._known_since != self.directives.assignments:
            self._known_since = self.directives.assignments
            self._known = {}
        text = within + " ".join(sentence.tokens)
        known = self._known.get(text)
        if known is None:
            literals = self.parser.literals
            literals.pool = self.builder.pool()
            known = _Known(self.options(sentence)) if within else self._study(sentence)
            if literals.offered:  # the same text may use another pool next time
                literals.take([name for it in known.options for name in it.symbols], sentence)
            else:
                self._known[text] = known
        return known

    def _emit(self, known: _Known, sentence: Sentence) -> None:
        builder = self.builder
        if builder.section.space is not self.target.code:
            mend = 'put them in .text, or give the section the flags "ax" where it is first named'
            raise sentence.error(0, f"instructions go in the space 'code': {mend}")
        builder.section.align = max(builder.section.align, self.target.code_align)
        option = known.options[0]
        if known.data is not None:
            builder.emit(known.data, sentence)
        elif option.size == known.options[-1].size:
            builder.reserve(option.size, option.symbols, sentence).options = known.options
        else:
            builder.refer(option.symbols, sentence)
            builder.close(BRANCH, Formula(), b"", sentence).options = known.options

    def options(self, sentence: Sentence) -> list[sizing.Option]:
        """The encodings of one instruction or alias, shortest first."""
        parser, mode = self.parser, self._mode
        if mode is not None:
            other = mode.instead.get("".join(sentence.tokens).lower())
            if other is not None:
                sentence = Sentence(tokenise(other), sentence.where(), -1)
            mnemonic = sentence.tokens[0].lower() if sentence.tokens else ""
            parser.avoided = [name for name in mode.avoids if not mnemonic.startswith(name)]
        for level in range(STRICT, LOOSE + 1):
            readings = parser.attempt(sentence, level)
            usable = self._usable(sentence, readings)
            if not usable:
                continue
            if (
                parser.exhaustive
                and level == STRICT
                and (branches(usable[0]) or is_unsure(usable[0]))
            ):
                usable = self._usable(sentence, parser.attempt(sentence, PSEUDOS))
            return sizing.options(usable, parser.exhaustive)
        raise self._refusal(sentence)

    def _usable(self, sentence: Sentence, readings: list[Reading]) -> list[Reading]:
        legal = [reading for reading in readings if self.parser.is_legal(reading)]
        if not legal:
            return self._narrow(sentence, readings)
        if legal[0] is not readings[0] and self.target.memory.areas:
            earlier = readings[: readings.index(legal[0])]
            short = self._narrow(None, [it for it in earlier if self._is_in_reach(it)])
            if short:
                return short
        if legal[0] is not readings[0] and is_unsure(legal[0]):
            # Such as a subtraction of `-x`, which is no likelier to fit than the addition of `x`.
            earlier = readings[: readings.index(legal[0])]
            return (
                self._narrow(None, [it for it in earlier if _size(it) == _size(legal[0])]) + legal
            )
        return legal

    def _is_in_reach(self, reading: Reading) -> bool:
        """Whether its symbols are labels so far, in areas of RAM that their operands cover."""
        for instr, values in reading:
            for operand, value in zip(instr.operands, values, strict=True):
                if isinstance(value, Written) and value.symbol and value.operator is None:
                    symbol = self.builder.unit.symbols.get(value.symbol)
                    if symbol is None or symbol.fragment is None or symbol.binding == "weak":
                        return False
                    area = self.target.memory.areas.get(symbol.fragment.section.family())
                    if area is None:
                        return False
                    last = area.start + area.size - 1
                    if not any([it.low <= area.start and last <= it.high for it in operand.kinds]):
                        return False
        return True

    def _refusal(self, sentence: Sentence) -> InputError:
        """Explain by the plainest syntax that comes near, since a looser one matches any slip."""
        parser, first = self.parser, sentence.tokens[0].lower()
        for level in range(STRICT, LOOSE + 1):
            readings = parser.attempt(sentence, level)
            wrong = [reading for reading in readings if not parser.is_legal(reading)]
            avoided = [it.family for one in wrong for it, _ in one if it.family in parser.avoided]
            if avoided:
                message = f"this needs '{avoided[0]}', which '{self._mode_text}' rules out"
                return sentence.error(0, message)
            if wrong and (level == STRICT or not _has_symbol(wrong[0])):
                return parser.refusal(sentence, wrong)
        only_pseudo = first not in parser.templates.words and first in pseudos_of(self.target).words
        try:
            return parser.refusal(
                sentence, parser.readings(sentence, PSEUDOS if only_pseudo else STRICT)
            )
        except InputError as failure:
            return failure

    def _study(self, sentence: Sentence) -> _Known:
        options = self.options(sentence)
        if self.target.packets is not None:
            for member in options[0].members:
                if member.instr.issue is not None:
                    packet_options(self.target, [[sizing.Option([member])]], sentence)
        return self._encoded(options, sentence)

    def _encoded(self, options: list[sizing.Option], sentence: Sentence) -> _Known:
        known = _Known(options)
        if not known.options[0].placed:
            try:
                known.data = known.options[0].encode(self.target, Addresses(), 0)
            except FormulaError as failure:
                raise sentence.error(0, str(failure)) from None
        return known

    def _narrow(self, sentence: Sentence | None, readings: list[Reading]) -> list[Reading]:
        """Let a symbol stand where not every address fits, for the linker to check its value.

        A misspelt register looks the same, so the file must define or declare the symbols of a
        `sentence` that has no other reading.
        """
        for reading in readings:
            bare: list[Written] = []
            for step in reading:
                for value in step[1]:
                    if isinstance(value, Written) and value.symbol and value.operator is None:
                        value.operator = Operator()
                        bare.append(value)
            if bare and self.parser.is_legal(reading):
                if sentence is not None:
                    self._doubtful.extend([(value.symbol, sentence) for value in bare])
                return [reading]
            for written in bare:
                written.operator = None
        return []

    def _label(self, sentence: Sentence) -> None:
        token = sentence.tokens[0]
        if symbol_name(token) in self.target.dialect.symbols:
            raise sentence.error(0, f"'{symbol_name(token)}' is predefined, and cannot be a label")
        if not token.isdigit():
            self.builder.label(symbol_name(token), sentence)
            if self.builder.section.zeroed and self.target.memory.areas:
                self._known = {}  # a shorter encoding may now reach it
            return
        formulas = self.parser.formulas
        self.builder.label(formulas.numbered_label(token, 1), sentence)
        number = token.lstrip("0") or "0"
        formulas.numbered[number] = formulas.numbered.get(number, 0) + 1
        self._known = {}

    def _listed(self, sentence: Sentence) -> None:
        first = self.builder.fragment
        start, subsection = len(first.data), self.builder.subsection
        self.statement(sentence)
        last = self.builder.fragment
        if last.section is not first.section or subsection != self.builder.subsection:
            first, start = last, len(last.data)
        text = sentence.tokens[0] + ":" if is_label(sentence) else "  " + sentence.text()
        if self._opening is not None:
            self._texts = [*self._texts, sentence.text()] if self._members else []
            return
        if self._texts:
            text, self._texts = "  { " + "; ".join(self._texts) + " }", []
        self.builder.unit.listing.append(Listed(text, first, start, last, len(last.data)))

    def _assigns(self, name: str) -> bool:
        """Whether `name = value` defines a symbol, as it does unless instructions look like it."""
        if self._algebraic is None:
            pieces = [piece for instr in self.target.instructions for piece in instr.syntax]
            self._algebraic = any(isinstance(it, str) and it.strip()[:1] == "=" for it in pieces)
        return not self._algebraic and not self.parser.opens([name.lower(), "="])

    def _padding(self) -> bytes:
        if not self._filler:
            text, default = self.target.dialect.padding, Dialect().padding
            try:
                sentence = Sentence(tokenise(text), self.target.where, -1)
                self._filler = self._study(sentence).data or b"\0"
            except InputError as failure:
                if text != default:
                    reason = failure.diagnostics[0].message
                    raise error(
                        self.target.where, f"`padding` does not assemble: {reason}"
                    ) from None
                self._filler = b"\0"
        return self._filler

    def _is_defined(self, name: str) -> bool:
        symbol = self.builder.unit.symbols.get(name)
        return symbol is not None and symbol.sentence is not None

    def _place_pools(self) -> None:
        """Each section's last literals go at its end."""
        self.builder.join_subsections()
        for section, pool in list(self.builder.pools.items()):
            if pool.entries and self._opening is None:
                self.builder.switch(section)
                sentence = Sentence([".ltorg"], Location(self.builder.unit.file_name), -1)
                if self.listing:
                    self._listed(sentence)
                else:
                    self.statement(sentence)

    def _finish(self) -> None:
        unit = self.builder.unit
        if self._opening is not None:
            self.diagnostics.append(
                Diagnostic(self._opening.where(), "this packet is never closed")
            )
        self._place_pools()
        refused: dict[Sentence, None] = {}
        for name, sentence in self._doubtful:
            if name not in unit.symbols and "\0" not in name and len(refused) < MAX_ERRORS:
                refused[sentence] = None
        for sentence in refused:
            self.diagnostics.extend(self._refusal(sentence).diagnostics)
        for name, sentence in unit.references.items():
            if self._is_defined(name) or sentence in refused:
                continue
            if name in unit.sections and name not in unit.symbols and name[0] == ".":
                self.builder.define(name, sentence).fragment = unit.sections[name].fragments[0]
            elif name.startswith(".L\0"):
                number = name[3:].split(".")[0]
                side = "before" if name.endswith(".0") else "after"
                message = f"there is no label '{number}:' {side} this"
                self.diagnostics.append(Diagnostic(sentence.where(), message))
            elif unit.symbol(name).binding != "weak":
                unit.undefined.append(name)
        for name, symbol in unit.symbols.items():
            if symbol.sentence is not None and symbol.exported():
                unit.defined.append(name)
        self.diagnostics.sort(key=_line)


def _size(reading: Reading) -> int:
    return sum([step[0].size for step in reading])


def _has_symbol(reading: Reading) -> bool:
    return any([isinstance(it, Written) and it.symbol != "" for step in reading for it in step[1]])


def _line(diagnostic: Diagnostic) -> int:
    return diagnostic.where.line
