"""The combiner's matching, pricing and orders, on small expressions."""

import itertools
import random
import re

import pytest

from backend import ir
from backend.opt.combine import combine
from backend.opt.combine.search import match
from backend.rules import instantiate, library
from backend.target.costs import key
from isa.expr import Expr, ops, walk
from isa.source import InputError
from tests.backend.opt.combine_cases import (
    combined,
    function_of,
    names,
    operations,
    results,
    rule,
    show,
    simplified,
    target,
    tree,
    value_of,
)

DIVISION = ops.family(ops.is_division)
IDENTITIES = (
    "exactly-one exactly-one-2 not-both not-both-2 alike alike-2 implies implies-2 nor-or-xnor"
).split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(b & a) | a", "a"),
        ("(((a + c) + c) + c) + c", "add(a, shl(c, 2))"),
        ("((a + 3) - 5) + 2", "a"),
        ("(a >> 24) & 255", "lshr(a, 24)"),
        ("(a & 15) + (b & 15) < 32", "-1"),
        ("(a & 0xffff) * 8", "shl(and(a, 65535), 3)"),
        ("((a & 0xffff) + (b | 0x100)) & 255", "and(add(a, b), 255)"),
        ("signed(a & 255) // 4", "lshr(and(a, 255), 2)"),
        ("signed((signed(a) >> 24) << 16) >> 16", "ashr(a, 24)"),
        ("not a < b", "ule(b, a)"),
        ("zext(a < b) == 0", "ule(b, a)"),
        ("a - b == 0", "eq(a, b)"),
        ("1 if a < b else 0", "zext(ult(a, b))"),
        ("trunc(zext(a), narrow)", "a"),
        ("rotl(a, b & 31)", "rotl(a, b)"),
    ],
)
def test_simplifies(text, expected):
    assert simplified(text) == expected


def test_partial_sums_that_are_used_elsewhere_stay():
    sums = ["a + c", "(a + c) + c", "((a + c) + c) + c", "(((a + c) + c) + c) + c"]
    assert names(combined(function_of(*sums), target())) == ["add"] * 4


def test_what_already_exists_is_not_charged():
    kept = ["a * b", "a * c"]
    assert names(combined(function_of("a * b + a * c", *kept), target())).count("mul") == 2
    function = combined(function_of("a * b + a * c", "a * (b + c)", *kept), target())
    assert results(function)[0] is results(function)[1]


def test_only_what_the_target_does_cheaply_is_formed():
    assert simplified("a if a < b else b") == "select(ult(a, b), a, b)"
    assert simplified("b if b <= a else a", target([ops.UMIN])) in ("umin(a, b)", "umin(b, a)")
    assert simplified("a * 10") == "mul(a, 10)"
    assert simplified("a * 10", target(without=[ops.MUL])) == "shl(add(a, shl(a, 2)), 1)"
    assert simplified("a // 10") == "udiv(a, 10)"
    assert simplified("a // 10", target(without=DIVISION)) == "lshr(mulhu(a, -858993459), 3)"


def arrangements(expr):
    """Every commutation and grouping."""
    if expr.op not in (ops.AND, ops.OR, ops.XOR):
        return [expr]
    if expr.args[1].op == ops.CONST:
        return [Expr(expr.op, 32, [inner, expr.args[1]]) for inner in arrangements(expr.args[0])]
    parts = [*expr.args[0].args, expr.args[1]] if expr.args[0].op == expr.op else expr.args
    found = []
    for order in itertools.permutations(parts):
        for a, b, *rest in itertools.product(*map(arrangements, order)):
            pair = Expr(expr.op, 32, [a, b])
            found += [pair] if not rest else [Expr(expr.op, 32, [pair, *rest])]
            found += [Expr(expr.op, 32, [*rest, pair])] if rest else []
    return found


def shape(expr):
    return expr.op, expr.value, tuple(sorted(map(shape, expr.args)))


@pytest.mark.parametrize("name", IDENTITIES)
def test_identity_with_every_subset_of_outside_uses(name):
    """Each arrangement is tried alone, and each grouping with every subset, commuted in turn."""
    (rewrite,) = instantiate(next(one for one in library("combines") if one.name == name), 32)
    context, groupings = target(), {}
    for form in arrangements(rewrite.lhs):
        groupings.setdefault(shape(form), []).append(form)
    for forms in groupings.values():
        count = sum(bool(part.args) for part in walk(forms[0])) - 1
        cases = [(form, 0) for form in forms]
        cases += zip(itertools.cycle(forms), range(1, 1 << count), strict=False)
        for form, subset in cases:
            inner = sorted((part for part in walk(form)[:-1] if part.args), key=shape)
            used = [part for bit, part in enumerate(inner) if subset >> bit & 1]
            function = function_of(form, *used)
            before, applied = operations(function), operations(function_of(rewrite.rhs, *used))
            after = operations(combined(function, context, trials=2))
            assert len(after) <= min(len(before), len(applied)), (form, used)


def test_own_rules_come_before_the_library():
    context = target([ops.FSHL])
    context.target.combines = [rule("mine", "a * 2 + (b >> 31) => fshl(a, b, 1)")]
    context.fired = []
    assert simplified("(b >> 31) + a * 2", context) == "fshl(a, b, 1)"
    assert [name for name, _ in context.fired] == ["mine"]


