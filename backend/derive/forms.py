"""The ways to use one instruction, and the pattern that each makes.

A *form* settles what each operand is: a register, an immediate, or something fixed such as the
zero register or the constant 1. Fixing operands is how `sltiu x, 1` turns out to be `x == 0`.
"""

from __future__ import annotations

import itertools

from backend.derive.normal import FORMULA, Unmatchable, formula_operands
from backend.target.equivalents import output_modifiers
from backend.target.pattern import (
    CONDITION,
    IMMEDIATE,
    MOST_LEAVES,
    REGISTER,
    UNIT,
    Leaf,
    Pattern,
    Step,
    cost_of,
    taking,
)
from backend.target.target_info import TargetInfo
from isa.expr import Expr, const, evaluate, leaves, ops, substitute, var, walk_all
from isa.model import (
    SET,
    Immediate,
    Instruction,
    Operand,
    Register,
    RegisterClass,
    Statement,
    Value,
)
from isa.model.effects import specialise

_TEMPORARY = 1  # a register that is spoiled only breaks a tie
TEST = 1000  # the number of the VAR that stands for a test of the flags
_MOST_FIELDS = 8  # of a status register
_LARGEST_TABLE = 4096


def variable(operand: Operand) -> Expr:
    return var(operand.index, operand.width, operand.name)


class Form:
    def __init__(self, desc: Instruction, immediates: list[int]) -> None:
        self.desc = desc
        self.immediates = immediates  # positions of the operands used as such
        self.fixed: dict[int, Value] = {}
        self.same: dict[int, int] = {}  # an input that repeats another
        self.settled: list[int] = []  # those fixed in every form, as they only choose among flags
        self.statements = desc.statements

    def special(self) -> bool:
        return len(self.fixed) > len(self.settled) or bool(self.same)

    def constants(self) -> list[Expr]:
        return [variable(self.desc.operands[position]) for position in self.immediates]

    def inputs(self) -> list[int]:
        """The register operands that are still free, and read."""
        taken = {*self.immediates, *self.fixed, *self.same}
        return sorted(p for p in self.desc.uses + self.desc.tied if p not in taken)

    def narrowed(self, position: int, meaning: Expr, value: Value | None) -> Form:
        """With an operand fixed at a value, or else repeating the operand `meaning`."""
        form = Form(self.desc, [p for p in self.immediates if p != position])
        form.fixed, form.same, form.settled = dict(self.fixed), dict(self.same), self.settled
        if value is None:
            form.same[position] = meaning.value
        else:
            form.fixed[position] = value
        bindings = {variable(self.desc.operands[position]): meaning}
        form.statements = [
            Statement(s.kind, s.dest, [substitute(arg, bindings) for arg in s.args], s.guard)
            for s in self.statements
        ]
        return form

    def bound(self, position: int, register: Register) -> Form:
        """With an operand, which may be a result, fixed at a register."""
        name = Expr(ops.REG, register.bits, [], register.index)
        form, old = self.narrowed(position, name, register), variable(self.desc.operands[position])
        for statement in form.statements:
            statement.dest = name if statement.dest == old else statement.dest
        if register.constant is not None:
            form.statements = [one for one in form.statements if one.dest != name]
        return form

    def step(self, named: dict[int, int]) -> Step:
        """Input and immediate `p` is slot `1 + p`; `named` overrides that, and places results."""
        step, desc = Step(self.desc), self.desc
        for position in range(len(desc.operands)):
            original = self.same.get(position, position)
            if original in self.fixed:
                step.add(-1, self.fixed[original])
            else:
                step.add(named.get(position, 1 + original))
        for position in desc.tied:
            step.add(-1 if position in self.fixed else 1 + position, self.fixed.get(position))
        return step


def plain_forms(desc: Instruction) -> list[Form]:
    """With registers wherever they may go, then with an immediate in one such place."""
    only = [operand.index for operand in desc.operands if not operand.classes]
    either = [o.index for o in desc.operands if o.classes and o.immediate and o.index in desc.uses]
    return [Form(desc, only), *(Form(desc, sorted([*only, position])) for position in either)]


def special_forms(target_info: TargetInfo, form: Form) -> list[Form]:
    operands, found = form.desc.operands, []
    for position in form.immediates:
        operand = operands[position]
        for number in (0, 1, -1):
            if taking(operand, number) is not None:
                found.append(
                    form.narrowed(position, const(number, operand.width), Immediate(number))
                )
    inputs = form.inputs()
    for position in inputs:
        operand = operands[position]
        if position in form.desc.tied:
            continue
        for number, register in target_info.hard_wired.items():
            if any(register.index in registers.codes for registers in operand.classes):
                found.append(form.narrowed(position, const(number, operand.width), register))
        for other in inputs:
            earlier = other < position or other in form.desc.tied
            if earlier and operands[other].classes[0] in operand.classes:
                found.append(form.narrowed(position, variable(operands[other]), None))
    return found


