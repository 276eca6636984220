"""List scheduling before allocation: put instructions in the order of their likely packets.

Requires machine SSA, and leaves it. The allocator then gives values that overlap in time different
registers, so that few false dependences are left for `packets`. The new order needs no more
registers than are free, or than the old one did, and no more copies.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.dependence import independent
from backend.mir.liveness import VirtualLiveness
from backend.target.context import Context
from backend.target.packets.graph import MAX_RUN, PACKET, DependenceGraph
from backend.target.packets.list_scheduling import ListScheduler
from backend.target.packets.nodes import DependenceNode, NodeBuilder
from backend.target.packets.packet import Packet
from backend.target.register_file import register_file
from isa.model import Register

_FREE: Final = (mir.COPY, mir.PART, mir.GATHER, mir.UNDEF)  # the allocator usually removes them
_HOT: Final = 4.0  # from this frequency on, saving more registers pays
_SLACK: Final = 2  # registers left for the allocator's own copies ...
_SMALL_BANK: Final = 8  # ... in a bank of more than this many
_RETRIED: Final = 160  # the longest run that is worth several tries
_LEADS: Final = (8, 3, 1, 0)  # in packets; tried in turn where registers are short
# The edges that exact liveness may follow: enough for usual functions, and linear for the rest.
_EXACT_STEPS_ALWAYS: Final = 150_000
_EXACT_STEPS_PER_INSTR: Final = 12


class _Banks:
    """Classes that share registers draw on one bank, which is counted in units."""

    def __init__(self, context: Context) -> None:
        target = context.target
        file, clobbered = (
            register_file(context.instr_info, False),
            set(context.target_info.abi.call_clobbers),
        )
        self.of_class: list[int] = []
        self.weights: list[int] = []
        self.all: list[int] = []
        self.scratch: list[int] = []
        units: list[set[int]] = []
        for registers in file.classes:
            own = {unit for index in registers.order for unit in target.registers[index].units}
            bank = 0
            while bank < len(units) and units[bank].isdisjoint(own):
                bank += 1
            units[bank : bank + 1] = [own | units[bank] if bank < len(units) else own]
            self.of_class.append(bank)
            self.weights.append(len(target.classes[len(self.weights)].registers[0].units))
        for own in units:
            self.all.append(len(own) - _SLACK * (len(own) > _SMALL_BANK))
            self.scratch.append(len(own & clobbered) - (len(own) > _SMALL_BANK))

    def count(self, pressure: list[int], register: Register, sign: int) -> None:
        registers = register.virtual_class
        if registers is not None:
            pressure[self.of_class[registers.index]] += sign * self.weights[registers.index]


def _virtuals(registers: list[Register]) -> list[Register]:
    return [register for register in dict.fromkeys(registers) if register.virtual_class is not None]


class _PressureScheduler(ListScheduler):
    """Holds back what would pass the limits, unless it is next in the old order."""

    def __init__(
        self,
        builder: NodeBuilder,
        graph: DependenceGraph,
        banks: _Banks,
        before: list[int],
        after: set[int],
    ) -> None:
        super().__init__(builder, graph)
        self.banks = banks
        self.pressure = before.copy()
        self.peak = before.copy()
        self.limits = before
        self.lead = 0  # by how much urgency a new value may run ahead of the most urgent work
        self.level = 0  # the urgency of that
        self.limited = False  # a limit has held something back
        self.next = 0
        self.uses = [_virtuals(node.instr.uses()) for node in graph.nodes]
        self.defs = [_virtuals(node.instr.defs()) for node in graph.nodes]
        self.left: dict[int, int] = {}  # by register: its readers that have not been issued
        for registers in self.uses + self.defs:
            for register in registers:
                self.left[register.index] = int(register.index in after)
        for registers in self.uses:
            for register in registers:
                self.left[register.index] += 1

    def _after(self, number: int) -> list[int]:
        pressure = self.pressure.copy()
        for register in self.uses[number]:
            if self.left[register.index] == 1:
                self.banks.count(pressure, register, -1)
        for register in self.defs[number]:
            if self.left[register.index]:
                self.banks.count(pressure, register, 1)
        return pressure

    def admits(self, number: int) -> bool:
        if number != self.next and self.defs[number]:
            pressure = self._after(number)
            for bank in range(len(pressure)):
                if pressure[bank] > self.pressure[bank]:
                    if pressure[bank] > self.limits[bank]:
                        self.limited = True
                        return False
                    if self.graph.heights[number] < self.level - self.lead:
                        return False
        return True

    def begin(self, most_urgent: int) -> None:
        self.level = self.graph.heights[most_urgent]

    def issue(self, number: int) -> None:
        self.done[number] = True
        self.pressure = self._after(number)
        for bank in range(len(self.peak)):
            self.peak[bank] = max(self.peak[bank], self.pressure[bank])
        for register in self.uses[number]:
            self.left[register.index] -= 1
        while self.next < len(self.done) and self.done[self.next]:
            self.next += 1


class _LiveOut:
    """At each block's end: how many units are live, and which of the registers that it names.

    Exact liveness costs blocks times values. Past an allowance, a widely live value is taken to be
    live from its definition to its last use in the order of blocks, which only affects the order.
    """

    def __init__(self, function: MachineFunction, banks: _Banks) -> None:
        blocks, liveness = function.blocks, VirtualLiveness(function)
        self.named: list[set[int]] = [set() for _ in blocks]
        self.pressures = [[0] * len(banks.all) for _ in blocks]
        allowance = _EXACT_STEPS_ALWAYS + _EXACT_STEPS_PER_INSTR * sum(
            len(b.instrs) for b in blocks
        )
        changes = [[0] * len(banks.all) for _ in range(len(blocks) + 1)]
        for index, span in liveness.ranges.items():
            register = function.virtuals[index - function.physical_count]
            own = _EXACT_STEPS_PER_INSTR * (len(span.users) + len(span.feeders))
            reached = liveness.live_out_of(span, max(allowance - liveness.steps, own))
            home = span.homes[0] if span.homes else 0
            naming = {home, *span.users}
            if reached is None:
                end = max([home + 1, *span.users, *[at + 1 for at in span.feeders]])
                banks.count(changes[home], register, 1)
                banks.count(changes[end], register, -1)
                for at in naming:
                    if home <= at < end:
                        self.named[at].add(index)
                continue
            for at in reached:
                banks.count(self.pressures[at], register, 1)
                if at in naming:
                    self.named[at].add(index)
        for bank in range(len(banks.all)):
            level = 0
            for at in range(len(blocks)):
                level += changes[at][bank]
                self.pressures[at][bank] += level


class _Orderer:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = NodeBuilder(function, context)
        self.banks = _Banks(context)
        self.phi_of: dict[int, int] = {}  # by register: the phi that it is the next value of

    def run(self) -> None:
        function, builder = self.function, self.builder
        for block in function.blocks:
            for instr in block.instrs:
                sums = builder.info_of(instr).sums
                if instr.desc.index == mir.PHI:
                    for register in instr.extra_uses:
                        self.phi_of[register.index] = instr.register(0).index
                elif instr.desc.index == mir.ADDRESS and instr.register(0).virtual_class:
                    builder.constants[instr.register(0).index] = builder.place(instr.immediate(1))
                elif len(sums) == 1 and sums[0][1].base < 0:
                    register, value = instr.register(sums[0][0]), instr.immediate(sums[0][1].offset)
                    if register.virtual_class is not None and value.symbol:
                        builder.constants[register.index] = builder.place(value)
        live = _LiveOut(function, self.banks)
        for block in function.blocks:
            self._block(block, live.named[block.index], live.pressures[block.index])

    def _is_movable(self, instr: MachineInstr) -> bool:
        if instr.desc.index == mir.PHI or instr.desc.side_effects:
            return False
        if instr.flags & (mir.CALL | mir.RETURN):
            return False
        for register in instr.defs():
            if register.virtual_class is None:
                return False
        for register in instr.uses():
            if (
                register.virtual_class is None
                and register not in self.context.target_info.abi.reserved
            ):
                return False
        return True

    def _block(self, block: MachineBlock, live: set[int], pressure: list[int]) -> None:
        instrs, banks = block.instrs, self.banks
        end = len(instrs)
        while end and instrs[end - 1].desc.index != mir.PHI:
            start = end
            while start and end - start < MAX_RUN and self._is_movable(instrs[start - 1]):
                start -= 1
            start = min(start, end - 1)
            after, peak = set[int](), pressure.copy()
            for instr in instrs[start:end] if end - start > 2 else []:
                after.update([it.index for it in instr.uses() + instr.defs() if it.index in live])
            for position in range(end - 1, start - 1, -1):
                for register in instrs[position].defs():
                    if register.index in live:
                        live.remove(register.index)
                        banks.count(pressure, register, -1)
                for register in instrs[position].uses():
                    if register.virtual_class is not None and register.index not in live:
                        live.add(register.index)
                        banks.count(pressure, register, 1)
                for bank in range(len(peak)):
                    peak[bank] = max(peak[bank], pressure[bank])
            if end - start > 2:
                room = banks.all if block.frequency >= _HOT else banks.scratch
                limits = [max(room[bank], peak[bank]) for bank in range(len(peak))]
                hot = block.frequency >= _HOT and end - start <= _RETRIED
                instrs[start:end] = self._reorder(instrs[start:end], pressure, after, limits, hot)
            end = start

    def _reorder(
        self,
        instrs: list[MachineInstr],
        before: list[int],
        after: set[int],
        limits: list[int],
        hot: bool,
    ) -> list[MachineInstr]:
        builder = self.builder
        builder.forget_virtuals()
        nodes = [builder.node(instr) for instr in instrs]
        for node in nodes:
            node.words = 0 if node.instr.desc.index in _FREE else node.words
        builder.locate(nodes)
        graph = DependenceGraph(nodes)
        self._keep_ties(graph)
        best: list[Packet] = []
        aims = limits
        for lead in _LEADS:
            scheduler = _PressureScheduler(builder, graph, self.banks, before, after)
            scheduler.limits, scheduler.lead = aims, lead * PACKET
            packets = scheduler.run()
            excess = [max(scheduler.peak[bank] - limits[bank], 0) for bank in range(len(limits))]
            if not any(excess) and (not best or len(packets) <= len(best)):
                best = packets
            if best and not (scheduler.limited and hot):
                break
            aims = [aims[bank] - excess[bank] for bank in range(len(aims))]
        return [node.instr for packet in best for node in _loads_first(packet)] or instrs

    def _keep_ties(self, graph: DependenceGraph) -> None:
        """What is to take over a register stays after the other readers of that register."""
        readers: dict[int, list[int]] = {}
        for number, node in enumerate(graph.nodes):
            instr = node.instr
            taken = [
                instr.register(at).index
                for at in range(len(instr.desc.operands), len(instr.ops))
                if instr.desc.index >= 0
            ]
            taken += [self.phi_of.get(register.index, -1) for register in instr.defs()]
            for index in taken:
                for reader in readers.get(index, []):
                    graph.link(reader, number, 0)
            for register in instr.uses():
                readers.setdefault(register.index, []).append(number)


def _loads_first(packet: Packet) -> list[DependenceNode]:
    """Later, less is known about addresses, and a load could not join a store before it."""
    nodes = packet.nodes.copy()
    for start in range(len(nodes)):
        position = start
        while (
            position and nodes[position].loads and independent(nodes[position - 1], nodes[position])
        ):
            if not any(node.stores for node in nodes[:position]):
                break
            nodes[position - 1], nodes[position] = nodes[position], nodes[position - 1]
            position -= 1
    return nodes


def order_for_packets(function: MachineFunction, context: Context) -> None:
    if context.target.packets is not None and function.virtuals:
        cfg.analyse(function)
        _Orderer(function, context).run()
