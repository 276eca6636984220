"""Compose the instructions that a target lacks from those that it has, as macros.

Selection and layout then see a branch to a label, a jump to a label, a call and a load of any
constant on every target. `relax` expands them, since they need addresses, pools or a free register.
"""

from __future__ import annotations

import copy

from backend.derive.forms import variable
from backend.derive.lemmas import named, offset_of
from backend.derive.normal import aligned_address
from backend.derive.restrictions import subclass
from backend.target.lemmas import Place
from backend.target.pattern import IMMEDIATE, UNIT, Leaf, Pattern, Step, cost_of
from backend.target.target_info import Macro, TargetInfo, Transfer
from isa.expr import Expr, binary, const, invert, leaves, ops, select, substitute, var
from isa.model import JUMP, SET, Instruction, Kind, Operand, Register, Statement
from isa.model.effects import analyse, replace_kinds
from isa.model.spaces import code_area, following_size


def derive_macros(target_info: TargetInfo) -> list[Instruction]:
    """Gives the conditional branches among them."""
    target, through = target_info.target, target_info.indirect_jump
    if target.packets is not None or target.lanes is not None:
        return []
    usable = [desc for desc in target.instructions if desc.selectable and _is_tame(desc)]
    forks = [(desc, fork) for desc in usable if (fork := _fork(desc)) is not None]
    direct = any(to.op == ops.VAR and desc.operands[to.value].immediate for desc, (_, to) in forks)
    found: list[Macro | None] = []
    for desc, (condition, to) in forks:
        found.append(_skip(target_info, desc, condition, to))
        found.append(None if direct else _through_register(target_info, desc, condition, to))
    if not target_info.jumps and through is not None:
        jump = _macro(target_info, "JUMP", through.step.desc, [_nowhere(target.word)])
        _finish(target_info, jump, [Statement(JUMP, None, [var(0, target.word)])])
        jump.steps, jump.through = [through.step], through.through
        step = Step(jump.desc)
        step.add(0)
        target_info.jumps.append(Transfer(step))
    if target_info.abi.link and not target_info.calls and target_info.indirect_call is None:
        _calls_by_jumps(target_info, target_info.abi.link)
    for desc in usable if target.code is target.mem else []:
        target_info.literal = target_info.literal or _literal(target_info, desc)
    return [macro.desc for macro in found if macro is not None]


def _calls_by_jumps(target_info: TargetInfo, link: Register) -> None:
    """Put the return address in the link register, as any other constant, and jump."""
    far = [jump for jump in target_info.jumps if jump.reach >= code_area(target_info.target).size]
    target_info.calls = [_call_by(target_info, jump, link) for jump in far[:1]]
    if target_info.indirect_jump is not None:
        target_info.indirect_call = _call_by(target_info, target_info.indirect_jump, link)


def _call_by(target_info: TargetInfo, jump: Transfer, link: Register) -> Transfer:
    base, place = jump.step.desc, jump.through
    operands = [base.operands[n] for n, slot in enumerate(jump.step.slots) if slot == 0]
    macro = _macro(target_info, f"CALL_{base.name}", base, operands)
    macro.steps, macro.links = [jump.step], True
    if place is not None and place.named is not None:
        to = named(place.named)
    else:
        _exclude(target_info, macro.desc, 0, link)
        to = variable(macro.desc.operands[0])
        place = place and Place(0, macro.desc.operands[0].classes)
    saves = Statement(SET, named(link), [Expr(ops.NEXT, link.bits, [])])
    _finish(target_info, macro, [saves, Statement(JUMP, None, [to])])
    call = Transfer(_in_order(macro.desc, [0] * len(operands)))
    call.through, call.reach = place, jump.reach
    return call


def _is_tame(desc: Instruction) -> bool:
    return desc.described and not desc.spaces and all(s.kind <= JUMP for s in desc.statements)


