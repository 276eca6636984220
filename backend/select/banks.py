"""Choose, on a machine with lanes, the unit that computes each node.

A value is *divergent* if it may differ from lane to lane. It is *scalar* if it is not, the scalar
unit has its operands, and that unit does the operation about as well. A uniform value that is not
scalar stays in vector registers, as does all that is made from it.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Function, Node
from backend.ir.memory_order import READ, may_pass, of_node
from backend.ir.walk import live_nodes
from backend.select.divergence import find_divergence, gives_uniform
from backend.select.lane_masks import use_lane_masks
from backend.select.match import Match, Matcher
from backend.select.plan import (
    DEPTH,
    IMPOSSIBLE,
    Planner,
    is_high_half,
    is_pair_operation,
    shape_of,
)
from backend.select.scores import MARGIN, MOVE
from backend.select.sources import price_sources
from backend.target.context import Context
from backend.target.instr_info import InstrInfo
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.source import Location, error


class Banks:
    def __init__(self, function: Function, context: Context, unit: InstrInfo) -> None:
        self.function = function
        self.target_info = context.target_info
        self.matcher = Matcher(unit, function)  # the scalar unit's
        self.planner = Planner(unit)
        self.divergent = find_divergence(function, context.target_info).divergent
        self._vector_planner = Planner(context.instr_info)
        self._unwritten = _unwritten_loads(function, self.target_info)
        masks = use_lane_masks(function, Matcher(context.instr_info, function), self.divergent)
        nodes = live_nodes(function)
        settled = {node.number for node in nodes if gives_uniform(node, self.target_info)}
        settled.update([node.number for node in masks])
        free = [node for node in nodes if node.number not in settled]
        vector = _spread([node for node in free if not self._suits_scalar_unit(node)], settled)
        self.scalars = {node.number for node in nodes if node.number not in vector}
        if not context.instr_info.can_spill(self.target_info.word_class()):
            self._refuse_stack(nodes)

    def _refuse_stack(self, nodes: list[Node]) -> None:
        for node in sorted(nodes, key=lambda node: node.order):
            if node.op in (ir.GET_STACK, ir.SET_STACK) or any(a.op == ir.FRAME for a in node.args):
                raise error(
                    Location(self.function.where.file, node.order, 1),
                    f"'{self.function.name}' needs the stack, for a variable or an argument in "
                    f"memory, and target '{self.target_info.target.name}' has no instruction "
                    "that reaches it",
                )

    def place_branch(self, branch: Node, select: Node) -> None:
        """The branch by which a select is done."""
        (self.scalars if select.number in self.scalars else self.divergent).add(branch.number)

    def _suits_scalar_unit(self, node: Node) -> bool:
        op, word, held = node.op, self.target_info.target.word, self.target_info.uniform
        if node.number in self.divergent:
            return False
        if any(one.width > word and one.width not in held for one in [node, *node.args]):
            return False
        if op in (ir.ARG, ir.PHI, ir.AMOUNT, ir.BRANCH, ir.GET_STACK):
            return True
        if ir.is_effect(op):
            whole = 8 * node.align >= min(node.bits, word)
            return node.number in self._unwritten and whole and self.matcher.best(node) is not None
        if node.width == 1:
            return not ops.is_float(op) or bool(self.matcher.target_info.comparisons[op])
        if is_pair_operation(node, word) and node.width > word and _is_only_stored(node):
            return False  # each half needs a move anyway, and may as well go straight to its place
        if is_pair_operation(node, word) or all(is_high_half(user, word) for user in node.users):
            return True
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


def _is_only_stored(node: Node) -> bool:
    return all(user.op == ir.STORE and user.args[0] is not node for user in node.users)


def _unwritten_loads(function: Function, target_info: TargetInfo) -> set[int]:
    """The loads that need not see what the wave has stored, which a scalar unit's cache may miss:
    those of constants, and in a kernel those that nothing which may write comes before."""
    written: set[Block] = set()  # on some way to their starts
    writes = {n for block in function.blocks for n in block.effects if _may_write(n, target_info)}
    pending = [block for block in function.blocks if not writes.isdisjoint(block.effects)]
    while pending:
        for succ in pending.pop().succs:
            if succ not in written:
                written.add(succ)
                pending.append(succ)
    found: set[int] = set()
    for block in function.blocks:
        clean = function.kernel is not None and block not in written
        for node in block.effects:
            clean = clean and node not in writes
            if ir.is_load(node.op) and (clean or node.flags & ir.INVARIANT):
                found.add(node.number)
    return found


def _may_write(node: Node, target_info: TargetInfo) -> bool:
    if node.op == ir.INTRINSIC:
        lines = (
            [] if node.name not in target_info.snippets else target_info.snippets[node.name].lines
        )
        return any(desc.stores or desc.side_effects for desc, _ in lines)
    if node.asm is not None and node.asm.text and node.asm.text == target_info.abi.address:
        return False
    return not may_pass(READ, of_node(node))


def _spread(pending: list[Node], settled: set[int]) -> set[int]:
    """Some nodes, and all that depend on them other than through the settled ones."""
    reached = {node.number for node in pending}
    while pending:
        for user in pending.pop().users:
            if user.number not in reached and user.number not in settled:
                reached.add(user.number)
                pending.append(user)
    return reached
