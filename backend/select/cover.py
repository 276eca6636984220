"""Decide how each node that is needed will be computed.

Requires lowered IR. Works from the effects towards their operands. An operation with no good
pattern is expanded in place, and what it becomes is covered in turn.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import BRANCH, GLOBAL, Block, Function, Node, addresses
from backend.ir.memory_order import READ, may_pass, of_node
from backend.ir.walk import live_nodes
from backend.select import scores
from backend.select.banks import Banks
from backend.select.chains import form_chains
from backend.select.match import Match, Matcher, bare
from backend.select.pairs import use_pairs
from backend.select.plan import (
    IMPOSSIBLE,
    Planner,
    build,
    is_conditional,
    is_pair_operation,
    pair_inputs,
    shape_of,
)
from backend.select.ration import RationedPlanner
from backend.select.truths import as_select
from backend.target.constants import UNREACHABLE
from backend.target.context import Context
from backend.target.pattern import REGISTER
from backend.target.target_info import DIAMOND, HELPER, REWRITE, Plan
from isa.expr import ops, select, var, walk
from isa.expr.ops import CONST
from isa.model import Immediate
from isa.source import InputError, Location

BUILT_IN: Final = -1  # a `Match.how`: the emitter knows the operation itself
# A plan is priced without the node's surroundings, so two can each look better than the other.
_SETTLE_AFTER: Final = 8
_POINTER_VOTES: Final = 2  # an access outweighs the comparison that ends its loop
_MOST_GENERATIONS: Final = 100


class Cover:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.word = context.target.word
        self.matcher = Matcher(context.instr_info, function)
        self.planner: Planner = RationedPlanner(context.instr_info)
        unit = context.instr_info.scalar
        self.banks = None if unit is None else Banks(function, context, unit)
        if self.banks is not None:
            self.matcher.scalars, self.matcher.divergent = self.banks.scalars, self.banks.divergent
        self.matches: dict[int, Match] = {}  # by node
        self.pure: list[list[Node]] = [[] for _ in function.blocks]  # those needed, by block
        self.results: dict[int, list[Node]] = {}  # by call
        self.replaced: dict[int, Node] = {}
        self.providers: dict[int, Node] = {}  # by node: another whose instruction computes it too
        self.branches: dict[int, Node] = {}  # by select: the branch of its diamond
        self._branch_on: dict[tuple[int, int], Node] = {}
        self._depths: dict[int, int] = {}
        self._pending: list[Node] = []
        self._generations: dict[int, int] = {}  # by node: how many expansions led to it

    def run(self) -> None:
        chains = self.context.target_info.chains
        if chains is not None:
            form_chains(self.function, self.context.costs, chains)
        self._use_pairs()
        self._survey()
        if self.context.target_info.banks:
            self._expect_pointers()
        pending = self._pending
        for block in self.function.blocks:
            for node in block.effects:
                if ir.has_side_effect(node):
                    pending.append(node)
        while pending:
            node = self.current(pending.pop())
            if node.block is not None and node.number not in self.matches:
                self._cover(node, node.block)

    def _use_pairs(self) -> None:
        first, scalars = self.function.node_count, self.matcher.scalars
        use_pairs(self.function, self.context.costs, scalars)
        if (
            scalars
            and self.function.node_count > first
            and 2 * self.word in self.context.target_info.uniform
        ):
            for node in live_nodes(self.function):
                if node.number >= first and node.op == ops.CONCAT:
                    if all(arg.block is None or arg.number in scalars for arg in node.args):
                        scalars.add(node.number)

    def current(self, node: Node) -> Node:
        """What computes a node's value, now that some were expanded."""
        node = bare(node)
        while node.op == ir.DEAD:
            node = bare(self.replaced[node.number])
        return node

    def _survey(self) -> None:
        """Find how far each load may move, and which globals are best reached from one base."""
        places: dict[str, dict[int, Node]] = {}
        anchors = self.context.anchors
        for block in self.function.blocks:
            barrier = block.effects[-1]
            for node in reversed(block.effects):
                if ir.is_access(node):
                    address = node.args[0]
                    if address.op == GLOBAL:
                        anchor, start = anchors.get(address.name, (address.name, 0))
                        places.setdefault(anchor, {})[start + address.value] = address
                if of_node(node) == READ:
                    self.matcher.barriers[node.number] = barrier
                elif not may_pass(READ, of_node(node)):
                    barrier = node
        reach = min((high for _, high in self.context.costs.offsets.values()), default=0)
        for group in [] if self.context.costs.chains else places.values():  # bases are scarce
            offsets = sorted(group)
            while offsets:
                near = [offset for offset in offsets[: reach + 1] if offset - offsets[0] <= reach]
                if len(near) > 1:
                    for offset in near:
                        self.matcher.bases[group[offset].number] = (
                            group[near[0]],
                            offset - near[0],
                        )
                offsets = offsets[len(near) :]

    def _accept(self, node: Node, block: Block, match: Match) -> None:
        self.matches[node.number] = match
        self._pending.extend(match.inputs)
        if self.context.target_info.banks:
            self._note_banks(match)
        if not ir.is_effect(node.op) and not ir.is_incoming(node.op):
            self.pure[block.index].append(node)
        if match.others is not None:
            for _, other in match.others:
                self.providers[other.number] = node
        if match.condition is not None:
            self._pending.extend(match.condition.inputs)
            for _, other in match.condition.others or []:
                self.providers[other.number] = node

    def _expect_pointers(self) -> None:
        """A loop's pointer is stepped before its accesses are covered, so it is told now."""
        target_info = self.context.target_info
        bases = [one for lemma in target_info.lemmas.loads for one in lemma.first.classes]
        bank = target_info.bank_of(bases[0] if bases else None)
        accesses = [n for block in self.function.blocks for n in block.effects if ir.is_access(n)]
        for node in accesses if bank is not None else []:
            base = addresses.split_sum(node.args[0])[0]
            for arg in base.args if base.op == ir.PHI else []:
                self.matcher.wanted.setdefault(arg.number, []).extend([bank] * _POINTER_VOTES)

    def _note_banks(self, match: Match) -> None:
        pattern, target_info = match.pattern, self.context.target_info
        if pattern is not None:
            taken = [leaf for leaf in pattern.leaves if leaf.kind == REGISTER]
            for position, arg in enumerate(match.inputs):
                bank = target_info.bank_of(taken[position].registers)
                self.matcher.wanted.setdefault(arg.number, []).append(bank)
        if match.condition is not None:
            self._note_banks(match.condition)

    def _is_slot_access(self, node: Node) -> bool:
        """Whether a word of the frame is best left to the search, which knows the instructions
        that name the stack pointer."""
        whole = ir.is_access(node) and node.bits == self.word and node.args[0].op == ir.FRAME
        return whole and self.context.costs.slots_by_search

    def _built_in(self, node: Node, block: Block, inputs: list[Node], how: int = BUILT_IN) -> Match:
        match = Match(None, [], inputs)
        match.how = how
        self._accept(node, block, match)
        return match

    def _cover(self, node: Node, block: Block) -> None:
        op, matcher = node.op, self.matcher
        ballot = matcher.ballot(node.args[0]) if op == ir.BALLOT else None
        if ballot is not None:
            self._accept(node, block, ballot)
            return
        if op == ir.CHAIN or (op == BRANCH and node.args[0].op == ir.CHAIN):
            match = matcher.best(node) if op == BRANCH else matcher.chain(node)
            assert match is not None
            self._accept(node, block, match)
            return
        if op == ops.SELECT and node.args[0].op == ir.CHAIN:
            self._diamond(node, block)
            return
        if not ir.is_computed(op) and not ir.is_access(node) and op != BRANCH:
            if op == ir.RESULT:
                self.results.setdefault(node.args[0].number, []).append(node)
            self._built_in(node, block, node.args)
            return
        if self._is_slot_access(node):
            self._built_in(node, block, node.args[1:])
            return
        planner, banks = self.planner, self.banks
        if banks is not None and node.number in banks.scalars:
            matcher, planner = banks.matcher, banks.planner
        matcher.in_loop = block.loop_depth > 0 and self.context.optimize
        if is_pair_operation(node, self.word):
            match = matcher.best(node)
            if match is not None and match.score < scores.FREE:
                self._accept(node, block, match)
            else:
                self._built_in(node, block, pair_inputs(node, self.word))
            return
        if is_conditional(op, node.args[0].op) and node.args[0].op == CONST:
            values = [self.function.const(n, self.word) for n in (node.args[0].value, 0)]
            ir.set_operand(node, 0, self.function.new(ops.NE, 1, values, block, node.order))
        if op == ops.SELECT and self.banks is not None and self._split_select(node, block):
            return
        operands: list[Node] = []
        if (op == ops.XOR or op == ops.OR) and node.number not in self._generations:
            plan = as_select(self.matcher, node, operands)
            if plan is not None:
                self._expand(node, block, plan, operands)
                return
        choice = planner.choose(matcher, node, self._depths.get(node.number, -1), operands)
        if isinstance(choice, Plan) and self._generations.get(node.number, 0) >= _SETTLE_AFTER:
            if op == ops.SELECT and self.banks is None and choice.how == REWRITE:
                choice = Plan(DIAMOND, choice.cost)  # its rewrites may lead back to a select
            choice = matcher.best(node) or choice
        if isinstance(choice, Match):
            if banks is not None and planner is self.planner:
                banks.save_moves(matcher, choice, self.matches)
            self._accept(node, block, choice)
        elif planner is not self.planner and choice.how != REWRITE:
            self.matcher.scalars.remove(node.number)  # its users get it back from a vector register
            self._pending.append(node)
        elif choice.cost >= IMPOSSIBLE or (
            choice.how == HELPER and choice.name == self.function.name
        ):
            raise self._impossible(node)
        elif choice.how == HELPER:
            self._built_in(node, block, node.args.copy(), HELPER).name = choice.name
        elif choice.how == DIAMOND:
            self._diamond(node, block)
        else:
            assert choice.how == REWRITE
            self._expand(node, block, choice, operands)

    def _split_select(self, node: Node, block: Block) -> bool:
        """Without branches, a select on two comparisons is cheapest as two selects."""
        test = node.args[0]
        if not ops.is_equality(test.op) or test.args[1].op != CONST or test.args[1].value:
            return False
        logic, match = test.args[0], self.matcher.best(node)
        if logic.op not in (ops.AND, ops.OR) or len(logic.users) > 1 or len(test.users) > 1:
            return False
        if any(arg.op != ops.ZEXT or arg.args[0].width != 1 for arg in logic.args):
            return False
        setter = None if match is None else match.condition
        if setter is not None and setter.saved > scores.TWO_INSTRUCTIONS:
            return False  # one instruction makes both
        p, q, a, b = var(0, 1), var(1, 1), var(2, node.width), var(3, node.width)
        inner = select(q, a, b)
        tree = select(p, a, inner) if logic.op == ops.OR else select(p, inner, b)
        arms = node.args[1:] if test.op == ops.NE else [node.args[2], node.args[1]]
        plan = Plan(REWRITE, 0, tree)
        plan.depth = -1
        self._expand(node, block, plan, [arg.args[0] for arg in logic.args] + arms)
        return True

    def _diamond(self, node: Node, block: Block) -> None:
        key = (node.args[0].number, block.index)
        branch = self._branch_on.get(key)
        if branch is None:
            branch = self.function.new(BRANCH, 0, node.args[:1], block, node.order)
            self._branch_on[key] = branch
            if self.banks is not None:
                self.banks.place_branch(branch, node)
            self._pending.append(branch)
        self.branches[node.number] = branch
        self._built_in(node, block, node.args[1:], DIAMOND)

    def _expand(self, node: Node, block: Block, plan: Plan, operands: list[Node]) -> None:
        function, tree, first = self.function, plan.tree, self.function.node_count
        generation = self._generations[node.number] = self._generations.get(node.number, 0) + 1
        assert tree is not None and generation < _MOST_GENERATIONS, "expansions do not end"
        if self.context.fired is not None and plan.where is not None:
            self.context.fired.append((plan.name, plan.where))
        self.context.count("select.expansions")
        scalar = node.number in self.matcher.scalars
        if node.op == BRANCH:
            old = node.args[0]
            ir.set_operand(node, 0, build(function, tree.args[0], operands, block, node.order))
            self._release(old)
            new = node.args[0]
            self._depths[node.number] = plan.depth
            self._pending.append(node)
        else:
            node.op = ir.DEAD
            for arg in node.args:
                if arg.block is not None:
                    arg.users.remove(node)
            self._release(node.args[0])
            new = self.replaced[node.number] = build(function, tree, operands, block, node.order)
            if self.context.fired is not None:
                self.context.replacements.append((node.number, new.number))
            ir.replace_uses(node, new)
            self._pending.append(new)
        if self.banks is not None:
            self.banks.adopt(new, first, scalar)
        for number in range(first, function.node_count):
            self._depths[number], self._generations[number] = plan.depth, generation

    def _release(self, compare: Node) -> None:
        """An unused comparison no longer counts as a use of its operands."""
        if compare.width == 1 and compare.block is not None and not compare.users:
            for arg in compare.args:
                if arg.block is not None and compare in arg.users:
                    arg.users.remove(compare)

    def _impossible(self, node: Node) -> InputError:
        shape, target_info = shape_of(self.matcher, node, []), self.context.target_info
        where = Location(self.function.where.file, node.order, 1)
        constants = self.context.instr_info.constants
        for part in walk(shape):
            if part.op == CONST and part.width == self.word:
                if constants.cost(target_info.word_class(), Immediate(part.value)) >= UNREACHABLE:
                    number = ops.signed(part.value, part.width)
                    return target_info.lacks(
                        f"no way to put the constant {number} in a register", where
                    )
        what = ir.NAMES[node.op] + (f" of {node.bits or node.width} bits" if node.width else "")
        if is_conditional(node.op, shape.args[0].op):
            what += f" on '{ops.NAMES[shape.args[0].op]}'"
        if ir.is_access(node) and target_info.target.lanes is not None:
            space = target_info.target.spaces[node.space].name
            what += f" in {space}, through a pointer of {node.args[0].width} bits"
        hint = "`isaforge check` says what would mend it"
        return self.context.target_info.lacks(
            f"no way to do '{what}' in '{self.function.name}'; {hint}", where
        )