def data_class(
    target_info: TargetInfo, operand: Operand, uniform: bool = False
) -> RegisterClass | None:
    """The class through which an operand takes ordinary values, if it does."""
    for bank in (
        (target_info.uniform, target_info.data)
        if uniform
        else (target_info.data, target_info.uniform)
    ):
        home = bank.get(operand.width)
        for registers in operand.classes:
            if home is not None and not home.codes.keys().isdisjoint(registers.codes):
                return registers
    for other in target_info.banks:
        for registers in operand.classes:
            if not other.codes.keys().isdisjoint(registers.codes):
                return registers
    return None


def copy_cost(target_info: TargetInfo, registers: RegisterClass | None) -> int:
    """Of moving a value between a class and the one that values usually live in."""
    return 0 if target_info.bank_of(registers) is None else UNIT


def settled(target_info: TargetInfo, form: Form) -> Form:
    """An immediate that only chooses a field of a status register is always the first that it can
    be. One field is enough, since each comparison is tested at once."""
    desc = form.desc
    status = [r for r in desc.reads + desc.writes if r.index in target_info.status_bits]
    for position in form.immediates if status else []:
        operand, name = desc.operands[position], variable(desc.operands[position])
        values = immediate_values(operand)
        counts = [
            part.args[1]
            for statement in desc.statements
            for part in walk_all(statement.args)
            if ops.is_shift(part.op) and name in leaves(part.args[1])
            if desc.jumps or (statement.dest is not None and statement.dest.op == ops.REG)
        ]
        if counts and 0 < len(values) <= _MOST_FIELDS and not desc.defs:
            if desc.name not in target_info.macros:  # those are known by their identity
                exact = specialise(target_info.target, desc, position, values[0])
                form = Form(exact, form.immediates)
            form = form.narrowed(position, const(values[0], operand.width), Immediate(values[0]))
            form.settled = [position]
            return form
    return form


def unmodified(form: Form) -> Form:
    """With its output modifiers left out. `fold` puts them in."""
    for position, number in output_modifiers(form.desc).items():
        width = form.desc.operands[position].width
        form = form.narrowed(position, const(number, width), Immediate(number))
        form.settled = [*form.settled, position]
    return form


def results(form: Form) -> list[Statement]:
    return [statement for statement in form.statements if statement.kind == SET]


