"""Prove a target's rules of every kind, and the library's.

The verdicts of the rules that ship are stored beside the library under a digest of what each rule
means; `python -m backend.proofs` writes them, and `benchmarks/verdicts.py` proves them again.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Final

from backend import rules, solver
from backend.derive.proved import ProvedExpansion, ProvedRules
from backend.ir.definedness import defined
from backend.proofs.claims import (
    Claim,
    Verdicts,
    at_widths,
    is_borrowed,
    listed,
    shipped_verdicts,
)
from backend.proofs.peepholes import PeepholeClaim, PeepholeClaims
from backend.rules import Rewrite
from backend.rules.pattern_text import PatternText
from backend.solver import PROVED, REFUTED, UNDECIDED
from backend.target.peephole.rules import RuleSet
from isa.expr import TRUE, Expr, binary, ops
from isa.model import Rule, Target
from isa.source import Diagnostic, InputError

WORDS: Final = (16, 32, 64)  # an expansion is used only on what a register holds

_MORE_EFFORT: Final = 8  # since another version of Z3 may need more steps for the same proof
_OPEN_CASE: Final = (
    "the right side divides by zero, overflows a division or converts a float out of range, "
    "where the left does not; compiled code gives that no fixed value"
)


def _both(a: Expr | None, b: Expr) -> Expr:
    return b if a is None else binary(ops.AND, a, b)


class Equations(Claim):
    """A combine, an expansion or a pattern, as the equations that it stands for."""

    def __init__(self, kind: str, rule: Rule, rewrites: list[Rewrite], word: int) -> None:
        self.rewrites = rewrites
        self.word = word
        self.text: PatternText | None = None  # of a pattern
        # Instructions do what their `does` says. A right side in the IR has yet to be selected.
        self.domains = [
            TRUE if kind == "pattern" else defined(one.rhs, one.constants) for one in rewrites
        ]
        sides = [side for one in rewrites for side in (one.lhs, one.rhs, one.condition)]
        for one, domain in zip(rewrites, self.domains, strict=True):
            sides += [] if domain == TRUE else [domain, defined(one.lhs, one.constants)]
        widths = sorted({one.width for one in rewrites})
        super().__init__(kind, rule, solver.fingerprint(sides), widths)

    def prove(self, effort: int, fresh: bool) -> None:
        self.undecided, self.refutation = [], None
        statuses: dict[Rewrite, str] = {}
        stories: dict[Rewrite, str] = {}
        for one, domain in zip(self.rewrites, self.domains, strict=True):
            # What is too hard at one width is harder at the next, and one refutation is enough.
            settled = self.undecided or stories
            if self.kind == "expansion":  # as a pattern may, it gives anything in the open cases
                one = _where_defined(one)
            statuses[one], story = _decide(one, domain, 0 if settled else effort, fresh)
            if statuses[one] == REFUTED:
                stories[one] = story
            elif statuses[one] == UNDECIDED and one.width not in self.undecided:
                self.undecided.append(one.width)
        if stories:
            one = min(stories, key=lambda one: abs(one.width - self.word))
            at = f"width {one.width}" + (f", narrow {one.narrow}" if one.narrow else "")
            self.refute(f"is refuted at {at}; counterexample: {stories[one]}{_narrowing(statuses)}")

    def is_vacuous(self) -> bool:
        return all(one.condition and solver.is_impossible(one.condition) for one in self.rewrites)


def _where_defined(rewrite: Rewrite) -> Rewrite:
    domain = defined(rewrite.lhs, rewrite.constants)
    if domain != TRUE:
        rewrite = copy.copy(rewrite)
        rewrite.condition = _both(rewrite.condition, domain)
    return rewrite


def _decide(one: Rewrite, domain: Expr, effort: int, fresh: bool) -> tuple[str, str]:
    """The verdict on one equation, and the counterexample if there is one."""
    verdict = solver.prove_equal(one.lhs, one.rhs, one.condition, effort, fresh)
    if verdict.status == REFUTED:
        left, right = verdict.values
        return (
            REFUTED,
            f"{verdict.describe()} (the left side gives {left:#x}, the right {right:#x})",
        )
    if domain != TRUE:
        given = _both(one.condition, defined(one.lhs, one.constants))
        other = solver.prove_equal(domain, TRUE, given, effort, fresh)
        if other.status != PROVED:
            return other.status, f"{other.describe()} ({_OPEN_CASE})"
    return verdict.status, ""


def _narrowing(statuses: dict[Rewrite, str]) -> str:
    """How to keep a rule to the widths at which it is not refuted."""
    wrong = [one for one, status in statuses.items() if status == REFUTED]
    widths = sorted({one.width for one in statuses} - {one.width for one in wrong})
    narrows = sorted({one.narrow for one in statuses} - {one.narrow for one in wrong})
    mends = []
    if widths and widths != [1]:  # much that is wrong holds for single bits
        mends.append(f"`widths: [{listed(widths)}]`")
    if narrows and narrows != [1]:
        mends.append(f"`if: {' or '.join(f'narrow == {narrow}' for narrow in narrows)}`")
    if not mends:
        right = [one for one, status in statuses.items() if status != REFUTED and one.narrow > 1]
        pairs = [f"width == {one.width} and narrow == {one.narrow}" for one in right]
        mends = [f"`if: {' or '.join(pairs)}`"] if pairs else []
    return f"; to keep it to where it is not refuted, give it {' or '.join(mends)}" if mends else ""


def _equations(kind: str, rule: Rule, word: int, held: list[int]) -> Equations:
    widths = held if kind == "expansion" and "widths" not in rule.text else None
    return Equations(kind, rule, rules.instances(rule, widths), word)


def _pattern(target: Target, rule: Rule) -> Equations:
    text = PatternText(target, rule)
    claim = Equations("pattern", rule, [text.equation()], target.word)
    claim.text = text
    return claim


def _held_widths(target: Target) -> list[int]:
    pairs = [one.bits for one in target.classes if one.bits == 2 * target.word]
    return sorted({*WORDS, target.word, *pairs})


def library_claims() -> list[Claim]:
    kinds = ("combine", "expansion")
    return [
        _equations(kind, rule, WORDS[1], [*WORDS])
        for kind in kinds
        for rule in rules.library(f"{kind}s")
    ]


def decide(claims: list[Claim], shipped: Verdicts, fresh: bool = False) -> Iterator[Claim]:
    """Give each claim its verdict, and yield it."""
    for claim in claims:
        if claim.key in shipped and not fresh:
            claim.undecided = shipped[claim.key]
        else:
            claim.prove(solver.EFFORT, fresh)
        yield claim


class Rules:
    """A target's own rules, as claims. Those that cannot be read have none."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.claims: list[Claim] = []
        self._mistakes: list[tuple[str, Rule, list[Diagnostic]]] = []
        peepholes, held = PeepholeClaims(target) if target.peepholes else None, _held_widths(target)
        for kind, section in (
            ("peephole", target.peepholes),
            ("combine", target.combines),
            ("expansion", target.expansions),
            ("pattern", target.patterns),
        ):
            for rule in section:
                try:
                    if kind == "peephole" and peepholes is not None:
                        self.claims.append(peepholes.claim(rule))
                    elif kind == "pattern":
                        self.claims.append(_pattern(target, rule))
                    else:
                        self.claims.append(_equations(kind, rule, target.word, held))
                except InputError as failure:
                    self._mistakes.append((kind, rule, failure.diagnostics))

    def _failures(self) -> list[tuple[str, Rule, list[Diagnostic]]]:
        found = [(claim.kind, claim.rule, claim.finding()) for claim in self.claims]
        return self._mistakes + [(kind, rule, [one]) for kind, rule, one in found if one]

    def findings(self) -> list[Diagnostic]:
        """Once the claims are decided: the errors and warnings about the author's rules."""
        own = [found for _, rule, found in self._failures() if not is_borrowed(self.target, rule)]
        return [finding for found in own for finding in found]

    def lost(self) -> list[Diagnostic]:
        """An extension that changes an instruction loses the shipped rules that no longer hold."""
        return [
            Diagnostic(
                rule.where,
                f"the inherited {kind} '{rule.name}' does not hold in '{self.target.name}', and is "
                f"not used; name it in `remove` ({found[0].message})",
                "warning",
            )
            for kind, rule, found in self._failures()
            if is_borrowed(self.target, rule)
        ]

    def usable(self, kind: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind == kind and claim.usable_widths()]

    def patterns(self) -> list[PatternText]:
        claims = self.usable("pattern")
        return [claim.text for claim in claims if isinstance(claim, Equations) and claim.text]

    def peepholes(self) -> RuleSet:
        claims = [claim for claim in self.usable("peephole") if isinstance(claim, PeepholeClaim)]
        return RuleSet([one for claim in claims for one in claim.peepholes])

    def proved(self) -> ProvedRules:
        def left_out(claim: Claim) -> list[int]:
            return [] if claim.assumed else claim.undecided

        combines = [claim for claim in self.claims if claim.kind == "combine" and left_out(claim)]
        return ProvedRules(
            patterns=self.patterns(),
            peepholes=self.peepholes(),
            expansions=[
                ProvedExpansion(claim.rule, claim.usable_widths(), left_out(claim))
                for claim in self.usable("expansion")
            ],
            library_expansions=library_expansions,
            unproved_combines={claim.rule.name: claim.undecided for claim in combines},
            warnings=self.findings(),
        )


