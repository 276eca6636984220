"""Check that framed code keeps the calling convention, on every path.

This is constant propagation, in which the stack pointer, the return address and the preserved
registers start as random numbers and are followed through registers and the stack. Each must have
its number again at a return or a tail call, and the stack must be aligned at a call.
"""

from __future__ import annotations

import heapq
import random
from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.proofs.final_code.machine import (
    Packet,
    Program,
    WrongCode,
    cell_shifts,
    is_beyond,
    packets_of,
    register_of,
)
from backend.target.target_info import TargetInfo
from isa.expr import Expr, const, evaluate, ops, substitute
from isa.model import JUMP, SET, STORE, Immediate, Register, Statement

# What a register or a cell holds, other than a number. Only the first can be a fault.
_DATA: Final = -1  # on some path, a value of the program's own
_UNSURE: Final = -2  # perhaps the right number, as after a conditional instruction
_RETURN_ALIGN: Final = 16  # a return may drop the bits below this


def relies_on_frame(function: MachineFunction, target_info: TargetInfo) -> bool:
    """Whether allocated code leaves the convention to `frame`. Naked functions, inline assembly
    and written machine IR may move the stack pointer, or return, in ways of their own."""
    stack, returns = target_info.abi.stack, target_info.returns
    for instr in [instr for block in function.blocks for instr in block.instrs]:
        if instr.flags & mir.CALL:
            continue
        if instr.flags & mir.RETURN:
            if returns is None or instr.desc is not returns.step.desc:
                return False
        elif stack in instr.defs() or stack.index in (instr.clobbers or []):
            if instr.desc.index == mir.ASM or not function.dynamic_stack:
                return False
    return not function.naked


class _State:
    """Whatever is not listed holds `_DATA`."""

    def __init__(self, units: dict[int, int], memory: dict[int, int]) -> None:
        self.units = units
        self.memory = memory

    def copy(self) -> _State:
        return _State(self.units.copy(), self.memory.copy())

    def merge(self, other: _State) -> bool:
        """Whether this changed."""
        changed = False
        for own, others in ((self.units, other.units), (self.memory, other.memory)):
            for key, _ in own.items() ^ others.items() if own != others else ():
                if own.get(key) != _UNSURE:
                    if others.get(key) == _UNSURE:
                        own[key], changed = _UNSURE, True
                    elif key in own:
                        del own[key]
                        changed = True
        return changed

    def read(self, register: Register) -> int:
        if register.constant is not None:
            return register.constant
        if not register.parts:
            return self.units.get(register.index, _DATA)
        return _joined([(self.read(p), n * p.bits) for n, p in enumerate(register.parts)])

    def write(self, register: Register, value: int) -> None:
        for number, part in enumerate(register.parts):
            self.write(part, value if value < 0 else value >> number * part.bits)
        if value == _DATA:
            self.units.pop(register.index, 0)
        elif not register.parts:
            self.units[register.index] = value if value < 0 else value & ops.mask(register.bits)


def _joined(parts: list[tuple[int, int]]) -> int:
    """A value from its parts, each with its position."""
    if all(value >= 0 for value, _ in parts):
        return sum(value << shift for value, shift in parts)
    return _DATA if all(value == _DATA for value, _ in parts) else _UNSURE


def _when_taken(statements: list[Statement]) -> list[Statement]:
    """What a conditional jump does when it jumps."""
    to = next((one.args[0] for one in statements if one.kind == JUMP), None)
    if to is None or to.op != ops.SELECT:
        return statements
    known = {to.args[0]: const(to.args[1].op != ops.NEXT, 1)}
    return [
        Statement(one.kind, one.dest, [substitute(arg, known) for arg in one.args], one.guard)
        for one in statements
    ]


