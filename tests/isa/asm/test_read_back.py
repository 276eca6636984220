"""What the compiler prints assembles to the instructions that it meant."""

import pytest

from isa.asm.assembler import assemble
from isa.asm.printer import Printer
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.expr import binary, const, ops, var
from isa.model import Immediate, Operator
from isa.model.encoding import encode
from isa.source import InputError
from tests.commands import call, isaforge, write

MACHINE = """
format: 1
word: 16
registers: {gpr: r0..r7}
operands:
  whole: {unsigned: 16}
  tiny: {unsigned: 4, bits: 16}
forms:
  Long: {operands: {rd: gpr, n: whole}, bits: op rd 000000000 | n}
  One: {operands: {rd: gpr}, bits: op rd 000000000}
instructions:
RIVAL
  ld: {form: Long, op: 0001, does: rd = n}
"""
ADDRESS = 0x1234


def machine(folder, rival):
    target = load_target(str(write(folder, "t.yaml", MACHINE.replace("RIVAL", f"  {rival}"))))
    return target, next(instr for instr in target.instructions if instr.name == "ld")


def low_byte(symbol):
    value = Immediate(0, symbol)
    value.operator = Operator("", "((", ")&255)")
    value.operator.value = binary(ops.AND, var(0, 16), const(255, 16))
    return value


@pytest.mark.parametrize(
    ("rival", "value", "number"),
    [
        ('{form: One, asm: "ld $rd, cell"', Immediate(0, "cell"), ADDRESS),
        ('{form: One, asm: "ld $rd, CELL+2"', Immediate(2, "cell"), ADDRESS + 2),
        ('{form: Long, asm: "ld $rd, cell+$n"', Immediate(2, "cell"), ADDRESS + 2),
        ('{form: Long, asm: "ld $rd, ($n)"', low_byte("cell"), ADDRESS & 255),
        ('{form: One, asm: "ld $rd, 7"', Immediate(7), 7),
        ('{form: One, asm: "ld r1, 7"', Immediate(7), 7),
    ],
)
def test_another_spelling_is_found(tmp_path, rival, value, number):
    if "$rd" not in rival:
        rival = rival.replace("form: One", "bits: op 000000000000")
    target, ld = machine(tmp_path, f"rival: {rival}, op: 0000, does: r0 = 99}}")
    printer, first, second = Printer(target), *target.registers[:2]
    for register in (first, second):  # what is harmless must not vouch for what is not
        printer.statement(ld, [register, Immediate(3)])
        printer.statement(ld, [register, Immediate(value.value, "other")])
        text = printer.statement(ld, [register, value])
        unit = assemble(target, f"{text}\n.globl cell\ncell = {ADDRESS}\n", "t.s")
        made = link(target, [unit], 0, entry="").segments[0].data
        assert made == encode(target, ld, [register, Immediate(number)], 0), text


def test_a_rival_that_takes_only_some_numbers(tmp_path):
    rival = 'rival: {form: Long, operands: {n: tiny}, asm: "ld $rd, $n", op: 0000, does: DOES}'
    target, ld = machine(tmp_path, rival.replace("DOES", "rd = n"))
    assert Printer(target).statement(ld, [target.registers[0], Immediate(3)]) == "ld r0, 3"
    target, ld = machine(tmp_path, rival.replace("DOES", "rd = rd + n"))
    printer = Printer(target)
    assert printer.statement(ld, [target.registers[0], Immediate(300)]) == "ld r0, 300"
    with pytest.raises(InputError, match=r"`ld r0, 3` is read as 'rival'"):
        printer.statement(ld, [target.registers[0], Immediate(3)])


@pytest.mark.parametrize(
    "change",
    [
        "instructions:\n  not: {operands: {rd: gpr, rs1: gpr}, "
        "bits: 000000000000 rs1 000 rd 0001011, does: rd = rs1 == 0}",
        "aliases:\n  flip $a, $b: {means: 'addi $a, $b, 1', printed: false}\n"
        "  flip $rd, $rs: xori $rd, $rs, -1\n  not $rd, $rs: {means: 'xori $rd, $rs, -1', "
        "printed: false}",
    ],
    ids=["by an instruction", "by an alias"],
)
def test_a_captured_alias_is_not_printed(tmp_path, change):
    target = write(tmp_path, "t.yaml", f"format: 1\nextends: rv32im\n{change}\n")
    source = write(tmp_path, "f.ll", "define i32 @f(i32 %x) {\n%y = xor i32 %x, -1\nret i32 %y\n}")
    assert call(target, source, "f", 5) == 2**32 - 6
    assert "xori" in isaforge("compile", "-t", target, source).out
