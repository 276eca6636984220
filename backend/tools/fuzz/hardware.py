"""Run a program as hardware may: from rubbish in RAM and in registers, and with interrupts.

An interrupt may come between any two instructions, and overwrites what lies beyond the stack
pointer. Nothing else of it is modelled.
"""

from __future__ import annotations

import io
from random import Random

from isa.binary.image import Image
from isa.model import Register, Target
from isa.model.spaces import stack_top
from isa.sim.simulator import Simulator

# All of a large RAM would take longer to fill than the program takes to run. This much is filled
# on both sides of each place where the program's data or its stack may start.
_DIRTY_CELLS = 128 << 10
_INTERRUPT_CELLS = 8 << 10
_INTERRUPTED_STEPS = 6000  # the rest run at the simulator's full speed


class DirtyMachine:
    def __init__(self, target: Target, image: Image, seed: int) -> None:
        quiet = io.BytesIO()
        self.simulator = Simulator(
            target, image, stdin=io.BytesIO(), stdout=quiet, stderr=quiet, engine="python"
        )
        self.target, self.image = target, image
        rng, memory, cell = Random(seed), target.memory, target.mem.cell_bytes
        self._rubbish = rng.randbytes(_INTERRUPT_CELLS * cell).replace(b"\0", b"\xa5")
        self._top = stack_top(target)
        self._free = image.symbols["__heap_start"]
        devices = (memory.output, memory.input, memory.exit)
        self._devices = sorted(address for address in devices if address is not None)
        for register in target.registers:
            if not register.parts and register.pc_offset is None:
                self.simulator.set(register, rng.getrandbits(register.bits))
        for address in target.cell_registers.values():
            self._soil(address, address + 1)
        for segment in [one for one in image.segments if one.space.name == target.mem.name]:
            end = min(segment.address + segment.size, self._free)  # the last one holds the heap
            self._soil(segment.address + len(segment.data) // cell, end)
        for place in (self._free, self._top - memory.stack_size, self._top):
            self._soil_free(place - _DIRTY_CELLS, place + _DIRTY_CELLS)

    def run(self, max_steps: int) -> int | None:
        """The exit status. Raises Fault."""
        simulator, abi = self.simulator, self.target.abi
        assert abi is not None
        status = simulator.run(max_steps, self.image.symbols["main"])
        # A stack starts at the end of its space from which it grows.
        downwards = simulator.get(abi.stack) > self._top - self.target.memory.stack_size // 2
        for _ in range(_INTERRUPTED_STEPS):
            if status is not None:
                return status
            self._interrupt(abi.stack, downwards)
            status = simulator.step()
        return simulator.run(max_steps) if status is None else status

    def _interrupt(self, stack: Register, downwards: bool) -> None:
        """The word that the pointer names is left, since it may be the last one in use."""
        pointer = self.simulator.get(stack)
        start = (
            pointer - _INTERRUPT_CELLS
            if downwards
            else pointer + self.target.cells(self.target.data_model.pointer_bits)
        )
        self._soil_free(start, start + _INTERRUPT_CELLS)

    def _soil_free(self, start: int, end: int) -> None:
        self._soil(max(start, self._free), min(end, self._top))

    def _soil(self, start: int, end: int) -> None:
        for device in self._devices:
            if start <= device < end:
                self._soil(start, device)
                start = device + 1
        for at in range(start, end, _INTERRUPT_CELLS):
            self.simulator.write(at, self._rubbish[: (end - at) * self.target.mem.cell_bytes])
