"""Where compiled code gives an operation the value that the expression language does.

The language gives every operation a value. C leaves three cases open, and machines differ on them,
so selection takes any instruction that is right elsewhere: a division by zero, the one signed
division that overflows, and the conversion of a float that no integer of that width holds.
"""

from __future__ import annotations

from isa.expr import TRUE, Expr, binary, const, floats, ops, select, walk


def domain(operation: Expr) -> Expr:
    """The condition under which one operation is defined, given its operands' values."""
    op, width = operation.op, operation.width
    if ops.is_division(op):
        x, y = operation.args
        divisible = binary(ops.NE, y, const(0, width))
        if op in (ops.UDIV, ops.UREM):
            return divisible
        least = binary(ops.NE, x, const(1 << (width - 1), width))
        return binary(
            ops.AND, divisible, binary(ops.OR, least, binary(ops.NE, y, const(-1, width)))
        )
    if op not in (ops.FTOSI, ops.FTOUI):
        return TRUE
    x, bits = operation.args[0], width - (op == ops.FTOSI)
    limit = const(floats.pack(False, 1, bits, x.width), x.width)
    if op == ops.FTOUI:
        above = binary(ops.FLT, const(floats.pack(True, 1, 0, x.width), x.width), x)
    else:
        infinite = limit.value == floats.divide(1, 0, x.width)
        least = const(floats.pack(True, 1, bits, x.width), x.width)
        above = binary(ops.FLT if infinite else ops.FLE, least, x)
    return binary(ops.AND, above, binary(ops.FLT, x, limit))


def defined(expr: Expr, constants: list[int]) -> Expr:
    """The condition under which no open case reaches a tree's value.

    `constants` numbers the variables that are known when compiling. What is made only of those is
    computed then, by the language's rules.
    """
    found: dict[Expr, Expr] = {}
    known: set[Expr] = set()
    for part in walk(expr):
        inner = [found[arg] for arg in part.args]
        if part.op == ops.VAR and part.value not in constants:
            found[part] = TRUE
        elif known.issuperset(part.args):
            found[part] = TRUE
            known.add(part)
        elif part.op == ops.SELECT:
            found[part] = binary(ops.AND, inner[0], select(part.args[0], inner[1], inner[2]))
        else:
            found[part] = domain(part)
            for condition in inner:
                found[part] = binary(ops.AND, found[part], condition)
    return found[expr]
