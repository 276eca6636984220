"""Read a golden test's RUN and EXEC lines. They are parsed here, and never handed to a shell."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from backend.tools.golden import directives
from backend.tools.golden.directives import COMMENT_MARKER, Check
from backend.tools.golden.filecheck import Options
from isa.source import Diagnostic, InputError, Location, error, read_bytes, read_text, suggest

SUFFIXES = (".ll", ".c", ".ir", ".mir", ".s")
MAX_BYTES = 16 << 20

_LEADING = re.compile(r"\s*+(;++|//++|#++|@|/?\*++)\s*+(RUN|EXEC)\s*:")
_KEYWORD = re.compile(r"(?<![\w-])([A-Za-z][\w-]*+)(\s*+:)?\s*+")
_AFTER_MARKER = re.compile(rf"{COMMENT_MARKER}\s*$")
_LOOKS_LIKE = {
    "RUN": re.compile(r"(?:not\s++)?isaforge\s|[^|]*+\|\s*+FileCheck"),
    "EXEC": re.compile(
        r'(?:@?"[^"]++"|[^\s()]++)\s*+\([^()]*+\)\s*+(?:[=!<>]|->|$)|[^\s=]++\s*+=='
    ),
}
_MARKERS = {".c": "//", ".ll": ";", ".ir": ";"}
_WORD = re.compile(r"""\||(?:[^\s|'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++|\S""")
_SHELL = re.compile(r"\d?[<>].*|[;&`(].*|.*;")
_CALL = re.compile(r'(?:@?"([^"]+)"|@?([^\s()]++))\s*\(([^()]*)\)\s*==\s*(\S+)')
_PREFIX = re.compile(r"[A-Za-z][\w-]*")
_SWITCHES = {
    "match-full-lines": "full_lines",
    "strict-whitespace": "strict_whitespace",
    "allow-empty": "allow_empty",
    "allow-unused-prefixes": "allow_unused",
}
_VALUED = ("check-prefix", "check-prefixes", "implicit-check-not")


@dataclass
class Run:
    """`[not] isaforge ARGUMENTS [2>&1] [| FileCheck %s OPTIONS]`."""

    where: Location
    arguments: list[str]
    negated: bool = False
    merged: bool = False
    options: Options | None = None

    @property
    def command(self) -> str:
        return self.arguments[0]

    @property
    def target(self) -> str:
        target = ""
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=True):
            name, equals, value = word.partition("=")
            if name == "-t" or (len(name) > 2 and "--target".startswith(name)):
                target = value if equals else following
            elif word.startswith("-t"):
                target = word.removeprefix("-t")
        return target

    @property
    def prefixes(self) -> list[str]:
        return [] if self.options is None else self.options.prefixes


@dataclass
class Exec:
    """`function(arguments) == expected`."""

    where: Location
    function: str
    arguments: list[int]
    expected: int


@dataclass
class Case:
    path: str
    lines: list[str]
    runs: list[Run]
    execs: list[Exec]
    checks: list[Check]
    marker: str  # what starts a comment

    @property
    def prefixes(self) -> list[str]:
        return list(dict.fromkeys(prefix for run in self.runs for prefix in run.prefixes))


def is_test(path: str) -> bool:
    """Whether a file that was found in a folder is a test. Those under `Inputs` only serve one."""
    if os.path.basename(os.path.dirname(path)) == "Inputs":
        return False
    if path.lower().endswith((".yaml", ".yml")):
        try:
            return re.search(rb"#\s*RUN\s*:", read_bytes(path).replace(b"\0", b"")) is not None
        except InputError:
            return True  # and running it tells why it cannot be read
    return path.lower().endswith(SUFFIXES)


def _unreadable(failure: OSError) -> None:
    raise error(Location(failure.filename), f"cannot read: {failure.strerror}")


def discover(paths: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for path in paths:
        if not os.path.exists(path):
            raise error(Location(path), "there is no such file or folder")
        files = [] if os.path.isdir(path) else [path]
        for folder, folders, names in () if files else os.walk(path, onerror=_unreadable):
            folders[:] = sorted(it for it in folders if it[0] != "." and it != "Inputs")
            inside = [os.path.join(folder, name) for name in sorted(names) if name[0] != "."]
            files += filter(is_test, inside)
        if not files:
            raise error(Location(path), f"there is no test here ({', '.join(SUFFIXES)})")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _lines_of(case: Case, keyword: str) -> Iterator[tuple[Location, str, str]]:
    """Each RUN or EXEC line's place and text, and why it is misspelt if it is.

    One that starts a comment on a line of its own always counts. Elsewhere the word may be a label
    or prose, so it counts if what follows looks like a command, or like a call.
    """
    hidden = {check.where.line: check.where.column - 1 for check in case.checks}
    for number, line in enumerate(case.lines, 1):
        leading = _LEADING.match(line)
        if leading is not None:
            if leading[2] == keyword:
                case.marker = case.marker or ("//" if "*" in leading[1] else leading[1])
                where = Location(case.path, number, leading.start(2) + 1, line)
                yield where, _uncommented(line[leading.end() :]), ""
            continue
        for found in _KEYWORD.finditer(line):
            word, colon = found[1], found[2]
            if (word == "COM" and colon) or found.start() >= hidden.get(number, len(line)):
                break
            if not word.upper().startswith(keyword) and not (
                colon and directives.one_slip_apart(word, keyword)
            ):
                continue
            text = _uncommented(line[found.end() :])
            if not _LOOKS_LIKE[keyword].match(text) or directives.in_string(line, found.start()):
                continue
            where = Location(case.path, number, found.start() + 1, line)
            if word == keyword and colon:
                yield where, text, ""
                break
            exact = _CALL.fullmatch(text) or re.match(r"(not )?isaforge .*%s", text)
            if (
                exact
                and (colon or word == keyword)
                and _AFTER_MARKER.search(line, 0, found.start())
            ):
                capitals = " in capitals" * (not word.isupper())
                yield where, text, f"write '{keyword}:'{capitals}; if it is a remark, add 'COM:'"
                break


def _uncommented(text: str) -> str:
    return text.strip().removesuffix("*/").strip()


def _read_runs(case: Case) -> list[Diagnostic]:
    case.runs = []
    diagnostics: list[Diagnostic] = []
    pending: tuple[Location, str] | None = None
    for where, text, fault in _lines_of(case, "RUN"):
        if pending is not None:
            where, text = pending[0], f"{pending[1]} {text}"
        pending = (where, text[:-1]) if text.endswith("\\") else None
        try:
            if fault:
                raise error(where, fault)
            if pending is None:
                case.runs.append(_run(where, text))
        except InputError as failure:
            diagnostics += failure.diagnostics
    if pending is not None:
        diagnostics.append(Diagnostic(pending[0], "no RUN line continues this one"))
    return diagnostics


def read_case(path: str) -> Case:
    case = Case(path, read_text(path, MAX_BYTES).split("\n"), [], [], [], "")
    # RUN lines name the prefixes; but what a check quotes from some output is never a RUN line.
    _read_runs(case)
    case.checks = directives.read_checks(case.lines, path, case.prefixes)
    diagnostics = _read_runs(case)
    case.marker = case.marker or _MARKERS.get(os.path.splitext(path)[1].lower(), "#")
    if case.runs and not diagnostics:
        case.checks = directives.read_checks(case.lines, path, case.prefixes)
        known = {*case.prefixes, "CHECK"}
        for check in directives.read_checks(case.lines, path, sorted(known)):
            if check.prefix not in case.prefixes:
                raise error(check.where, "no RUN line gives CHECK lines to FileCheck")
        directives.refuse_strays(case.lines, path, case.prefixes, case.checks)
    for where, text, fault in _lines_of(case, "EXEC"):
        try:
            if fault:
                raise error(where, fault)
            case.execs.append(_exec(where, text))
        except InputError as failure:
            diagnostics += failure.diagnostics
    if not diagnostics and not case.runs:
        diagnostics.append(
            Diagnostic(Location(path), "there is no RUN line, so nothing is checked")
        )
    elif not diagnostics and not case.prefixes and not case.execs:
        message = "nothing is checked: add '| FileCheck %s', or an EXEC line"
        diagnostics.append(Diagnostic(case.runs[0].where, message))
    if diagnostics:
        raise InputError(diagnostics)
    return case


def _integer(text: str) -> int:
    return int(text, 10) if text.strip().lstrip("+-").isdecimal() else int(text, 0)


def _exec(where: Location, text: str) -> Exec:
    found = _CALL.fullmatch(text)
    try:
        if found is not None:
            arguments = found[3].split(",") if found[3].strip() else []
            return Exec(
                where, found[1] or found[2], [*map(_integer, arguments)], _integer(found[4])
            )
    except ValueError:
        pass
    raise error(
        where, "an EXEC line is a call with integers and its result, as in f(1, -2) == 0x30"
    )


def _run(where: Location, text: str) -> Run:
    stages: list[list[str]] = [[]]
    merged = False
    for word in _WORD.findall(text):
        if word == "|":
            stages.append([])
        elif word == "2>&1" and len(stages) == 1:
            merged = True
        elif word in ("'", '"', "\\"):
            raise error(where, "a quotation is never closed")
        elif _SHELL.fullmatch(word):
            raise error(where, f"'{word}' needs a shell; a RUN line has only 'not', '2>&1' and '|'")
        else:
            stages[-1].append(shlex.split(word)[0])
    negated = stages[0][:1] == ["not"]
    words = stages[0][negated:]
    if len(words) < 2 or words[0] != "isaforge" or words[1] == "test":
        raise error(where, "a RUN line starts with 'isaforge' and a command other than 'test'")
    run = Run(where, words[1:], negated, merged)
    if len(stages) > 1:
        if len(stages) > 2 or not re.fullmatch(r"(?i)filecheck(-\d+)?", "".join(stages[1][:1])):
            raise error(where, "the only command that can follow '|' is 'FileCheck %s'")
        run.options = _options(where, stages[1][1:])
    return run


def _options(where: Location, words: list[str]) -> Options:
    options, files = Options(), []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            files.append(word)
        elif name in _SWITCHES and not equals:
            setattr(options, _SWITCHES[name], True)
        elif name not in _VALUED:
            hint = suggest(name, [*_SWITCHES, *_VALUED])
            raise error(where, f"FileCheck's option '{word}' is not supported{hint}")
        elif name == "implicit-check-not":
            options.forbidden.append(value if equals else next(remaining, ""))
        else:
            options.prefixes += (value if equals else next(remaining, "")).split(",")
    if files != ["%s"]:
        raise error(where, "FileCheck takes its checks from this file: write 'FileCheck %s'")
    for prefix in options.prefixes:
        if not _PREFIX.fullmatch(prefix) or prefix in ("RUN", "COM", "EXEC"):
            raise error(where, f"'{prefix}' cannot be a check prefix")
    if not all(pattern.strip() for pattern in options.forbidden):
        raise error(where, "--implicit-check-not needs a pattern")
    options.prefixes = list(dict.fromkeys(options.prefixes)) or ["CHECK"]
    return options
