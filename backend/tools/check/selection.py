"""Tell which instructions the compiler can never choose, and why.

An entry of the description counts as chosen if any of its variants is.
"""

from __future__ import annotations

from backend.driver.compiler import Compiler
from backend.target.pattern import IMMEDIATE, Leaf, Pattern
from backend.target.target_info import TargetInfo
from backend.tools.check.own_meaning import passed_over
from backend.tools.check.report import Report, some
from isa.model import Instruction, RegisterClass, packets

_NO_REASON = "no operation of C has its meaning"
_SHOWN_REASONS = 4


def check_selection(report: Report, compiler: Compiler) -> None:
    target_info, target = compiler.target_info, compiler.target
    beaten = _beaten(target_info)
    written = " ".join(rule.text["replace"] for rule in target.peepholes).split()
    reasons: dict[Instruction, str] = {}
    chosen = set(written)
    for instr in target.instructions:
        reason = beaten.get(instr.name) or target_info.unselected.get(instr.name, _NO_REASON)
        copies = [target_info.unselected.get(copy.name) for copy in instr.predicated]
        packed = target.packets is not None and packets.guard_of(instr) is not None
        if not reason or "" in copies or packed:
            chosen.add(instr.family)
        elif instr.selectable and instr.described and instr.statements and not instr.side_effects:
            reasons[instr] = reason
    own = [i for i in target.instructions if i.family in chosen and not report.is_shipped(i.where)]
    own = [instr for instr in own if instr.family not in written]
    for family, instead in passed_over(compiler, own).items():
        message = f"'{family}' is not selected for its own `does`, which compiles to"
        message += f" {some(instead) or 'nothing'}; write `does` as those compute it"
        report.add(next(i.where for i in own if i.family == family), message, "warning")
    inherited: dict[str, str] = {}
    for instr, reason in reasons.items():
        if instr.family in chosen:
            continue
        chosen.add(instr.family)
        if report.is_shipped(instr.where):
            inherited[instr.family] = reason
        else:
            message = f"'{instr.family}' is never selected: {reason}"
            report.blame(instr, ("unselected", reason), message, "warning")
    groups: dict[str, list[str]] = {}
    for family, reason in inherited.items():
        groups.setdefault(reason, []).append(family)
    ordered = sorted(groups, key=lambda reason: -len(groups[reason]))
    for reason in ordered[:_SHOWN_REASONS]:
        report.say("unselected", f"{some(groups[reason], 4)}: {reason}")
    rest = [family for reason in ordered[_SHOWN_REASONS:] for family in groups[reason]]
    if rest:
        report.say("unselected", f"{some(rest)}: for other reasons")


def _beaten(target_info: TargetInfo) -> dict[str, str]:
    """The instructions each of whose patterns comes after one that matches all that it does."""
    winners: dict[str, str] = {}
    useful = set(target_info.primitives)
    for table in [*target_info.patterns, *target_info.comparisons, target_info.seeds]:
        earlier: dict[object, list[Pattern]] = {}
        for pattern in table:
            rivals = earlier.setdefault((pattern.tree, pattern.test, pattern.space), [])
            winner = next((rival for rival in rivals if covers(rival, pattern)), None)
            rivals.append(pattern)
            for one in [pattern, *(pattern.variants or {}).values()]:
                for step in one.steps:
                    if winner is None:
                        useful.add(step.desc.name)
                    else:
                        winners.setdefault(step.desc.name, winner.steps[0].desc.name)
    return {
        name: f"'{winner}' does the same, and costs no more"
        for name, winner in winners.items()
        if name not in useful
    }


def covers(rival: Pattern, pattern: Pattern) -> bool:
    if rival.cost > pattern.cost or pattern.others or pattern.variants or rival.temporaries:
        return False
    if rival.pinned is not pattern.pinned or not _within(pattern.registers, rival.registers):
        return False
    pairs = zip(rival.leaves, pattern.leaves, strict=False)
    return len(rival.leaves) == len(pattern.leaves) and all(_takes_all(*pair) for pair in pairs)


def _within(inner: RegisterClass | None, outer: RegisterClass | None) -> bool:
    if inner is None or outer is None:
        return inner is outer
    return inner.within >> outer.index & 1 == 1


def _takes_all(rival: Leaf, leaf: Leaf) -> bool:
    if rival.kind != leaf.kind or rival.pinned is not leaf.pinned or rival.tied > leaf.tied:
        return False
    if leaf.kind != IMMEDIATE:
        return _within(leaf.registers, rival.registers)
    if rival.formula != leaf.formula or rival.excluded or len(leaf.operands) > 1:
        return False
    ranges = [k for k in rival.operands[0].kinds if not (k.registers or k.table or k.extra_bytes)]
    return all(
        any(
            wide.low <= kind.low and kind.high <= wide.high and kind.align % wide.align == 0
            for wide in ranges
        )
        for kind in leaf.operands[0].kinds
        if kind.registers is None
    )
