"""Print instructions in the target's syntax, as text that the parser reads back.

An alias is preferred where its first choice is exactly this instruction. Each instruction's plans
are made when it is first printed.

Another template may capture a text, so `statement` parses what it prints and tries other spellings
until one reads back. One parse usually settles that for all operands of the same shapes.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.formula import prefixed_number
from isa.asm.operands import Placeholder, Written
from isa.asm.read_back import ReadBack
from isa.asm.syntax import Parser, same_value
from isa.asm.templates import alias_pieces, key_word
from isa.asm.tokens import quote
from isa.asm.vocabulary import vocabulary_of
from isa.expr import ops
from isa.model import (
    Alias,
    Immediate,
    Instruction,
    Kind,
    Operand,
    Register,
    Target,
    Value,
    legality,
)
from isa.source import error

# Ways to write an operand's value, in order of preference.
_PLAIN: Final = 0
_QUOTED: Final = 1  # a symbol is in quotes
_SUMMED: Final = 2  # also it is added to 0, so that it opens with no bracket and is no literal

_PLAIN_SYMBOL: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_.$]*|\.[A-Za-z_][A-Za-z0-9_.$]*")


def quote_symbol(target: Target, name: str) -> str:
    """A symbol as one token that can be taken for nothing else."""
    if _PLAIN_SYMBOL.fullmatch(name) is None:
        return quote(name)
    if prefixed_number(target.dialect.radixes, name) is not None:
        return quote(name)
    lower = name.lower()
    dot = lower.find(".")
    if (lower[:dot] if dot > 0 else lower) in target.register_names:
        return quote(name)
    if lower in vocabulary_of(target).keywords:
        return quote(name)
    for operator in target.operators:
        if operator.before.startswith(lower) and not operator.before[len(lower) :][:1].isalnum():
            return quote(name)
    return name


class _Spelling:
    """Text with operands between, and for an alias, what those operands must be."""

    def __init__(self) -> None:
        self.texts = [""]  # one more than `positions`
        self.positions: list[int] = []
        self.bare: list[bool] = []  # whether each is printed with its kind's text around it
        self.fixed: list[tuple[int, Value]] = []
        self.equal: list[tuple[int, int]] = []
        self.alias = False
        self.cleared: set[str] = set()  # the shapes of operands with which it reads back

    def filled(self, operands: list[str]) -> str:
        text = self.texts[0]
        for number, operand in enumerate(operands):
            text += operand + self.texts[number + 1]
        return text.rstrip()

    def applies(self, values: list[Value]) -> bool:
        for position, value in self.fixed:
            if not same_value(values[position], value):
                return False
        for first, second in self.equal:
            if not same_value(values[first], values[second]):
                return False
        if self.alias:
            for position in self.positions:
                value = values[position]
                if isinstance(value, Immediate) and value.operator is not None:
                    return False  # other assemblers take operators only in real instructions
        return True


def _spelling(syntax: list[str | int]) -> _Spelling:
    spelling = _Spelling()
    for piece in syntax:
        if isinstance(piece, str):
            spelling.texts[-1] += piece
        else:
            spelling.positions.append(piece)
            spelling.bare.append(True)
            spelling.texts.append("")
    return spelling


def _may_capture(rival: Instruction, given: list[Value], operands: dict[str, Operand]) -> bool:
    """Whether an instruction that matches an alias's template takes any of the same operands."""
    for operand in rival.operands:
        value = given[operand.index]
        if not isinstance(value, Placeholder):
            if legality.kind_of(operand, value) is None:
                return False
        elif value.text[1:] in operands:
            ours = operands[value.text[1:]]
            theirs = {index for group in operand.classes for index in group.codes}
            shared = any(not theirs.isdisjoint(group.codes) for group in ours.classes)
            if not shared and not (ours.immediate and operand.immediate):
                return False
    return True


def _freedom(spelling: _Spelling) -> int:
    return -len(spelling.fixed) - len(spelling.equal)


