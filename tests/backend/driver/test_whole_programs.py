"""The benchmark programs check themselves, in our simulator and under QEMU."""

import json
import re
import subprocess

import pytest

from tests.commands import call, isaforge, succeed, write
from tests.oracles import ROOT, tool

PROGRAMS = sorted((ROOT / "benchmarks" / "programs").glob("*.c"))
QEMU = {
    "rv32im": "qemu-riscv32",
    "rv32im_zbb": "qemu-riscv32",
    "rv64im": "qemu-riscv64",
    "arm": "qemu-arm",
    "hexagon": "qemu-hexagon",
}
MAC = """\
format: 1
extends: rv32im
instructions:
  mac:
    operands: {rd: gpr, rs1: gpr, rs2: gpr}
    asm: mac $rd, $rs1, $rs2
    bits: 0000000 rs2 rs1 000 rd 0001011
    does: rd = rd + rs1 * rs2
"""
NO_M = "format: 1\nextends: rv32im\nremove: [mul, mulh, mulhsu, mulhu, div, divu, rem, remu]\n"


def stem(path):
    return getattr(path, "stem", path)


@pytest.mark.parametrize("target", ["toy", "rv32im"])
@pytest.mark.parametrize("program", PROGRAMS, ids=stem)
def test_program_passes_in_the_simulator(program, target):
    succeed("run", "-t", target, program, "--verify", "--max-steps", 10**7)


@pytest.mark.parametrize("target", QEMU)
@pytest.mark.parametrize("program", PROGRAMS, ids=stem)
def test_our_elf_passes_under_qemu(program, target, tmp_path):
    succeed("build", "-t", target, program, "--verify", "-o", tmp_path / "program")
    assert subprocess.run([tool(QEMU[target]), tmp_path / "program"], timeout=20).returncode == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("targets")


@pytest.mark.parametrize("program", PROGRAMS, ids=stem)
def test_program_passes_without_multiply_or_divide(program, folder):
    succeed("run", "-t", write(folder, "rv32i.yaml", NO_M), program, "--max-steps", 10**8)


def test_an_added_instruction_is_selected_with_no_pattern(tmp_path):
    target = write(tmp_path, "mac.yaml", MAC)
    source = write(tmp_path, "f.c", "int f(int a, int b, int c) { return a + b * c; }")
    assert re.search(
        r"f:\n\tmac a0, a[12], a[12]\n\tret\n", succeed("compile", "-t", target, source)
    )
    assert call(target, source, "f", 5, 6, 7) == 47


def test_an_explicit_pattern_is_selected_and_runs(tmp_path):
    rule = "patterns:\n  top: |\n    popcount(a >> 31) => srai $t, $a, 31\n    neg $out, $t\n"
    target = write(tmp_path, "extra.yaml", f"format: 1\nextends: rv32im\n{rule}")
    body = "%q = lshr i32 %a, 31\n%r = call i32 @llvm.ctpop.i32(i32 %q)\nret i32 %r"
    source = write(tmp_path, "f.ll", f"define i32 @f(i32 %a) {{\n{body}\n}}\n")
    assert "\tneg a0, a0\n\tret\n" in succeed("compile", "-t", target, source, "-O0")
    assert call(target, source, "f", -5, options=["-O0"]) == 1


def test_a_wrong_explicit_pattern_compiles_nothing(tmp_path):
    rule = "patterns:\n  wrong: a | b => add $out, $a, $b\n"
    target = write(tmp_path, "extra.yaml", f"format: 1\nextends: rv32im\n{rule}")
    outcome = isaforge("compile", "-t", target, write(tmp_path, "f.c", "int f(void) { return 1; }"))
    assert outcome.status == 1 and "extra.yaml:4" in outcome.err and not outcome.out


def test_files_of_each_kind_link_together(tmp_path):
    main = "#include <stdio.h>\nint a(void), b(void), c(void);\n"
    main += 'int main(void) { printf("%d %d %d\\n", a(), b(), c()); return 7; }\n'
    files = [
        write(tmp_path, "main.c", main),
        write(tmp_path, "a.ll", "define i32 @a() {\n  ret i32 1\n}\n"),
        write(tmp_path, "b.s", ".globl b\nb: li a0, 2\nret\n"),
        write(tmp_path, "c.mir", "c:\n  li %x, 3\n  mv a0, %x\n  ret\n"),
    ]
    outcome = isaforge("run", "-t", "rv32im", *files, "--stats", tmp_path / "stats.json")
    assert (outcome.status, outcome.out) == (7, "1 2 3\n")
    assert json.loads((tmp_path / "stats.json").read_text())["run.instructions"] > 100


@pytest.mark.parametrize("target", ["toy", "toy16", "rv32im"])
def test_the_example_runs(target):
    assert succeed("run", "-t", target, ROOT / "examples" / "hello.c").startswith("Hello")
