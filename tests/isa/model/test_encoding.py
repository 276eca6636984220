import random
import re

import capstone
import pytest
from elftools.elf.elffile import ELFFile

from isa.asm.printer import Printer
from isa.description.targets import load_target
from isa.expr import ops
from isa.model import Immediate
from isa.model.effects import every_instruction
from isa.model.encoding import Decoder, EncodingError, encode
from isa.model.legality import size_of
from isa.model.sampling import random_values
from tests.isa.descriptions import ARM, GCN, HEXAGON, MSP430, SMALL, load, named, values
from tests.oracles import call

RISCV = {
    "rv32im": ["-triple=riscv32", "-mattr=+m"],
    "rv32im_zbb": ["-triple=riscv32", "-mattr=+m,+zbb"],
    "rv64im": ["-triple=riscv64", "-mattr=+m"],
}
MANUAL = {
    "arm": (ARM, ["-triple=armv7"]),
    "gcn": (GCN, ["-triple=amdgcn", "-mcpu=gfx900"]),
    "hexagon": (HEXAGON, ["-triple=hexagon", "-mcpu=hexagonv66"]),
    "msp430": (MSP430, ["-triple=msp430"]),
}


def samples(target, count, address=0):
    rng = random.Random(7)
    for instr in every_instruction(target):
        for _ in range(count):
            yield instr, random_values(target, instr, rng, address)


def comparable(operands):
    return [value.value if isinstance(value, Immediate) else value for value in operands]


def signed_numbers(text, target):
    return re.sub(r"0x\w+", lambda n: str(ops.signed(int(n[0], 16), target.word)), text)


def llvm_bytes(lines, options, folder):
    """What llvm-mc makes of some lines, one after another."""
    path = folder / "out.o"
    call("llvm-mc-19", *options, "-filetype=obj", "-o", path, stdin="\n".join(lines) + "\n")
    with open(path, "rb") as file:
        return ELFFile(file).get_section_by_name(".text").data()


def assert_as_llvm(target, cases, options, folder, aliases=False):
    # At address 0 a branch's target is its distance, which is what llvm-mc takes a number for.
    printer = Printer(target, aliases)
    lines = [printer.instruction(instr, operands) for instr, operands in cases]
    for i, (instr, _) in enumerate(cases):
        if instr.jumps:
            lines[i] = signed_numbers(lines[i], target)
    theirs, offset = llvm_bytes(lines, options, folder), 0
    for line, (instr, operands) in zip(lines, cases, strict=True):
        ours = encode(target, instr, operands, 0)
        assert ours.hex() == theirs[offset : offset + len(ours)].hex(), line
        offset += len(ours)
    assert offset == len(theirs)


@pytest.mark.parametrize("name", RISCV)
def test_riscv_encodes_as_llvm_mc_does(name, tmp_path):
    target = load_target(name)
    assert_as_llvm(target, list(samples(target, 40)), RISCV[name], tmp_path)


@pytest.mark.parametrize("name", RISCV)
def test_printed_riscv_aliases_mean_the_same_to_llvm_mc(name, tmp_path):
    target, rng = load_target(name), random.Random(1)
    common = values(target, "zero", "zero", "ra", "a0")
    cases = []
    for instr, operands in samples(target, 150):
        for operand in instr.operands:
            small = [n for n in (0, 0, 1, -1, 15) if operand.kinds[0].fits(n, target.word)]
            choices = common if operand.classes else values(target, *small)
            operands[operand.index] = rng.choice(choices)
        cases.append((instr, operands))
    printer = Printer(target)
    words = {printer.instruction(*case).split()[0] for case in cases}
    assert {alias.template.split()[0] for alias in target.aliases if alias.printed} <= words
    assert_as_llvm(target, cases, RISCV[name], tmp_path, aliases=True)


