"""Turn byte addresses into those of cells, on a machine whose cells are wider than a byte.

Requires legal values, in which every access is of whole cells. A pointer stays a byte address, as
programs and LLVM pass it through integers and memory at will. Afterwards symbols, slots, the stack
pointer and the addresses of accesses and calls count cells.

A pointer's *quotient* is the pointer shifted right to count cells, with anything in the top bits
that this vacates. It distributes over sums, products, selects and phis, so that only a pointer of
unknown origin is really shifted, once, where it is defined. The top bits are cleared last.
"""

from __future__ import annotations

import copy
from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, addresses
from backend.ir.dead_code import sweep
from isa.expr import ops
from isa.expr.ops import ADD, AND, CONST, LSHR, MUL, OR, SELECT, SHL, SUB, XOR
from isa.model import Abi, Immediate, Target
from isa.source import error

_DEEPEST: Final = 24  # operations that are looked through; a longer chain is shifted instead


def in_bytes(abi: Abi, cell: int) -> Abi:
    """The ABI as the rest of lowering sees it."""
    if cell == 1:
        return abi
    view = copy.copy(abi)
    view.stack_align, view.bias = abi.stack_align * cell, abi.bias * cell
    view.pushed_by_call = abi.pushed_by_call * cell
    return view


def address_cells(function: Function, target: Target) -> None:
    _Cells(function, target).run()


def _address_positions(node: Node) -> list[int]:
    """The operands that the machine itself takes for addresses."""
    if node.asm is not None:
        return [one.input for one in node.asm.operands if one.constraint == "m"]
    return [0] if ir.is_access(node) or node.call is not None or node.op == ir.SET_STACK else []


