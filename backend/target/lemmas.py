"""Lemmas: what single instructions are proved to do. The search composes them into sequences.

Each speaks of a *sum*: a register, perhaps plus or minus a second, plus a constant that the
instruction's immediates make. A lemma sets a register to its sum, or loads or stores at that sum.
"""

from __future__ import annotations

from backend.mir import MachineInstr
from backend.target.pattern import Leaf, Step
from isa.expr import ops
from isa.model import Immediate, Register, RegisterClass, Value


def holds(registers: RegisterClass | None, value: Value) -> bool:
    """Whether a register, physical or virtual, is of a class."""
    if registers is None or not isinstance(value, Register):
        return False
    own = value.virtual_class
    if own is None:
        return value.index in registers.codes
    return own is registers or own.within >> registers.index & 1 != 0


class Place:
    """Where an instruction has a register: in an operand of some classes, or in the one that its
    `does` names."""

    def __init__(
        self,
        slot: int = -1,
        classes: list[RegisterClass] | None = None,
        named: Register | None = None,
    ) -> None:
        self.slot = slot  # of its step; -1 for a named register
        self.classes = classes or []
        self.named = named
        self.registers = [named] if named else [r for one in self.classes for r in one.registers]

    def holds(self, register: Register) -> bool:
        if register is self.named:
            return True
        for registers in self.classes:
            if holds(registers, register):
                return True
        return False


class Lemma:
    def __init__(self, step: Step | None = None, data: Place | None = None) -> None:
        self.step = step or Step()
        self.data = data or Place()  # what is written, or stored
        self.bits = 0  # of that
        self.first = self.data  # of the sum
        self.second: Place | None = None
        self.subtracts = False
        self.tied: Place | None = None  # the one of the sum that must be in the result's register
        self.immediates: Leaf | None = None  # what makes the constant, unless it is always ...
        self.constant = 0  # ... this
        self.changes = 0  # what else it writes, as `EffectTable` has it
        self.cost = 0

    def adds(self, number: int) -> bool:
        """Whether the constant of its sum can be a given one."""
        leaf = self.immediates
        if leaf is None:
            return number == self.constant
        return leaf.solve(number & ops.mask(leaf.width)) is not None

    def build(
        self, data: Register, first: Register, second: Register | None, number: int
    ) -> MachineInstr | None:
        values: list[Value] = [data] * (1 + len(self.step.desc.operands))
        leaf = self.immediates
        if leaf is not None:
            solved = leaf.solve(number & ops.mask(leaf.width))
            if solved is None:
                return None
            for position, slot in enumerate(leaf.slots):
                values[slot] = Immediate(solved[position])
        elif number != self.constant:
            return None
        if self.first.slot >= 0:
            values[self.first.slot] = first
        if second is not None and self.second is not None and self.second.slot >= 0:
            values[self.second.slot] = second
        return self.step.build(values, 0)


class Lemmas:
    """Each list has the cheapest first."""

    def __init__(self) -> None:
        self.sums: list[Lemma] = []
        self.loads: list[Lemma] = []  # of a whole register, as are the stores
        self.stores: list[Lemma] = []
        self.pushes: list[Lemma] = []  # these two also move the stack pointer by the data's size
        self.pops: list[Lemma] = []
