"""The contract of the command line: exit statuses, whole outputs, and the same bytes every time."""

import inspect
import os
import subprocess
import sys

import pytest

import backend.driver.passes
import isa.expr.ops
from backend.cli.main import VERSION
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT

ONE = "define i32 @f(i32 %a) {\n  %b = add i32 %a, 1\n  ret i32 %b\n}\n"


def process(*args, **environment):
    command = [sys.executable, "-m", "backend", *map(str, args)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_version_names_the_build():
    compiled = not inspect.isfunction(isa.expr.ops.mask)
    build = "compiled with mypyc" if compiled else "plain Python"
    assert succeed("--version") == process("--version") == f"isaforge {VERSION} ({build})\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["compil"], "did you mean 'compile'?"),
        (["compile", "x.c"], "-t"),
        (["compile", "-t", "toy", "x.c", "--disable", "hoits"], "did you mean 'hoist'?"),
        (["compile", "-t", "toy", "x.c", "--disable", "regalloc"], "is not one of"),
        (["compile", "-t", "toy", "x.c", "--set", "combine.order=up"], "topological or lifo"),
        (["run", "-t", "toy", "x.c", "--arg", "1"], "--arg needs --call"),
    ],
)
def test_usage_errors_exit_2(args, message):
    outcome = isaforge(*args)
    assert outcome.status == 2 and message in outcome.err


def test_errors_in_every_function_are_reported_and_the_output_is_kept(tmp_path):
    bad = ONE.replace("add", "adz") + ONE.replace("@f", "@g").replace("%a, 1", "%c, 1")
    output = write(tmp_path, "out.s", "precious")
    outcome = isaforge("compile", "-t", "toy", write(tmp_path, "f.ll", bad), "-o", output)
    assert outcome.status == 1 and "f.ll:2:" in outcome.err and "f.ll:6:" in outcome.err
    assert output.read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_clang_errors_are_located(tmp_path):
    outcome = isaforge(
        "compile", "-t", "toy", write(tmp_path, "f.c", "int f(void) {\n return x; }")
    )
    assert outcome.status == 1 and "f.c:2:9: error: use of undeclared identifier" in outcome.err


def test_what_we_refuse_in_c_is_shown_at_its_line_of_c(tmp_path):
    source = write(tmp_path, "f.c", "int a;\n\n_Thread_local int b;\nint f(void) { return b; }\n")
    outcome = isaforge("compile", "-t", "toy", source)
    assert outcome.status == 1 and outcome.err.startswith(f"{source}:3:1: error: ")
    assert "thread" in outcome.err and "_Thread_local int b;" in outcome.err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int main(void) { return *(volatile int *)4; }", "main"),
        ("int main(void) { for (;;); }", "limit of 1000 steps"),
        ("int missing(void); int main(void) { return missing(); }", "'missing'"),
        ("int f(void) { return 1; }", "no 'main'"),
    ],
)
def test_run_exits_125_on_a_fault_or_a_failure(source, message, tmp_path):
    outcome = isaforge("run", "-t", "toy", write(tmp_path, "f.c", source), "--max-steps", 1000)
    assert outcome.status == 125 and message in outcome.err


def test_an_elf_file_runs_and_can_be_called(tmp_path):
    source = "int twice(int x) { return 2 * x; } int main(void) { return 9; }"
    succeed("build", "-t", "toy", write(tmp_path, "f.c", source), "-o", tmp_path / "f")
    assert isaforge("run", "-t", "toy", tmp_path / "f").status == 9
    assert (
        succeed("run", "-t", "toy", tmp_path / "f", "--call", "twice", "--arg", "-1")
        == "4294967294\n"
    )


def test_an_internal_error_names_the_function_and_the_pass(tmp_path, monkeypatch):
    monkeypatch.delenv("ISAFORGE_TRACEBACK", raising=False)
    rows = backend.driver.passes.PASSES
    broken = [row._replace(run=lambda *_: [][0]) if row.name == "hoist" else row for row in rows]
    monkeypatch.setattr(backend.driver.passes, "PASSES", broken)
    outcome = isaforge("compile", "-t", "toy", write(tmp_path, "f.ll", ONE))
    assert "function 'f', pass 'hoist'" in outcome.err and "bug in isaforge" in outcome.err
    assert outcome.status != 0 and "Traceback (" not in outcome.err


def test_output_is_the_same_whatever_the_workers_the_hash_seed_or_the_cache(tmp_path):
    programs = sorted((ROOT / "benchmarks" / "programs").glob("*.c"))[:5]
    renames = ["main", "checksum", "seed", "next_random"]
    source = "".join(
        "".join(f"#undef {name}\n#define {name} {name}{number}\n" for name in renames)
        + f'#undef EXPECTED\n#include "{path}"\n'
        for number, path in enumerate(programs)
    )
    command = ["compile", "-t", "toy", write(tmp_path, "all.c", source)]
    cache = tmp_path / "cache"
    cold = process(*command, "-j1", ISAFORGE_CACHE=str(cache), PYTHONHASHSEED="1")
    assert process(*command, "-j3", ISAFORGE_CACHE=str(cache), PYTHONHASHSEED="2") == cold
    entries = [path for path in cache.rglob("*") if path.is_file()]
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-7])
    assert process(*command, ISAFORGE_CACHE=str(cache), PYTHONHASHSEED="3") == cold
    assert process(*command, ISAFORGE_CACHE=str(tmp_path / "all.c" / "cache")) == cold


def test_an_edit_to_the_target_is_seen_at_once(tmp_path):
    base = write(tmp_path, "base.yaml", "format: 1\nextends: rv32im\n")
    target = write(tmp_path, "mine.yaml", "format: 1\nextends: base.yaml\n")
    source = write(tmp_path, "f.c", "int f(int a, int b) { return a * b; }")
    assert "\tmul " in succeed("compile", "-t", target, source)
    base.write_text("format: 1\nextends: rv32im\nremove: [mul]\n")
    assert "__mulsi3" in succeed("compile", "-t", target, source)


def test_a_warm_compile_imports_nothing_heavy(tmp_path):
    source = write(tmp_path, "f.ll", ONE)
    process("compile", "-t", "rv32im", source)
    script = (
        "import sys; from backend.cli.main import main; main(sys.argv[1:]);"
        "print(sorted({'yaml', 'pydantic', 'z3', 'ast', 'subprocess'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, "compile", "-t", "rv32im", source]
    assert subprocess.run(command, capture_output=True, text=True).stdout.endswith("[]\n")


@pytest.mark.parametrize("name", ["isa.py", "backend/__init__.py", "argparse.py"])
def test_pythonpath_does_not_hide_the_command_s_own_modules(tmp_path, name):
    (tmp_path / "backend").mkdir()
    write(tmp_path, name, "raise SystemExit('this is the project of the user')")
    script = "import isaforge_main; isaforge_main.main()"
    paths = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    done = subprocess.run(
        [sys.executable, "-c", script, "--version"],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("isaforge 0."), done.stderr
