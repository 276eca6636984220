"""Choose how the prologue saves registers: by one push of a list, by pushes, or by stores."""

from __future__ import annotations

from backend.codegen.frame.usage import FrameUsage
from backend.mir import MachineInstr
from backend.target.context import Context
from backend.target.target_info import holds
from isa.model import Immediate, Instruction, Register, Target
from isa.model.effects import specialise
from isa.model.legality import is_legal


def with_register_list(
    target: Target, desc: Instruction, registers: list[Register]
) -> MachineInstr:
    listed = desc.operands[0].kinds[0].register_list
    assert listed is not None
    mask = sum(1 << listed.registers.index(register) for register in registers)
    return MachineInstr(specialise(target, desc, 0, mask), [Immediate(mask)])


class Saves:
    def __init__(self, usage: FrameUsage, context: Context) -> None:
        self.target_info = context.target_info
        self.instr_info = context.instr_info
        self.word = context.target.word // 8
        self.registers: list[Register] = []  # from the highest address down; pairs come first
        self.pushes = False  # saving them moves the stack pointer
        if not usage.function.naked:
            self.registers = usage.overwritten.copy()
            self._choose()

    def _choose(self) -> None:
        target_info = self.target_info
        if target_info.push_list is not None and target_info.pop_list is not None:
            listed = target_info.push_list.operands[0].kinds[0].register_list
            self.pushes = all(holds(listed, register) for register in self.registers)
            if self.pushes and self.registers and not self._can_list(self.registers):
                longer = [*self.registers, *self.spare()[:1]]
                self.pushes = self._can_list(longer)
                self.registers = longer if self.pushes else self.registers
        elif (
            target_info.push is not None and target_info.pop is not None
        ) or self._lacks_offsets():
            self.pushes = all(
                holds(target_info.word_class(), register) for register in self.registers
            )
        pairs = target_info.data.get(2 * target_info.target.word)
        if pairs is not None and not self.pushes and target_info.abi.stack_align >= 2 * self.word:
            if self.instr_info.can_spill(pairs):
                both = [
                    p for p in pairs.registers if all(part in self.registers for part in p.parts)
                ]
                taken = [part for pair in both for part in pair.parts]
                self.registers = both + [
                    register for register in self.registers if register not in taken
                ]

    def _lacks_offsets(self) -> bool:
        """Whether registers are best saved by stepping the stack pointer for each."""
        register, stack = self.target_info.abi.results[0], self.target_info.abi.stack
        reaches = self.instr_info.access(True, register, stack, self.word) is not None
        return not reaches and self.instr_info.add_immediate(stack, stack, -self.word) is not None

    def spare(self) -> list[Register]:
        return [
            register
            for register in self.target_info.abi.preserved
            if register not in self.registers
        ]

    def _can_list(self, registers: list[Register]) -> bool:
        target = self.target_info.target
        for desc in (self.target_info.push_list, self.target_info.pop_list):
            assert desc is not None
            if not is_legal(target, desc, with_register_list(target, desc, registers).ops):
                return False
        return True