def test_own_rule_fires_on_a_tie_but_never_at_a_loss():
    context = target()
    context.target.combines = [rule("double", "a << 1 => a + a")]
    assert simplified("a << 1", context) == "add(a, a)"
    context.costs.table[key(ops.ADD, 32)] = 2
    assert simplified("a << 1", context) == "shl(a, 1)"


def test_own_rule_with_known_bits_and_a_limit_on_survivors():
    context = target()
    context.costs.table[key(ops.MUL, 32)] = 5
    text = "(a ^ b) * b => b & ~a"
    context.target.combines = [rule("bits", text, if_="a | b <= 1", survivors="0")]
    product = "((a >> 31) ^ (b >> 31)) * (b >> 31)"
    context.fired = []
    simplified("(a ^ b) * b", context)
    combined(function_of(product, "(a >> 31) ^ (b >> 31)"), context)
    assert "bits" not in dict(context.fired)
    simplified(product, context)
    assert "bits" in dict(context.fired)


@pytest.mark.parametrize("order", ["topological", "lifo", "random"])
def test_rules_that_undo_each_other_are_named(order):
    context = target()
    context.settings["combine.order"] = order
    context.target.combines = [
        rule("gather", "37 * x + 7400 => 37 * (x + 200)"),
        rule("spread", "37 * (x + 200) => 37 * x + 7400"),
    ]
    with pytest.raises(InputError, match="own.yaml:7:3: .*'gather' and 'spread' undo each other"):
        combine(function_of("37 * x + 7400"), context, False)


@pytest.mark.parametrize("order", ["topological", "lifo", "random"])
def test_a_node_is_revisited_when_a_use_beneath_it_ends(order):
    context = target()
    context.settings["combine.order"] = order
    shared = ["~(a | b)", "~(a | c)", "~(a | b) & c", "~(a | c) & b"]
    vanishing = [f"(({text}) + d) - ({text})" for text in shared]
    function = combined(function_of("~(a|b)&c | ~(a|c)&b", *vanishing), context)
    assert names(function) == ["and", "xor", "xor"]


def test_topological_order_visits_each_node_about_once():
    function = function_of("a + 1")
    block, value = function.blocks[0], results(function)[0]
    for _ in range(5000):
        value = function.new(ops.ADD, 32, [value, function.const(1, 32)], block, 1)
    ir.set_operand(block.effects[-1], 0, value)
    context = target()
    combine(function, context, False)
    assert show(results(function)[0]) == "add(a, 5001)"
    assert context.stats["combine.visits"] < 3 * 5000


@pytest.mark.parametrize("width", [8, 16, 32, 64])
@pytest.mark.parametrize("text", ["a // {}", "a % {}", "signed(a) // {}", "signed(a) % {}"])
def test_division_by_constants(text, width):
    rng, context = random.Random(width), target(without=DIVISION, word=max(width, 32))
    top = 1 << width - 1
    divisors = [*range(2, 20), 28, 100, top - 1, top, top + 1, -2, -3, -7, -8]
    for divisor in divisors + [rng.getrandbits(rng.randrange(4, width)) + 2 for _ in range(12)]:
        for operand in ("a", f"(a >> {width // 2})"):
            written = re.sub(r"\ba\b", operand, text).format(divisor)
            original = results(function_of(written, width=width))[0]
            function = combined(function_of(written, width=width), context, trials=1)
            assert not {"udiv", "sdiv", "urem", "srem"} & set(names(function)), written
            for limit in (top - 1, 2 * top - 1, -top, 0):  # errors show first at the extremes
                for step in (-1, 0, 1, divisor - 1):
                    value = [(limit // divisor * divisor + step) & ops.mask(width)]
                    assert value_of(results(function)[0], value) == value_of(original, value)


def test_multiplication_by_any_constant():
    rng, context = random.Random(1), target(without=[ops.MUL])
    for constant in [*range(-70, 200), *(rng.getrandbits(32) for _ in range(30))]:
        assert "mul" not in names(combined(function_of(f"a * {constant}"), context, trials=1))
    assert len(names(combined(function_of("a * 45"), context))) == 4  # 5 times 9


@pytest.mark.parametrize(("op", "divisor"), [(ops.SDIV, 12), (ops.SDIV, -20), (ops.UDIV, 24)])
def test_exact_division_is_a_multiplication(op, divisor):
    function = function_of(Expr(op, 32, tree(f"a + {divisor}").args))
    results(function)[0].flags = ir.EXACT
    combine(function, target(without=DIVISION), False)
    assert len(names(function)) == 2 and "mul" in names(function)
    for quotient in (0, 1, 77777, -5 if op == ops.SDIV else 5):
        assert value_of(results(function)[0], [quotient * divisor % 2**32]) == quotient % 2**32


def test_python_matcher_reports_survivors():
    function = function_of("(c * (b + a)) ^ d", "c * (b + a)")
    root = results(function)[0]
    found = match("w ^ (x + y) * z", root)
    assert found.survivors == 2  # the product, and the sum beneath it
    assert {name: node.name for name, node in found.bindings.items()} == dict(
        zip("wxyz", "dbac", strict=True)
    )
    assert match("w ^ (x + y) * z", root, survivors=1) is None
    assert match("w ^ x * C1", root) is None
    assert match("(x + y) * (x + y)", results(function_of("(a + b) * (a + b)"))[0]).survivors == 0
