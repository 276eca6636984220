"""What C's types are like on a machine, and how the code for `va_arg` reads them.

These follow from clang's triple, and not from the width of the machine's registers. A target's
word only chooses the defaults, as it chooses the default triple.
"""

from __future__ import annotations

from typing import Final


class DataModel:
    def __init__(self) -> None:
        self.int_bits = 32
        self.max_align = 8  # of a scalar, in bytes, in IR that has no data layout
        self.heap_align = 16  # in bytes, of the heap's start and the stack's top
        self.variadic_align = 2  # the most words that `va_arg` rounds an address up to
        self.variadic_indirect_above = 2  # a scalar of more words goes by reference; 0: never
        self.variadic_structs_indirect = False  # whether every structure goes by reference


# By word size and whether it is big-endian. One that is missing borrows the little-endian one.
TRIPLES: Final = {
    (16, False): "msp430",
    (32, False): "riscv32",
    (32, True): "armeb-none-eabi",
    (64, False): "riscv64",
    (64, True): "powerpc64",
}


def default_model(word: int) -> DataModel:
    """That of the default triples for a word size."""
    model = DataModel()
    if word <= 16:
        model.int_bits, model.max_align, model.heap_align = 16, 2, 2
        model.variadic_align, model.variadic_indirect_above = 1, 0
        model.variadic_structs_indirect = True
    return model
