"""Prove peepholes from their instructions' meaning, and find those that can never fire.

A rule is proved if, in every case of `cases`, the solver shows that whenever it applies the two
sides leave the same live registers, flags, memory and next address.
"""

from __future__ import annotations

from typing import Final

from backend import solver
from backend.derive.peepholes import Reader
from backend.proofs.claims import Claim, Verdicts, is_borrowed
from backend.proofs.peephole_cases import DEAD_UNITS, Case, cases, literal_slots
from backend.proofs.peephole_meaning import Obligation, World, obligations, stack_alignment
from backend.solver import PROVED, REFUTED, UNDECIDED
from backend.target.peephole.rules import Peephole
from isa import cache
from isa.expr import FALSE, TRUE, Expr, all_of, any_of, evaluate, leaves, ops
from isa.model import Immediate, Instruction, Register, Rule, Target
from isa.source import Diagnostic

MAX_OPERATIONS: Final = 2_000_000  # in what one case has to show, with shared parts repeated

_FORMAT: Final = "2"  # part of each key; a change in what is proved outdates those that ship
_SOURCES: Final = (
    "backend/proofs/peepholes.py backend/proofs/peephole_cases.py "
    "backend/proofs/peephole_meaning.py isa/model/binding.py isa/model/legality.py"
)


class PeepholeClaim(Claim):
    """One rule, as the peepholes that it stands for."""

    def __init__(self, target: Target, rule: Rule, peepholes: list[Peephole], key: str) -> None:
        super().__init__("peephole", rule, key, [target.word])
        self.target = target
        self.peepholes = peepholes

    def prove(self, effort: int, fresh: bool) -> None:
        """Its cases take long to list, so the verdict on them all is stored too."""
        key = cache.digest(solver.prover_id(_SOURCES), self.key, str(effort))
        status = None if fresh else cache.load("peepholes", key)
        self.refutation = None
        if status is None:
            status = self._prove_cases(effort, fresh)
            if status != REFUTED:
                cache.store("peepholes", key, status)
        self.undecided = self.widths if status == UNDECIDED else []

    def _prove_cases(self, effort: int, fresh: bool) -> str:
        whole = PROVED
        seen: set[Expr] = set()
        for peephole in self.peepholes:
            for case in cases(self.target, peephole):
                # What is too hard in one case is too hard in the rest.
                status, story = _prove_case(case, effort if whole == PROVED else 0, fresh, seen)
                if status == REFUTED:
                    self.refute(story)
                    return REFUTED
                whole = UNDECIDED if status == UNDECIDED else whole
        return whole

    def is_vacuous(self) -> bool:
        return all(
            solver.is_impossible(case.applies())
            for peephole in self.peepholes
            for case in cases(self.target, peephole)
        )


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
    verdict = solver.prove_equal(goal, TRUE, applies, effort, fresh)
    if verdict.status == REFUTED and case.applies(True) != applies:
        verdict = solver.prove_equal(goal, TRUE, case.applies(True), effort, fresh)
    if verdict.status != REFUTED:
        return verdict.status, ""
    return REFUTED, f"is refuted; counterexample: {_story(world, wanted, verdict.counterexample)}"


def _story(world: World, wanted: list[Obligation], values: dict[Expr, int]) -> str:
    """A counterexample, as operands, then the state that matters, then what differs."""
    case = world.case

    def value(expr: Expr) -> int:
        return evaluate(expr, {leaf: values.get(leaf, 0) for leaf in leaves(expr)})

    failed = next(one for one in wanted if not value(one.holds))
    names = case.names(values)
    operands = []
    for slot, name in enumerate(case.peephole.names):
        found = case.slots.get(slot)
        if name and isinstance(found, Register):
            operands.append(f"${name} = {names[found.name]}")
        elif name and isinstance(found, Expr):
            operands.append(f"${name} = {ops.signed(value(found), case.peephole.widths[slot])}")
    read = dict.fromkeys(leaves(failed.old) + leaves(failed.new))
    state = [f"{names[leaf.name]} = {value(leaf):#x}" for leaf in read if leaf.op == ops.REG]
    memory = {
        value(address): value(world.byte(0, address))
        for address, byte in world.bytes.get(0, {}).items()
        if byte in read
    }
    state += [f"mem8[{address:#x}] = {byte:#x}" for address, byte in sorted(memory.items())]
    what = names.get(failed.text, failed.text)
    what = what if failed.place is None else what.format(hex(value(failed.place)))
    lines = " then ".join(line.desc.name for line in case.peephole.match)
    return (
        f"{', '.join(operands + state) or 'any values'} in {lines} ({what}: the pattern gives "
        f"{value(failed.old):#x}, the replacement {value(failed.new):#x})"
    )


