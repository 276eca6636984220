"""Expressions as Z3 terms, with the meaning that `isa.expr.ops` gives them.

Every value is a bit vector. Floating point goes through Z3's theory of it, and memory is a function
of which Z3 knows nothing. `backend.solver` asks the questions.
"""

from __future__ import annotations

from typing import Any, Final

import z3  # type: ignore[import-untyped, unused-ignore]

from isa.expr import Expr, floats, ops, walk

_BINARY: Final = {
    ops.ADD: "bvadd",
    ops.SUB: "bvsub",
    ops.MUL: "bvmul",
    ops.UDIV: "bvudiv",
    ops.SDIV: "bvsdiv",
    ops.UREM: "bvurem",
    ops.SREM: "bvsrem",
    ops.AND: "bvand",
    ops.OR: "bvor",
    ops.XOR: "bvxor",
    ops.SHL: "bvshl",
    ops.LSHR: "bvlshr",
    ops.ASHR: "bvashr",
    ops.CONCAT: "concat",
}
_COMPARE: Final = {ops.ULT: "bvult", ops.ULE: "bvule", ops.SLT: "bvslt", ops.SLE: "bvsle"}
_DIRECTIONS: Final = {
    ops.FFLOOR: z3.RTN,
    ops.FCEIL: z3.RTP,
    ops.FTRUNC: z3.RTZ,
    ops.FRINT: z3.RNE,
    ops.FROUND: z3.RNA,
}
_EXTREME: Final = {ops.UMIN: "bvult", ops.UMAX: "bvugt", ops.SMIN: "bvslt", ops.SMAX: "bvsgt"}


def to_z3(
    expr: Expr, leaves: dict[Expr, Any], context: Any = None, opaque_floats: bool = False
) -> Any:
    """An expression as a Z3 bit vector. Leaves that have no term yet are given a new one.

    With `opaque_floats`, float operations are unknown functions, as memory is.
    """
    terms: dict[Expr, Any] = {}
    for part in walk(expr):
        op, args = part.op, [terms[arg] for arg in part.args]
        if op == ops.CONST:
            terms[part] = z3.BitVecVal(part.value, part.width, context)
        elif not args:
            if part not in leaves:
                name = f"{ops.NAMES[op]}{part.value}_{part.width}"
                leaves[part] = z3.BitVec(name, part.width, context)
            terms[part] = leaves[part]
        elif op in (ops.LOAD, ops.FESTIMATE) or (ops.is_float(op) and opaque_floats):
            sorts = [*(arg.sort() for arg in args), z3.BitVecSort(part.width, context)]
            name = f"{ops.NAMES[op]}_{args[0].size()}_{part.width}"
            terms[part] = z3.Function(name, *sorts)(*args)
        else:
            terms[part] = (_float if ops.is_float(op) else _integer)(op, part.width, args)
    return terms[expr]


def _integer(op: int, width: int, args: list[Any]) -> Any:
    a, b = args[0], args[-1]
    context = a.ctx

    def call(name: str) -> Any:
        term = getattr(z3, f"Z3_mk_{name}")(context.ref(), a.as_ast(), b.as_ast())
        return (z3.BitVecRef if name in _BINARY.values() else z3.BoolRef)(term, context)

    def value(number: int) -> Any:
        return z3.BitVecVal(number, width, context)

    if op in _BINARY:
        return call(_BINARY[op])
    if ops.is_compare(op):
        holds = a == b if op == ops.EQ else a != b if op == ops.NE else call(_COMPARE[op])
        return z3.If(holds, value(1), value(0))
    if op in _EXTREME:
        return z3.If(call(_EXTREME[op]), a, b)
    if op == ops.SELECT:
        return z3.If(a == 1, args[1], b)
    if op in (ops.ZEXT, ops.SEXT):
        return (z3.ZeroExt if op == ops.ZEXT else z3.SignExt)(width - a.size(), a)
    if op == ops.TRUNC:
        return z3.Extract(width - 1, 0, a)
    if op in (ops.MULHU, ops.MULHS):
        extend = z3.ZeroExt if op == ops.MULHU else z3.SignExt
        return z3.Extract(2 * width - 1, width, extend(width, a) * extend(width, b))
    if op in (ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR):
        pair, count = z3.Concat(a, args[-2]), z3.ZeroExt(width, z3.URem(b, value(width)))
        if op in (ops.ROTL, ops.FSHL):
            return z3.Extract(2 * width - 1, width, pair << count)
        return z3.Extract(width - 1, 0, z3.LShR(pair, count))
    if op == ops.ABS:
        return z3.If(a < 0, -a, a)
    step = 8 if op == ops.BSWAP else 1
    pieces = [z3.Extract(low + step - 1, low, a) for low in range(0, width, step)]
    if op in (ops.BSWAP, ops.BITREV):
        return z3.Concat(*pieces) if len(pieces) > 1 else a
    if op == ops.POPCOUNT:
        bits = width.bit_length()
        return z3.ZeroExt(width - bits, sum(z3.ZeroExt(bits - 1, piece) for piece in pieces))
    result = value(width)
    for index, piece in enumerate(pieces if op == ops.CLZ else pieces[::-1]):
        result = z3.If(piece == 1, value(width - 1 - index), result)
    return result


