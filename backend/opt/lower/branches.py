"""Rewrite the ends of blocks: short-circuit conditions and tail calls."""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.target.costs import Costs
from isa.expr import ops
from isa.expr.ops import AND, CONST, OR


def split_conditions(function: Function, costs: Costs) -> None:
    """Turn a branch on `a and b` or `a or b` into two. Runs before legalisation."""
    pending = list(function.blocks)
    while pending:
        block = pending.pop()
        branch = block.effects[-1]
        if branch.op != ir.BRANCH or not _is_private(branch.args[0], block):
            continue
        condition = branch.args[0]
        op, args = condition.op, condition.args
        if op == ops.XOR and args[1].op == CONST and args[1].value:
            _set_condition(branch, args[0])
            cfg.swap_successors(block)
        elif op == AND or op == OR:
            pending.append(_split(function, block, op, args[0], args[1]))
        elif op == ops.SELECT and args[2].op == CONST and not args[2].value:
            pending.append(_split(function, block, AND, args[0], args[1]))
        elif op == ops.SELECT and args[1].op == CONST and args[1].value:
            pending.append(_split(function, block, OR, args[0], args[2]))
        elif ops.is_ordering(op) and _needs_both_halves(condition, costs):
            _set_condition(branch, _by_halves(function, condition, costs.word))
        else:
            continue
        pending.append(block)


def _is_private(node: Node, block: Block) -> bool:
    """Whether a node is computed in a block for a single use, and could be computed later."""
    return ir.is_computed(node.op) and node.block is block and len(node.users) == 1


def _set_condition(branch: Node, condition: Node) -> None:
    old = branch.args[0]
    ir.set_operand(branch, 0, condition)
    ir.discard(old)


def _split(function: Function, block: Block, op: int, first: Node, second: Node) -> Block:
    branch = block.effects[-1]
    later = Block("")
    later.effects.append(function.new(ir.BRANCH, 0, [second], later, branch.order))
    later.succs, later.preds, later.weights = list(block.succs), [block], block.weights
    function.blocks.append(later)
    onward = 0 if op == AND else 1
    both, shortcut = block.succs[onward], block.succs[1 - onward]
    both.preds[both.preds.index(block)] = later
    position = shortcut.preds.index(block)
    shortcut.preds.append(later)
    for phi in shortcut.phis:
        if phi.op != ir.DEAD:
            ir.add_operand(phi, phi.args[position])
    block.succs[onward] = later
    _set_condition(branch, first)

    moving = [second]
    while moving:
        node = moving.pop()
        if _is_private(node, block):
            node.block = later
            moving += node.args
    return later


def _needs_both_halves(comparison: Node, costs: Costs) -> bool:
    word, width = costs.word, comparison.args[0].width
    if width != 2 * word or costs.native(comparison.op, width) or costs.chains:
        return False
    extended = 0
    for arg in comparison.args:
        if arg.op == CONST and (arg.value + 1) & ops.mask(word) <= 1:
            return False
        extended += int(arg.op == CONST or arg.op == ops.ZEXT or arg.op == ops.SEXT)
    return extended < 2


def _by_halves(function: Function, comparison: Node, word: int) -> Node:
    """`high < high or (high == high and low < low)`."""
    op, block, order = comparison.op, comparison.block, comparison.order
    lows: list[Node] = []
    highs: list[Node] = []
    for arg in comparison.args:
        count = function.const(word, arg.width)
        shifted = function.make(ops.LSHR, arg.width, [arg, count], block, order)
        highs.append(function.make(ops.TRUNC, word, [shifted], block, order))
        lows.append(function.make(ops.TRUNC, word, [arg], block, order))
    signed = ops.is_signed_compare(op)
    less = function.new(ops.SLT if signed else ops.ULT, 1, list(highs), block, order)
    same = function.make(ops.EQ, 1, list(highs), block, order)
    low = function.new(ops.unsigned(op), 1, lows, block, order)
    return function.new(
        OR, 1, [less, function.new(AND, 1, [same, low], block, order)], block, order
    )


def make_tail_calls(function: Function) -> None:
    """Where a lowered call's results are returned as they are, let the callee return them."""
    for slot in function.slots:
        if slot.kind == ir.INCOMING and slot.offset < 0:
            return
    for block in function.blocks:
        for effect in block.effects:
            if effect.call is not None and effect.call.returns_twice:
                return  # the callee might come back to this frame
    for block in function.blocks:
        if len(block.effects) < 2:
            continue
        node, end = block.effects[-2], block.effects[-1]
        call = node.call
        if node.op != ir.CALL or call is None or not call.tail:
            continue
        returned = _returned_values(block)
        if returned is None or not _are_results(function, node, returned):
            continue
        for succ in block.succs:
            cfg.forget_edge(block, succ)
        block.succs = []
        block.effects.pop()
        ir.remove(end)
        node.op = ir.TAIL_CALL


def _returned_values(block: Block) -> list[Node] | None:
    """What is returned straight after a block, if the function does nothing else."""
    end = block.effects[-1]
    if end.op == ir.RETURN:
        return end.args
    if end.op != ir.JUMP:
        return None
    succ = block.succs[0]
    end = succ.effects[0]
    if end.op != ir.RETURN:
        return None
    position = succ.preds.index(block)
    return [
        arg.args[position] if arg.op == ir.PHI and arg.block is succ else arg for arg in end.args
    ]


def _are_results(function: Function, node: Node, values: list[Node]) -> bool:
    call = node.call
    assert call is not None
    for index, value in enumerate(values):
        if value.op != ir.UNDEF:
            if value.op != ir.RESULT or value.args[0] is not node:
                return False
            if call.result_registers[value.index] is not function.result_registers[index]:
                return False
    return True
