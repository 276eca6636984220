"""The native engine: a threaded core built once for a target, fed with blocks on first visit.

C returns to Python for a block that it has not seen, for a group that only the stepper can execute,
and when its fuel is spent, which is what lets Ctrl-C through. Once interpreting the hottest blocks
has cost as much as compiling them would, they are compiled too.
"""

from __future__ import annotations

import ctypes
import mmap
import struct
from ctypes import c_int64, c_uint64

from isa import cache
from isa.model import JUMP, Target
from isa.sim.engine import toolchain
from isa.sim.engine.c_code import branch, expressible, word_bytes
from isa.sim.engine.groups import Group, cycle_counter
from isa.sim.engine.memory import Region, Trap
from isa.sim.engine.regions import region_source
from isa.sim.engine.shapes import CALL_REGION, GO_TO, TABLE_BITS, Shape, derive_core
from isa.sim.engine.stepper import Stepper
from isa.sim.engine.tiling import TEMPORARIES, Tiler, Untileable

MAX_GROUPS = 64  # in a block
MAX_BLOCKS = 1 << (TABLE_BITS - 1)
# What compiling a region costs, in the time of interpreted steps: to start, and for each group.
REGION_COST = 15_000_000
GROUP_COST = 150_000
_MAX_REGION_GROUPS = 4000
_HOT_SHARE = 20_000  # a block is worth compiling if it is entered once in so many steps
_CODE_BYTES = 64 << 20
_BLOCK_ROOM = 8 << 20  # more than any one block's records take
_NEVER = (1 << 63) - 1

_Records = list[tuple[int, list[int]]]


class _Region(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in ("start", "size", "code_end", "data", "code")]


class _Block(ctypes.Structure):
    _fields_ = [("address", c_uint64), ("count", c_uint64), ("length", c_int64), ("code", c_uint64)]


class _Machine(ctypes.Structure):
    _fields_ = [
        (name, c_uint64)
        for name in "pc fuel miss miss_group bias load_start load_span store_start store_span "
        "region_count regions blocks table".split()
    ]


class Core:
    """A target's handlers, loaded. Raises `toolchain.Unavailable`."""

    def __init__(self, target: Target, build: bool) -> None:
        key = cache.digest(target.digest, cache.build_id())
        derived = cache.load("cores", key)
        if not isinstance(derived, tuple):
            if not build:
                raise toolchain.Unavailable("it has not been built")
            derived = derive_core(target)
            cache.store("cores", key, derived)
        self.shapes: dict[Shape, int] = derived[1]
        self.library = toolchain.load(derived[0], "-O2", build)
        count = max(self.shapes.values()) + 1
        self.handlers: list[int] = list((c_uint64 * count).in_dll(self.library, "handlers"))


_CORES: dict[str, Core] = {}


def load_core(target: Target, build: bool) -> Core:
    if target.digest not in _CORES:
        _CORES[target.digest] = Core(target, build)
    return _CORES[target.digest]


class Block:
    """Groups that run one after another. It has none until it is visited, or if it cannot run."""

    def __init__(self, offset: int, header: _Block) -> None:
        self.offset = offset  # of its header, by which C knows it
        self.header = header
        self.groups: list[Group] = []
        self.visited = False
        self.threaded = 0  # the address of its records, for when a compiled region is dropped
        self.regions: list[CompiledRegion] = []
        self.entries = 0  # since the last region was compiled ...
        self.interpreted = 0  # ... and how many of them were not into compiled code

    def add(self, count: int) -> None:
        self.entries += count
        for group in self.groups:
            group.count += count

    def count(self) -> None:
        entries = self.header.count
        if entries:
            self.header.count = 0
            self.interpreted += entries
            self.add(entries)


class CompiledRegion:
    def __init__(self, blocks: list[Block], library: ctypes.CDLL) -> None:
        self.blocks = blocks
        self.library = library
        self.counts = (c_uint64 * len(blocks))()
        self.places = [(block, n) for block in blocks for n in range(len(block.groups))]

    def count(self) -> None:
        for number, block in enumerate(self.blocks):
            block.add(self.counts[number])
            self.counts[number] = 0


