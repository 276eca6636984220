"""What every pass is given besides its function."""

from __future__ import annotations

from typing import Final

from backend.costs import Costs
from isa.model import Target
from isa.source import Location

# What `--set` accepts: the default, then any other choices. A default of "0" takes any integer.
SETTINGS: Final = {
    "combine.order": ["topological", "lifo", "random"],
    "combine.seed": ["0"],
    "fold.trace": ["false", "true"],
    "peephole2.resume": ["backup", "first", "restart"],
}


class Context:
    def __init__(self, target: Target, costs: Costs) -> None:
        self.target = target
        self.costs = costs
        self.optimize = True  # False at -O0
        self.prefer_size = False
        self.verify = False
        self.settings: dict[str, str] = {}
        self.stats: dict[str, int] = {}
        self.fired: list[tuple[str, Location]] | None = None  # if a list, rules note themselves

    def setting(self, name: str) -> str:
        return self.settings.get(name, SETTINGS[name][0])

    def count(self, name: str, amount: int = 1) -> None:
        self.stats[name] = self.stats.get(name, 0) + amount
