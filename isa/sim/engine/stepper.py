"""Interpret one group at a time. This is the reference for the faster engines.

A group is evaluated and checked whole before anything is written, so one that traps has no effect
on registers, memory or counts.
"""

from __future__ import annotations

import io
from functools import lru_cache
from typing import BinaryIO, Literal

from isa.expr import SMALL_TREE, Expr, evaluate, leaves, ops
from isa.model import (
    BARRIER,
    EXIT,
    FAULT,
    GETCHAR,
    JUMP,
    PRINT,
    PUTCHAR,
    READ,
    SET,
    STORE,
    WRITE,
    Statement,
)
from isa.model.binding import keeps
from isa.model.spaces import cells_in, locate, pack, unpack
from isa.sim.engine.groups import Group, Program
from isa.sim.engine.memory import Trap

_BAD_FILE = -9  # Linux's EBADF, so that a program sees the same under QEMU
_REMEMBERED = 4096  # large expressions whose registers are kept in a list


class Stepper:
    """The machine's state, and its console."""

    def __init__(
        self, program: Program, stdin: BinaryIO, stdout: BinaryIO, stderr: BinaryIO
    ) -> None:
        self.program = program
        self.memory = program.memory
        self.target = program.target
        self.devices = program.target.memory
        self.order: Literal["big", "little"] = "big" if self.target.big_endian else "little"
        self.registers = [0] * (
            len(self.target.registers) + 1
        )  # the partless ones, and the cycle counter
        self.pc = 0
        self.steps = 0
        self.status: int | None = None  # once the program has exited
        self.stdin = stdin
        self.stdout = stdout
        self.stderr = stderr
        self.log: list[str] | None = None  # if a list, it receives each write as text
        self._character: int | None = None  # a group reads the input device at most once
        self._leaves = lru_cache(_REMEMBERED)(leaves)

    def step(self, group: Group) -> None:
        if not group.described:
            name = next(m.instr.name for m in group.members if not m.instr.described)
            raise Trap(f"'{name}' has no `does`, so it cannot be executed")
        self._character = None
        pending = []
        for statement in group.statements:
            if statement.guard is None or self.value(statement.guard):
                args = [self.value(arg) for arg in statement.args]
                if statement.kind not in (SET, JUMP):
                    self._check(statement, args)
                if self.log is None or not self._writes_nothing(statement):
                    pending.append((statement, args))
        self.pc = group.next
        for statement, args in pending:
            if statement.kind == JUMP:
                self.pc = args[0]
                continue
            result = args[0] if statement.kind == SET else self._perform(statement, args)
            dest = statement.dest
            if dest is not None:
                self.registers[dest.value] = result = result & ops.mask(dest.width)
                if self.log is not None and dest.value < len(self.target.registers):
                    self.log.append(f"{dest.name}={hexadecimal(result, dest.width)}")
        group.went = self.pc
        group.count += 1
        if group.unsettled:
            group.unsettled -= 1
        self.steps += 1

    def value(self, expr: Expr) -> int:
        op = expr.op
        if op == ops.REG:
            return self.registers[expr.value]
        if op == ops.CONST:
            return expr.value
        args = expr.args
        if expr.size > SMALL_TREE:
            registers = {leaf: self.registers[leaf.value] for leaf in self._leaves(expr)}
            return evaluate(expr, registers, self._load)
        if op == ops.SELECT:
            return self.value(args[1] if self.value(args[0]) else args[2])
        if op == ops.LOAD:
            return self._load(self.value(args[0]), expr.width)
        return ops.apply(op, expr.width, [self.value(arg) for arg in args], args[-1].width)

    def print(self, data: bytes) -> None:
        """Nothing is held back: the program may never end, or wait for an answer."""
        self.stdout.write(data)
        self.stdout.flush()

    def _load(self, address: int, width: int) -> int:
        if address != self.devices.input:
            return self.memory.load(address, width)
        if self._character is None:
            self._character = self._getchar()
        return self._character & ops.mask(width)

    def _writes_nothing(self, statement: Statement) -> bool:
        """Whether this is a conditional write whose condition fails."""
        if statement.kind != SET or statement.dest is None:
            return False
        value = statement.args[0]
        while keeps(value, statement.dest):
            value = value.args[1 if self.value(value.args[0]) else 2]
            if value == statement.dest:
                return True
        return False

    def _check(self, statement: Statement, args: list[int]) -> None:
        kind = statement.kind
        if kind == FAULT:
            raise Trap("the instruction called fault()")
        if kind == STORE and args[0] not in (self.devices.output, self.devices.exit):
            self.memory.locate(*self.memory.span(args[0], statement.args[1].width)[1:], "store")
        elif kind in (READ, WRITE) and args[2]:
            start, size = self._text_span(args[1], args[2])
            self.memory.locate(start, size, "store" if kind == READ else "load")
        elif kind == PRINT:
            self._string(args[0])

    def _string(self, address: int) -> bytes:
        text, step = bytearray(), cells_in(self.target.mem, 8)
        while (character := self._text(address + len(text) * step, 1)) != b"\0":
            text += character
        return bytes(text)

    def _text_span(self, address: int, count: int) -> tuple[int, int]:
        """The flat bytes of some characters, each of which has whole cells to itself."""
        mem = self.target.mem
        return self.memory.flat(mem, address), count * cells_in(mem, 8) * mem.cell_bytes

    def _text(self, address: int, count: int) -> bytes:
        mem, data = self.target.mem, self.memory.read(*self._text_span(address, count))
        if mem.unit == 8:
            return data
        step = cells_in(mem, 8) * mem.cell_bytes
        characters = [data[at : at + step] for at in range(0, len(data), step)]
        return bytes(unpack(mem, one, self.target.big_endian) & 0xFF for one in characters)

    def _perform(self, statement: Statement, args: list[int]) -> int:
        kind = statement.kind
        if kind == STORE:
            self._store(args[0], args[1], statement.args[1].width)
        elif kind == EXIT:
            self.status = args[0] & 0xFF
        elif kind == PUTCHAR:
            self.print(bytes([args[0] & 0xFF]))
        elif kind == PRINT:
            self.print(self._string(args[0]))
        elif kind == GETCHAR:
            return self._getchar()
        elif kind == WRITE:
            return self._write_file(*args)
        elif kind == READ:
            return self._read_file(*args)
        else:
            assert kind == BARRIER
        return 0

    def _store(self, address: int, value: int, width: int) -> None:
        if address == self.devices.output:
            self.print(bytes([value & 0xFF]))
        elif address == self.devices.exit:
            self.status = value & 0xFF
        else:
            self.program.store(address, width, value)
        if self.log is not None:
            space, address = locate(self.target, address)
            where = hexadecimal(address, space.address)
            self.log.append(f"{space.name}{width}[{where}]={hexadecimal(value, width)}")

    def _getchar(self) -> int:
        data = self.stdin.read(1)
        return data[0] if data else -1

    def _write_file(self, file: int, address: int, count: int) -> int:
        if file == 1:
            self.print(self._text(address, count))
        elif file == 2:
            self.stderr.write(self._text(address, count))
            self.stderr.flush()
        else:
            return _BAD_FILE
        return count

    def _read_file(self, file: int, address: int, count: int) -> int:
        if file != 0:
            return _BAD_FILE
        stdin = self.stdin
        # As under Linux, a pipe or a terminal gives what has come, and a file all that is asked.
        if isinstance(stdin, io.BufferedIOBase) and not stdin.seekable():
            data = stdin.read1(count)
        else:
            data = stdin.read(count)
        mem, count = self.target.mem, len(data)
        if mem.unit != 8:
            data = b"".join(pack(mem, it, cells_in(mem, 8), self.target.big_endian) for it in data)
        self.program.write(self.memory.flat(mem, address), data)
        return count


def hexadecimal(value: int, width: int) -> str:
    return f"{value:0{(width + 3) // 4}x}"
