"""Make selection patterns of those that the description spells out.

Requires that each is proved. One that selection could not use safely is left out, and its reason
is kept for `check`.
"""

from __future__ import annotations

import itertools

from backend import ir, solver
from backend.derive.forms import data_class
from backend.derive.lemmas import overwrites_kept
from backend.derive.normal import Normaliser, Unmatchable
from backend.derive.requirements import Requirements, allocatable
from backend.rules.pattern_text import PatternText, name_of
from backend.select import scores
from backend.target.pattern import (
    IMMEDIATE,
    MOST_LEAVES,
    REGISTER,
    Leaf,
    Pattern,
    Step,
    cost_of,
)
from backend.target.target_info import TargetInfo
from isa.expr import TRUE, Expr, binary, const, leaves, ops, resize, substitute, var
from isa.model import Instruction, Kind, Operand, Register, RegisterClass, Value


def explicit_patterns(requirements: Requirements, texts: list[PatternText]) -> list[Pattern]:
    target_info, found = requirements.target_info, []
    for text in texts:
        target_info.attributes |= {f'"{one.partition("=")[0]}"' for one in text.given if "=" in one}
        try:
            found.append(_ExplicitPattern(requirements, text).build())
        except Unmatchable as reason:
            target_info.unused_patterns[text.rule.name] = str(reason)
        else:
            target_info.unselected.update({desc.name: "" for desc, _ in text.lines})
    return found


def drop_fragile_patterns(target_info: TargetInfo) -> None:
    """Where spills and copies change the flags, the allocator takes a setter and the readers just
    after it for one instruction. Flags can go no further, and no register can go with them."""
    for table in [*target_info.patterns, target_info.builders]:
        for pattern in table.copy():
            if pattern.rule is not None and not _keeps_flags(pattern.steps):
                table.remove(pattern)
                target_info.unused_patterns[pattern.rule.name] = (
                    "a spill or a copy could change the flags between its instructions"
                )


def _keeps_flags(steps: list[Step]) -> bool:
    results: set[int] = set()  # the slots written in the group so far
    for before, step in itertools.pairwise(steps):
        results |= {before.slots[position] for position in before.desc.defs} - {-1}
        if not step.desc.reads:
            results = set()
        elif not set(step.desc.reads) <= set(before.desc.writes) or results & set(step.slots):
            return False
    return True


def _any_number(width: int) -> Operand:
    operand = Operand("", 0, width)
    operand.kinds = [Kind()]
    operand.kinds[0].high = ops.mask(width)
    return operand


def _tree(target_info: TargetInfo, text: PatternText) -> Expr:
    """The left side as lowered IR. That tests words, so a tested variable becomes one."""
    left, word = text.left, target_info.target.word
    words = {
        leaf: var(leaf.value, word, leaf.name)
        for leaf in left.leaves
        if leaf.width == 1 and leaf.value not in left.constants
    }
    tests = {leaf: binary(ops.NE, wide, const(0, word)) for leaf, wide in words.items()}
    if words:
        claim = text.equation({wide.name: wide for wide in words.values()})
        verdict = solver.prove_equal(substitute(claim.lhs, tests), claim.rhs, claim.condition)
        if verdict.status != solver.PROVED:
            raise Unmatchable("it needs 0 or 1 in a register; match the comparison too")
    lhs = resize(substitute(left.lhs, tests), text.width)
    tree = Normaliser(target_info.costs.widths, []).value(lhs)
    if not tree.args or len({leaf.value for leaf in leaves(tree)}) < left.variables:
        raise Unmatchable("the IR has a simpler form of its left side")
    if left.variables > MOST_LEAVES:
        raise Unmatchable(f"it has more than {MOST_LEAVES} variables")
    return tree


