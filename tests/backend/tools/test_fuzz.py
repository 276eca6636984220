"""`isaforge fuzz`: its programs have one meaning, and it finds and reduces planted faults."""

import platform
import re
import shutil
from pathlib import Path

import pytest

import isa
from backend import ir
from backend.driver import passes
from backend.frontend.llvm import read_module
from backend.frontend.llvm.interpreter import load_module
from backend.proofs import rules as proofs
from backend.solver import REFUTED, UNDECIDED
from backend.tools.fuzz import statements
from backend.tools.fuzz.generator import Limits, generate
from backend.tools.fuzz.hardware import DirtyMachine
from backend.tools.fuzz.reduce import reduce
from isa.expr import ops
from tests import oracles
from tests.commands import isaforge, succeed, write

QUIRKS = oracles.ROOT / "tests" / "targets" / "quirks"


def limits(word):
    return (
        Limits(word, 16, 0xFE00, 4096, 8, 2, True)
        if word == 16
        else Limits(word, 32, 1 << 22, 1 << 19, 16, 4, True)
    )


def interpreted(text, word, big_endian=False):
    return load_module(read_module(text, "program.ll", word, big_endian)).call("test")[0]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plant(monkeypatch, fault):
    """Add a pass that spoils `test` alone: the library's code is cached, and must stay right."""

    def run(function, context):
        for node in [one for block in function.blocks for one in block.effects]:
            if function.name == "test":
                fault(node)

    wrong = passes.Pass("planted", run, [ir.GENERIC], required=True)
    monkeypatch.setattr(passes, "PASSES", [wrong, *passes.PASSES])


# The programs


def native_results(folder, texts, level):
    """Of all the programs, in one module for clang."""
    lines = []
    for number, text in enumerate(texts):
        lines += re.sub(r"@(?!llvm\.)", f"@p{number}_", text).split("\n")
    declarations = {line for line in lines if line.startswith("declare")}
    module = "\n".join([*sorted(declarations), *[one for one in lines if one not in declarations]])
    calls = [f'long p{n}_test(void); printf("%lu\\n", p{n}_test());' for n in range(len(texts))]
    driver = "#include <stdio.h>\nint main(void) {\n" + "\n".join(calls) + "\n}\n"
    sources = write(folder, "all.ll", module), write(folder, "driver.c", driver)
    oracles.call("clang-19", "-w", level, *sources, "-o", folder / "all")
    return [int(line) for line in oracles.call(str(folder / "all")).split()]


def half_reduced(seed):
    """With a random part of the reducer's edits."""
    program = generate(seed, limits(64))
    least = program.text().count("\n") * 2 // 3
    answers = iter([number % 7 == seed % 7 for number in range(40)])
    reduce(program, lambda text: next(answers, False) and text.count("\n") > least)
    return program.text()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="LLVM has `va_arg` for few hosts")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_programs_mean_the_same_to_llvm_before_and_after_reducing(tmp_path, level):
    first = 100 if level == "-O0" else 200
    texts = [generate(first + seed, limits(64)).text() for seed in range(40)]
    texts += [half_reduced(first + seed) for seed in range(6)]
    wanted = [interpreted(text, 64) for text in texts]
    assert native_results(tmp_path, texts, level) == wanted
    assert len(set(wanted)) > len(texts) * 0.8


def test_programs_reach_every_construct_and_most_are_cheap():
    texts = [generate(seed, limits(16)).text() for seed in range(600)]
    every = "\n".join(texts)
    operations = (
        *statements.PLAIN,
        *statements.SHIFTS,
        *statements.DIVISIONS,
        "mul",
        "select i1 \\S+",
    )
    wanted = [f"= {op} i{width} " for op in operations for width in (8, 16, 32, 64)]
    wanted += [f"icmp {predicate} i64" for predicate in statements.PREDICATES]
    wanted += [f"llvm.{name}" for name in statements.CLAMPS + statements.OVERFLOWS]
    wanted += ["switch", "phi", "va_arg", "byval", "alloca i8", r"alloca \[600 x", r"\.space"]
    wanted += [r"tail call \S+ %", r"tail call \S+ @", "%depth, -1", "store volatile i8", "fmul"]
    assert [pattern for pattern in wanted if not re.search(pattern, every)] == []
    costly = [text for text in texts if re.search(r"(mul|div|rem) i(32|64)|sitofp", text)]
    assert len(costly) < len(texts) // 6
    for text in texts[:20]:
        assert interpreted(text, 16, big_endian=True) < 1 << 16


# The machine


def statuses(target, main, start="li sp, __stack_top"):
    """How a program ends on a clean machine, and on dirty ones."""
    target = isa.load_target(str(QUIRKS / f"{target}.yaml"))
    text = (
        f"_start:\n{start}\nmain:\n{main}\nli r1, 0xff02\nst r0, [r1 + 0]\n.bss\ncell: .space 2\n"
    )
    image = isa.link(target, [isa.assemble(target, text, "test.s")], None, "_start")
    dirty = {DirtyMachine(target, image, seed).run(100) for seed in range(3)}
    return isa.Simulator(target, image).run(100), dirty


@pytest.mark.parametrize(
    "main",
    [
        "mov r0, r5",
        "li r1, cell\nld r0, [r1 + 0]",
        "li r1, 0x8000\nld r0, [r1 + 0]",
        "ldi r0, 0\nst r0, [sp + -2]\nld r0, [sp + -2]",
    ],
)
def test_registers_memory_and_what_lies_beyond_the_stack_are_rubbish(main):
    clean, dirty = statuses("quirk16", main)
    assert clean == 0 and len(dirty) == 3


