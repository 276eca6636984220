"""Run a linked program, by what its instructions' `does` say.

Whichever engine runs it, the registers, memory, output, counts and faults are the same. A fault
leaves the machine as it was before the instruction at fault.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO, TextIO

from isa import arguments
from isa.asm.printer import Printer
from isa.binary.image import Image
from isa.binary.origin import check_image
from isa.expr import ops
from isa.model import DEVICE_SCOPE, Register, Space, Target
from isa.model.binding import contents, pieces
from isa.model.spaces import ADDRESS_BITS, noun, pack, stack_space, stack_top, unpack
from isa.sim.engine.groups import Group, Program, cycle_counter
from isa.sim.engine.memory import AddressSpace, Trap
from isa.sim.engine.profile import Profile
from isa.sim.engine.stepper import Stepper, hexadecimal
from isa.sim.engine.traces import TraceEngine
from isa.source import Location, error, suggest

if TYPE_CHECKING:
    from isa.sim.engine.native import NativeEngine
    from isa.sim.lanes.waves import WaveStepper

ENGINES = ("auto", "python", "native")
_PYTHON_SLICE = 1 << 15  # steps between chances to change engine, or to report progress
_NATIVE_SLICE = 1 << 23
_WAVE_SLICE = 1 << 12
# Steps after which `auto` loads a native core that is in the cache, and after which it builds one.
_LOAD_AFTER = 1 << 15
_BUILD_AFTER = 3_000_000


class Fault(Exception):
    """The program cannot go on. `instruction` is empty where there is none to decode.

    From `read` and `write` it blames no instruction, and `address` is the one that was asked for.
    """

    def __init__(self, cause: str, address: int, symbol: str, instruction: str) -> None:
        super().__init__(cause, address, symbol, instruction)
        self.cause = cause
        self.address = address
        self.symbol = symbol
        self.instruction = instruction

    def __str__(self) -> str:
        place = f"{self.address:#x} ({self.symbol})" if self.symbol else f"{self.address:#x}"
        return f"{self.cause}, at {place}" + (f": {self.instruction}" if self.instruction else "")


class Simulator:
    """A machine with a program loaded, at its entry point, with the stack at the top of RAM.

    The console's streams are binary, and default to the process's own. `trace` receives a line for
    each step. `progress` is called with the count of steps, some tens of times a second.
    A machine with lanes is one wave, in which at first only lane 0 is active.
    """

    has_ram = True

    def __init__(
        self,
        target: Target,
        image: Image,
        *,
        stdin: BinaryIO | None = None,
        stdout: BinaryIO | None = None,
        stderr: BinaryIO | None = None,
        trace: TextIO | None = None,
        engine: str = "auto",
        progress: Callable[[int], None] | None = None,
    ) -> None:
        check_image(target, image)
        arguments.choice("engine", engine, ENGINES)
        for name, stream in (("stdin", stdin), ("stdout", stdout), ("stderr", stderr)):
            if stream is not None:
                arguments.stream(name, stream, binary=True, writing=name != "stdin")
        if trace is not None:
            arguments.stream("trace", trace, binary=False, writing=True)
        if not (progress is None or callable(progress)):
            raise arguments.wrong("progress", "a function", progress)
        self.target = target
        self.image = image
        self._engine = engine
        self._trace = trace
        self._progress = progress
        self._program = Program(target, AddressSpace(target, image, self.has_ram))
        streams = (
            stdin or _binary(sys.stdin),
            stdout or _binary(sys.stdout),
            stderr or _binary(sys.stderr),
        )
        self._stops: set[int] = set()
        self._switches = {"auto": [_LOAD_AFTER, _BUILD_AFTER], "native": [0], "python": []}[engine]
        self._stepper: Stepper
        self._runner: TraceEngine | NativeEngine | WaveStepper
        self._waves: WaveStepper | None = None
        if target.lanes is None or target.lanes.mask is None:
            self._stepper = Stepper(self._program, *streams)
            self._runner = TraceEngine(self._stepper, self._stops)
        else:
            from isa.sim.lanes import waves

            self._waves = waves.WaveStepper(self._program, streams, self._place, self._stops)
            self._stepper, self._runner, self._switches = self._waves, self._waves, []
        self._printer: Printer | None = None
        self._heads: dict[Group, str] = {}  # the part of a trace line that never changes
        self.pc = image.entry
        if target.abi is not None and not target.cell_registers:
            top, space = stack_top(target), stack_space(target)
            if self._waves is not None and space is not target.mem:
                top = self._waves.wave.scratch(space, 0).cells
            self.set(target.abi.stack, top - top % max(target.abi.stack_align, 1))

    @property
    def pc(self) -> int:
        return self._stepper.pc

    @pc.setter
    def pc(self, address: int) -> None:
        self._stepper.pc = arguments.address("pc", address, self.target.code.address)

    @property
    def steps(self) -> int:
        """Instructions completed; a packet counts as one."""
        return self._stepper.steps

    def get(self, register: Register | str, lane: int = 0) -> int:
        cell = self._cell(register)
        if cell is not None:
            return unpack(self.target.mem, self.read(cell, 1), self.target.big_endian)
        register, lane = self._register(register), self._lane(lane)
        if register.pc_offset is not None:
            return self.pc
        if self._waves is not None:
            return int(self._waves.value(contents(register, self.pc), lane))
        return int(self._stepper.value(contents(register, self.pc)))

    def set(self, register: Register | str, value: int, lane: int | None = None) -> None:
        """In one lane, or in all."""
        value, lane = arguments.integer("value", value), None if lane is None else self._lane(lane)
        cell, mem = self._cell(register), self.target.mem
        if cell is not None:
            self.write(cell, pack(mem, value & ops.mask(mem.unit), 1, self.target.big_endian))
            return
        for part, low in pieces(self._register(register)):
            if part.pc_offset is not None:
                self.pc = value >> low & ops.mask(self.target.code.address)
            elif self._waves is not None:
                self._waves.wave.set(part, value >> low, lane)
            elif part.constant is None:
                self._stepper.registers[part.index] = value >> low & ops.mask(part.bits)

    def _cell(self, register: object) -> int | None:
        """The address of a cell that serves as a register."""
        name = register.name if isinstance(register, Register) else register
        return self.target.cell_registers.get(name) if isinstance(name, str) else None

    def _lane(self, lane: int) -> int:
        count = 1 if self._waves is None else self._waves.wave.count
        if arguments.count("lane", lane) >= count:
            raise arguments.wrong("lane", f"from 0 to {count - 1}", lane)
        return lane

    def read(self, address: int, size: int, space: str = "mem") -> bytes:
        """`size` cells, each padded to whole bytes. Of a lane's own space, lane 0's."""
        within, memory = self._space(space), self._program.memory
        address = arguments.address("address", address, within.address)
        size = arguments.count("size", size)
        if size > 1 << within.address:
            raise arguments.wrong("size", "no more than the address space", size)
        try:
            if self._waves is not None:
                within, address = self._waves.resolve(within.index << ADDRESS_BITS | address)
                if within.scope != DEVICE_SCOPE:
                    scratch = self._waves.wave.scratch(within, 0)
                    return bytes(scratch.data[scratch.span(address, size, "load")])
            return memory.read(memory.flat(within, address), size * within.cell_bytes)
        except Trap as trap:
            raise Fault(str(trap), address, "", "") from None

    def write(self, address: int, data: bytes, space: str = "mem") -> None:
        within, data = self._space(space), arguments.data("data", data)
        address = arguments.address("address", address, within.address)
        if len(data) % within.cell_bytes:
            raise arguments.refusal(f"a {noun(within)} of '{space}' has {within.cell_bytes} bytes")
        try:
            if self._waves is not None:
                within, address = self._waves.resolve(within.index << ADDRESS_BITS | address)
                if within.scope != DEVICE_SCOPE:
                    scratch, cells = (
                        self._waves.wave.scratch(within, 0),
                        len(data) // within.cell_bytes,
                    )
                    scratch.data[scratch.span(address, cells, "store")] = data
                    return
            self._program.write(self._program.memory.flat(within, address), data)
        except Trap as trap:
            raise Fault(str(trap), address, "", "") from None

    def _space(self, name: str) -> Space:
        spaces = {space.name: space for space in self.target.spaces}
        return spaces[arguments.choice("space", name, list(spaces))]

    def run(self, max_steps: int | None = None, stop_at: int | None = None) -> int | None:
        """The exit status (0 to 255), or None when the pc reaches `stop_at`.

        Raises Fault, also when `max_steps` further steps reach neither; the run can be resumed.
        """
        if max_steps is not None:
            max_steps = arguments.count("max_steps", max_steps)
        if stop_at is not None:
            stop_at = arguments.address("stop_at", stop_at, self.target.code.address)
        stepper = self._stepper
        stepper.status = None
        end = None if max_steps is None else stepper.steps + max_steps
        if stop_at is not None and stop_at not in self._stops:
            self._stops.add(stop_at)
            self._runner.flush()
        try:
            while stepper.status is None and stepper.pc != stop_at:
                if self._program.changed:
                    self._forget_changed()
                if end is not None and stepper.steps >= end:
                    raise Trap(f"still running after the limit of {max_steps} steps")
                self._advance(sys.maxsize if end is None else end - stepper.steps)
        except Trap as trap:
            raise self._fault(str(trap)) from None
        return stepper.status

    def step(self) -> int | None:
        """Run one instruction or packet, with no trace. Gives the exit status, if that ended the
        program. Raises Fault."""
        self._stepper.status = None
        try:
            if self._program.changed:
                self._forget_changed()
            self._stepper.step(self._program.fetch(self.pc))
        except Trap as trap:
            raise self._fault(str(trap)) from None
        return self._stepper.status

    def counters(self) -> dict[str, int]:
        self._tally()
        cycles = self._program.cycles + self._stepper.value(cycle_counter(self.target))
        return {"run.instructions": self.steps, "run.cycles": cycles}

    def profile(self) -> Profile:
        """Counts by function and by opcode. Any run has them, at no cost to its speed."""
        self._tally()
        return Profile(self.image, self._program.by_address, self._program.by_instruction)

    def _advance(self, fuel: int) -> None:
        if self._trace is not None:
            self._step_traced(self._trace)
            return
        if self._switches and self.steps >= self._switches[0]:
            self._go_native()
        most = _PYTHON_SLICE if isinstance(self._runner, TraceEngine) else _NATIVE_SLICE
        self._runner.run(min(fuel, most if self._waves is None else _WAVE_SLICE))
        if self._progress is not None:
            self._progress(self.steps)

    def _go_native(self) -> None:
        from isa.sim.engine.native import NativeEngine, load_core
        from isa.sim.engine.toolchain import Unavailable

        try:
            core = load_core(self.target, build=len(self._switches) == 1)
            runner = NativeEngine(self._stepper, self._stops, core)
        except (Unavailable, OSError) as reason:
            if self._engine == "native":
                raise error(Location(), f"the native simulator is unavailable: {reason}") from None
            del self._switches[0]
            return
        self._switches.clear()
        self._runner.flush()
        self._runner = runner

    def _step_traced(self, stream: TextIO) -> None:
        group = self._program.fetch(self.pc)
        head = self._heads.get(group)
        if head is None:
            address = hexadecimal(group.address, self.target.code.address)
            head = self._heads[group] = f"{address}\t{group.data.hex()}\t{self._text(group)}\t"
        writes = self._stepper.log = []
        self._stepper.step(group)
        stream.write(f"{head}{' '.join(sorted(writes))}\n")

    def _forget_changed(self) -> None:
        for group in self._program.overwritten():
            self._runner.forget(group)
            self._program.forget(group)
            self._heads.pop(group, None)

    def _tally(self) -> None:
        self._runner.count()
        self._program.tally()

    def _register(self, register: object) -> Register:
        """A register of another copy of the target is found by its name."""
        name = register.name if isinstance(register, Register) else register
        if not isinstance(name, str):
            raise arguments.wrong("register", "a register or its name", register)
        known = self.target.register_names
        if name.lower() not in known:
            hint = suggest(name, known)
            raise arguments.refusal(f"{self.target.name} has no register called {name!r}{hint}")
        return known[name.lower()]

    def _text(self, group: Group) -> str:
        printer = self._printer = self._printer or Printer(self.target)
        texts = [" ".join(printer.instruction(m.instr, m.values).split()) for m in group.members]
        return texts[0] if len(texts) == 1 else f"{{ {'; '.join(texts)} }}"

    def _place(self, address: int) -> str:
        symbol = self.image.symbol_at(address)
        return f"{address:#x} ({symbol})" if symbol else f"{address:#x}"

    def _fault(self, cause: str) -> Fault:
        try:
            text = self._text(self._program.fetch(self.pc))
        except Trap:
            text = ""
        return Fault(cause, self.pc, self.image.symbol_at(self.pc), text)


def _binary(stream: TextIO | None) -> BinaryIO:
    """The bytes under one of the process's streams, which may be closed or replaced."""
    return getattr(stream, "buffer", None) or io.BytesIO()
