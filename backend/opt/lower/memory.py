"""Loads, stores and short copies of any size and alignment, from the accesses that a target has.

Sizes and alignments are in bytes. What the target lacks is put together from smaller accesses or,
where there is none, cut out of the aligned one around it.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.opt.lower.builder import ANY, SIGN, ZERO, WordBuilder
from isa.expr import ops
from isa.expr.ops import AND, CONST, LOAD, LSHR, OR, SHL, XOR

_INLINE_STORES: Final = 8  # the most that a block operation may take before it becomes a call
_INLINE_STORES_FOR_SIZE: Final = 3


def align_at(align: int, offset: int) -> int:
    return min(align, offset & -offset) if offset else align


def known_align(b: WordBuilder, address: Node, align: int) -> int:
    """A local variable can be given the alignment that suits its accesses."""
    if address.op != ir.FRAME or align >= b.word_bytes:
        return align
    slot = b.function.slots[address.index]
    if slot.kind != ir.LOCAL:
        return align
    slot.align = max(slot.align, min(b.word_bytes, b.abi.stack_align))
    return max(align, align_at(slot.align, address.value))


def _can_access(b: WordBuilder, size: int, storing: bool) -> bool:
    if storing:
        return 8 * size in b.costs.stores
    return 8 * size in b.costs.loads or 8 * size in b.costs.signed_loads


def _piece(b: WordBuilder, size: int, align: int, storing: bool) -> int:
    """How much of an access to do first."""
    largest = min(1 << (size.bit_length() - 1), b.word_bytes)
    natural = min(largest, align)
    piece = largest if b.target.unaligned else natural
    while piece and not _can_access(b, piece, storing):
        piece //= 2
    return piece or natural


def _access(b: WordBuilder, op: int, width: int, args: list[Node], size: int, flags: int) -> Node:
    node = b.effect(op, width, args)
    node.bits, node.align, node.flags = 8 * size, size, flags
    node.space = b.store_space if op == ir.STORE else b.load_space
    return node


def _container(b: WordBuilder, size: int, storing: bool) -> int:
    while size <= b.word_bytes:
        if _can_access(b, size, False) and (not storing or _can_access(b, size, True)):
            return size
        size *= 2
    kind = "store to" if storing else "load from"
    raise b.refuse(f"target '{b.target.name}' has no instruction that can {kind} memory here")


def _locate(b: WordBuilder, address: Node, size: int, align: int, outer: int) -> tuple[Node, Node]:
    """The aligned address around a piece, and how many bytes up the piece lies in what is there."""
    words = b.split(address)
    within = b.zero
    if align < outer:
        within = b.immediate(AND, words[0], outer - size)
        address = b.join([b.immediate(AND, words[0], -outer)] + words[1:])
    if b.big_endian:
        within = b.immediate(XOR, within, outer - size)
    return address, within


def _placed(b: WordBuilder, value: Node, within: Node, size: int, outer: int) -> Node:
    """A piece, so many bytes up. A choice between two places is cheaper than a helper's shift."""
    if outer == 2 * size and within.op != CONST and not b.costs.native(SHL, b.word):
        return b.select(b.is_set(within), b.immediate(SHL, value, 8 * size), value)
    return b.binary(SHL, value, b.immediate(SHL, within, 3))


def _load_piece(
    b: WordBuilder, address: Node, size: int, align: int, flags: int, form: int
) -> Node:
    """`form` is a wish, which is met if that is free."""
    bits = 8 * size
    if _can_access(b, size, False):
        signed = bits < b.word and bits in b.costs.signed_loads
        signed = signed and (form == SIGN or bits not in b.costs.loads)
        node = _access(b, ir.SLOAD if signed else LOAD, b.word, [address], size, flags)
        node.align = min(size, align)
        b.promise(node, bits, SIGN if signed else ZERO)
        return node
    outer = _container(b, size, False)
    address, within = _locate(b, address, size, align, outer)
    position = b.immediate(SHL, within, 3)
    return b.binary(LSHR, _load_piece(b, address, outer, outer, flags, ANY), position)


def _store_piece(
    b: WordBuilder, address: Node, value: Node, size: int, align: int, flags: int
) -> None:
    if not _can_access(b, size, True):
        outer = _container(b, size, True)
        address, within = _locate(b, address, size, align, outer)
        others = b.binary(XOR, _placed(b, b.const(ops.mask(8 * size)), within, size, outer), b.ones)
        kept = b.binary(AND, _load_piece(b, address, outer, outer, flags, ANY), others)
        value = b.binary(OR, kept, _placed(b, b.extend(value, 8 * size, ZERO), within, size, outer))
        size = align = outer
    _access(b, ir.STORE, 0, [address, value], size, flags).align = min(size, align)


