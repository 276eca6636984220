"""Tell which instructions are moves, or become moves once constants are known, and make moves."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineInstr
from backend.target.equivalents import Summary
from backend.target.instr_info import InstrInfo
from backend.target.pattern import IMMEDIATE, REGISTER
from isa.expr import Expr, const, ops, substitute, var
from isa.model import Immediate, Instruction, Register, Value
from isa.model.legality import is_legal

_UNKNOWN: Final = Summary()


def number_of(value: Value | None) -> int | None:
    """The value of a plain immediate or a hard-wired register."""
    if isinstance(value, Immediate):
        return (
            None if value.symbol or value.slot >= 0 or value.operator is not None else value.value
        )
    if isinstance(value, Register) and value.constant is not None:
        return ops.signed(value.constant, value.bits)
    return None


class Moves:
    def __init__(self, instr_info: InstrInfo) -> None:
        self.instr_info = instr_info
        self.target_info = instr_info.target_info
        self._table = instr_info.target_info.summaries

    def summary(self, desc: Instruction) -> Summary:
        if desc.index >= 0:
            summary = self._table[desc.index]
            if summary.desc is desc:
                return summary
        return _UNKNOWN

    def source(self, instr: MachineInstr) -> Value | None:
        """The register or constant, if an instruction only moves it to a virtual register."""
        desc, values = instr.desc, instr.ops
        summary = self.summary(desc)
        if not summary.alone and desc.index != mir.COPY and desc.index != mir.CONST:
            return None
        if instr.flags or instr.register(desc.defs[0]).virtual_class is None:
            return None
        found: Value | None = None
        if desc.index < 0 or summary.moves >= 0:
            found = values[1 if desc.index < 0 else summary.moves]
        for kept, other, neutral in summary.neutral:
            if number_of(values[other]) == neutral:
                found = values[kept]
        if isinstance(found, Register):
            number = number_of(found)
            return (
                Immediate(number)
                if number is not None
                else found
                if found.pc_offset is None
                else None
            )
        if isinstance(found, Immediate):
            return found if found.slot < 0 and found.operator is None else None
        for position in desc.uses:
            if number_of(values[position]) is None:
                return None
        result = self._evaluate(summary, instr, values)
        return result if isinstance(result, Immediate) else None

    def may_forward(self, move: MachineInstr, source: Value) -> bool:
        """Whether a move's users may be given its source.

        The selector's copies keep the lives of physical registers and of small classes short.
        """
        if not isinstance(source, Register):
            return True
        old, new = move.register(move.desc.defs[0]).virtual_class, source.virtual_class
        if new is None:
            return move.desc.index != mir.COPY
        assert old is not None
        if new is old or new is self.target_info.uniform.get(new.bits):
            return True
        return new is self.target_info.data.get(new.bits) and not old.uniform

    def wired(self, value: Immediate, replaced: Register) -> Register | None:
        """The hard-wired register with a constant's value."""
        if value.symbol or replaced.bits != self.target_info.target.word:
            return None
        return self.target_info.hard_wired.get(value.value & ops.mask(replaced.bits))

    def simplified(
        self, instr: MachineInstr, constant: Immediate, known: list[Value | None], first: int
    ) -> Value | None:
        """The constant or the input that is an instruction's result, if it has come to that.

        `known` says what each virtual register, from index `first`, is a move of.
        """
        summary = self.summary(instr.desc)
        if summary.result is None or summary.moves >= 0 or constant.symbol:
            return None
        values, unknown = instr.ops.copy(), False
        for position in instr.desc.inputs:
            value = values[position]
            if isinstance(value, Register) and value.constant is None:
                source = None if value.virtual_class is None else known[value.index - first]
                if source is None or number_of(source) is None:
                    unknown = True
                else:
                    values[position] = source
        if unknown and not -1 <= constant.value <= 1:
            return None
        return self._evaluate(summary, instr, values)

    def _evaluate(self, summary: Summary, instr: MachineInstr, values: list[Value]) -> Value | None:
        assert summary.result is not None
        result = substitute(summary.result, self.bindings(summary.desc, values))
        if result.op == ops.CONST:
            return Immediate(ops.signed(result.value, result.width))
        return (
            instr.ops[mir.input_position(instr.desc, result.value)]
            if result.op == ops.VAR
            else None
        )

    def bindings(self, desc: Instruction, values: list[Value]) -> dict[Expr, Expr]:
        """For `does`, the operands that are known numbers."""
        bindings: dict[Expr, Expr] = {}
        for operand in desc.operands:
            number = number_of(values[mir.input_position(desc, operand.index)])
            # What a vector instruction takes only from uniform registers has a bit for each lane.
            masks = desc.per_lane and operand.classes and not operand.immediate
            if number is not None and not (masks and operand.classes[0].uniform):
                bindings[var(operand.index, operand.width)] = const(number, operand.width)
        return bindings

    def make(self, to: Register, value: Value) -> MachineInstr | None:
        """One instruction that puts a value in a register and changes nothing else."""
        number, instr_info = number_of(value), self.instr_info
        instrs: list[MachineInstr] | None = None
        if number is not None:
            chain = instr_info.constants.number(instr_info.class_of(to), number)
            instrs = chain.build(to, 0) if chain.is_one_instruction() else None
        elif isinstance(value, Register):
            if to.virtual_class is not None and to.virtual_class is value.virtual_class:
                return mir.pseudo(mir.COPY, [to, value])
            instrs = instr_info.move(to, value)
        if instrs is None or len(instrs) != 1 or instrs[0].desc.writes or instrs[0].desc.tied:
            return None
        return (
            instrs[0] if is_legal(self.target_info.target, instrs[0].desc, instrs[0].ops) else None
        )

    def immediate_form(
        self, instr: MachineInstr, position: int, value: Immediate
    ) -> MachineInstr | None:
        """A different operation that a constant allows, such as adding its negation."""
        desc = instr.desc
        summary = self.summary(desc)
        if not summary.alone or value.symbol or len(desc.uses) != 2 or len(desc.operands) != 3:
            return None
        key = (position, value.value)
        if key not in summary.immediate_forms:
            summary.immediate_forms[key] = self._find_immediate_form(summary, position, value.value)
        model = summary.immediate_forms[key]
        if model is None:
            return None
        values = model.ops.copy()
        values[model.desc.defs[0]] = instr.ops[desc.defs[0]]
        values[model.desc.uses[0]] = instr.ops[desc.uses[0] + desc.uses[1] - position]
        return MachineInstr(model.desc, values)

    def _find_immediate_form(
        self, summary: Summary, position: int, number: int
    ) -> MachineInstr | None:
        assert summary.result is not None
        width = summary.desc.operands[position].width
        tree = substitute(summary.result, {var(position, width): const(number, width)})
        if len(tree.args) != 2 or tree.args[0].op != ops.VAR or tree.args[1].op != ops.CONST:
            return None
        for pattern in self.target_info.patterns[tree.op]:
            if [leaf.kind for leaf in pattern.leaves] != [REGISTER, IMMEDIATE] or pattern.condition:
                continue
            values, other = pattern.blank(), self.summary(pattern.steps[0].desc)
            if other.result is None or not other.alone or len(other.desc.uses) != 1:
                continue
            if pattern.fill(values, pattern.leaves[1], tree.args[1].value):
                model = pattern.steps[0].build(values, 0)
                bindings = self.bindings(other.desc, model.ops)
                bindings[var(other.desc.uses[0], tree.args[0].width)] = tree.args[0]
                if substitute(other.result, bindings) == tree:
                    return model
        return None
