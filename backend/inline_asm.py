"""Fill in the operands of inline assembly, and bound its size."""

from __future__ import annotations

import re

from backend import mir
from backend.context import Context
from backend.mir import MachineInstr
from isa.model import Immediate, Register
from isa.printer import Printer
from isa.source import InputError

_OPERAND = re.compile(r"\$(?:(\$)|(\d+)|\{(\d*):?(\w*)\})")


def _memory_operand(base: Register, context: Context, printer: Printer) -> str:
    """How the target's own word load writes an address: what follows its destination."""
    to = context.machine.abi.results[0]
    load = context.toolkit.access(False, to, base, 0)
    if not load:
        raise context.machine.lacks("no load, so inline assembly has no memory operands")
    text = printer.instruction(load[0].desc, load[0].ops)
    address = re.split("[,=]", text, maxsplit=1)[-1].strip()
    if re.fullmatch(rf"{re.escape(to.name)}", address):  # the destination comes last
        address = text.partition(" ")[2].rpartition(",")[0].strip()
    wrapped = re.fullmatch(r"[A-Za-z_]\w*\((.*)\)", address)
    return wrapped[1] if wrapped else address


def asm_text(instr: MachineInstr, context: Context, printer: Printer, unique: str) -> str:
    asm, values = instr.asm, instr.asm_values
    assert asm is not None and values is not None
    operands = asm.operands

    def fill(found: re.Match[str]) -> str:
        digits = found[2] or found[3]
        if not digits or int(digits) >= len(operands):
            return "$" if found[1] else unique if found[4] == "uid" else found[0]
        number, value = int(digits), values[int(digits)]
        if isinstance(value, Immediate):
            if not value.symbol:
                return str(-value.value if found[4] == "n" else value.value)
            return printer.symbol(value.symbol) + (f"{value.value:+}" if value.value else "")
        register = mir.asm_register(instr, number)
        if operands[number].constraint == "m":
            return _memory_operand(register, context, printer)
        half = {"L": 0, "H": 1}.get(found[4] or "")
        return (register.parts[half] if half is not None and register.parts else register).name

    return _OPERAND.sub(fill, asm.text)


def asm_size(instr: MachineInstr, context: Context) -> int:
    """The bytes that it assembles to alone. If it does not, the assembler will say why later."""
    from isa.assembler import assemble
    from isa.unit import FILL

    text = asm_text(instr, context, Printer(context.target), "0")
    try:
        unit = assemble(context.target, text, "inline assembly") if text.strip() else None
    except InputError:
        unit = None
    if unit is None:
        return 16 * len(text.strip().splitlines())
    total = 0
    for fragment in unit.sections[".text"].fragments if ".text" in unit.sections else []:
        total += len(fragment.data) + max([option.size for option in fragment.options], default=0)
        total += fragment.amount.value * (len(fragment.pattern) if fragment.tail == FILL else 1)
    return total
