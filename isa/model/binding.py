"""What an instruction does at one address, with its operands filled in.

Requires physical registers and plain numbers. In the result every leaf is a CONST or the REG of a
partless register that is neither hard-wired nor the program counter; each register has at most one
SET; and there is at most one JUMP, which comes last. A load whose value goes to a hard-wired
register stays as the argument of a BARRIER, because it can still fault.
"""

from __future__ import annotations

from isa.expr import Expr, binary, const, extract, make, ops, resize, select, substitute, var, walk
from isa.model import BARRIER, JUMP, SET, Immediate, Instruction, Register, Statement, Target, Value
from isa.model.effects import specialise
from isa.model.spaces import following_size


def bind(
    target: Target, instr: Instruction, values: list[Value], address: int, next_address: int
) -> list[Statement]:
    return bind_group(target, [(instr, values)], address, next_address)


def bind_open(
    target: Target, instr: Instruction, values: list[Value], numbers: dict[int, Expr], after: Expr
) -> list[Statement]:
    """Like `bind`, with expressions for the operands in `numbers` and for the next address."""
    binder = _Binder(target, 0, 0)
    binder.next_address = after
    binder.add(instr, values, numbers)
    return binder.finish()


def bind_group(
    target: Target,
    members: list[tuple[Instruction, list[Value]]],
    address: int,
    next_address: int,
    following: int = 0,
    counter: Expr | None = None,
) -> list[Statement]:
    """Instructions that all read the old state. The last write wins, and the first taken jump.

    `following` is the size in cells of what a skip would pass over; by default the least. Their
    extra cycles are added to the register `counter`, if there is one.
    """
    binder = _Binder(target, address, next_address)
    binder.following, binder.counter = following or target.code_align, counter
    for number, (instr, values) in enumerate(members):
        fresh: dict[int, Expr] = {}
        for position in instr.new:
            others = members[:number] + members[number + 1 :]
            fresh[position] = _new_value(binder, others, values[position])
        binder.add(instr, values, fresh)
    return binder.finish()


def _new_value(
    binder: _Binder, members: list[tuple[Instruction, list[Value]]], register: Value
) -> Expr:
    """What a register holds after some instructions."""
    assert isinstance(register, Register)
    after = bind_group(binder.target, members, binder.address, binder.next_address.value)
    written = {s.dest: s.args[0] for s in after if s.kind == SET and s.dest is not None}
    return substitute(contents(register, binder.address), written)


def contents(register: Register, address: int) -> Expr:
    """What an instruction at an address reads from a register."""
    if register.constant is not None:
        return const(register.constant, register.bits)
    if register.pc_offset is not None:
        return const(address + register.pc_offset, register.bits)
    if not register.parts:
        return Expr(ops.REG, register.bits, [], register.index, register.name)
    whole = contents(register.parts[0], address)
    for part in register.parts[1:]:
        whole = make(ops.CONCAT, whole.width + part.bits, [contents(part, address), whole])
    return whole


def pieces(register: Register, low: int = 0) -> list[tuple[Register, int]]:
    """The partless registers that hold one, each with the position of its lowest bit."""
    if not register.parts:
        return [(register, low)]
    found = []
    for part in register.parts:
        found += pieces(part, low)
        low += part.bits
    return found


def keeps(value: Expr, old: Expr) -> bool:
    """Whether a write is conditional: some arm of its selects is the old value."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if value.op == ops.SELECT and value not in seen:
            if old in value.args[1:]:
                return True
            seen.add(value)
            pending += value.args[1:]
    return False


class _Write:
    """The bits of a statement's value that go to one place, and what its leaves stand for."""

    def __init__(self, value: Expr, old: Expr, low: int, leaves: dict[Expr, Expr]) -> None:
        self.value = value
        self.old = old
        self.low = low
        self.leaves = leaves

    def over(self, otherwise: Expr) -> Expr:
        """The bound value, which is `otherwise` where nothing is written."""
        return self._arm(self.value, otherwise, {self.old: otherwise})

    def _arm(self, value: Expr, otherwise: Expr, done: dict[Expr, Expr]) -> Expr:
        # Old values are found before binding, when an operand cannot yet be taken for another.
        if value not in done:
            if keeps(value, self.old):
                arms = [self._arm(arm, otherwise, done) for arm in value.args[1:]]
                done[value] = select(substitute(value.args[0], self.leaves), *arms)
            else:
                done[value] = extract(substitute(value, self.leaves), self.low, otherwise.width)
        return done[value]


