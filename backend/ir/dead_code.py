"""Dead code elimination, and branches on constants."""

from __future__ import annotations

from backend import ir
from backend.ir import DEAD, Function, Node, cfg
from isa.expr import ops


def sweep(function: Function, relink: bool = False) -> list[Node]:
    """Remove all that no side effect needs, cycles of phis included, and give the nodes that stay.

    Use counts are then true. With `relink`, the lists of users are not trusted, but made afresh.
    """
    live = [False] * function.node_count
    nodes = list(function.args)
    for block in function.blocks:
        for effect in block.effects:
            if ir.has_side_effect(effect):
                nodes.append(effect)
    for node in nodes:
        live[node.number] = True
        if relink:
            node.users = []
    for node in nodes:  # which grows
        for arg in node.args:
            if arg.block is not None:
                if not live[arg.number]:
                    live[arg.number] = True
                    nodes.append(arg)
                    if relink:
                        arg.users = []
                if relink:
                    arg.users.append(node)
    if not relink:
        for node in nodes:
            for user in node.users:
                if not live[user.number]:
                    node.users = _survivors(node.users, live)
                    break
    for block in function.blocks:
        block.phis = _survivors(block.phis, live)
        block.effects = _survivors(block.effects, live)
    return nodes


def _survivors(nodes: list[Node], live: list[bool]) -> list[Node]:
    kept: list[Node] = []
    for node in nodes:
        if live[node.number]:
            kept.append(node)
        else:
            node.op, node.args = DEAD, []
    return kept


def fold_constant_branches(function: Function) -> None:
    """Turn each branch or switch on a constant into a jump. `cfg.analyse` must follow."""
    for block in function.blocks:
        fold_branch(block.effects[-1])


def fold_branch(branch: Node) -> None:
    """The same for one terminator, if it is such a branch."""
    if (branch.op != ir.BRANCH and branch.op != ir.SWITCH) or branch.args[0].op != ops.CONST:
        return
    block, value = branch.block, branch.args[0].value
    assert block is not None
    taken = 0 if value or branch.op == ir.SWITCH else 1
    for case, position in branch.cases or []:
        if case & ops.mask(branch.args[0].width) == value:
            taken = position
    succs = block.succs
    branch.op, branch.args, branch.cases = ir.JUMP, [], None
    block.succs, block.weights = [succs[taken]], None
    for position, succ in enumerate(succs):
        if position != taken:
            cfg.forget_edge(block, succ)
