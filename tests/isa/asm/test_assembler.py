"""Directives, expressions and macros, against LLVM's assembler and linker."""

from random import Random

import pytest

from backend.cli.main import main
from isa.asm.assembler import assemble
from isa.asm.tokens import token_spans
from isa.source import InputError
from tests.isa.assembling import flat, linked, mistakes, target_of
from tests.oracles import call

SOURCE = r"""
  .file "x.c"
  .globl start, "a b"
  .equ SIZE, 3 * 4
  .macro clear reg, value=0
    li \reg, \value
  .endm
start: addi sp, sp, -SIZE ; clear a0   # two statements
1:  lui a1, %hi(table+2048) /* a comment
    over two lines */
  /* one */ lw a0, %lo(table+2048)(a1)
  beqz a0, 1f
  bnez a0, 1b
1: clear a1, 'x'
  clear value=0x12345fff, reg=a2
  j .+8
  .p2align 4
"a b": jal "a b"
  .rept 2
  .irp r, a0, a1
    not \r, \r
  .endr
  .endr
  .if SIZE > 20
    ebreak
  .elseif SIZE == 12
    ecall
  .else
    ret
  .endif
table:
  .byte 1, -1, 0377, 0b101, '\n', ~5, (7 / -2), 7 % 4, !0
  .balign 2, 0xee
  .short end - table, 0xffff
  .word start, "a b" + 4, . - table, (SIZE >> 1) & 5
  .quad -2, 0x123456789abcdef0
  .ascii "a;b#c\"\\\101\x41", "é"
  .asciz "z"
  .fill 2, 2, 0x1234
  .space 300, 7
  .set n, 1
  .byte n
  .set n, n + 1
  .byte n, later
  .float 1.5
  .double -2.5e-3
  .org 0x200, 0x55
  .zero 3
end:
  .set later, end - table - 400
"""


def test_the_bytes_are_those_of_llvm(tmp_path):
    source, unit, image = tmp_path / "a.s", tmp_path / "a.o", tmp_path / "a.bin"
    source.write_text(SOURCE)
    call("llvm-mc-19", "-triple=riscv32", "-filetype=obj", source, "-o", unit)
    call("ld.lld-19", "-Ttext=0x4000", "--oformat=binary", "-e", "start", unit, "-o", image)
    assert flat("rv32im", SOURCE, base=0x4000) == image.read_bytes()


def test_operators_bind_as_in_gnu_as():
    assert flat("toy16", ".byte 1 << 2 + 1, 6 & 3 + 4, 2 < 3, 1 ? 5 : 6") == bytes([5, 6, 255, 5])


def test_a_word_is_the_targets_but_at_most_four_bytes():
    assert [len(flat(name, ".word 1")) for name in ("toy16", "rv32im", "rv64im")] == [2, 4, 4]


def test_a_constant_takes_the_short_encoding_and_an_address_the_long_one():
    sizes = [len(flat("toy16", f"a: mov r1, #{it}\nb:")) for it in ("5", "500", "a", "b-a")]
    assert sizes == [2, 4, 4, 2]


def test_a_symbol_of_the_same_file_may_stand_in_a_narrow_field():
    assert flat("rv32im", "addi a0, a0, K\n.equ K, 7") == flat("rv32im", "addi a0, a0, 7")
    assert "0.s:1:1: imm must be" in mistakes("rv32im", "addi a0, a0, K\n.equ K, 7000")[0]
    assert "not K" in mistakes("rv32im", "addi a0, a0, K")[0]


def test_a_files_line_ends_and_mark_do_not_matter(tmp_path):
    source, image = tmp_path / "a.s", tmp_path / "a.bin"
    source.write_bytes(("\ufeff" + SOURCE.replace("\n", " \t\r\n\r\n").rstrip()).encode())
    assert main(["asm", "-t", "rv32im", str(source), "-o", str(image)]) == 0
    assert image.read_bytes() == flat("rv32im", SOURCE)


def test_included_files_lie_beside_the_source(tmp_path, capsys):
    (tmp_path / "a.s").write_text('.include "b.s"\n.incbin "c"\n.byte K')
    (tmp_path / "b.s").write_text("K = 3")
    (tmp_path / "c").write_bytes(b"\1\2")
    assert main(["asm", "-t", "rv32im", str(tmp_path / "a.s"), "--format", "memh"]) == 0
    assert capsys.readouterr().out == "00030201\n"


