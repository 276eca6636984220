"""Carry chains: arithmetic on several words, by one instruction for each, joined by the flags."""

from __future__ import annotations

from backend.target.pattern import Leaf, Pattern, Step
from isa.model import Operator, RegisterClass


class ChainStep:
    """An instruction for one word. Slot 0 is its result, and slots 1 and 2 are its inputs."""

    def __init__(self, step: Step | None = None, first: Leaf | None = None) -> None:
        self.step = step or Step()
        self.first = first or Leaf()
        self.second: Leaf | None = None  # a register or an immediate
        self.result: RegisterClass | None = None
        self.cost = 0


class CarryChain:
    """Any one of `starts`, and then any of `links` for each further word. Cheapest first."""

    def __init__(self) -> None:
        self.starts: list[ChainStep] = []
        self.links: list[ChainStep] = []
        self.fill: ChainStep | None = None  # of a left shift: a word of copies of the carry
        self.tests: dict[int, int] = {}  # of a comparison: by operation, the test that tells it


class Chains:
    def __init__(self) -> None:
        # By ADD and SUB, by the three shifts, which go one place, and by ULT for comparisons.
        self.by_operation: dict[int, CarryChain] = {}
        # For each word of an address, low first: what gives it, and that of the negated address.
        self.address_words: list[Operator] = []
        self.negated_words: list[Operator] = []
        self.constants = RegisterClass()  # the words that take any constant in one instruction
        self.seed = Pattern()  # that instruction
