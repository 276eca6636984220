"""Parse fences and atomic accesses, each into one ATOMIC node with its ordering."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm.layout import FLOAT, INTEGER, POINTER, Type
from backend.frontend.llvm.tokens import quoted
from backend.frontend.llvm.values import ValueParser
from backend.ir import Node
from isa.expr import ops

_ORDERINGS: Final = {
    "unordered": ir.RELAXED,
    "monotonic": ir.RELAXED,
    "acquire": ir.ACQUIRE,
    "release": ir.RELEASE,
    "acq_rel": ir.ACQUIRE_RELEASE,
    "seq_cst": ir.SEQUENTIAL,
}


def _ordering(p: ValueParser) -> int:
    if p.peek() not in _ORDERINGS:
        raise p.expected("an ordering: " + ", ".join(_ORDERINGS))
    return _ORDERINGS[p.take("an ordering")]


def _atomic(p: ValueParser, name: str, width: int, args: list[Node]) -> Node:
    """Parse the scope and the ordering. A scope that the target does not list is the widest."""
    node = p.build.effect(ir.ATOMIC, width, args)
    node.name = name
    if p.accept("syncscope"):
        p.expect("(")
        scopes, scope = ["", "singlethread", *p.layout.model.scopes], p.string()
        node.index = scopes.index(scope) if scope in scopes else 0
        p.expect(")")
    node.value = _ordering(p)
    return node


def _access(p: ValueParser, name: str, whole: Type, args: list[Node], pointer: Type) -> Node:
    node = _atomic(p, name, 0 if name == "store" else whole.width, args)
    node.space = p.layout.model.memory_of(pointer.space)
    if name == "compare_exchange":
        on_failure = _ordering(p)
        if on_failure == ir.ACQUIRE and node.value == ir.RELEASE:
            node.value = ir.ACQUIRE_RELEASE
        node.value = max(node.value, on_failure)
    node.bits, node.align = whole.width, whole.size
    if p.tokens[p.at + 1] == "align" and p.accept(","):
        p.at += 1
        node.align = p.alignment()
    return node


def _scalar_type(p: ValueParser) -> Type:
    start = p.at
    whole = p.value_type()
    if whole.kind > POINTER or whole.width % 8:
        raise p.fault(start, f"an atomic operation needs a scalar of whole bytes, not {whole.name}")
    return whole


def fence(p: ValueParser) -> list[Node]:
    _atomic(p, "fence", 0, [])
    p.type = p.layout.void
    return []


def load(p: ValueParser) -> list[Node]:
    p.accept("volatile")
    whole = _scalar_type(p)
    p.expect(",")
    node = _access(p, "load", whole, [p.scalar_of(POINTER)], p.type)
    p.type = whole
    return [node]


def store(p: ValueParser) -> list[Node]:
    p.accept("volatile")
    whole = _scalar_type(p)
    value = p.operand(whole)[0]
    p.expect(",")
    _access(p, "store", whole, [p.scalar_of(POINTER), value], p.type)
    p.type = p.layout.void
    return []


def update(p: ValueParser) -> list[Node]:
    p.accept("volatile")
    start = p.at
    word = p.take("an operation")
    address, pointer = p.scalar_of(POINTER), p.type
    p.expect(",")
    whole = _scalar_type(p)
    value = p.operand(whole)[0]
    op = ir.UPDATES.get(word, -1)
    if word != "xchg" and (op < 0 or whole.kind != (FLOAT if ops.is_float(op) else INTEGER)):
        raise p.fault(start, f"the atomic {quoted(word)} of {whole.name} is not supported")
    node = _access(p, "exchange" if op < 0 else word, whole, [address, value], pointer)
    p.type = whole
    return [node]


def compare_exchange(p: ValueParser) -> list[Node]:
    p.accept("weak")
    p.accept("volatile")
    address, pointer = p.scalar_of(POINTER), p.type
    p.expect(",")
    whole = _scalar_type(p)
    expected = p.operand(whole)[0]
    p.expect(",")
    value = p.typed_as(whole)[0]
    old = _access(p, "compare_exchange", whole, [address, expected, value], pointer)
    p.type = p.layout.struct([whole, p.layout.boolean], False)
    return [old, p.build.compare(ops.EQ, old, expected)]
