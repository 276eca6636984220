"""A linked program: what lies at which address, and what the addresses are called.

Addresses and sizes count cells. Data is bytes, with each cell padded to whole ones.
"""

from __future__ import annotations

from bisect import bisect_right

from isa.arguments import Names, count, instance, integer
from isa.model import Space, Target

BYTES = Space()  # `mem`, on most machines


class Segment:
    """A stretch of memory. It starts with `data`, and is zero from there up to `size`."""

    def __init__(
        self,
        address: int = 0,
        data: bytes = b"",
        size: int = 0,
        writable: bool = False,
        executable: bool = False,
        space: Space = BYTES,
    ) -> None:
        self.space = space
        self.address = address
        self.data = data
        self.stored = len(data) // space.cell_bytes
        self.size = max(size, self.stored)
        self.writable = writable
        self.executable = executable


def order(part: Segment | Region) -> tuple[int, int]:
    """The key by which an image's parts are sorted."""
    return -part.space.index, part.address


class Region:
    """A named part of a segment: an ELF section."""

    def __init__(self, name: str = "", address: int = 0, size: int = 0, space: Space = BYTES):
        self.space = space
        self.name = name
        self.address = address
        self.size = size
        self.align = 1
        self.writable = False
        self.executable = False
        self.zeroed = False  # it takes no room in a file


class Label:
    """An entry of the symbol table. Local ones may share a name."""

    def __init__(self, name: str = "", address: int = 0) -> None:
        self.name = name
        self.address = address
        self.size = 0
        self.kind = ""  # "function", "object" or unknown
        self.binding = "local"  # or "global", or "weak"
        self.region: Region | None = None  # None for a plain number


class Line:
    """The cells that one line of assembly gave."""

    def __init__(self, address: int = 0, size: int = 0, text: str = "", space: Space = BYTES):
        self.space = space
        self.address = address
        self.size = size
        self.text = text


class Image:
    """Segments are in order of address, with those of `code` first, and do not overlap."""

    def __init__(self, segments: list[Segment] | None = None, entry: int = 0) -> None:
        self.segments: list[Segment] = segments or []
        self.entry = entry
        self.target: Target | None = None  # that it was linked for, if isaforge linked it
        self.symbols: dict[str, int] = Names("symbol")  # a global name wins over a local one
        self.regions: list[Region] = []
        self.labels: list[Label] = []
        self.lines: list[Line] = []  # only of units assembled with a listing
        self._starts: list[int] = []
        self._names: list[str] = []

    def add_label(self, label: Label) -> None:
        self.labels.append(label)
        if label.binding != "local" or label.name not in self.symbols:
            self.symbols[label.name] = label.address
        self._starts = []

    def symbol_at(self, address: int) -> str:
        """The nearest name at or below an address of code, such as `main+0x1c`, or else ""."""
        address, parts = integer("address", address), self._segments("")
        if not any(0 <= address - part.address < part.size for part in parts):
            return ""
        if not self._starts:
            names = {} if self.labels else {at: name for name, at in self.symbols.items()}
            placed = [
                it
                for it in self.labels
                if it.region and it.region.space.name == parts[0].space.name
            ]
            for label in sorted(placed, key=lambda it: (it.kind != "", it.binding != "local")):
                names[label.address] = label.name
            self._starts = sorted(names)
            self._names = [names[start] for start in self._starts]
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return ""
        offset = address - self._starts[index]
        return f"{self._names[index]}+{offset:#x}" if offset else self._names[index]

    def read(self, address: int, size: int, space: str = "") -> bytes:
        """The bytes of `size` stored cells, or of fewer where the segment's data ends. They are
        in the space of that name, or else in the one that holds code."""
        address, size = integer("address", address), count("size", size)
        for part in self._segments(instance("space", space, str)):
            offset, cell = address - part.address, part.space.cell_bytes
            if 0 <= offset < part.stored:
                return part.data[offset * cell : (offset + size) * cell]
        return b""

    def _segments(self, space: str) -> list[Segment]:
        return [
            it for it in self.segments if it.space.name == (space or self.segments[0].space.name)
        ]