class _ExplicitPattern:
    """Each value that is written gets a slot of its own, so that the code is in SSA form."""

    def __init__(self, requirements: Requirements, text: PatternText) -> None:
        self.target_info = requirements.target_info
        self.requirements = requirements
        self.text = text
        tree = _tree(self.target_info, text)
        variables = sorted(leaves(tree), key=lambda leaf: leaf.value)
        self.pattern = Pattern(substitute(tree, {v: var(v.value, v.width) for v in variables}))
        self.pattern.rule, self.pattern.given = text.rule, text.given
        self.pattern.cost = -scores.INVITED if set(text.given) - {ir.ANY_NAN} else 0
        self.slots: dict[str, int] = {}
        self.names: dict[int, str] = {}
        self.places: dict[int, list[tuple[Instruction, Operand]]] = {}  # of each register's slot
        for variable in variables:
            constant = variable.value in text.left.constants
            leaf = Leaf(IMMEDIATE if constant else REGISTER, variable.width)
            leaf.slots = [self._slot(text.left.leaves[variable.value].name)]
            self.pattern.leaves.append(leaf)

    def _slot(self, name: str, result: bool = False) -> int:
        slot = 0 if result else self.pattern.slot_count
        self.pattern.slot_count += not result
        self.slots[name], self.names[slot] = slot, name
        return slot

    def build(self) -> Pattern:
        pattern, lines = self.pattern, self.text.lines
        last = max(n for n, (d, v) in enumerate(lines) for p in d.defs if name_of(v[p]) == "out")
        for number, (desc, values) in enumerate(lines):
            self._check(desc, values)
            pattern.steps.append(self._step(desc, values, number == last))
            pattern.cost += cost_of(desc)
        self._choose_classes()
        self._constrain()
        return pattern

    def _check(self, desc: Instruction, values: list[Value]) -> None:
        abi = self.target_info.abi
        fixed = {n: value for n, value in enumerate(values) if isinstance(value, Register)}
        if abi.stack in desc.writes or self.target_info.frame in desc.writes:
            raise Unmatchable(f"'{desc.name}' moves the stack pointer or the frame pointer")
        written = [fixed[n] for n in desc.defs if n in fixed and fixed[n].constant is None]
        if abi.stack in written or overwrites_kept(self.target_info, written):
            raise Unmatchable(f"'{desc.name}' writes a reserved register")
        if not fixed.keys().isdisjoint(desc.tied):
            raise Unmatchable(f"'{desc.name}' reads and writes a hard-wired register")
        unmet = self.requirements.unmet(desc, fixed)
        if unmet:
            raise Unmatchable(f"'{desc.name}' requires that {unmet}, which allocation may not meet")

    def _step(self, desc: Instruction, values: list[Value], last: bool) -> Step:
        step, before = Step(desc), dict(self.slots)
        for operand, value in zip(desc.operands, values, strict=False):
            name = name_of(value)
            if not name:
                step.add(-1, value)
            elif name in self.text.constants:
                step.add(self._number(operand, value))
            else:
                written = operand.index in desc.defs
                step.add(self._slot(name, last and name == "out") if written else before[name])
                self.places.setdefault(step.slots[-1], []).append((desc, operand))
        for position in desc.tied:
            slot = before[name_of(values[position])]
            step.add(slot)
            self.places.setdefault(slot, []).append((desc, desc.operands[position]))
            if 0 < slot <= len(self.pattern.leaves):
                self.pattern.leaves[slot - 1].tied = True
        return step

    def _number(self, operand: Operand, value: Value) -> int:
        """A constant fills its first place as a leaf. Any other is computed from it."""
        pattern, slot = self.pattern, self.slots.get(name_of(value))
        if slot is not None:
            leaf = pattern.leaves[slot - 1]
            if not leaf.operands and operand.width == leaf.width:
                leaf.operands.append(operand)
            if leaf.operands and leaf.operands[0].kinds == operand.kinds:
                return slot
        formula = self.text.number(operand, value)
        assert formula is not None
        pattern.computed.append((pattern.slot_count, formula, operand))
        pattern.slot_count += 1
        return pattern.slot_count - 1

    def _choose_classes(self) -> None:
        target_info, pattern = self.target_info, self.pattern
        pattern.registers = self._class_of(0, self.text.width)
        for leaf in pattern.leaves:
            if leaf.kind == REGISTER and leaf.slots[0] not in self.places:
                leaf.registers = target_info.data[leaf.width]
            elif leaf.kind == REGISTER:
                leaf.registers = self._class_of(leaf.slots[0], leaf.width)
                pattern.cost += scores.LIKELY_COPY * (leaf.registers.bits > leaf.width)
        for slot in self.places:
            if slot > len(pattern.leaves):
                pattern.temporaries.append((slot, self._class_of(slot, 0)))

    def _class_of(self, slot: int, width: int) -> RegisterClass:
        """One that suits every place of a register. With a `width`, it holds a value of the IR."""
        target_info, places, name = self.target_info, self.places[slot], self.names[slot]
        usual = [
            data_class(target_info, operand, operand.index not in desc.defs and not desc.per_lane)
            for desc, operand in places
        ]
        if width and not all(one and one.bits in (width, 2 * width) for one in usual):
            raise Unmatchable(f"no value of {width} bits lives where ${name} is")
        others = sorted(target_info.target.classes, key=lambda one: -len(one.registers))
        needed = max(self._alongside(desc, operand) for desc, operand in places)
        for registers in [*filter(None, usual), *places[0][1].classes, *others]:
            if all(any(registers.within >> c.index & 1 for c in o.classes) for _, o in places):
                if len(allocatable(target_info, registers)) >= needed:
                    return registers
        raise Unmatchable(f"no class of free registers suits all the places of ${name}")

    def _alongside(self, desc: Instruction, operand: Operand) -> int:
        """How many registers of an operand's classes its instruction needs at once."""
        alike = [one.index for one in desc.operands if one.classes == operand.classes]
        read = sum(position in desc.uses + desc.tied for position in alike)
        return len(alike) if desc.distinct else max(read, len(set(alike) & set(desc.defs)))

    def _constrain(self) -> None:
        pattern = self.pattern
        unplaced = [one for one in pattern.leaves if one.kind == IMMEDIATE and not one.operands]
        for leaf in unplaced:
            leaf.operands.append(_any_number(leaf.width))
        descs = [step.desc for step in pattern.steps]
        shares = any(k.shared for desc in descs for one in desc.operands for k in one.kinds)
        if shares or any(desc.requirements or desc.budgets for desc in descs):
            pattern.stand_in(self.target_info.target)
        if pattern.computed or unplaced or pattern.stand_ins:
            pattern.condition = TRUE
        pattern.condition = self.text.left.condition or pattern.condition
