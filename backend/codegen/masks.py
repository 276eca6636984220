"""Turn divergent branches into lane masks, by partial linearisation of the flow graph.

Requires that the vector registers are allocated, since the graph that each lane follows is lost
here. Leaves the wave's own graph, without phis or DIVERGE.

The blocks are put in an order in which each loop lies together and every other edge goes forwards.
Lanes that are bound for a later block are *parked* in that block's mask, and the wave always goes
on to the earliest block that lanes may be waiting for. So lanes meet again as soon as they can,
and a uniform branch stays a branch. A block that no lane wants is skipped.

Where all the lanes at a branch are sure to reach one block, they are parked for it at once, and
before the loop if the block lies outside it. Edges to that block are then *covered*, and are free.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.ir.acyclic import AcyclicGraph, irreducible_edge
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.target.context import Context
from backend.target.masks import AND, AND_NOT, OR, MaskBuilder, MaskInfo, divergence
from isa.model import Instruction, Register
from isa.source import error

_WORTH_SKIPPING: Final = 8  # instructions; fewer are run with no lane active, if that is harmless
_SKIP_ODDS: Final = 0.3


def _demote_phis(function: MachineFunction) -> None:
    """A register of its own carries each value, since other blocks may run on the way."""
    for block in function.blocks:
        for position, phi in enumerate(block.instrs):
            if phi.desc.index != mir.PHI:
                break
            registers = phi.register(0).virtual_class
            assert registers is not None
            carrier = function.virtual(registers)
            for pred, source in zip(block.preds, phi.extra_uses, strict=True):
                copy = mir.pseudo(mir.COPY, [carrier, source], phi.line)
                if source is mir.NOTHING:
                    copy = mir.pseudo(mir.UNDEF, [carrier], phi.line)
                pred.instrs.insert(pred.body_end(), copy)
            block.instrs[position] = mir.pseudo(mir.COPY, [phi.ops[0], carrier], phi.line)


def _returns(block: MachineBlock, ending: list[Instruction]) -> bool:
    return any(i.flags & mir.RETURN or i.desc in ending[-1:] for i in block.instrs[-1:])


def _return_once(function: MachineFunction, ending: list[Instruction]) -> None:
    """The wave leaves only when all its lanes have come to an end. `ending` is a kernel's."""
    ends = [block for block in function.blocks if _returns(block, ending)]
    if len(ends) < 2:
        return
    if any(block.instrs[-1].flags & mir.CALL for block in ends):
        raise error(function.where, f"'{function.name}' has a divergent branch and a tail call")
    last, count = MachineBlock(), len(ending) or 1
    last.instrs = ends[0].instrs[-count:]
    results = [register for block in ends for register in block.instrs[-1].extra_uses]
    last.instrs[-1].extra_uses = list(dict.fromkeys(results))
    for block in ends:
        del block.instrs[-count:]
        _link(block, last)
    function.blocks.append(last)


def _funnel(function: MachineFunction, preds: list[MachineBlock], block: MachineBlock) -> None:
    middle = MachineBlock()
    middle.preds, middle.succs = preds, [block]
    for pred in preds:
        cfg.redirect(pred, block, middle)
    block.preds = [pred for pred in block.preds if pred not in preds] + [middle]
    function.blocks.append(middle)


def _simplify_loops(function: MachineFunction) -> None:
    """Give each loop an empty preheader and one empty latch."""
    forest = cfg.analyse(function)
    succs = [[succ.index for succ in block.succs] for block in function.blocks]
    if irreducible_edge(succs, forest) is not None:
        raise error(function.where, f"'{function.name}' has DIVERGE and irreducible control flow")
    for block in function.blocks.copy():
        if forest.header[block.index] == block.index:
            latches = [pred for pred in block.preds if pred.index >= block.index]
            _funnel(function, [pred for pred in block.preds if pred not in latches], block)
            _funnel(function, latches, block)


class _Way:
    """One way on from a block. Blocks are known by their places in the order."""

    def __init__(self, to: int, waiting: set[int], carries: bool) -> None:
        self.to = to
        self.waiting = waiting  # the blocks that lanes may be parked for
        self.carries = carries  # the active lanes go there too


