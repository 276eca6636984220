"""Run a function as it was before a pass and as it is after it, side by side, on random values.

An instruction that the pass must keep is a *meeting point*. Both runs must give it the same inputs,
and it gives both the same random results. What lies between two such points is executed, on each
side: the pseudo-instructions and branches of the old code, and whatever the new code has for them.

A register in which the runs differ is no fault until it is read, so no liveness is needed. Which
registers, and which bits of status registers, may differ at each block's start is solved by a
forward dataflow analysis.
"""

from __future__ import annotations

import random
from collections import deque
from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.proofs.final_code.machine import Machine, Packet, Program, WrongCode
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.model import SET, Immediate, Register, Value

_FLAG_TRIALS: Final = 10  # a flag that was overwritten is right by chance in every second run


def _same_operand(a: Value, b: Value) -> bool:
    if isinstance(a, mir.Label) and isinstance(b, mir.Label):
        return a.block is b.block and a.operator is b.operator
    return mir.same_value(a, b)


def same_instruction(old: MachineInstr, new: MachineInstr) -> bool:
    return old.desc is new.desc and (
        old.ops == new.ops or all(map(_same_operand, old.ops, new.ops))
    )


class Snapshot:
    """A copy of a function's code, under the function's own blocks."""

    def __init__(self, function: MachineFunction) -> None:
        self.blocks = function.blocks.copy()
        self.slots = function.slots.copy()
        self.succs = {block: block.succs.copy() for block in self.blocks}
        self.instrs = {block: [one.copy() for one in block.instrs] for block in self.blocks}
        self.originals: dict[MachineInstr, MachineInstr] = {}  # by copy
        for block in self.blocks:
            self.originals.update(zip(self.instrs[block], block.instrs, strict=True))

    def differs(self, function: MachineFunction) -> bool:
        return self.blocks != function.blocks or any(map(self.has_changed, self.blocks))

    def has_changed(self, block: MachineBlock) -> bool:
        old = self.instrs[block]
        return len(old) != len(block.instrs) or not all(map(same_instruction, old, block.instrs))


