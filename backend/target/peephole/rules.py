"""Peepholes in the form in which they are kept with a `TargetInfo`.

A rule of the target file becomes one `Peephole` for each row of its `for` and each way of reading
its lines. Every operand is a slot in one list of values: literals are there from the start,
matching fills in the variables, and computed operands and scratch registers come last.
"""

from __future__ import annotations

from typing import Final

from isa.expr import Expr
from isa.model import Instruction, Register, Value
from isa.source import Location

# What a condition can ask about registers.
DEAD: Final = 0
SAME: Final = 1
OVERLAP: Final = 2

UNBOUND: Final = Register("unbound", -1)  # never pickled: `Peephole.literals` is


class Line:
    """One instruction of a pattern or a replacement, with a slot for each operand."""

    def __init__(self, desc: Instruction | None = None, slots: list[int] | None = None) -> None:
        self.desc = desc or Instruction()
        self.slots = slots or []


class Question:
    def __init__(self, kind: int = DEAD, first: int = 0, second: int = 0) -> None:
        self.kind = kind
        self.first = first  # slots
        self.second = second


class Peephole:
    """In its expressions, VAR number n is the number in slot n, and -1 - n answers question n."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.where = Location()
        self.match: list[Line] = []
        self.replace: list[Line] = []
        self.condition: Expr | None = None
        self.questions: list[Question] = []
        self.names: list[str] = []  # of each slot; empty where it has none
        self.widths: list[int] = []  # of each slot that holds a number, and 0 for a register
        self.literals: list[tuple[int, Value]] = []
        self.numbers: list[int] = []  # the slots that expressions read, which take no symbol
        self.computed: list[tuple[int, Expr]] = []
        self.scratch: list[tuple[int, list[Register]]] = []  # with those that it could be


class RuleSet:
    def __init__(self, peepholes: list[Peephole] | None = None) -> None:
        self.by_opcode: dict[Instruction, list[Peephole]] = {}  # of the first line, in file order
        self.longest = 0
        # For the first of two instructions that some rule makes fewer: what the second may be.
        self.partners: dict[Instruction, list[Instruction]] = {}
        for peephole in peepholes or []:
            match = peephole.match
            self.by_opcode.setdefault(match[0].desc, []).append(peephole)
            self.longest = max(self.longest, len(match))
            if len(match) == 2 and len(peephole.replace) < 2:
                partners = self.partners.setdefault(match[0].desc, [])
                if match[1].desc not in partners:
                    partners.append(match[1].desc)
