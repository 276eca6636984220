"""Parse operands: named values, constants and constant expressions, each as a list of scalars.

Every use is checked against the type of its value, and for being dominated by the definition.
The lists are shared, and so are never changed.
"""

from __future__ import annotations

import struct
from typing import Final

from backend import ir
from backend.frontend.llvm.builder import IRBuilder
from backend.frontend.llvm.layout import ARRAY, FLOAT, INTEGER, POINTER, STRUCT, VECTOR, Type
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Parser
from backend.frontend.llvm.tokens import Excerpt, quoted, unescape
from backend.frontend.llvm.vocabulary import FAST_MATH
from backend.ir import Node
from isa.expr import floats, ops
from isa.source import InputError, suggest

BINARY: Final = {
    "add": ops.ADD,
    "sub": ops.SUB,
    "mul": ops.MUL,
    "udiv": ops.UDIV,
    "sdiv": ops.SDIV,
    "urem": ops.UREM,
    "srem": ops.SREM,
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "shl": ops.SHL,
    "lshr": ops.LSHR,
    "ashr": ops.ASHR,
    "fadd": ops.FADD,
    "fsub": ops.FSUB,
    "fmul": ops.FMUL,
    "fdiv": ops.FDIV,
}
_BITCAST: Final = -1
# The operation, the kinds it goes from and to, and the sign of the change in width if it has one.
CASTS: Final = {
    "trunc": (ops.TRUNC, INTEGER, INTEGER, -1),
    "zext": (ops.ZEXT, INTEGER, INTEGER, 1),
    "sext": (ops.SEXT, INTEGER, INTEGER, 1),
    "ptrtoint": (ops.ZEXT, POINTER, INTEGER, 0),
    "ptrtoaddr": (ops.ZEXT, POINTER, INTEGER, 0),
    "inttoptr": (ops.ZEXT, INTEGER, POINTER, 0),
    "addrspacecast": (ops.ZEXT, POINTER, POINTER, 0),
    "fptrunc": (ops.FTOF, FLOAT, FLOAT, -1),
    "fpext": (ops.FTOF, FLOAT, FLOAT, 1),
    "fptosi": (ops.FTOSI, FLOAT, INTEGER, 0),
    "fptoui": (ops.FTOUI, FLOAT, INTEGER, 0),
    "sitofp": (ops.SITOF, INTEGER, FLOAT, 0),
    "uitofp": (ops.UITOF, INTEGER, FLOAT, 0),
    "bitcast": (_BITCAST, 0, 0, 0),
}
_IN_BOUNDS: Final = 1 << 16  # kept only while an address is parsed
_FLAGS: Final = {
    "nsw": ir.NO_SIGNED_WRAP,
    "nuw": ir.NO_UNSIGNED_WRAP,
    "disjoint": ir.DISJOINT,
    "exact": ir.EXACT,
    "nneg": ir.NON_NEGATIVE,
    "inbounds": _IN_BOUNDS,
    "nusw": _IN_BOUNDS,
    "samesign": 0,
    **dict.fromkeys(FAST_MATH, 0),
    **dict.fromkeys(("nsz", "fast"), ir.NO_SIGNED_ZEROS),
}
_WRAPS: Final = ir.NO_SIGNED_WRAP | ir.NO_UNSIGNED_WRAP
_ALLOWED_FLAGS: Final = {
    ops.ADD: _WRAPS,
    ops.SUB: _WRAPS,
    ops.MUL: _WRAPS,
    ops.SHL: _WRAPS,
    ops.OR: ir.DISJOINT,
    ops.UDIV: ir.EXACT,
    ops.SDIV: ir.EXACT,
    ops.LSHR: ir.EXACT,
    ops.ASHR: ir.EXACT,
    **dict.fromkeys(ops.family(ops.is_float_arithmetic), ir.NO_SIGNED_ZEROS),
}
_KIND_NAMES: Final = {INTEGER: "an integer", FLOAT: "a floating-point", POINTER: "a pointer"}


class Local:
    """A named value. It may be used where `DominatorTree.enter` is from `first` to `last`."""

    def __init__(self, whole: Type, parts: list[Node], first: int, last: int) -> None:
        self.type = whole
        self.parts = parts
        self.first = first
        self.last = last


