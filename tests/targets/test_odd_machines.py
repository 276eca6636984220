"""C runs on machines that lack much, or that work in unusual ways."""

import subprocess
from pathlib import Path

import pytest

from isa.description.targets import find_target
from isa.source import read_text
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT, call, tool

HERE = Path(__file__).parent
WORKOUT = HERE / "programs" / "workout.c"
MSP430 = ROOT / "examples" / "msp430.yaml"
MACHINES = sorted(HERE.glob("machines/*.yaml"))
M = "mul mulh mulhsu mulhu div divu rem remu"
CHANGED = {
    "big": "extends: toy\nendian: big",
    "sparse": f"extends: rv32im\nremove: {M} xor xori sra srai slt slti lb lh lhu sh bge bgeu",
    "no-jal-lui-sub": "extends: rv32im\nremove: jal lui sub or ori lb lbu sb bne blt bltu",
    "only-add-and": "extends: toy16\nremove: sub sbc adc or xor test sar swab sxb rcl rcr",
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    tool("clang-19")
    program = tmp_path_factory.mktemp("native") / "workout"
    call("gcc", WORKOUT, "-o", program)
    done = subprocess.run([program], capture_output=True, text=True, timeout=60)
    assert done.returncode == 3
    return done.stdout


def changed(name, folder):
    return write(folder, f"{name}.yaml", f"format: 1\n{CHANGED[name]}\n")


def assert_runs(target, expected):
    outcome = isaforge("run", "-t", target, WORKOUT, "--max-steps", 10**8, "--verify")
    assert (outcome.status, outcome.out) == (3, expected), outcome.err


def test_toy16_is_short_and_runs_c(expected):
    assert read_text(find_target("toy16")).count("\n") <= 200
    assert_runs("toy16", expected)


@pytest.mark.parametrize("name", CHANGED)
def test_changed_targets(name, expected, tmp_path):
    assert_runs(changed(name, tmp_path), expected)


@pytest.mark.parametrize("path", MACHINES, ids=lambda path: path.stem)
def test_odd_machines(path, expected):
    assert_runs(path, expected)


@pytest.mark.parametrize(("name", "program"), [("big", "strings"), ("sparse", "fir")])
def test_benchmark_programs_check_themselves(name, program, tmp_path):
    tool("clang-19")
    succeed("run", "-t", changed(name, tmp_path), ROOT / "benchmarks/programs" / f"{program}.c")


def test_msp430_agrees_with_llvm_mc_and_runs_c(expected):
    tool("llvm-mc-19")
    outcome = isaforge("check", "-t", MSP430, "--against", "llvm-mc")
    assert (outcome.status, outcome.err) == (0, "")
    assert "of 431 of 431 instructions" in outcome.out
    assert_runs(MSP430, expected)


@pytest.mark.parametrize("name", ["cisc", "minicomputer", "workstation"])
def test_the_fuller_examples_run_c(name, expected):
    path = ROOT / "examples" / f"{name}.yaml"
    assert_runs(path, expected)
    succeed("run", "-t", path, HERE / "programs" / "frames.c", "-O0", "--verify")
