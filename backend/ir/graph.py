"""Order, dominators and natural loops of a flow graph whose blocks are numbers, the entry 0."""

from __future__ import annotations

from typing import TypeVar

_Block = TypeVar("_Block")


def reverse_postorder(succs: list[list[int]]) -> list[int]:
    """The reachable blocks; where there is a choice, an earlier successor comes first."""
    left = [-1] * len(succs)
    left[0] = len(succs[0])
    stack, order = [0], []
    while stack:
        block = stack[-1]
        if not left[block]:
            order.append(stack.pop())
            continue
        left[block] -= 1
        succ = succs[block][left[block]]
        if left[succ] < 0:
            left[succ] = len(succs[succ])
            stack.append(succ)
    order.reverse()
    return order


def rank_blocks(
    blocks: list[_Block], succs: list[list[_Block]]
) -> tuple[dict[_Block, int], list[list[int]]]:
    """Such a graph, for blocks that must stay as they are: the number of each reachable one in
    reverse postorder, and each number's predecessors."""
    indices = {block: index for index, block in enumerate(blocks)}
    order = reverse_postorder([[indices[succ] for succ in listed] for listed in succs])
    ranks = {blocks[index]: rank for rank, index in enumerate(order)}
    preds: list[list[int]] = [[] for _ in order]
    for rank, index in enumerate(order):
        for succ in succs[index]:
            preds[ranks[succ]].append(rank)
    return ranks, preds


class DominatorTree:
    """Of a graph that is numbered in reverse postorder, so a block follows its dominators."""

    def __init__(self, preds: list[list[int]]) -> None:
        count = len(preds)
        self.idom = _immediate_dominators(preds)  # -1 for the entry
        self.depth = [0] * count
        # A block dominates those whose `enter` lies from its own to its `leave`.
        self.enter = [0] * count
        self.leave = [0] * count
        self._number_tree()

    def dominates(self, a: int, b: int) -> bool:
        return self.enter[a] <= self.enter[b] <= self.leave[a]

    def common_dominator(self, a: int, b: int) -> int:
        if self.depth[a] > self.depth[b]:
            a, b = b, a
        while not self.dominates(a, b):
            a = self.idom[a]
        return a

    def _number_tree(self) -> None:
        idom = self.idom
        sizes = [1] * len(idom)
        for block in range(len(idom) - 1, 0, -1):
            sizes[idom[block]] += sizes[block]
        for block in range(1, len(idom)):
            parent = idom[block]
            self.depth[block] = self.depth[parent] + 1
            self.enter[block] = self.leave[block] = self.leave[parent] + 1
            self.leave[parent] += sizes[block]


class LoopForest:
    """The natural loops of such a graph. A loop is known by its header, and -1 is no loop."""

    def __init__(self, preds: list[list[int]]) -> None:
        count = len(preds)
        self.dominators = DominatorTree(preds)
        self.header = [-1] * count  # of the innermost loop; a header is its own
        self.outer = [-1] * count  # for a header: that of the loop around its loop
        self.depth = [0] * count
        self._find_loops(preds)

    def is_in_loop(self, block: int, head: int) -> bool:
        loop = self.header[block]
        while loop > head:
            loop = self.outer[loop]
        return loop == head

    def _find_loops(self, preds: list[list[int]]) -> None:
        header, outer = self.header, self.outer
        top = list(range(len(preds)))  # union-find: the outermost loop found so far
        for head in range(len(preds) - 1, -1, -1):
            pending = [pred for pred in preds[head] if self.dominators.dominates(head, pred)]
            if pending:
                header[head] = head
            while pending:
                block = pending.pop()
                while top[block] != block:
                    top[block] = top[top[block]]
                    block = top[block]
                if block != head:
                    top[block] = head
                    if header[block] < 0:
                        header[block] = head
                    else:
                        outer[block] = head
                    pending.extend(preds[block])
        for block in range(len(preds)):
            if header[block] == block:
                around = outer[block]
                self.depth[block] = 1 + (self.depth[around] if around >= 0 else 0)
            elif header[block] >= 0:
                self.depth[block] = self.depth[header[block]]


def _immediate_dominators(preds: list[list[int]]) -> list[int]:
    """Cooper, Harvey and Kennedy's iteration."""
    idom = [-1] * len(preds)
    changed = True
    while changed:
        changed = False
        for block in range(1, len(preds)):
            common = -1
            for pred in sorted(preds[block], reverse=True):
                if pred and idom[pred] < 0:
                    continue
                if common < 0:
                    common = pred
                while common != pred:
                    if common > pred:
                        common = idom[common]
                    else:
                        pred = idom[pred]
            if idom[block] != common:
                idom[block], changed = common, True
    return idom
