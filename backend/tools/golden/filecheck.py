"""Match output against CHECK lines, by the rules of LLVM's FileCheck.

Labels cut the output into regions first, so that one function's failure hides no other's. What is
not supported (numeric expressions other than `@LINE`) is refused, never skipped. FileCheck matches
bytes, so the texts here have one character for each byte.
"""

from __future__ import annotations

import bisect
import re
from dataclasses import dataclass, field

from backend.tools.golden import regex
from backend.tools.golden.directives import Check
from isa.source import Diagnostic, Location, error

_BLANKS = re.compile(r"[ \t]+")
_LINE_END = re.compile(r"\r\n|\n\r|[\r\n]")
_OPENING = re.compile(r"\{\{|\[\[(?!\[)")
_OPEN_COUNT = re.compile(r"(?<!\\)\{[0-9]+(?:,[0-9]*)?$")
_VARIABLE = re.compile(r"(\$?[A-Za-z_]\w*)(?::(.*))?|#?\s*@LINE\s*([-+]\s*\d{1,9})?", re.ASCII)
_IMPLICIT = "--implicit-check"
_SHOWN_BYTES = 120

_Span = tuple[int, int]


@dataclass
class Options:
    prefixes: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)  # --implicit-check-not
    full_lines: bool = False
    strict_whitespace: bool = False
    allow_empty: bool = False
    allow_unused: bool = False


@dataclass
class Matches:
    failures: list[Diagnostic] = field(default_factory=list)
    # By a check's line: the lines of the output that it matched, counted from 0.
    lines: dict[int, range] = field(default_factory=dict)


def unused_prefixes(checks: list[Check], options: Options) -> list[str]:
    """Those that must have a check, and have none."""
    used = {check.prefix for check in checks if check.kind != "END"}
    if (options.allow_unused and used) or (options.forbidden and options.prefixes == ["CHECK"]):
        return []
    return [prefix for prefix in options.prefixes if prefix not in used]


def match(checks: list[Check], output: str, options: Options, where: Location) -> Matches:
    """Raises InputError if the checks themselves are faulty. END lines are passed over."""
    for prefix in unused_prefixes(checks, options):
        message = f"there is no {prefix} line, so nothing is checked; write them with --update"
        return Matches([Diagnostic(where, message)])
    if not output and not options.allow_empty:
        return Matches([Diagnostic(where, "the command printed nothing to check")])
    checks = [check for check in checks if check.kind != "END"]
    matcher = _Matcher(output, options, where)
    matcher.validate(checks)
    return matcher.run(checks)


class _Mismatch(Exception):
    def __init__(self, check: Check, message: str) -> None:
        self.diagnostic = Diagnostic(check.where, f"{check.name}: {message}")


def _bytes(text: str) -> str:
    return text.encode().decode("latin-1")


def _closing(text: str, start: int) -> int:
    """Where the `{{` or `[[` at a position is closed, or -1."""
    if text[start] == "{":
        end = text.find("}}", start + 2)
        # In `{{a{2}}}` the first brace closes the count.
        return end + bool(text.startswith("}}}", end) and _OPEN_COUNT.search(text, start + 2, end))
    position, depth = start + 2, 0
    while position < len(text) and depth >= 0:
        if not depth and text.startswith("]]", position):
            return position
        depth += (text[position] == "[") - (text[position] == "]")
        position += 2 if text[position] == "\\" else 1
    return -1


