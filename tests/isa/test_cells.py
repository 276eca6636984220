"""Every tool, on machines whose cells are not bytes, and on those with a ROM."""

import pytest

from isa.description.targets import load_target
from isa.sim.simulator import Fault, Simulator
from tests.commands import call, isaforge, succeed, write
from tests.isa.assembling import flat, linked, mistakes
from tests.isa.cell_machines import SHAPES, machine_file
from tests.isa.descriptions import errors, load
from tests.oracles import ROOT

# Adds 5 + 4 + 3 + 2 + 1. The skip passes over an instruction of two parcels.
SUM = """
_start: clear
  store total
  plus 5
1: store count
  add total
  store total
  load count
  plus -1
  bnz 1b
  skipz
  plus 9
  add total
  store 0x7ff
  .bss
count: .word 0
  .balign 4
total: .word 0
"""
FROM_ROM = """
#include <stdio.h>
#include <string.h>
const char greeting[] = "from the ROM";
int counter = 40, zeroed[3];
const char *volatile words[] = {greeting, "odd"};
char last = 7;
__attribute__((constructor)) static void early(void) { counter++; }
int twice(void) { return 2 * counter; }
int main(void) {
    puts(words[0]);
#ifdef SCRIBBLE
    *(volatile char *)words[0] = 0;
#endif
    return ++counter + zeroed[2] + strlen(words[1]) + last++;
}
"""


@pytest.fixture(params=SHAPES)
def machine(request, tmp_path):
    return machine_file(tmp_path, request.param)


def shaped(folder, name):
    return load_target(str(machine_file(folder, name)))


@pytest.mark.parametrize("format", ["elf", "bin", "ihex", "memh", "mif", "logisim"])
def test_a_program_runs_from_every_format(machine, format, tmp_path):
    image = tmp_path / f"sum.{format}"
    succeed("build", "-t", machine, write(tmp_path, "sum.s", SUM), "--format", format, "-o", image)
    outcome = isaforge("run", "-t", machine, image, "--max-steps", 99)
    assert (outcome.status, outcome.err) == (15, "")


def test_a_disassembly_assembles_to_the_same_cells(machine, tmp_path):
    source = write(tmp_path, "a.s", SUM + '.text\n.zero 40\n.cell -1\n.ascii "text"')
    first, second = tmp_path / "a.bin", tmp_path / "b.bin"
    succeed("asm", "-t", machine, source, "-o", first)
    text = succeed("disasm", "-t", machine, first)
    assert "bnz .L" in text and "skipz" in text
    succeed("asm", "-t", machine, write(tmp_path, "b.s", text), "-o", second)
    assert first.read_bytes() == second.read_bytes()


def test_check_and_manual(machine, tmp_path):
    outcome = isaforge("check", "-t", machine)
    assert (outcome.status, outcome.err) == (0, "")
    assert "run        ready" in outcome.out and "needs another machine: its word" in outcome.out
    succeed("manual", "-t", machine, "-o", tmp_path / "a.html")
    unit = load_target(str(machine)).code.unit
    assert f"--bits:{14 + -14 % unit}" in (tmp_path / "a.html").read_text()


def test_cells_are_padded_and_counted(tmp_path):
    source = write(tmp_path, "a.s", "top: jump end\nplus -1\n.org 4\nend: .word end - top, 'a'")
    twelve = machine_file(tmp_path, "twelve")
    assert succeed("asm", "-t", twelve, source, "--format", "memh").split() == [
        *("2004", "3007", "3fff", "0000", "0004", "0061")
    ]
    assert flat(shaped(tmp_path, "twelve"), "jump 4") == bytes([0x04, 0x20])
    assert flat(shaped(tmp_path, "eighteen"), "jump 4") == bytes([0, 0x20, 0x04])
    assert flat(shaped(tmp_path, "split"), "jump 4") == bytes([0x40, 0x04])
    assert "000  2004  " in succeed("asm", "-t", twelve, source)
    assert "16384 does not fit in 14 bits" in mistakes(load_target(str(twelve)), ".cell 16384")[0]


def test_a_skip_costs_what_it_passes_over(tmp_path):
    target = shaped(tmp_path, "twelve")
    for passed, cells in (("plus 1", 1), ("plus 100", 2)):
        machine = Simulator(target, linked(target, f"skipz\n{passed}\nstore 0x7ff"))
        assert (machine.run(), machine.counters()["run.cycles"]) == (0, 2 + cells)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("nibbles", "0123 0400"),  # three cells of 4 bits in each, the first highest
        ("packed", "00201 00403"),
        ("split", "00 01 00 02 00 03 00 04"),
    ],
)
def test_the_rom_ends_with_the_first_values_of_data(name, stored, tmp_path):
    source = write(
        tmp_path, "a.s", ".cell __data_load, __data_end - __data_start\n.data\n.cell 1, 2, 3, 4"
    )
    words = succeed("asm", "-t", machine_file(tmp_path, name), source, "--format", "memh").split()
    assert [int(word, 16) for word in words[:2]] == [2, 4] and words[2:] == stored.split()


