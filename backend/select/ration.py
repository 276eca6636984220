"""Limit how many searches one function spends on an operation that differs only in its constants.

A search takes a hundred times as long as a match, and generated code may have thousands of
constants. Past the ration, an operation that some pattern does tries only the rules that have won
for it so far. The count is the function's own, so the result never depends on what came before.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Node
from backend.select import scores
from backend.select.match import Match, Matcher
from backend.select.plan import DEPTH, Planner, shape_of
from backend.target.instr_info import InstrInfo
from backend.target.target_info import REWRITE, Plan
from isa.expr import Expr
from isa.expr.ops import CONST

_RATION: Final = 64  # different constants


class _Family:
    """The searches so far for shapes that differ only in their constants."""

    def __init__(self) -> None:
        self.shapes: set[Expr] = set()
        self.winners: set[str] = set()
        self.only_rules = True  # no helper or branch has won


def _without_values(shape: Expr) -> Expr:
    if shape.op == CONST:
        return Expr(CONST, shape.width, [])
    return Expr(shape.op, shape.width, [_without_values(arg) for arg in shape.args], shape.value)


class RationedPlanner(Planner):
    def __init__(self, instr_info: InstrInfo) -> None:
        super().__init__(instr_info)
        self._families: dict[tuple[Expr, bool], _Family] = {}
        self._spent: set[int] = set()  # the operations of which some family has had its ration

    def choose(
        self, matcher: Matcher, node: Node, depth: int, operands: list[Node]
    ) -> Match | Plan:
        if depth < 0 and node.op in self._spent:
            shape = shape_of(matcher, node, [])
            family = self._family(shape, matcher)
            if len(family.shapes) >= _RATION and family.only_rules and shape not in family.shapes:
                match = matcher.best(node)
                if match is not None:
                    shape_of(matcher, node, operands)
                    return self._by_winners(shape, family, match, matcher.in_loop)
        choice = super().choose(matcher, node, depth, operands)
        if depth < 0 and any(operand.op == CONST for operand in operands):
            self._note(matcher, node, choice)
        return choice

    def _family(self, shape: Expr, matcher: Matcher) -> _Family:
        return self._families.setdefault((_without_values(shape), matcher.in_loop), _Family())

    def _note(self, matcher: Matcher, node: Node, choice: Match | Plan) -> None:
        shape = shape_of(matcher, node, [])
        family = self._family(shape, matcher)
        family.shapes.add(shape)
        if isinstance(choice, Plan):
            family.winners.add(choice.name)
            family.only_rules = family.only_rules and choice.how == REWRITE
        if len(family.shapes) >= _RATION:
            self._spent.add(node.op)

    def _by_winners(
        self, shape: Expr, family: _Family, match: Match, in_loop: bool
    ) -> Match | Plan:
        best: Match | Plan = match
        least = match.score
        if match.constants and family.winners:
            for tree, name, where in self._rewrites(shape, DEPTH):
                if name in family.winners and tree != shape and self._is_lowered(tree):
                    cost = self.measure(tree, DEPTH - 1, in_loop, least) + scores.REWRITE_STEP
                    if cost < least:
                        plan = Plan(REWRITE, cost, tree)
                        plan.depth, plan.name, plan.where = DEPTH - 1, name, where
                        best, least = plan, cost
        return best
