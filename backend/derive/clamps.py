"""The other ways in which IR spells an instruction that keeps a value between two bounds."""

from __future__ import annotations

from typing import Final

from backend.derive.forms import Form, immediate_values
from isa.expr import Expr, evaluate, leaves, ops

_INNER: Final = {ops.SMIN: ops.SMAX, ops.SMAX: ops.SMIN, ops.UMIN: ops.UMAX, ops.UMAX: ops.UMIN}


def _bounds(form: Form, low: Expr, high: Expr) -> list[tuple[int, int]]:
    """Every pair of values that they can have, or none if those cannot be listed."""
    unknown = list(dict.fromkeys(leaves(low) + leaves(high)))
    if not unknown:
        return [(low.value, high.value)] if low.op == high.op == ops.CONST else []
    leaf = unknown[0]
    if len(unknown) > 1 or leaf not in form.constants():
        return []
    numbers = immediate_values(form.desc.operands[leaf.value])
    cases = [{leaf: number & ops.mask(leaf.width)} for number in numbers]
    return [(evaluate(low, case), evaluate(high, case)) for case in cases]


def spellings(form: Form, expr: Expr) -> list[Expr]:
    """Bounds that are in order may be applied either way round. After a lower bound that is not
    negative, optimisers make the upper one unsigned."""
    if expr.op not in _INNER or expr.args[0].op != _INNER[expr.op] or form.desc.loads:
        return []
    inner, width = expr.args[0], expr.width
    value, low, high = inner.args[0], inner.args[1], expr.args[1]
    if expr.op in (ops.SMAX, ops.UMAX):
        low, high = high, low
    bounds, signed = _bounds(form, low, high), expr.op in (ops.SMIN, ops.SMAX)
    if signed:
        bounds = [(ops.signed(least, width), ops.signed(most, width)) for least, most in bounds]
    if not bounds or any(least > most for least, most in bounds):
        return []
    found = [Expr(inner.op, width, [Expr(expr.op, width, [value, expr.args[1]]), inner.args[1]])]
    if signed and all(least >= 0 for least, _ in bounds):
        found.append(Expr(ops.UMIN, width, [Expr(ops.SMAX, width, [value, low]), high]))
    return found
