"""What clang writes, read and interpreted, gives what native gcc's code gives."""

import sys

import pytest

from backend.frontend.llvm import read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir.verify import verify
from backend.text.ir_writer import format_function
from tests.oracles import ROOT, call, module

SOURCE = ROOT / "tests/backend/frontend/sources/language.c"
MACHINES = {
    "riscv32": (32, False),
    "riscv64": (64, False),
    "armv7a-linux-gnueabi": (32, False),
    "armeb-linux-gnueabi": (32, True),
    "hexagon": (32, False),
    "msp430": (16, False),
    "powerpc64-linux": (64, True),
}
LEVELS = ["-O0 -g", "-O1", "-O2 -g", "-O3", "-Os", "-Oz"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "tour"
    main = """#include <stdio.h>
    void tour(void);
    void emit(unsigned long long x) { printf("%llu\\n", x); }
    int main(void) { tour(); }"""
    call("gcc", "-w", "-O0", SOURCE, "-xc", "-", "-o", program, stdin=main)
    return [int(line) for line in call(str(program)).split()]


def emitted(text, triple):
    values = []

    def emit(_, args):
        values.append(args[0])
        return []

    def check(function):
        verify(function)
        assert function.name in format_function(function, 32).split("\n")[0]

    module = read_module(text, "language.ll", *MACHINES[triple])
    load_module(module, check, {"emit": emit}).call("tour")
    return values


def flags(triple, level):
    return [f"--target={triple}", *level.split(), "-w", "-ffreestanding", "-S", "-emit-llvm"]


@pytest.mark.parametrize(
    ("triple", "level"),
    [(t, LEVELS[(i + k) % 6]) for i, t in enumerate(MACHINES) for k in (0, 2, 3)],
)
def test_clang_19(triple, level, expected):
    assert emitted(call("clang-19", *flags(triple, level), SOURCE, "-o", "-"), triple) == expected


@pytest.mark.parametrize(
    ("triple", "level"), [(t, LEVELS[(i + 1) % 6]) for i, t in enumerate(MACHINES)]
)
def test_clang_22(triple, level, expected):
    ziglang = module("ziglang")
    include = f"-isystem{ziglang.__path__[0]}/lib/include"
    command = ["-m", "ziglang", "clang", include, *flags(triple, level), SOURCE, "-o", "-"]
    assert emitted(call(sys.executable, *command), triple) == expected
