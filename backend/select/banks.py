"""Choose, on a machine with lanes, the unit that computes each node.

A value is *divergent* if it may differ from lane to lane. It is *scalar* if it is not, the scalar
unit has its operands, and that unit does the operation about as well. A uniform value that is not
scalar stays in vector registers, as does all that is made from it.

A divergent branch is refused, so all lanes take one path, and a phi is as uniform as its operands.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node
from backend.ir.walk import live_nodes
from backend.select.match import Match, Matcher
from backend.select.plan import DEPTH, IMPOSSIBLE, Planner, shape_of
from backend.select.scores import MARGIN, MOVE
from backend.select.sources import price_sources
from backend.target.context import Context
from backend.target.instr_info import InstrInfo
from backend.target.lemmas import holds
from isa.expr import ops
from isa.source import InputError, Location, error


class Banks:
    def __init__(self, function: Function, context: Context, unit: InstrInfo) -> None:
        self.function = function
        self.target_info = context.target_info
        self.matcher = Matcher(unit, function)  # the scalar unit's
        self.planner = Planner(unit)
        self.scalars: set[int] = set()
        self._vector_planner = Planner(context.instr_info)
        nodes = live_nodes(function)
        self._check(nodes)
        vector = _spread([node for node in nodes if not self._suits_scalar_unit(node)])
        self.scalars.update([node.number for node in nodes if node.number not in vector])

    def _check(self, nodes: list[Node]) -> None:
        divergent = _spread([node for node in nodes if self._diverges(node)])
        name, word = self.function.name, self.target_info.target.word
        for node in sorted(nodes, key=lambda node: node.order):
            if node.op == ir.BRANCH and node.number in divergent:
                raise self._refusal(
                    node,
                    f"divergent branch in '{name}': its condition may differ from lane to lane; "
                    "make the arguments that it depends on `inreg`, or use `select`",
                )
            for arg in node.args:
                if arg.op == ir.FRAME or node.op == ir.GET_STACK or node.op == ir.SET_STACK:
                    raise self._refusal(
                        node,
                        f"'{name}' needs the stack, for a variable or an argument in memory, and "
                        f"target '{self.target_info.target.name}' has no instruction "
                        "that reaches it",
                    )
            if ir.is_access(node):
                wanted = [
                    pattern.tree.args[0].width for pattern in self.target_info.patterns[node.op]
                ]
                if wanted and node.args[0].width == word and word not in wanted:
                    raise self._refusal(
                        node,
                        f"this pointer has {word} bits, and memory is reached only through "
                        f"{wanted[0]}; use `ptr addrspace(1)`",
                    )

    def _refusal(self, node: Node, message: str) -> InputError:
        return error(Location(self.function.where.file, node.order, 1), message)

    def _diverges(self, node: Node) -> bool:
        if node.op == ir.ARG:
            uniform = self.target_info.uniform.get(node.width)
            return not holds(uniform, self.function.registers[node.index])
        return node.op == ir.RESULT

    def _suits_scalar_unit(self, node: Node) -> bool:
        op, word = node.op, self.target_info.target.word
        if self._diverges(node) or node.width > word or (node.args and node.args[-1].width > word):
            return False
        if op == ir.ARG or op == ir.PHI or op == ir.AMOUNT or op == ir.BRANCH:
            return True
        if ir.is_effect(op):
            return op in (ops.LOAD, ir.SLOAD) and self.matcher.best(node) is not None
        if node.width == 1:
            return not ops.is_float(op) or bool(self.matcher.target_info.comparisons[op])
        operands: list[Node] = []
        shape = shape_of(self.matcher, node, operands)
        own = self.planner.plan(shape, DEPTH, False).cost
        if own <= MOVE + MARGIN or own >= IMPOSSIBLE:
            return own < IMPOSSIBLE
        # The vector unit may need a move for each uniform source but one.
        sources = len({operand.number for operand in operands if operand.block is not None})
        other = self._vector_planner.plan(shape, DEPTH, False).cost + MOVE * max(sources - 1, 0)
        return own < other + MARGIN

    def save_moves(self, vector: Matcher, match: Match, covered: dict[int, Match]) -> None:
        """A scalar that only has to be moved to a vector register may as well be computed there."""
        if match.condition is not None:
            self.save_moves(vector, match.condition, covered)
        pattern = match.pattern
        if pattern is None or match.constants < MOVE:
            return
        for node in match.inputs:
            if node.number not in self.scalars or node.number in covered or len(node.users) > 1:
                continue
            if not ops.in_language(node.op) or node.args[0].width == 1:
                continue
            before = price_sources(
                vector.instr_info, pattern, match.values, match.inputs, self.scalars
            )
            self.scalars.remove(node.number)
            after = price_sources(
                vector.instr_info, pattern, match.values, match.inputs, self.scalars
            )
            own = vector.best(node) if before - after > MARGIN else None
            if own is None or own.score + own.saved > MOVE + MARGIN:
                self.scalars.add(node.number)

    def adopt(self, root: Node, first: int, scalar: bool) -> None:
        """Place the nodes, numbered from `first`, that a scalar or vector node was expanded to."""
        if root.number < first or root.block is None:
            return
        for arg in root.args:
            self.adopt(arg, first, scalar)
        uniform = all(arg.block is None or arg.number in self.scalars for arg in root.args)
        if scalar or (uniform and self._suits_scalar_unit(root)):
            self.scalars.add(root.number)


def _spread(pending: list[Node]) -> set[int]:
    """Some nodes, and all that depend on them."""
    reached = {node.number for node in pending}
    while pending:
        for user in pending.pop().users:
            if user.number not in reached:
                reached.add(user.number)
                pending.append(user)
    return reached
