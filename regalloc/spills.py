"""Place the stores of the webs that are in memory somewhere, and give them slots.

Requires every range to be assigned or left in memory. A slot must be up to date wherever its web
leaves the registers. Definitions make it stale and reloads find it fresh, so the stores are the
cheapest cut between the two: after a cold definition, or on the way out of a hot loop.
"""

from __future__ import annotations

from heapq import heappop, heappush

from regalloc.liveness import STEP, WRITE, Layout
from regalloc.placement import Network
from regalloc.ranges import NO_REGISTER, Segment, Use, Web, first_ending_after


class Store:
    def __init__(self, position: int, reg: int) -> None:
        self.position = position
        self.reg = reg


def _start(segment: Segment) -> int:
    return segment.start


def _use_start(use: Use) -> int:
    return use.start


def place_stores(layout: Layout, web: Web) -> list[Store]:
    held: list[Segment] = []
    defs: list[Use] = []
    spilled_at: set[int] = set()
    for piece in web.pieces:
        if not piece.replaced and piece.reg != NO_REGISTER:
            held.extend(piece.segments)
            defs.extend([use for use in piece.uses if use.writes])
            for hint in piece.hints:
                if hint.is_cut and not hint.arrives and hint.other.owner.reg == NO_REGISTER:
                    spilled_at.add(hint.other.position)
    stores: list[Store] = []
    if not spilled_at:
        return stores
    held.sort(key=_start)
    defs.sort(key=_use_start)
    network = Network(layout)
    start = held[0].start
    for index, segment in enumerate(held):
        following = held[index + 1].start if index + 1 < len(held) else -1
        if following != segment.end or following % STEP == WRITE:
            network.add(start, segment.end)
            start = following
    network.plan()
    at = 0
    for span in network.spans:  # "yes" is a fresh slot
        while at < len(defs) and defs[at].start < span.end:
            span.writes = True
            at += 1
        span.last_use = at
        span.continues = span.end in spilled_at
        from_stale = span.weight if span.writes or span.entry is not None else 0.0
        from_fresh = span.weight if span.writes else 0.0
        if span.continues:
            span.price(from_stale, from_stale, from_fresh, from_fresh)
        else:
            span.price(0.0, from_stale, 0.0, from_fresh)
    network.solve()
    for span in network.spans:
        if span.continues or span.leaves():
            if span.writes:
                last = defs[span.last_use - 1]
                stores.append(Store(last.end, last.owner.reg))
            elif span.entry is not None and not span.enters():
                reg = held[first_ending_after(held, span.start)].owner.reg
                stores.append(Store(span.start + STEP, reg))
    return stores


def assign_slots(spilled: list[Web]) -> list[int]:
    """Give each web a slot, reusing those of webs that have ended; return sizes."""
    sizes: list[int] = []
    busy: dict[int, list[tuple[int, int]]] = {}  # by size, a heap of (end, slot)
    for web in sorted(spilled, key=_web_start):
        size = web.cls.spill_bytes
        heap = busy.setdefault(size, [])
        if heap and heap[0][0] <= web.start:
            web.slot = heappop(heap)[1]
        else:
            web.slot = len(sizes)
            sizes.append(size)
        heappush(heap, (web.end, web.slot))
    return sizes


def _web_start(web: Web) -> int:
    return web.start
