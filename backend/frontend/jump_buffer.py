"""The layout of `jmp_buf`, which follows from a target's ABI."""

from __future__ import annotations

from isa.model import Abi, Register


def jump_buffer(abi: Abi, word: int) -> tuple[list[tuple[Register | None, int]], int]:
    """Each register with its offset, and the size. The first word is for `longjmp`'s value, and
    None stands for a return address that the call pushed."""
    places: list[tuple[Register | None, int]] = []
    size = word // 8
    for register in dict.fromkeys([*abi.preserved, abi.stack, abi.link]):
        length = ((word if register is None else register.bits) + 7) // 8
        size += -size % length
        places.append((register, size))
        size += length
    return places, size
