"""Find the instructions that update memory in one step and give its old value."""

from __future__ import annotations

from backend import ir
from backend.derive.forms import variable
from backend.mir import MachineInstr
from backend.solver import PROVED, prove_equal
from backend.target.target_info import TargetInfo
from backend.text.inline_asm import as_template, stand_in
from isa.asm.printer import Printer
from isa.expr import Expr, binary, const, leaves, ops, substitute, var, walk
from isa.model import BARRIER, SET, STORE, Instruction, Value

# Where `lower.atomics` puts each operand of a sequence.
_OLD, _ADDRESS, _VALUE = 0, 2, 3


def derive_atomics(target_info: TargetInfo) -> None:
    for desc in target_info.target.instructions:
        if (
            desc.loads
            and desc.stores
            and desc.selectable
            and _has_plain_operands(target_info, desc)
        ):
            _recognise(target_info, desc)


def _has_plain_operands(target_info: TargetInfo, desc: Instruction) -> bool:
    """One result and two inputs, each of which may be any register that holds values."""
    within = target_info.word_class().within
    plain = all(any(within >> one.index & 1 for one in o.classes) for o in desc.operands)
    fixed = desc.reads or desc.writes or desc.tied or desc.requirements or desc.budgets
    return plain and not fixed and len(desc.operands) == 3 and len(desc.defs) == 1


def _recognise(target_info: TargetInfo, desc: Instruction) -> None:
    statements = sorted((s for s in desc.statements if s.kind != BARRIER), key=lambda s: s.kind)
    if [s.kind for s in statements] != [SET, STORE] or statements[1].guard is not None:
        return
    (address, stored), result = statements[1].args, statements[0].args[0]
    bits = stored.width
    loads = {part for tree in (stored, result) for part in walk(tree) if part.op == ops.LOAD}
    if address.op != ops.VAR or [(one.args[0], one.width) for one in loads] != [(address, bits)]:
        return
    (position,) = set(desc.uses) - {address.value}
    old, value = var(len(desc.operands), bits), variable(desc.operands[position])
    stored, result = (substitute(tree, dict.fromkeys(loads, old)) for tree in (stored, result))
    if address in leaves(stored) or not _is_proved(_low(result, bits), old):
        return
    values: list[Value] = [Value()] * 3
    for place, number in ((desc.defs[0], _OLD), (address.value, _ADDRESS), (position, _VALUE)):
        values[place] = stand_in(number, target_info.word_class())
    for name, meaning in _meanings(old, _low(value, bits)).items():
        if (name, bits) not in target_info.atomic_updates and _is_proved(stored, meaning):
            text = as_template([MachineInstr(desc, values)], Printer(target_info.target))
            target_info.atomic_updates[name, bits] = text
            target_info.unselected[desc.name] = ""


def _meanings(old: Expr, value: Expr) -> dict[str, Expr]:
    found = {
        name: binary(op, old, value) for name, op in ir.UPDATES.items() if not ops.is_float(op)
    }
    found["nand"] = binary(ops.XOR, found["nand"], const(-1, old.width))
    return found | {"exchange": value}


def _low(value: Expr, bits: int) -> Expr:
    return value if value.width <= bits else Expr(ops.TRUNC, bits, [value])


def _is_proved(a: Expr, b: Expr) -> bool:
    return a.width == b.width and prove_equal(a, b).status == PROVED
