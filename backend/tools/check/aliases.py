"""Check that each line that an alias stands for can be assembled, with some operands.

An alias's operands have no types. So a line is first read with placeholders, and where that fails,
with guesses, since an operand may be any text.
"""

from __future__ import annotations

import re
from random import Random

from backend.tools.check.report import Report
from backend.tools.check.round_trip import read_back
from isa.asm.operands import PSEUDOS, Placeholder
from isa.asm.syntax import CONDITION, POOLED, Parser, compile_operand
from isa.asm.templates import NAME, VARIADIC, alias_pieces, key_word
from isa.model import Alias, Immediate, Operand, Target, Value
from isa.model.legality import kind_of, refusal
from isa.source import InputError

_GUESSES = 400


def check_aliases(report: Report) -> None:
    target = report.target
    parser = Parser(target)
    pseudos = [*(it.pseudo for it in target.aliases if it.pseudo), *target.dialect.pseudos]
    own = [it for it in pseudos if it.where.file == target.where.file]
    for alias in [*target.aliases, *own]:
        names: list[str] = []
        alias_pieces(alias.template, names)
        for line in "\n".join(alias.choices).split("\n"):
            reason = line.strip() and (
                _wrong_name(target, alias, line, names) or _fault(parser, alias, line)
            )
            if reason:
                message = f"the alias '{alias.template}' stands for `{line.strip()}`"
                report.add(alias.where, f"{message}, which does not assemble: {reason}")


def _wrong_name(target: Target, alias: Alias, line: str, names: list[str]) -> str:
    for found in NAME.finditer(line):
        if found[2] and found[2] not in names:
            return f"it has no operand ${found[2]}"
        if found[1] and found[1] not in names:
            pooled = POOLED.fullmatch(found[1])
            text = pooled[1] if pooled else found[1].removeprefix(CONDITION)
            try:
                compile_operand(alias, text, names, target.address_bits)
            except InputError as failure:
                return failure.diagnostics[0].message
    return ""


def _is_glued(found: re.Match[str]) -> bool:
    """Whether an operand is part of a word, as a mnemonic's suffix is."""
    around = found.string[: found.start()][-1:] + found.string[found.end() :][:1]
    return found[0] != "$$" and any(letter.isalnum() for letter in around)


def _fault(parser: Parser, alias: Alias, line: str) -> str:
    line = NAME.sub(lambda found: "" if (found[1] or "").startswith(CONDITION) else found[0], line)
    if VARIADIC + "}" in line or not line.strip():  # it may be any statement
        return ""
    text = NAME.sub(lambda found: "" if _is_glued(found) else found[0], line).replace("$$", "$")
    reason = ""
    try:
        for reading in parser.candidates(text, alias.where, placeholders=True):
            wrong = [
                (instr, operand, value)
                for instr, values in reading
                for operand, value in zip(instr.operands, values, strict=True)
                if not isinstance(value, Placeholder) and kind_of(operand, value) is None
            ]
            if not wrong:
                return ""
            instr, operand, value = wrong[0]
            alone = [value if one is operand else _any_value(one) for one in instr.operands]
            reason = reason or refusal(parser.target, instr, alone)
    except InputError as failure:
        reason = failure.diagnostics[0].message
    return "" if _can_be_guessed(parser, line) else reason


def _any_value(operand: Operand) -> Value:
    kind = operand.kinds[0]
    if kind.registers is not None:
        return kind.registers.registers[0]
    return Immediate(next(iter(kind.table)) if kind.table else kind.low)


def _can_be_guessed(parser: Parser, line: str) -> bool:
    target, rng = parser.target, Random(0)
    kinds = [k for instr in target.instructions for o in instr.operands for k in o.kinds]
    numbers = ["0", "1", "4"]
    registers = [group.registers[min(1, len(group.registers) - 1)].name for group in target.classes]
    others = sorted({f"{kind.before}{number}{kind.after}" for kind in kinds for number in numbers})
    others += sorted({name for kind in kinds for name in kind.spellings})
    stems = sorted({key_word(instr.syntax) for instr in target.instructions})
    suffixes = sorted({one.text for instr in target.instructions for one in instr.predicates})

    def guess(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        if _is_glued(found):
            return rng.choice(stems if found.start() == 0 else ["", "", "1", *suffixes[:1]])
        return rng.choice(
            rng.choice([registers[:1] or numbers, registers or numbers, numbers, others or numbers])
        )

    for _ in range(_GUESSES * (10 if line.startswith("$") else 1) if "$" in line else 1):
        try:
            read_back(parser, NAME.sub(guess, line), 0, PSEUDOS)
            return True
        except InputError:
            pass
    return False
