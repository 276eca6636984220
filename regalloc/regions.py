"""Find the part of a global range that is worth keeping in a register.

Each question is answered with the intervals to cut out, `[start, end, ...]`, and changes nothing.
"""

from __future__ import annotations

from typing import Final

from regalloc.liveness import STEP, WRITE, Layout
from regalloc.occupancy import Occupancy
from regalloc.placement import Network, Span
from regalloc.ranges import INFINITE, Range

# Among equal choices, hold the register for less long.
_TIE_BREAK: Final = 1e-4


def block_count(layout: Layout, live: Range) -> int:
    count = 0
    for segment in live.segments:
        count += layout.block_at(segment.end - 1) - layout.block_at(segment.start) + 1
    return count


def around_uses(layout: Layout, live: Range, at_calls: bool) -> list[int]:
    """From the first use to the last in each block, broken at calls if asked or if free."""
    intervals: list[int] = []
    block = -1
    written = False
    for index, use in enumerate(live.uses):
        here = layout.block_at(use.start)
        joins = here == block and use.start % STEP != WRITE
        if joins and layout.has_call(intervals[-1], use.start):
            folds = use.is_copy_anyway or live.uses[index - 1].is_copy_anyway
            joins = not at_calls and (written or not folds)
        if joins:
            intervals[-1] = max(intervals[-1], use.end)
            written = written or use.writes
        else:
            intervals.append(use.start)
            intervals.append(use.end)
            block = here
            written = use.writes
    return intervals


def memory_cost(layout: Layout, live: Range) -> float:
    """The cost of holding the range in registers only around each block's uses."""
    web = live.web
    cost = 0.0
    block = -1
    previous = 0
    for use in live.uses:
        here = layout.block_at(use.start)
        if use.writes:
            cost += layout.weights[here] * use.share()
        elif here != block or layout.has_call(previous, use.start):
            cost += web.load_cost(layout.weights[here]) * use.share()
        block = here
        previous = use.start
    return cost


