"""Prove a target's combines, expansions and explicit patterns, and the library's.

A rule is *proved* if Z3 proves it at every width at which it applies, *refuted* if there is a
counterexample at any, and otherwise *tested*. The verdicts of the rules that ship are stored beside
the library under a digest of what each rule means; `python -m backend.proofs` writes them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Final

from backend import rules
from backend.peephole import proofs as peepholes
from backend.peephole.rules import RuleSet
from backend.rules import Rewrite
from isa import cache, smt
from isa.expr import const
from isa.model import Rule, Target
from isa.smt import PROVED, REFUTED, TESTED, Verdict
from isa.source import Diagnostic, InputError, read_text, write_whole

VERDICTS: Final = os.path.join(rules.LIBRARY, "verdicts.txt")

_WORDS: Final = (16, 32, 64)  # an expansion is used only on what a register holds
_SCREENING_TRIALS: Final = 120


class Claim:
    """One rule, as the equations that it stands for."""

    def __init__(self, kind: str, rule: Rule, rewrites: list[Rewrite], shared: bool) -> None:
        self.kind = kind
        self.rule = rule
        self.rewrites = rewrites
        self.shared = shared  # the library's
        sides = [side for one in rewrites for side in (one.lhs, one.rhs, one.condition)]
        self.key = smt.fingerprint(sides)
        self.status = TESTED
        self.tested: list[int] = []  # the widths at which the solver gave no answer
        self.refutation: Diagnostic | None = None

    def refute(self, rewrite: Rewrite, verdict: Verdict) -> None:
        at = f"width {rewrite.width}" + (f", narrow {rewrite.narrow}" if rewrite.narrow else "")
        left, right = verdict.values
        message = (
            f"{self.kind} '{self.rule.name}' is refuted at {at}; counterexample: "
            f"{verdict.describe()} (the left side gives {left:#x}, the right {right:#x})"
        )
        self.status, self.refutation = REFUTED, Diagnostic(self.rule.where, message)

    def try_values(self, word: int) -> bool:
        """False, and refuted, if a corner or random value shows it wrong."""
        for one in sorted(self.rewrites, key=lambda one: one.width != word):
            trials = _SCREENING_TRIALS if one.width > 1 else 16
            verdict = smt.try_values(one.lhs, one.rhs, one.condition, trials)
            if verdict.status == REFUTED:
                self.refute(one, verdict)
                return False
        return True

    def prove(self, fresh: bool) -> None:
        self.tested = []
        for one in self.rewrites:
            # What is too hard at one width is harder at the next.
            effort = 0 if self.tested else smt.EFFORT
            verdict = smt.prove_equal(one.lhs, one.rhs, one.condition, effort, fresh)
            if verdict.status == REFUTED:
                self.refute(one, verdict)
                return
            if verdict.status == TESTED and one.width not in self.tested:
                self.tested.append(one.width)
        self.status = TESTED if self.tested else PROVED

    def is_vacuous(self) -> bool:
        """Whether its condition is never true."""
        for one in self.rewrites:
            if one.condition is None:
                return False
            if smt.prove_equal(one.condition, const(0, 1), effort=0).status != PROVED:
                return False
        return True


def _register_widths(rule: Rule, target: Target | None) -> list[int]:
    if "widths" in rule.text:
        return rules.widths(rule)
    held = [one.bits for one in target.classes if one.bits == 2 * target.word] if target else []
    return sorted({*_WORDS, *held})


def _claim(kind: str, rule: Rule, target: Target | None, shared: bool) -> Claim:
    if kind == "combine":
        return Claim(kind, rule, rules.instances(rule), shared)
    if kind == "expansion":
        return Claim(kind, rule, rules.instances(rule, _register_widths(rule, target)), shared)
    from backend.derive.explicit import meaning

    assert target is not None
    rewrite = Rewrite(rule.name)
    rewrite.lhs, rewrite.rhs, rewrite.condition = meaning(target, rule)
    rewrite.width = rewrite.lhs.width
    return Claim(kind, rule, [rewrite], shared)


def own_claims(target: Target, mistakes: list[Diagnostic]) -> list[Claim]:
    """The target's rules; those that cannot be read add to `mistakes`."""
    sections = {"combine": target.combines, "expansion": target.expansions}
    found = []
    for kind, section in {**sections, "pattern": target.patterns}.items():
        for rule in section:
            try:
                found.append(_claim(kind, rule, target, False))
            except InputError as failure:
                mistakes += failure.diagnostics
    return found


