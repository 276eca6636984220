"""`avr` beside llvm-mc, simavr and avr-gcc."""

import ctypes
from pathlib import Path
from random import Random

import pytest

from isa.asm.printer import Printer
from isa.binary.image import Image, Segment
from isa.model import Immediate
from isa.model.encoding import encode
from isa.model.sampling import random_values
from isa.sim.simulator import Simulator
from tests.commands import isaforge, succeed, write
from tests.isa.assembling import flat, target_of
from tests.oracles import call, missing

SAMPLES = 12
RAM, RAM_END, SPL, SREG = 0x100, 0x900, 0x5D, 0x5F
PLAIN_PORTS = [0, 1, 2, 0x0C, 0x10, 0x14, 0x2A, 0x2B]  # at which simavr has no device
CORNERS = [0, 1, 0x0F, 0x10, 0x7F, 0x80, 0xFF]
SPELLINGS = """
start: ld r1, Y; ld r2, Z; st Y, r3; st Z, r4; ld r5, X; ld r6, -Y; st Z+, r7
adiw r24, 63; sbiw r30, 1; movw r24, r22; movw r30, r0; lsl r1; rol r2; tst r3; clr r4
ser r16; sbr r17, 3; cbr r18, 0x81; bset 3; bclr 7; ldi r16, -1; lpm; lpm r0, Z+
brlo start; brsh end; brbs 1, start; brbc 6, end; rjmp .-2; rcall .+0; brne .+4
ldi r30, lo8(end); ldi r31, hi8(end); ldi r30, pm_lo8(end); ldi r31, pm_hi8(end)
subi r28, lo8(-(300)); sbci r29, hi8(-(300)); jmp end; call start; rjmp start; rcall end
.word 0x1234, pm(end)
""".replace("; ", "\n")
PROGRAM = """
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <stdio.h>
static int put(char c, FILE *stream) { UDR0 = c; return 0; }
static FILE out = FDEV_SETUP_STREAM(put, 0, _FDEV_SETUP_WRITE);
volatile long a = 123456789, b = -977;
int main(void) {
    stdout = &out;
    printf_P(PSTR("%ld %s %d\\n"), a / b, "and", (int)(a / 7.0f / 1000));
    GPIOR0 = 42;
}
"""


def gnu(source):
    """The flash that avr-gcc's assembler and linker give."""
    elf, image = source.with_suffix(".elf"), source.with_suffix(".bin")
    call("avr-gcc", "-mmcu=atmega328p", "-nostdlib", source, "-o", elf)
    call("avr-objcopy", "-O", "binary", elf, image)
    return image.read_bytes()


def test_every_instruction_encodes_as_llvm_mc_does(tmp_path):
    """llvm-mc leaves the distance of a branch to a linker, so that of binutils fills it in."""
    target, rng = target_of("avr"), Random(0)
    printer, lines, code = Printer(target), [], b""
    for instr in target.instructions * 8:
        values = random_values(target, instr, rng, len(code))
        if any(operand.kinds[0].relative for operand in instr.operands):
            reach = instr.operands[0].kinds[0].high
            values = [Immediate(max(len(code) + rng.randrange(-reach, reach, 2), 0))]
        code += encode(target, instr, values, len(code))
        if any(operand.kinds[0].relative for operand in instr.operands):
            values = [Immediate(values[0].value, "start")]
        lines.append(printer.instruction(instr, values))
    text, unit = "start:\n" + "\n".join(lines) + "\n", tmp_path / "a.o"
    options = ["-triple=avr", "-mcpu=atmega328p", "-filetype=obj"]
    call("llvm-mc-19", *options, "-o", unit, stdin=text)
    assert gnu(unit) == code == flat(target, text)


def test_labels_aliases_and_operators_give_the_bytes_of_gnu_as(tmp_path):
    conditions = "cs eq mi vs lt hs ts ie cc ne pl vc ge hc tc id".split()
    text = SPELLINGS + "end:\n" + "".join(f"br{name} end\n" for name in conditions)
    assert flat("avr", text) == gnu(write(tmp_path, "a.s", text))


