"""Make patterns of every instruction that computes a value, stores one, or branches."""

from __future__ import annotations

from backend import ir, solver
from backend.derive import clamps
from backend.derive.conditions import Conditions, Reading, rename
from backend.derive.forms import (
    TEST,
    Form,
    PatternBuilder,
    plain_forms,
    settled,
    signature,
    special_forms,
    unmodified,
    variable,
)
from backend.derive.lanes import lane_forms
from backend.derive.lemmas import overwrites_kept
from backend.derive.normal import Normaliser, Unmatchable, commutations
from backend.derive.recognise import Recogniser
from backend.derive.requirements import Requirements
from backend.derive.views import as_used
from backend.target.constants import writes_class
from backend.target.instr_info import InstrInfo
from backend.target.lemmas import holds
from backend.target.pattern import CONDITION, IMMEDIATE, REGISTER, Pattern, Step
from backend.target.sequences import SUM, Goal
from isa.expr import Expr, const, invert, leaves, negation, ops, substitute, var, walk, walk_all
from isa.model import JUMP, SET, STORE, Instruction, Register, Statement, Value
from isa.model.effects import predicated

_BUILDS_CONSTANTS = {ops.ADD, ops.OR, ops.XOR, ops.AND, ops.SHL}
_SEVERAL = "it does several things at once"
_LARGEST_TREE = 20_000  # with a shared value counted each time, as a pattern would have it


def _is_seed(pattern: Pattern) -> bool:
    return not pattern.tree.args and all(leaf.kind == IMMEDIATE for leaf in pattern.leaves)


def _is_constant_shift(pattern: Pattern) -> bool:
    registers = [leaf for leaf in pattern.leaves if leaf.kind == REGISTER]
    return _skeleton(pattern.tree)[-1:] == [ops.SHL] and len(registers) == 1


def _cleared(pattern: Pattern, seeds: list[Pattern]) -> Pattern | None:
    """With a first step that gives 0 to the tied input of its one step."""
    step, zero = pattern.steps[0], pattern.slot_count
    for seed in sorted(seeds, key=lambda one: one.cost):
        values, clear = seed.blank(), Step(seed.steps[0].desc)
        if seed.fill(values, seed.leaves[0], 0) if seed.leaves else seed.tree.value == 0:
            for slot, fixed in zip(seed.steps[0].slots, seed.steps[0].fixed, strict=True):
                clear.add(zero if slot == 0 else -1, values[slot] if slot > 0 else fixed)
            assert pattern.registers is not None
            step.slots[step.desc.tied[0]], step.slots[-1] = 0, zero
            pattern.temporaries.append((zero, pattern.registers))
            pattern.steps, pattern.slot_count = [clear, step], zero + 1
            pattern.cost += seed.cost
            return pattern
    return None


def _skeleton(tree: Expr) -> list[int]:
    return [part.op for part in walk(tree) if part.args]


