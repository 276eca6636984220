"""Choose among free registers so that copies vanish, and mend that choice afterwards."""

from __future__ import annotations

from typing import Final

from regalloc.machine import Machine
from regalloc.occupancy import Occupancy
from regalloc.ranges import INFINITE, NO_REGISTER, Hint, Range, first_ending_after

_CHAIN_DEPTH: Final = 2  # how many unassigned ranges a hint is followed through
_CHAIN_FANOUT: Final = 6
_MOST_RECOLOURED: Final = 8
_MOST_DISPLACED: Final = 3
_MOST_PIECES: Final = 200  # a range with more hints and segments is too slow to move


class Chooser:
    def __init__(self, machine: Machine, occupancy: Occupancy) -> None:
        self.machine = machine
        self.occupancy = occupancy

    def matching(self, hint: Hint, theirs: int) -> int:
        """The register for the hint's owner that agrees with `theirs` at the other end."""
        parts = self.machine.parts
        if hint.part >= 0:
            for whole in self.machine.wholes[theirs]:
                if hint.owner.web.cls.has[whole] and parts[whole][hint.part] == theirs:
                    return whole
            return NO_REGISTER
        if hint.other.part >= 0:
            return parts[theirs][hint.other.part] if parts[theirs] else NO_REGISTER
        return theirs

    def _tally(self, live: Range, arrived_by: Hint | None, depth: int) -> dict[int, float]:
        scores: dict[int, float] = {}
        has = live.web.cls.has
        followed = 0
        for hint in live.hints:
            if hint is arrived_by:
                continue
            other = hint.other.owner
            if other.reg != NO_REGISTER:
                reg = self.matching(hint, other.reg)
                if reg != NO_REGISTER and has[reg]:
                    scores[reg] = scores.get(reg, 0.0) + hint.weight
            elif depth > 0 and 1 < len(other.hints) <= _CHAIN_FANOUT and followed < _CHAIN_FANOUT:
                followed += 1
                for theirs, score in self._tally(other, hint.other, depth - 1).items():
                    reg = self.matching(hint, theirs)
                    if reg != NO_REGISTER and has[reg]:
                        scores[reg] = scores.get(reg, 0.0) + 0.5 * min(score, hint.weight)
        return scores

    def wanted(self, live: Range) -> list[int]:
        """The registers that would save copies, best first."""
        scores = self._tally(live, None, _CHAIN_DEPTH)
        if len(scores) < 2:
            return list(scores)
        return [reg for _, reg in sorted([(-score, reg) for reg, score in scores.items()])]

    def choose(self, live: Range) -> int:
        """The best free register. One that needs saving comes last."""
        occupancy = self.occupancy
        if live.hints:
            for reg in self.wanted(live):
                if not occupancy.needs_saving(reg) and occupancy.is_free(live, reg):
                    return reg
            reg = self._with_room_for_whole(live)
            if reg != NO_REGISTER:
                return reg
        costly = NO_REGISTER
        for reg in live.web.cls.order:
            if not occupancy.needs_saving(reg):
                if occupancy.is_free(live, reg):
                    return reg
            elif costly == NO_REGISTER and occupancy.is_free(live, reg):
                costly = reg
        return costly

    def _with_room_for_whole(self, live: Range) -> int:
        """A part of a register that is free for the unassigned tuple that this range belongs in."""
        occupancy = self.occupancy
        for hint in live.hints:
            whole = hint.other.owner
            if hint.other.part >= 0 and whole.reg == NO_REGISTER:
                for pair in whole.web.cls.order:
                    reg = self.matching(hint, pair)
                    if reg == NO_REGISTER or not live.web.cls.has[reg]:
                        continue
                    if not occupancy.needs_saving(pair) and occupancy.is_free(live, reg):
                        if occupancy.is_free(whole, pair):
                            return reg
                break
        return NO_REGISTER

    def _agrees(self, hint: Hint) -> bool:
        theirs = hint.other.owner.reg
        return theirs != NO_REGISTER and self.matching(hint, theirs) == hint.owner.reg

    def saved(self, live: Range) -> float:
        """The weight of the copies that the range's present register removes."""
        total = 0.0
        for hint in live.hints:
            if self._agrees(hint):
                total += hint.weight
        return total

    def recolour(self, assigned: list[Range]) -> None:
        """Mend broken hints, hottest first, by moving ranges to other registers."""
        broken: list[Hint] = []
        for live in assigned:
            if _is_movable(live):
                for hint in live.hints:
                    if hint.other.owner.reg != NO_REGISTER and not self._agrees(hint):
                        broken.append(hint)
        broken.sort(key=_coldness)
        for hint in broken:
            live = hint.owner
            reg = self.matching(hint, hint.other.owner.reg)
            if reg == NO_REGISTER or reg == live.reg or self.occupancy.needs_saving(reg):
                continue
            if not self._try_move([live], reg):
                group = self._same_colour(live)
                if len(group) > 1:
                    self._try_move(group, reg)

    def read_parts_in_place(self, assigned: list[Range]) -> None:
        """Let a copy of a tuple's part be that part, where the tuple outlives it. The two share
        units, so nothing may be assigned or moved afterwards."""
        for live in assigned:
            if live.depth > 0 or live.web.def_count != 1 or self.machine.parts[live.reg]:
                continue
            for hint in live.hints:
                whole = hint.other.owner
                is_extract = hint.other.part >= 0 and hint.position > hint.other.position
                if not is_extract or whole.reg == NO_REGISTER or not _is_movable(whole):
                    continue
                reg = self.matching(hint, whole.reg)
                if live.web.cls.has[reg] and hint.weight > self.saved(live):
                    if whole.web.constant is None and _is_shadowed(live, whole):
                        self.occupancy.release(live)
                        live.reg = reg
                break

    def _same_colour(self, live: Range) -> list[Range]:
        group = [live]
        at = 0
        while at < len(group):
            for hint in group[at].hints:
                other = hint.other.owner
                if other.reg == live.reg and _is_movable(other):
                    if len(group) < _MOST_RECOLOURED and other not in group:
                        group.append(other)
            at += 1
        return group

    def _try_move(self, group: list[Range], reg: int) -> bool:
        """Give the group `reg`, and what is in the way other registers, if that saves copies."""
        occupancy = self.occupancy
        moved = list(group)
        for live in group:
            if not live.web.cls.has[reg]:
                return False
            rivals = occupancy.rivals(live, reg, INFINITE * 2, _MOST_DISPLACED)
            if rivals is None:
                return False
            for rival in rivals:
                if not _is_movable(rival):
                    return False
                if rival not in moved:
                    moved.append(rival)
        before = [live.reg for live in moved]
        lost = 0.0
        for live in moved:
            lost += self.saved(live)
            occupancy.release(live)
        gained = 0.0
        for index, live in enumerate(moved):
            target = reg if index < len(group) else self.choose(live)
            if target == NO_REGISTER or occupancy.needs_saving(target):
                gained = 0.0
                break
            occupancy.assign(live, target)
            gained += self.saved(live)
        if gained > lost * 1.0001:
            return True
        for live in moved:
            if live.reg != NO_REGISTER:
                occupancy.release(live)
        for index, live in enumerate(moved):
            occupancy.assign(live, before[index])
        return False


def _is_shadowed(part: Range, whole: Range) -> bool:
    """Whether `whole` keeps one value in its register for all the life of `part`."""
    for segment in part.segments:
        at = first_ending_after(whole.segments, segment.start)
        if at == len(whole.segments):
            return False
        if whole.segments[at].start > segment.start or whole.segments[at].end < segment.end:
            return False
    for use in whole.uses:
        if use.writes:
            at = first_ending_after(part.segments, use.start)
            if at < len(part.segments) and part.segments[at].start < use.end:
                return False
    return True


def _is_movable(live: Range) -> bool:
    return not live.fixed and len(live.hints) + len(live.segments) <= _MOST_PIECES


def _coldness(hint: Hint) -> float:
    return -hint.weight
