"""Decide what leaves the registers in long blocks, by furthest next use.

Weights say little where everything is equally hot, as in an unrolled cipher. So before any register
is chosen, each long block is run through once with a count of free units, and when too many values
are live the one needed latest is dropped. The answer is, for each range, the holes to cut in it.
Values that only pass through a block are left to splitting, which sees the whole loop.
"""

from __future__ import annotations

from typing import Final

from regalloc.liveness import STEP, WRITE
from regalloc.ranges import Range, Ranges, Use, first_ending_after

# In shorter blocks, which are mostly whole loops, weights and splitting do as well or better.
_LONG_BLOCK: Final = 300 * STEP


class _Held:
    """A value in a register, between two of its uses."""

    def __init__(self, live: Range) -> None:
        self.live = live
        self.at = 0  # index of its next use
        self.first = 0  # position of its first use in the block
        self.since = 0
        self.until = 0
        self.distance = 0  # like `until`, but looks past the block's end
        self.stored = live.web.constant is not None
        self.resident = False


class _Sweep:
    """One bank of registers in one block."""

    def __init__(
        self, ranges: Ranges, block: int, bank: int, holes: dict[Range, list[int]]
    ) -> None:
        self.ranges = ranges
        self.start = ranges.layout.starts[block]
        self.end = ranges.layout.starts[block + 1]
        self.units = ranges.machine.bank_units[bank]
        self.holes = holes
        self.values: dict[Range, _Held] = {}
        self.resident: list[_Held] = []
        self.load = 0

    def admit(self, held: _Held) -> None:
        if not held.resident:
            held.resident = True
            self.resident.append(held)
            self.load += held.live.web.cls.width

    def dismiss(self, held: _Held) -> None:
        if held.resident:
            held.resident = False
            self.resident.remove(held)
            self.load -= held.live.web.cls.width

    def shrink(self, capacity: int, position: int) -> None:
        while self.load > capacity:
            victim: _Held | None = None
            furthest = 0
            for held in self.resident:
                if held.since <= position < held.until and held.live.web.can_leave_registers():
                    # A value that is already stored is cheaper to drop, now and every later time.
                    distance = (held.distance - position) * (3 if held.stored else 1)
                    if distance > furthest:
                        victim = held
                        furthest = distance
            if victim is None:
                return
            self.drop(victim)

    def drop(self, held: _Held) -> None:
        self.dismiss(held)
        held.stored = True
        if held.since < held.until:
            self.holes.setdefault(held.live, []).extend([held.since, held.until])

    def first_sight(self, use: Use) -> None:
        live = use.owner
        held = self.values[live] = _Held(live)
        low = 0
        high = len(live.uses)
        while low < high:
            middle = (low + high) >> 1
            if live.uses[middle].start < self.start:
                low = middle + 1
            else:
                high = middle
        held.at = low
        held.first = use.start
        if live.segments[first_ending_after(live.segments, self.start)].start <= self.start:
            if use.writes:
                return
            held.since = self.start + STEP
            held.until = held.distance = use.start
            held.stored = held.stored or live.web.def_count == 1
            if self.load < len(self.units) or not live.web.can_leave_registers():
                self.admit(held)
            else:  # values are seen in the order of their first uses
                self.drop(held)

    def passed(self, held: _Held, position: int) -> None:
        """Move on to the value's first use after `position`, or let it die."""
        uses = held.live.uses
        while held.at < len(uses) and uses[held.at].start <= position:
            held.since = max(held.since, uses[held.at].end)
            held.at += 1
        segments = held.live.segments
        end = segments[first_ending_after(segments, position)].end
        if held.at < len(uses) and uses[held.at].start < min(end, self.end):
            held.until = held.distance = uses[held.at].start
            if held.until % STEP == WRITE:
                self.dismiss(held)
        elif end >= self.end:
            held.until = self.end - STEP
            held.distance = self.end + held.first - self.start  # as if the block were a loop
        else:
            self.dismiss(held)

    def run(self, uses: list[Use]) -> None:
        for use in uses:
            if use.owner not in self.values:
                self.first_sight(use)
        capacity = len(self.units)
        clobbers = self.ranges.clobbers
        at = 0
        for position in range(self.start + STEP, self.end - STEP, STEP):
            first = at
            while at < len(uses) and uses[at].start < position + STEP and not uses[at].writes:
                self.admit(self.values[uses[at].owner])
                at += 1
            self.shrink(capacity, position)
            for index in range(first, at):
                self.passed(self.values[uses[index].owner], position)
            if position in clobbers:
                self.shrink(len(self.units.difference(clobbers[position])), position + 1)
            first = at
            while at < len(uses) and uses[at].start < position + STEP:
                held = self.values[uses[at].owner]
                held.stored = held.live.web.constant is not None
                held.until = position
                self.admit(held)
                at += 1
            self.shrink(capacity, position + WRITE)
            for index in range(first, at):
                self.passed(self.values[uses[index].owner], position + WRITE)


def find_holes(ranges: Ranges) -> dict[Range, list[int]]:
    """For each range, the sorted `[start, end, ...]` over which it should be out of registers."""
    layout = ranges.layout
    uses = ranges.uses
    holes: dict[Range, list[int]] = {}
    at = 0
    for block in range(len(layout.blocks)):
        end = layout.starts[block + 1]
        first = at
        while at < len(uses) and uses[at].start < end:
            at += 1
        if end - layout.starts[block] < _LONG_BLOCK:
            continue
        by_bank: dict[int, list[Use]] = {}
        for index in range(first, at):
            by_bank.setdefault(uses[index].owner.web.cls.bank, []).append(uses[index])
        for bank, found in by_bank.items():
            _Sweep(ranges, block, bank, holes).run(found)
    return holes
