"""Atomic accesses on a target that gives the two halves of a fence, for each scope.

An access that releases follows the one half, and one that acquires is followed by the other. Plain
loads and stores are volatile. An update is one instruction: a library's lock would never be free
for a lane whose neighbour in the wave holds it.
"""

from __future__ import annotations

from backend import ir
from backend.ir import InlineAsm, Node
from backend.opt.lower import memory
from backend.opt.lower.builder import ANY, ZERO
from backend.opt.lower.inline_asm import emit_sequence
from backend.opt.lower.values import Values
from backend.target.context import Context
from backend.target.snippets import atomic_name
from isa.source import Location


def _fence(v: Values, half: str, node: Node, context: Context) -> None:
    """With no instruction for it, it still holds the compiler back."""
    name = f"{half}.{node.index}"
    if name in context.target_info.snippets:
        v.effect(ir.INTRINSIC, 0, []).name = name
    elif node.index == 0:
        raise v.refuse(f"target '{v.target.name}' has no `{half}` under `atomics`")
    else:
        emit_sequence(
            v, context, InlineAsm("", Location(v.function.where.file, v.order, 1)), [], []
        )


def lower_scoped_atomic(v: Values, node: Node, context: Context) -> None:
    name, order = node.name, node.value
    releases = order >= ir.RELEASE and (name != "load" or order == ir.SEQUENTIAL)
    if releases:
        _fence(v, "release", node, context)
    if name != "fence":
        _access(v, node, context)
    if order != ir.RELAXED and order != ir.RELEASE and name != "store":
        _fence(v, "acquire", node, context)


def _access(v: Values, node: Node, context: Context) -> None:
    address, size, name = v.single(node.args[0]), node.bits // 8, node.name
    if node.align < size:
        raise v.refuse(f"an atomic access of {node.bits} bits needs more than `align {node.align}`")
    if name == "load" and node.bits in v.costs.loads:
        v.define(node, memory.load(v, address, size, node.align, ir.VOLATILE, ANY))
        return
    if name == "store" and node.bits in v.costs.stores:
        memory.store(v, address, v.words(node.args[1], ANY), size, node.align, ir.VOLATILE)
        return
    snippets = context.target_info.snippets
    chosen = atomic_name(name, node.bits, node.space, bool(node.users))
    chosen = chosen if chosen in snippets else atomic_name(name, node.bits, node.space, True)
    snippet = snippets.get(chosen)
    if snippet is None:
        what = f"the atomic '{name}' of {node.bits} bits in '{v.target.spaces[node.space].name}'"
        raise v.refuse(f"target '{v.target.name}' has no instruction for {what}")
    args = [address, *[v.join(v.words(arg, ZERO)) for arg in node.args[1:]]]
    update = v.effect(ir.INTRINSIC, 0 if snippet.result is None else snippet.result.bits, args)
    update.name = chosen
    if update.width:
        v.define(node, v.split(update))
