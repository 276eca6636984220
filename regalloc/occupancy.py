"""Which range holds each register unit where.

A unit's segments are sorted, in pages of positions, so that an insertion costs the same in a huge
function as in a small one. A segment is entered in every page that it touches.
"""

from __future__ import annotations

from typing import Final

from regalloc.ranges import NO_REGISTER, Range, Ranges, Segment, first_ending_after

_PAGE_BITS: Final = 12


class Occupancy:
    def __init__(self, ranges: Ranges) -> None:
        machine = ranges.machine
        self.units = machine.units
        self.page_count = (ranges.layout.end >> _PAGE_BITS) + 1
        self.empty: list[Segment] = []
        self.pages = [self.empty] * (machine.unit_count * self.page_count)
        self.unsaved = list(machine.preserved)  # preserved units that nothing has changed yet
        fixed = Range(ranges.nobody)
        fixed.fixed = True
        for unit in range(machine.unit_count):
            segments = ranges.liveness.segments[unit]
            for i in range(0, len(segments), 2):
                self._insert(unit, Segment(segments[i], segments[i + 1], fixed))
                if segments[i] & 3:
                    self.unsaved[unit] = False

    def _insert(self, unit: int, segment: Segment) -> None:
        base = unit * self.page_count
        first = base + (segment.start >> _PAGE_BITS)
        for index in range(first, base + ((segment.end - 1) >> _PAGE_BITS) + 1):
            page = self.pages[index]
            if page is self.empty:
                self.pages[index] = [segment]
            elif not page or page[-1].end <= segment.start:
                page.append(segment)
            else:
                page.insert(first_ending_after(page, segment.start), segment)

    def assign(self, live: Range, reg: int) -> None:
        live.reg = reg
        for unit in self.units[reg]:
            self.unsaved[unit] = False
            for segment in live.segments:
                self._insert(unit, segment)

    def release(self, live: Range) -> None:
        for unit in self.units[live.reg]:
            base = unit * self.page_count
            for segment in live.segments:
                first = base + (segment.start >> _PAGE_BITS)
                for index in range(first, base + ((segment.end - 1) >> _PAGE_BITS) + 1):
                    page = self.pages[index]
                    page.pop(first_ending_after(page, segment.start))
        live.reg = NO_REGISTER

    def needs_saving(self, reg: int) -> bool:
        """Whether using the register would add a save and a restore to the function."""
        for unit in self.units[reg]:
            if self.unsaved[unit]:
                return True
        return False

    def _first_on(self, unit: int, start: int, end: int) -> Segment | None:
        base = unit * self.page_count
        index = base + (start >> _PAGE_BITS)
        last = base + ((end - 1) >> _PAGE_BITS)
        while index <= last:
            page = self.pages[index]
            at = first_ending_after(page, start)
            if at < len(page):
                segment = page[at]
                return segment if segment.start < end else None
            index += 1
        return None

    def _last_on(self, unit: int, start: int, end: int) -> int:
        base = unit * self.page_count
        index = base + ((end - 1) >> _PAGE_BITS)
        while index >= base + (start >> _PAGE_BITS):
            page = self.pages[index]
            at = first_ending_after(page, end)
            if at < len(page) and page[at].start < end:
                return end
            if at > 0:
                return max(start, page[at - 1].end)
            index -= 1
        return start

    def free_until(self, reg: int, start: int, end: int) -> int:
        """The first position from `start` at which the register is taken, or `end`."""
        for unit in self.units[reg]:
            segment = self._first_on(unit, start, end)
            if segment is not None:
                if segment.start <= start:
                    return start
                end = segment.start
        return end

    def free_since(self, reg: int, start: int, end: int) -> int:
        """The position from which the register is free up to `end`, at the least `start`."""
        for unit in self.units[reg]:
            start = self._last_on(unit, start, end)
        return start

    def is_free(self, live: Range, reg: int) -> bool:
        for unit in self.units[reg]:
            for segment in live.segments:
                if self._first_on(unit, segment.start, segment.end) is not None:
                    return False
        return True

    def rivals(self, live: Range, reg: int, lighter_than: float, most: int) -> list[Range] | None:
        """The ranges in the way, unless one is fixed or too heavy, or there are too many."""
        found: list[Range] | None = None
        for unit in self.units[reg]:
            for segment in live.segments:
                start = segment.start
                while start < segment.end:
                    taken = self._first_on(unit, start, segment.end)
                    if taken is None:
                        break
                    owner = taken.owner
                    if owner.fixed or owner.weight >= lighter_than:
                        return None
                    if found is None:
                        found = [owner]
                    elif owner not in found:
                        if len(found) == most:
                            return None
                        found.append(owner)
                    start = taken.end
        return [] if found is None else found