class Lockstep:
    def __init__(
        self, before: Snapshot, function: MachineFunction, target_info: TargetInfo, seed: int
    ) -> None:
        self.before = before
        self.function = function
        self.target_info = target_info
        self.target, self.abi = target_info.target, target_info.abi
        self.program = Program(target_info)
        self.random = random.Random(seed)
        self.old = self.new = Machine(self.program, [])
        self.block = before.blocks[0]
        self.exempt = {self.abi.stack.index}  # units that a subclass follows by value
        self.differing: dict[MachineBlock, dict[int, int]] = {}  # at its start: bits, by unit
        self._pending: deque[MachineBlock] = deque()
        self._queued: set[MachineBlock] = set()
        self._samples: list[list[int]] = []
        self._by_chance = False  # whether this block's result may depend on one random bit
        loose = target_info.special | target_info.scratch
        self._reserved = {
            unit
            for register in self.abi.reserved
            if register is not self.abi.link and register.pc_offset is None
            for unit in register.units
            if not loose >> unit & 1
        }

    def visit(self) -> None:
        """Take `old` and `new` through `block`, and call `reach` for each way out of it."""
        raise NotImplementedError

    def fault(self, message: str) -> WrongCode:
        name = self.block.name or self.before.blocks.index(self.block)
        return WrongCode(f"in block {name}, {message}")

    def enqueue(self, block: MachineBlock) -> None:
        self.differing.setdefault(block, {})
        if block not in self._queued:
            self._queued.add(block)
            self._pending.append(block)

    def solve(self) -> None:
        while self._pending:
            self.block = self._pending.popleft()
            self._queued.remove(self.block)
            self._by_chance = False
            for trial in range(_FLAG_TRIALS):
                self._start(trial)
                self.visit()
                if not self._by_chance:
                    break

    def _start(self, trial: int) -> None:
        noise = self.random.getrandbits
        if trial == len(self._samples):
            self._samples.append([noise(register.bits) for register in self.target.registers])
        units = self._samples[trial]
        self.old, self.new = (Machine(self.program, units.copy()) for _ in range(2))
        for unit, bits in self.differing[self.block].items():
            self.new.units[unit] ^= bits & noise(bits.bit_length()) if trial else bits

    def reach(self, block: MachineBlock) -> None:
        """Both runs have come to the start of a block."""
        changed = block not in self.differing
        differing, new = self.differing.setdefault(block, {}), self.new.units
        for unit in [unit for unit, value in enumerate(self.old.units) if value != new[unit]]:
            if unit not in self.exempt:
                register, bits = self.target.registers[unit], self.old.units[unit] ^ new[unit]
                if unit not in self.target_info.status_bits:
                    bits = ops.mask(register.bits)
                if bits & ~differing.get(unit, 0):
                    differing[unit], changed = differing.get(unit, 0) | bits, True
        self.keep_reserved()
        if changed:
            self.enqueue(block)

    def keep_reserved(self) -> None:
        for unit in self._reserved - self.exempt:
            if self.old.units[unit] != self.new.units[unit]:
                raise self.fault(f"{self.target.registers[unit].name} is reserved, but changes")

    def execute_new(self, packet: Packet) -> int:
        for instr in packet:
            if any(register is not self.abi.stack for register in instr.desc.writes):
                self._by_chance = True
        return self.new.execute(packet)

    def agree(self, instr: MachineInstr, registers: list[Register]) -> None:
        for register in registers:
            if register.pc_offset is None and self.old.read(register) != self.new.read(register):
                if register is self.abi.stack or register.index not in self.exempt:
                    raise self.fault(f"'{instr.desc.name}' gets a wrong value in {register.name}")

    def meet(self, packet: Packet) -> None:
        """Both runs are about to execute these instructions of the old code."""
        results: list[tuple[Register, int]] = []  # with the bits in which the runs will differ
        for instr in packet:
            desc = instr.desc
            operands = [instr.ops[n] for n in desc.inputs if n not in desc.new]
            inputs = [value for value in operands if isinstance(value, Register)]
            if instr.flags & mir.CALL or self.abi.stack in desc.reads:
                inputs.append(self.abi.stack)
            self.agree(instr, inputs + instr.extra_uses)
            results += [(register, 0) for register in instr.defs()]
            if any(self.old.read(one) != self.new.read(one) for one in desc.reads):
                results += self._compare_effects(instr)
        for register, bits in results:
            if register.index not in self.exempt:
                value = self.random.getrandbits(register.bits)
                self.old.write(register, value)
                self.new.write(register, value ^ bits)
        for instr in packet:
            for unit in instr.clobbers or []:
                if unit not in self.exempt:
                    self.new.units[unit] = self.old.units[unit]

    def _compare_effects(self, instr: MachineInstr) -> list[tuple[Register, int]]:
        """Some register that its `does` names differs, perhaps only in bits that it ignores or
        that it passes on to another such register."""
        self._by_chance = True
        results: list[tuple[Register, int]] = []
        self.old.address, self.old.next = self.new.address, self.new.next
        for statement in instr.desc.statements:
            old, new = (one.arguments(instr, statement) for one in (self.old, self.new))
            dest = statement.dest
            if old and new and statement.kind == SET and dest is not None and dest.op == ops.REG:
                results.append((self.target.registers[dest.value], old[0] ^ new[0]))
            elif old != new:
                wrong = [r.name for r in instr.desc.reads if self.old.read(r) != self.new.read(r)]
                raise self.fault(f"'{instr.desc.name}' gets a wrong value in {' or '.join(wrong)}")
        return results

    def own_stores(self) -> set[int]:
        """Check the old code's stores since the last call, and give the new code's other ones."""
        old, new = self.old, self.new
        if any(old.cell(address) != new.cell(address) for address in old.stored):
            raise self.fault("a store is lost, or has a wrong value or address")
        own = new.stored - old.stored
        old.stored, new.stored = set(), set()
        return own


def names_slot(instr: MachineInstr) -> bool:
    return any(isinstance(value, Immediate) and value.slot >= 0 for value in instr.ops)
