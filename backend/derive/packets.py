"""Relate each instruction to its variants: those under a predicate, and those that read new values.

Twins are found by their statements alone, with operands numbered in order of appearance.
"""

from __future__ import annotations

from backend.derive.forms import Form, plain_forms, special_forms, variable
from backend.target.pattern import Step
from backend.target.sched_info import SchedInfo, Sum
from backend.target.target_info import TargetInfo
from isa.expr import Expr, const, evaluate, invert, leaves, ops, substitute, var, walk
from isa.model import SET, STORE, Instruction, Statement
from isa.model.packets import guard_of, produces

_Key = tuple[object, ...]


def derive_packets(target_info: TargetInfo) -> None:
    if target_info.target.packets is None:
        return
    instructions = target_info.target.instructions
    tests: list[Expr] = []
    target_info.sched_info = [
        _sched_info(desc, target_info.target.word, tests) for desc in instructions
    ]
    plain: dict[_Key, list[tuple[Instruction, list[int]]]] = {}
    for desc in instructions:
        if desc.described and not desc.new:
            key, order = _canonical(desc, desc.statements)
            if len(order) == len(desc.operands):
                plain.setdefault(key, []).append((desc, order))
    for variant in instructions:
        info = target_info.sched_info[variant.index]
        if variant.new:
            key, order = _canonical(variant, variant.statements)
            for desc, places in plain.get(key, []) if len(order) == len(variant.operands) else []:
                sources = dict(zip(order, places, strict=True))
                mask = sum(1 << sources[position] for position in variant.new)
                step = _step(Form(variant, []), sources)
                target_info.sched_info[desc.index].with_new.setdefault(mask, []).append(step)
            if variant.jumps and info.guard is not None and info.predicate < 0:
                target_info.compare_branches.append(variant)
        elif info.predicate >= 0 and variant.selectable:
            _relate_predicated(target_info, variant, plain)


def _relate_predicated(
    target_info: TargetInfo,
    variant: Instruction,
    plain: dict[_Key, list[tuple[Instruction, list[int]]]],
) -> None:
    info, general = target_info.sched_info[variant.index], plain_forms(variant)[0]
    assert info.guard is not None
    predicate = variable(variant.operands[info.predicate])
    ones = ops.mask(predicate.width)
    holding = const(ones if evaluate(info.guard, {predicate: ones}) else 0, predicate.width)
    for form in [general, *(one for one in special_forms(target_info, general) if not one.same)]:
        statements = [
            Statement(s.kind, s.dest, [substitute(arg, {predicate: holding}) for arg in s.args])
            for s in form.statements
        ]
        key, order = _canonical(variant, statements)
        if len(order) + len(form.fixed) + 1 == len(variant.operands):
            for desc, places in plain.get(key, []):
                sources = dict(zip(order, places, strict=True))
                sources[info.predicate] = len(desc.operands)
                variants = target_info.sched_info[desc.index].with_test.setdefault(info.test, [])
                variants.append(_step(form, sources))


def _step(form: Form, sources: dict[int, int]) -> Step:
    step = Step(form.desc)
    for position in [*range(len(form.desc.operands)), *form.desc.tied]:
        step.add(sources.get(position, -1), form.fixed.get(position))
    return step


def _canonical(desc: Instruction, statements: list[Statement]) -> tuple[_Key, list[int]]:
    """A key that ignores the operands' order, and their positions in order of appearance."""
    order: list[int] = []

    def rename(expr: Expr | None) -> Expr | None:
        if expr is None:
            return None
        for leaf in leaves(expr):
            if leaf.op == ops.VAR and leaf.value not in order:
                order.append(leaf.value)
        names = {
            variable(desc.operands[p]): var(order.index(p), desc.operands[p].width) for p in order
        }
        return substitute(expr, names)

    shape = [(s.kind, *map(rename, [s.dest, *s.args, s.guard])) for s in statements]
    return (*shape, *(desc.operands[position].immediate for position in order)), order


def _sched_info(desc: Instruction, word: int, tests: list[Expr]) -> SchedInfo:
    info = SchedInfo()
    guard = info.guard = guard_of(desc)
    value = desc.statements[0].args[-1:] if len(desc.statements) == len(desc.defs) == 1 else []
    if guard is not None:
        info.predicate, info.test = _test(desc, guard, word, tests)
    elif value and value[0].op == ops.SELECT and not desc.tied:
        condition, yes, no = value[0].args
        predicate, test = _test(desc, condition, word, tests)
        if predicate >= 0 and yes.op == no.op == ops.VAR:
            info.choice = [(predicate, test, yes.value), (predicate, test ^ 1, no.value)]
    info.result = produces(desc) if guard is None else -1
    roots = [arg for statement in desc.statements for arg in statement.args]
    parts = list(dict.fromkeys(part for root in roots for part in walk(root)))
    accesses = {(part.args[0], part.width) for part in parts if part.op == ops.LOAD}
    accesses |= {(s.args[0], s.args[1].width) for s in desc.statements if s.kind == STORE}
    if len(accesses) == 1:
        address, bits = accesses.pop()
        info.address, info.bytes = _sum(desc, address), bits // 8
    for statement in desc.statements:
        if statement.kind == SET and statement.dest is not None and statement.dest.op == ops.VAR:
            total = _sum(desc, statement.args[0])
            if total is not None and total.index < 0:
                info.sums.append((statement.dest.value, total))
    for part in parts:
        if part.op in (ops.ADD, ops.EQ, ops.NE) and all(arg.op == ops.VAR for arg in part.args):
            register, number = sorted(part.args, key=lambda arg: desc.operands[arg.value].immediate)
            rest = [
                leaf for root in roots for leaf in leaves(substitute(root, {part: _hole(part)}))
            ]
            if desc.operands[register.value].immediate or desc.operands[number.value].classes:
                continue
            if register not in rest and number not in rest and register.value not in desc.defs:
                info.displaced, info.displacement = register.value, number.value
                info.sign = 1 if part.op == ops.ADD else -1
    return info


def _test(desc: Instruction, condition: Expr, word: int, tests: list[Expr]) -> tuple[int, int]:
    """The predicate operand that alone decides a condition, and the number of what is asked."""
    names = leaves(condition)
    if len(names) != 1 or names[0].op != ops.VAR:
        return -1, -1
    operand = desc.operands[names[0].value]
    if operand.immediate or operand.width >= word:
        return -1, -1
    test = substitute(condition, {names[0]: var(0, operand.width)})
    tests += [] if test in tests else [test, invert(test)]
    return operand.index, tests.index(test)


def _hole(part: Expr) -> Expr:
    return var(-1, part.width)


def _sum(desc: Instruction, expr: Expr) -> Sum | None:
    total = Sum()
    for term in expr.args if expr.op == ops.ADD else [expr]:
        scaled = term.op == ops.SHL and all(arg.op == ops.VAR for arg in term.args)
        if term.op != ops.VAR and not scaled:
            return None
        operand = desc.operands[(term.args[0] if scaled else term).value]
        if operand.immediate and operand.classes:
            return None
        if scaled and total.index < 0 and operand.classes:
            total.index, total.shift = operand.index, term.args[1].value
            if desc.operands[total.shift].classes:
                return None
        elif not scaled and operand.immediate and total.offset < 0:
            total.offset = operand.index
        elif not scaled and operand.classes and total.base < 0:
            total.base = operand.index
        else:
            return None
    return total
