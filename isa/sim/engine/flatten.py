"""Rewrite accesses to cells and spaces as ones to the bytes of the flat memory.

The fast engines then need to know of neither. Leaves only accesses of 1, 2, 4, 8 or 16 bytes.
"""

from __future__ import annotations

from isa.expr import Expr, binary, const, extract, make, ops, resize, walk_all
from isa.model import STORE, Statement, Target
from isa.model.spaces import ADDRESS_BITS, TAGGED_BITS, untagged
from isa.sim.engine.memory import flat_starts
from isa.sim.engine.sharing import roots

_WHOLE = (8, 16, 32, 64, 128)


def flattened(target: Target, statements: list[Statement]) -> list[Statement]:
    parts = walk_all([root for root in roots(statements) if root.loads])
    accesses = [(part.args[0], part.width) for part in parts if part.op == ops.LOAD]
    accesses += [(one.args[0], one.args[1].width) for one in statements if one.kind == STORE]
    if all(_is_flat(target, address, width) for address, width in accesses):
        return statements
    new: dict[Expr, Expr] = {}
    for part in parts:
        args = [new.get(arg, arg) for arg in part.args]
        if part.op == ops.LOAD and not _is_flat(target, args[0], part.width):
            new[part] = _load(target, args[0], part.width)
        elif any(arg in new for arg in part.args):
            new[part] = make(part.op, part.width, args)
    results = []
    for old in statements:
        args = [new.get(arg, arg) for arg in old.args]
        guard = None if old.guard is None else new.get(old.guard, old.guard)
        if old.kind != STORE or _is_flat(target, args[0], args[1].width):
            results.append(Statement(old.kind, old.dest, args, guard))
            continue
        for address, low, count, width in _pieces(target, args[0], args[1].width):
            value = resize(extract(args[1], low, count), width)
            results.append(Statement(STORE, None, [address, value], guard))
    return results


def _is_flat(target: Target, address: Expr, width: int) -> bool:
    return address.width != TAGGED_BITS and target.mem.unit == 8 and width in _WHOLE


def _load(target: Target, address: Expr, width: int) -> Expr:
    whole: Expr | None = None
    for at, _, count, bits in _pieces(target, address, width):
        piece = resize(Expr(ops.LOAD, bits, [at]), count)
        whole = piece if whole is None else make(ops.CONCAT, whole.width + count, [piece, whole])
    assert whole is not None
    return whole


def _pieces(target: Target, address: Expr, width: int) -> list[tuple[Expr, int, int, int]]:
    """Each flat access's address, its lowest bit and count of bits in the value, and its width."""
    space, address = untagged(target, address)
    starts = flat_starts(target)
    bits = ADDRESS_BITS if starts[space.index + 1] >> ADDRESS_BITS == 0 else TAGGED_BITS
    first = binary(ops.MUL, resize(address, bits), const(space.cell_bytes, bits))
    unit = width if space.unit % 8 == 0 and width in _WHOLE else space.unit
    padded = unit + -unit % 8
    step = padded if padded in _WHOLE else 8
    total, pieces = width // unit * padded, []
    for position in range(0, total, step):
        cell, low = divmod(position, padded)
        offset = (total - step - position if target.big_endian else position) // 8
        at = binary(ops.ADD, first, const(starts[space.index] + offset, bits))
        pieces.append((at, cell * unit + low, min(step, unit - low), step))
    return pieces
