"""Parse the instructions that compute values or access memory.

Each parser starts after the opcode, gives the result's scalars and leaves its type in `p.type`.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm import intrinsics
from backend.frontend.llvm.builder import IRBuilder
from backend.frontend.llvm.layout import ARRAY, FLOAT, INTEGER, POINTER, STRUCT, VECTOR, Type
from backend.frontend.llvm.values import ValueParser
from backend.ir import Node
from isa.expr import ops

# The operation, and whether its operands are exchanged.
_INTEGER_PREDICATES: Final = {
    "eq": (ops.EQ, False),
    "ne": (ops.NE, False),
    "ult": (ops.ULT, False),
    "ule": (ops.ULE, False),
    "ugt": (ops.ULT, True),
    "uge": (ops.ULE, True),
    "slt": (ops.SLT, False),
    "sle": (ops.SLE, False),
    "sgt": (ops.SLT, True),
    "sge": (ops.SLE, True),
}
_ORDERED_PREDICATES: Final = {
    "oeq": (ops.FEQ, False),
    "olt": (ops.FLT, False),
    "ole": (ops.FLE, False),
    "ogt": (ops.FLT, True),
    "oge": (ops.FLE, True),
    "uno": (ops.FUNORD, False),
}
_INVERSE_PREDICATES: Final = {
    "une": "oeq",
    "uge": "olt",
    "ugt": "ole",
    "ule": "ogt",
    "ult": "oge",
    "ord": "uno",
    "one": "ueq",
    "true": "false",
}


def integer_compare(p: ValueParser) -> list[Node]:
    p.flags()
    if p.peek() not in _INTEGER_PREDICATES:
        raise p.expected("one of " + ", ".join(_INTEGER_PREDICATES))
    op, mirrored = _INTEGER_PREDICATES[p.take("a predicate")]
    start = p.at
    left = p.typed()
    whole = p.type
    if whole.lane.kind != INTEGER and whole.lane.kind != POINTER:
        raise p.fault(start, f"'icmp' compares integers or pointers, not {whole.name}")
    p.expect(",")
    right = p.operand(whole)
    if mirrored:
        left, right = right, left
    p.type = p.layout.shaped_like(whole, p.layout.boolean)
    return [p.build.compare(op, left[i], right[i]) for i in range(len(left))]


def float_compare(p: ValueParser) -> list[Node]:
    p.flags()
    predicate = p.peek()
    if predicate not in _INVERSE_PREDICATES and predicate not in _INVERSE_PREDICATES.values():
        raise p.expected("a floating-point predicate")
    p.at += 1
    whole = p.type_of(FLOAT)
    left = p.operand(whole)
    p.expect(",")
    right = p.operand(whole)
    p.type = p.layout.shaped_like(whole, p.layout.boolean)
    return [_float_test(p.build, predicate, left[i], right[i]) for i in range(len(left))]


def _float_test(build: IRBuilder, predicate: str, a: Node, b: Node) -> Node:
    if predicate in _INVERSE_PREDICATES:
        return build.invert(_float_test(build, _INVERSE_PREDICATES[predicate], a, b))
    if predicate == "false":
        return build.const(0, 1)
    if predicate == "ueq":
        return build.binary(ops.OR, build.compare(ops.FUNORD, a, b), build.compare(ops.FEQ, a, b))
    op, mirrored = _ORDERED_PREDICATES[predicate]
    return build.compare(op, b, a) if mirrored else build.compare(op, a, b)


def float_negate(p: ValueParser) -> list[Node]:
    p.flags()
    whole = p.type_of(FLOAT)
    parts = p.operand(whole)
    p.type = whole
    return [p.build.with_constant(ops.XOR, part, 1 << (part.width - 1)) for part in parts]


def float_remainder(p: ValueParser) -> list[Node]:
    p.flags()
    whole = p.type_of(FLOAT)
    left = p.operand(whole)
    p.expect(",")
    right = p.operand(whole)
    p.type = whole
    return [intrinsics.call_math(p.build, "fmod", [left[i], right[i]]) for i in range(len(left))]


def select(p: ValueParser) -> list[Node]:
    p.flags()
    start = p.at
    conditions = p.typed()
    chooser = p.type
    p.expect(",")
    left = p.typed()
    whole = p.type
    p.expect(",")
    right = p.typed_as(whole)
    boolean = p.layout.boolean
    if chooser is not boolean and chooser is not p.layout.shaped_like(whole, boolean):
        raise p.fault(start, f"a condition of type {chooser.name} cannot select {whole.name}")
    p.type = whole
    count = len(conditions)
    return [p.build.select(conditions[i % count], left[i], right[i]) for i in range(len(left))]


def _member_path(p: ValueParser, whole: Type) -> int:
    """Parse constant indices; give the member's first scalar, and leave its type in `p.type`."""
    first = 0
    p.expect(",")
    while True:
        index = p.natural()
        if whole.kind != ARRAY and whole.kind != STRUCT:
            raise p.fault(p.at - 1, f"{whole.name} is neither an array nor a struct")
        member = p.member(whole, index, p.at - 1)
        if whole.kind == STRUCT:
            first += sum(earlier.scalars for earlier in whole.members[:index])
        else:
            first += index * member.scalars
        p.type = whole = member
        if p.tokens[p.at + 1][0] == "!" or not p.accept(","):
            return first


