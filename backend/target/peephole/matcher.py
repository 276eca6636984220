"""Try one peephole at a window's position. Trying changes nothing."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineInstr, same_value
from backend.mir.liveness import units_of
from backend.target.equivalents import may_move
from backend.target.peephole.rules import DEAD, SAME, UNBOUND, Line, Peephole
from backend.target.peephole.window import Window
from isa.expr import Expr, ops
from isa.model import Immediate, Register, Value
from isa.model.legality import is_legal

_LEAVES: Final = mir.CALL | mir.RETURN


def _units(register: Value) -> int:
    assert isinstance(register, Register)
    return units_of(register)


def _is_exempt(instr: MachineInstr) -> bool:
    """Whether it does more than its `does` says."""
    flags = instr.flags
    return flags & (mir.VOLATILE | mir.JOINED) != 0 or flags & _LEAVES == mir.CALL


class Attempt:
    def __init__(self, peephole: Peephole, window: Window) -> None:
        self.peephole = peephole
        self.window = window
        self.values: list[Value] = [UNBOUND] * len(peephole.names)

    def replacement(self) -> list[MachineInstr] | None:
        peephole, values = self.peephole, self.values
        if not self._bind():
            return None
        for slot in peephole.numbers:
            value = values[slot]
            assert isinstance(value, Immediate)
            if value.symbol or value.operator is not None or value.slot >= 0:
                return None
        if peephole.condition is not None and not self._evaluate(peephole.condition):
            return None
        for slot, expr in peephole.computed:
            values[slot] = Immediate(ops.signed(self._evaluate(expr), expr.width))
        return self._with_scratch(0, self._occupied() if peephole.scratch else 0)

    def _bind(self) -> bool:
        ahead, lines, values = self.window.ahead, self.peephole.match, self.values
        if len(ahead) > len(lines) and ahead[-1 - len(lines)].flags & mir.JOINED:
            return False
        for slot, literal in self.peephole.literals:
            values[slot] = literal
        for number, line in enumerate(lines):
            instr, slots = ahead[-1 - number], line.slots
            if instr.flags and _is_exempt(instr):
                return False
            for position, slot in enumerate(slots):
                value = instr.ops[position]
                if values[slot] is not UNBOUND:
                    if not same_value(values[slot], value):
                        return False
                elif isinstance(value, Register):
                    if self.peephole.widths[slot] or value.pc_offset is not None:
                        return False
                elif not self.peephole.widths[slot]:
                    return False
                values[slot] = value
        return True

    def _evaluate(self, expr: Expr) -> int:
        op = expr.op
        if op == ops.CONST:
            return expr.value
        if op == ops.VAR:
            if expr.value < 0:
                return int(self._answer(-1 - expr.value))
            value = self.values[expr.value]
            assert isinstance(value, Immediate)
            return value.value & ops.mask(expr.width)
        first = self._evaluate(expr.args[0])
        if expr.width == 1 and (op == ops.AND or op == ops.OR):  # which may spare liveness
            return first if first == int(op == ops.OR) else self._evaluate(expr.args[1])
        args = [first] + [self._evaluate(arg) for arg in expr.args[1:]]
        return ops.apply(op, expr.width, args, expr.args[-1].width)

    def _answer(self, number: int) -> bool:
        question = self.peephole.questions[number]
        first, second = self.values[question.first], self.values[question.second]
        if question.kind == DEAD:
            return not self.window.live_after(len(self.peephole.match)) & _units(first)
        return first is second if question.kind == SAME else _units(first) & _units(second) != 0

    def _occupied(self) -> int:
        """The units that are live anywhere in the match, that the rule names, or that are kept."""
        peephole = self.peephole
        mask = self.window.live_after(len(peephole.match)) | self.window.unsaved()
        for value in self.values:
            if isinstance(value, Register):
                mask |= _units(value)
        for line in peephole.match + peephole.replace:
            for register in line.desc.reads + line.desc.writes:
                mask |= _units(register)
        return mask

    def _with_scratch(self, number: int, occupied: int) -> list[MachineInstr] | None:
        """Choose the scratch registers from one on, and then build."""
        scratch = self.peephole.scratch
        if number == len(scratch):
            return self._build()
        slot, registers = scratch[number]
        # The others can be in the way of only so many choices; more would fail for the same cause.
        tries = 2 * (len(scratch) - number) - 1
        for register in registers:
            if tries and not occupied & _units(register):
                tries -= 1
                self.values[slot] = register
                instrs = self._with_scratch(number + 1, occupied | _units(register))
                if instrs is not None:
                    return instrs
        return None

    def _instruction(self, line: Line, source_line: int) -> MachineInstr:
        operands = [self.values[slot] for slot in line.slots]
        for position in line.desc.tied:
            operands.append(operands[position])
        return MachineInstr(line.desc, operands, source_line)

    def _symbols_fit(self, line: Line) -> bool:
        """The proof took the replacement to be legal, which a number not yet known may not be."""
        for position, slot in enumerate(line.slots):
            value, new = self.values[slot], line.desc.operands[position]
            if not isinstance(value, Immediate) or not (value.symbol or value.operator):
                continue
            fits = False
            for old in self.peephole.match:
                for place, matched in enumerate(old.slots):
                    if matched == slot and may_move(value, old.desc.operands[place], new):
                        fits = True
            for requirement in line.desc.requirements:
                for variable in requirement.variables:
                    fits = fits and variable.value != position
            if not fits:
                return False
        return True

    def _build(self) -> list[MachineInstr] | None:
        window = self.window
        instrs = [self._instruction(line, window.ahead[-1].line) for line in self.peephole.replace]
        for instr in instrs:
            if not is_legal(window.target_info.target, instr.desc, instr.ops):
                return None
        for line in self.peephole.replace:
            if not self._symbols_fit(line):
                return None
        last = window.ahead[-len(self.peephole.match)]
        if last.desc.jumps:
            jump = instrs[-1] if instrs and instrs[-1].desc.jumps else None
            if jump is None:
                return None if last.destination() is None else instrs
            if jump.destination() is not last.destination():
                return None
            jump.flags, jump.extra_uses = last.flags, last.extra_uses
        return instrs


def opcodes_match(peephole: Peephole, ahead: list[MachineInstr]) -> bool:
    """Whether the instructions after the first, which the index has seen to, are the rule's."""
    lines = peephole.match
    if len(lines) > len(ahead):
        return False
    for number in range(1, len(lines)):
        if lines[number].desc is not ahead[-1 - number].desc:
            return False
    return True
