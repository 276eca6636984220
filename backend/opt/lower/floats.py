"""Floating-point operations: kept where native, and otherwise calls under libgcc's and C's names.

Halves are computed in a wider format, whose extra precision makes rounding twice harmless.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Node, Parameter
from backend.ir.quiet import is_quiet
from backend.opt.lower import multiword
from backend.opt.lower.builder import ANY, SIGN, ZERO
from backend.opt.lower.calls import call_helper, int_parameter, libgcc_mode
from backend.opt.lower.values import Values
from isa.expr import ops
from isa.expr.floats import FRACTION_BITS, pack

_MODES: Final = {16: "hf", 32: "sf", 64: "df", 128: "tf"}
_C_SUFFIXES: Final = {32: "f", 64: "", 128: "l"}
_IN_LIBGCC: Final = {ops.FADD: "add", ops.FSUB: "sub", ops.FMUL: "mul", ops.FDIV: "div"}
_IN_LIBM: Final = {
    **{ops.FMA: "fma", ops.FMIN: "fmin", ops.FMAX: "fmax", ops.FSQRT: "sqrt", ops.FFLOOR: "floor"},
    **{ops.FCEIL: "ceil", ops.FTRUNC: "trunc", ops.FRINT: "rint", ops.FROUND: "round"},
}
_OF_QUIET: Final = {ops.FMIN: ops.FMINNUM, ops.FMAX: ops.FMAXNUM}  # the same, if neither signals
_COMPARISONS: Final = {ops.FEQ: "eq", ops.FLT: "lt", ops.FLE: "le", ops.FUNORD: "unord"}
# How the result of each one's helper is compared with zero.
_AGAINST_ZERO: Final = {ops.FEQ: ops.EQ, ops.FLT: ops.SLT, ops.FLE: ops.SLE, ops.FUNORD: ops.NE}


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
    if ops.is_compare(op):
        return [_compare(v, op, operands, source)]
    if op in _OF_QUIET and not _is_native(v, op, source) and _is_native(v, _OF_QUIET[op], source):
        op = _OF_QUIET[op]
        operands = [_quieted(v, node.args[n], operands[n], source) for n in range(2)]
    flags, count = node.flags, v.function.node_count
    result = _arithmetic(v, op, operands, source)
    if flags and result[0].op == op and (result[0] is node or result[0].number >= count):
        result[0].flags = flags
    return _convert(v, result, source, width)


def _quieted(v: Values, source: Node, x: list[Node], width: int) -> list[Node]:
    if source.width != width or is_quiet(source):
        return x
    one = v.constant_words(pack(False, 1, 0, width), len(x))
    return _arithmetic(v, ops.FMUL, [x, one], width)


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
    mode = _mode(v, width)
    if op not in _IN_LIBGCC and op not in _IN_LIBM:
        raise v.refuse(f"target '{v.target.name}' has no {width}-bit '{ops.NAMES[op]}'")
    name = f"__{_IN_LIBGCC[op]}{mode}3" if op in _IN_LIBGCC else _IN_LIBM[op] + _C_SUFFIXES[width]
    real = Parameter(width)
    return call_helper(v, name, [real] * len(operands), operands, real)


def _compare(v: Values, op: int, operands: list[list[Node]], width: int) -> Node:
    if _is_native(v, op, width):
        return v.make(op, 1, [v.join(operand) for operand in operands])
    name = f"__{_COMPARISONS[op]}{_mode(v, width)}2"
    real, verdict = Parameter(width), Parameter(int_parameter(v).width)
    order = call_helper(v, name, [real, real], operands, verdict)[0]
    return v.compare(_AGAINST_ZERO[op], v.extend(order, verdict.width, SIGN), v.zero)


def _convert(v: Values, x: list[Node], source: int, width: int) -> list[Node]:
    if source == width:
        return x
    if source in v.costs.widths and _is_native(v, ops.FTOF, width):
        return _native(v, ops.FTOF, width, [x])
    name = f"__{'extend' if width > source else 'trunc'}{_mode(v, source)}{_mode(v, width)}2"
    if source == 16:  # the runtime takes halves as unsigned integers
        x = v.in_form(x, 16, ZERO)
    return call_helper(v, name, [Parameter(source)], [x], Parameter(width))


def _held(width: int) -> int:
    """The narrowest of libgcc's integers that holds so many bits."""
    return max(32, 1 << (width - 1).bit_length())


def _widest(v: Values, real: int) -> int:
    """The widest integer that the runtime converts. Wider ones are scaled to it."""
    width = 128 if libgcc_mode(v, 128) else 64
    if width < real:
        raise v.refuse(
            f"{real}-bit floating point converts only with integers of {width} bits or less"
        )
    return width


def _exponent_field(v: Values, real: int) -> tuple[int, int]:
    """Where the exponent starts in a format's last word, and its greatest value."""
    fraction = FRACTION_BITS[real]
    return fraction % v.word, ops.mask(real - 1 - fraction)


