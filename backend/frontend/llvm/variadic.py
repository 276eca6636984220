"""Variable arguments, laid out as the code that clang writes for `va_arg` reads them.

A `va_list` is a pointer into arguments that each fill whole words and lie as they would in memory.
One that is narrower than a word has its low end. Clang decides which are read through a pointer,
whatever the target's `abi` says of named ones.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm.builder import IRBuilder
from backend.frontend.llvm.layout import ARRAY, INTEGER, POINTER, Layout, Type, round_up
from backend.frontend.llvm.values import ValueParser
from backend.ir import Node
from isa.expr import ops

_MOST_SCALAR_ALIGNMENT: Final = 8  # of a `_BitInt`, or if the data layout does not give the stack's
_LIST_TYPES: Final = ["%struct.__va_list", "%struct.__va_list_tag"]


def _alignment(layout: Layout, whole: Type) -> int:
    if whole.kind <= POINTER:
        bit_precise = whole.width & (whole.width - 1) != 0
        align = min(whole.align, _MOST_SCALAR_ALIGNMENT) if bit_precise else whole.align
        return min(align, layout.stack_align or _MOST_SCALAR_ALIGNMENT)
    align = whole.align
    if whole.kind == ARRAY and whole.members[0].kind == INTEGER:
        size = whole.members[0].size  # clang passes a struct as integers as wide as its alignment
        align = max(align, size & -size)
    return min(align, layout.stack_align or align)


def _is_by_reference(whole: Type, layout: Layout, word: int) -> bool:
    return whole.kind <= POINTER and 0 < layout.model.variadic_indirect_above * word < whole.width


def pass_unnamed(
    p: ValueParser, model: ir.Parameter, whole: Type, parts: list[Node], call: ir.Call
) -> list[Node]:
    """Add one unnamed argument to a call's signature, and give the operands that stand for it."""
    build, word = p.build, p.build.word
    parameters = call.signature.parameters
    first = len(parameters)
    copied = model.byval >= 0 and p.layout.model.variadic_structs_indirect
    if copied or _is_by_reference(whole, p.layout, word):
        call.tail = False
        parameters.append(ir.Parameter(word))
        return [_copy(build, model, whole, parts)]
    if whole.kind <= POINTER:
        p.spread(model, whole, parameters)
    else:
        parts = _image(build, whole, parts)
        parameters += [ir.Parameter(part.width) for part in parts]
    if parts and model.byval < 0:
        parameters[first].align = _alignment(p.layout, whole)
    elif word < 8 * model.byval <= 2 * word:  # `va_arg` cannot tell it from one made an integer
        pair = _alignment(p.layout, p.layout.integer(2 * word))
        parameters[first].align = max(parameters[first].align, pair)
    return parts


def _copy(build: IRBuilder, model: ir.Parameter, whole: Type, parts: list[Node]) -> Node:
    size, align = (whole.size, whole.align) if model.byval < 0 else (model.byval, model.align)
    address = build.function.add_slot(ir.Slot(ir.LOCAL, size, align), build.word)
    if model.byval < 0:
        build.store(whole, parts, address, align, 0)
    else:
        build.effect(ir.MEMCPY, 0, [address, parts[0], build.const(size, build.word)]).align = align
    return address


def _image(build: IRBuilder, whole: Type, parts: list[Node]) -> list[Node]:
    """A vector or an aggregate as the words that hold it in memory."""
    places, step = whole.places(), min(build.word // 8, whole.size)
    if not parts:
        return []
    if places[0] < 0:
        parts, places = build.regroup(parts, whole.width), [0]
    words = [build.const(0, 8 * step)] * (round_up(whole.size, step) // step)
    for number, part in enumerate(parts):
        part = build.resize(part, round_up(part.width, 8))
        start, end = places[number], places[number] + part.width // 8
        for index in range(start // step, round_up(end, step) // step):
            up = (index + 1) * step - end if build.layout.big_endian else start - index * step
            piece = build.with_constant(ops.LSHR, part, -8 * up) if up < 0 else part
            piece = build.resize(piece, 8 * step)
            if up > 0:
                piece = build.with_constant(ops.SHL, piece, 8 * up)
            if words[index].op != ops.CONST or words[index].value:
                piece = build.binary(ops.OR, words[index], piece)
            words[index] = piece
    return words


def next_argument(p: ValueParser) -> list[Node]:
    """The instruction `va_arg`."""
    build = p.build
    cursor = p.scalar_of(POINTER)
    p.expect(",")
    p.type = whole = p.stored_type()
    indirect = _is_by_reference(whole, p.layout, build.word)
    step = build.word // 8
    size, align = (step, step) if indirect else (whole.size, _alignment(p.layout, whole))
    address = build.load_scalar(build.word, cursor, step, 0)
    if align > step:
        address = build.with_constant(ops.AND, build.displace(address, align - 1), -align)
    build.store_scalar(build.displace(address, round_up(size, step)), cursor, step, 0)
    if indirect:
        address = build.load_scalar(build.word, address, step, 0)
    elif p.layout.big_endian:  # a scalar was passed as a number, and not as bytes
        held = round_up(whole.width, 8) // 8 if whole.kind <= POINTER else min(size, step)
        address = build.displace(address, -held % step)
        if held % step:
            return build.load(whole, address, min(held & -held, step), 0)
    return build.load(whole, address, min(whole.align, step), 0)


def check_list_type(p: ValueParser, at: int) -> None:
    """Refuse IR from a triple whose `va_list` also keeps count of the registers."""
    for name in _LIST_TYPES:
        definition = p.module.type_definitions.get(name)
        if definition is not None and "," in definition.text.partition(";")[0]:
            message = f"this IR's 'va_list' is the structure '{name}', and only a pointer is "
            raise p.fault(at, message + "supported; compile the source for a matching machine")
