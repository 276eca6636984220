"""Do by a target's own expansions what would otherwise call a helper.

Runs before values are split into words, so a right side may use any width and any operation.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node
from backend.ir.walk import live_nodes
from backend.target.target_info import Expansion
from isa.expr import Expr, ops, walk
from isa.source import error

_MOST_ROUNDS: Final = 8  # of expanding what expansions made


def expand_in_line(function: Function, rules: list[Expansion]) -> list[Expansion]:
    """Gives the rules that were used."""
    used: list[Expansion] = []
    for _ in range(_MOST_ROUNDS):
        before = len(used)
        for node in live_nodes(function):
            rule = _rule_for(node, rules)
            if rule is not None:
                used.append(rule)
                ir.replace_uses(node, _expanded(function, node, rule))
                ir.discard(node)
        if len(used) == before:
            return used
    raise error(used[-1].where, f"rule '{used[-1].name}' expands '{function.name}' without end")


def _rule_for(node: Node, rules: list[Expansion]) -> Expansion | None:
    """An integer of more than half a rule's width is widened to it."""
    for rule in rules:
        lhs = rule.lhs
        if lhs.op == node.op:
            have, want = node.args[0].width, lhs.args[0].width
            widens = ops.is_division(node.op) or node.op == ops.SITOF or node.op == ops.UITOF
            if have == want or (widens and want < 2 * have < 2 * want):
                if node.width == lhs.width or ops.is_division(node.op):
                    return rule
    return None


def _expanded(function: Function, node: Node, rule: Expansion) -> Node:
    made: dict[Expr, Node] = {}
    block, order = node.block, node.order
    extension = ops.SEXT if node.op in (ops.SDIV, ops.SREM, ops.SITOF) else ops.ZEXT
    for name, arg in zip(rule.lhs.args, node.args, strict=True):
        wide = arg.width == name.width
        made[name] = arg if wide else function.make(extension, name.width, [arg], block, order)
    for part in walk(rule.rhs):
        if part.op == ops.CONST:
            made[part] = function.const(part.value, part.width)
        elif part.args:
            args = [made[arg] for arg in part.args]
            made[part] = function.make(part.op, part.width, args, block, order)
    result = made[rule.rhs]
    if result.width == node.width:
        return result
    return function.make(ops.TRUNC, node.width, [result], block, order)
