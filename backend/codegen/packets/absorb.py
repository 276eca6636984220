"""Fill the last packets of a block with the first packet of a successor.

The edge then leads past that packet, and saves it every time that it is taken. An instruction
crosses a branch speculatively, in a fresh register if need be, or else under the branch's
predicate. Along a loop's back edge this overlaps the iterations; where it empties a block, it
removes a jump or a branch, or pairs two branches. No path ever gets longer.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.packets.blocks import Packed, Packer, ends_run, is_opaque
from backend.ir.memory_order import BARRIER, READ
from backend.mir import MachineBlock, MachineInstr, cfg
from backend.mir.dependence import independent
from backend.target.lemmas import holds
from backend.target.packets.nodes import DependenceNode
from backend.target.packets.packet import Packet, build_variant, packet_of
from backend.target.register_file import register_file
from isa.model import Register

_WINDOW: Final = 4  # packets at a block's end that are scheduled again
_MOST_PACKETS: Final = 4  # absorbed along one edge
_COPYING: Final = 1.5  # the least frequency of an edge for which code is duplicated
_LONGEST_WEB: Final = 8  # packets through which a result is renamed
_LEAST_FLOW: Final = 1e-30  # keeps a division from being by zero


class Absorber:
    def __init__(self, packer: Packer) -> None:
        self.packer = packer
        self.builder = packer.builder
        self.context = packer.context
        self.instr_info = packer.context.instr_info
        self.flows: dict[tuple[int, int], float] = {}  # by the identities of an edge's blocks
        self.ends: dict[int, Packed] = {}  # by that of a block that was split: its second part
        self.spare_edges = cfg.spare_table_edges(packer.function)

    def run(self) -> None:
        packer = self.packer
        for packed in packer.in_order():
            block = packed.block
            for position, succ in enumerate(block.succs):
                self.flows[id(block), id(succ)] = block.frequency * block.odds[position]
        for _ in range(_MOST_PACKETS):
            edges = [
                (self.flows[id(packed.block), id(succ)], number, position, packed)
                for number, packed in enumerate(packer.in_order())
                for position, succ in enumerate(packed.block.succs)
                if packed.block.table is None
            ]
            self.ends, changed = {}, False
            for flow, _, position, packed in sorted(
                edges, key=lambda edge: (-edge[0], edge[1], edge[2])
            ):
                while id(packed) in self.ends:
                    packed = self.ends[id(packed)]
                if position < len(packed.block.succs):
                    if self._absorb(packed, packer.of(packed.block.succs[position]), flow):
                        self.context.count("packets.absorbed")
                        changed = True
            if not changed:
                break

    def _absorb(self, home: Packed, succ: Packed, flow: float) -> bool:
        packer, block = self.packer, home.block
        only = len(succ.block.preds) == 1 and succ is not packer.first and not succ.block.name
        if block.table is not None or not succ.packets or succ.block is packer.function.open_end:
            return False
        jumps_only = bool(home.packets) and self.instr_info.is_jump(home.packets[-1].nodes[0].instr)
        hot = flow >= _COPYING or (jumps_only and block.loop_depth > 0)
        if not only and (not hot or self.context.prefer_size):
            return False
        if home is succ and len(home.packets) < 2:
            return False
        if only and len(block.succs) == 1 and home.following is succ:
            self._join(home, succ)
            return True
        if is_opaque(succ.packets[0].nodes[-1].instr):
            return False
        self._thin(succ)
        others = packer.liveness.always
        for other in block.succs:
            others |= packer.of(other).live_in if other is not succ.block else 0
        packets = self._renamed(home, succ, others)
        return self._attempt(home, succ, packets, others, only) or (
            packets is not succ.packets and self._attempt(home, succ, succ.packets, others, only)
        )

    def _join(self, home: Packed, succ: Packed) -> None:
        nodes = [it for it in home.nodes() if not self.instr_info.is_jump(it.instr)] + succ.nodes()
        packets = home.packets + succ.packets
        home.end = succ.end
        self._leave(home.block, succ.block, succ.block.succs)
        self._remove(succ)
        self.ends[id(succ)] = home
        home.block.table = succ.block.table
        home.packets = self.packer.pack([node.instr for node in nodes], home)
        if len(home.packets) > len(packets):
            if len(nodes) == sum(len(packet.nodes) for packet in packets):
                home.packets = packets

    def _thin(self, packed: Packed) -> None:
        """Move what can wait out of a block's first packet, into the room of later ones."""
        packets, builder = packed.packets, self.builder
        end = 1
        while end < min(len(packets), 2 * _WINDOW) and not ends_run(packets[end - 1]):
            if is_opaque(packets[end].nodes[-1].instr) or packets[end].is_fused():
                break
            end += 1
        builder.locate([node for packet in packets[:end] for node in packet.nodes])
        for node in packets[0].nodes[::-1] if end > 1 else []:
            nodes = packets[0].nodes
            position = nodes.index(node)
            if len(nodes) == 1 or not all(independent(node, it) for it in nodes[position + 1 :]):
                continue
            for number in range(1, end):
                fuller = packet_of(builder, [node, *packets[number].nodes])
                thinner = fuller and packet_of(builder, nodes[:position] + nodes[position + 1 :])
                if fuller is not None and thinner is not None:
                    packets[0], packets[number] = thinner, fuller
                    break
                if not all(independent(node, other) for other in packets[number].nodes):
                    break

    def _renamed(self, home: Packed, succ: Packed, others: int) -> list[Packet]:
        """A block's packets, with fresh registers for the first results that are in the way."""
        packer, builder = self.packer, self.builder
        busy = others
        for packet in home.packets[-1:]:
            for node in packet.nodes:
                busy |= node.writes | node.reads
        rows = [packet.nodes for packet in succ.packets[:_LONGEST_WEB]]
        first, changed = len(rows[0]), False
        if not any(node.writes & busy for node in rows[0]):
            return succ.packets
        nodes = [node for row in rows for node in row]
        rest = [node for packet in succ.packets[_LONGEST_WEB:] for node in packet.nodes]
        live_out = packer.live_out(succ.block)
        after = packer.live_before(rest, live_out)
        taken = busy | succ.live_in | after
        for node in nodes:
            taken |= node.reads | node.writes | node.late_reads
        for position in range(first):
            if nodes[position].writes & busy:
                fresh = self._rename(nodes, position, after, taken, succ)
                taken, changed = taken | fresh, changed or fresh != 0
        if not changed:
            return succ.packets
        builder.locate(nodes)
        packets: list[Packet] = []
        for number, row in enumerate(rows):
            own, nodes = nodes[: len(row)], nodes[len(row) :]
            remade: Packet | None
            if succ.packets[number].is_fused():
                parts = [packet_of(builder, own[:-2]), packet_of(builder, own[-2:])]
                again = packer.fused([part for part in parts if part is not None], succ, live_out)
                remade = again[0] if len(again) == 1 and None not in parts else None
            elif all(a is b for a, b in zip(own, row, strict=True)):
                remade = succ.packets[number]
            else:
                remade = packet_of(builder, own)
            if remade is None:
                return succ.packets
            packets.append(remade)
        return packets + succ.packets[_LONGEST_WEB:]

    def _rename(
        self, nodes: list[DependenceNode], start: int, after: int, taken: int, home: Packed
    ) -> int:
        """Give a result and its readers a register that is not taken, and return its mask."""
        instr = nodes[start].instr
        if len(instr.desc.defs) != 1 or instr.desc.tied or instr.desc.writes:
            return 0
        old, mask = instr.register(instr.desc.defs[0]), nodes[start].writes
        places: list[tuple[int, int]] = [(start, instr.desc.defs[0])]
        live = mask & self.packer.liveness.always == 0
        if not live:
            return 0
        for number in range(start + 1, len(nodes)):
            node, desc = nodes[number], nodes[number].instr.desc
            if desc.jumps and not node.instr.is_terminator() or is_opaque(node.instr):
                after = self.packer.live_before(nodes[number:], after)
                break
            if node.instr.flags & mir.RETURN and self.packer.liveness.read(node.instr) & mask:
                return 0
            if (node.reads | node.writes) & mask:
                if any(self.builder.mask(r) & mask for r in desc.reads + desc.writes):
                    return 0
                for position, value in enumerate(node.instr.ops):
                    if isinstance(value, Register) and self.builder.mask(value) & mask:
                        if position in desc.defs and position not in desc.tied:
                            live = live and self.builder.mask(value) & mask != mask
                            if live:
                                return 0
                        elif value is not old:
                            return 0
                        else:
                            places.append((number, position))
                if not live:
                    break
        if live and after & mask:
            return 0
        registers = instr.desc.operands[instr.desc.defs[0]].classes[0]
        file = register_file(self.instr_info, self.packer.function.dynamic_stack)
        for index in file.classes[registers.index].order:
            new = self.context.target.registers[index]
            if not self.builder.mask(new) & taken and all(
                _takes(nodes[number].instr, position, new) for number, position in places
            ):
                for number, position in places:
                    variant = nodes[number].instr.copy()
                    variant.ops[position] = new
                    nodes[number] = self.packer.node(variant, home)
                return self.builder.mask(new)
        return 0

    def _crossed(
        self, node: DependenceNode, branches: list[DependenceNode], succ: MachineBlock, others: int
    ) -> MachineInstr | None:
        """An instruction in a form that may run before some branches."""
        instr, first = node.instr, branches[0]
        if node.order == BARRIER or any(node.writes & branch.reads for branch in branches):
            return None
        if not node.writes & others and (instr.is_pure() or self._cannot_fault(node)):
            return instr.copy()
        taken = first.instr.destination() is succ
        if first.info.predicate < 0 or (len(branches) > 1 and not taken):
            return None
        values = [*instr.ops[: len(instr.desc.operands)], first.instr.ops[first.info.predicate]]
        for step in node.info.with_test.get(first.info.test ^ (not taken), []):
            variant = build_variant(self.builder, step, instr, values)
            if variant is not None:
                return variant
        return None

    def _cannot_fault(self, node: DependenceNode) -> bool:
        """Whether it only loads from the start of one of the module's variables."""
        address = node.info.address
        if address is None or node.order != READ or address.index >= 0:
            return False
        if address.offset < 0 or len(node.instr.desc.statements) > 1:
            return False
        offset = node.instr.immediate(address.offset)
        return address.base < 0 and offset.symbol in self.context.anchors and offset.value == 0

    def _attempt(
        self, home: Packed, succ: Packed, packets: list[Packet], others: int, only: bool
    ) -> bool:
        packer, block, instr_info = self.packer, home.block, self.instr_info
        own = packets if home is succ else home.packets
        start = len(own)
        while start > max(len(own) - _WINDOW, int(home is succ)) and not ends_run(own[start - 1]):
            start -= 1
        tail = [
            it for packet in own[start:] for it in packet.nodes if not instr_info.is_jump(it.instr)
        ]
        body = [node for node in tail if not node.instr.is_terminator()]
        branches = tail[len(body) :]
        moved = [node for node in packets[0].nodes if not instr_info.is_jump(node.instr)]
        room = (len(own) - start) * len(self.builder.rules.slots)
        if len(branches) + 1 != len(block.succs) or len(body) + len(moved) > room:
            return False
        whole = len(packets) == 1
        leads = succ.block.succs if whole else []
        copied = 0 if only or succ.block.table is None else len(leads)
        if copied > self.spare_edges:
            return False
        if succ.block in leads or (whole and not leads and not moved):
            return False
        exits: list[MachineInstr] = [branch.instr.copy() for branch in branches]
        instrs = [node.instr for node in body]
        for node in moved:
            instr: MachineInstr | None = node.instr.copy()
            if node.instr.is_terminator():
                if branches and not (only and self._may_pair(home, succ, branches, node)):
                    return False
                exits.append(node.instr.copy())
                continue
            if branches:
                instr = self._crossed(node, branches, succ.block, others)
            if instr is None:
                return False
            instrs.append(instr)
        if whole and not leads and branches:
            return False

        rest = [node for packet in packets[1:] for node in packet.nodes]
        live_in = packer.live_before(rest, packer.live_out(succ.block))
        succs: list[MachineBlock] = []
        for old in block.succs:
            succs += [
                it for it in (leads if whole and old is succ.block else [old]) if it not in succs
            ]
        if whole and branches and len(succs) < len(exits) + 1:
            if len(exits) > 1:
                return False
            exits = []
        for instr in exits:
            if whole and instr.destination() is succ.block:
                instr.retarget(leads[0])
        following = home.following
        if following is succ and (whole and only or not whole and not only):
            following = succ.following if whole else None
        if succs and not (whole and succ.block.table is not None):
            if following is None or following.block is not succs[-1]:
                exits.append(instr_info.jump(succs[-1]))
        if any(instr.desc.jumps for instr in instrs) and exits:
            return False
        nodes = [packer.node(instr, home) for instr in instrs + exits]
        filled = packer.pack_run(nodes, home, live_in | others)
        if len(filled) > len(own) - start:
            return False

        succ.packets = packets
        self.spare_edges -= copied
        if whole:
            home.packets, block.table = own[:start] + filled, succ.block.table
            self._leave(block, succ.block, leads)
            block.succs = succs
            if only:
                self._remove(succ)
        elif only:
            home.packets = own[:start] + filled
            succ.packets, succ.live_in = packets[1:], live_in
        else:
            home.packets = own[:start] + filled
            second = self._split(succ, live_in)
            home = second if home is succ else home
            for instr in [*filled[-1].instrs, *exits, *(it for p in filled for it in p.instrs)]:
                if instr.destination() is succ.block:
                    instr.retarget(second.block)
            self._leave(home.block, succ.block, [second.block])
        return True

    def _may_pair(
        self, home: Packed, succ: Packed, branches: list[DependenceNode], second: DependenceNode
    ) -> bool:
        """Whether a successor's branch can follow a block's own."""
        if len(branches) > 1 or len(succ.block.succs) != 2 or succ.block.table is not None:
            return False
        near = [self.packer.words_to_reach(node.instr, home) for node in (branches[0], second)]
        return succ.block is home.block.succs[-1] and 0 not in near

    def _leave(self, block: MachineBlock, old: MachineBlock, new: list[MachineBlock]) -> None:
        """Replace one edge by others."""
        flow, position = self.flows[id(block), id(old)], block.succs.index(old)
        old.preds.remove(block)
        total = sum(self.flows.get((id(old), id(succ)), 1.0) for succ in new)
        added = [succ for succ in new if succ not in block.succs]
        block.succs = block.succs[:position] + added + block.succs[position + 1 :]
        block.weights = None
        for succ in new:
            share = flow * self.flows.get((id(old), id(succ)), 1.0) / max(total, _LEAST_FLOW)
            self.flows[id(block), id(succ)] = share + self.flows.get((id(block), id(succ)), 0.0)
        for succ in added:
            succ.preds.append(block)

    def _remove(self, packed: Packed) -> None:
        for succ in packed.block.succs:
            succ.preds.remove(packed.block)
        packed.block.succs = []
        assert packed.before is not None
        packed.before.following = packed.following
        if packed.following is not None:
            packed.following.before = packed.before

    def _split(self, packed: Packed, live_in: int) -> Packed:
        """Make a block of all but the first packet."""
        block, second = packed.block, Packed(MachineBlock())
        self.packer.blocks[id(second.block)] = self.ends[id(packed)] = second
        second.packets, packed.packets = packed.packets[1:], packed.packets[:1]
        second.live_in, second.start, second.end = live_in, packed.start, packed.end
        second.before, second.following, packed.following = packed, packed.following, second
        if second.following is not None:
            second.following.before = second
        rest = second.block
        rest.succs, rest.table, rest.frequency = block.succs, block.table, block.frequency
        rest.loop_depth = block.loop_depth
        for succ in rest.succs:
            succ.preds[succ.preds.index(block)] = rest
            self.flows[id(rest), id(succ)] = self.flows.pop((id(block), id(succ)))
        block.succs, block.table, block.weights, rest.preds = [rest], None, None, [block]
        self.flows[id(block), id(rest)] = block.frequency
        return second


def _takes(instr: MachineInstr, position: int, register: Register) -> bool:
    desc, count = instr.desc, len(instr.desc.operands)
    operand = desc.operands[position if position < count else desc.tied[position - count]]
    return not desc.requirements and any(holds(one, register) for one in operand.classes)
