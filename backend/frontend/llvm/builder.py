"""Make the nodes of one function, at a current block and line."""

from __future__ import annotations

from backend import ir
from backend.frontend.llvm.layout import VECTOR, Layout, Type
from backend.ir import Block, Function, Node, addresses
from backend.ir.limits import endless_call
from isa.expr import floats, ops
from isa.expr.ops import ADD, CONST
from isa.source import Location, error


class IRBuilder:
    def __init__(self, function: Function, layout: Layout, word: int) -> None:
        self.function = function
        self.layout = layout
        self.word = word
        self.int_width = min(word, 32)  # of C's `int`
        self.in_line: set[tuple[int, int]] = set()  # as the module has it
        self.block = Block("")
        self.line = 0
        self.made: list[Node] = []  # those that may turn out to be unused
        self._constants: dict[str, Node] = {}

    def const(self, value: int, width: int) -> Node:
        return self.function.const(value, width)

    def undefined(self, width: int) -> Node:
        return self.function.leaf(ir.UNDEF, width)

    def fresh(self, op: int, width: int, args: list[Node]) -> Node:
        node = self.function.new(op, width, args, self.block, self.line)
        self.made.append(node)
        return node

    def pure(self, op: int, width: int, args: list[Node], flags: int = 0) -> Node:
        """As `Function.make`, but a shared node keeps the flags that all its sources give."""
        if args[0].op == CONST:
            if args[-1].op == CONST and args[len(args) >> 1].op == CONST and ops.in_language(op):
                return self.function.make(op, width, args, self.block, self.line)
            if ops.commutes(op):
                args[0], args[1] = args[1], args[0]
        node = self._unrounded(op, args[0], args[1]) if ops.is_float_arithmetic(op) else None
        if node is not None:
            return node
        node = self.function.find(op, width, args, self.block)
        if node is None:
            node = self.fresh(op, width, args)
            node.flags = flags
        else:
            node.flags &= flags
        return node

    def _unrounded(self, op: int, a: Node, b: Node) -> Node | None:
        """A float operation that at most changes its operand's sign.

        LLVM lets these pass a NaN on as it is. No rule could, as ours make the default NaN.
        """
        if op == ops.FMIN or op == ops.FMAX:
            return a if a is b else None
        sign = 1 << (a.width - 1)
        if op == ops.FSUB and a.op == CONST and a.value == sign:
            return self.with_constant(ops.XOR, b, sign)
        if b.op != CONST:
            return None
        if op == ops.FMUL and b.value & ~sign == floats.pack(False, 1, 0, a.width):
            return self.with_constant(ops.XOR, a, sign) if b.value & sign else a
        zero = (op == ops.FADD and b.value == sign) or (op == ops.FSUB and not b.value)
        return a if zero else None

    def binary(self, op: int, a: Node, b: Node, flags: int = 0) -> Node:
        if ops.is_shift(op) and b.op != CONST:
            b = self.pure(ir.AMOUNT, b.width, [b])
        return self.pure(op, a.width, [a, b], flags)

    def with_constant(self, op: int, a: Node, value: int, flags: int = 0) -> Node:
        return self.pure(op, a.width, [a, self.const(value, a.width)], flags)

    def compare(self, op: int, a: Node, b: Node) -> Node:
        return self.pure(op, 1, [a, b])

    def invert(self, a: Node) -> Node:
        return self.with_constant(ops.XOR, a, -1)

    def is_negative(self, a: Node) -> Node:
        return self.compare(ops.SLT, a, self.const(0, a.width))

    def select(self, condition: Node, a: Node, b: Node) -> Node:
        if condition.op == CONST:
            return a if condition.value else b
        return a if a is b else self.pure(ops.SELECT, a.width, [condition, a, b])

    def resize(self, a: Node, width: int, extension: int = ops.ZEXT, flags: int = 0) -> Node:
        if a.width == width:
            return a
        if a.width > width:
            return self.pure(ops.TRUNC, width, [a])
        return self.pure(extension, width, [a], flags)

    def displace(self, base: Node, offset: int, flags: int = 0) -> Node:
        """An address plus a constant."""
        if not offset:
            return base
        if addresses.is_symbolic(base):
            return self.function.displaced(base, offset)
        inner, earlier = addresses.split_sum(base)
        if inner is not base and base.block is self.block:
            total = (earlier + offset) & ops.mask(base.width)
            if not total:
                return inner
            flags &= base.flags & ir.NO_UNSIGNED_WRAP
            return self.with_constant(ADD, inner, total, flags)
        return self.with_constant(ADD, base, offset, flags)

    def scale(self, index: Node, factor: int, flags: int = 0) -> Node:
        if factor == 1:
            return index
        if factor & (factor - 1) or not factor or factor >> index.width:
            return self.with_constant(ops.MUL, index, factor, flags)
        return self.with_constant(ops.SHL, index, factor.bit_length() - 1, flags)

    def regroup(self, parts: list[Node], width: int) -> list[Node]:
        """The same bytes of memory, which `parts` of one width hold, as parts of another."""
        old = parts[0].width
        if old == width:
            return parts
        low_first = parts[::-1] if self.layout.big_endian else parts
        result: list[Node] = []
        for start in range(0, old * len(parts), width):
            pieces: list[Node] = []
            for index in range(start // old, (start + width - 1) // old + 1):
                piece, shift = low_first[index], index * old - start
                if shift < 0:
                    piece = self.with_constant(ops.LSHR, piece, -shift)
                piece = self.resize(piece, width)
                pieces.append(self.with_constant(ops.SHL, piece, shift) if shift > 0 else piece)
            whole = pieces[0]
            for piece in pieces[1:]:
                whole = self.binary(ops.OR, whole, piece, ir.DISJOINT)
            result.append(whole)
        return result[::-1] if self.layout.big_endian else result

    def passed(self, whole: Type, parts: list[Node]) -> list[Node]:
        """A value as the scalars of `Layout.passed_widths`."""
        bits = self.layout.model.packed_bits
        if whole.kind == VECTOR and whole.lane.width == bits:
            spare = -len(parts) % (self.word // bits)
            return self.regroup(parts + [self.const(0, bits)] * spare, self.word)
        if not bits or whole.kind <= VECTOR:
            return parts
        found: list[Node] = []
        for member in whole.listed():
            found += self.passed(member, parts[: member.scalars])
            parts = parts[member.scalars :]
        return found

    def received(self, whole: Type, parts: list[Node]) -> list[Node]:
        """The inverse of `passed`."""
        bits = self.layout.model.packed_bits
        if whole.kind == VECTOR and whole.lane.width == bits:
            return self.regroup(parts, bits)[: whole.count]
        if not bits or whole.kind <= VECTOR:
            return parts
        found: list[Node] = []
        for member in whole.listed():
            count = len(self.layout.passed_widths(member))
            found += self.received(member, parts[:count])
            parts = parts[count:]
        return found

    def at_entry(self, name: str, width: int) -> Node:
        """The value of an intrinsic that is the same throughout the function."""
        node = self._constants.get(name)
        if node is None:
            entry, line = self.function.blocks[0], self.function.where.line
            node = self._constants[name] = self.function.new(ir.INTRINSIC, width, [], entry, line)
            node.name = name
            entry.effects.insert(0, node)
        return node

    def memory_at(self, address: Node, space: int) -> int:
        """The target's space for one of LLVM's. With -1, it is space 0 or the stack's."""
        model = self.layout.model
        if space < 0:
            space = 0 if address.width == self.layout.address.width else model.stack_space
        return model.memory_of(space)

    def effect(self, op: int, width: int, args: list[Node]) -> Node:
        node = self.function.new(op, width, args, self.block, self.line)
        self.block.effects.append(node)
        return node

    def load_scalar(
        self, width: int, address: Node, align: int, flags: int, space: int = -1
    ) -> Node:
        bits = (width + 7) & -8
        node = self.effect(ops.LOAD, bits, [address])
        node.bits, node.align, node.flags = bits, align, flags
        if self.layout.model.address_spaces:
            node.space = self.memory_at(address, space)
            if space >= 0 and self.layout.model.address_spaces[space].constant and not flags:
                node.flags = ir.INVARIANT
        self.made.append(node)
        return self.resize(node, width)

    def store_scalar(
        self, value: Node, address: Node, align: int, flags: int, space: int = -1
    ) -> None:
        if value.op == ir.UNDEF and not flags:
            return
        bits = (value.width + 7) & -8
        node = self.effect(ir.STORE, 0, [address, self.resize(value, bits)])
        node.bits, node.align, node.flags = bits, align, flags
        if self.layout.model.address_spaces:
            node.space = self.memory_at(address, space)

    def load(
        self, whole: Type, address: Node, align: int, flags: int, space: int = -1
    ) -> list[Node]:
        places = whole.places()
        if places and places[0] < 0:
            packed = self.load_scalar(whole.width, address, align, flags, space)
            return self.regroup([packed], whole.lane.width)
        parts: list[Node] = []
        for index, leaf in enumerate(whole.leaves()):
            place = places[index]
            at = self.displace(address, place)
            parts.append(self.load_scalar(leaf.width, at, _aligned(align, place), flags, space))
        return parts

    def store(
        self, whole: Type, parts: list[Node], address: Node, align: int, flags: int, space: int = -1
    ) -> None:
        places = whole.places()
        if places and places[0] < 0:
            self.store_scalar(self.regroup(parts, whole.width)[0], address, align, flags, space)
            return
        for index, part in enumerate(parts):
            place = places[index]
            at = self.displace(address, place)
            self.store_scalar(part, at, _aligned(align, place), flags, space)

    def results(self, source: Node, widths: list[int]) -> list[Node]:
        parts: list[Node] = []
        for width in widths:
            part = self.fresh(ir.RESULT, width, [source])
            part.index = len(parts)
            parts.append(part)
        return parts

    def call(self, callee: Node, args: list[Node], call: ir.Call) -> list[Node]:
        node = self.effect(ir.CALL, 0, [callee] + args)
        node.call = call
        return self.results(node, [result.width for result in call.signature.results])

    def call_library(self, name: str, args: list[Node], width: int, integer: int = -1) -> Node:
        """`width` is the result's, or 0. The argument at `integer` is a C `int`."""
        if name == self.function.name and not self.block.preds:
            where = Location(self.function.where.file, self.line, 1)
            raise error(where, endless_call(name))
        parameters = [ir.Parameter(arg.width) for arg in args]
        if integer >= 0:
            parameters[integer].sign_extend = True
        call = ir.Call(ir.Signature(parameters, [ir.Parameter(width)] if width else []))
        results = self.call(self.function.leaf(ir.GLOBAL, self.word, name), args, call)
        return results[0] if width else self.undefined(self.word)


def _aligned(align: int, offset: int) -> int:
    return min(align, offset & -offset) if offset else align