def proved_rules(target: Target) -> Rules:
    """A target's rules, decided. Raises InputError if one is unreadable or refuted."""
    own = Rules(target)
    list(decide(own.claims, shipped_verdicts() if own.claims else {}))
    errors = [finding for finding in own.findings() if finding.severity == "error"]
    if errors:
        raise InputError(errors)
    return own


def library_expansions(width: int) -> list[Rule]:
    """Those that may be used at a width. Only for the usual words do their verdicts ship."""
    shared = rules.library("expansions")
    if width in WORDS:
        return shared
    claims: list[Claim] = [
        Equations("expansion", rule, rules.instantiate(rule, width), width) for rule in shared
    ]
    return [claim.rule for claim in decide(claims, {}) if claim.usable_widths()]


def shipped_claims() -> list[Claim]:
    """The rules of the library and of every shipped target, each meaning once, undecided."""
    from isa.description.targets import load_target, shipped_targets

    claims = library_claims()
    for name in shipped_targets():
        own = Rules(load_target(name))
        errors = [finding for finding in own.findings() if finding.severity == "error"]
        if errors:
            raise InputError(errors)
        claims += own.claims
    distinct: dict[str, Claim] = {}
    for claim in claims:
        distinct.setdefault(claim.key, claim)
    return list(distinct.values())


def disagreement(claim: Claim, verdicts: Verdicts, effort: int = solver.EFFORT) -> str:
    """How a new proof falls short of the verdict that ships, if it does."""
    if claim.key not in verdicts:
        return f"{claim} has no verdict"
    for limit in (effort, _MORE_EFFORT * effort):
        claim.prove(limit, fresh=True)
        if claim.refutation is not None:
            return claim.refutation.message
        lost = [width for width in claim.undecided if width not in verdicts[claim.key]]
        if not lost:
            return ""
    return f"{claim} ships as proved, and is undecided {at_widths(lost)}"
