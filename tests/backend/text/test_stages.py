"""Every stage prints and reads back without loss."""

import random
import re
from pathlib import Path

import pytest

from backend.driver import passes
from backend.driver.compiler import Compiler, Options
from backend.driver.partial import PartialRun
from backend.driver.passes import PASSES, pass_names
from isa.description.targets import load_target
from tests.backend.text.test_machine_ir import SOURCE
from tests.commands import call, isaforge, succeed, write

ROOT = Path(__file__).resolve().parents[3]


def lines(assembly):
    return [line.split() for line in assembly.split("\n") if line]


def through_text(compiler, source, folder):
    """The assembly, if each pass gets the text that the one before it printed."""
    text, name = PartialRun(compiler, []).on_file(str(source)), "read"
    for row in PASSES:
        path = folder / (f"{name}.ir" if "\n  function (" in text else f"{name}.mir")
        path.write_text(text, encoding="utf-8")
        text, name = PartialRun(compiler, [], row.name).on_file(str(path)), row.name
    (folder / "last.mir").write_text(text, encoding="utf-8")
    return compiler.compile(str(folder / "last.mir"))


@pytest.mark.parametrize(
    ("target", "level", "source"),
    [
        ("rv32im", "2", "benchmarks/programs/bytecode_vm.c"),
        ("rv32im", "0", "benchmarks/programs/crc32.c"),
        ("rv32im", "2", "tests/c/symbols.c"),
        ("arm", "s", "benchmarks/programs/quicksort.c"),
        ("toy16", "2", "benchmarks/programs/queens.c"),
        ("hexagon", "2", "benchmarks/programs/dijkstra.c"),
        ("gcn", "2", "tests/golden/gcn/memory.ll"),
        ("gcn", "2", "tests/golden/gcn/units.ll"),
    ],
)
def test_going_through_text_after_every_pass_gives_the_same_code(target, level, source, tmp_path):
    compiler = Compiler(load_target(target), Options(level=level, verify=True))
    wanted = compiler.compile(str(ROOT / source))
    assert lines(through_text(compiler, ROOT / source, tmp_path)) == lines(wanted)


@pytest.mark.parametrize("name", pass_names())
def test_each_pass_has_goldens_that_fail_if_it_does_nothing(name, monkeypatch):
    """They are under tests/golden/NAME, and one at least runs that pass alone."""
    goldens = [
        path
        for path in sorted((ROOT / "tests" / "golden" / name).glob("*.*"))
        if f"--passes {name} " in path.read_text(encoding="utf-8")
    ]
    assert goldens, f"add a golden test of `opt --passes {name}` under tests/golden/{name}"
    idle = [row._replace(run=lambda *_: None) if row.name == name else row for row in PASSES]
    monkeypatch.setattr(passes, "PASSES", idle)
    for path in goldens:
        assert isaforge("test", "-j", "1", path).status == 1, path


GENERIC = "f:\n  function (32) -> (32)\n  x:32 = arg index 0\n  y:32 = add x, 1\n  return y\n"
LOWERED = GENERIC.replace("(32)\n", "(32), stage lowered, registers (a0) -> (a0)\n")
VIRTUAL = "f:\n li %x, 1\n add a0, a0, %x\n ret\n"


@pytest.mark.parametrize(
    ("name", "text", "names", "status", "message"),
    [
        ("f.ir", GENERIC, "select", 1, "'f' needs 'lower' before 'select' can run"),
        ("f.ir", GENERIC, "frame", 1, "needs 'lower,select,regalloc' before 'frame'"),
        ("f.ir", LOWERED, "merge", 0, "warning: 'merge' skips 'f': it is at stage 'lowered'"),
        ("f.ir", GENERIC, "read", 2, "'read' is not a pass: every input is read"),
        ("f.mir", VIRTUAL, "regalloc,relax", 1, "needs 'frame,layout' before 'relax'"),
        ("f.mir", VIRTUAL, "regalloc,cse", 0, "it is at stage 'allocated', and 'cse' takes 'ssa'"),
        ("f.mir", VIRTUAL.replace("ret", "li %x, 2\n ret"), "sink", 0, "at stage 'virtual'"),
    ],
)
def test_a_pass_at_the_wrong_stage_says_why(name, text, names, status, message, tmp_path):
    outcome = isaforge("opt", "-t", "rv32im", "--passes", names, write(tmp_path, name, text))
    assert outcome.status == status and message in outcome.err