class _Convention:
    def __init__(self, function: MachineFunction, target_info: TargetInfo, seed: int) -> None:
        self.function = function
        self.target, self.abi = target, abi = target_info.target, target_info.abi
        self.program = Program(target_info)
        self.caller = 1 << target.word - 1  # its stack pointer
        self.saved_mark = 1 << target.mem.unit  # added to a cell of what the caller wants back
        self.state = _State({}, {})
        self.fault = ""  # the first in the block at hand
        noise = random.Random(seed).getrandbits
        self.rubbish = noise(target.word)
        lasting = {unit for one in abi.reserved if one is not abi.frame for unit in one.units}
        self.preserved = [
            register
            for register in abi.preserved
            if register is not abi.link and lasting.isdisjoint(register.units)
            if register is not abi.frame or register not in abi.reserved
        ]
        for register in self.preserved:
            self.state.write(register, noise(register.bits))
        self.state.write(abi.stack, self.caller + abi.stack_growth(abi.pushed_by_call))
        self.back = left = noise(target.word - 1) & -_RETURN_ALIGN
        formula = target_info.return_address
        if formula is not None:
            left = evaluate(formula, dict.fromkeys(self.program.leaves[formula], self.back))
        self.saved = {left, *self.state.units.values()}
        self.return_slot = self.state.read(abi.stack) + abi.stack_offset(
            0, target.cells(target.word)
        )
        if abi.link is not None:
            self.state.write(abi.link, left)
        elif abi.pushed_by_call:
            self._store(self.return_slot, target.word, left)
        self.entry = self.state.copy()

    def solve(self) -> None:
        """A fault counts only if it is still there when nothing changes any more."""
        blocks = self.function.blocks
        numbers = {block: number for number, block in enumerate(blocks)}
        states, faults = {blocks[0]: self.state}, {}
        pending, queued = [0], {0}
        while pending:
            number = heapq.heappop(pending)
            queued.remove(number)
            self.state, self.fault = states[blocks[number]].copy(), ""
            for succ, state in self._run(blocks[number]):
                if succ not in states:
                    states[succ] = state.copy()
                elif not states[succ].merge(state):
                    continue
                if numbers[succ] not in queued:
                    queued.add(numbers[succ])
                    heapq.heappush(pending, numbers[succ])
            faults[number] = self.fault
        for number, fault in faults.items():
            if fault:
                raise WrongCode(f"in block {blocks[number].name or number}, {fault}")

    def _run(self, block: MachineBlock) -> list[tuple[MachineBlock, _State]]:
        for packet in packets_of(block.instrs):
            transfers = [instr for instr in packet if instr.flags & (mir.CALL | mir.RETURN)]
            others = [instr for instr in packet if instr not in transfers] if transfers else packet
            for instr in transfers:
                if instr.flags & mir.RETURN:
                    self._leave(instr, others)
            self._execute([(instr, instr.desc.statements) for instr in others])
            for instr in transfers:
                if not instr.flags & mir.RETURN:
                    self._call(instr)
        return [(succ, self.state) for succ in block.succs]

    def _expect(self, value: int, wanted: int, fault: str) -> None:
        if value != wanted and value != _UNSURE:
            self.fault = self.fault or fault

    def _call(self, instr: MachineInstr) -> None:
        stack = self.state.read(self.abi.stack)
        if stack != _DATA or not self.function.dynamic_stack:
            rest = stack if stack < 0 else (stack - self.caller) % self.abi.stack_align
            self._expect(rest, 0, f"the stack is not aligned on every path to '{instr.desc.name}'")
        self._forget(instr)
        self.state.write(self.abi.stack, stack)

    def _forget(self, instr: MachineInstr) -> None:
        units = self.state.units
        for register in instr.defs():
            self.state.write(register, _DATA)
        for unit in units.keys() & instr.clobbers if instr.clobbers else ():
            del units[unit]

    def _leave(self, instr: MachineInstr, others: Packet) -> None:
        """Check a return or a tail call, and leave the state as it is if that is not taken."""
        abi, entry, staying, word = self.abi, self.entry, self.state, self.target.word
        self.state = state = staying.copy()
        members = [(other, other.desc.statements) for other in others]
        wrong = f"at '{instr.desc.name}' is not what the caller left"
        stack, address = entry.read(abi.stack), f"the return address {wrong}"
        if instr.flags & mir.CALL or not (abi.link or abi.pushed_by_call):
            self._execute(members)
            if abi.link is not None:
                self._expect(state.read(abi.link), entry.read(abi.link), address)
            elif abi.pushed_by_call:
                left = self._load(entry, self.return_slot, word)
                self._expect(self._load(state, self.return_slot, word), left, address)
        else:
            to = self._execute([*members, (instr, _when_taken(instr.desc.statements))])
            self._expect(state.read(abi.stack), self.caller, f"the stack pointer {wrong}")
            self._expect(to, self.back, address)
            stack = self.caller
        self._expect(state.read(abi.stack), stack, f"the stack pointer {wrong}")
        for register in self.preserved:
            self._expect(state.read(register), entry.read(register), f"{register.name} {wrong}")
        self.state = staying

    def _execute(self, members: list[tuple[MachineInstr, list[Statement]]]) -> int:
        """Gives where a return among them goes."""
        state, stack, to = self.state, self.abi.stack, _UNSURE
        writes: dict[Register, int] = {}
        stores: list[tuple[int, int, int]] = []
        for instr, statements in members:
            for statement in statements:
                args, dest = statement.args, statement.dest
                if statement.kind == STORE:
                    address = self._value(instr, args[0])
                    if address >= 0:
                        value = _UNSURE if statement.guard else self._value(instr, args[1])
                        stores.append((address, args[1].width, value))
                elif dest is not None:
                    register = register_of(self.target, instr, dest)
                    is_set = statement.kind == SET
                    value = self._value(instr, args[0], register) if is_set else _DATA
                    if register.pc_offset is not None:
                        to = value
                    else:
                        writes[register] = _UNSURE if register in writes else value
                elif statement.kind == JUMP and instr.flags & mir.RETURN:
                    to = self._value(instr, args[0])
        for instr, statements in members:
            if not statements:
                self._forget(instr)
        for store in stores:
            self._store(*store)
        for register, value in writes.items():
            state.write(register, value)
        if writes.get(stack, _DATA) >= 0 and not self.function.dynamic_stack:
            for address in [at for at in state.memory if is_beyond(self.abi, at, writes[stack])]:
                del state.memory[address]
        return to

    def _value(self, instr: MachineInstr, expr: Expr, dest: Register | None = None) -> int:
        state, known, loaded = self.state, {}, [0]
        unknown: list[Register | None] = []
        followed, word = False, None
        for leaf in self.program.leaves[expr]:
            value, place = _DATA, instr.ops[leaf.value] if leaf.op == ops.VAR else None
            if leaf.op == ops.REG:
                place = self.target.registers[leaf.value]
            if isinstance(place, Register):
                value = state.read(place)
                followed = followed or value >= 0
                if value == _UNSURE or (leaf.op == ops.VAR and leaf.value in instr.desc.new):
                    return _UNSURE
            elif isinstance(place, mir.Label) and place.block.is_data() and expr.loads:
                value, word = 0, place.block.instrs[0].immediate(0)
            elif isinstance(place, Immediate) and not place.symbol:
                value = self.program.number(place) & ops.mask(leaf.width)
            if value == _DATA:
                unknown.append(place if isinstance(place, Register) else None)
            known[leaf] = (self.rubbish if value == _DATA else value) & ops.mask(leaf.width)
        if self.abi.stack in unknown and expr.loads:
            return _UNSURE  # it may pop what was borrowed from a dynamic stack
        if unknown and followed and (expr.op == ops.SELECT or expr.op == ops.CONCAT):
            return _UNSURE
        if unknown and (expr.loads or not self._may_start_constant(unknown, dest)):
            return _DATA

        def load(address: int, width: int) -> int:
            if word is None:
                loaded.append(self._load(state, address, width))
            else:
                loaded.append(_DATA if word.symbol else word.value & ops.mask(width))
            return max(loaded[-1], 0)

        result = evaluate(expr, known, load)
        return result if min(loaded) == 0 else min(loaded)

    def _may_start_constant(self, unknown: list[Register | None], dest: Register | None) -> bool:
        """A constant may be made of any value, as by `x - x` or by setting each half in turn. One
        random number then stands for that value."""
        first = unknown[0]
        if first is None or dest is None or dest is self.abi.stack:
            return False
        return all(one is first for one in unknown) and (first is dest or len(unknown) > 1)

    def _load(self, state: _State, address: int, width: int) -> int:
        shifts = enumerate(cell_shifts(self.target, width), address & ops.mask(self.target.word))
        cells = [(state.memory.get(at, _DATA), shift) for at, shift in shifts]
        return _joined(
            [(cell if cell < 0 else cell & self.saved_mark - 1, shift) for cell, shift in cells]
        )

    def _store(self, address: int, width: int, value: int) -> None:
        """The program's own store over a saved register is its own fault, or on a path that it
        never takes. That slots keep clear of them is checked with `frame`."""
        memory, word = self.state.memory, self.target.word
        parts = [value >> low & ops.mask(word) for low in range(0, width, word)]
        mark = 0 if value < 0 or self.saved.isdisjoint([value, *parts]) else self.saved_mark
        for at, shift in enumerate(cell_shifts(self.target, width), address & ops.mask(word)):
            old = memory.pop(at, _DATA)
            if value == _UNSURE or (not mark and (old == _UNSURE or old >= self.saved_mark)):
                memory[at] = _UNSURE
            elif value != _DATA:
                memory[at] = value >> shift & self.saved_mark - 1 | mark


def check_convention(function: MachineFunction, target_info: TargetInfo, seed: int) -> None:
    _Convention(function, target_info, seed).solve()
