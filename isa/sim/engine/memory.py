"""The simulated memory: RAM, ROM, the image's segments and named spaces, less devices' addresses.

All spaces lie in one *flat* row of bytes, `mem` first, with each cell padded to whole bytes.
Regions never overlap, and an access is good exactly if it lies within one of them.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator

from isa.binary.image import Image
from isa.model import DEVICE_SCOPE, Space, Target
from isa.model.spaces import code_area, locate, noun, pack, space_named, unpack
from isa.source import Location, error

MAX_BYTES = 1 << 32
_MAX_DENSE = 1 << 26  # bytes of a named space that the fast engines reach
_PAGE_BITS = 12
_Spans = list[tuple[int, int]]


class Trap(Exception):
    """The current group cannot be executed; it has had no effect. The argument is the cause."""


class Pages:
    """Bytes that start as zero, in a space too large to reserve."""

    def __init__(self) -> None:
        self.pages: dict[int, bytearray] = {}

    def _parts(self, where: slice) -> Iterator[tuple[int, int, int]]:
        at = where.start
        while at < where.stop:
            page, first = divmod(at, 1 << _PAGE_BITS)
            count = min(where.stop - at, (1 << _PAGE_BITS) - first)
            yield page, first, count
            at += count

    def __getitem__(self, where: slice) -> bytes:
        return b"".join(
            self.pages[page][first : first + count] if page in self.pages else bytes(count)
            for page, first, count in self._parts(where)
        )

    def __setitem__(self, where: slice, data: bytes) -> None:
        done = 0
        for page, first, count in self._parts(where):
            if page not in self.pages:
                if len(self.pages) << _PAGE_BITS >= MAX_BYTES:
                    raise Trap(f"a space passes the simulator's limit of {MAX_BYTES >> 30} GiB")
                self.pages[page] = bytearray(1 << _PAGE_BITS)
            self.pages[page][first : first + count] = data[done : done + count]
            done += count


class Region:
    """Consecutive flat bytes. Pages that are never touched cost nothing."""

    def __init__(self, start: int, size: int, sparse: bool = False) -> None:
        self.start = start
        self.size = size
        self.data = Pages() if sparse else mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        # 1 for each byte ever fetched, and for ROM: the fast engines store to neither.
        self.code = mmap.mmap(-1, 1 if sparse else size, access=mmap.ACCESS_COPY)
        self.code_end = 0  # no byte from this offset on is marked
        self.read_only = False

    def mark_code(self, offset: int, size: int) -> None:
        self.code[offset : offset + size] = b"\1" * size
        self.code_end = max(self.code_end, offset + size)

    def holds_code(self, offset: int, size: int) -> bool:
        return offset < self.code_end and self.code.find(b"\1", offset, offset + size) >= 0


def flat_starts(target: Target) -> list[int]:
    """Where each space starts. A gap follows each, so that no access runs on into the next."""
    starts = [0]
    for space in target.spaces:
        starts.append(starts[-1] + (space.cell_bytes << space.address) + (1 << _PAGE_BITS))
    return starts


class AddressSpace:
    def __init__(self, target: Target, image: Image, has_ram: bool = True) -> None:
        self.target = target
        self.starts = flat_starts(target)
        self._bytes_end = (target.mem.unit == 8) << target.mem.address  # below it, all is flat
        self.regions: list[Region] = []
        layout, code = target.memory, target.code
        placed = [(space_named(target, it.space.name) or code, it) for it in image.segments]
        rom = [] if layout.rom is None else [(layout.rom.start, layout.rom.start + layout.rom.size)]
        for space in target.spaces:
            spans = [(it.address, it.address + it.size) for its, it in placed if its is space]
            ram = self._ram(space) if has_ram or space is not target.mem else []
            spans = _merged(spans + ram, 1 << space.address)
            for start, end in rom if space is code else []:
                spans = _without(spans, start, end)
            self._map(space, spans, False)
        writable = [it for it in self.regions if it.start < self.starts[1]]
        self._map(code, rom, True)
        if not self.regions:
            raise error(Location(), "there is nothing to run: the program is empty")
        self.regions.sort(key=lambda region: (region not in writable, -region.size))
        self.main = self.regions[0]  # the one that the fast engines reach without a search
        for space, segment in placed:
            first = self.flat(space, segment.address)
            for region in self.regions:
                start = max(first, region.start)
                end = min(first + len(segment.data), region.start + region.size)
                if start < end:
                    part = segment.data[start - first : end - first]
                    region.data[start - region.start : end - region.start] = part

    def _ram(self, space: Space) -> _Spans:
        layout = self.target.memory
        if space is self.target.mem:
            areas = [(area.start, area.start + area.size) for area in layout.areas.values()]
            return [(layout.start, layout.start + layout.size), *areas]
        if space is self.target.code:
            area = code_area(self.target)
            return [(area.start, area.start + min(area.size, _MAX_DENSE))]
        if space.scope != DEVICE_SCOPE or space.windows:  # `isa.sim.lanes` has its cells
            return []
        return [(0, 1 << space.address)]

    def _map(self, space: Space, spans: _Spans, read_only: bool) -> None:
        layout, cell = self.target.memory, space.cell_bytes
        for device in (layout.output, layout.input, layout.exit):
            if device is not None and space is self.target.mem:
                spans = _without(spans, device, device + 1)
        total = sum(end - start for start, end in spans) * cell
        sparse = total > _MAX_DENSE and space not in (self.target.mem, self.target.code)
        if total > MAX_BYTES and not sparse:
            limit = f"the simulator's limit of {MAX_BYTES >> 30} GiB"
            raise error(Location(), f"the program and its RAM take {total} bytes, past {limit}")
        for start, end in spans:
            try:
                region = Region(self.flat(space, start), (end - start) * cell, sparse)
            except OSError as failure:
                cause = f"cannot have {total} bytes of simulated memory: {failure.strerror}"
                raise error(Location(), cause) from None
            if read_only:
                region.read_only = True
                region.mark_code(0, region.size)
            self.regions.append(region)

    def add(self, space: Space, start: int, cells: int) -> None:
        """More RAM, where there is none yet. Requires that nothing has run."""
        self._map(space, [(start, start + cells)], False)

    def flat(self, space: Space, address: int) -> int:
        return self.starts[space.index] + address * space.cell_bytes

    def find(self, address: int, size: int) -> Region | None:
        for region in self.regions:
            if 0 <= address - region.start <= region.size - size:
                return region
        return None

    def locate(self, address: int, size: int, access: str) -> Region:
        """The region of some flat bytes."""
        region = self.find(address, size)
        if region is None or (region.read_only and access == "store"):
            space = [it for it in self.target.spaces if self.starts[it.index] <= address][-1]
            cells = size // space.cell_bytes
            count = f"{cells} {noun(space)}{'s' * (cells != 1)}"
            place = f"{(address - self.starts[space.index]) // space.cell_bytes:#x}"
            place += f" in {space.name}" if space.index else ""
            rom = "" if region is None else ", which is ROM"
            raise Trap(f"bad address: {access} of {count} at {place}{rom}")
        return region

    def read(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        region = self.locate(address, size, "load")
        return region.data[address - region.start : address - region.start + size]

    def span(self, address: int, width: int) -> tuple[Space, int, int]:
        """The space, flat address and bytes of a LOAD or STORE."""
        if address < self._bytes_end:
            return self.target.mem, address, width // 8
        space, address = locate(self.target, address)
        return space, self.flat(space, address), width // space.unit * space.cell_bytes

    def load(self, address: int, width: int) -> int:
        """The value of a LOAD, whose address tells its space."""
        space, start, size = self.span(address, width)
        return unpack(space, self.read(start, size), self.target.big_endian)

    def stored(self, address: int, width: int, value: int) -> tuple[int, bytes]:
        """Where a STORE puts which flat bytes."""
        space, start, _ = self.span(address, width)
        return start, pack(space, value, width // space.unit, self.target.big_endian)


def _merged(spans: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        end = min(end, limit)
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _without(spans: _Spans, low: int, high: int) -> _Spans:
    parts = [(start, min(end, low)) for start, end in spans]
    parts += [(max(start, high), end) for start, end in spans]
    return sorted(part for part in parts if part[0] < part[1])
