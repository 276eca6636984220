"""IEEE 754 binary arithmetic on bit patterns, exact and then rounded once to nearest even.

Every NaN that an operation makes is the positive quiet one with no payload.
"""

from __future__ import annotations

from math import isqrt
from typing import Final

FRACTION_BITS: Final = {16: 10, 32: 23, 64: 52, 128: 112}

# Directions of rounding, in the order of their operations.
DOWN: Final = 0
UP: Final = 1
INWARD: Final = 2
NEAREST_EVEN: Final = 3
NEAREST_AWAY: Final = 4


def _magnitude(bits: int, width: int) -> int:
    return bits & ((1 << (width - 1)) - 1)


def _infinity(width: int) -> int:
    return (1 << (width - 1)) - (1 << FRACTION_BITS[width])


def nan(width: int) -> int:
    return _infinity(width) | 1 << (FRACTION_BITS[width] - 1)


def _least_exponent(width: int) -> int:
    return 2 - (1 << (width - FRACTION_BITS[width] - 2)) - FRACTION_BITS[width]


def is_nan(bits: int, width: int) -> bool:
    return _magnitude(bits, width) > _infinity(width)


def is_signalling(bits: int, width: int) -> bool:
    return _infinity(width) < _magnitude(bits, width) < nan(width)


def rank(bits: int, width: int) -> int:
    """An integer that orders as the number does."""
    return -_magnitude(bits, width) if bits >> (width - 1) else bits


def _unpack(bits: int, width: int) -> tuple[int, int]:
    """A finite number's magnitude as (m, e), meaning m * 2**e."""
    fraction = FRACTION_BITS[width]
    steps = max((_magnitude(bits, width) >> fraction) - 1, 0)
    return _magnitude(bits, width) - (steps << fraction), _least_exponent(width) + steps


def pack(negative: bool, mantissa: int, exponent: int, width: int) -> int:
    """The nearest number to mantissa * 2**exponent."""
    sign = int(negative) << (width - 1)
    if not mantissa:
        return sign
    fraction, least = FRACTION_BITS[width], _least_exponent(width)
    drop = max(mantissa.bit_length() - fraction - 1, least - exponent)
    if drop <= 0:
        kept = mantissa << -drop
    else:
        kept = (mantissa + (1 << (drop - 1)) - 1 + (mantissa >> drop & 1)) >> drop
    return sign | min(((exponent + drop - least) << fraction) + kept, _infinity(width))


def add(a: int, b: int, width: int) -> int:
    return multiply_add(a, pack(False, 1, 0, width), b, width)


def multiply_add(a: int, b: int, c: int, width: int) -> int:
    if is_nan(a, width) or is_nan(b, width) or is_nan(c, width):
        return nan(width)
    infinity = _infinity(width)
    negative, c_negative = bool((a ^ b) >> (width - 1)), bool(c >> (width - 1))
    sizes = [_magnitude(a, width), _magnitude(b, width)]
    if infinity in sizes:
        if 0 in sizes or (_magnitude(c, width) == infinity and negative != c_negative):
            return nan(width)
        return int(negative) << (width - 1) | infinity
    if _magnitude(c, width) == infinity:
        return c
    (x, i), (y, j), (z, k) = _unpack(a, width), _unpack(b, width), _unpack(c, width)
    low = min(i + j, k)
    total = ((-x if negative else x) * y << (i + j - low)) + (
        (-z if c_negative else z) << (k - low)
    )
    return pack(total < 0 if total else negative and c_negative, abs(total), low, width)


def divide(a: int, b: int, width: int) -> int:
    infinity, sign = _infinity(width), (a ^ b) & 1 << (width - 1)
    top, bottom = _magnitude(a, width), _magnitude(b, width)
    if max(top, bottom) > infinity or (top == bottom and top in (0, infinity)):
        return nan(width)
    if top == infinity or not bottom:
        return sign | infinity
    if bottom == infinity:
        return sign
    (x, i), (y, j) = _unpack(a, width), _unpack(b, width)
    quotient, rest = divmod(x << 2 * width, y)
    return pack(bool(sign), quotient | int(rest != 0), i - j - 2 * width, width)


def square_root(a: int, width: int) -> int:
    if is_nan(a, width) or rank(a, width) < 0:
        return nan(width)
    if _magnitude(a, width) in (0, _infinity(width)):
        return a
    x, exponent = _unpack(a, width)
    x <<= 2 * width + (exponent & 1)
    root = isqrt(x)
    return pack(False, root | int(root * root != x), (exponent >> 1) - width, width)


def extreme(a: int, b: int, width: int, largest: bool) -> int:
    """The least or the largest of two, with -0 below +0."""
    if is_nan(a, width):
        return nan(width) if is_nan(b, width) else b
    if is_nan(b, width):
        return a
    below = rank(a, width) < rank(b, width) or (rank(a, width) == rank(b, width) and a > b)
    return b if below == largest else a


def to_whole(a: int, width: int, direction: int) -> int:
    """Round to a whole number, keeping the sign."""
    if is_nan(a, width):
        return nan(width)
    mantissa, exponent = _unpack(a, width)
    if exponent >= 0:
        return a
    negative, half = bool(a >> (width - 1)), 1 << (-exponent - 1)
    whole, rest = divmod(mantissa, 2 * half)
    if direction == NEAREST_EVEN:
        whole += rest + (whole & 1) > half
    elif direction == NEAREST_AWAY:
        whole += rest >= half
    elif direction == (DOWN if negative else UP):
        whole += rest > 0
    return pack(negative, whole, 0, width)


def convert(a: int, source: int, width: int) -> int:
    if is_nan(a, source):
        return nan(width)
    negative = bool(a >> (source - 1))
    if _magnitude(a, source) == _infinity(source):
        return int(negative) << (width - 1) | _infinity(width)
    mantissa, exponent = _unpack(a, source)
    return pack(negative, mantissa, exponent, width)


def to_integer(a: int, width: int, low: int, high: int) -> int:
    """Truncate and clamp; a NaN gives 0."""
    if is_nan(a, width):
        return 0
    mantissa, exponent = _unpack(a, width)
    size = mantissa << exponent if exponent >= 0 else mantissa >> -exponent
    if _magnitude(a, width) == _infinity(width):
        size = high - low
    return max(low, min(high, -size if a >> (width - 1) else size))
