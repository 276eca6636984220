"""Compare a function after `frame` with the allocated one.

The old code runs as if its frame were always in place. Where the slots are is taken from the pass,
as a claim: the places must be apart and aligned, and the new code must use just those. Saved
registers are for `convention` to follow; here they must only keep clear of the slots.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.mir import MachineBlock, MachineInstr
from backend.proofs.final_code.lockstep import Lockstep, names_slot, same_instruction
from backend.proofs.final_code.machine import WrongCode, is_beyond
from isa.expr import ops
from isa.model import Immediate

_EXPANDED: Final = (
    mir.COPY,
    mir.UNDEF,
    mir.CONST,
    mir.ADDRESS,
    mir.PART,
    mir.GATHER,
    mir.SPILL,
    mir.RELOAD,
)
_ALLOCATED: Final = 256  # cells that stand for whatever the body has taken from the stack


class FrameCheck(Lockstep):
    def run(self) -> None:
        abi, function = self.abi, self.function
        self.caller = (1 << self.target.word - 1) - abi.bias  # its stack pointer
        self.entry = self.caller + abi.stack_growth(abi.pushed_by_call)
        self.body = self.entry + abi.stack_growth(function.frame_size)
        self.frame = self.target_info.frame if function.dynamic_stack else None
        self.exempt |= set() if self.frame is None else {self.frame.index}
        self.undefined: set[int] = set()  # units, since the last meeting point
        self.stored_undefined = False
        self._place_slots()
        # At each block's start: the old stack pointer, the new one, and the frame pointer.
        self.pointers = {self.block: (self.body, self.entry, 0)}
        self.enqueue(self.block)
        self.solve()

    def _place_slots(self) -> None:
        abi, slots = self.abi, self.before.slots
        values = [value for instr in self.before.originals for value in instr.ops]
        used = {value.slot for value in values if isinstance(value, Immediate)}
        self.outgoing = max([s.size for s in slots if s.kind == ir.OUTGOING], default=0)
        start = self.body + abi.stack_offset(0, self.outgoing)
        self.extents = [(start, start + self.outgoing, "the outgoing arguments")]
        locals_, self.starts = [], {}
        for index, slot in enumerate(slots):
            if slot.kind == ir.INCOMING:
                self.starts[index] = self.caller + abi.bias + slot.offset
            elif slot.kind == ir.LOCAL:
                self.starts[index] = self.body + self.function.slot_offsets[index]
            if index in used and index in self.starts and slot.size:
                start, name = self.starts[index], f"%stack.{index}"
                self.extents.append((start, start + slot.size, name))
                if slot.kind == ir.LOCAL:
                    locals_.append(name)
                    if start % min(slot.align, abi.stack_align):
                        raise WrongCode(f"{name} is not aligned")
                    if not (self._in_frame(start) and self._in_frame(start + slot.size - 1)):
                        raise WrongCode(f"{name} is outside the frame")
        self.extents = sorted(extent for extent in self.extents if extent[0] < extent[1])
        for (_, end, first), (start, _, second) in zip(
            self.extents, self.extents[1:], strict=False
        ):
            if start < end and (first in locals_ or second in locals_):
                raise WrongCode(f"{first} overlaps {second}")

    def _in_frame(self, address: int) -> bool:
        return self._is_ours(address) and not is_beyond(self.abi, address, self.body)

    def _is_ours(self, address: int) -> bool:
        return is_beyond(self.abi, address, self.entry)

    def _slot_offset(self, value: Immediate) -> int:
        """From the old code's stack pointer."""
        slot = self.before.slots[value.slot]
        if slot.kind == ir.OUTGOING:
            return self.abi.bias + value.value
        if slot.kind == ir.DYNAMIC:
            room = -(-self.outgoing // self.abi.stack_align) * self.abi.stack_align
            return self.abi.stack_offset(room, 0) + value.value
        return self.starts[value.slot] + value.value - self.old.read(self.abi.stack)

    def visit(self) -> None:
        block, stack = self.block, self.abi.stack
        self.settled, new_stack, frame = self.pointers[block]  # the old one, when last compared
        self.old.write(stack, self.settled)
        self.new.write(stack, new_stack)
        if self.frame is not None:
            self.new.write(self.frame, frame)
        self.old.slot_offset = self._slot_offset
        self.stray = False  # the old code reaches outside its slots, so memory proves nothing
        if self._run(self.before.instrs[block], block.instrs):
            return
        succs = self.before.succs[block]
        if len(succs) != len(block.succs):
            raise self.fault("the number of successors changes")
        old, new = self.old, self.new
        for wanted, succ in zip(succs, block.succs, strict=True):
            if succ is wanted:
                self.old, self.new = old, new
                self._reach(wanted)
                continue
            self.old, self.new = old.copy(), new.copy()
            if succ in self.before.succs or succ.succs not in ([], [wanted]):
                raise self.fault("a successor changes")
            if not self._run([] if succ.succs else self.before.instrs[wanted], succ.instrs):
                self._reach(wanted)

    def _reach(self, block: MachineBlock) -> None:
        old, new = self.old.read(self.abi.stack), self.new.read(self.abi.stack)
        if new == self.entry and self.frame is not None:
            old = self.body  # the epilogue has freed what the body took
        frame = 0 if self.frame is None else self.new.read(self.frame)
        first = self.pointers.setdefault(block, (old, new, frame))
        if first[1] - first[0] != new - old:
            raise self.fault("the stack pointer differs between the paths into a successor")
        if old == new and first[2] != frame:
            raise self.fault("the frame pointer differs between the paths into a successor")
        self.reach(block)

    def _run(self, old: list[MachineInstr], new: list[MachineInstr]) -> bool:
        """Whether it ends in a return."""
        position = 0
        for instr in old:
            if instr.flags & mir.RETURN and instr is old[-1]:
                self._return(instr, new[position:])
                return True
            if instr.desc.index in _EXPANDED or names_slot(instr):
                self._execute_old(instr)
            else:
                try:
                    kept = new.index(self.before.originals[instr], position)
                except ValueError:
                    raise self.fault(f"'{instr.desc.name}' is lost") from None
                if not same_instruction(instr, new[kept]) and instr.destination() is None:
                    raise self.fault(f"the operands of '{instr.desc.name}' change")
                self._catch_up(new[position:kept])
                position = kept + 1
                self.meet([instr])
        self._catch_up(new[position:])
        return False

    def _return(self, instr: MachineInstr, rest: list[MachineInstr]) -> None:
        if not rest or not rest[-1].flags & mir.RETURN:
            raise self.fault("a return is lost")
        self._catch_up(rest[:-1])
        restored = [*self.abi.preserved, self.abi.link, self.abi.stack]
        self.agree(instr, [one for one in instr.extra_uses if one not in restored])
        self.keep_reserved()

    def _execute_old(self, instr: MachineInstr) -> None:
        self.old.touched = []
        if instr.desc.index >= 0:
            self.old.execute([instr])
        elif instr.desc.index != mir.UNDEF:
            self._pseudo(instr)
        self._follow_undefined(instr)
        stack = self.old.read(self.abi.stack)
        self.stray |= any(is_beyond(self.abi, address, stack) for address in self.old.touched)

    def _follow_undefined(self, instr: MachineInstr) -> None:
        """What is made of an UNDEF is as good as whatever the new code has in its place."""
        undefined = self.undefined
        tainted = bool(undefined) and any(undefined.intersection(r.units) for r in instr.uses())
        written = [unit for register in instr.defs() for unit in register.units]
        if tainted or instr.desc.index == mir.UNDEF or self.stored_undefined:
            undefined.update(written)
            self.stored_undefined |= instr.desc.stores
        else:
            undefined.difference_update(written)

    def _pseudo(self, instr: MachineInstr) -> None:
        old, kind, first = self.old, instr.desc.index, instr.register(0)
        if kind == mir.COPY:
            value = old.read(instr.register(1))
        elif kind == mir.CONST:
            value = self.program.number(instr.immediate(1))
        elif kind == mir.PART:
            value = old.read(instr.register(1).parts[instr.immediate(2).value])
        elif kind == mir.GATHER:
            value = sum(old.read(part) << n * part.bits for n, part in enumerate(instr.uses()))
        else:
            value = old.read(self.abi.stack) + self._slot_offset(instr.immediate(1))
            value &= ops.mask(self.target.word)
            if kind == mir.SPILL:
                old.store(value, first.bits, old.read(first))
                return
            if kind == mir.RELOAD:
                value = old.load(value, first.bits)
        old.write(first, value)

    def _catch_up(self, instrs: list[MachineInstr]) -> None:
        """Run the new code as far as the old has got, and compare their stores."""
        abi, old, new = self.abi, self.old, self.new
        moved = old.read(abi.stack) != self.settled
        for instr in instrs:
            if instr.desc.index < 0 or instr.desc.jumps:
                raise self.fault(f"'{instr.desc.name}' is out of place")
            new.touched, earlier = [], new.read(abi.stack)
            self.execute_new([instr])
            now = new.read(abi.stack)
            free = [at for at in new.touched if is_beyond(abi, at, now)]
            if any(is_beyond(abi, at, earlier) for at in free) and not (moved or self.stray):
                raise self.fault(f"'{instr.desc.name}' reaches beyond the stack pointer")
            for at in new.stored - old.stored if now != earlier else ():
                if is_beyond(abi, at, now):  # it was borrowed, and is given back
                    new.stored.remove(at)
                    new.memory[at] = old.cell(at)
        for unit in self.undefined - self.exempt:
            old.units[unit] = new.units[unit]
        if moved:  # to a random place, which may be within the frame
            self.settled = self.body + abi.stack_growth(self.outgoing + _ALLOCATED)
            new.write(abi.stack, new.read(abi.stack) - old.read(abi.stack) + self.settled)
            old.write(abi.stack, self.settled)
        if self.stored_undefined:
            old.memory, old.stored, new.memory, new.stored = {}, set(), {}, set()
        elif old.stored or new.stored:
            own = self.own_stores()
            for address in () if moved else own:
                if not self._is_ours(address):
                    raise self.fault("a store reaches the caller's frame")
                for start, end, name in self.extents:
                    if start <= address < end:
                        raise self.fault(f"a store overwrites {name}")
        self.undefined, self.stored_undefined = set(), False
