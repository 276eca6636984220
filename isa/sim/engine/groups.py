"""Fetch the program in groups, the simulator's steps, and count how often each one runs.

A group is one instruction, or a packet whose members all read the old state. A fetched group is
kept until a store changes one of its bytes.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property

from isa.expr import Expr, ops
from isa.model import BARRIER, JUMP, SET, STORE, Instruction, Statement, Target
from isa.model.binding import bind_group
from isa.model.encoding import Decoded, Decoder
from isa.model.packets import decode_group
from isa.model.spaces import noun
from isa.sim.engine.flatten import flattened
from isa.sim.engine.memory import AddressSpace, Trap

MAX_MEMBERS = 8
_SETTLING = 24  # runs of a rewritten group before it is worth translating again


def cycle_counter(target: Target) -> Expr:
    """A register after the target's own, which adds up the cycles that `latency` computes."""
    return Expr(ops.REG, 64, [], len(target.registers))


class Group:
    def __init__(self, target: Target, address: int, members: list[Decoded], data: bytes) -> None:
        self.target = target
        self.address = address
        self.members = members
        self.data = data[: sum(member.size for member in members)]
        self.next = address + len(self.data) // target.code.cell_bytes & ops.mask(
            target.code.address
        )
        self.following = 0  # the cells of the next group, if this one can skip it
        self.count = 0  # executions that `Program.tally` has not yet added up
        self.went = self.next  # where it led when it was last interpreted
        self.unsettled = 0  # how many more times only the stepper may run it

    @cached_property
    def statements(self) -> list[Statement]:
        members = [(member.instr, member.values) for member in self.members]
        counter = cycle_counter(self.target)
        return bind_group(self.target, members, self.address, self.next, self.following, counter)

    @cached_property
    def flat(self) -> list[Statement]:
        """The statements that the fast engines run."""
        return flattened(self.target, self.statements) if self.accesses_memory else self.statements

    @cached_property
    def described(self) -> bool:
        return all(member.instr.described for member in self.members)

    @cached_property
    def ordinary(self) -> bool:
        """Whether it only computes, accesses memory and jumps."""
        kinds = (SET, STORE, JUMP, BARRIER)
        return self.described and all(statement.kind in kinds for statement in self.statements)

    @cached_property
    def accesses_memory(self) -> bool:
        return any(s.kind == STORE or any(arg.loads for arg in s.args) for s in self.statements)


class Program:
    """The groups fetched so far, and totals of what has run."""

    def __init__(self, target: Target, memory: AddressSpace) -> None:
        self.target = target
        self.memory = memory
        self.decoder = Decoder(target)
        self.groups: dict[int, Group] = {}
        self.changed: list[tuple[int, int]] = []  # code that was overwritten: flat address and size
        self.rewrites: Counter[int] = Counter()  # how often the group at an address has changed
        self.cycles = 0
        self.by_address: Counter[int] = Counter()
        self.by_instruction: Counter[Instruction] = Counter()

    def fetch(self, address: int) -> Group:
        group = self.groups.get(address)
        if group is not None:
            return group
        target, code = self.target, self.target.code
        region = self.memory.find(self.memory.flat(code, address), 1)
        if region is None:
            raise Trap("bad address: no memory to fetch an instruction from")
        if address % target.code_align:
            aligned = f"aligned to {target.code_align} {noun(code)}s"
            raise Trap(f"bad address: instructions are {aligned}")
        offset = self.memory.flat(code, address) - region.start
        data = region.data[offset : offset + MAX_MEMBERS * self.decoder.longest]
        members = decode_group(self.decoder, data, 0, address)
        if not members:
            raise Trap(
                f"bad opcode: no instruction has the bytes {data[: self.decoder.longest].hex(' ')}"
            )
        group = self.groups[address] = Group(target, address, members, data)
        group.unsettled = _SETTLING if address in self.rewrites else 0
        size = len(group.data)
        if any(member.instr.skips for member in members):
            data = region.data[offset + size : offset + size + MAX_MEMBERS * self.decoder.longest]
            passed = sum(it.size for it in decode_group(self.decoder, data, 0, group.next))
            group.following = passed // code.cell_bytes or target.code_align
        region.mark_code(
            offset, min(size + group.following * code.cell_bytes, region.size - offset)
        )
        return group

    def store(self, address: int, width: int, value: int) -> None:
        """Do a STORE, whose address tells its space."""
        self.write(*self.memory.stored(address, width, value))

    def write(self, address: int, data: bytes) -> None:
        """Store flat bytes, noting any code that they change."""
        if data:
            region = self.memory.locate(address, len(data), "store")
            offset = address - region.start
            if region.holds_code(offset, len(data)):
                if region.data[offset : offset + len(data)] != data:
                    self.changed.append((address, len(data)))
            region.data[offset : offset + len(data)] = data

    def overwritten(self) -> list[Group]:
        """The groups that stores have changed since the last call."""
        reach, cell = 2 * MAX_MEMBERS * self.decoder.longest, self.target.code.cell_bytes
        found: dict[Group, None] = {}
        for flat, size in self.changed:
            first = flat - self.memory.flat(self.target.code, 0)
            start = first // cell
            for address in range(start - reach, (first + size + cell - 1) // cell):
                group = self.groups.get(address)
                if group and address + len(group.data) // cell + group.following > start:
                    found[group] = None
        self.changed.clear()
        return list(found)

    def forget(self, group: Group) -> None:
        """Drop an overwritten group. The engines must have handed in its count."""
        self._add(group)
        del self.groups[group.address]
        self.rewrites[group.address] += 1

    def tally(self) -> None:
        for group in self.groups.values():
            self._add(group)

    def _add(self, group: Group) -> None:
        count, group.count = group.count, 0
        if count:
            self.cycles += count * max(member.instr.latency for member in group.members)
            self.by_address[group.address] += count
            for member in group.members:
                self.by_instruction[member.instr] += count