class _Pattern:
    """A check's text, parsed. Variables of earlier lines are filled in when it is matched."""

    def __init__(self, check: Check, options: Options) -> None:
        self.check = check
        self.parts: list[regex.Piece | str] = []  # a string is a variable's name
        self.defined: dict[str, int] = {}  # the mark at which each variable starts
        self.marks = 0
        text = _bytes(check.text)
        exact = options.full_lines and options.strict_whitespace
        if check.prefix == _IMPLICIT:
            text = text if exact else text.rstrip(" \t")
        elif not exact:
            text = (text if options.strict_whitespace else _BLANKS.sub(" ", text)).strip(" \t")
        if bool(text) == (check.kind == "EMPTY"):
            wanted = "takes no text" if text else "needs some text"
            raise error(check.where, f"{check.name} {wanted}")
        if check.kind == "EMPTY":
            self.parts += regex.parse("\n$")
        elif check.literal:
            self.parts.append(regex.literal(text))
        elif options.full_lines and check.kind != "NOT":
            self.parts += regex.parse("^" if exact else "^ *")
            self._read(text)
            self.parts += regex.parse("$" if exact else " *$")
        else:
            self._read(text)

    def _read(self, text: str) -> None:
        done = 0
        while found := _OPENING.search(text, done):
            end = _closing(text, found.start())
            if end < 0:
                raise error(self.check.where, f"'{found[0]}' is never closed")
            self.parts.append(regex.literal(text[done : found.start()]))
            if found[0] == "{{":
                self._expression(text[found.end() : end])
            else:
                self._variable(text[found.end() : end])
            done = end + 2
        self.parts.append(regex.literal(text[done:]))

    def _expression(self, source: str) -> None:
        try:
            self.parts += regex.parse(source)
        except regex.RegexError as failure:
            raise error(self.check.where, f"this regular expression is faulty: {failure}") from None

    def _variable(self, text: str) -> None:
        found, where = _VARIABLE.fullmatch(text), self.check.where
        if found is None and text.startswith("#"):
            raise error(where, f"the numeric expression '[[{text}]]' is not supported")
        if found is None:
            raise error(where, f"'[[{text}]]' is not NAME, NAME:REGEX or @LINE+N")
        name = found[1]
        if name is None:
            line = where.line + int("".join((found[3] or "0").split()))
            if line < 0 or self.check.prefix == _IMPLICIT:
                raise error(where, f"'[[{text}]]' is no line")
            self.parts.append(regex.literal(str(line)))
        elif self.check.kind == "LABEL":
            raise error(where, "a label cannot use variables")
        elif found[2] is not None:
            self.defined[name] = self.marks
            self.parts.append(regex.mark(self.marks))
            self._expression(found[2] or "()")
            self.parts.append(regex.mark(self.marks + 1))
            self.marks += 2
        elif name in self.defined:
            self.parts.append(regex.back_reference(self.defined[name]))
        else:
            self.parts.append(name)

    def compiled(self, variables: dict[str, str]) -> regex.Regex:
        for part in self.parts:
            if isinstance(part, str) and part not in variables:
                raise _Mismatch(self.check, f"the variable '{part}' has no value")
        return regex.Regex(
            [regex.literal(variables[it]) if isinstance(it, str) else it for it in self.parts]
        )


