"""Run a wave: all lanes of each instruction, with the memory that is its group's or a lane's own.

Lanes access memory in the order of their numbers. As with the plain stepper, an instruction that
traps has no effect on registers, memory or counts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, BinaryIO, Final

from isa.expr import Expr, evaluate, leaves, ops
from isa.model import DEVICE_SCOPE, GROUP_SCOPE, Register, Space, Statement, Target
from isa.model.binding import pieces
from isa.model.spaces import ADDRESS_BITS, locate, noun, pack, unpack
from isa.sim.engine.groups import Group, Program
from isa.sim.engine.memory import Trap
from isa.sim.engine.stepper import Stepper, hexadecimal
from isa.sim.lanes.scoreboard import Scoreboard, Usage
from isa.sim.lanes.translate import translate

USUAL_CELLS: Final = 1 << 16  # of a group's or a lane's space, where nothing says how many
DIRT: Final = 0xA5  # in each byte of what a launch leaves undefined


class Scratch:
    """The cells that one work-group, or one lane, has of a space."""

    def __init__(self, space: Space, cells: int, fill: int = 0) -> None:
        self.space = space
        self.cells = cells
        self.data = bytearray([fill]) * (cells * space.cell_bytes)

    def span(self, address: int, cells: int, access: str) -> slice:
        space = self.space
        if address + cells > self.cells:
            owner = "work-group" if space.scope == GROUP_SCOPE else "lane"
            raise Trap(
                f"bad address: {access} of {cells} {noun(space)}{'s' * (cells != 1)} at "
                f"{address:#x} in {space.name}, of which the {owner} has {self.cells}"
            )
        return slice(address * space.cell_bytes, (address + cells) * space.cell_bytes)


class WorkGroup:
    """What the waves of one group share. `sizes` are in cells, by the name of a space."""

    def __init__(self, sizes: dict[str, int], fill: int = 0) -> None:
        self.sizes = sizes
        self.fill = fill
        self.memory: dict[Space, Scratch] = {}

    def new_scratch(self, space: Space) -> Scratch:
        usual = min(USUAL_CELLS, 1 << space.address)
        return Scratch(space, self.sizes.get(space.name, usual), self.fill)


class Wave:
    def __init__(self, target: Target, group: WorkGroup, place: Callable[[int], str]) -> None:
        assert target.lanes is not None
        self.count = target.lanes.count
        self.group = group
        self.registers: list[Any] = [0] * (len(target.registers) + 1)  # and the cycle counter
        dirt = int.from_bytes(bytes([group.fill]) * 128, "little")
        shared: dict[int, list[int]] = {}  # no list is ever changed in place
        for register in target.registers:
            if not register.parts:
                value = dirt & ops.mask(register.bits)
                vector = shared.setdefault(value, [value] * self.count)
                self.registers[register.index] = value if register.uniform else vector
        self.pc = 0
        self.scoreboard = Scoreboard(target, place)
        self.memory: dict[tuple[Space, int], Scratch] = {}  # by lane

    def set(self, register: Register, value: int, lane: int | None = None) -> None:
        """In one lane, or in all."""
        for part, low in pieces(register):
            bits = value >> low & ops.mask(part.bits)
            if part.uniform:
                self.registers[part.index] = bits
            elif lane is None:
                self.registers[part.index] = [bits] * self.count
            else:
                old = self.registers[part.index]
                self.registers[part.index] = [*old[:lane], bits, *old[lane + 1 :]]

    def scratch(self, space: Space, lane: int) -> Scratch:
        if space.scope == GROUP_SCOPE:
            if space not in self.group.memory:
                self.group.memory[space] = self.group.new_scratch(space)
            return self.group.memory[space]
        if (space, lane) not in self.memory:
            self.memory[space, lane] = self.group.new_scratch(space)
        return self.memory[space, lane]


class _Prepared:
    def __init__(self, group: Group) -> None:
        instr, lanes = group.members[0].instr, group.target.lanes
        if not instr.described:
            raise Trap(f"'{instr.name}' has no `does`, so it cannot be executed")
        self.translation = translate(group)
        self.usage = Usage(group)
        assert lanes is not None
        self.is_barrier = instr in lanes.barriers
        self.align = lanes.aligned.get(instr.index, 1)


class WaveStepper(Stepper):
    """Runs `wave`, which at first has only lane 0 active. It is also its own engine."""

    registers: list[Any]

    def __init__(
        self,
        program: Program,
        streams: tuple[BinaryIO, BinaryIO, BinaryIO],
        place: Callable[[int], str],
        stops: set[int],
    ) -> None:
        super().__init__(program, *streams)
        lanes = self.target.lanes
        assert lanes is not None and lanes.mask is not None
        self.stops = stops
        self.at_barrier = False  # the last step was one
        self._mask = [(part.index, low) for part, low in pieces(lanes.mask)]
        self._active: tuple[int, list[int]] = (0, [])
        self._prepared: dict[Group, _Prepared] = {}
        self._align = 1  # of the current instruction's accesses
        self._undo: list[tuple[Any, slice, bytes]] = []
        self.wave = Wave(self.target, WorkGroup({}), place)
        self.wave.set(lanes.mask, 1)
        self.registers = self.wave.registers

    def switch(self, wave: Wave) -> None:
        """Go on with another wave. Cycles are counted across them all."""
        self.wave.pc, wave.registers[-1] = self.pc, self.registers[-1]
        self.wave, self.registers, self.pc = wave, wave.registers, wave.pc

    def active(self) -> list[int]:
        mask = 0
        for index, low in self._mask:
            mask |= self.registers[index] << low
        if mask != self._active[0]:
            self._active = mask, [lane for lane in range(self.wave.count) if mask >> lane & 1]
        return self._active[1]

    def step(self, group: Group) -> None:
        prepared = self._prepared.get(group)
        if prepared is None:
            prepared = self._prepared[group] = _Prepared(group)
        scoreboard, lanes = self.wave.scoreboard, self.active()
        scoreboard.check(prepared.usage)
        self._character, self._align = None, prepared.align
        self._undo.clear()
        try:
            jump = prepared.translation.routine(self, self.registers, lanes)
        except Trap:
            for data, span, old in reversed(self._undo):
                data[span] = old
            raise
        scoreboard.record(prepared.usage, group.address)
        self.pc = group.next if jump is None else jump
        self.at_barrier = prepared.is_barrier
        group.count += 1
        self.steps += 1
        if self.log is not None:
            shown = lanes if prepared.usage.instr.only_lane is None else range(self.wave.count)
            self.log += self._written(prepared.translation.written, list(shown))

    def _written(self, indices: list[int], lanes: list[int]) -> list[str]:
        texts = []
        for register in [
            self.target.registers[it] for it in indices if it < len(self.registers) - 1
        ]:
            held = self.registers[register.index]
            values = [held] if register.uniform else [held[lane] for lane in lanes]
            shown = ",".join(hexadecimal(value, register.bits) for value in values)
            texts += [f"{register.name}={shown}"] if values else []
        return texts

    def value(self, expr: Expr, lane: int = 0) -> int:
        held = {leaf: self.registers[leaf.value] for leaf in leaves(expr)}
        own = {leaf: it[lane] if isinstance(it, list) else it for leaf, it in held.items()}
        return evaluate(expr, own)

    def resolve(self, address: int) -> tuple[Space, int]:
        """The space and address that an access reaches, through any window."""
        space, address = locate(self.target, address)
        for inner, start in space.windows:
            if 0 <= address - start < 1 << inner.address:
                return inner, address - start
        return self.target.mem if space.windows else space, address

    def load(self, address: int, width: int, lane: int) -> int:
        space, address = self.resolve(address)
        try:
            self._check_aligned(address)
            if space.scope == DEVICE_SCOPE:
                return self._load(space.index << ADDRESS_BITS | address, width)
            scratch = self.wave.scratch(space, lane)
            data = scratch.data[scratch.span(address, width // space.unit, "load")]
        except Trap as trap:
            raise self._in_lane(trap, lane) from None
        return unpack(space, bytes(data), self.target.big_endian)

    def store(self, address: int, value: int, width: int, lane: int) -> None:
        space, address = self.resolve(address)
        try:
            self._check_aligned(address)
            if space.scope == DEVICE_SCOPE:
                self._store_shared(space.index << ADDRESS_BITS | address, value, width)
                return
            scratch, cells = self.wave.scratch(space, lane), width // space.unit
            span = scratch.span(address, cells, "store")
        except Trap as trap:
            raise self._in_lane(trap, lane) from None
        self._undo.append((scratch.data, span, bytes(scratch.data[span])))
        scratch.data[span] = pack(space, value, cells, self.target.big_endian)
        if self.log is not None:
            where = hexadecimal(address, space.address)
            self.log.append(f"{space.name}{width}[{where}]={hexadecimal(value, width)}")

    def _check_aligned(self, address: int) -> None:
        if address % self._align:
            raise Trap(f"bad address: {address:#x} is not a multiple of {self._align}")

    def _store_shared(self, address: int, value: int, width: int) -> None:
        if address not in (self.devices.output, self.devices.exit):
            _, start, size = self.memory.span(address, width)
            region = self.memory.locate(start, size, "store")
            span = slice(start - region.start, start - region.start + size)
            self._undo.append((region.data, span, region.data[span]))
        self._store(address, value, width)

    def _in_lane(self, trap: Trap, lane: int) -> Trap:
        alone = self.active() == [0]
        per_lane = self.program.fetch(self.pc).members[0].instr.per_lane
        return Trap(f"{trap}, in lane {lane}") if per_lane and not alone else trap

    def act(self, statement: Statement, args: list[int]) -> int:
        self._check(statement, args)
        return self._perform(statement, args)

    def run(self, fuel: int) -> None:
        """Up to so many steps; fewer at an exit, a stop, a barrier or a change of code."""
        program, stops = self.program, self.stops
        for _ in range(fuel):
            self.step(program.fetch(self.pc))
            if self.at_barrier or self.status is not None or self.pc in stops or program.changed:
                return

    def forget(self, group: Group) -> None:
        self._prepared.pop(group, None)

    def flush(self) -> None:
        """Nothing that is prepared depends on the stops."""

    def count(self) -> None:
        """Each group's count is always up to date."""
