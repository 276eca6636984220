"""Selection patterns: a tree of IR operations, and the instructions that compute it.

A pattern's values sit in numbered *slots*. A VAR of the tree stands for a `Leaf`, which fills
slots from the node that it matches; the steps take their operands from slots.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineInstr
from isa.expr import Expr, evaluate, ops
from isa.model import (
    Immediate,
    Instruction,
    Kind,
    Operand,
    Register,
    RegisterClass,
    Rule,
    Target,
    Value,
)
from isa.model.legality import is_legal

UNIT: Final = 32  # the cost of one instruction; each byte adds 1, to break ties
_MOST_FOR_LATENCY: Final = UNIT // 4  # a slow instruction still costs less than two quick ones

MOST_LEAVES: Final = 12

# Kinds of leaf.
REGISTER: Final = 0
IMMEDIATE: Final = 1
CONDITION: Final = 2  # a comparison, left in flags or a predicate by a pattern of its own


class Leaf:
    def __init__(self, kind: int = REGISTER, width: int = 0) -> None:
        self.kind = kind
        self.width = width
        self.slots: list[int] = []  # several for a constant made of several immediates
        self.registers: RegisterClass | None = None
        self.pinned: Register | None = None  # the one register that the instruction reads it from
        self.tied = False
        self.operands: list[Operand] = []  # of an IMMEDIATE
        self.formula: Expr | None = None  # its value, of VAR 0, 1, ...; None if just VAR 0
        self.table: dict[int, list[int]] | None = None  # the formula's inverse, where small
        self.excluded: list[int] = []  # constants for which the pattern is wrong
        self.test = -1  # of a CONDITION

    def solve(self, value: int) -> list[int] | None:
        """The immediates that give a constant."""
        if value in self.excluded:
            return None
        if self.table is not None:
            return self.table.get(value)
        operand, formula = self.operands[0], self.formula
        guess = value if formula is None else _undo(formula, value)
        guess = ops.signed(guess, operand.width)
        if taking(operand, guess) is None:
            return None
        if formula is not None:
            known = {Expr(ops.VAR, operand.width, []): guess & ops.mask(operand.width)}
            if evaluate(formula, known) != value:
                return None
        return [guess]

    def complete(self, value: int, values: list[Value]) -> list[int] | None:
        """The two immediates that give a constant, where one of them is in its slot already."""
        assert self.formula is not None
        choices: list[range] = []
        for position in range(2):
            known, kind = values[self.slots[position]], self.operands[position].kinds[0]
            if isinstance(known, Immediate):
                choices.append(range(known.value, known.value + 1))
            else:
                choices.append(
                    range(kind.low, kind.high + 1 if kind.table is None else 0, kind.align)
                )
        names = [Expr(ops.VAR, self.operands[number].width, [], number) for number in range(2)]
        for a in choices[0]:
            for b in choices[1]:
                given = {
                    names[0]: a & ops.mask(names[0].width),
                    names[1]: b & ops.mask(names[1].width),
                }
                if evaluate(self.formula, given) == value:
                    return [a, b]
        return None


def taking(operand: Operand, value: int) -> Kind | None:
    """The kind as which an operand takes a plain number."""
    for kind in operand.kinds:
        if not kind.relative and kind.fits(value, operand.width):
            return kind
    return None


def _undo(formula: Expr, value: int) -> int:
    """A guess at the variable's value; the caller checks it."""
    while formula.args:
        args, op = formula.args, formula.op
        other = args[-1].value if args[-1].op == ops.CONST else args[0].value
        if op == ops.ADD:
            value -= other
        elif op == ops.SUB:
            value = other - value
        elif op == ops.XOR:
            value ^= other
        elif op == ops.SHL:
            value = _unshift(value, formula.width, other)
        elif op == ops.MUL and other:
            value = ops.signed(value, formula.width) // other
        elif op == ops.CONCAT and args[1].op == ops.CONST:
            value >>= args[1].width
        elif op == ops.SEXT:
            value = ops.signed(value, args[0].width)
        formula = args[-1] if args[0].op == ops.CONST else args[0]
    return value


def _unshift(value: int, width: int, count: int) -> int:
    return (value & ops.mask(width)) >> count


class Step:
    """An instruction, each of whose `MachineInstr.ops` is a slot, or -1 and a fixed value."""

    def __init__(self, desc: Instruction | None = None) -> None:
        self.desc = desc or Instruction()
        self.slots: list[int] = []
        self.fixed: list[Value] = []

    def add(self, slot: int, value: Value | None = None) -> None:
        self.slots.append(slot)
        self.fixed.append(value or Value())

    def build(self, values: list[Value], line: int) -> MachineInstr:
        operands = self.fixed.copy()
        slots = self.slots
        for position, slot in enumerate(slots):
            if slot >= 0:
                operands[position] = values[slot]
        return MachineInstr(self.desc, operands, line)


