"""Follow which value each register operand holds, through allocation and the passes after it.

A virtual register is its own value. An instruction that outlives a pass keeps its operands'
values. A new one learns them from its neighbours: a register holds one value from a write to the
next. An operand whose value none of this settles has none.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.target_info import TargetInfo
from isa.model import Instruction, Register


class Holding:
    """The registers of one instruction, and the names of their values, by position in `ops`."""

    def __init__(self, instr: MachineInstr) -> None:
        self.desc: Instruction = instr.desc
        self.registers = {p: op for p, op in enumerate(instr.ops) if isinstance(op, Register)}
        self.values = {
            position: register.name.removeprefix("%")
            for position, register in self.registers.items()
            if register.virtual_class is not None
        }
        self.unordered: dict[int, str] = {}  # inputs that allocation may have exchanged

    def inherit(self, old: Holding, target_info: TargetInfo) -> None:
        if old.desc is not self.desc:
            return
        allocated = False
        for position, value in old.values.items():
            register, before = self.registers.get(position), old.registers[position]
            if register is not None and register.virtual_class is None:
                if before is register or before.virtual_class is not None:
                    self.values[position] = value
                    allocated |= before is not register
        if allocated and self.desc.tied and self.desc.name in target_info.commutable:
            inputs = [p for p in self.desc.inputs if p in self.values]
            if len(inputs) == 2:
                self.unordered = {position: self.values.pop(position) for position in inputs}

    def exchange(self, held: dict[Register, str], positions: list[int]) -> None:
        """Learn the values of some operands from their registers, and teach the others."""
        for position in positions:
            register = self.registers.get(position)
            if register is not None and register.virtual_class is None:
                if position in self.values:
                    held[register] = self.values[position]
                elif register in held:
                    self.values[position] = held[register]


def _forget(held: dict[Register, str], instr: MachineInstr) -> None:
    lost = {unit for register in instr.defs() for unit in register.units}
    lost.update(instr.clobbers or [])
    for register in [register for register in held if not lost.isdisjoint(register.units)]:
        del held[register]


class Holders:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.of: dict[MachineInstr, Holding] = {}

    def update(self, function: MachineFunction) -> None:
        """Run after every pass. Requires that virtual registers have names."""
        before, self.of = self.of, {}
        for block in function.blocks:
            for instr in block.instrs:
                self.of[instr] = Holding(instr)
                if instr in before:
                    self.of[instr].inherit(before[instr], self.target_info)
        self._order_by_homes()
        preds: dict[MachineBlock, list[MachineBlock]] = {}
        for block in function.blocks:
            for successor in block.succs:
                preds.setdefault(successor, []).append(block)
        # The members of a packet do not run in turn.
        blocks = [b for b in function.blocks if not any(i.flags & mir.JOINED for i in b.instrs)]
        at_end: dict[MachineBlock, dict[Register, str]] = {}
        for block in blocks * 2:  # the second round knows the ends of loops
            ends = [at_end.get(pred, {}) for pred in preds.get(block, [])]
            ends = ends if ends and block is not function.blocks[0] else [{}]
            held = {r: v for r, v in ends[0].items() if all(end.get(r) == v for end in ends)}
            self._forward(block.instrs, held)
            self._backward(block.instrs)
            at_end[block] = held

    def _order_by_homes(self) -> None:
        """Tell two exchangeable inputs apart by the registers that hold them elsewhere."""
        homes = {(v, one.registers[p]) for one in self.of.values() for p, v in one.values.items()}
        for one in self.of.values():
            names = list(one.unordered.values())
            orders = [dict(zip(one.unordered, o, strict=True)) for o in (names, names[::-1])]
            likely = [
                order
                for order in orders
                if any((value, one.registers[p]) in homes for p, value in order.items())
            ]
            if len(likely) == 1:
                one.values.update(likely[0])

    def _forward(self, instrs: list[MachineInstr], held: dict[Register, str]) -> None:
        for instr in instrs:
            if instr.flags & mir.RETURN:
                continue  # it reads registers that an epilogue is yet to restore
            one = self.of[instr]
            one.exchange(held, instr.desc.inputs)
            if instr.desc.index == mir.COPY and 1 in one.values:
                one.values.setdefault(0, one.values[1])
            _forget(held, instr)
            one.exchange(held, instr.desc.defs)

    def _backward(self, instrs: list[MachineInstr]) -> None:
        held: dict[Register, str] = {}
        for instr in reversed(instrs):
            one = self.of[instr]
            one.exchange(held, instr.desc.defs)
            _forget(held, instr)
            one.exchange(held, instr.desc.inputs)
