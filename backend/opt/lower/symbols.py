"""Make addresses that are wider than a word by the code that the ABI gives for that.

Requires legal values. The code may count from its own place, so it is inline assembly, which stays
in one piece. It stands at the function's start, once for each symbol.
"""

from __future__ import annotations

from backend import ir
from backend.ir import AsmOperand, Function, InlineAsm, Node
from backend.ir.walk import live_nodes
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.model import Immediate


def _address(function: Function, target_info: TargetInfo, symbol: Node) -> Node:
    entry, order = function.blocks[0], function.blocks[0].effects[0].order
    asm = InlineAsm(target_info.abi.address, function.where)
    asm.operands, asm.clobbers = [AsmOperand("r"), AsmOperand("i")], ["cc"]
    asm.operands[0].result, asm.operands[0].width = 0, symbol.width
    asm.operands[0].registers = target_info.uniform.get(symbol.width)
    asm.operands[1].constant = Immediate(0, symbol.name)
    node = function.new(ir.ASM, 0, [], entry, order)
    node.asm = asm
    entry.effects.insert(0, node)
    return function.new(ir.RESULT, symbol.width, [node], entry, order)


def make_wide_addresses(function: Function, target_info: TargetInfo) -> None:
    made: dict[str, Node] = {}
    for node in live_nodes(function):
        for position, arg in enumerate(node.args):
            wide = arg.op == ir.GLOBAL and arg.width > target_info.target.word
            if wide and (position or node.call is None):
                if arg.name not in made:
                    made[arg.name] = _address(function, target_info, arg)
                base = made[arg.name]
                if arg.value:
                    args = [base, function.const(arg.value, arg.width)]
                    base = function.make(ops.ADD, arg.width, args, base.block, base.order)
                ir.set_operand(node, position, base)
