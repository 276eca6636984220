"""Which registers are live. Every machine pass asks here; only the allocator has its own.

`Liveness` solves for all physical registers at once, as masks with a bit for each register unit.
`is_read_later` looks a short way ahead for one of them, where code is changing too fast for that.
`VirtualLiveness` follows one virtual register at a time, since masks of them all would cost blocks
times values.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Abi, Register

_FARTHEST: Final = 256  # instructions that one question about a physical register looks at
_NO_LIMIT: Final = 1 << 60


def units_of(register: Register) -> int:
    """A virtual register has none."""
    mask = 0
    for unit in register.units:
        mask |= 1 << unit
    return mask


def mask_of(registers: list[Register]) -> int:
    mask = 0
    for register in registers:
        mask |= units_of(register)
    return mask


def _varying_units(blocks: list[MachineBlock]) -> int:
    """Of the registers that some code names, those that hold a value for each lane."""
    named = [r for block in blocks for instr in block.instrs for r in instr.uses() + instr.defs()]
    return mask_of([register for register in named if not register.uniform])


class Liveness:
    """A return keeps its results and the preserved registers live; reserved ones always are."""

    def __init__(self, function: MachineFunction, abi: Abi, always: int = -1) -> None:
        self.always = mask_of(abi.reserved) if always < 0 else always
        # Until there is a prologue, whether a preserved register is free is the frame's business.
        self.at_return = mask_of(abi.preserved) if function.has_frame() else 0
        if function.has_frame() and abi.link is not None:
            self.at_tail_call = mask_of([abi.link])
        else:
            self.at_tail_call = 0
        self._open_end = function.open_end
        self._results = mask_of(abi.results) | self.at_return | self.at_tail_call
        self._call_clobbers = abi.call_clobbers
        self._clobbered = sum(1 << unit for unit in abi.call_clobbers)
        blocks = function.blocks
        # Lanes that are off keep their values, so a change of the mask may bring any back to life.
        self._mask = 0 if abi.mask is None else units_of(abi.mask)
        self._varying = _varying_units(blocks) if self._mask else 0
        reads, writes = [0] * len(blocks), [0] * len(blocks)
        for index, block in enumerate(blocks):
            block.index = index
            for instr in reversed(block.instrs):
                written = self.written(instr)
                reads[index] = reads[index] & ~written | self.read(instr)
                writes[index] |= written
        self.reads, self.writes = reads, writes  # by block; reads are those exposed upwards
        self.live_in = [mask | self.always for mask in reads]
        self._queued = [False] * len(blocks)
        self._solve(blocks)

    def _solve(self, blocks: list[MachineBlock]) -> None:
        """First in, first out: a block with many successors then waits for all of them."""
        pending, queued = list[MachineBlock](), self._queued
        for block in reversed(blocks):
            if not queued[block.index]:
                queued[block.index] = True
                pending.append(block)
        position = 0
        while position < len(pending):
            block = pending[position]
            position += 1
            queued[block.index] = False
            live = self.live_in[block.index] | self.live_out(block) & ~self.writes[block.index]
            live |= self.reads[block.index]
            if live != self.live_in[block.index]:
                self.live_in[block.index] = live
                for pred in block.preds:
                    if not queued[pred.index]:
                        queued[pred.index] = True
                        pending.append(pred)

    def update(self, block: MachineBlock, reads: int, writes: int) -> None:
        """Stay exact after a block has changed. A unit that may have died is forgotten wherever
        it was only passing through, since a loop would keep it alive, and then worked out again."""
        lost = self.reads[block.index] & ~reads | writes & ~self.writes[block.index]
        self.reads[block.index], self.writes[block.index] = reads, writes
        affected, pending = [block], [(block, lost & ~self.always)]
        while pending:
            block, lost = pending.pop()
            lost &= self.live_in[block.index] & ~self.reads[block.index]
            if lost:
                self.live_in[block.index] &= ~lost
                affected.append(block)
                pending += [(pred, lost) for pred in block.preds]
        self._solve(affected[::-1])

    def read(self, instr: MachineInstr) -> int:
        mask = mask_of(instr.uses())
        if self._mask and mask_of(instr.defs()) & self._mask:
            mask |= self._varying
        if instr.flags & mir.RETURN:
            mask |= self.at_return | (self.at_tail_call if instr.flags & mir.CALL else 0)
            mask &= ~mask_of(instr.desc.writes) | mask_of(instr.desc.reads)  # it may pop them
        return mask

    def written(self, instr: MachineInstr) -> int:
        mask = mask_of(instr.defs())
        if instr.clobbers is self._call_clobbers:
            return mask | self._clobbered
        for unit in instr.clobbers or []:
            mask |= 1 << unit
        return mask

    def live_out(self, block: MachineBlock) -> int:
        live = self.always | (self._results if block is self._open_end else 0)
        for succ in block.succs:
            live |= self.live_in[succ.index]
        return live

    def before(self, instr: MachineInstr, after: int) -> int:
        return after & ~self.written(instr) | self.read(instr) | self.always

    def along(self, block: MachineBlock) -> list[int]:
        """What is live before each instruction of a block, and last after them all."""
        masks = [self.live_out(block)]
        for instr in reversed(block.instrs):
            masks.append(self.before(instr, masks[-1]))
        masks.reverse()
        return masks


def _is_undescribed(instr: MachineInstr) -> bool:
    """With no `does`, it may read or write any register."""
    return instr.desc.side_effects and not instr.desc.described


def is_written_between(register: Register, block: MachineBlock, start: int, end: int) -> bool:
    """Whether a physical register may be written between two positions, both left out."""
    if end - start > _FARTHEST:
        return True
    units = units_of(register)
    for position in range(start + 1, end):
        instr = block.instrs[position]
        if instr.clobbers is not None or _is_undescribed(instr):
            return True
        if units & mask_of(instr.defs()):
            return True
    return False


def is_read_later(register: Register, block: MachineBlock, position: int, abi: Abi) -> bool:
    """Whether what an instruction leaves in a physical register may be wanted."""
    if register.constant is not None:
        return False
    named = register in block.instrs[position].desc.writes
    units = units_of(register)
    kept = units & mask_of([*abi.preserved, abi.stack]) != 0
    pending, seen, steps = [(block, position + 1)], list[MachineBlock](), 0
    while pending:
        block, start = pending.pop()
        for index in range(start, len(block.instrs)):
            instr = block.instrs[index]
            steps += 1
            if instr.flags & mir.UNNEEDED:
                continue
            if steps > _FARTHEST or _is_undescribed(instr) or units & mask_of(instr.uses()):
                return True
            if register in instr.defs():
                break
        else:
            # Where text just stops, the registers that it chose to write are its results.
            returns = bool(block.instrs) and block.instrs[-1].flags & mir.RETURN != 0
            if not block.succs and (kept or not (returns or named)):
                return True
            fresh = [succ for succ in block.succs if succ not in seen]
            seen.extend(fresh)
            pending.extend([(succ, 0) for succ in fresh])
            steps += 1
            if steps > _FARTHEST:
                return True
    return False


class LiveRange:
    """The blocks, by index, that name one virtual register."""

    def __init__(self) -> None:
        self.homes: list[int] = []  # those that define it; one at most in SSA
        self.users: list[int] = []  # those that read it before they define it
        self.feeders: list[int] = []  # those from whose end it goes to a phi


class VirtualLiveness:
    """Liveness by path exploration: from a register's uses backwards, as far as its definitions.

    Requires numbered blocks. A register may have several definitions.
    """

    def __init__(self, function: MachineFunction) -> None:
        self.blocks = function.blocks
        self.steps = 0  # edges followed so far
        self._visits = 0
        self._stamps = [0] * len(self.blocks)  # the last visit that reached each block's end
        used: dict[int, LiveRange] = {}
        fed: dict[int, list[int]] = {}
        last_home = [-1] * function.register_count()
        other_homes: dict[int, list[int]] = {}
        for block in self.blocks:
            for instr in block.instrs:
                if instr.desc.index == mir.PHI:
                    for position, register in enumerate(instr.extra_uses):
                        if register.virtual_class is not None:
                            fed.setdefault(register.index, []).append(block.preds[position].index)
                else:
                    for register in instr.uses():
                        index = register.index
                        if register.virtual_class is not None and last_home[index] != block.index:
                            if index not in used:
                                used[index] = LiveRange()
                            users = used[index].users
                            if not users or users[-1] != block.index:
                                users.append(block.index)
                for register in instr.defs():
                    home = last_home[register.index]
                    if 0 <= home != block.index and register.virtual_class is not None:
                        other_homes.setdefault(register.index, []).append(home)
                    last_home[register.index] = block.index
        for index, feeders in fed.items():
            used.setdefault(index, LiveRange()).feeders = feeders
        for index, span in used.items():
            if last_home[index] >= 0:
                span.homes = [*other_homes.get(index, []), last_home[index]]
        self.ranges = used  # by the index of each register that may be live between blocks

    def live_out_of(self, span: LiveRange, limit: int = _NO_LIMIT) -> list[int] | None:
        """The blocks at whose end a register is live, or None if that takes over `limit` edges."""
        self._visits += 1
        ends, starts, reached = span.feeders.copy(), span.users.copy(), list[int]()
        last_step = self.steps + limit
        while ends or starts:
            if not ends:
                preds = self.blocks[starts.pop()].preds
                if self.steps + len(preds) > last_step:
                    return None
                self.steps += len(preds)
                ends = [pred.index for pred in preds]
                continue
            at = ends.pop()
            if self._stamps[at] != self._visits:
                self._stamps[at] = self._visits
                reached.append(at)
                if at not in span.homes:
                    starts.append(at)
        return reached

    def live_out(self, blocks: list[MachineBlock]) -> dict[int, set[int]]:
        """By the index of each of some blocks: those of all the registers live at its end."""
        found: dict[int, set[int]] = {block.index: set() for block in blocks}
        for index, span in self.ranges.items():
            for at in self.live_out_of(span) or []:
                if at in found:
                    found[at].add(index)
        return found


def step_back(instr: MachineInstr, live: set[int]) -> None:
    """Turn the virtual registers that are live after an instruction into those live before it."""
    for register in instr.defs():
        live.discard(register.index)
    if instr.desc.index != mir.PHI:
        for register in instr.uses():
            if register.virtual_class is not None:
                live.add(register.index)
