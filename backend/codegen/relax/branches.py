"""Lengthen the branches that do not reach.

A branch becomes the opposite one over a jump, and a jump becomes a longer one, or at last one
through a scavenged register. Where none is free, the jump pushes one and goes to a landing pad that
pops it.
"""

from __future__ import annotations

from backend import mir
from backend.codegen.relax.sizes import Sizes, growth
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.liveness import mask_of
from backend.target.context import Context
from backend.target.lemmas import Place
from backend.target.pattern import Step
from backend.target.scavenger import Scavenger
from backend.target.sequences import POP, PUSH, Goal, constant_goal
from backend.target.target_info import Transfer
from isa.model import Register, Value
from isa.source import error


class _Pad:
    """Pops a borrowed register, and runs on into a jump's destination."""

    def __init__(self, to: MachineBlock, register: Register, free: int) -> None:
        self.block = MachineBlock()
        self.block.succs = [to]
        self.register = register
        self.free = free


class Relaxer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.instr_info = context.instr_info
        self.target_info = context.target_info
        self.sizes = Sizes(context)
        self.scavenger = Scavenger(function, self.instr_info)
        self._pads: dict[MachineBlock, _Pad] = {}  # by destination
        self._unplaced: list[_Pad] = []
        self._closed: set[MachineBlock] = set()  # each ends in a jump through a register

    def round(self) -> bool:
        """Whether anything grew."""
        blocks, sizes = self.function.blocks, self.sizes
        cfg.number(self.function)
        starts, changed = sizes.starts(blocks), False
        short: dict[MachineBlock, int] = {}
        for block in blocks:
            address = starts[block.index] + sizes.body(block)
            for position in range(block.body_end(), len(block.instrs)):
                instr = block.instrs[position]
                to, here = instr.destination(), address - self._packet_offset(block, position)
                more = 0 if to is None else growth(instr, starts[to.index] - here)
                if more < 0:
                    short[block] = position
                    break
                address += sizes.of(instr)
                if more > sizes.grown.get(instr, 0):
                    sizes.grown[instr], changed = more, True
        if short:
            self._lengthen_all(short)
        return changed or bool(short)

    def _packet_offset(self, block: MachineBlock, position: int) -> int:
        offset = 0
        while block.instrs[position].flags & mir.JOINED:
            position -= 1
            offset += self.sizes.of(block.instrs[position])
        return offset

    def _lengthen_all(self, short: dict[MachineBlock, int]) -> None:
        self.scavenger = Scavenger(self.function, self.instr_info)
        if any(self._through(block.instrs[position]) for block, position in short.items()):
            self.scavenger.liveness()
        order: list[MachineBlock] = []
        for block in self.function.blocks:
            order.append(block)
            if block in short:
                self.context.count("relax.branches")
                order += self._lengthen(block, short[block])
                self.sizes.forget(block)
        self.function.blocks = order
        for pad in self._unplaced:
            self._place(pad)
        self._unplaced = []

    def _longer_jumps(self, instr: MachineInstr) -> list[Transfer]:
        jumps = self.target_info.jumps
        reach = max(jump.reach for jump in jumps if jump.step.desc is instr.desc)
        return [jump for jump in jumps if jump.reach > reach]

    def _through(self, instr: MachineInstr) -> Place | None:
        """Where the destination's address goes, if the next longer form takes it in a register."""
        macro, far = self.instr_info.macro(instr.desc), self.target_info.indirect_jump
        if self.instr_info.is_jump(instr):
            return None if far is None or self._longer_jumps(instr) else far.through
        return None if macro is None else macro.through

    def _lengthen(self, block: MachineBlock, position: int) -> list[MachineBlock]:
        """Mend one instruction, and return the blocks to put after its own."""
        instr_info, instr = self.instr_info, block.instrs[position]
        to, place = instr.destination(), self._through(instr)
        macro, far = instr_info.macro(instr.desc), self.target_info.indirect_jump
        assert to is not None
        if not instr_info.is_jump(instr):
            if macro is None or place is None:
                return self._branch_over_jump(block, position, to)
            if not self._load_destination(block, position, place, macro.steps):
                goal = constant_goal(place.registers[0], to.label)
                raise instr_info.unmet(goal, 0, self.function.location(instr))
        elif self._longer_jumps(instr):
            block.instrs[-1] = instr_info.transfer(
                self._longer_jumps(instr)[0], to.label, instr.line
            )
        elif far is None or place is None:
            name = self.function.name
            raise error(self.function.where, f"'{name}' is longer than a jump can reach")
        elif position > block.body_end():
            alone = MachineBlock()  # what loads its address may not follow the branch
            alone.instrs, alone.preds, alone.succs = [block.instrs.pop()], [block], [to]
            to.preds[to.preds.index(block)] = block.succs[-1] = alone
            return [alone]
        else:
            if not self._load_destination(block, position, place, [far.step]):
                self._jump_by_pad(block, to, place, far.step)
            self._closed.add(block)
        return []

    def _branch_over_jump(
        self, block: MachineBlock, position: int, to: MachineBlock
    ) -> list[MachineBlock]:
        instr_info, instr = self.instr_info, block.instrs[position]
        other, far = block.succs[-1], MachineBlock()
        far.instrs, far.preds, far.succs = [instr_info.jump(to)], [block], [to]
        to.preds[to.preds.index(block)] = far
        jumps = block.instrs[position + 1 :]
        inverse = None if jumps else instr_info.inverse(instr, other)
        if inverse is not None:
            inverse.flags = instr.flags
            block.instrs[position], block.succs = inverse, [other, far]
        else:
            instr.retarget(far)
            block.succs = [far, other]
            block.instrs += [] if jumps else [instr_info.jump(other)]
        return [far]

    def _address(
        self, place: Place, to: MachineBlock, free: int
    ) -> tuple[Register, list[MachineInstr]] | None:
        """A block's address in a free register of a place."""
        for register in place.registers:
            if not self.instr_info.effects.mask(register) & ~free:
                load = self.instr_info.sequences.find(constant_goal(register, to.label), free)
                if load is not None:
                    for step in load:
                        step.ops = [mir.relabel(value, to) for value in step.ops]
                    return register, load
        return None

    def _load_destination(
        self, block: MachineBlock, position: int, place: Place, steps: list[Step]
    ) -> bool:
        """The load goes as late as it can: before the comparison, if it changes the flags."""
        instrs, scavenger = block.instrs, self.scavenger
        branch, live = instrs[position], scavenger.liveness().along(block)
        to, free, idle = branch.destination(), 0, -1
        assert to is not None
        for at in range(position, -1, -1):
            if at < position and (instrs[at].flags or instrs[at].desc.index < 0):
                break
            idle &= ~live[at] & ~(mask_of(instrs[at].defs()) if at < position else 0)
            free = scavenger.free(live[at], self.function.saved)
            kept = mask_of([r for r in place.registers if self.instr_info.effects.mask(r) & ~idle])
            found = self._address(place, to, free & ~self.instr_info.effects.widen(kept))
            if found is not None:
                values: list[Value] = [*branch.ops[:-1], found[0]]
                values = [found[0]] if self.instr_info.is_jump(branch) else values
                instrs[position : position + 1] = [s.build(values, branch.line) for s in steps]
                instrs[at:at] = found[1]
                return True
        return False

    def _jump_by_pad(self, block: MachineBlock, to: MachineBlock, place: Place, jump: Step) -> None:
        scavenger, line = self.scavenger, block.instrs[-1].line
        pad = self._pads.get(to)
        if pad is None:
            free = scavenger.free(scavenger.liveness().live_in[to.index], self.function.saved)
            goal = constant_goal(place.named or self.target_info.abi.stack, to.label)
            victims = [choice[0] for choice in scavenger.victims(goal) if len(choice) == 1]
            victim = next((one for one in victims if place.holds(one)), victims[0])
            pad = self._pads[to] = _Pad(to, victim, free)
            pad.block.instrs = scavenger.meet(Goal(POP, victim, victim), free)
            to.preds.append(pad.block)
            self._unplaced.append(pad)
        found = self._address(place, pad.block, pad.free | mask_of([pad.register]))
        if found is None:
            goal = constant_goal(place.registers[0], to.label)
            raise self.instr_info.unmet(goal, pad.free, self.function.where)
        block.instrs[-1:] = [*self._push(pad), *found[1], jump.build([found[0]], line)]
        _divert(block, to, pad.block)

    def _push(self, pad: _Pad) -> list[MachineInstr]:
        return self.scavenger.meet(Goal(PUSH, pad.register, pad.register), pad.free)

    def _place(self, pad: _Pad) -> None:
        """Just before its destination. What ran into that now jumps over the pad, or where every
        jump needs a register, pushes too and runs into it."""
        blocks, to, instr_info = self.function.blocks, pad.block.succs[0], self.instr_info
        position = blocks.index(to)
        before, added = blocks[position - 1], [pad.block]
        jumps = bool(before.instrs) and instr_info.is_jump(before.instrs[-1])
        if before.succs[-1:] == [to] and not (jumps or before.table or before in self._closed):
            jump = instr_info.jump(to)
            if instr_info.macro(jump.desc) is None:
                before.instrs.append(jump)
            else:
                pushing = MachineBlock()
                pushing.instrs, pushing.succs = self._push(pad), [pad.block]
                pad.block.preds.append(pushing)
                _divert(before, to, pushing)
                added.insert(0, pushing)
        blocks[position:position] = added


def _divert(block: MachineBlock, old: MachineBlock, new: MachineBlock) -> None:
    block.succs[block.succs.index(old)] = new
    old.preds.remove(block)
    new.preds.append(block)
