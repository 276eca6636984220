"""Whether an instruction can have certain operands: the one test that every pass asks.

A value must be of one of its operand's kinds; together the values must meet the instruction's
requirements and stay within its budgets. Whether a branch reaches is known only once it has an
address, and is left to `isa.model.encoding`.
"""

from __future__ import annotations

from typing import Final

from isa.expr import FALSE, TRUE, Expr, all_of, any_of, binary, const, evaluate, ops
from isa.model import (
    Budget,
    Immediate,
    Instruction,
    Kind,
    Operand,
    Register,
    Requirement,
    Target,
    Value,
)

_SMALL_TABLE: Final = 64  # entries

_SHOWN_VALUES: Final = 8


def kind_of(operand: Operand, value: Value) -> Kind | None:
    """The first of an operand's kinds that takes a value."""
    if isinstance(value, Register):
        virtual = value.virtual_class
        for kind in operand.kinds:
            group = kind.registers
            if group is None:
                continue
            if value.index in group.codes if virtual is None else virtual.within >> group.index & 1:
                return kind
    elif isinstance(value, Immediate):
        for kind in operand.kinds:
            if kind.registers is None and _takes(kind, value, operand.width):
                return kind
    return None


def _takes(kind: Kind, value: Immediate, width: int) -> bool:
    operator = value.operator
    if operator is not None:
        return not operator.name or kind.symbolic or operator in kind.operators
    if value.slot >= 0:
        return kind.table is None and kind.register_list is None and not kind.relative
    if kind.relative:
        return True
    return kind.symbolic if value.symbol else kind.fits(value.value, width)


def is_legal(target: Target, instr: Instruction, values: list[Value]) -> bool:
    if len(values) < len(instr.operands):
        return False
    shared = 0
    for operand in instr.operands:
        kind = kind_of(operand, values[operand.index])
        if kind is None:
            return False
        if kind.shared:
            shared += 1
    if shared > 1 and len(_sharing(instr, values)) > 1:
        return False
    for requirement in instr.requirements:
        if not _holds(requirement, values):
            return False
    for budget in instr.budgets:
        if len(_drawing(instr, budget, values)) > budget.limit:
            return False
    return True


def meets_requirements(instr: Instruction, values: list[Value]) -> bool:
    """As far as can be told from the values that are known."""
    return all([_holds(requirement, values) for requirement in instr.requirements])


def refusal(target: Target, instr: Instruction, values: list[Value]) -> str:
    """Why the values are not legal, or "" if they are."""
    if len(values) < len(instr.operands):
        return f"it takes {len(instr.operands)} operands, not {len(values)}"
    for operand in instr.operands:
        value = values[operand.index]
        if kind_of(operand, value) is None:
            wanted = " or ".join(dict.fromkeys([describe(k, operand.width) for k in operand.kinds]))
            return f"{operand.name} must be {wanted}, not {_show(value)}"
    sharing = _sharing(instr, values)
    if len(sharing) > 1:
        return f"{_list(sharing)} need a literal word each, and there is only one"
    for requirement in instr.requirements:
        if not _holds(requirement, values):
            return f"it requires that {requirement.text}"
    for budget in instr.budgets:
        drawing = _drawing(instr, budget, values)
        if len(drawing) > budget.limit:
            return f"the limit '{budget.name}' is {budget.limit}, and is used by {_list(drawing)}"
    return ""


def size_of(instr: Instruction, values: list[Value]) -> int:
    """The size in bytes, with the words that these operands add."""
    size, shared = instr.size, 0
    for operand in instr.operands:
        if operand.immediate:
            kind = kind_of(operand, values[operand.index])
            if kind is not None and kind.shared:
                shared = max(shared, kind.extra_bytes)
            elif kind is not None:
                size += kind.extra_bytes
    return size + shared


