"""Match the constraints of inline assembly with its inputs and results."""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.llvm.tokens import quoted
from isa import ops

_REFERENCE: Final = re.compile(r"(\$(?:[0-9]{1,6}|\{[^{}]*\}|.?))")
_NUMBERED: Final = re.compile(r"\$(?:([0-9]+)|\{([0-9]{1,6})(:\w*)?\})")
_IMMEDIATES: Final = frozenset("insXIJKLMNOP")
_REGISTERS: Final = frozenset("rXp")
_DIALECT_MARKS: Final = {"$(": "{", "$|": "|", "$)": "}"}


def inline_assembly(
    text: str, constraints: str, inputs: list[ir.Node], widths: list[int], unique: int
) -> ir.InlineAsm:
    """Raises ValueError with the reason. A tied input becomes one operand with its output."""
    assembly = ir.InlineAsm("")
    operands = assembly.operands
    positions: list[int] = []  # in `operands`, by the source's numbering
    used = results = 0
    for written in constraints.split(",") if constraints else []:
        if written.startswith("~"):
            if written != "~{memory}":
                assembly.clobbers.append(written[1:].strip("{}"))
            continue
        code = written.lstrip("=&*%").split("|")[0]
        indirect = "*" in written
        operand = ir.AsmOperand(code)
        operand.early = "&" in written
        if written.startswith("=") and not indirect:
            operand.result, results = results, results + 1
        else:
            operand.input, used = used, used + 1
        if results > len(widths) or used > len(inputs):
            break
        if code.isdecimal() and len(code) < 6 and operand.input >= 0:
            tied = operands[positions[int(code)]] if int(code) < len(positions) else operand
            if tied.result < 0 or tied.input >= 0:
                raise ValueError(f"the constraint {quoted(written)} names no free register output")
            tied.input = operand.input
            positions.append(positions[int(code)])
            continue
        if operand.result >= 0:
            operand.width = widths[operand.result]
        constant = operand.input >= 0 and inputs[operand.input].op in (ops.CONST, ir.GLOBAL)
        operand.constraint = _choose(written, code, indirect, constant)
        positions.append(len(operands))
        operands.append(operand)
    if results != len(widths) or used != len(inputs):
        raise ValueError("the constraints do not match the arguments and results in number")
    pieces: list[str] = _REFERENCE.split(text)
    for index in range(1, len(pieces), 2):
        pieces[index] = _reference(pieces[index], positions, unique)
    assembly.text = "".join(pieces)
    return assembly


def _choose(written: str, code: str, indirect: bool, constant: bool) -> str:
    if code.startswith("{") and code.endswith("}") and not indirect:
        return code
    if indirect and code != "r" and not code.startswith("{"):
        return "m"
    if not indirect and constant and _IMMEDIATES.intersection(code):
        return "i"
    if not indirect and _REGISTERS.intersection(code):
        return "r"
    if _IMMEDIATES.intersection(code):
        raise ValueError(f"the constraint {quoted(written)} needs a constant")
    raise ValueError(f"the constraint {quoted(written)} is not supported; use r, i or m")


def _reference(text: str, positions: list[int], unique: int) -> str:
    if text == "$$":
        return text
    if text == "${:uid}":
        return str(unique)
    if text in _DIALECT_MARKS:
        return _DIALECT_MARKS[text]
    found = _NUMBERED.fullmatch(text)
    if found is None or int(found[1] or found[2]) >= len(positions):
        raise ValueError(f"{quoted(text)} names no operand of this inline assembly")
    position = positions[int(found[1] or found[2])]
    return f"${position}" if found[1] else "${" + f"{position}{found[3] or ''}" + "}"