def test_included_files_are_sought_on_the_path_and_listed(tmp_path):
    (tmp_path / "b.s").write_text('.incbin "c", 1, 2')
    (tmp_path / "c").write_bytes(b"abcd")
    unit = assemble(target_of("toy"), '.include "b.s"', "a.s", includes=[str(tmp_path)])
    assert unit.sections[".text"].fragments[0].data == b"bc"
    assert unit.included == [str(tmp_path / "b.s"), str(tmp_path / "c")]


def test_a_listing_of_one_long_line_cuts_it_up_once():
    token_spans.cache_clear()
    image = linked("rv32im", "; ".join(f"addi a0, a0, {n}" for n in range(50)), listing=True)
    assert image.lines[7].text == "  addi a0, a0, 7" and token_spans.cache_info().misses == 1


def test_popsection_restores_the_previous_section_too():
    text = ".byte 1\n.data\n.pushsection .rodata\n.popsection\n.byte 3\n.previous\n.byte 2"
    assert flat("rv32im", text) == bytes([1, 2, 3])


def test_a_value_in_bss_is_refused(tmp_path, capsys):
    (tmp_path / "a.ll").write_text(
        '@x = global i32 5, section ".bss"\ndefine i32 @main() {\nret i32 0\n}'
    )
    assert main(["build", "-t", "rv32im", str(tmp_path / "a.ll"), "-o", str(tmp_path / "a")]) == 1
    assert "can hold only zeros" in capsys.readouterr().err


def test_line_markers_say_where_a_mistake_was_written():
    found = mistakes("rv32im", '# 12 "board.h" 1\n\n?\n# 0 "" 2\n?')
    assert sorted(it.split(": ")[0] for it in found) == ["0.s:5:1", "board.h:13:1"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (".wrod 1", "1:1: unknown directive '.wrod'; did you mean '.word'?"),
        (".byte 1, 256", "1:10: 256 does not fit in 8 bits"),
        (".byte a\n.space 300\na:", "1:1: 301 does not fit in 8 bits"),
        ("li a0, 0x100000000", "does not fit in 32 bits"),
        (".word 1 / 0", "division by zero"),
        ('.ascii "open', "1:8: this string is never closed"),
        ("/* open", "this comment is never closed"),
        ("a:\na:", "2:1: 'a' is already defined, on line 1"),
        ("j 1b", "there is no label '1:' before this"),
        (".bss\n.byte 1", "2:1: the section .bss can hold only zeros"),
        (".word 1\n.org 2", "2:1: this would go back by 2 bytes"),
        (".set a, b\n.set b, a", "defined in terms of itself"),
        ("a: .space b - a + 1\nb:", "never settles"),
        (".if 1", "this has no .endif"),
        (".macro m\nnop", "this has no .endm"),
        (".balign 3", "a power of two"),
        (".space 1 << 40", "the limit of"),
        (".space 1 << 29", "the limit of 128 MiB"),
        (".p2align 60", "from 0 to 24"),
        (".rept 1000000000\nnop\n.endr", "the limit of"),
        (".macro m\nm\nm\n.endm\nm", "the limit of 64"),
        (".macro m a\nm \\a\\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm x", "the limit of"),
        (".word " + "(" * 1000, "the limit of 64"),
        (".word a" + "*a" * 1000, "the limit of 200"),
        (".word 1 << 100000", "a shift count"),
        ("li a0, " + "9" * 9000, "the limit of 256 bits"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(source, message):
    assert message in mistakes("rv32im", source)[0]


def test_errors_stop_at_a_hundred():
    assert mistakes("rv32im", "?\n" * 500)[100:] == ["0.s: stopped after 100 errors"]


@pytest.mark.parametrize(("name", "count"), [("rv32im", 400), ("hexagon", 60)])
def test_mutated_text_gives_bytes_or_a_located_error(name, count):
    rng, lines = Random(2), SOURCE.split("\n")
    lines += ["{ r0 = add(r1,#4); if (!p0) jump 1b }", "r1:0 = memd(r2+##table)", ".comm c, 4"]
    pieces = [*"\"'(),:;\\$%#@.-{}=\0²é \n", "1f", "${", "0x", "99999", ".endr", ".set ", "/*"]
    refused = 0
    for _ in range(count):
        start = rng.randrange(len(lines))
        text = "\n".join(lines[start : start + 3])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice([*pieces, ""]) + text[at + rng.choice([0, 1, 5, 40]) :]
        try:
            linked(name, text)
        except InputError as failure:
            refused += 1
            assert all(found.where.file for found in failure.diagnostics) and str(failure), text
    assert 0 < refused < count