def _from_integer(v: Values, op: int, arg: Node, width: int) -> list[Node]:
    real, signed = max(width, 32), op == ops.SITOF
    form = SIGN if signed else ZERO
    # ABIs differ on how an unsigned 32-bit argument fills a longer word.
    held = _held(arg.width if signed else max(arg.width, v.word))
    if arg.width <= real and _is_native(v, op, real):
        result = _native(v, op, real, [v.resized(arg, form, v.count_words(real))])
    elif libgcc_mode(v, held):
        result = _call_from(v, signed, v.resized(arg, form, v.count_words(held)), held, real)
    else:
        result = _from_wide(v, signed, v.words(arg, form), real)
    return _convert(v, result, real, width)


def _call_from(v: Values, signed: bool, x: list[Node], held: int, real: int) -> list[Node]:
    name = f"__{'float' if signed else 'floatun'}{libgcc_mode(v, held)}{_mode(v, real)}"
    return call_helper(v, name, [Parameter(held)], [x], Parameter(real))


def _from_wide(v: Values, signed: bool, x: list[Node], real: int) -> list[Node]:
    """Convert the leading bits, the last of them standing for any that were dropped, and scale."""
    held = _widest(v, real)
    count, sign = v.count_words(held), v.sign_of(x[-1]) if signed else v.zero
    x = multiword.negate_if(v, sign, x)
    zeros = multiword.count_zeros(v, ops.CLZ, x[count:])
    dropped = v.binary(ops.SUB, v.const(len(x) * v.word - held), zeros)
    kept = multiword.shift(v, ops.LSHR, x, dropped)
    inexact = multiword.compare(v, ops.NE, multiword.shift(v, ops.SHL, kept, dropped), x)
    kept = [v.binary(ops.OR, kept[0], v.flag(inexact))] + kept[1:count]
    result = v.in_form(_call_from(v, False, kept, held, real), real, ZERO)
    position, greatest = _exponent_field(v, real)
    scale = v.immediate(ops.SHL, v.immediate(ops.UMIN, dropped, greatest), position)
    result = result[:-1] + [v.binary(ops.ADD, result[-1], scale)]
    result = _clamp(v, ops.UMIN, result, greatest << FRACTION_BITS[real])
    sign = v.immediate(ops.SHL, sign, v.top_bits(real) - 1)
    return result[:-1] + [v.binary(ops.OR, result[-1], sign)]


def _to_integer(v: Values, op: int, x: list[Node], source: int, width: int) -> list[Node]:
    signed, held = op == ops.FTOSI, _held(width)
    if width <= source and _is_native(v, op, source):
        held, result = source, _native(v, op, source, [x])
    elif libgcc_mode(v, held):
        result = _call_to(v, signed, x, source, held)
    else:
        return _to_wide(v, signed, x, source, width)
    if held > width:
        result = v.in_form(result, held, SIGN if signed else ZERO)
        greatest = ops.mask(width - int(signed))
        result = _clamp(v, ops.SMIN if signed else ops.UMIN, result, greatest)
        if signed:
            result = _clamp(v, ops.SMAX, result, ~greatest)
    return result[: v.count_words(width)]


def _call_to(v: Values, signed: bool, x: list[Node], real: int, held: int) -> list[Node]:
    name = f"__{'fix' if signed else 'fixuns'}{_mode(v, real)}{libgcc_mode(v, held)}"
    return call_helper(v, name, [Parameter(real)], [x], Parameter(held))


def _to_wide(v: Values, signed: bool, x: list[Node], real: int, width: int) -> list[Node]:
    """Scale down until the integer part fits, convert, and shift back."""
    held, count = _widest(v, real), v.count_words(width)
    position, greatest = _exponent_field(v, real)
    bias = greatest >> 1
    exponent = v.immediate(ops.AND, v.immediate(ops.LSHR, x[-1], position), greatest)
    special = v.compare(ops.EQ, exponent, v.const(greatest))
    excess = v.immediate(ops.SMAX, v.immediate(ops.SUB, exponent, bias + held - 2), 0)
    excess = v.select(special, v.zero, excess)
    scaled = x[:-1] + [v.binary(ops.SUB, x[-1], v.immediate(ops.SHL, excess, position))]
    short = _call_to(v, signed, scaled, real, held)
    exact = multiword.shift(v, ops.SHL, v.padded(short, SIGN if signed else ZERO, count), excess)
    # A NaN gave zero, and so did a negative number that is read as unsigned.
    nonzero = v.flag(multiword.compare(v, ops.NE, short, [v.zero] * len(short)))
    first_too_big = v.const(min(bias + width - int(signed), greatest))
    too_big = v.binary(ops.AND, nonzero, v.flag(v.compare(ops.ULE, first_too_big, exponent)))
    sign = v.sign_of(short[-1]) if signed else v.zero
    bound = v.constant_words(ops.mask(width - int(signed)), count)
    bound = multiword.bitwise(v, ops.XOR, bound, [sign] * count)
    return multiword.choose(v, v.is_set(too_big), bound, exact)


def _clamp(v: Values, op: int, x: list[Node], limit: int) -> list[Node]:
    if len(x) == 1:
        return [v.immediate(op, x[0], limit)]
    bound = v.constant_words(limit, len(x))
    less = multiword.compare(v, ops.ULT if op == ops.UMIN else ops.SLT, x, bound)
    if op == ops.SMAX:
        return multiword.choose(v, less, bound, x)
    return multiword.choose(v, less, x, bound)
