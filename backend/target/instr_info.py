"""Make the instructions that passes need by themselves: moves, constants, spills and jumps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

from backend import mir
from backend.mir import MachineBlock, MachineInstr
from backend.mir.liveness import mask_of
from backend.target.constants import Constants
from backend.target.effects import EffectTable
from backend.target.sequences import LOAD, STORE, SUM, Goal, Sequences, constant_goal
from backend.target.target_info import Macro, TargetInfo, Transfer
from isa.model import Immediate, Instruction, Register, RegisterClass, Value
from isa.source import InputError, Location

_Cache = TypeVar("_Cache")
_BORROWING_JUMP: Final = 8  # instructions, at a guess


class InstrInfo:
    """One for each machine; it remembers what it has worked out."""

    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.constants = Constants(target_info)
        self._caches: dict[object, Any] = {}
        self.scalar: InstrInfo | None = (
            None if target_info.scalar is None else InstrInfo(target_info.scalar)
        )
        self.effects = effects = EffectTable(target_info)
        self.sequences = Sequences(target_info, effects, self.constants)
        abi = target_info.abi
        self.flags = effects.widen(target_info.special & ~mask_of(abi.preserved))
        # What a function may change without saving it first.
        clobbered = sum(1 << unit for unit in abi.call_clobbers)
        self.volatile = effects.widen(clobbered & ~mask_of([abi.link] if abi.link else []))
        self.volatile |= self.flags

    def cache(self, kind: Callable[[], _Cache]) -> _Cache:
        """This target's one instance of a class, made when it is first asked for.

        A module that remembers answers from one function to the next declares a private class for
        them. They then last as long as the target, and no other module knows of them.
        """
        found: _Cache | None = self._caches.get(kind)
        if found is None:
            found = self._caches[kind] = kind()
        return found

    def class_of(self, register: Register) -> RegisterClass:
        """The class in which values of a register's kind live."""
        if register.virtual_class is not None:
            return register.virtual_class
        target_info = self.target_info
        for bank in (target_info.uniform, target_info.data):
            registers = bank.get(register.bits)
            if registers is not None and register.index in registers.codes:
                return registers
        classes = target_info.banks + target_info.target.classes
        return next(one for one in classes if register.index in one.codes)

    def move(self, to: Register, source: Register) -> list[MachineInstr] | None:
        """Copy one register to another, changing nothing else."""
        return self.sequences.single(Goal(SUM, to, source), 0)

    def meet(self, goal: Goal, free: int = 0) -> list[MachineInstr]:
        """The code for a goal where the flags are dead, as are the registers in `free`."""
        instrs = self.sequences.find(goal, free | self.flags)
        if instrs is None:
            raise self.unmet(goal, free | self.flags, None)
        return instrs

    def constant(self, to: Register, value: Immediate, free: int = 0) -> list[MachineInstr]:
        return self.meet(constant_goal(to, value), free)

    def is_single(self, goal: Goal) -> bool:
        """Whether a goal needs no instruction but its last, where the flags are dead."""
        return self.sequences.single(goal, self.flags | self.target_info.scratch) is not None

    def can_meet(self, goal: Goal) -> bool:
        """Whether it can be met where every other register is free."""
        return self.sequences.find(goal, self.all_but(goal)) is not None

    def all_but(self, goal: Goal) -> int:
        abi = self.target_info.abi
        kept = mask_of([goal.register, goal.base, *abi.reserved]) & ~self.target_info.special
        everything = self.volatile | self.effects.widen(mask_of(abi.preserved))
        return everything & ~kept

    def unmet(self, goal: Goal, free: int, where: Location | None) -> InputError:
        """The refusal for a goal, which tells a lack of instructions from one of registers."""
        what = f"no way to {goal.describe()}"
        if self.sequences.find(goal, free | self.flags) is not None:
            what += " without changing flags that are still to be tested"
        elif self.can_meet(goal):
            what += " with the registers that are free there"
        return self.target_info.lacks(what, where)

    def can_spill(self, registers: RegisterClass) -> bool:
        known = self.target_info.spillable.get(registers.index)
        return self.finds_spill(registers) if known is None else known

    def finds_spill(self, registers: RegisterClass) -> bool:
        abi = self.target_info.abi
        free = [register for register in registers.registers if register not in abi.reserved]
        if free and len(free[-1].parts) > 2:  # a part at a time, at worst
            return self.can_spill(self.class_of(free[-1].parts[0]))
        return bool(free) and all(
            self.can_meet(
                Goal(
                    kind,
                    free[-1],
                    abi.stack,
                    abi.stack_offset(0, self.target_info.target.cells(registers.bits)),
                )
            )
            for kind in (LOAD, STORE)
        )

    def macro(self, desc: Instruction) -> Macro | None:
        macro = self.target_info.macros.get(desc.name)
        return macro if macro is not None and macro.desc is desc else None

    def transfer(self, transfer: Transfer, to: Value, line: int = 0) -> MachineInstr:
        return transfer.step.build([to], line)

    def jump(self, block: MachineBlock) -> MachineInstr:
        return self.jump_to(block.label)

    def jump_to(self, label: Immediate) -> MachineInstr:
        if not self.target_info.jumps:
            raise self.target_info.lacks("no instruction that jumps to a label")
        return self.transfer(self.target_info.jumps[0], label)

    def longest_jump(self) -> int:
        """In cells, over a short distance. One through a register may have to borrow that."""
        jumps = self.target_info.jumps
        size = self.target_info.target.code_cells(jumps[0].step.desc.size) if jumps else 0
        return size * (_BORROWING_JUMP if jumps and self.macro(jumps[0].step.desc) else 1)

    def is_jump(self, instr: MachineInstr) -> bool:
        """Whether an instruction always goes to the block that it names."""
        for jump in self.target_info.jumps:
            if jump.step.desc is instr.desc and not instr.flags & (mir.CALL | mir.RETURN):
                if _has_operands(instr, jump) and instr.destination() is not None:
                    return True
        return False

    def is_transfer(self, instr: MachineInstr, transfer: Transfer | None) -> bool:
        return bool(
            transfer and transfer.step.desc is instr.desc and _has_operands(instr, transfer)
        )

    def inverse(self, branch: MachineInstr, to: MachineBlock) -> MachineInstr | None:
        """A branch that is taken just when this one is not."""
        entry: tuple[Instruction, list[int]] | None = self.target_info.inverses.get(
            branch.desc.name
        )
        if entry is None:
            return None
        opposite = MachineInstr(
            entry[0], [branch.ops[position] for position in entry[1]], branch.line
        )
        opposite.retarget(to)
        return opposite


def _has_operands(instr: MachineInstr, transfer: Transfer) -> bool:
    step = transfer.step
    for position in range(len(step.slots)):
        value, wanted = instr.ops[position], step.fixed[position]
        if step.slots[position] < 0 and value is not wanted:
            if not (isinstance(value, Immediate) and isinstance(wanted, Immediate)):
                return False
            if value.value != wanted.value or value.symbol:
                return False
    return True
