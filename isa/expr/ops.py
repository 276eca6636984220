"""The operations of the expression language, which are also the compiler's, and their values.

Values are unsigned and fit their width. The meaning is SMT-LIB's for bit vectors. Operands have
the result's width, except where a comment says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from isa.expr import floats

# Leaves.
CONST: Final = 0
VAR: Final = 1  # an instruction's operand, or a rule's variable
REG: Final = 2  # a register that the text names
PC: Final = 3  # the address of this instruction, or of its packet
NEXT: Final = 4  # the address after it
LOAD: Final = 5  # `width` bits of memory at an address

ADD: Final = 6
SUB: Final = 7  # -x is 0 - x
MUL: Final = 8
UDIV: Final = 9
SDIV: Final = 10
UREM: Final = 11
SREM: Final = 12
AND: Final = 13
OR: Final = 14
XOR: Final = 15  # ~x is x ^ -1
SHL: Final = 16
LSHR: Final = 17
ASHR: Final = 18
ROTL: Final = 19  # rotates and funnel shifts take their count modulo the width
ROTR: Final = 20
MULHU: Final = 21  # the high half of the full product
MULHS: Final = 22
UMIN: Final = 23
UMAX: Final = 24
SMIN: Final = 25
SMAX: Final = 26

# Comparisons have width 1. `a > b` is `b < a`.
EQ: Final = 27
NE: Final = 28
ULT: Final = 29
ULE: Final = 30
SLT: Final = 31
SLE: Final = 32

SELECT: Final = 33  # (condition of width 1, if true, if false)
FSHL: Final = 34  # (high, low, count): the high half of the shifted pair
FSHR: Final = 35  # its low half
ZEXT: Final = 36
SEXT: Final = 37
TRUNC: Final = 38
CONCAT: Final = 39  # (high, low), of any widths
CLZ: Final = 40  # of zero, the width; likewise CTZ
CTZ: Final = 41
POPCOUNT: Final = 42
BSWAP: Final = 43
BITREV: Final = 44
ABS: Final = 45

# IEEE 754 on bit patterns of width 16, 32, 64 or 128, rounding to nearest even.
FADD: Final = 46
FSUB: Final = 47
FMUL: Final = 48
FDIV: Final = 49
FMA: Final = 50
FMIN: Final = 51  # a NaN loses to a number
FMAX: Final = 52
FMINNUM: Final = 53  # as IEEE 754-2008 has them: only a quiet NaN loses
FMAXNUM: Final = 54
FSQRT: Final = 55
FFLOOR: Final = 56  # these five give a whole number, as a float
FCEIL: Final = 57
FTRUNC: Final = 58
FRINT: Final = 59  # the nearest; a half goes to the even one
FROUND: Final = 60  # the nearest; a half goes away from zero
FESTIMATE: Final = 61  # its operand, which hardware gives only roughly: no proof may rely on it
FEQ: Final = 62  # these four have width 1; the first three are false for a NaN
FLT: Final = 63
FLE: Final = 64
FUNORD: Final = 65
SITOF: Final = 66  # conversions change the width; to integers they truncate and saturate
UITOF: Final = 67
FTOSI: Final = 68
FTOUI: Final = 69
FTOF: Final = 70
COUNT: Final = 71

NAMES: Final = (
    "const var reg pc next load add sub mul udiv sdiv urem srem and or xor shl lshr ashr rotl rotr "
    "mulhu mulhs umin umax smin smax eq ne ult ule slt sle select fshl fshr zext sext trunc concat "
    "clz ctz popcount bswap bitrev abs fadd fsub fmul fdiv fma fmin fmax fminnum fmaxnum fsqrt "
    "ffloor fceil ftrunc frint fround festimate feq flt fle funord sitof uitof ftosi ftoui ftof"
).split()

_COMMUTATIVE: Final = frozenset(
    [ADD, MUL, AND, OR, XOR, MULHU, MULHS, UMIN, UMAX, SMIN, SMAX, EQ, NE]
    + [FADD, FMUL, FMA, FMIN, FMAX, FMINNUM, FMAXNUM, FEQ, FUNORD]
)
_COMMUTES: Final = [op in _COMMUTATIVE for op in range(COUNT)]
_UNSIGNED: Final = {SDIV: UDIV, SREM: UREM, MULHS: MULHU, SLT: ULT, SLE: ULE}
_MASKS: Final = [(1 << width) - 1 for width in range(129)]


def commutes(op: int) -> bool:
    """Whether the first two operands may be exchanged."""
    return op < COUNT and _COMMUTES[op]


# Families of operations. Only this file and `backend.ir.nodes` rely on how opcodes are numbered.
# Each predicate is false for the opcodes that the IR adds.


def in_language(op: int) -> bool:
    return 0 <= op < COUNT


def is_operation(op: int) -> bool:
    """Whether its value depends on its operands alone, so that `apply` gives it."""
    return ADD <= op < COUNT


def is_integer(op: int) -> bool:
    return ADD <= op < FADD


def is_binary(op: int) -> bool:
    """Whether it takes two integers and gives a third, all of one width."""
    return ADD <= op <= SMAX


def is_product_or_quotient(op: int) -> bool:
    return MUL <= op <= SDIV


def is_division(op: int) -> bool:
    """A quotient or a remainder."""
    return UDIV <= op <= SREM


def is_bitwise(op: int) -> bool:
    return AND <= op <= XOR


def is_shift(op: int) -> bool:
    return SHL <= op <= ASHR


def is_shift_or_rotate(op: int) -> bool:
    return SHL <= op <= ROTR


def is_rotate_or_funnel(op: int) -> bool:
    return op == ROTL or op == ROTR or op == FSHL or op == FSHR


def is_min_max(op: int) -> bool:
    return UMIN <= op <= SMAX


def is_compare(op: int) -> bool:
    return EQ <= op <= SLE or FEQ <= op <= FUNORD


def is_integer_compare(op: int) -> bool:
    return EQ <= op <= SLE


def is_equality(op: int) -> bool:
    return op == EQ or op == NE


def is_ordering(op: int) -> bool:
    """An integer comparison by size."""
    return ULT <= op <= SLE


def is_signed_compare(op: int) -> bool:
    return op == SLT or op == SLE


def is_resize(op: int) -> bool:
    return ZEXT <= op <= TRUNC


def is_resize_or_concat(op: int) -> bool:
    return ZEXT <= op <= CONCAT


def is_bit_count(op: int) -> bool:
    return CLZ <= op <= POPCOUNT


def is_float(op: int) -> bool:
    """Conversions to and from floats included."""
    return FADD <= op < COUNT


def is_float_arithmetic(op: int) -> bool:
    """Whether it makes a float of two or three others."""
    return FADD <= op <= FMAXNUM


def is_float_unary(op: int) -> bool:
    """Whether it makes a float of one other, of the same width."""
    return FSQRT <= op <= FESTIMATE


def is_rounding(op: int) -> bool:
    return FFLOOR <= op <= FROUND


def gives_float(op: int) -> bool:
    """Whether its result is a float, which is then no signalling NaN."""
    return FADD <= op <= FROUND or op == SITOF or op == UITOF or op == FTOF


def is_float_conversion(op: int) -> bool:
    return SITOF <= op <= FTOF


def arity(op: int) -> int:
    """How many operands an operation has."""
    if op == SELECT or op == FSHL or op == FSHR or op == FMA:
        return 3
    unary = is_resize(op) or CLZ <= op <= ABS or is_float_unary(op) or is_float_conversion(op)
    return 1 if unary else 2


def family(test: Callable[[int], bool]) -> list[int]:
    """The opcodes of which a predicate holds."""
    return [op for op in range(COUNT) if test(op)]


def unsigned(op: int) -> int:
    """The operation that agrees with a signed one on operands that are not negative."""
    return _UNSIGNED.get(op, op)


def mask(width: int) -> int:
    return _MASKS[width] if width <= 128 else (1 << width) - 1


def signed(value: int, width: int) -> int:
    """The low `width` bits of a value, read as two's complement."""
    value &= mask(width)
    return value - (1 << width) if value >> (width - 1) else value