def test_data_in_another_space_is_never_left_out(tmp_path):
    twelve = machine_file(tmp_path, "twelve")
    source = write(tmp_path, "a.s", "load x\nstore 0x7ff\n.data\n.word 1\nx: .word 77")
    assert isaforge("run", "-t", twelve, source).status == 77
    assert "both code and mem" in isaforge("asm", "-t", twelve, source, "--format", "memh").err
    for space, words in (("code", "0401\n0fff\n"), ("mem", "001\n04d\n")):
        assert succeed("asm", "-t", twelve, source, "--format", "memh", "--space", space) == words
    succeed("build", "-t", twelve, source, "-o", tmp_path / "a.elf")
    assert isaforge("run", "-t", twelve, tmp_path / "a.elf").status == 77
    assert "go in the space 'code'" in mistakes(load_target(str(twelve)), ".data\nclear")[0]


def test_what_does_not_fit_is_refused(tmp_path):
    target = shaped(tmp_path, "nibbles")
    assert "not fit in the ROM: it needs 1025 cells" in mistakes(target, ".zero 1025")[0]
    assert "not fit in memory: it needs 2000 cells" in mistakes(target, ".bss\n.zero 2000")[0]
    for data, message in ((b"\0\0\0", "not whole cells"), (b"\xff\xff", "more than 14 bits")):
        (tmp_path / "a.bin").write_bytes(data)
        assert message in isaforge("run", "-t", target.where.file, tmp_path / "a.bin").err
    with pytest.raises(Fault, match="store of 2 cells at 0x3, which is ROM"):
        serial = shaped(tmp_path, "serial")
        Simulator(serial, linked(serial, "store 3")).run()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("memory: {rom: {size: 4K}, start: 0x800}", "the ROM and the RAM overlap at 0x800"),
        ("memory: {rom: {start: 0}}", "needs a `size`"),
        ("memory: {rom: {sise: 4}}", "did you mean 'size'"),
        ("spaces: {io8: {address: 4}}", "does not end in a digit"),
        ("spaces: {code: {unit: 14}}\ninstructions: {x: {bits: 0000_0000}}", "cells of 14 bits"),
    ],
)
def test_a_mistake_in_the_map_is_explained(text, message):
    assert message in errors(f"format: 1\n{text}")[0][1]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("mos6502", "its word has 8 bits")],
)
def test_compiling_is_refused_with_its_cause(name, cause):
    outcome = isaforge("run", "-t", name, ROOT / "examples" / "hello.c")
    assert outcome.status and f"cannot compile for '{name}': {cause}" in outcome.err


@pytest.mark.parametrize("rom", [0, 0xC000])
def test_c_boots_from_a_rom_with_dirty_ram(rom, tmp_path):
    memory = f"memory: {{rom: {{start: {rom}, size: 8K}}, start: 0x8000, size: 2K, stack: 512}}"
    board = write(tmp_path, "board.yaml", f"format: 1\nextends: toy16\n{memory}\n")
    source, image = write(tmp_path, "a.c", FROM_ROM), tmp_path / "a.bin"
    for format in ("elf", "bin"):
        succeed("build", "-t", board, source, "--format", format, "-o", image)
        outcome = isaforge("run", "-t", board, image)
        assert (outcome.status, outcome.out) == (52, "from the ROM\n"), outcome.err
    assert len(image.read_bytes()) < 1000
    target = load_target(str(board))
    machine = Simulator(target, linked(target, f'.incbin "{image}"', base=rom))
    machine.write(0x8000, b"\xa5" * 2048)
    assert machine.run() == 52
    assert "which is ROM" in isaforge("run", "-t", board, source, "-DSCRIBBLE").err
    assert call(board, source, "twice") in (80, 82)  # clang may run the constructor itself


def test_a_packet_of_words_that_span_cells():
    target = load("""\
format: 1
spaces: {code: {unit: 6}}
registers: {gpr: r0..r3}
packets: {slots: 1 0, mark: {bits: 11, more: 1}}
instructions:
  copy: {operands: {d: gpr, s: gpr}, bits: 0 0000001 d s, does: d = s}
""")
    swap = "{ copy r0, r1; copy r1, r0 }"
    assert flat(target, swap)[1::2] == bytes([0b100000, 0])
    machine = Simulator(target, linked(target, swap))
    machine.set("r0", 7)
    machine.step()
    assert (machine.get("r0"), machine.get("r1"), machine.pc) == (0, 7, 4)
