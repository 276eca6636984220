"""Point out a `does` that is probably not what its author meant."""

from __future__ import annotations

from backend.tools.check.report import Report
from isa.expr import ops, walk
from isa.model import Instruction


def check_meanings(report: Report) -> None:
    for instr in report.target.instructions:
        if instr.statements and not instr.side_effects and not report.is_shipped(instr.where):
            used = _operands_used(instr)
            for operand in instr.operands:
                if operand.index not in used and not any(k.spellings for k in operand.kinds):
                    message = f"the `does` of '{instr.name}' never uses its operand"
                    cause = ("unused", operand.name)
                    report.blame(instr, cause, f"{message} '{operand.name}'", "warning")


def _operands_used(instr: Instruction) -> set[int]:
    trees = [tree for one in instr.statements for tree in (one.dest, one.guard, *one.args) if tree]
    return {part.value for tree in trees for part in walk(tree) if part.op == ops.VAR}
