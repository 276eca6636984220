"""The `assembly` section, and what it leaves as it was for the files that extend a target."""

import pytest

from backend.cli.main import main
from isa.asm.syntax import Parser
from isa.source import InputError, Location
from tests.isa.assembling import flat, linked, mistakes, target_of
from tests.isa.descriptions import load
from tests.oracles import call

OWN = """
format: 1
word: 16
endian: big
comment: ";"
registers: {gpr: r0..r3}
operands: {byte: {signed: 8, asm: "#$x"}}
instructions:
  idle: {bits: 11111111 00000001}
  set:  {operands: {rd: gpr, x: byte}, bits: 000001 rd x}
  near: {operands: {rd: gpr, x: byte}, bits: 000010 rd x}
assembly:
  align: bytes
  padding: idle
  optional: "#"
  data: {.dw: 2}
  ignored: .device
  registers: {acc: r3}
  formats:
    raw: {operands: {op: {unsigned: 14}, rd: gpr}, asm: ".op $op, $rd", bits: op rd}
  pseudos:
    load $rd, $x: ["set $rd, #${x + 0}", "near $rd, #${pool(x)} - ."]
    clear $rd: "set $rd, #0 ${if rd != 0}"
"""


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (".device x\n.dw 0x102\n.align 8", "0102 ff01 ff01 ff01"),
        ("set acc, 5\n.op 3, r1", "0705 000d"),
        ("load r1, 5\nload r2, 0x1234\nload r3, 0x1234", "0505 0a04 0b02 1234"),
        ("load r0, 300\n.data\nload r0, 300\n.text\nidle", "0804 ff01 012c 0802 012c"),
        ("set r0, #acc\nacc:", "0402"),
    ],
)
def test_a_machine_of_ones_own(text, wanted):
    assert flat(load(OWN), text) == bytes.fromhex(wanted)


def test_a_condition_that_fails_is_named():
    assert mistakes(load(OWN), "clear r0") == ["0.s:1:1: 'clear $rd' needs that rd != 0"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{optional: ab}", "one punctuation mark"),
        ("{data: {word: 2}}", "starts with '.'"),
        ("{padding_ends: [0000]}", "2 hexadecimal digits"),
        ("{registers: {acc: r99}}", "unknown register"),
        ("{formats: {f: {asm: .f, bits: 101}}}", "whole"),
        ("{pseudos: {$a: {for: {a b: [x]}, means: nop}}}", "needs 2 words"),
        ("{pseudos: {a: {mean: nop}}}", "did you mean 'means'"),
    ],
)
def test_mistakes_in_the_section(section, message):
    with pytest.raises(InputError, match=message):
        load(f"format: 1\nextends: rv32im\nassembly: {section}")


def test_a_later_alias_wins_over_an_inherited_pseudo_instruction():
    target = load("format: 1\nextends: rv32im\naliases: {call $to: j $to, 'move $a, $b': ebreak}")
    assert flat(target, "x: call x\nmove a0, a1") == flat("rv32im", "x: j x\nebreak")


def test_without_its_instructions_a_pseudo_instruction_gives_way_to_the_alias():
    target = load("format: 1\nextends: rv32im\nremove: auipc")
    wanted = "x: jal x\nlui a0, %hi(x)\naddi a0, a0, %lo(x)"
    assert flat(target, "x: call x\nla a0, x") == flat("rv32im", wanted)


def test_machine_ir_knows_no_pseudo_instruction():
    parser = Parser(target_of("rv32im"))
    (reading,) = parser.candidates("call f", Location(), placeholders=True)
    assert [instr.name for instr, _ in reading] == ["jal"]
    with pytest.raises(InputError):
        parser.candidates("add a0, a0, 1", Location())


def test_a_literal_with_no_pool_in_reach_is_built_in_place():
    wanted = flat("arm", "movw r0, #0x5678\nmovt r0, #0x1234")
    assert flat("arm", "ldr r0, =0x12345678\n.space 5000")[:8] == wanted


def test_an_entry_of_the_global_offset_table_is_a_literal():
    text = ".weak w\n1: auipc a0, %got_pcrel_hi(w + 5)\nlw a0, %pcrel_lo(1b)(a0)"
    assert flat("rv32im", text) == flat("rv32im", "auipc a0, 0\nlw a0, 8(a0)\n.word 5")


