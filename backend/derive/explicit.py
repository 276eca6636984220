"""Patterns that the description spells out: `operation => assembly`, with the result in `$out`.

A variable of the left side is a register, or with a name like C1, an immediate. A name from `let`
is an immediate computed from those. Any other `$name` is a temporary register. Where a word stands
in a pair's place, it is the low half.
"""

from __future__ import annotations

from backend import rules
from backend.derive.forms import data_class, variable
from backend.derive.normal import Normaliser, Unmatchable
from backend.equivalents import is_vector
from backend.machine import Machine
from backend.pattern import IMMEDIATE, REGISTER, UNIT, Leaf, Pattern, Step, cost_of
from backend.rules import Rewrite
from isa import ops
from isa.expr import Expr, const, leaves, resize, substitute, var
from isa.model import SET, Immediate, Instruction, Kind, Operand, Register, Rule, Target, Value
from isa.source import InputError, error

_Line = tuple[Instruction, list[Value]]


def _wrong(rule: Rule, message: str) -> InputError:
    return error(rule.where, f"in pattern '{rule.name}': {message}")


def _name(value: Value) -> str:
    return str(getattr(value, "text", "")).removeprefix("$")


def _read(target: Target, rule: Rule) -> tuple[Rewrite, list[_Line]]:
    from isa.syntax import Parser

    found = rules.instantiate_left(
        rule, min(rules.widths(rule), key=lambda w: abs(w - target.word))
    )
    if not found or not found[0].lhs.args:
        raise _wrong(rule, "the left side must be an operation on words")
    rewrite, parser, lines = found[0], Parser(target), []
    constants = {rewrite.leaves[number].name for number in rewrite.constants} | set(rewrite.lets)
    for formula in filter(None, [rewrite.condition, *rewrite.lets.values()]):
        if any(leaf.value not in rewrite.constants for leaf in leaves(formula)):
            raise _wrong(rule, "`if` and `let` can use only constants, such as C1")
    for text in filter(str.strip, rule.text["rule"].partition("=>")[2].split("\n")):
        for reading in parser.candidates(text, rule.where, True):
            if all(
                (operand.immediate if _name(value) in constants else operand.classes)
                for desc, values in reading
                for operand, value in zip(desc.operands, values, strict=False)
                if _name(value)
            ):
                lines += reading
                break
        else:
            raise _wrong(rule, f"no form of '{text.strip()}' takes these registers and constants")
    return rewrite, lines


def meaning(target: Target, rule: Rule) -> tuple[Expr, Expr, Expr | None]:
    """The left side of a pattern, what its instructions leave in `$out`, and its condition."""
    rewrite, lines = _read(target, rule)
    named = {leaf.name: leaf for leaf in rewrite.leaves} | rewrite.lets
    state: dict[Expr, Expr] = {}
    for desc, values in lines:
        if desc.jumps or desc.loads or desc.stores or desc.side_effects or desc.reads_pc:
            raise _wrong(rule, f"'{desc.name}' does more than compute registers")
        bindings = dict(state)
        for operand, value in zip(desc.operands, values, strict=False):
            if _name(value) in named:
                given = named[_name(value)]
                if operand.width == 2 * given.width == 2 * target.word and operand.classes:
                    anything = var(rewrite.variables + len(bindings), given.width)
                    given = Expr(ops.CONCAT, operand.width, [anything, given])
                bindings[variable(operand)] = resize(given, operand.width)
            elif isinstance(value, Register) and value.constant is not None:
                bindings[variable(operand)] = const(value.constant, operand.width)
            elif isinstance(value, Immediate) and not value.symbol and not _name(value):
                bindings[variable(operand)] = const(value.value, operand.width)
            elif not _name(value) or operand.index not in desc.defs or operand.index in desc.tied:
                raise _wrong(rule, f"operand '{operand.name}' of '{desc.name}' has no known value")
        for statement in desc.statements:
            assert statement.kind == SET and statement.dest is not None
            result = substitute(statement.args[0], bindings)
            if statement.dest.op == ops.REG:
                state[statement.dest] = result
            else:
                named[_name(values[statement.dest.value])] = result
    if "out" not in named or any(leaf.op != ops.VAR for leaf in leaves(named["out"])):
        raise _wrong(rule, "the instructions must compute $out from the left side's variables")
    out = resize(named["out"], min(named["out"].width, max(rewrite.lhs.width, target.word)))
    return resize(rewrite.lhs, out.width), out, rewrite.condition


