"""The `arm` target against llvm-mc, keystone and capstone, and on the code that LLVM writes."""

import re
import subprocess
from random import Random

import capstone
import pytest

from isa.asm.assembler import assemble
from isa.asm.printer import Printer
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.model import Immediate
from isa.model.effects import predicated
from isa.model.encoding import Decoder, encode
from isa.model.sampling import random_values
from isa.sim.simulator import Simulator
from isa.source import InputError
from tests.commands import succeed, write
from tests.oracles import ROOT, call, import_keystone, tool

MC = ["-triple=armv7a-linux-gnueabi", "-mcpu=cortex-a7"]
BASE = 0x2000000


@pytest.fixture(scope="module")
def arm():
    return load_target("arm")


@pytest.fixture(scope="module")
def samples(arm):
    """Address, text, text with branches relative to `.`, and bytes, for every instruction."""
    rng, printer, found = Random(1), Printer(arm), []
    for base in arm.instructions:
        for instr in [base, rng.choice(predicated(arm, base) or [base])]:
            address = BASE + 4 * len(found)
            values = random_values(arm, instr, rng, address)
            near = [
                Immediate(value.value - address, ".") if operand.kinds[0].relative else value
                for operand, value in zip(instr.operands, values, strict=True)
            ]
            texts = [printer.instruction(instr, each) for each in (values, near)]
            found.append((address, *texts, encode(arm, instr, values, address)))
    return found


def ours(arm, lines):
    image = link(arm, [assemble(arm, "\n".join(["_start:", *lines, ""]), "test.s")], base=BASE)
    return words(image.segments[0].data)


def llvm(lines, tmp_path):
    call("llvm-mc-19", *MC, "-filetype=obj", "-o", tmp_path / "a.o", stdin="\n".join([*lines, ""]))
    call("llvm-objcopy-19", "-O", "binary", "-j", ".text", tmp_path / "a.o", tmp_path / "a.bin")
    return words((tmp_path / "a.bin").read_bytes())


def words(data):
    return [data[at : at + 4][::-1].hex() for at in range(0, len(data), 4)]


def differences(lines, first, second):
    return [row for row in zip(lines, first, second, strict=True) if row[1] != row[2]]


def test_llvm_mc_and_our_assembler_give_the_encoding(arm, samples, tmp_path):
    # llvm-mc leaves a call to the linker.
    kept = [sample for sample in samples if not re.match(r"bl(..)? ", sample[1])]
    assert len(kept) > 0.9 * len(samples) > len(arm.instructions) / 2
    lines, expected = [it[2] for it in kept], words(b"".join(it[3] for it in kept))
    assert differences(lines, llvm(lines, tmp_path), expected) == []
    assert differences(lines, ours(arm, lines), expected) == []


def test_keystone_gives_the_encoding(samples):
    keystone = import_keystone()
    assembler = keystone.Ks(keystone.KS_ARCH_ARM, keystone.KS_MODE_ARM | keystone.KS_MODE_V8)
    wrong = []
    for address, text, _, data in samples:
        try:
            theirs = assembler.asm(text, address, as_bytes=True)[0]
        except keystone.KsError as failure:
            theirs = str(failure)
        if theirs != data:
            wrong.append((text, theirs, data))
    assert wrong == []


def test_capstone_reads_what_we_wrote(arm, samples):
    reader = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM)
    lines = []
    for address, text, _, data in samples:
        found = list(reader.disasm_lite(data, address))
        assert found, text
        operands = found[0][3].lstrip("#") if text[0] == "b" else found[0][3]
        lines.append(f"{found[0][2]} {operands}")
    assert differences(lines, ours(arm, lines), words(b"".join(it[3] for it in samples))) == []


def test_the_decoder_inverts_the_encoder(arm, samples):
    decoder = Decoder(arm)
    for address, text, _, data in samples:
        decoded = decoder.decode(data, 0, address)
        assert encode(arm, decoded.instr, decoded.values, address) == data, text


def test_every_rotated_immediate_has_llvm_s_encoding(arm, tmp_path):
    values = {
        (byte * 0x100000001 >> n) & 0xFFFFFFFF for byte in range(256) for n in range(0, 32, 2)
    }
    lines = [f"eors r1, r2, #{value}" for value in sorted(values)]
    assert differences(lines, ours(arm, lines), llvm(lines, tmp_path)) == []


