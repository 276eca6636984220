"""Lengthen the branches that do not reach.

Requires the final order of blocks. A branch becomes the opposite one over a jump, and a jump
becomes a longer one, or at last one through a register. Growing one may put another out of range,
so this goes on until nothing changes; nothing ever shrinks, so it ends.
"""

from __future__ import annotations

from backend import mir
from backend.mir import Label, MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.liveness import Liveness
from backend.target.context import Context
from backend.target.target_info import Transfer, holds
from backend.text.inline_asm import asm_size
from isa.model.legality import size_of
from isa.source import error


def instruction_size(instr: MachineInstr, context: Context) -> int:
    if instr.desc.index == mir.ASM:
        return asm_size(instr, context)
    return size_of(instr.desc, instr.ops)


def _growth(instr: MachineInstr, distance: int) -> int:
    """The bytes that an instruction's label adds to it at some distance, or -1 if out of reach."""
    for operand in instr.desc.operands:
        if isinstance(instr.ops[operand.index], Label):
            for kind in operand.kinds:
                if (
                    kind.low <= distance - kind.bias <= kind.high
                    if kind.relative
                    else kind.symbolic
                ):
                    return kind.extra_bytes - operand.kinds[0].extra_bytes
            return -1 if operand.kinds[0].relative else 0
    return 0


class _Relaxer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.instr_info = context.instr_info
        self.grown: dict[int, int] = {}  # by the identity of a branch: bytes that it has gained
        self.bodies: dict[int, int] = {}  # by that of a block: its size, less its terminators
        self.pads: list[MachineBlock] = []  # not yet placed; each restores a borrowed register

    def _size(self, instr: MachineInstr) -> int:
        return instruction_size(instr, self.context) + self.grown.get(id(instr), 0)

    def round(self) -> bool:
        blocks, starts = self.function.blocks, [0]
        cfg.number(self.function)
        for block in blocks:
            end = block.body_end()
            if id(block) not in self.bodies:
                self.bodies[id(block)] = sum(self._size(instr) for instr in block.instrs[:end])
            tail = sum(self._size(instr) for instr in block.instrs[end:])
            starts.append(starts[-1] + self.bodies[id(block)] + tail)
        changed, order = False, list[MachineBlock]()
        for block in blocks:
            order.append(block)
            address = starts[block.index] + self.bodies[id(block)]
            for position in range(block.body_end(), len(block.instrs)):
                instr = block.instrs[position]
                to = instr.destination()
                here = address - self._packet_offset(block, position)
                growth = 0 if to is None else _growth(instr, starts[to.index] - here)
                if to is not None and growth < 0:
                    self.context.count("relax.branches")
                    order += self._lengthen(block, position, to)
                    changed = True
                    break
                address += self._size(instr)
                if growth > self.grown.get(id(instr), 0):
                    self.grown[id(instr)], changed = growth, True
        self._place_pads(order)
        self.function.blocks = order
        return changed

    def _packet_offset(self, block: MachineBlock, position: int) -> int:
        offset = 0
        while block.instrs[position].flags & mir.JOINED:
            position -= 1
            offset += self._size(block.instrs[position])
        return offset

    def _lengthen(self, block: MachineBlock, position: int, to: MachineBlock) -> list[MachineBlock]:
        """Mend one instruction, and return the blocks to put after its own."""
        instr_info, instr = self.instr_info, block.instrs[position]
        if instr_info.is_jump(instr):
            if position > block.body_end() and not self._longer_jumps(instr):
                alone = MachineBlock()  # what loads its address may not follow the branch
                alone.instrs, alone.preds, alone.succs = [block.instrs.pop()], [block], [to]
                to.preds[to.preds.index(block)] = block.succs[-1] = alone
                return [alone]
            self._lengthen_jump(block, instr, to)
            return []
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

    def _longer_jumps(self, instr: MachineInstr) -> list[Transfer]:
        jumps = self.context.target_info.jumps
        reach = max(jump.reach for jump in jumps if jump.step.desc is instr.desc)
        return [jump for jump in jumps if jump.reach > reach]

    def _lengthen_jump(self, block: MachineBlock, instr: MachineInstr, to: MachineBlock) -> None:
        target_info, instr_info = self.context.target_info, self.instr_info
        longer = self._longer_jumps(instr)
        if longer:
            block.instrs[-1] = instr_info.transfer(longer[0], to.label, instr.line)
            return
        through, live = target_info.indirect_jump, Liveness(self.function, target_info.abi)
        able = [
            register
            for register in target_info.word_class().registers
            if through and holds(through.registers, register)
            if not live.always >> register.index & 1
        ]
        free = [register for register in able if not live.live_in[to.index] >> register.index & 1]
        if through is None or not able:
            name = self.function.name
            raise error(self.function.where, f"'{name}' is longer than a jump can reach")
        register, save = (free or able)[0], list[MachineInstr]()
        if not free:
            save, pad = instr_info.push_or_pop(True, register), MachineBlock()
            pad.instrs, pad.preds, pad.succs = (
                instr_info.push_or_pop(False, register),
                [block],
                [to],
            )
            to.preds[to.preds.index(block)] = block.succs[-1] = pad
            self.pads.append(pad)
            to = pad
        load = instr_info.constant(register, to.label, instr.line)
        for step in load:
            step.ops = [mir.relabel(value, to) for value in step.ops]
        block.instrs[-1:] = [*save, *load, instr_info.transfer(through, register, instr.line)]
        del self.bodies[id(block)]

    def _place_pads(self, order: list[MachineBlock]) -> None:
        """Put each before the block that it leads to; what ran into that now jumps over it."""
        instr_info, through = self.instr_info, self.context.target_info.indirect_jump
        for pad in self.pads:
            position = order.index(pad.succs[0])
            before = order[position - 1]
            if before.succs and before.table is None:
                last = before.instrs[-1] if before.instrs else None
                if last is None or not (
                    instr_info.is_jump(last) or instr_info.is_transfer(last, through)
                ):
                    before.instrs.append(instr_info.jump(pad.succs[0]))
            order.insert(position, pad)
        self.pads = []


def relax(function: MachineFunction, context: Context) -> None:
    relaxer = _Relaxer(function, context)
    while relaxer.round():
        pass
