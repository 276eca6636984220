"""POSIX extended regular expressions, as FileCheck reads and matches them.

Python's `re` takes the first alternative that fits, where POSIX takes the longest, and it can take
exponential time. Here an expression is compiled to a small program, and a depth-first search visits
each pair of instruction and position once.

An expression is a list of pieces, one for each atom of its outermost concatenation. Of the matches
that start first the longest wins, and then each piece in turn takes as much as it can.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

MAX_COUNT = 255  # in `{m,n}`: POSIX's RE_DUP_MAX
MAX_DEPTH = 50  # of parentheses
MAX_INSTRUCTIONS = 20_000
MAX_STATES = 1_000_000  # that one search remembers

_TEXT, _SET, _FORK, _JUMP, _ASSERT, _MARK, _AGAIN = range(7)
_BYTES = frozenset(map(chr, range(256)))
_WORD = frozenset(string.ascii_letters + string.digits + "_")
_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(1, 32), 127])),
    "digit": string.digits,
    "graph": _GRAPHIC,
    "lower": string.ascii_lowercase,
    "print": _GRAPHIC + " ",
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_REPEAT = re.compile(r"[*+?]|\{(?=[0-9])")
_BOUND = re.compile(r"([0-9]{1,9})(,([0-9]{0,9}))?\}")
_SIGNS: dict[str, tuple[int, int | None]] = {"*": (0, None), "+": (1, None), "?": (0, 1)}


class RegexError(Exception):
    """An expression is faulty, not supported, or too costly."""


class Instruction(NamedTuple):
    kind: int
    text: str = ""  # to match; or which assertion
    number: int = 0  # a distance to jump; or a mark
    members: frozenset[str] = frozenset()


Piece = list[Instruction]
_State = tuple[int, int, tuple[int, ...]]  # instruction, position, and the marks that are reread


def literal(text: str) -> Piece:
    return [Instruction(_TEXT, text)]


def mark(number: int) -> Piece:
    """Notes the position. Marks are numbered from 0, in the order of the pieces."""
    return [Instruction(_MARK, number=number)]


def back_reference(number: int) -> Piece:
    """Matches the text between a mark and the next one again."""
    return [Instruction(_AGAIN, number=number)]


def parse(source: str) -> list[Piece]:
    parser = _Parser(source)
    pieces = parser.alternatives(0)
    if parser.position < len(source):
        raise RegexError("a ')' has no '('")
    return pieces


def _joined(pieces: list[Piece]) -> Piece:
    return [instruction for piece in pieces for instruction in piece]


def _either(first: Piece, second: Piece) -> Piece:
    fork, jump = Instruction(_FORK, "", len(first) + 2), Instruction(_JUMP, "", len(second) + 1)
    return [fork, *first, jump, *second]


def _repeated(pieces: list[Piece], least: int, most: int | None) -> list[Piece]:
    body = _joined(pieces)
    if (len(body) + 2) * (most or least) > MAX_INSTRUCTIONS:
        raise RegexError("its counts make it too large")
    if most == 0:
        return []
    if least == 0:
        return [_either(_joined(_repeated(pieces, 1, most)), [])]
    if most is None:
        loop = [*body, Instruction(_FORK, "", 2), Instruction(_JUMP, "", -len(body) - 1)]
        return [*pieces * (least - 1), loop]
    return [*pieces * (least - 1), *[_either(body, [])] * (most - least), *pieces]


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.position = 0

    def _sees(self, *texts: str) -> bool:
        return self.source.startswith(texts, self.position)

    def _takes(self, text: str) -> bool:
        seen = self._sees(text)
        self.position += len(text) * seen
        return seen

    def _next(self, otherwise: str) -> str:
        if self.position == len(self.source):
            raise RegexError(otherwise)
        self.position += 1
        return self.source[self.position - 1]

    def alternatives(self, depth: int) -> list[Piece]:
        if depth > MAX_DEPTH:
            raise RegexError(f"its parentheses are more than {MAX_DEPTH} deep")
        pieces = self._branch(depth)
        while self._takes("|"):
            pieces = [_either(_joined(pieces), _joined(self._branch(depth)))]
            if len(pieces[0]) > MAX_INSTRUCTIONS:
                raise RegexError("it is too large")
        return pieces

    def _branch(self, depth: int) -> list[Piece]:
        pieces: list[Piece] = []
        start, size = self.position, 0
        while self.position < len(self.source) and not self._sees("|", ")"):
            if _REPEAT.match(self.source, self.position):
                raise RegexError(f"'{self.source[self.position]}' follows nothing that can repeat")
            repeatable = not self._sees("^")
            atom = self._atom(depth)
            if repeatable and _REPEAT.match(self.source, self.position):
                atom = _repeated(atom, *self._bounds())
            pieces += atom
            size += sum(map(len, atom))
            if size > MAX_INSTRUCTIONS:
                raise RegexError("it is too large")
        if self.position == start:
            raise RegexError("it is empty, or one of its alternatives is")
        return pieces

    def _bounds(self) -> tuple[int, int | None]:
        sign = self._next("")
        if sign in _SIGNS:
            return _SIGNS[sign]
        found = _BOUND.match(self.source, self.position)
        if found is not None:
            self.position = found.end()
            least = int(found[1])
            most = None if found[2] == "," else int(found[3] or least)
            if least <= (least if most is None else most) <= MAX_COUNT:
                return least, most
        raise RegexError(f"a count is {{m}}, {{m,}} or {{m,n}}, with m <= n <= {MAX_COUNT}")

    def _atom(self, depth: int) -> list[Piece]:
        for assertion in ("^", "$", "[[:<:]]", "[[:>:]]"):
            if self._takes(assertion):
                return [[Instruction(_ASSERT, assertion)]]
        character = self._next("")
        if character == "(":
            pieces = [] if self._sees(")") else self.alternatives(depth + 1)
            self._next("a '(' is never closed")
            return pieces
        if character in ".[":
            members = _BYTES - {"\n"} if character == "." else self._bracket()
            return [[Instruction(_SET, members=members)]]
        if character == "\\":
            character = self._next("it ends with a backslash")
            if character in "123456789":
                raise RegexError(f"the back-reference \\{character} is not supported; use [[NAME]]")
        return [literal(character)]

    def _bracket(self) -> frozenset[str]:
        negated = self._takes("^")
        members = {self._next("")} if self._sees("]", "-") else set()
        while not self._sees("]", "-]"):
            if self._sees("-"):
                raise RegexError("a '-' in brackets must be first, last or in a range")
            if self._takes("[:"):
                name = self._until(":]")
                if name not in _CLASSES:
                    raise RegexError(f"there is no class [:{name}:]")
                members.update(_CLASSES[name])
            elif self._takes("[="):
                members.add(self._element("=]"))
            else:
                low = high = self._member()
                if not self._sees("-]") and self._takes("-"):
                    high = self._member()
                if low > high:
                    raise RegexError(f"the range {low}-{high} runs backwards")
                members.update(map(chr, range(ord(low), ord(high) + 1)))
        if self._takes("-"):
            members.add("-")
        self.position += 1
        return _BYTES - members - {"\n"} if negated else frozenset(members)

    def _member(self) -> str:
        return self._element(".]") if self._takes("[.") else self._next("a '[' is never closed")

    def _element(self, closing: str) -> str:
        name = self._until(closing)
        if len(name) != 1:
            raise RegexError(f"the named collating element '{name}' is not supported")
        return name

    def _until(self, closing: str) -> str:
        text, found, _ = self.source[self.position :].partition(closing)
        if not found:
            raise RegexError(f"'{closing}' is missing")
        self.position += len(text) + len(closing)
        return text


class Match(NamedTuple):
    start: int
    end: int
    marks: tuple[int, ...]


class Regex:
    """Texts have one character for each byte."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces = [piece for piece in pieces if piece != literal("")]
        self.program = program = _joined(pieces)
        self.has_marks = any(it.kind == _MARK for it in program)
        self.reread = {it.number + n for it in program if it.kind == _AGAIN for n in (0, 1)}
        self.one_line = not any("\n" in it.text or "\n" in it.members for it in program)
        texts = [piece[0].text for piece in pieces if len(piece) == 1 and piece[0].kind == _TEXT]
        self.required = max(texts, key=len, default="")

    def search(self, text: str, begin: int, limit: int) -> Match | None:
        """The match in `text[begin:limit]`, whose ends count as the ends of a line."""
        if len(self.program) == 1 and self.required:
            start = text.find(self.required, begin, limit)
            return None if start < 0 else Match(start, start + len(self.required), ())
        search = _Search(self, text, begin, limit)
        for start in self._starts(text, begin, limit):
            found = search.longest(start)
            if found is not None:
                return search.divided(found) if self.has_marks and not self.reread else found
        return None

    def _starts(self, text: str, position: int, limit: int) -> Iterator[int]:
        """Where a match may start: only on lines that have the text which all matches have."""
        while position <= limit and (found := text.find(self.required, position, limit)) >= 0:
            end = -1
            if self.one_line:
                position = max(position, text.rfind("\n", position, found) + 1)
                end = text.find("\n", found, limit)
            end = limit if end < 0 else end
            yield from range(position, end + 1)
            position = end + 1