class Pattern:
    """Slot 0 is the result, or a branch's destination."""

    def __init__(self, tree: Expr | None = None) -> None:
        self.tree = tree or Expr(ops.CONST, 1, [])
        self.leaves: list[Leaf] = []
        self.steps: list[Step] = []
        self.slot_count = 1
        self.space = 0  # that it accesses, if any
        self.cost = 0
        self.rule: Rule | None = None  # unless it was derived from a `does`
        self.folds = False  # it takes its sources in registers, and `fold` may do better
        self.given: list[str] = []  # what it asks of `Function.given`
        self.registers: RegisterClass | None = None  # of the result
        self.pinned: Register | None = None  # the one register that the result is left in
        self.temporaries: list[tuple[int, RegisterClass]] = []  # slots for other results
        self.others: list[tuple[int, Expr]] = []  # those of them whose trees may be wanted too
        # Of the leaves that are constants: what they must meet, and immediates made from them.
        self.condition: Expr | None = None
        self.computed: list[tuple[int, Expr, Operand]] = []
        # Where operands are legal only together: by slot, a virtual register to ask with.
        self.stand_ins: dict[int, Register] = {}
        self.target: Target | None = None
        self.inverted = False  # a branch that is taken when the tree's condition is false
        self.test = -1  # for a comparison: what then tells whether it holds
        # With a CONDITION leaf: by test, the patterns that differ from this one only in that.
        self.variants: dict[int, Pattern] | None = None

    def with_tree(self, tree: Expr) -> Pattern:
        copy = Pattern(tree)
        copy.rule, copy.given, copy.folds = self.rule, self.given, self.folds
        copy.space = self.space
        copy.leaves, copy.steps, copy.slot_count = self.leaves, self.steps, self.slot_count
        copy.cost, copy.registers, copy.pinned = self.cost, self.registers, self.pinned
        copy.temporaries, copy.others = self.temporaries, self.others
        copy.condition, copy.computed = self.condition, self.computed
        copy.stand_ins, copy.target = self.stand_ins, self.target
        copy.inverted, copy.test = self.inverted, self.test
        return copy

    def blank(self) -> list[Value]:
        return [_UNSET] * self.slot_count

    def build(self, values: list[Value], line: int = 0) -> list[MachineInstr]:
        return [step.build(values, line) for step in self.steps]

    def stand_in(self, target: Target) -> None:
        """Have `compute` ask whether the steps are legal."""
        self.target = target
        inputs = [(leaf.slots[0], leaf.registers) for leaf in self.leaves]
        for slot, registers in [(0, self.registers), *inputs, *self.temporaries]:
            if registers is not None:
                self.stand_ins[slot] = Register("", len(target.registers) + slot, registers.bits)
                self.stand_ins[slot].virtual_class = registers

    def compute(self, values: list[Value]) -> bool:
        """With the constants in their slots, test the condition and fill the computed ones."""
        known: dict[Expr, int] = {}
        for number, leaf in enumerate(self.leaves):
            if leaf.kind == IMMEDIATE:
                value = values[leaf.slots[0]]
                if not isinstance(value, Immediate) or value.symbol or value.slot >= 0:
                    return False
                known[Expr(ops.VAR, leaf.width, [], number)] = value.value & ops.mask(leaf.width)
        if self.condition is not None and not evaluate(self.condition, known):
            return False
        for slot, formula, operand in self.computed:
            result = ops.signed(evaluate(formula, known), formula.width)
            if taking(operand, result) is None:
                return False
            values[slot] = Immediate(result)
        if self.target is not None:
            trial = [self.stand_ins.get(slot, value) for slot, value in enumerate(values)]
            for step in self.steps:
                if not is_legal(self.target, step.desc, step.build(trial, 0).ops):
                    return False
        return True

    def fill(self, values: list[Value], leaf: Leaf, number: int) -> bool:
        """Put the immediates for a constant in their slots, if there are any."""
        solved = leaf.solve(number & ops.mask(leaf.width))
        if solved is None:
            return False
        if len(solved) == 2 and any(isinstance(values[slot], Immediate) for slot in leaf.slots):
            solved = leaf.complete(number & ops.mask(leaf.width), values) or solved
        for position, slot in enumerate(leaf.slots):
            earlier = values[slot]
            if isinstance(earlier, Immediate) and earlier.value != solved[position]:
                return False
            values[slot] = Immediate(solved[position])
        return True


_UNSET: Final = Value()


def cost_of(desc: Instruction) -> int:
    return UNIT + desc.size + min(desc.latency - 1, _MOST_FOR_LATENCY)
