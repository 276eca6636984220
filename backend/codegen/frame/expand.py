"""Replace pseudo-instructions and frame slots by real instructions and offsets.

Requires physical registers and a frame's layout. Each is a goal for the search, which is given the
registers and flags that are dead there.
"""

from __future__ import annotations

from backend import ir, mir
from backend.mir import MachineBlock, MachineInstr
from backend.mir.liveness import mask_of, units_of
from backend.target.pattern import REGISTER
from backend.target.scavenger import Scavenger
from backend.target.sequences import ACCESS, LOAD, POP, PUSH, STORE, SUM, Goal, constant_goal
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import is_legal


class Expander:
    def __init__(self, scavenger: Scavenger, offsets: list[int], base: Register) -> None:
        self.scavenger = scavenger
        self.function = scavenger.function
        self.target_info = scavenger.target_info
        self.offsets = offsets
        self.base = base
        self._live: list[int] | None = None  # along this block
        self._block = self.function.blocks[0]
        self._position = 0
        self._saved: list[Register] = []

    def expand(self, block: MachineBlock, saved: list[Register]) -> None:
        """`saved` are the preserved registers that are this block's to use."""
        self._block, self._saved, self._live = block, saved, None
        out: list[MachineInstr] = []
        for position, instr in enumerate(block.instrs):
            self._position = position
            if instr.desc.index < 0:
                self._pseudo(instr, out)
            elif instr.desc.loads or instr.desc.stores:
                self._access(instr, out)
            else:
                out.append(instr)
        block.instrs = out

    def _free(self, after: bool) -> int:
        """What may be destroyed just before the instruction at hand, or just after it."""
        if self._live is None:
            self._live = self.scavenger.liveness().along(self._block)
        live = self._live[self._position + after] | units_of(self.base)
        return self.scavenger.free(live, self._saved)

    def _meet(
        self, goal: Goal, origin: MachineInstr, out: list[MachineInstr], kept: int = 0
    ) -> None:
        """Most goals need nothing free, and then no liveness is worked out."""
        instrs = self.scavenger.sequences.single(goal, 0)
        if instrs is None:
            instrs = self.scavenger.meet(goal, self._free(goal.kind != ACCESS) & ~kept, origin)
        for instr in instrs:
            instr.line = origin.line
            instr.flags |= origin.flags & mir.VOLATILE
        out += instrs

    def _in_frame(self, kind: int, register: Register, value: Immediate) -> Goal:
        follows_stack = self.function.slots[value.slot].kind in (ir.OUTGOING, ir.DYNAMIC)
        moves = follows_stack and self.function.dynamic_stack
        base = self.target_info.abi.stack if moves else self.base
        return Goal(kind, register, base, self.offsets[value.slot] + value.value)

    def _pseudo(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        kind = instr.desc.index
        if kind == mir.COPY:
            self._meet(Goal(SUM, instr.register(0), instr.register(1)), instr, out)
        elif kind == mir.CONST:
            self._meet(constant_goal(instr.register(0), instr.immediate(1)), instr, out)
        elif kind == mir.ADDRESS or kind == mir.SPILL or kind == mir.RELOAD:
            wanted = SUM if kind == mir.ADDRESS else STORE if kind == mir.SPILL else LOAD
            self._meet(self._in_frame(wanted, instr.register(0), instr.immediate(1)), instr, out)
        elif kind == mir.PART:
            part = instr.register(1).parts[instr.immediate(2).value]
            self._meet(Goal(SUM, instr.register(0), part), instr, out)
        elif kind == mir.GATHER:
            self._gather(instr, out)
        elif kind != mir.UNDEF:
            out.append(instr)

    def _access(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        """Resolve a load's or a store's `stack pointer + slot`."""
        stack = self.target_info.abi.stack
        for position, value in enumerate(instr.ops):
            if isinstance(value, Immediate) and value.slot >= 0:
                goal, values = self._in_frame(ACCESS, stack, value), instr.ops.copy()
                values[values.index(stack)], values[position] = goal.base, Immediate(goal.offset)
                if not is_legal(self.target_info.target, instr.desc, values):
                    goal.instr = instr
                    self._meet(goal, instr, out)
                    return
                instr.ops = values
        out.append(instr)

    def _gather(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        """A parallel copy."""
        whole, sources = instr.register(0), instr.uses()
        moves = [(to, sources[n]) for n, to in enumerate(whole.parts) if to is not sources[n]]
        if len(moves) == len(sources) == 2 and self._concatenate(instr, out):
            return
        kept = mask_of([whole, *sources])
        while moves:
            wanted = [source for _, source in moves]
            ready = [move for move in moves if move[0] not in wanted]
            to, source = (ready or moves)[0]
            moves.remove((to, source))
            if ready:
                self._meet(Goal(SUM, to, source), instr, out, kept)
                continue
            self._exchange(to, source, instr, out, kept)
            moves = [(a, source if b is to else b) for a, b in moves if (a, b) != (source, to)]

    def _concatenate(self, instr: MachineInstr, out: list[MachineInstr]) -> bool:
        for pattern in self.target_info.patterns[ops.CONCAT]:
            leaves = [pattern.leaves[a.value] for a in pattern.tree.args if a.op == ops.VAR]
            if [leaf.kind for leaf in leaves] == [REGISTER, REGISTER] and not pattern.temporaries:
                values: list[Value] = pattern.blank()
                values[0] = instr.ops[0]
                values[leaves[0].slots[0]], values[leaves[1].slots[0]] = instr.ops[2], instr.ops[1]
                out += pattern.build(values, instr.line)
                return True
        return False

    def _exchange(
        self, a: Register, b: Register, origin: MachineInstr, out: list[MachineInstr], kept: int
    ) -> None:
        """Through a free register, or else through the stack."""
        free = self._free(True)
        registers = self.scavenger.instr_info.class_of(a).registers
        spare = [one for one in registers if units_of(one) & free & ~kept]
        aside, back = Goal(PUSH, a, a), Goal(POP, b, b)
        if spare:
            aside, back = Goal(SUM, spare[0], a), Goal(SUM, b, spare[0])
        for goal in (aside, Goal(SUM, a, b), back):
            self._meet(goal, origin, out, kept | mask_of(spare[:1]))