class _Lineariser:
    def __init__(self, function: MachineFunction, context: Context, info: MaskInfo) -> None:
        self.function = function
        self.mask = info.mask
        self.out = MaskBuilder(info, function)
        self.forest = cfg.analyse(function)
        self.exit = context.target_info.exit_of(function)[-1:]
        last = [block.index for block in function.blocks if _returns(block, self.exit)]
        succs = [[succ.index for succ in block.succs] for block in function.blocks]
        self.graph = graph = AcyclicGraph(succs, self.forest, last[0] if last else -1)
        self.blocks = [function.blocks[node] for node in graph.order if node < graph.count]
        self.places = {block: place for place, block in enumerate(self.blocks)}
        self.succs = [[self.places[succ] for succ in block.succs] for block in self.blocks]
        self.covers: list[list[int]] = [[] for _ in self.blocks]  # made at each block's end
        self.sites: list[list[int]] = [[] for _ in self.blocks]  # that cover each block
        self.waiting: list[set[int]] = [set() for _ in self.blocks]  # on the way to each
        self.parked = [self.out.fresh() for _ in self.blocks]
        self.merges = [False] * len(self.blocks)  # active lanes may arrive that are not parked
        self.sure = [True] * len(self.blocks)  # some lane is parked whenever the wave arrives
        self.narrowed = [False] * len(self.blocks)  # it follows a divergent branch directly

    def _ends_wave(self, place: int) -> bool:
        """Then it does not matter which lanes are active."""
        instrs = self.blocks[place].instrs
        return len(instrs) == 1 and instrs[0].desc in self.exit

    def run(self) -> None:
        self._choose_covers()
        while self._propagate():
            pass
        ways = [self._ways(place) for place in range(len(self.blocks))]
        for place in range(len(self.blocks)):
            self._survey(place, ways[place])
        heads = [MachineBlock() for _ in self.blocks]
        self.function.blocks = []
        for block in self.blocks:
            block.preds = []
        for place in range(len(self.blocks)):
            self._enter(place, heads, ways[place])
            self._leave(place, heads, ways[place])

    def _is_covered(self, place: int, to: int) -> bool:
        dominators, index = self.forest.dominators, self.blocks[place].index
        return any(dominators.dominates(self.blocks[site].index, index) for site in self.sites[to])

    def _choose_covers(self) -> None:
        after, forest, by_index = self.graph.post_dominators(), self.forest, self.function.blocks
        for block in self.blocks:
            join = after[block.index]
            if divergence(block) is None or join >= self.graph.count:
                continue
            site, head = block.index, forest.header[block.index]
            while head >= 0 and not forest.is_in_loop(join, head):
                site, head = forest.dominators.idom[head], forest.outer[head]
            place, to = self.places[by_index[site]], self.places[by_index[join]]
            if not self._is_covered(place, to):
                self.covers[place].append(to)
                self.sites[to].append(place)

    def _ways(self, place: int) -> list[_Way]:
        """One for each successor, or one in all after a divergent branch."""
        waiting, succs = self.waiting[place].union(self.covers[place]) - {place}, self.succs[place]
        groups = [succs] if divergence(self.blocks[place]) else [[succ] for succ in succs]
        ways = []
        for group in groups:
            to = min([*waiting, *group])
            ways.append(_Way(to, waiting.union([n for n in group if n != to]), to in group))
        return ways

    def _skip(self, place: int) -> _Way | None:
        """The way past a block, if lanes may be waiting further on."""
        waiting = self.waiting[place] - {place}
        return _Way(min(waiting), waiting, False) if waiting else None

    def _propagate(self) -> bool:
        """Gives whether a back edge brought news, so that another round is needed."""
        again = False
        for place in range(len(self.blocks)):
            skip = self._skip(place)
            for way in self._ways(place) + ([] if skip is None else [skip]):
                if not way.waiting <= self.waiting[way.to]:
                    self.waiting[way.to] |= way.waiting
                    again = again or way.to <= place
        return again

    def _survey(self, place: int, ways: list[_Way]) -> None:
        skip = self._skip(place)
        for way in ways + ([] if skip is None else [skip]):
            for to in self.waiting[way.to] - way.waiting:
                self.sure[to] = False
            if way.carries and not self._is_covered(place, way.to):
                self.merges[way.to] = True
                self.narrowed[way.to] |= divergence(self.blocks[place]) is not None
        for succ in self.succs[place]:
            self.sure[succ] &= self._is_covered(place, succ)

    def _is_harmless(self, place: int, ways: list[_Way]) -> bool:
        """Whether a block may as well run with no lane active, and needs no branch around it."""
        block = self.blocks[place]
        if len(block.succs) != 1 or self.covers[place] or len(block.instrs) >= _WORTH_SKIPPING:
            return False
        if ways[0].to not in ways[0].waiting:
            return False
        return all(_is_plain(instr) for instr in block.instrs)

    def _begin(self, block: MachineBlock) -> None:
        self.out.block = block
        self.function.blocks.append(block)

    def _enter(self, place: int, heads: list[MachineBlock], ways: list[_Way]) -> None:
        out, block, head, mask = self.out, self.blocks[place], heads[place], self.mask
        self._begin(head)
        out.line = block.instrs[0].line if block.instrs else out.line
        maybe_idle = self.narrowed[place]
        if place in self.waiting[place] and not self._ends_wave(place):
            maybe_idle = not self.sure[place]
            if self.merges[place]:
                out.compute(mask, OR, mask, self.parked[place])
            else:
                out.copy(mask, self.parked[place])
        skip = self._skip(place)
        if maybe_idle and skip is not None and not self._is_harmless(place, ways):
            past = MachineBlock()
            out.skip_to(past)
            _link(head, past)
            head.weights = [_SKIP_ODDS, 1 - _SKIP_ODDS]
            self._begin(past)
            self._arrive(skip, heads, False)
        _link(head, block)

    def _leave(self, place: int, heads: list[MachineBlock], ways: list[_Way]) -> None:
        out, block, succs = self.out, self.blocks[place], self.succs[place]
        split, waiting = divergence(block), self.waiting[place]
        self._begin(block)
        if split is not None:
            out.line = block.instrs.pop().line
            block.succs, block.weights = [], None
            self._diverge(place, split.register(0), ways[0])
            self._arrive(ways[0], heads, True)
            return
        for to in self.covers[place]:  # a preheader, which has no branch
            self._park(to, to in waiting, self.mask)
        for position, succ in enumerate(block.succs.copy()):
            edge, way, to = MachineBlock(), ways[position], succs[position]
            cfg.redirect(block, succ, edge)
            edge.preds = [block]
            self._begin(edge)
            if not way.carries and not self._is_covered(place, to):
                self._park(to, to in waiting, self.mask)
            self._arrive(way, heads, True)

    def _diverge(self, place: int, taken: Register, way: _Way) -> None:
        out, waiting, succs = self.out, self.waiting[place], self.succs[place]
        tables = [AND, AND_NOT]
        for position, to in enumerate(succs):
            if to != way.to and not self._is_covered(place, to) and not self._ends_wave(to):
                lanes = out.fresh()
                out.compute(lanes, tables[position], self.mask, taken)
                self._park(to, to in waiting, lanes)
        covers = [to for to in self.covers[place] if not self._ends_wave(to)]
        if way.carries and covers and covers[0] not in waiting:
            out.save_and_compute(self.parked[covers[0]], tables[succs.index(way.to)], taken)
            return
        for to in covers:
            self._park(to, to in waiting, self.mask)
        if way.carries:
            out.compute(self.mask, tables[succs.index(way.to)], self.mask, taken)

    def _park(self, to: int, adds: bool, lanes: Register) -> None:
        if self._ends_wave(to):
            return
        if adds:
            self.out.compute(self.parked[to], OR, self.parked[to], lanes)
        else:
            self.out.copy(self.parked[to], lanes)

    def _arrive(self, way: _Way, heads: list[MachineBlock], active: bool) -> None:
        """End the block at hand by going a way. `active` says that some lanes may still be on."""
        for to in sorted(self.waiting[way.to] - way.waiting):
            if not self._ends_wave(to):
                self.out.clear(self.parked[to])
        if active and not way.carries and self.merges[way.to] and not self._ends_wave(way.to):
            self.out.clear(self.mask)
        _link(self.out.block, heads[way.to])