class _Matcher:
    def __init__(self, output: str, options: Options, where: Location) -> None:
        self.options = options
        text = _bytes(output).replace("\r\n", "\n")
        self.text = text if options.strict_whitespace else _BLANKS.sub(" ", text)
        self.line_ends = [found.start() for found in re.finditer("\n", self.text)]
        self.variables: dict[str, str] = {}
        self.implicit = [Check(where, _IMPLICIT, "NOT", it) for it in options.forbidden]
        self.patterns: dict[int, _Pattern] = {}  # by the check's id
        self.result = Matches()

    def validate(self, checks: list[Check]) -> None:
        anchored = False
        for check in [*self.implicit, *checks]:
            self.patterns[id(check)] = _Pattern(check, self.options)
            if check.kind in ("NEXT", "SAME", "EMPTY") and not anchored:
                raise error(check.where, f"{check.name} needs an earlier match to follow")
            anchored = anchored or check.kind not in ("NOT", "DAG")

    def run(self, checks: list[Check]) -> Matches:
        start = first = 0
        stops = [number + 1 for number, check in enumerate(checks) if check.kind == "LABEL"]
        for number, stop in enumerate([*stops, len(checks)]):
            end = len(self.text)
            try:
                if number < len(stops):
                    end = self._need(checks[stop - 1], start, end)[1]
            except _Mismatch as mismatch:
                self.result.failures.append(mismatch.diagnostic)
                break
            try:
                self._region(checks[first:stop], start, end, number == len(stops))
            except _Mismatch as mismatch:
                self.result.failures.append(mismatch.diagnostic)
            start, first = end, stop
        return self.result

    def _region(self, checks: list[Check], position: int, end: int, last: bool) -> None:
        absent = list(self.implicit)  # what must not come between `position` and the next match
        taken: list[_Span] = []  # by the current group of DAGs, in order
        for number, check in enumerate(checks):
            if check.kind == "NOT":
                absent.append(check)
            elif check.kind == "DAG":
                self._note(check, *self._unordered(check, position, end, taken))
                if number + 1 == len(checks) or checks[number + 1].kind != "DAG":
                    self._forbid(absent, position, taken[0][0])
                    position, absent, taken = taken[-1][1], [], []
            else:
                begin, after = self._need(check, position, end)
                for _ in range(check.count - 1):
                    before, after = after, self._need(check, after, end)[1]
                    if after == before:  # it matches nothing, as often as is asked
                        break
                self._adjoin(check, position, begin)
                self._forbid(absent, position, begin)
                self._note(check, begin, after)
                position, absent = after, list(self.implicit)
        if last:
            self._forbid(absent, position, end)

    def _note(self, check: Check, begin: int, end: int) -> None:
        first, last = self._line_number(begin), self._line_number(max(begin, end - 1))
        self.result.lines[check.where.line] = range(first, last + 1)

    def _unordered(self, check: Check, position: int, end: int, taken: list[_Span]) -> _Span:
        """Take the first match that overlaps none that is taken."""
        index = 0
        while True:
            span = self._need(check, position, end)
            index = bisect.bisect_right(taken, span[0], index, key=lambda it: it[1])
            if index == len(taken) or span[1] <= taken[index][0]:
                taken.insert(index, span)
                return span
            position, index = taken[index][1], index + 1

    def _adjoin(self, check: Check, position: int, begin: int) -> None:
        if check.kind not in ("SAME", "NEXT", "EMPTY"):
            return
        lines = len(_LINE_END.findall(self.text, position, begin))
        if check.kind == "SAME" and lines:
            raise _Mismatch(check, f"found only on a later line: {self._line(begin)}")
        if check.kind != "SAME" and lines != 1:
            following = self._line(self.text.find("\n", position) + 1)
            place = "further on" if lines else "on the same line"
            raise _Mismatch(check, f"found {place}, but the next line is {following}")

    def _forbid(self, absent: list[Check], start: int, end: int) -> None:
        for check in absent:
            span = self._find(check, start, end)
            if span is not None:
                raise _Mismatch(check, f"'{check.text.strip()}' is found in {self._line(span[0])}")

    def _need(self, check: Check, start: int, end: int) -> _Span:
        span = self._find(check, start, end)
        if span is not None:
            return span
        rest = self.text[start:end].lstrip(" \t\n")
        place = f"from {self._line(end - len(rest))}" if rest else "at the end of the output"
        raise _Mismatch(check, f"'{check.text.strip()}' is not found, looking {place}")

    def _line_number(self, position: int) -> int:
        return bisect.bisect_left(self.line_ends, position)

    def _line(self, position: int) -> str:
        start = self.text.rfind("\n", 0, position) + 1
        data = self.text[start : start + _SHOWN_BYTES].partition("\n")[0].encode("latin-1")
        line = data.decode(errors="ignore").strip()
        return f"output line {self._line_number(position) + 1}, {line!r}"

    def _find(self, check: Check, start: int, end: int) -> _Span | None:
        pattern = self.patterns[id(check)]
        try:
            found = pattern.compiled(self.variables).search(self.text, start, end)
        except regex.RegexError as failure:
            raise error(check.where, f"this pattern is too costly: {failure}") from None
        if found is None:
            return None
        for name, mark in pattern.defined.items():
            self.variables[name] = self.text[found.marks[mark] : found.marks[mark + 1]]
        return found.start + (check.kind == "EMPTY"), found.end
