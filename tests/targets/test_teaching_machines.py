"""`lc3` and `hack`, in their books' syntax. The expected words follow the books' tables."""

from random import Random

from isa.binary.image import Image, Segment
from isa.model.encoding import encode
from isa.model.sampling import random_values
from isa.sim.simulator import Simulator
from tests.commands import isaforge, succeed, write
from tests.isa.assembling import mistakes, target_of

LC3 = """
; Prints a word, and multiplies.
        .ORIG x3000
        LEA R0, TEXT
        PUTS
        LD R1, SIX
        AND R0, R0, #0
AGAIN   JSR MORE
        ADD R1, R1, #-1
        BRp AGAIN
        STI R0, WHERE
        LD R2, WHERE
        LDR R0, R2, #0
        NOT R0, R0
        BR DONE
MORE    add r0, r0, x7
        RET
DONE    TRAP x25
SIX     .FILL #6
WHERE   .FILL CELL
TEXT    .STRINGZ "hi"
CELL
        .BLKW 1
        .END
"""
LC3_WORDS = """e010 f022 220c 5020 4807 127f 03fd b008 2407 6080 903f 0e02 1027 c1c0 f025
0006 3014 0068 0069 0000 0000"""
HACK = """
// Adds up 10 to 1.
  @10
  D=A
  @i
  M=D
  @sum
  M=0
(LOOP)
  @i
  D=M
  @sum
  M=D+M   // a variable
  @i
  MD=M-1
  @LOOP
  D;JGT
  @sum
  D=M
  @R2
  AM=D-1;JLT
  @24577
  M=D
(END)
  @END
  0;JMP
"""
HACK_WORDS = """000a ec10 0010 e308 0011 ea88 0010 fc10 0011 f088 0010 fc98 0006 e301 0011 fc10
0002 e3ac 6001 e308 0014 ea87"""


def test_an_lc3_program(tmp_path):
    source = write(tmp_path, "a.asm", LC3)
    assert succeed("asm", "-t", "lc3", source, "--format", "memh").split() == LC3_WORDS.split()
    outcome = isaforge("run", "-t", "lc3", source)
    assert (outcome.status, outcome.out) == (~42 & 255, "hi")
    assert "origin is 0x3000, but the program is at 0x0" in mistakes("lc3", LC3)[0]


def test_a_hack_program(tmp_path):
    source = write(tmp_path, "a.asm", HACK)
    assert succeed("asm", "-t", "hack", source, "--format", "memh").split() == HACK_WORDS.split()
    assert isaforge("run", "-t", "hack", source).status == 55
    assert "'SP' is predefined" in mistakes("hack", "(SP)")[0]


def test_hacks_table_is_what_its_alu_computes():
    target, rng = target_of("hack"), Random(0)
    codes = [encode(target, it, random_values(target, it, rng, 0), 0) for it in target.instructions]
    machine = Simulator(target, Image([Segment(0, b"".join(codes), space=target.code)]))
    for address, word in list(enumerate(map(int.from_bytes, codes)))[1:]:
        machine.pc = address
        a, d, m = (
            rng.randrange(16, 0x4000),
            *(rng.choice([0, 1, rng.getrandbits(16)]) for _ in "dm"),
        )
        machine.set("A", a)
        machine.set("D", d)
        machine.write(a, m.to_bytes(2))
        machine.step()
        memory, zx, nx, zy, ny, add, no, to_a, to_d, to_m = (
            word >> n & 1 for n in range(12, 2, -1)
        )
        x, y = (0 if zx else d) ^ -nx, (0 if zy else m if memory else a) ^ -ny
        out = ((x + y if add else x & y) ^ -no) & 0xFFFF
        jumps = word & (4 if out >> 15 else 1 if out else 2)
        after = machine.get("A"), machine.get("D"), int.from_bytes(machine.read(a, 1)), machine.pc
        assert after == (
            out if to_a else a,
            out if to_d else d,
            out if to_m else m,
            a if jumps else address + 1,
        )
