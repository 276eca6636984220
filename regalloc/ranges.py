"""Live ranges: what is assigned a register, evicted and split.

Requires lowered code. Each web starts as one range. Splitting inserts no instructions: it shares
the web's positions among new ranges, and the moves between them are written last. Two invariants
make those moves easy to place. All the edges of a bundle belong to one range, so a value changes
place only inside a block. And a range that begins in mid-instruction, other than with a
definition, has no uses: it stays in memory or in the register where the value already is.
"""

from __future__ import annotations

from typing import Final

from regalloc.interface import COPY, PLAIN, Instr
from regalloc.liveness import CLOBBER, STEP, WRITE, Layout, Liveness, is_tied_use, writes_tracked
from regalloc.machine import Class
from regalloc.prepare import UNDEFINED, Code, Scatter

NO_REGISTER: Final = -1
INFINITE: Final = 1e30

# Keeps a short range's weight from depending too much on its exact length.
_LENGTH_BIAS: Final = 25 * STEP
# What it costs to load or store in place of a copy that would be executed anyway.
_FOLDED_COST: Final = 0.25


class Web:
    """A virtual register after coalescing. It has one spill slot, however it is split."""

    def __init__(self, cls: Class) -> None:
        self.cls = cls
        self.constant: Instr | None = None  # its only definition, if that can be repeated
        self.constant_at = 0
        self.def_count = 0
        self.def_weight = 0.0
        self.pieces: list[Range] = []  # every range that splitting has made of it
        self.start = 0
        self.end = 0
        self.slot = -1

    def can_leave_registers(self) -> bool:
        return self.cls.spill_bytes > 0 or self.constant is not None

    def load_cost(self, weight: float) -> float:
        return weight if self.constant is None else weight * self.constant.remat_cost

    def store_cost(self, weight: float) -> float:
        """An estimate: one store after a cold definition serves every later spill."""
        if self.constant is not None:
            return 0.0
        return min(weight, self.def_weight) * (0.7 if self.def_count == 1 else 1.0)


class Segment:
    def __init__(self, start: int, end: int, owner: Range) -> None:
        self.start = start
        self.end = end
        self.owner = owner


class Use:
    """An operand, which needs its value in a register from `start` to `end`."""

    def __init__(
        self, owner: Range, instr: Instr, index: int, writes: bool, start: int, end: int
    ) -> None:
        self.owner = owner
        self.instr = instr
        self.index = index
        self.writes = writes
        self.start = start
        self.end = end
        self.is_copy_anyway = False  # to or from a fixed register, which the value cannot stay in
        self.foldable = False  # in a copy that can itself be the spill or the reload
        self.partner: Use | None = None  # that copy's other virtual operand

    def share(self) -> float:
        """The part of a load or store for this use that would be a loss."""
        return _FOLDED_COST if self.is_copy_anyway else 1.0


class Hint:
    """One end of a copy that vanishes if the ranges at both ends agree on a register."""

    def __init__(self, owner: Range, position: int, weight: float) -> None:
        self.owner = owner
        self.position = position
        self.weight = weight
        self.opposite: Hint | None = None
        self.part = -1  # the other end is this part of this one
        self.arrives = False  # at a cut, the value comes from the other end
        self.is_cut = False

    @property
    def other(self) -> Hint:
        assert self.opposite is not None
        return self.opposite


