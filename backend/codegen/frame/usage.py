"""What a function asks of its frame, and which of its blocks need the frame in place."""

from __future__ import annotations

from backend import mir
from backend.ir import memory_order
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.dependence import memory_order_of
from backend.mir.liveness import mask_of
from backend.target.context import Context
from backend.target.register_file import frame_pointer, uses_slots
from isa.model import Immediate, Register
from isa.source import error


def _may_reach_frame(instr: MachineInstr) -> bool:
    return not instr.flags & mir.RETURN and memory_order_of(instr) != memory_order.NONE


class FrameUsage:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.target_info = target_info = context.target_info
        self.stack = target_info.abi.stack
        # What local slots are addressed from.
        framed = function.dynamic_stack or (target_info.always_framed and uses_slots(function))
        self.base = frame_pointer(target_info) if framed else self.stack
        self.calls = False
        self.assembly = False  # which may make calls of its own
        self.used_slots = [False] * len(function.slots)
        self.blocks: list[MachineBlock] = []  # those that need the frame
        self.overwritten: list[Register] = []  # of the registers that the caller wants back
        self._scan()

    def _scan(self) -> None:
        abi, function = self.target_info.abi, self.function
        kept = [*abi.preserved, *([abi.link] if abi.link and abi.link not in abi.preserved else [])]
        watched = [False] * len(self.target_info.target.registers)
        for register in [*kept, self.stack]:
            for unit in register.units:
                watched[unit] = True
        written = set(self.base.units)
        exposing: list[MachineBlock] = []
        for block in function.blocks:
            needs = exposes = False
            for instr in block.instrs:
                if instr.flags & mir.RETURN:
                    continue
                if instr.flags & mir.CALL:
                    self.calls = needs = True
                for value in instr.ops:
                    if isinstance(value, Register):
                        needs = needs or watched[value.units[0]] or watched[value.units[-1]]
                    elif isinstance(value, Immediate) and value.slot >= 0:
                        self.used_slots[value.slot] = needs = True
                exposes = exposes or instr.desc.index == mir.ADDRESS
                if instr.desc.index == mir.ASM:
                    self.assembly = True
                    self._check_base(instr)
                if instr.desc.index == mir.ASM or instr.desc.writes:
                    needs = needs or any(watched[r.units[0]] for r in instr.defs() + instr.uses())
                    written.update(instr.clobbers or [])
                    needs = needs or any(watched[unit] for unit in instr.clobbers or [])
                if needs:
                    for register in instr.defs():
                        # What is written to a reserved register, a global variable, is to last.
                        if register is abi.link or register not in abi.reserved:
                            written.update(register.units)
            if needs:
                self.blocks.append(block)
            if exposes:
                exposing.append(block)
        if exposing:
            self._keep_frame_after(exposing)
        self.overwritten = [register for register in kept if not written.isdisjoint(register.units)]
        if self.base is not self.stack:
            self.overwritten += [
                r for r in self.base.parts or [self.base] if r not in self.overwritten
            ]
        if function.kernel is not None:
            self.overwritten = []  # nothing called it

    def _check_base(self, asm: MachineInstr) -> None:
        if self.base is not self.stack:
            named = mask_of(asm.defs() + asm.uses()) | sum(1 << n for n in asm.clobbers or [])
            if named & mask_of([self.base]):
                raise error(
                    self.function.location(asm),
                    f"inline assembly cannot use {self.base.name} here: '{self.function.name}' "
                    "allocates on the stack as it runs, and keeps its frame pointer there",
                )

    def _keep_frame_after(self, exposing: list[MachineBlock]) -> None:
        """Once a slot's address is in a register, any later access may reach the frame."""
        needing, pending = set(self.blocks), exposing
        reached: set[MachineBlock] = set()
        while pending:
            for succ in pending.pop().succs:
                if succ not in reached:
                    reached.add(succ)
                    pending.append(succ)
                    if any(_may_reach_frame(instr) for instr in succ.instrs):
                        needing.add(succ)
        self.blocks = [block for block in self.function.blocks if block in needing]
