"""Run the IR: the reference that passes and generated code are compared with.

Functions may be as read or already lowered, but a caller and its callee must be alike. Lowered
ones pass values in the registers that they name, and on a stack that grows down.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final, Literal

from backend import ir
from backend.ir import Block, Function, Node
from backend.ir.walk import schedule
from isa.expr import ops
from isa.model import Register

_FIRST_ADDRESS: Final = 256
_STACK_BYTES: Final = 1 << 20
_STACK_ALIGN: Final = 16
_MOST_CALLS: Final = 250  # nested; Python's own stack holds them
MOST_STEPS: Final = 50_000_000
_JUNK: Final = 0xA5C3_96E1_5A3C_691E  # what an undefined value reads as

External = Callable[["Interpreter", list[int]], list[int]]


def _round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


class Stopped(Exception):
    """The program did something that has no meaning, trapped, or ran out of steps."""


class _Code:
    """A function made ready to run."""

    def __init__(self, function: Function) -> None:
        self.function = function
        nodes = schedule(function)
        self.steps = {
            block: [node for node in listed if node.op not in (ir.ARG, ir.PHI)]
            for block, listed in nodes.items()
        }
        self.phis = {block: [phi for phi in block.phis if phi.op == ir.PHI] for block in nodes}
        args = [arg for listed in nodes.values() for node in listed for arg in node.args]
        self.leaves = [leaf for leaf in dict.fromkeys(args) if leaf.block is None]
        self.initial: list[int] = []  # values by node number, once the symbols have addresses
        self.outgoing = _round_up(
            max([slot.size for slot in function.slots if slot.kind == ir.OUTGOING], default=0),
            _STACK_ALIGN,
        )


class Interpreter:
    """`externals` stand for functions that the IR does not define."""

    def __init__(
        self,
        functions: Iterable[Function],
        data: Iterable[ir.Data] = (),
        word: int = 32,
        big_endian: bool = False,
        aliases: Iterable[ir.Alias] = (),
        externals: dict[str, External] | None = None,
        max_steps: int = MOST_STEPS,
        weak_references: Iterable[str] = (),
    ) -> None:
        self.word = word
        self.order: Literal["big", "little"] = "big" if big_endian else "little"
        self.externals = externals or {}
        self.max_steps = max_steps
        self.steps = 0  # nodes run, phis aside
        self.symbols = dict.fromkeys(weak_references, 0)
        self._code = {function.name: _Code(function) for function in functions}
        self._names: dict[int, str] = {}
        self._end = _FIRST_ADDRESS
        self._depth = 0
        variables = list(data)
        for variable in variables:
            self._place(variable.name, variable.size, variable.align)
        for name in [*self._code, *self.externals]:
            self._names[self._place(name, 4, 4)] = name
        for alias in aliases:
            self.symbols[alias.name] = self.address(alias.symbol) + alias.offset
        tables = [
            block.effects[-1]
            for code in self._code.values()
            for block in code.function.blocks
            if block.effects[-1].op == ir.TABLE_JUMP
        ]
        for jump in tables:
            self._place(jump.name, len(jump.cases or []) * word // 8, word // 8)
        self._stack = min(_round_up(self._end + _STACK_BYTES, _STACK_ALIGN), (1 << word) - 256)
        if self._stack < self._end:
            raise Stopped("the data does not fit the address space")
        self.memory = bytearray(self._stack + 128)
        for variable in variables:
            self._initialise(variable)
        for jump in tables:  # an entry is its successor's position
            for entry, (_, position) in enumerate(jump.cases or []):
                self.store(self.symbols[jump.name] + entry * word // 8, word // 8, position)

    def _place(self, name: str, size: int, align: int) -> int:
        address = self.symbols[name] = _round_up(self._end, align)
        self._end = address + max(size, 1)
        return address

    def address(self, name: str) -> int:
        """Of a symbol. An undefined one gets an address of its own, where no memory is."""
        if name not in self.symbols:
            self.symbols[name] = address = ops.mask(self.word) - len(self._names)
            self._names[address] = name
        return self.symbols[name]

    def _initialise(self, variable: ir.Data) -> None:
        at = self.symbols[variable.name]
        for piece in variable.pieces:
            if isinstance(piece, int):
                at += piece
            elif isinstance(piece, bytes):
                self.write(at, piece)
                at += len(piece)
            else:
                minus = self.address(piece.minus) if piece.minus else 0
                self.store(at, piece.size, self.address(piece.symbol) - minus + piece.offset)
                at += piece.size

    def _check(self, address: int, size: int) -> None:
        if size and not _FIRST_ADDRESS <= address <= len(self.memory) - size:
            raise Stopped(f"no memory holds {size} bytes at {address:#x}")

    def read(self, address: int, size: int) -> bytes:
        self._check(address, size)
        return bytes(self.memory[address : address + size])

    def write(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self.memory[address : address + len(data)] = data

    def load(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), self.order)

    def store(self, address: int, size: int, value: int) -> None:
        self.write(address, (value & ops.mask(size * 8)).to_bytes(size, self.order))

    def call(self, name: str, args: Iterable[int] = ()) -> list[int]:
        """Run a function, given one value for each of its ARG nodes."""
        code = self._code[name]
        values = [
            value & ops.mask(arg.width) for value, arg in zip(args, code.function.args, strict=True)
        ]
        stack, self._depth = self._stack, 0
        try:
            return self._run(code, values, 0)
        finally:
            self._stack = stack

    def _push(self, size: int, align: int) -> int:
        self._stack = (self._stack - size) & -align
        if self._stack < self._end:
            raise Stopped("the stack is full")
        return self._stack

    def _frame(self, code: _Code) -> list[int]:
        """Make room for a function's slots, and give the values of its leaves."""
        slots, caller = code.function.slots, self._stack
        self._push(-min([0] + [slot.offset for slot in slots if slot.kind == ir.INCOMING]), 1)
        places = [
            self._push(slot.size, slot.align) if slot.kind == ir.LOCAL else caller + slot.offset
            for slot in slots
        ]
        self._push(code.outgoing, _STACK_ALIGN)
        if not code.initial:
            code.initial = [0] * code.function.node_count
            for leaf in code.leaves:
                value = _JUNK if leaf.op == ir.UNDEF else leaf.value
                value += self.address(leaf.name) if leaf.op == ir.GLOBAL else 0
                code.initial[leaf.number] = value & ops.mask(leaf.width)
        values = code.initial.copy()
        for leaf in code.leaves:
            if leaf.op == ir.FRAME:
                values[leaf.number] = (places[leaf.index] + leaf.value) & ops.mask(leaf.width)
        self._follow_stack(code, values)
        return values

    def _follow_stack(self, code: _Code, values: list[int]) -> None:
        for leaf in code.leaves:
            kind = code.function.slots[leaf.index].kind if leaf.op == ir.FRAME else ir.LOCAL
            if kind in (ir.OUTGOING, ir.DYNAMIC):
                above = code.outgoing if kind == ir.DYNAMIC else 0
                values[leaf.number] = self._stack + above + leaf.value

    def _run(self, code: _Code, args: list[int], unnamed: int) -> list[int]:
        function = code.function
        self._depth += 1
        if self._depth > _MOST_CALLS:
            raise Stopped(f"calls are nested deeper than {_MOST_CALLS}")
        caller = self._stack
        values = self._frame(code)
        for node in function.args:
            given = args[node.index] if node.index < len(args) else _JUNK
            values[node.number] = given & ops.mask(node.width)
        results: dict[Node, list[int]] = {}
        block = function.blocks[0]
        while True:
            steps = code.steps[block]
            self.steps += len(steps)
            if self.steps > self.max_steps:
                raise Stopped(f"{function.name} is still running after {self.max_steps} steps")
            for node in steps:
                op = node.op
                operands = [values[arg.number] for arg in node.args]
                if ops.is_operation(op):
                    values[node.number] = ops.apply(op, node.width, operands, node.args[-1].width)
                elif op == ir.AMOUNT:
                    values[node.number] = operands[0]
                elif op == ir.RESULT:
                    returned = results[node.args[0]]
                    given = returned[node.index] if node.index < len(returned) else _JUNK
                    values[node.number] = given & ops.mask(node.width)
                elif op == ir.CALL:
                    results[node] = self._call(node, operands, [])
                elif op == ir.SET_STACK:
                    self._stack = operands[0]
                    self._follow_stack(code, values)
                elif op == ir.GET_STACK:  # with an index, where a run-time allocation starts
                    values[node.number] = self._stack + (code.outgoing if node.index else 0)
                elif op == ir.VA_START:
                    values[node.number] = unnamed
                elif not ir.is_terminator(op):
                    values[node.number] = self._access(node, operands)
            if op in (ir.RETURN, ir.TAIL_CALL):
                self._stack = caller
                if op == ir.TAIL_CALL:
                    operands = self._call(node, operands, function.result_registers)
                self._depth -= 1
                return operands
            succ = _successor(function, block, node, operands)
            phis = code.phis[succ]
            if phis:
                edge = succ.preds.index(block)
                incoming = [values[phi.args[edge].number] for phi in phis]
                for phi, value in zip(phis, incoming, strict=True):
                    values[phi.number] = value
            block = succ

    def _access(self, node: Node, operands: list[int]) -> int:
        op = node.op
        if op in (ops.LOAD, ir.SLOAD, ir.STORE):
            if operands[0] % node.align:
                raise Stopped(f"line {node.order}: the address is not aligned to {node.align}")
            if op != ir.STORE:
                value = self.load(operands[0], node.bits // 8)
                return (
                    value if op == ops.LOAD else ops.signed(value, node.bits) & ops.mask(node.width)
                )
            self.store(operands[0], node.bits // 8, operands[1])
        elif op in (ir.MEMCPY, ir.MEMMOVE):
            self.write(operands[0], self.read(operands[1], operands[2]))
        elif op == ir.MEMSET:
            self._check(operands[0], operands[2])
            self.write(operands[0], bytes([operands[1] & 0xFF]) * operands[2])
        elif op == ir.ATOMIC:
            return 0 if node.name == "fence" else self._atomic(node, operands)
        elif op == ir.ALLOCA:
            return self._push(operands[0], node.align)
        elif node.asm is None or node.asm.text.strip() or node.users:
            raise Stopped(f"line {node.order}: '{ir.NAMES[op]}' cannot be interpreted")
        return 0

    def _atomic(self, node: Node, operands: list[int]) -> int:
        name, size = node.name, node.bits // 8
        old, new = self.load(operands[0], size), operands[-1]
        if name in ir.UPDATES:
            new = ops.apply(ir.UPDATES[name], node.bits, [old, new], node.bits)
        if name != "load" and (name != "compare_exchange" or old == operands[1]):
            self.store(operands[0], size, ~new if name == "nand" else new)
        return old

    def _call(self, node: Node, operands: list[int], wanted: list[Register]) -> list[int]:
        call, args = node.call, operands[1:]
        assert call is not None
        name = self._names.get(operands[0], f"{operands[0]:#x}")
        code = self._code.get(name)
        if code is None:
            if name not in self.externals:
                raise Stopped(f"line {node.order}: {name} is not a defined function")
            return self.externals[name](self, args)
        callee = code.function
        if call.registers or callee.registers or callee.result_registers:
            results = self._run(code, _transfer(args, call.registers, callee.registers), 0)
            return _transfer(results, callee.result_registers, wanted or call.result_registers)
        stack = self._stack
        parameters = call.signature.parameters[: len(args)]
        named = len(parameters) if call.signature.named < 0 else call.signature.named
        for index, parameter in enumerate(parameters[:named]):
            if parameter.byval >= 0:
                copied = self.read(args[index], parameter.byval)
                args[index] = self._push(parameter.byval, parameter.align)
                self.write(args[index], copied)
        results = self._run(code, args, self._push_unnamed(parameters[named:], args[named:]))
        self._stack = stack
        return results

    def _push_unnamed(self, parameters: list[ir.Parameter], args: list[int]) -> int:
        """Lay variable arguments out as `va_arg` reads them: aligned, each in whole words."""
        if not parameters:
            return self._stack
        step = self.word // 8
        area = bytearray()
        for parameter, value in zip(parameters, args, strict=True):
            area += bytes(-len(area) % max(parameter.align, step))
            if parameter.byval >= 0:
                area += self.read(value, parameter.byval)
            else:
                area += value.to_bytes(_round_up(parameter.width, self.word) // 8, self.order)
        align = max(_STACK_ALIGN, *[parameter.align for parameter in parameters])
        self.write(self._push(len(area), align), bytes(area))
        return self._stack


def _successor(function: Function, block: Block, node: Node, operands: list[int]) -> Block:
    if node.op == ir.JUMP:
        return block.succs[0]
    if node.op == ir.BRANCH:
        return block.succs[0 if operands[0] else 1]
    if node.op == ir.SWITCH:
        return block.succs[next((to for case, to in node.cases or [] if case == operands[0]), 0)]
    if node.op == ir.TABLE_JUMP and operands[0] < len(block.succs):
        return block.succs[operands[0]]
    raise Stopped(f"{function.name}, line {node.order}: reached '{ir.NAMES[node.op]}'")


def _transfer(values: list[int], written: list[Register], read: list[Register]) -> list[int]:
    """What some registers hold once others, which may be their halves or pairs, are written."""
    held: dict[Register, int] = {}
    for value, register in zip(values, written, strict=False):
        for part in register.parts or [register]:
            held[part] = value & ops.mask(part.bits)
            value >>= part.bits
    return [
        sum(
            held.get(part, _JUNK & ops.mask(part.bits)) << index * part.bits
            for index, part in enumerate(register.parts or [register])
        )
        for register in read
    ]
