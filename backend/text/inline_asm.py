"""Fill in the operands of inline assembly, and bound its size."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from backend import mir
from backend.ir import InlineAsm
from backend.mir import MachineInstr
from backend.target.context import Context
from backend.target.sequences import LOAD, Goal
from isa.asm.printer import Printer
from isa.expr import Expr, evaluate, ops, var
from isa.model import Immediate, Register, RegisterClass, Target, Value
from isa.source import InputError, error

if TYPE_CHECKING:
    from isa.asm.unit import Unit

_BEFORE_OPERAND = re.compile(r"(?:[,=(]\s*|\w\s+)$")
_OPERAND = re.compile(r"\$(?:(\$)|(\d+)|\{(\d*):?(\w*)\})")


def rewrite_operands(text: str, rewrite: Callable[[int, str], str | None]) -> str:
    """Replace the references for whose operand number and modifier `rewrite` has a text."""

    def replace(found: re.Match[str]) -> str:
        digits = found[2] or found[3]
        new = rewrite(int(digits), found[4] or "") if digits else None
        return found[0] if new is None else new

    return _OPERAND.sub(replace, text)


def stand_in(number: int, registers: RegisterClass) -> Register:
    """A register that `as_template` prints as a reference to an operand."""
    register = Register(f"\0{{{number}}}", -1, registers.bits)
    register.virtual_class = registers
    return register


def as_template(instrs: list[MachineInstr], printer: Printer) -> str:
    """Instructions as the text of inline assembly."""
    text = ""
    for instr in instrs:
        if any(isinstance(value, Register) and value.index < 0 for value in instr.ops):
            text += printer.instruction(instr.desc, instr.ops) + "\n"
        else:
            text += printer.statement(instr.desc, instr.ops) + "\n"
    return text.replace("$", "$$").replace("\0", "$")


def _memory_operand(base: Register, context: Context, printer: Printer) -> str:
    """How the target's own word load writes an address: what follows its destination."""
    to = context.target_info.abi.results[0]
    load = context.instr_info.sequences.single(Goal(LOAD, to, base), context.instr_info.flags)
    if not load:
        raise context.target_info.lacks("no load, so inline assembly has no memory operands")
    text = printer.instruction(load[0].desc, load[0].ops)
    address = re.split("[,=]", text, maxsplit=1)[-1].strip()
    if re.fullmatch(rf"{re.escape(to.name)}", address):  # the destination comes last
        address = text.partition(" ")[2].rpartition(",")[0].strip()
    wrapped = re.fullmatch(r"[A-Za-z_]\w*\((.*)\)", address)
    return wrapped[1] if wrapped else address


def spell(
    asm: InlineAsm,
    value: Value,
    is_address: bool,
    letter: str,
    context: Context,
    printer: Printer,
    width: int = 0,
) -> str:
    """An operand's text under a modifier, which is the target's own or one of GCC's common ones.
    A constant that is wider than a word comes with its `width`."""
    if isinstance(value, Register):
        sort, plain, number = "memory" if is_address else "register", value.name, None
    else:
        assert isinstance(value, Immediate)
        sort, number = "constant", None if value.symbol else value.value
        plain = str(value.value)
        if value.symbol:
            plain = printer.symbol(value.symbol) + (f"{value.value:+}" if value.value else "")
    target = context.target
    modifier = target.modifiers.get(letter)
    if modifier is None:
        if isinstance(value, Register) and letter in (("", "a") if is_address else ("a",)):
            return _memory_operand(value, context, printer)
        if not letter or (letter in ("a", "c") and sort == "constant"):
            return plain
        if letter == "n" and number is not None:
            return str(-number)
        if letter not in ("a", "c", "n"):
            mend = "declare it under `inline_asm: modifiers`"
            raise error(asm.where, f"target '{target.name}' has no modifier '{letter}'; {mend}")
    elif number is not None and number in modifier.names:
        return modifier.names[number]
    elif sort in modifier.templates:
        parts = {"$$": "$", "$x": plain}
        if isinstance(value, Register):
            parts |= _register_parts(value, context)
        texts = list[str | None]()
        for piece in modifier.templates[sort]:
            if isinstance(piece, str):
                texts.append(parts.get(piece) if piece.startswith("$") else piece)
            else:
                texts.append(None if number is None else _computed(piece, number, width))
        if None not in texts:
            return "".join(filter(None, texts))
    raise error(asm.where, f"the modifier '{letter}' does not apply to the {sort} operand {plain}")


