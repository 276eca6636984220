"""One packet, filled with instructions in an order in which they could run one by one.

A member that needs another's result gets it in one of three ways: it reads the new value, it reads
the source of a move, or it adds the other's immediate to its own.
"""

from __future__ import annotations

from backend.mir import MachineInstr
from backend.mir.dependence import exclusive, memory_latency
from backend.target.packets.nodes import DependenceNode, NodeBuilder
from backend.target.pattern import Step
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import is_legal
from isa.model.packets import arrange, by_distance


def build_variant(
    builder: NodeBuilder, step: Step, instr: MachineInstr, values: list[Value]
) -> MachineInstr | None:
    variant = step.build(values, instr.line)
    if not is_legal(builder.context.target, variant.desc, variant.ops):
        return None
    variant.flags, variant.clobbers = instr.flags, instr.clobbers
    variant.extra_uses, variant.extra_defs = instr.extra_uses, instr.extra_defs
    return variant


def addend(node: DependenceNode, instr: MachineInstr) -> Immediate | None:
    """What an instruction adds to one register to give another, if that is all it does."""
    sums = node.info.sums
    if len(sums) != 1 or len(instr.desc.statements) != 1 or sums[0][1].base < 0 or instr.desc.new:
        return None
    if sums[0][1].offset < 0:
        return Immediate(0)
    value = instr.immediate(sums[0][1].offset)
    return None if value.symbol or value.slot >= 0 or value.operator else value


def displace(builder: NodeBuilder, node: DependenceNode, instr: MachineInstr, amount: int) -> bool:
    """Change an immediate as if its register were greater by some amount, at no cost in size."""
    position, words = node.info.displacement, builder.words(instr)
    old = instr.immediate(position)
    number = old.value + node.info.sign * amount
    new = Immediate(ops.signed(number, instr.desc.operands[position].width), old.symbol)
    new.slot, instr.ops[position] = old.slot, new
    legal = old.operator is None and is_legal(builder.context.target, instr.desc, instr.ops)
    return legal and builder.words(instr) <= words


def may_join(producer: DependenceNode, consumer: DependenceNode) -> bool:
    """Whether a result could reach its reader within a packet, room and ranges aside."""
    instr, info = consumer.instr, consumer.info
    if len(producer.instr.desc.defs) == 0 or producer.info.guard is not None:
        return False
    result = producer.instr.ops[max(producer.info.result, 0)]
    amount = addend(producer, producer.instr)
    joins = False
    for position in instr.desc.inputs:
        if instr.ops[position] is result:
            joins = 1 << position in info.with_new
            if amount is not None and position < len(instr.desc.operands):
                joins = joins or amount.value == 0 or position == info.displaced
            if not joins:
                return False
    return joins


class Packet:
    def __init__(self, builder: NodeBuilder) -> None:
        self.builder = builder
        self.nodes: list[DependenceNode] = []
        self.instrs: list[MachineInstr] = []  # as they are issued
        self.after: list[int] = []  # for `isa.model.packets.arrange`
        self.words = 0
        self.writes = 0

    def is_full(self) -> bool:
        return self.words >= len(self.builder.rules.slots)

    def is_fused(self) -> bool:
        """Whether its last two nodes are issued as one instruction."""
        return len(self.nodes) > len(self.instrs)

    def add(self, node: DependenceNode) -> bool:
        if self.words + node.words > len(self.builder.rules.slots):
            return False
        written = 0
        for other in self.nodes:
            if memory_latency(other, node) > 0:
                return False
            if not exclusive(other, node):
                written |= other.writes
        if written & node.writes:
            return False
        self.after.append(-1)
        instr = self._bypass(node, written) if written & node.reads else node.instr
        if instr is not None:
            descs = [member.desc for member in self.instrs if member.desc.issue is not None]
            if instr.desc.issue is not None:
                descs.append(instr.desc)
            if len(descs) < 2 or arrange(self.builder.rules, descs, self.after) is not None:
                self.note(node, instr)
                return True
        self.after.pop()
        return False

    def note(self, node: DependenceNode, instr: MachineInstr) -> None:
        self.nodes.append(node)
        self.instrs.append(instr)
        self.words += node.words
        self.writes |= node.writes

    def _bypass(self, node: DependenceNode, written: int) -> MachineInstr | None:
        """The instruction in a form that does not wait for the packet's results."""
        builder, desc = self.builder, node.instr.desc
        if desc.index < 0 or any(builder.mask(register) & written for register in desc.reads):
            return None
        instr = node.instr.copy()
        sources: dict[int, int] = {}  # by the operands to be read new: their producers
        for position in desc.inputs:
            value = instr.ops[position]
            if not isinstance(value, Register) or not builder.mask(value) & written:
                continue
            number = self.writer(value)
            if number < 0 or position >= len(desc.operands):
                return None
            if not self._forward(node, instr, position, number):
                sources[position] = number
        if not sources:
            return instr
        for step in node.info.with_new.get(sum(1 << at for at in sources), []):
            variant = build_variant(builder, step, instr, instr.ops)
            if variant is not None and builder.words(variant) <= node.words:
                for position in variant.desc.new:
                    if by_distance(variant.desc, position):
                        self.after[-1] = self.rank(sources[step.slots[position]])
                return variant
        return None

    def rank(self, number: int) -> int:
        """A member's number among those that are real instructions."""
        return len([instr for instr in self.instrs[:number] if instr.desc.issue is not None])

    def writer(self, register: Register) -> int:
        """The member whose whole and unconditional result a register is, or -1."""
        for number, node in enumerate(self.nodes):
            if node.info.result >= 0 and node.instr.ops[node.info.result] is register:
                return number
        return -1

    def _forward(
        self, node: DependenceNode, instr: MachineInstr, position: int, number: int
    ) -> bool:
        producer, issued = self.nodes[number], self.instrs[number]
        amount = addend(producer, issued)
        if amount is None or (amount.value and position != node.info.displaced):
            return False
        trial = instr.copy()
        trial.ops[position] = issued.ops[producer.info.sums[0][1].base]
        if amount.value and not displace(self.builder, node, trial, amount.value):
            return False
        if not is_legal(self.builder.context.target, trial.desc, trial.ops):
            return False
        instr.ops = trial.ops
        return True


def packet_of(builder: NodeBuilder, nodes: list[DependenceNode]) -> Packet | None:
    packet = Packet(builder)
    for node in nodes:
        if not packet.add(node):
            return None
    return packet
