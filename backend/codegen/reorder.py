"""Bring two instructions together where a peephole would then make fewer of them.

Requires physical registers and a finished frame. The later instruction moves up to the earlier, or
else the earlier down to the later, past a few that it does not depend on. A move stays only if a
rule applies to the pair; `peephole2` then applies it.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.ir import memory_order
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.dependence import memory_order_of
from backend.mir.liveness import mask_of
from backend.target.context import Context
from backend.target.peephole.matcher import Attempt, opcodes_match
from backend.target.peephole.window import Window
from isa.model import Instruction

REACH: Final = 40  # how many instructions may lie between the two


class Footprint:
    """What some instructions touch."""

    def __init__(self) -> None:
        self.reads = 0
        self.writes = 0
        self.order = memory_order.NONE  # the strictest of theirs

    def add(self, other: Footprint) -> None:
        self.reads |= other.reads
        self.writes |= other.writes
        self.order = max(self.order, other.order)

    def commutes(self, other: Footprint) -> bool:
        if self.writes & (other.reads | other.writes) or self.reads & other.writes:
            return False
        return memory_order.may_pass(self.order, other.order)


def footprint(instr: MachineInstr, stack: int) -> Footprint:
    found = Footprint()
    found.reads, found.writes = mask_of(instr.uses()), mask_of(instr.defs())
    found.order = memory_order_of(instr, found.writes & stack != 0)
    return found


def is_fence(instr: MachineInstr) -> bool:
    """Whether it may not move, and nothing may move past it."""
    desc = instr.desc
    return desc.jumps or desc.side_effects or desc.reads_pc or instr.flags & mir.JOINED != 0


class _Reorderer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.context = context
        self.rules = context.target_info.peepholes
        self.window = Window(function, context.target_info)
        self.stack = mask_of([context.target_info.abi.stack])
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
            found = self.footprints[instr] = footprint(instr, self.stack)
        return found

    def _pair(self, partners: list[Instruction]) -> int:
        """Find the next instruction a partner, and return how many are then dealt with."""
        ahead, between = self.window.ahead, Footprint()
        first = self._footprint(ahead[-1])
        units = first.reads | first.writes
        for gap in range(min(REACH + 1, len(ahead) - 1)):
            instr = ahead[-2 - gap]
            second = self._footprint(instr)
            if instr.desc in partners and units & (second.reads | second.writes):
                if not gap:
                    if self._fires():
                        return 2
                elif not is_fence(instr) and second.commutes(between) and self._move(gap, 0):
                    return 2
                elif not is_fence(ahead[-1]) and first.commutes(between) and self._move(gap, gap):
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
