"""Number a function's instructions and find where each register is live.

Each instruction owns four positions. At its first, `p`, moves may be inserted and it reads; at
`p + 1` it clobbers; at `p + 2` it writes. A block also owns a position for its label and one that
all its terminators share, whether it has any or not. Segments are half-open.

Exact liveness costs blocks times values. Once a function has used up its allowance, a widely live
value gets one segment over everything that it might reach, which is safe and costs nothing.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final

from regalloc.interface import Block, Instr
from regalloc.machine import Machine

STEP: Final = 4
CLOBBER: Final = 1
WRITE: Final = 2

_COLDEST: Final = 1e-9
_HOTTEST: Final = 1e15  # far below the weight of a range that cannot be split
_EXACT_STEPS_PER_INSTR: Final = 12
_EXACT_STEPS_ALWAYS: Final = 150_000


class Layout:
    """The positions of a function's blocks."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.starts = [0]  # one more than there are blocks
        self.block_of: list[int] = []  # by position // STEP
        self.weights: list[float] = []  # the cost of adding one instruction to each block
        for index, block in enumerate(blocks):
            body = body_length(block)
            self.block_of.extend([index] * (body + 2))
            self.starts.append(len(self.block_of) * STEP)
            weight = min(max(block.frequency, _COLDEST), _HOTTEST)
            # The first instruction on a split edge brings a jump with it.
            self.weights.append(weight * 2 if body == 0 and is_edge(blocks, block) else weight)
        self.end = self.starts[-1]
        # Edges that share a branch or a join form a bundle, on which a value has one place.
        self.entry_bundle = [
            2 * block.preds[0] + 1 if len(block.preds) == 1 else 2 * index
            for index, block in enumerate(blocks)
        ]
        self.exit_bundle = [
            self.entry_bundle[block.succs[0]] if block.succs else 2 * index + 1
            for index, block in enumerate(blocks)
        ]
        self.calls: list[int] = []  # the positions of clobbers, once ranges are built

    def has_call(self, start: int, end: int) -> bool:
        at = bisect_left(self.calls, start)
        return at < len(self.calls) and self.calls[at] < end

    def block_at(self, position: int) -> int:
        return self.block_of[position >> 2]

    def weight_at(self, position: int) -> float:
        return self.weights[self.block_of[position >> 2]]


def body_length(block: Block) -> int:
    """The number of instructions before the terminators."""
    count = len(block.instrs)
    while count > 0 and block.instrs[count - 1].terminator:
        count -= 1
    return count


def is_edge(blocks: list[Block], block: Block) -> bool:
    """Whether the block lies on what would be a critical edge without it."""
    return (
        len(block.preds) == 1
        and len(block.succs) == 1
        and len(blocks[block.preds[0]].succs) > 1
        and len(blocks[block.succs[0]].preds) > 1
    )


def is_tied_use(instr: Instr, index: int) -> bool:
    if instr.ties is not None:
        for _, use in instr.ties:
            if use == index:
                return True
    return False


