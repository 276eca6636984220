"""How each access makes its address, and which of its variants differ only in that."""

from __future__ import annotations

from backend.target.instr_info import InstrInfo
from isa.expr import Expr, evaluate, leaves, ops, substitute, var, walk_all
from isa.model import STORE, Instruction, Target
from isa.model.spaces import untagged


class Mode:
    """An address that is a sum of registers and of at most one immediate."""

    def __init__(self, desc: Instruction, width: int) -> None:
        self.desc = desc
        self.width = width
        self.registers: list[tuple[int, int]] = []  # each operand, and VAR or how it is extended
        self.offset = -1  # the immediate's position
        self.term: Expr | None = None  # and what it adds
        self.rest: list[object] = []  # all else that it does, by its operands' names
        self.kin: list[Mode] | None = None

    def adds(self, number: int) -> int:
        """What the immediate adds to the address, if it is this number."""
        if self.term is None:
            return 0
        name = leaves(self.term)[0]
        return ops.signed(evaluate(self.term, {name: number & ops.mask(name.width)}), self.width)

    def positions(self) -> list[int]:
        return [position for position, _ in self.registers] + [self.offset]


class _Modes:
    def __init__(self) -> None:
        self.known: dict[Instruction, Mode | None] = {}


def mode_of(instr_info: InstrInfo, desc: Instruction) -> Mode | None:
    known = instr_info.cache(_Modes).known
    if desc not in known:
        known[desc] = _read(instr_info.target_info.target, desc)
    return known[desc]


def other_modes(instr_info: InstrInfo, mode: Mode) -> list[Mode]:
    """Of the variants that come from another row of one table, and do the same at their address."""
    if mode.kin is None:
        mode.kin, rows = [], mode.desc.name.split(".")
        for desc in instr_info.target_info.target.instructions:
            theirs = desc.name.split(".") if desc.family == mode.desc.family else []
            if (
                len(theirs) == len(rows)
                and sum(a != b for a, b in zip(rows, theirs, strict=True)) == 1
            ):
                other = mode_of(instr_info, desc)
                if other is not None and other.rest == mode.rest and desc.size <= mode.desc.size:
                    if other.width == mode.width and desc.selectable == mode.desc.selectable:
                        mode.kin.append(other)
    return mode.kin


def summands(expr: Expr) -> list[Expr]:
    return summands(expr.args[0]) + summands(expr.args[1]) if expr.op == ops.ADD else [expr]


def _read(target: Target, desc: Instruction) -> Mode | None:
    parts = walk_all([arg for statement in desc.statements for arg in statement.args])
    places = {part.args[0] for part in parts if part.op == ops.LOAD}
    places |= {statement.args[0] for statement in desc.statements if statement.kind == STORE}
    if len(places) != 1 or desc.jumps or desc.base is not None:
        return None
    place = places.pop()
    space, address = untagged(target, place)
    address = address.args[0] if address.op == ops.TRUNC else address
    mode = Mode(desc, address.width)
    for term in summands(address):
        name = term.args[0] if term.op == ops.ZEXT or term.op == ops.SEXT else term
        if name.op != ops.VAR or name.value in desc.defs:
            return None
        operand = desc.operands[name.value]
        if operand.classes and not operand.immediate:
            mode.registers.append((name.value, term.op))
        elif not operand.classes and mode.term is None:
            mode.offset, mode.term = name.value, term
        else:
            return None
    names = sorted(one.name for one in desc.operands if one.index not in mode.positions())
    bindings = {place: var(-1, place.width)}
    for one in desc.operands:
        number = names.index(one.name) if one.name in names else -2
        bindings[var(one.index, one.width)] = var(number, one.width)
    mode.rest = [space.index, names]
    for statement in desc.statements:
        given = [part for part in (statement.dest, statement.guard, *statement.args) if part]
        renamed = [substitute(part, bindings) for part in given]
        if any(
            leaf.op == ops.VAR and leaf.value == -2 for part in renamed for leaf in leaves(part)
        ):
            return None  # an operand of the address has another use
        mode.rest.append((statement.kind, renamed))
    return mode
