"""A position in a block, with exact liveness around it as instructions are replaced.

The block is held as two stacks that meet at the position, so a replacement costs only its own
length. What each stack reads and writes is summed from its far end, and only when a rule asks;
the function's liveness is computed only then too.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import Liveness, mask_of
from backend.target.target_info import TargetInfo


class Window:
    def __init__(self, function: MachineFunction, target_info: TargetInfo) -> None:
        self.function = function
        self.target_info = target_info
        self.block = function.blocks[0]
        self.behind: list[MachineInstr] = []  # in order
        self.ahead: list[MachineInstr] = []  # in reverse, so that the last is at the position
        self.changed = False
        self._liveness: Liveness | None = None
        self._stale = False  # the function's liveness has not seen the latest change
        self._unsaved = -1
        # Entry n of each is for a stack's first n instructions. Reads are those exposed upwards.
        self._reads_ahead = [0]
        self._writes_ahead = [0]
        self._reads_behind = [0]
        self._writes_behind = [0]

    def open(self, block: MachineBlock) -> None:
        self.block, self.behind, self.ahead = block, [], block.instrs[::-1]
        self.changed = False
        self._forget(0)

    def close(self) -> None:
        if self.changed:
            if self._liveness is not None:
                self._current()
            self.block.instrs = self.behind + self.ahead[::-1]
            self._stale = False

    def back(self, count: int) -> None:
        # The sums of `ahead` may reach past its end, where they are of these same instructions.
        for _ in range(min(count, len(self.behind))):
            self.ahead.append(self.behind.pop())
        self._forget(len(self._reads_ahead))

    def replace(self, count: int, instrs: list[MachineInstr]) -> None:
        """Put some instructions in place of the next few."""
        kept = len(self.ahead) - count
        del self.ahead[kept:]
        self._forget(kept)
        self.ahead.extend(instrs[::-1])
        self.changed = self._stale = True

    def edges_changed(self) -> None:
        self._liveness = None

    def _forget(self, kept: int) -> None:
        if len(self._reads_ahead) > kept + 1:
            del self._reads_ahead[kept + 1 :]
            del self._writes_ahead[kept + 1 :]
        kept = len(self.behind)
        if len(self._reads_behind) > kept + 1:
            del self._reads_behind[kept + 1 :]
            del self._writes_behind[kept + 1 :]

    def live_after(self, count: int) -> int:
        """The units that are live after the next few instructions."""
        liveness, rest = self._current(), len(self.ahead) - count
        self._sum_ahead(liveness, rest)
        live = liveness.live_out(self.block) & ~self._writes_ahead[rest]
        live |= self._reads_ahead[rest] | liveness.always
        last = self.ahead[rest]
        if last.flags & mir.RETURN:
            live |= mask_of(last.extra_uses) | liveness.at_return
            live |= liveness.at_tail_call if last.flags & mir.CALL else 0
        return live

    def unsaved(self) -> int:
        """The units that belong to the caller, and that nothing here shows to have been saved."""
        if self._unsaved < 0:
            abi = self.target_info.abi
            saved = mask_of(self.function.saved)
            for mask in self._current().writes:
                saved |= mask
            self._unsaved = mask_of(abi.preserved + ([abi.link] if abi.link else [])) & ~saved
        return self._unsaved

    def _sum_ahead(self, liveness: Liveness, count: int) -> None:
        reads, writes = self._reads_ahead, self._writes_ahead
        for position in range(len(reads) - 1, count):
            instr = self.ahead[position]
            written = liveness.written(instr)
            reads.append(reads[-1] & ~written | liveness.read(instr))
            writes.append(writes[-1] | written)

    def _current(self) -> Liveness:
        liveness = self._liveness
        if liveness is None:
            liveness = self._liveness = Liveness(self.function, self.target_info.abi)
            self._stale = self.changed
        if self._stale:
            self._stale = False
            reads, writes, count = self._reads_behind, self._writes_behind, len(self.ahead)
            for position in range(len(reads) - 1, len(self.behind)):
                instr = self.behind[position]
                reads.append(reads[-1] | liveness.read(instr) & ~writes[-1])
                writes.append(writes[-1] | liveness.written(instr))
            self._sum_ahead(liveness, count)
            exposed = reads[-1] | self._reads_ahead[count] & ~writes[-1]
            liveness.update(self.block, exposed, writes[-1] | self._writes_ahead[count])
        return liveness
