"""Find the jumps, calls, returns, pushes and system services among a target's instructions."""

from __future__ import annotations

import itertools

from backend.derive.forms import Form, plain_forms, special_forms, variable
from backend.target.pattern import Step, taking
from backend.target.target_info import Service, TargetInfo, Transfer, holds
from isa import model
from isa.expr import Expr, binary, const, evaluate, leaves, ops, substitute, walk
from isa.model import JUMP, SET, STORE, Immediate, Instruction, Register, Statement, Value
from isa.model.effects import specialise

_SERVICES = (model.EXIT, model.WRITE, model.READ, model.PUTCHAR, model.GETCHAR, model.FAULT)
_LEAST_CALL_REACH = 30_000  # bytes; the linker cannot lengthen a call, and the library is large


def derive_control(target_info: TargetInfo) -> None:
    for desc in sorted(target_info.target.instructions, key=lambda desc: desc.size):
        if not desc.selectable:
            continue
        if len(desc.operands) == 1 and (desc.loads or desc.stores):
            _stack_instruction(target_info, desc)
        if desc.side_effects:
            _services(target_info, desc)
        elif desc.jumps and not any(k.register_list for o in desc.operands for k in o.kinds):
            for form in plain_forms(desc):
                for special in [form, *special_forms(target_info, form)]:
                    twice = special_forms(target_info, special) if special.special() else []
                    for one in [special, *twice]:
                        _transfer(target_info, one)
    target_info.jumps.sort(key=lambda jump: (jump.step.desc.size, -jump.reach))
    target_info.calls.sort(key=lambda call: (-call.reach, call.step.desc.size))
    if target_info.indirect_call is not None:
        far = min(_LEAST_CALL_REACH, target_info.target.memory.size)
        for call in target_info.calls:
            target_info.unselected[call.step.desc.name] = "it does not reach far enough for a call"
        target_info.calls = [call for call in target_info.calls if call.reach >= far]
    link = target_info.abi.link
    if target_info.returns is None and link is not None and target_info.indirect_jump is not None:
        through = target_info.indirect_jump.step
        step = Step(through.desc)
        for slot, value in zip(through.slots, through.fixed, strict=True):
            step.add(-1, link if slot == 0 else value)
        target_info.returns = Transfer(step)
    transfers = [
        *target_info.jumps,
        *target_info.calls,
        target_info.indirect_jump,
        target_info.indirect_call,
    ]
    steps = [
        one.step for one in [*transfers, target_info.returns, *target_info.services.values()] if one
    ]
    used = [step.desc for step in [*steps, target_info.trap] if step]
    stack = [target_info.push_list, target_info.pop_list, target_info.push, target_info.pop]
    for desc in [*used, *filter(None, stack)]:
        target_info.unselected[desc.name] = ""


def _register(target_info: TargetInfo, register: Register) -> Expr:
    return Expr(ops.REG, target_info.target.word, [], register.index)


def _plus(base: Expr, offset: int) -> Expr:
    return binary(ops.ADD, base, const(offset, base.width))


def _transfer(target_info: TargetInfo, form: Form) -> None:
    desc, abi, word = form.desc, target_info.abi, target_info.target.word
    to = next(statement.args[0] for statement in form.statements if statement.kind == JUMP)
    if to.op == ops.AND and to.args[1].op == ops.CONST and to.args[1].value | 3 == ops.mask(word):
        to = to.args[0]  # the low bits of a code address are clear anyway
    if to.op == ops.TRUNC and abi.link is not None and to.args[0].width == abi.link.bits:
        to = to.args[0]  # code addresses are held in pairs
    rest = [statement for statement in form.statements if statement.kind != JUMP]
    stack, size = _register(target_info, abi.stack), word // 8
    free = set(form.inputs() + form.immediates)
    if not free:
        popped = _does(rest, [Statement(SET, stack, [_plus(stack, size)])])
        if abi.link is None and popped and to == Expr(ops.LOAD, word, [stack]):
            target_info.returns = target_info.returns or Transfer(form.step({}))
        elif abi.link is not None and not rest and to == _register(target_info, abi.link):
            target_info.returns = target_info.returns or Transfer(form.step({}))
    if to.op != ops.VAR or free != {to.value}:
        return
    after = {_plus(Expr(ops.PC, word, []), desc.size): Expr(ops.NEXT, word, [])}
    rest = [Statement(s.kind, s.dest, [substitute(arg, after) for arg in s.args]) for s in rest]
    back, pushed = Expr(ops.NEXT, word, []), _plus(stack, -size)
    if not rest:
        _add(target_info, form, to.value, {}, False)
    elif abi.link is None:
        if _does(rest, [Statement(STORE, None, [pushed, back]), Statement(SET, stack, [pushed])]):
            target_info.pushed_by_call = size
            _add(target_info, form, to.value, {}, True)
    elif _does(rest, [Statement(SET, _register(target_info, abi.link), [back])]):
        _add(target_info, form, to.value, {}, True)
    elif len(desc.defs) == 1:
        operand = desc.operands[desc.defs[0]]
        if _does(rest, [Statement(SET, variable(operand), [back])]):
            for register in [abi.link, *target_info.hard_wired.values()]:
                if any(holds(registers, register) for registers in operand.classes):
                    _add(
                        target_info, form, to.value, {operand.index: register}, register is abi.link
                    )


