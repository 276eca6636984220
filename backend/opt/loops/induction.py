"""Find the values that change by a fixed step each time round a loop, and what they are needed for.

Only word-wide values are followed, and all arithmetic is modulo the word, so nothing here relies on
a promise that a value does not wrap; `backend.opt.loops.trips` does.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Node, is_access
from backend.ir.known_bits import KnownBits
from backend.opt.loops.licm import is_folded
from backend.opt.loops.linear import Algebra, Sum, is_zero
from backend.opt.loops.nest import Nest
from backend.target.costs import Costs
from isa.expr import ops
from isa.expr.ops import ADD, CONST, EQ, MUL, NE, OR, SHL, SUB, XOR

# What a use needs.
ADDRESS: Final = 0  # the value, as a register plus an offset
VALUE: Final = 1  # the value in a register
AFTER: Final = 2  # the same, but once the loop is over
TEST: Final = 3  # only whether the value is zero

_MOST_DEPTH: Final = 24
_MOST_TERMS: Final = 6
_MOST_USES: Final = 400


class Affine:
    """`base + step * n` in the iteration numbered n."""

    def __init__(self, base: Sum, step: Sum) -> None:
        self.base = base
        self.step = step


class Use:
    """An operand of `user`; or, for a TEST, all of that comparison."""

    def __init__(self, kind: int, user: Node, position: int, value: Affine, block: Block) -> None:
        self.kind = kind
        self.user = user
        self.position = position
        self.value = value
        self.block = block  # where the value is to be worked out ...
        self.order = user.order  # ... and how far down
        self.op = user.op  # of a TEST, EQ or NE
        self.ends_loop = False  # a TEST that each iteration makes, and that leaves if it is zero
        self.rounds = -1  # for such a test, if known: the iteration in which it is


class Induction:
    def __init__(self, nest: Nest, costs: Costs, known: KnownBits) -> None:
        self.nest = nest
        self.costs = costs
        self.known = known
        self.algebra = Algebra(nest, costs)
        self.variables: list[Node] = []  # the phis that step
        self.members: list[Node] = []  # those, and the nodes in the loop that are affine in them
        self.uses: list[Use] = []
        self.forms: dict[Node, Affine | None] = {}
        self._find_variables()
        self._find_uses()
        if len(self.uses) > _MOST_USES:
            self.uses = []

    def _find_variables(self) -> None:
        header, algebra = self.nest.loop.header, self.algebra
        entry = header.preds.index(self.nest.loop.preheader)
        found: list[Affine] = []
        for phi in header.phis:
            if phi.op == ir.DEAD or phi.width != self.costs.word:
                continue
            steps = [self._step(arg, phi) for index, arg in enumerate(phi.args) if index != entry]
            step = steps[0]
            if step is None or is_zero(step) or phi.args[entry].op == ir.UNDEF:
                continue
            if all(other is not None and algebra.ratio(other, step) == 1 for other in steps):
                start = self.form(phi.args[entry], 0)
                assert start is not None
                self.variables.append(phi)
                found.append(Affine(start.base, step))
        # What seemed to be no affine value may now be one.
        self.forms = {node: form for node, form in self.forms.items() if form is not None}
        for index, phi in enumerate(self.variables):
            self.forms[phi] = found[index]

    def _step(self, node: Node, phi: Node) -> Sum | None:
        """How much more a node is than a phi, if that is invariant."""
        total = self.algebra.zero
        while node is not phi:
            if not self.nest.holds(node.block) or not (node.op == SUB or self._adds(node)):
                return None
            rest, amount = node.args[0], self.form(node.args[1], 0)
            if amount is None and node.op != SUB:
                rest, amount = node.args[1], self.form(node.args[0], 0)
            if amount is None:
                return None
            total = self.algebra.plus(total, amount.base, -1 if node.op == SUB else 1)
            node = rest
        return total

    def _adds(self, node: Node) -> bool:
        if node.op != OR:
            return node.op == ADD
        if node.flags & ir.DISJOINT:
            return True
        constant = node.args[1]
        return constant.op == CONST and not constant.value & ~self.known.zeros(node.args[0])

    def form(self, node: Node, depth: int) -> Affine | None:
        if node in self.forms:
            return self.forms[node]
        algebra = self.algebra
        form = None
        if node.width == algebra.word and ops.is_binary(node.op) and depth < _MOST_DEPTH:
            form = self._combine(node, depth + 1)
            if form is not None and len(form.base.terms) + len(form.step.terms) > _MOST_TERMS:
                form = None
        if not self.nest.holds(node.block):
            if form is None:
                form = Affine(algebra.atom(node), algebra.zero)
            else:
                algebra.note(form.base, node)
        self.forms[node] = form
        return form

    def _combine(self, node: Node, depth: int) -> Affine | None:
        algebra, op = self.algebra, node.op
        second = node.args[1]
        inside = self.nest.holds(node.block)
        if op == SHL or op == XOR or (op == MUL and not inside):
            if second.op != CONST or (op == XOR and algebra.wrap(second.value) != -1):
                return None
        elif op != MUL and op != SUB and not self._adds(node):
            return None
        a = self.form(node.args[0], depth)
        if a is None:
            return None
        if op == SHL or op == XOR:
            factor = -1 if op == XOR else 1 << min(second.value, algebra.word)
            base = algebra.plus(algebra.number(-1 if op == XOR else 0), a.base, factor)
            return Affine(base, algebra.plus(algebra.zero, a.step, factor))
        b = self.form(second, depth)
        if b is None:
            return None
        if op == MUL:
            if not is_zero(b.step):
                a, b = b, a
            if not is_zero(b.step):
                return None
            return Affine(algebra.product(a.base, b.base), algebra.product(a.step, b.base))
        sign = -1 if op == SUB else 1
        return Affine(algebra.plus(a.base, b.base, sign), algebra.plus(a.step, b.step, sign))

    def _find_uses(self) -> None:
        nest, members = self.nest, self.members
        members.extend(self.variables)
        seen = set(members)
        index = 0
        while index < len(members):
            for user in members[index].users:
                if user not in seen and nest.holds(user.block) and self.form(user, 0) is not None:
                    seen.add(user)
                    members.append(user)
            index += 1
        tests: dict[Node, bool] = {}
        for member in members:
            # A phi at a shared exit may have thousands of operands, so they are not walked.
            positions: dict[Node, int] = {}
            for user in member.users:
                if user in seen:
                    continue
                if user not in tests:
                    compares = ops.is_integer_compare(user.op) and nest.holds(user.block)
                    tests[user] = compares and self._add_test(user)
                if not tests[user]:
                    positions[user] = user.args.index(member, positions.get(user, -1) + 1)
                    self._add_use(user, positions[user])

    def _add_use(self, user: Node, position: int) -> None:
        nest, block = self.nest, user.block
        value = self.forms[user.args[position]]
        assert block is not None and value is not None
        order = _order(user)
        if user.op == ir.PHI:
            block = block.preds[position]
            order = block.effects[-1].order
        if nest.holds(block):
            kind = ADDRESS if is_access(user) and not position else VALUE
            use = Use(kind, user, position, value, nest.own_block(block))
        else:
            use = Use(AFTER, user, position, value, nest.way_out(block))
        use.order = order if use.block is block else use.block.effects[-1].order
        self.uses.append(use)

    def _add_test(self, compare: Node) -> bool:
        nest, algebra, block = self.nest, self.algebra, compare.block
        assert block is not None
        a, b = self.form(compare.args[0], 0), self.form(compare.args[1], 0)
        if a is None or b is None or block.loop_header is not nest.loop.header:
            return False
        gap = Affine(algebra.plus(a.base, b.base, -1), algebra.plus(a.step, b.step, -1))
        if is_zero(gap.step):
            return False
        leaves_if = -1  # the value of the comparison that ends the loop
        for user in compare.users:
            if user.op == ir.BRANCH and user.block is not None and nest.is_always_run(user.block):
                if not nest.holds(user.block.succs[0]) or not nest.holds(user.block.succs[1]):
                    leaves_if = int(nest.holds(user.block.succs[1]))
        use = Use(TEST, compare, 0, gap, block)
        use.order = _order(compare)
        if compare.op == EQ or compare.op == NE:
            use.ends_loop = leaves_if == int(compare.op == EQ)
            step = gap.step.constant
            if use.ends_loop and not gap.base.key and not gap.step.key:
                distance = (-gap.base.constant if step > 0 else gap.base.constant) % (
                    1 << algebra.word
                )
                use.rounds = -1 if distance % abs(step) else distance // abs(step)
        else:
            use.rounds = self._rounds(compare.op, a, b, leaves_if == 1) if leaves_if >= 0 else -1
            if use.rounds < 0:
                return False
            use.op, use.ends_loop = EQ if leaves_if else NE, True
            use.value = Affine(algebra.number(-gap.step.constant * use.rounds), gap.step)
        self.uses.append(use)
        return True

    def _rounds(self, op: int, a: Affine, b: Affine, final: bool) -> int:
        """When an ordering of known numbers first has the final value, if neither wraps; or -1."""
        if a.base.key or a.step.key or b.base.key or b.step.key:
            return -1
        word = self.algebra.word
        low = -(1 << (word - 1)) if ops.is_signed_compare(op) else 0
        x, y = [(side.base.constant - low) % (1 << word) for side in (a, b)]
        # The comparison is true while the margin is positive.
        margin = y - x + int(op == ops.ULE or op == ops.SLE)
        gain = b.step.constant - a.step.constant
        if final:
            margin, gain = 1 - margin, -gain
        if margin <= 0 or gain >= 0:
            return -1
        rounds = (margin - gain - 1) // -gain
        ends = (x + rounds * a.step.constant) | (y + rounds * b.step.constant)
        wraps = ends >> word or abs(gain) * rounds >> (word - 1)
        return -1 if wraps else rounds

    def registers(self) -> int:
        """How many the variables and their invariants now fill."""
        held = {phi.number for phi in self.variables}
        tests = [use.user for use in self.uses if use.kind == TEST]
        for node in self.members[len(self.variables) :] + tests:
            for arg in node.args:
                if (arg.block is not None or arg.op == ir.GLOBAL) and not self.nest.holds(
                    arg.block
                ):
                    held.add(arg.number)
        return len(held)

    def instructions(self, node: Node) -> int:
        """What a member costs now."""
        if node.op == ir.PHI or is_folded(node, self.costs):
            return 0
        return self.costs.cost(node.op, node.width, node.args[1].op == CONST)


def _order(user: Node) -> int:
    """A comparison is made with the branch that reads it."""
    if user.width == 1 and len(user.users) == 1 and user.users[0].block is user.block:
        return user.users[0].order
    return user.order
