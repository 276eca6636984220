"""Let a load do the extension, or read only the bytes, that its user wants.

Requires lowered IR. A volatile load keeps its address and its size, and so does an invariant one,
since a scalar unit may load only whole words.
"""

from __future__ import annotations

from backend import ir
from backend.ir import SLOAD, Node, addresses
from backend.opt.combine.replacement import Replacement
from isa.expr.ops import ADD, AND, ASHR, CONST, LOAD, LSHR, SHL


class Field:
    """A node's value, as so many bits of what a load gives, extended."""

    def __init__(self, load: Node, low: int, bits: int, signed: bool) -> None:
        self.load = load
        self.low = low
        self.bits = bits
        self.signed = signed
        self.shift = 0  # then shifted right by this much


def _is_private(node: Node, op: int) -> bool:
    return node.op == op and len(node.users) == 1 and node.args[1].op == CONST


def field_of(node: Node) -> Field | None:
    """For an AND or a right shift by a constant."""
    inner, constant, width = node.args[0], node.args[1].value, node.width
    if node.op == AND:
        if constant & (constant + 1):
            return None
        if ir.is_load(inner.op):
            return Field(inner, 0, constant.bit_length(), False)
        if not _is_private(inner, LSHR) or not ir.is_load(inner.args[0].op):
            return None
        return Field(inner.args[0], inner.args[1].value, constant.bit_length(), False)
    signed = node.op == ASHR
    if ir.is_load(inner.op):
        size = inner.bits or width
        if size < width and signed != (inner.op == SLOAD):
            return None
        return Field(inner, constant, size - constant, signed)
    if not _is_private(inner, SHL) or not ir.is_load(inner.args[0].op):
        return None
    raised = inner.args[1].value
    if not raised <= constant < width:
        return None
    field = Field(inner.args[0], constant - raised, width - constant, signed)
    if field.bits % 8:
        field.low, field.bits, field.shift = 0, width - raised, constant - raised
    return field


def narrowed(replacement: Replacement, field: Field, big_endian: bool) -> Node | None:
    """The load that gives a field directly, as a draft, if the target has it and it pays."""
    load, prices, bits = field.load, replacement.prices, field.bits
    size = load.bits or load.width
    available = prices.costs.signed_loads if field.signed else prices.costs.loads
    if load.width != prices.costs.word or bits not in available or bits >= load.width:
        return None
    if field.low % bits or field.low + bits > size:
        return None
    op = SLOAD if field.signed else LOAD
    if bits == size:
        # Other users get the old value back by a mask, which pays only in place of two shifts.
        if op == load.op or (len(load.users) > 1 and not (field.signed and not field.shift)):
            return None
    elif len(load.users) > 1 or load.flags & (ir.VOLATILE | ir.INVARIANT):
        return None
    offset = (size - field.low - bits if big_endian else field.low) // 8
    address, total = addresses.split_sum(load.args[0]) if offset else (load.args[0], 0)
    total += offset
    if offset and not prices.costs.offset_fits(bits, total):
        return None
    replacement.start(load)
    address = replacement.binary(ADD, address, replacement.const(total, address.width))
    result = replacement.draft(op, load.width, [address])
    result.bits, result.flags, result.space = bits, load.flags, load.space
    result.align = min(load.align, offset & -offset) if offset else load.align
    return result
