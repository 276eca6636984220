"""Which physical registers are live, as masks with a bit for each register unit."""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Abi, Register


def mask_of(registers: list[Register]) -> int:
    mask = 0
    for register in registers:
        for unit in register.units:
            mask |= 1 << unit
    return mask


class Liveness:
    """A return keeps its results and the preserved registers live; reserved ones always are."""

    def __init__(self, function: MachineFunction, abi: Abi) -> None:
        self.always = mask_of(abi.reserved)
        # Until there is a prologue, whether a preserved register is free is the frame's business.
        self.at_return = mask_of(abi.preserved) if function.framed else 0
        if function.framed and abi.link is not None:
            self.at_tail_call = mask_of([abi.link])
        else:
            self.at_tail_call = 0
        self._open_end = function.open_end
        self._results = mask_of(abi.results) | self.at_return | self.at_tail_call
        self._call_clobbers = abi.call_clobbers
        self._clobbered = sum(1 << unit for unit in abi.call_clobbers)
        blocks = function.blocks
        reads, writes = [0] * len(blocks), [0] * len(blocks)
        for index, block in enumerate(blocks):
            block.index = index
            for position in range(len(block.instrs) - 1, -1, -1):
                instr = block.instrs[position]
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
        for position in range(len(block.instrs) - 1, -1, -1):
            masks.append(self.before(block.instrs[position], masks[-1]))
        masks.reverse()
        return masks
