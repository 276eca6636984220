"""Symbols across units, the layout of memory, and the sizes of branches."""

import struct

import pytest

from isa.asm.assembler import assemble
from isa.binary.linker import link
from tests.isa.assembling import flat, linked, mistakes, target_of
from tests.isa.descriptions import load

BRANCHES = """
format: 1
word: 16
registers: {gpr: r0..r3}
operands:
  near: {signed: 7, relative: 0}
  reach: {any: [near, {trailing: 16, code: 128}]}
instructions:
  go:   {operands: {to: reach}, bits: 00000001 to}
  skip: {operands: {to: near}, bits: 00000010 0 to}
aliases:
  skip $to: {printed: false, means: "skip .+6\\ngo $to"}
"""


def words(image, name, count):
    return list(struct.unpack(f"<{count}I", image.read(image.symbols[name], 4 * count)))


def test_strong_beats_common_beats_weak_and_locals_stay_apart():
    first = ".weak a, b, absent\n.globl t\na: b: own: .word 0\nt: .word a, b, absent, own"
    second = ".comm a, 4\n.comm b, 4, 4\nown: .word 0"
    third = ".globl a\n.data\na: .word 0\n.comm b, 40, 16"
    image = linked("rv32im", first, second, third)
    data, bss = image.regions[1:]
    assert words(image, "t", 4) == [data.address, bss.address, 0, 0]
    assert (bss.size, bss.address % 16) == (40, 0)


def test_a_unit_lists_what_it_gives_and_needs():
    text = ".globl f, unused\n.weak w\nf: own: call g\n.word w, own\n.comm c, 4"
    unit = assemble(target_of("rv32im"), text, "a.s")
    assert (unit.defined, unit.undefined) == (["f", "c"], ["g"])


def test_undefined_and_duplicate_symbols_are_located():
    found = mistakes("rv32im", ".globl main\nmain: call mian\nj g", "\n.globl main\nmain: g: nop")
    assert found == [
        "1.s:3:1: duplicate symbol 'main', first defined at 0.s:2:1",
        "0.s:2:12: undefined symbol 'mian'; did you mean 'main'?",
        "0.s:3:3: undefined symbol 'g'; the one at 1.s:3:7 is not global",
    ]


def test_constructors_are_in_order_of_priority():
    text = """
    .section .init_array,"aw",@init_array
    .word 3
    .section .init_array.200,"aw",@init_array
    .word 2
    .section .init_array.00065,"aw"
    .word 1
    .text
    .word __init_array_start, __init_array_end
    """
    image = linked("rv32im", text)
    assert words(image, "__init_array_start", 3) == [1, 2, 3]
    assert image.symbols["__init_array_end"] == image.symbols["__init_array_start"] + 12


@pytest.mark.parametrize("name", ["toy16", "rv32im"])
def test_heap_and_stack_fill_the_memory(name):
    target = target_of(name)
    image = linked(name, "nop", "_start: nop\n.bss\nz: .zero 10", base=None, entry="_start")
    (code, data), symbols, memory = image.segments, image.symbols, target.memory
    assert image.entry == code.address == memory.start
    assert (code.writable, data.writable, data.data) == (False, True, b"")
    assert data.address + data.size == symbols["__stack_top"] == memory.start + memory.size
    assert symbols["z"] + 10 <= symbols["__heap_start"] < symbols["z"] + 32
    assert symbols["__heap_end"] == symbols["__stack_top"] - memory.stack_size
    assert target.word > 16 or data.address == code.address + code.size
    assert image.symbol_at(symbols["z"] + 3) == "z+0x3"


def test_a_program_that_does_not_fit_is_refused():
    (found,) = mistakes("toy16", "_start: .bss\n.zero 62000", base=None, entry="_start")
    assert "does not fit in memory: it needs 62000 bytes" in found
    assert "16-bit address space" in mistakes("toy16", ".zero 70000")[0]
    assert "no entry point" in mistakes("toy16", "nop", entry="_start")[0]


def test_a_branch_out_of_range_is_located():
    assert len(flat("rv32im", "beqz a0, 1f\n.zero 4088\n1:")) == 4092
    assert len(flat("rv32im", "beqz a0, 1f\n.zero 4092\n1:")) == 4100
    assert mistakes("rv32im", "\nbeqz a0, 1f\n.zero 1 << 20\n1:")[0].startswith(
        "0.s:2:1: to must be"
    )


def test_a_branch_takes_the_shortest_form_that_reaches():
    target = load(BRANCHES)
    assert flat(target, "go a\n.zero 61\na:")[:2] == bytes([63, 1])
    assert flat(target, "go a\n.zero 62\na:")[:4] == bytes([128, 1, 66, 0])
    assert len(flat(target, "skip a\n.zero 61\na:")) == 63
    assert len(flat(target, "skip a\n.zero 62\na:")) == 68


def test_a_branch_grows_because_another_did_and_units_link_again():
    target = load(BRANCHES)
    near = assemble(target, "go a\ngo b\n.zero 59\na:", "a.s")
    for gap, size in ((0, 63), (100, 67), (0, 63)):
        far = assemble(target, f".globl b\n.zero {gap}\nb:", "b.s")
        assert link(target, [near, far], 0, "").symbols["a"] == size


@pytest.mark.parametrize(("old", "new"), [("ctors", "init_array"), ("dtors", "fini_array")])
def test_the_older_tables_join_the_newer_backwards(old, new):
    text = f"""
    .section .{old},"aw"
    .word 5, 4, 3
    .section .{new}.200,"aw"
    .word 2
    .section .{old}.65434,"aw"
    .word 1
    .text
    .word __{new}_start
    """
    assert words(linked("rv32im", text), f"__{new}_start", 5) == [1, 2, 3, 4, 5]
