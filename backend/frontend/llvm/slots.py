"""Let variables whose lifetimes never overlap share a frame slot.

A variable may be live wherever some path has passed its start and not yet its end. Two overlap if
one may be live where the other starts. Sets of variables are bit masks over the slots.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Function, Node
from isa.expr.ops import CONST

_MOST_SLOTS: Final = 2000


class Lifetimes:
    def __init__(self) -> None:
        self._marks: dict[int, list[tuple[int, bool]]] = {}  # by block: (slot, whether it starts)
        self._started = 0
        self._understood = True

    def mark(self, block: Block, address: Node, starts: bool) -> None:
        if address.op == ir.FRAME and not address.value:
            self._marks.setdefault(block.index, []).append((address.index, starts))
            if starts:
                self._started |= 1 << address.index
        elif address.op != ir.UNDEF and address.op != CONST and address.op != ir.ALLOCA:
            self._understood = False

    def keep_apart(self) -> None:
        """After a call that returns twice, control flows where the function has no edge."""
        self._understood = False

    def share_slots(self, function: Function, nodes: list[Node]) -> None:
        """`nodes` holds every phi and pure node of the function."""
        slots = function.slots
        if not self._understood or self._started.bit_count() < 2 or len(slots) > _MOST_SLOTS:
            return
        overlaps = self._overlaps(function)
        kept: list[ir.Slot] = []
        tenants: list[int] = []
        conflicts: list[int] = []
        homes = [0] * len(slots)
        for _, index in sorted([(-slot.size, index) for index, slot in enumerate(slots)]):
            own = 1 << index
            overlap = overlaps[index] if self._started & own else -1
            home = 0
            while home < len(kept) and (tenants[home] & overlap or conflicts[home] & own):
                home += 1
            if home == len(kept):
                kept.append(slots[index])
                tenants.append(0)
                conflicts.append(0)
            tenants[home] |= own
            conflicts[home] |= overlap
            kept[home].align = max(kept[home].align, slots[index].align)
            homes[index] = home
        if len(kept) == len(slots):
            return
        function.slots = kept
        users = [node for node in nodes if not ir.is_effect(node.op)]  # each must move only once
        for node in users + [effect for block in function.blocks for effect in block.effects]:
            for position, arg in enumerate(node.args):
                if arg.op == ir.FRAME:
                    moved = function.leaf(ir.FRAME, arg.width, "", homes[arg.index], arg.value)
                    node.args[position] = moved

    def _overlaps(self, function: Function) -> list[int]:
        overlaps = [0] * len(function.slots)
        live_out = [0] * len(function.blocks)
        changed = True
        while changed:
            changed = False
            for block in function.blocks:
                live = 0
                for pred in block.preds:
                    live |= live_out[pred.index]
                if block.index in self._marks:
                    for slot, starts in self._marks[block.index]:
                        if starts:
                            overlaps[slot] |= live
                        live = live | 1 << slot if starts else live & ~(1 << slot)
                if live != live_out[block.index]:
                    live_out[block.index], changed = live, True
        return overlaps