def _computed(formulas: list[Expr], number: int, width: int) -> str | None:
    for formula in formulas:
        bits = formula.width
        if bits >= width:
            result = evaluate(formula, {var(0, bits): number & ops.mask(bits)})
            return str(ops.signed(result, bits))
    return None


def _register_parts(register: Register, context: Context) -> dict[str, str]:
    parts = dict(zip(("$low", "$high"), [part.name for part in register.parts], strict=False))
    # Two registers in a row go by the name of the first, whichever half it holds.
    row = sorted(register.parts, key=lambda part: (part.name != register.name, part.index))
    parts.update(zip(("$first", "$second"), [part.name for part in row], strict=False))
    for registers in [context.target_info.word_class(), *context.target.classes]:
        if register.index in registers.codes:
            parts.setdefault("$code", str(registers.codes[register.index]))
    return parts


def asm_text(instr: MachineInstr, context: Context, printer: Printer, unique: str) -> str:
    asm, values = instr.asm, instr.asm_values
    assert asm is not None and values is not None
    target = context.target
    specials = {"uid": unique, "comment": target.comment}

    def fill(found: re.Match[str]) -> str:
        digits = found[2] or found[3]
        if found[1] or (not digits and found[4] in specials):
            return found[1] or specials[found[4]]
        if not digits or int(digits) >= len(values):
            raise error(asm.where, f"'{found[0]}' names no operand of this inline assembly")
        number, value = int(digits), values[int(digits)]
        if value is mir.NOTHING:
            value = mir.asm_register(instr, number)
        is_address = asm.operands[number].constraint == "m"
        return spell(asm, value, is_address, found[4] or "", context, printer)

    def fill_marked(found: re.Match[str]) -> str:
        text, digits = fill(found), found[2] or found[3]
        plain = digits and not found[4] and asm.operands[int(digits)].constraint == "i"
        if plain and _BEFORE_OPERAND.search(found.string, 0, found.start()):
            return target.constant_text.replace("$x", text)
        return text

    def fill_line(line: str) -> str:
        """A constant stays bare where it is an address or an offset, or its mark is written."""
        bare, marked = _OPERAND.sub(fill, line), _OPERAND.sub(fill_marked, line)
        needs_mark = marked != bare and not _assembled(target, bare) and _assembled(target, marked)
        return marked if needs_mark else bare

    if target.constant_text:
        return "\n".join(map(fill_line, asm.text.split("\n")))
    return _OPERAND.sub(fill, asm.text)


def _assembled(target: Target, text: str) -> Unit | None:
    from isa.asm.assembler import assemble

    try:
        return assemble(target, text, "inline assembly") if text.strip() else None
    except InputError:
        return None


def asm_size(instr: MachineInstr, context: Context) -> int:
    """The bytes that it assembles to alone. If it does not, the assembler will say why later."""
    from isa.asm.unit import FILL

    text = asm_text(instr, context, Printer(context.target), "0")
    unit = _assembled(context.target, text)
    if unit is None:
        return 16 * len(text.strip().splitlines())
    total = 0
    for fragment in unit.sections[".text"].fragments if ".text" in unit.sections else []:
        total += len(fragment.data) + max([option.size for option in fragment.options], default=0)
        total += fragment.amount.value * (len(fragment.pattern) if fragment.tail == FILL else 1)
    return total
