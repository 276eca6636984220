"""What a proof about floats may assume, and expansions that stand in for helpers."""

import pytest
import z3

from backend import solver
from backend.proofs.rules import Rules
from isa.description.targets import load_target
from isa.expr import Expr, const, make, ops, var
from isa.expr.smt import to_z3
from tests.commands import call, succeed, write

FLOATS = """format: 1
extends: rv32im
forms:
  Own: {operands: {rd: gpr, a: gpr, b: gpr}, asm: "$name $rd, $a, $b",
        bits: 0000000 b a f rd 0001011}
functions:
  flush(x): x & 0x80000000 if x[30:23] == 0 else x
instructions:
  fm:  {form: Own, f: 000, does: "rd = fmul(a, b)"}
  fmz: {form: Own, f: 001, does: "rd = flush(fmul(flush(a), flush(b)))"}
  fmp: {form: Own, f: 010, does: "rd = 0 if fmul(a, b) == 0x80000000 else fmul(a, b)"}
  fmn: {form: Own, f: 011, does: "rd = fmul(a, b ^ 0x80000000)"}
"""


def own_rules(tmp_path, rule):
    path = write(tmp_path, "t.yaml", f"{FLOATS}patterns:\n  r: {rule}\n")
    return Rules(load_target(str(path)))


@pytest.mark.parametrize(
    ("rule", "given"),
    [
        ("fmul(a, b) => fmz $out, $a, $b", "flushed-f32"),
        ("fmul(a, b) => fmp $out, $a, $b", "no-signed-zeros"),
        ("fmul(a, b) ^ 0x80000000 => fmn $out, $a, $b", "any-nan"),
    ],
)
def test_a_pattern_holds_only_with_what_it_is_given(rule, given, tmp_path):
    for words, status in ((given, solver.PROVED), ("fast=yes", solver.REFUTED)):
        claims = own_rules(tmp_path, f'{{rule: "{rule}", given: {words}}}').claims
        (claim,) = [one for one in claims if one.rule.name == "r"]
        claim.prove(solver.EFFORT, False)
        assert claim.status == status


def test_an_unknown_word_is_refused(tmp_path):
    rules = own_rules(tmp_path, '{rule: "fmul(a, b) => fm $out, $a, $b", given: flushed}')
    assert "`given` lists flushed-f32" in rules.findings()[0].message


def test_nothing_is_proved_of_an_estimate():
    x = var(0, 32)
    assert solver.prove_equal(make(ops.FESTIMATE, 32, [x]), x).status == solver.UNDECIDED


@pytest.mark.parametrize("op", [ops.FMINNUM, ops.FMAXNUM, *ops.family(ops.is_rounding)])
def test_z3_and_the_evaluator_agree(op):
    sizes = [0, 1, 0x3F000000, 0x3FC00000, 0x40200000, 0x7F800000, 0x7F800001, 0x7FC00001]
    pool = sizes + [size | 1 << 31 for size in sizes]
    for a in pool:
        for args in [[a, b] for b in pool] if ops.arity(op) == 2 else [[a]]:
            term = to_z3(Expr(op, 32, [const(arg, 32) for arg in args]), {})
            assert z3.simplify(term).as_long() == ops.apply(op, 32, args, 32), args


def test_an_expansion_stands_in_for_a_helper(tmp_path):
    rule = '{rule: "fsub(a, b) => fadd(a, b ^ 0x80000000)", widths: 32}'
    path = write(tmp_path, "t.yaml", f"format: 1\nextends: rv32im\nexpansions:\n  r: {rule}\n")
    body = "%r = fsub float %a, %b\nret float %r"
    source = write(tmp_path, "f.ll", f"define float @f(float %a, float %b) {{\n{body}\n}}\n")
    code = succeed("compile", "-t", path, source)
    assert "__addsf3" in code and "__subsf3" not in code
    assert call(path, source, "f", 0x40400000, 0x3F800000) == 0x40000000
