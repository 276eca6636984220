"""Each identity, against every value of a small width."""

import itertools

import pytest

from isa.expr import identities, ops

WIDTH = 4
VALUES = range(1 << WIDTH)


def value(op, a, b):
    return ops.apply(op, WIDTH, [a, b], WIDTH)


@pytest.mark.parametrize(
    ("claim", "result"),
    [(identities.is_identity, lambda x, c: x), (identities.is_absorbing, lambda x, c: c)],
)
def test_what_is_claimed_of_a_constant_holds(claim, result):
    cases = itertools.product(ops.family(ops.is_operation), VALUES)
    claimed = [(op, c) for op, c in cases if claim(op, c, WIDTH)]
    assert claimed
    assert all(value(op, x, c) == result(x, c) for op, c in claimed for x in VALUES)


@pytest.mark.parametrize(
    ("claim", "holds"),
    [
        (identities.keeps_zero, lambda op, x: value(op, 0, x) == 0),
        (identities.is_idempotent, lambda op, x: value(op, x, x) == x),
        (identities.cancels, lambda op, x: value(op, x, x) == 0),
        (identities.is_reflexive, lambda op, x: value(op, x, x) == 1),
    ],
)
def test_what_is_claimed_of_an_operation_holds(claim, holds):
    assert ops.family(claim)
    assert all(holds(op, x) for op in ops.family(claim) for x in VALUES)


def test_a_comparison_and_its_inverse_always_differ():
    for op, a, b in itertools.product(ops.family(ops.is_integer_compare), VALUES, VALUES):
        opposite, operands = identities.inverse(op, [a, b])
        assert value(opposite, *operands) == 1 - value(op, a, b)
