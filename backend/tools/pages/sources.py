"""Quote YAML files: an entry's text, and the comments around it."""

from __future__ import annotations

import os
import re
from itertools import takewhile
from typing import Final

from isa.cache import ROOT
from isa.source import Location, read_text

_QUOTED_OR_COMMENT: Final = re.compile(r"""(?<!\w)"(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|\s#+(.*)""")


def place(where: Location) -> str:
    """`file:line`. A page is passed around, so it does not say where isaforge is installed."""
    return f"{where.file.removeprefix(ROOT + os.sep)}:{where.line}"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _prose(lines: list[str]) -> str:
    """Comment lines as paragraphs, with a blank line between them."""
    text = "\n".join([line.strip().strip("#").strip() for line in lines])
    paragraphs = [" ".join(part.split()) for part in re.split(r"\n{2,}", text)]
    return "\n\n".join([part for part in paragraphs if re.search(r"\w", part)])


class Sources:
    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def _lines(self, file: str) -> list[str]:
        if file not in self._files:
            self._files[file] = read_text(file).split("\n")
        return self._files[file]

    def _key_line(self, where: Location) -> str:
        return "".join(self._lines(where.file)[where.line - 1 : where.line])

    def entry(self, where: Location) -> str:
        """The line of a key, and the lines indented under it."""
        first = self._key_line(where)
        depth = _indent(first)
        below = self._lines(where.file)[where.line :]
        rest = takewhile(lambda line: not line.strip() or _indent(line) > depth, below)
        return "\n".join([line[depth:].rstrip() for line in (first, *rest)]).rstrip()

    def above(self, where: Location) -> str:
        """The comment that ends on the line before a key that starts its line."""
        if _indent(self._key_line(where)) + 2 < where.column:
            return ""
        before = reversed(self._lines(where.file)[: where.line - 1])
        return _prose(list(takewhile(_is_comment, before))[::-1])

    def beside(self, where: Location) -> str:
        """The comment that ends a key's line."""
        for found in _QUOTED_OR_COMMENT.finditer(self._key_line(where)):
            if found[1] is not None:
                return found[1].strip()
        return ""

    def opening(self, file: str) -> str:
        """The comment at the top of a file, less any line that is meant for an editor."""
        lines = takewhile(_is_comment, self._lines(file))
        return _prose([line for line in lines if "yaml-language-server:" not in line])
