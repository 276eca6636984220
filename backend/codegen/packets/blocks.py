"""A function's blocks as packets, with what is live between them and how far branches may go.

Requires physical registers and the final order of blocks. The nodes of a block's packets, taken in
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
from backend.target.packets.graph import MAX_RUN
from backend.target.packets.list_scheduling import schedule
from backend.target.packets.nodes import DependenceNode, NodeBuilder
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

    def nodes(self) -> list[DependenceNode]:
        return [node for packet in self.packets for node in packet.nodes]


def is_opaque(instr: MachineInstr) -> bool:
    """Whether an instruction keeps its place, and a packet to itself."""
    desc = instr.desc
    if desc.issue is None or desc.issue.alone or desc.side_effects or desc.reads_pc:
        return True
    return bool(desc.new) or (bool(instr.extra_defs) and not desc.jumps)


def ends_run(packet: Packet) -> bool:
    last = packet.nodes[-1].instr
    return is_opaque(last) or (last.desc.jumps and not last.is_terminator())


class Packer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = NodeBuilder(function, context)
        self.liveness = Liveness(function, context.target_info.abi)
        self.packet_bytes = len(self.builder.rules.slots) * self.builder.rules.word_bytes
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

    def live_before(self, nodes: list[DependenceNode], live: int) -> int:
        for node in reversed(nodes):
            live = self.liveness.before(node.instr, live)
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
                        return 1 + kind.extra_bytes // self.builder.rules.word_bytes
                return 0
        return self.builder.words(instr)

    def node(self, instr: MachineInstr, home: Packed) -> DependenceNode:
        node = self.builder.node(instr)
        if instr.desc.jumps:
            node.words = max(node.words, self.words_to_reach(instr, home))
        return node

    def pack_all(self) -> None:
        self._measure(False)
        for packed in self.in_order():
            packed.packets = self.pack(packed.block.instrs, packed)
        self._measure(True)

    def pack(self, instrs: list[MachineInstr], home: Packed) -> list[Packet]:
        """The packets of a whole block."""
        packets: list[Packet] = []
        run: list[DependenceNode] = []
        for instr in instrs:
            node = self.node(instr, home)
            if is_opaque(instr):
                packets += self.pack_run(run, home, _ALL)
                packets.append(Packet(self.builder))
                packets[-1].note(node, instr)
                run = []
                continue
            run.append(node)
            if (instr.desc.jumps or len(run) >= MAX_RUN) and not instr.is_terminator():
                packets += self.pack_run(run, home, _ALL)
                run = []
        return packets + self.pack_run(run, home, self.live_out(home.block))

    def pack_run(self, nodes: list[DependenceNode], home: Packed, live_out: int) -> list[Packet]:
        """The packets of instructions of which only the last ones transfer control."""
        builder = self.builder
        nodes = selects_as_moves(builder, nodes, 1) or nodes
        best = self.fused(schedule(builder, nodes), home, live_out)
        for attempt in range(2):
            if len(best) < 2:
                break
            other: list[DependenceNode] | None = None
            if attempt == 0 and not self.context.prefer_size:
                other = selects_as_moves(builder, nodes, 2)
            elif attempt == 1 and nodes[-1].instr.is_terminator():
                other = steps_first(builder, nodes)
            if other is not None:
                packets = self.fused(schedule(builder, other), home, live_out)
                if len(packets) < len(best):
                    nodes, best = other, packets
        return best

    def fused(self, packets: list[Packet], home: Packed, live_out: int) -> list[Packet]:
        """With a last packet of only a comparison and a branch joined to the one before."""
        if len(packets) < 2 or len(packets[-1].nodes) != 2 or ends_run(packets[-2]):
            return packets
        builder, before = self.builder, packets[-2]
        compare, branch = packets[-1].nodes
        if compare.writes & live_out or not branch.instr.desc.jumps or before.is_full():
            return packets
        for variant in compare_branches(builder, compare, branch):
            words, position = self.words_to_reach(variant, home), variant.desc.new[0]
            producer = before.writer(variant.register(position))
            if producer < 0 or not words or before.words + words > len(builder.rules.slots):
                continue
            old: list[Register] = variant.uses()
            old.remove(variant.register(position))
            if any(builder.mask(register) & before.writes for register in old):
                continue
            descs = [instr.desc for instr in [*before.instrs, variant]]
            if arrange(builder.rules, descs, [*before.after, producer]) is not None:
                whole = Packet(builder)
                whole.nodes, whole.instrs = (
                    before.nodes + packets[-1].nodes,
                    [*before.instrs, variant],
                )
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
