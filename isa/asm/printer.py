"""Print instructions in the target's syntax, as text that the parser reads back.

An alias is preferred where its first choice is exactly this instruction. Each instruction's plans
are made when it is first printed.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.operands import Placeholder, Written
from isa.asm.syntax import Parser, same_value
from isa.asm.templates import alias_pieces, key_word
from isa.asm.tokens import quote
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

_PLAIN_SYMBOL: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_.$]*|\.[A-Za-z_][A-Za-z0-9_.$]*")


def quote_symbol(target: Target, name: str) -> str:
    """A symbol as one token that can be taken for nothing else."""
    if _PLAIN_SYMBOL.fullmatch(name) is None:
        return quote(name)
    lower = name.lower()
    dot = lower.find(".")
    if (lower[:dot] if dot > 0 else lower) in target.register_names:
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


def _freedom(spelling: _Spelling) -> int:
    return -len(spelling.fixed) - len(spelling.equal)


class Printer:
    def __init__(self, target: Target, aliases: bool = True) -> None:
        self.target = target
        self._spellings: dict[Instruction, list[_Spelling]] = {}
        self._symbols: dict[str, str] = {".": "."}
        self._parser: Parser | None = None
        self._aliases: dict[str, list[Alias]] = {}  # by the key word of what they stand for
        self._reversed: dict[Instruction, list[_Spelling]] = {}
        for alias in target.aliases:
            choice = alias.choices[0].strip() if alias.choices else "\n"
            if aliases and alias.printed and "\n" not in choice and "${" not in choice:
                self._aliases.setdefault(key_word(alias_pieces(choice, [])), []).append(alias)

    def instruction(
        self, instr: Instruction, values: list[Value], kinds: list[Kind] | None = None
    ) -> str:
        """One statement. `kinds` overrides the first kind that takes each value."""
        spellings = self._spellings.get(instr)
        if spellings is None:
            spellings = self._spellings[instr] = self._make_spellings(instr)
        spelling = spellings[-1]
        for candidate in spellings:
            if candidate.applies(values):
                spelling = candidate
                break
        text = spelling.texts[0]
        for number in range(len(spelling.positions)):
            position = spelling.positions[number]
            kind = None if kinds is None else kinds[position]
            text += self.operand(
                instr.operands[position], values[position], kind, spelling.bare[number]
            )
            text += spelling.texts[number + 1]
        return text.rstrip()

    def operand(
        self, operand: Operand, value: Value, kind: Kind | None = None, decorated: bool = True
    ) -> str:
        if kind is None:
            kind = operand.kinds[0] if len(operand.kinds) == 1 else _kind(operand, value)
        if isinstance(value, Register):
            text = value.name
        elif isinstance(value, Immediate):
            text = self._immediate(value, kind, operand.width)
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

    def _immediate(self, value: Immediate, kind: Kind, width: int) -> str:
        operator = value.operator
        number = value.value
        if value.symbol or value.slot >= 0:
            text = self.symbol(value.symbol) if value.symbol else f"%stack.{value.slot}"
            if kind.spellings and text.lower() in [name.lower() for name in kind.spellings]:
                text = quote(value.symbol)
            if number:
                text += f"+{number}" if number > 0 else str(number)
        elif operator is None:
            return _number(number, kind, width)
        else:
            text = str(number)
        return text if operator is None else operator.before + text + operator.after

    def _make_spellings(self, instr: Instruction) -> list[_Spelling]:
        for alias in self._aliases.pop(key_word(instr.syntax), []) + self._aliases.pop("", []):
            self._reverse(alias)
        spelling = _Spelling()
        for piece in instr.syntax:
            if isinstance(piece, str):
                spelling.texts[-1] += piece
            else:
                spelling.positions.append(piece)
                spelling.bare.append(True)
                spelling.texts.append("")
        return [*sorted(self._reversed.get(instr, []), key=_freedom), spelling]

    def _reverse(self, alias: Alias) -> None:
        if self._parser is None:
            self._parser = Parser(self.target)
        names: list[str] = []
        pieces = alias_pieces(alias.template, names)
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


def _number(number: int, kind: Kind, width: int) -> str:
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
    return hex(number) if kind.hexadecimal or kind.relative else str(number)
