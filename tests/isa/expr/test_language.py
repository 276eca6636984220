"""The expression language's typing, its simplifier, and its floats beside the host's."""

import ctypes.util
import math
import operator
import random
import struct

import pytest

from isa.expr import Expr, const, evaluate, make, ops, var
from isa.expr.language import LanguageError, Scope, fixed, parse_expression

A, B = var(0, 32, "a"), var(1, 32, "b")


def value(text, a, b=0, width=32):
    scope = Scope(32)
    scope.names = {"a": fixed(A), "b": fixed(B)}
    return evaluate(scope.value(parse_expression(text), width), {A: a % 2**32, B: b % 2**32})


@pytest.mark.parametrize(
    ("text", "a", "b", "wanted"),
    [
        ("signed(a) // signed(b)", -7, 2, -3),
        ("signed(a) % signed(b)", -7, 2, -1),
        ("a // b", 5, 0, -1),
        ("signed(a) // signed(b)", -5, 0, 1),
        ("a % b", 5, 0, 5),
        ("a << b", 1, 32, 0),
        ("signed(a) >> b", -8, 99, -1),
        ("a << b[4:0]", 1, 33, 2),
        ("a < b", -1, 1, 0),
        ("signed(a) < b", -1, 1, 1),
        ("sext(a[7:0]) * sext(b[7:0])", 0x80, 0x80, 16384),
        ("a[7:0] + b[7:0]", 0xFF, 2, 1),
        ("(sext(a, 64) * sext(b, 64))[63:32]", -2, 3, -1),
        ("rotl(a, 36)", 0xF0000001, 0, 0x1F),
        ("a[b]", 4, 2, 1),
        ("concat(a[3:0], b[3:0])", 1, 2, 0x12),
        ("carry(a, b, 1)", -1, 0, 1),
        ("overflow(a, b)", 2**31 - 1, 1, 1),
        ("1 if 0 < a < b else 2", 3, 3, 2),
    ],
)
def test_meaning(text, a, b, wanted):
    assert value(text, a, b) == wanted % 2**32


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a / b", "divide with //"),
        ("a[0:4]", r"write \[4:0\]"),
        ("a[32]", "only bits 31 to 0"),
        ("rotll(a, 1)", "did you mean 'rotl'"),
        ("__import__('os')", "not in the expression language"),
        ("-" * 500 + "a", "nested deeper"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(LanguageError, match=message):
        value(text, 0)


def test_simplifying_keeps_every_value():
    rng, x, y = random.Random(1), var(0, 4), var(1, 4)

    def tree(width, depth):
        """One expression, as written and simplified."""
        if depth == 0 and width == 4:
            return [rng.choice([x, y, const(rng.choice([0, 1, 3, 4, 15]), 4)])] * 2
        if width == 1:
            op = rng.choice([*ops.family(ops.is_integer_compare), ops.TRUNC])
            parts = [tree(4, max(depth - 1, 0)) for _ in range(1 if op == ops.TRUNC else 2)]
        else:
            op = rng.choice([*ops.family(ops.is_binary), *[ops.SELECT, ops.ZEXT, ops.SEXT] * 3])
            widths = {ops.SELECT: [1, 4, 4], ops.ZEXT: [1], ops.SEXT: [1]}.get(op, [4, 4])
            parts = [tree(one, rng.randrange(depth)) for one in widths]
        return Expr(op, width, [p[0] for p in parts]), make(op, width, [p[1] for p in parts])

    for _ in range(3000):
        written, simple = tree(4, 4)
        for _ in range(6):
            point = {x: rng.randrange(16), y: rng.randrange(16)}
            assert evaluate(written, point) == evaluate(simple, point), written


@pytest.mark.parametrize(
    ("op", "host"),
    [
        (ops.FADD, operator.add),
        (ops.FSUB, operator.sub),
        (ops.FMUL, operator.mul),
        (ops.FDIV, lambda a, b: a / b),
        (ops.FSQRT, lambda a, b: math.sqrt(a)),
    ],
)
def test_doubles_round_as_the_host_does(op, host):
    rng, checked = random.Random(op), 0
    for _ in range(3000):
        exponents = [rng.choice([0, 1, 1000, 1023, 1030, 2046, 2047]) for _ in range(2)]
        bits = [
            rng.getrandbits(1) << 63 | e << 52 | rng.getrandbits(rng.choice([0, 3, 52]))
            for e in exponents
        ]
        try:
            wanted = host(*struct.unpack("<2d", struct.pack("<2Q", *bits)))
        except (ZeroDivisionError, ValueError):
            continue
        found = struct.pack("<Q", ops.apply(op, 64, bits, 64))
        assert found == struct.pack("<d", math.nan if math.isnan(wanted) else wanted), bits
        checked += 1
    assert checked > 1000


@pytest.mark.parametrize("op", ops.family(ops.is_rounding))
def test_doubles_become_whole_as_the_host_makes_them(op):
    host, rng = (
        getattr(ctypes.CDLL(ctypes.util.find_library("m")), ops.NAMES[op][1:]),
        random.Random(op),
    )
    host.restype, host.argtypes = ctypes.c_double, [ctypes.c_double]
    reals = [0.0, 5e-324, 0.49999999999999994, 2.0**52 - 0.5, 2.0**52 + 1, math.inf]
    reals += [rng.randrange(40) / 4 for _ in range(50)] + [rng.uniform(0, 1e9) for _ in range(50)]
    for real in reals + [-real for real in reals]:
        (bits,) = struct.unpack("<Q", struct.pack("<d", real))
        assert struct.pack("<Q", ops.apply(op, 64, [bits], 64)) == struct.pack("<d", host(real))


def test_only_a_quiet_nan_loses_to_a_number_in_fminnum():
    one, quiet, signalling = 0x3F800000, 0x7FC00000, 0x7F800001
    for op in (ops.FMINNUM, ops.FMAXNUM):
        pairs = [[one, quiet], [quiet, one], [one, signalling], [signalling, one]]
        assert [ops.apply(op, 32, pair, 32) for pair in pairs] == [one, one, quiet, quiet]
