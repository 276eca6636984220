"""Random functions, seeded with the rules' own left sides, keep their meaning and their form."""

import os
from functools import cache

import pytest

from backend import ir
from backend.ir.verify import verify
from backend.ir.walk import live_nodes
from backend.opt.combine import combine
from backend.rules import instantiate, library
from isa.expr import ops
from tests.backend.opt.combine_cases import build, check_lowered, target
from tests.backend.opt.lowering_machines import LIBRARY, helper, lower_checked
from tests.backend.opt.test_lower_random import Program, outcomes

SEEDS = int(os.environ.get("COMBINE_SEEDS", "12"))
RICH = [ops.ROTL, ops.ROTR, ops.FSHL, ops.FSHR, ops.ABS, *ops.family(ops.is_min_max)]
DIVISION = ops.family(ops.is_division)
MACHINES = {
    "plain": lambda: target(),
    "rich": lambda: target(RICH, DIVISION, big_endian=True),
    "pairs": lambda: target([ops.ROTL], DIVISION, True, pairs=True, even_pairs=True),
    "16": lambda: target(without=[ops.MUL, ops.MULHU, ops.MULHS, *DIVISION], word=16),
    "64": lambda: target(RICH, DIVISION, word=64),
}


@cache
def rewrites(index, width):
    return instantiate(library("combines")[index], width)


class Seeded(Program):
    def real(self):
        self.compute()

    def block_operation(self):
        self.compute()

    def operand(self, width):
        """Often with some bits known, as conditions ask."""
        rng, m, value = self.rng, self.maker, self.value(width)
        if rng.random() < 0.6:
            return value
        op = rng.choice([ops.AND, ops.AND, ops.OR, ops.LSHR, ops.ASHR, ops.SHL])
        return m.op(op, width, value, self.constant(width))

    def left_side(self, width):
        rng, m = self.rng, self.maker
        choices = rewrites(rng.randrange(len(library("combines"))), width)
        if not choices:
            return self.expression(width)
        rewrite, values = rng.choice(choices), {}
        for leaf in rewrite.leaves:
            if leaf.value not in rewrite.constants:
                values[leaf.name] = self.operand(leaf.width)
            elif leaf.name == "C2" and "C1" in values and rng.random() < 0.5:
                values[leaf.name] = m.const(width - values["C1"].value, leaf.width)
            elif rng.random() < 0.5:
                values[leaf.name] = m.const(rng.randrange(width), leaf.width)
            else:
                values[leaf.name] = self.constant(leaf.width)
        root = build(m, rewrite.lhs, values)
        if ops.in_language(root.op) and root.args and rng.random() < 0.2:
            self.show(rng.choice(root.args))
        return root

    def compute(self):
        rng, m = self.rng, self.maker
        for _ in range(4):
            value = self.left_side(rng.choice([1, 8, 16, 32, 64, self.word, self.word]))
            if value.width > 128:
                continue
            if rng.random() < 0.3:
                value = m.op(ops.AND, value.width, value, self.constant(value.width))
            self.show(value)
        super().compute()


@pytest.mark.parametrize("name", MACHINES)
def test_combining_keeps_meaning_and_form(name):
    context = MACHINES[name]()
    word, helpers, externals = context.target.word, {}, dict(LIBRARY)
    for number in range(SEEDS):
        seed = f"{name} {number}"
        functions = Seeded(seed, word).functions
        expected = outcomes(functions, {}, context, seed)
        order = ("topological", "topological", "lifo", "random")[number % 4]
        context.settings = {"combine.order": order, "combine.seed": str(number)}
        if number % 3:
            for function in functions:
                combine(function, context, False)
                verify(function)
            assert outcomes(functions, {}, context, seed) == expected, seed
        for function in functions:
            lower_checked(function, context)
            combine(function, context, True)
            check_lowered(function, context.costs)
        calls = [node for function in functions for node in live_nodes(function) if node.call]
        called = {node.args[0].name for node in calls if node.args[0].op == ir.GLOBAL}
        called -= {*LIBRARY, *(function.name for function in functions)}
        for missing in sorted(called - set(helpers)):
            helpers[missing], externals[f"{missing}.meaning"] = helper(missing, word)
            lower_checked(helpers[missing], context)
        functions += [helpers[each] for each in sorted(called)]
        assert outcomes(functions, externals, context, seed) == expected, seed
        assert "combine.cycles" not in context.stats, seed
    assert context.stats["combine.rewrites"] > 10 * SEEDS
