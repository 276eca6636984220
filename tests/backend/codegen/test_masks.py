"""Divergent control flow, run on all lanes and compared with each lane's own path."""

import random
import re
from array import array

import pytest

import isa
from backend.driver.compiler import Compiler, Options
from tests.backend.codegen import flow_graphs
from tests.commands import succeed, write
from tests.oracles import ROOT

SIMT = ROOT / "examples" / "simt8.yaml"
ON_SIMT = ("spir_kernel", "llvm.simt8.item")
ON_GCN = ("amdgpu_kernel", "llvm.amdgcn.workitem.id.x")
FEW_REGISTERS = f"""
format: 1
extends: {SIMT}
spaces: {{own: {{address: 32, scope: lane}}}}
address_spaces: {{0: own}}
instructions:
  lown: {{form: Load, op: "10000", does: "d = own32[a + k]"}}
  sown: {{form: Access, op: "10001", does: "own32[a + k] = d"}}
conventions:
  spir_kernel:
    sizes: {{own: 1024}}
    entry:
      arguments: {{class: scalar, value: arguments}}
      group_x: {{class: scalar, value: group_x}}
      size_x: {{class: scalar, value: size_x}}
      item_x: {{class: vector, value: item_x}}
    return: end
    prologue: smov s31, $stack
abi: {{arguments: v0 v1, results: v0, uniform_arguments: s0, reserved: s4..s30 v6..v31}}
"""


def check(compiler, target, names, seed, size, lanes, reach=5):
    rng = random.Random(seed)
    blocks = flow_graphs.graph(rng, rng.randint(3, size), reach)
    assembly = compiler.compile_module(compiler.parse(flow_graphs.text(blocks, *names), "k.ll"))
    image = isa.link(target, [isa.assemble(target, assembly, "k.s")], entry="")
    for number in (rng.getrandbits(32), rng.getrandbits(32)):
        out = array("I", [0] * (flow_graphs.SLOTS * lanes))
        isa.launch(target, image, "k", [out, number], group_size=lanes, max_steps=200_000)
        wanted = [word for lane in range(lanes) for word in flow_graphs.run(blocks, number, lane)]
        assert list(out) == wanted, seed
    return assembly


@pytest.mark.parametrize(("level", "seeds"), [("2", range(40)), ("0", range(40, 55))])
def test_random_flow_graphs_on_eight_lanes(level, seeds):
    target = isa.load_target(SIMT)
    compiler = Compiler(target, Options(level=level, verify=True))
    code = "".join(check(compiler, target, ON_SIMT, seed, 14, 13) for seed in seeds)
    assert all(word in code for word in ("bnone", "bflag", "mandn", "mor "))


def test_random_flow_graphs_on_gcn():
    target = isa.load_target("gcn")
    compiler = Compiler(target, Options(verify=True))
    code = "".join(check(compiler, target, ON_GCN, seed, 14, 23) for seed in range(100, 108))
    assert "saveexec" in code and "s_cbranch_scc" in code


def test_spills_of_both_kinds_stay_right_while_the_mask_changes(tmp_path):
    target = isa.load_target(write(tmp_path, "few.yaml", FEW_REGISTERS))
    compiler = Compiler(target, Options(verify=True))
    code = "".join(check(compiler, target, ON_SIMT, seed, 30, 13, 40) for seed in range(200, 215))
    assert re.search(r"lown (v\d+).*\n(\twait.*\n)?\tfirst s\d+, \1", code)
    assert code.count("lown") > code.count("first")


def test_the_example_kernel_runs():
    source, buffers = ROOT / "examples" / "collatz.ll", ["--arg", "u32[9]", "--arg", "u32[]=1..9"]
    shape = ["--kernel", "collatz", "--groups", "3", "--group-size", "3"]
    printed = succeed("run", "-t", SIMT, source, "--verify", *shape, *buffers)
    assert printed.split("\n")[0].split() == "0 1 7 2 5 8 16 3 19".split()


def test_a_uniform_branch_on_a_vector_register_may_have_two_ends():
    """The load follows a store, so the vector unit makes it, and only a mask can test that."""
    text = """define spir_kernel void @k(ptr addrspace(1) %out) {
      %second = getelementptr i32, ptr addrspace(1) %out, i32 1
      store i32 5, ptr addrspace(1) %second
      %x = load i32, ptr addrspace(1) %out
      %zero = icmp eq i32 %x, 0
      br i1 %zero, label %yes, label %no
    yes:
      store i32 7, ptr addrspace(1) %out
      ret void
    no:
      store i32 8, ptr addrspace(1) %second
      ret void
    }"""
    target = isa.load_target(SIMT)
    compiler = Compiler(target, Options(verify=True))
    assembly = compiler.compile_module(compiler.parse(text, "k.ll"))
    image = isa.link(target, [isa.assemble(target, assembly, "k.s")], entry="")
    for first, wanted in ((0, [7, 5]), (1, [1, 8])):
        out = array("I", [first, 0])
        isa.launch(target, image, "k", [out])
        assert list(out) == wanted
