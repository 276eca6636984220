"""Apply a target's peepholes.

Requires physical registers and a finished frame. Each block is scanned forwards; at each position
the rules are tried in file order, and the first that applies wins. `peephole2.resume` says where
the scan goes on after that. Leaves the same blocks, less the edges of branches that a rule decided.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.target.context import Context
from backend.target.peephole.matcher import Attempt, opcodes_match
from backend.target.peephole.rules import Peephole
from backend.target.peephole.window import Window
from isa.source import InputError, error

# Replacements in a row that reach no new instruction, beyond a few for each one in the block.
MAX_STALL: Final = 4096
_STALL_PER_INSTR: Final = 4


class _Scanner:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.context = context
        self.rules = context.target_info.peepholes
        self.window = Window(function, context.target_info)
        self.resume = context.setting("peephole2.resume")
        self.attempts = 0
        self.replacements = 0
        self.untouched = 0  # how many instructions at the block's end no match has reached
        self.stalled: list[Peephole] = []  # what has fired since that last fell

    def scan(self, block: MachineBlock) -> None:
        window, index = self.window, self.rules.by_opcode
        window.open(block)
        ahead, behind = window.ahead, window.behind
        self.untouched = len(ahead)
        while ahead:
            self.attempts += 1
            candidates = index.get(ahead[-1].desc)
            if candidates is None or not self._try(candidates):
                behind.append(ahead.pop())
        window.close()

    def _try(self, candidates: list[Peephole]) -> bool:
        for peephole in candidates:
            if opcodes_match(peephole, self.window.ahead):
                instrs = Attempt(peephole, self.window).replacement()
                if instrs is not None:
                    self._replace(peephole, instrs)
                    return True
        return False

    def _replace(self, peephole: Peephole, instrs: list[MachineInstr]) -> None:
        window, context, count = self.window, self.context, len(peephole.match)
        rest = len(window.ahead) - count
        if rest < self.untouched:
            self.untouched, self.stalled = rest, []
        self.stalled.append(peephole)
        if len(self.stalled) > MAX_STALL + _STALL_PER_INSTR * len(window.block.instrs):
            raise self._cycle()
        self.replacements += 1
        context.count(f"peephole2.hits.{peephole.name}")
        if context.fired is not None:
            context.fired.append((peephole.name, peephole.where))
        to = window.ahead[rest].destination()
        if to is not None and not (instrs and instrs[-1].desc.jumps):
            self._cut_edge(window.block.succs[0])
        elif to is not None and context.instr_info.is_jump(instrs[-1]):
            self._cut_edge(window.block.succs[-1])
            count += rest  # a jump that came after the branch
        window.replace(count, instrs)
        if self.resume == "backup":
            window.back(self.rules.longest - 1)
        elif self.resume == "restart":
            window.back(len(window.behind))

    def _cut_edge(self, succ: MachineBlock) -> None:
        """A branch has been decided, and never goes this way."""
        block = self.window.block
        if len(block.succs) == 2:
            block.succs.remove(succ)
            block.weights, block.odds = None, [1.0]
            cfg.forget_edge(block, succ)
            self.window.edges_changed()

    def _cycle(self) -> InputError:
        lately = self.stalled[len(self.stalled) // 2 :]
        places = {peephole.name: peephole.where for peephole in lately}
        names = sorted(places)
        listed = " and ".join([f"'{name}'" for name in names])
        subject = f"peephole {listed} goes" if len(names) == 1 else f"peepholes {listed} go"
        function = self.window.function.name
        return error(places[names[0]], f"{subject} round in a cycle, in function '{function}'")


def peephole2(function: MachineFunction, context: Context) -> None:
    scanner = _Scanner(function, context)
    for block in function.blocks:
        scanner.scan(block)
    context.count("peephole2.attempts", scanner.attempts)
    context.count("peephole2.replacements", scanner.replacements)
