"""Derive a target's threaded core: one C handler for each *shape* of its instructions.

A shape is a group's bound statements with every register and constant replaced by an operand of the
handler's record, so instructions that compute alike share one. What has no handler of its own (a
predicated copy, a register list, a packet) is cut into the primitives that every core has.
"""

from __future__ import annotations

from collections.abc import Iterator

from isa.expr import Expr, const, ops, walk
from isa.model import (
    BARRIER,
    JUMP,
    SET,
    STORE,
    Immediate,
    Instruction,
    Register,
    Statement,
    Target,
    Value,
)
from isa.model.binding import bind_group
from isa.sim.engine.c_code import (
    INTEGER_FORMS,
    CWriter,
    branch,
    expressible,
    header,
    operation,
    preamble,
)
from isa.sim.engine.flatten import flattened
from isa.sim.engine.groups import cycle_counter

# Each statement's kind, destination, guard and arguments. A REG's value is the position of the word
# that holds its slot's number; a VAR's is that of a constant.
Shape = tuple[tuple[int, Expr | None, Expr | None, tuple[Expr, ...]], ...]

TABLE_BITS = 18
HANDLER_WORDS = 2  # a record starts with its handler's address
GO_TO, CALL_REGION, PROBE, FIRST_PRIMITIVE = range(4)  # the first three are in core.h
PRIMITIVES = {op: FIRST_PRIMITIVE + number for number, op in enumerate(INTEGER_FORMS)}
_MAX_WORDS = 24
_MAX_SPECIAL_WORDS = 5  # only the small forms with a zero in them are common enough to matter
_MAX_SHAPES = 1000
_SAMPLE_ADDRESS = 0x1000


def slot(number: int, width: int) -> Expr:
    return Expr(ops.REG, width, [], number)


class Record:
    """The shape of some statements, and the operands that make it those statements again."""

    def __init__(self, statements: list[Statement]) -> None:
        self.words: list[int] = []
        self._seen: dict[Expr, Expr] = {}
        self.shape: Shape = tuple(
            (
                s.kind,
                None if s.dest is None else self._abstract(s.dest),
                None if s.guard is None else self._abstract(s.guard),
                tuple(self._abstract(arg) for arg in s.args),
            )
            for s in statements
        )

    def _abstract(self, expr: Expr) -> Expr:
        if expr.args:
            found = self._seen.get(expr)
            if found is None:
                args = [self._abstract(arg) for arg in expr.args]
                found = self._seen[expr] = Expr(expr.op, expr.width, args)
            return found
        # Equal leaves stay apart, so that `add a, a, b` has the shape of `add c, a, b`.
        position = HANDLER_WORDS + len(self.words)
        if expr.op == ops.REG:
            self.words.append(expr.value)
            return slot(position, expr.width)
        self.words += [expr.value >> low & 0xFFFFFFFF for low in range(0, expr.width, 32)]
        return Expr(ops.VAR, expr.width, [], position)


class _HandlerWriter(CWriter):
    def __init__(self, statements: list[Statement]) -> None:
        super().__init__()
        self.on_miss = "MISS"
        record = Record(statements)
        end = HANDLER_WORDS + len(record.words)
        jump = self.effects([Statement(k, d, list(args), g) for k, d, g, args in record.shape])
        if not jump:
            self.lines.append(f"GO(ip + {end});")
        elif statements[-1].args[0].width == 1:
            # Two copies, so that the host predicts the guest's branch as a branch of its own.
            self.lines += [f"if ({jump}) ENTER(ip[{end}]);", f"ENTER(ip[{end + 1}]);"]
        else:
            self.lines.append(f"JUMP({jump});")

    def leaf(self, expr: Expr) -> str:
        if expr.op == ops.REG:
            return f"m->slots[ip[{expr.value}]]"
        words = enumerate(range(0, expr.width, 32), expr.value)
        return " | ".join(f"(u{64 if low < 64 else 128})ip[{at}] << {low}" for at, low in words)


def _primitive(op: int) -> list[str]:
    """Operands: the result's slot, three operands' slots, and the widths of the first and last."""
    names = [f"m->slots[ip[{position}]]" for position in (3, 4, 5)]
    text = operation(op, names, 64, "ip[6]", "ip[7]", "(~0ull >> (64 - ip[6]))")
    return [f"m->slots[ip[2]] = {text};", "GO(ip + 8);"]