def _load_word(b: WordBuilder, address: Node, size: int, align: int, flags: int, form: int) -> Node:
    value, done = b.zero, 0
    parts: list[tuple[int, int, Node]] = []
    while done < size:
        here = align_at(align, done)
        piece = _piece(b, size - done, here, False)
        below = size - done - piece if b.big_endian else done
        topmost = below + piece == size
        part = _load_piece(
            b, b.offset(address, done), piece, here, flags, form if topmost else ZERO
        )
        if not topmost:
            part = b.extend(part, 8 * piece, ZERO)
        value = b.binary(OR, value, b.immediate(SHL, part, 8 * below))
        parts.append((below, piece, part))
        done += piece
    for below, piece, part in parts if len(parts) > 1 else []:
        b.pieces[value.number, below, piece] = part
    return value


def _store_word(
    b: WordBuilder, address: Node, value: Node, size: int, align: int, flags: int
) -> None:
    done = 0
    while done < size:
        here = align_at(align, done)
        piece = _piece(b, size - done, here, True)
        below = size - done - piece if b.big_endian else done
        part = b.pieces.get((value.number, below, piece))
        if part is None or part.block is not b.block:
            part = b.immediate(LSHR, value, 8 * below)
        if part.op == CONST:
            part = b.extend(part, 8 * piece, SIGN)
        _store_piece(b, b.offset(address, done), part, piece, here, flags)
        done += piece


def _is_pair(b: WordBuilder, size: int, align: int, sizes: set[int]) -> bool:
    return 8 * size == b.pair and align >= size and b.pair in sizes


def load(b: WordBuilder, address: Node, size: int, align: int, flags: int, form: int) -> list[Node]:
    """The words of a value in memory. The last is in the wished form if that is free."""
    if _is_pair(b, size, align, b.costs.loads):
        return b.split(_access(b, LOAD, b.pair, [address], size, flags))
    align = known_align(b, address, align) if size > align else align
    words: list[Node] = []
    for below in range(0, size, b.word_bytes):
        length = min(b.word_bytes, size - below)
        at = size - below - length if b.big_endian else below
        words.append(_load_word(b, b.offset(address, at), length, align_at(align, at), flags, form))
    return words


def store(
    b: WordBuilder, address: Node, words: list[Node], size: int, align: int, flags: int
) -> None:
    if _is_pair(b, size, align, b.costs.stores):
        _access(b, ir.STORE, 0, [address, b.join(words[:2])], size, flags)
        return
    align = known_align(b, address, align) if size > align else align
    for below in range(0, size, b.word_bytes):
        length = min(b.word_bytes, size - below)
        at = size - below - length if b.big_endian else below
        value = words[below // b.word_bytes]
        _store_word(b, b.offset(address, at), value, length, align_at(align, at), flags)


def _steps(b: WordBuilder, size: int, align: int) -> list[int]:
    steps: list[int] = []
    done = 0
    while done < size:
        here = align_at(align, done)
        paired = size - done >= b.pair // 8 and _is_pair(b, b.pair // 8, here, b.costs.stores)
        steps.append(b.pair // 8 if paired else _piece(b, size - done, here, True))
        done += steps[-1]
    return steps


def is_short(b: WordBuilder, size: int, align: int) -> bool:
    """Whether a block operation is better done in line."""
    limit = _INLINE_STORES_FOR_SIZE if b.prefer_size else _INLINE_STORES
    return size <= 2 * limit * b.word_bytes and len(_steps(b, size, align)) <= limit


def copy(b: WordBuilder, to: Node, source: Node, size: int, align: int, flags: int) -> None:
    done = 0
    for step in _steps(b, size, align):
        here = align_at(align, done)
        words = load(b, b.offset(source, done), step, here, flags, ANY)
        store(b, b.offset(to, done), words, step, here, flags)
        done += step


def move(b: WordBuilder, to: Node, source: Node, size: int, align: int, flags: int) -> None:
    """A copy that reads everything before it writes."""
    steps, done = _steps(b, size, align), 0
    values: list[list[Node]] = []
    for step in steps:
        values.append(load(b, b.offset(source, done), step, align_at(align, done), flags, ANY))
        done += step
    done = 0
    for index, step in enumerate(steps):
        store(b, b.offset(to, done), values[index], step, align_at(align, done), flags)
        done += step


def fill(b: WordBuilder, to: Node, byte: Node, size: int, align: int, flags: int) -> None:
    steps = _steps(b, size, align)
    pattern, filled = byte, 1
    while steps and filled < min(steps[0], b.word_bytes):
        pattern = b.extend(pattern, 8 * filled, ZERO)
        pattern = b.binary(OR, pattern, b.immediate(SHL, pattern, 8 * filled))
        filled *= 2
    done = 0
    for step in steps:
        store(b, b.offset(to, done), [pattern, pattern], step, align_at(align, done), flags)
        done += step
