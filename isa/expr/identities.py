"""The algebraic identities that every builder applies, whether it makes trees or nodes of the IR.

They are stated on opcodes and numbers, so that they fit either. A constant operand is the second.
"""

from __future__ import annotations

from typing import Final, TypeVar

from isa.expr import ops
from isa.expr.ops import ADD, AND, EQ, MUL, NE, OR, SLE, SLT, SUB, ULE, ULT, XOR

_Operand = TypeVar("_Operand")
_OPPOSITES: Final = {EQ: NE, NE: EQ, ULT: ULE, ULE: ULT, SLT: SLE, SLE: SLT}


def is_identity(op: int, constant: int, width: int) -> bool:
    """Whether `op(x, constant)` is x."""
    if constant == 0:
        return op == ADD or op == SUB or op == OR or op == XOR or ops.is_shift_or_rotate(op)
    if op == AND:
        return constant == ops.mask(width)
    return constant == 1 and ops.is_product_or_quotient(op)


def is_absorbing(op: int, constant: int, width: int) -> bool:
    """Whether `op(x, constant)` is the constant."""
    if constant == 0:
        return op == AND or op == MUL or op == ops.MULHU or op == ops.MULHS
    return op == OR and constant == ops.mask(width)


def keeps_zero(op: int) -> bool:
    """Whether `op(0, x)` is 0, for an operation that does not commute."""
    return ops.is_shift_or_rotate(op)


def is_idempotent(op: int) -> bool:
    """Whether `op(x, x)` is x."""
    return op == AND or op == OR


def cancels(op: int) -> bool:
    """Whether `op(x, x)` is 0."""
    return op == SUB or op == XOR


def is_reflexive(op: int) -> bool:
    """Whether an integer comparison holds of equal operands."""
    return op == EQ or op == ULE or op == SLE


def inverse(op: int, operands: list[_Operand]) -> tuple[int, list[_Operand]]:
    """The opcode and operands of the integer comparison that is true where this one is false."""
    a, b = operands
    return _OPPOSITES[op], [a, b] if ops.is_equality(op) else [b, a]
