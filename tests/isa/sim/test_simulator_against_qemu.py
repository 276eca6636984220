"""Random sequences of every instruction give the registers and memory that QEMU gives.

Each case reads the registers and a scratch area from standard input, runs its instructions, and
writes them back. A target joins with an entry in `MACHINES`.
"""

import io
import subprocess
from dataclasses import dataclass
from random import Random

import pytest

from isa.binary.formats import read_elf
from isa.binary.image import Image, Segment
from isa.description.targets import load_target
from isa.expr import evaluate, leaves, ops, walk
from isa.model import JUMP, STORE, Immediate
from isa.model.binding import bind
from isa.model.effects import predicated
from isa.model.encoding import encode
from isa.model.legality import is_legal
from isa.model.sampling import random_values
from isa.sim.simulator import Simulator
from tests.oracles import call, tool

CODE, STATE = 0x30000000, 0x20000000
SCRATCH, SCRATCH_BYTES, STATE_BYTES = STATE + 512, 256, 768
SEQUENCE = 2


@dataclass
class Machine:
    qemu: str
    mc: list[str]
    registers: list[str]  # loaded from consecutive words at STATE, and stored there again
    spare: str  # never an operand, so that `before` and `after` may use it
    before: str  # read(0, STATE, STATE_BYTES), then load
    after: str  # store, then write(1, STATE, STATE_BYTES)
    finish: str
    filler: str  # one instruction with a visible effect, for a branch to skip
    flags: tuple[str, ...] = ()  # in the top bits of the word after the registers
    skipped: tuple[str, ...] = ()


def riscv(bits, features):
    load, store = ("lw", "sw") if bits == 32 else ("ld", "sd")
    registers = [f"x{n}" for n in range(1, 31)]
    places = [f"{name}, {bits // 8 * n}(x31)" for n, name in enumerate(registers)]
    system = f"li a1, {STATE}; li a2, {STATE_BYTES}; ecall"
    return Machine(
        f"qemu-riscv{bits}",
        [f"-triple=riscv{bits}", f"-mattr={features}"],
        registers,
        "x31",
        f"li a7, 63; li a0, 0; {system}; mv x31, a1;" + ";".join(f"{load} {p}" for p in places),
        f"li x31, {STATE};"
        + "".join(f"{store} {place};" for place in places)
        + f"li a7, 64; li a0, 1; {system}",
        "li a0, 0; li a7, 93; ecall",
        "xori x5, x5, 1",
    )


ARM_CALL = f"mov r1, #{STATE}; mov r2, #{STATE_BYTES}; svc #0"
MACHINES = {
    "rv32im": riscv(32, "+m"),
    "rv32im_zbb": riscv(32, "+m,+zbb"),
    "rv64im": riscv(64, "+m"),
    "arm": Machine(
        "qemu-arm",
        ["-triple=armv7a-linux-gnueabi", "-mcpu=cortex-a7"],
        [*(f"r{n}" for n in range(12)), "lr", "sp"],
        "r12",
        f"mov r7, #3; mov r0, #0; {ARM_CALL}; mov r12, r1; ldr r0, [r12, #56]; msr APSR_nzcvq, r0;"
        "ldm r12, {r0-r11, lr}; ldr sp, [r12, #52]",
        f"mov r12, #{STATE}; stm r12, {{r0-r11, lr}}; str sp, [r12, #52];"
        "mrs r0, apsr; and r0, r0, #0xf0000000;"
        f"str r0, [r12, #56]; mov r7, #4; mov r0, #1; {ARM_CALL}",
        "mov r0, #0; mov r7, #1; svc #0",
        "eor r5, r5, #1",
        flags=("N", "Z", "C", "V"),
        skipped=("mrs",),  # QEMU also shows the Q flag and the mode
    ),
}


def blobs(machine, tmp_path):
    texts = [machine.before, machine.after, machine.finish, machine.filler]
    source = '\n.ascii "--cut---"\n'.join(text.replace(";", "\n") for text in texts)
    call("llvm-mc-19", *machine.mc, "-filetype=obj", "-o", tmp_path / "b.o", stdin=source + "\n")
    call("llvm-objcopy-19", "-O", "binary", "-j", ".text", tmp_path / "b.o", tmp_path / "b.bin")
    return (tmp_path / "b.bin").read_bytes().split(b"--cut---")


