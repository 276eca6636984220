"""Bring two instructions together where a peephole would then make fewer of them.

Requires physical registers and a finished frame. The later instruction moves up to the earlier, or
else the earlier down to the later, past a few that it does not depend on. A move stays only if a
rule applies to the pair; `peephole2` then applies it. Leaves each block with the same
instructions.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.dependence import Footprint, Footprints, independent, is_fence
from backend.target.context import Context
from backend.target.peephole.matcher import Attempt, opcodes_match
from backend.target.peephole.window import Window
from isa.model import Instruction

REACH: Final = 40  # how many instructions may lie between the two


class _Reorderer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.context = context
        self.rules = context.target_info.peepholes
        self.window = Window(function, context.target_info)
        self.describer = Footprints(function, context.target_info.abi)
        self.footprints: dict[MachineInstr, Footprint] = {}

    def scan(self, block: MachineBlock) -> None:
        window = self.window
        window.open(block)
        while len(window.ahead) > 1:
            partners = self.rules.partners.get(window.ahead[-1].desc)
            self._advance(1 if partners is None else self._pair(partners))
        window.close()

    def _advance(self, count: int) -> None:
        for _ in range(count):
            self.window.behind.append(self.window.ahead.pop())

    def _footprint(self, instr: MachineInstr) -> Footprint:
        found = self.footprints.get(instr)
        if found is None:
            found = self.footprints[instr] = self.describer.of(instr)
        return found

    def _pair(self, partners: list[Instruction]) -> int:
        """Find the next instruction a partner, and return how many are then dealt with."""
        ahead, between = self.window.ahead, Footprint()
        first = self._footprint(ahead[-1])
        units = first.registers()
        for gap in range(min(REACH + 1, len(ahead) - 1)):
            instr = ahead[-2 - gap]
            second = self._footprint(instr)
            if instr.desc in partners and units & second.registers():
                if not gap:
                    if self._fires():
                        return 2
                elif not is_fence(instr) and independent(between, second) and self._move(gap, 0):
                    return 2
                elif (
                    not is_fence(ahead[-1]) and independent(first, between) and self._move(gap, gap)
                ):
                    return gap + 2
            if is_fence(instr):
                break
            between.add(second)
            if not units & ~between.writes:  # nothing further on sees the same values
                break
        return 1

    def _move(self, gap: int, offset: int) -> bool:
        """Put the pair after `offset` of the instructions between them, if a rule fires there."""
        window = self.window
        old = window.ahead[-gap - 2 :][::-1]
        between = old[1:-1]
        window.replace(len(old), between[:offset] + [old[0], old[-1]] + between[offset:])
        self._advance(offset)
        fires = self._fires()
        window.back(offset)
        if fires:
            self.context.count("reorder.pairs")
        else:
            window.replace(len(old), old)
        return fires

    def _fires(self) -> bool:
        window = self.window
        for peephole in self.rules.by_opcode[window.ahead[-1].desc]:
            if len(peephole.replace) < len(peephole.match) == 2:
                if opcodes_match(peephole, window.ahead):
                    if Attempt(peephole, window).replacement() is not None:
                        return True
        return False


def reorder(function: MachineFunction, context: Context) -> None:
    if context.target_info.peepholes.partners:
        reorderer = _Reorderer(function, context)
        for block in function.blocks:
            reorderer.scan(block)
