"""Lay out the frame: give each slot its offset, and the frame its size.

From the stack pointer up a frame holds outgoing arguments, the scavenger's emergency slot, spills
and small variables, large variables, saved registers, and a variadic function's register arguments.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.codegen.frame.saves import Saves
from backend.codegen.frame.usage import FrameUsage
from isa.source import error

# Words allowed for what is added after the size is first estimated: the emergency slot, a return
# address, one more saved register, and padding.
_MARGIN: Final = 4


def round_up(value: int, boundary: int) -> int:
    return (value + boundary - 1) // boundary * boundary


class FrameLayout:
    """All in bytes. Offsets are from the stack pointer as the prologue leaves it."""

    def __init__(self, usage: FrameUsage, saves: Saves) -> None:
        function = usage.function
        self.offsets = [0] * len(function.slots)
        self.emergency = -1  # the offset of that slot, if there is one
        self.variadic = 0  # the room for register arguments
        self.top = 0  # what the first adjustment of the stack pointer makes room for
        self.size = 0
        if not function.naked:
            self._lay_out(usage, saves)
        elif any(usage.used_slots) or function.dynamic_stack:
            raise error(function.where, f"'{function.name}' is naked, but needs a stack frame")
        if self.size >= 1 << (usage.target_info.target.word - 1):
            raise error(function.where, f"the frame of '{function.name}' is too large to address")

    def _lay_out(self, usage: FrameUsage, saves: Saves) -> None:
        slots, word, target_info = usage.function.slots, saves.word, usage.target_info
        size = max([slot.size for slot in slots if slot.kind == ir.OUTGOING], default=0)
        if usage.function.dynamic_stack:
            size = round_up(size, target_info.abi.stack_align)
        outgoing, align = size, word
        local = [i for i, slot in enumerate(slots) if slot.kind == ir.LOCAL and usage.used_slots[i]]
        local.sort(key=lambda index: max(slots[index].size, 2 * word))
        total = size + sum(slot.size + slot.align + abs(slot.offset) for slot in slots)
        total += word * (len(saves.registers) + _MARGIN) + target_info.abi.stack_align
        reach = min((high for _, high in target_info.costs.offsets.values()), default=0)
        if any(usage.used_slots) and total > reach:
            self.emergency = size = round_up(size, word)
            size += word
        for index in local:
            slot = slots[index]
            self.offsets[index] = round_up(size, slot.align)
            size, align = self.offsets[index] + slot.size, max(align, slot.align)
        incoming = [
            i for i, slot in enumerate(slots) if slot.kind == ir.INCOMING and usage.used_slots[i]
        ]
        self.variadic = round_up(max([0, *(-slots[index].offset for index in incoming)]), word)
        if saves.registers and saves.registers[0].parts:
            align, self.variadic = max(align, 2 * word), round_up(self.variadic, 2 * word)
        self.top = self.variadic + sum(register.bits // 8 for register in saves.registers)
        if (
            usage.calls
            or usage.assembly
            or usage.function.dynamic_stack
            or target_info.push_list is None
        ):
            align = max(align, target_info.abi.stack_align)
        pushed = target_info.pushed_by_call
        if size or self.top or usage.calls:
            self.size = round_up(size + self.top + pushed, align) - pushed
        if (
            saves.pushes
            and target_info.push_list is not None
            and not size
            and self.size - self.top == word
        ):
            spare = saves.spare()
            if spare:  # pushing one more is free, and saves adjusting the stack pointer twice
                saves.registers.append(spare[0])
                self.top += word
        if not saves.pushes:
            stack, instr_info = usage.stack, saves.instr_info
            near = (
                self.size <= reach and instr_info.add_immediate(stack, stack, self.size) is not None
            )
            self.top = self.size if near else min(round_up(self.top, align), self.size)
        for index, slot in enumerate(slots):
            if slot.kind == ir.INCOMING:
                self.offsets[index] = self.size + pushed + slot.offset
            elif slot.kind == ir.DYNAMIC:
                self.offsets[index] = outgoing