class Operations:
    def __init__(self, instr_info: InstrInfo) -> None:
        self.instr_info = instr_info
        self.target_info = target_info = instr_info.target_info
        self.recogniser = Recogniser()
        self.requirements = Requirements(target_info)
        self.conditions = Conditions(target_info, self.recogniser)
        self.found: list[Pattern] = []
        self.branches: dict[object, tuple[Instruction, list[int]]] = {}
        self._opposites: list[tuple[Instruction, object, list[int]]] = []

    def derive(self, macros: list[Instruction]) -> None:
        target_info = self.target_info
        views = [as_used(target_info, desc) for desc in target_info.target.instructions]
        usable = [desc for desc in views if self._usable(desc)] + macros
        for desc in usable:
            patterns = self._instruction(desc)
            simple = any(p.tree.size <= 3 and not p.temporaries for p in patterns[:1])
            if desc.jumps or (
                simple and not (desc.writes or desc.reads or desc.loads or desc.stores)
            ):
                for copy in predicated(target_info.target, desc):
                    self._instruction(copy)
        if not any(_is_seed(pattern) for pattern in self.found):
            self.found += [pattern for desc in usable for pattern in self._clearings(desc)]
        self.found += [pattern for desc in usable for pattern in self._after_clearing(desc)]
        if not any(_is_constant_shift(pattern) for pattern in self.found):
            self.found += [pattern for desc in usable for pattern in self._doublings(desc)]
        for desc in usable:
            if not (desc.jumps or desc.loads or desc.stores):
                forms = plain_forms(desc)
                for form in [unmodified(forms[0])] if self._folds(desc) else forms:
                    self.found += self.conditions.comparisons(settled(target_info, form))
        self._file()
        for desc, key, order in self._opposites:
            if key in self.branches:
                other, places = self.branches[key]
                sources = dict(zip(places, order, strict=True))
                target_info.inverses[desc.name] = (other, [sources[p] for p in sorted(sources)])

    def _usable(self, desc: Instruction) -> bool:
        reason = ""
        if not desc.selectable:
            reason = "it is marked as not selectable"
        elif not desc.described:
            reason = "it has no `does`"
        elif desc.side_effects:
            reason = "it has an effect that C cannot ask for"
        elif len(desc.spaces) > 1:
            reason = "it reaches several spaces"
        elif any(kind.register_list for operand in desc.operands for kind in operand.kinds):
            reason = "it takes a list of registers"
        elif any(arg.size > _LARGEST_TREE for s in desc.statements for arg in s.args):
            reason = "it does too much for a pattern to match"
        elif self.target_info.abi.stack in desc.writes:
            reason = "it moves the stack pointer"
        elif kept := overwrites_kept(self.target_info, desc.writes):
            reason = f"it writes {kept.name}, which is reserved"
        elif self.target_info.frame in desc.writes:
            reason = "it writes the frame pointer"
        elif unmet := self.requirements.unmet(desc):
            reason = f"it requires that {unmet}, which allocation may not meet"
        if reason:
            self.target_info.unselected[desc.name] = reason
        return not reason

    def _folds(self, desc: Instruction) -> bool:
        """Whether its sources are left to `fold`. They are legal only together, or may have to be
        copied from the uniform registers that they are in."""
        uniform = any(one.uniform for operand in desc.operands for one in operand.classes)
        return bool(self.target_info.uniform) and (uniform or bool(desc.budgets))

    def _forms(self, desc: Instruction) -> list[tuple[Form, list[Form]]]:
        """Each general form, with its special cases."""
        target_info = self.target_info
        if self._folds(desc):
            return lane_forms(target_info, desc)
        forms = [settled(target_info, form) for form in plain_forms(desc)]
        return [(form, [] if desc.base else special_forms(target_info, form)) for form in forms]

    def _is_legal(self, form: Form) -> bool:
        """Whether `requires` allows the particular registers that a special case names."""
        fixed = {p: value for p, value in form.fixed.items() if isinstance(value, Register)}
        return not (fixed and self.requirements.unmet(form.desc, fixed))

    def _instruction(self, desc: Instruction) -> list[Pattern]:
        patterns: list[Pattern] = []
        for form, specials in self._forms(desc):
            general = self._form(form)
            patterns += general
            shapes = [_skeleton(pattern.tree) for pattern in general]
            for special in filter(self._is_legal, specials):
                for pattern in self._form(special):
                    shape = _skeleton(pattern.tree)
                    if len(shape) <= 2 + self._folds(desc) and (
                        shape not in shapes or pattern.tree.size < 3
                    ):
                        patterns.append(pattern)
                    elif desc.jumps and special.same == {} and shape not in shapes:
                        patterns.append(pattern)
        self.found += patterns
        return patterns

    def _clearings(self, desc: Instruction) -> list[Pattern]:
        """Constants that come of any input, as in `x & 0`. The stack pointer always has a value."""
        stack, patterns = self.target_info.abi.stack, list[Pattern]()
        for plain in plain_forms(desc) if not (desc.tied or desc.jumps or desc.loads) else []:
            for form in special_forms(self.target_info, plain):
                inputs = [desc.operands[position] for position in form.inputs()]
                if len(inputs) == 1 and holds(inputs[0].classes[0], stack):
                    if all(s.args and s.args[0].op == ops.CONST for s in form.statements):
                        fixed = form.narrowed(inputs[0].index, variable(inputs[0]), stack)
                        patterns += self._form(fixed)
        return patterns

    def _after_clearing(self, desc: Instruction) -> list[Pattern]:
        """An instruction that keeps the top of its result's register extends with zeros, if that
        register is cleared first."""
        if len(desc.tied) != 1 or desc.defs != desc.tied or desc.stores or desc.jumps:
            return []
        result, patterns = desc.operands[desc.tied[0]], list[Pattern]()
        for plain in plain_forms(desc):
            form = plain.narrowed(result.index, const(0, result.width), Value())
            value = next(s.args[0] for s in form.statements if s.dest == variable(result))
            source = value.args[0] if value.op == ops.ZEXT else value
            if value.op == ops.ZEXT and (source.op == ops.LOAD or source.size == 2):
                seeds = [one for one in self.found if _is_seed(one) and not one.temporaries]
                seeds = [one for one in seeds if writes_class(one, result.classes[0])]
                patterns += filter(None, [_cleared(one, seeds) for one in self._form(form)])
        return patterns

    def _doublings(self, desc: Instruction) -> list[Pattern]:
        """`x + x`, with which to build constants."""
        forms = special_forms(self.target_info, plain_forms(desc)[0])
        patterns = [
            p for form in forms if form.same and self._is_legal(form) for p in self._form(form)
        ]
        return [p for p in patterns if _skeleton(p.tree) == [ops.ADD] and len(p.leaves) == 1]

    def _form(self, form: Form) -> list[Pattern]:
        patterns: list[Pattern] = []
        roots = [
            statement
            for statement in form.statements
            if statement.dest is None or statement.dest.width >= self.target_info.target.word
        ]
        if self.target_info.target.lanes is not None:  # a mask is as wide as a value, and is none
            roots = [s for s in roots if not (s.dest and self.conditions.carrier(form, s.dest))]
        for statement in roots:
            try:
                if form.desc.loads and _loads(form.statements) != _loads([statement]):
                    raise Unmatchable(_SEVERAL)
                if statement.kind == SET and not (form.desc.jumps or form.desc.stores):
                    patterns += self._value(form, statement, roots)
                elif len(roots) == 1 and statement.kind == JUMP:
                    patterns += self._branch(form, statement.args[0])
                elif len(roots) == 1 and statement.kind == STORE and statement.guard is None:
                    patterns.append(self._store(form, statement))
                else:
                    raise Unmatchable(_SEVERAL)
            except Unmatchable as reason:
                if not form.special():
                    results = [one for one in roots if one.dest and one.dest.op == ops.VAR]
                    why = _SEVERAL if len(results) > 1 else str(reason)
                    self.target_info.unselected.setdefault(form.desc.name, why)
        return patterns

    def _normaliser(self, form: Form) -> Normaliser:
        return Normaliser(self.target_info.costs.widths, form.constants(), self.target_info.target)

    def _build(self, form: Form, result: Expr | None, tree: Expr, reading: Reading) -> Pattern:
        builder = PatternBuilder(self.target_info, form, result)
        builder.carrier = reading.carrier
        return builder.build(tree, reading.test)

    def _store(self, form: Form, statement: Statement) -> Pattern:
        normaliser = self._normaliser(form)
        address, value = statement.args
        if any(part.op == ops.LOAD for part in walk(address)):
            raise Unmatchable("its address comes from memory")
        tree = Expr(
            ir.STORE, 0, [normaliser.address(address), normaliser.value(value)], value.width
        )
        return self._build(form, None, tree, Reading(tree, -1, -1))

    def _value(self, form: Form, statement: Statement, roots: list[Statement]) -> list[Pattern]:
        dest, normaliser = statement.dest, self._normaliser(form)
        assert dest is not None
        if dest.width not in self.target_info.costs.widths:
            raise Unmatchable(f"no value of C lives in a register of {dest.width} bits")
        if form.desc.loads and (len(roots) > 1 or form.desc.reads_pc):
            raise Unmatchable(_SEVERAL)
        if form.desc.loads and _loads_conditionally(statement.args[0]):
            raise Unmatchable("it loads conditionally")
        reading = self.conditions.read(form, statement.args[0])
        patterns: list[Pattern] = []
        meanings = self._meanings(form, reading)
        for spelling in clamps.spellings(form, reading.expr):
            meanings.append(Reading(spelling, reading.test, reading.carrier))
        for meaning in meanings:
            try:
                builder = PatternBuilder(self.target_info, form, dest)
                builder.carrier = meaning.carrier
                tree = normaliser.value(meaning.expr)
                patterns.append(builder.build(tree, meaning.test))
                self._note_others(builder, normaliser, [s for s in roots if s is not statement])
            except Unmatchable:
                if meaning is reading and not patterns:
                    raise
        for pattern in list(patterns):
            tree = pattern.tree
            if tree.op == ops.SELECT and ops.is_integer_compare(tree.args[0].op):
                arms = [negation(tree.args[0]), tree.args[2], tree.args[1]]
                patterns.append(pattern.with_tree(Expr(ops.SELECT, tree.width, arms)))
        return patterns

    def _note_others(
        self, builder: PatternBuilder, normaliser: Normaliser, others: list[Statement]
    ) -> None:
        pattern, count = builder.pattern, len(builder.pattern.leaves)
        for statement in others:
            if statement.dest is not None and statement.dest.op == ops.VAR:
                tree = builder.abstract(normaliser.value(statement.args[0]))
                if tree.args and len(pattern.leaves) == count:
                    slot = 1 + len(builder.form.desc.operands) + statement.dest.value
                    pattern.others.append((slot, tree))
                del pattern.leaves[count:]

    def _meanings(self, form: Form, reading: Reading) -> list[Reading]:
        """Simple operations that a value is proved to be, and last the value as written."""
        expr, test = reading.expr, var(TEST, 1)
        readings = [reading]
        if reading.test >= 0:
            flipped = substitute(expr, {test: invert(test)})
            readings.insert(0, Reading(flipped, reading.test ^ 1, reading.carrier))
        inputs = [leaf for leaf in leaves(expr) if leaf != test]
        inputs.sort(key=lambda leaf: (leaf.value in form.immediates, leaf.value))
        plain = expr.size <= 3 or form.desc.loads or form.special() or form.desc.base is not None
        widest = max([expr.width, *(leaf.width for leaf in inputs)])
        if plain or not 0 < len(inputs) <= 3 or widest > expr.width:
            return readings
        if any(ops.is_float(part.op) or part.op in (ops.PC, ops.NEXT) for part in walk(expr)):
            return readings
        # A narrower input, such as the count of a pair's shift, is the low half of a wide one.
        names = [var(number, expr.width) for number in range(len(inputs))]
        forward = {test: var(2, 1)} | {
            leaf: name if leaf.width == name.width else Expr(ops.TRUNC, leaf.width, [name])
            for leaf, name in zip(inputs, names, strict=True)
        }
        back = {var(2, 1): test} | {
            name: leaf if leaf.width == name.width else Expr(ops.ZEXT, name.width, [leaf])
            for leaf, name in zip(inputs, names, strict=True)
        }
        found = []
        for one in readings:
            for candidate in self.recogniser.equals(substitute(one.expr, forward), expr.width):
                found.append(Reading(rename(candidate.matches, back), one.test, one.carrier))
        if not found and reading.test < 0 and ops.is_binary(expr.op):
            for position, arg in enumerate(expr.args):  # such as a shift that is accumulated
                if arg.op == ops.SELECT and not expr.args[1 - position].args:
                    for inner in self._meanings(form, Reading(arg, -1, -1))[:-1]:
                        args = [inner.expr if other is arg else other for other in expr.args]
                        found.append(Reading(Expr(expr.op, expr.width, args), -1, -1))
        return found + readings

    def _branch(self, form: Form, destination: Expr) -> list[Pattern]:
        if destination.op != ops.SELECT:
            raise Unmatchable("it is not a conditional branch")
        condition, label, otherwise = destination.args
        if label.op == ops.NEXT:
            condition, label, otherwise = invert(condition), otherwise, label
        if otherwise.op != ops.NEXT or label not in form.constants():
            raise Unmatchable("it does not branch to a label")
        reading = self.conditions.read(form, condition)
        if reading.expr.op == ops.CONST:
            raise Unmatchable("it is not a conditional branch")
        tree = self._normaliser(form).condition(reading.expr)
        patterns: list[Pattern] = []
        senses = [(tree, reading.test)]
        if tree.op == ops.VAR:
            senses.append((tree, reading.test ^ 1))
        elif ops.is_integer_compare(tree.op) and reading.test < 0:
            senses.append((negation(tree), -1))
        for sense, test in senses:
            builder = PatternBuilder(self.target_info, form, None)
            builder.carrier, builder.label = reading.carrier, label.value
            pattern = builder.build(Expr(ir.BRANCH, 0, [sense]), test)
            pattern.inverted = bool(patterns)
            patterns.append(pattern)
            if not form.special():
                self._note_branch(form, pattern, label.value, test)
        return patterns

    def _note_branch(self, form: Form, pattern: Pattern, label: int, test: int) -> None:
        """Remember what a branch tests, and what its opposite would, to pair them up."""
        operands = form.desc.operands
        order = [slot - 1 for leaf in pattern.leaves for slot in leaf.slots] + [label]
        order += form.settled
        if sorted(order) != list(range(len(operands))):
            return
        # The two must also leave the same flags, which a peephole may have come to rely on.
        names = {variable(operands[p]): var(n, operands[p].width) for n, p in enumerate(order)}
        flags = [(s.dest, substitute(s.args[0], names)) for s in form.statements if s.kind == SET]
        key = (signature(pattern, pattern.tree), test, operands[label].type_name, frozenset(flags))
        if pattern.inverted:
            self._opposites.append((form.desc, key, order))
        else:
            self.branches.setdefault(key, (form.desc, order))

    def _file(self) -> None:
        """Sort the patterns into the machine's tables, in every commutation, without repeats."""
        target_info = self.target_info
        self.found.sort(key=lambda pattern: pattern.cost + pattern.inverted)
        answered = {pattern.test for pattern in self.found}
        filed: dict[object, Pattern] = {}
        reasons: dict[str, str] = {}  # for each instruction, that of its cheapest pattern
        for pattern in self.found:
            tests = [leaf.test for leaf in pattern.leaves if leaf.kind == CONDITION]
            name = pattern.steps[0].desc.name
            pattern.folds = any(self._folds(step.desc) for step in pattern.steps)
            if not answered.issuperset(tests):
                reasons.setdefault(name, "no comparison leaves the flags as it tests them")
                continue
            if not self._reachable(pattern):
                reasons.setdefault(name, "no move reaches a register that it names")
                continue
            for tree in commutations(pattern.tree):
                key = (signature(pattern, tree), pattern.cost if tests else 0)
                variant = pattern.with_tree(tree)
                if key not in filed:
                    filed[key] = variant
                    self._place(variant)
                elif filed[key].steps[0].desc.name != name and not tests:
                    winner = filed[key].steps[0].desc.name
                    reasons.setdefault(name, f"'{winner}' does the same, and costs no more")
                if tests:
                    variants = filed[key].variants = filed[key].variants or {}
                    variants.setdefault(tests[0], variant)
        target_info.unselected.update(reasons)
        chosen = list(filed.values())
        chosen += [v for pattern in filed.values() for v in (pattern.variants or {}).values()]
        for pattern in chosen:
            target_info.unselected[pattern.steps[0].desc.name] = ""

    def _reachable(self, pattern: Pattern) -> bool:
        """Whether values can be copied to and from the fixed registers that it works on."""
        instr_info, abi = self.instr_info, self.target_info.abi
        home = abi.results[0]
        goals = [Goal(SUM, home, pattern.pinned)] if pattern.pinned else []
        goals += [Goal(SUM, leaf.pinned, home) for leaf in pattern.leaves if leaf.pinned]
        named = [register for goal in goals for register in (goal.register, goal.base)]
        if abi.stack in named or overwrites_kept(self.target_info, named):
            return False
        return all(instr_info.can_meet(goal) for goal in goals)

    def _place(self, pattern: Pattern) -> None:
        target_info, tree = self.target_info, pattern.tree
        kinds = [leaf.kind for leaf in pattern.leaves]
        alone = bool(pattern.registers or pattern.pinned) and not (
            pattern.temporaries or pattern.condition
        )
        if pattern.test >= 0:
            target_info.comparisons[tree.op].append(pattern)
        elif not tree.args:
            if alone and kinds in ([], [IMMEDIATE]):
                target_info.seeds.append(pattern)
        else:
            target_info.patterns[tree.op].append(pattern)
            builds = _BUILDS_CONSTANTS.issuperset(_skeleton(tree)) and tree.op != ops.AND
            if alone and builds and sorted(kinds) in ([REGISTER], [REGISTER, IMMEDIATE]):
                if all(
                    leaf.pinned is pattern.pinned
                    for leaf in pattern.leaves
                    if leaf.kind == REGISTER
                ):
                    target_info.builders.append(pattern)


