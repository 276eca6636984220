"""Give variables their first values, where no load can reach the ROM: start-up code stores each.

Those values include addresses, so the program is linked once to learn them. The code that stores
them lies after all other code, and so moves nothing when the program is linked again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from backend.driver.compiler import Compiler
from isa.asm.assembler import assemble
from isa.asm.unit import Unit
from isa.binary.image import Image
from isa.model import Target
from isa.model.spaces import cells_in, unpack

_STORES_A_FUNCTION: Final = 64  # keeps the allocator's work in proportion to the data
_SECTION: Final = 'section "__isaforge_first_values"'
START: Final = "__isaforge_start_by_stores"


def needs_stores(target: Target) -> bool:
    host = target.host or target
    return host.memory.rom is not None and host.code is not host.mem and host.mem.cell_bytes > 1


def first_values(target: Target, image: Image) -> list[int]:
    """Of the cells from `__data_start`, as the linker put them in the ROM."""
    code, mem, symbols, big = target.code, target.mem, image.symbols, target.big_endian
    rom = next(one for one in image.segments if one.space.name == code.name)
    data = rom.data[(symbols["__data_load"] - rom.address) * code.cell_bytes :]
    sharing, step = max(code.unit // mem.unit, 1), cells_in(code, mem.unit) * code.cell_bytes
    values: list[int] = []
    for at in range(0, len(data), step):
        group = unpack(code, data[at : at + step], big)
        parts = [group >> mem.unit * n & (1 << mem.unit) - 1 for n in range(sharing)]
        values += parts[::-1] if big else parts
    return values[: symbols["__data_end"] - symbols["__data_start"]]


def _stores_ir(word: str, values: list[int]) -> str:
    stores = [
        f"store volatile {word} {value}, ptr getelementptr ({word}, ptr @__data_start, {word} {at})"
        for at, value in enumerate(values)
        if value
    ]
    firsts = range(0, len(stores), _STORES_A_FUNCTION)
    lines = [f"@__data_{name} = external global {word}" for name in ("start", "end")]
    lines += ["declare void @__isaforge_start()", f"define void @{START}() {_SECTION} {{"]
    lines += [
        "entry:",
        "br label %test",
        "test:",
        "%at = phi ptr [@__data_start, %entry], [%next, %clear]",
        "%done = icmp eq ptr %at, @__data_end",
        "br i1 %done, label %fill, label %clear",
        "clear:",
        f"store volatile {word} 0, ptr %at",
        f"%next = getelementptr {word}, ptr %at, {word} 1",
        "br label %test",
        "fill:",
        *[f"call void @stores{first}()" for first in firsts],
        "call void @__isaforge_start()",
        "unreachable",
        "}",
    ]
    for first in firsts:
        lines.append(f"define internal void @stores{first}() {_SECTION} {{")
        lines += [*stores[first : first + _STORES_A_FUNCTION], "ret void", "}"]
    return "\n".join(lines) + "\n"


def start_unit(compiler: Compiler, target: Target, values: list[int]) -> Unit:
    module = compiler.parse(_stores_ir(f"i{target.word}", values), "start-up code")
    return assemble(target, compiler.compile_module(module), "start-up code")


def link_with_stores(
    compiler: Compiler, target: Target, units: list[Unit], link: Callable[[list[Unit]], Image]
) -> Image:
    """The last of the units is a `start_unit`."""
    values = first_values(target, link(units))
    image = link([*units[:-1], start_unit(compiler, target, values)])
    assert first_values(target, image) == values, "start-up code has moved what data points to"
    return image