def test_a_required_pass_that_was_left_out_still_runs(tmp_path):
    text = "f:\n .stage framed, frame\n s_setpc_b64 s[30:31]\n"
    printed = succeed("opt", "-t", "gcn", "--passes", "layout", write(tmp_path, "f.mir", text))
    assert "s_waitcnt" not in printed
    assert "s_waitcnt" in succeed("compile", "-t", "gcn", write(tmp_path, "g.mir", printed))


def test_machine_ir_without_marks_is_printed_without(tmp_path):
    path = write(tmp_path, "f.mir", VIRTUAL)
    printed = succeed("opt", "-t", "rv32im", "--passes", "fold,regalloc,frame,relax", path)
    assert lines(printed) == lines("f:\naddi a0, a0, 1\nret")


def test_a_file_as_an_editor_saves_it_reads_the_same(tmp_path):
    saved = "\ufeff; a remark\n\n" + GENERIC.replace("  ", "\t").replace("\n", " ; why\r\n")
    assert call("rv32im", write(tmp_path, "F.IR", saved), "f", 4) == 5


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.ir", GENERIC.replace("add x", "ad x"), "4:10: error: expected an operation"),
        ("f.ir", GENERIC.replace("add x", "add z"), "4:14: error: expected a value"),
        ("f.ir", GENERIC.replace("add x", "add y"), "4:3: error: a value is used here before"),
        ("f.ir", GENERIC.replace("y:32", "y:16"), "4:3: error: 'add' is wrong: the widths"),
        ("f.ir", GENERIC.replace("x, 1", "x, 0x100000000"), "does not fit in 32 bits"),
        ("f.ir", GENERIC.replace("return y", "return"), "does not agree with the signature"),
        ("f.ir", GENERIC.replace("return y", "jump .L9"), "expected a label of this function"),
        ("f.ir", GENERIC.replace("  return y\n", ""), "must end with a terminator"),
        ("f.ir", GENERIC * 2, "6:1: error: 'f' is defined twice"),
        ("f.ir", "f:\n", "nothing says what 'f' is"),
        ("f.ir", LOWERED.replace("(a0) ->", "() ->"), "each value needs a register"),
        ("f.ir", LOWERED.replace("  return", "  z:8 = trunc y\n  return"), "no register has this"),
        ("f.ir", LOWERED.replace("lowered", "lowered, after merge"), "no pass 'merge' that leaves"),
        ("f.mir", "f:\n .stage ssa\n li %x, 1\n li %x, 2\n", "4:1: error: %x is defined twice"),
        ("f.mir", "f:\n .stage allocated\n li %x, 1\n", "a virtual register is left at stage"),
        ("f.mir", "f:\n .stage framed\n COPY a0, a1\n", "COPY is left after the frame"),
        ("f.mir", "f:\n .stage framed, exits\n ret\n", "no pass 'exits' that leaves"),
        ("f.mir", "f:\n .stage laid_out\n.L0:\n .block to(.L0)\n", "not into the next one"),
        ("f.mir", "f:\n .slot 0, local, 4, 4\n sw a1, %stack.0(a0)\n", "from the stack pointer"),
        ("f.mir", "f:\n .stage done\n", "2:2: error: expected `.stage ssa|virtual|"),
        ("f.mir", "f:\n.L0:\n .block\n", "needs a `.stage` above it"),
    ],
)
def test_mistakes_are_located(name, text, message, tmp_path):
    outcome = isaforge("compile", "-t", "rv32im", write(tmp_path, name, text))
    assert outcome.status == 1 and f"{name}:" in outcome.err and message in outcome.err


@pytest.mark.parametrize("last", ["merge", "lower", "select", "layout"])
def test_mutated_text_compiles_or_gets_a_located_error(last, tmp_path):
    rng, statuses = random.Random(1), set()
    text = succeed("opt", "-t", "rv32im", "--until", last, write(tmp_path, "f.c", SOURCE))
    name, words = ("f.mir" if "\t" in text else "f.ir"), re.findall(r"\s+|[\w.%]+|.", text)
    for _ in range(60):
        changed, at = words.copy(), rng.randrange(len(words))
        alike = [word for word in words if word[0] == words[at][0] or rng.random() < 0.05]
        changed[at : at + rng.choice([0, 1, 1, 1, 8])] = rng.sample(alike, rng.choice([0, 1, 1]))
        outcome = isaforge("compile", "-t", "rv32im", write(tmp_path, name, "".join(changed)))
        assert outcome.status == 0 or re.search(r":\d+:\d+: error: ", outcome.err), outcome.err
        statuses.add(outcome.status)
    assert statuses == {0, 1}