def describe(kind: Kind, width: int) -> str:
    """What a kind takes, in words."""
    if kind.registers is not None:
        return f"a register of class {kind.registers.name}"
    if kind.register_list is not None:
        return f"a list of registers of class {kind.register_list.name}"
    table = kind.table
    if table is not None:
        if len(table) > _SHOWN_VALUES:
            return f"one of the values of {kind.name}"
        names = list(kind.spellings) or [str(ops.signed(value, width)) for value in table]
        return f"one of {', '.join(names)}"
    sort = "a number" if kind.align == 1 else f"a multiple of {kind.align}"
    if kind.relative:
        return f"an address whose distance is {sort} from {kind.low} to {kind.high}"
    return f"{sort} from {kind.low} to {kind.high}"


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, Immediate) and isinstance(b, Immediate):
        same_base = a.symbol == b.symbol and a.slot == b.slot
        return a.value == b.value and same_base and a.operator is b.operator
    return a is b


def _add(distinct: list[Value], value: Value) -> None:
    for other in distinct:
        if _same(other, value):
            return
    distinct.append(value)


def _sharing(instr: Instruction, values: list[Value]) -> list[Value]:
    """The distinct values that want the shared trailing word."""
    distinct: list[Value] = []
    for operand in instr.operands:
        kind = kind_of(operand, values[operand.index])
        if kind is not None and kind.shared:
            value = values[operand.index]
            if isinstance(value, Immediate) and not value.symbol and value.operator is None:
                if value.slot < 0 and operand.width > 8 * kind.extra_bytes:
                    value = Immediate(ops.signed(value.value, 8 * kind.extra_bytes))
            _add(distinct, value)
    return distinct


def _drawing(instr: Instruction, budget: Budget, values: list[Value]) -> list[Value]:
    """The distinct values, named in `does` or given as operands, that draw on a budget."""
    distinct: list[Value] = [
        each for each in instr.reads if each.index in budget.registers and each is not budget.free
    ]
    for operand in instr.operands:
        position = operand.index
        if position in instr.defs and position not in instr.tied:
            continue
        value = values[position]
        if isinstance(value, Register):
            virtual = value.virtual_class
            if virtual is None:
                draws = value.index in budget.registers
            else:
                draws = budget.classes >> virtual.index & 1 == 1
        else:
            draws = kind_of(operand, value) in budget.kinds
        if draws:
            _add(distinct, value)
    return distinct


def _holds(requirement: Requirement, values: list[Value]) -> bool:
    """A number that is not known yet passes here, and is asked again when it is encoded."""
    known: dict[Expr, int] = {}
    for variable in requirement.variables:
        value = values[variable.value]
        if isinstance(value, Register):
            number = value.index if value.virtual_class is None else -1 - values.index(value)
        elif isinstance(value, Immediate) and not value.symbol and value.slot < 0:
            if value.operator is not None:
                return True
            number = value.value
        else:
            return True
        known[variable] = number & ops.mask(variable.width)
    assert requirement.condition is not None
    return evaluate(requirement.condition, known) != 0


def _show(value: Value) -> str:
    if isinstance(value, Register):
        return value.name
    if not isinstance(value, Immediate):
        return "this"
    text = str(value.value)
    if value.symbol:
        text = f"{value.symbol}{value.value:+}" if value.value else value.symbol
    operator = value.operator
    return text if operator is None else f"{operator.before}{text}{operator.after}"


def _list(values: list[Value]) -> str:
    return " and ".join([_show(value) for value in values])


def _fits(kind: Kind, value: Expr, exact: bool) -> Expr:
    width = value.width
    if kind.registers is not None:
        return FALSE
    if kind.relative:
        return TRUE
    if kind.table is not None:
        if len(kind.table) > _SMALL_TABLE and not exact:
            return TRUE
        return any_of([binary(ops.EQ, value, const(entry, width)) for entry in kind.table])
    above = binary(ops.SUB, value, const(kind.low, width))
    span = min(kind.high - kind.low, ops.mask(width))
    within = TRUE if span == ops.mask(width) else binary(ops.ULE, above, const(span, width))
    if kind.align == 1:
        return within
    remainder = binary(ops.UREM, above, const(kind.align, width))
    return all_of([within, binary(ops.EQ, remainder, const(-kind.low % kind.align, width))])


def takes(operand: Operand, number: Expr, exact: bool = True) -> Expr:
    """Whether a number fits an operand. Unless `exact`, a large table counts as every value."""
    return any_of([_fits(kind, number, exact or number.op == ops.CONST) for kind in operand.kinds])
