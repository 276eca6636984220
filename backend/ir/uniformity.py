"""Uniformity analysis: which values may differ between the lanes that compute them together.

Divergence spreads from its sources in three ways: to the users of a value; by *sync dependence*,
to the phis where the two sides of a divergent branch meet; and by *temporal divergence*, to the
uses outside a loop that lanes leave on different trips, of any value from inside it.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node
from backend.ir.acyclic import AcyclicGraph, irreducible_edge
from backend.ir.graph import LoopForest
from isa.source import Location, error


class Uniformity:
    """Requires `cfg.analyse` to be up to date. `nodes` are the function's live ones, and those in
    `settled` are uniform whatever their operands are."""

    def __init__(
        self, function: Function, forest: LoopForest, nodes: list[Node], settled: set[int]
    ) -> None:
        self.function = function
        self.forest = forest
        self.nodes = nodes
        self.settled = settled
        self.divergent: set[int] = set()
        self.branches: list[Node] = []  # the divergent ones
        self.loops: set[int] = set()  # the headers of those that lanes may leave apart
        self._graph: AcyclicGraph | None = None
        self._pending: list[Node] = []

    def spread(self, sources: list[Node]) -> None:
        for node in sources:
            self._mark(node)
        while self._pending:
            node = self._pending.pop()
            if node.op == ir.BRANCH:
                self.branches.append(node)
                self._part_at(node)
            for user in node.users:
                self._mark(user)

    def leaves_loop(self, node: Node, user: Node) -> bool:
        """Whether a value gets to a user by leaving a divergent loop."""
        if node.block is None or user.block is None:
            return False
        head = self.forest.header[node.block.index]
        while head >= 0 and not self.forest.is_in_loop(user.block.index, head):
            if head in self.loops:
                return True
            head = self.forest.outer[head]
        return False

    def _mark(self, node: Node) -> None:
        if node.number not in self.divergent and node.number not in self.settled:
            self.divergent.add(node.number)
            self._pending.append(node)

    def _acyclic(self, branch: Node) -> AcyclicGraph:
        if self._graph is None:
            function = self.function
            succs = [[succ.index for succ in block.succs] for block in function.blocks]
            if irreducible_edge(succs, self.forest) is not None:
                raise error(
                    Location(function.where.file, branch.order, 1),
                    f"'{function.name}' has a divergent branch and irreducible control flow, "
                    "that is, a loop with more than one entry; give the loop a single entry",
                )
            self._graph = AcyclicGraph(succs, self.forest, -1)
        return self._graph

    def _part_at(self, branch: Node) -> None:
        """Label each node ahead by the side that reaches it, until one label is left. A node that
        two labels reach is a join, and is its own label from then on."""
        assert branch.block is not None
        graph, home = self._acyclic(branch), branch.block.index
        labels = {succ: succ for succ in graph.succs[home]}
        while len(set(labels.values())) > 1:
            node = min(labels, key=lambda one: graph.rank[one])
            label = labels.pop(node)
            if node >= graph.count and self.forest.is_in_loop(home, node - graph.count):
                self._leave_apart(node - graph.count)
            for succ in graph.succs[node]:
                if succ != graph.sink and labels.setdefault(succ, label) != label:
                    labels[succ] = succ
                    self._join(succ % graph.count, succ >= graph.count)

    def _join(self, index: int, backwards: bool) -> None:
        block = self.function.blocks[index]
        ways = [n for n, pred in enumerate(block.preds) if (pred.index >= index) == backwards]
        for phi in block.phis:
            if any(phi.args[way] is not phi.args[ways[0]] for way in ways):
                self._mark(phi)

    def _leave_apart(self, head: int) -> None:
        if head in self.loops:
            return
        self.loops.add(head)
        for node in self.nodes:
            if node.block is not None and self.forest.is_in_loop(node.block.index, head):
                for user in node.users:
                    if self.leaves_loop(node, user):
                        self._mark(user)
