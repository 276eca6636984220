"""Cut assembly text into statements of tokens.

A token is a word, a number, a quoted string, `${...}`, or one character of punctuation. Spacing
only separates words, so templates and statements compare as lists of tokens.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from isa.source import InputError, Location, error

_TOKEN: Final = (
    r"\d+(?:\.\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+)(?![\w.$])|\$\{[^${}\n]*+\}|[\w.$]+"
    r"""|"(?:[^"\\]|\\.)*+"|".*|'(?:[^'\\]|\\(?:x[0-9a-fA-F]+|[0-7]{1,3}|.))'|\\@|\S"""
)
_STRING: Final = re.compile(r'"(?:[^"\\]|\\.)*+"')
_PLAIN: Final = re.compile(_TOKEN)
_ESCAPE: Final = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]+)|(.))", re.DOTALL)
_ESCAPED: Final = {b"n": 10, b"t": 9, b"r": 13, b"a": 7, b"b": 8, b"f": 12, b"v": 11, b"e": 27}
_UNSAFE: Final = re.compile('[\\x00-\\x1f"\\\\\\x7f-\\x9f\\u2028\\u2029\\udc80-\\udcff]')


def tokenise(text: str) -> list[str]:
    """The tokens of text that has no comment."""
    tokens: list[str] = _PLAIN.findall(text)
    return tokens


def is_word(token: str) -> bool:
    """Whether a token would run together with a word beside it."""
    if not token:
        return False
    first = token[0]
    return first.isalnum() or first in "_.$"


def is_string(token: str) -> bool:
    """Whether a token is a string; one that is never closed is not."""
    return token[0] == '"' and _STRING.fullmatch(token) is not None


def join(tokens: list[str]) -> str:
    """Text that has exactly these tokens."""
    text = ""
    previous = ""
    for token in tokens:
        apart = previous == "," or (is_word(previous) and is_word(token))
        text += " " + token if apart else token
        previous = token
    return text


def _unescape(found: re.Match[bytes]) -> bytes:
    if found[3] is None:
        return bytes([(int(found[1], 8) if found[1] else int(found[2], 16)) & 255])
    return bytes([_ESCAPED.get(found[3], found[3][0])])


def string_bytes(token: str) -> bytes:
    """What a quoted string or character stands for."""
    data = token[1:-1].encode("utf-8", "surrogateescape")
    return _ESCAPE.sub(_unescape, data) if "\\" in token else data


def symbol_name(token: str) -> str:
    """The symbol that a token names, or nothing if it is no name."""
    if is_string(token):
        return string_bytes(token).decode("utf-8", "surrogateescape")
    return token if is_word(token) and not token[0].isdigit() and "{" not in token else ""


def _escape(found: re.Match[str]) -> str:
    if found[0] in '"\\':
        return "\\" + found[0]
    return "".join([f"\\{byte:03o}" for byte in found[0].encode("utf-8", "surrogateescape")])


def quote(text: str) -> str:
    """One string token, whatever the text holds."""
    return '"' + _UNSAFE.sub(_escape, text) + '"'


@lru_cache(maxsize=8)
def token_spans(text: str) -> list[tuple[int, int]]:
    """Remembered, since each of the many statements that a line may hold asks for them."""
    return [found.span() for found in _PLAIN.finditer(text)]


class Sentence:
    """One statement: some of the tokens of a line."""

    def __init__(self, tokens: list[str], line: Location, first: int = 0) -> None:
        self.tokens = tokens
        self.line = line  # its `text` has block comments blanked out
        self.first = first  # how many tokens of the line come before; -1: all is at `line`
        self.depth = 0  # of macro expansion

    def rest(self, count: int) -> Sentence:
        """What follows some tokens."""
        rest = Sentence(self.tokens[count:], self.line, self.first + count * (self.first >= 0))
        rest.depth = self.depth
        return rest

    def _spans(self) -> list[tuple[int, int]]:
        return token_spans(self.line.text)[self.first : self.first + len(self.tokens)]

    def where(self, position: int = 0) -> Location:
        """The place of a token, or of the end."""
        spans = self._spans() if self.first >= 0 else []
        if not spans:
            return self.line
        column = spans[position][0] if position < len(spans) else spans[-1][1]
        return Location(self.line.file, self.line.line, column + 1, self.line.text)

    def text(self) -> str:
        """As it was written."""
        spans = self._spans() if self.first >= 0 else []
        return self.line.text[spans[0][0] : spans[-1][1]] if spans else join(self.tokens)

    def error(self, position: int, message: str) -> InputError:
        return error(self.where(position), message)


class Lexer:
    """Reads lines in order, since a `/* */` comment may span them.

    The target's comment marker and `//` hide the rest of a line, as do `#` and `;` at its start.
    Elsewhere `;` separates statements, unless it is the comment marker or the dialect says no.
    """

    def __init__(self, comment: str) -> None:
        marker = re.escape(comment or "//")
        self._tokens = re.compile(f"{marker}.*|//.*|({_TOKEN})")
        self._blocks = re.compile(rf"(/\*.*?(?:(\*/)|$))|{marker}.*|//.*|{_TOKEN}")
        self.open_comment: Location | None = None
        self.separates = True

    def sentences(self, line: Location) -> list[Sentence]:
        if self.open_comment is not None or "/*" in line.text:
            self._blank_comments(line)
        tokens: list[str] = self._tokens.findall(line.text)
        if tokens and not tokens[-1]:
            tokens.pop()
        if not tokens or tokens[0] == "#" or tokens[0] == ";":
            return []
        if ";" not in tokens or not self.separates:
            return [Sentence(tokens, line)]
        sentences: list[Sentence] = []
        start = 0
        for end in range(len(tokens) + 1):
            if end == len(tokens) or tokens[end] == ";":
                if end > start:
                    sentences.append(Sentence(tokens[start:end], line, start))
                start = end + 1
        return sentences

    def _blank_comments(self, line: Location) -> None:
        text = line.text
        if self.open_comment is None and text.lstrip()[:1] in "#;":
            return
        if self.open_comment is not None:
            end = text.find("*/")
            if end < 0:
                line.text = ""
                return
            text = " " * (end + 2) + text[end + 2 :]
            self.open_comment = None
        pieces: list[str] = []
        done = 0
        for found in self._blocks.finditer(text):
            if found[1]:
                pieces.append(text[done : found.start()] + " " * len(found[1]))
                done = found.end()
                if not found[2]:
                    self.open_comment = Location(line.file, line.line, found.start() + 1, text)
        line.text = "".join(pieces) + text[done:]
