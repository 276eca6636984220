"""`mos6502` beside ca65 and py65."""

from random import Random

from isa.asm.printer import Printer
from isa.binary.image import Image, Segment
from isa.model import Immediate
from isa.model.encoding import encode
from isa.model.sampling import random_values
from isa.sim.simulator import Fault, Simulator
from tests.commands import write
from tests.isa.assembling import flat, mistakes, target_of
from tests.oracles import call, module

START, END = 0x200, 0xFFF0
FLAGS = {"N": 7, "V": 6, "D": 3, "I": 2, "Z": 1, "C": 0}
LAYOUT = """
MEMORY { ZP: start = 0, size = $100, file = ""; RAM: start = $200, size = $F000, file = %O; }
SEGMENTS { ZEROPAGE: load = ZP, type = zp; CODE: load = RAM; }
"""
SOURCE = """
count = $10
  .zeropage
first: .res 2
second: .res 1
  .code
  lda second
  sta first+1,x
  lda first,y
  sta (first),y
start: lda #<table
  ldx #>table + 1
  ldy #>(table + 255)
  lda #%10100101
  lda #010
  lda #(1 + 2) * 3
  cmp #'a'
  sta count
  sta a:count
  sta count+1,x
  lda count,y
  ldx count,y
  lda (count),y
  lda (count+2,x)
  lda table,y
  lda <table
  asl
  ROL A
  bne start
  jmp (table)
table: .word start, $1234
  .byte <start, >start
  .res 3
  .asciiz "hi"
"""


def ca65(folder, text):
    source, unit, image = write(folder, "a.s", text), folder / "a.o", folder / "a.bin"
    call("ca65", source, "-o", unit)
    call("ld65", "-C", write(folder, "a.cfg", LAYOUT), unit, "-o", image)
    return image.read_bytes()


def test_every_instruction_encodes_as_ca65_does(tmp_path):
    target, rng = target_of("mos6502"), Random(0)
    printer, lines, code = Printer(target), [], b""
    assert len({instr.pattern.match >> 8 * instr.size - 8 for instr in target.instructions}) == 151
    for instr in target.instructions * 6:
        values = random_values(target, instr, rng, START + len(code))
        if instr.size == 3 and 0 <= values[0].value < 256:  # or it has a shorter form
            values = [Immediate(values[0].value + 256)]
        lines.append(printer.instruction(instr, values))
        code += encode(target, instr, values, START + len(code))
    text = "\n".join(lines) + "\n"
    assert ca65(tmp_path, f".org {START}\n{text}") == code == flat(target, text, base=START)


def test_ca65s_syntax_gives_its_bytes(tmp_path):
    assert flat("mos6502", SOURCE, base=START) == ca65(tmp_path, SOURCE)


def test_parentheses_are_always_indirect():
    zero_page = ".zeropage\n.res 2\np: .res 2\n.code\n"
    assert flat("mos6502", zero_page + "lda (p),y\nlda z:p", base=START) == b"\xb1\x02\xa5\x02"
    assert "4660 does not fit in 8 bits" in mistakes("mos6502", "lda ($1234),y")[0]
    assert "needs 257 bytes, but its area has 256" in mistakes("mos6502", ".zeropage\n.res 257")[0]


def decimal(rng):
    return int(str(rng.randrange(100)), 16)


def test_random_instructions_agree_with_py65():
    target, rng = target_of("mos6502"), Random(0)
    module("py65")
    cpu, printer = module("py65.devices.mpu6502").MPU(), Printer(target)
    cpu.cycletime = [*cpu.cycletime[:0xCE], 6, *cpu.cycletime[0xCF:]]  # py65 has 3 for DEC absolute
    memories = [rng.randbytes(0x10000), bytes(decimal(rng) for _ in range(0x10000))]
    ran = set()
    for instr in target.instructions:
        arithmetic = instr.family in ("adc", "sbc")
        for _ in range(40 if arithmetic else 12):
            address, cpu.p = rng.randrange(START, 0xF000), rng.getrandbits(8) | 0x30
            cpu.a, cpu.x, cpu.y, cpu.sp = (rng.choice([0, 0xFF, *rng.randbytes(6)]) for _ in "axys")
            values = random_values(target, instr, rng, address)
            in_decimal = arithmetic and bool(cpu.p >> FLAGS["D"] & 1)
            if in_decimal:  # the manual defines only the result and the carry, and only of digits
                cpu.a = decimal(rng)
                values = [Immediate(decimal(rng))] if instr.name.endswith("imm") else values
            cpu.memory, cpu.pc, cpu.processorCycles = bytearray(memories[in_decimal]), address, 0
            cpu.memory[address : address + instr.size] = encode(target, instr, values, address)
            machine = Simulator(target, Image([Segment(0, bytes(cpu.memory))], address))
            for name, value in state(cpu, FLAGS).items():
                machine.set(name, value)
            try:
                if machine.step() is not None:
                    continue
            except Fault as fault:  # a device was reached
                assert "at 0xfff" in fault.cause
                continue
            cpu.step()
            text = printer.instruction(instr, values)
            wanted = state(cpu, ["C"] if in_decimal else FLAGS)
            assert {name: machine.get(name) for name in wanted} == wanted, text
            assert (machine.pc, machine.counters()["run.cycles"]) == (
                cpu.pc,
                cpu.processorCycles,
            ), text
            assert machine.read(0, END) == cpu.memory[:END], text
            ran.add(instr)
    assert len(ran) == 151


def state(cpu, flags):
    registers = {"A": cpu.a, "X": cpu.x, "Y": cpu.y, "S": cpu.sp}
    return registers | {name: cpu.p >> FLAGS[name] & 1 for name in flags}
