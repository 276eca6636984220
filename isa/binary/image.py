"""A linked program: what lies at which address, and what the addresses are called."""

from __future__ import annotations

from bisect import bisect_right

from isa.arguments import Names, count, integer
from isa.model import Target


class Segment:
    """A stretch of memory. It starts with `data`, and is zero from there up to `size`."""

    def __init__(
        self,
        address: int = 0,
        data: bytes = b"",
        size: int = 0,
        writable: bool = False,
        executable: bool = False,
    ) -> None:
        self.address = address
        self.data = data
        self.size = max(size, len(data))
        self.writable = writable
        self.executable = executable


class Region:
    """A named part of a segment: an ELF section."""

    def __init__(self, name: str = "", address: int = 0, size: int = 0) -> None:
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
    """The bytes that one line of assembly gave."""

    def __init__(self, address: int = 0, size: int = 0, text: str = "") -> None:
        self.address = address
        self.size = size
        self.text = text


class Image:
    """Segments are in order of address and do not overlap."""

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
        """The nearest name at or below an address, such as `main+0x1c`; empty if there is none."""
        address = integer("address", address)
        if not any(0 <= address - part.address < part.size for part in self.segments):
            return ""
        if not self._starts:
            names = {} if self.labels else {at: name for name, at in self.symbols.items()}
            placed = [label for label in self.labels if label.region is not None]
            for label in sorted(placed, key=lambda it: (it.kind != "", it.binding != "local")):
                names[label.address] = label.name
            self._starts = sorted(names)
            self._names = [names[start] for start in self._starts]
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return ""
        offset = address - self._starts[index]
        return f"{self._names[index]}+{offset:#x}" if offset else self._names[index]

    def read(self, address: int, size: int) -> bytes:
        """The stored bytes from an address: fewer than `size` where its segment's data ends."""
        address, size = integer("address", address), count("size", size)
        for part in self.segments:
            offset = address - part.address
            if 0 <= offset < len(part.data):
                return part.data[offset : offset + size]
        return b""