class _Cells:
    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.word = target.word
        self.cell = target.mem.cell_bytes
        self.shift = self.cell.bit_length() - 1
        self.quotients: dict[int, Node] = {}  # by pointer
        self.exact: set[int] = set()  # the quotients whose top bits are known to be clear
        self.aligned: dict[int, bool] = {}
        self.made: dict[tuple[int, int, int, int, int], Node] = {}

    def run(self) -> None:
        function = self.function
        for node in sweep(function, relink=True):
            if node.op == ir.GET_STACK:
                self._scale_stack(node)
        nodes = sweep(function)
        # Until every quotient is made, symbols and slots in the old nodes must still count bytes.
        changes: list[tuple[Node, int, Node]] = []
        for node in nodes:
            block, taken = node.block, _address_positions(node)
            assert block is not None
            for position, arg in enumerate(node.args):
                if position in taken:
                    changes.append((node, position, self._address(arg, node)))
                elif addresses.is_symbolic(arg):
                    home = block.preds[position] if node.op == ir.PHI else block
                    order = home.effects[-1].order if node.op == ir.PHI else node.order
                    changes.append((node, position, self._pointer(arg, home, order)))
            for operand in [] if node.asm is None else node.asm.operands:
                if operand.constant is not None and operand.constant.symbol:
                    operand.constant = self._named_cell(operand.constant)
        for node, position, new in changes:
            node.args[position] = new
        for slot in function.slots:
            slot.size = (slot.size + self.cell - 1) >> self.shift
            slot.align, slot.offset = max(slot.align >> self.shift, 1), slot.offset >> self.shift
        sweep(function, relink=True)

    def _named_cell(self, constant: Immediate) -> Immediate:
        if constant.value % self.cell:
            message = f"inline assembly cannot name a byte within a cell of '{constant.symbol}'"
            raise error(self.function.where, message)
        return Immediate(constant.value >> self.shift, constant.symbol)

    def _const(self, value: int) -> Node:
        return self.function.const(value, self.word)

    def _make(self, op: int, args: list[Node], block: Block | None, order: int) -> Node:
        """Never an old node, whose symbols count bytes."""
        if all([arg.op == CONST for arg in args]):
            return self.function.make(op, self.word, args, block, order)
        if args[0].op == CONST and ops.commutes(op):
            args.reverse()
        if args[-1].op == CONST and op in (ADD, SHL) and not args[1].value:
            return args[0]
        values = [arg.number for arg in args]
        key = (op, -1 if block is None else block.index, values[0], values[1], values[-1])
        node = self.made.get(key)
        if node is None:
            node = self.made[key] = self.function.new(op, self.word, args, block, order)
        node.order = min(node.order, order)
        return node

    def _scale_stack(self, node: Node) -> None:
        pointer = self.function.new(SHL, self.word, [], node.block, node.order)
        ir.replace_uses(node, pointer)
        ir.add_operand(pointer, node)
        ir.add_operand(pointer, self._const(self.shift))
        self.exact.add(node.number)

    def _symbol(self, leaf: Node) -> Node:
        """The cell that holds a symbol's or a slot's byte."""
        return self.function.leaf(
            leaf.op, self.word, leaf.name, leaf.index, leaf.value >> self.shift
        )

    def _pointer(self, leaf: Node, block: Block | None, order: int) -> Node:
        start = self._make(SHL, [self._symbol(leaf), self._const(self.shift)], block, order)
        return self._make(ADD, [start, self._const(leaf.value % self.cell)], block, order)

    def _value(self, node: Node, user: Node) -> Node:
        """An old node's operand, for a new node beside it."""
        return self._pointer(node, user.block, user.order) if addresses.is_symbolic(node) else node

    def _address(self, pointer: Node, user: Node) -> Node:
        """The access adds an offset after the mask, if the base cannot have wrapped around."""
        base, offset = addresses.split_sum(pointer)
        cells = offset >> self.shift
        safe = cells <= self.target.memory.start and not user.flags & ir.VOLATILE
        safe = safe or pointer.flags & ir.NO_UNSIGNED_WRAP != 0
        if base.block is not None and offset > 0 and not offset % self.cell and safe:
            args = [self._cleared(base, user), self._const(cells)]
            return self._make(ADD, args, pointer.block, pointer.order)
        return self._cleared(pointer, user)

    def _cleared(self, pointer: Node, user: Node) -> Node:
        quotient = self._quotient(pointer, 0)
        if pointer.block is None or quotient.number in self.exact:
            return quotient
        if ir.is_access(user) and self.target.mem.address <= self.word - self.shift:
            return quotient  # the machine ignores those bits
        mask = self._const(ops.mask(self.word - self.shift))
        return self._make(AND, [quotient, mask], pointer.block, pointer.order)

    def _is_aligned(self, node: Node, depth: int) -> bool:
        """Whether a value is known to be a multiple of a cell's bytes."""
        op, args = node.op, node.args
        if node.block is None:
            return node.value % self.cell == 0 and op != ir.UNDEF
        known = self.aligned.get(node.number)
        if known is None:
            known = False
            if op == SHL:
                known = args[1].op == CONST and args[1].value >= self.shift
            if depth < _DEEPEST and not known:
                if op == AND or op == MUL:
                    known = any([self._is_aligned(arg, depth + 1) for arg in args])
                elif op in (ADD, SUB, OR, XOR, SELECT):
                    known = all([self._is_aligned(arg, depth + 1) for arg in args[-2:]])
            self.aligned[node.number] = known
        return known

    def _quotient(self, node: Node, depth: int) -> Node:
        if node.op == CONST:
            return self._const(node.value >> self.shift)
        if node.block is None:
            return node if node.op == ir.UNDEF else self._symbol(node)
        found = self.quotients.get(node.number)
        if found is None:
            found = self._distributed(node, depth + 1) if depth < _DEEPEST else None
            if found is None:
                found = self._make(LSHR, [node, self._const(self.shift)], node.block, node.order)
                self.exact.add(found.number)
            self.quotients[node.number] = found
        return found

    def _term(self, node: Node, depth: int) -> Node:
        """The same, but that a negative number stays small."""
        if node.op == CONST:
            return self._const(ops.signed(node.value, self.word) >> self.shift)
        return self._quotient(node, depth)

    def _distributed(self, node: Node, depth: int) -> Node | None:
        op, args, block, order = node.op, node.args, node.block, node.order
        if op == ir.PHI:
            return self._phi(node, depth)
        if op not in (ADD, SUB, AND, OR, XOR, SHL, MUL, SELECT):
            return None
        a, b = args[-2], args[-1]
        if op == SHL or op == MUL:
            if b.op != CONST:
                return None
            if op == SHL and self.shift <= b.value < self.word:
                rest = self._const(b.value - self.shift)
            elif op == MUL and not b.value % self.cell:
                rest = self._term(b, depth)
            else:
                return None
            return self._make(op, [self._value(a, node), rest], block, order)
        if op == AND and b.op == CONST and b.value | self.cell - 1 == ops.mask(self.word):
            return self._quotient(a, depth)
        if op == ADD or op == SUB:  # no carry may leave the bits that are dropped
            if not (self._is_aligned(b, 0) or (op == ADD and self._is_aligned(a, 0))):
                return None
        elif op != SELECT and not (self._is_aligned(a, 0) and b.op == CONST):
            if not (self._is_aligned(a, 0) and self._is_aligned(b, 0)):
                return None
        parts = [self._term(a, depth), self._term(b, depth)]
        return self._make(op, args[:-2] + parts, block, order)

    def _phi(self, node: Node, depth: int) -> Node | None:
        """Not for one that is stepped by parts of cells, which would be shifted all the same."""
        block = node.block
        assert block is not None
        for arg in node.args:
            if arg.op in (ADD, SUB) and not any([self._is_aligned(one, 0) for one in arg.args]):
                return None
        phi = self.quotients[node.number] = self.function.new(
            ir.PHI, self.word, [], block, node.order
        )
        block.phis.append(phi)
        for arg in node.args:
            ir.add_operand(phi, self._quotient(arg, depth))
        return phi
