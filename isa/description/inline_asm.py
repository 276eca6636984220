"""Read what a target says of assembly within C: constraints, modifiers, and atomic sequences."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from isa.description.operand_types import OperandTypes
from isa.description.schema import AtomicsSpec, InlineAsmSpec, ModifierSpec, number
from isa.description.yaml_tree import Findings, Text, text_at
from isa.expr import Expr
from isa.model import Modifier, Target
from isa.source import InputError, Location, error

# The operands of a `compare_exchange` sequence, in the order in which they are numbered.
EXCHANGE_OPERANDS: Final = ("old", "scratch", "address", "expected", "value")
_LOAD_OPERANDS: Final = EXCHANGE_OPERANDS[:3]
_PLACEHOLDER: Final = re.compile(r"\$(?:(\$)|(\w+)|\{([^{}]*)\}|)")
_PARTS: Final = {
    "register": ("x", "low", "high", "first", "second", "code"),
    "constant": ("x",),
    "memory": ("x",),
}


def add_inline_asm(target: Target, spec: InlineAsmSpec, types: OperandTypes) -> None:
    findings = Findings()
    for letter, choice in spec.constraints.items():
        with findings.collecting():
            if not re.fullmatch(r"[A-Za-z]{1,3}", letter):
                raise error(letter.where, "a constraint is one to three letters")
            operand = types.operand(letter, 0, choice)
            if operand.classes and operand.width not in (target.word, 2 * target.word):
                raise error(letter.where, "C's values are held only in words and pairs of words")
            target.constraints[str(letter)] = operand
    for letter, entry in spec.modifiers.items():
        with findings.collecting():
            if not re.fullmatch(r"[A-Za-z]", letter):
                raise error(letter.where, "a modifier is one letter")
            target.modifiers[str(letter)] = _modifier(entry, types)
    with findings.collecting():
        if spec.constant and (spec.constant.count("$") != 1 or "$x" not in spec.constant):
            raise error(spec.constant.where, 'expected a text with one $x, such as "#$x"')
        target.constant_text = str(spec.constant or "")
    findings.raise_any()


def _modifier(spec: ModifierSpec, types: OperandTypes) -> Modifier:
    modifier = Modifier()
    modifier.names = {value: str(name) for name, value in spec.names.items()}
    for sort, names in _PARTS.items():
        template: Text | None = getattr(spec, f"{sort}_text")
        if template is None:
            continue
        pieces: list[str | list[Expr]] = []
        end = 0
        for found in _PLACEHOLDER.finditer(template):
            pieces.append(template[end : found.start()])
            end = found.end()
            if found[3] and sort == "constant":
                formula = text_at(found[3], template.place(0, found.start(3)))
                pieces.append(_formulas(formula, types))
            elif found[1] or found[2] in names:
                pieces.append(found[0])
            else:
                known = ", ".join(f"${name}" for name in names)
                known += " or ${expression}" if sort == "constant" else ""
                raise error(template.where, f"expected {known}, not '{found[0][:40]}'")
        modifier.templates[sort] = [*pieces, template[end:]]
    return modifier


def _formulas(text: Text, types: OperandTypes) -> list[Expr]:
    """At each width of C's integers from a word up, but those too narrow for the bits it names."""
    word, formulas, failures = types.target.word, [], []
    for width in [word, *(bits for bits in (32, 64, 128) if word < bits <= max(64, 2 * word))]:
        try:
            formulas.append(types.formula(text, "x", width))
        except InputError as failure:
            failures.append(failure)
    if not formulas:
        raise failures[0]
    return formulas


def add_atomics(
    target: Target, spec: AtomicsSpec, survives: Callable[[Location, list[str]], bool]
) -> None:
    """Keep each sequence as the text of inline assembly, with numbered operands."""
    if spec.fence and survives(spec.fence.where, [spec.fence]):
        target.fence = _numbered(spec.fence, ())
    for texts, operands, sequences in (
        (spec.load, _LOAD_OPERANDS, target.atomic_loads),
        (spec.compare_exchange, EXCHANGE_OPERANDS, target.compare_exchanges),
    ):
        for width, text in texts.items():
            bits = number(width)
            if bits not in (8, 16, 32, 64, 128):
                raise error(width.where, "expected 8, 16, 32, 64 or 128 bits")
            if text and bits <= 2 * target.word and survives(text.where, [text]):
                sequences[bits] = _numbered(text, operands)


def _numbered(text: Text, operands: tuple[str, ...]) -> str:
    def replace(found: re.Match[str]) -> str:
        name, colon, letter = (found[2] or found[3] or "").partition(":")
        if found[1]:
            return "$$"
        if name not in operands:
            known = ", ".join(f"${name}" for name in operands) or "none"
            raise error(text.where, f"'{found[0][:40]}' is no operand; this sequence has {known}")
        return f"${{{operands.index(name)}{colon}{letter}}}"

    return _PLACEHOLDER.sub(replace, text)
