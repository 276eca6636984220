"""Express LLVM's arithmetic intrinsics in the IR's operations, one lane at a time."""

from __future__ import annotations

from typing import Final

from backend.frontend.llvm.builder import IRBuilder
from backend.ir import LOCAL, Node, Slot
from backend.ir.quiet import is_quiet
from isa.expr import floats, ops

DIRECT: Final = {
    "umin": ops.UMIN,
    "umax": ops.UMAX,
    "smin": ops.SMIN,
    "smax": ops.SMAX,
    "abs": ops.ABS,
    "ctlz": ops.CLZ,
    "cttz": ops.CTZ,
    "ctpop": ops.POPCOUNT,
    "bswap": ops.BSWAP,
    "bitreverse": ops.BITREV,
    "sqrt": ops.FSQRT,
    "fma": ops.FMA,
    "minnum": ops.FMIN,
    "maxnum": ops.FMAX,
    "minimumnum": ops.FMIN,
    "maximumnum": ops.FMAX,
}
REDUCTIONS: Final = {
    "add": ops.ADD,
    "mul": ops.MUL,
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "umin": ops.UMIN,
    "umax": ops.UMAX,
    "smin": ops.SMIN,
    "smax": ops.SMAX,
    "fadd": ops.FADD,
    "fmul": ops.FMUL,
    "fmin": ops.FMIN,
    "fmax": ops.FMAX,
}
UNARY_MATH: Final = (
    "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 floor ceil trunc "
    "rint nearbyint round roundeven"
).split()
ROUNDINGS: Final = ["lround", "llround", "lrint", "llrint"]

_TO_WHOLE: Final = {
    **{"floor": ops.FFLOOR, "ceil": ops.FCEIL, "trunc": ops.FTRUNC, "round": ops.FROUND},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), ops.FRINT),
}
_MATH_SUFFIXES: Final = {32: "f", 64: "", 128: "l"}
_LIBGCC_MODES: Final = {32: "sf", 64: "df", 128: "tf"}
_CHECKED: Final = {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL}


def lane(build: IRBuilder, name: str, args: list[Node], width: int) -> Node:
    """One lane of an intrinsic whose result's lanes have this width."""
    a = args[0]
    if name in ("abs", "ctlz", "cttz"):
        return build.pure(DIRECT[name], width, [a])
    if name in DIRECT:
        return build.pure(DIRECT[name], width, args)
    if name in ("fshl", "fshr"):
        if a is args[1]:
            return build.binary(ops.ROTL if name == "fshl" else ops.ROTR, a, args[2])
        return build.pure(ops.FSHL if name == "fshl" else ops.FSHR, width, args)
    if name in ("scmp", "ucmp"):
        less = ops.SLT if name == "scmp" else ops.ULT
        above = build.resize(build.compare(less, args[1], a), width)
        return build.binary(ops.SUB, above, build.resize(build.compare(less, a, args[1]), width))
    if name in ("fptosi.sat", "fptoui.sat"):
        return _saturated_integer(build, a, width, name == "fptosi.sat")
    if name.endswith(".sat"):
        return _saturating(build, name, a, args[1])
    if name == "ptrmask":
        return build.binary(ops.AND, a, build.resize(args[1], width, ops.SEXT))
    return _float_lane(build, name, args, width)


def with_overflow(build: IRBuilder, name: str, a: Node, b: Node) -> tuple[Node, Node]:
    """The result of a name such as `sadd...`, and whether it wrapped."""
    op, signed = _CHECKED[name[1:4]], name[0] == "s"
    if a.op == ops.CONST and op != ops.SUB:
        a, b = b, a
    result = build.binary(op, a, b)
    if op == ops.MUL:
        high = build.binary(ops.MULHS if signed else ops.MULHU, a, b)
        exact = _sign_mask(build, result) if signed else build.const(0, a.width)
        return result, build.compare(ops.NE, high, exact)
    if not signed:
        carry = (result, a) if op == ops.ADD else (a, b)
        return result, build.compare(ops.ULT, carry[0], carry[1])
    # The sum falls below `a` exactly when `b` is negative, unless it wrapped.
    fell = build.compare(ops.SLT, result, a) if op == ops.ADD else build.compare(ops.SLT, a, result)
    if b.op == ops.CONST:
        return result, build.invert(fell) if b.value >> (b.width - 1) else fell
    return result, build.binary(ops.XOR, fell, build.is_negative(b))


