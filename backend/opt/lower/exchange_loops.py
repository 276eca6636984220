"""Do the atomic updates that have no instruction by a loop around a compare and exchange.

For a machine with lanes, and before legalisation. A narrow update exchanges the word around it.
"""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.opt.lower.block_loops import expand_into_blocks
from backend.target.snippets import atomic_name
from backend.target.target_info import TargetInfo
from isa.expr import ops


def expand_exchange_loops(function: Function, target_info: TargetInfo) -> None:
    def has(name: str, bits: int, node: Node) -> bool:
        return atomic_name(name, bits, node.space, True) in target_info.snippets

    def needs_loop(node: Node) -> bool:
        if node.op != ir.ATOMIC or node.name in ("load", "store", "fence"):
            return False
        if has(node.name, node.bits, node) or 8 * node.align < node.bits:
            return False
        return has("compare_exchange", max(node.bits, target_info.target.word), node)

    def expand(before: Block, node: Node) -> Block:
        return _Loop(function, node, before, target_info).build()

    expand_into_blocks(function, needs_loop, expand)


class _Loop:
    def __init__(self, function: Function, node: Node, block: Block, info: TargetInfo) -> None:
        self.function = function
        self.node = node
        self.block = block
        self.width = max(node.bits, info.target.word)
        self.big_endian = info.target.big_endian

    def _make(self, op: int, width: int, args: list[Node]) -> Node:
        return self.function.make(op, width, args, self.block, self.node.order)

    def _with(self, op: int, a: Node, value: int) -> Node:
        return self._make(op, a.width, [a, self.function.const(value, a.width)])

    def _resized(self, a: Node, width: int) -> Node:
        op = ops.TRUNC if width < a.width else ops.ZEXT
        return a if width == a.width else self._make(op, width, [a])

    def _effect(self, op: int, width: int, args: list[Node]) -> Node:
        made = self.function.new(op, width, args, self.block, self.node.order)
        self.block.effects.append(made)
        return made

    def _atomic(self, name: str, args: list[Node], ordering: int) -> Node:
        made = self._effect(ir.ATOMIC, self.width, args)
        made.name, made.value, made.bits, made.align = name, ordering, self.width, self.width // 8
        made.index, made.space = self.node.index, self.node.space
        return made

    def _updated(self, old: Node) -> Node:
        name, args = self.node.name, self.node.args
        if name == "compare_exchange":
            same = self._make(ops.EQ, 1, [old, args[1]])
            return self._make(ops.SELECT, old.width, [same, args[2], old])
        if name == "exchange":
            return args[1]
        new = self._make(ir.UPDATES[name], old.width, [old, args[1]])
        return self._with(ops.XOR, new, -1) if name == "nand" else new

    def build(self) -> Block:
        """Gives the block that follows the loop."""
        function, node, width = self.function, self.node, self.width
        address, shift = node.args[0], function.const(0, width)
        if node.bits < width:
            last = (width - node.bits) // 8
            place = self._with(ops.AND, self._resized(address, width), last)
            place = self._with(ops.XOR, place, last) if self.big_endian else place
            address, shift = (
                self._with(ops.AND, address, -width // 8),
                self._with(ops.SHL, place, 3),
            )
        first = self._atomic("load", [address], ir.RELAXED)
        self._effect(ir.JUMP, 0, [])
        body, after = Block(""), Block("")
        function.blocks += [body, after]
        cfg.link(self.block, body)
        self.block = body
        whole = function.new(ir.PHI, width, [first], body, node.order)
        body.phis.append(whole)
        old = self._resized(self._make(ops.LSHR, width, [whole, shift]), node.bits)
        change = self._resized(self._make(ops.XOR, node.bits, [old, self._updated(old)]), width)
        new = self._make(ops.XOR, width, [whole, self._make(ops.SHL, width, [change, shift])])
        seen = self._atomic("compare_exchange", [address, whole, new], node.value)
        ir.add_operand(whole, seen)
        self._effect(ir.BRANCH, 0, [self._make(ops.NE, 1, [seen, whole])])
        cfg.link(body, body)
        cfg.link(body, after)
        ir.replace_uses(node, old)
        ir.remove(node)
        return after
