"""Prove peepholes from their instructions' meaning, and find those that can never fire.

A rule is proved if, in every case of `cases`, the solver shows that whenever it applies the two
sides leave the same live registers, flags, memory and next address.
"""

from __future__ import annotations

import os
from typing import Final

import yaml_targets
from backend.peephole.cases import (
    DEAD_UNITS,
    FALSE,
    TRUE,
    Case,
    all_of,
    any_of,
    cases,
    literal_slots,
)
from backend.peephole.meaning import Obligation, World, obligations
from backend.peephole.reader import Reader
from backend.peephole.rules import Peephole, RuleSet
from isa import cache, ops, smt
from isa.expr import Expr, evaluate, leaves
from isa.model import Immediate, Instruction, Register, Rule, Target
from isa.smt import PROVED, REFUTED, TESTED
from isa.source import Diagnostic, InputError

MAX_OPERATIONS: Final = 2_000_000  # in what one case has to show, with shared parts repeated

_FORMAT: Final = "1"  # part of each key
_SHIPPED: Final = os.path.dirname(os.path.realpath(yaml_targets.__file__))


class Claim:
    """One rule, as the peepholes that it stands for."""

    def __init__(self, target: Target, rule: Rule, peepholes: list[Peephole], key: str) -> None:
        self.target = target
        self.rule = rule
        self.peepholes = peepholes
        self.key = key
        self.status = TESTED
        self.refutation: Diagnostic | None = None

    def prove(self, fresh: bool) -> None:
        self.status = PROVED
        seen: set[Expr] = set()
        for peephole in self.peepholes:
            for case in cases(self.target, peephole):
                # What is too hard in one case is too hard in the rest.
                effort = smt.EFFORT if self.status == PROVED else 0
                status, story = _prove_case(case, effort, fresh, seen)
                if status == REFUTED:
                    message = f"peephole '{self.rule.name}' {story}"
                    self.status, self.refutation = REFUTED, Diagnostic(self.rule.where, message)
                    return
                self.status = TESTED if status == TESTED else self.status

    def decide(self, shipped: dict[str, list[int]], fresh: bool = False) -> None:
        stored = None if fresh else cache.load("peepholes", self.key)
        if self.key in shipped and not fresh:
            self.status = TESTED if shipped[self.key] else PROVED
        elif stored in (PROVED, TESTED):
            self.status = str(stored)
        else:
            self.prove(fresh)
            if self.status != REFUTED:
                cache.store("peepholes", self.key, self.status)

    def is_vacuous(self) -> bool:
        """Whether it is never both wanted and legal."""
        return all(
            _never(case.applies())
            for peephole in self.peepholes
            for case in cases(self.target, peephole)
        )


def _never(condition: Expr) -> bool:
    if condition.op == ops.CONST or smt.try_values(condition, FALSE, trials=20).status == REFUTED:
        return condition == FALSE
    return smt.prove_equal(condition, FALSE, effort=0).status == PROVED


def _prove_case(case: Case, effort: int, fresh: bool, seen: set[Expr]) -> tuple[str, str]:
    applies = case.applies()
    if applies == FALSE:
        return PROVED, ""
    world = World(case)
    wanted = obligations(world)
    goal = all_of([one.holds for one in wanted])
    if goal.size > MAX_OPERATIONS:
        return REFUTED, f"is too large to prove: the limit is {MAX_OPERATIONS} operations"
    question = Expr(ops.CONCAT, 2, [goal, applies])
    if goal == TRUE or question in seen:
        return PROVED, ""
    seen.add(question)
    verdict = smt.prove_equal(goal, TRUE, applies, effort, fresh)
    if verdict.status == REFUTED and case.applies(True) != applies:
        verdict = smt.prove_equal(goal, TRUE, case.applies(True), effort, fresh)
    if verdict.status != REFUTED:
        return verdict.status, ""
    return REFUTED, f"is refuted; counterexample: {_story(world, wanted, verdict.counterexample)}"


