"""Move instructions to where they run less often: out of loops, and down to their uses.

Requires machine SSA. Hoisting a constant costs nothing under pressure, since the allocator can make
it again where it was.
"""

from __future__ import annotations

from typing import Final

from backend import machine_cfg, mir
from backend.allocate import register_file
from backend.context import Context
from backend.graph import Shape
from backend.machine_cse import eliminate_common_code
from backend.machine_ssa import end_of_body, is_self_contained, sets_flags_for_next
from backend.memory_order import READ, may_pass, of_instr
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Register
from regalloc import RegisterClass

_FARTHEST_SINK: Final = 16  # blocks
_FARTHEST_DELAY: Final = 48  # instructions
_RARE: Final = 0.3


def _can_move(instrs: list[MachineInstr], position: int, classes: list[RegisterClass]) -> bool:
    instr = instrs[position]
    desc = instr.desc
    if (
        desc.stores
        or desc.jumps
        or desc.side_effects
        or desc.reads_pc
        or not is_self_contained(instr)
    ):
        return False
    for register in instr.ops:
        if isinstance(register, Register) and register.virtual_class is not None:
            if not classes[register.virtual_class.index].spill_bytes and register.bits < 16:
                return False
    for register in desc.writes:
        if register.bits > 1:
            return False
    return not sets_flags_for_next(instrs, position)


def _inside(shape: Shape, block: int, head: int) -> bool:
    loop = shape.header[block]
    while loop > head:
        loop = shape.outer[loop]
    return loop == head


def hoist(function: MachineFunction, context: Context) -> None:
    if not function.ssa:
        return
    shape, blocks = machine_cfg.analyse(function), function.blocks
    classes = register_file(context.toolkit, False).classes
    homes = [0] * function.register_count()
    arrivals: dict[int, list[MachineInstr]] = {}
    for block in blocks:
        instrs, kept = block.instrs, list[MachineInstr]()
        for position in range(len(instrs)):
            instr, to = instrs[position], block.index
            if block.loop_depth and not instr.desc.loads and instr.desc.index != mir.UNDEF:
                if _can_move(instrs, position, classes):
                    to = _outermost(instr, block, shape, blocks, homes)
            for place in instr.desc.defs:
                homes[instr.register(place).index] = to
            for register in instr.extra_defs:
                homes[register.index] = to
            if to == block.index:
                kept.append(instr)
            else:
                context.count("hoist.moved")
                arrivals.setdefault(to, []).append(instr)
        block.instrs = kept
    for index, moved in arrivals.items():
        block = blocks[index]
        risky = context.machine.fragile_flags or any(instr.desc.writes for instr in moved)
        end = end_of_body(block) if risky else block.body_end()
        block.instrs[end:end] = moved
    if any([len(moved) > 1 for moved in arrivals.values()]):
        eliminate_common_code(function, context)  # the arms of a branch may bring the same thing


def _outermost(
    instr: MachineInstr,
    block: MachineBlock,
    shape: Shape,
    blocks: list[MachineBlock],
    homes: list[int],
) -> int:
    best, head = block, shape.header[block.index]
    inputs = [register for register in instr.uses() if register.virtual_class is not None]
    while head > 0:
        for register in inputs:
            if _inside(shape, homes[register.index], head):
                return best.index
        before = blocks[shape.idom[head]]
        safe = not instr.desc.writes or len(before.succs) == 1
        if before.frequency < best.frequency and safe:
            best = before
        head = shape.outer[head]
    return best.index


class _Sinker:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.context = context
        self.shape = machine_cfg.analyse(function)
        self.blocks = function.blocks
        self.wanted = [-1] * function.register_count()  # the deepest block above all uses so far
        self.arrivals: dict[int, list[MachineInstr]] = {}  # last first

    def note(self, register: Register, block: int) -> None:
        if register.virtual_class is not None:
            common = self.wanted[register.index]
            if common >= 0:
                block = self.shape.common_dominator(common, block)
            self.wanted[register.index] = block

    def run(self) -> None:
        classes = register_file(self.context.toolkit, False).classes
        for block in self.blocks:
            for instr in block.instrs:
                if instr.desc.index != mir.PHI:
                    break
                for position in range(len(block.preds)):
                    self.note(instr.extra_uses[position], block.preds[position].index)
        for index in range(len(self.blocks) - 1, -1, -1):
            self._sink_from(self.blocks[index], classes)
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
                if wanted > to and _can_move(instrs, position, classes):
                    to = self._destination(instr, block, wanted)
            stored = stored or not may_pass(READ, of_instr(instr))
            if desc.index != mir.PHI:
                for place in mir.input_positions(desc):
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
        shape, best = self.shape, block
        if shape.dom_depth[wanted] - shape.dom_depth[block.index] > _FARTHEST_SINK:
            return block.index
        near = instr.desc.loads or sum(1 for r in instr.uses() if r.virtual_class is not None) > 1
        while wanted > block.index:
            other = self.blocks[wanted]
            head = shape.header[wanted]
            if other.frequency < best.frequency * 0.95 and (
                head < 0 or _inside(shape, block.index, head)
            ):
                adjacent = len(other.preds) == 1 and other.preds[0] is block
                if (adjacent or not near) and not self._costs_a_jump(other):
                    best = other
            wanted = shape.idom[wanted]
        return best.index

    def _costs_a_jump(self, block: MachineBlock) -> bool:
        """An empty block on an edge costs nothing while it stays empty."""
        if block.instrs or block.index in self.arrivals or len(block.preds) != 1:
            return False
        pred = block.preds[0]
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
    classes = register_file(context.toolkit, False).classes
    for block in function.blocks:
        instrs = block.instrs
        for position in range(len(instrs) - 2 if block.loop_depth else -1, -1, -1):
            instr = instrs[position]
            desc = instr.desc
            if len(desc.defs) != 1 or desc.writes:
                continue
            present = feeds.get(instr.register(desc.defs[0]).index)
            if present is not None and _can_move(instrs, position, classes):
                # The phi may only join paths, and pass the value on to the one that is stepped.
                inputs = instr.uses()
                stepped = inputs[0] if len(inputs) == 1 and not desc.loads else present
                to = _last_use(block, position, present, stepped)
                if to > position:
                    context.count("sink.delayed")
                    instrs.insert(to, instrs.pop(position))


def _last_use(block: MachineBlock, position: int, one: Register, other: Register) -> int:
    """The last reader of either register that the instruction at `position` could follow."""
    instrs, found = block.instrs, position
    moved = instrs[position]
    result = moved.register(moved.desc.defs[0])
    for later in range(position + 1, min(end_of_body(block), position + _FARTHEST_DELAY)):
        instr = instrs[later]
        desc = instr.desc
        if instr.flags or desc.side_effects or not may_pass(of_instr(moved), of_instr(instr)):
            break
        if result in instr.ops or result in instr.extra_uses:
            break
        if desc.writes or desc.reads:
            continue  # what sets flags stays next to what reads them
        if one in instr.ops or other in instr.ops:
            found = later
    return found


def sink(function: MachineFunction, context: Context) -> None:
    if function.ssa:
        _Sinker(function, context).run()
        _delay_updates(function, context)
