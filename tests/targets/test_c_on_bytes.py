"""C on a machine whose word has 8 bits."""

import subprocess
from pathlib import Path

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

PROGRAMS = Path(__file__).parent / "programs"


def test_the_program_is_right_on_the_host(tmp_path):
    call("gcc", "-O1", PROGRAMS / "bytes.c", "-o", tmp_path / "bytes")
    assert subprocess.run([tmp_path / "bytes"], timeout=60).returncode == 0


@pytest.mark.parametrize(("name", "level"), [("bytes", "-O2"), ("bytes", "-O0"), ("frames", "-O2")])
def test_avr_runs_c(name, level):
    tool("clang-19")
    succeed("run", "-t", "avr", PROGRAMS / f"{name}.c", level, "--verify", "--max-steps=1000000")


def test_hooks_run_around_main(tmp_path):
    tool("clang-19")
    text = """#include <stdio.h>
    #include <stdlib.h>
    static void last(void) { puts("last"); }
    __attribute__((constructor)) static void first(void) { puts("first"); }
    int main(void) { atexit(last); return 7; }"""
    outcome = isaforge("run", "-t", "avr", "--max-steps=100000", write(tmp_path, "a.c", text))
    assert (outcome.status, outcome.out) == (7, "first\nlast\n")


def test_only_the_bytes_that_are_used_are_computed(tmp_path):
    text = """define i16 @f(i32 %a, i32 %b) {
      %sum = add i32 %a, %b
      %moved = lshr i32 %sum, 8
      %middle = trunc i32 %moved to i16
      ret i16 %middle
    }"""
    code = succeed("compile", "-t", "avr", write(tmp_path, "a.ll", text))
    names = [line.split()[0] for line in code.splitlines() if line.startswith("\t")]
    assert [n for n in names if n[0] != "." and n[:3] != "mov"] == ["add", "adc", "adc", "ret"]


def test_random_programs_agree_with_the_interpreter(tmp_path):
    report = succeed("fuzz", "-t", "avr", "--count=4", "-j1", "-o", tmp_path / "failed.ll")
    assert "4 right" in report


def test_an_interrupt_between_the_stack_pointers_halves_spoils_nothing(tmp_path):
    text = "void g(char *);\nvoid f(void) { char a[200]; g(a); }"
    code = succeed("compile", "-t", "avr", write(tmp_path, "a.c", text))
    ports = [line.split()[1] for line in code.splitlines() if line.startswith("\tout")]
    assert ports == ["0x3e,", "0x3d,", "0x3d,", "0x3e,"]


def test_check_finds_avr_ready_for_c():
    assert "C          ready" in succeed("check", "-t", "avr")
