"""Address spaces, atomics, calls and descriptors of compiled kernels on gcn."""

import ctypes
import re
import struct
from array import array
from functools import cache
from pathlib import Path

import pytest
import yaml

import isa
from backend.driver.compiler import Compiler, Options
from tests.commands import succeed, write
from tests.oracles import call

SOURCE = Path(__file__).parent / "kernels" / "memory.ll"
FIBONACCI = [0, 1, 1, 2, 3, 5, 8, 13]


@cache
def compiled(level):
    return Compiler(isa.load_target("gcn"), Options(level=level, verify=True)).compile(str(SOURCE))


@cache
def linked(level):
    target = isa.load_target("gcn")
    return target, isa.link(target, [isa.assemble(target, compiled(level), "memory.s")], entry="")


@pytest.fixture(params=["0", "2"])
def launch(request):
    def run(name, words, *args):
        out = array("I", words)
        isa.launch(*linked(request.param), name, [out, *args], max_steps=500_000)
        return list(out)

    return run


def test_a_generic_pointer_reaches_each_space(launch):
    wanted = [(1000, 100, 200)[i % 3] + i for i in range(64)]
    assert launch("generic", range(1000, 1064)) == wanted


def test_variables_and_narrow_arguments(launch):
    got = launch("variables", [0] * 64, ctypes.c_int8(-3), ctypes.c_uint16(40000))
    assert got == [11 * ((i ^ 1) % 4 + 1) + 5 - 3 + 40000 for i in range(64)]


def test_every_lane_s_update_counts(launch):
    total, sums, owner, wins, low, high, count = launch("atomics", [0] * 7)
    assert struct.pack("<I", total) == struct.pack("<f", sum(range(64)))
    assert list(sums.to_bytes(4, "little")) == [sum(range(n, 64, 4)) % 256 for n in range(4)]
    assert 7 <= owner < 71 and (wins, high << 32 | low, count) == (1, 63 << 30, 128)


def test_intrinsics_across_lanes(launch):
    assert launch("compact", [0] * 32) == [i + 6 for i in range(1, 64, 2)]


def test_wide_accesses_and_copies_between_spaces(launch):
    wanted = [word for i in range(0, 256, 4) for word in (64, i + 2, i + 1, i)]
    assert launch("quads", range(256)) == wanted
    assert "global_load_dwordx3" in compiled("2") and "global_store_dwordx4" in compiled("2")


def test_recursion_through_a_pointer_and_packed_vectors(launch):
    got = launch("recursion", [0] * 64, ctypes.c_uint64(0))
    assert got == [2 << 16 | FIBONACCI[i % 8] for i in range(64)]


def test_llvm_mc_takes_the_descriptors_and_they_count_callees(tmp_path):
    options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj"]
    call("llvm-mc-19", *options, "-o", tmp_path / "memory.o", stdin=compiled("2"))
    notes = call("llvm-readelf-19", "--notes", tmp_path / "memory.o")
    listed = yaml.safe_load(re.search(r"---\n(.*)\n\.\.\.", notes, re.S)[1])["amdhsa.kernels"]
    kernels = {kernel[".name"]: kernel for kernel in listed}
    assert kernels["variables"][".group_segment_fixed_size"] == 512
    assert [arg[".offset"] for arg in kernels["variables"][".args"]] == [0, 8, 10]
    assert kernels["compact"][".private_segment_fixed_size"] == 0
    assert kernels["quads"][".private_segment_fixed_size"] >= 128
    assert kernels["recursion"][".vgpr_count"] == 256
    body = re.search(r"^compact:(.*?)\.size", compiled("2"), re.S | re.M)[1]
    highest = max(int(number) for number in re.findall(r"\bv(?:\[\d+:)?(\d+)", body))
    assert kernels["compact"][".vgpr_count"] == highest + 1


@pytest.mark.parametrize("last", ["combine", "loops", "fold", "vectors", "masks", "frame"])
def test_the_text_after_a_pass_compiles_to_the_same_code(last, tmp_path):
    text = succeed("opt", "-t", "gcn", SOURCE, "--until", last)
    path = write(tmp_path, "memory.mir" if ".stage" in text else "memory.ir", text)

    def code(assembly):
        return [line for line in assembly.split("\n") if re.match(r"\t\w|\t\.amdhsa", line)]

    assert code(succeed("compile", "-t", "gcn", path, "--verify")) == code(compiled("2"))
