"""Bound each loop's trip count by the source's promises that an address does not wrap round.

Must precede the combiner, which drops promises as it rewrites. Leaves a *safe stride* in the
`value` of a loop's phis: a step that, taken in each iteration of a loop that ends, stays short of
the whole word. 0 means that none is known.

A broken promise only spoils a value, so one counts only if an access is sure to use that value as
its address. That memory is accessed proves nothing by itself: firmware computes addresses as
unsigned numbers, and may go round the whole address space.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.ir.graph import LoopForest
from backend.opt.loops.induction import Induction
from isa.expr import ops
from isa.expr.ops import ADD, CONST, MUL, OR, SHL, SUB

_NO_WRAP: Final = ir.NO_SIGNED_WRAP | ir.NO_UNSIGNED_WRAP
_MOST_DEPTH: Final = 12
_MOST_LEVELS: Final = 8  # of the loops that one edge leaves


def safe_stride(induction: Induction) -> int:
    loop = induction.nest.loop
    # If the loop could end in another way, its test might ask for any number of iterations.
    if len(loop.exits) != 1 or loop.may_stop:
        return 0
    return max([0] + [phi.value for phi in induction.variables])


def note_trip_bounds(function: Function, word: int) -> None:
    if not any(block.phis for block in function.blocks):
        return
    forest = cfg.analyse(function)
    for head, last in _last_sure_blocks(function, forest).items():
        header = function.blocks[head]
        strides = _Strides(header, forest, word)
        while last >= head:
            if forest.header[last] != head:
                last = forest.dominators.idom[forest.header[last]]
                continue
            for node in function.blocks[last].effects:
                if node.op == ops.LOAD or node.op == ir.STORE:
                    strides.of(node.args[0], 0)
            last = forest.dominators.idom[last]
        for phi in header.phis:
            phi.value = strides.safe


def _last_sure_blocks(function: Function, forest: LoopForest) -> dict[int, int]:
    """By header: the last block that every iteration runs, the final one too."""
    found: dict[int, int] = {}
    for block in function.blocks:
        for succ in block.succs:
            head, levels = forest.header[block.index], 0
            while head >= 0 and (succ.index == head or not forest.is_in_loop(succ.index, head)):
                last = found.get(head, block.index)
                found[head] = forest.dominators.common_dominator(last, block.index)
                head, levels = -1 if succ.index == head else forest.outer[head], levels + 1
                if levels > _MOST_LEVELS:
                    return {}
    return found


class _Strides:
    """Follows addresses back to a loop's variables, and notes the promises on the way."""

    def __init__(self, header: Block, forest: LoopForest, word: int) -> None:
        self.header = header
        self.forest = forest
        self.word = word
        self.safe = 0
        self._known: dict[Node, int | None] = {}

    def of(self, node: Node, depth: int) -> int | None:
        """How much a value changes in each iteration, if that is a constant."""
        if node.block is None or node.block.index < self.header.index:
            return 0
        if node.width != self.word or depth > _MOST_DEPTH:
            return None
        if node not in self._known:
            stride = self._stepped(node) if node.op == ir.PHI else self._computed(node, depth + 1)
            self._known[node] = None if stride is None else self._signed(stride)
        return self._known[node]

    def _signed(self, value: int) -> int:
        return ops.signed(value & ops.mask(self.word), self.word)

    def _stepped(self, phi: Node) -> int | None:
        if phi.block is not self.header:
            return None
        steps, flags = set[int](), _NO_WRAP
        for node, pred in zip(phi.args, self.header.preds, strict=True):
            if self.forest.dominators.dominates(self.header.index, pred.index):
                step = depth = 0
                while node is not phi:
                    if not _adds(node) or node.args[1].op != CONST or depth > _MOST_DEPTH:
                        return None
                    flags &= node.flags if node.op == ADD else _NO_WRAP
                    node, step, depth = node.args[0], step + node.args[1].value, depth + 1
                steps.add(self._signed(step))
        if len(steps) != 1:
            return None
        step = steps.pop()
        if flags:  # with both promises, it keeps to one half of the word
            self.safe = max(self.safe, abs(step) * (2 if flags == _NO_WRAP else 1))
        return step

    def _computed(self, node: Node, depth: int) -> int | None:
        op = node.op
        if op != SUB and op != MUL and op != SHL and not _adds(node):
            return None
        a, b = self.of(node.args[0], depth), self.of(node.args[1], depth)
        if a is None or b is None:
            return None
        if op != MUL and op != SHL:
            return a - b if op == SUB else a + b
        if node.args[1].op != CONST:
            return None if a or b else 0
        value = node.args[1].value
        factor = self._signed(value if op == MUL else 1 << min(value, self.word))
        # The operand of an exact multiple keeps to half the word, so it cannot wrap either.
        if node.flags & _NO_WRAP and abs(factor) > 1:
            self.safe = max(self.safe, abs(a * factor))
        return a * factor


def _adds(node: Node) -> bool:
    return node.op == ADD or (node.op == OR and node.flags & ir.DISJOINT != 0)