def _story(world: World, wanted: list[Obligation], values: dict[Expr, int]) -> str:
    """A counterexample, as operands, then the state that matters, then what differs."""
    case = world.case

    def value(expr: Expr) -> int:
        return evaluate(expr, {leaf: values.get(leaf, 0) for leaf in leaves(expr)})

    failed = next(one for one in wanted if not value(one.holds))
    operands = []
    for slot, name in enumerate(case.peephole.names):
        found = case.slots.get(slot)
        if name and isinstance(found, Register):
            operands.append(f"${name} = {found.name}")
        elif name and isinstance(found, Expr):
            operands.append(f"${name} = {ops.signed(value(found), case.peephole.widths[slot])}")
    read = dict.fromkeys(leaves(failed.old) + leaves(failed.new))
    state = [f"{leaf.name} = {value(leaf):#x}" for leaf in read if leaf.op == ops.REG]
    memory = {
        value(address): value(world.byte(0, address))
        for address, byte in world.bytes.get(0, {}).items()
        if byte in read
    }
    state += [f"mem8[{address:#x}] = {byte:#x}" for address, byte in sorted(memory.items())]
    what = failed.text if failed.place is None else failed.text.format(hex(value(failed.place)))
    lines = " then ".join(line.desc.name for line in case.peephole.match)
    return (
        f"{', '.join(operands + state) or 'any values'} in {lines} ({what}: the pattern gives "
        f"{value(failed.old):#x}, the replacement {value(failed.new):#x})"
    )


class _Keys:
    """Digests of all that a proof depends on, which cost far less than its cases."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.instructions: dict[Instruction, str] = {}
        self.parts: dict[int, str] = {}

    def _registers(self, registers: list[Register]) -> str:
        return repr([(r.units, r.bits, r.constant, r.pc_offset) for r in registers])

    def _instruction(self, desc: Instruction) -> str:
        if desc not in self.instructions:
            exprs = [one.condition for one in desc.requirements]
            for statement in desc.statements:
                exprs += [statement.dest, statement.guard, *statement.args]
            texts = [repr([one.kind for one in desc.statements]), smt.fingerprint(exprs)]
            texts.append(self._registers(desc.reads + desc.writes))
            for operand in desc.operands:
                texts.append(f"operand {operand.width}")
                for kind in operand.kinds:
                    if id(kind) not in self.parts:
                        held = self._registers(kind.registers.registers if kind.registers else [])
                        shape = (kind.low, kind.high, kind.align, kind.relative)
                        self.parts[id(kind)] = cache.digest(
                            held, repr((shape, [*(kind.table or ())]))
                        )
                    texts.append(self.parts[id(kind)])
            self.instructions[desc] = cache.digest(*texts)
        return self.instructions[desc]

    def of(self, peepholes: list[Peephole]) -> str:
        texts = [_FORMAT, repr((self.target.word, self.target.big_endian))]
        for one in peepholes:
            for side in (one.match, one.replace):
                texts.append(repr([(self._instruction(line.desc), line.slots) for line in side]))
            texts.append(smt.fingerprint([one.condition, *(expr for _, expr in one.computed)]))
            texts.append(repr([one.widths, [(q.kind, q.first, q.second) for q in one.questions]]))
            texts += [f"{slot} {self._registers(registers)}" for slot, registers in one.scratch]
            for slot, value in one.literals:
                assert isinstance(value, (Register, Immediate))
                shown = value.value if isinstance(value, Immediate) else self._registers([value])
                texts.append(f"{slot} {shown}")
        return cache.digest(*texts)


def _is_borrowed(target: Target, rule: Rule) -> bool:
    """Whether a rule comes from a shipped target that this one extends, where it was proved."""
    folders = [os.path.dirname(os.path.realpath(one.where.file)) for one in (rule, target)]
    return folders[0] == _SHIPPED != folders[1]


def _fail(target: Target, rule: Rule, causes: list[Diagnostic], findings: list[Diagnostic]) -> None:
    """An extension that changes an instruction loses the shipped rules that no longer hold."""
    if not _is_borrowed(target, rule):
        findings += causes
        return
    message = (
        f"the inherited peephole '{rule.name}' does not hold in '{target.name}', and is not used; "
        f"name it in `remove` ({causes[0].message})"
    )
    findings.append(Diagnostic(rule.where, message, "warning"))


def decided_claims(
    target: Target, shipped: dict[str, list[int]], findings: list[Diagnostic], fresh: bool = False
) -> list[Claim]:
    """A target's readable rules, with their verdicts. What is wrong adds to `findings`."""
    if not target.peepholes:
        return []
    reader, keys, claims = Reader(target), _Keys(target), []
    for rule in target.peepholes:
        try:
            peepholes = reader.read(rule)
        except InputError as failure:
            _fail(target, rule, failure.diagnostics, findings)
            continue
        claim = Claim(target, rule, peepholes, keys.of(peepholes))
        claim.decide(shipped, fresh)
        if claim.refutation is not None:
            _fail(target, rule, [claim.refutation], findings)
        if claim.refutation is None or not _is_borrowed(target, rule):
            claims.append(claim)
    return claims


