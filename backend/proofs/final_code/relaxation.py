"""Compare a function after `relax` with the one that was laid out.

The new code gets addresses and is followed wherever its `does` leads: through skips, jumps by
register, landing pads and around pools, until it comes to one of the old blocks. That must be the
one to which the old branches go on the same values.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineInstr
from backend.proofs.final_code.lockstep import Lockstep, same_instruction
from backend.proofs.final_code.machine import Packet, cell_shifts, is_beyond, packets_of
from isa.expr import ops
from isa.model import Immediate, Register
from isa.model.legality import size_of

_BRANCH_TRIALS: Final = 24  # enough to take each way, and to tell `<` from `<=`
_LONGEST_DETOUR: Final = 10_000  # packets in a row that are not the old code's
_STACK_ROOM: Final = 256  # cells at the top of the address space, on either side of its pointer


class RelaxationCheck(Lockstep):
    def run(self) -> None:
        self.stack = ops.mask(self.target.word) + 1 - _STACK_ROOM
        if self._lay_out() < self.stack - _STACK_ROOM:
            blocks = self.before.blocks
            self.old_next = dict(zip(blocks, blocks[1:], strict=False))
            self.old_starts = {self.program.labels.get(block): block for block in blocks}
            if None in self.old_starts:
                raise self.fault("a block is lost")
            for block in blocks:
                if not block.is_data():
                    self.enqueue(block)
            self.solve()

    def _lay_out(self) -> int:
        """Gives the end. A gap follows each block, so that an empty one has its own address."""
        program, word, cells = self.program, self.target.word, self.target.code_cells
        align = max(self.target.cells(word), self.target.code_align)
        self.code: dict[int, tuple[Packet, int]] = {}  # with the address after it
        self.gaps: dict[int, int] = {}  # from a block's end to the start of the next
        address = align
        for block in self.function.blocks:
            program.labels[block] = address
            for packet in packets_of(block.instrs):
                size = sum(
                    align if i.desc.index < 0 else cells(size_of(i.desc, i.ops)) for i in packet
                )
                self.code[address] = (packet, address + max(size, 1))
                address += max(size, 1)
            self.gaps[address] = address // align * align + align
            address = self.gaps[address]
        for start, (packet, _) in self.code.items():
            if packet[0].desc.index == mir.WORD:
                value = program.number(packet[0].immediate(0))
                for at, shift in enumerate(cell_shifts(self.target, word), start):
                    program.pools[at] = value >> shift & ops.mask(self.target.mem.unit)
        return address

    def visit(self) -> None:
        block, macros = self.block, self.target_info.macros
        self.old.write(self.abi.stack, self.stack)
        self.new.write(self.abi.stack, self.stack)
        self.at = self.program.labels[block]
        self.loaded: list[Register] = []  # from pools, by the old code but not yet by the new
        packets = packets_of(self.before.instrs[block])
        for position, packet in enumerate(packets):
            if any(instr.destination() is not None for instr in packet):
                self._branch(packets[position:])
                return
            macro = macros.get(packet[0].desc.name)
            is_macro = macro is not None and macro.desc is packet[0].desc
            if is_macro and not packet[0].desc.jumps:
                self.old.execute(packet)
                self.loaded += packet[0].defs()
                continue
            found = self._advance(packet[0])
            if is_macro:
                self._call_by_jump(packet[0], found)
            elif len(found) != len(packet) or not all(map(same_instruction, packet, found)):
                raise self.fault(f"the operands of '{packet[0].desc.name}' change")
            self.loaded = []
            if any(instr.flags & mir.RETURN and instr.is_terminator() for instr in packet):
                self.agree(packet[0], [one for instr in packet for one in instr.uses()])
                return
            self.meet(packet)
        succs = self.before.succs[block]
        if packets and any(instr.is_terminator() for instr in packets[-1]):
            for succ in succs:
                self.reach(succ)
        elif succs:
            self._arrive(self.program.labels[succs[-1]])

    def _step(self) -> None:
        """Take the new code one packet on."""
        if self.at in self.gaps:
            self.at = self.gaps[self.at]
            return
        packet, self.new.next = self.code[self.at]
        if packet[0].desc.index < 0:
            what = "a literal pool" if packet[0].desc.index == mir.WORD else "inline assembly"
            raise self.fault(f"control runs into {what}")
        self.new.address = self.at
        after = self.code.get(self.new.next)
        self.new.following = 0 if after is None else after[1] - self.new.next
        self.at = self.execute_new(packet)

    def _has_left(self) -> bool:
        return self.at in self.old_starts or not (self.at in self.code or self.at in self.gaps)

    def _advance(self, wanted: MachineInstr) -> Packet:
        """Take the new code up to a meeting point, and past it without running it."""
        for _ in range(_LONGEST_DETOUR):
            packet, after = self.code.get(self.at, ([], 0))
            if packet and packet[0] is self.before.originals[wanted]:
                self.at = after
                self._compare_stores()
                return packet
            self._step()
            if self._has_left():
                break
        raise self.fault(f"control does not come to '{wanted.desc.name}'")

    def _call_by_jump(self, call: MachineInstr, jump: Packet) -> None:
        """The jump must go where the call does, with the address that follows it in the link."""
        old, new, link = self.old.copy(), self.new.copy(), self.abi.link
        old.next = new.next = self.gaps.get(self.at, self.at)
        if old.execute([call]) != new.execute(jump):
            raise self.fault(f"'{call.desc.name}' goes to a wrong place")
        if link is not None and old.read(link) != new.read(link):
            raise self.fault(f"'{call.desc.name}' leaves a wrong return address")

    def _compare_stores(self) -> None:
        if self.old.stored or self.new.stored:
            if not all(is_beyond(self.abi, at, self.stack) for at in self.own_stores()):
                raise self.fault("a store overwrites the frame")

    def _arrive(self, wanted: int) -> None:
        """Take the new code to where the old has gone."""
        for _ in range(_LONGEST_DETOUR):
            self._step()
            if self._has_left():
                break
        if self.at != wanted:
            raise self.fault("control goes to a wrong place")
        if self.old.read(self.abi.stack) != self.new.read(self.abi.stack):
            raise self.fault("the stack pointer is changed on the way to a successor")
        self._compare_stores()
        if wanted in self.old_starts:
            self.reach(self.old_starts[wanted])

    def _branch(self, packets: list[Packet]) -> None:
        """Try the branches that end a block on values at which comparisons turn."""
        instrs = [instr for packet in packets for instr in packet]
        following = self.old_next.get(self.block)
        if self._is_untouched(following):
            for packet in packets:
                self.meet(packet)
            for succ in self.before.succs[self.block]:
                self.reach(succ)
            return
        inputs = list(dict.fromkeys(one for instr in instrs for one in instr.uses()))
        numbers = [v.value for instr in instrs for v in instr.ops if isinstance(v, Immediate)]
        old, new, start = self.old, self.new, self.at
        for trial in range(_BRANCH_TRIALS if inputs else 1):
            self.old, self.new, self.at = old.copy(), new.copy(), start
            for register in inputs:
                if register is not self.abi.stack and register not in self.loaded:
                    noise = self.random.getrandbits(register.bits)
                    value = self.random.choice([0, 1, -1, *numbers]) if trial % 2 else noise
                    difference = old.read(register) ^ new.read(register)
                    self.old.write(register, value)
                    self.new.write(register, value ^ difference)
            wanted = self._take(packets, following)
            if wanted is not None:
                self._arrive(wanted)

    def _is_untouched(self, following: MachineBlock | None) -> bool:
        end = self.at
        while end in self.code:
            end = self.code[end][1]
        runs_on = following is None or self.gaps[end] == self.program.labels[following]
        return runs_on and not self.before.has_changed(self.block)

    def _take(self, packets: list[Packet], following: MachineBlock | None) -> int | None:
        """Where the old code goes, if that can be told."""
        self.old.address = self.old.next = ops.mask(self.target.word)  # no label's
        for packet in packets:
            if any(i.desc.index < 0 or not i.desc.described or i.flags & mir.CALL for i in packet):
                return None
            to = self.old.execute(packet)
            if to != self.old.next:
                known = any(instr.destination() is not None for instr in packet)
                return to if known else None
        return None if following is None else self.program.labels[following]
