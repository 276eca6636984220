"""Read what only kernels have: arguments in memory, and variables that each work-group has."""

from __future__ import annotations

from backend import ir
from backend.frontend.llvm.builder import IRBuilder
from backend.frontend.llvm.layout import POINTER, VOID, Type, round_up
from backend.frontend.llvm.module import Body, Header, Module
from backend.frontend.llvm.syntax import Parser
from backend.ir import Function, Node
from isa.expr import ops
from isa.source import error


def declare(function: Function, header: Header) -> None:
    """Lay out a kernel's arguments, each at its own alignment. It has no parameters besides."""
    if header.signature.named >= 0 or (header.result is not None and header.result.kind != VOID):
        raise error(function.where, "a kernel gives no result, and is not variadic")
    function.kernel = kernel = ir.Kernel(header.convention)
    function.signature = ir.Signature([], [])
    for whole in header.types:
        offset = round_up(kernel.arguments_end(), whole.align)
        space = whole.space if whole.kind == POINTER else -1
        kernel.arguments.append(ir.KernelArgument(offset, whole.size, space))
        kernel.align = max(kernel.align, whole.align)


def argument(build: IRBuilder, kernel: ir.Kernel, index: int, whole: Type) -> list[Node]:
    """Load one. A narrow scalar is cut from the word around it, which a scalar unit can load."""
    model, word = build.layout.model, build.word
    space, offset = model.kernels[kernel.convention], kernel.arguments[index].offset
    base = build.at_entry(ir.ARGUMENTS, build.layout.pointer(space).width)
    if whole.kind <= POINTER and whole.size < word // 8:
        skipped = offset % (word // 8)
        address = build.displace(base, offset - skipped)
        held = build.load_scalar(word, address, word // 8, ir.INVARIANT, space)
        below = word - 8 * (skipped + whole.size) if build.layout.big_endian else 8 * skipped
        return [build.resize(build.with_constant(ops.LSHR, held, below), whole.width)]
    align = max(kernel.align, word // 8)
    align = min(align, offset & -offset or align)
    return build.load(whole, build.displace(base, offset), align, ir.INVARIANT, space)


def place_shared(module: Module, body: Body, function: Function) -> dict[str, int]:
    """The offset of each variable of the work-group that a function can reach. Those that other
    functions use come first, and so lie at the same place in every kernel."""
    if module.common_shared is None:
        others = [
            one for one in module.bodies if not Parser(module, one.header).header().convention
        ]
        module.common_shared = [name for one in others for name in one.references()]
    offsets: dict[str, int] = {}
    size = 0
    for name in module.common_shared + body.references():
        data = module.shared.get(name)
        if data is not None and name not in offsets:
            offsets[name] = round_up(size, data.align)
            size = offsets[name] + data.size
    if function.kernel is not None:
        function.kernel.shared = size
    return offsets