def test_a_program_from_avr_gcc_runs(tmp_path):
    elf, image = tmp_path / "a.elf", tmp_path / "a.bin"
    call("avr-gcc", "-mmcu=atmega328p", "-Os", write(tmp_path, "a.c", PROGRAM), "-o", elf)
    call("avr-objcopy", "-O", "binary", elf, image)
    for path in (elf, image):
        outcome = isaforge("run", "-t", "avr", path)
        assert (outcome.status, outcome.out) == (42, "-126363 and 17636\n"), outcome.err
    assert flat("avr", succeed("disasm", "-t", "avr", elf)) == image.read_bytes()


@pytest.fixture(scope="module")
def simavr(tmp_path_factory):
    if not Path("/usr/include/simavr").is_dir():
        missing("libsimavr-dev")
    library = tmp_path_factory.mktemp("simavr") / "step.so"
    source = Path(__file__).with_name("simavr_step.c")
    call("gcc", "-shared", "-fPIC", source, "-lsimavr", "-o", library)
    return ctypes.CDLL(str(library))


def operands(target, instr, rng, address):
    """Random ones, but for addresses, which stay in plain memory."""
    values = random_values(target, instr, rng, address)
    for operand in instr.operands:
        high = operand.kinds[0].high
        if operand.type_name == "data":
            values[operand.index] = Immediate(rng.randrange(RAM, RAM_END))
        elif operand.type_name == "far":
            values[operand.index] = Immediate(rng.randrange(0, 0x8000, 2))
        elif operand.name == "a" and high <= 60:
            values[operand.index] = Immediate(rng.choice([at for at in PLAIN_PORTS if at <= high]))
    return values


def random_data(instr, rng):
    data = bytearray(rng.randbytes(RAM_END))
    data[:32] = [
        rng.choice([byte, *CORNERS] if rng.random() < 0.4 else [byte]) for byte in data[:32]
    ]
    data[32:RAM] = [
        data[at] if at - 32 in PLAIN_PORTS or at == SREG else 0 for at in range(32, RAM)
    ]
    pointers = [26, 28, 30] if instr.loads or instr.stores or instr.jumps else []
    for at in [SPL, *pointers]:
        data[at : at + 2] = rng.randrange(RAM + 2, RAM_END - 66).to_bytes(2, "little")
    data[int.from_bytes(data[SPL : SPL + 2], "little") + 1] &= 0x3F  # a return stays in the flash
    return data


def test_random_instructions_agree_with_simavr(simavr):
    target, rng = target_of("avr"), Random(0)
    flash, printer = bytearray(rng.randbytes(0x8000)), Printer(target)
    names = {f"r{n}": n for n in range(32)} | {"SPL": SPL, "SPH": SPL + 1, "SREG": SREG}
    followers = [flat("avr", text) for text in ("nop", "jmp 0", "lds r1, 0x200", "sts 0x200, r1")]
    for instr in target.instructions:
        for _ in range(SAMPLES * (instr.name not in ("spm", "sleep", "break", "wdr"))):
            address = rng.randrange(0x1000, 0x6000, 2)
            values, data = operands(target, instr, rng, address), random_data(instr, rng)
            code = encode(target, instr, values, address) + rng.choice(followers)
            flash[address : address + len(code)] = code
            image = Image([Segment(0, bytes(flash), space=target.code)], address)
            machine = Simulator(target, image, engine="python")
            for name, at in names.items():
                machine.set(name, data[at])
            machine.write(RAM, data[RAM:])
            for port in PLAIN_PORTS:
                machine.write(port + 32, data[port + 32 : port + 33])
            text = printer.instruction(instr, values)
            machine.step()
            pc, shared = ctypes.c_uint(address), (ctypes.c_ubyte * RAM_END).from_buffer(data)
            cycles = simavr.step(bytes(flash), shared, ctypes.byref(pc))
            assert {n: machine.get(n) for n in names} == {n: data[at] for n, at in names.items()}, (
                text
            )
            assert (machine.pc, machine.counters()["run.cycles"]) == (pc.value, cycles), text
            assert machine.read(RAM, RAM_END - RAM) == data[RAM:], text
            assert all(machine.read(at + 32, 1)[0] == data[at + 32] for at in PLAIN_PORTS), text
