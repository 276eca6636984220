"""Match output against CHECK lines, by the rules of LLVM's FileCheck.

Labels cut the output into regions first, so that one function's failure hides no other's. What is
not supported (numeric expressions other than `@LINE`) is refused, never skipped.
"""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, field

from isa.source import Diagnostic, Location, error, suggest

KINDS = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY", "END")

_BLANKS = re.compile(r"[ \t]+")
_SPECIAL = re.compile(r"\{\{(.*?\}*)\}\}|\[\[(?!\[)((?:\\.|\[[^]]*\]|[^]])*?)\]\]|\{\{|\[\[(?!\[)")
_VARIABLE = re.compile(r"(\$?[A-Za-z_]\w*)(?::(.*))?|#?\s*@LINE\s*([-+]\s*\d{1,9})?")
_BRACKETS = re.compile(r"\\(.)|\[(\^?)(\]?(?:\[:\w+:\]|[^]])*)\]")
_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": r" \t", "digit": "0-9", "lower": "a-z",
    "upper": "A-Z", "space": r"\s", "xdigit": "0-9A-Fa-f", "print": " -~", "graph": "!-~",
    "punct": r"!-/:-@\[-`{-~",
}  # fmt: skip


@dataclass
class Options:
    prefixes: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)  # --implicit-check-not
    full_lines: bool = False
    strict_whitespace: bool = False
    allow_empty: bool = False
    allow_unused: bool = False


@dataclass
class Check:
    where: Location
    prefix: str
    kind: str  # one of KINDS, or "" for a plain one
    text: str
    count: int = 1
    literal: bool = False

    @property
    def name(self) -> str:
        return f"{self.prefix}-{self.kind}" if self.kind else self.prefix


def read_checks(lines: list[str], file_name: str, prefixes: list[str]) -> list[Check]:
    """The directives of some prefixes, in order. `COM:` and `RUN:` hide the rest of a line."""
    names = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True)))
    directive = re.compile(
        rf"(?<![\w-])(?:(?:COM|RUN):|({names})(?:-([A-Z]+)(?:-(\d{{1,6}}))?)?(\{{LITERAL\}})?:(.*))"
    )
    checks = []
    for number, line in enumerate(lines, 1):
        found = directive.search(line)
        if found is None or found[1] is None:
            continue
        where, kind = Location(file_name, number, found.start() + 1, line), found[2] or ""
        check = Check(where, found[1], kind, found[5], literal=bool(found[4]))
        if kind == "COUNT" and int(found[3] or 0):
            check.kind, check.count = "", int(found[3])
        elif kind and (kind not in KINDS or found[3]):
            hint = suggest(kind, KINDS)
            if not hint and kind != "COUNT":
                continue  # most likely another run's prefix
            raise error(where, f"'{check.name}' is no directive{hint}")
        checks.append(check)
    return checks


def match(checks: list[Check], output: str, options: Options, where: Location) -> list[Diagnostic]:
    """What does not hold. Raises InputError if the checks themselves are faulty."""
    checks = [check for check in checks if check.kind != "END"]
    used = {check.prefix for check in checks}
    unused = [prefix for prefix in options.prefixes if prefix not in used]
    if not checks or (unused and not options.allow_unused):
        message = f"there is no {unused[0]} line, so nothing is checked; write them with --update"
        return [Diagnostic(where, message)]
    if not output and not options.allow_empty:
        return [Diagnostic(where, "the command printed nothing to check")]
    matcher = _Matcher(output, options, where)
    matcher.validate(checks)
    return matcher.run(checks)


class _Mismatch(Exception):
    def __init__(self, check: Check, message: str) -> None:
        self.diagnostic = Diagnostic(check.where, f"{check.name}: {message}")


def _bracket(found: re.Match[str]) -> str:
    """POSIX's escapes and bracket expressions, in Python's syntax."""
    if found[1] is not None:
        return re.escape(found[1])
    parts = re.split(r"\[:(\w+):\]", found[3])
    inner = "".join(
        _CLASSES.get(part, "") if number % 2 else re.sub(r"[][\\&~|]", r"\\\g<0>", part)
        for number, part in enumerate(parts)
    )
    return f"(?!\\n)[^{inner}]" if found[2] else f"[{inner}]"


def _regex(text: str) -> str:
    def grouped(found: re.Match[str]) -> str:
        return f"(?:{_bracket(found)})"

    return _BRACKETS.sub(grouped, text)


