"""The Python engine: translate the paths that the program keeps taking into Python functions.

A trace starts at a hot address and follows each group to where it last went, leaving by a side
exit when a jump goes elsewhere. Registers live in locals. An access is tried on the main region
with no test of its own: a bad one raises, and the traceback's line and locals give the exact state
before that group. A group that turns out to reach other memory is translated again, with a search.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from isa.expr import Expr, binary, const, invert, leaves, ops
from isa.model import BARRIER, JUMP, SET, STORE, Statement
from isa.sim.engine.groups import Group
from isa.sim.engine.memory import Trap
from isa.sim.engine.python_code import PythonWriter
from isa.sim.engine.sharing import early_parts, roots
from isa.sim.engine.stepper import Stepper

HOT = 24  # visits after which translating is cheaper than interpreting
_NEVER = -(1 << 20)  # as a count of visits
MAX_GROUPS = 64
_FORMATS = {16: "H", 32: "I", 64: "Q"}
_MISSES = (Trap, struct.error, IndexError, OverflowError)


class Trace:
    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups
        self.length = len(groups)
        self.exits = [0] * (len(groups) + 1)  # by the number of groups completed
        self.lines: list[int] = []  # for each line of source, the position of its group
        self.function: Callable[[int], tuple[int, int]]  # from fuel to the new pc and fuel


class TraceEngine:
    def __init__(self, stepper: Stepper, stops: set[int]) -> None:
        self.stepper = stepper
        self.program = stepper.program
        self.stops = stops  # addresses that no trace runs through
        self.traces: dict[int, Trace] = {}
        self.holders: dict[Group, set[Trace]] = {}
        self.visits: dict[int, int] = {}
        self.far: set[int] = set()  # groups that have accessed something but the main region's data
        # A flat access may be only part of a store to the device, unless cells are bytes.
        self.output = stepper.devices.output if stepper.target.mem.unit == 8 else None
        order = ">" if stepper.target.big_endian else "<"
        self.names: dict[str, Any] = {
            "__builtins__": {"min": min},
            "apply": ops.apply,
            "Trap": Trap,
            "registers": stepper.registers,
            "data": stepper.memory.main.data,
            "load": self._load,
            "check": self._check,
            "store": self._store,
        }
        for width, letter in _FORMATS.items():
            self.names[f"load{width}"] = struct.Struct(order + letter).unpack_from
            self.names[f"store{width}"] = struct.Struct(order + letter).pack_into

    def run(self, fuel: int) -> None:
        """Take at least one step and at most `fuel`, ending early at a stop or a change of code."""
        stepper, traces, stops = self.stepper, self.traces, self.stops
        end = stepper.steps + fuel
        while True:
            pc = stepper.pc
            trace = traces.get(pc) or self._visit(pc)
            if trace is None or trace.length > end - stepper.steps:
                self._interpret(end)
            else:
                self._execute(trace, end)
            if stepper.steps >= end or stepper.pc in stops:
                return
            if stepper.status is not None or self.program.changed:
                return

    def _interpret(self, end: int) -> None:
        """Step to where a trace could start."""
        stepper, program = self.stepper, self.program
        while True:
            group = program.fetch(stepper.pc)
            stepper.step(group)
            pc = stepper.pc
            if pc != group.next or not group.ordinary or pc in self.traces or pc in self.stops:
                return
            if stepper.steps >= end or stepper.status is not None or program.changed:
                return
            if group.unsettled:
                return

    def _execute(self, first: Trace, end: int) -> None:
        stepper, traces = self.stepper, self.traces
        self.names["code_end"] = stepper.memory.main.code_end
        trace, fuel = first, end - stepper.steps
        try:
            while True:
                pc, fuel = trace.function(fuel)
                following = traces.get(pc)
                if following is None or following.length > fuel or pc in self.stops:
                    stepper.pc, stepper.steps = pc, end - fuel
                    return
                trace = following
        except _MISSES as miss:
            assert miss.__traceback__ is not None and miss.__traceback__.tb_next is not None
            inner = miss.__traceback__.tb_next
            position, state = trace.lines[inner.tb_lineno - 1], inner.tb_frame.f_locals
        for name, value in state.items():
            if name[0] == "r":
                stepper.registers[int(name[1:])] = value
        trace.exits[position] += 1
        group = trace.groups[position]
        stepper.pc, stepper.steps = group.address, end - state["fuel"] + position
        if group.address not in self.far:
            self.far.add(group.address)
            self._drop(trace)
        stepper.step(group)

    def _visit(self, address: int) -> Trace | None:
        visits = self.visits[address] = self.visits.get(address, 0) + 1
        if visits < HOT:
            return None
        path: dict[int, Group] = {}
        group: Group | None = self.program.fetch(address)
        while group is not None and _translatable(group) and len(path) < MAX_GROUPS:
            path[group.address] = group
            following = _destination(group)
            if following in path or following in self.stops or following in self.traces:
                break
            group = self.program.groups.get(following)
        if not path:
            self.visits[address] = 0 if group is not None and group.unsettled else _NEVER
            return None
        trace = self.traces[address] = Trace(list(path.values()))
        for group in trace.groups:
            self.holders.setdefault(group, set()).add(trace)
        scope: dict[str, Any] = {}
        exec(_Translator(self, trace).source(), self.names, scope)
        trace.function = scope["build"](trace.exits)
        return trace

    def count(self) -> None:
        """Hand the traces' counts to their groups."""
        for trace in self.traces.values():
            self._count(trace)

    def _count(self, trace: Trace) -> None:
        passed = 0
        for position in range(trace.length, 0, -1):
            passed += trace.exits[position]
            trace.exits[position] = 0
            trace.groups[position - 1].count += passed

    def _drop(self, trace: Trace) -> None:
        self._count(trace)
        del self.traces[trace.groups[0].address]
        for group in trace.groups:
            self.holders[group].remove(trace)

    def forget(self, group: Group) -> None:
        """Drop the translations that hold a group, and hand in their counts."""
        for trace in list(self.holders.get(group, ())):
            self._drop(trace)
            self.visits[trace.groups[0].address] = 0
        self.holders.pop(group, None)
        self.visits.pop(group.address, None)

    def flush(self) -> None:
        self.count()
        self.traces.clear()
        self.holders.clear()
        self.visits.clear()

    def _load(self, address: int, size: int) -> int:
        return int.from_bytes(self.stepper.memory.read(address, size), self.stepper.order)

    def _check(self, address: int, size: int) -> None:
        if address != self.output:
            region = self.stepper.memory.locate(address, size, "store")
            if region.holds_code(address - region.start, size):
                raise Trap

    def _store(self, address: int, size: int, value: int) -> None:
        if address == self.output:
            self.stepper.print(bytes([value & 0xFF]))
        else:
            self.program.write(address, value.to_bytes(size, self.stepper.order))


