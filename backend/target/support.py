"""Which machines the compiler can make code for. The other tools take any that loads."""

from __future__ import annotations

from isa.model import Target
from isa.source import error


def obstacle(target: Target) -> str:
    """What about a machine the compiler cannot handle, or "" if there is nothing."""
    mem = target.mem
    if target.word not in (8, 16, 32, 64):
        return f"its word has {target.word} bits, and the compiler needs 8, 16, 32 or 64"
    if mem.unit not in (8, target.word):
        return f"its cells have {mem.unit} bits, and the compiler needs bytes or words"
    if target.word == 8:
        return _obstacle_to_pairs(target)
    if target.cell_registers:
        whole = mem.unit == target.word and max(mem.address, target.code.address) <= target.word
        return "" if whole else "it keeps registers in cells, and those need to be words"
    if mem.address != target.word and not mem.for_data:
        return f"its addresses have {mem.address} bits, and the compiler needs those of a word"
    if target.code is not mem and (mem.unit == 8 or target.code.address > target.word):
        return "its code has a space of its own, and the compiler needs it in `mem`"
    return ""


def _obstacle_to_pairs(target: Target) -> str:
    pointer = target.data_model.pointer_bits
    needs = "its word has 8 bits, and the compiler then needs"
    pairs = [one for one in target.registers if one.bits == pointer and len(one.parts) == 2]
    if not pairs or target.cell_registers:
        return f"{needs} pairs of registers for pointers"
    if target.mem.address != pointer or target.code.address > pointer or target.code.unit != 8:
        return f"{needs} addresses of {pointer} bits, which count bytes"
    return f"{needs} it to be little-endian" if target.big_endian else ""


def require_support(target: Target) -> None:
    if obstacle(target):
        raise error(target.where, f"cannot compile for '{target.name}': {obstacle(target)}")