def rule_set(claims: list[Claim]) -> RuleSet:
    return RuleSet([one for claim in claims if claim.status != REFUTED for one in claim.peepholes])


def _takes_first(earlier: Peephole, case: Case) -> Expr:
    """Whether an earlier peephole applies to the instructions of a later one's case."""
    later = case.peephole
    slots: dict[int, Register | Expr] = {}
    literals, tests = literal_slots(earlier), []
    for line, other in zip(earlier.match, later.match, strict=False):
        for operand, slot, theirs in zip(line.desc.operands, line.slots, other.slots, strict=True):
            value = case.operand(theirs, operand.width)
            if isinstance(value, Register) == bool(earlier.widths[slot]):
                return FALSE
            first = literals[slot] if slot in literals else slots.setdefault(slot, value)
            if isinstance(value, Register) or isinstance(first, Register):
                tests.append(TRUE if first is value else FALSE)
            elif first.width != value.width:
                return FALSE
            else:
                tests.append(TRUE if first == value else Expr(ops.EQ, 1, [first, value]))
    mine = Case(case.target, earlier, slots)
    if len(earlier.match) < len(later.match):
        mine.liveness = DEAD_UNITS * (1 + len(earlier.match))
    return FALSE if FALSE in tests else all_of([*tests, mine.applies(True)])


def _is_prefix(earlier: Peephole, later: Peephole) -> bool:
    opcodes = [[line.desc for line in one.match] for one in (earlier, later)]
    return not earlier.scratch and opcodes[0] == opcodes[1][: len(opcodes[0])]


def hiders(claim: Claim, earlier: list[Claim]) -> list[str]:
    """The earlier rules that between them always fire first, if there are such."""
    rivals = [one for other in earlier if other.status != REFUTED for one in other.peepholes]
    groups = [[one for one in rivals if _is_prefix(one, later)] for later in claim.peepholes]
    names: dict[str, None] = {}
    for later, group in zip(claim.peepholes, groups, strict=True) if all(groups) else []:
        for case in cases(claim.target, later):
            if case.applies() == FALSE:
                continue
            firsts = [(one.name, _takes_first(one, case)) for one in group]
            missed = Expr(ops.XOR, 1, [any_of([first for _, first in firsts]), TRUE])
            if all(first == FALSE for _, first in firsts):
                return []
            if not _never(all_of([case.applies(True), missed])):
                return []
            names.update({name: None for name, first in firsts if first != FALSE})
    return list(names)


def warnings(claims: list[Claim], shipped: dict[str, list[int]]) -> list[Diagnostic]:
    """Rules that can never fire. Those that ship were looked at together."""
    found = []
    for number, claim in enumerate(claims):
        if claim.status == REFUTED or all(one.key in shipped for one in claims[: number + 1]):
            continue
        name, where = claim.rule.name, claim.rule.where
        if claim.is_vacuous():
            message = f"peephole '{name}' never applies: its condition is never true, or its "
            found.append(Diagnostic(where, message + "replacement never legal", "warning"))
        elif not _is_borrowed(claim.target, claim.rule):
            names = " and ".join(f"'{other}'" for other in hiders(claim, claims[:number]))
            if names:
                message = f"peephole '{name}' never fires: it is always hidden by {names}"
                found.append(Diagnostic(where, message, "warning"))
    return found