@pytest.mark.parametrize(
    ("target", "start"),
    [
        ("post_decrement", "li sp, __stack_top - 2"),
        ("upward_stack", "li sp, __stack_top - 4096"),
    ],
)
def test_what_is_on_the_stack_survives_interrupts(target, start):
    pushed = "ldi r0, 42\npush r0\npush r1\npush r1\npop r1\npop r1\npop r0"
    assert statuses(target, pushed, start) == (42, {42})
    stale = "ldi r0, 42\npush r1\npush r0\nmov r2, sp\npop r1\npop r1\nmov sp, r2\npop r0"
    clean, dirty = statuses(target, stale, start)
    assert clean == 42 and len(dirty) == 3


# The command


def test_a_sound_target_passes_and_leaves_no_file(tmp_path):
    out = succeed("fuzz", "-t", "toy16", "--count", 4, "--seed", 6, "-j", 2)
    assert out == "4 tried: 4 right, 0 refused, 0 failed\n"
    assert list(tmp_path.iterdir()) == []


def narrow_stores(node):
    if node.op == ir.STORE and node.bits == 16 and node.args[0].op == ops.ADD:
        node.bits = 8


def test_a_wrong_pass_is_found_and_reduced_to_a_test_that_fails_until_it_is_mended(monkeypatch):
    with monkeypatch.context() as patch:
        plant(patch, narrow_stores)
        found = isaforge("fuzz", "-t", "toy16", "-O0", "-j", 1, "-o", "found.ll")
        assert found.status == 1 and "wrong result: it gave 0x" in found.out, found
        assert isaforge("test", "found.ll").status == 1
    text = Path("found.ll").read_text()
    assert len(text.splitlines()) < 45, text
    assert f"; EXEC: test() == {interpreted(text, 16):#x}\n" in text
    succeed("test", "found.ll")


def crash_on_switches(node):
    if node.op == ir.SWITCH:
        raise KeyError("planted")


def test_an_internal_error_is_reduced_alike_for_any_workers_and_no_file_is_lost(monkeypatch):
    seed = next(n for n in range(100) if "switch" in generate(n, limits(16)).text().split("\n}")[0])
    plant(monkeypatch, crash_on_switches)
    command = ["fuzz", "-t", "toy16", "-O0", "--seed", seed, "--count", 2]
    first, second = isaforge(*command, "-j", 1), isaforge(*command, "-j", 2)
    assert first.status == 1 and "internal error: in function 'test', pass 'planted'" in first.out
    assert second.out == first.out.replace(".ll", "-2.ll")
    text = Path(f"fuzz-{seed}.ll").read_text()
    assert text == Path(f"fuzz-{seed}-2.ll").read_text() and len(text.splitlines()) < 35
    assert isaforge("test", f"fuzz-{seed}.ll").status == 1


def test_a_wrong_rule_that_is_assumed_is_found(tmp_path, monkeypatch):
    """Z3 would refute so plain a rule. Here it gives up, as it does on a hard one."""
    decide = proofs._decide

    def give_up(*arguments):
        status, story = decide(*arguments)
        return (UNDECIDED, "") if status == REFUTED else (status, story)

    monkeypatch.setattr(proofs, "_decide", give_up)
    (tmp_path / "my cpu").mkdir()
    (tmp_path / "tests").mkdir()
    sound = "format: 1\nextends: toy16\n"
    rule = "combines:\n  wrong: {rule: signed(a) >> C1 => a >> C1, assumed: true}\n"
    write(tmp_path, "my cpu/100%s.yaml", sound + rule)
    found = isaforge("fuzz", "-t", "my cpu/100%s.yaml", "-O2", "-j", 1, "-o", "tests/found.ll")
    assert found.status == 1 and "wrong result" in found.out, found
    text = (tmp_path / "tests/found.ll").read_text()
    assert len(text.splitlines()) < 35, text
    failed = isaforge("test", "tests")
    assert failed.status == 1 and "'test' returned" in failed.out
    shutil.copy(oracles.ROOT / "yaml_targets" / "toy16.yaml", tmp_path / "my cpu/100%s.yaml")
    succeed("test", "tests")


def test_a_refusal_is_told_apart_from_wrong_code(tmp_path):
    small = "format: 1\nextends: toy16\nmemory: {size: 128, stack: 64}\n"
    outcome = isaforge("fuzz", "-t", write(tmp_path, "small.yaml", small), "-O0", "--count", 1)
    assert outcome.status == 1 and outcome.out.startswith("seed 0 at -O0: refused: "), outcome
    assert outcome.out.endswith("1 tried: 0 right, 1 refused, 0 failed\n")
    assert list(tmp_path.glob("*.ll")) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("define i16 @f() { ret i16 0 }", "has no 'main'"),
        ("define i16 @main(i16 %n) { ret i16 %n }", "must take no arguments"),
        ("define void @main() { ret void }", "return an integer"),
        ("define i16 @main() { unreachable }", "interpreter stopped"),
    ],
)
def test_a_given_program_without_a_meaning_is_an_error(tmp_path, text, said):
    outcome = isaforge("fuzz", "-t", "toy16", write(tmp_path, "given.ll", text))
    assert outcome.status == 1 and said in outcome.err
