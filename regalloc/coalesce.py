"""Merge the registers that phis, copies and ties relate, hottest first.

Two registers interfere only where they are both live with different values. Values are known for
registers with one definition that reaches all their uses; a copy of such a register has the same
value. The result maps each register to the one that stands for its web. The only change to the
code is a copy of a phi's result, where one at the top of the block replaces dearer ones on edges.
"""

from __future__ import annotations

from typing import Final

from regalloc.interface import COPY, Block, Instr, Phi
from regalloc.liveness import STEP, WRITE, Layout, Liveness, is_edge, is_tied_use
from regalloc.machine import common_class
from regalloc.prepare import Code, new_copy

CHEAP_REMAT: Final = 1  # a constant that costs no more than a copy is never copied


class _Affinity:
    def __init__(self, dest: int, source: int, weight: float, block: int) -> None:
        self.dest = dest
        self.source = source
        self.other = -1  # serves as well as `source`, since the instruction commutes
        self.weight = weight
        self.block = block
        self.is_copy = False
        self.phi: Phi | None = None


def _coldness(affinity: _Affinity) -> float:
    return -affinity.weight


class Webs:
    """Which registers were merged, and which are constants."""

    def __init__(self, code: Code) -> None:
        count = code.count()
        self.code = code
        self.layout = Layout(code.blocks)
        self.leader = list(range(count))
        self.constant: list[Instr | None] = [None] * count
        self.def_count = [0] * count
        self.def_block = [0] * count
        self.use_count = [0] * count
        self.affinities: list[_Affinity] = []
        self.related = [False] * count
        self.edge_index = [0] * len(code.blocks)  # of each block among a join's predecessors
        self.spans: dict[int, list[int]] = {}  # by leader: [start, end, value, start, ...]

    def find(self, reg: int) -> int:
        leader = self.leader
        while leader[reg] != reg:
            leader[reg] = leader[leader[reg]]
            reg = leader[reg]
        return reg

    def _relate(self, dest: int, source: int, weight: float, block: int) -> _Affinity:
        affinity = _Affinity(dest, source, weight, block)
        self.affinities.append(affinity)
        self.related[dest] = True
        self.related[source] = True
        return affinity

    def collect(self) -> None:
        code = self.code
        physical = code.physical
        weights = self.layout.weights
        for index, block in enumerate(code.blocks):
            for phi in block.phis:
                self.def_count[phi.dest] += 1
                for edge, arg in enumerate(phi.args):
                    if arg >= physical:
                        self.use_count[arg] += 1
                        at = block.preds[edge] if len(block.preds) > 1 else index
                        # A copy for a phi often lands on a back edge: first among equals.
                        self._relate(phi.dest, arg, weights[at] * 1.01, at).phi = phi
            for instr in block.instrs:
                for reg in instr.uses:
                    self.use_count[reg] += 1
                for reg in instr.defs:
                    self.def_count[reg] += 1
                    self.def_block[reg] = index
                if instr.remat_cost > 0 and code.machine.is_constant(instr):
                    self.constant[instr.defs[0]] = instr
                elif instr.ties is not None:
                    self._collect_ties(instr, instr.ties, index)
                elif instr.kind == COPY and instr.part < 0 and not instr.gathers:
                    dest = instr.defs[0]
                    source = instr.uses[0]
                    if dest >= physical and source >= physical and dest not in code.kept_apart:
                        self._relate(dest, source, weights[index], index).is_copy = True
        for reg in range(physical, len(self.constant)):
            if self.def_count[reg] != 1:
                self.constant[reg] = None

    def _collect_ties(self, instr: Instr, ties: list[tuple[int, int]], block: int) -> None:
        for result, index in ties:
            dest = instr.defs[result]
            if dest >= self.code.physical:
                affinity = self._relate(dest, instr.uses[index], self.layout.weights[block], block)
                if can_commute(self.code, instr):
                    affinity.other = instr.uses[1 - index]
                    affinity.weight *= 0.99  # it has a second chance, so others choose first
                    self.related[affinity.other] = True

    def _measure(self) -> Liveness:
        """Liveness of the related registers alone."""
        related = self.related
        starts = self.layout.starts
        blocks = self.code.blocks
        liveness = Liveness(self.layout, len(related))
        for index, block in enumerate(blocks):
            start = starts[index]
            for phi in block.phis:
                if related[phi.dest]:
                    liveness.write(phi.dest, start + WRITE)
            position = start + STEP
            for instr in block.instrs:
                for at, reg in enumerate(instr.uses):
                    if related[reg]:
                        late = instr.early and not is_tied_use(instr, at)
                        liveness.read(reg, start, position + (WRITE + 1 if late else 1))
                for reg in instr.defs:
                    if related[reg]:
                        liveness.write(reg, position + WRITE)
                if not instr.terminator:
                    position += STEP
            for succ in block.succs:
                if blocks[succ].phis:
                    edge = self._edge(index, succ)
                    for phi in blocks[succ].phis:
                        if phi.args[edge] >= self.code.physical:
                            liveness.read(phi.args[edge], start, starts[index + 1])
        liveness.finish()
        return liveness

    def _edge(self, pred: int, succ: int) -> int:
        return self.edge_index[pred] if len(self.code.blocks[succ].preds) > 1 else 0

    def merge_all(self) -> None:
        if not self.affinities:
            return
        for block in self.code.blocks:
            if len(block.preds) > 1:
                for edge, pred in enumerate(block.preds):
                    self.edge_index[pred] = edge
        liveness = self._measure()
        value = list(range(len(self.related)))
        for affinity in self.affinities:  # in reverse postorder, so sources come first
            dest = affinity.dest
            source = affinity.source
            if affinity.is_copy and self._is_strict(liveness, dest):
                if self._is_strict(liveness, source):
                    if common_class(self.code.class_of(dest), self.code.class_of(source)):
                        value[dest] = value[source]
                        self.constant[dest] = self.constant[source]
        for reg, related in enumerate(self.related):
            if related:
                segments = liveness.segments[reg]
                spans: list[int] = []
                for i in range(0, len(segments), 2):
                    spans.append(segments[i])
                    spans.append(segments[i + 1])
                    spans.append(value[reg])
                self.spans[reg] = spans
        for index, block in enumerate(self.code.blocks):
            if len(block.preds) > 1:
                self._isolate_phis(index, block, value)
        self.affinities.sort(key=_coldness)
        constants: list[_Affinity] = []
        for affinity in self.affinities:
            if affinity.phi is not None:
                affinity.dest = affinity.phi.dest
            if value[affinity.dest] == value[affinity.source]:
                self._merge(affinity.dest, affinity.source)
            elif affinity.other >= 0:
                self._merge_either(affinity)
            elif self.constant[affinity.source] is not None:
                constants.append(affinity)
            else:
                self._merge(affinity.dest, affinity.source)
        for affinity in constants:
            if self._beats_remat(affinity):
                self._merge(affinity.dest, affinity.source)

    def _isolate_phis(self, index: int, block: Block, value: list[int]) -> None:
        """Where a phi's result is still live when its next values are made, keep the old value in
        a copy, so that the next ones can be made in place."""
        weights = self.layout.weights
        label = self.layout.starts[index] + WRITE
        for phi in block.phis:
            old = phi.dest
            if not self.related[old]:
                continue
            gain = -weights[index] * 1.01
            for edge, arg in enumerate(phi.args):
                if arg == old:
                    gain -= weights[block.preds[edge]]
                elif arg >= self.code.physical and self.constant[arg] is None:
                    spans = self.spans[arg]
                    live_on_entry = _interfere(spans, [label, label + 1, -1])
                    if not live_on_entry and _interfere(spans, self.spans[old]):
                        gain += weights[block.preds[edge]]
            if gain > 0:
                phi.dest = new = self.code.new_register(self.code.class_of(old))
                self.leader.append(new)
                self.constant.append(None)
                self.use_count.append(1)
                value.append(new)
                self.spans[new] = [label, label + 1, new]
                block.instrs.insert(0, new_copy(old, new))

    def _is_strict(self, liveness: Liveness, reg: int) -> bool:
        return self.def_count[reg] == 1 and not liveness.maybe_undefined[reg]

    def _merge_either(self, affinity: _Affinity) -> None:
        first = affinity.source
        second = affinity.other
        web = self.find(affinity.dest)
        if web == self.find(first) or web == self.find(second):
            return
        # The longer-lived web is likelier to be the accumulator that the result returns to.
        if len(self.spans[self.find(second)]) > len(self.spans[self.find(first)]):
            first, second = second, first
        if self.constant[first] is not None:
            first, second = second, first
        if not self._merge(web, first):
            self._merge(web, second)

    def _beats_remat(self, affinity: _Affinity) -> bool:
        """A merged constant can no longer be rematerialised, so the merge has to save something."""
        constant = self.constant[affinity.source]
        assert constant is not None
        home = self.def_block[affinity.source]
        blocks = self.code.blocks
        block = blocks[affinity.block]
        if home == affinity.block:
            return True
        near = is_edge(blocks, block) and block.preds[0] == home
        if self.use_count[affinity.source] > 1:
            return near
        if constant.remat_cost > CHEAP_REMAT:
            return True
        return blocks[home].frequency * (1.0 if near else 1.5) <= affinity.weight

    def _merge(self, first: int, second: int) -> bool:
        first = self.find(first)
        second = self.find(second)
        if first == second:
            return True
        code = self.code
        cls = common_class(code.class_of(first), code.class_of(second))
        if cls is None:
            return False
        if len(self.spans[first]) < len(self.spans[second]):
            first, second = second, first
        large = self.spans[first]
        small = self.spans[second]
        if _interfere(large, small):
            return False
        _absorb(large, small)
        del self.spans[second]
        self.leader[second] = first
        code.classes[first - code.physical] = cls
        return True


