"""Move errors from the IR that clang wrote to the lines of C that it came from."""

from __future__ import annotations

import re

from isa.source import Diagnostic, Location

_NODE = re.compile(r"^!(\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.MULTILINE)
_DEEPEST = 64


def _find(nodes: dict[str, str], number: str, field: str, links: str) -> re.Match[str] | None:
    """A field of a debug node, or of the nearest that it leads to."""
    for _ in range(_DEEPEST):
        text = nodes.get(number, "")
        found, link = re.search(field, text), re.search(rf"\b(?:{links}): !(\d+)", text)
        if found is not None or link is None:
            return found
        number = link[1]
    return None


def relocate(diagnostics: list[Diagnostic], ir_name: str, ir_text: str) -> list[Diagnostic]:
    """`ir_text` has debug information. What it says nothing of keeps its place in the IR."""
    nodes, lines, moved = dict(_NODE.findall(ir_text)), ir_text.split("\n"), []
    for diagnostic in diagnostics:
        where = diagnostic.where
        if where.file == ir_name and 0 < where.line <= len(lines):
            where = Location(ir_name, where.line, where.column, lines[where.line - 1])
            # A `callbr` has its labels, and so its debug location, on the next line.
            following = "".join(lines[where.line : where.line + 1]).lstrip()
            statement = where.text + (following if following.startswith("to label") else "")
            note = re.search(r"!dbg !(\d+)", statement)
            line = note and _find(
                nodes, note[1], r"\bline: ([1-9]\d*)(?:, column: (\d+))?", "var|scope"
            )
            holder = note and _find(nodes, note[1], r"\bfile: !(\d+)", "var|scope")
            name = holder and re.search(r'filename: "([^"]*)"', nodes.get(holder[1], ""))
            if line and name:
                where = Location(name[1], int(line[1]), int(line[2] or 1))
        moved.append(Diagnostic(where, diagnostic.message, diagnostic.severity))
    return moved
