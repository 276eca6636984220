"""Make one instruction of a comparison and the branch on it, where that saves their packet.

The meaning of the two together is compared with that of each branch that reads a new value.
"""

from __future__ import annotations

from itertools import permutations

from backend.mir import MachineInstr
from backend.target.packets.items import Item, Surveyor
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


def _steps(surveyor: Surveyor, compare: MachineInstr, branch: Item) -> list[Step]:
    """Slots are the comparison's operands, and then the label."""
    desc, guard = compare.desc, branch.traits.guard
    assert guard is not None
    leaves = [_leaf(compare.ops[o.index], o.index, o.width) for o in desc.operands]
    names = {var(operand.index, operand.width): leaves[operand.index] for operand in desc.operands}
    result = substitute(desc.statements[0].args[0], names)
    wanted = substitute(guard, {var(branch.traits.predicate, result.width): result})
    inputs = [operand.index for operand in desc.operands if operand.index not in desc.defs]
    steps: list[Step] = []
    for twin in surveyor.target_info.compare_branches:
        places = [operand for operand in twin.operands if not operand.kinds[0].relative]
        own = surveyor.target_info.traits[twin.index].guard
        assert own is not None
        for choice in permutations(inputs, len(places)):
            sources = {places[number].index: choice[number] for number in range(len(places))}
            given = {var(at, twin.operands[at].width): leaves[sources[at]] for at in sources}
            if all([a.width == b.width for a, b in given.items()]):
                if _same(substitute(own, given), wanted):
                    steps.append(_step(twin, sources, len(desc.operands)))
    return steps


def _step(twin: Instruction, sources: dict[int, int], label: int) -> Step:
    step = Step(twin)
    for operand in twin.operands:
        step.add(sources.get(operand.index, label))
    return step


def compare_branches(surveyor: Surveyor, compare: Item, branch: Item) -> list[MachineInstr]:
    """The instructions that do the work of both, each reading some operand new."""
    instr, to = compare.instr, branch.instr.destination()
    if to is None or branch.traits.predicate < 0 or not surveyor.target_info.compare_branches:
        return []
    if not instr.is_pure() or len(instr.desc.statements) != 1 or instr.desc.tied:
        return []
    if compare.traits.result < 0 or instr.desc.reads:
        return []
    if instr.ops[compare.traits.result] is not branch.instr.ops[branch.traits.predicate]:
        return []
    key = [instr.desc.index, branch.instr.desc.index]
    for value in instr.ops:
        if not isinstance(value, Register):
            if not isinstance(value, Immediate) or value.symbol or value.operator is not None:
                return []
            key.append(value.value)
    known = surveyor.context.instr_info.cache(_FusedForms).steps
    steps = known.get(tuple(key))
    if steps is None:
        steps = known[tuple(key)] = _steps(surveyor, instr, branch)
    twins = [step.build([*instr.ops, to.label], branch.instr.line) for step in steps]
    return [twin for twin in twins if is_legal(surveyor.context.target, twin.desc, twin.ops)]
