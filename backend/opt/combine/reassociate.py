"""Reassociate a tree of ORs, XORs or additions, to find rotates whose halves sit apart in it.

This module only regroups. It brings each likely pair of leaves together and asks the rules what
their OR is, so what counts as a rotate, and whether it pays, is decided as for any other rule.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.opt.combine.matcher import Matcher
from backend.opt.combine.patterns import Pattern, Table
from isa.expr import ops
from isa.expr.ops import ADD, AND, CONST, LSHR, OR, SHL, mask

MAX_LEAVES: Final = 256  # a larger tree is taken as several
_MAX_PARTNERS: Final = 8  # tried for each half


def is_inner(node: Node) -> bool:
    """Whether a node is part of its user's tree."""
    if len(node.users) != 1:
        return False
    user = node.users[0]
    return user.op == node.op and _depth(user) == _depth(node)


def _depth(node: Node) -> int:
    return 0 if node.block is None else node.block.loop_depth


def _unmasked(node: Node) -> Node:
    return node.args[0] if node.op == AND and node.args[1].op == CONST else node


class Reassociator:
    def __init__(self, matcher: Matcher, table: Table) -> None:
        self.matcher = matcher
        self.table = table
        self.used: list[Pattern] = []  # the rules behind the last result
        self.cut: list[Node] = []  # the roots of what lay past the limit on leaves
        self._leaves: list[Node] = []
        self._taken: list[bool] = []
        self._formed: list[Node] = []
        self._absorbed = 0  # leaves that the tree's operations absorb as it stands

    def rebuild(self, root: Node) -> Node | None:
        """A better tree, as drafts of the matcher's replacement."""
        self._flatten(root)
        leaves, replacement = self._leaves, self.matcher.replacement
        self._formed, self.used = [], []
        lefts = 0
        for leaf in leaves:
            lefts += 1 if _unmasked(leaf).op == SHL else 0
        if not lefts and not replacement.prices.fusing:
            return None
        self._taken = [False] * len(leaves)
        if lefts:
            self._pair(root, True)
            costs = replacement.prices.costs
            if costs.native(ops.FSHL, root.width) or costs.native(ops.FSHR, root.width):
                self._pair(root, False)
        return self._chain(root)

    def _flatten(self, root: Node) -> None:
        leaves: list[Node] = []
        prices = self.matcher.replacement.prices
        self._absorbed, self.cut = 0, []
        pending = [root]
        while pending:
            node = pending.pop()
            if node is not root and not (node.op == root.op and is_inner(node)):
                leaves.append(node)
            elif len(leaves) + len(pending) + 2 > MAX_LEAVES:
                leaves.append(node)
                self.cut.append(node)
            else:
                pending.append(node.args[1])
                pending.append(node.args[0])
                if prices.fusing:
                    if self._fuses(root.op, node.args[0]) or self._fuses(root.op, node.args[1]):
                        self._absorbed += 1
        self._leaves = leaves

    def _fuses(self, op: int, leaf: Node) -> bool:
        prices = self.matcher.replacement.prices
        return leaf.op != op and len(leaf.users) <= 1 and prices.fuses(op, leaf)

    def _pair(self, root: Node, rotates: bool) -> None:
        leaves, taken = self._leaves, self._taken
        rights: dict[int, list[int]] = {}
        for index, leaf in enumerate(leaves):
            shift = _unmasked(leaf)
            if shift.op == LSHR and not taken[index]:
                rights.setdefault(_signature(shift, rotates), []).append(index)
        for index, leaf in enumerate(leaves):
            shift = _unmasked(leaf)
            if shift.op != SHL or taken[index]:
                continue
            partners = rights.get(_signature(shift, rotates))
            if partners is None:
                continue
            for position in range(min(len(partners), _MAX_PARTNERS)):
                if self._join(root, leaf, leaves[partners[position]]):
                    taken[index] = taken[partners.pop(position)] = True
                    break

    def _join(self, root: Node, left: Node, right: Node) -> bool:
        matcher = self.matcher
        if root.op != OR:  # without common bits, their sum and their XOR are their OR
            if matcher.known.zeros(left) | matcher.known.zeros(right) != mask(root.width):
                return False
        matcher.replacement.start(root)
        pattern = matcher.first(
            self.table, matcher.replacement.draft(OR, root.width, [left, right])
        )
        if pattern is None:
            return False
        op = _unmasked(matcher.result).op
        if op not in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR):
            return False
        self._formed.append(matcher.result)
        self.used.append(pattern)
        return True

    def _chain(self, root: Node) -> Node | None:
        """Plain leaves first, then those that the operation absorbs, and constants last."""
        replacement, op = self.matcher.replacement, root.op
        plain: list[Node] = []
        absorbed: list[Node] = []
        constants: list[Node] = []
        carries = False
        rest = [leaf for index, leaf in enumerate(self._leaves) if not self._taken[index]]
        for leaf in rest + self._formed:
            carries = carries or (op == ADD and leaf.op == ops.ZEXT and leaf.args[0].width == 1)
            if leaf.op == CONST:
                constants.append(leaf)
            else:
                (absorbed if self._fuses(op, leaf) else plain).append(leaf)
        if not self._formed:
            if carries or len(absorbed) - (0 if plain else 1) <= self._absorbed:
                return None
        replacement.start(root)
        ordered = plain + absorbed + constants
        result = ordered[0]
        for position in range(1, len(ordered)):
            result = replacement.draft(op, root.width, [result, ordered[position]])
        return result


def _signature(shift: Node, rotates: bool) -> int:
    """The same for the two halves of a rotate, or of a funnel shift."""
    count, width = shift.args[1], shift.width
    if count.op == ir.AMOUNT:
        count = count.args[0]
    left = 0
    if count.op == CONST and count.value < width:
        left = count.value if shift.op == SHL else width - count.value
    return _unmasked(shift.args[0]).number * (width + 1) + left if rotates else left
