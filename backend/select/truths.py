"""Make one select of logic on float comparisons, where a comparison's value takes a select anyway.

The IR has only four such comparisons, and spells the others as `(a < b) ^ 1` and the like.
"""

from __future__ import annotations

from backend.ir import Node, same_operands
from backend.select.match import Matcher
from backend.target.target_info import REWRITE, Plan
from isa.expr import Expr, const, ops, var


def _is_float_truth(node: Node) -> bool:
    return node.op == ops.ZEXT and ops.is_compare(node.args[0].op) and ops.is_float(node.args[0].op)


def _is_by_select(matcher: Matcher, truth: Node) -> bool:
    test = truth.args[0]
    compare = Expr(test.op, 1, [var(number, test.args[0].width) for number in range(2)])
    plan = matcher.target_info.plans.get(Expr(ops.ZEXT, truth.width, [compare]))
    return plan is not None and plan.tree is not None and plan.tree.op == ops.SELECT


def _is_one_comparison(matcher: Matcher, node: Node) -> bool:
    """Whether an instruction makes two comparisons at once, as of "unordered or equal"."""
    if node.op != ops.OR or not all(_is_float_truth(arg) for arg in node.args):
        return False
    tests = [arg.args[0] for arg in node.args]
    if not same_operands(tests[0], tests[1].args) and not same_operands(tests[1], tests[0].args):
        return False
    for pattern in matcher.target_info.comparisons[ops.NE]:
        either = pattern.tree.args[0]
        if either.op == ops.OR and all(arg.op == ops.ZEXT for arg in either.args):
            if [arg.args[0].op for arg in either.args] == [test.op for test in tests]:
                return _is_by_select(matcher, node.args[0])
    return False


def as_select(matcher: Matcher, node: Node, operands: list[Node]) -> Plan | None:
    """`operands` gets the node for each VAR of the plan."""
    negated = node.op == ops.XOR and node.args[1].op == ops.CONST and node.args[1].value == 1
    truth, width = node.args[0] if negated else node, node.width
    if negated and _is_float_truth(truth) and _is_by_select(matcher, truth):
        operands.append(truth.args[0])
        test = var(0, 1)
    elif _is_one_comparison(matcher, truth):
        operands += [arg.args[0] for arg in truth.args]
        either = Expr(ops.OR, width, [Expr(ops.ZEXT, width, [var(n, 1)]) for n in range(2)])
        test = Expr(ops.NE, 1, [either, const(0, width)])
    else:
        return None
    arms = [const(int(not negated), width), const(int(negated), width)]
    plan = Plan(REWRITE, 0, Expr(ops.SELECT, width, [test, *arms]))
    plan.depth = -1
    return plan
