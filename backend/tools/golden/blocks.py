"""Output as blocks, one for each function or object, and blocks as CHECK lines and back.

FileCheck finds `or a0, 1` in `xor a0, 12`, and does not mind lines after the last one that it is
given. So a recorded block ends with an END line, which FileCheck skips, and which here means that
the output must be these whole lines and no more.
"""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass, field

from backend.tools.golden.directives import Check
from isa.source import Location, error

_PRINT_CODE = ("compile", "opt", "build", "asm", "disasm")
_LABEL = re.compile(r'("(?:[^"\\]|\\.)*"|[A-Za-z_.$][\w.$]*):')
_ADDRESS = re.compile(r"[0-9a-f]{4,16}  ((?:[0-9a-f]{2} ?)*) *(.*)")
_PREAMBLE = re.compile(
    r"$|\.(globl|weak|local|hidden|type|size|p2align|text|data|bss|rodata|section|file|ident"
    r"|set|comm|addrsig)\b"
)
_HINTS = re.compile(r" ;! (?:source|line|number|users|from) .*")  # of the IR; edits shift its lines
_ESCAPES = {"{{": r"{{\{\{}}", "[[": r"{{\[\[}}", "\\": r"{{\\}}"}
_UNSAFE = re.compile(r"\{\{|\[\[|\\$")
_PATTERN = re.compile("|".join(map(re.escape, _ESCAPES.values())) + r"|\{\{|\[\[")
_LINE_START = "{{^}}"
_LISTED = "{{(^| )}}"  # before a label that is indented, or follows an address
_MOST_COPIES = 100_000  # a larger COUNT is taken for a pattern


@dataclass
class Block:
    name: str  # as printed, perhaps in quotes; empty for what comes before any label
    lines: list[str] = field(default_factory=list)
    start: int = 0  # the line of the output, from 0, that holds its label or else its first line
    indented: bool = False  # its label is

    @property
    def span(self) -> range:
        return range(self.start, self.start + bool(self.name) + len(self.lines))


@dataclass
class Pin:
    """The checks that an END line closes: what they say of one block."""

    name: str
    label: Check | None
    body: list[Check]  # those that match something
    end: Check
    absent: list[Check]  # the NOTs among them

    @property
    def checks(self) -> list[Check]:
        return [*([self.label] if self.label else []), *self.body, self.end]

    @property
    def where(self) -> Location:
        return self.checks[0].where

    def lines(self) -> list[str] | None:
        """The text that the body spells out, or None if it has a pattern."""
        if self.label is not None and _heading(self.label) is None:
            return None
        lines: list[str] = []
        for check in self.body:
            text = spelt(check)
            if text is None or check.count > _MOST_COPIES:
                return None
            lines += [text] * check.count
        return lines

    def is_recorded(self) -> bool:
        """Whether it has just the form that `--update` writes."""
        kinds = [check.kind for check in self.checks]
        return (
            kinds[0] == ("LABEL" if self.name else "")
            and set(kinds[1:-1]) <= {"NEXT", "EMPTY"}
            and (self.label is None or _heading(self.label) == f"{self.name}:")
            and self.lines() is not None
            and all(it.prefix == self.end.prefix for it in self.checks)
            and not any(it.literal or it.count > 1 for it in self.checks)
        )


def is_label(line: str) -> bool:
    return _LABEL.fullmatch(line) is not None


def squeezed(line: str) -> str:
    return re.sub(r"[ \t]+", " ", line).strip(" \r")


def split(output: str, command: str, pinned: Container[str] = ()) -> list[Block]:
    """Blanks are squeezed, and a listing loses its addresses, which any edit above would shift.

    In what is not code, such as a program's own output, a line may look like a label by chance.
    Only those start a block that checks have `pinned`, and only blank lines are left out.
    """
    code = command in _PRINT_CODE
    skipped = _PREAMBLE if code else re.compile("$")
    blocks: list[Block] = []
    current: Block | None = None
    for number, raw in enumerate(output.removesuffix("\n").split("\n")):
        found = _ADDRESS.fullmatch(raw) if command == "asm" else None
        line = squeezed(raw if found is None else f"{found[1]} {found[2]}")
        line = _HINTS.sub("", line) if command == "opt" else line
        local = current is not None and line.startswith(".L")
        if is_label(line) and not local and (code or line[:-1] in pinned):
            current = Block(line[:-1], [], number, not raw.startswith(line))
            blocks.append(current)
        elif code and current is not None and line.startswith(".size "):
            current = None
        elif current is not None:
            current.lines.append(line)
        elif not blocks and not skipped.match(line):
            current = Block("", [line], number)
            blocks.append(current)
    for block in blocks:
        while block.lines and skipped.match(block.lines[-1]):
            block.lines.pop()
    return blocks


def escape(line: str) -> str:
    return _UNSAFE.sub(lambda found: _ESCAPES[found[0]], line)


def _unescape(text: str) -> str | None:
    plain = {escaped: literal for literal, escaped in _ESCAPES.items()}
    if any(found not in plain for found in _PATTERN.findall(text)):
        return None
    return squeezed(_PATTERN.sub(lambda found: plain[found[0]], text))


def spelt(check: Check) -> str | None:
    """The line that a check stands for, or None if it is a pattern of its author's."""
    text = squeezed(check.text)
    return text if check.literal else _unescape(text.removeprefix(_LINE_START))


def _heading(check: Check) -> str | None:
    before, found, rest = squeezed(check.text).partition(_LISTED)
    return _unescape(rest) if found and not before else spelt(check)


def check_lines(block: Block, prefix: str, output: str) -> list[str]:
    lines = []
    if block.name:
        ambiguous = output.count(f"{block.name}:") > 1  # FileCheck finds `f:` in `gf:`
        anchor = (_LISTED if block.indented else _LINE_START) * ambiguous
        lines.append(f"{prefix}-LABEL: {anchor}{escape(block.name)}:")
    for line in block.lines:
        indent = " " if is_label(line) else "    "
        if not line:
            lines.append(f"{prefix}-EMPTY:")
        else:
            lines.append(f"{prefix}{'-NEXT:' if lines else ':     '}{indent}{escape(line)}")
    return [*lines, f"{prefix}-END: {block.name}".rstrip()]


def pins(checks: list[Check]) -> list[Pin]:
    """One for each END line. It reaches back to its label, or else to the END before it."""
    found, first = [], 0
    for number, check in enumerate(checks):
        if check.kind == "LABEL":
            first = number
        elif check.kind == "END":
            found.append(_pin(checks[first:number], check))
            first = number + 1
    return found


def _pin(checks: list[Check], end: Check) -> Pin:
    name = end.text.strip()
    body = [check for check in checks if check.kind != "NOT"]
    if not body:
        raise error(end.where, f"{end.name} needs an earlier match to follow")
    label = None
    headings = [n for n, it in enumerate(body) if _heading(it) == f"{name}:" and not it.kind]
    if name and headings and _heading(body[0]) != f"{name}:":
        body = body[headings[-1] :]
    if body[0].kind == "LABEL" or (name and headings):
        label = body.pop(0)
        name = name or (_heading(label) or label.text.strip()).removesuffix(":")
    first = (label or body[0]).where.line
    absent = [check for check in checks if check.kind == "NOT" and check.where.line > first]
    return Pin(name, label, body, end, absent)
