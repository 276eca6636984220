"""Read a golden test's RUN and EXEC lines. They are parsed here, and never handed to a shell."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass

from backend.golden.filecheck import Options
from isa.source import Diagnostic, InputError, Location, error, read_text, suggest

SUFFIXES = (".ll", ".c", ".mir", ".s")
MAX_BYTES = 16 << 20

_DIRECTIVE = re.compile(r"\s*(;+|//+|#+|@|/?\*+)\s*(RUN|EXEC)\s*:(.*?)(?:\*/\s*)?", re.IGNORECASE)
_WORD = re.compile(r"""\||(?:[^\s|'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++|\S""")
_SHELL = re.compile(r"\d?[<>].*|[;&`(].*|.*;")
_CALL = re.compile(r'(?:@?"(.+)"|@?([^\s()]+))\s*\(([^()]*)\)\s*==\s*(\S+)')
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
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=True):
            if word in ("-t", "--target"):
                return following
            if word.startswith(("-t", "--target=")):
                return word.removeprefix("--target=" if word[1] == "-" else "-t")
        return ""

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
    marker: str  # what starts a comment

    @property
    def prefixes(self) -> list[str]:
        return list(dict.fromkeys(prefix for run in self.runs for prefix in run.prefixes))


def is_test(path: str) -> bool:
    """Whether a file that was found in a folder is a test. Those under `Inputs` only serve one."""
    if os.path.basename(os.path.dirname(path)) == "Inputs":
        return False
    if path.endswith((".yaml", ".yml")):
        try:
            return re.search(r"^\s*#+\s*RUN:", read_text(path, MAX_BYTES), re.MULTILINE) is not None
        except InputError:
            return False
    return path.lower().endswith(SUFFIXES)


def discover(paths: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for path in paths:
        if not os.path.exists(path):
            raise error(Location(path), "there is no such file or folder")
        files = [] if os.path.isdir(path) else [path]
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(it for it in folders if it[0] != "." and it != "Inputs")
            inside = [os.path.join(folder, name) for name in sorted(names) if name[0] != "."]
            files += filter(is_test, inside)
        if not files:
            raise error(Location(path), f"there is no test here ({', '.join(SUFFIXES)})")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_case(path: str) -> Case:
    case = Case(path, read_text(path, MAX_BYTES).split("\n"), [], [], "")
    diagnostics: list[Diagnostic] = []
    pending: tuple[Location, str] | None = None
    for number, line in enumerate(case.lines, 1):
        found = _DIRECTIVE.fullmatch(line) if len(line) < 10_000 else None
        if found is None:
            continue
        where, text = Location(path, number, found.start(2) + 1, line), found[3].strip()
        try:
            if not found[2].isupper():
                if re.match(r"(not )?isaforge ", text) or _CALL.fullmatch(text):
                    raise error(where, f"write '{found[2].upper()}:' in capitals")
            elif found[2] == "EXEC":
                case.execs.append(_exec(where, text))
            else:
                case.marker = case.marker or ("//" if "*" in found[1] else found[1])
                if pending is not None:
                    where, text = pending[0], f"{pending[1]} {text}"
                pending = (where, text[:-1]) if text.endswith("\\") else None
                if pending is None:
                    case.runs.append(_run(where, text))
        except InputError as failure:
            diagnostics += failure.diagnostics
    if pending is not None:
        diagnostics.append(Diagnostic(pending[0], "no RUN line continues this one"))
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
    options.prefixes = list(dict.fromkeys(options.prefixes)) or ["CHECK"]
    return options
