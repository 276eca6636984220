"""Lay out the frame: give each slot its offset, and the frame its size.

From the stack's edge inwards a frame holds outgoing arguments, spills and small variables, large
variables, saved registers, and a variadic function's register arguments. A stack that grows upwards
has the mirror image of this.
"""

from __future__ import annotations

from backend import ir
from backend.codegen.frame.saves import Saves
from backend.codegen.frame.usage import FrameUsage
from backend.target.sequences import SUM, Goal
from isa.source import error


def round_up(value: int, boundary: int) -> int:
    return (value + boundary - 1) // boundary * boundary


class FrameLayout:
    """All in cells. Offsets are from the stack pointer as the prologue leaves it."""

    def __init__(self, usage: FrameUsage, saves: Saves) -> None:
        function = usage.function
        self.offsets = [0] * len(function.slots)
        self.variadic = 0  # the room for register arguments
        self.top = 0  # what the first adjustment of the stack pointer makes room for
        self.size = 0
        if not function.naked:
            self._lay_out(usage, saves)
        elif any(usage.used_slots) or function.dynamic_stack:
            raise error(function.where, f"'{function.name}' is naked, but needs a stack frame")
        target = usage.target_info.target
        if self.size * target.mem.cell_bytes >= 1 << (target.data_model.pointer_bits - 1):
            raise error(function.where, f"the frame of '{function.name}' is too large to address")

    def _lay_out(self, usage: FrameUsage, saves: Saves) -> None:
        function, word, abi = usage.function, saves.word, usage.target_info.abi
        slots = function.slots
        size = max([slot.size for slot in slots if slot.kind == ir.OUTGOING], default=0)
        if function.dynamic_stack:
            size = round_up(size, abi.stack_align)
        outgoing, align = size, word
        local = [i for i, slot in enumerate(slots) if slot.kind == ir.LOCAL and usage.used_slots[i]]
        local.sort(key=lambda index: max(slots[index].size, 2 * word))
        for index in local:
            slot = slots[index]
            length = round_up(slot.size, slot.align) if abi.grows_up else slot.size
            size = round_up(size, slot.align)
            self.offsets[index] = abi.stack_offset(size, length)
            size, align = size + length, max(align, slot.align)
        for index, slot in enumerate(slots):
            if slot.kind == ir.INCOMING and usage.used_slots[index] and not abi.grows_up:
                self.variadic = max(self.variadic, round_up(-slot.offset, word))
        if saves.stored and saves.stored[0].parts:
            align, self.variadic = max(align, 2 * word), round_up(self.variadic, 2 * word)
        if (
            usage.calls
            or usage.assembly
            or function.dynamic_stack
            or (usage.target_info.push_list is None and not usage.target_info.always_framed)
        ):
            align = max(align, abi.stack_align)
        self._choose_size(usage, saves, size, align)
        for index, slot in enumerate(slots):
            if slot.kind == ir.INCOMING:
                self.offsets[index] = (
                    abi.stack_offset(self.size + abi.pushed_by_call, 0) + slot.offset
                )
            elif slot.kind != ir.LOCAL:
                self.offsets[index] = abi.stack_offset(
                    outgoing if slot.kind == ir.DYNAMIC else 0, 0
                )

    def _choose_size(self, usage: FrameUsage, saves: Saves, variables: int, align: int) -> None:
        abi, word = usage.target_info.abi, saves.word
        target = usage.target_info.target
        saved = self.variadic + sum(target.cells(one.bits) for one in saves.registers())
        if variables or saved or usage.calls:
            self.size = round_up(variables + saved + abi.pushed_by_call, align) - abi.pushed_by_call
        if saves.listed and not variables and self.size - saved == word:
            longer = saves.pushed + saves.spare(saves.pushed)[:1]
            if saves.can_list(longer):  # one more is free, and the stack pointer then moves once
                saves.pushed = longer
        if saves.pushed:
            self.top = self.variadic + saves.pushed_cells()
            return
        reach = min((high for _, high in usage.target_info.costs.offsets.values()), default=0)
        release = Goal(SUM, abi.stack, abi.stack, abi.stack_growth(-self.size))
        near = self.size <= reach and saves.instr_info.is_single(release)
        near = near and (not saves.stored or saves.are_near(self.size))
        self.top = self.size if near else min(round_up(saved, align), self.size)
