"""Read the assembly that a description gives for intrinsics, fences and the ends of kernels.

Nothing says what these should do, so there is nothing to prove of them.
"""

from __future__ import annotations

from backend.derive.forms import data_class
from backend.rules.pattern_text import Line, name_of
from backend.target.snippets import ARGUMENTS, RESULT, Hole, Snippet
from backend.target.target_info import TargetInfo
from isa.asm.syntax import Parser
from isa.model import Instruction, Operand, Value
from isa.model.data_model import Intrinsic
from isa.model.legality import kind_of
from isa.source import error, suggest


def derive_snippets(target_info: TargetInfo) -> None:
    target = target_info.target
    codes = {name: one.code for name, one in target.conventions.items() if one.code is not None}
    given = [one for one in target.data_model.intrinsics.values() if not one.entry]
    if not codes and not given:
        return
    parser = Parser(target)
    for one in given:
        target_info.snippets[one.name] = _read(target_info, parser, one, list(ARGUMENTS))
    for name, code in codes.items():
        parts = target.conventions[name].entry
        names = [f"{part.name}_{n}" for part in parts for n in range(part.bits // part.group.bits)]
        ending = target_info.exits[name] = _read(target_info, parser, code.exit, [])
        if not ending.lines:
            raise error(code.exit.where, "`return` needs an instruction")
        target_info.prologues[name] = _read(target_info, parser, code.prologue, ["stack", *names])


def hole_for(target_info: TargetInfo, desc: Instruction, operand: Operand, name: str) -> Hole:
    """It takes a register of the instruction's own unit, which is always legal."""
    if not operand.classes:
        return Hole(name)
    return Hole(name, data_class(target_info, operand, not desc.per_lane) or operand.classes[0])


def _fits(reading: list[Line]) -> bool:
    return all(
        name_of(value) or kind_of(operand, value) is not None
        for desc, values in reading
        for operand, value in zip(desc.operands, values, strict=False)
    )


def _read(target_info: TargetInfo, parser: Parser, source: Intrinsic, inputs: list[str]) -> Snippet:
    snippet, written = Snippet(), set[str]()
    for text in filter(str.strip, source.text.split("\n")):
        readings = list(filter(_fits, parser.candidates(text, source.where, True)))
        if not readings:
            raise error(source.where, f"no instruction takes the operands of '{text.strip()}'")
        for desc, values in readings[0]:
            if desc.jumps:
                raise error(source.where, f"'{desc.name}' jumps, which the code here may not")
            operands: list[Value] = []
            for operand, value in zip(desc.operands, values, strict=False):
                name = name_of(value)
                hole = hole_for(target_info, desc, operand, name)
                operands.append(hole if name else value)
                read = operand.index not in desc.defs or operand.index in desc.tied
                if name and read and name not in written:
                    if name not in inputs:
                        raise error(source.where, f"${name} has no value{suggest(name, inputs)}")
                    snippet.inputs[name] = 0 if hole.registers is None else hole.registers.bits
            for hole in [one for one in operands if isinstance(one, Hole)]:
                if operands.index(hole) in desc.defs:
                    if "stack" in inputs:
                        raise error(source.where, "a prologue names the registers that it writes")
                    written.add(hole.name)
                    snippet.result = hole.registers if hole.name == RESULT else snippet.result
            snippet.lines.append((desc, operands))
            target_info.unselected[desc.name] = ""
    return snippet
