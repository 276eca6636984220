"""Do logic on divergent comparisons as logic on their lane masks, in the scalar unit.

Lowered IR has each comparison as 0 or 1 in a word. Where such words are combined and then tested,
each becomes a BALLOT, and the test reads the lane's own bit of the result.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node, cfg
from backend.ir.walk import live_nodes
from backend.select.match import Matcher
from isa.expr import ops


def _is_truth(node: Node) -> bool:
    return node.op == ops.ZEXT and node.args[0].width == 1


def _is_test(node: Node) -> bool:
    return ops.is_equality(node.op) and node.args[1].op == ops.CONST and not node.args[1].value


class _Rewriter:
    def __init__(
        self, function: Function, matcher: Matcher, divergent: set[int], bits: int
    ) -> None:
        self.function = function
        self.matcher = matcher
        self.divergent = divergent
        self.bits = bits
        self.ballots: dict[int, int] = {}  # by word that can be a mask: its comparisons
        self.masks: dict[int, Node] = {}  # by word
        self.made: list[Node] = []

    def run(self) -> None:
        nodes = live_nodes(self.function)
        for node in nodes:
            count = self._count(node) if node.width == self.matcher.target_info.target.word else 0
            if count:
                self.ballots[node.number] = count
        for node in reversed(nodes):
            if self.ballots.get(node.number, 0) > 1 and node.number in self.divergent:
                if not self._is_two_selects(node):
                    self._rewrite_users(node)

    def _count(self, node: Node) -> int:
        if _is_truth(node):
            return int(self.matcher.ballot(node.args[0]) is not None)
        if not ops.is_bitwise(node.op):
            return 0
        a, b = node.args
        if b.op == ops.CONST:
            return self.ballots.get(a.number, 0) if (node.op, b.value) == (ops.XOR, 1) else 0
        if a.number not in self.ballots or b.number not in self.ballots:
            return 0
        if _is_truth(a) and _is_truth(b) and ir.same_operands(a.args[0], b.args[0].args):
            return 0  # one instruction may well make both
        return self.ballots[a.number] + self.ballots[b.number]

    def _is_two_selects(self, node: Node) -> bool:
        """Those cost no more, and `Cover` makes them."""
        if node.op == ops.XOR or len(node.users) != 1 or not all(map(_is_truth, node.args)):
            return False
        test = node.users[0]
        return _is_test(test) and [user.op for user in test.users] == [ops.SELECT]

    def _new(self, op: int, width: int, args: list[Node], near: Node) -> Node:
        return self.function.new(op, width, args, near.block, near.order)

    def _mask(self, root: Node) -> Node:
        pending = [root]
        while pending:
            node = pending[-1]
            words = [] if _is_truth(node) else [arg for arg in node.args if arg.op != ops.CONST]
            missing = [word for word in words if word.number not in self.masks]
            pending += missing
            if not missing and pending.pop().number not in self.masks:
                args = [self.masks[word.number] for word in words] or node.args.copy()
                args += [self.function.const(-1, self.bits)] if len(words) == 1 else []
                op = node.op if words else ir.BALLOT
                self.masks[node.number] = self._new(op, self.bits, args, node)
                self.made.append(self.masks[node.number])
        return self.masks[root.number]

    def _bit(self, word: Node, near: Node) -> Node:
        bit = self._new(ir.LANE_BIT, 1, [self._mask(word)], near)
        self.divergent.add(bit.number)
        return bit

    def _as_word(self, word: Node, near: Node, negated: bool) -> Node:
        arms = [self.function.const(value, word.width) for value in (1 - negated, int(negated))]
        value = self._new(ops.SELECT, word.width, [self._bit(word, near), *arms], near)
        self.divergent.add(value.number)
        return value

    def _rewrite_users(self, word: Node) -> None:
        value: Node | None = None
        for user in word.users.copy():
            if _is_test(user):
                for reader in user.users.copy():
                    self._rewrite_reader(word, reader, user.op == ops.EQ)
                ir.discard(user)
            elif user.op != ir.DEAD:
                value = value or self._as_word(word, word, False)
                ir.set_operand(user, user.args.index(word), value)
        ir.discard(word)

    def _rewrite_reader(self, word: Node, reader: Node, negated: bool) -> None:
        if reader.op == ops.ZEXT:
            ir.replace_uses(reader, self._as_word(word, reader, negated))
            ir.remove(reader)
        elif reader.width <= word.width:
            ir.set_operand(reader, 0, self._bit(word, reader))
            if negated and reader.op == ops.SELECT:
                reader.args[1], reader.args[2] = reader.args[2], reader.args[1]
            elif negated and reader.block is not None:
                cfg.swap_successors(reader.block)


def use_lane_masks(function: Function, matcher: Matcher, divergent: set[int]) -> list[Node]:
    """Gives the nodes that are masks. Adds to `divergent` the other nodes that it makes."""
    info = matcher.target_info.masks
    if info is None or info.lack() or info.registers.bits not in matcher.target_info.uniform:
        return []
    rewriter = _Rewriter(function, matcher, divergent, info.registers.bits)
    rewriter.run()
    return rewriter.made
