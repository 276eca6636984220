"""Make one instruction of a comparison and the branch on it, where that saves their packet.

The meaning of the two together is compared with that of each branch that reads a new value.
"""

from __future__ import annotations

from itertools import permutations

from backend.mir import MachineInstr
from backend.target.packets.nodes import DependenceNode, NodeBuilder
from backend.target.pattern import Step
from isa.expr import Expr, const, ops, substitute, var
from isa.model import Immediate, Instruction, Register, Value
from isa.model.legality import is_legal


class _FusedForms:
    def __init__(self) -> None:
        # By the two instructions' indices, and then the comparison's immediates.
        self.steps: dict[tuple[int, ...], list[Step]] = {}


def _leaf(value: Value, position: int, width: int) -> Expr:
    if isinstance(value, Immediate):
        return const(value.value, width)
    return var(position, width)


def _same(a: Expr, b: Expr) -> bool:
    return a == b or (a.op == b.op and a.op in (ops.EQ, ops.NE) and a.args == b.args[::-1])


def _steps(builder: NodeBuilder, compare: MachineInstr, branch: DependenceNode) -> list[Step]:
    """Slots are the comparison's operands, and then the label."""
    desc, guard = compare.desc, branch.info.guard
    assert guard is not None
    leaves = [_leaf(compare.ops[o.index], o.index, o.width) for o in desc.operands]
    names = {var(operand.index, operand.width): leaves[operand.index] for operand in desc.operands}
    result = substitute(desc.statements[0].args[0], names)
    wanted = substitute(guard, {var(branch.info.predicate, result.width): result})
    inputs = [operand.index for operand in desc.operands if operand.index not in desc.defs]
    steps: list[Step] = []
    for variant in builder.target_info.compare_branches:
        places = [operand for operand in variant.operands if not operand.kinds[0].relative]
        own = builder.target_info.sched_info[variant.index].guard
        assert own is not None
        for choice in permutations(inputs, len(places)):
            sources = {place.index: choice[number] for number, place in enumerate(places)}
            given = {var(at, variant.operands[at].width): leaves[sources[at]] for at in sources}
            if all(a.width == b.width for a, b in given.items()):
                if _same(substitute(own, given), wanted):
                    steps.append(_step(variant, sources, len(desc.operands)))
    return steps


def _step(variant: Instruction, sources: dict[int, int], label: int) -> Step:
    step = Step(variant)
    for operand in variant.operands:
        step.add(sources.get(operand.index, label))
    return step


def compare_branches(
    builder: NodeBuilder, compare: DependenceNode, branch: DependenceNode
) -> list[MachineInstr]:
    """The instructions that do the work of both, each reading some operand new."""
    instr, to = compare.instr, branch.instr.destination()
    if to is None or branch.info.predicate < 0 or not builder.target_info.compare_branches:
        return []
    if not instr.is_pure() or len(instr.desc.statements) != 1 or instr.desc.tied:
        return []
    if compare.info.result < 0 or instr.desc.reads:
        return []
    if instr.ops[compare.info.result] is not branch.instr.ops[branch.info.predicate]:
        return []
    key = [instr.desc.index, branch.instr.desc.index]
    for value in instr.ops:
        if not isinstance(value, Register):
            if not isinstance(value, Immediate) or value.symbol or value.operator is not None:
                return []
            key.append(value.value)
    known = builder.context.instr_info.cache(_FusedForms).steps
    steps = known.get(tuple(key))
    if steps is None:
        steps = known[tuple(key)] = _steps(builder, instr, branch)
    variants = [step.build([*instr.ops, to.label], branch.instr.line) for step in steps]
    return [
        variant
        for variant in variants
        if is_legal(builder.context.target, variant.desc, variant.ops)
    ]
