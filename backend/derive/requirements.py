"""Tell whether the register allocator meets an instruction's `requires` without knowing of it.

The allocator picks any free register of an operand's class, and keeps results apart from inputs
where it is asked to. Selection may use an instruction only if every such choice is legal.
"""

from __future__ import annotations

from backend import solver
from backend.rules.pattern_text import conjuncts
from backend.target.target_info import TargetInfo
from isa.expr import TRUE, Expr, all_of, any_of, binary, const, leaves, ops, resize, substitute
from isa.model import Instruction, Register, RegisterClass


def allocatable(target_info: TargetInfo, registers: RegisterClass) -> list[Register]:
    reserved = {unit for register in target_info.abi.reserved for unit in register.units}
    return [one for one in registers.registers if reserved.isdisjoint(one.units)]


class Requirements:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self._known: dict[object, bool] = {}

    def unmet(self, desc: Instruction, fixed: dict[int, Register] | None = None) -> str:
        """A requirement on registers that allocation may break, or nothing.

        `fixed` has the operands that are given particular registers, by position.
        """
        for requirement in desc.requirements:
            for part in conjuncts(requirement.condition or TRUE):
                names = leaves(part)
                if any(desc.operands[name.value].classes for name in names):
                    given = fixed or {}
                    known = {
                        n: const(given[n.value].index, n.width) for n in names if n.value in given
                    }
                    if not self._is_met(desc, substitute(part, known)):
                        return requirement.text
        return ""

    def _is_met(self, desc: Instruction, part: Expr) -> bool:
        names = leaves(part)
        classes = [tuple(desc.operands[name.value].classes) for name in names]
        results = [name.value in desc.defs for name in names]
        key = (part, *classes, *results, bool(desc.distinct))
        if key not in self._known:
            pairs = zip(names, classes, strict=True)
            given = [self._among(name, groups) for name, groups in pairs if groups]
            for a in names if desc.distinct else []:
                for b in names:
                    if a is not b and a.value in desc.defs and desc.operands[b.value].classes:
                        given.append(binary(ops.NE, a, resize(b, a.width)))
            self._known[key] = solver.holds(part, all_of(given))
        return self._known[key]

    def _among(self, name: Expr, classes: tuple[RegisterClass, ...]) -> Expr:
        registers = [one for group in classes for one in allocatable(self.target_info, group)]
        return any_of([binary(ops.EQ, name, const(one.index, name.width)) for one in registers])
