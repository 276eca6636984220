"""Write the allocated code: physical operands, and the moves between a web's pieces.

Between two instructions come first the stores, then the copies as one parallel move, then the
reloads, so that nothing is overwritten before it is read.
"""

from __future__ import annotations

from regalloc.interface import (
    COPY,
    PLAIN,
    RELOAD,
    SPILL,
    Allocation,
    AllocationError,
    Block,
    Instr,
)
from regalloc.liveness import STEP, WRITE, body_length, is_edge
from regalloc.occupancy import Occupancy
from regalloc.prepare import UNDEFINED, Scatter, new_copy, new_remat
from regalloc.ranges import NO_REGISTER, Range, Ranges, Use, Web, first_ending_after
from regalloc.spills import assign_slots, place_stores


class _Gap:
    def __init__(self) -> None:
        self.stores: list[Instr] = []
        self.copies: list[Instr] = []
        self.loads: list[Instr] = []


def _spill(reg: int, slot: int) -> Instr:
    instr = Instr(SPILL, [], [reg], -1)
    instr.slot = slot
    return instr


def _reload(reg: int, slot: int) -> Instr:
    instr = Instr(RELOAD, [reg], [], -1)
    instr.slot = slot
    return instr


def _load(reg: int, web: Web) -> Instr:
    return _reload(reg, web.slot) if web.constant is None else new_remat(reg, web.constant)


def _needs_slot(web: Web) -> bool:
    if web.constant is None:
        for piece in web.pieces:
            if not piece.replaced and piece.reg == NO_REGISTER:
                return True
    return False


def _register_at(whole: Range, position: int) -> int:
    for piece in whole.web.pieces:
        if piece.reg != NO_REGISTER:
            at = first_ending_after(piece.segments, position)
            if at < len(piece.segments) and piece.segments[at].start <= position:
                return piece.reg
    return whole.reg