class Printer:
    def __init__(self, target: Target, aliases: bool = True) -> None:
        self.target = target
        self._spellings: dict[Instruction, list[_Spelling]] = {}
        self._symbols: dict[str, str] = {".": "."}
        self._parser: Parser | None = None
        self._read_back: ReadBack | None = None
        self._shapes: dict[str, str] = {}  # by an operand's text
        self._cleared: dict[str, Instruction] = {}  # statements that were parsed one by one
        self._aliases: dict[str, list[Alias]] = {}  # by the key word of what they stand for
        self._reversed: dict[Instruction, list[_Spelling]] = {}
        for alias in target.aliases:
            choice = alias.choices[0].strip() if alias.choices else "\n"
            if aliases and alias.printed and "\n" not in choice and "${" not in choice:
                self._aliases.setdefault(key_word(alias_pieces(choice, [])), []).append(alias)

    def instruction(
        self, instr: Instruction, values: list[Value], kinds: list[Kind] | None = None
    ) -> str:
        """The usual spelling. `kinds` overrides the first kind that takes each value."""
        spelling = self._usual(instr, values)
        return spelling.filled(self._operands(spelling, instr, values, kinds, _PLAIN))

    def statement(self, instr: Instruction, values: list[Value], verify: bool = False) -> str:
        """A spelling that assembles to this. Raises InputError if there is none.

        Requires physical registers. With `verify`, no earlier parse is relied on.
        """
        spelling = self._usual(instr, values)
        operands = self._operands(spelling, instr, values, None, _PLAIN)
        text, shapes = spelling.filled(operands), ""
        for number, operand in enumerate(operands):
            shape = self._shapes.get(operand)
            if shape is None:
                value = values[spelling.positions[number]]
                register = value if isinstance(value, Register) else None
                shape = self._shapes[operand] = vocabulary_of(self.target).shape(operand, register)
            shapes += shape
        cleared = shapes in spelling.cleared or self._cleared.get(text) is instr
        if cleared and not verify:
            return text
        if self._read_back is None:
            self._read_back = ReadBack(self.target)
        verdict = self._read_back.judge(text, instr, values)
        if verdict.fault:
            assert not cleared, f"`{text}` {verdict.fault}"
            return self._respelt(instr, values, self._read_back, f"`{text}` {verdict.fault}")
        # Operands that are alike would not show that a template exchanges them.
        direct = not spelling.alias and not instr.other_syntaxes
        if verdict.general and (direct or len(set(operands)) == len(operands)):
            spelling.cleared.add(shapes)
        else:
            self._cleared[text] = instr
        return text

    def _respelt(
        self, instr: Instruction, values: list[Value], read_back: ReadBack, fault: str
    ) -> str:
        spellings = [one for one in self._spellings[instr] if one.applies(values)]
        spellings += [_spelling(syntax) for syntax in instr.other_syntaxes]
        choices: list[list[Kind] | None] = [None]
        usual = [_kind(operand, values[operand.index]) for operand in instr.operands]
        for at, operand in enumerate(instr.operands):
            for kind in operand.kinds:
                if kind is not usual[at] and (kind.registers is None) == (
                    usual[at].registers is None
                ):
                    choices.append([*usual[:at], kind, *usual[at + 1 :]])
        for style in (_PLAIN, _QUOTED, _SUMMED):
            for kinds in choices:
                for spelling in spellings:
                    text = spelling.filled(self._operands(spelling, instr, values, kinds, style))
                    if not read_back.judge(text, instr, values).fault:
                        return text
        message = f"'{instr.name}' cannot be written so that the assembler reads it: {fault}"
        raise error(instr.where, f"{message}; give it an `asm` of its own")

    def _usual(self, instr: Instruction, values: list[Value]) -> _Spelling:
        spellings = self._spellings.get(instr)
        if spellings is None:
            spellings = self._spellings[instr] = self._make_spellings(instr)
        for spelling in spellings:
            if spelling.applies(values):
                return spelling
        return spellings[-1]

    def _operands(
        self,
        spelling: _Spelling,
        instr: Instruction,
        values: list[Value],
        kinds: list[Kind] | None,
        style: int,
    ) -> list[str]:
        texts: list[str] = []
        for number, position in enumerate(spelling.positions):
            kind = None if kinds is None else kinds[position]
            operand, bare = instr.operands[position], spelling.bare[number]
            texts.append(self.operand(operand, values[position], kind, bare, style))
        return texts

    def operand(
        self,
        operand: Operand,
        value: Value,
        kind: Kind | None = None,
        decorated: bool = True,
        style: int = _PLAIN,
    ) -> str:
        if kind is None:
            kind = operand.kinds[0] if len(operand.kinds) == 1 else _kind(operand, value)
        if isinstance(value, Register):
            text = value.name
        elif isinstance(value, Immediate):
            text = self._immediate(value, kind, operand.width, style != _PLAIN)
            if style == _SUMMED and not kind.spellings and kind.register_list is None:
                text = "0+" + text
        else:
            assert isinstance(value, Placeholder)
            text = value.text
        if decorated and text and (kind.before or kind.after):
            return kind.before + text + kind.after
        return text

    def symbol(self, name: str) -> str:
        text = self._symbols.get(name)
        if text is None:
            text = self._symbols[name] = quote_symbol(self.target, name)
        return text

    def _immediate(self, value: Immediate, kind: Kind, width: int, quoted: bool) -> str:
        operator = value.operator
        number = value.value
        if value.symbol or value.slot >= 0:
            text = self.symbol(value.symbol) if value.symbol else f"%stack.{value.slot}"
            spelt = bool(kind.spellings) and any(
                text.lower() == it.lower() for it in kind.spellings
            )
            if spelt or (quoted and value.symbol):
                text = quote(value.symbol)
            if number:
                text += f"+{number}" if number > 0 else str(number)
        elif operator is None:
            return _number(number, kind, width, self.target.dialect.hex_prefix)
        else:
            text = str(number)
        return text if operator is None else operator.before + text + operator.after

    def _make_spellings(self, instr: Instruction) -> list[_Spelling]:
        for alias in self._aliases.pop(key_word(instr.syntax), []) + self._aliases.pop("", []):
            self._reverse(alias)
        return [*sorted(self._reversed.get(instr, []), key=_freedom), _spelling(instr.syntax)]

    def _reverse(self, alias: Alias) -> None:
        if self._parser is None:
            self._parser = Parser(self.target)
        names: list[str] = []
        pieces = alias_pieces(alias.template, names)
        rivals = self._parser.exact(alias.template.replace("$$", "$"))
        for instr, values in self._parser.exact(alias.choices[0].replace("$$", "$")):
            spelling = _Spelling()
            spelling.alias = True
            places: dict[str, int] = {}
            for position in range(len(values)):
                value = values[position]
                if not isinstance(value, Placeholder):
                    spelling.fixed.append((position, value))
                elif places.setdefault(value.text[1:], position) != position:
                    spelling.equal.append((places[value.text[1:]], position))
            if sorted(places) != sorted(names):
                continue
            operands = {name: instr.operands[position] for name, position in places.items()}
            if any(_may_capture(rival, given, operands) for rival, given in rivals):
                continue
            for piece in pieces:
                if isinstance(piece, str):
                    spelling.texts[-1] += piece
                else:
                    value = values[places[names[piece]]]
                    spelling.positions.append(places[names[piece]])
                    spelling.bare.append(isinstance(value, Placeholder) and value.bare)
                    spelling.texts.append("")
            self._reversed.setdefault(instr, []).append(spelling)