class PeepholeClaims:
    """Reads rules. A key digests all that a proof depends on, for far less than its cases cost."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.reader = Reader(target)
        self.instructions: dict[Instruction, str] = {}
        self.parts: dict[int, str] = {}

    def claim(self, rule: Rule) -> PeepholeClaim:
        peepholes = self.reader.read(rule)
        return PeepholeClaim(self.target, rule, peepholes, self._key(peepholes))

    def _registers(self, registers: list[Register]) -> str:
        return repr([(r.units, r.bits, r.constant, r.pc_offset) for r in registers])

    def _instruction(self, desc: Instruction) -> str:
        if desc not in self.instructions:
            exprs = [one.condition for one in desc.requirements]
            for statement in desc.statements:
                exprs += [statement.dest, statement.guard, *statement.args]
            texts = [repr([one.kind for one in desc.statements]), solver.fingerprint(exprs)]
            texts.append(self._registers(desc.reads + desc.writes))
            for operand in desc.operands:
                texts.append(f"operand {operand.width}")
                if desc.requirements:  # in which a register stands for its index
                    texts.append(repr([[*group.codes] for group in operand.classes]))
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

    def _key(self, peepholes: list[Peephole]) -> str:
        texts = [_FORMAT, repr((self.target.word, self.target.big_endian))]
        for one in peepholes:
            for side in (one.match, one.replace):
                texts.append(repr([(self._instruction(line.desc), line.slots) for line in side]))
            texts.append(solver.fingerprint([one.condition, *(expr for _, expr in one.computed)]))
            texts.append(repr([one.widths, [(q.kind, q.first, q.second) for q in one.questions]]))
            accesses = any(line.desc.loads or line.desc.stores for line in one.replace)
            if accesses and not self.target.unaligned:
                texts.append(f"aligned {stack_alignment(self.target, one)}")
            texts += [f"{slot} {self._registers(registers)}" for slot, registers in one.scratch]
            for slot, value in one.literals:
                assert isinstance(value, (Register, Immediate))
                shown = value.value if isinstance(value, Immediate) else self._registers([value])
                texts.append(f"{slot} {shown}")
        return cache.digest(*texts)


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
    mine = Case(case.target, earlier, slots, case.stands_for)
    if len(earlier.match) < len(later.match):
        mine.liveness = DEAD_UNITS * (1 + len(earlier.match))
    return FALSE if FALSE in tests else all_of([*tests, mine.applies(True)])


def _is_prefix(earlier: Peephole, later: Peephole) -> bool:
    opcodes = [[line.desc for line in one.match] for one in (earlier, later)]
    return not earlier.scratch and opcodes[0] == opcodes[1][: len(opcodes[0])]


def _hiders(claim: PeepholeClaim, earlier: list[PeepholeClaim]) -> list[str]:
    """The earlier rules that between them always fire first, if there are such."""
    rivals = [one for other in earlier for one in other.peepholes]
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
            if not solver.is_impossible(all_of([case.applies(True), missed])):
                return []
            names.update({name: None for name, first in firsts if first != FALSE})
    return list(names)


def hidden(claims: list[Claim], shipped: Verdicts) -> list[Diagnostic]:
    """Rules that earlier ones always hide. Those that ship were looked at together."""
    found = []
    used = [one for one in claims if isinstance(one, PeepholeClaim) and one.usable_widths()]
    for number, claim in enumerate(used):
        settled = all(one.key in shipped for one in used[: number + 1])
        if not settled and not is_borrowed(claim.target, claim.rule):
            names = " and ".join(f"'{other}'" for other in _hiders(claim, used[:number]))
            if names:
                message = f"{claim} never fires: it is always hidden by {names}"
                found.append(Diagnostic(claim.rule.where, message, "warning"))
    return found
