"""Other ways to write a run of instructions, which may take fewer packets.

Each returns a sequential program with the same effect, or None if it has nothing to change.
"""

from __future__ import annotations

from backend.ir.memory_order import BARRIER
from backend.mir import MachineInstr
from backend.target.packets.nodes import DependenceNode, NodeBuilder
from backend.target.packets.packet import addend, build_variant, displace
from backend.target.sequences import constant_goal
from isa.model import Immediate, Register


def steps_first(builder: NodeBuilder, nodes: list[DependenceNode]) -> list[DependenceNode] | None:
    """With each `r += constant` before the readers of `r` that can allow for it."""
    result, changed = list[DependenceNode](), False
    for step in nodes:
        amount, position = addend(step, step.instr), len(result)
        steps = amount is not None and step.reads == step.writes and step.order != BARRIER
        while position and steps and amount is not None:
            other = result[position - 1]
            if other.writes & step.writes:
                break
            if other.reads & step.writes:
                instr, register = other.instr.copy(), step.instr.ops[step.info.sums[0][0]]
                readers = [it for it in instr.uses() if builder.mask(it) & step.writes]
                at = other.info.displaced
                if at < 0 or instr.ops[at] is not register or len(readers) > 1:
                    break
                if not displace(builder, other, instr, -amount.value):
                    break
                result[position - 1], changed = builder.node(instr), True
            position -= 1
        result.insert(position, step)
    return result if changed else None


def selects_as_moves(
    builder: NodeBuilder, nodes: list[DependenceNode], most: int
) -> list[DependenceNode] | None:
    """With up to `most` predicated moves for a select, since those can read a new predicate."""
    result, changed = list[DependenceNode](), False
    for node in nodes:
        moves = _moves(builder, node) if node.info.choice else None
        if moves is not None and len(moves) <= most:
            result += [builder.node(move) for move in moves]
            changed = True
        else:
            result.append(node)
    return result if changed else None


def _moves(builder: NodeBuilder, node: DependenceNode) -> list[MachineInstr] | None:
    instr, instr_info = node.instr, builder.context.instr_info
    to, moves = instr.register(instr.desc.defs[0]), list[MachineInstr]()
    for predicate, test, position in node.info.choice:
        source = instr.ops[position]
        if source is to:
            continue
        plain: list[MachineInstr] | None = None
        if isinstance(source, Register):
            plain = instr_info.move(to, source)
        elif isinstance(source, Immediate) and source.operator is None:
            plain = instr_info.sequences.single(constant_goal(to, source), 0)
        if plain is None or len(plain) != 1:
            return None
        plain[0].line = instr.line
        for step in builder.info_of(plain[0]).with_test.get(test, []):
            variant = build_variant(builder, step, plain[0], [*plain[0].ops, instr.ops[predicate]])
            if variant is not None and builder.words(variant) <= node.words:
                moves.append(variant)
                break
        else:
            return None
    return moves
