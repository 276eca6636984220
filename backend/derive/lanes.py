"""Part a machine with lanes into a vector unit and a scalar one, each with its own patterns.

Most of a vector instruction's sources may be uniform registers or constants, but not all at once.
So patterns take every source from their own unit's registers, which is always legal, and leave the
rest to `fold`.
"""

from __future__ import annotations

import copy

from backend import ir
from backend.derive.forms import Form, special_forms, unmodified, variable
from backend.target.costs import Costs
from backend.target.pattern import Pattern, taking
from backend.target.target_info import TargetInfo
from isa.expr import binary, const, leaves, ops, resize, walk
from isa.model import Immediate, Instruction


def lane_forms(target_info: TargetInfo, desc: Instruction) -> list[tuple[Form, list[Form]]]:
    """The forms worth a pattern, each with its special cases."""
    only = [operand.index for operand in desc.operands if not operand.classes]
    plain = unmodified(Form(desc, only))
    if desc.loads or desc.stores:
        plain = _without_hints(plain)
    parts = [part for s in plain.statements for arg in s.args for part in walk(arg)]
    if any(ops.is_float(part.op) for part in parts) or _has_modifier(desc):
        return [(plain, [])]
    found = [(plain, special_forms(target_info, plain) + _masks(plain))]
    for operand in (desc.operands[position] for position in desc.uses):
        if not operand.immediate:
            continue
        form = unmodified(Form(desc, sorted([*only, operand.index])))
        if taking(operand, 0) is not None and len(desc.uses) > 1:
            found[0][1].append(form.narrowed(operand.index, const(0, operand.width), Immediate(0)))
        # A constant matches more than a register does only where something is computed from it.
        alone = [part for part in parts if leaves(part) == [variable(operand)]]
        if len(desc.uses) == 1 or any(part.size > 3 and part.width > 1 for part in alone):
            found.append((form, []))
    return found


def _without_hints(form: Form) -> Form:
    """With 0 for each immediate that an access does not depend on, such as a policy for caches."""
    used = {leaf for s in form.statements for arg in s.args for leaf in leaves(arg)}
    for operand in [form.desc.operands[position] for position in form.immediates]:
        if variable(operand) not in used and taking(operand, 0) is not None:
            form = form.narrowed(operand.index, const(0, operand.width), Immediate(0))
            form.settled = [*form.settled, operand.index]
    return form


def _masks(form: Form) -> list[Form]:
    """A select of something or zero, which the IR may have as a mask made of its condition."""
    statements, operands = form.statements, form.desc.operands
    if len(statements) != 1 or not statements[0].args or statements[0].args[0].op != ops.SELECT:
        return []
    condition, yes, no = statements[0].args[0].args
    if yes.op != ops.VAR or no.op != ops.VAR or taking(operands[no.value], 0) is None:
        return []
    mask = resize(condition, no.width, True)
    found = [form.narrowed(no.value, const(0, no.width), Immediate(0))]
    if taking(operands[yes.value], -1) is not None:
        found.append(found[0].narrowed(yes.value, const(-1, yes.width), Immediate(-1)))
        found[1].statements[0].args = [mask]
    found[0].statements[0].args = [binary(ops.AND, yes, mask)]
    return found


def _has_modifier(desc: Instruction) -> bool:
    return any(o.classes and (o.kinds[0].before or o.kinds[0].after) for o in desc.operands)


def _on_vector_unit(pattern: Pattern) -> bool:
    return any(step.desc.per_lane for step in pattern.steps)


def split_units(target_info: TargetInfo) -> TargetInfo:
    """Leave the vector unit's patterns in a machine, and return another with the scalar unit's."""
    word = target_info.target.word
    scalar = copy.copy(target_info)
    scalar.data, scalar.plans, scalar.costs = target_info.uniform, {}, Costs(word)
    scalar.costs.widths = sorted(target_info.uniform)
    scalar.patterns, scalar.comparisons = [], []
    for op in range(ir.COUNT):
        for whole, part in (
            (target_info.patterns, scalar.patterns),
            (target_info.comparisons, scalar.comparisons),
        ):
            part.append([pattern for pattern in whole[op] if not _on_vector_unit(pattern)])
            if op != ir.BRANCH:  # a uniform condition may still have to be computed on vectors
                whole[op] = [pattern for pattern in whole[op] if _on_vector_unit(pattern)]
    return scalar
