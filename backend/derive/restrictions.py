"""Turn what `requires` asks of one register into a class, which the allocator can then meet.

This changes the compiler's own copy of a target, before anything else is derived from it.
"""

from __future__ import annotations

import copy

from backend.rules.pattern_text import conjuncts
from isa.expr import TRUE, Expr, all_of, evaluate, leaves, ops, walk_all
from isa.model import Instruction, Register, RegisterClass, Requirement, Target
from isa.model.effects import replace_kinds


def narrow_operands(target: Target) -> None:
    for desc in target.instructions:
        _narrow_classes(target, desc)
        _leave_mask_unread(target, desc)


def _leave_mask_unread(target: Target, desc: Instruction) -> None:
    """The compiler works on one lane's program, in which the mask is no input."""
    mask = None if target.lanes is None else target.lanes.mask
    if mask is not None and desc.per_lane and desc.only_lane is None:
        roots = [part for s in desc.statements for part in (s.guard, *s.args) if part is not None]
        if not any(part.op == ops.REG and part.value == mask.index for part in walk_all(roots)):
            desc.reads = [register for register in desc.reads if register is not mask]


def _narrow_classes(target: Target, desc: Instruction) -> None:
    reserved = target.abi.reserved if target.abi else []
    for part in [p for one in desc.requirements for p in conjuncts(one.condition or TRUE)]:
        names = leaves(part)
        operand = desc.operands[names[0].value] if len(names) == 1 else None
        if operand is None or operand.immediate or len(operand.classes) != 1:
            continue
        whole = operand.classes[0]
        allowed = [one for one in whole.registers if evaluate(part, {names[0]: one.index})]
        if allowed and any(one not in allowed + reserved for one in whole.registers):
            kinds = [copy.copy(kind) for kind in operand.kinds]
            for kind in kinds:
                kind.registers = subclass(target, whole, allowed)
            replace_kinds(desc, operand.index, kinds)
            desc.requirements = [_without(one, part) for one in desc.requirements]


def _without(requirement: Requirement, met: Expr) -> Requirement:
    """Legality cannot tell that a virtual register meets it, but its class now sees to that."""
    rest = all_of([part for part in conjuncts(requirement.condition or TRUE) if part != met])
    left = Requirement(requirement.text, rest)
    left.variables = leaves(rest)
    return left


def subclass(target: Target, whole: RegisterClass, registers: list[Register]) -> RegisterClass:
    codes = {register.index: whole.codes[register.index] for register in registers}
    for known in target.classes:
        if known.codes == codes:
            return known
    part = RegisterClass(f"{whole.name}_{len(target.classes)}", len(target.classes), whole.bits)
    part.registers, part.codes, part.uniform = registers, codes, whole.uniform
    target.classes.append(part)
    for other in target.classes:
        part.within |= (codes.keys() <= other.codes.keys()) << other.index
        other.within |= (other.codes.keys() <= codes.keys()) << part.index
    return part