@pytest.mark.parametrize(
    ("name", "mode"), [("rv32im", capstone.CS_MODE_RISCV32), ("rv64im", capstone.CS_MODE_RISCV64)]
)
def test_riscv_disassembles_as_capstone_does(name, mode):
    target, theirs = load_target(name), capstone.Cs(capstone.CS_ARCH_RISCV, mode)
    decoder, printers = Decoder(target), [Printer(target), Printer(target, False)]
    for instr, operands in samples(target, 40):
        data = encode(target, instr, operands, 0)
        ((_, _, mnemonic, rest),) = theirs.disasm_lite(data, 0)
        text = signed_numbers(f"{mnemonic} {rest}", target)
        text = re.sub(r"^jalr (\w+), (\w+), (\S+)", r"jalr \1, \3(\2)", text).strip()
        found = decoder.decode(data, 0, 0)
        ours = [printer.instruction(found.instr, found.values) for printer in printers]
        assert text in [signed_numbers(line, target) for line in ours]


@pytest.mark.parametrize("name", MANUAL)
def test_the_examples_of_the_manual_encode_as_llvm_mc_does(name, tmp_path):
    text, options = MANUAL[name]
    target = load(text)
    cases = list(samples(target, 12))
    if name == "msp430":  # llvm-mc has shorter encodings of these, and lacks one pair of modes
        generated = {-1, 0, 1, 2, 4, 8}
        cases = [c for c in cases if not generated & set(comparable(c[1]))]
        cases = [c for c in cases if c[0].name != "mov.step.indexed"]
    assert_as_llvm(target, cases, options, tmp_path)


@pytest.mark.parametrize("endian", ["little", "big"])
@pytest.mark.parametrize("name", [*RISCV, "toy", "toy16", *MANUAL])
def test_decoding_undoes_encoding(name, endian):
    text = MANUAL[name][0] if name in MANUAL else f"extends: {name}\n"
    target = load(f"{text}endian: {endian}")
    decoder = Decoder(target)
    for instr, operands in samples(target, 8, 0x1000):
        data = encode(target, instr, operands, 0x1000)
        found = decoder.decode(b"\xff" + data, 1, 0x1000)
        assert (found.instr, comparable(found.values)) == (instr, comparable(operands))
        assert found.size == len(data) == size_of(instr, operands) <= decoder.longest
        assert decoder.decode(data[:-1], 0, 0x1000) is None


def test_a_branch_reaches_exactly_its_range():
    target = load_target("rv32im")

    def branch(distance):
        return encode(
            target, named(target, "beq"), values(target, "a0", "a1", 8192 + distance), 8192
        )

    assert (branch(4094).hex(), branch(-4096).hex()) == ("e30fb57e", "6300b580")
    for distance in (4096, -4098, 3):
        with pytest.raises(EncodingError, match=f"from -4096 to 4094, not {distance}"):
            branch(distance)


def test_a_forced_kind_keeps_its_size():
    target = load_target("toy16")
    move, operands = named(target, "mov"), values(target, "r1", 5)
    wide = [operand.kinds[-1] for operand in move.operands]
    assert encode(target, move, operands, 0).hex() == "c500"
    assert encode(target, move, operands, 0, wide).hex() == "88000500"
    assert Decoder(target).decode(bytes.fromhex("88000500"), 0, 0).kinds == wide


def test_ignored_repeated_and_overlapping_bits():
    target = load(
        SMALL + "instructions:\n"
        "  twice: {operands: {a: gpr}, bits: 1111---- a a}\n"
        "  clear: {bits: 11110000 00000000}\n"
        "  short: {operands: {a: gpr}, bits: '00000 a[2:0]'}\n"
    )
    assert encode(target, named(target, "twice"), values(target, "r3"), 0).hex() == "33f0"
    decoded = [Decoder(target).decode(bytes.fromhex(h), 0, 0) for h in ("33f5", "34f0", "00f0")]
    assert [found and found.instr.name for found in decoded] == ["twice", None, "clear"]
    with pytest.raises(EncodingError, match=r"leave out a\[3\]"):
        encode(target, named(target, "short"), values(target, "r8"), 0)
