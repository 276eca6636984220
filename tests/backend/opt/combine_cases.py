"""Functions for the combiner from expressions, imaginary costs, and what must hold afterwards."""

import random

from backend import ir
from backend.ir.interpret import Interpreter
from backend.ir.verify import verify
from backend.ir.walk import live_nodes
from backend.opt.combine import combine
from backend.rules import instantiate_left
from backend.target.costs import key
from isa.expr import ops
from isa.model import Rule
from isa.source import Location
from tests.backend.opt.lowering_machines import WORD_OPS, Maker, machine

ACCUMULATIONS = (ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR)


def target(extra=(), without=(), accumulates=False, word=32, **choices):
    natives = [op for op in (*WORD_OPS, *extra) if op not in without]
    context = machine(word, natives=natives, **choices)
    costs = context.costs
    expansions = {ops.ROTL: 3, ops.ROTR: 3, ops.FSHL: 3, ops.FSHR: 3, ops.ABS: 3, ops.SELECT: 3}
    expansions |= dict.fromkeys(ops.family(ops.is_min_max), 4)
    for op, cost in expansions.items():
        costs.table.setdefault(key(op, word), cost)
    costs.offsets = dict.fromkeys(costs.loads, (-2048, 2047))
    if accumulates:
        shifts = (ops.SHL, ops.LSHR, ops.ASHR, ops.ROTL)
        costs.fusions = {(a, b, w) for a in ACCUMULATIONS for b in shifts for w in costs.widths}
    return context


def rule(name, text, **keys):
    made = Rule(name)
    made.where = Location("own.yaml", 7, 3)
    made.text = {"rule": text, **{key.rstrip("_"): value for key, value in keys.items()}}
    return made


def tree(text, width=32):
    """An expression exactly as written; of its second widths, the largest."""
    return instantiate_left(rule("tree", f"{text} => 0"), width)[-1].lhs


def build(maker, expr, values):
    """Nodes for an expression. `values` has its variables by name, and is given its parts."""
    if expr.op == ops.VAR:
        return values[expr.name]
    if expr.op == ops.CONST:
        return maker.const(expr.value, expr.width)
    return maker.op(expr.op, expr.width, *(build(maker, arg, values) for arg in expr.args))


def variables(expr):
    if expr.op == ops.VAR:
        return {expr.name: expr.width}
    return {name: width for arg in expr.args for name, width in variables(arg).items()}


def function_of(*exprs, width=32):
    """A function that returns these expressions, of its variables in alphabetical order."""
    exprs = [tree(expr, width) if isinstance(expr, str) else expr for expr in exprs]
    widths = dict(sorted(item for expr in exprs for item in variables(expr).items()))
    parameters = [ir.Parameter(each) for each in widths.values()]
    signature = ir.Signature(parameters, [ir.Parameter(expr.width) for expr in exprs])
    maker = Maker("f", signature, 32)
    values = dict(zip(widths, maker.function.args, strict=True))
    for name, node in values.items():
        node.name = name
    maker.effect(ir.RETURN, 0, *(build(maker, expr, values) for expr in exprs))
    return maker.function


def results(function):
    return function.blocks[-1].effects[-1].args


def operations(function):
    return [node for node in live_nodes(function) if ops.is_operation(node.op)]


def names(function):
    return sorted(ops.NAMES[node.op] for node in operations(function))


def show(node):
    if node.op == ops.CONST:
        return str(ops.signed(node.value, node.width))
    if not node.args:
        return node.name
    return f"{ir.NAMES[node.op]}({', '.join(map(show, node.args))})"


def value_of(node, arguments):
    if not node.args:
        return node.value if node.op == ops.CONST else arguments[node.index]
    values = [value_of(arg, arguments) for arg in node.args]
    if node.op == ir.AMOUNT:
        return values[0]
    return ops.apply(node.op, node.width, values, node.args[-1].width)


def combined(function, context, trials=6):
    """Combine a function without memory, and check that it gives the values that it gave."""
    rng = random.Random(function.node_count)
    widths = [arg.width for arg in function.args]
    inputs = [[rng.getrandbits(width) for width in widths] for _ in range(trials)]
    inputs += [[rng.choice((0, 1, ops.mask(w), 1 << w - 1)) for w in widths] for _ in range(trials)]
    expected = [[value_of(node, each) for node in results(function)] for each in inputs]
    combine(function, context, False)
    assert [[value_of(node, each) for node in results(function)] for each in inputs] == expected
    assert "combine.cycles" not in context.stats
    return function


def simplified(text, context=None, width=32):
    function = combined(function_of(text, width=width), context or target())
    verify(function)
    return show(results(function)[0])


def check_lowered(function, costs):
    verify(function, costs.widths)
    for node in live_nodes(function):
        op = node.op
        assert node.width != 1 or ops.is_compare(op)
        for position, arg in enumerate(node.args):
            if arg.width == 1:
                assert ops.is_compare(arg.op) and position == 0
                assert op in (ops.SELECT, ir.BRANCH) or (op, node.width) == (ops.ZEXT, costs.word)
        if op in (ops.LOAD, ir.SLOAD):
            assert node.bits in (costs.loads if op == ops.LOAD else costs.signed_loads)
            assert 8 * node.align >= node.bits
        elif (
            ops.in_language(op)
            and not ops.is_float(op)
            and node.args[-1].width > costs.word
            and op != ops.TRUNC
        ):
            split = op == ops.LSHR and node.args[1].value == costs.word
            assert costs.native(op, node.args[-1].width) or split


def run(function, *arguments):
    return Interpreter([function]).call(function.name, arguments)
