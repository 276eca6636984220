"""Known bits never claim what some value contradicts."""

import itertools
import random

import pytest

from backend.ir.known_bits import KnownBits, transfer_signs
from isa.expr import Expr, const, ops, var
from tests.backend.opt.combine_cases import function_of, results, value_of


def operand(rng, name, width):
    leaf = var(ord(name), width, name)
    kind = rng.randrange(4)
    if kind == 0:
        return const(rng.choice([rng.getrandbits(width), rng.randrange(width + 1)]), width)
    if kind == 1:
        return Expr(ops.ASHR, width, [leaf, const(rng.randrange(width), width)])
    kept = Expr(ops.AND, width, [leaf, const(rng.getrandbits(rng.randint(1, width)), width)])
    return Expr(ops.XOR, width, [kept, const(rng.getrandbits(width) * (kind - 2), width)])


@pytest.mark.parametrize("op", ops.family(ops.is_integer), ids=ops.NAMES.__getitem__)
def test_sound_for_every_operation(op):
    rng = random.Random(op)
    for _ in range(60):
        source = 16 if op == ops.BSWAP else rng.choice([3, 4, 8])
        count = ops.arity(op)
        args = [operand(rng, name, source) for name in "abc"[:count]]
        if op == ops.SELECT:
            args[0] = var(0, 1, "p")
        sizes = {ops.ZEXT: 11, ops.SEXT: 11, ops.TRUNC: 2, ops.CONCAT: 2 * source}
        width = 1 if ops.is_compare(op) else sizes.get(op, source)
        function = function_of(Expr(op, width, args))
        (node,), known = results(function), KnownBits(function)
        for _ in range(25):
            value = value_of(node, [rng.getrandbits(arg.width) for arg in function.args])
            assert not value & known.zeros(node) and not known.ones(node) & ~value
            assert ops.signed(value, width) >> width - known.sign_bits(node) in (0, -1)


@pytest.mark.parametrize(
    ("text", "zeros", "ones", "signs"),
    [
        ("(a & 15) + (b & 15)", 0xE0, 0, 3),
        ("(a << 2) * (b << 1)", 7, 0, 1),
        ("(a | 1) % 5", 0xF8, 0, 5),
        ("(a << 4) - 1", 0, 15, 1),
        ("(signed(a) >> 5) + (signed(b) >> 6)", 0, 0, 5),
    ],
)
def test_what_is_found(text, zeros, ones, signs):
    function = function_of(text, width=8)
    (node,), known = results(function), KnownBits(function)
    assert (known.zeros(node), known.ones(node), known.sign_bits(node)) == (zeros, ones, signs)


def test_sign_bits_of_a_quotient_for_every_pair_of_values():
    for a, b in itertools.product(range(16), range(1, 16)):
        own = [4 - min(value, value ^ 15).bit_length() for value in (a, b)]
        signs = max(transfer_signs(ops.SDIV, 4, 4, *own, b ^ 15, b), 1)
        assert ops.signed(ops.apply(ops.SDIV, 4, [a, b], 4), 4) >> 4 - signs in (0, -1)
        assert signs == own[0] or b == 15
