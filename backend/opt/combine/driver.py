"""Rewrite a function until no rule pays.

At each node the order is: normal form and known constants, the target's rules, the library's, and
last what no rule can say (loads, trees, general multipliers). A target's rules also have a sweep to
themselves first, so that the library cannot take apart what they look for.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import AMOUNT, DEAD, PHI, Function, Node, cfg, dead_code
from backend.ir.known_bits import KnownBits
from backend.ir.walk import topological
from backend.opt.combine import demanded, loads, multiply
from backend.opt.combine.matcher import Matcher
from backend.opt.combine.patterns import Pattern, library_table, target_table
from backend.opt.combine.phis import only_value
from backend.opt.combine.prices import Prices
from backend.opt.combine.reassociate import Reassociator, is_inner
from backend.opt.combine.replacement import DRAFT, Replacement
from backend.opt.combine.worklist import Unordered, Worklist
from backend.target.context import Context
from isa.expr import ops
from isa.expr.ops import (
    ADD,
    AND,
    ASHR,
    CONST,
    LSHR,
    MUL,
    OR,
    SEXT,
    SHL,
    SUB,
    TRUNC,
    XOR,
    ZEXT,
    mask,
)
from isa.source import Diagnostic, InputError

MAX_GENERATIONS: Final = 48  # rewrites of what rewrites made, before that counts as a cycle
_MAX_ROUNDS: Final = 8  # of folding branches and looking again
_SIGHT: Final = 5  # how far below its root a rule sees, in operations
_MAX_WOKEN: Final = 96  # by one change, beyond its direct users
_FEW_USERS: Final = 3  # more than this are not all within one match


class Origin:
    """The rewrite that made a node, and the one that made the node which it replaced."""

    def __init__(self, pattern: Pattern | None, parent: Origin | None) -> None:
        self.pattern = pattern
        self.parent = parent
        self.generation: int = 1 if parent is None else parent.generation + 1


class Combiner:
    def __init__(self, function: Function, context: Context, lowered: bool) -> None:
        self.function = function
        self.context = context
        self.lowered = lowered
        self.known = KnownBits(function)
        size = context.prefer_size or function.optimize_size
        self.replacement = Replacement(function, Prices(context.costs, size), lowered)
        self.matcher = Matcher(self.replacement, self.known)
        own = target_table(context.target, context.target_info.unproved_combines)
        self.own = own if context.own_combines else None
        self.library = library_table()
        self.reassociator = Reassociator(self.matcher, self.library)
        self._pieces: set[int] = set()
        self.work = _worklist(context)
        self.origins: dict[int, Origin] = {}
        self.decided: list[Node] = []  # branches on constants
        self.only_own = False
        self.visits = 0
        self.rewrites = 0

    def run(self) -> None:
        function = self.function
        cfg.analyse(function)
        if self.own is not None:
            self.only_own = True
            self._sweep()
            self.only_own = False
        for _ in range(_MAX_ROUNDS):
            self._sweep()
            self._drop_undemanded()
            if not self.decided:
                break
            for branch in self.decided:
                dead_code.fold_branch(branch)
            self.decided = []
            cfg.analyse(function)
        dead_code.sweep(function)
        self.context.count("combine.visits", self.visits)
        self.context.count("combine.rewrites", self.rewrites)

    def _sweep(self) -> None:
        dead_code.sweep(self.function)
        self.work.grow(self.function.node_count)
        self.work.fill(topological(self.function))
        self._drain()

    def _drain(self) -> None:
        while True:
            node = self.work.pop()
            if node is None:
                return
            self.visits += 1
            op = node.op
            if ops.is_operation(op):
                self._visit(node)
            elif op == PHI or op == AMOUNT:
                self._visit_copy(node)
            elif op == ir.BRANCH or op == ir.SWITCH:
                self._visit_branch(node)

    def _visit(self, node: Node) -> None:
        replacement, matcher = self.replacement, self.matcher
        if replacement.shared:
            replacement.shared = []
        if self._normalise(node) or self._becomes_constant(node):
            return
        op = node.op
        origin = self.origins.get(node.number)
        if origin is not None and origin.generation >= MAX_GENERATIONS:
            self._report_cycle(origin)
            return
        tree = op == OR or op == XOR or op == ADD or op == AND
        inner = tree and is_inner(node)
        replacement.funnels = True
        pattern = None if self.own is None else matcher.first(self.own, node)
        if pattern is None and not self.only_own and not (self.lowered and _is_carry(node)):
            if node.flags & ir.EXACT and node.args[-1].op == CONST and self._with_constant(node):
                return
            replacement.funnels = not inner  # one of its halves may belong to a rotate
            matcher.ties = origin is None or origin.pattern is None or not origin.pattern.own
            pattern = matcher.first(self.library, node)
        if pattern is not None:
            self._replace(node, matcher.result, pattern)
        elif self.only_own:
            return
        elif node.args[-1].op == CONST and self._with_constant(node):
            return
        elif tree and not inner:
            self._reshape(node)

    def _normalise(self, node: Node) -> bool:
        """Fold constants, merge conversions and share equal nodes. True if the node is gone."""
        op, args, replacement = node.op, node.args, self.replacement
        if args[0].op == CONST and ops.commutes(op):
            args[0], args[1] = args[1], args[0]
        first = args[0]
        result: Node | None = None
        if ops.is_resize(op) and ops.is_resize(first.op):
            result = self._merged_conversion(node)
        elif op == ops.SELECT and (args[1].op == ir.UNDEF or args[2].op == ir.UNDEF):
            result = args[2 if args[1].op == ir.UNDEF else 1]
        elif first.op == CONST or args[-1].op == CONST:
            if op == SUB or first.block is None or _is_small(args[-1]) or op == XOR or op == AND:
                replacement.start(node)
                result = replacement.make(op, node.width, args[:])
                if result is node or (result.number == DRAFT and not self._is_normal(result)):
                    result = None
        if result is None:
            result = self.function.find(op, node.width, args, node.block)
            if result is None or result is node:
                return False
            result.flags &= node.flags
            replacement.shared = []
        self._replace(node, result, None)
        return True

    def _is_normal(self, draft: Node) -> bool:
        """Whether to take a node's other spelling: `a + -C` always, a negated test if it pays."""
        replacement = self.replacement
        return replacement.weigh(draft) and (draft.op == ADD or replacement.saving >= 0)

    def _merged_conversion(self, node: Node) -> Node | None:
        inner, replacement = node.args[0], self.replacement
        source = inner.args[0]
        if node.op != TRUNC and (inner.op == TRUNC or (inner.op == SEXT and node.op == ZEXT)):
            return None
        if source.width == node.width:
            return source
        replacement.start(node)
        result = replacement.make(
            TRUNC if node.width < source.width else inner.op, node.width, [source]
        )
        return result if replacement.weigh(result) else None

    def _becomes_constant(self, node: Node) -> bool:
        known = self.known
        if known.refresh(node):
            self._wake(node)
        ones = known.ones(node)
        if known.zeros(node) | ones != mask(node.width):
            return False
        self._replace(node, self.function.const(ones, node.width), None)
        return True

    def _visit_copy(self, node: Node) -> None:
        if node.op == PHI:
            value = only_value(node)
        else:
            value = node.args[0]
            most = mask(node.width) ^ self.known.zeros(value)
            # Once a count is split into words, what was known of it may be so no longer.
            wide = node.width > self.context.costs.word and self.context.costs.native(
                SHL, node.width
            )
            if value.op != CONST and (wide or most >= node.width):
                equal = self.function.find(AMOUNT, node.width, node.args, node.block)
                value = None if equal is node else equal
        if value is not None:
            self._replace(node, value, None)
        elif node.op == PHI:
            self._becomes_constant(node)
        elif self.known.refresh(node):
            self._wake(node)

    def _visit_branch(self, branch: Node) -> None:
        test = branch.args[0]
        if test.op == CONST:
            self.decided.append(branch)
        elif branch.op == ir.BRANCH and test.op == XOR and test.args[1].op == CONST:
            if test.args[1].value and branch.block is not None:
                cfg.swap_successors(branch.block)
                ir.set_operand(branch, 0, test.args[0])
                self._release(test)
                self.work.push(branch)

    def _with_constant(self, node: Node) -> bool:
        op, replacement = node.op, self.replacement
        result: Node | None = None
        if ops.is_product_or_quotient(op):
            result = multiply.expand(replacement, node)
        elif op == OR and self._is_displacement(node):
            replacement.start(node)
            result = replacement.binary(ADD, node.args[0], node.args[1])
            if not replacement.weigh(result) or replacement.saving < 0:
                return False
        elif self.lowered and (op == AND or op == LSHR or op == ASHR):
            field = loads.field_of(node)
            return field is not None and self._narrow(node, field)
        if result is not None:
            self._replace(node, result, None)
        return result is not None

    def _is_displacement(self, node: Node) -> bool:
        """Whether an OR with a constant is an addition, on its way into an address or a sum."""
        constant = node.args[1].value
        if not node.flags & ir.DISJOINT and constant & ~self.known.zeros(node.args[0]):
            return False
        for user in node.users:
            if user.op in (ADD, SHL, MUL, ops.LOAD, ir.SLOAD, ir.STORE):
                if user.op != ir.STORE or user.args[0] is node:
                    return self.context.costs.offset_fits(node.width, constant)
        return False

    def _narrow(self, node: Node, field: loads.Field) -> bool:
        replacement, load = self.replacement, field.load
        draft = loads.narrowed(replacement, field, self.context.target.big_endian)
        if draft is None:
            return False
        # The load is changed in place, since its block lists it. Its other users are first moved
        # to a node that gives the old value back.
        restored: Node | None = None
        if len(load.users) > 1:
            restored = replacement.draft(
                AND, load.width, [load, replacement.const(mask(draft.bits), load.width)]
            )
            self._adopt(load, restored, None)
            load.users.pop()
            ir.replace_uses(load, restored)
            load.users.append(restored)
        address = load.args[0]
        ir.set_operand(load, 0, self._adopt(load, draft.args[0], None))
        self._release(address)
        load.op, load.bits, load.align = draft.op, draft.bits, draft.align
        self.known.forget(load)
        replacement.start(node)
        self._replace(
            node,
            replacement.binary(node.op, load, replacement.const(field.shift, load.width))
            if field.shift
            else load,
            None,
        )
        if restored is not None and restored.op != DEAD:
            self._wake(restored)
        return True

    def _reshape(self, root: Node) -> None:
        roots = [root]
        while roots:
            root = roots.pop()
            if root.op == DEAD:
                continue
            self.replacement.funnels = True
            result = self.reassociator.rebuild(root)
            for (
                piece
            ) in self.reassociator.cut:  # once each, or a growing chain costs its length squared
                if piece.number not in self._pieces:
                    self._pieces.add(piece.number)
                    roots.append(piece)
            if result is not None:
                for pattern in self.reassociator.used:
                    self._note(pattern)
                self._replace(root, result, None)

    def _note(self, pattern: Pattern) -> None:
        if self.context.fired is not None:
            self.context.fired.append((pattern.name, pattern.where))

    def _adopt(self, old: Node, result: Node, pattern: Pattern | None) -> Node:
        """Make a drafted replacement real, and queue its nodes."""
        created: list[Node] = []
        self.replacement.commit(result, created)
        self.work.grow(self.function.node_count)
        if created:
            origin = Origin(pattern, self.origins.get(old.number))
            for node in created:
                self.origins[node.number] = origin
                self.work.place(node, old)
                self.work.push(node)
        return result

    def _replace(self, old: Node, result: Node, pattern: Pattern | None) -> None:
        self.rewrites += 1
        if pattern is not None:
            self._note(pattern)
        if result.number == DRAFT:
            result.flags = _inherited_flags(old, result)
        self._adopt(old, result, pattern)
        if self.context.fired is not None:
            self.context.replacements.append((old.number, result.number))
        self._wake(old)
        ir.replace_uses(old, result)
        self._release(old)

    def _release(self, node: Node) -> None:
        """Remove a node if it is unused, and wake whatever may gain from the uses that end."""
        pending = [node]
        while pending:
            node = pending.pop()
            if ir.is_removable(node):
                args = node.args
                node.op, node.args = DEAD, []
                for arg in args:
                    if arg.block is not None:
                        arg.users.remove(node)
                        pending.append(arg)
            elif len(node.users) <= _FEW_USERS and node.op != DEAD and node.block is not None:
                if ir.is_computed(node.op) or ir.is_load(node.op):
                    self.work.push(node)  # its price, and its part in a tree, depend on its users
                    self._wake(node)

    def _wake(self, node: Node) -> None:
        """Queue the nodes from which a rule can see this one."""
        work, budget = self.work, _MAX_WOKEN
        nodes, depths = [node], [0]
        position = 0
        while position < len(nodes):
            below, depth = nodes[position], depths[position]
            position += 1
            for user in below.users:
                if depth:
                    budget -= 1
                    if budget < 0:
                        return
                if work.is_ahead(user) and work.waiting[user.number]:
                    continue
                work.push(user)
                if ir.is_computed(user.op):
                    further = depth + (
                        0 if depth and user.op == below.op and is_inner(below) else 1
                    )
                    if further < _SIGHT:
                        nodes.append(user)
                        depths.append(further)

    def _drop_undemanded(self) -> None:
        count = self.function.node_count
        order = topological(self.function)
        bits = demanded.demanded_bits(order, count)
        changed: list[Node] = []
        self.replacement.shared = []
        for node in reversed(order):
            if node.op == DEAD or bits[node.number] == mask(node.width):
                continue
            result = demanded.cheaper(node, bits[node.number], self.replacement)
            if result is not None:
                changed.extend(node.users)
                self._replace(node, result, None)
        # A change in bits that nothing demands spreads until it is masked off.
        seen: set[int] = set()
        while changed:
            node = changed.pop()
            if node.op != DEAD and node.number not in seen and not ir.is_effect(node.op):
                seen.add(node.number)
                node.flags = 0
                if node.number >= count or bits[node.number] != mask(node.width):
                    self.known.forget(node)
                    changed.extend(node.users)
        self._drain()

    def _report_cycle(self, origin: Origin) -> None:
        """The library's rules may only stop; a target's author has to be told."""
        self.context.count("combine.cycles")
        patterns: dict[str, Pattern] = {}
        step: Origin | None = origin
        while step is not None and step.generation > MAX_GENERATIONS // 2:
            if step.pattern is not None:
                patterns[step.pattern.name] = step.pattern
            step = step.parent
        names = sorted(patterns)
        own = [patterns[name] for name in names if patterns[name].own]
        if own:
            listed = " and ".join([f"'{name}'" for name in names])
            cause = (
                f"rules {listed} undo each other" if names[1:] else f"rule {listed} undoes itself"
            )
            mend = "remove one, or give it a condition" if names[1:] else "give it a condition"
            message = f"{cause} without end in '{self.function.name}'; {mend}"
            raise InputError([Diagnostic(own[0].where, message)])


