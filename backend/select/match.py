"""Find the best pattern for a node.

A match is scored by what it costs, less what the nodes that it absorbs would have cost alone. A
node with other uses is absorbed only where that is free, and saves nothing. Matching has no effect
on the IR, but for making constants.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.ir import AMOUNT, FRAME, GLOBAL, SLOAD, Function, Node, addresses
from backend.ir.known_bits import KnownBits
from backend.ir.quiet import is_quiet
from backend.select import scores
from backend.select.chains import ADDRESS_WORD, ChainMatch, address_word
from backend.select.sources import price_sources
from backend.target.constants import extra_bytes
from backend.target.costs import MOST_ABSORBERS
from backend.target.instr_info import InstrInfo
from backend.target.lemmas import holds
from backend.target.pattern import CONDITION, IMMEDIATE, MOST_LEAVES, REGISTER, UNIT, Leaf, Pattern
from backend.target.target_info import DIRECT
from isa.expr import Expr, floats, ops
from isa.expr.ops import ADD, AND, CONST, LOAD, OR, VAR
from isa.model import Immediate, RegisterClass, Value
from isa.model.legality import meets_requirements

# The `index` of a GLOBAL that stands for a part of its address.
HIGH: Final = 1
LOW: Final = 2

_BYTE_MASK: Final = 0xFF  # known bits are asked about masks from this size up, and about counts
_SEARCHED_USERS: Final = 16  # a node with more is taken to feed a phi
_COPIED_ADDRESS: Final = 2  # instructions, for one that is made in another class
_FEW_USERS: Final = 2  # more are unlikely all to absorb a node
_NO_NODES: Final[list[Node]] = []
_NO_PATTERN: Final = Pattern()


class Match:
    """How one node is computed: by a pattern, or as `how` says."""

    def __init__(self, pattern: Pattern | None, values: list[Value], inputs: list[Node]) -> None:
        self.pattern = pattern
        self.values = values  # by slot, with the immediates filled in
        self.inputs = inputs  # for the REGISTER leaves, in order
        self.how = DIRECT
        self.name = ""
        self.score = 0
        self.saved = 0  # the part of the score that absorbed nodes took off
        self.constants = 0  # and the part that pays for constants in registers
        self.condition: Match | None = None
        self.loads = _NO_NODES  # absorbed
        self.others: list[tuple[int, Node]] | None = None  # nodes that it computes besides, by slot


def bare(node: Node) -> Node:
    while node.op == AMOUNT:
        node = node.args[0]
    return node


class Matcher:
    def __init__(self, instr_info: InstrInfo, function: Function) -> None:
        self.instr_info = instr_info
        self.target_info = instr_info.target_info
        self.function = function
        self.stack = function.leaf(ir.GET_STACK, instr_info.target_info.abi.stack.bits)
        self.bases: dict[int, tuple[Node, int]] = {}  # by GLOBAL: a shared base, and the offset
        self.barriers: dict[int, Node] = {}  # by load: the next effect that it may not pass
        self.in_loop = False
        self.scalars: set[int] = set()  # the nodes that are in another unit's uniform registers
        self.divergent: set[int] = set()
        self.wanted: dict[int, list[RegisterClass | None]] = {}  # by node: its users' banks so far
        self._known: KnownBits | None = None
        self._second: Matcher | None = None  # for questions in the middle of a match
        self._looks_ahead = True
        self._bound: list[Node | None] = [None] * MOST_LEAVES
        self._pattern = _NO_PATTERN
        self._leaves: list[Leaf] = []
        self._root = self.stack
        self._space = 0
        self._saved = 0
        self._loads = _NO_NODES
        self._with_leaves = _NO_NODES  # absorbed nodes with a constant or an address as an operand

    def known(self) -> KnownBits:
        if self._known is None:
            self._known = KnownBits(self.function)
        return self._known

    def in_range(self, count: Node) -> bool:
        """Whether a shift count is less than its width."""
        if count.op == AMOUNT:
            return True
        if count.op == CONST:
            return count.value < count.width
        return ops.mask(count.width) & ~self.known().zeros(count) < count.width

    def best(self, node: Node) -> Match | None:
        self._root = node
        patterns = self.target_info.patterns[node.op]
        if node.op == ir.BRANCH and node.number in self.divergent:
            patterns = self.target_info.diverging
        match = self._best(patterns, node, node.args, None)
        if match is None and ir.is_access(node):  # perhaps all that it has add an index
            address = node.args[0]
            indexed = Node(ADD, address.width, [address, self.function.const(0, address.width)], -1)
            indexed.block = node.block
            match = self._best(patterns, node, [indexed, *node.args[1:]], None)
        args = self._with_zero_index(node) if self.scalars and ir.is_access(node) else None
        other = None if args is None else self._best(patterns, node, args, None)
        if other is not None and all(one.number >= 0 for one in other.inputs):
            return other
        return match

    def votes(self, node: Node, bank: RegisterClass) -> int:
        """How many more of a node's users want it in a bank than elsewhere."""
        return sum(1 if one is bank else -1 for one in self.wanted.get(node.number, []))

    def _bank_bonus(self, pattern: Pattern, node: Node) -> int:
        """A pattern's cost has a copy out of its result's bank, which users there do not need."""
        own = self.target_info.bank_of(pattern.registers)
        for bank in self.target_info.banks:
            if self.votes(node, bank) > 0:
                return UNIT if own is bank else -UNIT
        return 0

    def _best(
        self, patterns: list[Pattern], node: Node, args: list[Node], reader: Pattern | None
    ) -> Match | None:
        best: Match | None = None
        bound = self._bound
        access = ir.is_access(node)
        for pattern in patterns:
            tree = pattern.tree
            if tree.width != node.width:
                continue
            if pattern.given and not self._is_given(pattern.given, node):
                continue
            if access and (tree.value != node.bits or pattern.space != node.space):
                continue
            self._space = pattern.space
            if reader is not None and reader.variants is not None:
                if pattern.test not in reader.variants:
                    continue
            self._leaves, self._saved, self._loads = pattern.leaves, 0, _NO_NODES
            self._pattern = pattern
            self._with_leaves = _NO_NODES
            for number in range(len(pattern.leaves)):
                bound[number] = None
            parts, fits = tree.args, True
            for position in range(len(parts)):
                if not self._match(parts[position], args[position], access and position == 0):
                    fits = False
                    break
            if fits:
                match = self._finish(pattern, node)
                if match is not None and (best is None or match.score < best.score):
                    best = match
        return best

    def _is_given(self, wanted: list[str], node: Node) -> bool:
        own = ir.UNSIGNED_ZEROS if node.flags & ir.NO_SIGNED_ZEROS else ""
        return all(one in (own, ir.ANY_NAN) or one in self.function.given for one in wanted)

    def _match(self, tree: Expr, node: Node, address: bool) -> bool:
        op = tree.op
        if tree.width != node.width:
            return False
        if op == VAR:
            node = bare(node)
            if (
                self._leaves[tree.value].kind == IMMEDIATE
                and node.op != CONST
                and node.op != GLOBAL
            ):
                return False
            earlier = self._bound[tree.value]
            self._bound[tree.value] = node
            return earlier is None or earlier is node
        if op == CONST:
            return node.op == CONST and node.value == tree.value
        if op == AMOUNT:
            return self.in_range(node) and self._match_count(tree.args[0], bare(node))
        if op == AND and tree.args[1].op == CONST and tree.args[0].op == VAR:
            return self._match_masked(tree, node)
        node = bare(node)
        if op == ops.ASHR and self._is_extended(tree, node):
            self._saved -= scores.SPELLED_OUT
            return self._match(tree.args[0].args[0], node, False)
        if op == ops.FMUL and _is_quieting(tree) and node is not self._root:
            if not (node.op == op and node.args[1].value == tree.args[1].value):
                # As with a mask, a product with 1 need not be in the IR if it would do nothing.
                return is_quiet(node) and self._match(tree.args[0], node, False)
        if node.op != op:
            if op != ADD:
                return False
            if address and (node.op == FRAME or node.op == GLOBAL):
                return self._match_address(tree, node)
            if node.op != OR or not node.flags & ir.DISJOINT:
                return False
        if op == LOAD or op == SLOAD:
            if node.bits != tree.value or node.space != self._space or not self._may_absorb(node):
                return False
            self._loads = [*self._loads, node]
            address = True
        elif not self._absorb(node, address):
            return False
        else:
            address = False
        saved = self._saved
        for position in range(len(tree.args)):
            if not self._match(tree.args[position], node.args[position], address):
                return False
        if len(node.users) > 1 and ops.is_bitwise(op) and not self._pattern.folds:
            if self.target_info.patterns[op]:  # it stays, and absorbs those itself
                self._saved = min(self._saved, saved + scores.SPELLED_OUT)
        return True

    def _match_count(self, tree: Expr, node: Node) -> bool:
        """A pair's shift count is a word, whether or not the IR shows it extended."""
        if tree.op == ops.ZEXT and node.op != ops.ZEXT:
            if node.op == CONST:
                return False
            root = self._root
            low = self.function.make(ops.TRUNC, tree.args[0].width, [node], root.block, root.order)
            return self._match(tree.args[0], low, False)
        return self._match(tree, node, False)

    def _match_masked(self, tree: Expr, node: Node) -> bool:
        """A mask that the instruction applies need not be in the IR, if it would do nothing."""
        wanted, inner = tree.args[1].value, bare(node)
        if inner.op == AND and inner.args[1].op == CONST and inner.args[1].value == wanted:
            self._saved += scores.SPELLED_OUT
            return self._absorb(inner, False) and self._match(tree.args[0], inner.args[0], False)
        counts = ops.is_shift_or_rotate(self._root.op) or wanted == node.width - 1
        if wanted & (wanted + 1) or not counts and wanted < _BYTE_MASK:
            return False
        if node.op == CONST:
            return node.value <= wanted and self._match(tree.args[0], node, False)
        if node.op != AMOUNT or wanted < node.width - 1:
            if node.block is None or self.known().zeros(node) | wanted != ops.mask(node.width):
                return False
        self._saved -= scores.SPELLED_OUT
        return self._match(tree.args[0], node, False)

    def _is_extended(self, tree: Expr, node: Node) -> bool:
        """Whether a factor already has the sign extension that the instruction would give it."""
        inner, count = tree.args
        if count.op != CONST or inner.op != ops.SHL or inner.args[1] != count:
            return False
        if inner.args[0].op != VAR or node is self._root:
            return False
        if node.op == ops.ASHR and node.args[0].op == ops.SHL:
            if node.args[1] is node.args[0].args[1] and node.args[1].value == count.value:
                return False  # better absorbed
        return self.known().sign_bits(node) > count.value

    def _match_address(self, tree: Expr, node: Node) -> bool:
        base, offset = tree.args[0], tree.args[1]
        if base.op != VAR or offset.op != VAR or self._leaves[offset.value].kind != IMMEDIATE:
            return False
        function, width, bound = self.function, node.width, self._bound
        if bound[base.value] is not None:
            return False
        if node.op == FRAME:
            bound[base.value], bound[offset.value] = self.stack, node
            return holds(self._leaves[base.value].registers, self.target_info.abi.stack)
        shared = self.bases.get(node.number)
        if shared is not None:
            bound[base.value], bound[offset.value] = shared[0], function.const(shared[1], width)
            return True
        if self.target_info.low_part is None:
            return False
        bound[base.value] = function.leaf(GLOBAL, width, node.name, HIGH, node.value)
        bound[offset.value] = function.leaf(GLOBAL, width, node.name, LOW, node.value)
        return True

    def _absorb(self, node: Node, address: bool) -> bool:
        if node.width == 1:
            return True
        own, block = node.block, self._root.block
        if own is None or block is None:
            return False
        if len(node.users) > 1 and ir.ANY_NAN in self._pattern.given:
            return False  # its other users might see another NaN
        near = own is block or own.loop_depth >= block.loop_depth
        if ops.is_bitwise(node.op) and not self.target_info.patterns[node.op]:
            self._saved += (
                scores.UNMATCHED
            )  # alone it would be expanded, perhaps into this very tree
        if self._looks_ahead and self._pattern.folds:
            if not address and node.number not in self.scalars:
                self._saved += self._lone_cost(node)
        elif self._looks_ahead and near and _has_leaf_operand(node):
            self._with_leaves = [*self._with_leaves, node]
        if len(node.users) == 1 and near:
            self._saved += scores.SHORT_INSTRUCTION
            if node.op == ops.ZEXT and node.args[0].width == 1 and self._pattern.folds:
                self._saved += scores.SHORT_INSTRUCTION  # alone, a comparison and a select
            else:
                self._saved += self._carry_cost(node)
            for arg in node.args:  # left alone, it might have absorbed an operand itself
                if len(arg.users) == 1 and self.target_info.costs.fuses(
                    node.op, arg.op, node.width
                ):
                    self._saved -= scores.LOST_FUSION
                    break
        elif address:
            # Where the sum is wanted anyway, using it frees the base sooner.
            offset = node.args[1].op == CONST
            folds = (offset or near) and (own is block or not _feeds_phi(node))
            self._saved += scores.LIVE_RANGE if folds else -scores.LIVE_RANGE
        elif own is block and self._pattern.folds and not _feeds_phi(node):
            # Its other users may well absorb it too.
            self._saved += scores.SHARED + UNIT // len(node.users)
        elif near and self._all_absorb(node):
            self._saved += scores.SHARED
        elif own is block and len(node.users) <= _FEW_USERS and not _feeds_phi(node):
            self._saved += scores.SHARED
        else:
            self._saved -= scores.LIVE_RANGE
        return True

    def _all_absorb(self, node: Node) -> bool:
        """Whether each user of a shift or a complement could do it on the way."""
        if len(node.users) > MOST_ABSORBERS or node.args[-1].op != CONST or node.op == ops.MUL:
            return False
        if node.args[0].op == ir.PHI and node.args[0].block is not node.block:
            return False  # its old value would outlive its step
        for user in node.users:
            if not self.target_info.costs.fuses(user.op, node.op, node.width):
                return False
            if user.args[1].op == CONST or not (user.args[1] is node or ops.commutes(user.op)):
                return False
        return True

    def _carry_cost(self, node: Node) -> int:
        """What more than one instruction it takes to have a sum's carry in a register."""
        if node.op != ops.ZEXT or node.args[0].op != ops.ULT or len(node.users) != 1:
            return 0
        if node.users[0].op != ADD and node.users[0].op != ops.SUB:
            return 0
        costs = self.target_info.costs
        more = 0 if self._pattern.folds else costs.cost(ops.ULT, costs.word) - 1
        return min(more, scores.MOST_FOR_CARRY) * UNIT

    def _lone_cost(self, node: Node) -> int:
        """What absorbing a node saves beyond its instruction, going by its own best match.

        One that dies takes the moves of its sources with it. One that is shared stays, and the
        operands that it would have absorbed are then needed as well.
        """
        match = self._lone_match(node)
        if match is None:
            return 0
        if len(node.users) == 1:
            return match.constants
        return -UNIT if match.saved > scores.MOST_OF_ONE or node.op == ops.MUL else 0

    def _lone_match(self, node: Node) -> Match | None:
        second = self._second
        if second is None:
            second = self._second = Matcher(self.instr_info, self.function)
            second._looks_ahead, second.bases = False, self.bases
        second._known, second.scalars, second.in_loop = self.known(), self.scalars, self.in_loop
        return second.best(node)

    def _needed_anyway(self, constant: Node) -> bool:
        """Whether an absorbed node, if left alone, would want a constant in a register too."""
        for node in self._with_leaves:
            if constant in node.args:
                match = self._lone_match(node)
                if match is not None and constant in match.inputs:
                    return True
        return False

    def _may_absorb(self, load: Node) -> bool:
        root = self._root
        if len(load.users) != 1 or load.block is not root.block or load.flags & ir.VOLATILE:
            return False
        barrier = self.barriers.get(load.number)
        if barrier is None or (barrier is not root and barrier.order <= root.order):
            return False
        user = load.users[0]
        while user is not root and len(user.users) == 1 and not ir.is_effect(user.op):
            user = user.users[0]
        self._saved += scores.SHORT_INSTRUCTION
        return user is root

    def _finish(self, pattern: Pattern, node: Node) -> Match | None:
        values, inputs = pattern.blank(), list[Node]()
        score, constants, immediates = pattern.cost, 0, False
        condition: Node | None = None
        for number, leaf in enumerate(pattern.leaves):
            bound = self._bound[number]
            assert bound is not None
            if leaf.kind == REGISTER:
                if self.target_info.scalar is not None and not self._may_fill(leaf, bound):
                    return None
                inputs.append(bound)
                if bound.block is None:
                    cost = self.constant_cost(bound, leaf.tied)
                    constants += cost
                    if cost and self._with_leaves and self._needed_anyway(bound):
                        self._saved += min(cost, self.constant_cost(bound, False))
                elif leaf.tied and (len(bound.users) > 1 or bound.block is not node.block):
                    score += scores.PHI_COPY if bound.op == ir.PHI else scores.LIKELY_COPY
                if bound.op == ops.ZEXT and node not in bound.users:
                    score += self._carry_cost(bound)  # left alone, its user might have absorbed it
                if leaf.pinned is not None:
                    score += scores.LIKELY_COPY
                    if leaf.pinned in self.target_info.accumulators and len(bound.users) == 1:
                        fresh = bound.block is node.block and bound.number > node.args[0].number
                        score -= scores.SHARED * (bool(bound.args) + fresh)  # it may still be there
            elif leaf.kind == CONDITION:
                condition = bound
            elif len(leaf.slots) > 1 or self._immediate(pattern, leaf, bound, values):
                immediates = True
            else:
                return None
        if pattern.condition is not None and not pattern.compute(values):
            return None
        if immediates:
            if not self._settle(pattern, values):
                return None
            score += scores.EXTRA_BYTE * extra_bytes(pattern, values)
        if pattern.folds:
            constants = price_sources(self.instr_info, pattern, values, inputs, self.scalars)
        match = Match(pattern, values, inputs)
        match.saved, match.constants, match.loads = self._saved, constants, self._loads
        if pattern.others and not (self.target_info.fragile and self._root.op == ir.BRANCH):
            self._find_others(match, pattern, node)
        if self.wanted:
            score -= self._bank_bonus(pattern, node)
        match.score = score + constants - match.saved
        if condition is not None:
            setter = self._setter(condition, pattern)
            if setter is None:
                return None
            assert pattern.variants is not None and setter.pattern is not None
            if self.target_info.fragile and node.width:
                results = len(setter.pattern.temporaries)  # which then share with no input
                held = len(inputs) + len(setter.inputs) + (results + 1 if results else 0)
                held += any(slot.kind == ir.DYNAMIC for slot in self.function.slots)  # its pointer
                if held > self.target_info.costs.registers:  # the two are allocated as one
                    return None
            match.pattern, match.condition = pattern.variants[setter.pattern.test], setter
            for number in range(len(pattern.leaves) if match.pattern is not pattern else 0):
                if pattern.leaves[number].kind == IMMEDIATE:  # its operands may lie elsewhere
                    match.values = match.pattern.blank() if match.values is values else match.values
                    own, other = pattern.leaves[number].slots, match.pattern.leaves[number].slots
                    for position in range(len(own)):
                        match.values[other[position]] = values[own[position]]
            match.score += setter.score + match.pattern.inverted
            match.saved += setter.saved
            match.constants += setter.constants
        return match

    def _may_fill(self, leaf: Leaf, node: Node) -> bool:
        """Where the vector unit takes only a uniform register, the value must be in one."""
        if leaf.registers is None or not leaf.registers.uniform:
            return True
        return node.block is None or node.number in self.scalars

    def _with_zero_index(self, node: Node) -> list[Node] | None:
        """An access's operands, with a zero added to a base that is a uniform pair."""
        address, word = node.args[0], self.target_info.target.word
        base = addresses.split_sum(address)[0]
        if base.width == word or base.number not in self.scalars:
            return None
        if base.op == ADD and any(arg.op == ops.ZEXT for arg in base.args):
            return None  # it has an index already, which takes one move as the zero would
        index = Node(ops.ZEXT, base.width, [self.function.const(0, word)], -1)
        inner = Node(ADD, base.width, [base, index], -1)
        outer = inner if base is address else Node(ADD, base.width, [inner, address.args[1]], -1)
        index.block = inner.block = outer.block = node.block
        index.users, inner.users, outer.users = [inner], [outer], [node]
        return [outer, *node.args[1:]]

    def _setter(self, condition: Node, reader: Pattern) -> Match | None:
        masks = self.target_info.masks
        if condition.op == ir.CHAIN:
            match = self.chain(condition)
            assert match.pattern is not None
            return match if match.pattern.test in (reader.variants or {}) else None
        if condition.op != ir.LANE_BIT or masks is None:
            patterns = self.target_info.comparisons[condition.op]
            return self._best(patterns, condition, condition.args, reader)
        if masks.held.test not in (reader.variants or {}):
            return None
        return Match(masks.held, masks.held.blank(), condition.args.copy())

    def chain(self, node: Node) -> Match:
        assert self.target_info.chains is not None
        made = ChainMatch(self.target_info.chains, node, [bare(arg) for arg in node.args])
        return Match(made.pattern, made.values, made.inputs)

    def ballot(self, condition: Node) -> Match | None:
        """The best way to have a comparison as a lane mask."""
        masks, self._root = self.target_info.masks, condition
        return None if masks is None else self._setter(condition, masks.held)

    def _settle(self, pattern: Pattern, values: list[Value]) -> bool:
        """Fill in the constants made of several immediates, and ask what `requires` does."""
        for number, leaf in enumerate(pattern.leaves):
            bound = self._bound[number]
            if leaf.kind == IMMEDIATE and len(leaf.slots) > 1 and bound is not None:
                if not self._immediate(pattern, leaf, bound, values):
                    return False
        for step in pattern.steps:
            if step.desc.requirements and not meets_requirements(
                step.desc, step.build(values, 0).ops
            ):
                return False
        return True

    def _immediate(self, pattern: Pattern, leaf: Leaf, node: Node, values: list[Value]) -> bool:
        if node.op == CONST:
            return pattern.fill(values, leaf, node.value)
        if leaf.formula is not None or leaf.excluded:
            return False
        chains = self.target_info.chains
        if chains is not None and node.op == GLOBAL and node.index >= ADDRESS_WORD:
            values[leaf.slots[0]] = address_word(chains, node)
            return all(leaf.solve(ops.mask(node.width - n)) is not None for n in (0, 1))
        for kind in leaf.operands[0].kinds:
            if node.op == FRAME:
                if kind.registers is None and kind.table is None and not kind.relative:
                    values[leaf.slots[0]] = mir.slot_offset(node.index, node.value)
                    return True
            elif node.index == LOW:
                if self.target_info.low_part in kind.operators:
                    values[leaf.slots[0]] = Immediate(
                        node.value, node.name, self.target_info.low_part
                    )
                    return True
            elif kind.symbolic:
                values[leaf.slots[0]] = Immediate(node.value, node.name)
                return True
        return False

    def _find_others(self, match: Match, pattern: Pattern, node: Node) -> None:
        for slot, tree in pattern.others:
            args = [self._bound[arg.value] if arg.op == VAR else None for arg in tree.args]
            operands = [arg for arg in args if arg is not None]
            if len(operands) == len(args):
                other = self.function.find(tree.op, tree.width, operands, self._root.block)
                if (
                    other is not None
                    and other.block is self._root.block
                    and other is not self._root
                ):
                    if any(user is not node for user in other.users):
                        match.others = [*(match.others or []), (slot, other)]
                        match.saved += UNIT

    def constant_cost(self, node: Node, overwritten: bool) -> int:
        """Of having a node that belongs to no block in a register."""
        registers, constants = self.target_info.data[node.width], self.instr_info.constants
        if node.op == CONST:
            if (
                node.value in self.target_info.hard_wired
                and node.width == self.target_info.target.word
            ):
                return UNIT if overwritten else 0
            cost = constants.cost(registers, Immediate(node.value))
            if node.width > self.target_info.target.word:
                cost = min(cost, scores.PAIR_CONSTANT)
        elif node.op == GLOBAL:
            length = len(self.target_info.addresses.get(registers.index, [])) or _COPIED_ADDRESS
            length -= 1 if node.index == HIGH else 0
            shared = node.number in self.bases
            cost = scores.HOISTED if shared else length * scores.INSTRUCTION
        elif node.op == FRAME:
            cost = scores.INSTRUCTION
        else:
            return 0
        if self.in_loop and cost < scores.UNBUILDABLE:
            return scores.HOISTED + cost // UNIT + (UNIT if overwritten else 0)
        return cost


def _is_quieting(product: Expr) -> bool:
    factor = product.args[1]
    return factor.op == CONST and factor.value == floats.pack(False, 1, 0, factor.width)


def _has_leaf_operand(node: Node) -> bool:
    return node.args[0].block is None or node.args[-1].block is None


def _feeds_phi(node: Node) -> bool:
    if len(node.users) > _SEARCHED_USERS:
        return True
    for user in node.users:
        if user.op == ir.PHI:
            return True
    return False
