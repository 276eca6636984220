"""One packet, filled with instructions in an order in which they could run one by one.

A member that needs another's result gets it in one of three ways: it reads the new value, it reads
the source of a move, or it adds the other's immediate to its own.
"""

from __future__ import annotations

from backend.mir import MachineInstr
from backend.target.packets.items import Item, Surveyor, exclusive, memory_latency
from backend.target.pattern import Step
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import is_legal
from isa.model.packets import arrange, by_distance


def build_twin(
    surveyor: Surveyor, step: Step, instr: MachineInstr, values: list[Value]
) -> MachineInstr | None:
    twin = step.build(values, instr.line)
    if not is_legal(surveyor.context.target, twin.desc, twin.ops):
        return None
    twin.flags, twin.clobbers = instr.flags, instr.clobbers
    twin.extra_uses, twin.extra_defs = instr.extra_uses, instr.extra_defs
    return twin


def addend(item: Item, instr: MachineInstr) -> Immediate | None:
    """What an instruction adds to one register to give another, if that is all it does."""
    sums = item.traits.sums
    if len(sums) != 1 or len(instr.desc.statements) != 1 or sums[0][1].base < 0 or instr.desc.new:
        return None
    if sums[0][1].offset < 0:
        return Immediate(0)
    value = instr.immediate(sums[0][1].offset)
    return None if value.symbol or value.slot >= 0 or value.operator else value


def displace(surveyor: Surveyor, item: Item, instr: MachineInstr, amount: int) -> bool:
    """Change an immediate as if its register were greater by some amount, at no cost in size."""
    position, words = item.traits.displacement, surveyor.words(instr)
    old = instr.immediate(position)
    number = old.value + item.traits.sign * amount
    new = Immediate(ops.signed(number, instr.desc.operands[position].width), old.symbol)
    new.slot, instr.ops[position] = old.slot, new
    legal = old.operator is None and is_legal(surveyor.context.target, instr.desc, instr.ops)
    return legal and surveyor.words(instr) <= words


def may_join(producer: Item, consumer: Item) -> bool:
    """Whether a result could reach its reader within a packet, room and ranges aside."""
    instr, traits = consumer.instr, consumer.traits
    if len(producer.instr.desc.defs) == 0 or producer.traits.guard is not None:
        return False
    result = producer.instr.ops[max(producer.traits.result, 0)]
    amount = addend(producer, producer.instr)
    joins = False
    for position in instr.desc.inputs:
        if instr.ops[position] is result:
            joins = 1 << position in traits.with_new
            if amount is not None and position < len(instr.desc.operands):
                joins = joins or amount.value == 0 or position == traits.displaced
            if not joins:
                return False
    return joins


class Packet:
    def __init__(self, surveyor: Surveyor) -> None:
        self.surveyor = surveyor
        self.items: list[Item] = []
        self.instrs: list[MachineInstr] = []  # as they are issued
        self.after: list[int] = []  # for `isa.model.packets.arrange`
        self.words = 0
        self.writes = 0

    def is_full(self) -> bool:
        return self.words >= len(self.surveyor.rules.slots)

    def is_fused(self) -> bool:
        """Whether its last two items are issued as one instruction."""
        return len(self.items) > len(self.instrs)

    def add(self, item: Item) -> bool:
        if self.words + item.words > len(self.surveyor.rules.slots):
            return False
        written = 0
        for other in self.items:
            if memory_latency(other, item) > 0:
                return False
            if not exclusive(other, item):
                written |= other.writes
        if written & item.writes:
            return False
        self.after.append(-1)
        instr = self._bypass(item, written) if written & item.reads else item.instr
        if instr is not None:
            descs = [member.desc for member in self.instrs if member.desc.issue is not None]
            if instr.desc.issue is not None:
                descs.append(instr.desc)
            if len(descs) < 2 or arrange(self.surveyor.rules, descs, self.after) is not None:
                self.note(item, instr)
                return True
        self.after.pop()
        return False

    def note(self, item: Item, instr: MachineInstr) -> None:
        self.items.append(item)
        self.instrs.append(instr)
        self.words += item.words
        self.writes |= item.writes

    def _bypass(self, item: Item, written: int) -> MachineInstr | None:
        """The instruction in a form that does not wait for the packet's results."""
        surveyor, desc = self.surveyor, item.instr.desc
        if desc.index < 0 or any([surveyor.mask(register) & written for register in desc.reads]):
            return None
        instr = item.instr.copy()
        sources: dict[int, int] = {}  # by the operands to be read new: their producers
        for position in desc.inputs:
            value = instr.ops[position]
            if not isinstance(value, Register) or not surveyor.mask(value) & written:
                continue
            number = self.writer(value)
            if number < 0 or position >= len(desc.operands):
                return None
            if not self._forward(item, instr, position, number):
                sources[position] = number
        if not sources:
            return instr
        for step in item.traits.with_new.get(sum([1 << at for at in sources]), []):
            twin = build_twin(surveyor, step, instr, instr.ops)
            if twin is not None and surveyor.words(twin) <= item.words:
                for position in twin.desc.new:
                    if by_distance(twin.desc, position):
                        self.after[-1] = self.rank(sources[step.slots[position]])
                return twin
        return None

    def rank(self, number: int) -> int:
        """A member's number among those that are real instructions."""
        return len([instr for instr in self.instrs[:number] if instr.desc.issue is not None])

    def writer(self, register: Register) -> int:
        """The member whose whole and unconditional result a register is, or -1."""
        for number in range(len(self.items)):
            item = self.items[number]
            if item.traits.result >= 0 and item.instr.ops[item.traits.result] is register:
                return number
        return -1

    def _forward(self, item: Item, instr: MachineInstr, position: int, number: int) -> bool:
        producer, issued = self.items[number], self.instrs[number]
        amount = addend(producer, issued)
        if amount is None or (amount.value and position != item.traits.displaced):
            return False
        trial = instr.copy()
        trial.ops[position] = issued.ops[producer.traits.sums[0][1].base]
        if amount.value and not displace(self.surveyor, item, trial, amount.value):
            return False
        if not is_legal(self.surveyor.context.target, trial.desc, trial.ops):
            return False
        instr.ops = trial.ops
        return True


def packet_of(surveyor: Surveyor, items: list[Item]) -> Packet | None:
    packet = Packet(surveyor)
    for item in items:
        if not packet.add(item):
            return None
    return packet
