"""The nodes that wait for a visit, each once, in one of three orders."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final

from backend.ir import DEAD, PHI, Node

_NUMBER_BITS: Final = 30


class Worklist:
    """Operands before users. A new node takes the place of the one that it replaces."""

    def __init__(self) -> None:
        self.waiting: list[bool] = []  # by number
        self._ranks: list[int] = []
        self._first: list[Node] = []  # the first sweep, which needs no heap ...
        self._cursor = 0
        self._heap: list[int] = []  # ... and those that are behind it: rank, then number
        self._queued: dict[int, Node] = {}

    def grow(self, count: int) -> None:
        missing = count - len(self.waiting)
        if missing > 0:
            self.waiting.extend([False] * (missing + 64))
            self._ranks.extend([0] * (missing + 64))

    def fill(self, order: list[Node]) -> None:
        self._first, self._cursor = order, 0
        for rank, node in enumerate(order):
            self.waiting[node.number] = True
            self._ranks[node.number] = rank

    def is_ahead(self, node: Node) -> bool:
        """Whether a node and all that use it, phis aside, have yet to have their first visit."""
        return self._ranks[node.number] >= self._cursor

    def place(self, node: Node, old: Node) -> None:
        self._ranks[node.number] = self._ranks[old.number]

    def push(self, node: Node) -> None:
        number = node.number
        if not self.waiting[number]:
            self.waiting[number] = True
            self._add(node)

    def _add(self, node: Node) -> None:
        self._queued[node.number] = node
        heappush(self._heap, self._ranks[node.number] << _NUMBER_BITS | node.number)

    def pop(self) -> Node | None:
        while True:
            if self._heap and self._heap[0] >> _NUMBER_BITS < self._cursor:
                node = self._queued[heappop(self._heap) & ((1 << _NUMBER_BITS) - 1)]
            elif self._cursor < len(self._first):
                node = self._first[self._cursor]
                self._cursor += 1
            elif self._heap:
                node = self._queued[heappop(self._heap) & ((1 << _NUMBER_BITS) - 1)]
            else:
                return None
            if self.waiting[node.number] and node.op != DEAD:
                ready = self._earliest(node)
                if ready is not node:
                    self._add(node)
                self.waiting[ready.number] = False
                return ready

    def _earliest(self, node: Node) -> Node:
        """A rewrite may reuse a node from further on, which must then come first."""
        position = 0
        while node.op != PHI and position < len(node.args):
            arg = node.args[position]
            position += 1
            if arg.block is not None and self.waiting[arg.number]:
                node, position = arg, 0
        return node


class Unordered(Worklist):
    """Last in, first out; or, given a seed, at random."""

    def __init__(self, seed: int | None) -> None:
        super().__init__()
        self._nodes: list[Node] = []
        self._random = seed is not None
        self._state = (seed or 0) & 0xFFFFFFFF

    def fill(self, order: list[Node]) -> None:
        for node in order:
            self.push(node)

    def is_ahead(self, node: Node) -> bool:
        return False

    def _add(self, node: Node) -> None:
        self._nodes.append(node)

    def pop(self) -> Node | None:
        nodes = self._nodes
        while nodes:
            if self._random:
                self._state = (self._state * 1664525 + 1013904223) & 0xFFFFFFFF
                chosen = self._state * len(nodes) >> 32
                nodes[chosen], nodes[-1] = nodes[-1], nodes[chosen]
            node = nodes.pop()
            self.waiting[node.number] = False
            if node.op != DEAD:
                return node
        return None