def can_commute(code: Code, instr: Instr) -> bool:
    ties = instr.ties
    return (
        instr.commutes
        and not instr.early
        and ties is not None
        and len(ties) == 1
        and ties[0][1] < 2
        and instr.uses[0] >= code.physical
        and instr.uses[1] >= code.physical
    )


def _first_ending_after(spans: list[int], position: int) -> int:
    low = 0
    high = len(spans) // 3
    while low < high:
        middle = (low + high) >> 1
        if spans[3 * middle + 1] <= position:
            low = middle + 1
        else:
            high = middle
    return 3 * low


def _interfere(large: list[int], small: list[int]) -> bool:
    if len(large) < len(small):
        large, small = small, large
    for i in range(0, len(small), 3):
        at = _first_ending_after(large, small[i])
        while at < len(large) and large[at] < small[i + 1]:
            if large[at + 2] != small[i + 2]:
                return True
            at += 3
    return False


def _absorb(large: list[int], small: list[int]) -> None:
    for i in range(0, len(small), 3):
        start = small[i]
        end = small[i + 1]
        first = _first_ending_after(large, start)
        last = first
        while last < len(large) and large[last] < end:
            start = min(start, large[last])
            end = max(end, large[last + 1])
            last += 3
        large[first:last] = [start, end, small[i + 2]]


def coalesce(code: Code) -> Webs:
    webs = Webs(code)
    webs.collect()
    webs.merge_all()
    return webs
