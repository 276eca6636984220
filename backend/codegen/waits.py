"""Wait for memory, on a machine whose accesses complete some time after they start.

Requires physical registers. Leaves a wait before anything that touches a register that a load has
yet to fill, for no more of the accesses than that takes, and after each volatile access, which also
gets the target's variant for such. A caller may have accesses in flight, so a function starts with
the ABI's wait, and it leaves none of its own in flight at a call, a return or a barrier.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg, same_value
from backend.target.context import Context
from backend.target.target_info import TargetInfo
from isa.model import Counter, Register
from isa.model.waits import wait_instructions, waited

_ANY: Final = -1  # stands among the register units for the access itself
_UNORDERED: Final = -1  # the age of an access that only a count of 0 completes

# By counter, and last for the accesses that only the ABI's wait completes. For each register unit
# in flight it has an age: how many ordered accesses have surely started since.
_Flight = list[dict[int, int]]


def _units(registers: list[Register]) -> list[int]:
    return [unit for register in registers for unit in register.units]


class _Waits:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.target = target = target_info.target
        self.counters = target.waits.counters
        self.barriers = [] if target.lanes is None else target.lanes.barriers
        self.whole = target_info.abi.wait

    def is_whole_wait(self, instr: MachineInstr) -> bool:
        if self.whole is None or instr.desc is not self.whole[0]:
            return False
        return all(same_value(a, b) for a, b in zip(instr.ops, self.whole[1], strict=True))

    def whole_wait(self, line: int) -> list[MachineInstr]:
        whole = self.whole
        return [] if whole is None else [MachineInstr(whole[0], whole[1].copy(), line)]

    def _counted_by(self, instr: MachineInstr) -> int:
        """A mask of places in a `_Flight`."""
        desc = instr.desc
        if desc.counters or not (desc.loads or desc.stores) or self.whole is None:
            return desc.counters
        return 1 << len(self.counters)

    def _needs(self, instr: MachineInstr, flight: _Flight) -> dict[int, int]:
        """By place in a `_Flight`: the count that an instruction must wait for."""
        desc, counts = instr.desc, dict[int, int]()
        if instr.flags & (mir.CALL | mir.RETURN) or desc.index == mir.ASM or desc in self.barriers:
            return {place: 0 for place, ages in enumerate(flight) if ages}
        read, written = _units(instr.uses()), _units(instr.defs())
        for place, ages in enumerate(flight):
            follows = (desc.counters & ~desc.unordered) >> place & 1
            met = [ages[unit] for unit in read if unit in ages]
            met += [ages[u] for u in written if u in ages and not (follows and ages[u] >= 0)]
            if met:
                counts[place] = max(min(met), 0)
        return counts

    def _add(self, wait: MachineInstr, flight: _Flight, out: list[MachineInstr]) -> None:
        if not (out and out[-1].desc is wait.desc and _same_operands(out[-1], wait)):
            out.append(wait)
        if self.is_whole_wait(wait):
            for ages in flight:
                ages.clear()
        for counter, count in waited(self.target, wait.desc, wait.ops).items():
            ages = flight[counter.index]
            flight[counter.index] = {u: age for u, age in ages.items() if count and age < count}

    def _wait(
        self, counts: dict[int, int], line: int, flight: _Flight, out: list[MachineInstr]
    ) -> None:
        if len(self.counters) in counts:
            waits = self.whole_wait(line)
        else:
            wanted: dict[Counter, int] = {self.counters[at]: n for at, n in counts.items()}
            made = wait_instructions(self.target, wanted)
            waits = [MachineInstr(desc, values, line) for desc, values in made]
        for wait in waits:
            self._add(wait, flight, out)

    def _start(self, instr: MachineInstr, places: list[int], flight: _Flight) -> None:
        desc = instr.desc
        for place in places:
            ages, age = flight[place], _UNORDERED
            if (desc.counters & ~desc.unordered) >> place & 1:
                most, age = self.counters[place].most, 0
                for unit in ages:
                    ages[unit] += 0 <= ages[unit] < most
            for unit in [_ANY, *_units(instr.defs())]:
                ages[unit] = min(age, ages.get(unit, age))

    def walk(self, block: MachineBlock, arriving: _Flight, out: list[MachineInstr]) -> _Flight:
        flight = [ages.copy() for ages in arriving]
        for instr in block.instrs:
            if self.is_whole_wait(instr) or waited(self.target, instr.desc, instr.ops):
                self._add(instr, flight, out)
                continue
            if any(flight):
                self._wait(self._needs(instr, flight), instr.line, flight, out)
            out.append(instr)
            counted = self._counted_by(instr)
            places = [place for place in range(len(flight)) if counted >> place & 1]
            self._start(instr, places, flight)
            if instr.flags & mir.VOLATILE and (instr.desc.loads or instr.desc.stores):
                self._wait(dict.fromkeys(places, 0), instr.line, flight, out)
        return flight


def _same_operands(a: MachineInstr, b: MachineInstr) -> bool:
    return all(same_value(x, y) for x, y in zip(a.ops, b.ops, strict=True))


def _merge(flight: _Flight, into: _Flight) -> bool:
    changed = False
    for ages, known in zip(flight, into, strict=True):
        for unit, age in ages.items():
            if unit not in known or age < known[unit]:
                known[unit], changed = age, True
    return changed


def insert_waits(function: MachineFunction, context: Context) -> None:
    target_info, blocks = context.target_info, function.blocks
    for block in blocks if target_info.coherent else []:
        for instr in block.instrs:
            if instr.flags & mir.VOLATILE:
                instr.desc = target_info.coherent.get(instr.desc.name, instr.desc)
    if target_info.abi.wait is None and not context.target.waits.counters:
        return
    waits = _Waits(target_info)
    cfg.number(function)
    if function.kernel is None and not any(map(waits.is_whole_wait, blocks[0].instrs[:1])):
        blocks[0].instrs[:0] = waits.whole_wait(0)
    arriving: list[_Flight] = [[{} for _ in range(len(waits.counters) + 1)] for _ in blocks]
    pending = blocks[::-1]
    while pending:
        block = pending.pop()
        flight = waits.walk(block, arriving[block.index], [])
        pending += [succ for succ in block.succs if _merge(flight, arriving[succ.index])]
    for block in blocks:
        out: list[MachineInstr] = []
        waits.walk(block, arriving[block.index], out)
        block.instrs = out
