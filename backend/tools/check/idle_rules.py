"""Warn of rules that can never fire."""

from __future__ import annotations

from backend import rules
from backend.proofs.claims import Claim, Verdicts
from backend.proofs.peepholes import hidden
from backend.proofs.rules import Equations, Rules
from backend.rules import Rewrite
from backend.select.plan import is_conditional
from backend.target.pattern import Pattern
from backend.target.target_info import TargetInfo
from backend.tools.check.report import Report
from backend.tools.check.selection import covers
from isa.expr import Expr, leaves, ops, walk
from isa.model import Rule
from isa.source import Diagnostic

_NEUTRAL_ZERO = (ops.ADD, ops.OR, ops.XOR, *ops.family(ops.is_shift_or_rotate))


def never_firing(own: Rules, shipped: Verdicts) -> list[Diagnostic]:
    """What shows from the rules alone. Those that ship have been looked at."""
    found = []
    for claim in own.claims:
        reason = "" if claim.key in shipped or claim.refutation else _reason(claim)
        if reason:
            found.append(Diagnostic(claim.rule.where, f"{claim} never {reason}", "warning"))
    return found + hidden(own.claims, shipped)


def _reason(claim: Claim) -> str:
    if claim.is_vacuous():
        assembly = claim.kind in ("pattern", "peephole")
        return (
            "applies: its condition is never true" + assembly * ", or its replacement never legal"
        )
    if not isinstance(claim, Equations):
        return ""
    rewrites = [claim.text.left] if claim.text else claim.rewrites
    reasons = [_absence(one, claim.kind) for one in rewrites]
    return f"fires: {reasons[-1]}" if all(reasons) else ""


def _absence(rewrite: Rewrite, kind: str) -> str:
    """Why a left side is never offered to the rule."""

    def is_constant(part: Expr) -> bool:
        return all(leaf.value in rewrite.constants for leaf in leaves(part))

    root = rewrite.lhs
    if kind != "pattern" and root == rewrite.rhs:
        return "its two sides are the same"
    if kind == "expansion":
        nested = root.args[1:] if is_conditional(root.op, root.args[0].op) else root.args
        if any(arg.args for arg in nested) or any(arg.args for arg in root.args[0].args):
            return "an expansion's left side is one operation; make it a combine or a pattern"
    for part in walk(root):
        if part.args and part.op != ops.LOAD and is_constant(part):
            return "an operation on constants alone is folded before any rule sees it"
        if part.op == ops.SUB and is_constant(part.args[1]):
            return "the IR adds a constant's negative, so write `a + C1` for `a - C1`"
        if part.op in _NEUTRAL_ZERO and part.args[1].op == ops.CONST and not part.args[1].value:
            return f"`{ops.NAMES[part.op]}` with 0 is removed before any rule sees it"
    return ""


def check_selection_rules(report: Report, target_info: TargetInfo) -> None:
    """What shows once the selector's tables are derived."""
    target = target_info.target
    left_out = {str(finding.where) for finding in target_info.warnings}
    reasons = [("pattern", rule, _unused(target_info, rule)) for rule in target.patterns]
    for rule in target.expansions:
        if not rules.instances(rule, target_info.costs.widths):
            reason = "it applies at no width that the target's registers have"
            reasons.append(("expansion", rule, reason))
    for kind, rule, reason in reasons:
        if reason and not report.is_shipped(rule.where) and str(rule.where) not in left_out:
            report.add(rule.where, f"{kind} '{rule.name}' never fires: {reason}", "warning")


def _unused(target_info: TargetInfo, rule: Rule) -> str:
    if rule.name in target_info.unused_patterns:
        return target_info.unused_patterns[rule.name]
    units = filter(None, [target_info, target_info.scalar])
    for table in (table for unit in units for table in unit.patterns):
        for position, pattern in enumerate(table):
            if pattern.rule is rule and not any(_beats(one, pattern) for one in table[:position]):
                return ""
    return "another instruction or pattern does the same, and costs no more"


def _beats(rival: Pattern, pattern: Pattern) -> bool:
    return rival.tree == pattern.tree and rival.condition is None and covers(rival, pattern)
