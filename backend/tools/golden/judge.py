"""Hold one command's output to its checks: FileCheck's verdict, and then each END line's."""

from __future__ import annotations

from dataclasses import dataclass

from backend.tools.golden import blocks, filecheck
from backend.tools.golden.blocks import Block, Pin
from backend.tools.golden.case import Run
from backend.tools.golden.directives import Check
from isa.source import Diagnostic


@dataclass
class Printed:
    """What a RUN line gave to FileCheck."""

    run: Run
    options: filecheck.Options
    checks: list[Check]
    output: str

    def __post_init__(self) -> None:
        pins = blocks.pins(self.checks)
        self.blocks = blocks.split(self.output, self.run.command, {pin.name for pin in pins})
        named: dict[str, list[Block]] = {}
        for block in reversed(self.blocks):
            named.setdefault(block.name, []).append(block)
        self.pinned = [
            (pin, named[pin.name].pop() if named.get(pin.name) else None) for pin in pins
        ]


def judge(printed: Printed) -> tuple[list[tuple[Pin, Block]], list[Diagnostic]]:
    """The blocks that are not the lines that their checks spell out, and whatever else fails."""
    matches = filecheck.match(printed.checks, printed.output, printed.options, printed.run.where)
    changed, failures, ends = [], matches.failures, []
    for pin, block in printed.pinned:
        lines = pin.lines()
        if block is None:
            what = f"has no '{pin.name}:'" if pin.name else "has nothing before its first label"
            ends.append(Diagnostic(pin.where, f"the output {what}"))
        elif lines is not None and not any(it.kind in ("DAG", "SAME") for it in pin.body):
            if lines != block.lines:
                changed.append((pin, block))
                own = {check.where.line for check in pin.checks}
                failures = [failure for failure in failures if failure.where.line not in own]
            elif not pin.name and len(printed.blocks) > 1 and pin.end is printed.checks[-1]:
                ends.append(_goes_on(pin, f"{printed.blocks[1].name}:"))
        elif not matches.failures:
            ends += _loose_end(pin, block, lines, matches)
    return changed, failures or ends


def _goes_on(pin: Pin, line: str) -> Diagnostic:
    return Diagnostic(pin.end.where, f"{pin.end.name}: the output goes on, with {line!r}")


def _loose_end(
    pin: Pin, block: Block, lines: list[str] | None, matches: filecheck.Matches
) -> list[Diagnostic]:
    """For checks that are not one for each line. Their matches never overlap."""
    stop = max(matches.lines[check.where.line].stop for check in pin.checks[:-1])
    if block.start < stop < block.span.stop:
        return [_goes_on(pin, block.lines[stop - block.span.stop])]
    if stop != block.span.stop:
        message = f"the last match is on output line {stop}, outside what this line ends"
    elif lines is not None and _characters(lines) != _characters(block.lines):
        message = "the output has more than the checks above spell out"
    else:
        return []
    return [Diagnostic(pin.end.where, f"{pin.end.name}: {message}")]


def _characters(lines: list[str]) -> list[str]:
    return sorted("".join(lines).replace(" ", ""))