class _Binder:
    def __init__(self, target: Target, address: int, next_address: int) -> None:
        self.target = target
        self.address = address
        self.next = Expr(ops.NEXT, target.code.address, [])
        self.next_address = const(next_address, target.code.address)
        self.following = target.code_align
        self.counter: Expr | None = None
        self.cycles: list[Expr] = []
        self.statements: list[Statement] = []
        self.sets: dict[int, Statement] = {}
        self.jumps: list[_Write] = []

    def add(self, instr: Instruction, values: list[Value], fresh: dict[int, Expr]) -> None:
        target, bits = self.target, self.next.width
        leaves = {Expr(ops.PC, bits, []): const(self.address, bits), self.next: self.next_address}
        if instr.skips:
            leaves[following_size(target)] = const(self.following, bits)
        for operand, value in zip(instr.operands, values, strict=False):
            if operand.index in fresh:
                bound = fresh[operand.index]
            elif isinstance(value, Register):
                bound = resize(contents(value, self.address), operand.width)
            else:
                assert isinstance(value, Immediate)
                bound = const(value.value, operand.width)
                if any(kind.register_list is not None for kind in operand.kinds):
                    instr = specialise(target, instr, operand.index, bound.value)
            leaves[var(operand.index, operand.width)] = bound
        for index in _named_registers(instr):
            register = target.registers[index]
            leaves[Expr(ops.REG, register.bits, [], index)] = contents(register, self.address)
        if self.counter is not None and instr.extra_cycles is not None:
            self.cycles.append(resize(substitute(instr.extra_cycles, leaves), self.counter.width))
        for statement in instr.statements:
            if statement.kind == JUMP:
                self.jumps.append(_Write(statement.args[0], self.next, 0, leaves))
            elif statement.kind == SET:
                assert statement.dest is not None
                for register, low in pieces(self._register(statement.dest, values)):
                    self._set(register, _Write(statement.args[0], statement.dest, low, leaves))
            else:
                self._effect(statement, values, leaves)

    def _register(self, dest: Expr, values: list[Value]) -> Register:
        found = self.target.registers[dest.value] if dest.op == ops.REG else values[dest.value]
        assert isinstance(found, Register)
        return found

    def _set(self, register: Register, write: _Write) -> None:
        if register.pc_offset is not None:
            self.jumps.append(write)
            return
        dest = contents(register, self.address)
        earlier = self.sets.get(register.index)
        if earlier is not None:
            value = write.over(earlier.args[0])
            self._discard(earlier.args[0])
            earlier.args = [value]
        elif register.constant is not None:
            self._discard(write.over(dest))
        else:
            value = write.over(dest)
            if value != dest or not keeps(write.value, write.old):
                self.sets[register.index] = Statement(SET, dest, [value])
                self.statements.append(self.sets[register.index])

    def _discard(self, value: Expr) -> None:
        if value.loads:
            self.statements.append(Statement(BARRIER, None, [value]))

    def _effect(self, statement: Statement, values: list[Value], leaves: dict[Expr, Expr]) -> None:
        guard = statement.guard
        if guard is not None:
            guard = substitute(guard, leaves)
            if guard.op == ops.CONST:
                if not guard.value:
                    return
                guard = None
        dest = None
        if statement.dest is not None:
            # A count or a character fits the lowest part of a pair.
            low, *high = pieces(self._register(statement.dest, values))
            dest = contents(low[0], self.address)
            for register, _ in high:
                old, zero = contents(register, self.address), const(0, register.bits)
                value = zero if guard is None else select(guard, zero, old)
                self._set(register, _Write(value, old, 0, {}))
        args = [substitute(arg, leaves) for arg in statement.args]
        if dest is not None and dest.op != ops.REG:
            dest = None
        self.statements.append(Statement(statement.kind, dest, args, guard))

    def finish(self) -> list[Statement]:
        if self.counter is not None:
            total = self.counter
            for cycles in self.cycles:
                total = binary(ops.ADD, total, cycles)
            if total != self.counter:
                self.statements.append(Statement(SET, self.counter, [total]))
        if self.jumps:
            address = self.next_address
            for jump in reversed(self.jumps):
                address = jump.over(address)
            self.statements.append(Statement(JUMP, None, [address]))
        return self.statements


_NAMED: dict[Instruction, list[int]] = {}


def _named_registers(instr: Instruction) -> list[int]:
    named = _NAMED.get(instr)
    if named is None:
        roots = [part for s in instr.statements for part in (s.guard, *s.args) if part is not None]
        roots += [] if instr.extra_cycles is None else [instr.extra_cycles]
        named = sorted({e.value for root in roots for e in walk(root) if e.op == ops.REG})
        _NAMED[instr] = named
    return named
