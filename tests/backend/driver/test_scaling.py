"""The work of compiling grows with the input, and what bounds it leaves the code right.

Work is counted, never timed. The allowances that only huge functions reach are made small.
"""

import zlib

import pytest

from backend.codegen import order as ordering
from backend.driver import passes
from backend.mir import cfg
from backend.mir.liveness import Liveness, VirtualLiveness
from backend.select import ration
from backend.select.plan import Planner
from benchmarks import shapes
from tests.commands import call, succeed, write

ALONE = ["-j", "1", "--verify"]


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or real(*args))
    return calls


@pytest.fixture(autouse=True)
def small_allowances(monkeypatch):
    if not ordering.__file__.endswith(".py"):
        pytest.skip("compiled modules have their constants and calls built in")
    monkeypatch.setattr(cfg, "_COPIED_EDGES_ALWAYS", 0)
    monkeypatch.setattr(ordering, "_EXACT_STEPS_ALWAYS", 0)
    monkeypatch.setattr(ordering, "_EXACT_STEPS_PER_INSTR", 1)
    monkeypatch.setattr(ration, "_RATION", 4)


def with_caller(module, words):
    """`run(x)` calls `f` on some words. `get(n)` gives 20 - n, and `put` hashes what it gets."""
    data = ", ".join(f"i32 {word}" for word in words)
    return (
        module.replace(shapes.DECLARATIONS, "")
        + f"""@words = global [{len(words)} x i32] [{data}]
        @hash = global i32 0
        define i32 @get(i32 %n) {{ %r = sub i32 20, %n  ret i32 %r }}
        define void @put(i32 %n) {{
          %h = load i32, ptr @hash  %m = mul i32 %h, 3  %s = add i32 %m, %n
          store i32 %s, ptr @hash  ret void }}
        define i32 @run(i32 %x) {{
          %r = call i32 @f(ptr @words, i32 %x)  %h = load i32, ptr @hash
          %s = add i32 %r, %h  ret i32 %s }}"""
    )


@pytest.mark.parametrize("target", ["rv32im", "hexagon"])
def test_copies_of_a_dispatch_add_edges_in_proportion(target, tmp_path, monkeypatch):
    words = [3, 59, 1, 30, 60, *range(100, 160)]
    path = write(tmp_path, "t.ll", with_caller(shapes.computed_goto(60), words))
    finished = calls_of(monkeypatch, passes.Pipeline, "run_machine")
    expected = ((7 + words[3] - words[59]) ^ words[1]) + words[30]
    assert call(target, path, "run", 7, options=ALONE) == expected & 0xFFFFFFFF
    blocks = next(function.blocks for _, function in finished if function.name == "f")
    assert 2 * 60 < sum(len(block.succs) for block in blocks) < 20 * 60


def test_liveness_visits_a_dispatch_a_few_times(tmp_path, monkeypatch):
    monkeypatch.setattr(cfg, "_COPIED_EDGES_ALWAYS", 10_000)
    visits = calls_of(monkeypatch, Liveness, "live_out")
    succeed("compile", "-t", "hexagon", "-j", "1", write(tmp_path, "t.ll", shapes.dense_switch(80)))
    assert 80 < len(visits) < 20 * 80


def test_an_order_from_approximate_liveness_is_right(tmp_path, monkeypatch):
    path = write(tmp_path, "t.ll", with_caller(shapes.clean_up_ladder(60), [0]))
    answers, real = [], VirtualLiveness.live_out_of
    monkeypatch.setattr(
        VirtualLiveness, "live_out_of", lambda *args: answers.append(real(*args)) or answers[-1]
    )
    expected = 0
    for value in range(1, 21):
        expected = expected * 3 + value
    assert call("hexagon", path, "run", 0, options=ALONE) == expected + 1 & 0xFFFFFFFF
    assert None in answers


@pytest.mark.parametrize("target", ["arm", "hexagon"])
def test_more_constants_need_few_more_searches(target, tmp_path, monkeypatch):
    constants = [70001 + 4099 * n for n in range(100)]
    lines = ["%s0 = add i32 %x, 0"]
    for n, constant in enumerate(constants):
        lines += [f"%c{n} = icmp ult i32 %x, {constant}", f"%a{n} = add i32 %s{n}, {constant}"]
        lines += [f"%s{n + 1} = select i1 %c{n}, i32 %a{n}, i32 %x"]
    path = write(tmp_path, "t.ll", shapes.module([*lines, "ret i32 %s100"]))
    succeed("compile", "-t", target, write(tmp_path, "warm.ll", shapes.many_calls(1)))
    searches = calls_of(monkeypatch, Planner, "search")
    expected = 200000 + sum(constant for constant in constants if constant > 200000)
    path = write(tmp_path, "t.ll", with_caller(path.read_text(), [0]))
    assert call(target, path, "run", 200000, options=ALONE) == expected
    assert len([depth for _, _, depth, _ in searches if depth > 1]) < 50


def test_every_edge_of_a_table_may_need_a_block(tmp_path):
    path = write(tmp_path, "t.ll", with_caller(shapes.falling_switch(30), [5]))
    results = [call("rv32im", path, "run", x, options=ALONE) for x in (0, 7, 8, 99)]
    assert results == [5, 7, 12, 20 - 99 & 0xFFFFFFFF]


def test_the_frequencies_of_a_deep_nest_take_work_in_proportion(tmp_path, monkeypatch):
    work = []
    for depth in (40, 80):
        calls = calls_of(monkeypatch, cfg, "_propagate")
        path = write(tmp_path, "t.ll", shapes.deep_nest(depth))
        succeed("compile", "-t", "rv32im", "-j", "1", path)
        work.append(sum(len(blocks) for blocks, _, _ in calls))
    assert work[1] < 2.2 * work[0]


def test_c_can_use_an_instruction_whose_values_are_shared(tmp_path):
    description = """format: 1
extends: rv32im
instructions:
  crc32w:
    operands: {rd: gpr, rs1: gpr, rs2: gpr}
    bits: 0000000 rs2 rs1 000 rd 0001011
    does: |
      t = rs1 ^ rs2
      for i in range(32): t = (t >> 1) ^ (0xedb88320 if t[0] else 0)
      rd = t
"""
    program = """define i32 @f(i32 %x) {
      %crc = call i32 asm "crc32w $0, $1, $2", "=r,r,r"(i32 -1, i32 %x)
      %r = xor i32 %crc, -1
      ret i32 %r }"""
    target, path = write(tmp_path, "t.yaml", description), write(tmp_path, "t.ll", program)
    assert call(target, path, "f", int.from_bytes(b"1234", "little")) == zlib.crc32(b"1234")
