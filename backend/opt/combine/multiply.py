"""Multiply by any constant with shifts and additions, and divide exactly by multiplying."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from backend.opt.combine.replacement import Replacement
from isa.expr import ops
from isa.expr.ops import ADD, MUL, SHL, SUB

_FACTOR_DEPTH: Final = 2


def product(replacement: Replacement, value: Node, constant: int) -> Node:
    """`value * constant`, for a constant that is not zero at the value's width."""
    number = ops.signed(constant, value.width)
    zeros = _trailing_zeros(number)
    return _shifted(
        replacement, _odd_product(replacement, value, number >> zeros, _FACTOR_DEPTH), zeros
    )


def _odd_product(replacement: Replacement, value: Node, odd: int, depth: int) -> Node:
    if odd == 1:
        return value
    if odd == -1:
        return replacement.binary(SUB, replacement.const(0, value.width), value)
    if odd < 0 and not (1 - odd) & -odd:
        return replacement.binary(
            SUB, value, _shifted(replacement, value, _trailing_zeros(1 - odd))
        )
    factor = _best_factor(odd, depth)[1]
    if factor:
        inner = _odd_product(replacement, value, odd // factor, depth - 1)
        return _odd_product(replacement, inner, factor, 0)
    rest = odd - 1 if odd & 3 == 1 or odd == 3 else odd + 1
    zeros = _trailing_zeros(rest)
    high = _shifted(replacement, _odd_product(replacement, value, rest >> zeros, 0), zeros)
    return (
        replacement.binary(ADD, value, high) if rest < odd else replacement.binary(SUB, high, value)
    )


def _best_factor(odd: int, depth: int) -> tuple[int, int]:
    """The fewest steps of a shift and an addition, and the factor 2**k +- 1 to take first, or 0."""
    steps, chosen = (3 * abs(odd) ^ abs(odd)).bit_count() - 1, 0
    if depth and steps > 2:
        for bit in range(2, odd.bit_length()):
            for factor in ((1 << bit) - 1, (1 << bit) + 1):
                if odd % factor == 0:
                    through = 1 + _best_factor(odd // factor, depth - 1)[0]
                    if through < steps:
                        steps, chosen = through, factor
    return steps, chosen


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1


def _shifted(replacement: Replacement, value: Node, count: int) -> Node:
    return replacement.binary(SHL, value, replacement.const(count, value.width))


def expand(replacement: Replacement, node: Node) -> Node | None:
    """For a product or an exact quotient by a constant: a cheaper way, if there is one."""
    value, constant, width = node.args[0], node.args[1].value, node.width
    if not constant:
        return None
    replacement.start(node)
    if node.op == MUL:
        if replacement.prices.operation(MUL, width, True) <= 1:
            return None
        result = product(replacement, value, constant)
    elif node.flags & ir.EXACT:
        signed, zeros = node.op == ops.SDIV, _trailing_zeros(constant)
        odd = (ops.signed(constant, width) if signed else constant) >> zeros
        shifted = replacement.binary(
            ops.ASHR if signed else ops.LSHR, value, replacement.const(zeros, width)
        )
        result = replacement.binary(MUL, shifted, replacement.const(_inverse(odd, width), width))
    else:
        return None
    return result if replacement.weigh(result) and replacement.pays(False, False) else None


def _inverse(odd: int, width: int) -> int:
    """Modulo 2**width, by Newton's method: each step doubles the bits that are right."""
    inverse = 1
    while odd * inverse & ops.mask(width) != 1:
        inverse = inverse * (2 - odd * inverse) & ops.mask(width)
    return inverse