class Range:
    def __init__(self, web: Web) -> None:
        self.web = web
        self.segments: list[Segment] = []
        self.uses: list[Use] = []
        self.hints: list[Hint] = []
        self.reg = NO_REGISTER
        self.fixed = False  # stands for a physical register
        self.size = 0
        self.weight = 0.0  # use frequency per position: the denser range keeps the register
        self.depth = 0  # splits since the web was whole
        self.evictions = 0
        self.deferred = False
        self.replaced = False  # by its pieces
        self.inside = False  # the side of the cut that made it

    def start(self) -> int:
        return self.segments[0].start

    def end(self) -> int:
        return self.segments[-1].end

    def empty(self) -> None:
        self.segments.clear()
        self.uses.clear()
        self.hints.clear()

    def is_local(self, layout: Layout) -> bool:
        block = layout.block_at(self.start())
        return self.start() > layout.starts[block] and self.end() < layout.starts[block + 1]

    def is_minimal(self) -> bool:
        """Whether the range is no more than one instruction needs."""
        uses = self.uses
        if not uses or len(self.segments) > 1 or self.start() < uses[0].start:
            return False
        for use in uses:
            if use.start != uses[0].start:
                return False
        for use in uses:
            if self.end() <= use.end:
                return True
        return False

    def weigh(self, layout: Layout) -> None:
        size = 0
        for segment in self.segments:
            size += segment.end - segment.start
        self.size = size
        if not self.web.can_leave_registers() or self.is_minimal():
            self.weight = INFINITE
            return
        total = 0.0
        for use in self.uses:
            total += layout.weight_at(use.start) * use.share()
        if self.web.constant is not None:
            total *= 0.75 * self.web.constant.remat_cost
        self.weight = total / (size + _LENGTH_BIAS)


def link(first: Range, first_at: int, second: Range, second_at: int, weight: float) -> Hint:
    """Hint two ranges at each other; return the first one's end."""
    near = Hint(first, first_at, weight)
    far = Hint(second, second_at, weight)
    near.opposite = far
    far.opposite = near
    first.hints.append(near)
    second.hints.append(far)
    return near


