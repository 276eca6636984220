"""Facts that follow from a register file alone, worked out once for each file."""

from __future__ import annotations

from functools import lru_cache
from typing import Final

from regalloc.interface import COPY, Instr, RegisterFile

# Coalescing into a smaller class than this would constrain more than the copy costs.
_ROOMY_CLASS: Final = 6


class Class:
    """A register class, with constant-time membership."""

    def __init__(self, file: RegisterFile, index: int) -> None:
        described = file.classes[index]
        self.name = described.name
        self.order = described.order
        self.spill_bytes = described.spill_bytes
        self.members = frozenset(self.order)
        self.has = [reg in self.members for reg in range(len(file.units))]
        self.units = frozenset([unit for reg in self.order for unit in file.units[reg]])
        self.width = len(file.units[self.order[0]]) if self.order else 1
        self.bank = index  # classes that compete for units share a bank


class Machine:
    def __init__(self, file: RegisterFile) -> None:
        self.physical = len(file.units)
        self.parts = file.parts
        self.classes = [Class(file, index) for index in range(len(file.classes))]
        for cls in self.classes:
            for other in self.classes:
                if other.bank != cls.bank and not cls.units.isdisjoint(other.units):
                    self._join_banks(cls.bank, other.bank)
        tracked = {unit for cls in self.classes for unit in cls.units}
        self.unit_count = max(tracked, default=-1) + 1
        self.unit_tracked = [unit in tracked for unit in range(self.unit_count)]
        self.units = [[unit for unit in units if unit in tracked] for units in file.units]
        self.tracked = [tracked.issuperset(units) for units in file.units]
        self.preserved = [False] * self.unit_count
        for reg in file.preserved:
            for unit in self.units[reg]:
                self.preserved[unit] = True
        self.lanes = [self._count_lanes(reg) for reg in range(self.physical)]
        self.wholes: list[list[int]] = [[] for _ in file.units]
        for reg, parts in enumerate(file.parts):
            for part in parts:
                self.wholes[part].append(reg)
        # The largest class of each register, preferring one that can be stored.
        self.home: list[Class | None] = [None] * self.physical
        for cls in sorted(self.classes, key=_generality):
            for reg in cls.order:
                self.home[reg] = cls
        self.bank_units: list[set[int]] = [set() for _ in self.classes]
        for cls in self.classes:
            self.bank_units[cls.bank] |= cls.units

    def _join_banks(self, kept: int, dropped: int) -> None:
        for cls in self.classes:
            if cls.bank == dropped:
                cls.bank = kept

    def _count_lanes(self, reg: int) -> int:
        return sum([self._count_lanes(part) for part in self.parts[reg]]) or 1

    def overlap(self, first: int, second: int) -> bool:
        for unit in self.units[first]:
            if unit in self.units[second]:
                return True
        return False

    def is_constant(self, instr: Instr) -> bool:
        """Whether the instruction defines a virtual register and can be repeated anywhere."""
        if instr.remat_cost <= 0 or instr.defs[0] < self.physical or instr.clobbers or instr.ties:
            return False
        for reg in instr.uses:
            if reg >= self.physical or self.units[reg]:
                return False
        return True

    def is_move(self, instr: Instr, classes: list[Class]) -> bool:
        """Whether the instruction is a copy that the allocator may drop, move or replace."""
        if instr.kind != COPY or instr.gathers:
            return False
        dest = instr.defs[0]
        source = instr.uses[0]
        if dest >= self.physical:
            dest = classes[dest - self.physical].order[0]
        if source >= self.physical:
            source = classes[source - self.physical].order[0]
        if not self.tracked[dest] or not self.tracked[source]:
            return False
        if instr.part >= 0:
            source = self.parts[source][instr.part]
        return self.lanes[dest] == self.lanes[source]


def _generality(cls: Class) -> tuple[bool, int]:
    return cls.spill_bytes > 0, len(cls.order)


def common_class(first: Class, second: Class) -> Class | None:
    """The class for one register that stands for both, if that is not too confining."""
    if first is second:
        return first
    if len(second.order) < len(first.order):
        first, second = second, first
    if first.spill_bytes != second.spill_bytes or not first.members <= second.members:
        return None
    return first if len(first.order) >= min(_ROOMY_CLASS, len(second.order)) else None


@lru_cache(maxsize=8)
def machine_of(file: RegisterFile) -> Machine:
    return Machine(file)
