"""Where sections go, and what a file of each format holds."""

import pytest

from isa.asm.assembler import assemble
from isa.binary.elf import read_elf, write_elf
from isa.binary.formats import write_image
from isa.binary.linker import link
from tests.isa.assembling import linked, mistakes, target_of
from tests.oracles import call

PROGRAM = "_start: nop\n.data\nd: .word 1\n.bss\nz: .zero 5\n.section .noinit\nkept: .zero 4"


def build(name, text, paged):
    target = target_of(name)
    return link(target, [assemble(target, text, "a.s")], paged=paged)


def test_sections_of_one_name_adjoin_and_have_bounds():
    files = [f'.section .rodata\n.word 0\n.section table, "a"\n.word {n}' for n in (1, 2, 3)]
    image = linked("rv32im", *files, ".weak __start_table\n.word __start_table, __stop_table")
    start, stop = image.symbols["__start_table"], image.symbols["__stop_table"]
    assert image.read(start, stop - start) == bytes([1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0])
    assert image.read(0, 8) == start.to_bytes(4, "little") + stop.to_bytes(4, "little")


def test_each_table_of_functions_has_its_bounds():
    names = ["fini_array", "init_array", "preinit_array"]
    text = "_start: nop\n" + "".join(f'.section .{it}, "a"\n{it}: .word 0\n' for it in names)
    symbols = build("rv32im", text, False).symbols
    for name in names:
        assert symbols[f"__{name}_start"] == symbols[name] == symbols[f"__{name}_end"] - 4


@pytest.mark.parametrize("name", ["toy16", "rv32im", "rv64im"])
def test_the_bounds_of_bss_are_whole_words_and_spare_noinit(name):
    symbols, word = build(name, PROGRAM, False).symbols, target_of(name).word // 8
    start, end = symbols["__bss_start"], symbols["__bss_end"]
    assert start % word == end % word == 0
    assert symbols["d"] < start <= symbols["z"] and symbols["z"] + 5 <= end <= symbols["kept"]


def test_only_a_paged_image_has_a_gap_before_its_data():
    assert len(write_image(target_of("rv32im"), build("rv32im", PROGRAM, False), "bin")) == 8
    code, data = build("rv32im", PROGRAM, True).segments
    assert data.address >> 16 > code.address + code.size - 1 >> 16


def test_sections_reach_the_end_of_each_segment():
    """`strip` makes segments anew from sections."""
    target = target_of("rv32im")
    image = read_elf(target, write_elf(target, build("rv32im", PROGRAM, True)), "a.elf")
    ends = {region.address + region.size for region in image.regions}
    assert {segment.address + segment.size for segment in image.segments} <= ends


@pytest.mark.parametrize(
    ("name", "code"),
    [("rv32im", "mul a0, a0, a1"), ("rv64im", "mulw a0, a0, a1"), ("rv32im_zbb", "clz a0, a1")]
    + [("arm", "sdiv r0, r1, r2"), ("arm", "movw r0, #1")],
)
def test_an_elf_file_names_its_architecture(name, code, tmp_path):
    path = tmp_path / "a.elf"
    path.write_bytes(write_elf(target_of(name), build(name, f"_start: {code}", True)))
    assert f"\t{code.split()[0]}\t" in call("llvm-objdump-19", "-d", path)


def test_a_standard_section_keeps_its_flags():
    image = linked("rv32im", '.section .rodata.x, ""\nx: .byte 42\n.section other, ""\n.byte 1')
    assert [(it.name, it.size) for it in image.regions] == [(".rodata", 1)]


def test_a_section_that_is_dropped_still_measures_offsets():
    text = '.section layout, ""\n.byte 0\n.balign 8\nfield:\n.text\n.byte field'
    assert linked("rv32im", text, base=0x100).read(0x100, 1) == b"\x08"


def test_an_upper_part_out_of_reach_is_refused():
    text = "x: lui a0, %hi(x)"
    assert "out of the reach of %hi" in mistakes("rv64im", text, base=1 << 31)[0]
    assert linked("rv32im", text, base=1 << 31).read(1 << 31, 4) == bytes.fromhex("37050080")