class Ranges:
    """Everything that is live in a function."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.machine = code.machine
        self.layout = Layout(code.blocks)
        self.by_register: list[Range | None] = [None] * code.count()
        self.whole: list[Range] = []  # one for each web
        self.uses: list[Use] = []  # in order
        self.cuts: list[Hint] = []  # the end that the value leaves
        self.clobbers: dict[int, list[int]] = {}  # by position
        # Variables are units, then virtual registers.
        self.offset = self.machine.unit_count - code.physical
        self.liveness = Liveness(self.layout, code.count() + self.offset)
        self.liveness.exact.update(range(self.machine.unit_count))
        self.nobody = Web(self.machine.classes[0])

    def range_of(self, reg: int) -> Range:
        found = self.by_register[reg]
        if found is None:
            if reg < self.code.physical:
                found = Range(self.nobody)
                found.fixed = True
                found.reg = reg
            else:
                found = Range(Web(self.code.class_of(reg)))
                self.whole.append(found)
                if found.web.cls.spill_bytes == 0:
                    self.liveness.exact.add(reg + self.offset)
            self.by_register[reg] = found
        return found

    def build(self) -> None:
        layout = self.layout
        for index, block in enumerate(self.code.blocks):
            start = layout.starts[index]
            weight = layout.weights[index]
            position = start + STEP
            overwritten = False
            for instr in block.instrs:
                first_use = len(self.uses)
                self._add_reads(instr, start, position, overwritten)
                self._add_writes(instr, position, weight)
                if instr.kind != PLAIN or instr.gathers:
                    self._add_hints(instr, position, weight, first_use)
                if not instr.terminator:
                    position += STEP
                elif writes_tracked(self.machine, instr):
                    overwritten = True
        self.liveness.finish()
        for reg in range(self.code.physical, len(self.by_register)):
            found = self.by_register[reg]
            if found is not None:
                self._complete(found, self.liveness.segments[reg + self.offset])

    def _add_reads(self, instr: Instr, block_start: int, position: int, late: bool) -> None:
        for index, reg in enumerate(instr.uses):
            end = position + 1
            live_end = end
            if instr.ties is not None and is_tied_use(instr, index):
                end = position + STEP
                live_end = position + WRITE
            elif late or instr.early:
                end = live_end = position + WRITE + 1
            if reg < self.code.physical:
                for unit in self.machine.units[reg]:
                    self.liveness.read(unit, block_start, live_end)
            else:
                self.liveness.read(reg + self.offset, block_start, live_end)
                owner = self.range_of(reg)
                use = Use(owner, instr, index, False, position, end)
                owner.uses.append(use)
                self.uses.append(use)

    def _add_writes(self, instr: Instr, position: int, weight: float) -> None:
        machine = self.machine
        if instr.clobbers is not None:
            self.clobbers[position] = instr.clobbers
            self.layout.calls.append(position + CLOBBER)
            for unit in instr.clobbers:
                if unit < machine.unit_count:
                    self.liveness.write(unit, position + CLOBBER)
        for index, reg in enumerate(instr.defs):
            if reg < self.code.physical:
                for unit in machine.units[reg]:
                    self.liveness.write(unit, position + WRITE)
                continue
            self.liveness.write(reg + self.offset, position + WRITE)
            owner = self.range_of(reg)
            if instr.kind == UNDEFINED:
                continue
            owner.web.def_count += 1
            owner.web.def_weight += weight
            if instr.remat_cost > 0 and machine.is_constant(instr):
                owner.web.constant = instr
                owner.web.constant_at = position + WRITE
            tied = instr.ties is not None and _is_tied_def(instr.ties, index)
            start = position if tied else position + WRITE
            use = Use(owner, instr, index, True, start, position + STEP)
            owner.uses.append(use)
            self.uses.append(use)

    def _add_hints(self, instr: Instr, position: int, weight: float, first_use: int) -> None:
        written = position + WRITE
        if instr.gathers:
            whole = self.range_of(instr.defs[0])
            for index, reg in enumerate(instr.uses):
                link(whole, written, self.range_of(reg), position, weight).part = index
        elif isinstance(instr, Scatter):
            whole = self.range_of(instr.uses[0])
            for index, reg in enumerate(instr.defs):
                link(whole, position, self.range_of(reg), written, weight).part = instr.parts[index]
        elif instr.kind == COPY and self.machine.is_move(instr, self.code.classes):
            source = self.range_of(instr.uses[0])
            dest = self.range_of(instr.defs[0])
            link(source, position, dest, written, weight)
            if self._interchangeable(source, dest):
                for index in range(first_use, len(self.uses)):
                    self.uses[index].foldable = True
                if len(self.uses) == first_use + 2:
                    self.uses[-1].partner = self.uses[-2]
                    self.uses[-2].partner = self.uses[-1]

    def _interchangeable(self, first: Range, second: Range) -> bool:
        """Whether a register of either can be stored to, and loaded from, the other's slot."""
        one = self.machine.home[first.reg] if first.fixed else first.web.cls
        two = self.machine.home[second.reg] if second.fixed else second.web.cls
        if one is None or two is None:
            return False
        return one.bank == two.bank and one.spill_bytes == two.spill_bytes and one.spill_bytes > 0

    def _complete(self, whole: Range, segments: list[int]) -> None:
        for i in range(0, len(segments), 2):
            if i > 0 and segments[i] == segments[i - 1]:
                whole.segments[-1].end = segments[i + 1]
            else:
                whole.segments.append(Segment(segments[i], segments[i + 1], whole))
        web = whole.web
        web.start = whole.start()
        web.end = whole.end()
        if web.def_count != 1:
            web.constant = None
        if web.constant is not None:
            # A constant's definition asks for no register: it is dropped if it is given none.
            whole.uses = [use for use in whole.uses if not use.writes]
            for use in whole.uses:
                use.foldable = use.foldable and self._can_remat_into(web, use)
        if whole.hints and self._crosses_call(whole):
            for use in whole.uses:
                use.is_copy_anyway = use.foldable and use.partner is None
        whole.weigh(self.layout)

    def _crosses_call(self, whole: Range) -> bool:
        for segment in whole.segments:
            if self.layout.has_call(segment.start, segment.end):
                return True
        return False

    def _can_remat_into(self, web: Web, use: Use) -> bool:
        dest = use.instr.defs[0]
        if dest < self.code.physical:
            return web.cls.has[dest]
        return self.code.class_of(dest).members <= web.cls.members

    def cut(self, whole: Range, intervals: list[int], connect: bool) -> list[Range]:
        """Replace a range by its pieces inside and outside the sorted `[start, end, ...]`.

        Pieces that share a bundle stay together. Finding those costs a step for each block, so a
        caller whose intervals touch no bundle may pass `connect=False` to get all the outside as
        one piece.
        """
        fragments: list[Segment] = []
        inside: list[bool] = []
        at = 0
        for segment in whole.segments:
            start = segment.start
            while start < segment.end:
                while at < len(intervals) and intervals[at + 1] <= start:
                    at += 2
                covered = at < len(intervals) and intervals[at] <= start
                end = segment.end
                if at < len(intervals):
                    end = min(end, intervals[at + 1] if covered else intervals[at])
                fragments.append(Segment(start, end, whole))
                inside.append(covered)
                start = end
        groups = self._connect(fragments) if connect else _lump_outside(inside)
        pieces: list[Range] = []
        for index, fragment in enumerate(fragments):
            if groups[index] == index:
                piece = Range(whole.web)
                piece.depth = whole.depth + 1
                piece.inside = inside[index]
                pieces.append(piece)
            else:
                piece = fragments[groups[index]].owner
            fragment.owner = piece
            piece.segments.append(fragment)
        self._share_out(whole, fragments)
        for piece in pieces:
            piece.weigh(self.layout)
        whole.replaced = True
        whole.empty()
        whole.web.pieces.extend(pieces)
        return pieces

    def dissolve(self) -> None:
        """Break the reference cycles, so that memory is reused without the garbage collector."""
        for live in self.by_register:
            if live is not None:
                for piece in live.web.pieces:
                    _dissolve(piece)
                live.web.pieces.clear()
                _dissolve(live)

    def _is_label(self, position: int) -> bool:
        return self.layout.starts[self.layout.block_at(position)] == position

    def _connect(self, fragments: list[Segment]) -> list[int]:
        """For each fragment, the first one that it is joined to by bundles."""
        layout = self.layout
        groups = list(range(len(fragments)))
        on_bundle: dict[int, int] = {}
        for index, fragment in enumerate(fragments):
            for block in range(
                layout.block_at(fragment.start), layout.block_at(fragment.end - 1) + 1
            ):
                if fragment.start <= layout.starts[block]:
                    _unite(groups, index, on_bundle.setdefault(layout.entry_bundle[block], index))
                if fragment.end >= layout.starts[block + 1]:
                    _unite(groups, index, on_bundle.setdefault(layout.exit_bundle[block], index))
        for index in range(len(groups)):
            groups[index] = groups[groups[index]]
        return groups

    def _share_out(self, whole: Range, fragments: list[Segment]) -> None:
        at = 0
        for use in whole.uses:
            while fragments[at].end <= use.start:
                at += 1
            use.owner = fragments[at].owner
            use.owner.uses.append(use)
        for hint in whole.hints:
            hint.owner = fragments[first_ending_after(fragments, hint.position)].owner
            hint.owner.hints.append(hint)
        for at in range(1, len(fragments)):
            before = fragments[at - 1]
            after = fragments[at]
            position = after.start
            # Nothing flows across a definition, or between blocks that are only neighbours.
            if before.end == position and position % STEP != WRITE and not self._is_label(position):
                weight = self.layout.weight_at(position)
                leaves = link(before.owner, position - 1, after.owner, position, weight)
                leaves.is_cut = leaves.other.is_cut = leaves.other.arrives = True
                self.cuts.append(leaves)


def first_ending_after(segments: list[Segment], position: int) -> int:
    low = 0
    high = len(segments)
    while low < high:
        middle = (low + high) >> 1
        if segments[middle].end <= position:
            low = middle + 1
        else:
            high = middle
    return low


def _dissolve(live: Range) -> None:
    for hint in live.hints:
        hint.opposite = None
    for use in live.uses:
        use.partner = None
    live.empty()


def _is_tied_def(ties: list[tuple[int, int]], index: int) -> bool:
    for result, _ in ties:
        if result == index:
            return True
    return False


def _lump_outside(inside: list[bool]) -> list[int]:
    first = inside.index(False) if False in inside else 0
    return [index if covered else first for index, covered in enumerate(inside)]


def _unite(groups: list[int], first: int, second: int) -> None:
    """Union-find in which the lowest index leads."""
    while groups[first] != first:
        groups[first] = groups[groups[first]]
        first = groups[first]
    while groups[second] != second:
        groups[second] = groups[groups[second]]
        second = groups[second]
    groups[max(first, second)] = min(first, second)
