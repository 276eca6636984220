"""Address spaces: which one an access is to, and how cells lie in an image's bytes.

The space travels in the address. One in `mem` is the address itself, and any other has the space's
index above 64 bits of address. So whatever rewrites, evaluates or proves an access keeps spaces
apart without knowing of them.
"""

from __future__ import annotations

from typing import Final

from isa.expr import Expr, const, make, ops, resize
from isa.model import LANE_SCOPE, Area, Space, Target

ADDRESS_BITS: Final = 64  # the most that a space has
TAGGED_BITS: Final = ADDRESS_BITS + 8


def tagged(space: Space, address: Expr) -> Expr:
    """The address operand of a LOAD or STORE, from one of the space's own width."""
    if not space.index:
        return address
    tag = const(space.index, TAGGED_BITS - ADDRESS_BITS)
    return make(ops.CONCAT, TAGGED_BITS, [tag, resize(address, ADDRESS_BITS)])


def untagged(target: Target, address: Expr) -> tuple[Space, Expr]:
    """The inverse of `tagged`."""
    if address.width != TAGGED_BITS:
        return target.mem, address
    if address.op == ops.CONST:
        space, number = locate(target, address.value)
        return space, const(number, space.address)
    space = target.spaces[address.args[0].value]
    return space, resize(address.args[1], space.address)


def locate(target: Target, address: int) -> tuple[Space, int]:
    """The same for the value of an address operand."""
    return target.spaces[address >> ADDRESS_BITS], address & ops.mask(ADDRESS_BITS)


def space_named(target: Target, name: str) -> Space | None:
    for space in target.spaces:
        if space.name == name:
            return space
    return None


def stack_space(target: Target) -> Space:
    """Where each lane has memory of its own, its stack is there."""
    for space in target.spaces:
        if space.scope == LANE_SCOPE:
            return space
    return target.mem


def code_area(target: Target) -> Area:
    """Where in its space code may lie: the ROM, or else all of a space of its own, or else RAM."""
    memory = target.memory
    if memory.rom is not None:
        return memory.rom
    if target.code is not target.mem:
        return Area(0, 1 << target.code.address)
    return Area(memory.start, memory.size)


def pointer_reach(target: Target) -> int:
    """How many cells C can address: its pointers count bytes, however wide a cell is."""
    shift = target.mem.cell_bytes.bit_length() - 1
    return 1 << (min(target.mem.address, target.word - shift) if shift else target.mem.address)


def stack_top(target: Target) -> int:
    """The end of the RAM that C can use."""
    end = target.memory.start + target.memory.size
    return min(end, pointer_reach(target) - 1) if target.mem.cell_bytes > 1 else end


def following_size(target: Target) -> Expr:
    """The leaf that stands for the cells of the next instruction, in one that skips it."""
    return Expr(ops.PC, target.code.address, [], 1, "following")


def cells_in(space: Space, bits: int) -> int:
    """How many cells hold so many bits."""
    return (bits + space.unit - 1) // space.unit


def noun(space: Space) -> str:
    """What messages call a cell."""
    return "byte" if space.unit == 8 else "cell"


def pack(space: Space, value: int, cells: int, big_endian: bool) -> bytes:
    """An image's bytes for an unsigned value that fills some cells."""
    if space.unit % 8:
        spread = 0
        for cell in range(cells):
            spread |= (
                value >> cell * space.unit & ops.mask(space.unit)
            ) << 8 * space.cell_bytes * cell
        value = spread
    size = cells * space.cell_bytes
    return value.to_bytes(size, "big") if big_endian else value.to_bytes(size, "little")


def unpack(space: Space, data: bytes, big_endian: bool) -> int:
    """The inverse of `pack`. It ignores the padding."""
    spread = int.from_bytes(data, "big") if big_endian else int.from_bytes(data, "little")
    if not space.unit % 8:
        return spread
    value = 0
    for cell in range(len(data) // space.cell_bytes):
        value |= (spread >> 8 * space.cell_bytes * cell & ops.mask(space.unit)) << cell * space.unit
    return value
