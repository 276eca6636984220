"""Judge how a function's code changed, so that one regression stands out among renamings."""

from __future__ import annotations

import difflib
import re
from collections.abc import Container
from dataclasses import dataclass

from backend.tools.golden.blocks import Block, Pin, is_label
from isa.source import Location

WORSE, DIFFERENT, BETTER, RENAMED = VERDICTS = (
    "worse",
    "different",
    "better",
    "only renamed or reordered",
)

_BYTES = re.compile(r"^(?:[0-9a-f]{2}(?: |$))+")
_NAME = re.compile(r"%[\w.]++(?!\()|\w+\[\d+:\d+\]|\w+:\d+\b|[\w.$]+")


@dataclass
class Change:
    where: Location
    function: str
    target: str
    verdict: str
    before: int  # instructions
    after: int
    diff: list[str]

    def severity(self) -> tuple[int, int]:
        """Sorts the worst first."""
        return VERDICTS.index(self.verdict), self.before - self.after


def instructions(block: Block, listing: bool = False) -> list[str]:
    lines = [_BYTES.sub("", line) for line in block.lines] if listing else block.lines
    return [line for line in lines if line.strip("{} ") and line[0] != "." and not is_label(line)]


def _shape(block: Block, registers: Container[str], listing: bool) -> list[str]:
    """What is left of a block without its order, its registers and its labels' names."""

    def blank(found: re.Match[str]) -> str:
        name = found[0]
        return "%" if name.lower() in registers or name.startswith(("%", ".L")) else name

    code = set(instructions(block, listing))
    lines = [_BYTES.sub("", it) if _BYTES.sub("", it) in code else it for it in block.lines]
    return sorted(_NAME.sub(blank, line) for line in lines)


def compare(pin: Pin, new: Block, target: str, registers: Container[str], listing: bool) -> Change:
    old = Block(pin.name, pin.lines() or [])
    before, after = len(instructions(old, listing)), len(instructions(new, listing))
    if before != after:
        verdict = WORSE if after > before else BETTER
    else:
        alike = _shape(old, registers, listing) == _shape(new, registers, listing)
        verdict = RENAMED if alike else DIFFERENT
    diff = list(difflib.unified_diff(old.lines, new.lines, lineterm=""))[3:]
    diff = ["..." if line.startswith("@@") else line for line in diff]
    diff = [line if line.isprintable() else repr(line)[1:-1] for line in diff]
    return Change(pin.where, old.name or "(start)", target, verdict, before, after, diff)
