"""Print finished functions and data as GNU-style assembly."""

from __future__ import annotations

import re
from typing import Final

from backend import ir, mir
from backend.mir import MachineBlock, MachineFunction
from backend.mir.liveness import Liveness
from backend.target.cell_machine import Expansion
from backend.target.context import Context
from backend.text.cell_data import format_cells
from backend.text.inline_asm import asm_text
from backend.text.mir_writer import name_blocks
from isa.asm.printer import Printer
from isa.asm.tokens import quote
from isa.model import Immediate
from isa.source import error

_SIZES: Final = {1: ".byte", 2: ".2byte", 4: ".4byte", 8: ".8byte"}
_BYTES: Final = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in range(256)
]
_LINE: Final = 64  # bytes of data
_PLAIN_SECTION: Final = re.compile(r"[\w.]+", re.ASCII)


def _heading(symbol: ir.Symbol, name: str, align: int, kind: str) -> list[str]:
    lines = []
    if symbol.linkage != "local":  # machine IR that does not say is global
        lines.append(f"\t.{'weak' if symbol.linkage == 'weak' else 'globl'}\t{name}")
    if align > 1:
        lines.append(f"\t.p2align\t{align.bit_length() - 1}")
    if not name.startswith(".L"):
        lines.append(f"\t.type\t{name}, %{kind}")
    return [*lines, f"{name}:"]


def _section(name: str, flags: str) -> str:
    if name in (".text", ".data", ".bss"):
        return f"\t{name}"
    shown = name if _PLAIN_SECTION.fullmatch(name) else quote(name)
    return f'\t.section\t{shown},"{flags}"' if name != ".rodata" else "\t.section\t.rodata"


def _word(value: Immediate, printer: Printer) -> str:
    named = ir.Address(value.symbol, value.value, 0)
    return _address(named, printer) if value.symbol else str(value.value)


def format_function(
    function: MachineFunction, context: Context, printer: Printer, prefix: str
) -> str:
    """Leaves `.text` as the section."""
    wanted = name_blocks(function, prefix, function.reuses_labels)
    name = printer.symbol(function.name)
    lines = [_section(function.section, "ax")] if function.section else []
    lines += _heading(function, name, max(function.align, context.target.code_align), "function")
    tables: dict[str, list[MachineBlock]] = {}
    count, size = 0, context.target.data_model.pointer_bits // 8
    machine, liveness = context.target_info.cell_machine, None
    if machine is not None:
        liveness, printer = Liveness(function, context.target_info.abi), Printer(machine.host)
    word_align = f"\t.p2align\t{context.target.cells(context.target.word).bit_length() - 1}"
    for block in function.blocks:
        if block.is_data() and not function.blocks[block.index - 1].is_data():
            lines.append(word_align)
        if wanted[block.index]:
            lines.append(f"{block.label.symbol}:")
        if block.is_data():
            lines += [
                f"\t{_SIZES[size]}\t{_word(one.immediate(0), printer)}" for one in block.instrs
            ]
            continue
        instrs = block.instrs
        if machine is not None and liveness is not None:
            instrs = Expansion(machine).run(instrs, liveness.along(block))
        count += len(instrs)
        for position in range(len(instrs)):
            instr = instrs[position]
            if instr.desc.index == mir.ASM:
                text = asm_text(instr, context, printer, f"{prefix[2:]}{len(lines)}")
                lines += [f"\t{line.strip()}" for line in text.split("\n") if line.strip()]
                continue
            text = printer.statement(instr.desc, instr.ops, context.verify)
            joined = instr.flags & mir.JOINED != 0
            continued = position + 1 < len(instrs) and instrs[position + 1].flags & mir.JOINED != 0
            if joined or continued:
                text = ("  " if joined else "{ ") + text + ("" if continued else " }")
            lines.append("\t" + text)
        if block.table is not None:
            tables[block.table.name] = block.table.entries
    context.count("emit.instructions", count)
    lines.append(f"\t.size\t{name}, .-{name}")
    for table, entries in tables.items():
        lines += [_section(".rodata", "a"), word_align]
        lines.append(f"{printer.symbol(table)}:")
        lines += [f"\t{_SIZES[size]}\t{entry.label.symbol}" for entry in entries]
    lines += ["\t.text"] if tables or function.section else []
    return "\n".join(lines) + "\n"


