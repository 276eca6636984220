"""The rules that a target may use, once their proofs have been decided."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from backend.rules.pattern_text import PatternText
from backend.target.peephole.rules import RuleSet
from isa.model import Rule
from isa.source import Diagnostic


@dataclass
class ProvedExpansion:
    rule: Rule
    widths: list[int]  # at which it may be used
    left_out: list[int]  # and those at which it is undecided, and not assumed


@dataclass
class ProvedRules:
    patterns: list[PatternText]
    peepholes: RuleSet
    expansions: list[ProvedExpansion]
    library_expansions: Callable[[int], list[Rule]]  # by width
    unproved_combines: dict[str, list[int]]  # by name, the widths at which one is left out
    warnings: list[Diagnostic]
