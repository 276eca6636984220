"""What the IR's operations cost on a target, for the passes that run before selection."""

from __future__ import annotations

from typing import Final

from isa.expr import ops

CALL_COST: Final = 40  # stands for any runtime helper
IMPOSSIBLE: Final = 1000
MOST_ABSORBERS: Final = 8  # an operation with more users keeps an instruction of its own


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
        self.immediates: dict[int, int] = {}  # by `key`: cheaper with a constant second operand
        self.fusions: set[tuple[int, int, int]] = set()
        self.compounds: set[tuple[int, int, int]] = set()  # of those, bitwise on three registers
        self.widening: set[int] = set()  # MULHU, MULHS: one instruction gives both halves
        self.pair_counts: set[int] = set()  # by `key`: done by counting a pair's bits into a word
        self.loads: set[int] = set()  # the bits that one zero-extending access can read
        self.signed_loads: set[int] = set()
        self.stores: set[int] = set()
        # By bits accessed: the least and greatest constant that an address may add for free ...
        self.offsets: dict[int, tuple[int, int]] = {}
        self.index_shifts: dict[int, list[int]] = {}  # ... and each n for which a + (b << n) is
        self.post_increment = False  # an access can also step its pointer
        self.indirect_jump = True
        self.registers = 16  # of word width, for allocation
        self.lanes = False  # values are either uniform or divergent

    def native(self, op: int, width: int) -> bool:
        return key(op, width) in self.natives

    def cost(self, op: int, width: int, constant: bool = False) -> int:
        """Of an operation at any width; `constant` says that its second operand is."""
        if ops.is_resize_or_concat(op) or not ops.in_language(op):
            return 1 if op == ops.ZEXT or op == ops.SEXT else 0
        held = width if width in self.widths else self.word
        found = self.immediates.get(key(op, held)) if constant else None
        if found is None:
            found = self.table.get(key(op, held))
        if found is None:
            found = self.table.get(key(op, self.word), CALL_COST) * (1 if held == self.word else 3)
        return found * ((width + held - 1) // held)

    def offset_fits(self, bits: int, offset: int) -> bool:
        """Whether an access of so many bits adds an offset for free."""
        low, high = self.offsets.get(bits, (0, 0))
        return low <= offset <= high

    def fuses(self, outer: int, inner: int, width: int) -> bool:
        """Whether `outer(a, inner(b, c))` is one instruction, at least for a constant c."""
        return (outer, inner, width) in self.fusions
