"""Print a variable's first value for a machine whose cells hold several bytes.

A pointer counts bytes and a symbol counts cells, so each address is scaled for the linker.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from isa.asm.printer import Printer

_LINE: Final = 8  # cells


def _pointer(address: ir.Address, printer: Printer) -> str:
    text = printer.symbol(address.symbol)
    if address.minus:
        text = f"({text}-{printer.symbol(address.minus)})"
    text += f"*{printer.target.mem.cell_bytes}"
    return text + (f"{address.offset:+}" if address.offset else "")


def format_cells(pieces: list[bytes | int | ir.Address], printer: Printer) -> list[str]:
    cell, big_endian = printer.target.mem.cell_bytes, printer.target.big_endian
    items: list[str | int] = []  # a cell's value, or a count of zero cells
    pending: list[str | int] = []  # the bytes of a cell that is not yet full

    def add(byte: str | int) -> None:
        pending.append(byte)
        if len(pending) == cell:
            low_first = list(enumerate(pending[::-1] if big_endian else pending))
            number = sum([one << 8 * at for at, one in low_first if isinstance(one, int)])
            terms = [f"({one}<<{8 * at})" for at, one in low_first if isinstance(one, str)]
            items.append("+".join([*terms, str(number)]))
            pending.clear()

    for piece in pieces:
        if isinstance(piece, bytes):
            for byte in piece:
                add(byte)
        elif isinstance(piece, int):
            first = min(piece, -len(pending) % cell)
            for _ in range(first):
                add(0)
            items += [(piece - first) // cell] if piece - first >= cell else []
            for _ in range((piece - first) % cell):
                add(0)
        elif piece.size == cell and not pending:
            items.append(_pointer(piece, printer))
        else:
            for at in range(piece.size):
                low = 8 * (piece.size - 1 - at if big_endian else at)
                add(f"((({_pointer(piece, printer)})>>{low})&255)")
    while pending:
        add(0)

    lines: list[str] = []
    count = 0  # of the cells on the last line
    for item in items:
        if isinstance(item, int):
            lines.append(f"\t.zero\t{item}")
            count = 0
        elif 0 < count < _LINE:
            lines[-1] += f", {item}"
            count += 1
        else:
            lines.append(f"\t.{cell}byte\t{item}")
            count = 1
    return lines