SPELLINGS = """
mov r0, #-1; moveq r0, #0x1234; mvns r1, #-256; cmp r0, #-1; cmnne r0, #-5; addeq r0, r1, #0
add r0, r1, #-4; subsgt r0, r1, #-4; and r0, r1, #-8; bic r0, r1, #0xffffff00; adc r0, r1, #-1
sbc r0, r1, #-2; add sp, #8; subs r0, #1; orrne r0, r1; lsl r0, #3; lsr r0, r1; lsl r0, r1, #0
mov r0, r1, lsl #2; movs r0, r1, asr #32; movlt r0, r1, ror r2; mov r0, r1, rrx; neg r0, r1
push {lr}; popeq {pc}; push {r4-r7, fp, lr}; ldmia r0!, {r1, r2}; stmfd sp!, {r4, lr}
ldmfd sp!, {r4, pc}; stmia r0, {r1}; ldr r0, [r1, #0]; ldrh r0, [r1, #0]!; bcs 1f; movcc r0, #1
addcs r0, r1, r2, lsl #1; adcs r0, r1, r2; bics r0, r0, #1; bls 1f; adr r2, 1f; ldr r0, 1f; 1: nop
ldrb r0, 1b; movw r0, #:lower16:0x12345678; movt r0, #:upper16:0x12345678; ADD R0, IP, SB
"""


def test_other_spellings_mean_what_they_mean_to_llvm_mc(arm, tmp_path):
    lines = [line.strip() for line in re.split("[;\n]", SPELLINGS.strip())]
    assert differences(lines, ours(arm, lines), llvm(lines, tmp_path)) == []


@pytest.mark.parametrize(
    "line",
    ["add r0, r1, #0x101", "ldr r0, [r0], #4", "ldrd r1, r2, [r0]", "ldrd r0, r3, [r4]"]
    + ["mul r0, pc, r1", "bfi r0, r1, #30, #3", "ldm r0!, {r0, r1}", "lsl r0, r1, #32"],
)
def test_what_llvm_mc_refuses_is_refused(arm, line):
    done = subprocess.run([tool("llvm-mc-19"), *MC], input=line, capture_output=True, text=True)
    assert done.returncode
    with pytest.raises(InputError):
        ours(arm, [line])


@pytest.mark.parametrize("name", ["crc32", "fir"])
def test_llvm_s_assembly_runs(arm, name):
    flags = ["--target=armv7a-linux-gnueabi", "-march=armv7ve", "-mfloat-abi=soft", "-fno-pic"]
    source = ROOT / "benchmarks" / "programs" / f"{name}.c"
    text = call("clang-19", *flags, "-O2", "-ffreestanding", "-S", "-o", "-", source)
    start = ".globl _start\n_start: bl main\nmov r7, #1\nsvc #0\n"
    image = link(arm, [assemble(arm, start, "start.s"), assemble(arm, text, f"{name}.s")])
    assert Simulator(arm, image, engine="python").run(10**7) == 0


def test_far_offsets_from_a_symbol_survive_llvm_mc_and_lld(tmp_path):
    """ELF keeps 16 bits of what `movw` and `movt` add to a symbol, and llvm-mc drops the rest."""
    offsets = [32767, 32768, -32769, 0x40000, 0xABCDEF, -0x123456]
    lines = [f"out[{n}] = (long)big + {offset};" for n, offset in enumerate(offsets)]
    wrong = " || ".join(f"out[{n}] - base != {offset}" for n, offset in enumerate(offsets))
    source = "char big[4]; volatile long out[8], base = (long)big;\n"
    source += f"int main(void) {{ {' '.join(lines)} return {wrong}; }}\n"
    text = succeed("compile", "-t", "arm", write(tmp_path, "far.c", source))
    text += ".text\n.globl _start\n_start: bl main\nmov r7, #1\nsvc #0\n"
    call("llvm-mc-19", *MC, "-filetype=obj", "-o", tmp_path / "a.o", stdin=text)
    call("ld.lld-19", "-static", tmp_path / "a.o", "-o", tmp_path / "a.elf")
    assert subprocess.run([tool("qemu-arm"), tmp_path / "a.elf"], timeout=60).returncode == 0
