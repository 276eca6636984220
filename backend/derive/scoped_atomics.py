"""Find the instructions that update memory in one step, in any space and of any width."""

from __future__ import annotations

from itertools import permutations

from backend import solver
from backend.derive.atomics import update_meanings
from backend.derive.forms import variable
from backend.derive.snippets import hole_for
from backend.target.pattern import taking
from backend.target.snippets import ARGUMENTS, RESULT, Hole, Snippet, atomic_name
from backend.target.target_info import TargetInfo
from isa.expr import Expr, binary, const, leaves, ops, select, substitute, var, walk
from isa.model import SET, STORE, Immediate, Instruction, Value
from isa.model.spaces import untagged


def derive_scoped_atomics(target_info: TargetInfo) -> None:
    for desc in target_info.target.instructions:
        plain = not (desc.side_effects or desc.reads or desc.writes or desc.tied)
        if desc.loads and desc.stores and desc.selectable and plain:
            if all(one.classes or taking(one, 0) for one in desc.operands):
                _recognise(target_info, desc)


def _recognise(target_info: TargetInfo, desc: Instruction) -> None:
    statements = sorted(desc.statements, key=lambda statement: statement.kind)
    if [statement.kind for statement in statements] not in ([SET, STORE], [STORE]):
        return
    zeros = {variable(one): const(0, one.width) for one in desc.operands if not one.classes}
    address, stored = (substitute(tree, zeros) for tree in statements[-1].args)
    guard = statements[-1].guard
    load = Expr(ops.LOAD, stored.width, [address])
    old = var(len(desc.operands), stored.width)
    loads = [p for s in statements for arg in s.args for p in walk(substitute(arg, zeros))]
    load = next((part for part in loads if part.op == ops.LOAD), load)
    if guard is not None:
        stored = select(substitute(guard, zeros), stored, load)
    stored = substitute(stored, {load: old})
    results = [substitute(s.args[0], zeros) for s in statements[:-1]]
    space, base = untagged(target_info.target, address)
    if base.op != ops.VAR or load.args[0] != address or stored.loads or results not in ([], [load]):
        return
    data = [variable(desc.operands[p]) for p in desc.uses if p != base.value]
    if base in leaves(stored) or sum(one.width for one in data) not in (old.width, 2 * old.width):
        return
    inputs = [var(len(desc.operands) + 1 + n, old.width) for n in range(2)]
    meanings = update_meanings(old, inputs[0])
    if sum(one.width for one in data) > old.width:
        meanings = {"compare_exchange": select(binary(ops.EQ, old, inputs[0]), inputs[1], old)}
    for order in permutations(range(sum(one.width for one in data) // old.width)):
        given = [inputs[n] for n in order]
        if len(data) < len(given):
            given = [Expr(ops.CONCAT, 2 * old.width, given[::-1])]
        does = substitute(stored, dict(zip(data, given, strict=True)))
        for name, meaning in meanings.items():
            key = atomic_name(name, old.width, space.index, bool(results))
            if key not in target_info.snippets and _are_equal(does, meaning):
                names = [ARGUMENTS[1 + n] for n in order]
                target_info.snippets[key] = _snippet(target_info, desc, base, data, names)
                target_info.unselected[desc.name] = ""


def _snippet(
    target_info: TargetInfo, desc: Instruction, base: Expr, data: list[Expr], names: list[str]
) -> Snippet:
    snippet, values = Snippet(), list[Value]([Immediate(0)] * len(desc.operands))
    holes = {base.value: ARGUMENTS[0]} | dict.fromkeys(desc.defs, RESULT)
    holes |= {one.value: name for one, name in zip(data, names, strict=False)}
    for position, name in holes.items():
        hole: Hole = hole_for(target_info, desc, desc.operands[position], name)
        values[position] = hole
        if name == RESULT:
            snippet.result = hole.registers
        elif position == data[0].value and len(data) < len(names):
            hole.parts = names
    snippet.lines = [(desc, values)]
    return snippet


def _are_equal(a: Expr, b: Expr) -> bool:
    if a == b or solver.try_values(a, b, None, 8).status == solver.REFUTED:
        return a == b
    return solver.prove_equal(a, b).status == solver.PROVED
