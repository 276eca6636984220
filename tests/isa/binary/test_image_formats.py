"""Files for other tools, read by those tools; and disassembly that assembles again."""

import io
import subprocess
from random import Random

import pytest
from elftools.elf.elffile import ELFFile
from intelhex import IntelHex

from backend.cli.main import main
from isa.binary.disassembler import disassemble
from isa.binary.formats import read_elf, write_image
from isa.binary.image import Image, Segment
from isa.description.targets import shipped_targets
from isa.source import InputError
from tests.isa.assembling import flat, linked, target_of
from tests.isa.descriptions import load
from tests.oracles import call, tool

PROGRAM = """
  .globl _start
  .type _start, @function
_start:
  la sp, __stack_top
  la a1, count
  lw a0, 0(a1)
  sw a0, -4(sp)
  call twice
  sw a0, 0(a1)
  lw a0, 0(a1)
  li a7, 93
  ecall
  .size _start, . - _start
twice:
  lw a1, -4(sp)
  add a0, a0, a1
  la a1, zeroed
  ret
  .data
count: .word 21
  .bss
zeroed: .zero 4
"""
SMALL = "format: 1\nextends: rv32im\nmemory: {start: 0x10000, size: 32K, stack: 1K}"


def program(target):
    return linked(target, PROGRAM, base=None, entry="_start")


@pytest.mark.parametrize("name", ["rv32im", "rv64im", "small"])
def test_qemu_runs_the_elf_file(name, tmp_path):
    target, path = load(SMALL) if name == "small" else target_of(name), tmp_path / "a.elf"
    path.write_bytes(write_image(target, program(target), "elf"))
    path.chmod(0o755)
    assert subprocess.run([tool(f"qemu-riscv{target.word}"), path], timeout=20).returncode == 42
    assert "<twice>:" in call("llvm-objdump-19", "-d", path)


@pytest.mark.parametrize("word", [16, 32, 64])
@pytest.mark.parametrize("endian", ["little", "big"])
def test_elf_of_each_class_and_order(word, endian):
    target = load(f"format: 1\nword: {word}\nendian: {endian}\nregisters: {{gpr: r0..r3}}")
    text = ".globl f\n.type f, %function\nf: .short 0x102\n.size f, 2\n.data\nd: .byte 7"
    image = linked(target, text, base=0x100)
    data = write_image(target, image, "elf")
    elf = ELFFile(io.BytesIO(data))
    assert (elf.elfclass, elf.little_endian) == (max(word, 32), endian == "little")
    assert elf.get_section_by_name(".text").data() == (0x102).to_bytes(2, endian)
    assert elf.get_section_by_name(".data").data() == b"\7"
    (symbol,) = elf.get_section_by_name(".symtab").get_symbol_by_name("f")
    assert (symbol["st_value"], symbol["st_size"], symbol["st_info"].type) == (256, 2, "STT_FUNC")
    again = read_elf(target, data, "a")
    assert again.symbols == image.symbols
    assert [*map(vars_of, again.segments)] == [*map(vars_of, image.segments)]


def vars_of(segment):
    return segment.address, segment.data, segment.size, segment.writable, segment.executable


def test_llds_output_loads_and_other_files_are_named(tmp_path):
    target, source = target_of("rv32im"), tmp_path / "a.s"
    source.write_text(PROGRAM + "__stack_top:")
    call("llvm-mc-19", "-triple=riscv32", "-filetype=obj", source, "-o", tmp_path / "a.o")
    call("ld.lld-19", tmp_path / "a.o", "-o", tmp_path / "a")
    data = (tmp_path / "a").read_bytes()
    image = read_elf(target, data, "a")
    assert image.symbol_at(image.entry + 4) == "_start+0x4"
    assert image.read(image.symbols["count"], 4) == b"\x15\0\0\0"
    assert flat(target, disassemble(target, image)) == write_image(target, image, "bin")
    for other, contents, message in [
        (target, (tmp_path / "a.o").read_bytes(), "an object file"),
        (target_of("arm"), data, "for machine 243"),
        (target_of("rv64im"), data, "32-bit little-endian"),
        (target, data[:100], "cut short"),
    ]:
        with pytest.raises(InputError, match=message):
            read_elf(other, contents, "a")


def test_a_damaged_elf_file_loads_or_is_refused():
    target, rng = target_of("toy16"), Random(3)
    data = write_image(target, linked(target, "f: nop\n.data\nd: .byte 1"), "elf")
    refused = 0
    for _ in range(500):
        damaged = bytearray(data)
        damaged[rng.randrange(4, len(data))] = rng.choice([0, 1, 127, 255])
        try:
            read_elf(target, bytes(damaged), "a")
        except InputError:
            refused += 1
    assert 0 < refused < 500


def test_intel_hex_crosses_a_page():
    target, data = target_of("rv32im"), Random(4).randbytes(70)
    text = write_image(target, Image([Segment(0x1FFF5, data)]), "ihex").decode()
    read = IntelHex(io.StringIO(text))
    assert (read.minaddr(), read.tobinstr()) == (0x1FFF5, data)


@pytest.mark.parametrize(
    ("format", "width", "start", "text"),
    [
        ("memh", None, None, "04030201\n00000005\n"),
        ("memh", 16, 0xFE, "0000\n0201\n0403\n0005\n"),
        ("ihex", 16, 0xFC, ":06000200020104030005E9\n:00000001FF\n"),
        ("logisim", 8, 0xF0, "v2.0 raw\n16*00 01 02 03 04 05\n"),
        (
            "mif",
            32,
            0xF8,
            "WIDTH=32;\nDEPTH=4;\nADDRESS_RADIX=HEX;\nDATA_RADIX=HEX;\nCONTENT BEGIN\n"
            "  [0..1] : 00000000;\n  2 : 04030201;\n  3 : 00000005;\nEND;\n",
        ),
    ],
)
def test_memory_files(format, width, start, text):
    image = Image([Segment(0x100, bytes([1, 2, 3, 4, 5]))])
    assert write_image(target_of("rv32im"), image, format, width, start).decode() == text


def test_a_memory_must_hold_the_program():
    target, image = target_of("rv32im"), Image([Segment(1 << 30, b"\1")])
    for options, message in [
        ((12, None), "multiple of 8"),
        ((8, 1 << 31), "before"),
        ((8, 0), "limit"),
    ]:
        with pytest.raises(InputError, match=message):
            write_image(target, image, "memh", *options)


@pytest.mark.parametrize("name", shipped_targets())
def test_any_bytes_disassemble_to_text_that_gives_them_back(name, tmp_path):
    data = Random(5).randbytes(601 * target_of(name).code.cell_bytes)
    (tmp_path / "a").write_bytes(data)
    assert main(["disasm", "-t", name, str(tmp_path / "a"), "-o", str(tmp_path / "a.s")]) == 0
    assert flat(name, (tmp_path / "a.s").read_text()) == data


def test_disassembly_names_destinations_and_keeps_a_long_encoding():
    target = target_of("toy16")
    image = linked(target, "f: mov r1, #f\n1: add r1, #1\nbne 1b\nbra f\nbra .+100")
    lines = [line.partition(";")[0].strip() for line in disassemble(target, image).splitlines()]
    assert lines[1] == "f:" and lines[2].startswith(".byte")
    assert lines[3:] == [".L4:", "add r1, #1", "bne .L4", "bra f", "bra .+100"]
