"""Find the instructions that update memory in one step and give its old or new value."""

from __future__ import annotations

from backend import ir
from backend.derive.forms import variable
from backend.mir import MachineInstr
from backend.solver import PROVED, prove_equal
from backend.target.target_info import AtomicUpdate, TargetInfo
from backend.text.inline_asm import as_template, stand_in
from isa.asm.printer import Printer
from isa.expr import Expr, binary, const, leaves, ops, substitute, var, walk
from isa.model import BARRIER, SET, STORE, Immediate, Instruction, Value

# Where `lower.atomics` puts each operand of a sequence.
_OLD, _ADDRESS, _VALUE = 0, 2, 3
_UNDO = {"add": ops.SUB, "sub": ops.ADD, "xor": ops.XOR}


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
    """One result and two inputs, each of which may be any register that holds values. Any further
    operand is a number that can be 0, such as an offset."""
    within = target_info.word_class().within
    plain = all(
        any(within >> one.index & 1 for one in operand.classes)
        if operand.classes
        else any(not kind.relative and kind.fits(0, operand.width) for kind in operand.kinds)
        for operand in desc.operands
    )
    fixed = desc.reads or desc.writes or desc.requirements or desc.budgets
    return plain and not fixed and len(_register_inputs(desc)) == 2 and len(desc.defs) == 1


def _register_inputs(desc: Instruction) -> list[int]:
    return [position for position in desc.uses + desc.tied if desc.operands[position].classes]


def _recognise(target_info: TargetInfo, desc: Instruction) -> None:
    statements = sorted((s for s in desc.statements if s.kind != BARRIER), key=lambda s: s.kind)
    if [s.kind for s in statements] != [SET, STORE] or statements[1].guard is not None:
        return
    zeros = {variable(one): const(0, one.width) for one in desc.operands if not one.classes}
    trees = [*statements[1].args, statements[0].args[0]]
    address, stored, result = (substitute(tree, zeros) for tree in trees)
    bits, bases = stored.width, leaves(address)
    loads = {part for tree in (stored, result) for part in walk(tree) if part.op == ops.LOAD}
    if [(one.args[0], one.width) for one in loads] != [(address, bits)]:
        return
    if len(bases) != 1 or bases[0].op != ops.VAR or not _is_proved(address, bases[0]):
        return
    base = bases[0]
    (position,) = set(_register_inputs(desc)) - {base.value}
    old, value = var(len(desc.operands), bits), variable(desc.operands[position])
    stored, result = (substitute(tree, dict.fromkeys(loads, old)) for tree in (stored, result))
    gives_old = _is_proved(_low(result, bits), old)
    if base in leaves(stored) or not (gives_old or _is_proved(_low(result, bits), stored)):
        return
    values: list[Value] = [Immediate(0)] * len(desc.operands)
    for place, number in ((base.value, _ADDRESS), (position, _VALUE), (desc.defs[0], _OLD)):
        values[place] = stand_in(number, target_info.word_class())
    for name, meaning in update_meanings(old, _low(value, bits)).items():
        known = target_info.atomic_updates.get((name, bits))
        better = known is None or (gives_old and known.undo >= 0)
        if better and (gives_old or name in _UNDO) and _is_proved(stored, meaning):
            text = as_template([MachineInstr(desc, values)], Printer(target_info.target))
            tied = _ADDRESS if base.value in desc.tied else _VALUE if desc.tied else -1
            undo = -1 if gives_old else _UNDO[name]
            target_info.atomic_updates[name, bits] = AtomicUpdate(text, tied, undo)
            target_info.unselected[desc.name] = ""


def update_meanings(old: Expr, value: Expr) -> dict[str, Expr]:
    found = {
        name: binary(op, old, value) for name, op in ir.UPDATES.items() if not ops.is_float(op)
    }
    found["nand"] = binary(ops.XOR, found["nand"], const(-1, old.width))
    return found | {"exchange": value}


def _low(value: Expr, bits: int) -> Expr:
    return value if value.width <= bits else Expr(ops.TRUNC, bits, [value])


def _is_proved(a: Expr, b: Expr) -> bool:
    return a.width == b.width and prove_equal(a, b).status == PROVED