def apply(op: int, width: int, args: list[int], arg_width: int) -> int:
    """The value of an operation. `arg_width` is the width of its last operand."""
    a = args[0]
    if op >= FADD:
        return _apply_float(op, width, args, arg_width)
    if op <= SMAX:
        return _apply_binary(op, width, a, args[1]) & mask(width)
    if op <= SLE:
        b = args[1]
        if op <= NE:
            return int((a == b) == (op == EQ))
        if op >= SLT:
            a, b = signed(a, arg_width), signed(b, arg_width)
        return int(a < b if op in (ULT, SLT) else a <= b)
    if op == SELECT:
        return args[1] if a else args[2]
    if op in (FSHL, FSHR):
        count = args[2] % width
        return ((a << width | args[1]) >> (width - count if op == FSHL else count)) & mask(width)
    if op in (ZEXT, TRUNC):
        return a & mask(width)
    if op == SEXT:
        return signed(a, arg_width) & mask(width)
    if op == CONCAT:
        return a << arg_width | args[1]
    if op == CLZ:
        return width - a.bit_length()
    if op == CTZ:
        return (a & -a).bit_length() - 1 if a else width
    if op == POPCOUNT:
        return a.bit_count()
    if op == BSWAP:
        return int.from_bytes(a.to_bytes(width // 8, "little"), "big")
    if op == BITREV:
        return int(format(a, f"0{width}b")[::-1], 2)
    return abs(signed(a, width)) & mask(width)


def _apply_binary(op: int, width: int, a: int, b: int) -> int:
    if op == ADD:
        return a + b
    if op == SUB:
        return a - b
    if op == AND:
        return a & b
    if op == OR:
        return a | b
    if op == XOR:
        return a ^ b
    if op == MUL:
        return a * b
    if op == SHL:
        return a << b if b < width else 0
    if op == LSHR:
        return a >> b if b < width else 0
    if op == UDIV:
        return a // b if b else -1
    if op == UREM:
        return a % b if b else a
    if op in (ROTL, ROTR):
        count = (b if op == ROTL else -b) % width
        return a << count | a >> (width - count)
    if op == MULHU:
        return a * b >> width
    if op in (UMIN, UMAX):
        return min(a, b) if op == UMIN else max(a, b)
    x, y = signed(a, width), signed(b, width)
    if op == ASHR:
        return x >> min(b, width)
    if op == MULHS:
        return x * y >> width
    if op in (SMIN, SMAX):
        return min(x, y) if op == SMIN else max(x, y)
    if op == SDIV:
        quotient = abs(x) // abs(y) if y else -1
        return -quotient if (x < 0) != (y < 0) else quotient
    rest = abs(x) % abs(y) if y else abs(x)
    return -rest if x < 0 else rest


def _apply_float(op: int, width: int, args: list[int], arg_width: int) -> int:
    a = args[0]
    if op in (FADD, FSUB):
        return floats.add(a, args[1] ^ (1 << (width - 1) if op == FSUB else 0), width)
    if op == FMUL:
        return floats.multiply_add(a, args[1], 1 << (width - 1), width)
    if op == FMA:
        return floats.multiply_add(a, args[1], args[2], width)
    if op == FDIV:
        return floats.divide(a, args[1], width)
    if op == FSQRT:
        return floats.square_root(a, width)
    if op in (FMIN, FMAX):
        return floats.extreme(a, args[1], width, op == FMAX)
    if op in (FMINNUM, FMAXNUM):
        if floats.is_signalling(a, width) or floats.is_signalling(args[1], width):
            return floats.nan(width)
        return floats.extreme(a, args[1], width, op == FMAXNUM)
    if is_rounding(op):
        return floats.to_whole(a, width, op - FFLOOR)
    if op == FESTIMATE:
        return a
    if op <= FUNORD:
        if floats.is_nan(a, arg_width) or floats.is_nan(args[1], arg_width):
            return int(op == FUNORD)
        x, y = floats.rank(a, arg_width), floats.rank(args[1], arg_width)
        return int(x == y if op == FEQ else x < y if op == FLT else op == FLE and x <= y)
    if op in (SITOF, UITOF):
        number = signed(a, arg_width) if op == SITOF else a
        return floats.pack(number < 0, abs(number), 0, width)
    if op == FTOF:
        return floats.convert(a, arg_width, width)
    low = -(1 << (width - 1)) if op == FTOSI else 0
    return floats.to_integer(a, arg_width, low, low + mask(width)) & mask(width)
