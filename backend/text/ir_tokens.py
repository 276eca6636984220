"""Take one line of the IR's text apart: words, numbers, lists, signatures and registers."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import Final, TypeVar

from backend import ir
from backend.text.ir_writer import PARAMETER_FLAGS
from isa.asm.tokens import is_string, string_bytes, symbol_name
from isa.model import Register, Target
from isa.source import InputError, Location, error, suggest

HINTS: Final = ";!"
MOST_BYTES: Final = (1 << 63) - 1
MOST_BITS: Final = 1 << 16  # of a value
MOST_NUMBERED: Final = 1 << 24  # lines, and nodes of a function
_MOST_ALIGN: Final = 1 << 32
_LINKAGES: Final = ("global", "local", "weak", "common")
_TOKEN: Final = re.compile(r'"(?:[^"\\]|\\.)*+"|;!|;.*|->|[\w.$]+|\S')
_Item = TypeVar("_Item")


class Line:
    """A cursor over the tokens of a line. `;` starts a comment, unless it starts the hints."""

    def __init__(self, file_name: str, number: int, text: str) -> None:
        self.file_name = file_name
        self.number = number
        self.text = text
        self.tokens: list[str] = _TOKEN.findall(text)
        if self.tokens and self.tokens[-1][0] == ";":
            self.tokens.pop()
        if self.tokens[:1] == [HINTS]:
            self.tokens = []
        self.at = 0

    def where(self, back: int = 0) -> Location:
        starts = [found.start() for found in _TOKEN.finditer(self.text)] + [len(self.text)]
        return Location(self.file_name, self.number, starts[self.at - back] + 1, self.text)

    def start(self) -> Location:
        return self.where(self.at)

    def expected(self, what: str, hint: str = "") -> InputError:
        found = f"'{self.peek()[:40]}'" if self.peek() else "the end of the line"
        return error(self.where(), f"expected {what}, not {found}{hint}")

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else ""

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(f"'{token}'")

    def end(self) -> None:
        if self.peek():
            raise self.expected("the end of the line")

    def in_item(self) -> bool:
        return self.peek() not in ("", ",", HINTS)

    def more_items(self) -> Iterator[None]:
        while self.accept(","):
            yield None

    def hints(self) -> Iterator[None]:
        """Step through the hints, if there are any. Nothing may follow them."""
        if self.accept(HINTS):
            yield None
            yield from self.more_items()
        self.end()

    def choice(self, choices: Collection[str]) -> str:
        if self.peek() not in choices:
            what = " or ".join(f"'{one}'" for one in choices) or "the end of the line"
            raise self.expected(what, suggest(self.peek(), choices))
        return self.take()

    def integer(self, low: int = 0, high: int = MOST_BYTES) -> int:
        start = self.at
        sign = self.take() if self.peek() in ("-", "+") else ""
        try:
            value = int(sign + self.peek(), 0)
        except ValueError:
            raise self.expected("a number") from None
        if not low <= value <= high:
            self.at = start
            raise error(self.where(), "this number is out of range here")
        self.at += 1
        return value

    def offset(self) -> int:
        return self.integer(-2 * MOST_BYTES, 2 * MOST_BYTES) if self.peek() in ("-", "+") else 0

    def alignment(self) -> int:
        value = self.integer(1, _MOST_ALIGN)
        if value & value - 1:
            raise error(self.where(1), "an alignment is a power of two")
        return value

    def name(self) -> str:
        if not self.peek() or not symbol_name(self.peek()):
            raise self.expected("a name")
        return symbol_name(self.take())

    def symbol(self) -> str:
        self.expect("@")
        return self.name()

    def raw_string(self) -> bytes:
        if not self.peek() or not is_string(self.peek()):
            raise self.expected("a string")
        return string_bytes(self.take())

    def string(self) -> str:
        return self.raw_string().decode("utf-8", "surrogateescape")

    def listed(self, read: Callable[[], _Item]) -> list[_Item]:
        self.expect("(")
        items = [] if self.peek() == ")" else [read(), *[read() for _ in self.more_items()]]
        self.expect(")")
        return items

    def _parameter(self) -> ir.Parameter:
        parameter = ir.Parameter(self.integer(1, MOST_BITS))
        while self.in_item() and self.peek() != ")":
            word = self.choice((*PARAMETER_FLAGS, "byval", "align"))
            if word == "byval":
                parameter.byval = self.integer()
            else:
                setattr(parameter, word, self.alignment() if word == "align" else True)
        return parameter

    def signature(self) -> ir.Signature:
        listed = self.listed(lambda: None if self.accept("...") else self._parameter())
        self.expect("->")
        signature = ir.Signature([one for one in listed if one], self.listed(self._parameter))
        signature.named = listed.index(None) if None in listed else -1
        return signature

    def register(self, target: Target) -> Register:
        name, known = self.name(), target.register_names
        if name.lower() not in known:
            raise error(self.where(1), f"'{name}' is not a register{suggest(name, known)}")
        return known[name.lower()]

    def registers(self, target: Target) -> tuple[list[Register], list[Register]]:
        inputs = self.listed(lambda: self.register(target))
        self.expect("->")
        return inputs, self.listed(lambda: self.register(target))

    def placement(self, symbol: ir.Symbol, others: Collection[str] = ()) -> str:
        """Read an item that every kind of symbol may have; or give which of the others starts."""
        word = self.choice(("linkage", "section", "align", *others))
        if word == "linkage":
            symbol.linkage = self.choice(_LINKAGES)
        elif word == "section":
            symbol.section = self.string()
        elif word == "align":
            symbol.align = self.alignment()
        return word
