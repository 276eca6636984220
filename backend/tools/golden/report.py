"""Tell what a set of golden tests found: failures, then changed functions with the worst first."""

from __future__ import annotations

from backend.tools.golden.changes import BETTER, DIFFERENT, RENAMED, VERDICTS, WORSE, Change
from backend.tools.golden.runner import ORDERS, Result

_RED, _GREEN, _YELLOW, _DIM = "31", "32", "33", "2"
_VERDICT_COLOURS = {WORSE: _RED, DIFFERENT: _YELLOW, BETTER: _GREEN, RENAMED: _DIM}
_DIFF_COLOURS = {"-": _RED, "+": _GREEN}
_ORDER_COUNTERS = ("combine.rewrites", "combine.visits", "emit.instructions")


class Report:
    def __init__(self, colour: bool = False, verbose: bool = False) -> None:
        self.colour = colour
        self.verbose = verbose

    def _paint(self, text: str, code: str | None) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and code else text

    def lines(self, results: list[Result]) -> list[str]:
        lines = []
        for result in results:
            if not result.passed():
                lines += [f"{self._paint('FAIL', _RED)} {result.path}"]
            elif result.updated:
                lines.append(f"{self._paint('UPDATED', _YELLOW)} {result.path}")
            elif result.skips:
                lines.append(f"{self._paint('WARNING', _YELLOW)} {result.path}")
            elif self.verbose:
                lines.append(f"{self._paint('PASS', _GREEN)} {result.path}")
            lines += result.skips + result.failures
        changed = [(change, result) for result in results for change in result.changes]
        changed.sort(key=lambda pair: pair[0].severity())
        quiet = not self.verbose and any(change.verdict != RENAMED for change, _ in changed)
        for change, result in changed:
            lines += self._change(
                change, not (result.updated or quiet and change.verdict == RENAMED)
            )
        if changed:
            lines.append(self._tally([change for change, _ in changed]))
        lines += _orders(results)
        failed = sum(not result.passed() for result in results)
        updated = sum(result.updated for result in results)
        summary = f"{len(results) - failed} passed, {failed} failed"
        summary += f", {updated} updated" if updated else ""
        warned = sum(bool(result.skips) for result in results)
        summary += f", {warned} with a skipped pass" if warned else ""
        return [*lines, self._paint(summary, _RED if failed else _GREEN)]

    def _change(self, change: Change, diff: bool) -> list[str]:
        verdict = self._paint(change.verdict, _VERDICT_COLOURS[change.verdict])
        head = f"{change.where}: {change.function}{f' on {change.target}' * bool(change.target)}"
        head += f": {verdict}"
        if change.before != change.after:
            head += f", {change.before} -> {change.after} instructions"
        shown = change.diff if diff or self.verbose else []
        return [head, *("  " + self._paint(line, _DIFF_COLOURS.get(line[:1])) for line in shown)]

    def _tally(self, changes: list[Change]) -> str:
        counts = {verdict: sum(it.verdict == verdict for it in changes) for verdict in VERDICTS}
        parts = [f"{count} {verdict}" for verdict, count in counts.items() if count]
        growth = sum(change.after - change.before for change in changes)
        return f"changed functions: {', '.join(parts)}; {growth:+} instructions in all"


def _orders(results: list[Result]) -> list[str]:
    costs = {name: each for result in results for name, each in result.costs.items()}
    costs = {name: each for name, each in costs.items() if any(each.values())}
    if not costs:
        return []
    varying = {name: each for name, each in costs.items() if len(set(each.values())) > 1}
    lines = [
        f"{name}: " + ", ".join(f"{order}: {cost}" for order, cost in each.items())
        for name, each in varying.items()
    ]
    lines.append(f"the cost of {len(varying)} of {len(costs)} functions depends on the order")
    lines.append(f"{'order':12}" + "".join(f"{it.split('.')[1]:>14}" for it in _ORDER_COUNTERS))
    for order in ORDERS:
        totals = [
            sum(result.counters.get(order, {}).get(name, 0) for result in results)
            for name in _ORDER_COUNTERS
        ]
        lines.append(f"{order:12}" + "".join(f"{total:14}" for total in totals))
    return lines
