"""Find which values and branches are divergent, and make a function ready for lane masks.

Requires lowered IR. Leaves each value that leaves a divergent loop doing so through a copy, which
is made on every trip and which no pass looks through: a uniform register would go on changing after
a lane had left.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, cfg
from backend.ir.uniformity import Uniformity
from backend.ir.walk import live_nodes
from backend.target.lemmas import holds
from backend.target.target_info import TargetInfo
from isa.source import InputError, Location, error

KEEP: Final = "keep"  # the INTRINSIC that is such a copy


def find_divergence(function: Function, target_info: TargetInfo) -> Uniformity:
    uniformity = _analyse(function, target_info)
    if uniformity.branches:
        if target_info.masks is None:
            what = "no lane masks in `lanes` and in what its comparisons write"
            needs = f"which the divergent branch in '{function.name}' needs"
            first = min(uniformity.branches, key=lambda node: node.order)
            raise target_info.lacks(f"{what}, {needs}", _where(function, first))
        if uniformity.loops:
            _keep_leaving_values(function, uniformity)
    _check(function, uniformity)
    return uniformity


def _where(function: Function, node: Node) -> Location:
    return Location(function.where.file, node.order, 1)


def _refusal(function: Function, node: Node, message: str) -> InputError:
    return error(_where(function, node), f"in '{function.name}', {message}")


def _check(function: Function, uniformity: Uniformity) -> None:
    for node in [effect for block in function.blocks for effect in block.effects]:
        varies = bool(node.args) and node.args[0].number in uniformity.divergent
        if node.op == ir.TAIL_CALL and uniformity.branches:
            raise _refusal(function, node, "a 'musttail' call cannot go with a divergent branch")
        if node.op in (ir.CALL, ir.TAIL_CALL) and varies:
            raise _refusal(function, node, "the function to call may differ from lane to lane")
        if node.op == ir.SET_STACK and (varies or uniformity.branches):
            message = "the stack cannot grow as the function runs, since lanes may disagree on it"
            raise _refusal(function, node, message)


def gives_uniform(node: Node, target_info: TargetInfo) -> bool:
    """Whether an intrinsic, or inline assembly, leaves a result in a uniform register."""
    asm = node.args[0].asm if node.op == ir.RESULT else None
    for operand in [] if asm is None else asm.operands:
        if operand.result == node.index and node.width in target_info.uniform:
            return operand.registers is not None and operand.registers.uniform
    snippet = target_info.snippets.get(node.name) if node.op == ir.INTRINSIC else None
    return snippet is not None and snippet.result is not None and snippet.result.uniform


def _is_source(function: Function, node: Node, target_info: TargetInfo) -> bool:
    if node.op == ir.ARG:
        return not holds(target_info.uniform.get(node.width), function.registers[node.index])
    if ir.is_load(node.op):
        return node.space in target_info.private_spaces
    return node.op == ir.RESULT or node.op == ir.INTRINSIC


def _analyse(function: Function, target_info: TargetInfo) -> Uniformity:
    forest, nodes = cfg.analyse(function), live_nodes(function)
    settled = {node.number for node in nodes if gives_uniform(node, target_info)}
    uniformity = Uniformity(function, forest, nodes, settled)
    uniformity.spread([node for node in nodes if _is_source(function, node, target_info)])
    return uniformity


def _keep_leaving_values(function: Function, uniformity: Uniformity) -> None:
    """A comparison is no value, so it is made again outside, of operands that leave in turn."""
    for node in [node for node in uniformity.nodes if node.width == 1]:
        for user in [user for user in node.users if uniformity.leaves_loop(node, user)]:
            again = function.new(node.op, 1, node.args.copy(), user.block, user.order)
            uniformity.divergent.add(again.number)
            ir.set_operand(user, 0, again)
    for node in [node for node in uniformity.nodes if node.width > 1]:
        users = [user for user in node.users if uniformity.leaves_loop(node, user)]
        if users and node.block is not None:
            effects = node.block.effects
            kept = function.new(ir.INTRINSIC, node.width, [node], node.block, effects[-1].order)
            kept.name = KEEP
            effects.insert(-1, kept)
            uniformity.divergent.add(kept.number)
            for user in users:
                ir.set_operand(user, user.args.index(node), kept)