class Generator:
    """Keeps only instructions that stay in the scratch area and go on to the next or skip one."""

    def __init__(self, target, machine, rng, filler):
        self.target, self.machine, self.rng, self.filler = target, machine, rng, filler
        self.names = [*machine.registers, *machine.flags]
        self.known = {target.register_names[name.lower()].index for name in self.names}
        segments = [Segment(STATE, b"", STATE_BYTES), Segment(CODE, b"", 1 << 22)]
        self.probe = Simulator(target, Image(segments), engine="python")

    def number(self, landing):
        rng, word = self.rng, self.target.word
        corners = [0, 1, -1, 1 << word - 1, (1 << word - 1) - 1, 32, 0x8000, -1 << 31, landing]
        pointer = SCRATCH + 8 * rng.randrange(8, 24)
        choices = [rng.choice(corners), rng.getrandbits(word), rng.randrange(70), pointer]
        return rng.choice(choices) & ops.mask(word)

    def load(self, address, width):
        if address % (width // 8) or not SCRATCH <= address < SCRATCH + SCRATCH_BYTES:
            raise LookupError
        return int.from_bytes(self.probe.read(address, width // 8), "little")

    def attempt(self, instr, address, free):
        """Bytes for an instruction, or None. With `free`, it may choose its inputs' values."""
        target, rng = self.target, self.rng
        values = random_values(target, instr, rng, address)
        landing = address + instr.size + len(self.filler)
        for operand in instr.operands:
            if operand.kinds[0].relative:
                values[operand.index] = Immediate(landing)
            elif operand.immediate and rng.random() < 0.3:
                values[operand.index] = Immediate(rng.choice([0, 1, 2, 4, 8, 16, -8]))
        if not is_legal(target, instr, values):
            return None
        data = encode(target, instr, values, address)
        statements = bind(target, instr, values, address, address + len(data))
        parts = [e for s in statements for e in (s.dest, s.guard, *s.args) if e is not None]
        used = sorted({leaf for part in parts for leaf in leaves(part)}, key=lambda e: e.value)
        if any(leaf.value not in self.known for leaf in used):
            return None
        for leaf in used if free else []:
            self.probe.set(target.registers[leaf.value], self.number(landing))
        state = {leaf: self.probe.get(target.registers[leaf.value]) for leaf in used}
        try:
            for part in parts:
                for load in (it for it in walk(part) if it.op == ops.LOAD):
                    evaluate(load, state, self.load)
            for statement in statements:
                args = [evaluate(arg, state, self.load) for arg in statement.args]
                if statement.kind == STORE:
                    self.load(args[0], statement.args[1].width)
                elif statement.kind == JUMP:
                    return data + self.filler if args[0] in (landing, address + len(data)) else None
        except LookupError:
            return None
        return data

    def case(self, first, others, address):
        """The input and the code of one case, or None if `first` cannot be made safe."""
        probe, word = self.probe, self.target.word
        probe.write(SCRATCH, self.rng.randbytes(SCRATCH_BYTES))
        for name in self.names:
            probe.set(name, self.number(0))
        data = next(filter(None, (self.attempt(first, address, True) for _ in range(2000))), None)
        if data is None:
            return None
        flags = sum(probe.get(name) << word - 1 - n for n, name in enumerate(self.machine.flags))
        numbers = [*map(probe.get, self.machine.registers), flags]
        state = b"".join(number.to_bytes(word // 8, "little") for number in numbers)
        state = state.ljust(SCRATCH - STATE, b"\0") + probe.read(SCRATCH, SCRATCH_BYTES)
        code = b""
        for instr in [*others, None]:
            if data:
                probe.pc = address + len(code)
                probe.write(probe.pc, data)
                probe.run(4, stop_at=probe.pc + len(data))
                code += data
            data = instr and self.attempt(instr, address + len(code), False)
        return state, code


@pytest.mark.parametrize("name", MACHINES)
def test_random_sequences_agree_with_qemu(name, tmp_path, seed=1):
    target, machine, rng = load_target(name), MACHINES[name], Random(seed)
    before, after, finish, filler = blobs(machine, tmp_path)
    generator = Generator(target, machine, rng, filler)
    plain = [i for i in target.instructions if not i.side_effects]
    plain = [instr for instr in plain if instr.family not in machine.skipped]
    code, given, cases = b"", b"", []
    for first in plain * max(1, 100 // len(plain)):
        others = [rng.choice([it, *predicated(target, it)]) for it in rng.sample(plain, SEQUENCE)]
        case = generator.case(first, others, CODE + len(code) + len(before))
        assert case is not None, f"no safe operands for {first.name}"
        given += case[0]
        code += before + case[1] + after
        cases.append(f"{first.name}: {case[1].hex(' ', 4)}")

    (tmp_path / "code.bin").write_bytes(code + finish)
    source = f'.globl _start\n_start: .incbin "code.bin"\n.data\n.space {STATE_BYTES}\n'
    objects, elf = tmp_path / "a.o", tmp_path / "a.elf"
    call("llvm-mc-19", *machine.mc, "-I", tmp_path, "-filetype=obj", "-o", objects, stdin=source)
    call("ld.lld-19", f"-Ttext={CODE:#x}", f"-Tdata={STATE:#x}", objects, "-o", elf)
    (tmp_path / "input").write_bytes(given)
    with open(tmp_path / "input", "rb") as stdin:
        theirs = subprocess.run([tool(machine.qemu), elf], stdin=stdin, capture_output=True)
    assert theirs.returncode == 0, cases[len(theirs.stdout) // STATE_BYTES]

    output = io.BytesIO()
    image = read_elf(target, elf.read_bytes(), "a.elf")
    simulator = Simulator(target, image, stdin=io.BytesIO(given), stdout=output, engine="python")
    assert simulator.run() == 0
    assert len(theirs.stdout) == len(given) and theirs.stdout != given
    chunks = [slice(n * STATE_BYTES, (n + 1) * STATE_BYTES) for n in range(len(cases))]
    ours = output.getvalue()
    assert [c for c, at in zip(cases, chunks, strict=True) if ours[at] != theirs.stdout[at]] == []