def test_an_address_from_another_file_takes_the_choice_that_computes_with_it():
    choices = '["addi $r, zero, $x", "lui $r, ${zext(x[31:12])}\\nori $r, $r, ${zext(x[11:0])}"]'
    target = load(f"format: 1\nextends: rv32im\naliases: {{'at $r, $x': {choices}}}")
    wanted = flat("rv32im", "lui a0, 0\nori a0, a0, 8")
    assert flat(target, "at a0, x", ".globl x\nx:") == wanted


def test_a_distance_across_a_branch_that_reaches_is_a_constant():
    assert flat("rv32im", "a: beqz a0, b\nb: .rept b - a\n.byte 7\n.endr")[4:] == b"\7" * 4


def test_a_listing_shows_long_forms_and_the_last_pool():
    lines = linked("rv32im", "beqz a0, 1f\n.space 5000\n1:", listing=True).lines
    assert [line.size for line in lines] == [8, 5000, 0]
    lines = linked("arm", "ldr r0, =0x12345678", listing=True).lines
    assert [(line.address, line.size) for line in lines] == [(0, 4), (4, 4)]


def test_a_warning_is_shown_and_is_no_failure(tmp_path, capsys):
    (tmp_path / "a.s").write_text('.warning "mind"\n.byte 1')
    assert main(["asm", "-t", "toy", str(tmp_path / "a.s"), "-o", str(tmp_path / "a.bin")]) == 0
    assert "a.s:1:1: warning: mind" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rv32im", "1: nop\naddi a0, a0, %pcrel_lo(1b)", "the label of an instruction that has"),
        ("rv32im", ".insn r 0x80, 0, 0, a0, a0, a0", "op must be"),
        ("rv32im", ".insn 0x0001", "requires"),
        ("rv32im", "add a0, a1, 5000", "from -2048 to 2047"),
        ("rv32im", "lw a0, 4(a9)", "expected a register"),
        ("rv32im", ".macro m a\n.endm\nm 1 2", "takes 1 arguments"),
        ("rv32im", ".macro m a\n.endm\nm b=2", "no parameter 'b'"),
        ("rv32im", ".exitm", "outside a macro"),
        ("rv32im", ".byte -200", "does not fit"),
        ("rv32im", ".octa 1 << 63", "in full"),
        ("rv32im", ".float 1e39", "of that precision"),
        ("arm", "mov r0, r99", "expected"),
        ("arm", "mov r0, 0x12345", "must be"),
        ("arm", "ldrdal r1, [r2, +r3, asl #0]", "expected"),
        ("arm", "addcs r0, r1, r2, lsl #40", "40"),
        ("arm", "it zz", "expected 'al'"),
        ("hexagon", "r0 = memw(r1=##x)", "no instruction is written like this"),
        ("arm", "a .req r1\na .req r2", "until .unreq"),
        ("arm", "adr r0, x\n.space 0x1231\nx:", "must be"),
    ],
)
def test_mistakes(name, text, message):
    assert message in mistakes(name, text)[0]


@pytest.mark.parametrize(
    "directive",
    [".arch armv4t", ".arch armv6", ".arch armv6k", ".arch armv6t2", ".cpu arm7tdmi",
     ".cpu arm1176jzf-s", ".arch armv5te\nnop\n.arch armv7-a"],
)  # fmt: skip
def test_an_older_architecture_gets_its_own_instructions(directive, tmp_path):
    text = f"{directive}\nldr r0, =0x1234\nnop\n"
    (tmp_path / "a.s").write_text(text)
    call("llvm-mc-19", "-triple=armv7a", "-filetype=obj", tmp_path / "a.s", "-o", tmp_path / "a.o")
    call("llvm-objcopy-19", "-Obinary", "-j.text", tmp_path / "a.o", tmp_path / "a.bin")
    assert flat(target_of("arm"), text) == (tmp_path / "a.bin").read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".arch armv4t\nmov r0, #0x1234", "needs 'movw', which '.arch armv4t' rules out"),
        (".cpu cortex-m3", "only Thumb"),
        (".irp x\n.byte 9\n.endr", "expected ',' and the values"),
        (".irpc x,\n.byte 9\n.endr", "expected one run"),
    ],
)
def test_what_would_be_dropped_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        flat(target_of("arm"), text)


def test_an_avoided_instruction_may_still_be_named():
    assert flat(target_of("arm"), ".arch armv5te\nmovw r0, #1") == bytes.fromhex("010000e3")
