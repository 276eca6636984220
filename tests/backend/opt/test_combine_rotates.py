"""Rotates are found wherever their halves sit, and formed only where they pay."""

import itertools
import random

import pytest

from backend import ir
from backend.opt.combine import combine
from backend.opt.combine.reassociate import MAX_LEAVES
from backend.target.costs import key
from isa.expr import Expr, const, ops, var
from tests.backend.opt.combine_cases import (
    combined,
    function_of,
    names,
    operations,
    results,
    simplified,
    target,
    value_of,
)


def accumulating():
    return target([ops.ROTL], accumulates=True, pairs=True)


def half(op, number, count, width):
    return Expr(op, width, [var(number, width, f"x{number:04}"), const(count, width)])


def random_tree(rng, op, leaves):
    rng.shuffle(leaves)
    while len(leaves) > 1:
        at = rng.randrange(len(leaves) - 1)
        leaves[at : at + 2] = [Expr(op, leaves[0].width, leaves[at : at + 2])]
    return leaves[0]


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize(("symbol", "name"), [("|", "or"), ("^", "xor"), ("+", "add")])
def test_every_order_of_three_operands_accumulates(symbol, name, width):
    for a, b, c in itertools.permutations(["s", "(x << 7)", f"(x >> {width - 7})"]):
        for text in (f"({a} {symbol} {b}) {symbol} {c}", f"{a} {symbol} ({b} {symbol} {c})"):
            found = simplified(text, accumulating(), width)
            assert found in (f"{name}(s, rotl(x, 7))", f"{name}(rotl(x, 7), s)")


@pytest.mark.parametrize("text", ["s - (x << 7) - (x >> 25)", "s - (x >> 25) - (x << 7)"])
def test_subtracted_halves(text):
    assert simplified(text, accumulating()) == "sub(s, rotl(x, 7))"


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("op", [ops.OR, ops.XOR, ops.ADD])
def test_random_trees_yield_every_rotate_in_a_chain(op, width):
    rng = random.Random(op * width)
    for size, repeat in itertools.product(range(2, 17), range(4)):
        context = accumulating()
        context.settings = {"combine.order": ("topological", "lifo", "random")[repeat % 3]}
        counts = rng.sample(range(1, width), rng.randint(1, size // 2))
        leaves = [var(9 + n, width, f"s{n}") for n in range(size - 2 * len(counts))]
        for count in counts:
            number = rng.randrange(3)
            leaves += [
                half(ops.SHL, number, count, width),
                half(ops.LSHR, number, width - count, width),
            ]
        function = combined(function_of(random_tree(rng, op, leaves)), context, trials=2)
        rotates = [node for node in operations(function) if node.op == ops.ROTL]
        assert sorted(node.args[1].value for node in rotates) == sorted(counts)
        assert len(operations(function)) == size - 1
        absorbing = {node.users[0] for node in rotates}
        assert len(absorbing) >= len(counts) - (size == 2 * len(counts))


def test_a_tree_past_the_limit_is_taken_in_pieces():
    count, chain = 2 * MAX_LEAVES, var(0, 32, "s")
    function = function_of(Expr(ops.XOR, 32, [chain, var(1, 32, "x")]))
    block, value, x = function.blocks[0], function.args[0], function.args[1]
    for index in range(count):
        source = function.new(ops.MUL, 32, [x, function.const(2 * index + 3, 32)], block, 1)
        for op, amount in ((ops.SHL, 5), (ops.LSHR, 27)):
            shift = function.new(op, 32, [source, function.const(amount, 32)], block, 1)
            value = function.new(ops.OR, 32, [value, shift], block, 1)
    ir.set_operand(block.effects[-1], 0, value)
    combine(function, accumulating(), False)
    assert count - 5 <= names(function).count("rotl") <= count


@pytest.mark.parametrize(
    "text",
    [
        "(x << 8 & 0xff00ff00) | s | (x >> 24 & 0x0f)",
        "(x << 8) | s | (x >> 24 & 0x0f)",
        "((x & 0xff00) << 8) | s | x >> 24",
        "x << (n & 31) | s | x >> (-n & 31)",
        "x << (32 - n & 31) | s | x >> (n & 31)",
        "s | fshl(x, x, n)",
        "s | fshr(x, x, 9)",
    ],
)
def test_masked_halves_and_variable_counts(text):
    found = names(combined(function_of(text), target([ops.ROTL, ops.ROTR])))
    assert {"rotl", "rotr"} & set(found) and not {"shl", "lshr", "fshl", "fshr"} & set(found)


def test_a_variable_count_needs_a_promise_of_its_range():
    text, context = "x << n | s | x >> 32 - n", target([ops.ROTL])
    assert "rotl" not in names(combined(function_of(text), context))
    function = function_of(text)
    for shift in [node for node in operations(function) if node.op in (ops.SHL, ops.LSHR)]:
        ir.set_operand(shift, 1, function.new(ir.AMOUNT, 32, [shift.args[1]], shift.block, 1))
    combine(function, context, False)
    assert names(function) == ["or", "rotl"]
    assert value_of(results(function)[0], [4, 0x100, 0x80000001]) == 0x118


@pytest.mark.parametrize(
    "text",
    [
        "x << 7 | s | signed(x) >> 25",
        "x << 7 | s | x >> 24",
        "x << 7 | s | y >> 25",
        "x << (n & 31) ^ s ^ x >> (-n & 31)",  # with a count of 0 the halves cancel
    ],
)
def test_what_is_no_rotate(text):
    assert "rotl" not in names(combined(function_of(text), accumulating()))


def test_rotates_come_before_funnel_shifts():
    context = target([ops.ROTL, ops.FSHL])
    found = names(combined(function_of("x << 7 | y >> 25 | s | x >> 25 | z << 7"), context))
    assert found == ["fshl", "or", "or", "rotl"]


def test_formed_only_where_it_pays():
    text = "x << 7 | s | x >> 25"
    assert names(combined(function_of(text), target())) == ["lshr", "or", "or", "shl"]
    both_stay = function_of(text, "x << 7", "x >> 25")
    context = target()
    context.costs.table[key(ops.ROTL, 32)] = 2
    assert "rotl" not in names(combined(both_stay, context))