def _does(statements: list[Statement], wanted: list[Statement]) -> bool:
    def key(statement: Statement) -> object:
        return statement.kind, statement.dest, tuple(statement.args), statement.guard

    return set(map(key, statements)) == set(map(key, wanted))


def _add(
    target_info: TargetInfo, form: Form, position: int, fixed: dict[int, Value], call: bool
) -> None:
    step = form.step({position: 0})
    for place, value in fixed.items():
        step.slots[place], step.fixed[place] = -1, value
    transfer, operand = Transfer(step), form.desc.operands[position]
    if position in form.immediates:
        kinds = [kind for kind in operand.kinds if kind.relative or kind.symbolic]
        if kinds:
            everywhere = 1 << target_info.target.word
            transfer.reach = max(kind.high if kind.relative else everywhere for kind in kinds)
            (target_info.calls if call else target_info.jumps).append(transfer)
        return
    transfer.registers = operand.classes[0]
    if call:
        target_info.indirect_call = target_info.indirect_call or transfer
    else:
        target_info.indirect_jump = target_info.indirect_jump or transfer


def _stack_instruction(target_info: TargetInfo, desc: Instruction) -> None:
    """Note an instruction that pushes or pops its one operand, lowest register lowest."""
    operand, word = desc.operands[0], target_info.target.word
    stack, size = _register(target_info, target_info.abi.stack), word // 8
    listed = operand.kinds[0].register_list
    values, statements = [variable(operand)], desc.statements
    if listed is not None:
        chosen = [i for i, r in enumerate(listed.registers) if r in target_info.abi.preserved][:2]
        values = [_register(target_info, listed.registers[number]) for number in chosen]
        statements = specialise(target_info.target, desc, 0, sum(1 << n for n in chosen)).statements
    elif target_info.word_class().within & sum(1 << one.index for one in operand.classes) == 0:
        return
    total = size * len(values)
    pushes = [Statement(SET, stack, [_plus(stack, -total)])]
    pops = [Statement(SET, stack, [_plus(stack, total)])]
    for number, value in enumerate(values):
        pushes.append(Statement(STORE, None, [_plus(stack, size * number - total), value]))
        pops.append(Statement(SET, value, [Expr(ops.LOAD, word, [_plus(stack, size * number)])]))
    if _does(statements, pushes):
        if listed is None:
            target_info.push = desc
        else:
            target_info.push_list = desc
    elif _does(statements, pops):
        if listed is None:
            target_info.pop = desc
        else:
            target_info.pop_list = desc


def _services(target_info: TargetInfo, desc: Instruction) -> None:
    for statement in desc.statements:
        if statement.kind in _SERVICES and statement.kind not in target_info.services:
            service = _service(target_info, desc, statement)
            if service is None:
                continue
            if statement.kind != model.FAULT:
                target_info.services[statement.kind] = service
            elif not service.presets and target_info.trap is None and statement.guard is None:
                target_info.trap = service.step


def _service(target_info: TargetInfo, desc: Instruction, statement: Statement) -> Service | None:
    """How to make a statement happen: operands for its guard, and registers for its arguments."""
    settings = _satisfy(statement.guard)
    if settings is None:
        return None
    service, spare = Service(Step(desc)), list(target_info.abi.arguments)
    for operand in desc.operands:
        number = settings.get(variable(operand), 0)
        fitting = [r for r in spare if any(holds(one, r) for one in operand.classes)]
        if fitting:
            spare.remove(fitting[0])
            service.step.add(-1, fitting[0])
        elif taking(operand, number) is not None:
            service.step.add(-1, Immediate(number))
        else:
            return None
    for position in desc.tied:
        service.step.add(-1, service.step.fixed[position])

    def register_of(expr: Expr) -> Register | None:
        found = leaves(expr)
        if len(found) != 1 or found[0].op not in (ops.REG, ops.VAR):
            return None
        if found[0].op == ops.REG:
            return target_info.target.registers[found[0].value]
        value = service.step.fixed[found[0].value]
        return value if isinstance(value, Register) else None

    for leaf, number in settings.items():
        register = register_of(leaf)
        if register is not None:
            service.presets.append((register, number))
    service.arguments = [register_of(arg) for arg in statement.args]
    service.result = None if statement.dest is None else register_of(statement.dest)
    return service


def _satisfy(guard: Expr | None) -> dict[Expr, int] | None:
    """Values for a guard's leaves that make it true, from among the constants that it names."""
    if guard is None:
        return {}
    names, parts = leaves(guard), walk(guard)
    if len(names) > 3 or any(part.op == ops.LOAD for part in parts):
        return None
    numbers = sorted({0, *(part.value for part in parts if part.op == ops.CONST)})
    for choice in itertools.product(numbers, repeat=len(names)):
        settings = {n: v & ops.mask(n.width) for n, v in zip(names, choice, strict=True)}
        if evaluate(guard, settings):
            return settings
    return None
