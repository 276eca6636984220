"""Choose how to do an operation that no pattern does, or does well.

The choice depends only on the operation's *shape*: what it is, and which operands are which
constants. Each expansion that fits is measured by selecting it, and the cheapest is remembered.
Shapes with no constant are solved together, ahead of time; the others search a few rules deep and
then fall back on those.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import AMOUNT, BRANCH, Block, Function, Node, Signature
from backend.select import scores
from backend.select.match import Match, Matcher, bare
from backend.target.costs import CALL_COST
from backend.target.instr_info import InstrInfo
from backend.target.pattern import UNIT
from backend.target.target_info import DIAMOND, DIRECT, HELPER, REWRITE, Expansion, Plan
from isa.expr import Expr, const, negation, ops, substitute, var
from isa.expr.ops import CONST, EQ, NE, SELECT, VAR, ZEXT
from isa.source import Location

IMPOSSIBLE: Final = 1 << 20
NONE: Final = Plan(DIRECT, IMPOSSIBLE)
DEPTH: Final = 2
_DEEPER: Final = 6  # tried when the usual depth finds nothing short
_LAST_RESORT: Final = DEPTH + 2  # tried when it finds nothing at all
_MOST_OPERANDS: Final = 8  # of a shape or of what a rule makes of it
_MODES: Final = {8: "qi", 16: "hi", 32: "si", 64: "di"}
_HELPERS: Final = {
    ops.MUL: "mul{}3",
    ops.UDIV: "udiv{}3",
    ops.SDIV: "div{}3",
    ops.UREM: "umod{}3",
    ops.SREM: "mod{}3",
    ops.SHL: "ashl{}3",
    ops.LSHR: "lshr{}3",
    ops.ASHR: "ashr{}3",
    ops.CLZ: "clz{}2",
    ops.CTZ: "ctz{}2",
    ops.POPCOUNT: "popcount{}2",
}


def is_conditional(op: int, first: int) -> bool:
    """Whether an operation's first operand, of operation `first`, is part of its shape."""
    return op in (BRANCH, SELECT) or (op == ZEXT and ops.is_compare(first))


def shape_of(matcher: Matcher, node: Node, operands: list[Node]) -> Expr:
    """A node's shape. `operands` gets the node for each VAR and constant, in order."""
    args: list[Expr] = []
    for position, arg in enumerate(node.args):
        if position == 0 and is_conditional(node.op, arg.op):
            args.append(shape_of(matcher, arg, operands))
            continue
        leaf = const(arg.value, arg.width) if arg.op == CONST else var(len(operands), arg.width)
        if position == 1 and ops.is_shift(node.op) and arg.op != CONST:
            if matcher.in_range(arg):
                leaf = Expr(AMOUNT, arg.width, [leaf])
        args.append(leaf)
        operands.append(arg)
    return Expr(node.op, node.width, args)


def _generalise(shape: Expr, found: list[Expr]) -> Expr:
    """The shape with a VAR for each constant. `found` gets what each VAR was."""
    if shape.args:
        args = [_generalise(arg, found) for arg in shape.args]
        count = shape.args[-1]
        if ops.is_shift(shape.op) and count.op == CONST and count.value < shape.width:
            args[1] = Expr(AMOUNT, shape.width, [args[1]])
        return Expr(shape.op, shape.width, args)
    found.append(shape)
    return var(len(found) - 1, shape.width)


def build(function: Function, tree: Expr, operands: list[Node], block: Block, order: int) -> Node:
    if tree.op == VAR:
        return operands[tree.value]
    if tree.op == CONST:
        return function.const(tree.value, tree.width)
    args = [build(function, arg, operands, block, order) for arg in tree.args]
    if tree.op == AMOUNT and args[0].op in (AMOUNT, CONST):
        return args[0]
    if tree.op == BRANCH or (tree.width == 1 and args[0].op == CONST and args[1].op == CONST):
        return function.new(tree.op, tree.width, args, block, order)
    return function.make(tree.op, tree.width, args, block, order)


def _unify(rule: Expansion, pattern: Expr, shape: Expr, bindings: dict[Expr, Expr]) -> bool:
    if pattern.op == VAR:
        if pattern.width != shape.width or (pattern.value in rule.constants and shape.op != CONST):
            return False
        return bindings.setdefault(pattern, shape) == shape
    if pattern.op != shape.op or pattern.width != shape.width or pattern.value != shape.value:
        return False
    for position in range(len(pattern.args)):
        if not _unify(rule, pattern.args[position], shape.args[position], bindings):
            return False
    return True


def _apply(rule: Expansion, shape: Expr) -> Expr | None:
    bindings: dict[Expr, Expr] = {}
    if not _unify(rule, rule.lhs, shape, bindings):
        return None
    if rule.condition is not None:
        holds = substitute(rule.condition, bindings)
        if holds.op != CONST or not holds.value:
            return None
    return substitute(rule.rhs, bindings)