class ValueParser(Parser):
    def __init__(self, module: Module, excerpt: Excerpt, function: ir.Function) -> None:
        super().__init__(module, excerpt)
        self.function = function
        self.build = IRBuilder(function, module.layout, module.word)
        self.build.in_line = module.in_line
        self.locals: dict[str, Local] = {}
        self.offsets: dict[str, int] = {}  # of the variables in the work-group's memory
        self.scalars = 0  # that have been given or passed, be they no new nodes
        self.entered = 0  # the current block's place in a walk of the dominator tree
        self.type = module.layout.void  # of the latest typed operand or operation

    def flags(self) -> int:
        flags = 0
        while True:
            flag = _FLAGS.get(self.tokens[self.at], -1)
            if flag < 0:
                return flags
            flags |= flag
            self.at += 1

    def type_of(self, kind: int) -> Type:
        """A type whose lanes must be of one kind."""
        start = self.at
        found = self.any_type()
        if found.lane.kind != kind:
            raise self.fault(start, f"expected {_KIND_NAMES[kind]} type, found {found.name}")
        return found

    def scalar_of(self, kind: int) -> Node:
        """A typed operand that must be a scalar of one kind."""
        start = self.at
        found = self.any_type()
        if found.kind != kind:
            raise self.fault(start, f"expected {_KIND_NAMES[kind]} type, found {found.name}")
        value, self.type = self.operand(found)[0], found
        return value

    def expect_type(self, wanted: Type) -> None:
        start = self.at
        found = self.any_type()
        if found is not wanted:
            raise self.fault(start, f"expected the type {wanted.name}, found {found.name}")

    def typed(self) -> list[Node]:
        whole = self.value_type()
        parts = self.operand(whole)
        self.type = whole
        return parts

    def typed_as(self, wanted: Type) -> list[Node]:
        self.expect_type(wanted)
        return self.operand(wanted)

    def operand(self, wanted: Type) -> list[Node]:
        token = self.tokens[self.at]
        local = self.locals.get(token)
        if local is None:
            return self._constant(wanted, token)
        if local.type is not wanted:
            message = f"{quoted(token)} has type {local.type.name}, but {wanted.name} is expected"
            raise self.fault(self.at, message)
        if not local.first <= self.entered <= local.last:
            raise self._unavailable(token)
        self.at += 1
        return local.parts

    def _unavailable(self, token: str) -> InputError:
        tokens = self.tokens
        for at in range(len(tokens) - 1):
            if tokens[at] == token and tokens[at + 1] == "=":
                place = f"its definition on line {self.where(at).line}"
                return self.fault(self.at, f"{quoted(token)} can be reached without {place}")
        hint = suggest(token, list(self.locals)[-2000:])
        return self.fault(self.at, f"{quoted(token)} is not defined{hint}")

    def _constant(self, wanted: Type, token: str) -> list[Node]:
        build = self.build
        first = ord(token[0])
        if wanted.kind == INTEGER and (48 <= first <= 57 or first == 45):
            return [build.const(self.integer(), wanted.width)]
        if first == 37:
            raise self._unavailable(token)
        if first == 64:
            return [self._symbol(wanted, token)]
        start = self.at
        self.take("a value")
        if token == "zeroinitializer" or (token == "null" and wanted.kind == POINTER):
            return [build.const(0, leaf.width) for leaf in wanted.leaves()]
        if token == "undef" or token == "poison":
            return [build.undefined(leaf.width) for leaf in wanted.leaves()]
        if wanted is self.layout.boolean and (token == "true" or token == "false"):
            return [build.const(int(token == "true"), 1)]
        self.descend()
        if token in BINARY or token in CASTS or token == "getelementptr":
            parts = self._expression(token)
            if self.type is not wanted:
                message = f"this has type {self.type.name}, but {wanted.name} is expected"
                raise self.fault(start, message)
        elif wanted.kind == POINTER and token == "blockaddress":
            parts = [build.const(self._block_number(), wanted.width)]
        elif wanted.kind == POINTER and (token == "dso_local_equivalent" or token == "no_cfi"):
            parts = self.operand(wanted)
        else:
            self.at = start
            if wanted.kind >= VECTOR:
                parts = self._aggregate(wanted)
            else:
                parts = [build.const(self._number(wanted, token), wanted.width)]
        self.nesting -= 1
        return parts

    def _symbol(self, wanted: Type, token: str) -> Node:
        name = self.module.symbols.get(token)
        if name is None:
            hint = suggest(token, list(self.module.symbols)[:2000])
            raise self.fault(self.at, f"{quoted(token)} is neither defined nor declared{hint}")
        if not name:
            raise self.fault(self.at, f"{quoted(token)} has no address")
        own = self.layout.address
        if token in self.module.spaces:
            own = self.layout.pointer(self.module.spaces[token])
        if wanted is not own:
            message = f"{quoted(token)} has type {own.name}, but {wanted.name} is expected"
            raise self.fault(self.at, message)
        space = self.layout.model.address_spaces.get(wanted.space)
        if space is not None and space.shared:
            if name not in self.offsets:
                why = "must be defined in this file, and only code can take its address"
                raise self.fault(self.at, f"{quoted(token)} is in a work-group's memory, so {why}")
            self.at += 1
            return self.build.const(self.offsets[name], wanted.width)
        self.at += 1
        return self.function.leaf(ir.GLOBAL, wanted.width, name)

    def _between_spaces(self, part: Node, source: Type, result: Type, at: int) -> Node:
        """A narrow space is a window on a wide one, and a null pointer stays null."""
        build, spaces = self.build, self.layout.model.address_spaces
        old, new = spaces[source.space], spaces[result.space]
        if old.space == new.space or old.bits == new.bits > self.module.word:
            return part
        null = build.compare(ops.EQ, part, build.const(old.null, old.bits))
        if null.op == ops.CONST and null.value:
            return build.const(new.null, new.bits)
        narrow = old if old.bits < new.bits else new
        if old.bits == new.bits or not narrow.window:
            raise self.fault(at, f"the target has no `window` from {source.name} to {result.name}")
        moved = build.resize(part, new.bits)
        if narrow is old:
            if not self.function.blocks:
                raise self.fault(at, f"only code can make {result.name} from {source.name}")
            start = build.at_entry(old.window, new.bits)
            start = build.with_constant(ops.AND, start, -1 << old.bits)
            moved = build.binary(ops.OR, start, moved, ir.DISJOINT)
        if part.op == ir.FRAME:
            return moved
        return build.select(null, build.const(new.null, new.bits), moved)

    def _block_number(self) -> int:
        self.expect("(")
        start = self.at
        owner = self.take("a function")
        self.expect(",")
        number = self.module.block_numbers.get((owner, self.take("a block")))
        if number is None:
            raise self.fault(start, "this names no block of a function that is defined here")
        self.expect(")")
        return number

    def _number(self, wanted: Type, token: str) -> int:
        try:
            if wanted.kind == FLOAT:
                value = _float_bits(token, wanted.width)
            elif wanted.kind == INTEGER and token.startswith("u0x"):
                value = int(token[3:], 16)
            else:
                raise ValueError(token)
        except ValueError:
            raise self.expected(f"a value of type {wanted.name}") from None
        self.at += 1
        return value

    def characters(self, wanted: Type) -> bytes:
        token = self.peek()
        data = unescape(token)
        if wanted.kind != ARRAY or wanted.members[0].name != "i8" or len(data) != wanted.count:
            message = f"this has type [{len(data)} x i8], but {wanted.name} is expected"
            raise self.fault(self.at, message)
        self.at += 1
        return data

    def open_aggregate(self, wanted: Type) -> list[str]:
        """Pass the opening brackets of a constant, and give those that must close it."""
        if wanted.kind == STRUCT:
            packed = self.accept("<")
            self.expect("{")
            return ["}", ">"] if packed else ["}"]
        self.expect("[" if wanted.kind == ARRAY else "<")
        return ["]" if wanted.kind == ARRAY else ">"]

    def next_member(self, wanted: Type, index: int) -> Type:
        if index and not self.accept(","):
            raise self.expected(f"',' and the rest of the {wanted.count} members")
        member = wanted.members[index if wanted.kind == STRUCT else 0]
        self.expect_type(member)
        return member

    def _aggregate(self, wanted: Type) -> list[Node]:
        if self.peek().startswith('c"'):
            return [self.build.const(byte, 8) for byte in self.characters(wanted)]
        if wanted.kind == VECTOR and self.accept("splat"):
            self.expect("(")
            lane = self.typed_as(wanted.lane)
            self.expect(")")
            return lane * wanted.count
        closers = self.open_aggregate(wanted)
        parts: list[Node] = []
        for index in range(wanted.count):
            parts.extend(self.operand(self.next_member(wanted, index)))
        for closer in closers:
            self.expect(closer)
        return parts

    def _expression(self, word: str) -> list[Node]:
        flags = self.flags()
        if self.accept("inrange"):
            self.skip()
        self.expect("(")
        if word in BINARY:
            parts = self.binary(BINARY[word], flags, True)
        elif word in CASTS:
            parts = self.cast(word, flags)
        else:
            parts = self.element_pointer(flags)
        self.expect(")")
        return parts

    def binary(self, op: int, flags: int, both_typed: bool) -> list[Node]:
        whole = self.type_of(FLOAT if ops.is_float(op) else INTEGER)
        left = self.operand(whole)
        self.expect(",")
        right = self.typed_as(whole) if both_typed else self.operand(whole)
        if flags:
            flags &= _ALLOWED_FLAGS.get(op, 0)
        self.type = whole
        return [self.build.binary(op, left[i], right[i], flags) for i in range(len(left))]

    def cast(self, word: str, flags: int) -> list[Node]:
        start = self.at
        parts = self.typed()
        source = self.type
        self.expect("to")
        self.type = result = self.value_type()
        op, source_kind, result_kind, direction = CASTS[word]
        width = result.lane.width
        if op == _BITCAST:
            if source.width == result.width and source.width:
                return self.build.regroup(parts, width)
        elif (
            source.lane.kind == source_kind
            and result.lane.kind == result_kind
            and (source.kind == VECTOR) == (result.kind == VECTOR)
            and source.count == result.count
            and (not direction or (width - source.lane.width) * direction > 0)
        ):
            if ops.is_float_conversion(op):
                return [self.build.pure(op, width, [part]) for part in parts]
            if word == "addrspacecast" and self.layout.model.address_spaces:
                return [self._between_spaces(p, source.lane, result.lane, start) for p in parts]
            flags &= ir.NON_NEGATIVE if word == "zext" else 0
            return [self.build.resize(part, width, op, flags) for part in parts]
        raise self.fault(start, f"'{word}' cannot make {result.name} from {source.name}")

    def element_pointer(self, flags: int) -> list[Node]:
        whole = self.sized_type()
        self.expect(",")
        result = self.type_of(POINTER)
        bases = self.operand(result)
        offset = 0
        factors: list[int] = []
        indices: list[list[Node]] = []
        outermost = True
        while self.tokens[self.at] == "," and self.tokens[self.at + 1][0] != "!":
            self.at += 1
            start = self.at
            index_type = self.type_of(INTEGER)
            index = self.operand(index_type)
            uniform = index[0].op == ops.CONST
            if index_type.kind == VECTOR:
                if result.kind == VECTOR and result.count != index_type.count:
                    raise self.fault(start, f"expected a vector of {result.count} indices")
                result = self.layout.shaped_like(index_type, result.lane)
                uniform = uniform and index.count(index[0]) == len(index)
            if outermost:
                outermost = False
            elif whole.kind == STRUCT:
                if not uniform:
                    raise self.fault(start, "the index of a field must be constant")
                member = self.member(whole, index[0].value, start)
                offset += whole.offsets[index[0].value]
                whole = member
                continue
            elif whole.kind < VECTOR:
                raise self.fault(start, f"{whole.name} cannot be indexed")
            else:
                whole = whole.members[0]
            if uniform:
                offset += ops.signed(index[0].value, index[0].width) * whole.size
            elif whole.size:
                factors.append(whole.size)
                indices.append(index)
        self.type = result
        wraps = flags & ir.NO_UNSIGNED_WRAP
        exact = wraps | (ir.NO_SIGNED_WRAP if flags & _IN_BOUNDS else 0)
        if flags & _IN_BOUNDS and offset > 0 and not factors:
            wraps = ir.NO_UNSIGNED_WRAP
        build = self.build
        addresses: list[Node] = []
        for lane in range(result.count):
            address = bases[lane % len(bases)]
            for term in range(len(factors)):
                step = build.resize(
                    indices[term][lane % len(indices[term])], address.width, ops.SEXT
                )
                step = build.scale(step, factors[term], exact)
                address = build.binary(ops.ADD, address, step, wraps)
            addresses.append(build.displace(address, offset, wraps))
        return addresses


def _float_bits(token: str, width: int) -> int:
    """Raises ValueError if the token is no literal of this width."""
    if token.startswith("0xH") and width == 16:
        return int(token[3:], 16)
    if token.startswith("0xL") and width == 128:
        return int(token[19:], 16) << 64 | int(token[3:19], 16)  # the low half is written first
    if token.startswith("0x") and len(token) <= 18:
        bits = int(token[2:], 16)
    elif token[0] in "+-0123456789":
        bits = int.from_bytes(struct.pack("<d", float(token)), "little")
    else:
        raise ValueError(token)
    if width == 64:
        return bits
    if not floats.is_nan(bits, 64):
        return floats.convert(bits, 64, width)
    fraction = floats.FRACTION_BITS[width]
    payload = (bits & ops.mask(52)) << fraction >> 52
    return bits >> 63 << (width - 1) | ops.mask(width - 1) >> fraction << fraction | max(payload, 1)
