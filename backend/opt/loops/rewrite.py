"""Give a loop the induction variables that were chosen for it, and remove its old ones.

A use after a variable's step reads the stepped value, so the two values are never live together
and share a register.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Node
from backend.opt.loops.induction import ADDRESS, AFTER, TEST, Induction
from backend.opt.loops.linear import is_zero, scaling
from backend.opt.loops.strength_reduction import Candidate, Formula, Recipe, Solution
from isa.expr.ops import ADD, SUB


def rewrite(induction: Induction, solution: Solution) -> None:
    writer = _Writer(induction)
    replaced: list[Node] = []
    for formula in solution.formulas:
        for recipe in formula.recipes:
            user = recipe.use.user
            if recipe.use.kind == TEST:
                replaced.extend(user.args)
                ir.set_operand(user, 0, writer.variable(formula.candidate, recipe.late))
                ir.set_operand(user, 1, induction.algebra.build(recipe.rest))
                user.op, user.order = recipe.use.op, recipe.use.order
            else:
                replaced.append(user.args[recipe.use.position])
                ir.set_operand(user, recipe.use.position, writer.value(formula, recipe))
    for node in replaced:
        ir.discard(node)
    for phi in induction.variables:
        if phi.op != ir.DEAD:
            ir.remove(phi)
    for node in induction.members:
        ir.discard(node)


class _Writer:
    def __init__(self, induction: Induction) -> None:
        self.nest = induction.nest
        self.function = induction.nest.function
        self.algebra = induction.algebra
        self.word = induction.costs.word
        self.variables: dict[Candidate, tuple[Node, Node]] = {}
        self.made: dict[tuple[int, int, int, int], Node] = {}

    def variable(self, candidate: Candidate, late: bool) -> Node:
        if candidate not in self.variables:
            loop, build = self.nest.loop, self.algebra.build
            header = loop.header
            phi = self.function.new(ir.PHI, self.word, [], header, header.effects[0].order)
            header.phis.append(phi)
            order = candidate.order if candidate.access is None else candidate.access.order
            operands = [phi, build(candidate.step)]
            stepped = self.function.new(ADD, self.word, operands, candidate.block, order)
            self.nest.fill(candidate.block)
            for pred in header.preds:
                ir.add_operand(phi, build(candidate.base) if pred is loop.preheader else stepped)
            self.variables[candidate] = (phi, stepped)
        early, stepped = self.variables[candidate]
        return stepped if late else early

    def value(self, formula: Formula, recipe: Recipe) -> Node:
        use, ratio, function = recipe.use, formula.ratio, self.function
        block, order = use.block, use.order
        if use.kind == AFTER:
            order = 0  # as soon as possible, which frees the variable's register
        if not ratio:
            return self.algebra.build(self.algebra.shifted(recipe.rest, recipe.offset))
        node = self.variable(formula.candidate, recipe.late)
        subtracts = ratio == -1 or (ratio < 0 and not is_zero(recipe.rest))
        if abs(ratio) != 1:
            op, operand = scaling(-ratio if subtracts else ratio)
            node = self._shared(op, node, function.const(operand, self.word), block, order)
        if subtracts:
            node = self._shared(SUB, self.algebra.build(recipe.rest), node, block, order)
        elif not is_zero(recipe.rest):
            rest = self.algebra.build(recipe.rest)
            a, b = (rest, node) if recipe.rest.key else (node, rest)
            node = self._shared(ADD, a, b, block, order)
        if not recipe.offset:
            return node
        offset = function.const(recipe.offset, self.word)
        if use.kind == ADDRESS:
            return function.new(ADD, self.word, [node, offset], use.user.block, use.user.order)
        return self._shared(ADD, node, offset, block, order)

    def _shared(self, op: int, a: Node, b: Node, block: Block, order: int) -> Node:
        """One node for all of the loop, moved up as far as its uses need; one for each exit."""
        nest = self.nest
        key = (op, a.number, b.number, -1 if nest.holds(block) else block.index)
        node = self.made.get(key)
        if node is None:
            node = self.made[key] = self.function.new(op, self.word, [a, b], block, order)
            nest.fill(block)
        elif node.block is block:
            node.order = min(node.order, order)
        elif node.block is not None and not nest.dominates(node.block, block):
            above = nest.own_block(nest.common_dominator(node.block, block))
            node.block, node.order = above, order if above is block else above.effects[-1].order
            nest.fill(above)
        return node
