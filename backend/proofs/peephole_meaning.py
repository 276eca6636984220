"""Execute both sides of a peephole on unknown values, and say what must be equal afterwards.

Memory is bytes. Each byte read is an unknown of its own unless its address equals an earlier one's,
and two memories are equal if they agree at one arbitrary address. The solver then sees only bit
vectors, and every counterexample that it gives is a real one.
"""

from __future__ import annotations

from typing import Final

from backend.proofs.peephole_cases import Case
from backend.target.peephole.rules import Line, Peephole
from isa.expr import (
    FALSE,
    TRUE,
    Expr,
    all_of,
    any_of,
    binary,
    const,
    extract,
    invert,
    leaves,
    make,
    ops,
    select,
    substitute,
    var,
    walk,
)
from isa.model import BARRIER, JUMP, SET, STORE, Register, Statement, Target, Value
from isa.model.binding import bind_open

_UNKNOWNS: Final = 100_000  # VAR numbers from here stand for memory and for input
_SMALL_TREE: Final = 200  # a larger one may share parts, and is not walked as a tree


class Obligation:
    """Unless `excused`, the two values must be equal. The text has a `{}` for `place`, if any."""

    def __init__(self, text: str, old: Expr, new: Expr, excused: Expr = FALSE) -> None:
        self.text = text
        self.old = old
        self.new = new
        self.holds = any_of([excused, binary(ops.EQ, old, new)])
        self.place: Expr | None = None


