"""Make the prologue and the epilogues, and put them on the borders of the framed blocks."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.frame.saves import Saves, with_register_list
from backend.codegen.frame.slots import FrameLayout, round_up
from backend.codegen.frame.usage import FrameUsage
from backend.mir import MachineBlock, MachineInstr, cfg
from backend.mir.liveness import Liveness, mask_of
from isa.model import Immediate, Register

_ALL: Final = -1  # as a mask of live registers
_LOW_PART: Final = 256  # an amount that fits no immediate is tried as its low byte and the rest


class PrologueInserter:
    def __init__(self, usage: FrameUsage, saves: Saves, layout: FrameLayout) -> None:
        self.function = usage.function
        self.target_info = usage.target_info
        self.instr_info = saves.instr_info
        self.stack, self.base = usage.stack, usage.base
        self.saved, self.pushes = saves.registers, saves.pushes
        self.size, self.top, self.variadic = layout.size, layout.top, layout.variadic

    def insert(self, start: MachineBlock, framed: list[bool]) -> None:
        function, steps = self.function, (self.top, self.size - self.top, self.variadic)
        large = any(self._adjust_alone(sign * step) is None for step in steps for sign in (1, -1))
        reach = self.top - self.variadic
        for register in [] if self.pushes else self.saved:
            reach -= register.bits // 8
            accesses = [
                self.instr_info.access(s, register, self.stack, reach) for s in (False, True)
            ]
            large = large or None in accesses
        liveness = Liveness(function, self.target_info.abi) if large else None
        exits: dict[int, MachineBlock] = {}
        for block in [block for block in function.blocks if framed[block.index]]:
            if block.instrs and block.instrs[-1].flags & mir.RETURN:
                last = block.instrs.pop()
                block.instrs += self._epilogue(mask_of(last.extra_uses), last)
            for succ in [succ for succ in block.succs if not framed[succ.index]]:
                if succ.index not in exits:
                    leaving = exits[succ.index] = MachineBlock()
                    live = _ALL if liveness is None else liveness.live_in[succ.index]
                    plain = len(succ.instrs) == 1 and succ.instrs[0].flags & mir.RETURN
                    leaving.instrs = self._epilogue(live, succ.instrs[0].copy() if plain else None)
                    if not plain:
                        leaving.succs = [succ]
                        succ.preds.append(leaving)
                    function.blocks.append(leaving)
                cfg.redirect(block, succ, exits[succ.index])
                succ.preds.remove(block)
                exits[succ.index].preds.append(block)
        start.instrs[:0] = self._prologue(
            _ALL if liveness is None else liveness.live_in[start.index]
        )

    def _adjust_alone(self, amount: int) -> list[MachineInstr] | None:
        return self.instr_info.add_immediate(self.stack, self.stack, amount)

    def _adjust(self, amount: int, live: int, saved: list[Register]) -> list[MachineInstr]:
        """Move the stack pointer. Registers not live, and those `saved`, are free for it."""
        instrs = self._adjust_alone(amount)
        if instrs is not None:
            return instrs
        half = round_up(amount // 2, self.target_info.abi.stack_align)
        high = abs(amount) // _LOW_PART * _LOW_PART
        for part in (half, high if amount > 0 else -high):
            first, second = self._adjust_alone(part), self._adjust_alone(amount - part)
            if first is not None and second is not None:
                return first + second
        abi = self.target_info.abi
        for register in self.target_info.word_class().registers:
            spare = (
                register.index in self.target_info.abi.call_clobbers and register is not abi.link
            )
            if (
                spare
                and not live >> register.index & 1
                or (register in saved and register is not self.base)
            ):
                load = self.instr_info.constant(register, Immediate(amount))
                return load + self.instr_info.accumulate(self.stack, register)
        if abs(amount) <= abi.stack_align:
            raise self.target_info.lacks("no way to move the stack pointer")
        return self._adjust(half, live, saved) + self._adjust(amount - half, live, saved)

    def _transfer_saved(self, store: bool, live: int) -> list[MachineInstr]:
        offset, instrs = self.top - self.variadic, []
        for register in self.saved:
            offset -= register.bits // 8
            access = self.instr_info.access(store, register, self.stack, offset)
            if access is None:
                access = self._transfer_indirectly(store, register, offset, live)
            instrs += access
        return instrs

    def _transfer_indirectly(
        self, store: bool, register: Register, offset: int, live: int
    ) -> list[MachineInstr]:
        """Where the offset does not fit, through a register that holds nothing."""
        abi, instr_info = self.target_info.abi, self.instr_info
        for spare in self.target_info.word_class().registers[::-1]:
            free = spare.index in self.target_info.abi.call_clobbers and spare is not abi.link
            if free and not live >> spare.index & 1:
                address = instr_info.add_immediate(spare, self.stack, offset)
                access = instr_info.access(store, register, spare, 0)
                if address is not None and access is not None:
                    return address + access
        raise self.target_info.lacks(f"no way to save {register.name} on the stack")

    def _prologue(self, live: int) -> list[MachineInstr]:
        target_info = self.target_info
        if not self.pushes:
            instrs = self._adjust(-self.top, live, []) + self._transfer_saved(True, live)
        else:
            instrs = self._adjust(-self.variadic, live, [])
            if target_info.push_list is not None and self.saved:
                instrs.append(
                    with_register_list(target_info.target, target_info.push_list, self.saved)
                )
            else:
                for register in self.saved:
                    instrs += self.instr_info.push_or_pop(True, register)
        instrs += self._adjust(self.top - self.size, live, self.saved)
        return instrs + self.instr_info.copy(self.base, self.stack)

    def _epilogue(self, live: int, last: MachineInstr | None) -> list[MachineInstr]:
        target_info, link = self.target_info, self.target_info.abi.link
        instrs = self.instr_info.copy(self.stack, self.base)
        instrs += self._adjust(self.size - self.top, live, self.saved)
        if not self.pushes:
            instrs += self._transfer_saved(False, live) + self._adjust(self.top, live, [])
            return instrs if last is None else [*instrs, last]
        if target_info.pop_list is not None and self.saved:
            listed = target_info.pop_list.operands[0].kinds[0].register_list
            counters = [r for r in (listed.registers if listed else []) if r.pc_offset is not None]
            returns = last is not None and not last.flags & mir.CALL and not self.variadic
            if last is not None and returns and counters and listed and link in self.saved:
                order = sorted(self.saved, key=listed.registers.index)
                if order[-1] is link and listed.registers.index(
                    counters[0]
                ) > listed.registers.index(link):
                    pop = with_register_list(
                        target_info.target, target_info.pop_list, [*order[:-1], counters[0]]
                    )
                    pop.flags, pop.extra_uses = mir.RETURN, last.extra_uses
                    return [*instrs, pop]
            instrs.append(with_register_list(target_info.target, target_info.pop_list, self.saved))
        else:
            for register in self.saved[::-1]:
                instrs += self.instr_info.push_or_pop(False, register)
        instrs += self._adjust(self.variadic, live, [])
        return instrs if last is None else [*instrs, last]
