"""Prove which instructions copy, add, load, store, push and pop whole registers."""

from __future__ import annotations

from typing import Final

from backend.derive.forms import Form, immediate_leaf, immediate_values, plain_forms, special_forms
from backend.derive.normal import Unmatchable, aligned_address
from backend.derive.sums import Sum, as_sum
from backend.target.lemmas import Lemma, Place, holds
from backend.target.pattern import cost_of, taking
from backend.target.target_info import TargetInfo
from isa.expr import Expr, const, leaves, ops, walk
from isa.model import LANE_SCOPE, SET, STORE, Immediate, Instruction, Register, Statement
from isa.model.effects import specialise
from isa.model.spaces import untagged

_SIMPLE: Final = 7  # operations in an instruction whose special cases are tried too


def named(register: Register) -> Expr:
    return Expr(ops.REG, register.bits, [], register.index)


def place_of(target_info: TargetInfo, form: Form, leaf: Expr) -> Place | None:
    """Of a register that an instruction reads."""
    if leaf.op == ops.REG:
        return Place(named=target_info.target.registers[leaf.value])
    if leaf.op != ops.VAR or leaf.value in form.immediates:
        return None
    return Place(1 + leaf.value, form.desc.operands[leaf.value].classes)


def overwrites_kept(target_info: TargetInfo, registers: list[Register]) -> Register | None:
    """One of these that holds values, and that the ABI keeps from the compiler."""
    abi, values = target_info.abi, target_info.word_class().codes
    kept = (r for r in registers if r in abi.reserved and r is not abi.link and r.index in values)
    return next(kept, None)


def _is_plain(desc: Instruction) -> bool:
    lists = any(kind.register_list for operand in desc.operands for kind in operand.kinds)
    return desc.selectable and not (desc.side_effects or desc.jumps or desc.new or lists)


def derive_lemmas(target_info: TargetInfo) -> None:
    """Leaves `changes` to be filled in, once it is known which registers are special."""
    for desc in filter(_is_plain, target_info.target.instructions):
        if len(desc.defs) > 1 or desc.reads_pc:
            continue
        for form in map(_with_forced_immediates, plain_forms(desc)):
            _note_form(target_info, form)
            if not (desc.loads or desc.stores or desc.budgets):
                if any(s.args[0].size <= _SIMPLE and s.args[0].width > 1 for s in desc.statements):
                    for special in special_forms(target_info, form):
                        _note_form(target_info, special)
    for table in (target_info.lemmas.sums, target_info.lemmas.loads, target_info.lemmas.stores):
        table.sort(key=lambda lemma: lemma.cost)


def _with_forced_immediates(form: Form) -> Form:
    """An immediate that can have only one value, such as the number of a port, is given it."""
    for position in form.immediates:
        operand = form.desc.operands[position]
        values = immediate_values(operand) if operand.kinds[0].low == operand.kinds[0].high else []
        if len(values) == 1:
            form = form.narrowed(position, const(values[0], operand.width), Immediate(values[0]))
    return form


def _note_form(target_info: TargetInfo, form: Form) -> None:
    lemmas, stack = target_info.lemmas, target_info.abi.stack
    for main in form.statements:
        others = [statement for statement in form.statements if statement is not main]
        if main.guard is not None or not _only_clobbers(target_info, main, others, [stack]):
            continue
        value, table = main.args[-1], lemmas.sums
        expr: Expr | None
        if main.kind == STORE:
            data, table = place_of(target_info, form, value), lemmas.stores
            expr = _stack_address(target_info, main.args[0], value.width)
        elif main.dest is not None and main.dest.width > 1:
            data, expr = _result_place(target_info, form, main.dest), value
            if value.op == ops.LOAD:
                expr = _stack_address(target_info, value.args[0], value.width)
                table = lemmas.loads
        else:
            continue
        total = None if data is None or expr is None else as_sum(expr, form.constants())
        if data is not None and total is not None:
            for added in (total.added, total.added[::-1])[: len(total.added)]:
                ordered = Sum(added, total.subtracted, total.constant)
                lemma = _lemma(target_info, form, data, ordered)
                if lemma is not None:
                    lemma.bits = value.width
                    table.append(lemma)


