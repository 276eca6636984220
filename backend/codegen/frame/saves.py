"""Choose how the prologue saves registers: by one push of a list, by pushes, or by stores."""

from __future__ import annotations

from typing import Final

from backend.codegen.frame.usage import FrameUsage
from backend.mir import MachineInstr
from backend.mir.liveness import mask_of
from backend.target.instr_info import InstrInfo
from backend.target.lemmas import holds
from backend.target.sequences import LOAD, STORE, SUM, Goal
from backend.target.target_info import TargetInfo
from isa.model import Immediate, Instruction, Register
from isa.model.effects import specialise
from isa.model.legality import is_legal

_LONGEST_ADJUSTMENT: Final = 6  # instructions; saving a register for it takes about as many


def with_register_list(
    target_info: TargetInfo, desc: Instruction, registers: list[Register]
) -> MachineInstr:
    listed = desc.operands[0].kinds[0].register_list
    assert listed is not None
    mask = sum(1 << listed.registers.index(register) for register in registers)
    return MachineInstr(specialise(target_info.target, desc, 0, mask), [Immediate(mask)])


class Saves:
    """Each list starts with the register that lies nearest to the caller's frame."""

    def __init__(self, usage: FrameUsage, instr_info: InstrInfo) -> None:
        self.target_info = instr_info.target_info
        self.instr_info = instr_info
        self.word = self.target_info.target.cells(self.target_info.target.word)
        self.pushed: list[Register] = []  # saving these moves the stack pointer
        self.listed = False  # and one instruction does it
        self.stored: list[Register] = []  # pairs come first
        if usage.overwritten and not usage.function.naked:
            self._choose(usage.overwritten)

    def registers(self) -> list[Register]:
        return self.pushed + self.stored

    def pushed_cells(self) -> int:
        return self.word * len(self.pushed)

    def is_ordinary(self, register: Register) -> bool:
        return any(holds(registers, register) for registers in self.target_info.data.values())

    def _choose(self, registers: list[Register]) -> None:
        target_info, lemmas = self.target_info, self.target_info.lemmas
        for listed in (registers, [*registers, *self.spare(registers)[:1]]):
            if self.can_list(listed):
                self.pushed, self.listed = listed.copy(), True
                return
        if (lemmas.pushes and lemmas.pops) or not self.are_near(self.word * len(registers)):
            self.pushed = [r for r in registers if self._is_pushed(r)]
        self.stored = [register for register in registers if register not in self.pushed]
        pairs = target_info.data.get(2 * target_info.target.word)
        if pairs is not None and not self.pushed and target_info.abi.stack_align >= 2 * self.word:
            if self.instr_info.can_spill(pairs):
                both = [p for p in pairs.registers if all(part in self.stored for part in p.parts)]
                taken = [part for pair in both for part in pair.parts]
                self.stored = both + [register for register in self.stored if register not in taken]

    def _is_pushed(self, register: Register) -> bool:
        direct = any(lemma.data.holds(register) for lemma in self.target_info.lemmas.pushes)
        return direct or holds(self.target_info.word_class(), register)

    def are_near(self, size: int) -> bool:
        """Whether one instruction reaches the last word of so many cells on the stack."""
        abi = self.target_info.abi
        offset = abi.stack_offset(size - self.word, self.word)
        goals = [Goal(kind, abi.results[0], abi.stack, offset) for kind in (LOAD, STORE)]
        return all(self.instr_info.is_single(goal) for goal in goals)

    def wants_register(self, size: int) -> bool:
        """Whether one more should be saved, only to help in growing the stack by so much."""
        abi, instr_info, home = self.target_info.abi, self.instr_info, self.target_info.word_class()
        if size and self.target_info.always_framed:
            return size == self.word  # a push is the cheapest way to align the stack
        if not size or any(holds(home, register) for register in self.registers()):
            return False
        free = instr_info.volatile & ~mask_of(abi.arguments + abi.results)
        for amount in (size, -size):
            instrs = instr_info.sequences.find(Goal(SUM, abi.stack, abi.stack, amount), free)
            if instrs is None or len(instrs) > _LONGEST_ADJUSTMENT:
                return True
        return False

    def spare(self, saved: list[Register]) -> list[Register]:
        return [register for register in self.target_info.abi.preserved if register not in saved]

    def can_list(self, registers: list[Register]) -> bool:
        target_info = self.target_info
        for desc in (target_info.push_list, target_info.pop_list):
            listed = None if desc is None else desc.operands[0].kinds[0].register_list
            if desc is None or not all(holds(listed, register) for register in registers):
                return False
            instr = with_register_list(target_info, desc, registers)
            if not is_legal(target_info.target, desc, instr.ops):
                return False
        return True