def _format(width: int, context: Any) -> Any:
    precision = floats.FRACTION_BITS[width] + 1
    return z3.FPSort(width - precision, precision, context)


def _number(bits: Any) -> Any:
    return z3.fpBVToFP(bits, _format(bits.size(), bits.ctx), bits.ctx)


def _bits(number: Any, width: int) -> Any:
    """Z3 has one NaN, whose bits it leaves open."""
    context = number.ctx
    nan = z3.BitVecVal(floats.nan(width), width, context)
    return z3.If(z3.fpIsNaN(number, context), nan, z3.fpToIEEEBV(number, context))


def _ordered(a: Any, b: Any) -> list[Any]:
    """Commuted operands in one order, since Z3 cannot tell that two adders agree."""
    return sorted([z3.simplify(one, bv_extract_prop=True) for one in (a, b)], key=z3.AstRef.hash)


def _float(op: int, width: int, args: list[Any]) -> Any:
    """Signs are kept out of the theory's adders and multipliers where that is exact, so that two
    sides which differ only in their signs share one circuit."""
    a, b, context = args[0], args[-1], args[0].ctx
    nearest, sign = z3.RNE(context), 1 << (width - 1)
    if ops.is_float_conversion(op):
        return _conversion(op, width, a)
    if op in (ops.FADD, ops.FSUB):
        x, y = map(_number, _ordered(a, b ^ sign if op == ops.FSUB else b))
        return _bits(z3.fpAdd(nearest, x, y, context), width)
    if op in (ops.FMUL, ops.FDIV):
        sizes = [z3.ZeroExt(1, z3.Extract(width - 2, 0, one)) for one in args]
        x, y = map(_number, _ordered(*sizes) if op == ops.FMUL else sizes)
        size = (z3.fpMul if op == ops.FMUL else z3.fpDiv)(nearest, x, y, context)
        return _bits(size, width) | z3.If(z3.fpIsNaN(size, context), 0, (a ^ b) & sign)
    if op == ops.FMA:
        for factor, other in (args[:2], args[1::-1]):
            if z3.is_bv_value(other) and other.as_long() & ~sign == floats.pack(False, 1, 0, width):
                return _float(ops.FADD, width, [factor ^ (other & sign), b])
        x, y = map(_number, _ordered(a, args[1]))
        return _bits(z3.fpFMA(nearest, x, y, _number(b), context), width)
    x, y = _number(a), _number(b)
    if op == ops.FSQRT:
        return _bits(z3.fpSqrt(nearest, x, context), width)
    if ops.is_rounding(op):
        return _bits(z3.fpRoundToIntegral(_DIRECTIONS[op](context), x, context), width)
    x_nan, y_nan = z3.fpIsNaN(x, context), z3.fpIsNaN(y, context)
    if ops.is_float_arithmetic(op):  # Z3's own extremes leave the order of the zeros open
        below = z3.Or(z3.fpLT(x, y, context), z3.And(z3.fpEQ(x, y, context), z3.UGT(a, b)))
        chosen = z3.If(below, b, a) if op in (ops.FMAX, ops.FMAXNUM) else z3.If(below, a, b)
        nan = z3.BitVecVal(floats.nan(width), width, context)
        if op in (ops.FMINNUM, ops.FMAXNUM):
            quiet = 1 << (floats.FRACTION_BITS[width] - 1)
            a, b = z3.If(b & quiet == 0, nan, a), z3.If(a & quiet == 0, nan, b)
        return z3.If(x_nan, z3.If(y_nan, nan, b), z3.If(y_nan, a, chosen))
    compare = {ops.FEQ: z3.fpEQ, ops.FLT: z3.fpLT, ops.FLE: z3.fpLEQ}.get(op)
    holds = z3.Or(x_nan, y_nan) if compare is None else compare(x, y, context)
    return z3.If(holds, z3.BitVecVal(1, 1, context), z3.BitVecVal(0, 1, context))


def _conversion(op: int, width: int, a: Any) -> Any:
    context = a.ctx
    if op in (ops.SITOF, ops.UITOF):
        convert = z3.fpSignedToFP if op == ops.SITOF else z3.fpUnsignedToFP
        wide = (z3.SignExt if op == ops.SITOF else z3.ZeroExt)(1, a)  # Z3 wants two bits or more
        return _bits(convert(z3.RNE(context), wide, _format(width, context), context), width)
    x = _number(a)
    if op == ops.FTOF:
        return _bits(z3.fpFPToFP(z3.RNE(context), x, _format(width, context), context), width)
    signed = op == ops.FTOSI
    bits, sort = width - signed, z3.BitVecSort(width, context)
    low = _number(z3.BitVecVal(floats.pack(signed, signed, bits, a.size()), a.size(), context))
    high = _number(z3.BitVecVal(floats.pack(False, 1, bits, a.size()), a.size(), context))
    result = (z3.fpToSBV if signed else z3.fpToUBV)(z3.RTZ(context), x, sort, context)
    for outside, value in (
        (z3.fpLEQ(x, low, context), 1 << bits),
        (z3.fpLEQ(high, x, context), ops.mask(bits)),
        (z3.fpIsNaN(x, context), 0),
    ):
        result = z3.If(outside, z3.BitVecVal(value, width, context), result)
    return result
