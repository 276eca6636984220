"""Turn one instruction into a Python function that runs it for a whole wave.

A wave's registers are a list by index: a number for a uniform register, and a list of numbers for
any other. The function writes registers last and never changes such a list in place, so one that
traps has changed none.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Final

from isa.expr import Expr, binary, ops, resize, substitute, walk_all
from isa.model import EXIT, JUMP, SET, STORE, Instruction, Register, Statement, Target, Value
from isa.model.binding import bind_group, pieces
from isa.model.effects import with_statements
from isa.sim.engine.groups import Group, cycle_counter
from isa.sim.engine.memory import Trap
from isa.sim.engine.python_code import PythonWriter
from isa.sim.engine.sharing import early_parts, roots

# Kinds of statement that binding passes through, each with one argument.
_MASK_BIT: Final = 100  # the lane's bit of a mask that the instruction writes
_ONLY_LANE: Final = 101

# Given the stepper, the registers and the active lanes, it returns where a jump leads, if any.
Routine = Callable[[Any, list[Any], list[int]], int | None]


class Translation:
    def __init__(self, routine: Routine, written: list[int]) -> None:
        self.routine = routine
        self.written = written  # the indices of partless registers


def translate(group: Group) -> Translation:
    target, member = group.target, group.members[0]
    view, masks = _lane_view(target, member.instr)
    members, counter = [(view, member.values)], cycle_counter(target)
    bound = bind_group(target, members, group.address, group.next, group.following, counter)
    written = [_register(target, mask, member.values) for mask in masks]
    return _Translator(target, member.instr.per_lane, written).run(bound)


def _register(target: Target, leaf: Expr, values: list[Value]) -> Register:
    found = target.registers[leaf.value] if leaf.op == ops.REG else values[leaf.value]
    assert isinstance(found, Register)
    return found


@cache
def _lane_view(target: Target, instr: Instruction) -> tuple[Instruction, list[Expr]]:
    """An instruction with its lane masks spelt out, and the masks that it writes."""
    if not instr.lane_masks and instr.only_lane is None:
        return instr, []
    assert target.lanes is not None and target.lanes.number is not None
    lane = Expr(ops.REG, target.lanes.number.bits, [], target.lanes.number.index)
    own = {mask: binary(ops.LSHR, mask, resize(lane, mask.width)) for mask in instr.lane_masks}
    statements, masks = [], []
    if instr.only_lane is not None:
        statements.append(Statement(_ONLY_LANE, None, [instr.only_lane]))
    for old in instr.statements:
        args = [substitute(arg, own) for arg in old.args]
        if old.kind == SET and old.dest is not None and old.dest in own:
            masks.append(old.dest)
            statements.append(Statement(_MASK_BIT, None, [resize(args[0], 1)]))
        else:
            guard = None if old.guard is None else substitute(old.guard, own)
            statements.append(Statement(old.kind, old.dest, args, guard))
    return with_statements(target, instr, statements), masks


class _Writer(PythonWriter):
    """With `varying`, the parts that all lanes share are computed once, in `shared`."""

    def __init__(self, varying: set[Expr] | None = None) -> None:
        super().__init__()
        self.varying = varying
        self.shared: dict[Expr, str] = {}

    def load(self, expr: Expr) -> str:
        return f"machine.load({self.exact(expr.args[0])}, {expr.width}, lane)"

    def exact(self, expr: Expr) -> str:
        if self.varying is None or expr in self.varying or not expr.args:
            return super().exact(expr)
        return self.shared.setdefault(expr, f"u{len(self.shared)}")


class _Translator:
    def __init__(self, target: Target, per_lane: bool, masks: list[Register]) -> None:
        assert target.lanes is not None and target.lanes.number is not None
        self.target = target
        self.count = target.lanes.count
        self.number = target.lanes.number.index
        self.per_lane = per_lane
        self.masks = masks
        self.start: list[str] = []
        self.finish: list[str] = []
        self.written: list[int] = []
        self.actions: list[Statement] = []
        self.jump = "None"
        self._values = 0

    def is_vector(self, index: int) -> bool:
        return index < len(self.target.registers) and not self.target.registers[index].uniform

    def is_for_each(self, statement: Statement) -> bool:
        if not self.per_lane or statement.kind in (JUMP, EXIT):
            return False
        return statement.dest is None or self.is_vector(statement.dest.value)

    def run(self, statements: list[Statement]) -> Translation:
        read = [part.value for part in walk_all(roots(statements)) if part.op == ops.REG]
        for index in read:
            if index != self.number:
                self.start.append(f"{'v' if self.is_vector(index) else 'r'}{index} = r[{index}]")
        if statements and statements[0].kind == _ONLY_LANE:
            self.start.append("lane = 0")
            self.start += self.lane_values(statements[:1])
            self.start.append(f"lanes = [{_text(statements[0].args[0])} % {self.count}]")
            statements = statements[1:]
        once = [one for one in statements if not self.is_for_each(one)]
        each = [one for one in statements if self.is_for_each(one)]
        lines = ["lane = lanes[0] if lanes else 0", *self.block(once, _Writer())] if once else []
        if each:
            writer = _Writer(self.varying(each))
            body = self.block(each, writer)
            lines += [f"{name} = {_text(part)}" for part, name in writer.shared.items()]
            lines += ["for lane in lanes:", *[f"    {line}" for line in body]]
        lines = [*self.start, *lines, *self.finish, f"return {self.jump}"]
        names: dict[str, Any] = {"apply": ops.apply, "actions": self.actions}
        exec(_compiled("\n    ".join(["def routine(machine, r, lanes):", *lines])), names)
        return Translation(names["routine"], self.written)

    def varying(self, statements: list[Statement]) -> set[Expr]:
        found: set[Expr] = set()
        for part in walk_all(roots(statements)):
            own = part.op == ops.LOAD or (part.op == ops.REG and self.is_vector(part.value))
            if own or not found.isdisjoint(part.args):
                found.add(part)
        return found

    def lane_values(self, statements: list[Statement]) -> list[str]:
        return [
            f"r{part.value} = " + ("lane" if part.value == self.number else f"v{part.value}[lane]")
            for part in walk_all(roots(statements))
            if part.op == ops.REG and self.is_vector(part.value)
        ]

    def block(self, statements: list[Statement], writer: _Writer) -> list[str]:
        """What one lane does. All is evaluated before anything is stored."""
        lines = self.lane_values(statements) + writer.begin(roots(statements), _early(statements))
        effects: list[str] = []
        for statement in statements:
            self._values += 1
            name, dest = f"x{self._values}", statement.dest
            if statement.kind == _MASK_BIT:
                lines.append(f"{name} |= {writer.exact(statement.args[0])} << lane")
                self.start.append(f"{name} = 0")
                self.write_mask(self.masks.pop(0), name)
                continue
            place = "" if dest is None else self.place(dest.value, name)
            if statement.kind == JUMP:
                lines.append(f"{name} = {writer.exact(statement.args[0])}")
                self.jump = name
            elif statement.kind == SET:
                lines.append(f"{place} = {writer.exact(statement.args[0])}")
            else:
                lines.append(f"a{name} = {self.arguments(statement, writer)}")
                effects += [
                    f"if a{name} is not None:",
                    f"    {self.action(statement, name, place)}",
                ]
        return lines + effects

    def place(self, index: int, name: str) -> str:
        """Where a register's new value waits until all else has been done."""
        vector = self.is_vector(index)
        self.start.append(f"{name} = r[{index}]{'.copy()' * vector}")
        self.finish.append(f"r[{index}] = {name}")
        self.written.append(index)
        return f"{name}[lane]" if vector else name

    def write_mask(self, mask: Register, name: str) -> None:
        for part, low in pieces(mask):
            if part.constant is None:
                self.finish.append(f"r[{part.index}] = {name} >> {low} & {ops.mask(part.bits)}")
                self.written.append(part.index)

    def arguments(self, statement: Statement, writer: _Writer) -> str:
        if statement.guard is None:
            return f"[{', '.join(writer.exact(arg) for arg in statement.args)}]"
        guard = writer.exact(statement.guard)
        return f"[{', '.join(writer.perhaps(arg) for arg in statement.args)}] if {guard} else None"

    def action(self, statement: Statement, name: str, place: str) -> str:
        if statement.kind == STORE:
            return f"machine.store(*a{name}, {statement.args[1].width}, lane)"
        self.actions.append(statement)
        call = f"machine.act(actions[{len(self.actions) - 1}], a{name})"
        if statement.dest is None:
            return call
        return f"{place} = {call} & {ops.mask(statement.dest.width)}"


def _early(statements: list[Statement]) -> list[Expr]:
    parts = early_parts(statements)
    if parts is None:
        raise Trap("its `does` has too many conditional loads to be run in lanes")
    return parts


def _text(expr: Expr) -> str:
    """An expression by itself."""
    writer = _Writer()
    early = writer.begin([expr], _early([Statement(SET, None, [expr])]))
    return f"({', '.join([*early, writer.exact(expr)])},)[-1]" if early else writer.exact(expr)


def _compiled(source: str) -> Any:
    return compile(source, "<lanes>", "exec")
