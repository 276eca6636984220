"""C programs print on every CPU target what they print when compiled natively.

Each program runs on two targets, at levels that rotate. With `ALL_C_TESTS=1` it runs on every
target at every level, through both clangs, which takes far longer than the rest of the suite.
"""

import functools
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import csmith
from tests.oracles import ROOT, call, missing, tool

PROGRAMS = sorted(Path(__file__).parent.glob("*.c"))
TARGETS = ["rv32im", "toy16", "arm", "rv64im", "hexagon", "toy", "rv32im_zbb"]
BUILDS = ["-O2", "-O0", "-Os -g", "-O3", "-O1 -g", "-Oz"]
CLANGS = ["clang-19", "ziglang"]


def cases():
    if os.environ.get("ALL_C_TESTS"):
        return list(itertools.product(PROGRAMS, TARGETS, BUILDS, CLANGS))
    turns = [itertools.cycle(choices) for choices in (TARGETS, BUILDS[:5], CLANGS)]
    return [(program, *map(next, turns)) for program in PROGRAMS for _ in range(2)]


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    @functools.cache
    def run(source):
        program = tmp_path_factory.mktemp("native") / source.stem
        compiler = "clang-19" if "_BitInt" in source.read_text(encoding="utf-8") else "gcc"
        call(compiler, "-w", "-ffp-contract=off", source, "-o", program, "-lm")
        done = subprocess.run([program], capture_output=True, timeout=60)
        assert done.stdout.count(b"\n") >= 3
        return done.stdout, done.returncode

    return run


def name(value):
    return value.stem if isinstance(value, Path) else value.replace(" ", "")


@pytest.mark.parametrize(("source", "target", "flags", "clang"), cases(), ids=name)
def test_output_is_as_native(native, source, target, flags, clang):
    tool("clang-19")
    if source.stem == "bit_precise" and target == "toy16":
        pytest.skip("clang has no _BitInt for 16-bit machines")
    command = [sys.executable, "-m", "backend", "run", "-t", target, "--verify", *flags.split()]
    environment = os.environ | {"ISAFORGE_CLANG": clang}
    done = subprocess.run(
        [*command, source], cwd=ROOT, env=environment, capture_output=True, timeout=600
    )
    assert (done.stdout, done.returncode) == native(source), done.stderr.decode()


@pytest.mark.parametrize(
    ("seed", "target", "level"),
    [(3, "rv32im", "2"), (5, "arm", "s"), (8, "hexagon", "2"), (14, "toy", "0")],
)
def test_csmith_checksum(tmp_path, seed, target, level):
    tool("csmith")
    if not Path(csmith.HEADERS).is_dir():
        missing(csmith.HEADERS)
    source = csmith.generate(seed, tmp_path, functions=2)
    assert csmith.judge(source, target, level, ["--verify"]) == csmith.AGREES