class World:
    """What both sides start from."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.target = case.target
        self.unknowns: dict[str, Expr] = {}
        self.probe = self.unknown("address", case.target.word)
        # Memory is read afresh after each side effect that happens.
        self.bytes: dict[int, dict[Expr, Expr]] = {}

    def unknown(self, name: str, width: int) -> Expr:
        return self.unknowns.setdefault(name, var(_UNKNOWNS + len(self.unknowns), width, name))

    def byte(self, epoch: int, address: Expr) -> Expr:
        known = self.bytes.setdefault(epoch, {})
        base, offset = _split(address)
        address = binary(ops.ADD, base, const(offset, address.width))
        value = known.setdefault(address, self.unknown(f"byte{epoch}.{len(known)}", 8))
        earlier = list(known)[: list(known).index(address)]
        for other in reversed(earlier):
            value = select(_equal(address, other), known[other], value)
        return value


def _split(address: Expr) -> tuple[Expr, int]:
    """A sum as a base, the same however the sum was grouped, and a constant."""
    pending, terms, offset = [address], [], 0
    while pending:
        part = pending.pop()
        if part.op == ops.ADD:
            pending += part.args
        elif part.op == ops.CONST:
            offset += part.value
        else:
            terms.append(part)
    base = const(0, address.width)
    for term in sorted(terms, key=hash):
        base = binary(ops.ADD, base, term)
    return base, offset


def _equal(a: Expr, b: Expr) -> Expr:
    """All the bytes of two accesses share one difference, which the solver finds easy."""
    (first, near), (second, far) = _split(a), _split(b)
    return binary(ops.EQ, binary(ops.SUB, first, second), const(far - near, a.width))


class _Run:
    def __init__(self, world: World, lines: list[Line]) -> None:
        self.world = world
        self.registers: dict[int, Expr] = {}
        # Each store's guard, address and byte. A side effect, by number, may change any byte.
        self.stores: list[tuple[Expr, Expr, Expr] | tuple[Expr, int]] = []
        self.touched: list[tuple[Expr, Expr]] = []  # guard, address
        self.accesses: list[tuple[Expr, Expr, int]] = []  # guard, address, bytes
        self.effects: list[tuple[int, list[Expr]]] = []
        self.following = world.unknown("next", world.target.word)
        self.jump = self.following
        for number, line in enumerate(lines):
            # Only at the end do the two sides have the same next address.
            name = "next" if number + 1 == len(lines) else f"next{len(world.unknowns)}"
            self._execute(line, world.unknown(name, world.target.word))

    def _execute(self, line: Line, following: Expr) -> None:
        world, values, numbers = self.world, list[Value](), dict[int, Expr]()
        for operand, slot in zip(line.desc.operands, line.slots, strict=True):
            value = world.case.operand(slot, operand.width)
            values.append(value if isinstance(value, Register) else Value())
            if isinstance(value, Expr):
                numbers[operand.index] = value
        statements = bind_open(world.target, line.desc, values, numbers, following)
        bound = []
        for statement in statements:
            guard = TRUE if statement.guard is None else self._value(statement.guard, TRUE)
            bound.append((statement, guard, [self._value(arg, guard) for arg in statement.args]))
        for statement, guard, args in bound:
            self._commit(statement, guard, args)

    def _commit(self, statement: Statement, guard: Expr, args: list[Expr]) -> None:
        dest = statement.dest
        if statement.kind == SET:
            assert dest is not None
            self.registers[dest.value] = args[0]
        elif statement.kind == JUMP:
            self.jump = args[0]
        elif statement.kind == STORE:
            for address, low in self._bytes(args[0], args[1].width, guard):
                self.stores.append((guard, address, extract(args[1], low, 8)))
        elif statement.kind != BARRIER or not args:  # one with a value is only a discarded load
            seen = [*args, self.byte(self.world.probe)]
            seen = [select(guard, value, const(0, value.width)) for value in seen]
            self.effects.append((statement.kind, [guard, *seen]))
            self.stores.append((guard, len(self.effects)))
            if dest is not None:
                result = self.world.unknown(f"input{len(self.effects)}.{dest.width}", dest.width)
                self.registers[dest.value] = select(guard, result, self._value(dest, TRUE))

    def _bytes(self, address: Expr, width: int, guard: Expr) -> list[tuple[Expr, int]]:
        """The address of each byte of an access, and the position of its lowest bit."""
        found = []
        self.accesses.append((guard, address, width // 8))
        for low in range(0, width, 8):
            offset = (width - 8 - low if self.world.target.big_endian else low) // 8
            found.append((binary(ops.ADD, address, const(offset, address.width)), low))
            self.touched.append((guard, found[-1][0]))
        return found

    def byte(self, address: Expr) -> Expr:
        value = self.world.byte(0, address)
        for store in self.stores:
            if len(store) == 2:
                value = select(store[0], self.world.byte(store[1], address), value)
            else:
                value = select(all_of([store[0], _equal(address, store[1])]), store[2], value)
        return value

    def _value(self, expr: Expr, guard: Expr) -> Expr:
        if expr.op == ops.REG:
            return self.registers.get(expr.value, expr)
        if not expr.args:
            return expr
        if expr.size > _SMALL_TREE and not any(part.op == ops.LOAD for part in walk(expr)):
            named = [leaf for leaf in leaves(expr) if leaf.op == ops.REG]
            return substitute(expr, {leaf: self._value(leaf, guard) for leaf in named})
        if expr.op == ops.SELECT:
            test = self._value(expr.args[0], guard)
            taken = self._value(expr.args[1], all_of([guard, test]))
            return select(test, taken, self._value(expr.args[2], all_of([guard, invert(test)])))
        args = [self._value(arg, guard) for arg in expr.args]
        if expr.op != ops.LOAD:
            return make(expr.op, expr.width, args)
        whole, *higher = [self.byte(at) for at, _ in self._bytes(args[0], expr.width, guard)]
        for byte in higher:
            whole = make(ops.CONCAT, whole.width + 8, [byte, whole])
        return whole

    def touches(self, address: Expr) -> Expr:
        return any_of([all_of([guard, _equal(address, at)]) for guard, at in self.touched])


def _is_aligned(address: Expr, size: int) -> Expr:
    low_bits = binary(ops.AND, address, const((size & -size) - 1, address.width))
    return binary(ops.EQ, low_bits, const(0, address.width))


def stack_alignment(target: Target, peephole: Peephole) -> int:
    """What a rule that names the stack pointer may assume of it. While a frame is being built,
    that is no more than a word."""
    abi = target.abi
    if abi is None or not any(value is abi.stack for _, value in peephole.literals):
        return 1
    return min(abi.stack_align, target.word // 8)


def _alignment(world: World, old: _Run, new: _Run) -> list[Obligation]:
    """A machine may need an access aligned to its size, or only to a word; each is allowed for."""
    target, found, given = world.target, [], []
    boundary = stack_alignment(target, world.case.peephole)
    if boundary > 1 and target.abi is not None:
        stack = target.abi.stack
        given.append(_is_aligned(Expr(ops.REG, stack.bits, [], stack.index, stack.name), boundary))
    sizes = [size for _, _, size in old.accesses + new.accesses]
    for most in sorted({target.word // 8, max([target.word // 8, *sizes])}):
        known = [any_of([invert(on), _is_aligned(at, min(n, most))]) for on, at, n in old.accesses]
        for guard, address, size in new.accesses:
            if size > 1 and (guard, address, size) not in old.accesses:
                aligned = _is_aligned(address, min(size, most))
                excused = invert(all_of([guard, *given, *known]))
                found.append(
                    Obligation("whether the access at {} is aligned", TRUE, aligned, excused)
                )
                found[-1].place = address
    return found


def obligations(world: World) -> list[Obligation]:
    """All that could differ between the two sides, but for what is plainly the same."""
    case, target, probe = world.case, world.target, world.probe
    old, new = _Run(world, case.peephole.match), _Run(world, case.peephole.replace)
    found = []
    for index in sorted({*old.registers, *new.registers}):
        register = target.registers[index]
        before = Expr(ops.REG, register.bits, [], index, register.name)
        values = [run.registers.get(index, before) for run in (old, new)]
        found.append(Obligation(register.name, values[0], values[1], case.dead(register)))
    found.append(Obligation("the next address", old.jump, new.jump))
    if old.stores != new.stores:
        found.append(Obligation("the byte at {}", old.byte(probe), new.byte(probe)))
        found[-1].place = probe
    for guard, address in new.touched:  # another address might fault, or be a device's
        found.append(
            Obligation("whether {} is accessed", old.touches(address), TRUE, invert(guard))
        )
        found[-1].place = address
    if not target.unaligned:
        found += _alignment(world, old, new)
    if [kind for kind, _ in old.effects] != [kind for kind, _ in new.effects]:
        found.append(Obligation("whether the pattern's side effects happen", TRUE, FALSE))
        return found
    for (_, first), (_, second) in zip(old.effects, new.effects, strict=True):
        for a, b in zip(first, second, strict=True):
            width = max(a.width, b.width)
            a, b = make(ops.ZEXT, width, [a]), make(ops.ZEXT, width, [b])
            found.append(Obligation("what a side effect sees", a, b))
    return [one for one in found if one.holds != TRUE]
