"""What a replacement changes in the operations that vanish into their users.

A shift, a complement or a product costs nothing if each of its users has an instruction that does
it on the way. A replacement can end that for a node that it does not even touch, by giving it one
user that cannot.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Node
from backend.opt.combine.prices import Prices
from backend.target.costs import MOST_ABSORBERS
from isa.expr import ops

_NO_USERS: Final[list[Node]] = []


class View:
    """The code as it would be if `result` stood for `root`. With no drafts or dying, as it is."""

    def __init__(
        self, prices: Prices, root: Node, result: Node, drafts: list[Node], dying: list[Node]
    ) -> None:
        self.prices = prices
        self.root = root
        self.result = result
        self.drafts = drafts
        self.dying = dying

    def _users(self, node: Node) -> list[Node]:
        if not self.dying or len(node.users) > MOST_ABSORBERS + len(self.dying):
            return node.users
        users = [user for user in node.users if user not in self.dying]
        for draft in self.drafts:
            for arg in draft.args:
                if arg is node:
                    users.append(draft)
        return users + self.root.users if node is self.result else users

    def _absorbed(self, user: Node) -> Node | None:
        """Of two operands that it could absorb, a user takes the one that is less shared."""
        if len(user.args) != 2 or not ops.in_language(user.op):
            return None
        first = self.result if user.args[0] is self.root else user.args[0]
        second = self.result if user.args[1] is self.root else user.args[1]
        takes_second = self.prices.absorbs(user.op, second, first)
        if not ops.commutes(user.op) or not self.prices.absorbs(user.op, first, second):
            return second if takes_second else None
        if takes_second and len(self._users(second)) <= len(self._users(first)):
            return second
        return first

    def saved(self, node: Node) -> int:
        users = self._users(node)
        if not users or len(users) > (MOST_ABSORBERS if node.args[1].op == ops.CONST else 1):
            return 0
        for user in users:
            if self._absorbed(user) is not node:
                return 0
        return self.prices.node(node, _NO_USERS, node)


def gain(prices: Prices, root: Node, result: Node, drafts: list[Node], dying: list[Node]) -> int:
    """In instructions. `dying` holds the root."""
    near: list[Node] = []
    for node in dying + drafts + root.users[:MOST_ABSORBERS]:
        if len(node.args) <= 2:
            for arg in node.args:
                if prices.may_fuse(arg) and arg not in near:
                    near.append(arg)
    if prices.may_fuse(result) and result not in near:
        near.append(result)
    if not near:
        return 0
    before = View(prices, root, root, _NO_USERS, _NO_USERS)
    after = View(prices, root, result, drafts, dying)
    total = 0
    for node in near:
        total += (0 if node in dying else after.saved(node)) - before.saved(node)
    return total
