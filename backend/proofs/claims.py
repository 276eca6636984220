"""What a rule of any kind claims, and what follows from the verdict on it.

A rule is used where it is proved. Where Z3 cannot decide, it is used only if its author has marked
it `assumed`. A refuted rule is an error, assumed or not.
"""

from __future__ import annotations

import os
from typing import Final

import yaml_targets
from backend import rules
from backend.solver import PROVED, REFUTED, UNDECIDED
from isa.model import Rule, Target
from isa.source import Diagnostic, error, read_text

ASSUMED: Final = "assumed"
VERDICTS: Final = os.path.join(rules.LIBRARY, "verdicts.txt")

# For each key, the widths at which its rule is undecided.
Verdicts = dict[str, list[int]]

_SHIPPED: Final = os.path.dirname(os.path.realpath(yaml_targets.__file__))


def shipped_verdicts() -> Verdicts:
    lines = [line.partition("#")[0].split() for line in read_text(VERDICTS).split("\n")]
    return {words[0]: [int(width) for width in words[2:]] for words in lines if words}


def is_assumed(rule: Rule) -> bool:
    text = rule.text.get("assumed", "false").strip().lower()
    if text not in ("true", "false"):
        where = rule.places.get("assumed", rule.where)
        raise error(where, f"in rule '{rule.name}': `assumed` is true or false")
    return text == "true"


def is_borrowed(target: Target, rule: Rule) -> bool:
    """Whether a rule comes from a shipped target that this one extends, where it was proved."""
    folders = [os.path.dirname(os.path.realpath(one.where.file)) for one in (rule, target)]
    return folders[0] == _SHIPPED != folders[1]


def listed(widths: list[int]) -> str:
    return ", ".join(map(str, widths))


def at_widths(widths: list[int]) -> str:
    return f"at width{'s' * (len(widths) > 1)} {listed(widths)}"


class Claim:
    """`key` is a digest of what the rule means, and of nothing else."""

    def __init__(self, kind: str, rule: Rule, key: str, widths: list[int]) -> None:
        self.kind = kind
        self.rule = rule
        self.key = key
        self.widths = widths  # at which it applies
        self.assumed = is_assumed(rule)
        self.undecided = widths
        self.refutation: Diagnostic | None = None

    def __str__(self) -> str:
        return f"{self.kind} '{self.rule.name}'"

    def prove(self, effort: int, fresh: bool) -> None:
        """Set `undecided` and `refutation`. Stored verdicts are reused unless `fresh`."""
        raise NotImplementedError

    def is_vacuous(self) -> bool:
        """Whether it is proved that the rule's conditions are never all met."""
        raise NotImplementedError

    @property
    def status(self) -> str:
        if self.refutation is not None:
            return REFUTED
        return PROVED if not self.undecided else ASSUMED if self.assumed else UNDECIDED

    def usable_widths(self) -> list[int]:
        if self.refutation is not None:
            return []
        return [width for width in self.widths if self.assumed or width not in self.undecided]

    def refute(self, story: str) -> None:
        self.refutation = Diagnostic(self.rule.where, f"{self} {story}")

    def finding(self) -> Diagnostic | None:
        """What its author must be told."""
        if self.status != UNDECIDED:
            return self.refutation
        proved = self.usable_widths()
        what = f"{at_widths(self.undecided)}, so it is not used there"
        mend = "add `assumed: true` to its entry to use it on your word"
        if proved:
            mend += f", or `widths: [{listed(proved)}]` to keep to what is proved"
        else:
            what = "in the effort allowed, so it is not used"
        message = f"{self} is undecided: Z3 could neither prove nor refute it {what}; {mend}"
        return Diagnostic(self.rule.where, message, "warning")
