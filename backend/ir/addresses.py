"""Alias analysis of the IR: an address as a base and an offset, and which accesses are apart."""

from __future__ import annotations

from backend import ir
from backend.ir import Node
from isa.expr import ops
from isa.expr.ops import ADD, CONST


def is_symbolic(node: Node) -> bool:
    """Whether a node is the address of a symbol or a slot, with an offset of its own."""
    return node.op == ir.GLOBAL or node.op == ir.FRAME


def is_only_address(user: Node, node: Node) -> bool:
    """Whether one of a node's users is an access through it, which does not also store it."""
    return ir.is_load(user.op) or (user.op == ir.STORE and user.args[1] is not node)


def size_in_bits(access: Node) -> int:
    return access.bits or access.width or access.args[1].width


def split_sum(address: Node) -> tuple[Node, int]:
    """For `x + C`, x and the signed C. For anything else, the node itself and 0."""
    if address.op == ADD and address.args[1].op == CONST:
        return address.args[0], ops.signed(address.args[1].value, address.width)
    return address, 0


def base_and_offset(address: Node) -> tuple[Node, int]:
    """The offset counts from the start of a symbol or a slot, and for a bare number from zero."""
    base, offset = split_sum(address)
    return base, offset + base.value if base.block is None else offset


def same_base(a: Node, b: Node) -> bool:
    """Whether the offsets from two results of `base_and_offset` count from one place."""
    return a is b or (a.block is None and a.op == b.op and a.name == b.name and a.index == b.index)


def are_apart_at(first: Node, second: Node, distance: int) -> bool:
    """Whether two accesses share no byte, if the second starts so many bytes after the first."""
    distance = ops.signed(distance, first.args[0].width)
    return 8 * distance >= size_in_bits(first) or -8 * distance >= size_in_bits(second)


def are_apart(first: Node, second: Node) -> bool:
    """Whether two effects are accesses that surely share no byte."""
    if not ir.is_access(first) or not ir.is_access(second):
        return False
    if first.space != second.space:  # one may be a window on the other
        return False
    a, from_a = base_and_offset(first.args[0])
    b, from_b = base_and_offset(second.args[0])
    if same_base(a, b):
        return are_apart_at(first, second, from_b - from_a)
    # Two symbols may be aliases, and two slots may be views of the same arguments.
    return is_symbolic(a) and is_symbolic(b) and a.op != b.op
