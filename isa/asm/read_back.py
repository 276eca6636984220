"""Tell whether the assembler reads a statement as the instruction that it was printed for.

It may choose another instruction that does the same, such as a shorter encoding.
"""

from __future__ import annotations

from typing import Final

from isa.asm.operands import STRICT, Written, formula_tree
from isa.asm.syntax import Parser, Reading, same_value
from isa.asm.tokens import Lexer
from isa.expr import Expr, evaluate, leaves, ops
from isa.model import Immediate, Instruction, Register, Target, Value, legality
from isa.source import InputError, Location

# What symbols are taken to be. Between them, each bit of an address has both values.
_ADDRESSES: Final = [0x5A3C96E15A3C691E, 0x25C3691EA5C396E1, 0x7FFFFFFFFFFFFFF0]
_HERE: Final = 0x1230


class Verdict:
    def __init__(self, fault: str, general: bool = False) -> None:
        self.fault = fault  # empty if the statement reads back
        self.general = general  # so does any whose operands have the same shapes


class ReadBack:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._parser = Parser(target)
        self._lexer = Lexer(target.comment)
        self._lexer.separates = target.dialect.semicolons

    def judge(self, text: str, instr: Instruction, values: list[Value]) -> Verdict:
        parser = self._parser
        sentences = self._lexer.sentences(Location("", 0, 0, text))
        self._lexer.open_comment = None
        if len(sentences) != 1:
            return Verdict("is not one statement")
        parser.operands.fickle = False
        try:
            readings = parser.readings(sentences[0], STRICT)
        except InputError as failure:
            return Verdict(f"does not assemble: {failure.diagnostics[0].message}")
        general = not parser.operands.fickle
        chosen = readings[0]
        for reading in readings:
            if parser.is_legal(reading):
                chosen = reading
                break
            general = general and _is_never_legal(reading)
        if len(chosen) != 1:
            return Verdict(f"is read as {len(chosen)} instructions")
        other, read = chosen[0]
        if other is instr and self._same_operands(instr, values, read):
            return Verdict("", general)
        if self._same_meaning(instr, values, other, read):
            return Verdict("")
        if other is instr:
            return Verdict("is read with other operands")
        return Verdict(f"is read as '{other.name}' ({other.where}), which does something else")

    def _same_operands(self, instr: Instruction, values: list[Value], read: list[Value]) -> bool:
        for operand in instr.operands:
            ours, theirs = values[operand.index], read[operand.index]
            if same_value(ours, theirs):
                continue
            if not isinstance(ours, Immediate) or not isinstance(theirs, Immediate):
                return False
            for address in _ADDRESSES:
                apart = self._number(ours, address) - self._number(theirs, address)
                if apart & ops.mask(min(operand.width, self.target.address_bits)):
                    return False
        return True

    def _same_meaning(
        self, instr: Instruction, values: list[Value], other: Instruction, read: list[Value]
    ) -> bool:
        from isa.model.equivalence import same_meaning

        symbolic = any(isinstance(value, Immediate) and value.symbol != "" for value in values)
        for address in _ADDRESSES if symbolic else [0]:
            ours = self._plain(values[: len(instr.operands)], address)
            theirs = self._plain(read, address)
            if not same_meaning(self.target, [(instr, ours)], [(other, theirs)], _HERE):
                return False
        return True

    def _plain(self, values: list[Value], address: int) -> list[Value]:
        return [
            Immediate(self._number(value, address)) if isinstance(value, Immediate) else value
            for value in values
        ]

    def _number(self, value: Immediate, address: int) -> int:
        """An operand's value, with its symbol near an address."""
        word = self.target.address_bits
        number = address + sum(value.symbol.encode(errors="replace")) if value.symbol else 0
        tree: Expr | None = None
        if isinstance(value, Written) and value.formula is not None:
            tree = formula_tree(value.formula, word)
        else:
            number += value.value
            tree = None if value.operator is None else value.operator.value
        if tree is None:
            return ops.signed(number, word) if value.symbol else number
        known = {it: number & ops.mask(word) if it.op == ops.VAR else _HERE for it in leaves(tree)}
        return ops.signed(evaluate(tree, known), word)


def _is_never_legal(reading: Reading) -> bool:
    """Whether it has a register of the wrong class, or an address where none can be."""
    for instr, values in reading:
        for operand in instr.operands:
            value = values[operand.index]
            if isinstance(value, Register) or (isinstance(value, Immediate) and value.symbol):
                if legality.kind_of(operand, value) is None:
                    return True
    return False
