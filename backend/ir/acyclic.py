"""A reducible flow graph with its loops cut open, in which lanes part and meet again.

Each loop gets one more node, its *end*, which takes the back edges and leads to every way out of
the loop: a lane that goes round again will leave by one of them later. A dead end leads to the
block that returns. Blocks are numbers, as in `backend.ir.graph`.
"""

from __future__ import annotations

from backend.ir.graph import LoopForest, reverse_postorder


def irreducible_edge(succs: list[list[int]], forest: LoopForest) -> tuple[int, int] | None:
    """An edge that closes a cycle with more than one entry."""
    for block, targets in enumerate(succs):
        for succ in targets:
            if succ <= block and not forest.dominators.dominates(succ, block):
                return block, succ
    return None


class AcyclicGraph:
    """The end of the loop with header `h` is node `count + h`, and `sink` follows all."""

    def __init__(self, succs: list[list[int]], forest: LoopForest, returning: int) -> None:
        """`returning` is -1 if no block returns."""
        self.count = count = len(succs)
        self.sink = 2 * count
        self.succs: list[list[int]] = [[] for _ in range(self.sink + 1)]
        for block, targets in enumerate(succs):
            for succ in targets:
                node = succ if succ > block else count + succ
                self.succs[block].append(node)
                head = forest.header[block]
                while head >= 0 and not forest.is_in_loop(succ, head):
                    if node not in self.succs[count + head]:
                        self.succs[count + head].append(node)
                    head = forest.outer[head]
        for node in range(self.sink):
            if not self.succs[node]:
                self.succs[node] = [self.sink if returning in (-1, node) else returning]
        # Every edge goes forwards in this order, and no loop's blocks have others among them.
        self.order = reverse_postorder(self.succs)
        self.rank = [-1] * len(self.succs)
        for place, node in enumerate(self.order):
            self.rank[node] = place

    def post_dominators(self) -> list[int]:
        """By node: the first that every path from it comes to."""
        rank, after = self.rank, [self.sink] * len(self.succs)
        for node in reversed(self.order[:-1]):
            common = self.succs[node][0]
            for other in self.succs[node]:
                while common != other:
                    if rank[common] < rank[other]:
                        common = after[common]
                    else:
                        other = after[other]
            after[node] = common
        return after
