"""Which bits of each value anything depends on, and the cheaper nodes that agree on those.

Known bits are never consulted here. Two masks that each make the other needless would otherwise
both go; as it is, every replacement stays right whichever others are made.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.opt.combine.replacement import Replacement
from isa.expr import ops
from isa.expr.ops import ADD, AND, ASHR, CONST, LSHR, MUL, OR, SHL, SUB, XOR, mask

_SMALL_BITS: Final = 8  # a constant of no more, signed, is not worth changing


def demanded_bits(order: list[Node], count: int) -> list[int]:
    """By node number. `order` has operands before users."""
    demanded = [0] * count
    passed = [False] * count
    again: list[Node] = []
    position = len(order)
    while position or again:
        if position:
            position -= 1
            node = order[position]
        else:
            node = again.pop()
        passed[node.number] = True
        bits = demanded[node.number]
        if not bits and not ir.is_effect(node.op):
            continue
        for index, arg in enumerate(node.args):
            if arg.block is not None:
                number = arg.number
                more = demanded[number] | _of_operand(node, index, bits) & mask(arg.width)
                if more != demanded[number]:
                    demanded[number] = more
                    if passed[number]:
                        passed[number] = False
                        again.append(arg)
    return demanded


def _of_operand(node: Node, index: int, bits: int) -> int:
    op, width, last = node.op, node.width, node.args[-1]
    if op == ir.STORE:
        return mask(node.bits) if index and node.bits else -1
    if op == ADD or op == SUB or op == MUL:
        return mask(bits.bit_length())
    if op == AND or op == OR:
        if last.op != CONST:
            return bits
        return bits & (last.value if op == AND else ~last.value)
    if op == XOR or op == ir.PHI or op == ops.TRUNC or op == ops.ZEXT:
        return bits
    if ops.is_shift(op) and not index:
        if last.op != CONST or last.value >= width:
            return mask(bits.bit_length()) if op == SHL else -(bits & -bits) | _sign(width)
        if op == SHL:
            return bits >> last.value
        kept = mask(width) >> last.value
        return (bits & kept) << last.value | (_sign(width) if op == ASHR and bits > kept else 0)
    if op == ops.SELECT:
        return bits if index else -1
    if op == ops.SEXT:
        return bits | (_sign(last.width) if bits >> last.width else 0)
    if op == ops.CONCAT:
        return bits if index else bits >> last.width
    if op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR) and index == len(node.args) - 1:
        return -1 if width & (width - 1) else width - 1
    return -1


def _sign(width: int) -> int:
    return 1 << (width - 1)


def cheaper(node: Node, bits: int, replacement: Replacement) -> Node | None:
    """A better node that agrees with this one on some bits, and needs no more of its operands."""
    op, width = node.op, node.width
    if not ops.is_integer(op) or width == 1:
        return None
    if not bits:
        return replacement.const(0, width)
    value, last = node.args[0], node.args[-1]
    if last.op != CONST or len(node.args) != 2:
        return None
    constant = last.value
    if op == ASHR or op == LSHR:
        if constant >= width or bits > mask(width) >> constant:
            return None
        if value.op == SHL and value.args[1] is last:
            return value.args[0]
        return _changed(node, LSHR, constant, replacement) if op == ASHR else None
    if op == ADD:
        bits = mask(bits.bit_length())
    elif op != AND and op != OR and op != XOR:
        return None
    if constant & bits == (bits if op == AND else 0):
        return value
    best = constant
    for other in (constant & bits, (constant | ~bits) & mask(width)):
        if _size(other, width) < _size(best, width):
            best = other
    if op == XOR and constant & bits == bits and _size(constant, width) > 1:
        best = mask(width)
    elif _size(constant, width) <= _SMALL_BITS or (op == AND and not constant & (constant + 1)):
        return None  # a mask of low bits is often an instruction of its own
    return None if best == constant else _changed(node, op, best, replacement)


def _size(value: int, width: int) -> int:
    return min(value, value ^ mask(width)).bit_length()


def _changed(node: Node, op: int, constant: int, replacement: Replacement) -> Node | None:
    """Always a new node: an existing one might have other bits demanded, and be replaced too."""
    replacement.start(node)
    result = replacement.draft(
        op, node.width, [node.args[0], replacement.const(constant, node.width)]
    )
    return result if replacement.weigh(result) and replacement.saving >= 0 else None
