"""A function's blocks as packets, with what is live between them and how far branches may go.

Requires physical registers and the final order of blocks. The items of a block's packets, taken in
order, are always a correct sequential program. No block ever gains a packet, so a distance that was
bounded once stays bounded.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.packets.branches import compare_branches
from backend.codegen.packets.rewrites import selects_as_moves, steps_first
from backend.mir import JumpTable, Label, MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import Liveness
from backend.target.context import Context
from backend.target.packets.items import Item, Surveyor
from backend.target.packets.listing import MAX_RUN, schedule
from backend.target.packets.packet import Packet
from backend.text.inline_asm import asm_size
from isa.model import Register
from isa.model.packets import arrange

_ALL: Final = -1  # a mask of registers


class Packed:
    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.packets: list[Packet] = []
        self.live_in = 0
        self.start = 0  # in packets, as is `end`; it lies between the two
        self.end = 0
        self.before: Packed | None = None
        self.following: Packed | None = None

    def items(self) -> list[Item]:
        return [item for packet in self.packets for item in packet.items]


def is_opaque(instr: MachineInstr) -> bool:
    """Whether an instruction keeps its place, and a packet to itself."""
    desc = instr.desc
    if desc.issue is None or desc.issue.alone or desc.side_effects or desc.reads_pc:
        return True
    return bool(desc.new) or (bool(instr.extra_defs) and not desc.jumps)


def ends_run(packet: Packet) -> bool:
    last = packet.items[-1].instr
    return is_opaque(last) or (last.desc.jumps and not last.is_terminator())


class Packer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.surveyor = Surveyor(function, context)
        self.liveness = Liveness(function, context.target_info.abi)
        self.packet_bytes = len(self.surveyor.rules.slots) * self.surveyor.rules.word_bytes
        self.blocks = {id(block): Packed(block) for block in function.blocks}
        self.first = self.of(function.blocks[0])
        # Nothing moves across a jump through a table, so what is live past one never changes.
        self._past_tables: dict[JumpTable, int] = {}
        previous: Packed | None = None
        for block in function.blocks:
            packed = self.of(block)
            packed.live_in, packed.before = self.liveness.live_in[block.index], previous
            if previous is not None:
                previous.following = packed
            previous = packed

    def of(self, block: MachineBlock) -> Packed:
        return self.blocks[id(block)]

    def in_order(self) -> list[Packed]:
        found = [self.first]
        while (following := found[-1].following) is not None:
            found.append(following)
        return found

    def live_out(self, block: MachineBlock) -> int:
        if block.table is not None and block.table in self._past_tables:
            return self._past_tables[block.table]
        live = self.liveness.always if block.succs else self.liveness.live_out(block)
        for succ in block.succs:
            live |= self.of(succ).live_in
        if block.table is not None:
            self._past_tables[block.table] = live
        return live

    def live_before(self, items: list[Item], live: int) -> int:
        for position in range(len(items) - 1, -1, -1):
            live = self.liveness.before(items[position].instr, live)
        return live

    def _measure(self, packed_yet: bool) -> None:
        count = 0
        for packed in self.in_order():
            packed.start = count
            count += len(packed.packets) if packed_yet else len(packed.block.instrs)
            for instr in packed.block.instrs:
                if instr.desc.index == mir.ASM:
                    count += asm_size(instr, self.context) // self.packet_bytes
            packed.end = count

    def words_to_reach(self, instr: MachineInstr, source: Packed) -> int:
        """How many words a branch may come to need, or 0 if none of its forms is sure to reach."""
        for operand in instr.desc.operands:
            value = instr.ops[operand.index]
            if isinstance(value, Label):
                to = self.of(value.block)
                distance = max(to.end - source.start, source.end - to.start) * self.packet_bytes
                for kind in operand.kinds:
                    if (
                        kind.symbolic
                        or kind.low <= -distance - kind.bias <= distance - kind.bias <= kind.high
                    ):
                        return 1 + kind.extra_bytes // self.surveyor.rules.word_bytes
                return 0
        return self.surveyor.words(instr)

    def item(self, instr: MachineInstr, home: Packed) -> Item:
        item = self.surveyor.item(instr)
        if instr.desc.jumps:
            item.words = max(item.words, self.words_to_reach(instr, home))
        return item

    def pack_all(self) -> None:
        self._measure(False)
        for packed in self.in_order():
            packed.packets = self.pack(packed.block.instrs, packed)
        self._measure(True)

    def pack(self, instrs: list[MachineInstr], home: Packed) -> list[Packet]:
        """The packets of a whole block."""
        packets: list[Packet] = []
        run: list[Item] = []
        for instr in instrs:
            item = self.item(instr, home)
            if is_opaque(instr):
                packets += self.pack_run(run, home, _ALL)
                packets.append(Packet(self.surveyor))
                packets[-1].note(item, instr)
                run = []
                continue
            run.append(item)
            if (instr.desc.jumps or len(run) >= MAX_RUN) and not instr.is_terminator():
                packets += self.pack_run(run, home, _ALL)
                run = []
        return packets + self.pack_run(run, home, self.live_out(home.block))

    def pack_run(self, items: list[Item], home: Packed, live_out: int) -> list[Packet]:
        """The packets of instructions of which only the last ones transfer control."""
        surveyor = self.surveyor
        items = selects_as_moves(surveyor, items, 1) or items
        best = self.fused(schedule(surveyor, items), home, live_out)
        for attempt in range(2):
            if len(best) < 2:
                break
            other: list[Item] | None = None
            if attempt == 0 and not self.context.prefer_size:
                other = selects_as_moves(surveyor, items, 2)
            elif attempt == 1 and items[-1].instr.is_terminator():
                other = steps_first(surveyor, items)
            if other is not None:
                packets = self.fused(schedule(surveyor, other), home, live_out)
                if len(packets) < len(best):
                    items, best = other, packets
        return best

    def fused(self, packets: list[Packet], home: Packed, live_out: int) -> list[Packet]:
        """With a last packet of only a comparison and a branch joined to the one before."""
        if len(packets) < 2 or len(packets[-1].items) != 2 or ends_run(packets[-2]):
            return packets
        surveyor, before = self.surveyor, packets[-2]
        compare, branch = packets[-1].items
        if compare.writes & live_out or not branch.instr.desc.jumps or before.is_full():
            return packets
        for twin in compare_branches(surveyor, compare, branch):
            words, position = self.words_to_reach(twin, home), twin.desc.new[0]
            producer = before.writer(twin.register(position))
            if producer < 0 or not words or before.words + words > len(surveyor.rules.slots):
                continue
            old: list[Register] = twin.uses()
            old.remove(twin.register(position))
            if any([surveyor.mask(register) & before.writes for register in old]):
                continue
            descs = [instr.desc for instr in [*before.instrs, twin]]
            if arrange(surveyor.rules, descs, [*before.after, producer]) is not None:
                whole = Packet(surveyor)
                whole.items, whole.instrs = before.items + packets[-1].items, [*before.instrs, twin]
                return [*packets[:-2], whole]
        return packets

    def finish(self) -> None:
        """Write the packets back, without the jumps that now lead to the next block."""
        order, instr_info = self.in_order(), self.context.instr_info
        self.function.blocks = [packed.block for packed in order]
        for index, packed in enumerate(order):
            block, following = packed.block, packed.following
            block.index, block.instrs = index, []
            for packet in packed.packets:
                for position, instr in enumerate(packet.instrs):
                    instr.flags |= mir.JOINED if position else 0
                    block.instrs.append(instr)
            if following is not None and block.instrs and instr_info.is_jump(block.instrs[-1]):
                if block.instrs[-1].destination() is following.block:
                    block.instrs.pop()
            self.context.count("packets.packets", len(packed.packets))
