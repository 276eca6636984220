"""What every pass is given besides its function."""

from __future__ import annotations

from typing import Final

from backend.target.costs import Costs
from backend.target.instr_info import InstrInfo
from backend.target.target_info import TargetInfo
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
    def __init__(self, target: Target, costs: Costs, instr_info: InstrInfo | None = None) -> None:
        self.target = target
        self.costs = costs
        self.instr_info = instr_info or InstrInfo(TargetInfo(target))  # passes on the IR need none
        self.target_info = self.instr_info.target_info
        # By symbol: the start of the run of this module's variables that it is in, and how far in.
        self.anchors: dict[str, tuple[str, int]] = {}
        self.clobbers: dict[str, list[int]] = {}  # by function, where fewer than the ABI allows
        self.optimize = True  # False at -O0
        self.prefer_size = False
        self.own_combines = True  # False for a second try at a function that they made impossible
        self.verify = False
        self.settings: dict[str, str] = {}
        self.stats: dict[str, int] = {}
        self.fired: list[tuple[str, Location]] | None = None  # if a list, rules note themselves
        # Then too, by number: a node, and one that takes over all or a word of its value.
        self.replacements: list[tuple[int, int]] = []
        self.attempts: list[str] = []  # and what `fold` tried, with the rule that refused it

    def setting(self, name: str) -> str:
        return self.settings.get(name, SETTINGS[name][0])

    def count(self, name: str, amount: int = 1) -> None:
        self.stats[name] = self.stats.get(name, 0) + amount
