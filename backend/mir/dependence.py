"""What orders one machine instruction against another: registers, memory and the alias test.

Every pass that moves instructions asks here. An address is a root and a constant offset, and two
accesses are known to differ only if they have one root, or different variables for roots. Where a
pass works out no addresses, all accesses may alias.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.ir.memory_order import BARRIER, NONE, READ, VOLATILE, WRITE, may_pass
from backend.mir import MachineFunction, MachineInstr
from backend.mir.liveness import units_of
from isa.model import Abi, Register

UNKNOWN: Final = 0  # a root; the program's variables are negative, and other values positive


def memory_order_of(instr: MachineInstr, moves_stack: bool = False) -> int:
    """Until there is a frame, what moves the stack pointer is marked volatile."""
    desc = instr.desc
    if moves_stack or desc.side_effects or instr.flags & mir.CALL:
        return BARRIER
    if instr.flags & mir.VOLATILE:
        return VOLATILE if desc.loads or desc.stores else BARRIER
    return WRITE if desc.stores else READ if desc.loads else NONE


def stops_loads(instr: MachineInstr) -> bool:
    """Whether a load from an unknown address must stay on its side of an instruction."""
    return not may_pass(READ, memory_order_of(instr))


def is_fence(instr: MachineInstr) -> bool:
    """Whether it may not move, and nothing may move past it."""
    desc = instr.desc
    return desc.jumps or desc.side_effects or desc.reads_pc or instr.flags & mir.JOINED != 0


class Footprint:
    """What an instruction reads, writes and accesses. Registers are masks, from `Footprints`."""

    def __init__(self) -> None:
        self.reads = 0
        self.writes = 0
        # Touched only once it has issued, as a call's arguments and results are.
        self.late_reads = 0
        self.late_writes = 0
        self.order = NONE
        self.loads = False
        self.stores = False
        self.volatile = False
        self.root = UNKNOWN
        self.offset = 0
        self.bytes = 0
        self.condition = -1  # equal for the same test of one value, and `^ 1` for the opposite

    def registers(self) -> int:
        return self.reads | self.writes | self.late_reads | self.late_writes

    def touches_memory(self) -> bool:
        return self.order != NONE

    def add(self, other: Footprint) -> None:
        """Stand for one more instruction, with no one address or condition."""
        self.reads |= other.reads
        self.writes |= other.writes
        self.late_reads |= other.late_reads
        self.late_writes |= other.late_writes
        self.order = max(self.order, other.order)
        self.loads = self.loads or other.loads
        self.stores = self.stores or other.stores
        self.volatile = self.volatile or other.volatile
        self.root, self.condition = UNKNOWN, -1


class Footprints:
    """Describes one function's instructions, with a bit for each register unit. A virtual register
    is a unit too, numbered when it is first met so that masks stay short."""

    def __init__(self, function: MachineFunction, abi: Abi) -> None:
        self._physical = [0] * function.physical_count  # filled in on demand
        self._virtuals: dict[int, int] = {}
        self._stack = units_of(abi.stack)
        self._mask = 0 if abi.mask is None else units_of(abi.mask)

    def forget_virtuals(self) -> None:
        """Start the numbering again. Earlier footprints cannot be compared with later ones."""
        self._virtuals = {}

    def mask(self, register: Register) -> int:
        if register.virtual_class is not None:
            number = self._virtuals.setdefault(register.index, len(self._virtuals))
            return 1 << len(self._physical) + number
        mask = self._physical[register.index]
        if not mask:
            mask = self._physical[register.index] = units_of(register)
        return mask

    def of(self, instr: MachineInstr) -> Footprint:
        footprint = Footprint()
        self.fill(footprint, instr)
        return footprint

    def fill(self, footprint: Footprint, instr: MachineInstr) -> None:
        """Requires no phi. What a call clobbers is left out: nothing moves across a call."""
        desc = instr.desc
        for position in desc.inputs:
            value = instr.ops[position]
            if isinstance(value, Register):
                footprint.reads |= self.mask(value)
        if desc.per_lane or desc.index < 0:
            footprint.reads |= self._mask
        for register in desc.reads:
            footprint.reads |= self.mask(register)
        for register in instr.extra_uses:
            footprint.late_reads |= self.mask(register)
        for position in desc.defs:
            footprint.writes |= self.mask(instr.register(position))
        for register in desc.writes:
            footprint.writes |= self.mask(register)
        for register in instr.extra_defs:
            footprint.late_writes |= self.mask(register)
        footprint.order = memory_order_of(instr, footprint.writes & self._stack != 0)
        footprint.loads, footprint.stores = desc.loads, desc.stores
        footprint.volatile = instr.flags & mir.VOLATILE != 0


def may_alias(a: Footprint, b: Footprint) -> bool:
    if a.root == UNKNOWN or b.root == UNKNOWN:
        return True
    if a.root != b.root:
        return a.root > 0 or b.root > 0
    return a.offset < b.offset + b.bytes and b.offset < a.offset + a.bytes


def exclusive(a: Footprint, b: Footprint) -> bool:
    """Whether at most one of two conditional instructions does anything."""
    return a.condition >= 0 and a.condition == b.condition ^ 1


def memory_latency(earlier: Footprint, later: Footprint) -> int:
    """For memory's sake: 1 if the two must issue apart, 0 if only in order, -1 for any order."""
    if may_pass(earlier.order, later.order):
        return -1
    apart = exclusive(earlier, later) or not may_alias(earlier, later)
    if may_pass(earlier.order, later.order, apart):
        return -1
    both_volatile = earlier.volatile and later.volatile
    return int(both_volatile or (earlier.stores and later.loads and not apart))


def independent(earlier: Footprint, later: Footprint) -> bool:
    """Whether two instructions may change places, control flow aside."""
    if (earlier.writes | earlier.late_writes) & later.registers():
        return False
    if (later.writes | later.late_writes) & earlier.registers():
        return False
    return memory_latency(earlier, later) < 0