def _address(buffer: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def _pages(size: int) -> mmap.mmap:
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


class NativeEngine:
    def __init__(self, stepper: Stepper, stops: set[int], core: Core) -> None:
        self.stepper = stepper
        self.program = stepper.program
        self.stops = stops  # addresses at which no block has code
        self.core = core
        registers = stepper.target.registers
        self.tiler = Tiler(core.shapes, len(stepper.registers))
        self.narrow = [r.index for r in registers if not r.parts and r.bits <= 64]
        self.narrow.append(cycle_counter(stepper.target).value)
        self.state = _pages(ctypes.sizeof(_Machine) + 8 * (len(stepper.registers) + TEMPORARIES))
        self.machine = _Machine.from_buffer(self.state)
        self.pointer = ctypes.byref(self.machine)
        self.slots = memoryview(self.state)[ctypes.sizeof(_Machine) :].cast("Q")
        memory = stepper.memory
        self.reached: list[Region] = []  # C leaves the others to the stepper
        self.regions = (_Region * len(memory.regions))()
        for it in memory.regions:
            if isinstance(it.data, mmap.mmap) and it.start + it.size <= 1 << 64:
                pointers = _address(it.data), _address(it.code)
                self.regions[len(self.reached)] = _Region(it.start, it.size, 0, *pointers)
                self.reached.append(it)
        self.machine.regions = ctypes.addressof(self.regions)
        self.machine.region_count = len(self.reached)
        if memory.main in self.reached[:1]:
            self.machine.bias = self.regions[0].data - memory.main.start
            self.machine.load_start = memory.main.start
            self.machine.load_span = max(memory.main.size - word_bytes(stepper.target) + 1, 0)
        self.compiles = True  # until the compiler fails
        self.reviewed = stepper.steps  # when compiling was last considered
        self.blocks: dict[int, Block] = {}
        self.compiled: list[CompiledRegion] = []
        self.flush()

    def flush(self) -> None:
        self.count()
        self.blocks, self.compiled = {}, []
        self.owners: dict[int, tuple[Block, int] | CompiledRegion] = {}  # by a record's address
        self.holders: dict[Group, set[Block]] = {}
        self.headers = _pages(ctypes.sizeof(_Block) * (MAX_BLOCKS + 1))
        self.table = _pages(4 << TABLE_BITS)
        self.code = _pages(_CODE_BYTES)
        self.code_start = _address(self.code)
        self.machine.blocks, self.machine.table = _address(self.headers), _address(self.table)

    def count(self) -> None:
        """Hand the blocks' counts to their groups."""
        for block in self.blocks.values():
            block.count()
        for region in self.compiled:
            region.count()

    def forget(self, group: Group) -> None:
        """Drop the translations that hold a group, and hand in their counts."""
        stale = set(self.holders.get(group, ()))
        if group.address in self.blocks:  # it is empty if the old group could not be translated
            stale.add(self.blocks[group.address])
        for block in stale:
            for region in block.regions.copy():
                self._drop(region)
            block.count()
            for member in block.groups:
                self.holders[member].remove(block)
            block.groups, block.visited, block.header.length = [], False, _NEVER
            block.entries = block.interpreted = 0
        self.holders.pop(group, None)

    def _drop(self, region: CompiledRegion) -> None:
        region.count()
        self.compiled.remove(region)
        for block in region.blocks:
            block.regions.remove(region)
            if self.owners.get(block.header.code) is region:
                del self.owners[block.header.code]
                block.header.code = block.threaded

    def run(self, fuel: int) -> None:
        """Take at least one step and at most `fuel`, ending early at a stop or a change of code."""
        stepper = self.stepper
        if self.compiles and stepper.steps - self.reviewed >= REGION_COST:
            self._review()
        start, end = stepper.steps, stepper.steps + fuel
        self._send()
        while True:
            block = self._visit(stepper.pc)
            if block.groups and len(block.groups) <= end - stepper.steps:
                if not self._execute(end):
                    if stepper.steps < end and stepper.pc not in self.stops:
                        continue
                    self._receive()
                    return
            elif block.groups and stepper.steps > start:
                self._receive()
                return
            self._receive()
            stepper.step(self.program.fetch(stepper.pc))
            if stepper.steps >= end or stepper.pc in self.stops:
                return
            if stepper.status is not None or self.program.changed:
                return
            self._send()

    def _send(self) -> None:
        self._guard_code()
        registers, slots = self.stepper.registers, self.slots
        for index in self.narrow:
            slots[index] = registers[index]

    def _receive(self) -> None:
        registers, slots = self.stepper.registers, self.slots
        for index in self.narrow:
            registers[index] = slots[index]

    def _execute(self, end: int) -> bool:
        """Run C. Returns whether it stopped within a block, before a group that missed."""
        stepper, machine = self.stepper, self.machine
        machine.pc, machine.fuel = stepper.pc, end - stepper.steps
        self.core.library.run(self.pointer)
        stepper.pc, stepper.steps = machine.pc, end - machine.fuel
        if not machine.miss:
            return False
        owner = self.owners[machine.miss]
        block, position = (
            owner if isinstance(owner, tuple) else owner.places[machine.miss_group - 1]
        )
        for group in block.groups[position:]:
            group.count -= 1
            stepper.steps -= 1
        stepper.pc = block.groups[position].address
        return True

    def _block(self, address: int) -> Block:
        block = self.blocks.get(address)
        if block is None:
            offset = ctypes.sizeof(_Block) * (len(self.blocks) + 1)
            block = self.blocks[address] = Block(offset, _Block.from_buffer(self.headers, offset))
            block.header.address, block.header.length = address, _NEVER
            self.core.library.publish(self.pointer, offset)
        return block

    def _make_room(self) -> None:
        if len(self.blocks) + 3 > MAX_BLOCKS or self.code.tell() + _BLOCK_ROOM > _CODE_BYTES:
            self.flush()

    def _visit(self, address: int) -> Block:
        self._make_room()
        block = self._block(address)
        if not block.visited:
            block.visited = True
            self._fill(block, address)
            self._guard_code()
        return block

    def _fill(self, block: Block, address: int) -> None:
        block.header.code = block.threaded = self.code_start + self.code.tell()
        while len(block.groups) < MAX_GROUPS and address not in self.stops:
            try:
                group = self.program.fetch(address)
                if group.unsettled:
                    block.visited = bool(block.groups)
                    break
                if not group.ordinary or not expressible(group.flat):
                    break
                statements, addresses = branch(group.flat)
                records = self.tiler.tile(statements)
            except (Trap, Untileable):
                break
            if len(addresses) == 2:
                records[-1][1].extend(self._block(to).offset for to in addresses)
            for handler, words in records:
                self.owners[self._emit(handler, words)] = block, len(block.groups)
            block.groups.append(group)
            self.holders.setdefault(group, set()).add(block)
            block.header.length = len(block.groups)
            if statements and statements[-1].kind == JUMP:
                return
            address = addresses[0] if addresses else group.next
            if addresses:
                break
        if block.groups:
            self._emit(GO_TO, [self._block(address).offset])

    def _emit(self, handler: int, words: list[int]) -> int:
        address = self.code_start + self.code.tell()
        self.code.write(struct.pack(f"=Q{len(words)}I", self.core.handlers[handler], *words))
        return address

    def _guard_code(self) -> None:
        """Keep unchecked stores above all that has been fetched."""
        memory, machine = self.stepper.memory, self.machine
        for mirror, region in zip(self.regions, self.reached, strict=False):
            mirror.code_end = region.code_end
        machine.store_start = memory.main.start + memory.main.code_end
        machine.store_span = max(machine.load_span - memory.main.code_end, 0)

    def _review(self) -> None:
        """Compile the hot blocks, if that would by now have paid for itself."""
        self.reviewed = self.stepper.steps
        self._make_room()
        self.count()
        blocks = [block for block in self.blocks.values() if block.entries]
        total = sum(block.entries * len(block.groups) for block in blocks)
        hot, size = [], 0
        for block in sorted(blocks, key=lambda block: -block.entries):
            if block.entries * _HOT_SHARE < total or size >= _MAX_REGION_GROUPS:
                break
            # Code that keeps changing would take the whole region with it each time.
            if all(self.program.rewrites[group.address] < 2 for group in block.groups):
                hot.append(block)
                size += len(block.groups)
        gain = sum(block.interpreted * len(block.groups) for block in hot)
        if gain > REGION_COST + GROUP_COST * size:
            for block in blocks:
                block.entries = block.interpreted = 0
            self._compile(sorted(hot, key=lambda block: block.groups[0].address))

    def _compile(self, blocks: list[Block]) -> None:
        window = self.machine.load_start, self.machine.load_span
        source = region_source(self.stepper.target, [block.groups for block in blocks], *window)
        try:
            region = CompiledRegion(blocks, toolchain.load(source, "-O1"))
        except toolchain.Unavailable:
            self.compiles = False
            return
        self.compiled.append(region)
        function = ctypes.cast(region.library.region, ctypes.c_void_p).value
        pointers = struct.unpack(
            "=4I", struct.pack("=2Q", function, ctypes.addressof(region.counts))
        )
        for block in blocks:
            block.header.code = self._emit(CALL_REGION, [*pointers, block.offset])
            self.owners[block.header.code] = region
            block.regions.append(region)
