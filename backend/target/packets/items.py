"""Instructions as the scheduler sees them: what each reads, writes and accesses.

Registers are masks with a bit for each unit. Before allocation a virtual register is a unit too,
numbered afresh for each run of instructions. An address is a root and a constant offset, and two
accesses are known to differ only if they have one root, or different variables for roots.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.ir import memory_order
from backend.mir import MachineFunction, MachineInstr
from backend.mir.dependence import memory_order_of
from backend.target.context import Context
from backend.target.traits import Sum, Traits
from isa.model import Immediate, Register, Value
from isa.model.legality import size_of

_OPAQUE: Final = Traits()
UNKNOWN: Final = 0  # a root; places of the program are negative, and other values positive


class Item:
    def __init__(self, instr: MachineInstr, traits: Traits) -> None:
        self.instr = instr
        self.traits = traits
        self.reads = 0
        self.passes = 0  # read only after its packet, as a call's arguments are
        self.writes = 0
        self.words = 1
        self.loads = instr.desc.loads
        self.stores = instr.desc.stores
        self.order = memory_order.NONE
        self.root = UNKNOWN
        self.offset = 0
        self.condition = -1  # equal for the same test of one value, and `^ 1` for the opposite

    def touches_memory(self) -> bool:
        return self.order != memory_order.NONE


def may_alias(a: Item, b: Item) -> bool:
    if a.root == UNKNOWN or b.root == UNKNOWN:
        return True
    if a.root != b.root:
        return a.root > 0 or b.root > 0
    return a.offset < b.offset + b.traits.bytes and b.offset < a.offset + a.traits.bytes


def exclusive(a: Item, b: Item) -> bool:
    return a.condition >= 0 and a.condition == b.condition ^ 1


def memory_latency(earlier: Item, later: Item) -> int:
    """How many packets must lie between two instructions for memory's sake; -1 for any order."""
    if memory_order.may_pass(earlier.order, later.order):
        return -1
    apart = exclusive(earlier, later) or not may_alias(earlier, later)
    if memory_order.may_pass(earlier.order, later.order, apart):
        return -1
    both_volatile = earlier.instr.flags & later.instr.flags & mir.VOLATILE != 0
    return int(both_volatile or (earlier.stores and later.loads and not apart))


def commute(earlier: Item, later: Item) -> bool:
    if earlier.writes & (later.reads | later.passes | later.writes):
        return False
    return not later.writes & earlier.reads and memory_latency(earlier, later) < 0


class Surveyor:
    """Makes the items of one function."""

    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.target_info = context.target_info
        rules = context.target.packets
        assert rules is not None
        self.rules = rules
        self.masks = [sum([1 << unit for unit in r.units]) for r in context.target.registers]
        self.stack = self.masks[self.target_info.abi.stack.index]
        self._virtuals: dict[int, int] = {}
        self._roots: dict[tuple[int, int, int], int] = {}
        self._places: dict[str, int] = {}
        self._count = 0
        self.constants: dict[int, tuple[int, int]] = {}  # virtual registers that hold addresses

    def forget_virtuals(self) -> None:
        self._virtuals = {}

    def mask(self, register: Register) -> int:
        if register.virtual_class is None:
            return self.masks[register.index]
        number = self._virtuals.setdefault(register.index, len(self._virtuals))
        return 1 << len(self.masks) + number

    def traits(self, instr: MachineInstr) -> Traits:
        desc = instr.desc
        return _OPAQUE if desc.index < 0 or desc.base else self.target_info.traits[desc.index]

    def words(self, instr: MachineInstr) -> int:
        return size_of(instr.desc, instr.ops) // self.rules.word_bytes

    def item(self, instr: MachineInstr) -> Item:
        item, desc = Item(instr, self.traits(instr)), instr.desc
        for position in desc.inputs:
            value = instr.ops[position]
            if isinstance(value, Register):
                item.reads |= self.mask(value)
        for register in desc.reads:
            item.reads |= self.mask(register)
        for register in instr.extra_uses:
            item.passes |= self.mask(register)
        for position in desc.defs:
            item.writes |= self.mask(instr.register(position))
        for register in desc.writes:
            item.writes |= self.mask(register)
        item.order = memory_order_of(instr, item.writes & self.stack != 0)
        if desc.index >= 0:
            item.words = self.words(instr)
        return item

    def place(self, value: Immediate) -> tuple[int, int]:
        """An immediate as a root and an offset."""
        if value.operator is not None:
            return self._fresh()
        if value.slot >= 0:
            if self.function.slots[value.slot].kind != ir.LOCAL:
                return self._root(value.slot, 0, -1), value.value
            return -1 - self._places.setdefault(f"\0\0{value.slot}", len(self._places)), value.value
        if not value.symbol:
            return UNKNOWN, value.value
        anchor = self.context.anchors.get(value.symbol)
        if anchor is None:  # it may be another name for anything
            number = self._places.setdefault("\0" + value.symbol, len(self._places))
            return self._root(number, 0, -2), value.value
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
        return self._root(min(a, b), max(a, b), -3) if a and b else a or b

    def _total(
        self, total: Sum, instr: MachineInstr, known: dict[int, tuple[int, int]]
    ) -> tuple[int, int]:
        root = offset = 0
        if total.offset >= 0:
            root, offset = self.place(instr.immediate(total.offset))
            if instr.immediate(total.offset).slot >= 0 and total.index < 0:
                return root, offset
        if total.base >= 0:
            other, more = self._value(instr.ops[input_of(instr, total.base)], known)
            root, offset = self._add(root, other), offset + more
        if total.index >= 0:
            other, more = self._value(instr.ops[input_of(instr, total.index)], known)
            shift = instr.immediate(total.shift).value
            other = self._root(other, 0, shift) if other and shift else other
            root, offset = self._add(root, other), offset + (more << shift)
        # Offsets are compared as plain integers, so they stay far from wrapping round.
        small = abs(offset) < 1 << self.context.target.word - 2
        return (root, offset) if small else self._fresh()

    def locate(self, items: list[Item]) -> None:
        """Give roots, offsets and conditions to a run of instructions."""
        known: dict[int, tuple[int, int]] = {}
        if self.function.framed:
            known[self.target_info.abi.stack.index] = (
                -1 - self._places.setdefault("", len(self._places)),
                0,
            )
        for item in items:
            instr, traits = item.instr, item.traits
            if traits.address is not None:
                item.root, item.offset = self._total(traits.address, instr, known)
            if traits.predicate >= 0:
                root, offset = self._value(instr.ops[traits.predicate], known)
                item.condition = (
                    2 * self._root(root, offset, -4 - traits.test // 2) + traits.test % 2
                )
            if item.writes:
                results = [(at, self._total(total, instr, known)) for at, total in traits.sums]
                for register in instr.defs():
                    known.pop(register.index, None)
                    for part in register.parts:
                        known.pop(part.index, None)
                for at, result in results:
                    if not instr.register(at).parts:
                        known[instr.register(at).index] = result


def input_of(instr: MachineInstr, position: int) -> int:
    """Where in `ops` the value that an operand reads is."""
    desc = instr.desc
    return len(desc.operands) + desc.tied.index(position) if position in desc.tied else position
