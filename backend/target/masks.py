"""The instructions that work on lane masks, and how to compute with them."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.pattern import Pattern, Step
from isa.model import Register, RegisterClass, Value

# Truth tables of two masks, x and y.
X: Final = 0b1100
Y: Final = 0b1010
ALL: Final = 0b1111
AND: Final = X & Y
AND_NOT: Final = X & ~Y
OR: Final = X | Y
XOR: Final = X ^ Y


class MaskInfo:
    """In each step slot 0 is the result or the label, and slots 1 and 2 are x and y."""

    def __init__(
        self, mask: Register | None = None, registers: RegisterClass | None = None
    ) -> None:
        self.mask = mask or Register()  # of the active lanes
        self.registers = registers or RegisterClass()  # where other masks are held
        self.logic: dict[int, Step] = {}  # by truth table
        self.saving: dict[int, Step] = {}  # these give the active lanes, x, and change them
        # Both are None where the mask is an operand like any other.
        self.read: Step | None = None
        self.write: Step | None = None
        self.skip: Step | None = None  # a branch that is taken if no lane is active, ...
        self.skip_reads = False  # ... or if this is set, if x is zero
        # As a comparison, this takes a mask as it is. As a reader, it tests a lane's own bit.
        self.held = Pattern()

    def lack(self) -> str:
        """What divergent branches need and the target does not have, if anything."""
        if AND not in self.logic or OR not in self.logic:
            return "no `and` and `or` of the registers that hold lane masks"
        if AND_NOT not in self.logic and XOR not in self.logic:
            return "no `xor` of the registers that hold lane masks"
        if self.mask.index not in self.registers.codes and not (self.read and self.write):
            return f"no instructions that read and write {self.mask.name}"
        return "" if self.skip else f"no branch on whether {self.mask.name} is zero"


class MaskBuilder:
    """Appends work on masks to a block. The mask of the active lanes may be any operand."""

    def __init__(self, info: MaskInfo, function: MachineFunction) -> None:
        self.info = info
        self.function = function
        self.block = MachineBlock()
        self.line = 0

    def fresh(self) -> Register:
        return self.function.virtual(self.info.registers)

    def _add(self, step: Step, values: list[Value]) -> None:
        self.block.instrs.append(step.build(values, self.line))

    def _operand(self, register: Register) -> Register:
        if register is not self.info.mask or self.info.read is None:
            return register
        held = self.fresh()
        self.copy(held, register)
        return held

    def copy(self, to: Register, source: Register) -> None:
        info = self.info
        if source is info.mask and info.read is not None:
            self._add(info.read, [to])
        elif to is info.mask and info.write is not None:
            self._add(info.write, [to, source])
        else:
            self.block.instrs.append(mir.pseudo(mir.COPY, [to, source], self.line))

    def compute(self, to: Register, table: int, x: Register, y: Register) -> None:
        info = self.info
        x, y = self._operand(x), self._operand(y)
        if table not in info.logic:
            assert table == AND_NOT
            both = self.fresh()
            self.compute(both, AND, x, y)
            table, y = XOR, both
        result = self.fresh() if to is info.mask and info.write is not None else to
        self._add(info.logic[table], [result, x, y])
        if result is not to:
            self.copy(to, result)

    def clear(self, to: Register) -> None:
        mask = self._operand(self.info.mask)
        self.compute(to, XOR if XOR in self.info.logic else AND_NOT, mask, mask)

    def save_and_compute(self, saved: Register, table: int, y: Register) -> None:
        """Keep the active lanes, and then change them."""
        step, mask = self.info.saving.get(table), self.info.mask
        if step is not None:
            self._add(step, [saved, mask, y])
        else:
            self.copy(saved, mask)
            self.compute(mask, table, saved, y)

    def skip_to(self, block: MachineBlock) -> None:
        info = self.info
        assert info.skip is not None
        tested = self._operand(info.mask) if info.skip_reads else info.mask
        self._add(info.skip, [block.label, tested])


def writes_mask(instr: MachineInstr, mask: Register) -> bool:
    """Inline assembly and callees must leave the mask as they found it."""
    if instr.desc.index == mir.ASM or instr.flags & mir.CALL:
        return False
    for register in instr.defs():
        if register.virtual_class is None and register.units[0] in mask.units:
            return True
    return False


def changes_lanes(function: MachineFunction, mask: Register | None) -> bool:
    """Whether a function writes the mask, so that it is a wave's program and no longer a lane's."""
    if mask is None:
        return False
    return any(writes_mask(instr, mask) for block in function.blocks for instr in block.instrs)


def divergence(block: MachineBlock) -> MachineInstr | None:
    """The DIVERGE that ends a block, perhaps before a jump."""
    for instr in block.instrs[-2:]:
        if instr.desc.index == mir.DIVERGE:
            return instr
    return None