def library_claims(target: Target | None = None) -> list[Claim]:
    kinds = ("combine", "expansion")
    return [
        _claim(kind, rule, target, True) for kind in kinds for rule in rules.library(f"{kind}s")
    ]


def shipped_verdicts() -> dict[str, list[int]]:
    """For each key, the widths at which its rule is only tested."""
    lines = [line.partition("#")[0].split() for line in read_text(VERDICTS).split("\n")]
    return {words[0]: [int(width) for width in words[2:]] for words in lines if words}


def decide(claims: list[Claim], word: int, fresh: bool = False) -> Iterator[Claim]:
    """Give each claim its verdict, and yield it."""
    shipped = {} if fresh else shipped_verdicts()
    for claim in claims:
        if claim.key in shipped:
            claim.tested = shipped[claim.key]
            claim.status = TESTED if claim.tested else PROVED
        elif claim.shared or claim.try_values(word):
            claim.prove(fresh)
        yield claim


def screen(target: Target) -> RuleSet:
    """Raise InputError if one of a target's rules is unreadable, or plainly wrong; else return its
    peepholes. Only a new peephole needs Z3: random values seldom make two addresses meet."""
    mistakes: list[Diagnostic] = []
    claims = own_claims(target, mistakes)
    shipped = shipped_verdicts() if claims or target.peepholes else {}
    for claim in claims:
        if claim.key in shipped or cache.load("screened", claim.key):
            continue
        if claim.try_values(target.word):
            cache.store("screened", claim.key, True)
        elif claim.refutation is not None:
            mistakes.append(claim.refutation)
    decided = peepholes.decided_claims(target, shipped, mistakes)
    mistakes = [mistake for mistake in mistakes if mistake.severity == "error"]
    if mistakes:
        raise InputError(mistakes)
    return peepholes.rule_set(decided)


def shipped_claims() -> list[Claim]:
    """The rules of the library and of every shipped target, each meaning once."""
    from isa.targets import load_target, shipped_targets

    claims, mistakes = library_claims(), list[Diagnostic]()
    for name in shipped_targets():
        claims += own_claims(load_target(name), mistakes)
    if mistakes:
        raise InputError(mistakes)
    distinct: dict[str, Claim] = {}
    for claim in claims:
        distinct.setdefault(claim.key, claim)
    return list(distinct.values())


def shipped_peepholes() -> list[peepholes.Claim]:
    """Those of every shipped target, with their verdicts, each meaning once."""
    from isa.targets import load_target, shipped_targets

    mistakes: list[Diagnostic] = []
    distinct: dict[str, peepholes.Claim] = {}
    for name in shipped_targets():
        for claim in peepholes.decided_claims(load_target(name), shipped_verdicts(), mistakes):
            distinct.setdefault(claim.key, claim)
    if mistakes:
        raise InputError(mistakes)
    return list(distinct.values())


def _write_verdicts() -> None:
    claims = list(decide(shipped_claims(), 32))
    wrong = [claim.refutation for claim in claims if claim.refutation is not None]
    if wrong:
        raise InputError(wrong)
    lines = [
        "# Written by `python -m backend.proofs`: a rule's digest, its verdict, tested widths."
    ]
    for claim in claims:
        verdict = " ".join([claim.status, *map(str, claim.tested)])
        lines.append(f"{claim.key} {verdict}  # {claim.kind} {claim.rule.name}")
    for one in shipped_peepholes():
        widths = f" {one.target.word}" if one.status == TESTED else ""
        lines.append(f"{one.key} {one.status}{widths}  # peephole {one.rule.name}")
    write_whole(VERDICTS, "\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    try:
        _write_verdicts()
    except InputError as failure:
        raise SystemExit(str(failure)) from None
