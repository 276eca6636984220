"""List scheduling: fill one packet after another with the most urgent instructions that are ready.

Requires a run of instructions in which only the last ones transfer control. Those end up in the
last packet. An instruction is as urgent as the longest chain of packets that waits for it.
"""

from __future__ import annotations

from typing import Final

from backend.target.packets.graph import DependenceGraph
from backend.target.packets.nodes import DependenceNode, NodeBuilder
from backend.target.packets.packet import Packet

_PATIENCE: Final = 16  # instructions refused before a packet is left as it is


def _insert(descending: list[int], rank: int) -> None:
    position = len(descending)
    while position and descending[position - 1] < rank:
        position -= 1
    descending.insert(position, rank)


class ListScheduler:
    """Subclassed to hold back instructions that are ready."""

    def __init__(self, builder: NodeBuilder, graph: DependenceGraph) -> None:
        self.builder = builder
        self.graph = graph
        self.done = [False] * len(graph.nodes)

    def begin(self, most_urgent: int) -> None:
        """A new packet is opened."""

    def admits(self, number: int) -> bool:
        return True

    def issue(self, number: int) -> None:
        self.done[number] = True

    def run(self) -> list[Packet]:
        nodes, succs = self.graph.nodes, self.graph.succs
        count = end = len(nodes)
        while end and nodes[end - 1].instr.desc.jumps:
            end -= 1
        waiting, ranks = self.graph.waiting.copy(), self.graph.ranks(len(self.builder.rules.slots))
        ready = [ranks[number] for number in range(end) if not waiting[number]]
        packets = [Packet(self.builder)]
        while ready:
            packet, refused = packets[-1], list[int]()
            ready.sort(reverse=True)
            self.begin(ready[-1] % count)
            while ready and not packet.is_full():
                if len(refused) >= _PATIENCE and packet.nodes:
                    break
                rank = ready.pop()
                number = rank % count
                if not self.admits(number) or not packet.add(nodes[number]):
                    refused.append(rank)
                    continue
                self.issue(number)
                for succ in succs[number]:
                    waiting[succ] -= 1
                    if not waiting[succ] and succ < end:
                        _insert(ready, ranks[succ])
            ready += refused
            if ready:
                assert packet.nodes, "nothing can be issued"
                packets.append(Packet(self.builder))
        for number in range(end, count):
            if not packets[-1].add(nodes[number]):
                packets.append(Packet(self.builder))
                packets[-1].add(nodes[number])
            self.issue(number)
        return packets if count else []


def schedule(builder: NodeBuilder, nodes: list[DependenceNode]) -> list[Packet]:
    builder.locate(nodes)
    return ListScheduler(builder, DependenceGraph(nodes)).run()