class _Matcher:
    def __init__(self, output: str, options: Options, where: Location) -> None:
        self.options = options
        self.text = self._canonical(output.replace("\r\n", "\n"))
        self.variables: dict[str, str] = {}
        self.implicit = [Check(where, "--implicit-check", "NOT", it) for it in options.forbidden]

    def _canonical(self, text: str) -> str:
        return text if self.options.strict_whitespace else _BLANKS.sub(" ", text)

    def validate(self, checks: list[Check]) -> None:
        anchored = False
        for check in checks:
            if bool(check.text.strip()) == (check.kind == "EMPTY"):
                wanted = "takes no text" if check.kind == "EMPTY" else "needs some text"
                raise error(check.where, f"{check.name} {wanted}")
            if check.kind in ("NEXT", "SAME", "EMPTY") and not anchored:
                raise error(check.where, f"{check.name} needs an earlier match to follow")
            anchored = anchored or check.kind not in ("NOT", "DAG")

    def run(self, checks: list[Check]) -> list[Diagnostic]:
        failures: list[Diagnostic] = []
        start = first = 0
        stops = [number + 1 for number, check in enumerate(checks) if check.kind == "LABEL"]
        for number, stop in enumerate([*stops, len(checks)]):
            end = len(self.text)
            try:
                if number < len(stops):
                    end = self._need(checks[stop - 1], start, end)[1]
            except _Mismatch as mismatch:
                return [*failures, mismatch.diagnostic]
            try:
                self._region(checks[first:stop], start, end, number == len(stops))
            except _Mismatch as mismatch:
                failures.append(mismatch.diagnostic)
            start, first = end, stop
        return failures

    def _region(self, checks: list[Check], position: int, end: int, last: bool) -> None:
        absent = list(self.implicit)  # what must not come between `position` and the next match
        taken: list[tuple[int, int]] = []  # by the current group of DAGs
        for number, check in enumerate(checks):
            if check.kind == "NOT":
                absent.append(check)
            elif check.kind == "DAG":
                taken.append(self._unordered(check, position, end, taken))
                if number + 1 == len(checks) or checks[number + 1].kind != "DAG":
                    self._forbid(absent, position, min(taken)[0])
                    position, absent, taken = max(taken)[1], [], []
            else:
                begin, after = self._need(check, position, end)
                for _ in range(check.count - 1):
                    after = self._need(check, after, end)[1]
                self._adjoin(check, position, begin)
                self._forbid(absent, position, begin)
                position, absent = after, list(self.implicit)
        if last:
            self._forbid(absent, position, end)

    def _unordered(
        self, check: Check, position: int, end: int, taken: list[tuple[int, int]]
    ) -> tuple[int, int]:
        while True:
            span = self._need(check, position, end)
            overlaps = [it for it in taken if span[0] < it[1] and it[0] < span[1]]
            if not overlaps:
                return span
            position = min(overlaps)[1]

    def _adjoin(self, check: Check, position: int, begin: int) -> None:
        lines = self.text.count("\n", position, begin)
        if check.kind == "SAME" and lines:
            raise _Mismatch(check, f"found only on a later line: {self._line(begin)}")
        if check.kind in ("NEXT", "EMPTY") and lines != 1:
            following = self._line(self.text.find("\n", position) + 1)
            place = "further on" if lines else "on the same line"
            raise _Mismatch(check, f"found {place}, but the next line is {following}")

    def _forbid(self, absent: list[Check], start: int, end: int) -> None:
        for check in absent:
            span = self._find(check, start, end)
            if span is not None:
                raise _Mismatch(check, f"'{check.text.strip()}' is found in {self._line(span[0])}")

    def _need(self, check: Check, start: int, end: int) -> tuple[int, int]:
        span = self._find(check, start, end)
        if span is not None:
            return span
        rest = self.text[start:end].lstrip()
        place = f"from {self._line(end - len(rest))}" if rest else "at the end of the output"
        raise _Mismatch(check, f"'{check.text.strip()}' is not found, looking {place}")

    def _line(self, position: int) -> str:
        start = self.text.rfind("\n", 0, position) + 1
        line = self.text[start : start + 120].partition("\n")[0].strip()
        number = self.text.count("\n", 0, start) + 1
        return f"output line {number}, '{line}'"

    def _find(self, check: Check, start: int, end: int) -> tuple[int, int] | None:
        source, defined = self._pattern(check)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                pattern = re.compile(source, re.MULTILINE)
        except (re.error, OverflowError, RecursionError) as failure:
            raise error(check.where, f"this regular expression is faulty: {failure}") from None
        if "^" in source:  # which also matches where the search starts
            found, shift = pattern.search(self.text[start:end]), start
        else:
            found, shift = pattern.search(self.text, start, end), 0
        if found is None:
            return None
        self.variables |= {name: found[group] for name, group in defined.items()}
        return shift + found.start() + (check.kind == "EMPTY"), shift + found.end()

    def _pattern(self, check: Check) -> tuple[str, dict[str, str]]:
        """A check as a regular expression, and the group of each variable that it defines."""
        if check.kind == "EMPTY":
            return r"\n$", {}
        options, text = self.options, self._canonical(check.text)
        if not (options.full_lines and options.strict_whitespace):
            text = text.strip(" \t")
        source, done = "", 0
        defined: dict[str, str] = {}
        for found in () if check.literal else _SPECIAL.finditer(text):
            source += re.escape(text[done : found.start()])
            done = found.end()
            if found[1] is not None:
                source += f"(?:{_regex(found[1])})"
            elif found[2] is not None:
                source += self._variable(check, found[2], defined)
            else:
                raise error(check.where, f"'{found[0]}' is never closed")
        source += re.escape(text[done:])
        if options.full_lines and check.kind != "NOT":
            source = f"^{source}$" if options.strict_whitespace else f"^ *{source} *$"
        return source, defined

    def _variable(self, check: Check, text: str, defined: dict[str, str]) -> str:
        found = _VARIABLE.fullmatch(text)
        if found is None:
            raise error(check.where, f"'[[{text}]]' is not NAME, NAME:REGEX or @LINE+N")
        name = found[1]
        if name is None:
            return str(check.where.line + int((found[3] or "0").replace(" ", "")))
        if check.kind == "LABEL":
            raise error(check.where, "a label cannot use variables")
        if found[2] is not None:
            defined[name] = f"v{len(defined)}_{len(text)}"
            return f"(?P<{defined[name]}>{_regex(found[2])})"
        if name in defined:
            return f"(?P={defined[name]})"
        if name not in self.variables:
            raise _Mismatch(check, f"the variable '{name}' has no value")
        return re.escape(self.variables[name])