def add_explicit_patterns(machine: Machine, patterns: list[Pattern]) -> None:
    for rule in machine.target.patterns:
        lhs = meaning(machine.target, rule)[0]
        try:
            tree = Normaliser(machine.costs.widths, []).value(lhs)
        except Unmatchable as reason:
            raise _wrong(rule, f"it can never match: {reason}") from None
        patterns.append(_pattern(machine, rule, tree))


def _any_number(width: int) -> Operand:
    operand = Operand("", 0, width)
    operand.kinds = [Kind()]
    operand.kinds[0].high = ops.mask(width)
    return operand


def _pattern(machine: Machine, rule: Rule, tree: Expr) -> Pattern:
    """Each value that is written gets a slot of its own, so that the code is in SSA form."""
    rewrite, lines = _read(machine.target, rule)
    pattern, slots = Pattern(tree), dict[str, int]()
    pattern.rule = rule
    for leaf in rewrite.leaves:
        made = Leaf(IMMEDIATE if leaf.value in rewrite.constants else REGISTER, leaf.width)
        made.slots, made.registers = [pattern.slot_count], machine.data.get(leaf.width)
        slots[leaf.name], pattern.slot_count = pattern.slot_count, pattern.slot_count + 1
        pattern.leaves.append(made)
    writes = [(i, p) for i, (d, v) in enumerate(lines) for p in d.defs if _name(v[p]) == "out"]
    for number, (desc, values) in enumerate(lines):
        step, before = Step(desc), dict(slots)
        for operand, value in zip(desc.operands, values, strict=False):
            name = _name(value)
            if name in rewrite.lets:
                pattern.computed.append((pattern.slot_count, rewrite.lets[name], operand))
                step.add(pattern.slot_count)
                pattern.slot_count += 1
            elif operand.index in desc.defs:
                registers = data_class(machine, operand) or operand.classes[0]
                if (number, operand.index) == writes[-1]:
                    slots[name], pattern.registers = 0, registers
                else:
                    slots[name], pattern.slot_count = pattern.slot_count, pattern.slot_count + 1
                    pattern.temporaries.append((slots[name], registers))
                step.add(slots[name])
            else:
                step.add(before.get(name, -1), None if name else value)
                if 0 < before.get(name, 0) <= len(pattern.leaves):
                    made = pattern.leaves[before[name] - 1]
                    if made.kind == IMMEDIATE:
                        made.operands.append(operand)
                    elif machine.costs.lanes or operand.width > made.width:
                        made.registers = data_class(machine, operand, not is_vector(desc))
                        pattern.cost += UNIT // 2 * (operand.width > made.width)
        for position in desc.tied:
            step.add(before[_name(values[position])])
        pattern.steps.append(step)
        pattern.cost += cost_of(desc)
        machine.unselected[desc.name] = ""
    pattern.condition = rewrite.condition or (const(1, 1) if rewrite.lets else None)
    for made in pattern.leaves:
        if made.kind == IMMEDIATE and not made.operands and pattern.condition is not None:
            made.operands.append(_any_number(made.width))
        if made.kind == IMMEDIATE and len({one.type_name for one in made.operands}) != 1:
            raise _wrong(rule, "each constant must be used, and in one type of operand")
    pattern.tree = substitute(tree, {leaf: var(leaf.value, leaf.width) for leaf in rewrite.leaves})
    return pattern