def _fork(desc: Instruction) -> tuple[Expr, Expr] | None:
    """The condition on which an instruction jumps, and where to."""
    to = next((s.args[0] for s in desc.statements if s.kind == JUMP), None)
    if to is None or to.op != ops.SELECT or desc.defs or desc.stores:
        return None
    condition, yes, no = to.args
    if yes.op == ops.NEXT:
        return invert(condition), no
    return (condition, yes) if no.op == ops.NEXT else None


def _operand(width: int, kind: Kind) -> Operand:
    operand = Operand("to", 0, width)
    operand.kinds, operand.immediate, operand.type_name = [kind], True, kind.name
    return operand


def _nowhere(width: int) -> Operand:
    """A label that is always out of reach, so that `relax` loads its address."""
    kind = Kind("label")
    kind.relative, kind.low, kind.high = True, 1, 0
    return _operand(width, kind)


def _macro(target_info: TargetInfo, name: str, base: Instruction, operands: list[Operand]) -> Macro:
    desc = Instruction("".join(c if c.isalnum() else "_" for c in name.upper()))
    while desc.name in target_info.macros:
        desc.name += "_"
    desc.family, desc.index, desc.where = base.family, base.index, base.where
    desc.size, desc.latency, desc.described = base.size, base.latency, True
    desc.operands = [copy.copy(operand) for operand in operands]
    for position, operand in enumerate(desc.operands):
        operand.index = position
    target_info.macros[desc.name] = Macro(desc)
    return target_info.macros[desc.name]


def _finish(target_info: TargetInfo, macro: Macro, statements: list[Statement]) -> None:
    macro.desc.statements = statements
    analyse(target_info.target, macro.desc)


def _as_branch(
    target_info: TargetInfo, macro: Macro, base: Instruction, taken: Expr, kept: list[Operand]
) -> None:
    """Say what it does, given the operands of `base` that it starts with."""
    desc, word = macro.desc, target_info.target.word
    names = {variable(old): variable(new) for old, new in zip(kept, desc.operands, strict=False)}
    to = select(substitute(taken, names), variable(desc.operands[-1]), Expr(ops.NEXT, word, []))
    others = [s for s in base.statements if s.kind == SET]
    statements = [Statement(SET, s.dest, [substitute(s.args[0], names)]) for s in others]
    _finish(target_info, macro, [*statements, Statement(JUMP, None, [to])])
    for spare in [] if macro.through is None else _spare(target_info, macro.through):
        desc.writes.append(spare)  # so that the allocator leaves it free here
        for position in desc.uses:
            _exclude(target_info, desc, position, spare)


def _exclude(target_info: TargetInfo, desc: Instruction, position: int, lost: Register) -> None:
    """Keep an input out of a register that is written before the input is read."""
    kinds = [copy.copy(kind) for kind in desc.operands[position].kinds]
    for kind in kinds:
        if kind.registers is not None:
            others = [one for one in kind.registers.registers if one is not lost]
            kind.registers = subclass(target_info.target, kind.registers, others or [lost])
    replace_kinds(desc, position, kinds)


def _spare(target_info: TargetInfo, place: Place) -> list[Register]:
    abi = target_info.abi
    values = place.registers if place.named is None else target_info.word_class().registers
    return [r for r in values if r.index in abi.call_clobbers and r is not abi.link][-1:]


def _in_order(base: Instruction, slots: list[int]) -> Step:
    step = Step(base)
    for slot in slots:
        step.add(slot)
    return step


def _with_slot(step: Step, slot: int) -> Step:
    """A transfer's step, with its destination in another slot."""
    moved = copy.copy(step)
    moved.slots = [slot if old == 0 else old for old in step.slots]
    return moved