def extract_value(p: ValueParser) -> list[Node]:
    parts = p.typed()
    first = _member_path(p, p.type)
    return parts[first : first + p.type.scalars]


def insert_value(p: ValueParser) -> list[Node]:
    parts = p.typed()
    whole = p.type
    p.expect(",")
    start = p.at
    inserted = p.typed()
    member = p.type
    first = _member_path(p, whole)
    if member is not p.type:
        raise p.fault(start, f"expected the type {p.type.name}, found {member.name}")
    p.type = whole
    return parts[:first] + inserted + parts[first + len(inserted) :]


def _vector(p: ValueParser) -> list[Node]:
    start = p.at
    parts = p.typed()
    if p.type.kind != VECTOR:
        raise p.fault(start, f"expected a vector type, found {p.type.name}")
    p.expect(",")
    return parts


def _is_lane(build: IRBuilder, index: Node, lane: int) -> Node:
    if lane >> index.width:
        return build.const(0, 1)
    return build.compare(ops.EQ, index, build.const(lane, index.width))


def extract_element(p: ValueParser) -> list[Node]:
    parts = _vector(p)
    whole = p.type
    index = p.scalar_of(INTEGER)
    p.type = whole.lane
    if index.op == ops.CONST:
        return [parts[index.value % len(parts)]]
    chosen = parts[0]
    for lane in range(1, len(parts)):
        chosen = p.build.select(_is_lane(p.build, index, lane), parts[lane], chosen)
    return [chosen]


def insert_element(p: ValueParser) -> list[Node]:
    parts = _vector(p)
    whole = p.type
    value = p.typed_as(whole.lane)[0]
    p.expect(",")
    index = p.scalar_of(INTEGER)
    p.type = whole
    return [p.build.select(_is_lane(p.build, index, i), value, parts[i]) for i in range(len(parts))]


def shuffle(p: ValueParser) -> list[Node]:
    parts = _vector(p)
    whole = p.type
    parts = parts + p.typed_as(whole)
    p.expect(",")
    start = p.at
    mask = p.typed()
    if p.type.kind != VECTOR or p.type.lane.name != "i32":
        raise p.fault(start, f"a shuffle's mask is a vector of i32, not {p.type.name}")
    p.type = p.layout.shaped_like(p.type, whole.lane)
    chosen: list[Node] = []
    for index in mask:
        if index.op == ir.UNDEF:
            chosen.append(p.build.undefined(whole.lane.width))
        elif index.op == ops.CONST and index.value < len(parts):
            chosen.append(parts[index.value])
        else:
            raise p.fault(start, f"a shuffle's mask holds constants below {len(parts)}")
    return chosen


def _volatility(p: ValueParser) -> int:
    return ir.VOLATILE if p.accept("volatile") else 0


def _alignment(p: ValueParser, whole: Type) -> int:
    if p.tokens[p.at] == "," and p.tokens[p.at + 1] == "align":
        p.at += 2
        return p.alignment()
    return whole.align


def load(p: ValueParser) -> list[Node]:
    flags = _volatility(p)
    whole = p.stored_type()
    p.expect(",")
    address = p.scalar_of(POINTER)
    space, p.type = p.type.space, whole
    return p.build.load(whole, address, _alignment(p, whole), flags, space)


def store(p: ValueParser) -> list[Node]:
    flags = _volatility(p)
    whole = p.stored_type()
    parts = p.operand(whole)
    p.expect(",")
    address = p.scalar_of(POINTER)
    p.build.store(whole, parts, address, _alignment(p, whole), flags, p.type.space)
    p.type = p.layout.void
    return []


def allocate(p: ValueParser) -> list[Node]:
    build = p.build
    start = p.at
    whole = p.sized_type()
    count = build.const(1, build.word)
    following = p.tokens[p.at + 1]
    if following not in ("align", "addrspace") and following[0] != "!" and p.accept(","):
        count = p.scalar_of(INTEGER)
    align = _alignment(p, whole)
    p.type = p.layout.address
    if p.tokens[p.at + 1] == "addrspace" and p.accept(","):
        p.type = p.layout.pointer(p.address_space())
    if p.layout.model.address_spaces and p.type.space != p.layout.model.stack_space:
        raise p.fault(start, f"the stack is in 'addrspace({p.layout.model.stack_space})'")
    if p.type.width != build.word:
        raise p.fault(start, f"the stack's addresses have {build.word} bits, not {p.type.width}")
    if count.op == ops.CONST and not build.block.preds:
        p.fits_memory(whole.size * count.value, start)
        slot = ir.Slot(ir.LOCAL, whole.size * count.value, align)
        return [p.function.add_slot(slot, build.word)]
    size = build.scale(build.resize(count, build.word), whole.size)
    node = build.effect(ir.ALLOCA, build.word, [size])
    node.align = align
    return [node]