def _sign_mask(build: IRBuilder, a: Node) -> Node:
    return build.with_constant(ops.ASHR, a, a.width - 1)


def _saturating(build: IRBuilder, name: str, a: Node, b: Node) -> Node:
    signed = name[0] == "s"
    if a.width < build.word and name in ("sadd.sat", "ssub.sat", "uadd.sat"):
        return _clamped(build, _CHECKED[name[1:4]], a, b, signed)
    if name[1:4] == "shl":
        result = build.binary(ops.SHL, a, b)
        restored = build.binary(ops.ASHR if signed else ops.LSHR, result, b)
        wrapped = build.compare(ops.NE, restored, a)
    else:
        result, wrapped = with_overflow(build, name, a, b)
    if signed:  # only a negative `a` can be taken past the least value
        limit = build.with_constant(ops.XOR, _sign_mask(build, a), ops.mask(a.width - 1))
    else:
        limit = build.const(0 if name == "usub.sat" else -1, a.width)
    return build.select(wrapped, limit, result)


def _clamped(build: IRBuilder, op: int, a: Node, b: Node, signed: bool) -> Node:
    """A narrow sum or difference cannot wrap in a word."""
    extension, word = ops.SEXT if signed else ops.ZEXT, build.word
    exact = build.binary(op, build.resize(a, word, extension), build.resize(b, word, extension))
    greatest = ops.mask(a.width - int(signed))
    exact = build.with_constant(ops.SMIN if signed else ops.UMIN, exact, greatest)
    return build.resize(
        build.with_constant(ops.SMAX, exact, ~greatest) if signed else exact, a.width
    )


def _saturated_integer(build: IRBuilder, a: Node, width: int, signed: bool) -> Node:
    """The limits are spelled out, since a target's own conversion need not respect them."""
    bits = width - 1 if signed else width
    result = build.pure(ops.FTOSI if signed else ops.FTOUI, width, [a])
    low = build.const(floats.pack(signed, int(signed), bits, a.width), a.width)
    high = build.const(floats.pack(False, 1, bits, a.width), a.width)
    least = build.const(1 << bits, width)
    result = build.select(build.compare(ops.FLE, a, low), least, result)
    greatest = build.const(ops.mask(bits), width)
    result = build.select(build.compare(ops.FLE, high, a), greatest, result)
    return build.select(build.compare(ops.FUNORD, a, a), build.const(0, width), result)


def call_math(build: IRBuilder, name: str, args: list[Node], integer: int = -1) -> Node:
    """Call the C library's function for the arguments' type, which is also the result's."""
    width = args[0].width
    if width == 16:
        widened = [build.pure(ops.FTOF, 32, [arg]) for arg in args]
        return build.pure(ops.FTOF, 16, [call_math(build, name, widened)])
    if name in _TO_WHOLE and (_TO_WHOLE[name], width) in build.in_line:
        return build.pure(_TO_WHOLE[name], width, args)
    return build.call_library(name + _MATH_SUFFIXES[width], args, width, integer)


def _float_lane(build: IRBuilder, name: str, args: list[Node], width: int) -> Node:
    a = args[0]
    sign = 1 << (a.width - 1)
    if name == "fabs":
        return build.with_constant(ops.AND, a, ~sign)
    if name == "copysign":
        magnitude = build.with_constant(ops.AND, a, ~sign)
        return build.binary(ops.OR, magnitude, build.with_constant(ops.AND, args[1], sign))
    if name == "fmuladd":
        if (ops.FMA, width) in build.in_line:
            return build.pure(ops.FMA, width, args)
        return build.binary(ops.FADD, build.binary(ops.FMUL, a, args[1]), args[2])
    if name.startswith("convert."):
        return a if a.width == width else build.pure(ops.FTOF, width, [a])
    if name == "canonicalize":  # not `pure`, which would drop a product with 1
        one = build.const(floats.pack(False, 1, 0, width), width)
        return (
            build.pure(ops.FMUL, width, [a, one])
            if is_quiet(a)
            else build.fresh(ops.FMUL, width, [a, one])
        )
    if name == "arithmetic.fence":
        return a
    if name in ("minimum", "maximum"):
        return _strict_extreme(build, a, args[1], name == "maximum")
    if name == "is.fpclass":
        return _is_in_classes(build, a, args[1].value)
    if a.width == 16 and (name in ("powi", "ldexp") or name in ROUNDINGS):
        widened = [build.pure(ops.FTOF, 32, [a])] + args[1:]
        if name in ROUNDINGS:
            return _float_lane(build, name, widened, width)
        return build.pure(ops.FTOF, 16, [_float_lane(build, name, widened, 32)])
    if name == "powi":
        return _integer_power(build, a, args[1])
    if name == "ldexp":
        return call_math(build, name, [a, _nearest_int(build, args[1])], 1)
    if name in ROUNDINGS:
        rounded = call_math(build, name.lstrip("l"), [a])
        return build.pure(ops.FTOSI, width, [rounded])
    return call_math(build, name, args)


