"""Literal pools: the constants that instructions load from a place nearby."""

from __future__ import annotations

from typing import Final

from isa.asm.formula import NUMBER, SYMBOL, Formula
from isa.asm.tokens import Sentence

PREFIX: Final = ".L\0literal"


class Pool:
    """The entries that wait in one section for `.ltorg`, or for the end of the file."""

    def __init__(self) -> None:
        self.entries: dict[str, tuple[Formula, Sentence]] = {}  # by label, in order of first use
        self.shared: dict[tuple[str, int], str] = {}  # the labels of numbers and bare symbols


class Literals:
    """A statement has many readings, so an entry is only offered until one of them is taken."""

    def __init__(self) -> None:
        self.pool = Pool()  # of the current section
        self.offered: dict[str, Formula] = {}
        self._count = 0

    def offer(self, formula: Formula) -> Formula:
        """The address of an entry that holds a value."""
        label = (
            self.pool.shared.get((formula.name, formula.value), "") if _is_shared(formula) else ""
        )
        if not label:
            self._count += 1
            label = f"{PREFIX}{self._count}"
        self.offered[label] = formula
        return Formula(SYMBOL, 0, label)

    def take(self, names: list[str], sentence: Sentence) -> None:
        """Add to the pool those that are among some symbols, and withdraw all offers."""
        for label in names:
            formula = self.offered.get(label)
            if formula is not None:
                self.pool.entries.setdefault(label, (formula, sentence))
                if _is_shared(formula):
                    self.pool.shared[formula.name, formula.value] = label
        self.offered = {}


def _is_shared(formula: Formula) -> bool:
    return formula.kind == NUMBER or (formula.kind == SYMBOL and formula.value == 0)
