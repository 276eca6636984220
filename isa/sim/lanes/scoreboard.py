"""Check that a wave waits where the target's `waits` say that it must.

The simulator completes every access at once, so code that waits too little would otherwise give
the right answer here and a wrong one on hardware.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from isa.model import Counter, Hazard, Target, waits
from isa.sim.engine.groups import Group
from isa.sim.engine.memory import Trap


class Usage:
    """What one instruction does that the checks look at. Sets of registers are masks of units."""

    def __init__(self, group: Group) -> None:
        target, instr, values = group.target, group.members[0].instr, group.members[0].values
        self.instr = instr
        self.read = waits.units_read(instr, values)
        self.written = waits.units_written(instr, values)
        self.touched = self.read | self.written
        self.waited = waits.waited(target, instr, values)
        self.states = waits.states_of(target, instr, values)
        self.counters = [one for one in target.waits.counters if instr.counters >> one.index & 1]
        hazards = target.waits.hazards
        self.opens = [(it, units) for it in hazards if (units := waits.opened(it, instr, values))]
        self.ends = {it: units for it in hazards if (units := waits.endangered(it, instr, values))}


class _Load(NamedTuple):
    units: int
    counter: Counter
    number: int | None  # among the counter's ordered accesses
    address: int


class _Opened(NamedTuple):
    hazard: Hazard
    units: int
    since: int
    address: int


class Scoreboard:
    """One wave's accesses in flight and hazards. `place` describes an instruction's address."""

    def __init__(self, target: Target, place: Callable[[int], str]) -> None:
        self.target = target
        self.place = place
        self.forbidden = 0  # the registers that the kernel has not asked for
        self._loads: list[_Load] = []
        self._awaited = 0  # their registers
        self._started = [0] * len(target.waits.counters)  # ordered accesses
        self._clock = 0  # in wait states
        self._opened: list[_Opened] = []
        self._run = self._run_read = self._run_written = 0  # of instructions that may be replayed

    def check(self, usage: Usage) -> None:
        """Before an instruction runs."""
        if usage.touched & self._awaited:
            self._check_loads(usage)
        if usage.ends:
            self._check_hazards(usage)
        if usage.instr.replayed & self._run and self._run_written:
            both = (self._run_read | usage.read) & (self._run_written | usage.written)
            if both:
                raise Trap(
                    f"{self._name(both)} is both read and written in a run of instructions "
                    "that may be replayed"
                )
        if usage.touched & self.forbidden:
            name = self._name(usage.touched & self.forbidden)
            raise Trap(f"{name} is past the registers that the kernel's descriptor asks for")

    def record(self, usage: Usage, address: int) -> None:
        """After it has run."""
        self._clock += usage.states
        if usage.opens:
            self._opened = [it for it in self._opened if self._clock - it.since < it.hazard.states]
            self._opened += [_Opened(*opened, self._clock, address) for opened in usage.opens]
        if usage.waited:
            self._loads = [it for it in self._loads if not self._completes(it, usage.waited)]
            self._awaited = 0
            for load in self._loads:
                self._awaited |= load.units
        for counter in usage.counters:
            self._start(usage, counter, address)
        replayed = usage.instr.replayed
        if replayed:
            if not replayed & self._run:
                self._run_read = self._run_written = 0
            self._run_read |= usage.read
            self._run_written |= usage.written
        self._run = replayed

    def _start(self, usage: Usage, counter: Counter, address: int) -> None:
        number = None
        if not usage.instr.unordered >> counter.index & 1:
            number = self._started[counter.index] = self._started[counter.index] + 1
        if usage.written:
            if usage.written & self._awaited:  # this one completes later, and stands for both
                kept = [it for it in self._loads if it[:2] != (usage.written, counter)]
                self._loads = kept
            self._loads.append(_Load(usage.written, counter, number, address))
            self._awaited |= usage.written

    def _completes(self, load: _Load, waited: dict[Counter, int]) -> bool:
        count = waited.get(load.counter)
        later = 0 if load.number is None else self._started[load.counter.index] - load.number
        return count is not None and count <= later

    def _check_loads(self, usage: Usage) -> None:
        ordered = usage.instr.counters & ~usage.instr.unordered
        for load in self._loads:
            follows = load.number is not None and ordered >> load.counter.index & 1
            used = load.units & (usage.read if follows else usage.touched)
            if used:
                raise Trap(
                    f"{self._name(used)} is used with no wait on {load.counter.name} "
                    f"for its load at {self.place(load.address)}"
                )

    def _check_hazards(self, usage: Usage) -> None:
        for hazard, units, since, address in self._opened:
            used, states = units & usage.ends.get(hazard, 0), self._clock - since
            if used and states < hazard.states:
                first, second = ("read", "written") if hazard.overwrites else ("written", "read")
                raise Trap(
                    f"the hazard '{hazard.name}': {self._name(used)} is {second} after {states} of "
                    f"{hazard.states} wait states since it was {first} at {self.place(address)}"
                )

    def _name(self, units: int) -> str:
        return self.target.registers[(units & -units).bit_length() - 1].name