def _nearest_int(build: IRBuilder, a: Node) -> Node:
    if a.width > build.int_width:
        greatest = ops.mask(build.int_width - 1)
        a = build.with_constant(ops.SMAX, build.with_constant(ops.SMIN, a, greatest), ~greatest)
    return build.resize(a, build.int_width, ops.SEXT)


def _integer_power(build: IRBuilder, a: Node, power: Node) -> Node:
    width = a.width
    if power.width <= build.int_width:
        name = f"__powi{_LIBGCC_MODES[width]}2"
        return build.call_library(name, [a, _nearest_int(build, power)], width, 1)
    # As a float the exponent may lose its last bit, which decides the sign.
    sign = 1 << (width - 1)
    base = build.with_constant(ops.AND, a, ~sign)
    magnitude = call_math(build, "pow", [base, build.pure(ops.SITOF, width, [power])])
    odd = build.with_constant(ops.SHL, build.resize(power, width), width - 1)
    return build.binary(ops.OR, magnitude, build.binary(ops.AND, a, odd))


def _strict_extreme(build: IRBuilder, a: Node, b: Node, largest: bool) -> Node:
    """A NaN wins, and -0 is below +0."""
    a_wins = build.compare(ops.FLT, b, a) if largest else build.compare(ops.FLT, a, b)
    tie = build.binary(ops.AND if largest else ops.OR, a, b)
    result = build.select(build.compare(ops.FEQ, a, b), tie, build.select(a_wins, a, b))
    nan = build.const(ops.mask(a.width - 1), a.width)
    return build.select(build.compare(ops.FUNORD, a, b), nan, result)


def _is_in_classes(build: IRBuilder, a: Node, classes: int) -> Node:
    """Each class is a range of bit patterns; neighbouring ranges are tested as one."""
    normal = 1 << floats.FRACTION_BITS[a.width]
    sign = 1 << (a.width - 1)
    infinity = sign - normal
    # Zero, subnormal, normal, infinite, signalling and quiet, with their bits in `classes`.
    bounds = [0, 1, normal, infinity, infinity + 1, infinity + normal // 2, sign]
    positive = [classes >> bit & 1 for bit in (6, 7, 8, 9, 0, 1)]
    negative = [classes >> bit & 1 for bit in (5, 4, 3, 2, 0, 1)]
    if positive == negative:
        a, wanted = build.with_constant(ops.AND, a, ~sign), positive
    else:
        bounds, wanted = bounds + [sign + bound for bound in bounds[1:]], positive + negative
    found = never = build.const(0, 1)
    start = 0
    for index in range(len(wanted) + 1):
        if index < len(wanted) and wanted[index]:
            continue
        if start < index:
            above = build.displace(a, -bounds[start])
            last = build.const(bounds[index] - bounds[start] - 1, a.width)
            inside = build.compare(ops.ULE, above, last)
            found = inside if found is never else build.binary(ops.OR, found, inside)
        start = index + 1
    return found


def math_pair(build: IRBuilder, name: str, a: Node, second_width: int) -> tuple[Node, Node]:
    """`sincos`, or a function that gives its second result through a pointer."""
    if name == "sincos":
        return call_math(build, "sin", [a]), call_math(build, "cos", [a])
    exponent = name == "frexp"
    wide = build.pure(ops.FTOF, 32, [a]) if a.width == 16 else a
    held = build.layout.integer(build.int_width if exponent else wide.width)
    address = build.function.add_slot(Slot(LOCAL, held.size, held.size), build.word)
    first = call_math(build, name, [wide, address])
    second = build.load_scalar(held.width, address, held.size, 0)
    if a.width == 16:
        first = build.pure(ops.FTOF, 16, [first])
        second = second if exponent else build.pure(ops.FTOF, 16, [second])
    return first, build.resize(second, second_width, ops.SEXT)
