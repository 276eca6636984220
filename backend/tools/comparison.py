"""What programs cost on several targets, measured against the first.

A program counts towards means and sums only if it ends on every target, with the same output and
status: figures of runs that did different work say nothing about the instruction sets.
"""

from __future__ import annotations

import io
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Final

from isa.binary.image import Image
from isa.model import Target
from isa.sim.simulator import Fault, Simulator

_MEASURES: Final = {"instructions": "instructions", "cycles": "cycles", "bytes": "code bytes"}
_MOVERS: Final = 8  # shared instructions whose counts are shown


@dataclass
class Run:
    failure: str = ""  # why it has no figures
    status: int = 0
    output: bytes = b""
    errors: bytes = b""
    figures: dict[str, int] = field(default_factory=dict)
    opcodes: dict[str, int] = field(default_factory=dict)
    variants: dict[str, int] = field(default_factory=dict)


def measure(target: Target, image: Image, max_steps: int) -> Run:
    """Run a program with no input."""
    output, errors = io.BytesIO(), io.BytesIO()
    simulator = Simulator(target, image, stdin=io.BytesIO(), stdout=output, stderr=errors)
    try:
        status = simulator.run(max_steps) or 0
    except Fault as fault:
        return Run(failure=f"faults: {fault}")
    figures = {
        "instructions": simulator.steps,
        "cycles": simulator.counters()["run.cycles"],
        "bytes": sum(region.size for region in image.regions if region.executable),
    }
    profile, printed = simulator.profile(), (output.getvalue(), errors.getvalue())
    return Run("", status, *printed, figures, profile.opcodes, profile.variants)


def _difference(run: Run, base: Run, base_name: str) -> list[str]:
    found = []
    if run.status != base.status:
        found.append(f"exits with {run.status}, but on {base_name} with {base.status}")
    for stream, a, b in (("output", run.output, base.output), ("stderr", run.errors, base.errors)):
        if a != b:
            at = next((n for n in range(len(a)) if a[n : n + 1] != b[n : n + 1]), len(a))
            line, start = a.count(b"\n", 0, at) + 1, max(a.rfind(b"\n", 0, at) + 1, at - 20)
            own, other = (b"".join(text[start : at + 20].partition(b"\n")[:2]) for text in (a, b))
            shown = f"{repr(own)[1:]}, but on {base_name} {repr(other)[1:]}"
            found.append(f"{stream} differs at line {line}: {shown}")
    return found


def _change(ratio: float) -> str:
    return "=" if ratio == 1 else f"{ratio - 1:+.1%}"


