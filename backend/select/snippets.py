"""Select the instructions that a description gives for an intrinsic."""

from __future__ import annotations

from backend import mir
from backend.ir import Node
from backend.mir import MachineInstr
from backend.select.builder import MachineBuilder
from backend.select.divergence import KEEP
from backend.target.lemmas import holds
from backend.target.pattern import taking
from backend.target.snippets import ARGUMENTS, RESULT, Hole, Snippet
from isa.expr import ops
from isa.model import Immediate, Operand, Register, RegisterClass, Value
from isa.source import error


def emit_intrinsic(out: MachineBuilder, node: Node) -> None:
    if node.name == KEEP:
        copy = mir.pseudo(mir.COPY, [out.result(node), out.value(node.args[0])])
        out.add(copy).flags = mir.VOLATILE
        return
    snippet = out.target_info.snippets.get(node.name)
    if snippet is None:
        raise out.target_info.lacks(f"no intrinsic '{node.name}'", out.where())
    written = emit_snippet(out, snippet, node.args)
    if node.width:
        out.copy(out.result(node), written[RESULT])


def emit_snippet(out: MachineBuilder, snippet: Snippet, args: list[Node]) -> dict[str, Register]:
    """Gives the last register of each name that was written. Every instruction is volatile, since
    its result may depend on which lanes run it."""
    written: dict[str, Register] = {}
    for desc, operands in snippet.lines:
        values: list[Value] = operands + [operands[position] for position in desc.tied]
        for position, hole in enumerate(values):
            if isinstance(hole, Hole) and position not in desc.defs:
                if hole.registers is None:
                    values[position] = _constant(out, desc.operands[position], hole, args)
                elif hole.name in written:
                    values[position] = out.fit(written[hole.name], hole.registers, False)
                else:
                    values[position] = _input(out, hole, hole.registers, args)
        for position in desc.defs:
            hole = values[position]
            if isinstance(hole, Hole) and hole.registers is not None:
                result = out.function.virtual(out.narrowest(hole.registers))
                values[position] = written[hole.name] = result
        out.add(MachineInstr(desc, values)).flags = mir.VOLATILE
    return written


def _constant(out: MachineBuilder, operand: Operand, hole: Hole, args: list[Node]) -> Immediate:
    node = out.cover.current(args[ARGUMENTS.index(hole.name)])
    number = ops.signed(node.value, operand.width)
    if node.op != ops.CONST or taking(operand, number) is None:
        raise error(out.where(), f"this argument does not fit the operand '{operand.name}'")
    return Immediate(number)


def _input(out: MachineBuilder, hole: Hole, registers: RegisterClass, args: list[Node]) -> Register:
    out.scalar = registers.uniform
    if not hole.parts:
        return out.value_in(args[ARGUMENTS.index(hole.name)], registers, False)
    words: list[Value] = []
    for name in hole.parts:
        value = out.in_own_unit(out.value(args[ARGUMENTS.index(name)]))
        halves = out.target_info.word_class()
        for part in range(0 if holds(halves, value) else value.bits // halves.bits):
            words.append(out.function.virtual(halves))
            out.add(mir.pseudo(mir.PART, [words[-1], value, Immediate(part)]))
        words += [value] if holds(halves, value) else []
    whole = out.function.virtual(registers)
    out.add(mir.pseudo(mir.GATHER, [whole, *words]))
    return whole