def _skip(target_info: TargetInfo, skip: Instruction, condition: Expr, to: Expr) -> Macro | None:
    """A conditional skip, and a jump that is just as long as what it skips."""
    word, count = target_info.target.word, len(skip.operands)
    after, cells = var(count, word), target_info.target.code_cells
    here = binary(ops.SUB, after, const(cells(skip.size), word))
    names = {Expr(ops.NEXT, word, []): after, Expr(ops.PC, word, []): here}

    def passes(jump: Transfer) -> bool:
        size = cells(jump.step.desc.size)
        known = names | {following_size(target_info.target): const(size, word)}
        return offset_of(substitute(to, known), after) == size

    jump = next(
        filter(passes, [*target_info.jumps, *filter(None, [target_info.indirect_jump])]), None
    )
    if (
        jump is None
        or skip.requirements
        or any(k.extra_bytes for o in skip.operands for k in o.kinds)
    ):
        return None
    label = _nowhere(word)
    if jump.through is None:
        kind = copy.copy(jump.step.desc.operands[jump.step.slots.index(0)].kinds[0])
        kind.bias += cells(skip.size)
        if kind.extra_bytes or not (kind.relative or kind.symbolic):
            return None
        label = _operand(word, kind)
    name = f"{skip.name}_{jump.step.desc.name}"
    macro = _macro(target_info, name, skip, [*skip.operands, label])
    macro.desc.size += jump.step.desc.size
    macro.steps = [_in_order(skip, list(range(count))), _with_slot(jump.step, count)]
    macro.through = jump.through
    _as_branch(target_info, macro, skip, invert(condition), skip.operands)
    return macro


def _through_register(
    target_info: TargetInfo, branch: Instruction, condition: Expr, to: Expr
) -> Macro | None:
    """A conditional branch to the address in a register."""
    if to.op not in (ops.VAR, ops.REG) or to in leaves(condition) or branch.requirements:
        return None
    if to.op == ops.REG and target_info.target.registers[to.value] is target_info.abi.link:
        return None
    kept = [operand for operand in branch.operands if variable(operand) != to]
    macro = _macro(target_info, f"{branch.name}_LABEL", branch, [*kept, _nowhere(to.width)])
    slots = [kept.index(one) if one in kept else len(kept) for one in branch.operands]
    macro.steps = [_in_order(branch, slots)]
    if to.op == ops.REG:
        macro.through = Place(named=target_info.target.registers[to.value])
    else:
        macro.through = Place(len(kept), branch.operands[to.value].classes)
    _as_branch(target_info, macro, branch, condition, kept)
    return macro


def _literal(target_info: TargetInfo, load: Instruction) -> Pattern | None:
    """A load of a word from a label ahead, as a seed of any constant."""
    word = target_info.target.word
    if len(load.operands) != 2 or len(load.defs) != 1 or load.tied or load.stores or load.jumps:
        return None
    result, label = load.operands[load.defs[0]], load.operands[1 - load.defs[0]]
    main = next(s for s in load.statements if s.dest == variable(result))
    value, kind = main.args[0], label.kinds[0]
    if value.op != ops.LOAD or value.width != word or not kind.relative or kind.high <= word:
        return None
    if aligned_address(target_info.target, value.args[0], word) != variable(label):
        return None
    anything = Kind("constant")
    anything.high, anything.symbolic = ops.mask(word), True
    macro = _macro(target_info, "LITERAL", load, [result, _operand(word, anything)])
    operands = macro.desc.operands
    macro.steps = [_in_order(load, [0, 1] if load.defs[0] == 0 else [1, 0])]
    names = {value: variable(operands[1])}
    _finish(
        target_info,
        macro,
        [
            Statement(
                SET, variable(operands[0]) if s is main else s.dest, [substitute(s.args[0], names)]
            )
            for s in load.statements
        ],
    )
    pattern, leaf = Pattern(var(0, word)), Leaf(IMMEDIATE, word)
    leaf.slots, leaf.operands = [1], [operands[1]]
    pattern.leaves, pattern.slot_count, pattern.registers = [leaf], 2, result.classes[0]
    pattern.steps = [_in_order(macro.desc, [0, 1])]
    pattern.cost = cost_of(load) + word // 8 + UNIT // 2  # the word in the pool, and waiting for it
    return pattern
