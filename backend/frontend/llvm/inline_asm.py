"""Match the constraints of inline assembly with its inputs, results and labels.

What a constraint's letters mean depends on the target, so lowering chooses among them.
"""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.frontend.llvm.builder import IRBuilder
from backend.frontend.llvm.tokens import quoted
from backend.ir import Node
from isa.source import Location

_REFERENCE: Final = re.compile(r"(\$(?:[0-9]{1,6}|\{[^{}]*\}|.?))")
_NUMBERED: Final = re.compile(r"\$(?:([0-9]+)|\{([0-9]{1,6})(:\w*)?\})")
# No target has dialects, so what would mark them off is text, as in GCC.
_SPECIALS: Final = {"$$": "$$", "$(": "{", "$|": "|", "$)": "}", "${:private}": ".L"}


def inline_assembly(
    build: IRBuilder, text: str, constraints: str, inputs: list[Node], widths: list[int]
) -> list[Node]:
    """The results, and then which label was jumped to if there are any. Raises ValueError with
    the reason. A tied input becomes one operand with its output."""
    assembly = ir.InlineAsm("", _where(build))
    operands = assembly.operands
    positions: list[int] = []  # by the source's numbering: in `operands`, or from -1 in `labels`
    used = results = 0
    first_only = False  # a tie holds in only some of the alternatives
    for written in constraints.split(",") if constraints else []:
        if written.startswith("~"):
            if written != "~{memory}":
                assembly.clobbers.append(written[1:].strip("{}"))
            continue
        if written.startswith("!"):
            assembly.labels.append(f".Lgoto{build.line}_{len(assembly.labels)}")
            positions.append(-len(assembly.labels))
            continue
        operand = ir.AsmOperand(written.lstrip("=&*%"))
        operand.indirect, operand.early = "*" in written, "&" in written
        if written.startswith("=") and not operand.indirect:
            operand.result, results = results, results + 1
        else:
            operand.input, used = used, used + 1
        if results > len(widths) or used > len(inputs):
            break
        first = operand.constraint.split("|")[0]
        if first.isdecimal() and len(first) < 6 and operand.input >= 0:
            position = positions[int(first)] if int(first) < len(positions) else -1
            output = operand if position < 0 else operands[position]
            if position >= 0 and output.indirect and not operand.indirect:
                build.store_scalar(inputs[operand.input], inputs[output.input], 1, 0)
            elif output.result >= 0 and output.input < 0:
                output.input = operand.input
                first_only = first_only or set(operand.constraint.split("|")) != {first}
            else:
                raise ValueError(f"the constraint {quoted(written)} names no free register output")
            positions.append(position)
            continue
        if operand.result >= 0:
            operand.width = widths[operand.result]
        positions.append(len(operands))
        operands.append(operand)
    if results != len(widths) or used != len(inputs):
        raise ValueError("the constraints do not match the arguments and results in number")
    for operand in operands if first_only else []:
        operand.constraint = operand.constraint.split("|")[0]
    pieces: list[str] = _REFERENCE.split(text)
    for index in range(1, len(pieces), 2):
        pieces[index] = _reference(pieces[index], positions, assembly.labels, build.line)
    assembly.text = "".join(pieces)
    if assembly.labels:
        operands.append(_output("r", results, build.word))
        widths = [*widths, build.word]
    return _add(build, assembly, inputs, widths)


def register_variable(build: IRBuilder, name: str, value: Node | None, width: int) -> list[Node]:
    """Read a named register or, given a value, write it."""
    assembly = ir.InlineAsm("", _where(build))
    assembly.is_variable = True
    if value is None:
        assembly.operands.append(_output("{" + name + "}", 0, width))
        return _add(build, assembly, [], [width])
    assembly.operands.append(ir.AsmOperand("{" + name + "}"))
    assembly.operands[0].input = 0
    return _add(build, assembly, [value], [])


def _where(build: IRBuilder) -> Location:
    return Location(build.function.where.file, build.line, 1)


def _output(constraint: str, result: int, width: int) -> ir.AsmOperand:
    operand = ir.AsmOperand(constraint)
    operand.result, operand.width = result, width
    return operand


def _add(
    build: IRBuilder, assembly: ir.InlineAsm, inputs: list[Node], widths: list[int]
) -> list[Node]:
    node = build.effect(ir.ASM, 0, inputs)
    node.asm = assembly
    return build.results(node, widths)


def _reference(text: str, positions: list[int], labels: list[str], unique: int) -> str:
    if text in _SPECIALS:
        return _SPECIALS[text]
    if text == "${:uid}":
        return str(unique)
    if text == "${:comment}":
        return text
    found = _NUMBERED.fullmatch(text)
    if found is None or int(found[1] or found[2]) >= len(positions):
        raise ValueError(f"{quoted(text)} names no operand of this inline assembly")
    position = positions[int(found[1] or found[2])]
    if position < 0:
        if found[3] not in (None, ":l", ":c"):
            raise ValueError(f"{quoted(text)} names a label, which takes only the modifier 'l'")
        return labels[-1 - position]
    return f"${position}" if found[1] else "${" + f"{position}{found[3] or ''}" + "}"
