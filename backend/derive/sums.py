"""Prove that an expression is a sum of registers and a constant, however it was written.

Samples suggest which registers are added and which subtracted, and the solver confirms it.
"""

from __future__ import annotations

from typing import Final

from backend import solver
from isa.expr import Expr, binary, const, evaluate, leaves, ops, substitute

_LARGEST: Final = 32  # operations in an expression that is worth a look
_START: Final = 0x5A3C96E15A3C691D  # a sample value, and ...
_STEP: Final = 0xC3D2E1F00F1E2D3B  # ... what is added to one register at a time


class Sum:
    def __init__(self, added: list[Expr], subtracted: list[Expr], constant: Expr) -> None:
        self.added = added
        self.subtracted = subtracted
        self.constant = constant  # of the immediates

    def offset_from(self, base: Expr) -> int | None:
        """The number that it adds to one register, if that is all that it does."""
        if self.added != [base] or self.subtracted or self.constant.op != ops.CONST:
            return None
        return ops.signed(self.constant.value, base.width)


def as_sum(expr: Expr, immediates: list[Expr]) -> Sum | None:
    if expr.loads or expr.size > _LARGEST:
        return None
    names, width = leaves(expr), expr.width
    registers = [name for name in names if name not in immediates]
    if len(registers) > 2 or any(
        name.width != width or name.op not in (ops.VAR, ops.REG) for name in registers
    ):
        return None
    point = {name: (_START * (2 * n + 1)) & ops.mask(name.width) for n, name in enumerate(names)}
    found = Sum([], [], substitute(expr, {name: const(0, width) for name in registers}))
    for name in registers:
        moved = point | {name: (point[name] + _STEP) & ops.mask(width)}
        change = evaluate(expr, moved) - evaluate(expr, point)
        if (change - _STEP) & ops.mask(width) == 0:
            found.added.append(name)
        elif (change + _STEP) & ops.mask(width) == 0:
            found.subtracted.append(name)
        else:
            return None
    total = const(0, width)
    for name in found.added:
        total = binary(ops.ADD, total, name) if total.op != ops.CONST else name
    for name in found.subtracted:
        total = binary(ops.SUB, total, name)
    total = binary(ops.ADD, total, found.constant)
    return found if solver.prove_equal(expr, total).status == solver.PROVED else None


def is_aligned(value: Expr, boundary: int) -> Expr:
    low = binary(ops.AND, value, const(boundary - 1, value.width))
    return binary(ops.EQ, low, const(0, value.width))
