"""Launch a kernel on a grid of work-groups, as the target's `conventions` say.

Work-groups run one after another, and a group's waves take turns. Registers and memory that the
launch does not define start dirty. Each buffer has unmapped addresses on both sides, and where
addresses are wide enough it lies across a multiple of 2**32, so that a lost carry shows.
"""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterable
from typing import Any, BinaryIO, Final, TextIO

from isa import arguments
from isa.binary.image import Image
from isa.expr import Expr, evaluate, leaves, ops, var
from isa.model import GROUP_SCOPE, LAUNCH_FACTS, Convention, Register, Target
from isa.model.waits import units_of
from isa.sim.engine.memory import Trap
from isa.sim.lanes.waves import DIRT, USUAL_CELLS, Wave, WorkGroup
from isa.sim.simulator import Simulator
from isa.source import Location, error, suggest

MAX_GROUP_SIZE: Final = 1 << 12
MAX_SCRATCH: Final = 1 << 30  # bytes of one work-group's own memory, its lanes' included
_TURN: Final = 1 << 12  # steps of one wave, after which another may run
_GAP: Final = 256  # between buffers, and their alignment
_LOCAL_ALIGN: Final = 16
_OVERREAD: Final = 64  # compilers load the last arguments with a wider load than they need
_UNSET: Final = b"\xa5"  # in padding, which may be where a forgotten argument belongs
_FACTS: Final = {name: var(index, 64) for index, name in enumerate(LAUNCH_FACTS)}

Extent = tuple[int, int, int]


class Local:
    """An argument that points to so many bytes of each work-group's own memory."""

    def __init__(self, size: int) -> None:
        self.size = arguments.count("size", size)


def launch(
    target: Target,
    image: Image,
    kernel: str,
    args: Iterable[object] = (),
    *,
    groups: int | Iterable[int] = 1,
    group_size: int | Iterable[int] | None = None,
    max_steps: int | None = None,
    stdout: BinaryIO | None = None,
    trace: TextIO | None = None,
) -> dict[str, int]:
    """Run a kernel to its end, change the buffers among `args` in place, and give the counters.

    Raises Fault, and then leaves the buffers as they were.
    """
    grid = Grid(target, image, stdout=stdout, trace=trace)
    grid.launch(kernel, args, groups, group_size, max_steps)
    return grid.counters()


