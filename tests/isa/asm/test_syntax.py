"""One template prints and parses, whatever the style of assembly."""

from random import Random

import pytest

from isa.asm.printer import Printer, quote_symbol
from isa.asm.syntax import Parser, Placeholder
from isa.description.targets import shipped_targets
from isa.model import Immediate, Operator, packets
from isa.model.effects import predicated
from isa.model.encoding import encode
from isa.model.sampling import random_values
from isa.source import InputError, Location
from tests.isa.assembling import flat, linked, mistakes, target_of
from tests.isa.descriptions import GCN, MSP430, load, named, values

ODD = """
format: 1
word: 16
comment: ";"
registers: {gpr: r0..r3}
operators:
  low: {asm: "$x@lo", value: "x[7:0]"}
operands:
  cond: {names: {eq: 1, ne: 2, "": 0}}
  offset: {unsigned: 4, names: {"": 0}, asm: " offset:$x"}
instructions:
  half:  {operands: {d: gpr, s: gpr}, asm: "$d.h = $s.l", bits: 0000 00000000 d s}
  jump:  {operands: {c: cond, s: gpr}, asm: "j$c $s", bits: 0001 00000000 c s}
  load:  {operands: {d: gpr, o: offset}, asm: "load $d$o", bits: 0010 000000 d o}
  const: {operands: {d: gpr, n: {unsigned: 8}}, asm: "const $$$n, $d", bits: 0011 00 d n}
  scale: {operands: {d: gpr, n: {unsigned: 8}}, asm: "scale $d, $n*4", bits: 0100 00 d n}
  twice: {operands: {d: gpr}, asm: "$d = $d + $d", bits: 0101 0000000000 d}
  wait:  {operands: {n: {unsigned: 4}}, asm: "wait count($n)", bits: 0110 00000000 n}
"""


def reprinted(target, text, placeholders=False):
    (instr, operands), *_ = Parser(target).candidates(text, Location(), placeholders)[0]
    return Printer(target).instruction(instr, operands)


@pytest.mark.parametrize("name", shipped_targets())
def test_what_is_printed_assembles_to_the_same_bytes(name):
    target, rng = target_of(name), Random(1)
    printer, lines, wanted, cell = Printer(target), [], b"", target.code.cell_bytes
    for instr in rng.choices([instr for instr in target.instructions if not instr.new], k=200):
        instr = rng.choice([instr, *predicated(target, instr)]) if rng.random() < 0.3 else instr
        operands = random_values(target, instr, rng, 0x2000 + len(wanted) // cell)
        if target.packets and packets.refusal(target, [(instr, operands)], instr.size):
            continue
        lines.append(printer.instruction(instr, operands))
        if name == "mos6502" and instr.other_syntaxes and instr.size == 3:
            lines[-1] = lines[-1].replace(" ", " a:", 1)  # or a low address has a shorter form
        wanted += encode(target, instr, operands, 0x2000 + len(wanted) // cell)
    assert len(lines) > 150
    image = linked(target, "\n".join(lines), base=0x2000, listing=True)
    for line in image.lines:
        rest = wanted[(line.address - 0x2000) * cell :]
        assert image.read(line.address, line.size) == rest[: line.size * cell], line.text
    assert image.segments[0].data == wanted


@pytest.mark.parametrize(
    ("name", "written", "printed"),
    [
        ("rv32im", "LW  X10 , %LO( g + 4 ) ( a1 )", "lw a0, %lo(g+4)(a1)"),
        ("rv32im", "lw a0, (2+2)*2(sp)", "lw a0, 8(sp)"),
        ("rv32im", "addi x0, x0, 0", "nop"),
        ("rv32im", "addi a0, a1, 0", "mv a0, a1"),
        ("rv32im", "addi a0, zero, %lo(g)", "addi a0, zero, %lo(g)"),
        ("rv32im", 'bgt a0, zero, "sp"', 'bgtz a0, "sp"'),
        ("arm", "ldreq r0, [r1, #-4]!", "ldreq r0, [r1, #-4]!"),
        ("arm", "ldr r0,[r1,-r2,LSL#2]", "ldr r0, [r1, -r2, lsl #2]"),
        ("arm", "push {r4-r6, r14}", "push {r4, r5, r6, lr}"),
        ("arm", "movw r0, :lower16:g+4", "movw r0, #:lower16:g+4"),
        ("toy16", "ld r1, [r2 - 4]", "ld r1, [r2 + -4]"),
    ],
)
def test_spellings(name, written, printed):
    assert reprinted(target_of(name), written) == printed


@pytest.mark.parametrize(
    ("description", "text"),
    [
        (GCN, "v_add_f32_e64 v0, neg(v1), 0.5"),
        (GCN, "v_add_f32_e32 v0, 0xffffffef, v1"),
        (MSP430, "mov @r4+, 2(r5)"),
        (MSP430, "mov #g, g+2(r5)"),
        (ODD, "r1.h = r2.l"),
        (ODD, "jne r1"),
        (ODD, "j r1"),
        (ODD, "load r1"),
        (ODD, "load r1 offset:3"),
        (ODD, "const $7, r1"),
        (ODD, "const $g+1@lo, r1"),
        (ODD, "scale r1, 3*4"),
        (ODD, "r1 = r1 + r1"),
        (ODD, "wait count(0)"),
    ],
    ids=lambda text: text[:24],
)
def test_other_styles_read_back(description, text):
    assert reprinted(load(description), text) == text


def test_a_decimal_fraction_is_its_bit_pattern_only_where_the_type_names_some():
    assert reprinted(load(GCN), "v_add_f32_e32 v0, -1.5, v1") == "v_add_f32_e32 v0, 0xbfc00000, v1"
    assert "expected a value" in mistakes("rv32im", "addi a0, a0, 1.5")[0]


def test_a_repeated_operand_must_be_the_same():
    assert "needs the same d" in mistakes(load(ODD), "r1 = r1 + r2")[0]


def test_a_register_pair_is_no_label():
    assert flat("hexagon", "a: r1:0 |= rol(r3:2,#7)") == flat("hexagon", "R1:0|=ROL(R3:2, #3+4)")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("add %d:gpr, %0, $x", ["%d:gpr", "%0", "$x"]),
        ("add %a<-a0, a1<-%b, a2", ["%a<-a0", "a1<-%b"]),
        ("addi $c, $b, ${i + j}", ["$c", "$b", "${i + j}"]),
        ("lw %hi, %lo(g)(%lo)", ["%hi", "%lo"]),
        ("lw a0, %stack.1+4(sp)", ["%stack.1+4"]),
        ("mv %a, %b", ["%a", "%b"]),
    ],
)
def test_placeholders(text, names):
    parser = Parser(target_of("rv32im"))
    (_, operands), *_ = parser.candidates(text, Location(), placeholders=True)[0]
    assert [it.text for it in operands if isinstance(it, Placeholder)] == names
    with pytest.raises(InputError):
        parser.candidates(text, Location())