class Liveness:
    """Segments `[start, end, start, end, ...]` of the virtual registers and units asked for.

    The client calls `read` and `write` in the order of positions, and then `finish`.
    """

    def __init__(self, layout: Layout, count: int) -> None:
        self.layout = layout
        self.unused: list[int] = []
        self.segments = [self.unused] * count
        self.exposed: list[int] = []  # variables read in a block before it writes them
        self.is_exposed = [False] * count
        self.maybe_undefined = [False] * count
        self.exact: set[int] = set()  # variables that may not be approximated
        self.allowance = _EXACT_STEPS_ALWAYS + _EXACT_STEPS_PER_INSTR * len(layout.block_of)
        blocks = len(layout.blocks)
        self.seen = [-1] * blocks
        self.live_out = [-1] * blocks
        self.cycle_first: list[int] = []
        self.cycle_last: list[int] = []

    def read(self, variable: int, block_start: int, end: int) -> None:
        segments = self.segments[variable]
        if segments is self.unused:
            self.segments[variable] = [block_start, end]
        elif segments[-2] >= block_start:
            if end > segments[-1]:
                segments[-1] = end
            return
        else:
            segments.append(block_start)
            segments.append(end)
        if not self.is_exposed[variable]:
            self.is_exposed[variable] = True
            self.exposed.append(variable)

    def write(self, variable: int, start: int) -> None:
        segments = self.segments[variable]
        if segments is self.unused:
            self.segments[variable] = [start, start + 1]
        elif segments[-1] > start:  # only fixed registers: two terminators, or an early result
            segments[-1] = max(segments[-1], start + 1)
        else:
            segments.append(start)
            segments.append(start + 1)

    def finish(self) -> None:
        for variable in self.exposed:
            limit = 2 * len(self.seen)
            if variable not in self.exact:
                limit = max(self.allowance, 16 + 2 * len(self.segments[variable]))
            if not self._propagate(variable, limit):
                self._approximate(variable)

    def _propagate(self, variable: int, limit: int) -> bool:
        """Walk back from the reads to the writes, unless that passes more than `limit` blocks."""
        layout = self.layout
        starts = layout.starts
        seen = self.seen
        live_out = self.live_out
        local = self.segments[variable]
        work: list[int] = []
        for i in range(0, len(local), 2):
            block = layout.block_at(local[i])
            seen[block] = variable
            if local[i] == starts[block]:
                work.append(block)
        through: list[int] = []
        while work:
            block = work.pop()
            if block == 0:
                self.maybe_undefined[variable] = True
            preds = layout.blocks[block].preds
            if len(through) + len(preds) > limit:
                self.allowance -= len(through)
                return False
            for pred in preds:
                live_out[pred] = variable
                if seen[pred] != variable:
                    seen[pred] = variable
                    through.append(pred)
                    work.append(pred)
        self.allowance -= len(through)
        through.sort()
        merged: list[int] = []
        next_through = 0
        for i in range(0, len(local), 2):
            start = local[i]
            end = local[i + 1]
            block = layout.block_at(start)
            while next_through < len(through) and through[next_through] < block:
                passed = through[next_through]
                _append(merged, starts[passed], starts[passed + 1])
                next_through += 1
            if live_out[block] == variable:
                block_end = starts[block + 1]
                if i + 2 == len(local) or local[i + 2] >= block_end:
                    end = block_end
            _append(merged, start, end)
        for i in range(next_through, len(through)):
            _append(merged, starts[through[i]], starts[through[i] + 1])
        self.segments[variable] = merged
        return True

    def _approximate(self, variable: int) -> None:
        if not self.cycle_first:
            self._find_cycles()
        layout = self.layout
        local = self.segments[variable]
        first = self.cycle_first[layout.block_at(local[0])]
        last = self.cycle_last[layout.block_at(local[-2])]
        self.segments[variable] = [layout.starts[first], layout.starts[last + 1]]
        self.maybe_undefined[variable] = True

    def _find_cycles(self) -> None:
        """Partition the blocks into runs that no backward edge leaves."""
        blocks = self.layout.blocks
        first = 0
        last = 0
        for index, block in enumerate(blocks):
            last = max(last, index)
            for pred in block.preds:
                last = max(last, pred)
            if last == index:
                self.cycle_first.extend([first] * (last + 1 - first))
                self.cycle_last.extend([last] * (last + 1 - first))
                first = last + 1


def _append(segments: list[int], start: int, end: int) -> None:
    if segments and segments[-1] == start:
        segments[-1] = end
    else:
        segments.append(start)
        segments.append(end)


def writes_tracked(machine: Machine, instr: Instr) -> bool:
    """Whether a terminator changes a register that a later terminator's input might be in."""
    if instr.clobbers:
        return True
    for reg in instr.defs:
        if machine.units[reg]:
            return True
    return False
