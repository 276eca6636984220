"""What each stage of the IR promises of a node, beyond its being well formed.

Both stages agree with the function's and its callees' conventions. The generic one does so by
signatures, and the lowered one by registers.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node
from isa.expr import floats, ops

_ATOMIC_OPERANDS = {"fence": 0, "load": 1, "compare_exchange": 3}
_ADDRESSED = (ops.LOAD, ir.SLOAD, ir.STORE, ir.ATOMIC, ir.MEMCPY, ir.MEMMOVE, ir.MEMSET)
_TO_ADDRESS = (ir.CALL, ir.TAIL_CALL, ir.TABLE_JUMP, ir.SET_STACK)
_GIVE_ADDRESS = (ir.ALLOCA, ir.VA_START, ir.GET_STACK)
_ON_FLOATS = (
    *ops.family(ops.is_float_arithmetic),
    *ops.family(ops.is_float_unary),
    *(ops.FEQ, ops.FLT, ops.FLE, ops.FUNORD),
)


def broken_promise(function: Function, node: Node, word: int) -> str:
    """What a well-formed node gets wrong at its function's stage, if anything."""
    staged = _lowered if function.stage == ir.LOWERED else _generic
    return _either(function, node, word) or _asm(function, node) or staged(function, node, word)


def _either(function: Function, node: Node, word: int) -> str:
    op, widths = node.op, [arg.width for arg in node.args]
    valued = not ir.is_effect(op) or op in (ops.LOAD, ir.SLOAD, *_GIVE_ADDRESS)
    if op == ir.INTRINSIC and not node.name:
        return "needs `named`"
    if op not in (ir.ATOMIC, ir.INTRINSIC) and valued != (node.width > 0):
        return "needs a name and a width" if valued else "has no value, and so no width"
    if (op in _ADDRESSED or op in _TO_ADDRESS) and widths and widths[0] < word:
        return f"an address has at least {word} bits"
    if op in _GIVE_ADDRESS and node.width < word:
        return f"an address has at least {word} bits"
    if op in _ON_FLOATS and widths[0] not in floats.FRACTION_BITS:
        return "no float has this width"
    if op == ir.ARG and node.block is not function.blocks[0]:
        return "must be in the first block"
    if op == ir.ARG and sum(other.index == node.index for other in function.args) > 1:
        return "another has the same index"
    if op == ir.PHI and not widths:
        return "needs a block that others lead to"
    if op == ir.GET_STACK and node.index > len(function.slots):
        return "its index names no slot"
    return ""


def _asm(function: Function, node: Node) -> str:
    if node.asm is None:
        return ""
    operands = node.asm.operands
    results = [operand.result for operand in operands if operand.result >= 0]
    if results != list(range(len(results))):
        return "its results are numbered from 0, in order"
    for operand in operands:
        if operand.input >= len(node.args):
            return "an operand's input is not there"
        if operand.input < 0 and operand.result < 0 and operand.constant is None:
            return "an operand has an input, a result or a constant"
        if operand.result >= 0 and not operand.width:
            return "a result needs a width"
    return ""


def _generic(function: Function, node: Node, word: int) -> str:
    op, signature = node.op, function.signature
    widths = [arg.width for arg in node.args]
    if op in (ir.TAIL_CALL, ir.TABLE_JUMP):
        return "is made only by lowering"
    if op == ir.ARG:
        if len(function.args) != len(signature.parameters) or node not in function.args:
            return "each parameter needs an 'arg'"
        if function.args.index(node) != node.index:
            return "parameters come in the order of their indices"
        if node.width != signature.parameters[node.index].width:
            return "does not agree with the signature"
    if op == ir.RETURN:
        if len(function.args) != len(signature.parameters):
            return "each parameter needs an 'arg'"
        if widths != [result.width for result in signature.results]:
            return "does not agree with the signature"
    if op == ir.RESULT:
        call, asm = node.args[0].call, node.args[0].asm
        stated = [result.width for result in call.signature.results] if call else []
        stated += [operand.width for operand in asm.operands if operand.result >= 0] if asm else []
        chooses_label = asm is not None and asm.labels and node.index == len(stated)
        if stated[node.index : node.index + 1] != [node.width] and not chooses_label:
            return "there is no such result"
    if op == ir.VA_START and signature.named < 0:
        return "the function is not variadic"
    if op == ir.SWITCH:
        values = [value for value, _ in node.cases or []]
        if node.block is None or not node.block.succs:
            return "needs a default"
        if len(set(values)) < len(values) or any(value >> widths[0] for value in values):
            return "its cases must be distinct, and fit its operand"
    if op == ir.ATOMIC:
        if not node.name or len(widths) != _ATOMIC_OPERANDS.get(node.name, 2):
            return "needs `does` and the operands for that"
        if widths and (node.bits < 8 or node.bits & node.bits - 1):
            return "its size is a power of two of bytes"
    return ""


def _lowered(function: Function, node: Node, word: int) -> str:
    op, call = node.op, node.call
    if op == ir.SWITCH:
        return "must not outlast lowering"
    if op == ir.TABLE_JUMP and not (node.name and node.cases):
        return "needs a table and its cases"
    if (node.width == 1) != ops.is_compare(op):
        return "only comparisons have width 1"
    for position, arg in enumerate(node.args):
        condition = position == 0 and op in (ir.BRANCH, ops.SELECT, ops.ZEXT)
        if arg.width == 1 and not condition:
            return "a comparison is only a condition, or the operand of a 'zext'"
    if op == ir.ARG:
        registers, values = function.registers[node.index : node.index + 1], [node]
    elif op == ir.RETURN:
        registers, values = function.result_registers[: len(node.args)], node.args
    elif call is not None:
        registers, values = call.registers, node.args[1:]
    elif op == ir.RESULT and node.args[0].call is not None:
        registers, values = node.args[0].call.result_registers[node.index : node.index + 1], [node]
    elif op == ir.RESULT and node.args[0].asm is not None:
        known = [(one.result, one.width) for one in node.args[0].asm.operands]
        return "" if (node.index, node.width) in known else "there is no such result"
    else:
        return ""
    agree = [register.bits for register in registers] == [value.width for value in values]
    return "" if agree else "each value needs a register of its width, under `registers`"