def _is_zero(data: ir.Data) -> bool:
    return all(isinstance(p, int) or (isinstance(p, bytes) and not any(p)) for p in data.pieces)


def _home(data: ir.Data) -> str:
    if data.section:
        return data.section
    if data.constant:
        return ".rodata"
    return ".bss" if _is_zero(data) else ".data"


def _size(data: ir.Data) -> int:
    return data.size


def _by_section(variables: list[ir.Data]) -> dict[str, list[ir.Data]]:
    """Small variables come first, so that one base reaches as many as it can."""
    sections: dict[str, list[ir.Data]] = {}
    for data in variables:
        if data.linkage != "common":
            sections.setdefault(_home(data), []).append(data)
    for name in (".data", ".bss"):
        sections.get(name, []).sort(key=_size)
    return sections


def _cells(size: int, cell: int) -> int:
    return (size + cell - 1) // cell


def anchors(variables: list[ir.Data], cell: int) -> dict[str, tuple[str, int]]:
    """Where `format_data` puts each variable that no other file can replace."""
    found: dict[str, tuple[str, int]] = {}
    for name, members in _by_section(variables).items():
        offset = 0
        for data in members:
            offset += -offset % _cells(data.align, cell)
            if data.linkage != "weak" and not data.section:
                found[data.name] = (name, offset)
            offset += _cells(data.size, cell)
    return found


def _address(address: ir.Address, printer: Printer) -> str:
    text = printer.symbol(address.symbol) + (
        f"-{printer.symbol(address.minus)}" if address.minus else ""
    )
    return text + (f"{address.offset:+}" if address.offset else "")


def format_data(variables: list[ir.Data], printer: Printer) -> str:
    lines: list[str] = []
    cell = printer.target.mem.cell_bytes
    for section, members in _by_section(variables).items():
        lines.append(_section(section, "a" if all(data.constant for data in members) else "aw"))
        widest = max(data.align for data in members)
        for data in members:
            name = printer.symbol(data.name)
            align = _cells(widest if data is members[0] else data.align, cell)
            lines += _heading(data, name, align, "object")
            pieces = data.pieces
            if section == ".bss" and _is_zero(data):
                pieces = [_cells(data.size, cell) * cell]
            lines += format_cells(pieces, printer) if cell > 1 else []
            for piece in pieces if cell == 1 else []:
                if isinstance(piece, int):
                    lines += [f"\t.zero\t{piece}"] if piece else []
                elif isinstance(piece, bytes):
                    for start in range(0, len(piece), _LINE):
                        text = "".join([_BYTES[byte] for byte in piece[start : start + _LINE]])
                        lines.append(f'\t.ascii\t"{text}"')
                else:
                    lines.append(f"\t{_SIZES[piece.size]}\t{_address(piece, printer)}")
            lines += (
                [] if name.startswith(".L") else [f"\t.size\t{name}, {_cells(data.size, cell)}"]
            )
    for data in variables:
        if data.linkage == "common":
            size, align = _cells(data.size, cell), _cells(data.align, cell)
            lines.append(f"\t.comm\t{printer.symbol(data.name)}, {size}, {align}")
    return "".join([line + "\n" for line in lines])


def format_names(aliases: list[ir.Alias], weak: list[str], printer: Printer) -> str:
    lines = [f"\t.weak\t{printer.symbol(name)}" for name in weak]
    for alias in aliases:
        name = printer.symbol(alias.name)
        offset, within = divmod(alias.offset, printer.target.mem.cell_bytes)
        if within:
            raise error(alias.where, f"the alias '{alias.name}' does not start at a cell")
        if alias.linkage != "local":
            lines.append(f"\t.{'weak' if alias.linkage == 'weak' else 'globl'}\t{name}")
        lines.append(f"\t.set\t{name}, {_address(ir.Address(alias.symbol, offset, 0), printer)}")
    return "".join([line + "\n" for line in lines])
