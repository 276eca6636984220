"""Make word-wide nodes, folding what splitting and promotion leave trivial.

For every word, the builder knows how many of its top bits are zeros and how many are copies of its
sign. That is what lets an extension, a carry or a partial product be left out. The facts come
from the transfer functions of `known_bits` and from promises, such as the ABI's about arguments.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, addresses, known_bits
from backend.target.context import Context
from backend.target.costs import CALL_COST, LONGEST_CHAIN
from isa.expr import identities, ops
from isa.expr.ops import ADD, AND, ASHR, CONST, EQ, LSHR, NE, SHL, SUB, TRUNC, XOR, ZEXT
from isa.model import Abi
from isa.source import InputError, Location, error

# Forms: what fills a word above the narrower value that it holds.
ANY: Final = 0
ZERO: Final = 1
SIGN: Final = 2


def is_constant(node: Node, value: int) -> bool:
    return node.op == CONST and node.value == value


class WordBuilder:
    """New nodes go to `block`, at `order`. Lists of users are only hints until the final sweep."""

    def __init__(self, function: Function, context: Context, abi: Abi) -> None:
        self.function = function
        self.costs = context.costs
        self.target = context.target
        self.abi = abi
        self.prefer_size = context.prefer_size or function.optimize_size
        self.word = word = context.costs.word
        self.word_bytes = word // 8
        self.pair = 2 * word if 2 * word in context.costs.widths else -1
        self.big_endian = context.target.big_endian
        self.block = function.blocks[0]
        self.order = 0
        self.zero = function.const(0, word)
        self.ones = function.const(-1, word)
        model = context.target.data_model
        self.pointer = model.pointer_bits
        call = context.target_info.indirect_call
        self.call_shift = 0 if call is None else call.shift
        self.stack_space = model.memory_of(model.stack_space)
        self.load_space = self.store_space = self.stack_space  # of the accesses being made
        self.outgoing: Node | None = None  # the address of the OUTGOING slot
        self.operand_area: Node | None = None  # for the routines that take numbers in memory
        self.dynamic_stack = False  # the stack pointer moves within the function
        self.pieces: dict[tuple[int, int, int], Node] = {}  # by loaded word, byte and size
        self._zeros = [0] * function.node_count
        self._signs = [1] * function.node_count

    def refuse(self, message: str) -> InputError:
        return error(Location(self.function.where.file, self.order), message)

    def count_words(self, width: int) -> int:
        return (width + self.word - 1) // self.word

    def top_bits(self, width: int) -> int:
        """How many of a value's bits lie in its last word."""
        return (width - 1) % self.word + 1

    def const(self, value: int) -> Node:
        return self.function.const(value, self.word)

    def constant_words(self, value: int, count: int) -> list[Node]:
        return [self.const(value >> index * self.word) for index in range(count)]

    def zeros(self, node: Node) -> int:
        if node.op == CONST:
            return self.word - node.value.bit_length()
        return self._zeros[node.number] if node.number < len(self._zeros) else 0

    def signs(self, node: Node) -> int:
        if node.op == CONST:
            return self.word - min(node.value, node.value ^ self.ones.value).bit_length()
        return self._signs[node.number] if node.number < len(self._signs) else 1

    def has_form(self, node: Node, bits: int, form: int) -> bool:
        if form == ZERO:
            return self.zeros(node) >= self.word - bits
        return form == ANY or self.signs(node) > self.word - bits

    def promise(self, node: Node, bits: int, form: int) -> None:
        """Record that a word is the extension of its low bits."""
        if form == ZERO:
            self._record(node, self.word - bits, 1)
        elif form == SIGN:
            self._record(node, 0, self.word - bits + 1)

    def _record(self, node: Node, zeros: int, signs: int) -> None:
        if zeros <= 0 and signs <= 1:
            return
        number = node.number
        while len(self._zeros) <= number:
            self._zeros.append(0)
            self._signs.append(1)
        self._zeros[number] = min(max(zeros, self._zeros[number]), self.word)
        self._signs[number] = min(max(signs, zeros, self._signs[number]), self.word)

    def _zero_mask(self, node: Node) -> int:
        zeros, full = self.zeros(node), self.ones.value
        return full ^ full >> zeros if zeros else 0

    def deduce(self, node: Node) -> None:
        """Record what follows for a pure word from its operands."""
        op, args, word = node.op, node.args, self.word
        if op == ZEXT:
            self.promise(node, 1, ZERO)
        elif op == ops.ABS:
            self._record(node, self.signs(args[0]) - 1, 1)
        elif op == ops.SELECT:
            a, b = args[1], args[2]
            self._record(node, min(self.zeros(a), self.zeros(b)), min(self.signs(a), self.signs(b)))
        elif op == SUB and args[0] is self.zero and self.has_form(args[1], 1, ZERO):
            self.promise(node, 1, SIGN)
        elif ops.is_binary(op) or ops.is_bit_count(op):
            a, b = args[0], args[-1]
            a_signs = self.signs(a)
            if a_signs == 1 and not self.zeros(a) and (op == ADD or op == XOR or op == SHL):
                return  # the usual case, in which nothing follows
            # Were `1 << n` known to be narrow, what it meets would be extended to match, at a loss.
            zb, ob = (0 if op == SHL else self._zero_mask(b)), 0
            if b.op == CONST:
                zb, ob = self.ones.value ^ b.value, b.value
            zeros = known_bits.transfer(op, word, word, self._zero_mask(a), 0, zb, ob)[0]
            signs = known_bits.transfer_signs(op, word, word, a_signs, self.signs(b), zb, ob)
            self._record(node, word - (self.ones.value ^ zeros).bit_length(), signs)

    def make(self, op: int, width: int, args: list[Node]) -> Node:
        node = self.function.make(op, width, args, self.block, self.order)
        if width == self.word and node.op != CONST:
            self.deduce(node)
        return node

    def unshared(self, op: int, a: Node, b: Node) -> Node:
        """A word that no search for an equal one finds, so that promises about it stay its own."""
        node = self.function.new(op, self.word, [], self.block, self.order)
        node.args = [a, b]
        self.deduce(node)
        return node

    def effect(self, op: int, width: int, args: list[Node]) -> Node:
        node = self.function.new(op, width, args, self.block, self.order)
        self.block.effects.append(node)
        return node

    def unary(self, op: int, a: Node) -> Node:
        return self.make(op, self.word, [a])

    def binary(self, op: int, a: Node, b: Node) -> Node:
        zero = self.zero
        if a.op == CONST and ops.commutes(op):
            a, b = b, a
        if b.op == CONST and identities.is_identity(op, b.value, self.word):
            return a
        if b.op == CONST and identities.is_absorbing(op, b.value, self.word):
            return b
        if (a is zero and identities.keeps_zero(op)) or (a is b and identities.cancels(op)):
            return zero
        if a is b and identities.is_idempotent(op):
            return a
        if b.op == CONST:
            possible = self.ones.value >> self.zeros(a)
            if op == AND and b.value & possible == possible:
                return a
            if (op == AND and not b.value & possible) or (op == LSHR and not possible >> b.value):
                return zero
            if op == ASHR and self.signs(a) == self.word:
                return a
            if op == ASHR and self.zeros(a) and not possible >> b.value:
                return zero
            if op == ops.MULHU and b.value == 1:
                return zero
        return self.make(op, self.word, [a, b])

    def immediate(self, op: int, a: Node, value: int) -> Node:
        return self.binary(op, a, self.const(value))

    def sign_of(self, a: Node) -> Node:
        return self.immediate(ASHR, a, self.word - 1)

    def compare(self, op: int, a: Node, b: Node) -> Node:
        """A comparison of words, or a constant of width 1."""
        if a is b:
            return self.function.const(int(identities.is_reflexive(op)), 1)
        if (op == ops.ULT and b is self.zero) or (op == ops.ULE and a is self.zero):
            return self.function.const(int(op == ops.ULE), 1)
        if ops.is_equality(op) and b is self.zero and a.op == ZEXT:
            inner = a.args[0]
            if op == NE:
                return inner
            if ops.is_integer_compare(inner.op) and inner.args[0].width == self.word:
                opposite, args = identities.inverse(inner.op, inner.args)
                return self.make(opposite, 1, args)
        return self.make(op, 1, [a, b])

    def is_set(self, a: Node) -> Node:
        if a.op == XOR and is_constant(a.args[1], 1) and self.has_form(a.args[0], 1, ZERO):
            return self.compare(EQ, a.args[0], self.zero)
        return self.compare(NE, a, self.zero)

    def flag(self, condition: Node) -> Node:
        """0 or 1."""
        if condition.op == NE and condition.args[1] is self.zero:
            if self.has_form(condition.args[0], 1, ZERO):
                return condition.args[0]
        return self.unary(ZEXT, condition)

    def select(self, condition: Node, a: Node, b: Node) -> Node:
        if condition.op == CONST:
            return a if condition.value else b
        return a if a is b else self.make(ops.SELECT, self.word, [condition, a, b])

    def move_to(self, definition: Node) -> None:
        """Go where a value is defined, so that all its uses share what is made of it there, unless
        that is in a deeper loop. The caller comes back."""
        home = definition.block
        if home is not None and home is not self.block:
            if home.loop_depth <= self.block.loop_depth:
                self.block, self.order = home, definition.order

    def extend(self, a: Node, bits: int, form: int) -> Node:
        """The low bits of a word, in a form."""
        if self.has_form(a, bits, form):
            return a
        block, order = self.block, self.order
        self.move_to(a)
        if form == ZERO:
            a = self.immediate(AND, a, ops.mask(bits))
        elif bits == 1 and self.has_form(a, 1, ZERO):
            a = self.binary(SUB, self.zero, a)
        elif self.costs.selected_cost(ASHR, self.word, True) >= CALL_COST // 2:  # by a helper
            half = 1 << bits - 1
            raised = self.immediate(AND, self.immediate(ADD, a, half), ops.mask(bits))
            a = self.immediate(ADD, raised, -half)
            self.promise(a, bits, SIGN)
        else:
            a = self.immediate(ASHR, self.immediate(SHL, a, self.word - bits), self.word - bits)
        self.block, self.order = block, order
        return a

    def is_sign_of(self, high: Node, low: Node) -> bool:
        if high.op == CONST:
            if high is self.zero:
                return self.zeros(low) > 0
            return high is self.ones and low.op == CONST and self.zeros(low) == 0
        if high is low:
            return self.signs(low) == self.word
        return high.op == ASHR and high.args[0] is low and is_constant(high.args[1], self.word - 1)

    def split(self, whole: Node) -> list[Node]:
        """The words of a value, low first."""
        if whole.width == self.word:
            return [whole]
        if whole.width > 2 * self.word:
            counts = [self.function.const(n, whole.width) for n in range(0, whole.width, self.word)]
            moved = [self.make(LSHR, whole.width, [whole, count]) for count in counts[1:]]
            return [self.unary(TRUNC, one) for one in [whole, *moved]]
        if whole.op == ops.CONCAT:
            return [whole.args[1], whole.args[0]]
        high = self.make(LSHR, self.pair, [whole, self.function.const(self.word, self.pair)])
        return [self.unary(TRUNC, whole), self.unary(TRUNC, high)]

    def join(self, words: list[Node]) -> Node:
        """The inverse of `split`."""
        low = words[0]
        if len(words) == 1:
            return low
        if len(words) > 2:
            return self.make(ops.CONCAT, len(words) * self.word, [words[-1], self.join(words[:-1])])
        high = words[1]
        if low.op == TRUNC and high.op == TRUNC:
            shifted = high.args[0]
            if shifted.op == LSHR and shifted.args[0] is low.args[0]:
                if is_constant(shifted.args[1], self.word) and shifted.width == self.pair:
                    return low.args[0]
        if low.op == ir.UNDEF and high.op == ir.UNDEF:
            return self.function.leaf(ir.UNDEF, self.pair)
        if high is self.zero:
            return self.make(ZEXT, self.pair, [low])
        if self.is_sign_of(high, low):
            return self.make(ops.SEXT, self.pair, [low])
        return self.make(ops.CONCAT, self.pair, [high, low])

    def chained(self, count: int) -> bool:
        """Whether arithmetic on so many words is left whole, for selection to make a chain of."""
        return self.costs.chains and 1 < count <= LONGEST_CHAIN

    def rounded(self, address: Node, align: int) -> Node:
        """An address, which may be a pair, rounded down."""
        words = self.split(address)
        return self.join(
            [self.immediate(AND, w, -align >> n * self.word) for n, w in enumerate(words)]
        )

    def offset(self, address: Node, amount: int) -> Node:
        """An address, which may be a pair, plus a small number of bytes."""
        if not amount:
            return address
        function, width = self.function, address.width
        if addresses.is_symbolic(address):
            return function.displaced(address, amount)
        base, earlier = addresses.split_sum(address)
        if not self.costs.chains or self.costs.offset_fits(self.word, earlier + amount):
            address, amount = base, amount + (earlier & ops.mask(width))
        if width == self.word:
            return self.immediate(ADD, address, amount)
        whole = self.costs.native(ADD, width) or self.costs.chains
        if whole or self.costs.offset_fits(self.word, amount):
            return self.make(ADD, width, [address, function.const(amount, width)])
        halves = self.split(address)
        low = self.immediate(ADD, halves[0], amount)
        carry = self.flag(self.compare(ops.ULT, low, halves[0]))
        high = self.immediate(ADD, halves[1], amount >> self.word)
        return self.join([low, self.binary(ADD, high, carry)])
