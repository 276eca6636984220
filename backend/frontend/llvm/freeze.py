"""Make the operands of `freeze` have one value, whatever their own operands are.

The IR has no poison. Only three things let two uses of a value disagree: an UNDEF, a flag that
turns out false, and an AMOUNT that is out of range. They are taken out of all that a frozen value
is computed from, back to where values come from memory, a call or the caller.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node
from isa.expr import ops


def freeze(function: Function, values: list[Node]) -> None:
    """Requires every phi to have its operands."""
    seen: set[int] = set()
    pending = values.copy()
    while pending:
        node = pending.pop()
        computed = node.op == ir.PHI or ops.is_operation(node.op)
        if not computed or node.number in seen:
            continue
        seen.add(node.number)
        node.flags = 0
        for position, arg in enumerate(node.args):
            if arg.op == ir.UNDEF:
                ir.set_operand(node, position, function.const(0, arg.width))
            elif arg.op == ir.AMOUNT:
                ir.set_operand(node, position, _in_range(function, arg))
                ir.discard(arg)
        pending += node.args


def _in_range(function: Function, amount: Node) -> Node:
    """Any count will do for one that is too great, and most machines apply this mask anyway."""
    count, width = amount.args[0], amount.width
    if width & (width - 1):
        return function.const(0, width) if count.op == ir.UNDEF else count
    mask = function.const(width - 1, width)
    return function.new(ops.AND, width, [count, mask], amount.block, amount.order)