def _table(rows: list[list[str]]) -> str:
    """The first column is aligned left, and the rest right."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    lines = []
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        lines.append("  ".join([first.ljust(widths[0]), *cells]).rstrip() + "\n")
    return "".join(lines)


class Comparison:
    def __init__(self, targets: dict[str, Target]) -> None:
        self.targets = targets
        self.names = list(targets)
        self.runs: dict[str, list[Run]] = {}  # by program: one for each target

    def flagged(self) -> dict[str, list[str]]:
        """What went wrong, for each program that fails or disagrees."""
        found: dict[str, list[str]] = {}
        for program, runs in self.runs.items():
            named = list(zip(self.names, runs, strict=True))
            ended = [(name, run) for name, run in named if not run.failure]
            for name, run in named:
                faults = [run.failure] if run.failure else _difference(run, *ended[0][::-1])
                if faults:
                    found.setdefault(program, []).extend(f"on {name}: {text}" for text in faults)
        return found

    def text(self) -> str:
        flagged = self.flagged()
        sound = [runs for program, runs in self.runs.items() if program not in flagged]
        parts = [self._figures(key, flagged, sound) for key in _MEASURES]
        parts += self._usage(sound) if sound else []
        if flagged:
            lines = [f"! {program} {text}\n" for program in flagged for text in flagged[program]]
            parts.append("".join(lines) + "Programs marked ! are left out of means and counts.\n")
        return "\n".join(parts)

    def counters(self) -> dict[str, int]:
        """One flat object, with keys of the form `TARGET:PROGRAM:COUNTER`."""
        found, flagged = dict[str, int](), self.flagged()
        for position, name in enumerate(self.names):
            for program, runs in self.runs.items():
                run = runs[position]
                own = {"agrees": int(program not in flagged), **run.figures}
                own |= {} if run.failure else {"status": run.status}
                own |= {f"opcode.{opcode}": count for opcode, count in run.opcodes.items()}
                found |= {f"{name}:{program}:{key}": value for key, value in own.items()}
        return found

    def _figures(self, key: str, flagged: dict[str, list[str]], sound: list[list[Run]]) -> str:
        rows = [[_MEASURES[key], self.names[0]]]
        rows[0] += [cell for name in self.names[1:] for cell in (name, "change")]
        for program, runs in self.runs.items():
            base, *others = [run.figures.get(key) for run in runs]
            row = [f"{'!' if program in flagged else ' '} {program}"]
            row.append("-" if base is None else f"{base:,}")
            for figure in others:
                row.append("-" if figure is None else f"{figure:,}")
                row.append(_change(figure / base) if base and figure is not None else "")
            rows.append(row)
        counted = [runs for runs in sound if all(run.figures[key] for run in runs)]
        if len(counted) > 1:
            base_mean, *means = [
                geometric_mean([run.figures[key] for run in column])
                for column in zip(*counted, strict=True)
            ]
            rows.append(["  geometric mean", f"{base_mean:,.0f}"])
            rows[-1] += [cell for m in means for cell in (f"{m:,.0f}", _change(m / base_mean))]
        return _table(rows)

    def _usage(self, sound: list[list[Run]]) -> list[str]:
        families = [{one.family for one in target.instructions} for target in self.targets.values()]
        shared = set.intersection(*families)
        totals = [
            sum([Counter(run.opcodes) for run in column], Counter[str]())
            for column in zip(*sound, strict=True)
        ]
        parts = [self._own(position, shared, sound) for position in range(len(self.names))]
        spread = {f: max(t[f] for t in totals) - min(t[f] for t in totals) for f in shared}
        movers = sorted(filter(spread.get, shared), key=lambda family: (-spread[family], family))
        rows = [["shared, and most changed", self.names[0]]]
        rows[0] += [cell for name in self.names[1:] for cell in (name, "change")]
        for family in movers[:_MOVERS]:
            base, *counts = [total[family] for total in totals]
            cells = [cell for count in counts for cell in (f"{count:,}", f"{count - base:+,}")]
            rows.append([f"  {family}", f"{base:,}", *cells])
        return [part for part in parts if part] + ([_table(rows)] if movers else [])

    def _own(self, position: int, shared: set[str], sound: list[list[Run]]) -> str:
        """The use of what a target has and another lacks: whole families, or single variants."""
        targets, runs = list(self.targets.values()), [runs[position] for runs in sound]
        common = set.intersection(*[{one.name for one in t.instructions} for t in targets])
        counts: dict[str, list[int]] = {}
        for one in targets[position].instructions:
            if one.family not in shared:
                counts[one.family] = [run.opcodes.get(one.family, 0) for run in runs]
            elif one.name not in common:
                counts[one.name] = [run.variants.get(one.name, 0) for run in runs]
        total = sum(sum(run.opcodes.values()) for run in runs)
        heading = f"{'only' if len(targets) == 2 else 'not on all, but'} on {self.names[position]}"
        rows, unused = [[heading, "executed", "share", "programs"]], []
        for name in sorted(counts, key=lambda name: (-sum(counts[name]), name)):
            count, programs = sum(counts[name]), sum(map(bool, counts[name]))
            if count:
                rows.append([f"  {name}", f"{count:,}", f"{count / total:.1%}", str(programs)])
            else:
                unused.append(name)
        return (_table(rows) if rows[1:] else f"{heading}\n") + _never(unused) if counts else ""


def _never(families: list[str]) -> str:
    if not families:
        return ""
    text = f"  never executed: {', '.join(families)}"
    return textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False) + "\n"