def _loads(statements: list[Statement]) -> set[Expr]:
    parts = walk_all([arg for statement in statements for arg in statement.args])
    return {part for part in parts if part.op == ops.LOAD}


def _loads_conditionally(expr: Expr) -> bool:
    return any(
        part.op == ops.SELECT and any(inner.op == ops.LOAD for inner in walk(part))
        for part in walk(expr)
    )


def commutable_inputs(desc: Instruction) -> tuple[int, int] | None:
    """The positions in `ops` of a tied input and another that can change places with it."""
    if len(desc.tied) != 1 or len(desc.defs) != 1 or desc.loads or desc.stores or desc.jumps:
        return None
    if desc.side_effects or not desc.selectable:
        return None
    tied = desc.operands[desc.tied[0]]
    for position in desc.uses:
        other = desc.operands[position]
        if other.classes[0] is tied.classes[0]:
            swap = {variable(tied): variable(other), variable(other): variable(tied)}
            if all(_symmetric(statement.args[0], swap) for statement in desc.statements):
                return len(desc.operands), position
    return None


def _symmetric(expr: Expr, swap: dict[Expr, Expr]) -> bool:
    swapped = substitute(expr, swap)
    if swapped in commutations(expr):
        return True
    if expr.width > 1:
        return False
    return solver.prove_equal(expr, swapped).status == solver.PROVED
