"""List scheduling: fill one packet after another with the most urgent instructions that are ready.

Requires a located run of instructions in which only the last ones transfer control. Those end up in
the last packet. An instruction is as urgent as the longest chain of packets that waits for it.
"""

from __future__ import annotations

from typing import Final

from backend.target.packets.items import Item, Surveyor, exclusive, memory_latency
from backend.target.packets.packet import Packet, may_join

MAX_RUN: Final = 400  # instructions; a longer run is cut, since memory dependences are quadratic
_PATIENCE: Final = 16  # instructions refused before a packet is left as it is
PACKET: Final = 16  # in units of urgency


class Graph:
    """An edge keeps two instructions in order, and `Packet` decides if they can go together."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.succs: list[list[int]] = [[] for _ in items]
        self.delays: list[list[int]] = [[] for _ in items]
        self.waiting = [0] * len(items)
        self.heights = [0] * len(items)  # filled in with the ranks
        writers: dict[int, list[int]] = {}  # by bit: the last, and any that exclude it
        readers: dict[int, list[int]] = {}
        accesses: list[int] = []
        for number in range(len(items)):
            item = items[number]
            rest = item.reads | item.passes | item.writes
            while rest:
                bit = rest & -rest
                rest ^= bit
                earlier = writers.get(bit, [])
                for writer in earlier:
                    self.link(writer, number, self._delay(items[writer], item, bit))
                if item.writes & bit:
                    for reader in readers.pop(bit, []):
                        self.link(reader, number, 0)
                    writers[bit] = [it for it in earlier if exclusive(items[it], item)] + [number]
                else:
                    readers.setdefault(bit, []).append(number)
            if item.touches_memory():
                for other in accesses:
                    delay = memory_latency(items[other], item)
                    if delay >= 0:
                        self.link(other, number, delay * PACKET)
                accesses.append(number)

    def _delay(self, producer: Item, consumer: Item, bit: int) -> int:
        if exclusive(producer, consumer) or not (consumer.reads | consumer.writes) & bit:
            return 0
        if producer.words == 0:
            return 0
        if not consumer.writes & bit and may_join(producer, consumer):
            return 1
        return PACKET + producer.instr.desc.latency - 1

    def link(self, earlier: int, later: int, delay: int) -> None:
        self.succs[earlier].append(later)
        self.delays[earlier].append(delay)
        self.waiting[later] += 1

    def ranks(self, slots: int) -> list[int]:
        """A number for each instruction, lowest for the most urgent, whose remainder is its own."""
        count = len(self.items)
        heights, ranks = self.heights, [0] * count
        for number in range(count - 1, -1, -1):
            succs, delays, height = self.succs[number], self.delays[number], 0
            for position in range(len(succs)):
                height = max(height, heights[succs[position]] + delays[position])
            heights[number] = height
            issue = self.items[number].instr.desc.issue
            choice = slots if issue is None else len(issue.slots)
            ranks[number] = (choice * 2 - height) * count + number
        return ranks


def _insert(descending: list[int], rank: int) -> None:
    position = len(descending)
    while position and descending[position - 1] < rank:
        position -= 1
    descending.insert(position, rank)


class Lister:
    """Subclassed to hold back instructions that are ready."""

    def __init__(self, surveyor: Surveyor, graph: Graph) -> None:
        self.surveyor = surveyor
        self.graph = graph
        self.done = [False] * len(graph.items)

    def begin(self, most_urgent: int) -> None:
        """A new packet is opened."""

    def admits(self, number: int) -> bool:
        return True

    def issue(self, number: int) -> None:
        self.done[number] = True

    def run(self) -> list[Packet]:
        items, succs = self.graph.items, self.graph.succs
        count = end = len(items)
        while end and items[end - 1].instr.desc.jumps:
            end -= 1
        waiting, ranks = self.graph.waiting.copy(), self.graph.ranks(len(self.surveyor.rules.slots))
        ready = [ranks[number] for number in range(end) if not waiting[number]]
        packets = [Packet(self.surveyor)]
        while ready:
            packet, refused = packets[-1], list[int]()
            ready.sort(reverse=True)
            self.begin(ready[-1] % count)
            while ready and not packet.is_full():
                if len(refused) >= _PATIENCE and packet.items:
                    break
                rank = ready.pop()
                number = rank % count
                if not self.admits(number) or not packet.add(items[number]):
                    refused.append(rank)
                    continue
                self.issue(number)
                for succ in succs[number]:
                    waiting[succ] -= 1
                    if not waiting[succ] and succ < end:
                        _insert(ready, ranks[succ])
            ready += refused
            if ready:
                assert packet.items, "nothing can be issued"
                packets.append(Packet(self.surveyor))
        for number in range(end, count):
            if not packets[-1].add(items[number]):
                packets.append(Packet(self.surveyor))
                packets[-1].add(items[number])
            self.issue(number)
        return packets if count else []


def schedule(surveyor: Surveyor, items: list[Item]) -> list[Packet]:
    surveyor.locate(items)
    return Lister(surveyor, Graph(items)).run()
