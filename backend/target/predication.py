"""Make conditional copies of instructions, on a target whose instructions have conditions.

An instruction whose condition fails still counts as executed, so a branch is worth removing only
where, by the estimated odds, no more instructions run without it.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineInstr
from backend.mir.liveness import mask_of
from backend.target.context import Context
from isa.expr import Expr, evaluate, invert, leaves, ops
from isa.model import JUMP, Instruction
from isa.model.effects import predicated, specialise
from isa.model.legality import is_legal

_MOST_FLAGS: Final = 6  # in one condition, which is kept as a truth table
_LONGEST: Final = 8  # instructions made conditional at once
_SLACK: Final = 0.01  # a tie goes to the shorter code


class Condition:
    """A function of flags. Two are the same condition if their keys are equal."""

    def __init__(self, guard: Expr, flags: list[Expr], context: Context) -> None:
        self.units = mask_of([context.target.registers[flag.value] for flag in flags])
        table = 0
        for row in range(1 << len(flags)):
            values = {flag: row >> bit & 1 for bit, flag in enumerate(flags)}
            table |= evaluate(guard, values) << row
        self.key = (self.units, table)


class _Conditions:
    def __init__(self) -> None:
        self.by_guard: dict[Expr, Condition | None] = {}


class Predicator:
    """Makes conditional copies of instructions."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.target = context.target

    def condition(self, guard: Expr) -> Condition | None:
        known = self.context.instr_info.cache(_Conditions).by_guard
        if guard not in known:
            flags = sorted(leaves(guard), key=lambda leaf: leaf.value)
            plain = all(flag.op == ops.REG and flag.width == 1 for flag in flags)
            usable = plain and len(flags) <= _MOST_FLAGS
            known[guard] = Condition(guard, flags, self.context) if usable else None
        return known[guard]

    def ways(self, branch: MachineInstr) -> list[Condition]:
        """When a branch is taken and when not, if it does nothing but test flags."""
        statements = branch.desc.statements
        if len(statements) != 1 or statements[0].kind != JUMP or branch.destination() is None:
            return []
        to = statements[0].args[0]
        if to.op != ops.SELECT or branch.flags:
            return []
        test = to.args[0] if to.args[2].op == ops.NEXT else invert(to.args[0])
        taken, passed = self.condition(test), self.condition(invert(test))
        return [] if taken is None or passed is None else [taken, passed]

    def _conditional(self, instr: MachineInstr, condition: Condition) -> Instruction | None:
        desc = instr.desc
        if desc.index < 0 or desc.guard is not None or desc.side_effects or desc.reads_pc:
            return None
        base = self.target.instructions[desc.index]
        for copy in predicated(self.target, base):
            assert copy.guard is not None
            own = self.condition(copy.guard)
            if own is not None and own.key == condition.key:
                for operand in base.operands:
                    if operand.kinds[0].register_list is not None:
                        listed = instr.immediate(operand.index).value
                        copy = specialise(self.target, copy, operand.index, listed)
                return copy
        return None

    def copy(self, instr: MachineInstr, condition: Condition) -> MachineInstr | None:
        """A call has none: what it clobbers would seem dead where it is skipped."""
        if instr.desc.jumps and not instr.flags & mir.RETURN:
            return None
        desc = self._conditional(instr, condition)
        if desc is None:
            return None
        conditional = instr.copy()
        conditional.desc, conditional.ops = desc, instr.ops[: len(desc.operands)]
        for position in desc.tied:
            conditional.ops.append(conditional.ops[position])
        return conditional if is_legal(self.target, desc, conditional.ops) else None

    def copies(
        self, instrs: list[MachineInstr], condition: Condition, last: bool = True
    ) -> list[MachineInstr] | None:
        """Only the very last of all that are made conditional may change the flags tested."""
        result: list[MachineInstr] = []
        for instr in instrs:
            conditional = self.copy(instr, condition)
            if conditional is None:
                return None
            if mask_of(instr.defs()) & condition.units and not (last and instr is instrs[-1]):
                return None
            result.append(conditional)
        return result

    def pays(self, conditional: int, branching: float) -> bool:
        """Whether some instructions do better than a branch and what runs after it, on average."""
        if conditional > _LONGEST:
            return False
        return self.context.prefer_size or conditional <= 1 + branching + _SLACK


def has_conditions(context: Context) -> bool:
    sums = context.target_info.lemmas.sums
    return bool(sums) and bool(sums[0].step.desc.predicates)
