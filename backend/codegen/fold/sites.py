"""Where each virtual register is written and read, kept true as folds are made.

No instruction is added, and none is removed until `sweep`, so positions in a block hold.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import is_read_later, is_written_between, mask_of, units_of
from backend.target.context import Context
from backend.target.moves import Moves, number_of
from isa.expr import ops
from isa.model import Immediate, Instruction, Register, RegisterClass, Value


class Site:
    """An instruction and its place."""

    def __init__(self, instr: MachineInstr, block: MachineBlock, position: int) -> None:
        self.instr = instr
        self.block = block
        self.position = position
        self.queued = False
        self.dead = False

    def result(self) -> Register:
        return self.instr.register(self.instr.desc.defs[0])


class Sites:
    def __init__(self, function: MachineFunction, context: Context, moves: Moves) -> None:
        self.function = function
        self.context = context
        self.moves = moves
        count = len(function.virtuals)
        self.first = function.physical_count  # the next four are by virtual register, from here
        self.users: list[list[Site]] = [[] for _ in range(count)]  # some may use it no longer
        self.counts = [0] * count
        self.values: list[Value | None] = [None] * count  # what its definition is a move of
        self.writers: list[Site | None] = [None] * count
        self.all: list[Site] = []
        self.tuples: list[Site] = []  # each PART and GATHER
        self.queue: list[Site] = []  # the moves whose users have yet to be tried
        self._emptied: list[MachineBlock] = []
        for block in function.blocks:
            for position, instr in enumerate(block.instrs):
                self._add(Site(instr, block, position))
        for site in self.tuples:
            self.notice(site)

    def _add(self, site: Site) -> None:
        instr = site.instr
        self.all.append(site)
        for place in instr.desc.inputs:
            self._count(instr.ops[place], 1, site)
        for register in instr.extra_uses:
            self._count(register, 1, site)
        self._note_results(site)
        if instr.desc.index == mir.PART or instr.desc.index == mir.GATHER:
            self.tuples.append(site)
        else:
            self.notice(site)

    def _note_results(self, site: Site) -> None:
        for place in site.instr.desc.defs:
            register = site.instr.register(place)
            if register.virtual_class is not None:
                self.writers[register.index - self.first] = site

    def _count(self, value: Value, change: int, user: Site | None) -> None:
        if isinstance(value, Register) and value.virtual_class is not None:
            number = value.index - self.first
            self.counts[number] += change
            users = self.users[number]
            if user is not None and (not users or users[-1] is not user):
                users.append(user)

    def uses(self, register: Register) -> int:
        return self.counts[register.index - self.first]

    def readers(self, register: Register) -> list[Site]:
        users = dict.fromkeys(self.users[register.index - self.first])
        return [site for site in users if not site.dead and register in site.instr.uses()]

    def writer(self, value: Value) -> Site | None:
        """The definition of a virtual register, if a fold may look through it."""
        if not isinstance(value, Register) or value.virtual_class is None:
            return None
        site = self.writers[value.index - self.first]
        return None if site is None or site.dead or site.instr.flags else site

    def known(self, value: Value) -> Value | None:
        """What a virtual register is a move of."""
        if isinstance(value, Register) and value.virtual_class is not None:
            return self.values[value.index - self.first]
        return None

    def origin(self, value: Value) -> Value:
        """The constant or the virtual register that a chain of moves starts from."""
        while True:
            source, move = self.known(value), self.writer(value)
            if source is None or move is None or not self.moves.may_forward(move.instr, source):
                return value
            if isinstance(source, Register) and source.virtual_class is None:
                return value
            value = source

    def stand_in(self, registers: RegisterClass) -> Register:
        """A register to try a fold with, which is the function's only after `adopt`."""
        register = Register("", self.function.register_count(), registers.bits)
        register.virtual_class = registers
        return register

    def adopt(self, register: Register) -> None:
        self.function.virtuals.append(register)
        self.users.append([])
        self.counts.append(0)
        self.values.append(None)
        self.writers.append(None)

    def forget(self, register: Register) -> None:
        """Its definition is about to write another register."""
        self.writers[register.index - self.first] = self.values[register.index - self.first] = None

    def notice(self, site: Site) -> None:
        """Queue an instruction if it is a move."""
        instr, kind = site.instr, site.instr.desc.index
        if kind == mir.PART or kind == mir.GATHER:
            if instr.flags or site.result().virtual_class is None:
                return
            source = self.part_of(instr) if kind == mir.PART else self.whole_of(instr.uses())
        else:
            source = self.moves.source(instr)
        if source is not None:
            self.values[site.result().index - self.first] = source
            self._enqueue(site)

    def part_of(self, instr: MachineInstr) -> Value | None:
        """What a PART gives, if its tuple is a constant or was gathered."""
        whole, part, bits = (
            self.origin(instr.ops[1]),
            instr.immediate(2).value,
            instr.register(0).bits,
        )
        number, gather = number_of(whole), self.writer(whole)
        if number is not None:
            return Immediate(ops.signed(number >> part * bits, bits))
        if gather is not None and gather.instr.desc.index == mir.GATHER:
            register = gather.instr.register(1 + part)
            if register.virtual_class is not None and register.bits == bits:
                return register
        return None

    def whole_of(self, parts: list[Register]) -> Value | None:
        """The constant or the virtual tuple that has these parts, low first."""
        origins, bits = [self.origin(part) for part in parts], parts[0].bits
        total = 0
        for place, origin in enumerate(origins):
            number, writer = number_of(origin), self.writer(origin)
            if place and writer is not None and writer.instr.desc.index == mir.UNDEF:
                number = -1 if ops.signed(total, place * bits) < 0 else 0
            if number is None:
                return self.tuple_of(origins)
            total |= (number & ops.mask(bits)) << place * bits
        return Immediate(ops.signed(total, bits * len(parts)))

    def tuple_of(self, parts: list[Value]) -> Register | None:
        """The virtual tuple that was taken apart into these."""
        whole: Register | None = None
        for place, part in enumerate(parts):
            writer = self.writer(part)
            if writer is None or writer.instr.desc.index != mir.PART:
                return None
            source = writer.instr.register(1)
            if writer.instr.immediate(2).value != place or (place and source is not whole):
                return None
            if source.virtual_class is None or source.bits != writer.result().bits * len(parts):
                return None
            whole = source
        return whole

    def _enqueue(self, site: Site) -> None:
        if not site.queued:
            site.queued = True
            self.queue.append(site)

    def reaches(self, start: Site, value: Value, end: Site) -> bool:
        """Whether what one instruction reads still has the same value at another."""
        if not isinstance(value, Register) or value.virtual_class is not None:
            return True
        if end.block is not start.block or end.position < start.position:
            return False
        return not is_written_between(value, end.block, start.position, end.position)

    def survives(self, start: Site, value: Value, end: Site) -> bool:
        """The same, where the first instruction may itself overwrite it."""
        if isinstance(value, Register) and value.virtual_class is None:
            if units_of(value) & mask_of(start.instr.defs()):
                return False
        return self.reaches(start, value, end)

    def wanted(self, site: Site, results: list[Register]) -> Register | None:
        """One of an instruction's results that something reads."""
        for result in results:
            if result.virtual_class is not None:
                if self.uses(result):
                    return result
            elif is_read_later(result, site.block, site.position, self.context.target_info.abi):
                return result
        return None

    def commit(
        self, site: Site, before: list[Register], desc: Instruction, ops: list[Value]
    ) -> None:
        """Make a fold. `before` is what the instruction read until now."""
        instr = site.instr
        instr.desc, instr.ops = desc, ops
        self.context.count("fold.folded")
        for register in instr.uses():
            fresh = register not in before
            self._count(register, 1, site if fresh else None)
            source = self.writer(register) if fresh and self.known(register) is not None else None
            if source is not None:
                self._enqueue(source)
        for register in before:
            self._count(register, -1, None)
        self.release(before)
        self._note_results(site)
        self.notice(site)

    def release(self, registers: list[Register]) -> None:
        """Delete the definitions of those that have no use left, and so on up."""
        pending = registers.copy()
        while pending:
            register = pending.pop()
            site = self.writer(register)
            if site is None or self.uses(register) or not site.instr.is_pure():
                continue
            if site.instr.desc.index != mir.PHI and self.wanted(site, site.instr.defs()) is None:
                pending += self.delete(site)

    def delete(self, site: Site) -> list[Register]:
        """Gives what it read."""
        site.dead = True
        site.instr.flags |= mir.UNNEEDED
        self._emptied.append(site.block)
        read = site.instr.uses()
        for register in read:
            self._count(register, -1, None)
        return read

    def sweep(self) -> None:
        for block in dict.fromkeys(self._emptied):
            block.instrs = [instr for instr in block.instrs if not instr.flags & mir.UNNEEDED]
