"""Output as blocks, one for each function or object, and blocks as CHECK lines and back.

FileCheck finds `or a0, 1` in `xor a0, 12`, and does not mind lines after the last one that it is
given. So a recorded block ends with an END line, which FileCheck skips, and which here means that
the output must be these whole lines and no more.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from backend.golden.filecheck import Check
from isa.source import Location

_LABEL = re.compile(r'("(?:[^"\\]|\\.)*"|[A-Za-z_.$][\w.$]*):')
_ADDRESS = re.compile(r"[0-9a-f]{4,16}  ((?:[0-9a-f]{2} ?)*) *(.*)")
_PREAMBLE = re.compile(
    r"$|\.(globl|weak|local|hidden|type|size|p2align|text|data|bss|rodata|section|file|ident"
    r"|set|comm|addrsig)\b"
)
_ESCAPES = {"{{": r"{{\{\{}}", "[[": r"{{\[\[}}", "\\": r"{{\\}}"}
_UNSAFE = re.compile(r"\{\{|\[\[|\\$")
_PATTERN = re.compile("|".join(map(re.escape, _ESCAPES.values())) + r"|\{\{|\[\[")
_LINE_START = "{{^}}"


@dataclass
class Block:
    name: str  # as printed, perhaps in quotes; empty for what comes before any label
    lines: list[str] = field(default_factory=list)
    ambiguous: bool = False  # its label also ends some other line
    where: Location = field(default_factory=Location)  # of its checks


def is_label(line: str) -> bool:
    return _LABEL.fullmatch(line) is not None


def split(output: str, listing: bool) -> list[Block]:
    """Blanks are squeezed, and a listing loses its addresses, which any edit above would shift."""
    blocks: list[Block] = []
    current: Block | None = None
    for raw in output.removesuffix("\n").split("\n"):
        found = _ADDRESS.fullmatch(raw) if listing else None
        line = re.sub(r"[ \t]+", " ", raw if found is None else f"{found[1]} {found[2]}").strip(
            " \r"
        )
        if is_label(line) and (current is None or not line.startswith(".L")):
            current = Block(line[:-1])
            current.ambiguous = not listing and raw == line and output.count(line) > 1
            blocks.append(current)
        elif current is not None and line.startswith(".size "):
            current = None
        elif current is not None:
            current.lines.append(line)
        elif not blocks and not _PREAMBLE.match(line):
            current = Block("", [line])
            blocks.append(current)
    for block in blocks:
        while block.lines and _PREAMBLE.match(block.lines[-1]):
            block.lines.pop()
    return blocks


def escape(line: str) -> str:
    return _UNSAFE.sub(lambda found: _ESCAPES[found[0]], line)


def _unescape(text: str) -> str | None:
    """The line that a check stands for, or None if it is a pattern of its author's."""
    plain = {escaped: literal for literal, escaped in _ESCAPES.items()}
    if any(found not in plain for found in _PATTERN.findall(text)):
        return None
    return re.sub(r"[ \t]+", " ", _PATTERN.sub(lambda found: plain[found[0]], text)).strip(" ")


def check_lines(block: Block, prefix: str) -> list[str]:
    lines = []
    if block.name:
        lines.append(f"{prefix}-LABEL: {_LINE_START * block.ambiguous}{escape(block.name)}:")
    for line in block.lines:
        indent = " " if is_label(line) else "    "
        if not line:
            lines.append(f"{prefix}-EMPTY:")
        else:
            lines.append(f"{prefix}{'-NEXT:' if lines else ':     '}{indent}{escape(line)}")
    return [*lines, f"{prefix}-END: {block.name}".rstrip()]


def recorded(checks: list[Check]) -> list[Block]:
    """The blocks that some checks spell out whole."""
    blocks = []
    current: Block | None = None
    for check in checks:
        text = _unescape(check.text.strip(" \t").removeprefix(_LINE_START))
        if check.kind == "END":
            if current is not None:
                current.name = check.text.strip()
                blocks.append(current)
            current = None
        elif text is None or check.kind in ("NOT", "DAG", "SAME") or check.count > 1:
            current = None
        elif check.kind == "LABEL":
            current = Block(text, where=check.where)
        elif check.kind == "":
            current = Block("", [text], where=check.where) if current is None else None
        elif current is not None:
            current.lines.append(text)
    return blocks