class _Search:
    def __init__(self, regex: Regex, text: str, begin: int, limit: int) -> None:
        self.regex = regex
        self.text = text
        self.begin = begin
        self.limit = limit
        self.failed: set[_State] = set()  # what earlier starts tried
        self.furthest = begin  # no state that was tried lies past this

    def longest(self, start: int) -> Match | None:
        if start > self.furthest:
            self.failed.clear()
        arrivals = self._arrivals(0, len(self.regex.program), start, self.failed)
        best = max(arrivals, key=lambda arrival: arrival[0], default=None)
        return None if best is None else Match(start, *best)

    def divided(self, match: Match) -> Match:
        """With its marks where POSIX puts them."""
        marks, position, first, last = [], match.start, 0, len(self.regex.program)
        for piece in self.regex.pieces:
            if piece[0].kind == _MARK:
                marks.append(position)
            after = first + len(piece)
            ends = sorted(end for end, _ in self._arrivals(first, after, position, set()))
            failed: set[_State] = set()
            while len(ends) > 1 and not any(
                end == match.end for end, _ in self._arrivals(after, last, ends[-1], failed)
            ):
                ends.pop()
            position, first = ends[-1], after
        return Match(match.start, match.end, tuple(marks))

    def _arrivals(
        self, first: int, last: int, start: int, seen: set[_State]
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each position at which instructions `first` to `last` can end, with the marks passed."""
        program, reread, text, limit = self.regex.program, self.regex.reread, self.text, self.limit
        stack: list[tuple[int, int, tuple[int, ...], tuple[int, ...]]] = [(first, start, (), ())]
        while stack:
            at, position, marks, needed = stack.pop()
            while (at, position, needed) not in seen:
                seen.add((at, position, needed))
                if len(seen) > MAX_STATES:
                    raise RegexError(f"matching it takes more than {MAX_STATES:,} states")
                if at == last:
                    yield position, marks
                    break
                kind, wanted, number, members = program[at]
                if kind == _SET:
                    if position == limit or text[position] not in members:
                        break
                    position += 1
                elif kind == _FORK:
                    stack.append((at + number, position, marks, needed))
                elif kind == _JUMP:
                    at += number - 1
                elif kind == _ASSERT:
                    if not self._holds(wanted, position):
                        break
                elif kind == _MARK:
                    marks += (position,)
                    needed += (position,) * (number in reread)
                else:
                    if kind == _AGAIN:
                        wanted = text[marks[number] : marks[number + 1]]
                    if not text.startswith(wanted, position, limit):
                        break
                    position += len(wanted)
                at += 1
            self.furthest = max(self.furthest, position)

    def _holds(self, assertion: str, position: int) -> bool:
        before = self.text[position - 1] if position > self.begin else "\n"
        after = self.text[position] if position < self.limit else "\n"
        if assertion in "^$":
            return (before if assertion == "^" else after) == "\n"
        starts = assertion == "[[:<:]]"
        return (after in _WORD) == starts and (before in _WORD) != starts
