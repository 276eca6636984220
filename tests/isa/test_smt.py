"""Z3's reading of each operation is the evaluator's, and verdicts are what they claim."""

import random

import pytest
import z3

from isa import ops, smt
from isa.expr import Expr, binary, const, evaluate, extract, var

A, B = var(0, 32, "a"), var(1, 32, "b")


@pytest.mark.parametrize("op", range(ops.ADD, ops.FADD), ids=ops.NAMES.__getitem__)
def test_translation_agrees_with_evaluation(op):
    rng = random.Random(op)
    for source in (8, 24) if op == ops.BSWAP else (1, 5, 8):
        count = (
            3 if ops.SELECT <= op <= ops.FSHR else 2 if op < ops.SELECT or op == ops.CONCAT else 1
        )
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
    assert smt.try_values(rare, const(0, 1)).status == smt.TESTED
    verdict = smt.prove_equal(rare, const(0, 1))
    assert verdict.status == smt.REFUTED and evaluate(rare, verdict.counterexample) == 1


def test_an_assumption_decides():
    left, right = binary(ops.ADD, A, B), binary(ops.OR, A, B)
    disjoint = binary(ops.EQ, binary(ops.AND, A, B), const(0, 32))
    assert smt.prove_equal(left, right, disjoint, fresh=True).status == smt.PROVED
    assert smt.prove_equal(left, right).status == smt.REFUTED


@pytest.mark.parametrize("count", [13, 77])
def test_splitting_on_a_count_misses_no_case(count):
    left, right = binary(ops.ROTL, A, B), binary(ops.ROTR, A, binary(ops.SUB, const(0, 32), B))
    assert smt.prove_equal(left, right, fresh=True).status == smt.PROVED
    slip = Expr(ops.ZEXT, 32, [binary(ops.EQ, B, const(count, 32))])
    question = smt._Question(left, binary(ops.XOR, right, slip), None, z3.Context())
    assert question.by_cases(smt.EFFORT).counterexample[B] == count


def test_what_the_solver_cannot_see_into_is_only_tested():
    forth, back = binary(ops.FMUL, A, const(0x40000000, 32)), binary(ops.FADD, A, A)
    assert smt.prove_equal(forth, back, fresh=True).status == smt.TESTED
    assert smt.prove_equal(forth, A, fresh=True).status == smt.REFUTED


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
        return smt._Question(whole, other, None, z3.Context()).for_any_product(smt.EFFORT)

    assert ask(halves).status == smt.PROVED
    wrong = ask(without_carry)
    assert wrong is None or wrong.status == smt.REFUTED
    assert smt.prove_equal(whole, without_carry, fresh=True).status == smt.REFUTED
