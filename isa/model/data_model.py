"""What C's types are like on a machine, and how the code for `va_arg` reads them.

These follow from clang's triple, and not from the width of the machine's registers. A target's
word only chooses the defaults, as it chooses the default triple.
"""

from __future__ import annotations

from typing import Final

from isa.source import Location


class AddressSpace:
    """What one of LLVM's numbered address spaces is on a machine."""

    def __init__(self, number: int = 0, space: int = 0, bits: int = 0) -> None:
        self.number = number
        self.space = space  # the index of the target's own
        self.bits = bits  # of a pointer
        self.constant = False  # nothing writes it while a kernel runs
        self.shared = False  # each work-group has its own, so a variable there is only an offset
        self.word_aligned = False  # an access of several words needs only a word's alignment
        self.null = 0
        self.window = ""  # the intrinsic that gives its first byte's address in a wider space


class Intrinsic:
    """Instructions that stand for a call, or a part of the state in which a kernel starts."""

    def __init__(self, name: str = "", text: str = "", where: Location | None = None) -> None:
        self.name = name
        self.text = text  # with `$a`, `$b`, ... for the arguments and `$out` for the result
        self.where = where or Location()
        self.entry = ""
        self.bits = 0  # if not 0, no higher bit of the entry's register is set


class DataModel:
    def __init__(self) -> None:
        self.int_bits = 32
        self.pointer_bits = 32  # of those into the stack's space: a word or, if that is 8, a pair
        self.max_align = 8  # of a scalar, in bytes, in IR that has no data layout
        self.heap_align = 16  # in bytes, of the heap's start and the stack's top
        self.variadic_align = 2  # the most words that `va_arg` rounds an address up to
        self.variadic_indirect_above = 2  # a scalar of more words goes by reference; 0: never
        self.variadic_structs_indirect = False  # whether every structure goes by reference
        self.address_spaces: dict[int, AddressSpace] = {}  # if none, all are the one memory
        self.stack_space = 0  # the number of the one that holds the stack
        self.packed_bits = 0  # a vector of elements this wide is passed with its words filled
        self.intrinsics: dict[str, Intrinsic] = {}
        self.kernels: dict[str, int] = {}  # by convention: the address space of the arguments
        self.scopes: list[str] = []  # of atomic accesses, beside the widest and one thread's

    def memory_of(self, number: int) -> int:
        """The index of the target's space that one of LLVM's is."""
        known = self.address_spaces.get(number)
        return 0 if known is None else known.space


# By word size and whether it is big-endian. One that is missing borrows the little-endian one.
TRIPLES: Final = {
    (8, False): "msp430",
    (16, False): "msp430",
    (32, False): "riscv32",
    (32, True): "armeb-none-eabi",
    (64, False): "riscv64",
    (64, True): "powerpc64",
}


def default_model(word: int) -> DataModel:
    """That of the default triples for a word size."""
    model = DataModel()
    model.pointer_bits = max(word, 16)
    if word <= 16:
        model.int_bits, model.max_align, model.heap_align = 16, 2, 2
        model.variadic_align, model.variadic_indirect_above = 1, 0
        model.variadic_structs_indirect = True
    return model
