import json

import pytest

from tests.commands import isaforge, succeed, write

# `twice` takes two instructions on toy, and one of five cycles here.
FUSED = """\
format: 1
extends: toy
instructions:
  add2:
    operands: {rd: gpr}
    bits: 11100000 rd 00000000000000000000
    does: rd = rd + 2
    latency: 5
  idle: {bits: 11100001 000000000000000000000000, does: pass}
aliases:
  twice $r: add2 $r
"""
PLAIN = """\
format: 1
extends: toy
aliases:
  twice $r: "add $r, $r, 1\\nadd $r, $r, STEP"
"""
EXIT = "mov r2, -256\nstw r0, [r2 + 8]\n"


@pytest.fixture
def targets(tmp_path):
    plain = write(tmp_path, "plain.yaml", PLAIN.replace("STEP", "1"))
    return ["-t", plain, "-t", write(tmp_path, "fused.yaml", FUSED)]


def program(folder, name, repeats, end=EXIT):
    return write(folder, name, "_start:\n" + "twice r0\n" * repeats + end)


def rows(text):
    return [" ".join(line.split()) for line in text.split("\n")]


def test_figures_means_and_what_was_used(tmp_path, targets):
    programs = program(tmp_path, "a.s", 1), program(tmp_path, "b.s", 7)
    text = succeed("compare", *targets, *programs, "--stats", tmp_path / "stats.json")
    assert rows(text)[:4] == [
        "instructions plain fused change",
        "a.s 4 3 -25.0%",
        "b.s 16 9 -43.8%",
        "geometric mean 8 5 -35.0%",
    ]
    assert len({len(line) for line in text.split("\n")[:4]}) == 1
    wanted = ["b.s 16 37 +131.2%", "b.s 64 36 -43.8%", "add2 8 66.7% 2", "add 16 0 -16"]
    assert {*wanted, "never executed: idle"} <= set(rows(text))
    stats = json.loads((tmp_path / "stats.json").read_text())
    keys = ["instructions", "cycles", "bytes", "status", "agrees", "opcode.add2"]
    assert [stats[f"fused:b.s:{key}"] for key in keys] == [9, 37, 36, 14, 1, 7]


def test_a_new_variant_of_a_shared_instruction_is_counted(tmp_path):
    source = """format: 1
extends: toy
variants:
  amount:
    reg:  {operands: {rb: gpr}, asm: $rb, i: 0, bits: 000000000000 rb, does: "rb[4:0]"}
    imm:  {operands: {n: count}, asm: $n, i: 1, bits: 00000000000 n, does: n}
    half: {asm: half, i: 1, bits: 1000000000000000, does: 16}
"""
    wide = write(tmp_path, "wide.yaml", source)
    plain = write(
        tmp_path,
        "plain.yaml",
        "format: 1\nextends: toy\naliases:\n  shl $d, $a, half: shl $d, $a, 16\n",
    )
    path = program(tmp_path, "a.s", 0, "shl r0, r0, half\nshl r0, r0, 1\n" + EXIT)
    found = rows(succeed("compare", "-t", plain, "-t", wide, path))
    assert "shl.half 1 25.0% 1" in found and "never executed: sar.half, shr.half" in found


def test_counts_are_those_of_run(tmp_path):
    path = write(tmp_path, "p.ll", "define i32 @main() {\n  ret i32 0\n}\n")
    stats = json.loads(succeed("compare", "-t", "toy", "-t", "rv32im", path, "--stats", "-"))
    for target in ("toy", "rv32im"):
        own = json.loads(succeed("run", "-t", target, path, "--stats", "-"))
        assert stats[f"{target}:p.ll:instructions"] == own["run.instructions"]


def test_programs_that_disagree_or_fail_are_flagged_and_left_out(tmp_path, targets):
    wrong = write(tmp_path, "wrong.yaml", PLAIN.replace("STEP", "2"))
    printing = "add r0, r0, 63\nmov r2, -256\nstw r0, [r2 + 0]\nstw r1, [r2 + 8]\n"
    programs = [
        program(tmp_path, "same.s", 0),
        program(tmp_path, "same2.s", 0, "nop\n" * 6 + EXIT),
        program(tmp_path, "status.s", 1),
        program(tmp_path, "prints.s", 1, printing),
        program(tmp_path, "endless.s", 0, "b _start\n"),
        program(tmp_path, "lacks.s", 0, "add2 r0\n" + EXIT),
    ]
    outcome = isaforge("compare", *targets, "-t", wrong, *programs, "--max-steps", 100)
    assert outcome.status == 1 and "lacks.s:2:" in outcome.err
    assert {
        "geometric mean 4 4 = 4 =",
        "! lacks.s - 3 -",
        "! status.s on wrong: exits with 3, but on plain with 2",
        "! prints.s on wrong: output differs at line 1: 'B', but on plain 'A'",
        "! lacks.s on plain: does not build",
    } <= set(rows(outcome.out))
    assert "! endless.s on fused: faults: still running after the limit of 100" in outcome.out


def test_targets_of_one_name_are_told_apart(tmp_path):
    mine = write(tmp_path, "toy.yaml", FUSED)
    text = succeed("compare", "-t", "toy", "-t", mine, program(tmp_path, "a.s", 0))
    assert rows(text)[0] == f"instructions toy {mine} change"


def test_mistakes(tmp_path):
    path = program(tmp_path, "a.s", 0)
    for chosen in (["-t", "toy"], ["-t", "toy", "-t", "toy"]):
        outcome = isaforge("compare", *chosen, path)
        assert outcome.status == 2 and "two or more different targets" in outcome.err
    outcome = isaforge("compare", "-t", "toy", "-t", "toy16", path, tmp_path / "lost.c")
    assert outcome.status == 1 and "cannot read" in outcome.err and not outcome.out
