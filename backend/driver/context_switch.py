"""`setjmp`, and the routine that `longjmp` ends in, made of goals for the search."""

from __future__ import annotations

from backend import mir
from backend.frontend.jump_buffer import jump_buffer
from backend.ir import Parameter, Signature
from backend.mir import MachineFunction, MachineInstr
from backend.mir.liveness import units_of
from backend.target.convention import Convention
from backend.target.instr_info import InstrInfo
from backend.target.scavenger import Scavenger
from backend.target.sequences import LOAD, STORE, SUM, Goal, constant_goal
from isa.model import Immediate, Register, Value


class ContextSwitch:
    def __init__(self, function: MachineFunction, instr_info: InstrInfo) -> None:
        self.instr_info = instr_info
        self.target_info = target_info = instr_info.target_info
        self.abi = abi = target_info.abi
        self.scavenger = Scavenger(function, instr_info)
        # Compiled code never changes a preserved register that it has no way to save.
        self.places = [
            (register, offset // target_info.target.mem.cell_bytes)
            for register, offset in jump_buffer(abi, abi.stack.bits)[0]
            if register is None
            or register not in abi.preserved
            or instr_info.can_spill(instr_info.class_of(register))
        ]
        self.instrs: list[MachineInstr] = []
        self.pointer, self.result = (abi.arguments or abi.results)[0], abi.results[0]
        if abi.stack.bits > target_info.target.word:
            self._use_pairs()
        free = instr_info.volatile & ~units_of(self.pointer) & ~target_info.scratch
        spares = [
            one for one in target_info.data[abi.stack.bits].registers if not units_of(one) & ~free
        ]
        if not spares:
            raise target_info.lacks("no second register that a call may change, for 'setjmp'")
        self.spare = spares[0]
        self.free = instr_info.volatile & ~units_of(self.pointer) & ~units_of(self.spare)
        size = target_info.target.cells(abi.stack.bits)
        self.pushed = abi.stack_offset(0, size)  # the return address, where calls push it
        if not abi.arguments:
            self._meet(LOAD, self.pointer, abi.stack, abi.stack_offset(abi.pushed_by_call, size))

    def _use_pairs(self) -> None:
        """The buffer's address arrives in two words, and goes to a pair that can be a base."""
        target, instr_info, bits = self.target_info.target, self.instr_info, self.abi.stack.bits
        places = Convention(self.abi, target.word, Signature([Parameter(bits)], [Parameter(bits)]))
        pairs = {tuple(register.parts): register for register in target.registers}
        given, result = (pairs.get(tuple(p.registers)) for p in places.parameters + places.results)
        bases = [
            one
            for one in self.target_info.data[bits].registers
            if not units_of(one) & ~instr_info.volatile and one is not result
            if instr_info.is_single(Goal(STORE, self.abi.results[0], one, 1))
        ]
        if given is None or result is None or not bases:
            raise self.target_info.lacks("no pairs for the argument and the result of 'setjmp'")
        self.pointer, self.result = bases[0], result
        self.instrs += instr_info.meet(Goal(SUM, self.pointer, given))

    def _meet(self, kind: int, register: Register, base: Register, offset: int = 0) -> None:
        spent = units_of(base) if base is self.abi.link else 0  # reading it may pop it
        self.instrs += self.scavenger.meet(Goal(kind, register, base, offset), self.free | spent)

    def _needs_spare(self, register: Register) -> bool:
        direct = self.instr_info.is_single(Goal(STORE, register, self.pointer))
        return register is self.abi.stack or (register is self.abi.link and not direct)

    def save(self) -> list[MachineInstr]:
        """Fill the buffer, and return 0."""
        for register, offset in self.places:
            source = self.spare if register is None or self._needs_spare(register) else register
            if register is None:
                self._meet(LOAD, source, self.abi.stack, self.pushed)
            else:
                self._meet(SUM, source, register)
            self._meet(STORE, source, self.pointer, offset)
            if register is not None and register is self.abi.link:
                self._meet(SUM, register, source)
        zero = constant_goal(self.result, Immediate(0))
        return self._returning(self.scavenger.meet(zero, self.instr_info.volatile))

    def resume(self) -> list[MachineInstr]:
        """Return from that same call again, with the buffer's first word as the result."""
        for register, offset in self.places:
            to = self.spare if register is None or self._needs_spare(register) else register
            self._meet(LOAD, to, self.pointer, offset)
            if register is None:
                self._meet(STORE, to, self.abi.stack, self.pushed)
            else:
                self._meet(SUM, register, to)
        self._meet(LOAD, self.result, self.pointer)
        return self._returning([])

    def _returning(self, last: list[MachineInstr]) -> list[MachineInstr]:
        if self.target_info.returns is None:
            raise self.target_info.lacks("no instruction that returns from a call")
        back = self.instr_info.transfer(self.target_info.returns, Value())
        back.flags, back.extra_uses = mir.RETURN, self.result.parts or [self.result]
        return [*self.instrs, *last, back]
