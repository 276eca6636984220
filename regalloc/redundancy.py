"""Drop moves that put in a register what it already holds.

Requires allocated code. Ranges know nothing of the copies that fixed registers keep: an argument
that was saved to a preserved register is still in its own for the first call. Each move looks a
short way back, through blocks with one predecessor, for the move that makes it needless.
"""

from __future__ import annotations

from typing import Final

from regalloc.interface import COPY, PLAIN, RELOAD, SPILL, Block, Instr
from regalloc.machine import Machine

_LOOK_BACK: Final = 24


def drop_redundant_moves(machine: Machine, blocks: list[Block], code: list[list[Instr]]) -> None:
    for index, instrs in enumerate(code):
        kept: list[Instr] = []
        code[index] = kept
        for instr in instrs:
            if instr.kind == PLAIN or not _is_redundant(machine, blocks, code, index, instr):
                kept.append(instr)


def _is_redundant(
    machine: Machine, blocks: list[Block], code: list[list[Instr]], index: int, move: Instr
) -> bool:
    first = move.uses[0] if move.kind == SPILL else move.defs[0]
    second = move.uses[0] if move.kind == COPY else first
    if move.kind == COPY:
        # A copy between classes may lose bits, so that the copy back changes its source.
        if machine.home[first] is not machine.home[second] or not machine.is_move(move, []):
            return False
        if machine.overlap(first, second):
            return False
    instrs = code[index]
    at = len(instrs)
    for _ in range(_LOOK_BACK):
        if at == 0:
            if len(blocks[index].preds) != 1:
                return False
            index = blocks[index].preds[0]
            instrs = code[index]
            at = len(instrs)
            continue
        at -= 1
        earlier = instrs[at]
        if _equates(earlier, move, first, second):
            return True
        if earlier.kind == SPILL and earlier.slot == move.slot:
            return False
        for reg in earlier.defs:
            if machine.overlap(reg, first) or machine.overlap(reg, second):
                return False
        if earlier.clobbers is not None:
            for unit in machine.units[first] + machine.units[second]:
                if unit in earlier.clobbers:
                    return False
    return False


def _equates(earlier: Instr, move: Instr, first: int, second: int) -> bool:
    """Whether the two places that `move` joins are equal just after `earlier`."""
    if move.kind == COPY:
        if earlier.kind != COPY or earlier.gathers:
            return False
        dest = earlier.defs[0]
        source = earlier.uses[0]
        return (dest == first and source == second) or (dest == second and source == first)
    if move.kind == SPILL or move.kind == RELOAD:
        if earlier.kind == SPILL:
            return earlier.slot == move.slot and earlier.uses[0] == first
        return earlier.kind == RELOAD and earlier.slot == move.slot and earlier.defs[0] == first
    return earlier.remat_cost > 0 and earlier.origin == move.origin and earlier.defs[0] == first
