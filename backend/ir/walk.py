"""Put a function's nodes in order.

A block lists only its phis and effects, so its pure nodes are found by following operands. `Walk`
is the one search that does so; the orders below differ only in the nodes from which they start it.
"""

from __future__ import annotations

from backend import ir
from backend.ir import DEAD, Block, Function, Node, cfg


class Walk:
    """A depth-first search that adds each node to `order` once, after its operands.

    It does not recurse, since chains of operands are as long as programs, and it ends even on the
    cycles of malformed IR. A node that is marked in `seen` beforehand is not entered.
    """

    def __init__(self, function: Function) -> None:
        self.seen = [False] * function.node_count
        self.order: list[Node] = []
        self._path: list[Node] = []
        self._positions: list[int] = []

    def next_operand(self, node: Node, position: int) -> Node | None:
        """The operand to enter at this turn, if any. Constants and addresses are left out."""
        arg = node.args[position]
        return None if arg.block is None else arg

    def add(self, root: Node) -> None:
        if root.block is not None and not self.seen[root.number]:
            self.seen[root.number] = True
            self.add_operands(root)
            self.order.append(root)

    def add_operands(self, root: Node) -> None:
        """All that a node needs, without the node itself."""
        seen, path, positions = self.seen, self._path, self._positions
        node, position = root, 0
        while True:
            if position < len(node.args):
                arg = self.next_operand(node, position)
                position += 1
                if arg is not None and not seen[arg.number]:
                    seen[arg.number] = True
                    path.append(node)
                    positions.append(position)
                    node, position = arg, 0
            elif path:
                self.order.append(node)
                node, position = path.pop(), positions.pop()
            else:
                return


def live_nodes(function: Function) -> list[Node]:
    """Every node of a block that a parameter, phi or effect is or uses.

    Pure nodes come before their users. Nothing is required of the flow graph.
    """
    roots = list(function.args)
    for block in function.blocks:
        roots += block.phis + block.effects
    walk = Walk(function)
    for root in roots:
        walk.seen[root.number] = True
    for root in roots:
        if root.op != DEAD:
            walk.add_operands(root)
            walk.order.append(root)
    return walk.order


def topological(function: Function) -> list[Node]:
    """Every node that has a block, after its operands; a phi after those from earlier blocks.

    Requires `cfg.analyse` to be up to date.
    """
    walk, positions = Walk(function), cfg.phi_positions(function)
    for block in function.blocks:
        for phi in block.phis:
            if phi.op != DEAD:
                walk.seen[phi.number] = True
                walk.order.append(phi)
        for node in block.effects:
            if node.op != DEAD:
                walk.add(node)
        for succ in block.succs:
            if succ.phis:
                edge = positions[block.index, succ.index]
                for phi in succ.phis:
                    if phi.op != DEAD:
                        walk.add(phi.args[edge])
    return walk.order


def schedule(function: Function) -> dict[Block, list[Node]]:
    """Each block's nodes, in an order in which they could run: a pure one as late as it can be."""
    members: dict[Block | None, list[Node]] = {}
    for node in live_nodes(function):
        members.setdefault(node.block, []).append(node)
    walk = Walk(function)
    walk.seen = [True] * function.node_count  # each block opens its own pure nodes in turn
    lists: dict[Block, list[Node]] = {}
    for block in function.blocks:
        own = members.get(block, [])
        pure = [node for node in own if node.op not in (ir.ARG, ir.PHI)]
        pure = [node for node in pure if not ir.is_effect(node.op)]
        for node in pure:
            walk.seen[node.number] = False
        lists[block] = walk.order = [node for node in own if node.op in (ir.ARG, ir.PHI)]
        effects = [node for node in block.effects if node.op != DEAD]
        for effect in effects:
            if effect is effects[-1]:
                for node in sorted(pure, key=lambda node: node.order):
                    walk.add(node)
            walk.add_operands(effect)
            walk.order.append(effect)
    return lists


def source_order(function: Function) -> list[list[Node]]:
    """For each block, its effects and pure nodes: operands first, and otherwise as in the source.

    Each node's `order` is made to agree, so that any node may turn into effects in its place.
    """
    blocks, walk = function.blocks, Walk(function)
    lists: list[list[Node]] = [[] for _ in blocks]
    for arg in function.args:
        walk.seen[arg.number], arg.order = True, 0
    for block in blocks:
        for phi in block.phis:
            walk.seen[phi.number], phi.order = True, min(phi.order, block.effects[0].order)
        order = 0
        for effect in block.effects:
            order = effect.order = max(order, effect.order)
            walk.seen[effect.number] = True
    for block in blocks:
        last = block.effects[-1]
        for effect in block.effects:
            _place_operands(walk, effect, lists)
            if effect is not last:
                lists[block.index].append(effect)
    for block in blocks:
        for phi in block.phis:
            _place_operands(walk, phi, lists)
    for block in blocks:
        lists[block.index].sort(key=lambda node: node.order)
        lists[block.index].append(block.effects[-1])
    return lists


def _place_operands(walk: Walk, root: Node, lists: list[list[Node]]) -> None:
    first = len(walk.order)
    walk.add_operands(root)
    for position in range(first, len(walk.order)):
        node = walk.order[position]
        block = node.block
        assert block is not None
        needed_here = block is root.block and root.op != ir.PHI
        node.order = min(node.order, root.order if needed_here else block.effects[-1].order)
        for arg in node.args:
            if arg.block is block and arg.order > node.order:
                node.order = arg.order
        lists[block.index].append(node)
