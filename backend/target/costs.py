"""What the IR's operations cost on a target, for the passes that run before selection."""

from __future__ import annotations

from typing import Final

from backend.ir import Node, addresses
from isa.expr import ops

LONGEST_CHAIN: Final = 8  # words, whose operands must all be in registers at once
CALL_COST: Final = 40  # stands for any runtime helper
IMPOSSIBLE: Final = 1000
MOST_ABSORBERS: Final = 8  # an operation with more users keeps an instruction of its own

# About what lowering spends, in instructions, at a width that the target lacks.
_PAIR_BY_WORDS: Final = 3  # times the word's cost: each half, and what joins them
_NARROW_HIGH_PRODUCT: Final = 2  # beside the product: an extension and a shift
_NARROW_ROTATE: Final = 4  # an extension, two shifts and an OR
_SUM_A_WORD: Final = 2  # the sum and its carry
_CONSTANT_SHIFT_A_WORD: Final = 2  # a funnel shift for each word but the last
_SHIFT_A_WORD: Final = 5  # and a choice by whether the count passes a word
_CONSTANT_ROTATE_A_WORD: Final = 3  # two shifts and an OR
_ROTATE_A_WORD: Final = 8
_DIVISION_A_WORD: Final = 2 * CALL_COST  # its helper loops over the bits


def key(op: int, width: int) -> int:
    return width * 128 + op


class Costs:
    """Costs are in instructions. A comparison goes by its operands' width, and is priced as
    giving 0 or 1; a conversion goes by its result's."""

    def __init__(self, word: int = 32) -> None:
        self.word = word
        self.widths = [word]  # those that registers hold: the word, and perhaps a pair
        self.table: dict[int, int] = {}  # by `key`, with operands in registers
        self.natives: set[int] = set()  # by `key`: done with no expansion and no helper
        self.in_line: set[int] = set()  # by `key`: done with no helper, though perhaps at length
        self.immediates: dict[int, int] = {}  # by `key`: cheaper with a constant second operand
        self.fusions: set[tuple[int, int, int]] = set()
        self.compounds: set[tuple[int, int, int]] = set()  # of those, bitwise on three registers
        self.widening: set[int] = set()  # MULHU, MULHS: one instruction gives both halves
        self.accumulating: set[int] = set()  # and can add a pair to them
        self.pair_counts: set[int] = set()  # by `key`: done by counting a pair's bits into a word
        self.loads: set[int] = set()  # the bits that one zero-extending access can read
        self.signed_loads: set[int] = set()
        self.stores: set[int] = set()
        # By bits accessed: the least and greatest constant that an address may add for free ...
        self.offsets: dict[int, tuple[int, int]] = {}
        self.index_shifts: dict[int, list[int]] = {}  # ... and each n for which a + (b << n) is
        self.chains = False  # sums, comparisons and constant shifts may be of several words
        self.word_index = False  # an access adds an unsigned word to a base that is a pair
        self.post_increment = False  # an access can also step its pointer
        self.indirect_jump = True
        self.slots_by_search = False  # only instructions that name the stack pointer reach slots
        self.division_traps = False
        self.registers = 16  # of word width, for allocation

    def lowered_widths(self) -> list[int]:
        """Those that values may have in lowered IR."""
        return [self.word * n for n in range(1, LONGEST_CHAIN + 1)] if self.chains else self.widths

    def native(self, op: int, width: int) -> bool:
        return key(op, width) in self.natives

    def shifts_right(self) -> bool:
        """Whether a short shift to the right needs no helper."""
        return self.selected_cost(ops.LSHR, self.word, True) < CALL_COST // 2

    def floats_in_line(self) -> set[tuple[int, int]]:
        """The operations on floats, each with a width, that need no helper."""
        return {
            (op, width)
            for op in ops.family(ops.is_float)
            for width in self.widths
            if self.native(op, width) or key(op, width) in self.in_line
        }

    def cost(self, op: int, width: int, constant: bool = False) -> int:
        """Of an operation at any width; `constant` says that its second operand is.

        At a width that the target lacks, this is an estimate of what lowering will make of it.
        """
        if ops.is_resize_or_concat(op) or not ops.in_language(op):
            return 1 if op == ops.ZEXT or op == ops.SEXT else 0
        word, price = self.word, self.selected_cost(op, width, constant)
        if width == word or self.native(op, width):
            return price
        multiply = self.selected_cost(ops.MUL, word)
        high, rotate = op == ops.MULHU or op == ops.MULHS, ops.is_rotate_or_funnel(op)
        if width < word:
            if high and 2 * width <= word:
                return multiply + _NARROW_HIGH_PRODUCT
            return max(price, _NARROW_ROTATE) if rotate else price
        words = (width + word - 1) // word
        if ops.is_division(op):
            return _DIVISION_A_WORD * words
        if op == ops.MUL or high:  # the low half needs only half of the partial products
            product = multiply + self.selected_cost(ops.MULHU, word) + _SUM_A_WORD
            return words * words * product // (1 if high else 2)
        if rotate:
            return words * (_CONSTANT_ROTATE_A_WORD if constant else _ROTATE_A_WORD)
        if ops.is_shift(op):
            return words * (_CONSTANT_SHIFT_A_WORD if constant else _SHIFT_A_WORD)
        return max(price, _SUM_A_WORD * words) if op == ops.ADD or op == ops.SUB else price

    def selected_cost(self, op: int, width: int, constant: bool = False) -> int:
        """What selection was found to spend, once for each register that the width takes."""
        held = width if width in self.widths else self.word
        found = self.immediates.get(key(op, held)) if constant else None
        if found is None:
            found = self.table.get(key(op, held))
        if found is None:
            found = self.table.get(key(op, self.word), CALL_COST)
            found *= 1 if held == self.word else _PAIR_BY_WORDS
        return found * ((width + held - 1) // held)

    def offset_range(self, bits: int) -> tuple[int, int]:
        """The least and greatest offset that an access of so many bits adds for free.

        One of a size that the target lacks will be lowered to words, and goes by theirs.
        """
        span = self.offsets.get(bits)
        if span is None and bits and bits not in self.loads and bits not in self.stores:
            span = self.offsets.get(self.word)
        return (0, 0) if span is None else span

    def offset_fits(self, bits: int, offset: int) -> bool:
        low, high = self.offset_range(bits)
        return low <= offset <= high

    def folds_offset(self, user: Node, address: Node, offset: int) -> bool:
        """Whether a user of `address`, which is a base plus an offset, does that sum for free."""
        through = addresses.is_only_address(user, address)
        return through and self.offset_fits(addresses.size_in_bits(user), offset)

    def folds_index(self, user: Node, address: Node) -> bool:
        """The same for the sum of two registers."""
        indexed = 0 in self.index_shifts.get(user.bits, [])
        return indexed and addresses.is_only_address(user, address)

    def fuses(self, outer: int, inner: int, width: int) -> bool:
        """Whether `outer(a, inner(b, c))` is one instruction, at least for a constant c."""
        return (outer, inner, width) in self.fusions