def _translatable(group: Group) -> bool:
    return group.ordinary and not group.unsettled and early_parts(group.flat) is not None


def _live_statements(groups: list[Group]) -> list[list[Statement]]:
    """Each group's statements, less writes that are overwritten before an exit or a fault."""
    dead: set[int] = set()
    result = []
    for group in reversed(groups):
        if any(s.kind == JUMP and s.args[0].op != ops.CONST for s in group.flat):
            dead.clear()
        kept = [
            s for s in group.flat if s.dest is None or s.dest.value not in dead or s.args[0].loads
        ]
        dead.update(s.dest.value for s in kept if s.dest is not None)
        dead.difference_update(leaf.value for root in roots(kept) for leaf in leaves(root))
        if group.accesses_memory:
            dead.clear()
        result.append(kept)
    return result[::-1]


class _Translator(PythonWriter):
    def __init__(self, engine: TraceEngine, trace: Trace) -> None:
        super().__init__()
        self.engine = engine
        self.trace = trace
        self.main = engine.stepper.memory.main
        self.far = False
        self.written: set[int] = set()

    def source(self) -> str:
        groups = self.trace.groups
        body: list[str] = []
        self.trace.lines = [0] * 4
        for position, statements in enumerate(_live_statements(groups)):
            lines = self._group(groups[position], position + 1, statements)
            body += lines
            self.trace.lines += [position] * len(lines)
        body.append(f"exits[{len(groups)}] += 1; fuel -= {len(groups)}")
        following = _destination(groups[-1])
        if following == groups[0].address and following not in self.engine.stops:
            body.append(f"if fuel >= {len(groups)}: continue")
        body.append(f"pc = {following}; break")
        enter = "; ".join(f"r{n} = registers[{n}]" for n in sorted(self.registers | self.written))
        leave = "; ".join(f"registers[{n}] = r{n}" for n in sorted(self.written))
        lines = ["def build(exits):", " def trace(fuel):", f"  {enter}", "  while True:"]
        lines += [f"   {line}" for line in body]
        return "\n".join([*lines, f"  {leave}", "  return pc, fuel", " return trace"])

    def _group(self, group: Group, done: int, statements: list[Statement]) -> list[str]:
        stores = [s for s in statements if s.kind == STORE]
        sets = [s for s in statements if s.kind == SET]
        self.far = group.address in self.engine.far or any(s.args[1].width > 64 for s in stores)
        lines = self.begin(roots(statements), early_parts(statements) or [])
        lines += [self.exact(arg) for s in statements if s.kind == BARRIER for arg in s.args]
        leaving = ""
        if statements and statements[-1].kind == JUMP and statements[-1].args[0].op != ops.CONST:
            test, address = self._side_exit(statements[-1].args[0], _destination(group))
            if sets or stores:
                lines.append(f"leave = {test}")
                test = "leave"
            leaving = f"if {test}: pc = {address}; exits[{done}] += 1; fuel -= {done}; break"
        dests = [s.dest.value for s in sets if s.dest is not None]
        self.written.update(dests)
        values = ", ".join(self.exact(s.args[0]) for s in sets)
        if stores and sets:
            lines.append(f"values = {values}")
            values = "values"
        prepared = [self._prepare_store(s, len(stores) == 1) for s in stores]
        lines += [line for checks, _ in prepared for line in checks]
        lines += [commit for _, commit in prepared]
        if sets:
            lines.append(f"{', '.join(f'r{n}' for n in dests)} = {values}")
        return [*lines, leaving] if leaving else lines

    def _side_exit(self, address: Expr, expected: int) -> tuple[str, str]:
        """When a jump leaves the trace, and for where."""
        if address.op == ops.SELECT and all(arm.op == ops.CONST for arm in address.args[1:]):
            condition, first, second = address.args
            if first.value == expected:
                return self.exact(invert(condition)), str(second.value)
            if second.value == expected:
                return self.exact(condition), str(first.value)
        return f"(pc := {self.exact(address)}) != {expected}", "pc"

    def _offset(self, address: Expr) -> Expr:
        return binary(ops.SUB, address, const(self.main.start, address.width))

    def load(self, expr: Expr) -> str:
        if self.far or expr.width > 64:
            return f"load({self.exact(expr.args[0])}, {expr.width // 8})"
        offset = self.exact(self._offset(expr.args[0]))
        return f"data[{offset}]" if expr.width == 8 else f"load{expr.width}(data, {offset})[0]"

    def _prepare_store(self, statement: Statement, alone: bool) -> tuple[list[str], str]:
        """Lines that compute and check a store, and one that then makes it."""
        address, value = statement.args
        size = value.width // 8
        lines, prefix, write = [], "", self.exact
        if statement.guard is not None:
            guard = self.temporary()
            lines.append(f"{guard} = {self.exact(statement.guard)}")
            prefix, write = f"if {guard}: ", self.perhaps
        at, what = self.temporary(), self.temporary()
        lines.append(f"{prefix}{at} = {write(address if self.far else self._offset(address))}")
        lines.append(f"{prefix}{what} = {write(value)}")
        if self.far:
            return [*lines, f"{prefix}check({at}, {size})"], f"{prefix}store({at}, {size}, {what})"
        test = f"{at} < code_end" if alone else f"not code_end <= {at} <= {self.main.size - size}"
        lines.append(f"{prefix.replace(':', ' and') or 'if '}{test}: raise Trap")
        commit = f"data[{at}] = {what}" if size == 1 else f"store{value.width}(data, {at}, {what})"
        return lines, prefix + commit


def _destination(group: Group) -> int:
    """Where a trace goes on after a group."""
    last = group.flat[-1] if group.flat else None
    if last is not None and last.kind == JUMP and last.args[0].op == ops.CONST:
        return last.args[0].value
    return group.went
