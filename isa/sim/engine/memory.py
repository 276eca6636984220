"""The simulated address space: RAM and the image's segments, less the devices' addresses.

Regions never touch or overlap, so an access is good exactly if it lies within one of them.
"""

from __future__ import annotations

import mmap

from isa.binary.image import Image
from isa.model import Target
from isa.source import Location, error

MAX_BYTES = 1 << 32


class Trap(Exception):
    """The current group cannot be executed; it has had no effect. The argument is the cause."""


class Region:
    """Consecutive bytes. Pages that are never touched cost nothing."""

    def __init__(self, start: int, size: int) -> None:
        self.start = start
        self.size = size
        self.data = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        self.code = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # 1 for each byte ever fetched
        self.code_end = 0  # no byte from this offset on is marked

    def mark_code(self, offset: int, size: int) -> None:
        self.code[offset : offset + size] = b"\1" * size
        self.code_end = max(self.code_end, offset + size)

    def holds_code(self, offset: int, size: int) -> bool:
        return offset < self.code_end and self.code.find(b"\1", offset, offset + size) >= 0


class AddressSpace:
    def __init__(self, target: Target, image: Image) -> None:
        layout = target.memory
        spans = [(segment.address, segment.address + segment.size) for segment in image.segments]
        spans = _merged([*spans, (layout.start, layout.start + layout.size)], 1 << target.word)
        for device in (layout.output, layout.input, layout.exit):
            if device is not None:
                spans = _without(spans, device)
        total = sum(end - start for start, end in spans)
        if total > MAX_BYTES:
            limit = f"the simulator's limit of {MAX_BYTES >> 30} GiB"
            raise error(Location(), f"the program and its RAM take {total} bytes, past {limit}")
        if not spans:
            raise error(Location(), "there is nothing to run: the program is empty")
        try:
            self.regions = [Region(start, end - start) for start, end in spans]
        except OSError as failure:
            cause = f"cannot have {total} bytes of simulated memory: {failure.strerror}"
            raise error(Location(), cause) from None
        self.regions.sort(key=lambda region: -region.size)
        self.main = self.regions[0]  # the one that the fast engines reach without a search
        for segment in image.segments:
            for region in self.regions:
                start = max(segment.address, region.start)
                end = min(segment.address + len(segment.data), region.start + region.size)
                if start < end:
                    part = segment.data[start - segment.address : end - segment.address]
                    region.data[start - region.start : end - region.start] = part

    def find(self, address: int, size: int) -> Region | None:
        for region in self.regions:
            if 0 <= address - region.start <= region.size - size:
                return region
        return None

    def locate(self, address: int, size: int, access: str) -> Region:
        region = self.find(address, size)
        if region is None:
            count = "1 byte" if size == 1 else f"{size} bytes"
            raise Trap(f"bad address: {access} of {count} at {address:#x}")
        return region

    def read(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        region = self.locate(address, size, "load")
        return region.data[address - region.start : address - region.start + size]


def _merged(spans: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        end = min(end, limit)
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _without(spans: list[tuple[int, int]], address: int) -> list[tuple[int, int]]:
    parts = [(start, min(end, address)) for start, end in spans]
    parts += [(max(start, address + 1), end) for start, end in spans]
    return sorted(part for part in parts if part[0] < part[1])
