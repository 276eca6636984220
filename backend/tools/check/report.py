"""Collect findings, so that one mistake in a form is reported once, not for each of its users."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable

from isa.description.targets import find_target, shipped_targets
from isa.model import Instruction, Target
from isa.source import Diagnostic, InputError, Location

_INDENT = 11
_MOST_FINDINGS = 100


def some(names: Iterable[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) <= most + 1:
        return ", ".join(distinct)
    return f"{', '.join(distinct[:most])} and {len(distinct) - most} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


class Report:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._found: dict[object, tuple[Diagnostic, list[str]]] = {}
        self._shipped = {os.path.realpath(find_target(name)) for name in shipped_targets()}

    def say(self, topic: str, text: str) -> None:
        print(
            textwrap.fill(
                text,
                100,
                initial_indent=f"{topic:{_INDENT - 1}} ",
                subsequent_indent=" " * _INDENT,
                break_on_hyphens=False,
                break_long_words=False,
            ),
            flush=True,
        )

    def add(self, where: Location, message: str, severity: str = "error") -> None:
        self._found.setdefault((str(where), message), (Diagnostic(where, message, severity), []))

    def blame(
        self, instr: Instruction, cause: object, message: str, severity: str = "error"
    ) -> None:
        """Of the findings with one cause, the first is shown and the others are named."""
        finding = Diagnostic(instr.where, message, severity)
        self._found.setdefault(cause, (finding, []))[1].append(instr.family)

    def adopt(self, failure: InputError) -> None:
        for finding in failure.diagnostics:
            self.add(finding.where, finding.message, finding.severity)

    def is_shipped(self, where: Location) -> bool:
        return os.path.realpath(where.file) in self._shipped

    def failed(self) -> bool:
        return any(finding.severity == "error" for finding, _ in self._found.values())

    def findings(self) -> list[Diagnostic]:
        found = []
        for finding, names in self._found.values():
            others = [name for name in names if name != names[0]]
            suffix = f" (likewise {some(others)})" if others else ""
            found.append(Diagnostic(finding.where, finding.message + suffix, finding.severity))
        found.sort(key=lambda finding: finding.severity != "error")
        return found[:_MOST_FINDINGS]
