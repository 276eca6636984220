"""Every engine leaves the state, output, counts and faults that plain interpretation leaves."""

import io
from random import Random

import pytest

from isa.binary.image import Image, Segment
from isa.description.targets import load_target, shipped_targets
from isa.expr import ops
from isa.model import Immediate, Register, packets
from isa.model.binding import pieces
from isa.model.effects import predicated
from isa.model.encoding import encode
from isa.model.legality import is_legal, size_of
from isa.model.sampling import random_packet, random_values
from isa.model.spaces import code_area, pack
from isa.sim.engine import native, traces
from isa.sim.engine.groups import Program
from isa.sim.engine.memory import AddressSpace
from isa.sim.engine.stepper import Stepper
from isa.sim.lanes.scoreboard import Scoreboard
from isa.sim.simulator import Fault, Simulator
from tests.isa.cell_machines import SHAPES, machine_file
from tests.isa.sim.odd_machine import description
from tests.isa.test_tuples import TUPLES
from tests.oracles import tool

DATA_BYTES = 256
FLOATS = [0x7F800000, 0x3F800000, 0x4F000000, 0xFF800001, 0x7FF << 52, 0x43E << 52, 0xC3E << 52]


def random_program(target, rng):
    """Each instruction at least once, some under a condition, with branches that stay near."""
    chosen = target.instructions * max(1, 150 // len(target.instructions))
    chosen = chosen[:: 4 if target.name == "hack" else 1]  # it is one instruction, multiplied
    conditional = [instr for instr in chosen if instr.predicates]
    for instr in rng.sample(conditional, len(conditional) // 3):
        chosen.append(rng.choice(predicated(target, instr)))
    rng.shuffle(chosen)
    code, addresses = b"", []
    for instr in chosen:
        addresses.append(code_area(target).start + len(code) // target.code.cell_bytes)
        members = random_packet(target, instr, rng, addresses[-1])
        values = members[-1][1]
        for operand in instr.operands:
            if operand.kinds[0].relative:
                values[operand.index] = Immediate(rng.choice(addresses[-6:]))
            elif operand.immediate and rng.random() < 0.3:
                small = [*values]
                small[operand.index] = Immediate(rng.choice([0, 4, 8]))
                values[:] = small if is_legal(target, instr, small) else values
        code += encoded(target, members, rng, addresses[-1])
    return code, addresses


def encoded(target, members, rng, address):
    """An instruction; or a packet, with one more member if that is legal."""
    if target.packets is None:
        return encode(target, *members[0], address)
    more = members + random_packet(target, rng.choice(target.instructions), rng, address)
    if not packets.refusal(target, more, sum(size_of(*member) for member in more)):
        members = more
    ordered = [members[number] for number in packets.order(target, members)]
    return packets.encode_packet(target, ordered, address)


def random_state(target, rng, windows, addresses):
    layout = target.memory
    devices = [at for at in (layout.output, layout.input, layout.exit) if at is not None]
    pointers = rng.choice([0.1, 0.9])
    state = []
    for register in rng.sample(target.registers, min(len(target.registers), 48)):
        if not register.parts and register.pc_offset is None:
            sign = 1 << register.bits - 1
            corners = [0, 1, -1, sign, sign - 1, -1 << 31, 1 << 12, *FLOATS, *devices]
            numbers = [rng.choice(corners), rng.getrandbits(64), rng.randrange(70)]
            value = rng.choice([*numbers, rng.choice(corners)])
            if rng.random() < pointers:
                value = rng.choice(windows) + rng.randrange(-8, DATA_BYTES + 8)
            if rng.random() < 0.02:
                value = rng.choice(addresses)
            state.append((register, rng.getrandbits(1) if register.bits == 1 else value))
    return state


def history(target, engine, seed, before_round):
    """What can be seen after each of many short runs, from random states."""
    rng = Random(seed)
    code, addresses = random_program(target, rng)
    layout = target.memory
    mem, first = target.mem, code_area(target).start
    apart = (layout.start + layout.size + 0x400) & ops.mask(mem.address)
    apart = apart if apart > layout.start and apart + DATA_BYTES < 1 << mem.address else 0
    after = layout.start + len(code) + 512 if first == layout.start else layout.start
    after = min(after, layout.start + layout.size - 2 * DATA_BYTES)
    windows = [after, layout.start + layout.size - DATA_BYTES] + ([apart] if apart else [])
    segments = [Segment(first, code, space=target.code)]
    for at in windows:
        cells = pack(mem, rng.getrandbits(DATA_BYTES * mem.unit), DATA_BYTES, target.big_endian)
        segments.append(Segment(at, cells, space=mem))
    output = io.BytesIO()
    streams = {"stdin": io.BytesIO(rng.randbytes(20)), "stdout": output, "stderr": output}
    machine = Simulator(target, Image(segments), engine=engine, **streams)
    for number in range(2):
        for address in addresses[:100] if number else addresses:
            for register, value in random_state(target, rng, windows, addresses):
                machine.set(register, value)
            machine.pc = address
            before_round(machine, number, address == addresses[0])
            try:
                outcome = machine.run(max_steps=rng.choice([5, 70, 70]))
            except Fault as fault:
                outcome = str(fault)
            registers = list(machine._stepper.registers)
            memory = [machine.read(at, DATA_BYTES) for at in windows]
            yield hex(address), outcome, machine.pc, machine.steps, registers, memory
        yield output.getvalue(), machine.counters(), machine.profile().opcodes


def assert_a_wave_agrees_with_the_stepper(target, rng):
    """A machine with lanes has one engine. The stepper gives what it must do in lane 0 alone."""
    plain = [it for it in target.instructions if not it.spaces and it.only_lane is None]
    start, faults, code, placed = target.memory.start, 0, b"", []
    for instr in plain:
        placed.append((instr, random_values(target, instr, rng, start + len(code)), len(code)))
        code += encode(target, *placed[-1][:2], start + len(code))
    data = start + 0x10000
    image = Image([Segment(start, code), Segment(data - 0x1000, rng.randbytes(0x2400))])
    machine = Simulator(target, image)
    stepper = Stepper(Program(target, AddressSpace(target, image)), None, None, None)
    for instr, values, offset in placed:
        stepper.pc = machine.pc = start + offset
        machine._waves.wave.scoreboard = Scoreboard(target, hex)
        used = [it for it in values if isinstance(it, Register)] + instr.reads + instr.writes
        used = [register for register in used if register is not target.lanes.number]
        for register in used:
            number = rng.choice([rng.getrandbits(512), rng.randrange(70), rng.choice(FLOATS)])
            machine.set(register, data if instr.loads or instr.stores else number)
        machine.set(target.lanes.mask, 1)
        parts = [part for register in used for part, _ in pieces(register)]
        for part in parts:
            stepper.registers[part.index] = machine.get(part)
        try:
            machine.step()
        except Fault:
            faults += 1
            continue
        stepper.step(stepper.program.fetch(start + offset))
        wanted = [stepper.pc, *(stepper.registers[part.index] for part in parts)]
        assert [machine.pc, *map(machine.get, parts)] == wanted, instr.name
        if instr.stores:
            assert machine.read(data - 0x1000, 0x12400) == stepper.memory.read(
                data - 0x1000, 0x12400
            )
    assert faults < len(plain) // 10


@pytest.fixture(params=[*shipped_targets(), "odd", "tuples", "nibbles", "twelve", "eighteen"])
def target(request, tmp_path):
    if request.param == "tuples":
        return load_target(str(TUPLES))
    if request.param in SHAPES:
        return load_target(str(machine_file(tmp_path, request.param)))
    if request.param != "odd":
        return load_target(request.param)
    (tmp_path / "odd.yaml").write_text(description())
    return load_target(str(tmp_path / "odd.yaml"))


def test_engines_agree_on_random_instructions(target, monkeypatch, seed=1):
    if target.lanes is not None:
        return assert_a_wave_agrees_with_the_stepper(target, Random(seed))
    tool("cc")
    compiled = []

    def interpret(machine, number, first):
        monkeypatch.setattr(traces, "HOT", 1 << 30)

    def translate(machine, number, first):
        monkeypatch.setattr(traces, "HOT", 1)
        monkeypatch.setattr(traces, "MAX_GROUPS", 4)

    def compile_some(machine, number, first):
        monkeypatch.setattr(native, "MAX_GROUPS", 4)
        if number and first:
            blocks = [block for block in machine._runner.blocks.values() if block.groups]
            machine._runner._compile(blocks[:25])
            compiled.extend(machine._runner.compiled)

    expected = list(history(target, "python", seed, interpret))
    for engine, hook in (("python", translate), ("native", compile_some)):
        for want, got in zip(expected, history(target, engine, seed, hook), strict=True):
            assert got == want, engine
    assert compiled
    assert expected[-1][1]["run.instructions"] > len(expected)
