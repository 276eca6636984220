"""Tell which floats cannot be signalling NaNs, and so need not be made quiet."""

from __future__ import annotations

from typing import Final

from backend.ir import PHI, Node
from isa.expr import floats, ops

_MOST_SEARCHED: Final = 32  # nodes; beyond them, a value may be anything


def is_quiet(node: Node) -> bool:
    """Whether a value is a result of arithmetic, but for its sign, on every path."""
    pending, seen = [node], {node.number}
    while pending:
        node = pending.pop()
        op, sources = node.op, node.args
        if op == ops.CONST and not floats.is_signalling(node.value, node.width):
            continue
        if ops.gives_float(op):
            continue
        if op == ops.SELECT:
            sources = sources[1:]
        elif ops.is_bitwise(op) and _is_only_of_sign(op, sources[1]):
            sources = sources[:1]
        elif op != PHI or not sources:
            return False
        for source in sources:
            if source.number not in seen:
                seen.add(source.number)
                pending.append(source)
        if len(seen) > _MOST_SEARCHED:
            return False
    return True


def _is_only_of_sign(op: int, mask: Node) -> bool:
    sign = 1 << (mask.width - 1)
    return mask.op == ops.CONST and mask.value == (sign - 1 if op == ops.AND else sign)
