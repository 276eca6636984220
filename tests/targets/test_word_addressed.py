"""C on machines whose cells are words, and the conventions that `abi: auto` chooses."""

import subprocess
from pathlib import Path

import pytest

from isa.description.targets import load_target
from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

HERE = Path(__file__).parent
CELLS = HERE / "programs" / "cells.c"
FRAMES = HERE / "programs" / "frames.c"


def test_the_program_is_right_on_the_host(tmp_path):
    call("gcc", "-O1", CELLS, "-o", tmp_path / "cells")
    assert subprocess.run([tmp_path / "cells"], timeout=60).returncode == 0


@pytest.mark.parametrize(
    ("machine", "program", "level"),
    [
        ("lc3", CELLS, "-O2"),
        ("hack", FRAMES, "-O2"),
        (HERE / "word_machines" / "risc8.yaml", CELLS, "-O0"),
        (HERE / "word_machines" / "soft18.yaml", FRAMES, "-O2"),
    ],
    ids=["lc3", "hack", "risc8", "soft18"],
)
def test_c_runs(machine, program, level):
    tool("clang-19")
    succeed("run", "-t", machine, program, level, "--verify")


def test_a_random_program_agrees_with_the_ir():
    assert "1 right" in succeed("fuzz", "-t", "hack", "--count", 1, "--seed", 0, "-j", 1)


def test_a_call_finds_its_data_and_its_arguments_in_cells(tmp_path):
    text = "@k = global i16 -7\ndefine i16 @f(i16 %a, i16 %b) {\n%k = load i16, ptr @k\n"
    text += "%d = sub i16 %a, %b\n%r = add i16 %d, %k\nret i16 %r\n}\n"
    source = write(tmp_path, "a.ll", text)
    out = succeed("run", "-t", "hack", source, "--call", "f", "--arg", 60, "--arg", 11)
    assert out.split()[0] == "42"


def test_inline_assembly_is_refused_where_cells_are_registers(tmp_path):
    text = 'define void @f() {\ncall void asm "D=0", ""()\nret void\n}\n'
    outcome = isaforge("compile", "-t", "hack", write(tmp_path, "a.ll", text))
    assert outcome.status and "inline assembly must be empty" in outcome.err


def test_an_accumulator_that_lacks_a_routine_is_refused(tmp_path):
    path = write(tmp_path, "a.yaml", "format: 1\nextends: hack\nremove: branch both\n")
    outcome = isaforge("compile", "-t", path, write(tmp_path, "a.ll", ""))
    assert "with D as the accumulator, there is no way to jump to a label" in outcome.err


def test_a_known_cell_costs_one_load(tmp_path):
    text = "@a = global [4 x i16] zeroinitializer\ndefine i16 @f() {\n"
    text += "%v = load i16, ptr getelementptr (i16, ptr @a, i16 3)\nret i16 %v\n}\n"
    code = succeed("compile", "-t", "lc3", write(tmp_path, "a.ll", text))
    assert "a+3" in code and code.count("LDR") == 1 and "JSRR" not in code and "AND" not in code


def test_data_past_a_pointers_reach_is_refused(tmp_path):
    text = "@a = global [30000 x i8] zeroinitializer\n@b = global [9000 x i8] zeroinitializer\n"
    source = write(tmp_path, "a.ll", text + "define i16 @main() {\nret i16 0\n}\n")
    outcome = isaforge("run", "-t", "lc3", source)
    assert outcome.status and "reach only the cells below 0x8000" in outcome.err


def roles(path):
    abi = load_target(str(path)).abi
    lists = [[abi.stack], [abi.link] if abi.link else [], abi.arguments, abi.results, abi.preserved]
    return [" ".join(register.name for register in one) for one in lists]


@pytest.mark.parametrize(
    ("parent", "abi", "wanted"),
    [
        ("lc3", "auto", ["R6", "R7", "R0 R1 R2 R3", "R0 R1", "R4 R5"]),
        ("lc3", "{auto: true, stack: R0}", ["R0", "R7", "R1 R2 R3 R4", "R1 R2", "R5 R6"]),
        (HERE / "quirks" / "quirk16.yaml", "auto", ["sp", "", "r0 r1 r2 r3", "r0 r1", "r4 r5 r6"]),
    ],
    ids=["link", "given", "push"],
)
def test_auto_follows_the_instructions(parent, abi, wanted, tmp_path):
    assert roles(write(tmp_path, "a.yaml", f"format: 1\nextends: {parent}\nabi: {abi}\n")) == wanted


def test_auto_needs_registers(tmp_path):
    path = write(tmp_path, "a.yaml", "format: 1\nword: 16\nregisters: {gpr: a b}\nabi: auto\n")
    assert "needs a class of more than 3 registers" in isaforge("check", "-t", path).err
