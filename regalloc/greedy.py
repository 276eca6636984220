"""Give every range with uses a register.

Ranges are taken by priority: those that have no alternative, those hinted at a fixed register,
global ones from the longest, and then local ones in order, which packs a block perfectly when
nothing else is in the way. A range that finds no free register evicts lighter ones. Failing that
it waits until the others are placed, and is split to fit what they left. Its pieces start over.
A piece with no uses lives in memory, and a piece that is only one instruction's operand outweighs
everything, so this ends.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final

from regalloc.hints import Chooser
from regalloc.interface import AllocationError
from regalloc.liveness import STEP
from regalloc.occupancy import Occupancy
from regalloc.pressure import find_holes
from regalloc.ranges import INFINITE, NO_REGISTER, Range, Ranges
from regalloc.regions import Region, around_uses, block_count, memory_cost

# A queue entry is one integer: tier, rank within the tier, index of the range.
_INDEX_BITS: Final = 26
_RANK_BITS: Final = 30
_LAST_RANK: Final = (1 << _RANK_BITS) - 1
_URGENT: Final = 0
_HINTED: Final = 1
_GLOBAL: Final = 2
_LOCAL: Final = 3
_DEFERRED: Final = 4

_MOST_EVICTED: Final = 10
_MOST_EVICTIONS: Final = 6  # then a range is split rather than evicting in its turn
_HOPELESS: Final = 60  # evictions of one operand by the others of its instruction
_MOST_REGION_SPLITS: Final = 4
_MOST_CANDIDATES: Final = 32
_STEPS_PER_SPLIT: Final = 3000  # blocks times candidate registers
_REGION_STEPS_PER_INSTR: Final = 4
_REGION_STEPS_ALWAYS: Final = 120_000
# A save and a restore, less a little since later ranges get the register for nothing.
_SAVE_COST: Final = 1.9
_STATIC_COST: Final = 0.1  # of an instruction's mere presence, in calls of the function


class Greedy:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.layout = ranges.layout
        self.occupancy = Occupancy(ranges)
        self.chooser = Chooser(ranges.machine, self.occupancy)
        self.queued: list[Range] = []
        self.queue: list[int] = []
        self.idle: list[Range] = []
        self.save_weight = 0.0  # how often the registers saved so far are saved, at the least
        self.regret = 0.0  # spent on not saving one more
        self.allowance = _REGION_STEPS_ALWAYS + _REGION_STEPS_PER_INSTR * len(self.layout.block_of)

    def run(self) -> None:
        holes = find_holes(self.ranges)
        for live in self.ranges.whole:
            if holes and live in holes and self._affords(live, 2):
                self._cut_holes(live, holes[live])
            else:
                self._enqueue(live)
        while self.queue:
            self._place(self.queued[heappop(self.queue) & ((1 << _INDEX_BITS) - 1)])
        assigned: list[Range] = []
        for whole in self.ranges.whole:
            if whole.replaced:
                assigned.extend([live for live in whole.web.pieces if live.reg != NO_REGISTER])
            elif whole.reg != NO_REGISTER and whole.hints:
                assigned.append(whole)
        self.chooser.recolour(assigned)
        self.idle.sort(key=_length)
        for live in self.idle:
            self._rejoin(live)
        self.chooser.read_parts_in_place(assigned)

    def _enqueue(self, live: Range) -> None:
        if not live.uses or self._fold(live):
            self.idle.append(live)
            return
        rank = _LAST_RANK - live.size
        if not live.web.can_leave_registers():
            tier = _URGENT
            rank = live.start()
        elif live.deferred:
            tier = _DEFERRED
        elif _fixed_hint(live) != NO_REGISTER:
            tier = _HINTED
        elif live.is_local(self.layout):
            tier = _LOCAL
            rank = live.start()
        else:
            tier = _GLOBAL
        heappush(self.queue, (((tier << _RANK_BITS) | rank) << _INDEX_BITS) | len(self.queued))
        self.queued.append(live)

    def _fold(self, live: Range) -> bool:
        """Let a copy load or store the value itself, if the range is nothing but its operand."""
        use = live.uses[0]
        if not use.foldable or live.depth == 0 or not live.is_minimal():
            return False
        if use.partner is not None:
            use.partner.foldable = False
        return True

    def _affords(self, live: Range, passes: int) -> bool:
        """Charge for work on each block of the range. Past the function's allowance, only ranges
        that have uses in proportion are worked on."""
        blocks = block_count(self.layout, live)
        if blocks * passes > self.allowance and blocks > 32 + 2 * len(live.uses):
            return False
        self.allowance -= blocks * passes
        return True

    def _place(self, live: Range) -> None:
        occupancy = self.occupancy
        reg = self.chooser.choose(live)
        if live.depth == 0 and live.hints and self._split_for_hint(live, reg):
            return
        if reg != NO_REGISTER:
            if not occupancy.needs_saving(reg) or not self._avoid_saving(live):
                occupancy.assign(live, reg)
        elif live.weight >= INFINITE:
            self._force(live)
        elif live.evictions < _MOST_EVICTIONS and self._evict_for(live):
            pass
        elif not live.deferred:
            live.deferred = True
            self._enqueue(live)
        else:
            self._split(live)

    def _take(self, live: Range, reg: int, victims: list[Range]) -> None:
        for victim in victims:
            self.occupancy.release(victim)
            victim.evictions += 1
            self._enqueue(victim)
        self.occupancy.assign(live, reg)

    def _evict_for(self, live: Range) -> bool:
        """Take the register whose occupants weigh least, if that is less than the range."""
        best = NO_REGISTER
        victims: list[Range] = []
        bound = live.weight
        order = live.web.cls.order
        wanted = self.chooser.wanted(live) if live.hints else []
        for reg in wanted + order if wanted else order:
            rivals = self.occupancy.rivals(live, reg, bound, _MOST_EVICTED)
            if rivals is None:
                continue
            cost = 0.0
            for rival in rivals:
                cost += rival.weight
            if reg in wanted:
                cost *= 0.5
            if cost < bound:
                best = reg
                victims = rivals
                bound = cost
        if best == NO_REGISTER:
            return False
        self._take(live, best, victims)
        return True

    def _force(self, live: Range) -> None:
        """Place a range that cannot be split, if need be at the expense of another such."""
        if self._evict_for(live):
            return
        best = NO_REGISTER
        victims: list[Range] = []
        least = INFINITE
        order = live.web.cls.order
        for index in range(len(order)):
            # The starting point turns, so that two operands do not chase each other for ever.
            reg = order[(index + live.evictions) % len(order)]
            rivals = self.occupancy.rivals(live, reg, INFINITE * 2, self.layout.end)
            if rivals is not None:
                cost = 0.0
                for rival in rivals:
                    cost += 1 + rival.evictions if rival.weight >= INFINITE else 0.01
                if cost < least:
                    best = reg
                    victims = rivals
                    least = cost
        if best == NO_REGISTER or live.evictions > _HOPELESS:
            name = live.web.cls.name
            cause = f"needs more registers of class {name} at once than there are"
            if not live.is_minimal():
                cause = f"no register of class {name} stays free, and the class cannot be stored"
            raise AllocationError(cause, live.uses[0].instr.origin)
        self._take(live, best, victims)

    def _avoid_saving(self, live: Range) -> bool:
        """Split the range if that is cheaper than saving another preserved register for it."""
        layout = self.layout
        entry = layout.weights[0]
        # The client saves registers only on the paths that need them.
        weight = self.save_weight
        for segment in live.segments:
            block = layout.block_at(segment.start)
            while weight < entry and layout.starts[block] < segment.end:
                weight = max(weight, min(entry, layout.blocks[block].frequency))
                block += 1
        if live.weight < INFINITE:
            # One saved register may serve many ranges, so what was spent on avoiding it counts.
            spent = self._split_below(live, min(weight, 2 * weight - self.regret) * _SAVE_COST)
            if spent >= 0:
                self.regret += spent / _SAVE_COST
                return True
        self.save_weight = weight
        self.regret = 0.0
        return False

    def _split_below(self, live: Range, limit: float) -> float:
        """Split the range if that costs less than `limit`; return the cost, or else -1."""
        layout = self.layout
        web = live.web
        # Frequencies are guesses, and even cold code takes room.
        room = len(live.uses) * _STATIC_COST * layout.weights[0]
        credit = 0.0
        if web.constant is not None and _covers(live, web.constant_at):
            credit = web.load_cost(layout.weight_at(web.constant_at))
        in_memory = memory_cost(layout, live)
        for hint in live.hints:
            if hint.is_cut and not hint.arrives:
                in_memory += hint.weight
        limit += credit
        if live.is_local(layout):
            if not layout.has_call(live.uses[0].end, live.uses[-1].start):
                cost = len(live.uses) * layout.weight_at(live.start()) + room
                if cost >= limit:
                    return -1.0
                self._split_locally(live)
                return max(0.0, cost - credit)
        elif live.depth < _MOST_REGION_SPLITS and self._affords(live, 2):
            region = Region(layout, self.occupancy, live)
            bound = min(limit - room / 2, in_memory * 0.9)
            reg, cost = self._best_region(region, self._candidates(live, 3), bound)
            if reg != NO_REGISTER and self._cut_region(live, region.chosen(), reg):
                return max(0.0, cost + room / 2 - credit)
        if in_memory + room >= limit:
            return -1.0
        self._cut(live, around_uses(layout, live, True), live.is_local(layout))
        return max(0.0, in_memory + room - credit)

    def _split_for_hint(self, live: Range, chosen: int) -> bool:
        """Keep an argument or result in its fixed register on the paths where it can stay."""
        reg = _fixed_hint(live)
        if reg == NO_REGISTER or reg == chosen or live.weight >= INFINITE:
            return False
        if live.is_local(self.layout) or self.occupancy.is_free(live, reg):
            return False
        if not self._affords(live, 1):
            return False
        intervals = Region(self.layout, self.occupancy, live).around_hint(reg)
        return self._cut_region(live, intervals, reg)

    def _candidates(self, live: Range, most: int) -> list[int]:
        found = self.chooser.wanted(live)
        order = live.web.cls.order
        # The least preferred registers are the least crowded.
        for index in range(len(order) - 1, -1, -1):
            reg = order[index]
            if len(found) < most and reg not in found and not self.occupancy.needs_saving(reg):
                found.append(reg)
        return found

    def _best_region(self, region: Region, regs: list[int], bound: float) -> tuple[int, float]:
        """The register with the cheapest region, which is left as the one chosen."""
        best = NO_REGISTER
        for reg in regs:
            cost = region.cost_in(reg, bound)
            if cost < bound:
                best = reg
                bound = cost * 0.999
        if best != NO_REGISTER and best != regs[-1]:
            region.cost_in(best, INFINITE)
        return best, bound

    def _cut_region(self, live: Range, intervals: list[int], reg: int) -> bool:
        if not intervals:
            return False
        for piece in self.ranges.cut(live, intervals, True):
            if piece.inside:
                self.occupancy.assign(piece, reg)
            else:
                self._enqueue(piece)
        return True

    def _cut(self, live: Range, intervals: list[int], connect: bool) -> None:
        for piece in self.ranges.cut(live, intervals, connect):
            self._enqueue(piece)

    def _cut_holes(self, live: Range, holes: list[int]) -> None:
        for piece in self.ranges.cut(live, holes, True):
            if piece.uses and not piece.is_local(self.layout):
                # What lies between two holes, with no use, may as well stay in memory.
                region = Region(self.layout, self.occupancy, piece)
                region.cost_of_core(0.0)
                self._cut(piece, region.core(), True)
            else:
                self._enqueue(piece)

    def _split(self, live: Range) -> None:
        if live.is_local(self.layout):
            self._split_locally(live)
            return
        most = _STEPS_PER_SPLIT // block_count(self.layout, live)
        candidates = self._candidates(live, max(2, min(most, _MOST_CANDIDATES)))
        if live.depth < _MOST_REGION_SPLITS and self._affords(live, 1 + len(candidates) // 4):
            region = Region(self.layout, self.occupancy, live)
            core_cost = region.cost_of_core(live.weight)
            core = region.core()
            in_memory = memory_cost(self.layout, live)
            reg, cost = self._best_region(region, candidates, in_memory)
            # The dense core may be heavy enough to evict what the whole range could not.
            if core_cost * 1.5 < cost and _total_length(core) * 4 <= live.size * 3:
                self._cut(live, core, True)
                return
            if reg != NO_REGISTER and self._cut_region(live, region.chosen(), reg):
                return
        self._cut(live, around_uses(self.layout, live, False), False)

    def _reach(self, live: Range, start: int, end: int) -> int:
        """How far from `start` the best register is free."""
        furthest = start
        for reg in live.web.cls.order:
            if not self.occupancy.needs_saving(reg):
                furthest = max(furthest, self.occupancy.free_until(reg, start, end))
                if furthest == end:
                    break
        return furthest

    def _split_locally(self, live: Range) -> None:
        intervals = around_uses(self.layout, live, False)
        if len(intervals) > 2 or intervals[0] > live.start() or intervals[1] < live.end():
            self._cut(live, intervals, True)
            return
        start = live.start()
        end = live.end()
        # One copy to a register that is free for the rest beats a store and a load.
        handover = self._reach(live, start, end) & -STEP
        if live.depth < _MOST_REGION_SPLITS and live.web.constant is None:
            if start < handover < end and self._reach(live, handover, end) == end:
                self._cut(live, [start, handover], True)
                return
        gaps: list[int] = []
        blocked: list[int] = []
        covered = live.uses[0].end
        for index in range(1, len(live.uses)):
            use = live.uses[index]
            if use.start != live.uses[index - 1].start:
                gaps.append(covered)
                gaps.append(use.start)
                if covered < use.start and self._reach(live, covered, use.start) < use.start:
                    blocked.append(covered)
                    blocked.append(use.start)
            covered = max(covered, use.end)
        gaps = blocked or gaps
        total = _total_length(gaps)
        intervals = [start]
        for i in range(0, len(gaps), 2):
            if (gaps[i + 1] - gaps[i]) * len(gaps) >= 2 * total:  # no shorter than the mean
                intervals.append(gaps[i])
                intervals.append(gaps[i + 1])
        intervals.append(end)
        self._cut(live, intervals, True)

    def _rejoin(self, live: Range) -> None:
        """Leave a value in its register over a stretch with no uses, if that stayed free."""
        reg = NO_REGISTER
        needed = len(live.uses) > 0
        for hint in live.hints:
            if hint.is_cut:
                theirs = hint.other.owner.reg
                if theirs == NO_REGISTER or (hint.arrives and reg != NO_REGISTER and reg != theirs):
                    return
                if hint.arrives:
                    reg = theirs
                else:
                    needed = True
        if needed and reg != NO_REGISTER and self.occupancy.is_free(live, reg):
            self.occupancy.assign(live, reg)


def _length(live: Range) -> int:
    return live.size


def _total_length(intervals: list[int]) -> int:
    total = 0
    for i in range(0, len(intervals), 2):
        total += intervals[i + 1] - intervals[i]
    return total


def _covers(live: Range, position: int) -> bool:
    for segment in live.segments:
        if segment.start <= position < segment.end:
            return True
    return False


def _fixed_hint(live: Range) -> int:
    """The physical register of the range's class that it is most often copied from or to."""
    best = NO_REGISTER
    weight = 0.0
    for hint in live.hints:
        other = hint.other.owner
        if other.fixed and hint.weight > weight and live.web.cls.has[other.reg]:
            best = other.reg
            weight = hint.weight
    return best
