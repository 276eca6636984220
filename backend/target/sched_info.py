"""What the packet scheduler knows of an instruction, as plain classes that pickle quickly."""

from __future__ import annotations

from backend.target.pattern import Step
from isa.expr import Expr


class Sum:
    """`operand + (operand << operand) + immediate`, by positions; -1 for a part that it lacks."""

    def __init__(self) -> None:
        self.base = -1
        self.index = -1
        self.shift = -1
        self.offset = -1


class SchedInfo:
    """A `Step` here is another instruction, whose slots are positions in this one's `ops`."""

    def __init__(self) -> None:
        self.address: Sum | None = None  # of its one access to memory ...
        self.bytes = 0  # ... and the size of that
        self.sums: list[tuple[int, Sum]] = []  # the results that are sums with no index
        # Adding to operand `displaced` is the same as adding `sign` times that to `displacement`.
        self.displaced = -1
        self.displacement = -1
        self.sign = 1
        self.predicate = -1  # the operand on which alone it depends whether it does anything
        self.test = -1  # what it asks of that; `test ^ 1` is the opposite
        self.guard: Expr | None = None
        self.choice: list[tuple[int, int, int]] = []  # of a select: predicate, test and operand
        self.result = -1  # the operand that can be read by its distance
        self.with_new: dict[int, list[Step]] = {}  # by the mask of the operands that are read new
        self.with_test: dict[int, list[Step]] = {}  # the predicate is the slot after the operands
