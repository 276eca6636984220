"""Z3's reading of each operation is the evaluator's, and verdicts are what they claim."""

import random

import pytest
import z3

from backend import solver
from backend.solver import equality
from isa.expr import Expr, binary, const, evaluate, extract, floats, ops, smt, var

A, B = var(0, 32, "a"), var(1, 32, "b")


@pytest.mark.parametrize("op", ops.family(ops.is_integer), ids=ops.NAMES.__getitem__)
def test_translation_agrees_with_evaluation(op):
    rng = random.Random(op)
    for source in (8, 24) if op == ops.BSWAP else (1, 5, 8):
        count = ops.arity(op)
        sizes = {ops.ZEXT: 11, ops.SEXT: 11, ops.TRUNC: 1, ops.CONCAT: 2 * source}
        width = 1 if ops.is_compare(op) else sizes.get(op, source)
        for _ in range(12):
            choices = [0, -1, 1 << source - 1, source, rng.getrandbits(source), rng.getrandbits(3)]
            args = [const(rng.choice(choices), source) for _ in range(count)]
            if op == ops.SELECT:
                args[0] = const(rng.randrange(2), 1)
            expr = Expr(op, width, args)
            assert z3.simplify(smt.to_z3(expr, {})).as_long() == evaluate(expr, {}), expr


def test_a_counterexample_that_no_test_would_find():
    rare = binary(ops.EQ, binary(ops.XOR, A, const(0x5EED1234, 32)), binary(ops.ADD, B, B))
    assert solver.try_values(rare, const(0, 1)).status == solver.UNDECIDED
    verdict = solver.prove_equal(rare, const(0, 1))
    assert verdict.status == solver.REFUTED and evaluate(rare, verdict.counterexample) == 1


def test_an_assumption_decides():
    left, right = binary(ops.ADD, A, B), binary(ops.OR, A, B)
    disjoint = binary(ops.EQ, binary(ops.AND, A, B), const(0, 32))
    assert solver.prove_equal(left, right, disjoint, fresh=True).status == solver.PROVED
    assert solver.prove_equal(left, right).status == solver.REFUTED


@pytest.mark.parametrize("count", [13, 77])
def test_splitting_on_a_count_misses_no_case(count):
    left, right = binary(ops.ROTL, A, B), binary(ops.ROTR, A, binary(ops.SUB, const(0, 32), B))
    assert solver.prove_equal(left, right, fresh=True).status == solver.PROVED
    slip = Expr(ops.ZEXT, 32, [binary(ops.EQ, B, const(count, 32))])
    question = equality._Attempt(equality._Question(left, binary(ops.XOR, right, slip), None))
    assert question.by_cases(solver.EFFORT).counterexample[B] == count


EXACT = [op for op in ops.family(ops.is_float) if op != ops.FESTIMATE]  # no proof relies on that


@pytest.mark.parametrize("op", EXACT, ids=ops.NAMES.__getitem__)
def test_floats_agree_with_evaluation(op):
    rng = random.Random(op)
    for source in floats.FRACTION_BITS:
        count = ops.arity(op)
        for _ in range(25):
            width = 1 if ops.is_compare(op) else source
            if ops.is_float_conversion(op):
                width = rng.choice((1, 8, 32) if op in (ops.FTOSI, ops.FTOUI) else (16, 32, 64))
            limit = floats.pack(rng.random() < 0.5, 1, max(width - rng.randrange(2), 0), source)
            values = [
                equality._float_sample(rng, source),
                rng.getrandbits(source),
                limit,
                limit - 1,
            ]
            args = [const(rng.choice(values), source) for _ in range(count)]
            expr = Expr(op, width, args)
            assert z3.simplify(smt.to_z3(expr, {})).as_long() == evaluate(expr, {}), expr


def test_floats_are_decided_by_their_theory():
    half = var(0, 16)
    doubled, added = binary(ops.FMUL, half, const(0x4000, 16)), binary(ops.FADD, half, half)
    assert solver.prove_equal(doubled, added, fresh=True).status == solver.PROVED
    hit = binary(ops.EQ, binary(ops.FADD, A, const(0x3F800000, 32)), const(0x4A2B3C4D, 32))
    assert solver.prove_equal(hit, const(0, 1), fresh=True).counterexample == {A: 0x4A2B3C49}


def test_the_steps_spent_do_not_depend_on_earlier_questions():
    def spent():
        rest = binary(ops.SUB, A, binary(ops.MUL, binary(ops.UDIV, A, B), B))
        attempt = equality._Attempt(equality._Question(rest, binary(ops.UREM, A, B), None))
        assert attempt.whole(100_000) is None
        return attempt.spent

    first = spent()
    solver.prove_equal(binary(ops.MUL, A, B), binary(ops.UDIV, B, A), fresh=True)
    assert spent() == first


def test_a_sum_with_a_product_is_proved_without_multiplying():
    def wide(expr):
        return Expr(ops.ZEXT, 64, [expr])

    low, high = var(2, 32, "low"), var(3, 32, "high")
    product = binary(ops.MUL, wide(A), wide(B))
    whole = extract(binary(ops.ADD, product, Expr(ops.CONCAT, 64, [high, low])), 32, 32)
    carry = binary(ops.ULT, binary(ops.ADD, low, extract(product, 0, 32)), low)
    without_carry = binary(ops.ADD, high, extract(product, 32, 32))
    halves = binary(ops.ADD, without_carry, Expr(ops.ZEXT, 32, [carry]))

    def ask(other):
        return equality._Attempt(equality._Question(whole, other, None)).for_any_product(
            solver.EFFORT
        )

    assert ask(halves).status == solver.PROVED
    wrong = ask(without_carry)
    assert wrong is None or wrong.status == solver.REFUTED
    assert solver.prove_equal(whole, without_carry, fresh=True).status == solver.REFUTED
