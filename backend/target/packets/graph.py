"""The dependence graph of a run of instructions, and the critical path from each."""

from __future__ import annotations

from typing import Final

from backend.mir.dependence import exclusive, memory_latency
from backend.target.packets.nodes import DependenceNode
from backend.target.packets.packet import may_join

MAX_RUN: Final = 400  # instructions; a longer run is cut, since memory dependences are quadratic
PACKET: Final = 16  # in units of urgency
_BYPASS: Final = 1  # a result that may reach its reader within a packet only breaks ties
_PER_SLOT: Final = 2  # each slot that an instruction could take makes it this much less urgent


class DependenceGraph:
    """An edge keeps two instructions in order, and `Packet` decides if they can go together."""

    def __init__(self, nodes: list[DependenceNode]) -> None:
        self.nodes = nodes
        self.succs: list[list[int]] = [[] for _ in nodes]
        self.delays: list[list[int]] = [[] for _ in nodes]
        self.waiting = [0] * len(nodes)
        self.heights = [0] * len(nodes)  # filled in with the ranks
        writers: dict[int, list[int]] = {}  # by bit: the last, and any that exclude it
        readers: dict[int, list[int]] = {}
        accesses: list[int] = []
        for number, node in enumerate(nodes):
            rest = node.reads | node.late_reads | node.writes
            while rest:
                bit = rest & -rest
                rest ^= bit
                earlier = writers.get(bit, [])
                for writer in earlier:
                    self.link(writer, number, self._delay(nodes[writer], node, bit))
                if node.writes & bit:
                    for reader in readers.pop(bit, []):
                        self.link(reader, number, 0)
                    writers[bit] = [it for it in earlier if exclusive(nodes[it], node)] + [number]
                else:
                    readers.setdefault(bit, []).append(number)
            if node.touches_memory():
                for other in accesses:
                    delay = memory_latency(nodes[other], node)
                    if delay >= 0:
                        self.link(other, number, delay * PACKET)
                accesses.append(number)

    def _delay(self, producer: DependenceNode, consumer: DependenceNode, bit: int) -> int:
        if exclusive(producer, consumer) or not (consumer.reads | consumer.writes) & bit:
            return 0
        if producer.words == 0:
            return 0
        if not consumer.writes & bit and may_join(producer, consumer):
            return _BYPASS
        return PACKET + producer.instr.desc.latency - 1

    def link(self, earlier: int, later: int, delay: int) -> None:
        self.succs[earlier].append(later)
        self.delays[earlier].append(delay)
        self.waiting[later] += 1

    def ranks(self, slots: int) -> list[int]:
        """A number for each instruction, lowest for the most urgent, whose remainder is its own."""
        count = len(self.nodes)
        heights, ranks = self.heights, [0] * count
        for number in range(count - 1, -1, -1):
            succs, delays, height = self.succs[number], self.delays[number], 0
            for position, succ in enumerate(succs):
                height = max(height, heights[succ] + delays[position])
            heights[number] = height
            issue = self.nodes[number].instr.desc.issue
            choice = slots if issue is None else len(issue.slots)
            ranks[number] = (choice * _PER_SLOT - height) * count + number
        return ranks
