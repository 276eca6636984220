"""Draft a replacement for a node, and weigh it against what would die, changing nothing.

A draft is a node that has no number yet and that its operands do not list as a user. A matched node
dies only if all of its users do, so one that is used elsewhere survives with all beneath it.
What the replacement reuses is neither saved nor charged.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, addresses
from backend.opt.combine import fusion
from backend.opt.combine.prices import Prices, is_optional
from isa.expr import identities, ops
from isa.expr.ops import ADD, CONST, MUL, SELECT, SUB, XOR, ZEXT, mask

DRAFT: Final = -1  # as a node's number

_NO_USERS: Final[list[Node]] = []
_SEARCHED_USERS: Final = 32


class Replacement:
    def __init__(self, function: Function, prices: Prices, lowered: bool) -> None:
        self.function = function
        self.prices = prices
        self.lowered = lowered
        self.root = Node(ir.UNDEF, 0, [], DRAFT)
        self.funnels = True  # whether a funnel shift may be formed here
        self.shared: list[Node] = []  # existing nodes that drafts turned out to equal
        self.matched: list[Node] = []  # the root and the other operations of the match, each once
        # What `weigh` finds.
        self.drafts: list[Node] = []  # operands first
        self.reused: list[Node] = []
        self.dying: list[Node] = []
        self.survivors = 0
        self.saving = 0  # in instructions
        self.fewer_nodes = 0

    def start(self, root: Node) -> None:
        self.root = root
        self.matched = [root]

    def add_matched(self, node: Node) -> None:
        if not _has(self.matched, node):
            self.matched.append(node)

    def const(self, value: int, width: int) -> Node:
        return self.function.const(value, width)

    def binary(self, op: int, a: Node, b: Node) -> Node:
        return self.make(op, a.width, [a, b])

    def make(self, op: int, width: int, args: list[Node]) -> Node:
        """An existing node with this value, or else a draft."""
        if args[0].op == CONST and ops.commutes(op):
            args[0], args[1] = args[1], args[0]
        first, last = args[0], args[-1]
        if op == SELECT and first.op == CONST:
            return args[1 if first.value else 2]
        if last.op == CONST and ops.in_language(op):
            if first.op == CONST and (len(args) < 3 or args[1].op == CONST):
                return self.const(ops.apply(op, width, [a.value for a in args], last.width), width)
            if len(args) == 2:
                if identities.is_identity(op, last.value, last.width):
                    return first
                if op == SUB:
                    return self.binary(ADD, first, self.const(-last.value, width))
                if op == ADD and addresses.is_symbolic(first):
                    return self.function.displaced(first, last.value)
                if op == XOR and ops.is_integer_compare(first.op):
                    return self._negation(first)
        return self._existing(op, width, args) or self.draft(op, width, args)

    def _negation(self, test: Node) -> Node:
        if test.number != DRAFT:
            self.add_matched(test)
        op, args = identities.inverse(test.op, test.args)
        return self.make(op, 1, args)

    def _existing(self, op: int, width: int, args: list[Node]) -> Node | None:
        for node in self.matched:
            if node.op == op and node.width == width and ir.same_operands(node, args):
                self.shared.append(node)
                return node
        for arg in args:
            if arg.number == DRAFT:
                return None
        found = self.function.find(op, width, args, self.root.block)
        if found is not None:
            self.shared.append(found)
        return found

    def draft(self, op: int, width: int, args: list[Node]) -> Node:
        node = Node(op, width, args, DRAFT)
        node.block, node.order = self.root.block, self.root.order
        return node

    def weigh(self, result: Node) -> bool:
        """Fill in the findings. False if the replacement is no change, or is not allowed here."""
        self.drafts, self.reused = [], []
        self._collect(result)
        if _has(self.reused, self.root) or _has(self.drafts, self.root):
            return False
        for draft in self.drafts:
            if not self._allows(draft):
                return False
        if self.lowered and result.width == 1 and result.op != CONST:
            if not ops.is_compare(result.op):
                return False
        self._find_dying()
        root = self.root
        depth = 0 if root.block is None else root.block.loop_depth
        self.saving, self.fewer_nodes = 0, -len(self.drafts)
        for node in self.dying:
            if node.op != ir.AMOUNT and (node.block is None or node.block.loop_depth >= depth):
                self.saving += self._price(node, node.users, node is root)
                self.fewer_nodes += 1
        for draft in self.drafts:
            self.saving -= self._price(draft, root.users if draft is result else _NO_USERS, False)
        if ops.is_compare(root.op):
            self.saving += self.prices.test(root, root.users)
        if ops.is_compare(result.op):
            self.saving -= self.prices.test(result, root.users)
        if self.prices.fusing:
            self.saving += fusion.gain(self.prices, root, result, self.drafts, self.dying)
        return True

    def _collect(self, node: Node) -> None:
        if node.number != DRAFT:
            if node.block is not None and not _has(self.reused, node):
                self.reused.append(node)
        elif not _has(self.drafts, node):
            for arg in node.args:
                self._collect(arg)
            self.drafts.append(node)

    def _find_dying(self) -> None:
        dying = self.dying = dying_nodes(self.matched, self.reused)
        self.survivors = 0
        for node in self.matched:
            if node.op != ir.AMOUNT and not _has(dying, node) and not self._is_kept(node):
                self.survivors += 1

    def _is_kept(self, node: Node) -> bool:
        """Whether the replacement itself needs a matched node."""
        pending = self.reused[:]
        while pending:
            kept = pending.pop()
            if kept is node:
                return True
            if _has(self.matched, kept):
                pending.extend(kept.args)
        return False

    def _allows(self, node: Node) -> bool:
        op, width = node.op, node.width
        if (op == ops.FSHL or op == ops.FSHR) and not self.funnels:
            return False
        if not self.lowered:
            return True
        costs, args = self.prices.costs, node.args
        if op == SELECT or (op == ZEXT and args[0].width == 1):
            if not ops.is_compare(args[0].op) or (op == ZEXT and width != costs.word):
                return False
            args = args[1:]
        for arg in args:
            if arg.width not in costs.widths:
                return False
        if ops.is_compare(op):
            width = args[0].width
        if ops.is_float(op):
            return costs.native(op, width)
        if ops.is_resize_or_concat(op):
            return width in costs.widths
        return width == costs.word or (width in costs.widths and costs.native(op, width))

    def _price(self, node: Node, users: list[Node], is_root: bool) -> int:
        prices, op = self.prices, node.op
        price = prices.node(node, users, self.root if node.number == DRAFT else node)
        if ops.is_product_or_quotient(op) and not is_root and node.args[1].op == CONST:
            price = min(price, self._expanded(op, node.args[1]))
        return price

    def _expanded(self, op: int, constant: Node) -> int:
        """About what a product or quotient by a constant will cost once it has had its turn."""
        width, value = constant.width, constant.value
        step = self.prices.operation(ADD, width, False) + self.prices.operation(
            ops.SHL, width, True
        )
        if op == MUL:
            digits = ((3 * value ^ value) >> 1 & mask(width)).bit_count()
            return max(step * digits - 1, 1)
        return self.prices.operation(ops.MULHU, width, False) + 2 * step

    def pays(self, simpler: bool, own: bool) -> bool:
        """Whether the replacement just weighed is better: cheaper, or else smaller or simpler."""
        if not self.drafts:
            return True
        if self.saving:
            return self.saving > 0
        if not own and self._expansions(self.drafts) != self._expansions(self.dying):
            return self._expansions(self.drafts) < self._expansions(self.dying)
        if self.fewer_nodes:
            return self.fewer_nodes > 0
        return (simpler or own) and not self._lengthens_lives()

    def _expansions(self, nodes: list[Node]) -> int:
        count = 0
        for node in nodes:
            if is_optional(node.op) and not self.prices.costs.native(node.op, node.width):
                count += 1
        return count

    def _lengthens_lives(self) -> bool:
        """Whether reaching past a survivor holds more registers, or a stepped value's old self."""
        if not self.survivors:
            return False
        for node in self.dying:
            for arg in node.args:
                if _has(self.matched, arg) and not _has(self.dying, arg) and _feeds_phi(arg):
                    return True
        return len(self.reused) > 1

    def commit(self, result: Node, created: list[Node]) -> Node:
        """Make the drafts under a result real, listing them with operands first."""
        if result.number != DRAFT:
            if result.flags and _has(self.shared, result):
                result.flags = 0  # they were facts about its earlier uses only
            return result
        for arg in result.args:
            self.commit(arg, created)
            if arg.block is not None:
                arg.users.append(result)
        result.number = self.function.node_count
        self.function.node_count += 1
        created.append(result)
        return result


def dying_nodes(matched: list[Node], reused: list[Node]) -> list[Node]:
    """The root, which is first among the matched, and those of them that only the dying use."""
    dying = [matched[0]]
    position = 0
    while position < len(dying):
        for arg in dying[position].args:
            if _has(matched, arg) and not _has(dying, arg) and not _has(reused, arg):
                if _count_uses(dying, arg) == len(arg.users):
                    dying.append(arg)
        position += 1
    return dying


def _has(nodes: list[Node], node: Node) -> bool:
    for other in nodes:
        if other is node:
            return True
    return False


def _count_uses(users: list[Node], node: Node) -> int:
    count = 0
    for user in users:
        for arg in user.args:
            if arg is node:
                count += 1
    return count


def _feeds_phi(node: Node) -> bool:
    users = node.users
    for position in range(min(len(users), _SEARCHED_USERS)):
        if users[position].op == ir.PHI:
            return True
    return False