class PatternBuilder:
    """Turns a normalised tree of one form's operands into a pattern."""

    def __init__(self, target_info: TargetInfo, form: Form, result: Expr | None) -> None:
        self.target_info = target_info
        self.form = form
        self.result = result
        self.pattern = Pattern()
        self.numbers: dict[Expr, int] = {}
        self.carrier = -1  # the operand that a test reads, if it is not in the flags
        self.label = -1
        self.uniform = not form.desc.per_lane

    def build(self, tree: Expr, test: int = -1) -> Pattern:
        pattern, form, desc = self.pattern, self.form, self.form.desc
        pattern.tree = self.abstract(tree, test)
        pattern.space = desc.spaces[0].index if desc.spaces else 0
        if len(pattern.leaves) > MOST_LEAVES:
            raise Unmatchable("it takes its operands apart in too many ways")
        count = len(desc.operands)
        pattern.slot_count, pattern.cost = 1 + 2 * count, cost_of(desc)
        filled = {slot - 1 for leaf in pattern.leaves for slot in leaf.slots} | {self.label}
        if not filled.issuperset(form.inputs() + form.immediates):
            raise Unmatchable("an operand does not reach its result")
        named = {self.label: 0}
        for position in desc.defs:
            operand = desc.operands[position]
            registers = data_class(self.target_info, operand) or operand.classes[0]
            if variable(operand) == self.result:
                named[position], pattern.registers = 0, registers
            else:
                named[position] = 1 + count + position
                pattern.temporaries.append((named[position], registers))
                pattern.cost += _TEMPORARY
        if self.result is not None and self.result.op == ops.REG:
            pattern.pinned = self.target_info.target.registers[self.result.value]
        computed = any(leaf.formula is not None for leaf in pattern.leaves)
        pattern.cost += bool(desc.writes) + (
            2 * computed if not tree.args or tree.op == FORMULA else 0
        )
        pattern.cost += form.special() + copy_cost(self.target_info, pattern.registers)
        for leaf in pattern.leaves:  # it may well be made in that bank, and need no copy
            pattern.cost += copy_cost(self.target_info, leaf.registers) // 2
        pattern.steps = [form.step(named)]
        return pattern

    def abstract(self, tree: Expr, test: int = -1) -> Expr:
        """The tree with a numbered VAR for each leaf."""
        if tree.op == ops.CONST:
            return tree
        if tree.args and tree.op != FORMULA:
            args = [self.abstract(arg, test) for arg in tree.args]
            return Expr(tree.op, tree.width, args, tree.value)
        if tree not in self.numbers:
            self.numbers[tree] = len(self.pattern.leaves)
            self.pattern.leaves.append(self._leaf(tree, test))
        return var(self.numbers[tree], tree.width)

    def _leaf(self, tree: Expr, test: int) -> Leaf:
        desc = self.form.desc
        if tree.op == FORMULA:
            return immediate_leaf(desc, tree.args[0])
        leaf = Leaf(REGISTER, tree.width)
        if tree.op == ops.REG:
            leaf.pinned = self.target_info.target.registers[tree.value]
        elif tree.value == TEST:
            leaf.kind, leaf.test = CONDITION, test
            if self.carrier >= 0:
                leaf.slots, leaf.registers = (
                    [1 + self.carrier],
                    desc.operands[self.carrier].classes[0],
                )
        else:
            leaf.slots, leaf.tied = [1 + tree.value], tree.value in desc.tied
            leaf.registers = data_class(self.target_info, desc.operands[tree.value], self.uniform)
            if leaf.registers is None:
                raise Unmatchable(f"no value of C lives in '{desc.operands[tree.value].type_name}'")
        return leaf


def immediate_leaf(desc: Instruction, formula: Expr) -> Leaf:
    leaf = Leaf(IMMEDIATE, formula.width)
    variables = formula_operands(formula)
    leaf.operands = [desc.operands[one.value] for one in variables]
    leaf.slots = [1 + one.value for one in variables]
    if not formula.args:
        return leaf
    renamed = [var(number, one.width) for number, one in enumerate(variables)]
    leaf.formula = substitute(formula, dict(zip(variables, renamed, strict=True)))
    ranges = [immediate_values(operand) for operand in leaf.operands]
    size = 1
    for values in ranges:
        size *= len(values) or _LARGEST_TABLE + 1
    if size > (_LARGEST_TABLE if len(ranges) > 1 else 64):
        if len(ranges) > 1:
            raise Unmatchable("two wide immediates make one constant")
        return leaf
    leaf.table = {}
    for numbers in itertools.product(*ranges):
        known = {one: n & ops.mask(one.width) for one, n in zip(renamed, numbers, strict=True)}
        leaf.table.setdefault(evaluate(leaf.formula, known), list(numbers))
    return leaf


def immediate_values(operand: Operand) -> list[int]:
    """All that an immediate operand can be, or nothing if that is too many."""
    found: list[int] = []
    for kind in operand.kinds:
        if kind.table is not None:
            found += [ops.signed(value, operand.width) for value in kind.table]
        elif kind.registers is None:
            if kind.relative or kind.high - kind.low > _LARGEST_TABLE * kind.align:
                return []
            found += range(kind.low + -kind.low % kind.align, kind.high + 1, kind.align)
    return found


def signature(pattern: Pattern, tree: Expr) -> tuple[object, ...]:
    """Equal for patterns that match the same nodes and constrain them alike."""
    order: list[int] = []

    def rename(part: Expr) -> Expr:
        if part.op != ops.VAR:
            return Expr(part.op, part.width, [rename(arg) for arg in part.args], part.value)
        if part.value not in order:
            order.append(part.value)
        return var(order.index(part.value), part.width)

    shape = rename(tree)
    taken = [pattern.leaves[number] for number in order]
    return (
        shape,
        _name(pattern.registers),
        _name(pattern.pinned),
        pattern.test,
        pattern.space,
        len(pattern.others),
        pattern.condition,
        tuple(pattern.given),
        *(
            (leaf.kind, leaf.tied, leaf.formula, _name(leaf.registers), _name(leaf.pinned))
            + tuple(id(operand.kinds[-1]) for operand in leaf.operands)
            for leaf in taken
        ),
    )


def _name(thing: Register | RegisterClass | None) -> str:
    return "" if thing is None else thing.name
