"""Registers that are made of more than two others."""

from pathlib import Path

import pytest

from tests.commands import call, isaforge, succeed, write

TUPLES = Path(__file__).with_suffix(".yaml").with_stem("tuples")
CARRY = """
f:  li a1, -1
    li a2, 5
    li a3, 1
    li a4, 0
    li a5, 10
    add3 tr11, tr10, tr13
    mv a0, a3
    ret
"""
MACHINE_IR = """
.globl f
f:
    COPY %a, a0
    COPY %b, a1
    GATHER %x:triple, %a, %a, %b
    GATHER %y:triple, %b, %a, %b
    add3 %sum:triple, %x, %y
    PART %top, %sum, 2
    COPY a0, %top
    ret
"""


def test_a_sum_carries_through_the_parts(tmp_path):
    source = write(tmp_path, "f.s", CARRY)
    assert [call(TUPLES, source, "f", low) for low in (0, -1)] == [15, 16]


def test_they_disassemble_and_are_in_the_manual(tmp_path):
    text, image = "sub4 q2, q7, q3", tmp_path / "f.bin"
    succeed("asm", "-t", TUPLES, write(tmp_path, "f.s", text), "-o", image)
    assert int.from_bytes(image.read_bytes(), "little") == 1 << 25 | 12 << 20 | 28 << 15 | 0x40B
    assert text in succeed("disasm", "-t", TUPLES, image)
    succeed("manual", "-t", TUPLES, "-o", tmp_path / "manual.html")
    assert "tuples of 3" in (tmp_path / "manual.html").read_text(encoding="utf-8")


def test_machine_ir_gathers_and_takes_apart(tmp_path):
    source = write(tmp_path, "f.mir", MACHINE_IR)
    printed = succeed("opt", "-t", TUPLES, source, "--passes", "cse", "--verify")
    assert "GATHER %x:triple, %a, %a, %b" in printed and "PART %top, %sum, 2" in printed
    allocated = succeed("opt", "-t", TUPLES, source, "--passes", "regalloc", "--verify")
    assert "add3 tr" in allocated
    # (5, 5, 7) + (7, 5, 7) has no carries, and its top part is 14.
    assert call(TUPLES, source, "f", 5, 7) == 14


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [("%sum, 2", "%sum, 3", "cannot take '3'"), ("%a, %a, %b", "%a, %b", "wrong widths")],
)
def test_machine_ir_counts_the_parts(tmp_path, right, wrong, cause):
    source = write(tmp_path, "f.mir", MACHINE_IR.replace(right, wrong))
    assert cause in isaforge("opt", "-t", TUPLES, source, "--passes", "cse").err


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("tuples: x8..x15", "needs `parts`"),
        ("tuples: x8..x15, parts: 3", "8 registers do not make whole tuples of 3"),
        ("tuples: x8 x9 x8, parts: 3", "cannot be a tuple"),
        ("pairs: x8..x15, parts: 4", "either `pairs`"),
        ("tuples: x8..x15, parts: 4, step: 0", "`step` is at least 1"),
        ("parts: 4", "need `tuples`"),
    ],
)
def test_mistakes(tmp_path, keys, cause):
    text = f"format: 1\nextends: rv32im\nregisters:\n  wide: {{{keys}, names: w$low}}\n"
    assert cause in isaforge("check", "-t", write(tmp_path, "t.yaml", text)).err


def test_a_template_names_the_outer_parts(tmp_path):
    text = """format: 1
registers:
  v: v0..v7
  wide: {tuples: v0..v7, parts: 4, step: 2, names: 'v[$low:$high]'}
instructions:
  clear: {operands: {d: wide}, bits: 00000 d, does: d = 0}
"""
    target = write(tmp_path, "t.yaml", text)
    assert " 04 " in succeed("asm", "-t", target, write(tmp_path, "f.s", "clear v[4:7]"))
