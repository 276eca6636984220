"""Other ways to write a run of instructions, which may take fewer packets.

Each returns a sequential program with the same effect, or None if it has nothing to change.
"""

from __future__ import annotations

from backend.ir.memory_order import BARRIER
from backend.mir import MachineInstr
from backend.target.packets.items import Item, Surveyor
from backend.target.packets.packet import addend, build_twin, displace
from isa.model import Immediate, Register


def steps_first(surveyor: Surveyor, items: list[Item]) -> list[Item] | None:
    """With each `r += constant` before the readers of `r` that can allow for it."""
    result, changed = list[Item](), False
    for step in items:
        amount, position = addend(step, step.instr), len(result)
        steps = amount is not None and step.reads == step.writes and step.order != BARRIER
        while position and steps and amount is not None:
            other = result[position - 1]
            if other.writes & step.writes:
                break
            if other.reads & step.writes:
                instr, register = other.instr.copy(), step.instr.ops[step.traits.sums[0][0]]
                readers = [it for it in instr.uses() if surveyor.mask(it) & step.writes]
                at = other.traits.displaced
                if at < 0 or instr.ops[at] is not register or len(readers) > 1:
                    break
                if not displace(surveyor, other, instr, -amount.value):
                    break
                result[position - 1], changed = surveyor.item(instr), True
            position -= 1
        result.insert(position, step)
    return result if changed else None


def selects_as_moves(surveyor: Surveyor, items: list[Item], most: int) -> list[Item] | None:
    """With up to `most` predicated moves for a select, since those can read a new predicate."""
    result, changed = list[Item](), False
    for item in items:
        moves = _moves(surveyor, item) if item.traits.choice else None
        if moves is not None and len(moves) <= most:
            result += [surveyor.item(move) for move in moves]
            changed = True
        else:
            result.append(item)
    return result if changed else None


def _moves(surveyor: Surveyor, item: Item) -> list[MachineInstr] | None:
    instr, instr_info = item.instr, surveyor.context.instr_info
    to, moves = instr.register(instr.desc.defs[0]), list[MachineInstr]()
    for predicate, test, position in item.traits.choice:
        source = instr.ops[position]
        if source is to:
            continue
        plain: list[MachineInstr] | None = None
        if isinstance(source, Register):
            plain = instr_info.move(to, source, instr.line)
        elif isinstance(source, Immediate) and source.operator is None:
            plain = instr_info.constant(to, source, instr.line)
        if plain is None or len(plain) != 1:
            return None
        for step in surveyor.traits(plain[0]).with_test.get(test, []):
            twin = build_twin(surveyor, step, plain[0], [*plain[0].ops, instr.ops[predicate]])
            if twin is not None and surveyor.words(twin) <= item.words:
                moves.append(twin)
                break
        else:
            return None
    return moves
