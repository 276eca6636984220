"""Move instructions down to their uses, where they run less often.

Requires machine SSA, and leaves it. No instruction enters a loop, and no load passes a store.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.dependence import Footprints, independent, stops_loads
from backend.mir.ssa import can_move, end_of_body
from backend.target.context import Context
from backend.target.masks import divergence
from backend.target.register_file import register_file
from isa.model import Register
from regalloc import RegisterClass

_FARTHEST_SINK: Final = 16  # levels of the dominator tree; this and the next bound the time
_FARTHEST_DELAY: Final = 48  # instructions
_RARE: Final = 0.3  # an edge taken at most this often is worth the jump that filling it costs
_RARER: Final = 0.95  # a block must run less than this share as often to be a better place


class _Sinker:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.context = context
        self.forest = cfg.analyse(function)
        self.blocks = function.blocks
        self.wanted = [-1] * function.register_count()  # the deepest block above all uses so far
        self.arrivals: dict[int, list[MachineInstr]] = {}  # last first

    def note(self, register: Register, block: int) -> None:
        if register.virtual_class is not None:
            common = self.wanted[register.index]
            if common >= 0:
                block = self.forest.dominators.common_dominator(common, block)
            self.wanted[register.index] = block

    def run(self) -> None:
        classes = register_file(self.context.instr_info, False).classes
        for block in self.blocks:
            for instr in block.instrs:
                if instr.desc.index != mir.PHI:
                    break
                for position, pred in enumerate(block.preds):
                    self.note(instr.extra_uses[position], pred.index)
        for block in reversed(self.blocks):
            self._sink_from(block, classes)
        for index, moved in self.arrivals.items():
            instrs = self.blocks[index].instrs
            start = sum(1 for instr in instrs if instr.desc.index == mir.PHI)
            instrs[start:start] = moved[::-1]

    def _sink_from(self, block: MachineBlock, classes: list[RegisterClass]) -> None:
        instrs, kept, stored = block.instrs, list[MachineInstr](), False
        for position in range(len(instrs) - 1, -1, -1):
            instr, to = instrs[position], block.index
            desc = instr.desc
            if len(desc.defs) == 1 and not (desc.loads and stored):
                wanted = self.wanted[instr.register(desc.defs[0]).index]
                if wanted > to and can_move(instrs, position, classes):
                    to = self._destination(instr, block, wanted)
            stored = stored or stops_loads(instr)
            if desc.index != mir.PHI:
                for place in desc.inputs:
                    value = instr.ops[place]
                    if isinstance(value, Register):
                        self.note(value, to)
                for register in instr.extra_uses:
                    self.note(register, to)
            if to == block.index:
                kept.append(instr)
            else:
                self.context.count("sink.moved")
                self.arrivals.setdefault(to, []).append(instr)
        kept.reverse()
        block.instrs = kept

    def _destination(self, instr: MachineInstr, block: MachineBlock, wanted: int) -> int:
        """The rarest block on the way to the uses. Only what frees a register goes far."""
        forest, best = self.forest, block
        if forest.dominators.depth[wanted] - forest.dominators.depth[block.index] > _FARTHEST_SINK:
            return block.index
        near = instr.desc.loads or sum(1 for r in instr.uses() if r.virtual_class is not None) > 1
        while wanted > block.index:
            other = self.blocks[wanted]
            head = forest.header[wanted]
            if other.frequency < best.frequency * _RARER and (
                head < 0 or forest.is_in_loop(block.index, head)
            ):
                adjacent = len(other.preds) == 1 and other.preds[0] is block
                if (adjacent or not near) and not self._costs_a_jump(other):
                    best = other
            wanted = forest.dominators.idom[wanted]
        return best.index

    def _costs_a_jump(self, block: MachineBlock) -> bool:
        """An empty block on an edge costs nothing while it stays empty."""
        if block.instrs or block.index in self.arrivals or len(block.preds) != 1:
            return False
        pred = block.preds[0]
        if divergence(pred) is not None:
            return True  # the wave goes both ways, and this one would need a mask
        for other in pred.succs:
            if other is not block and other.succs == block.succs and not other.instrs:
                return other.index in self.arrivals
        return block.frequency > _RARE * pred.frequency


def _delay_updates(function: MachineFunction, context: Context) -> None:
    """Compute a phi's next value after the block's last use of its present one, so that the two
    can share a register."""
    feeds: dict[int, Register] = {}
    for block in function.blocks:
        for instr in block.instrs:
            if instr.desc.index != mir.PHI:
                break
            for register in instr.extra_uses:
                if register is not mir.NOTHING:
                    feeds[register.index] = instr.register(0)
    if not feeds:
        return
    classes = register_file(context.instr_info, False).classes
    footprints = Footprints(function, context.target_info.abi)
    for block in function.blocks:
        instrs = block.instrs
        for position in range(len(instrs) - 2 if block.loop_depth else -1, -1, -1):
            instr = instrs[position]
            desc = instr.desc
            if len(desc.defs) != 1 or desc.writes:
                continue
            present = feeds.get(instr.register(desc.defs[0]).index)
            if present is not None and can_move(instrs, position, classes):
                # The phi may only join paths, and pass the value on to the one that is stepped.
                inputs = instr.uses()
                stepped = inputs[0] if len(inputs) == 1 and not desc.loads else present
                to = _last_use(block, position, present, stepped, footprints)
                if to > position:
                    context.count("sink.delayed")
                    instrs.insert(to, instrs.pop(position))


def _last_use(
    block: MachineBlock, position: int, one: Register, other: Register, footprints: Footprints
) -> int:
    """The last reader of either register that the instruction at `position` could follow."""
    instrs, found = block.instrs, position
    footprints.forget_virtuals()
    moved = footprints.of(instrs[position])
    for later in range(position + 1, min(end_of_body(block), position + _FARTHEST_DELAY)):
        instr = instrs[later]
        desc = instr.desc
        if instr.flags or desc.side_effects or not independent(moved, footprints.of(instr)):
            break
        if desc.writes or desc.reads:
            continue  # what sets flags stays next to what reads them
        if one in instr.ops or other in instr.ops:
            found = later
    return found


def sink(function: MachineFunction, context: Context) -> None:
    _Sinker(function, context).run()
    _delay_updates(function, context)