def _extent(name: str, value: object) -> Extent:
    listed = value if isinstance(value, Iterable) else [value]
    sizes = arguments.each(name, listed, arguments.integer)
    if not 1 <= len(sizes) <= 3 or not all(0 < size < 1 << 32 for size in sizes):
        raise arguments.refusal(f"`{name}` must be one to three numbers from 1 to {ops.mask(32)}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def _places(extent: Extent) -> Iterable[Extent]:
    """With x varying fastest."""
    return ((x, y, z) for z in range(extent[2]) for y in range(extent[1]) for x in range(extent[0]))


def _facts(prefix: str, values: Extent) -> dict[Expr, int]:
    return {_FACTS[f"{prefix}_{axis}"]: value for axis, value in zip("xyz", values, strict=True)}


class Grid(Simulator):
    """A simulator for one launch, which has no RAM but the image and the arguments."""

    has_ram = False

    def __init__(self, target: Target, image: Image, **options: Any) -> None:
        super().__init__(target, image, **options)
        if self._waves is None:
            raise error(target.where, f"'{target.name}' has no `lanes`, which a launch needs")
        if target.mem.unit != 8:
            raise error(target.where, "a launch needs a memory of bytes")
        self._machine = self._waves
        self._free = max((it.address + it.size for it in image.segments), default=0)
        self._convention = Convention()
        self._fields: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._facts: dict[Expr, int] = {}
        self._buffers: dict[int, tuple[int, memoryview]] = {}  # by the object's identity

    def launch(
        self,
        kernel: str,
        args: Iterable[object],
        groups: int | Iterable[int],
        group_size: int | Iterable[int] | None,
        max_steps: int | None,
    ) -> None:
        size = _extent("group_size", self._machine.wave.count if group_size is None else group_size)
        extent = _extent("groups", groups)
        if math.prod(size) > MAX_GROUP_SIZE:
            raise arguments.refusal(f"a work-group passes the limit of {MAX_GROUP_SIZE} lanes")
        limit = math.inf if max_steps is None else arguments.count("max_steps", max_steps)
        start = self._describe(arguments.instance("kernel", kernel, str))
        self._facts = _facts("size", size) | _facts("groups", extent)
        self._pass(kernel, arguments.each("args", args, lambda _, value: value))
        self._check_sizes(kernel, math.prod(size))
        for place in _places(extent):
            self._run_group(self._new_group(start, place, size), place, limit)
        for address, view in self._buffers.values():
            if not view.readonly:
                view[:] = self.read(address, len(view))

    def _describe(self, kernel: str) -> int:
        """Find a kernel's convention and read its descriptor. Gives its first instruction."""
        symbols, target = self.image.symbols, self.target
        if kernel not in symbols:
            hint = suggest(kernel, symbols)
            raise arguments.refusal(f"the program has no kernel '{kernel}'{hint}")
        usable = [one for one in target.conventions.values() if one.entry]
        if not usable:
            raise error(
                target.where, f"none of the `conventions` of '{target.name}' has an `entry`"
            )
        records = [(one, one.descriptor) for one in usable]
        found = [one for one, record in records if record and kernel + record.suffix in symbols]
        found += [one for one, record in records if record is None]
        if not found:
            wanted = " or ".join(record.opening for _, record in records if record)
            raise arguments.refusal(f"'{kernel}' is not a kernel: it has no {wanted}")
        convention = self._convention = found[0]
        record = convention.descriptor
        if record is not None:
            data = self.read(symbols[kernel + record.suffix], record.size)
            packed = int.from_bytes(data, self._machine.order)
            self._fields = {it.name: packed >> it.low & ops.mask(it.bits) for it in record.fields}
        values = convention.field_values(self._fields)
        self._sizes = {name: evaluate(size, values) for name, size in convention.sizes.items()}
        return symbols[kernel]

    def _check_sizes(self, kernel: str, lanes: int) -> None:
        total = 0
        for space in self.target.spaces:
            copies = 1 if space.scope == GROUP_SCOPE else lanes
            total += self._sizes.get(space.name, 0) * space.cell_bytes * copies
        if total > MAX_SCRATCH:
            limit = f"the simulator's limit of {MAX_SCRATCH >> 30} GiB"
            raise error(Location(), f"a work-group of '{kernel}' takes {total} bytes, past {limit}")

    def _allocate(self, data: bytes) -> int:
        mem = self.target.mem
        start = self._free + -self._free % _GAP + _GAP
        if mem.address > 32:
            before = len(data) // 2
            start = ((start + before >> 32) + 1 << 32) - (before - before % _GAP)
        self._free = start + len(data)
        if self._free > 1 << mem.address:
            raise arguments.refusal(f"the buffers do not fit in {mem.address}-bit addresses")
        if data:
            self._program.memory.add(mem, start, len(data))
            self.write(start, data)
        return start

    def _pass(self, kernel: str, args: list[object]) -> None:
        convention, data = self._convention, b""
        for index, value in enumerate(args):
            packed, align = self._packed(f"args[{index}]", value)
            data += bytes(-len(data) % align) + packed
        given, word = len(data), self.target.word // 8
        wanted, padding = self._sizes.get("arguments", given), -given % self._pointer_size()
        if convention.hidden is not None and wanted == given + padding + convention.hidden_size:
            data += _UNSET * padding + self._contents(convention.hidden)
        elif not given <= wanted <= given + -given % word:
            hidden = convention.hidden_size if wanted >= convention.hidden_size else 0
            own = f" ({wanted - hidden}, if it has hidden ones)" if hidden else ""
            message = (
                f"'{kernel}' takes {wanted} bytes of arguments{own}, and these come to {given}"
            )
            raise arguments.refusal(message)
        address = self._allocate(data.ljust(wanted + _OVERREAD, b"\0"))
        dispatch = self._allocate(self._contents(convention.dispatch))
        self._facts |= {_FACTS["arguments"]: address, _FACTS["dispatch"]: dispatch}

    def _contents(self, expr: Expr | None) -> bytes:
        if expr is None:
            return b""
        value = evaluate(expr, dict.fromkeys(leaves(expr), 0) | self._facts)
        return value.to_bytes(expr.width // 8, self._machine.order)

    def _pointer_size(self, bits: int = 0) -> int:
        return max((bits or self.target.mem.address) + 7 >> 3, 1)

    def _packed(self, name: str, value: Any) -> tuple[bytes, int]:
        """An argument's bytes, and their alignment."""
        word, order = self.target.word, self._machine.order
        if isinstance(value, Local):
            number, size = self._reserve_local(name, value)
        elif isinstance(value, float):
            try:
                return struct.pack(">f" if order == "big" else "<f", value), 4
            except OverflowError:
                raise arguments.wrong(name, "within the range of a 32-bit float", value) from None
        elif isinstance(value, int):
            if not -(1 << word - 1) <= value < 1 << word:
                raise arguments.wrong(name, f"of {word} bits, or else a ctypes number", value)
            number, size = value & ops.mask(word), self._pointer_size(word)
        else:
            try:
                view = memoryview(value)
                raw = view.cast("B") if view.ndim and view.nbytes else memoryview(view.tobytes())
            except TypeError:
                raise arguments.wrong(
                    name, "a number, a contiguous buffer or Local", value
                ) from None
            if not view.ndim:
                if len(view.format.lstrip("<>=@")) > 1:
                    raise arguments.wrong(name, "one number, and not a structure", value)
                return bytes(raw[:: -1 if order == "big" else 1]), len(raw)
            if id(value) not in self._buffers:
                self._buffers[id(value)] = self._allocate(bytes(raw)), raw
            number, size = self._buffers[id(value)][0], self._pointer_size()
        return number.to_bytes(size, order), size

    def _reserve_local(self, name: str, local: Local) -> tuple[int, int]:
        space = next((it for it in self.target.spaces if it.scope == GROUP_SCOPE), None)
        if space is None:
            raise arguments.refusal(f"`{name}` is Local, and no space has `scope: group`")
        used = self._sizes.get(space.name, min(USUAL_CELLS, 1 << space.address) // 2)
        start = used + -used % _LOCAL_ALIGN
        self._sizes[space.name] = start + local.size
        if start + local.size > 1 << space.address:
            raise arguments.refusal(f"`{name}` does not fit in the space '{space.name}'")
        return start, self._pointer_size(space.address)

    def _new_group(self, start: int, place: Extent, size: Extent) -> list[Wave]:
        target, convention, count = self.target, self._convention, self._machine.wave.count
        assert target.lanes is not None and target.lanes.mask is not None
        group, items = WorkGroup(self._sizes, DIRT), iter(_places(size))
        placed, values = convention.placed(self._fields), convention.field_values(self._fields)
        unasked = [r for span, most in convention.allotted for r in span[evaluate(most, values) :]]
        waves: list[Wave] = []
        while lanes := list(itertools.islice(items, count)):
            wave = Wave(target, group, self._place)
            wave.pc, wave.scoreboard.forbidden = start, units_of(unasked)
            facts = self._facts | _facts("group", place) | {_FACTS["wave"]: len(waves)}
            for part in convention.entry:
                if part.name in placed and part.value is not None:
                    for lane, item in enumerate(lanes[:1] if part.group.uniform else lanes):
                        value = evaluate(part.value, facts | _facts("item", item))
                        _preload(wave, placed[part.name], value, lane)
            wave.set(target.lanes.mask, ops.mask(len(lanes)))
            waves.append(wave)
        return waves

    def _run_group(self, waves: list[Wave], place: Extent, limit: float) -> None:
        stepper, ready, waiting = self._machine, list(waves), list[Wave]()
        while ready:
            wave = ready.pop(0)
            stepper.switch(wave)
            try:
                self._take_turn(limit)
            except Trap as trap:
                where = f"wave {waves.index(wave)} of work-group {','.join(map(str, place))}"
                raise self._fault(f"{trap}, in {where}") from None
            if stepper.status is None:
                (waiting if stepper.at_barrier else ready).append(wave)
            if not ready:
                ready, waiting = waiting, []

    def _take_turn(self, limit: float) -> None:
        stepper = self._machine
        stepper.status, stepper.at_barrier, end = None, False, self.steps + _TURN
        while stepper.status is None and not stepper.at_barrier and self.steps < end:
            if self._program.changed:
                self._forget_changed()
            if self.steps >= limit:
                raise Trap(f"still running after the limit of {limit} steps")
            self._advance(int(min(end, limit)) - self.steps)


def _preload(wave: Wave, registers: list[Register], value: int, lane: int) -> None:
    for number, register in enumerate(registers):
        wave.set(register, value >> number * register.bits, lane)
