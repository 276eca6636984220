"""Floating-point operations: kept where native, and otherwise calls under libgcc's and C's names.

Halves are computed in a wider format, whose extra precision makes rounding twice harmless.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Node, Parameter
from backend.lower import multiword
from backend.lower.builder import ANY, SIGN, ZERO
from backend.lower.calls import call_helper, int_parameter, libgcc_mode
from backend.lower.values import Values
from isa import ops

_MODES: Final = {16: "hf", 32: "sf", 64: "df", 128: "tf"}
_C_SUFFIXES: Final = {32: "f", 64: "", 128: "l"}
_ARITHMETIC: Final = ["add", "sub", "mul", "div", "fma", "fmin", "fmax", "sqrt"]  # from FADD
_COMPARISONS: Final = ["eq", "lt", "le", "unord"]  # from FEQ
_AGAINST_ZERO: Final = [ops.EQ, ops.SLT, ops.SLE, ops.NE]  # how each one's result is read


def lower_float(v: Values, node: Node) -> list[Node]:
    op, width, source = node.op, node.width, node.args[0].width
    if op == ops.SITOF or op == ops.UITOF:
        return _from_integer(v, op, node.args[0], width)
    operands = [v.words(arg, ANY) for arg in node.args]
    if op == ops.FTOF:
        return _convert(v, operands[0], source, width)
    if source == 16:
        source = 64 if op == ops.FMA else 32
        operands = [_convert(v, operand, 16, source) for operand in operands]
    if op == ops.FTOSI or op == ops.FTOUI:
        return _to_integer(v, op, operands[0], source, width)
    if op >= ops.FEQ:
        return [_compare(v, op, operands, source)]
    return _convert(v, _arithmetic(v, op, operands, source), source, width)


def _is_native(v: Values, op: int, width: int) -> bool:
    return (width == v.word or width == v.pair) and v.costs.native(op, width)


def _native(v: Values, op: int, width: int, operands: list[list[Node]]) -> list[Node]:
    return v.split(v.make(op, width, [v.join(operand) for operand in operands]))


def _mode(v: Values, width: int) -> str:
    if width not in _MODES:
        raise v.refuse(f"{width}-bit floating point is not supported")
    return _MODES[width]


def _arithmetic(v: Values, op: int, operands: list[list[Node]], width: int) -> list[Node]:
    if _is_native(v, op, width):
        return _native(v, op, width, operands)
    stem, mode = _ARITHMETIC[op - ops.FADD], _mode(v, width)
    name = f"__{stem}{mode}3" if op <= ops.FDIV else stem + _C_SUFFIXES[width]
    real = Parameter(width)
    return call_helper(v, name, [real] * len(operands), operands, real)


def _compare(v: Values, op: int, operands: list[list[Node]], width: int) -> Node:
    if _is_native(v, op, width):
        return v.make(op, 1, [v.join(operand) for operand in operands])
    name = f"__{_COMPARISONS[op - ops.FEQ]}{_mode(v, width)}2"
    real, verdict = Parameter(width), Parameter(int_parameter(v).width)
    order = call_helper(v, name, [real, real], operands, verdict)[0]
    return v.compare(_AGAINST_ZERO[op - ops.FEQ], v.extend(order, verdict.width, SIGN), v.zero)


def _convert(v: Values, x: list[Node], source: int, width: int) -> list[Node]:
    if source == width:
        return x
    if source in v.costs.widths and _is_native(v, ops.FTOF, width):
        return _native(v, ops.FTOF, width, [x])
    name = f"__{'extend' if width > source else 'trunc'}{_mode(v, source)}{_mode(v, width)}2"
    if source == 16:  # the runtime takes halves as unsigned integers
        x = v.in_form(x, 16, ZERO)
    return call_helper(v, name, [Parameter(source)], [x], Parameter(width))


def _integer_type(v: Values, width: int) -> Parameter:
    """The narrowest integer that holds so many bits and that the runtime converts."""
    held = max(32, 1 << (width - 1).bit_length())
    if not libgcc_mode(v, held):
        raise v.refuse(
            f"conversion between floating point and a {width}-bit integer is not supported"
        )
    return Parameter(held)


def _from_integer(v: Values, op: int, arg: Node, width: int) -> list[Node]:
    real = max(width, 32)
    form = SIGN if op == ops.SITOF else ZERO
    if arg.width <= real and _is_native(v, op, real):
        result = _native(v, op, real, [v.resized(arg, form, v.count_words(real))])
    else:
        # ABIs differ on how an unsigned 32-bit argument fills a longer word.
        integer = _integer_type(v, arg.width if form == SIGN else max(arg.width, v.word))
        stem = "float" if form == SIGN else "floatun"
        name = f"__{stem}{libgcc_mode(v, integer.width)}{_mode(v, real)}"
        words = v.resized(arg, form, v.count_words(integer.width))
        result = call_helper(v, name, [integer], [words], Parameter(real))
    return _convert(v, result, real, width)


def _to_integer(v: Values, op: int, x: list[Node], source: int, width: int) -> list[Node]:
    signed = op == ops.FTOSI
    if width <= source and _is_native(v, op, source):
        held, result = source, _native(v, op, source, [x])
    else:
        integer = _integer_type(v, width)
        held = integer.width
        name = f"__{'fix' if signed else 'fixuns'}{_mode(v, source)}{libgcc_mode(v, held)}"
        result = call_helper(v, name, [Parameter(source)], [x], integer)
    if held > width:
        result = v.in_form(result, held, SIGN if signed else ZERO)
        greatest = ops.mask(width - int(signed))
        result = _clamp(v, ops.SMIN if signed else ops.UMIN, result, greatest)
        if signed:
            result = _clamp(v, ops.SMAX, result, ~greatest)
    return result[: v.count_words(width)]


def _clamp(v: Values, op: int, x: list[Node], limit: int) -> list[Node]:
    if len(x) == 1:
        return [v.immediate(op, x[0], limit)]
    bound = v.constant_words(limit, len(x))
    less = multiword.compare(v, ops.ULT if op == ops.UMIN else ops.SLT, x, bound)
    if op == ops.SMAX:
        return multiword.choose(v, less, bound, x)
    return multiword.choose(v, less, x, bound)