def _stack_address(target_info: TargetInfo, address: Expr, bits: int) -> Expr | None:
    """None for one in another space than the stack's, or in one that several lanes share."""
    target, model = target_info.target, target_info.target.data_model
    space, within = untagged(target, address)
    own = space.index == model.memory_of(model.stack_space)
    own = own and (space.scope == LANE_SCOPE or target.lanes is None or target.lanes.count == 1)
    return aligned_address(target, within, bits) if own else None


def _only_clobbers(
    target_info: TargetInfo, main: Statement, others: list[Statement], kept: list[Register]
) -> bool:
    """Whether some statements do no more than write named registers that may be lost.

    They may read what `main` loads, as flags that a load sets do.
    """
    if any(s.kind != SET or s.dest is None or s.dest.op != ops.REG for s in others):
        return False
    written = [target_info.target.registers[s.dest.value] for s in others if s.dest is not None]
    loaded = [part for s in others if s.args[0].loads for part in walk(s.args[0])]
    safe = all(part == main.args[-1] for part in loaded if part.op == ops.LOAD)
    return safe and set(kept).isdisjoint(written) and not overwrites_kept(target_info, written)


def _result_place(target_info: TargetInfo, form: Form, dest: Expr) -> Place:
    if dest.op == ops.REG:
        return Place(named=target_info.target.registers[dest.value])
    return Place(0, form.desc.operands[dest.value].classes)


def _lemma(target_info: TargetInfo, form: Form, data: Place, total: Sum) -> Lemma | None:
    desc, terms = form.desc, total.added + total.subtracted
    places = [place for term in terms if (place := place_of(target_info, form, term))]
    if len(places) < len(terms):
        return None
    lemma = Lemma(form.step(dict.fromkeys(desc.defs, 0)), data)
    lemma.first, lemma.second = places[0], places[1] if places[1:] else None
    lemma.subtracts = bool(total.subtracted)
    lemma.cost = cost_of(desc) + bool(set(desc.writes) - {data.named}) + form.special()
    if data.slot > 0 and data.slot in [place.slot for place in places]:
        return None  # it stores its own address
    filled = {place.slot - 1 for place in [data, *places]}
    lemma.tied = next((place for place in places if place.slot - 1 in desc.tied), None)
    if total.constant.op == ops.CONST:
        lemma.constant = ops.signed(total.constant.value, total.constant.width)
    else:
        try:
            lemma.immediates = immediate_leaf(desc, total.constant)
        except Unmatchable:
            return None
        filled |= {name.value for name in leaves(total.constant)}
    if lemma.second is not None and not lemma.adds(lemma.constant):
        return None
    return lemma if filled.issuperset(form.inputs() + form.immediates) else None


def prune(table: list[Lemma]) -> None:
    """Drop each lemma that an earlier one does all the work of."""
    kept: list[Lemma] = []
    for lemma in table:
        if not any(_subsumes(earlier, lemma) for earlier in kept):
            kept.append(lemma)
    table[:] = kept


def _subsumes(a: Lemma, b: Lemma) -> bool:
    def form(lemma: Lemma) -> object:
        leaf = lemma.immediates
        made = leaf and (leaf.formula, [one.kinds for one in leaf.operands])
        return lemma.bits, lemma.subtracts, lemma.second is None, lemma.constant, made

    if form(a) != form(b) or a.changes & ~b.changes or a.tied or a.step.desc.requirements:
        return False
    pairs = zip((a.data, a.first, a.second), (b.data, b.first, b.second), strict=True)
    return all(set(x.registers).issuperset(y.registers) for x, y in pairs if x and y)


class StackStep:
    """An instruction that stores or loads a register at `stack + at`, and adds `step` to it."""

    def __init__(self, lemma: Lemma, stores: bool, at: int, step: int) -> None:
        self.lemma = lemma
        self.stores = stores
        self.at = at
        self.step = step
        self.dedicated = False  # it works on no other pointer


def stack_steps(target_info: TargetInfo) -> list[StackStep]:
    found: list[StackStep] = []
    for desc in sorted(filter(_is_plain, target_info.target.instructions), key=cost_of):
        if desc.loads != desc.stores and (desc.tied or target_info.abi.stack in desc.writes):
            for form in _on_stack(target_info, plain_forms(desc)[0]):
                found += filter(None, [_stack_step(target_info, form)])
    return found