class Rewriter:
    def __init__(self, ranges: Ranges, occupancy: Occupancy) -> None:
        self.ranges = ranges
        self.machine = ranges.machine
        self.layout = ranges.layout
        self.occupancy = occupancy
        self.gaps: list[_Gap | None] = [None] * len(self.layout.block_of)
        self.folded: dict[int, Use] = {}  # by position, the operand of a copy that is in memory
        self.slots: list[int] = []
        self.scratch_slots: dict[int, list[int]] = {}  # by size

    def run(self) -> Allocation:
        self._set_operands()
        self._plan_moves()
        blocks = [self._write(index, block) for index, block in enumerate(self.layout.blocks)]
        for block in self.layout.blocks:
            if len(block.succs) > 1:
                # Only one edge: the copies of two might want the same register.
                self._empty_edge(self._hottest(block.succs), blocks)
        return Allocation(blocks, self.slots)

    def _set_operands(self) -> None:
        for use in self.ranges.uses:
            reg = use.owner.reg
            if use.writes:
                use.instr.defs[use.index] = reg
            else:
                use.instr.uses[use.index] = reg
            if reg == NO_REGISTER and use.foldable:
                self.folded[use.start & -STEP] = use
        for whole in self.ranges.whole:
            if whole.replaced and whole.web.constant is not None:
                whole.web.constant.defs[0] = _register_at(whole, whole.web.constant_at)

    def _gap(self, position: int) -> _Gap:
        gap = self.gaps[position >> 2]
        if gap is None:
            gap = self.gaps[position >> 2] = _Gap()
        return gap

    def _plan_moves(self) -> None:
        spilled = [
            live.web for live in self.ranges.whole if live.replaced and _needs_slot(live.web)
        ]
        self.slots = assign_slots(spilled)
        for web in spilled:
            for store in place_stores(self.layout, web):
                self._gap(store.position).stores.append(_spill(store.reg, web.slot))
        for cut in self.ranges.cuts:
            source = cut.owner.reg
            dest = cut.other.owner.reg
            if dest != NO_REGISTER and dest != source:
                gap = self._gap(cut.other.position)
                if source == NO_REGISTER:
                    gap.loads.append(_load(dest, cut.owner.web))
                else:
                    gap.copies.append(new_copy(dest, source))

    def _write(self, index: int, block: Block) -> list[Instr]:
        out: list[Instr] = []
        position = self.layout.starts[index] + STEP
        body = body_length(block)
        for at in range(body + 1):
            gap = self.gaps[position >> 2]
            if gap is not None:
                out.extend(gap.stores)
                self._sequence(gap.copies, position - 1, position + 1, out)
                out.extend(gap.loads)
            if at < body:
                instr = block.instrs[at]
                if instr.kind == PLAIN and instr.remat_cost == 0 and not instr.gathers:
                    out.append(instr)
                else:
                    self._write_special(instr, position, out)
            position += STEP
        for at in range(body, len(block.instrs)):
            out.append(block.instrs[at])
        return out

    def _write_special(self, instr: Instr, position: int, out: list[Instr]) -> None:
        parts = self.machine.parts
        if instr.kind == UNDEFINED:
            return
        if isinstance(instr, Scatter):
            sources = parts[instr.uses[0]]
            copies = [new_copy(reg, sources[instr.parts[i]]) for i, reg in enumerate(instr.defs)]
            self._sequence(copies, position, position + WRITE + 1, out)
        elif instr.gathers:
            # Inputs that are in the wrong part of the result are put right, so no order matters.
            places = parts[instr.defs[0]]
            copies = []
            for index, reg in enumerate(instr.uses):
                if self.machine.overlap(reg, instr.defs[0]):
                    copies.append(new_copy(places[index], reg))
                    instr.uses[index] = places[index]
            self._sequence(copies, position, position + WRITE + 1, out)
            out.append(instr)
        elif position in self.folded:
            use = self.folded[position]
            web = use.owner.web
            out.append(_spill(instr.uses[0], web.slot) if use.writes else _load(instr.defs[0], web))
        elif instr.defs[0] != NO_REGISTER:
            if instr.kind == COPY and instr.part >= 0:
                instr.uses = [parts[instr.uses[0]][instr.part]]
                instr.part = -1
            if instr.kind != COPY or instr.defs[0] != instr.uses[0]:
                out.append(instr)

    def _sequence(self, copies: list[Instr], start: int, end: int, out: list[Instr]) -> None:
        """Write a parallel move. A cycle is broken through a register that is free from `start`
        to `end`, or else through a slot."""
        pending = [copy for copy in copies if copy.defs[0] != copy.uses[0]]
        last: list[Instr] = []
        borrowed: list[int] = []
        while pending:
            waiting: list[Instr] = []
            for at, copy in enumerate(pending):
                dest = copy.defs[0]
                if self._is_read(dest, waiting, 0) or self._is_read(dest, pending, at + 1):
                    waiting.append(copy)
                else:
                    out.append(copy)
            if len(waiting) == len(pending):
                copy = waiting.pop()
                source = copy.uses[0]
                spare = self._spare(source, start, end, borrowed)
                if spare != NO_REGISTER:
                    borrowed.append(spare)
                    out.append(new_copy(spare, source))
                    last.append(new_copy(copy.defs[0], spare))
                else:
                    slot = self._scratch_slot(source, len(last) - len(borrowed))
                    out.append(_spill(source, slot))
                    last.append(_reload(copy.defs[0], slot))
            pending = waiting
        out.extend(last)

    def _is_read(self, reg: int, copies: list[Instr], first: int) -> bool:
        for index in range(first, len(copies)):
            if self.machine.overlap(reg, copies[index].uses[0]):
                return True
        return False

    def _spare(self, like: int, start: int, end: int, borrowed: list[int]) -> int:
        cls = self.machine.home[like]
        for reg in cls.order if cls is not None else []:
            if self.occupancy.needs_saving(reg) or self.occupancy.free_until(reg, start, end) < end:
                continue
            if not any([self.machine.overlap(reg, other) for other in borrowed]):
                return reg
        return NO_REGISTER

    def _scratch_slot(self, reg: int, index: int) -> int:
        cls = self.machine.home[reg]
        if cls is None or cls.spill_bytes == 0:
            raise AllocationError("no register is free to exchange two that cannot be stored", -1)
        slots = self.scratch_slots.setdefault(cls.spill_bytes, [])
        while len(slots) <= index:
            slots.append(len(self.slots))
            self.slots.append(cls.spill_bytes)
        return slots[index]

    def _hottest(self, indices: list[int]) -> int:
        blocks = self.layout.blocks
        best = indices[0]
        for index in indices:
            if blocks[index].frequency > blocks[best].frequency:
                best = index
        return best

    def _empty_edge(self, index: int, written: list[list[Instr]]) -> None:
        """Move an edge's copies above the branch, if they harm nothing there and that costs less
        than the jump that their block needs."""
        blocks = self.layout.blocks
        block = blocks[index]
        if not is_edge(blocks, block):
            return
        instrs = written[index]
        count = len(instrs) - (len(block.instrs) - body_length(block))
        pred = block.preds[0]
        if count == 0 or count * blocks[pred].frequency >= (count + 1) * block.frequency:
            return
        end = self.layout.starts[pred + 1]
        for at in range(count):
            instr = instrs[at]
            added = instr.origin < 0 or instr.kind > RELOAD
            if not added or instr.kind == SPILL or instr.kind == PLAIN:
                return
            for reg in instr.uses:
                if instr.kind == COPY and not self._unchanged_by(blocks[pred], reg):
                    return
            if self.occupancy.free_until(instr.defs[0], end - STEP, end) < end:
                return
        at = len(written[pred]) - (len(blocks[pred].instrs) - body_length(blocks[pred]))
        written[pred][at:at] = instrs[:count]
        del instrs[:count]

    def _unchanged_by(self, block: Block, reg: int) -> bool:
        """Whether the block's terminators leave the register alone."""
        for at in range(body_length(block), len(block.instrs)):
            for written in block.instrs[at].defs:
                if written == reg or self.machine.overlap(written, reg):
                    return False
        return True
