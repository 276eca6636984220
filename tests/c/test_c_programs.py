"""C programs print on every CPU target what they print when compiled natively.

Each program runs once, with the target, level and clang taken in turn. With `ALL_C_TESTS=1` the
programs and the benchmark drivers run in every combination, which takes hours; select with `-k`.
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
DRIVERS = sorted((ROOT / "benchmarks" / "drivers").glob("*.c"))
NEEDS_32_BITS = ["bit_precise", "image"]  # clang has no _BitInt below that, and stb_image needs it
TARGETS = ["rv32im", "toy16", "arm", "rv64im", "hexagon", "toy", "rv32im_zbb"]
LEVELS = ["-O2", "-O0", "-Os", "-O3", "-O1", "-Oz"]
CLANGS = ["clang-19", "ziglang"]


def suits(program, target):
    return target != "toy16" or program.stem not in NEEDS_32_BITS


def cases():
    assert len(PROGRAMS) >= len(TARGETS), "a target would have no turn"
    if os.environ.get("ALL_C_TESTS"):
        every = itertools.product(PROGRAMS + DRIVERS, TARGETS, LEVELS, CLANGS)
        return [case for case in every if suits(*case[:2])]
    targets, levels, clangs = map(itertools.cycle, (TARGETS, LEVELS[:5], CLANGS))
    quickest = [driver for driver in DRIVERS if driver.stem == "sprintf"]
    assert quickest
    return [
        (program, next(it for it in targets if suits(program, it)), next(levels), next(clangs))
        for program in PROGRAMS + quickest
    ]


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    """A folder with the headers that the drivers use, and none of the host's C library."""
    folder = tmp_path_factory.mktemp("headers")
    for header in (Path("/usr/include/xxhash.h"), Path("/usr/include/stb")):
        if not header.exists():
            missing(header)
        (folder / header.name).symlink_to(header)
    return folder


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    @functools.cache
    def run(source):
        program = tmp_path_factory.mktemp("native") / source.stem
        compiler = "clang-19" if "_BitInt" in source.read_text(encoding="utf-8") else "gcc"
        call(compiler, "-w", "-ffp-contract=off", source, "-o", program, "-lm", "-latomic")
        done = subprocess.run([program], capture_output=True, timeout=60)
        assert done.stdout.count(b"\n") >= 2
        return done.stdout, done.returncode

    return run


def name(value):
    return value.stem if isinstance(value, Path) else value


@pytest.mark.parametrize(("source", "target", "level", "clang"), cases(), ids=name)
def test_output_is_as_native(request, native, source, target, level, clang):
    tool("clang-19")
    command = [sys.executable, "-m", "backend", "run", "-t", target, "--verify", level]
    if source in DRIVERS:
        command.append(f"-I{request.getfixturevalue('headers')}")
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
