"""Stack memory that is over-aligned, or whose size is known only at run time."""

from __future__ import annotations

from backend import ir
from backend.ir import Function, Node, Slot
from backend.ir.dead_code import sweep
from backend.opt.lower import multiword
from backend.opt.lower.builder import ZERO, WordBuilder
from backend.opt.lower.values import Values
from isa.expr.ops import ADD, AND


def realign_slots(function: Function, stack_align: int, word: int) -> None:
    """Give each over-aligned slot room to spare, and round its address up at the entry."""
    aligns = [slot.align if slot.kind == ir.LOCAL else 0 for slot in function.slots]
    if max(aligns, default=0) <= stack_align:
        return
    entry = function.blocks[0]
    for node in sweep(function, relink=True):
        for position, arg in enumerate(node.args):
            if arg.op == ir.FRAME and aligns[arg.index] > stack_align:
                align = aligns[arg.index]
                last = function.leaf(ir.FRAME, word, "", arg.index, align - stack_align)
                address = function.new(AND, word, [last, function.const(-align, word)], entry, 0)
                if arg.value:
                    offset = function.const(arg.value, word)
                    address = function.new(ADD, word, [address, offset], entry, 0)
                ir.set_operand(node, position, address)
    for slot in function.slots:
        if slot.kind == ir.LOCAL and slot.align > stack_align:
            slot.size += slot.align - stack_align
            slot.align = stack_align


def temporary(b: WordBuilder, size: int, align: int) -> Node:
    """The address of a new local, aligned at least as a word."""
    align = max(align, b.word_bytes)
    spare = max(align - b.abi.stack_align, 0)
    address = b.function.add_slot(Slot(ir.LOCAL, size + spare, align - spare), b.pointer)
    return b.rounded(b.offset(address, spare), align) if spare else address


def stack_edge(v: Values) -> Node:
    return v.offset(v.effect(ir.GET_STACK, v.pointer, []), v.abi.bias)


def _grow_to(v: Values, old: Node, new: Node) -> None:
    """A pair is written low half first, which on the way down would pass over memory in use. An
    interrupt may come at that moment, so the high half is changed beforehand."""
    if new.width > v.word and not v.abi.grows_up:
        v.effect(ir.SET_STACK, 0, [v.join([v.split(old)[0], v.split(new)[1]])])
    v.effect(ir.SET_STACK, 0, [new])


def align_stack(v: Values, stack: Node, align: int) -> None:
    """Grow the stack from where its pointer is, until its edge is aligned."""
    edge = v.offset(stack, v.abi.bias + (align - 1 if v.abi.grows_up else 0))
    _grow_to(v, stack, v.offset(v.rounded(edge, align), -v.abi.bias))


def _past_outgoing(v: Values) -> Node:
    place = v.effect(ir.GET_STACK, v.pointer, [])
    place.index = v.function.add_slot(Slot(ir.DYNAMIC, 0, v.abi.stack_align), v.pointer).index + 1
    return place


def lower_alloca(v: Values, node: Node) -> Node:
    """Grow the stack. Outgoing arguments move with its edge, and the new memory adjoins them."""
    stack_align, upwards = v.abi.stack_align, v.abi.grows_up
    spare = max(node.align - stack_align, 0)
    count = v.count_words(v.pointer)
    room = v.constant_words(spare + stack_align - 1, count)
    size = v.rounded(
        v.join(multiword.add(v, v.resized(node.args[0], ZERO, count), room)), stack_align
    )
    start = _past_outgoing(v) if upwards else None
    stack = v.effect(ir.GET_STACK, v.pointer, [])
    grow = multiword.add if upwards else multiword.subtract
    _grow_to(v, stack, v.join(grow(v, v.split(stack), v.split(size))))
    start = start or _past_outgoing(v)
    return v.rounded(v.offset(start, spare), node.align) if spare else start
