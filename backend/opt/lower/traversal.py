"""The two walks that bracket legalisation: one puts the nodes in order, one drops the unused."""

from __future__ import annotations

from operator import attrgetter
from typing import Final

from backend import ir
from backend.ir import Function, Node
from isa.expr.ops import LOAD

_ORDER: Final = attrgetter("order")


def schedule(function: Function) -> list[list[Node]]:
    """For each block, its effects and pure nodes: operands first, and otherwise as in the source.

    Each node's `order` is made to agree, so that any node may turn into effects in its place.
    """
    blocks = function.blocks
    lists: list[list[Node]] = [[] for _ in blocks]
    placed = [False] * function.node_count
    for arg in function.args:
        placed[arg.number], arg.order = True, 0
    for block in blocks:
        for phi in block.phis:
            placed[phi.number], phi.order = True, min(phi.order, block.effects[0].order)
        order = 0
        for effect in block.effects:
            order = effect.order = max(order, effect.order)
            placed[effect.number] = True
    for block in blocks:
        last = block.effects[-1]
        for effect in block.effects:
            _place_operands(effect, placed, lists)
            if effect is not last:
                lists[block.index].append(effect)
    for block in blocks:
        for phi in block.phis:
            _place_operands(phi, placed, lists)
    for block in blocks:
        lists[block.index].sort(key=_ORDER)
        lists[block.index].append(block.effects[-1])
    return lists


def _place_operands(root: Node, placed: list[bool], lists: list[list[Node]]) -> None:
    for operand in root.args:
        if operand.block is None or placed[operand.number]:
            continue
        pending = [operand]
        while pending:
            node = pending[-1]
            block = node.block
            assert block is not None
            needed_here = block is root.block and root.op != ir.PHI
            order = min(node.order, root.order if needed_here else block.effects[-1].order)
            ready = True
            for arg in node.args:
                if arg.block is not None and not placed[arg.number]:
                    pending.append(arg)
                    ready = False
                    break
                if arg.block is block and arg.order > order:
                    order = arg.order
            if ready:
                placed[node.number], node.order = True, order
                lists[block.index].append(pending.pop())


def sweep(function: Function) -> list[Node]:
    """Keep only the nodes that matter, list their users afresh, and return them."""
    live = [False] * function.node_count
    nodes = list(function.args)
    for block in function.blocks:
        for effect in block.effects:
            if (effect.op != LOAD and effect.op != ir.SLOAD) or effect.flags & ir.VOLATILE:
                nodes.append(effect)
    for node in nodes:
        live[node.number] = True
        node.users.clear()
    position = 0
    while position < len(nodes):
        node = nodes[position]
        position += 1
        for arg in node.args:
            if arg.block is not None:
                if not live[arg.number]:
                    live[arg.number] = True
                    arg.users.clear()
                    nodes.append(arg)
                arg.users.append(node)
    for block in function.blocks:
        block.phis = [phi for phi in block.phis if live[phi.number]]
        block.effects = [effect for effect in block.effects if live[effect.number]]
    return nodes
