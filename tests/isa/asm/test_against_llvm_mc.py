"""The same text gives the bytes that llvm-mc and lld give: by hand, and at random."""

from random import Random

import pytest

from isa.binary.formats import write_image
from tests.isa.assembling import linked, target_of
from tests.oracles import call

BASE = 0x20000
DEPTH = 2  # of the conditions and repeats in a random macro


@pytest.fixture
def agree(tmp_path):
    def check(name, text, base=BASE):
        target = target_of(name)
        oracle = target.oracles["llvm-mc"]
        source, unit, image = tmp_path / "a.s", tmp_path / "a.o", tmp_path / "a.bin"
        source.write_text(text + "\n")
        options = [f"-triple={oracle.arch}", *oracle.options, "-filetype=obj"]
        call("llvm-mc-19", *options, source, "-o", unit)
        if name != "gcn":  # which lld links only as a shared library
            call("ld.lld-19", f"-Ttext={base:#x}", "-e", "0", unit, "-o", unit)
        call("llvm-objcopy-19", "-O", "binary", "-j", ".text", unit, image)
        ours, wanted = linked(name, text, base=base, listing=True), image.read_bytes()
        for line in sorted(ours.lines, key=lambda line: line.address):
            theirs = wanted[line.address - base :][: line.size]
            assert ours.read(line.address, line.size).hex() == theirs.hex(), line.text
        assert write_image(target, ours, "bin") == wanted

    return check


BINARY = "|| && == != <> < <= > >= + - | ^ & ! * + - | & *".split()