def _essentials(target: Target) -> Iterator[list[Statement]]:
    """What cutting a group into primitives relies on. A slot's value fits any wider width."""
    whole, test = slot(0, 64), slot(0, 1)
    yield [Statement(SET, whole, [whole])]
    yield [Statement(SET, whole, [const(0, 64)])]
    yield [Statement(JUMP, None, [test])]
    yield [Statement(JUMP, None, [slot(0, target.code.address)])]
    for address in (slot(0, target.mem.address), whole):
        for width in (8, 16, 32, 64):
            value = slot(0, width)
            load = Expr(ops.LOAD, width, [address])
            yield [Statement(SET, value, [Expr(ops.SELECT, width, [test, load, value])])]
            yield [Statement(STORE, None, [address, value], test)]


def _samples(instr: Instruction) -> Iterator[list[Value]]:
    """Unremarkable operands, and then those with each one in turn zero or of another kind."""
    options: list[list[Value]] = []
    taken: list[Register] = []
    for operand in instr.operands:
        if any(kind.register_list is not None for kind in operand.kinds):
            return
        choices: list[Value] = []
        for group in operand.classes:
            plain = [r for r in group.registers if r.constant is None and r.pc_offset is None]
            first = ([r for r in plain if r not in taken] or plain or group.registers)[0]
            taken.append(first)
            choices += [first, *[r for r in group.registers if r.constant is not None][:1]]
        if operand.immediate:
            choices += [Immediate(5 + 2 * operand.index), Immediate(0)]
        options.append(choices)
    usual = [choices[0] for choices in options]
    yield usual
    for position, choices in enumerate(options):
        for choice in choices[1:]:
            yield [*usual[:position], choice, *usual[position + 1 :]]


def _candidates(target: Target) -> Iterator[tuple[list[Statement], int]]:
    """Statements that deserve a handler, if they have at most so many words of operands."""
    for statements in _essentials(target):
        yield statements, _MAX_WORDS
    counter = cycle_counter(target)
    for instr in target.instructions:
        if not instr.described:
            continue
        for number, values in enumerate(_samples(instr)):
            after = _SAMPLE_ADDRESS + instr.size // target.code.cell_bytes
            bound = bind_group(target, [(instr, values)], _SAMPLE_ADDRESS, after, 0, counter)
            statements, _ = branch(flattened(target, bound))
            if any(s.kind not in (SET, STORE, JUMP, BARRIER) for s in statements):
                break
            if statements and expressible(statements):
                yield statements, _MAX_SPECIAL_WORDS if number else _MAX_WORDS
                for part in [] if number else _beyond_primitives(statements):
                    yield [Statement(SET, slot(0, part.width), [part])], _MAX_WORDS


def _beyond_primitives(statements: list[Statement]) -> Iterator[Expr]:
    """Floating-point operations, and those on values too wide for a slot, over slots."""
    for statement in statements:
        for part in (part for arg in statement.args for part in walk(arg)):
            if part.width <= 64 and not is_primitive(part):
                yield over_slots(part, [])


def is_primitive(expr: Expr) -> bool:
    return not ops.is_float(expr.op) and all(arg.width <= 64 for arg in expr.args)


def over_slots(expr: Expr, operands: list[Expr]) -> Expr:
    """An operation and its too-wide parts. What they work on is listed, and read from slots."""
    done: dict[Expr, Expr] = {}

    def rebuild(part: Expr) -> Expr:
        if part not in done:
            args = []
            for arg in part.args:
                if arg.width > 64:
                    args.append(rebuild(arg) if arg.args else arg)
                else:
                    args.append(slot(len(operands), arg.width))
                    operands.append(arg)
            done[part] = Expr(part.op, part.width, args)
        return done[part]

    return rebuild(expr)


def derive_core(target: Target) -> tuple[str, dict[Shape, int]]:
    """The core's C source, and each shape's place in its array `handlers`."""
    bodies = [_primitive(op) for op in PRIMITIVES]
    shapes: dict[Shape, int] = {}
    for statements, limit in _candidates(target):
        record = Record(statements)
        if len(record.words) <= limit and record.shape not in shapes and len(shapes) < _MAX_SHAPES:
            shapes[record.shape] = FIRST_PRIMITIVE + len(bodies)
            bodies.append(_HandlerWriter(statements).lines)
    lines = [preamble(target), f"#define TABLE_BITS {TABLE_BITS}", header("core.h")]
    for number, body in enumerate(bodies):
        lines += [f"HANDLER(h{number}) {{", *body, "}"]
    names = ["go_to", "call_region", "probe", *(f"h{number}" for number in range(len(bodies)))]
    lines.append(f"Handler *const handlers[] = {{{', '.join(names)}}};\n")
    return "\n".join(lines), shapes
