"""A register machine made of cells, and its code as that of the accumulator machine that hosts it.

The compiler works for the register machine. Each of its instructions is a few *routines*: proved
sequences of the host's that load the accumulator, combine it with a cell, save it or test it.
A value that the next instruction takes from the accumulator is not loaded again, nor saved if it
dies there.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineInstr
from backend.mir.liveness import units_of
from backend.target.pattern import taking
from isa.expr import ops
from isa.model import Immediate, Instruction, Register, Target

COMMUTATIVE: Final = ("add", "and", "or", "xor", "mul")
SMALL_NUMBERS: Final = {0: "zero", 1: "one", -1: "ones"}


class CellMachine:
    def __init__(self, host: Target | None = None) -> None:
        self.host = host or Target()
        # Each takes one number, an address or a constant, which is every operand in it.
        self.routines: dict[str, list[Instruction]] = {}

    def takes(self, name: str, number: int) -> bool:
        steps = self.routines.get(name)
        if steps is None:
            return False
        return all([taking(o, number) is not None for step in steps for o in step.operands])


class Expansion:
    """Of one block. An instruction's name is its operation, and then the form of its last input."""

    def __init__(self, machine: CellMachine) -> None:
        self.machine = machine
        self.cells = machine.host.cell_registers
        self.spare = Immediate(max(self.cells.values()) + 1)
        self.out: list[MachineInstr] = []
        self.held: list[Register] = []  # those whose value the accumulator has
        self.unsaved: Register | None = None  # the one of them whose cell lacks it
        self.live = 0  # after the instruction at hand, but for its result

    def run(self, instrs: list[MachineInstr], lives: list[int]) -> list[MachineInstr]:
        for position, instr in enumerate(instrs):
            self.live = lives[position + 1]
            for register in instr.defs():
                self.live &= ~units_of(register)
            if instr.flags & (mir.CALL | mir.RETURN):
                self.live = -1
            if instr.desc.index != mir.ASM:  # which has no text
                self._instruction(instr)
        self._flush()
        return self.out

    def _emit(self, name: str, number: Immediate | None = None) -> None:
        for step in self.machine.routines[name]:
            self.out.append(MachineInstr(step, [number or self.spare for _ in step.operands]))

    def _cell(self, register: Register) -> Immediate:
        return Immediate(self.cells[register.name])

    def _flush(self) -> None:
        if self.unsaved is not None:
            self._emit("save", self._cell(self.unsaved))
            self.unsaved = None

    def _release(self, read: list[Register]) -> None:
        """Before the accumulator changes, where some registers are yet to be read from cells."""
        unsaved = self.unsaved
        if unsaved is not None and unsaved not in read and not units_of(unsaved) & self.live:
            self.unsaved = None
        self._flush()

    def _load(self, register: Register, read: list[Register]) -> None:
        self._release(read)
        if register not in self.held:
            self._emit("load", self._cell(register))
            self.held = [register]

    def _result(self, register: Register) -> None:
        self.held, self.unsaved = [register], register

    def _number(self, value: Immediate) -> None:
        """A symbol's offset is added afterwards if the sum might not be an address."""
        machine, word = self.machine, self.machine.host.word
        number = ops.signed(value.value & ops.mask(word), word)
        if value.symbol and not 0 <= number < machine.host.memory.size:
            self._number(Immediate(number))
            self._emit("save", self.spare)
            self._emit("number", Immediate(0, value.symbol))
            self._emit("add", self.spare)
        elif value.symbol:
            self._emit("number", value)
        elif SMALL_NUMBERS.get(number, "") in machine.routines:
            self._emit(SMALL_NUMBERS[number])
        elif machine.takes("number", number):
            self._emit("number", Immediate(number))
        else:
            self._emit("inverse", Immediate(~number))

    def _with_number(self, operation: str, register: Register, value: Immediate) -> None:
        """Leaves the accumulator with a commutative operation's result."""
        machine, number = self.machine, ops.signed(value.value, self.machine.host.word)
        choices = [(f"{operation}.number", number)]
        if operation == "add":
            choices.append(("sub.number", -number))
            if abs(number) == 1:
                choices.insert(0, ("next" if number > 0 else "previous", 0))
        for name, operand in [] if value.symbol else choices:
            if machine.takes(name, operand):
                self._load(register, [])
                self._emit(name, Immediate(operand))
                return
        self._release([register])
        self._number(value)
        self._emit(operation, self._cell(register))

    def _instruction(self, instr: MachineInstr) -> None:
        operation, _, form = instr.desc.name.partition("_")
        if instr.desc.jumps:
            self._jump(instr, operation, form)
        elif operation == "st":
            self._store(instr, form)
        elif operation == "mov":
            self._load(instr.register(1), [])
            self.unsaved = instr.register(0)
            self.held.append(instr.register(0))
        elif not self._in_place(instr):
            self._compute(instr, operation, form)
            self._result(instr.register(0))

    def _in_place(self, instr: MachineInstr) -> bool:
        if instr.desc.name != "add_n" or instr.ops[0] is not instr.ops[1]:
            return False
        register, value = instr.register(0), instr.immediate(2)
        step = 0 if value.symbol else ops.signed(value.value, self.machine.host.word)
        name = "increment" if step == 1 else "decrement" if step == -1 else ""
        if name not in self.machine.routines or register in self.held:
            return False
        self._emit(name, self._cell(register))
        return True

    def _compute(self, instr: MachineInstr, operation: str, form: str) -> None:
        if operation == "li":
            self._release([])
            self._number(instr.immediate(1))
        elif operation == "ld":
            self._fetch(instr, form)
        elif form == "n":
            self._with_number(operation, instr.register(1), instr.immediate(2))
        elif len(instr.ops) == 2:
            self._load(instr.register(1), [])
            self._emit(operation)
        else:
            a, b = instr.register(1), instr.register(2)
            reverse = operation if operation in COMMUTATIVE else f"{operation}.reverse"
            if b in self.held and a not in self.held and reverse in self.machine.routines:
                a, b, operation = b, a, reverse
            self._load(a, [b])
            self._emit(operation, self._cell(b))

    def _is_direct(self, value: Immediate) -> bool:
        if value.symbol:
            return 0 <= value.value < self.machine.host.memory.size
        return self.machine.takes("load", value.value) and self.machine.takes("save", value.value)

    def _fetch(self, instr: MachineInstr, form: str) -> None:
        value = instr.immediate(len(instr.ops) - 1)
        if form == "at":
            self._release([])
            if self._is_direct(value):
                self._emit("load", value)
                return
            self._number(value)
        elif value.value or value.symbol:
            self._with_number("add", instr.register(1), value)
        elif instr.register(1) in self.held and "fetch" in self.machine.routines:
            self._release([])
        else:
            self._release([instr.register(1)])
            self._emit("follow", self._cell(instr.register(1)))
            return
        if "fetch" in self.machine.routines:
            self._emit("fetch")
        else:
            self._emit("save", self.spare)
            self._emit("follow", self.spare)

    def _store(self, instr: MachineInstr, form: str) -> None:
        data, value = instr.register(0), instr.immediate(len(instr.ops) - 1)
        if form == "at" and self._is_direct(value):
            self._load(data, [])
            self._emit("save", value)
        elif form != "at" and not value.value and not value.symbol:
            self._load(data, [instr.register(1)])
            self._emit("put", self._cell(instr.register(1)))
        else:
            self.live |= units_of(data)
            if form == "at":
                self._release([])
                self._number(value)
            else:
                self._with_number("add", instr.register(1), value)
            self._emit("save", self.spare)
            self.held = []
            self._load(data, [])
            self._emit("put", self.spare)

    def _jump(self, instr: MachineInstr, operation: str, form: str) -> None:
        if operation == "if":
            self._load(instr.register(0), [])
            self._emit(f"if.{form}", instr.immediate(1))
            return
        self._flush()
        if form:
            self._emit("jump.cell", self._cell(instr.register(0)))
        else:
            self._emit("jump", instr.immediate(0))
        self.held = []
