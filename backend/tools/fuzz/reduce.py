"""Make a failing program small, by every edit after which it still fails in the same way.

The edits keep a program well defined (see `program.py`), so a smaller one shows a true fault too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from backend.tools.fuzz.program import Function, Program, Statement, walk
from backend.tools.fuzz.statements import (
    Access,
    Call,
    Compute,
    Copy,
    Floating,
    Input,
    Observe,
    Select,
)
from backend.tools.fuzz.writer import Operand, Variable

T = TypeVar("T")

_MOST_TRIALS = 1000


def reduce(program: Program, fails: Callable[[str], bool]) -> None:
    """Edit a program in place. `fails` is asked about its text."""
    _Reducer(program, fails).run()


class _Reducer:
    def __init__(self, program: Program, fails: Callable[[str], bool]) -> None:
        self.program = program
        self.fails = fails
        self.text = program.text()
        self.answers = {self.text: True}

    def run(self) -> None:
        before = ""
        while before != self.text:
            before = self.text
            for function in self.program.functions:
                self._shorten(function.body)
            for function in self.program.functions:
                self._simplify(function)

    def _holds(self) -> bool:
        """Whether to keep the edit that was just made. The text never grows, so reducing ends."""
        text = self.program.text()
        if text.count("\n") > self.text.count("\n"):
            return False
        if text not in self.answers:
            self.answers[text] = len(self.answers) < _MOST_TRIALS and self.fails(text)
        if self.answers[text]:
            self.text = text
        return self.answers[text]

    def _splice(self, items: list[T], start: int, end: int, new: list[T]) -> bool:
        old = items[:]
        items[start:end] = new
        if self._holds():
            return True
        items[:] = old
        return False

    def _set(self, owner: object, name: str, value: object) -> bool:
        old = getattr(owner, name)
        setattr(owner, name, value)
        if self._holds():
            return True
        setattr(owner, name, old)
        return False

    def _thin(self, items: list[T]) -> None:
        """Drop ever shorter runs, the last first: nothing earlier depends on those."""
        size = len(items)
        while size:
            for end in range(len(items), 0, -size):
                self._splice(items, max(end - size, 0), end, [])
            size = min(size // 2, len(items))

    def _shorten(self, body: list[Statement]) -> None:
        self._thin(body)
        for at in reversed(range(len(body))):
            statement = body[at]
            for inner in statement.bodies:
                self._shorten(inner)
            for simpler in _replacements(statement):
                if self._splice(body, at, at + 1, simpler):
                    break

    def _simplify(self, function: Function) -> None:
        self._thin(function.unnamed)
        self._thin(function.parameters)
        self._set(function, "returned", 0)
        statements = list(walk(function.body))
        if not any(isinstance(one, Call) and one.callee is function for one in statements):
            self._set(function, "recursive", False)
        for statement in statements:
            if isinstance(statement, Access):
                for name, plain in (("hidden", False), ("count", 1)):
                    self._set(statement, name, plain)
            elif isinstance(statement, Call):
                self._set(statement, "indirect", False)
            if not isinstance(statement, Observe):
                for at, operand in enumerate(statement.operands):
                    if isinstance(operand, Variable):
                        self._splice(statement.operands, at, at + 1, list[Operand]([1]))


def _replacements(statement: Statement) -> list[list[Statement]]:
    """One of its bodies, a copy of one of its operands, or any value that is not a constant."""
    simpler = [body for body in statement.bodies if body]
    if isinstance(statement, Compute | Select):
        simpler += [
            [Copy(width=statement.width, operands=[operand], result=statement.result)]
            for operand in statement.operands
            if isinstance(operand, Variable)
        ]
    if isinstance(statement, Access | Call | Floating) and statement.result is not None:
        result = statement.result
        simpler.append([Input(width=result.width, value=result.initial, result=result)])
    return simpler