def test_an_invented_operator_survives_printing_and_parsing():
    target = target_of("rv32im")
    high = Immediate(4, "g", Operator("", "((", ")>>16)&255"))
    text = Printer(target).instruction(named(target, "ori"), [*values(target, "a0", "a0"), high])
    assert text == reprinted(target, text, True) == "ori a0, a0, ((g+4)>>16)&255"
    assert flat(target, f"{text}\n.set g, 0x34fffc") == flat(target, "ori a0, a0, 0x35")


@pytest.mark.parametrize(
    "name", ["sp", "A0", "a b", 'q"\\', "größe", "x\n.byte 1", "1f", "a;b#c", "$x", "\udcff", "f.1"]
)
def test_any_name_is_a_symbol(name):
    quoted = quote_symbol(target_of("rv32im"), name)
    image = linked("rv32im", f"nop\n{quoted}: j {quoted}\n.word {quoted}")
    assert image.symbols == {name: 4}
    assert image.segments[0].data == flat("rv32im", "nop; j .; .word 4")


def test_the_nearest_form_is_named():
    source = (
        "adddi a0, a0, 1\nadd a0, a1, a22\naddi a0, a0, 2048\nlw a0, 4(a1\nmv a0, 5\nlui a0, sp"
    )
    unknown, register, limit, bracket, alias, symbol = mistakes("rv32im", source)
    assert unknown == "0.s:1:1: unknown instruction 'adddi'; did you mean 'addi'?"
    assert register.startswith("0.s:2:13: expected a register") and "mean 'a2'" in register
    assert "from -2048 to 2047, not 2048; the nearest form is 'addi rd, rs1, imm'" in limit
    assert bracket.startswith("0.s:4:12: expected ')'")
    assert "stands for 'addi a0, 5, 0'" in alias
    assert 'is written "sp"' in symbol


def test_aliases_that_never_end_are_refused():
    target = load('format: 1\nextends: rv32im\naliases: {"up $x": "up ${x + 1}", "a": b, "b": a}')
    assert "expands without end" in mistakes(target, "up 1")[0]
    assert mistakes(target, "a") == ["0.s:1:1: the alias 'a' leads back to itself"]
