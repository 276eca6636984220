"""Run machine IR on numbers, by its instructions' `does`."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineInstr
from backend.target.target_info import TargetInfo
from isa.expr import Expr, evaluate, leaves, ops
from isa.model import JUMP, SET, STORE, Abi, Immediate, Register, Statement, Target
from isa.model.spaces import following_size

Packet = list[MachineInstr]

_SCATTER: Final = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_SYMBOL_ALIGN: Final = 16  # a jump through a register may drop the bits below this


class WrongCode(Exception):
    pass


def packets_of(instrs: list[MachineInstr]) -> list[Packet]:
    """An instruction that stands alone is a packet of one."""
    packets: list[Packet] = []
    for instr in instrs:
        if instr.flags & mir.JOINED and packets:
            packets[-1].append(instr)
        else:
            packets.append([instr])
    return packets


def is_beyond(abi: Abi, address: int, stack: int) -> bool:
    """Whether a cell is in the free part of the stack, which an interrupt may overwrite."""
    return (address >= stack + abi.bias) == abi.grows_up


def cell_shifts(target: Target, width: int) -> range:
    """Where in a value each of its cells is, from the lowest address up."""
    unit = target.mem.unit
    return range(width - unit, -unit, -unit) if target.big_endian else range(0, width, unit)


def register_of(target: Target, instr: MachineInstr, place: Expr) -> Register:
    """The register that a statement writes."""
    return target.registers[place.value] if place.op == ops.REG else instr.register(place.value)


class Leaves(dict[Expr, list[Expr]]):
    """What each expression reads."""

    def __missing__(self, expr: Expr) -> list[Expr]:
        found = self[expr] = leaves(expr)
        return found


class Program:
    """What all runs of one function share: made-up addresses, and the words of its pools."""

    def __init__(self, target_info: TargetInfo) -> None:
        self.target = target_info.target
        self.highest = target_info.highest_address or ops.mask(self.target.word)
        self.labels: dict[MachineBlock, int] = {}
        self.pools: dict[int, int] = {}  # cells, by address
        self.leaves = Leaves()

    def number(self, value: Immediate, address: int = 0) -> int:
        """What an immediate stands for, in an instruction at some address."""
        number, word = value.value, self.target.word
        if isinstance(value, mir.Label) and value.block in self.labels:
            number += self.labels[value.block]
        elif value.symbol:
            scattered = zlib.crc32(value.symbol.encode()) * _SCATTER % (self.highest // 2)
            number += (self.highest // 4 + scattered) & -_SYMBOL_ALIGN
        formula = None if value.operator is None else value.operator.value
        if formula is None:
            return number
        number &= ops.mask(word)
        known = {leaf: number if leaf.op == ops.VAR else address for leaf in self.leaves[formula]}
        return ops.signed(evaluate(formula, known), formula.width)


class Machine:
    """Registers by unit, and memory by cell. A cell that was never written has a value that
    depends on its address alone."""

    def __init__(self, program: Program, units: list[int]) -> None:
        self.program = program
        self.target = program.target
        self.units = units
        self.memory: dict[int, int] = {}
        self.stored: set[int] = set()  # addresses, since this was last cleared
        self.touched: list[int] = []  # likewise, and loads too
        self.slot_offset: Callable[[Immediate], int] | None = None  # from the stack pointer
        self.address = self.next = 0  # of the packet at hand, and of what follows it
        self.following = 0  # the size of that, which a skip passes over

    def copy(self) -> Machine:
        other = Machine(self.program, self.units.copy())
        other.memory, other.stored = self.memory.copy(), self.stored.copy()
        other.slot_offset = self.slot_offset
        return other

    def read(self, register: Register) -> int:
        if register.constant is not None:
            return register.constant
        if register.pc_offset is not None:
            return self.address + register.pc_offset
        if not register.parts:
            return self.units[register.index]
        return sum(self.read(part) << n * part.bits for n, part in enumerate(register.parts))

    def write(self, register: Register, value: int) -> None:
        for number, part in enumerate(register.parts):
            self.write(part, value >> number * part.bits)
        if not register.parts and register.constant is None:
            self.units[register.index] = value & ops.mask(register.bits)

    def cell(self, address: int) -> int:
        found = self.memory.get(address, self.program.pools.get(address))
        noise = address * address * _SCATTER >> 56
        return noise & ops.mask(self.target.mem.unit) if found is None else found

    def load(self, address: int, width: int) -> int:
        address &= ops.mask(self.target.word)  # whichever space the stack is in
        self.touched += range(address, address + self.target.cells(width))
        shifts = cell_shifts(self.target, width)
        return sum(self.cell(address + n) << shift for n, shift in enumerate(shifts))

    def store(self, address: int, width: int, value: int) -> None:
        address &= ops.mask(self.target.word)
        for at, shift in enumerate(cell_shifts(self.target, width), address):
            self.memory[at] = value >> shift & ops.mask(self.target.mem.unit)
            self.stored.add(at)
            self.touched.append(at)

    def value(self, instr: MachineInstr, expr: Expr, later: Machine | None = None) -> int:
        """`later` has what the rest of the packet writes."""
        known: dict[Expr, int] = {}
        for leaf in self.program.leaves[expr]:
            if leaf.op == ops.VAR:
                operand = instr.ops[leaf.value]
                if not isinstance(operand, Immediate):
                    source = later if later and leaf.value in instr.desc.new else self
                    number = source.read(instr.register(leaf.value))
                elif operand.slot >= 0 and self.slot_offset is not None:
                    number = self.slot_offset(operand)
                else:
                    number = self.program.number(operand, self.address)
            elif leaf.op == ops.REG:
                number = self.read(self.target.registers[leaf.value])
            elif leaf == following_size(self.target):
                number = self.following
            else:
                number = self.address if leaf.op == ops.PC else self.next
            known[leaf] = number & ops.mask(leaf.width)
        return evaluate(expr, known, self.load)

    def arguments(
        self, instr: MachineInstr, statement: Statement, later: Machine | None = None
    ) -> list[int] | None:
        """Those of a statement, or None if its guard fails."""
        if statement.guard is not None and not self.value(instr, statement.guard, later):
            return None
        return [self.value(instr, arg, later) for arg in statement.args]

    def execute(self, packet: Packet) -> int:
        """Gives the address at which it goes on."""
        effects, later = [], None
        if any(instr.desc.new for instr in packet):
            later = self.copy()
            later.execute([instr for instr in packet if not instr.desc.new])
        for instr in packet:
            for statement in instr.desc.statements:
                effects.append((instr, statement, self.arguments(instr, statement, later)))
        to = self.next
        for instr, statement, values in effects:
            if values is None:
                continue
            jumps = statement.kind == JUMP
            if statement.kind == STORE:
                self.store(values[0], statement.args[1].width, values[1])
            elif statement.kind == SET and statement.dest is not None:
                register = register_of(self.target, instr, statement.dest)
                jumps = register.pc_offset is not None
                self.write(register, values[0])
            if jumps and to == self.next:
                to = values[0]
        return to