def _worklist(context: Context) -> Worklist:
    order = context.setting("combine.order")
    if order == "topological":
        return Worklist()
    return Unordered(int(context.setting("combine.seed")) if order == "random" else None)


def _is_carry(node: Node) -> bool:
    """Whether a test is added to a high word, in the form in which selection looks for carries."""
    if node.op != ops.ULT or len(node.users) != 1 or node.users[0].op != ZEXT:
        return False
    users = node.users[0].users
    return len(users) == 1 and (users[0].op == ADD or users[0].op == SUB)


def _is_small(constant: Node) -> bool:
    return constant.op == CONST and constant.value <= 1


def _inherited_flags(old: Node, new: Node) -> int:
    """What stays true of the same value, computed from the same operand in another way."""
    if not old.flags or new.args[-1].op != CONST or old.args[-1].op != CONST:
        return 0
    sign = 1 << (old.width - 1)
    first, constant = old.args[0], old.args[-1].value
    if new.args[0] is first:
        if old.op == OR and new.op == ADD:
            return ir.NO_SIGNED_WRAP | ir.NO_UNSIGNED_WRAP
        if old.op == MUL and new.op == SHL and constant == 1 << min(new.args[1].value, old.width):
            return old.flags & (ir.NO_UNSIGNED_WRAP | (ir.NO_SIGNED_WRAP if constant < sign else 0))
        if old.op == SUB and new.op == ADD and constant != sign:
            return old.flags & ir.NO_SIGNED_WRAP
    elif old.op == ADD and first.op == ADD and new.op == ADD and new.args[0] is first.args[0]:
        if first.args[1].op == CONST and constant + first.args[1].value < sign:
            return old.flags & first.flags
    return 0
