"""Which words stand for each value of the source function.

A value of any width is a list of words, low first, whose last may hold fewer bits than it has room
for. What lies above those bits is left open until a use asks for a form.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, Parameter
from backend.opt.lower.builder import ANY, SIGN, ZERO, WordBuilder
from backend.target.context import Context
from isa.expr import ops
from isa.expr.ops import CONST
from isa.model import Abi

_LOOKAHEAD: Final = 6  # how many users deep a wish for a form is sought
_WANT_ZERO: Final = frozenset(
    [ops.ZEXT, ops.LSHR, ops.UDIV, ops.UREM, ops.MULHU, ops.CLZ, ops.POPCOUNT, ops.UITOF]
)
_WANT_SIGN: Final = frozenset(
    [ops.SEXT, ops.ASHR, ops.SDIV, ops.SREM, ops.MULHS, ops.SLT, ops.SLE, ops.SMIN, ops.SMAX]
    + [ops.ABS, ops.SITOF]
)
_WANT_EITHER: Final = frozenset([ops.EQ, ops.NE, ops.ULT, ops.ULE, ops.UMIN, ops.UMAX, ir.AMOUNT])
_KEEP_FORM: Final = frozenset([ops.AND, ops.OR, ops.XOR, ops.SELECT, ir.PHI])


def form_of(parameter: Parameter) -> int:
    return SIGN if parameter.sign_extend else ZERO if parameter.zero_extend else ANY


class Values(WordBuilder):
    def __init__(self, function: Function, context: Context, abi: Abi) -> None:
        super().__init__(function, context, abi)
        # By source node; None where it stands for itself. A truth value may be a comparison.
        self.replacements: list[list[Node] | None] = [None] * function.node_count
        self.quotients: dict[int, list[Node]] = {}  # of divisions done early for their remainder
        self._wishes: dict[int, int] = {}

    def define(self, node: Node, words: list[Node]) -> None:
        self.replacements[node.number] = words

    def words(self, node: Node, form: int) -> list[Node]:
        """A source value's words. The list is shared, and must not be changed."""
        width = node.width
        if node.op == CONST:
            is_signed = form == SIGN or (form == ANY and width > 1)
            value = ops.signed(node.value, width) if is_signed else node.value
            return self.constant_words(value, self.count_words(width))
        if node.op == ir.UNDEF:
            filler = self.function.leaf(ir.UNDEF, self.word) if form == ANY else self.zero
            return [filler] * self.count_words(width)
        found = self.replacements[node.number]
        words = [node] if found is None else found
        if words[0].width == 1:
            block, order = self.block, self.order
            self.move_to(words[0])
            words = [self.flag(words[0])]
            self.block, self.order = block, order
        elif words[0].width != self.word:
            words = self.split(words[0])
        return self.in_form(words, width, form)

    def in_form(self, words: list[Node], width: int, form: int) -> list[Node]:
        bits = self.top_bits(width)
        if self.has_form(words[-1], bits, form):
            return words
        return words[:-1] + [self.extend(words[-1], bits, form)]

    def is_in_form(self, node: Node, form: int) -> bool:
        """Whether a source value that is no leaf needs no extension."""
        found = self.replacements[node.number]
        if found is None or found[0].width == 1:
            return node.width != 1 or form != SIGN
        return self.has_form(found[-1], self.top_bits(node.width), form)

    def resized(self, node: Node, form: int, count: int) -> list[Node]:
        """A source value cut or extended to so many words."""
        if count < self.count_words(node.width):
            return self.words(node, ANY)[:count]
        return self.padded(self.words(node, form), form, count)

    def padded(self, words: list[Node], form: int, count: int) -> list[Node]:
        if len(words) == count:
            return words
        filler = self.sign_of(words[-1]) if form == SIGN else self.zero
        return words + [filler] * (count - len(words))

    def single(self, node: Node) -> Node:
        """The word or pair for a source value that is as wide as one."""
        if node.block is None:
            return node
        found = self.replacements[node.number]
        return node if found is None else self.join(found)

    def condition(self, node: Node) -> Node:
        """A source truth value as a comparison, or a constant of width 1."""
        if node.block is None:
            return node if node.op == CONST else self.function.const(0, 1)
        found = self.replacements[node.number]
        if found is None:
            return node
        held = found[0]
        if held.width == 1:
            return held
        return self.is_set(held if self.has_form(held, 1, SIGN) else self.extend(held, 1, ZERO))

    def usual_form(self, width: int) -> int:
        """64-bit machines keep 32-bit values sign-extended, and have no cheap mask for them."""
        return SIGN if self.top_bits(width) == 32 else ZERO

    def common_form(self, a: Node, b: Node) -> int:
        """The form in which two values are cheapest to compare for equality or unsigned order."""
        balance = 0
        for node in [a, b]:
            if node.block is not None:
                balance += int(self.is_in_form(node, ZERO)) - int(self.is_in_form(node, SIGN))
        return ZERO if balance > 0 else SIGN if balance < 0 else self.usual_form(a.width)

    def wished_form(self, node: Node, depth: int = 0) -> int:
        """The form that most uses of a source value want. A phi must pay for its form on every
        trip, so it does not heed uses outside its loop."""
        known = self._wishes.get(node.number)
        if known is not None:
            return known
        if depth > _LOOKAHEAD:
            return ANY
        self._wishes[node.number] = ANY
        home = node.block
        least_depth = home.loop_depth if home is not None and node.op == ir.PHI else 0
        votes = [0, 0, 0]
        for user in node.users:
            block = user.block
            if block is not None and block.loop_depth >= least_depth:
                weight = 1 + 4 * block.loop_depth
                if user.op in _WANT_EITHER or user.flags & ir.NON_NEGATIVE:
                    votes[self.usual_form(node.width)] += weight
                else:
                    votes[self._wish(user, node, depth)] += 3 * weight
        form = SIGN if votes[SIGN] > votes[ZERO] else ZERO if votes[ZERO] else ANY
        self._wishes[node.number] = form
        return form

    def _wish(self, user: Node, node: Node, depth: int) -> int:
        op = user.op
        if op in _WANT_ZERO:
            return ZERO
        if op in _WANT_SIGN:
            return SIGN
        if op in _KEEP_FORM:
            if op == ops.AND and user.args[1].op == CONST:
                return ANY
            return self.wished_form(user, depth + 1)
        if user.flags & (ir.NO_SIGNED_WRAP | ir.NO_UNSIGNED_WRAP):
            form = self.wished_form(user, depth + 1)
            kept = user.flags & (ir.NO_SIGNED_WRAP if form == SIGN else ir.NO_UNSIGNED_WRAP)
            return form if kept else ANY
        call = user.call
        if call is not None and node in user.args[1:]:
            return form_of(call.signature.parameters[user.args.index(node, 1) - 1])
        if op == ir.RETURN:
            return form_of(self.function.signature.results[user.args.index(node)])
        return ANY
