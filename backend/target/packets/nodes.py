"""The nodes of a dependence graph: instructions, with their footprints and their sizes.

Addresses and conditions are found by value numbering along a run of instructions.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.mir import MachineFunction, MachineInstr
from backend.mir.dependence import UNKNOWN, Footprint, Footprints
from backend.target.context import Context
from backend.target.sched_info import SchedInfo, Sum
from isa.model import Immediate, Register, Value
from isa.model.legality import size_of

_OPAQUE: Final = SchedInfo()

# What a root is made of, beside its two numbers. A shift is its count, so these are negative.
_SLOT: Final = -1
_SYMBOL: Final = -2
_SUM: Final = -3
_FIRST_TEST: Final = -4


class DependenceNode(Footprint):
    def __init__(self, instr: MachineInstr, info: SchedInfo) -> None:
        super().__init__()
        self.instr = instr
        self.info = info
        self.bytes = info.bytes
        self.words = 1


class NodeBuilder(Footprints):
    """Makes the nodes of one function."""

    def __init__(self, function: MachineFunction, context: Context) -> None:
        super().__init__(function, context.target_info.abi)
        self.function = function
        self.context = context
        self.target_info = context.target_info
        rules = context.target.packets
        assert rules is not None
        self.rules = rules
        self._roots: dict[tuple[int, int, int], int] = {}
        self._places: dict[str, int] = {}
        self._count = 0
        self.constants: dict[int, tuple[int, int]] = {}  # virtual registers that hold addresses

    def info_of(self, instr: MachineInstr) -> SchedInfo:
        desc = instr.desc
        return _OPAQUE if desc.index < 0 or desc.base else self.target_info.sched_info[desc.index]

    def words(self, instr: MachineInstr) -> int:
        return size_of(instr.desc, instr.ops) // self.rules.word_bytes

    def node(self, instr: MachineInstr) -> DependenceNode:
        node = DependenceNode(instr, self.info_of(instr))
        self.fill(node, instr)
        if instr.desc.index >= 0:
            node.words = self.words(instr)
        return node

    def place(self, value: Immediate) -> tuple[int, int]:
        """An immediate as a root and an offset."""
        if value.operator is not None:
            return self._fresh()
        if value.slot >= 0:
            if self.function.slots[value.slot].kind != ir.LOCAL:
                return self._root(value.slot, 0, _SLOT), value.value
            return -1 - self._places.setdefault(f"\0\0{value.slot}", len(self._places)), value.value
        if not value.symbol:
            return UNKNOWN, value.value
        anchor = self.context.anchors.get(value.symbol)
        if anchor is None:  # it may be another name for anything
            number = self._places.setdefault("\0" + value.symbol, len(self._places))
            return self._root(number, 0, _SYMBOL), value.value
        return -1 - self._places.setdefault(anchor[0], len(self._places)), anchor[1] + value.value

    def _fresh(self) -> tuple[int, int]:
        self._count += 1
        return self._count, 0

    def _root(self, a: int, b: int, how: int) -> int:
        root = self._roots.get((a, b, how))
        if root is None:
            root = self._roots[a, b, how] = self._fresh()[0]
        return root

    def _value(self, value: Value, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
        assert isinstance(value, Register)
        if value.parts:
            return self._fresh()
        found = known.get(value.index) or self.constants.get(value.index)
        if found is None:
            found = known[value.index] = self._fresh()
        return found

    def _add(self, a: int, b: int) -> int:
        return self._root(min(a, b), max(a, b), _SUM) if a and b else a or b

    def _total(
        self, total: Sum, instr: MachineInstr, known: dict[int, tuple[int, int]]
    ) -> tuple[int, int]:
        root = offset = 0
        if total.offset >= 0:
            root, offset = self.place(instr.immediate(total.offset))
            if instr.immediate(total.offset).slot >= 0 and total.index < 0:
                return root, offset
        if total.base >= 0:
            other, more = self._value(instr.ops[mir.input_position(instr.desc, total.base)], known)
            root, offset = self._add(root, other), offset + more
        if total.index >= 0:
            other, more = self._value(instr.ops[mir.input_position(instr.desc, total.index)], known)
            shift = instr.immediate(total.shift).value
            other = self._root(other, 0, shift) if other and shift else other
            root, offset = self._add(root, other), offset + (more << shift)
        # Offsets are compared as plain integers, so they stay far from wrapping round.
        small = abs(offset) < 1 << self.context.target.word - 2
        return (root, offset) if small else self._fresh()

    def locate(self, nodes: list[DependenceNode]) -> None:
        """Give roots, offsets and conditions to a run of instructions."""
        known: dict[int, tuple[int, int]] = {}
        if self.function.has_frame():
            known[self.target_info.abi.stack.index] = (
                -1 - self._places.setdefault("", len(self._places)),
                0,
            )
        for node in nodes:
            instr, info = node.instr, node.info
            if info.address is not None:
                node.root, node.offset = self._total(info.address, instr, known)
            if info.predicate >= 0:
                root, offset = self._value(instr.ops[info.predicate], known)
                node.condition = (
                    2 * self._root(root, offset, _FIRST_TEST - info.test // 2) + info.test % 2
                )
            if node.writes:
                results = [(at, self._total(total, instr, known)) for at, total in info.sums]
                for register in instr.defs():
                    known.pop(register.index, None)
                    for part in register.parts:
                        known.pop(part.index, None)
                for at, result in results:
                    if not instr.register(at).parts:
                        known[instr.register(at).index] = result