def _is_plain(instr: MachineInstr) -> bool:
    """A pseudo-instruction may set a phi's carrier, or need a lane to borrow a register."""
    if instr.desc.index == mir.COPY:
        return instr.register(0).virtual_class is None and not instr.register(0).uniform
    return instr.desc.index >= 0 and instr.is_pure() and not instr.flags


def _link(pred: MachineBlock, succ: MachineBlock) -> None:
    pred.succs.append(succ)
    succ.preds.append(pred)


def linearise(function: MachineFunction, context: Context) -> None:
    info = context.target_info.masks
    if info is None or all(divergence(block) is None for block in function.blocks):
        return
    if info.lack():
        needs = f"which the divergent branches of '{function.name}' need"
        raise context.target_info.lacks(f"{info.lack()}, {needs}", function.where)
    for block in function.blocks:
        for instr in block.instrs:
            if any(r.virtual_class and not r.virtual_class.uniform for r in instr.defs()):
                raise error(function.where, f"'{function.name}' needs 'vectors' before 'masks'")
    _demote_phis(function)
    _return_once(function, context.target_info.exit_of(function))
    cfg.drop_jumps(function, context.instr_info.is_jump)
    cfg.bypass_empty_blocks(function)
    _simplify_loops(function)
    _Lineariser(function, context, info).run()
    cfg.bypass_empty_blocks(function)
    cfg.analyse(function)
    function.stage = mir.VIRTUAL