def _on_stack(target_info: TargetInfo, form: Form) -> list[Form]:
    """With the stack pointer for the pointer that it steps, and a word's size for an immediate."""
    stack, size, desc = (
        target_info.abi.stack,
        target_info.target.cells(target_info.target.word),
        form.desc,
    )
    for position in desc.tied:
        if any(holds(registers, stack) for registers in desc.operands[position].classes):
            form = form.bound(position, stack)
    if len(form.immediates) != 1:
        return [form]
    operand = desc.operands[form.immediates[0]]
    return [
        form.narrowed(operand.index, const(number, operand.width), Immediate(number))
        for number in (size, -size)
        if taking(operand, number) is not None
    ]


def _stack_step(target_info: TargetInfo, form: Form) -> StackStep | None:
    stack, desc = named(target_info.abi.stack), form.desc
    moves = [s for s in form.statements if s.dest == stack]
    mains = [s for s in form.statements if s.kind == STORE or s.args[0].op == ops.LOAD]
    others = [s for s in form.statements if s not in moves + mains]
    if len(moves) != 1 or len(mains) != 1 or form.immediates or mains[0].guard is not None:
        return None
    main, value = mains[0], mains[0].args[-1]
    address = main.args[0] if desc.stores else value.args[0]
    at = offset_of(aligned_address(target_info.target, address, value.width), stack)
    step = offset_of(moves[0].args[0], stack)
    data = place_of(target_info, form, value)
    if main.dest is not None:
        data = _result_place(target_info, form, main.dest)
    if (
        at is None
        or step is None
        or data is None
        or not _only_clobbers(target_info, main, others, [])
    ):
        return None
    if set(form.inputs()) - {data.slot - 1}:
        return None
    lemma = Lemma(form.step(dict.fromkeys(desc.defs, 0)), data)
    lemma.first, lemma.bits, lemma.cost = (
        Place(named=target_info.abi.stack),
        value.width,
        cost_of(desc),
    )
    found = StackStep(lemma, desc.stores, at, step)
    found.dedicated = not desc.tied
    return found


def offset_of(expr: Expr, base: Expr) -> int | None:
    total = as_sum(expr, []) if expr.width == base.width else None
    return None if total is None else total.offset_from(base)


def file_stack_steps(target_info: TargetInfo, steps: list[StackStep]) -> None:
    """Keep those that suit the way in which the stack grows."""
    abi, lemmas = target_info.abi, target_info.lemmas
    for one in steps:
        size = target_info.target.cells(one.lemma.bits)
        growth, top = abi.stack_growth(size), abi.stack_offset(0, size)
        if one.stores and (one.step, one.at) == (growth, growth + top):
            lemmas.pushes.append(one.lemma)
        elif not one.stores and (one.step, one.at) == (-growth, top):
            lemmas.pops.append(one.lemma)
    for desc in target_info.target.instructions:
        if desc.selectable and len(desc.operands) == 1 and desc.loads != desc.stores:
            _note_register_list(target_info, desc)


def _note_register_list(target_info: TargetInfo, desc: Instruction) -> None:
    """Tried on two registers, of which the lower must lie lower in memory."""
    abi, listed = target_info.abi, desc.operands[0].kinds[0].register_list
    if listed is None:
        return
    chosen = [n for n, register in enumerate(listed.registers) if register in abi.preserved][:2]
    special = specialise(target_info.target, desc, 0, sum(1 << number for number in chosen))
    stack, size = named(abi.stack), target_info.target.cells(target_info.target.word)
    growth = abi.stack_growth(size * len(chosen))
    lowest = abi.stack_offset(0, size * len(chosen)) + (growth if desc.stores else 0)
    wanted: dict[Expr | None, int | None] = {stack: growth if desc.stores else -growth}
    for place, number in enumerate(chosen):
        wanted[named(listed.registers[number])] = lowest + size * place
    done: dict[Expr | None, int | None] = {}
    for statement in special.statements:
        first = statement.args[0] if statement.args and statement.guard is None else None
        if first is None:
            return
        if statement.kind == STORE:
            done[statement.args[1]] = offset_of(first, stack)
        elif statement.dest == stack:
            done[stack] = offset_of(first, stack)
        else:
            whole = first.op == ops.LOAD
            done[statement.dest] = offset_of(first.args[0], stack) if whole else None
    if chosen and done == wanted:
        if desc.stores:
            target_info.push_list = desc
        else:
            target_info.pop_list = desc