def expression(rng, depth, names):
    if not depth:
        number = rng.choice([rng.randrange(8), rng.getrandbits(rng.choice([8, 31, 32, 63, 64]))])
        spellings = [f"{number}", f"{number:#x}", f"{number:#b}", f"0{number:o}", f"{number}UL"]
        return rng.choice([*spellings, "'a'", "'\\n'", rng.choice(names)])
    left, right = (expression(rng, rng.randrange(depth), names) for _ in range(2))
    space = rng.choice(["", " "])
    return rng.choice(
        [
            *[f"{left}{space}{rng.choice(BINARY)} {right}"] * 5,
            f"{left} {rng.choice(['<<', '>>'])}{space}{rng.randrange(64)}",
            f"{left} {rng.choice('/%')} {rng.choice([1, 3, 1000, -7])}",
            f"{rng.choice('-+~!')}{left}",
            f"({left})",
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions(agree, seed):
    rng = Random(seed)
    lines = [".equ early, 0x8000000000000123"]
    for _ in range(500):
        lines.append(f".quad {expression(rng, 5, ['early', 'late'])}")
        lines.append(f"addi a0, a0, ({expression(rng, 3, ['early'])}) % 2048")
    agree("rv64im", "\n".join([*lines, ".equ late, -77"]))


def argument(rng):
    return rng.choice(
        ["1", "x", "1+2", "3 + 4", "5 -6", "7 <<  1", "(1, 2)", "( a  b )", '"p, q"', '""', "~ 0"]
        + ["f(x y)", "a.b", "4 == 4", "%lo(x)", "-1", "[r]", "0x1f", '"a"b', "1%2"]
    )


def macro_body(rng, names, callees, depth):
    def reference():
        return (
            "\\" + rng.choice([*names, *names, "@", "+"]) + rng.choice(["\\()", "\\()z", " ", "-"])
        )

    lines = []
    strings = ["eq", "ne"] if depth == DEPTH else []  # llvm-mc obeys these even in a skipped arm
    for _ in range(rng.randint(1, 4)):
        inner = macro_body(rng, names, callees, depth - 1) if depth else []
        test = rng.choice(
            [f".if{sign} {rng.randint(-1, 1)}" for sign in ("", "eq", "ne", "gt", "ge", "lt", "le")]
            + [f".if{sense}b \\{rng.choice(names)}" for sense in ("", "n")]
            + [f".if{sense}c 1 , \\{rng.choice(names)}" for sense in ("", "n")]
            + [f'.if{sense}s "x", "\\{rng.choice(names)}"' for sense in strings]
        )
        lines += rng.choice(
            [
                *[[f'.ascii "<{reference()}|{reference()}>"']] * 3,
                [test, *inner, ".else", f".byte {rng.randrange(256)}", ".endif"],
                [test, ".byte 1", ".exitm", f".elseif {rng.randrange(2)}", *inner, ".endif"],
                [f".rept {rng.randrange(3)}", *inner, ".endr"],
                [f".irp i, {argument(rng)}{rng.choice(', ')}9", '.ascii "\\i"', *inner, ".endr"],
                [".irpc j, a1b", '.ascii "\\j;"', *inner, ".endr"],
                [macro_call(rng, *rng.choice(callees))] if callees else [],
            ]
        )
    return lines


def macro_call(rng, name, names):
    count = rng.randint(0, len(names))
    text = f"{name} "
    for _ in range(count):
        text += rng.choice([argument(rng) + ",", argument(rng) + " , ", ",", "k "])
    keywords = [f"{it}={argument(rng)}" for it in names[count:] if rng.random() < 0.4]
    return text + ", ".join(keywords) if keywords else text.rstrip(", ")


@pytest.mark.parametrize("seed", range(3))
def test_random_macros(agree, seed):
    rng, lines = Random(seed), []
    for group in range(25):
        callees = []
        for number in range(3):
            names = ["one", "two", "p.3"][: rng.randint(1, 3)]
            heads = [it + rng.choice(["", f"={argument(rng)}", " = 1 << 4"]) for it in names]
            lines.append(f".macro m{group}_{number}{rng.choice(', ')} {', '.join(heads)}")
            lines += [*macro_body(rng, names, callees, DEPTH), rng.choice([".endm", ".endmacro"])]
            callees.append((f"m{group}_{number}", names))
        lines += [macro_call(rng, *rng.choice(callees)) for _ in range(5)]
    agree("rv32im", "\n".join(lines))


@pytest.mark.parametrize("name", ["rv32im", "rv64im"])
def test_li_takes_the_same_steps(agree, name):
    rng, word = Random(1), target_of(name).word
    numbers = []
    for _ in range(300):
        bits = rng.choice([rng.getrandbits(rng.randint(1, word)), (1 << rng.randint(1, word)) - 1])
        number = (bits << rng.choice([0, rng.randrange(word)])) + rng.choice(
            [0, 0, 1, -2048, 0x17FF]
        )
        numbers.append(rng.choice([number, ~number]) % (1 << word))
    agree(name, "\n".join(f"li a0, {number:#x}" for number in numbers))


DIRECTIVES = r"""
start:
  .word 9, 1U << 4, 0x10UL, 0xffffffff80000000, (2 > 1) & 8
  .balignl 16, 0xdeadbeef
  .byte 1, 2; .balignw 8, 0x1234
  .dc.b 1; .dc.w 2; .dc.l 3; .dc.a 4; .dc 5; .value 6
  .dcb.b 3, 7; .dcb.w 2, 0x102; .ds.b 1; .ds.l 2
  .fill 2, 8, 0x12345678; .fill 2, 3, 0x10203; .fill 3, 0, 1
  .octa 0x0123456789abcdef0123456789abcdef, 0xffffffffffffffff
  .uleb128 0, 127, 128, 300, -1, end - start
  .sleb128 0, 63, 64, -64, -65, -300, start - end
  .float 7.038531e-26, 16777217, 16777217.0000000000001, 1e-45, -0.0, inf, -inf, nan, 0x1.8p1
  .double 0.1, 5e-324, nan
  .subsection 2
  .byte 22
  .text 1
  .byte 11
  .pushsection .text, 2
  .byte 23
  .popsection
  .byte 12
  .previous
  .byte 24
  .subsection 0
  . = . + 3
  .byte 1
  . = 0x200
  .weakref other, absent
  .word other, .text
  .macro all first, rest:vararg
    .ascii "\first|\rest"
  .endm
  all 1 2,  3 4
  .irp n, 1,,2
    .byte 1\n
  .endr
  .rept 3
    .byte \+
  .endr
  .balign 8, 5
end:
"""


def test_directives(agree):
    agree("rv32im", DIRECTIVES)


@pytest.mark.parametrize("name", ["rv32im", "arm", "gcn"])
def test_alignment_and_padding(agree, name):
    lines = [f".skip {4 * n}, 1\n.align 4\n.skip 4, 2\n.p2align 4,,8" for n in range(1, 4)]
    lines += [] if name == "gcn" else [f".skip {n}, 1\n.balign 8" for n in range(1, 8)]
    agree(name, "\n".join(lines))


RISCV = """
top:
  lw a0, (a1); sb a0, (sp); jalr ra, (a0); jr (a0); jalr (a0)
  add a0, a1, 5; and a0, a1, -16; or a0, a1, 1; xor a0, a1, 1; slt a0, a1, 5; sltu a0, a1, 5
  sll a0, a1, 2; srl a0, a1, 2; sra a0, a1, 20; add a0, a1, %lo(s1)
  jr t1, -4; jalr t1, 4; jalr t0, t1; move a0, a1; unimp; fence.i; scall; sbreak
  sext.b a0, a1; sext.h a0, a1; zext.h a0, a1; addi a0, a0, 0xfffffffffffff800
  la a0, s1; lla a0, top + 4; la a0, 0x12345; la a0, 7
  call s1; call top@plt; tail s1; call t0, top; jump top, t1; j s1
  lw a0, s1; lbu a0, top; sh a1, s1 + 2, t0
1: auipc a0, %pcrel_hi(away + 8)
  nop
  lw a1, %pcrel_lo(1b)(a0); sw a1, %pcrel_lo(1b)(a0); addi a0, a0, %pcrel_lo(1b)
  .insn r 0x0b, 0, 1, a0, a1, a2; .insn r CUSTOM_1, 7, 0x20, t0, t1, t2
  .insn r4 MADD, 1, 2, a0, a1, a2, a3; .insn r 0x43, 1, 2, a0, a1, a2, a3
  .insn i 0x0b, 2, a0, a1, -5; .insn i LOAD, 2, a0, 4(a1); .insn s 0x2b, 2, a0, -8(sp)
  .insn b BRANCH, 1, a0, a1, top; .insn sb 0x63, 0, a0, a1, top
  .insn u 0x5b, a0, 0x12345; .insn j JAL, ra, top; .insn uj 0x6f, zero, top
  .insn 0x00000013; .insn 4, 0x00100013
s1:
  beq a0, a1, away; bgt a0, a1, away; bnez a0, away; bleu a0, a1, top
  .space 5000
away:
  bge a0, a1, top; bltu a0, a1, top; bne a0, a1, away
"""
ONLY_ON = {
    "rv32im": "li a0, 0xffffffffffff8000",
    "rv32im_zbb": "ror a0, a1, 3",
    "rv64im": """ld a0, (a1); sd a0, (a1); lwu a0, top; ld a0, top; sd a0, top, t0; zext.w a0, a1
                 addw a0, a1, 1; sllw a0, a1, 1; srlw a0, a1, 1; sraw a0, a1, 1""",
}


@pytest.mark.parametrize("name", ONLY_ON)
def test_riscv_spellings(agree, name):
    agree(name, RISCV + ONLY_ON[name])


ARM = r"""
  .syntax unified
  .weak absent
  .equ N, 0
top:
  svc 0; swi #1; mov r0, 5; mov r0, -1; add r0, 1; add r0, r0, -4; cmp r0, 'a'; movw r0, 0x1234
  ldr r0, [r1, 4]; ldr r0, [r1, 8]!; ldrh r0, [r1], #2; ubfx r0, r1, 1, 2; lsl r0, r1, 3
  bal top; moval r0, r1; addsal r0, r1, r2, lsl #1; popal {r4, r5}; nopal; addcs r0, r0, 1
  mov a1, v1; push {v1-v4, lr}; ldr a2, [v8, a3]
  add r0, r1, r2, lsl #0; mov r0, r1, lsr #N; lsl r0, r1, #N; mov r0, r1, asl #2
  add r0, r1, r2, asl r3; ldr r0, [r1, r2, asl #2]!; ldr r0, [r1, r2, lsl #0]
  ldr r0, [r1, +r2]; ldr r0, [r1, +r2, lsl #1]!; ldr r0, [r1], +r2; uxtb r0, r1, ror #0
  mul r0, r0; mul r0, r1; rsc r0, r1; add r0, r1, lsl #2; pkhtb r0, r1, r2
  ldrd r0, [r2]; strdeq r4, [r2, #8]!; ldrd r10, [r2], #8
  str r0, c; strb r0, top; ldr r0, c; ldrd r0, r1, c; pld c
  stmea r0!, {r1-r3}; ldmea r0!, {r1-r3}; ldmeaeq r0, {r1, r2}
  mrs r0, cpsr; msr cpsr_f, r0; msr apsr, r0; dmb
  ite eq; moveq r0, #1; movne r0, #0
  and r0, r0, #~0xff000000; add r0, r0, #later; cmp r0, #none
  adr r0, top; adr r1, c; adreq r2, .
  bl absent; b absent; bl top(PLT); b z
  .inst 0xe7ffdefe, 0xe1a00000
total .req r4
b .req r5
  mov total, b; push {total, lr}; b b
  .unreq total
total .req a1
b: ldr r0, [total, #4]
  .macro wait count
.Lagain\@: subs \count, \count, #1  @ one fewer
    bne .Lagain\@
  .endm
  wait r0; wait r1
  ldr r0, =5; ldr r0, =-2; ldreq r0, =0x1234; ldr r0, =0x12345678; ldr r1, =0x12345678
  ldr r0, =top; ldr r1, =top; ldr r0, =top + 4; ldr pc, =4; ldr sp, =4; ldr r0, =~(1 << 31)
  ldr r0, =later
  .byte 1
  .ltorg
  ldr r0, =0x12345678
c: .word 0, top(target1)
z: .byte 1
  .align
  .equ later, 4
  .equ none, 0
"""


@pytest.mark.parametrize("base", [BASE, 0x90000000])
def test_arm_spellings(agree, base):
    agree("arm", ARM, base)


HEXAGON = """
top:
  allocframe(r29,#8):raw
  r31:30 = deallocframe(r30):raw
  r31:30 = dealloc_return(r30):raw
  p0 = cmp.ge(r0,#5)
  p0 = cmp.geu(r0,#5)
  p0 = cmp.geu(r0,#0)
  if (p0) r0 = memw(r1)
  if (!p0) memb(r1) = r2
  memw(r1) = #3
  memh(r1) += r2
  r0.l = #LO(0x12345678)
  r0.h = #HI(top)
  call top@PLT
lr:
  r1 = memw(##lr)
  .byte 1
  .align 4, 7
"""


def test_hexagon_spellings(agree):
    agree("hexagon", HEXAGON)
