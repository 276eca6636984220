"""Rewrite rules: the shared library, and a rule's meaning at one width.

A rule stands for one `Rewrite` at each width, or for several if it extends or truncates: its second
width, `narrow`, is then each smaller one in turn. Exactly those instances are proved and applied.
"""

from __future__ import annotations

import os
from typing import Final, cast

from isa import cache
from isa.expr import Expr, const
from isa.model import Rule
from isa.source import Location

WIDTHS: Final = (1, 8, 16, 32, 64, 128)
LIBRARY: Final = os.path.join(os.path.dirname(os.path.abspath(__file__)), "library")

_sections: Final[dict[str, list[Rule]]] = {}


class Rewrite:
    """`lhs` equals `rhs` wherever `condition` holds. Variables are numbered from 0.

    The left side is as written, but that a number is the second operand of an operation that
    commutes, and that subtracting a number is adding its negative.
    """

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.where = Location()
        self.width = 0
        self.narrow = 0  # the second width, if it has one
        self.lhs: Expr = const(0, 1)
        self.rhs: Expr = self.lhs
        self.condition: Expr | None = None
        self.constants: list[int] = []  # the variables that match only constants
        self.variables = 0
        self.leaves: list[Expr] = []  # each variable, by number, with its name
        self.lets: dict[str, Expr] = {}  # as words, where the right side is assembly
        self.survivors = -1  # how many matched nodes may outlive it; -1: any number


def library(section: str) -> list[Rule]:
    """The rules that every target has: its "combines" or its "expansions"."""
    if section not in _sections:
        key = cache.digest(cache.build_id(), section)
        rules = cache.load("library", key)
        if rules is None:
            from isa.description.loader import load_rules

            rules = load_rules(os.path.join(LIBRARY, f"{section}.yaml"))[section]
            cache.store("library", key, rules)
        _sections[section] = cast(list[Rule], rules)
    return _sections[section]


def widths(rule: Rule) -> list[int]:
    """The widths at which a rule applies. The library leaves 128 bits to lowering."""
    from backend.rules.text import named_widths

    shared = os.path.dirname(rule.where.file) == LIBRARY
    return named_widths(rule) or list(WIDTHS[:-1] if shared else WIDTHS)


def instantiate(rule: Rule, width: int) -> list[Rewrite]:
    """A rule at one width; nothing, if it does not apply there. Raises InputError."""
    from backend.rules.text import RuleText

    return RuleText(rule).at(width)


def instantiate_left(rule: Rule, width: int) -> list[Rewrite]:
    """The same for a rule whose right side is assembly. Each `rhs` repeats its `lhs`."""
    from backend.rules.text import RuleText

    return RuleText(rule, assembly=True).at(width)


def instances(rule: Rule, at: list[int] | None = None) -> list[Rewrite]:
    """A rule at some widths, or at all of its own."""
    from backend.rules.text import RuleText

    text = RuleText(rule)
    return [rewrite for width in at or widths(rule) for rewrite in text.at(width)]