class Region:
    """A range's spans, ready to be priced for one register after another."""

    def __init__(self, layout: Layout, occupancy: Occupancy, live: Range) -> None:
        self.layout = layout
        self.occupancy = occupancy
        self.live = live
        self.network = Network(layout)
        for segment in live.segments:
            self.network.add(segment.start, segment.end)
        self.network.plan()
        self.spans = self.network.spans
        uses = live.uses
        at = 0
        for span in self.spans:
            span.first_use = at
            while at < len(uses) and uses[at].start < span.end:
                span.writes = span.writes or uses[at].writes
                at += 1
            span.last_use = at
            span.continues = span.continues or span.end % STEP == 0

    def _probe(self, reg: int) -> None:
        """Find where the register is taken in each span, and keep it off the bundles there."""
        occupancy = self.occupancy
        self.network.reset()
        limit = self.live.end()
        taken = -1
        for span in self.spans:
            if taken < span.start:
                taken = occupancy.free_until(reg, span.start, limit)
            if taken >= span.end:
                span.free_until = span.end
                span.free_since = span.start
                continue
            span.free_until = taken
            span.free_since = occupancy.free_since(reg, span.start, span.end)
            if span.entry is not None and taken < span.start + STEP:
                span.entry.yes = INFINITE
            if span.exit is not None and span.free_since > span.end - STEP:
                span.exit.yes = INFINITE

    def _price_free(self, span: Span) -> None:
        web = self.live.web
        load = web.load_cost(span.weight)
        store = web.store_cost(span.weight) if span.continues else 0.0
        rent = span.weight * _TIE_BREAK
        if span.first_use == span.last_use:
            span.price(0.0, load + rent, store + rent, rent)
            return
        first = self.live.uses[span.first_use]
        if first.start % STEP == WRITE:
            load = 0.0
        elif span.last_use == span.first_use + 1 and first.is_copy_anyway:
            span.price(load * first.share(), load, store, 0.0)
            return
        span.price(load + (store if span.writes else 0.0), load, store, 0.0)

    def _price_contested(self, span: Span) -> None:
        web = self.live.web
        load = web.load_cost(span.weight)
        store = web.store_cost(span.weight)
        rent = span.weight * _TIE_BREAK
        if span.first_use == span.last_use:
            span.price(0.0, load + rent, store + rent, store + load + 2 * rent)
            return
        first = self.live.uses[span.first_use]
        last = self.live.uses[span.last_use - 1]
        arrive = 0.0 if first.start % STEP == WRITE else load * first.share()
        depart = store if span.continues and span.writes else 0.0
        # Uses that the register cannot serve need another, with a move to it or from it.
        head = self._head_end(span)
        tail = self._tail_start(span)
        enter = store + rent + (arrive if head <= first.start else 0.0)
        if first.start < head <= last.start:
            enter += load * 0.5
        leave = arrive + rent + (load + (store if span.writes else 0.0) if tail > last.start else 0)
        if first.start < tail <= last.start:
            leave += span.weight
        both = store + load + 2 * rent
        if head <= first.start and tail > last.start:
            both += arrive
        span.price(arrive + depart, leave, enter + depart, both)

    def _head_end(self, span: Span) -> int:
        """How far a value that enters in the register keeps it: to its last use in time."""
        limit = span.free_until
        if span.exit is not None:
            limit = min(limit, span.end - STEP)
        end = span.start + STEP
        uses = self.live.uses
        for index in range(span.first_use, span.last_use):
            after = min((uses[index].start | 3) + 1, span.end)
            if after > limit:
                break
            end = after
        return min(end, span.end)

    def _tail_start(self, span: Span) -> int:
        """From where a value that leaves in the register has it: its first use in time."""
        uses = self.live.uses
        for index in range(span.first_use, span.last_use):
            if uses[index].start >= span.free_since:
                return uses[index].start
        return max(span.start, span.end - STEP)

    def cost_in(self, reg: int, to_beat: float) -> float:
        """The cost of the best region that the register is free for, with the rest in memory."""
        self._probe(reg)
        least = 0.0
        for span in self.spans:
            if span.free_until == span.end:
                self._price_free(span)
            else:
                self._price_contested(span)
            best = span.no_no
            may_enter = span.entry is not None and span.entry.yes < INFINITE
            if may_enter:
                best = min(best, span.yes_no)
            if span.exit is not None and span.exit.yes < INFINITE:
                best = min(best, min(span.no_yes, span.yes_yes) if may_enter else span.no_yes)
            least += best
            if least >= to_beat:
                return INFINITE
        return self.network.solve()

    def chosen(self) -> list[int]:
        """The region that `cost_in` last found."""
        intervals: list[int] = []
        for span in self.spans:
            enters = span.enters()
            leaves = span.leaves()
            if enters and leaves and span.free_until == span.end:
                _add(intervals, span.start, span.end)
                continue
            if enters:
                _add(intervals, span.start, self._head_end(span))
            if leaves:
                _add(intervals, self._tail_start(span), span.end)
        return intervals

    def cost_of_core(self, rent: float) -> float:
        """The cost of keeping only what earns `rent` for each position, were a register free."""
        self.network.reset()
        for span in self.spans:
            self._price_free(span)
            whole = rent * (span.end - span.start)
            span.yes_yes += whole
            if span.first_use < span.last_use:
                head = rent * (self.live.uses[span.first_use].start - span.start)
                tail = rent * max(0, span.end - self.live.uses[span.last_use - 1].end)
                span.no_no += whole - head - tail
                span.no_yes += whole - head
                span.yes_no += whole - tail
        self.network.solve()
        cost = 0.0
        for span in self.spans:
            self._price_free(span)
            cost += span.cost()
        return cost

    def core(self) -> list[int]:
        """The region that `cost_of_core` last found. It has all the uses."""
        intervals: list[int] = []
        for span in self.spans:
            enters = span.enters()
            leaves = span.leaves()
            if span.first_use < span.last_use:
                start = span.start if enters else self.live.uses[span.first_use].start
                end = span.end if leaves else 0
                for index in range(span.first_use, span.last_use):
                    end = max(end, min(span.end, self.live.uses[index].end))
                _add(intervals, start, end)
            elif enters or leaves:
                start = span.start if enters else max(span.start, span.end - STEP)
                _add(intervals, start, span.end if leaves else min(span.end, span.start + STEP))
        return intervals

    def around_hint(self, reg: int) -> list[int]:
        """The region in which the fixed register that the range is copied from or to should hold
        it, so that the copies move to colder places. Empty if there is none."""
        self._probe(reg)
        hints = [hint for hint in self.live.hints if hint.other.owner.reg == reg]
        saved_at: dict[int, float] = {}
        before = 0.0
        for hint in hints:
            index = _span_at(self.spans, hint.position)
            saved_at[index] = saved_at.get(index, 0.0) + hint.weight
            before += hint.weight
        for index, span in enumerate(self.spans):
            copies = saved_at.get(index, 0.0)
            move = span.weight + copies
            rent = span.weight * _TIE_BREAK
            if span.free_until < span.end:
                span.price(copies, move + rent, move + rent, move + span.weight + 2 * rent)
            else:
                leave = rent if span.entry is None else move + rent
                enter = rent if span.exit is None else move + rent
                span.price(copies, leave, enter, rent)
        intervals: list[int] = []
        if self.network.solve() > before * 0.97:
            return intervals
        for span in self.spans:
            enters = span.enters()
            leaves = span.leaves()
            if not enters and not leaves:
                continue
            throughout = (enters or span.entry is None) and (leaves or span.exit is None)
            if throughout and span.free_until == span.end:
                _add(intervals, span.start, span.end)
                continue
            if enters:
                _add(intervals, span.start, min(span.end, span.start + STEP))
            if leaves:
                _add(intervals, max(span.start, span.end - STEP), span.end)
        return intervals


def _add(intervals: list[int], start: int, end: int) -> None:
    if intervals and intervals[-1] >= start:
        intervals[-1] = end
    else:
        intervals.append(start)
        intervals.append(end)


def _span_at(spans: list[Span], position: int) -> int:
    low = 0
    high = len(spans) - 1
    while low < high:
        middle = (low + high) >> 1
        if spans[middle].end <= position:
            low = middle + 1
        else:
            high = middle
    return low