def _through_words(tree: Expr, word: int) -> Expr:
    """Lowered IR makes a comparison's value in a word, and only then extends it to a pair."""
    args = [_through_words(arg, word) for arg in tree.args]
    if tree.op == ZEXT and args[0].width == 1 and tree.width > word:
        args = [Expr(ZEXT, word, args)]
    return Expr(tree.op, tree.width, args, tree.value)


class _Plans:
    """What the searches for one target have found, by depth and whether in a loop."""

    def __init__(self) -> None:
        self.tables: list[dict[Expr, Plan]] = [{} for _ in range(2 * (_DEEPER + 1))]


class Planner:
    def __init__(self, instr_info: InstrInfo) -> None:
        self.instr_info = instr_info
        self.target_info = instr_info.target_info
        self._plans = instr_info.cache(_Plans)

    def forget(self) -> None:
        for known in self._plans.tables:
            known.clear()

    def choose(
        self, matcher: Matcher, node: Node, depth: int, operands: list[Node]
    ) -> Match | Plan:
        """The best match for a node, or else a plan. A depth of -1 is that of a first look."""
        match = matcher.best(node)
        if match is not None and (
            not match.constants or (node.op != BRANCH and ir.is_effect(node.op))
        ):
            return match
        if ir.is_effect(node.op) and node.op != BRANCH:
            return NONE
        shape = shape_of(matcher, node, operands)
        plan = self.plan(shape, DEPTH if depth < 0 else depth, matcher.in_loop)
        if depth < 0 and plan.cost > scores.LONG_SHIFT and ops.is_shift_or_rotate(node.op):
            plan = self.plan(shape, _DEEPER, matcher.in_loop)
        elif depth < 0 and plan.cost >= IMPOSSIBLE:
            plan = self.plan(shape, _LAST_RESORT, matcher.in_loop)
        if match is not None and (plan.how == DIRECT or match.score <= plan.cost):
            return match
        return plan

    def plan(self, shape: Expr, depth: int, in_loop: bool) -> Plan:
        known = self._plans.tables[2 * depth + in_loop]
        plan = self.target_info.plans.get(shape) or known.get(shape)
        if plan is None:
            found: list[Expr] = []
            general = self.target_info.plans.get(_generalise(shape, found))
            plan = self.search(shape, depth, in_loop)
            if general is not None and general.how == REWRITE:
                matcher = self._scratch(in_loop)
                cost = general.cost + self._constants_cost(matcher, found)
                if cost < plan.cost:
                    plan = Plan(REWRITE, cost, general.tree)
                    plan.depth, plan.name, plan.where = general.depth, general.name, general.where
            known[shape] = plan
        return plan

    def _constants_cost(self, matcher: Matcher, leaves: list[Expr]) -> int:
        function, total = matcher.function, 0
        for leaf in leaves:
            if leaf.op == CONST:
                total += matcher.constant_cost(function.const(leaf.value, leaf.width), False)
        return total

    def search(self, shape: Expr, depth: int, in_loop: bool) -> Plan:
        """The cheapest way, where what rules make may be rewritten `depth - 1` times more."""
        matcher = self._scratch(in_loop)
        root = self._lay_out(matcher, shape)
        match = matcher.best(root) if root.op == shape.op else None
        best = Plan(DIRECT, IMPOSSIBLE if match is None else min(match.score, IMPOSSIBLE))
        if best.cost < scores.ONE_INSTRUCTION:
            return best
        op, word = shape.op, self.target_info.target.word
        ranged = not ops.is_shift(op) or shape.args[1].op != VAR
        if op in _HELPERS and shape.width == word and ranged and best.cost > CALL_COST * UNIT:
            best = Plan(HELPER, CALL_COST * UNIT)
            best.name = self._helper_prefix(op) + _HELPERS[op].format(_MODES[word])
        if op == SELECT and self.target_info.target.lanes is None:  # lanes may choose differently
            branch = self.plan(Expr(BRANCH, 0, shape.args[:1]), min(depth, DEPTH), in_loop)
            cost = branch.cost + scores.DIAMOND_ARM
            cost += sum(scores.CONSTANT_ARM for arm in shape.args[1:] if arm.op == CONST)
            if cost < best.cost:
                best = Plan(DIAMOND, cost)
        for tree, name, where in self._rewrites(shape, depth):
            if shape.width > word:
                tree = _through_words(tree, word)
            if tree != shape and self._is_lowered(tree):
                cost = (
                    self.measure(tree, max(depth - 1, 0), in_loop, best.cost) + scores.REWRITE_STEP
                )
                if cost < best.cost:
                    best = Plan(REWRITE, cost, tree)
                    best.depth, best.name, best.where = max(depth - 1, 0), name, where
        return best

    def _helper_prefix(self, op: int) -> str:
        """The usual helpers shift right one bit at a time, which not every machine can."""
        if op != ops.LSHR and op != ops.ASHR:
            return "__"
        word = self.target_info.target.word
        for shift in (ops.LSHR, ops.ASHR, ops.ROTL, ops.ROTR):
            matcher, count = self._scratch(False), word - 1 if shift == ops.ROTL else 1
            once = Expr(shift, word, [var(0, word), const(count, word)])
            if matcher.best(self._lay_out(matcher, once)) is not None:
                return "__"
        return "__isaforge_"

    def _rewrites(self, shape: Expr, depth: int) -> list[tuple[Expr, str, Location | None]]:
        found: list[tuple[Expr, str, Location | None]] = []
        if depth == 0:
            return found
        for rule in self.target_info.expansions[shape.op]:
            tree = _apply(rule, shape)
            # A select of 1 and 0 is what a comparison's value was expanded to.
            if tree is not None and not (tree.op == ZEXT and tree.args[0] == shape.args[0]):
                found.append((tree, rule.name, rule.where))
        compare = shape.args[0]
        if not is_conditional(shape.op, compare.op):
            return found
        for rule in self.target_info.expansions[compare.op]:
            tree = _apply(rule, compare)
            if tree is not None:
                within = Expr(shape.op, shape.width, [tree, *shape.args[1:]])
                found.append((within, rule.name, rule.where))
        # The three uses of a comparison can stand in for each other.
        word = self.target_info.target.word
        zero = const(0, word)
        if shape.op == ZEXT:
            arms = [compare, const(1, shape.width), const(0, shape.width)]
            found.append((Expr(SELECT, shape.width, arms), "compare-by-select", None))
        elif not ops.is_equality(compare.op) or compare.args[1] != zero:
            tests = [Expr(NE, 1, [Expr(ZEXT, word, [compare]), zero])]
            if ops.is_integer_compare(compare.op):
                tests.append(Expr(EQ, 1, [Expr(ZEXT, word, [negation(compare)]), zero]))
            for test in tests:
                found.append(
                    (Expr(shape.op, shape.width, [test, *shape.args[1:]]), "set-then-test", None)
                )
        return found

    def _is_lowered(self, tree: Expr) -> bool:
        if tree.op != BRANCH and tree.width not in self.target_info.costs.widths:
            return False
        args = tree.args
        if args and args[0].width == 1:
            if not ops.is_compare(args[0].op) or not is_conditional(tree.op, args[0].op):
                return False
            if tree.op == ZEXT and tree.width != self.target_info.target.word:
                return False
            args = args[0].args + args[1:]
        for arg in args:
            if not self._is_lowered(arg):
                return False
        return True

    def _scratch(self, in_loop: bool) -> Matcher:
        function = Function("", Location(), Signature([], []))
        function.blocks.append(Block(""))
        matcher = Matcher(self.instr_info, function)
        matcher.in_loop = in_loop
        return matcher

    def _lay_out(self, matcher: Matcher, tree: Expr) -> Node:
        """A tree as nodes, with an argument for each VAR."""
        function = matcher.function
        block = function.blocks[0]
        operands = [matcher.stack] * _MOST_OPERANDS
        pending = [tree]
        while pending:
            part = pending.pop()
            pending.extend(part.args)
            if part.op == VAR and operands[part.value] is matcher.stack:
                operands[part.value] = function.new(ir.ARG, part.width, [], block, 0)
        return build(function, tree, operands, block, 0)

    def measure(self, tree: Expr, depth: int, in_loop: bool, limit: int) -> int:
        """What a tree costs when selected, or at least `limit`."""
        matcher = self._scratch(in_loop)
        root = self._lay_out(matcher, tree)
        if root.op == CONST:
            return matcher.constant_cost(root, False)
        pending, total = [root], 0
        seen: set[int] = set()
        while pending and total < limit:
            node = bare(pending.pop())
            if node.block is None or node.op == ir.ARG or node.number in seen:
                continue
            seen.add(node.number)
            if is_pair_operation(node, self.target_info.target.word):
                total += scores.LIKELY_COPY
                pending.extend(pair_inputs(node, self.target_info.target.word))
                continue
            operands: list[Node] = []
            choice = self.choose(matcher, node, depth, operands)
            if isinstance(choice, Match):
                total += choice.score + choice.saved
                pending.extend(choice.inputs)
                if choice.condition is not None:
                    pending.extend(choice.condition.inputs)
            else:
                total += choice.cost
                pending.extend(operands)
        return min(total, IMPOSSIBLE)


def is_pair_operation(node: Node, word: int) -> bool:
    """Whether a node only takes a pair apart or puts one together."""
    op = node.op
    return op == ops.TRUNC or op == ops.CONCAT or (op == ZEXT and node.args[0].width == word)


def is_high_half(node: Node, word: int) -> bool:
    source = node.args[0]
    if node.op != ops.TRUNC or source.op not in (ops.LSHR, ops.ASHR):
        return False
    return source.args[1].op == CONST and source.args[1].value == word


def pair_inputs(node: Node, word: int) -> list[Node]:
    return node.args[0].args[:1] if is_high_half(node, word) else [bare(a) for a in node.args]