def _kind(operand: Operand, value: Value) -> Kind:
    """The kind that a value is printed as, even if it is not legal."""
    kind = None if isinstance(value, Placeholder) else legality.kind_of(operand, value)
    if isinstance(value, Written):
        for other in operand.kinds:
            differs = kind is not None and (kind.before, kind.after) != (other.before, other.after)
            if differs and (other.before, other.after) == (value.before, value.after):
                if other.registers is None and other.fits(value.value, operand.width):
                    return other
    if kind is not None:
        return kind
    for other in operand.kinds:
        if (other.registers is None) == isinstance(value, Immediate):
            return other
    return operand.kinds[0]


def _number(number: int, kind: Kind, width: int, hex_prefix: str) -> str:
    if kind.spellings:
        for name, spelt in kind.spellings.items():
            if spelt == number & ops.mask(width):
                return name
    listed = kind.register_list
    if listed is not None:
        registers = listed.registers
        return ", ".join([registers[i].name for i in range(len(registers)) if number >> i & 1])
    whole = kind.hexadecimal and (kind.table is not None or kind.high - kind.low >= ops.mask(width))
    if number < 0 and (kind.relative or whole or (kind.table is None and kind.low >= 0)):
        number &= ops.mask(width)
    if kind.hexadecimal or kind.relative:
        return f"{'-' if number < 0 else ''}{hex_prefix}{abs(number):x}"
    return str(number)
