"""Cut a stretch of an `.ll` file into tokens, and point back from a token to its place.

Most lines are cut by `str.split` once their punctuation has been spaced out. Only a line that holds
a string needs a regular expression, and columns are worked out only for an error.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import Final

from isa.source import InputError, Location, error

END: Final = " "  # no token can be this
MAX_NESTING: Final = 100
PLAIN_NAME: Final = r"[-a-zA-Z$._0-9]+"

_PUNCTUATION: Final = [(mark, f" {mark} ") for mark in ",()[]{}<>=*"]
_LOOKAHEAD: Final = [END] * 4
_TOKEN: Final = re.compile(r'(?:"[^"]*+"|[^\s,()\[\]{}<>=*;"]++)++|;.*|\S')
_NEEDLESS_QUOTES: Final = re.compile(rf'([%@]?)"(?![0-9])({PLAIN_NAME})"(:?)')
_STRAY_BACKSLASH: Final = re.compile(rb"\\(?![0-9a-fA-F]{2})")
_CLOSERS: Final = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Excerpt:
    """A stretch of a file, which starts at `line` after `indent` other characters."""

    def __init__(self, file: str, text: str, line: int, indent: int = 0) -> None:
        self.file = file
        self.text = text
        self.line = line
        self.indent = indent


def unescape(token: str) -> bytes:
    """The bytes that a token holds between its quotes."""
    data = token[token.find('"') + 1 : token.rfind('"')].encode()
    if b"\\" not in data:
        return data
    data = _STRAY_BACKSLASH.sub(rb"\\5C", data.replace(b"\\\\", b"\\5C"))
    return data.replace(b"\\", b"\\x").decode("unicode_escape").encode("latin-1")


def plain(token: str) -> str:
    """A name or label without the quotes that it does not need."""
    found = _NEEDLESS_QUOTES.fullmatch(token)
    if found is None or not (found[1] or found[3]):
        return token
    return found[1] + found[2] + found[3]


def quoted(token: str) -> str:
    if token == END:
        return "nothing"
    shown = "".join([c if c.isprintable() else "?" for c in token[:60]])
    return f"'{shown}...'" if len(token) > 60 else f"'{shown}'"


def _cut_carefully(line: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    if tokens and tokens[-1].startswith(";"):
        tokens.pop()
    return [plain(token) if '"' in token else token for token in tokens]


class Cursor:
    """A position among an excerpt's tokens, which end with a few of END."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        self.tokens: list[str] = []
        self.at = 0
        self.nesting = 0
        self.line_ends: list[int] = []  # how many tokens there are up to the end of each line
        self._cut(excerpt.text)

    def _cut(self, text: str) -> None:
        tokens = self.tokens
        spaced = text
        for mark, padded in _PUNCTUATION:
            spaced = spaced.replace(mark, padded)
        originals = text.split("\n") if '"' in text else []
        debug = "#dbg_" in text
        row = 0
        for line in spaced.split("\n"):
            if debug and line.lstrip().startswith("#dbg_"):
                pass
            elif originals and '"' in line:
                tokens.extend(_cut_carefully(originals[row]))
            else:
                comment = line.find(";")
                tokens.extend((line if comment < 0 else line[:comment]).split())
            self.line_ends.append(len(tokens))
            row += 1
        tokens.extend(_LOOKAHEAD)

    def row_of(self, at: int) -> int:
        """The line of the excerpt that holds a token, counted from 0."""
        total = self.line_ends[-1]
        return bisect_right(self.line_ends, min(at, total - 1)) if total else 0

    def where(self, at: int) -> Location:
        excerpt = self.excerpt
        row = self.row_of(at)
        position = at - (self.line_ends[row - 1] if row else 0)
        line = excerpt.text.split("\n", row + 1)[row]
        column = len(line.rstrip())
        for found in _TOKEN.finditer(line):
            if not position:
                column = found.start()
                break
            position -= 1
        if not row and excerpt.indent:
            return Location(excerpt.file, excerpt.line, excerpt.indent + column + 1)
        return Location(excerpt.file, excerpt.line + row, column + 1, line)

    def fault(self, at: int, message: str) -> InputError:
        return error(self.where(at), message)

    def expected(self, what: str) -> InputError:
        return self.fault(self.at, f"expected {what}, found {quoted(self.tokens[self.at])}")

    def peek(self) -> str:
        return self.tokens[self.at]

    def take(self, what: str) -> str:
        token = self.tokens[self.at]
        if token == END:
            raise self.expected(what)
        self.at += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise self.expected(f"'{token}'")
        self.at += 1

    def integer(self) -> int:
        try:
            value = int(self.tokens[self.at])
        except ValueError:
            raise self.expected("an integer") from None
        self.at += 1
        return value

    def natural(self) -> int:
        if self.tokens[self.at].startswith("-"):
            raise self.expected("a number that is not negative")
        return self.integer()

    def string(self) -> str:
        token = self.tokens[self.at]
        if len(token) < 2 or token[0] != '"' or token[-1] != '"':
            raise self.expected("a string")
        self.at += 1
        return self.decoded(self.at - 1)

    def decoded(self, at: int) -> str:
        try:
            return unescape(self.tokens[at]).decode()
        except UnicodeDecodeError:
            raise self.fault(at, "this string is not UTF-8") from None

    def skip(self) -> None:
        """Pass one token, or a bracket with all that it holds."""
        opener = self.take("more")
        closer = _CLOSERS.get(opener)
        if closer is None:
            return
        start, depth = self.at - 1, 1
        while depth:
            token = self.tokens[self.at]
            if token == closer:
                depth -= 1
            elif token == opener:
                depth += 1
            elif token == END:
                raise self.fault(start, f"this '{opener}' is never closed")
            self.at += 1

    def descend(self) -> None:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.fault(self.at, f"this is nested deeper than the limit of {MAX_NESTING}")
