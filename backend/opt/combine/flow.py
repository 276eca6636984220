"""The combiner's dealings with whole functions: what is live, in what order, and dead edges."""

from __future__ import annotations

from backend import ir
from backend.ir import DEAD, Block, Function, Node, cfg
from isa.expr import ops
from isa.expr.ops import CONST


def sweep(function: Function) -> None:
    """Remove all that no effect needs, cycles of phis included, so that use counts are true."""
    live = [False] * function.node_count
    found: list[Node] = []
    for block in function.blocks:
        for node in block.effects:
            is_load = node.op == ops.LOAD or node.op == ir.SLOAD
            if node.op != DEAD and (not is_load or node.flags & ir.VOLATILE):
                live[node.number] = True
                found.append(node)
    for node in function.args:
        if not live[node.number]:
            live[node.number] = True
            found.append(node)
    position = 0
    while position < len(found):
        for arg in found[position].args:
            if not live[arg.number]:
                live[arg.number] = True
                found.append(arg)
        position += 1
    for node in found:
        for user in node.users:
            if not live[user.number]:
                node.users = _survivors(node.users, live)
                break
    for block in function.blocks:
        block.phis = _survivors(block.phis, live)
        block.effects = _survivors(block.effects, live)


def _survivors(nodes: list[Node], live: list[bool]) -> list[Node]:
    kept: list[Node] = []
    for node in nodes:
        if live[node.number]:
            kept.append(node)
        else:
            node.op, node.args = DEAD, []
    return kept


def topological(function: Function) -> list[Node]:
    """Every node that has a block, after its operands; a phi after those from earlier blocks."""
    seen = [False] * function.node_count
    order: list[Node] = []
    positions = cfg.phi_positions(function)
    for block in function.blocks:
        for phi in block.phis:
            if phi.op != DEAD:
                seen[phi.number] = True
                order.append(phi)
        for node in block.effects:
            if node.op != DEAD:
                _reach(node, seen, order)
        for succ in block.succs:
            if succ.phis:
                edge = positions[block.index, succ.index]
                for phi in succ.phis:
                    if phi.op != DEAD:
                        _reach(phi.args[edge], seen, order)
    return order


def _reach(root: Node, seen: list[bool], order: list[Node]) -> None:
    stack = [root]
    while stack:
        node = stack[-1]
        depth = len(stack)
        if node.block is not None and not seen[node.number]:
            for position in range(len(node.args) - 1, -1, -1):
                arg = node.args[position]
                if arg.block is not None and not seen[arg.number]:
                    stack.append(arg)
            if len(stack) > depth:
                continue
            seen[node.number] = True
            order.append(node)
        stack.pop()


def only_value(phi: Node) -> Node | None:
    """The one value that a phi can have, if it is available in the phi's block."""
    value: Node | None = None
    undefined: Node | None = None
    for arg in phi.args:
        if arg.op == ir.UNDEF:
            undefined = arg
        elif arg is not phi:
            if value is not None and value is not arg:
                return None
            value = arg
    if value is None:
        return undefined
    if undefined is None or value.block is None or _strictly_dominates(value.block, phi.block):
        return value
    return None


def _strictly_dominates(above: Block, block: Block | None) -> bool:
    while block is not None and block.dom_depth > above.dom_depth:
        block = block.idom
        if block is above:
            return True
    return False


def fold_branch(branch: Node) -> None:
    """Turn a branch or switch on a constant into a jump. `cfg.analyse` must follow."""
    block = branch.block
    assert block is not None and branch.args[0].op == CONST
    value = branch.args[0].value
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


def swap_successors(block: Block) -> None:
    block.succs.reverse()
    if block.weights is not None:
        block.weights.reverse()
