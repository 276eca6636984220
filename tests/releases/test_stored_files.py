"""Target files, golden tests and machine IR that were written for the release open whole."""

import re
from pathlib import Path

import pytest

from backend.cli.main import main
from backend.tools.golden.runner import run_test
from isa import load_target
from tests.commands import call, succeed, write
from tests.releases.archive import SHIPPED, names, text

CPUS = names("yaml_targets/*.yaml", "examples/*.yaml", "tests/targets/machines/*.yaml")
CPUS.remove("yaml_targets/gcn.yaml")
GOLDENS = [name for name in names("tests/golden/*") if "/Inputs/" not in name]
GOLDENS.remove("tests/golden/gcn/refusals.ll")  # it records the refusal of what now compiles
# The functions that now compile to other code than was recorded. Their EXEC lines still count.
RENEWED = {
    "tests/golden/loops/reduce.ll": {"neighbours"},  # an address that may wrap stays an index
    "tests/golden/gcn/memory.ll": {"sum", "round_trip", "total"},  # waits name only their counter
}
PRINTED_FOR = sorted({Path(name).parent.name for name in names("printed/*.mir")})


@pytest.mark.parametrize("name", CPUS)
def test_a_target_file_runs_c(name, release, f_of_40):
    assert call(release / name, release / "printed/program.c", "f", 40) == f_of_40


def test_the_target_file_of_a_machine_with_lanes_compiles_as_today_s_does(release):
    source = release / "tests/golden/gcn/units.ll"
    old = succeed("compile", "-t", release / "yaml_targets/gcn.yaml", source, "--verify")
    assert "v_add" in old and old == succeed("compile", "-t", "gcn", source)


def test_a_project_made_by_new_works(tmp_path):
    (tmp_path / "tests").mkdir()
    for name in names("backend/templates/*"):
        path = name.removeprefix("backend/templates/").replace("NAME", "mine")
        write(tmp_path, path, text(name).replace("NAME", "mine"))
    succeed("check", "-t", tmp_path / "mine.yaml")
    assert succeed("run", "-t", tmp_path / "mine.yaml", tmp_path / "hello.c").startswith("Hello")
    succeed("test", "-j1", tmp_path / "tests")


def test_the_whole_target_files_of_the_manual_load(tmp_path):
    pages = "".join(map(text, names("README.md", "docs/target-file.md")))
    files = re.findall(r"```yaml\n(format: 1\n.*?)```", pages, re.S)
    assert len(files) == 7
    for number, file in enumerate(files):
        assert load_target(str(write(tmp_path, f"{number}.yaml", file))).instructions


@pytest.mark.parametrize("name", GOLDENS)
def test_a_golden_test_passes(name, release):
    result = run_test(str(release / name), main)
    assert not result.failures
    assert {change.function for change in result.changes} == RENEWED.get(name, set())


def printed(target):
    """Each different text, with the passes that the release ran after it."""
    files = names(f"printed/{target}/*.mir")
    passes = [Path(name).stem.partition("-")[2] for name in files]
    seen = set()
    for number, name in enumerate(files):
        code = re.sub(r".* after \w+\n", "", text(name))
        if code not in seen:
            seen.add(code)
            yield name, passes[number + 1 :]
    assert len(seen) >= 3


@pytest.mark.parametrize("target", [name for name in PRINTED_FOR if name != "gcn"])
def test_machine_ir_from_after_each_pass_runs(target, release, f_of_40, tmp_path):
    for name, later in printed(target):
        assert call(target, release / name, "f", 40) & 0xFFFF == f_of_40, name
        output = tmp_path / "finished.mir"
        passes = ["--passes", ",".join(later)] if later else []
        succeed("opt", "-t", target, "--verify", *passes, release / name, "-o", output)
        assert call(target, output, "f", 40) & 0xFFFF == f_of_40, name


def test_machine_ir_of_a_machine_with_lanes_compiles_to_the_recorded_code(release):
    files = names("printed/gcn/*.mir")
    wanted = re.findall(r"^\t([svg]\w+)", text(files[-1]), re.M)
    assert "s_waitcnt" in wanted
    for name in files:
        code = succeed("compile", "-t", "gcn", "--verify", release / name)
        assert re.findall(r"^\t([svg]\w+)", code, re.M) == wanted, name


def test_every_shipped_target_is_still_shipped():
    assert set(SHIPPED) <= {line.split()[0] for line in succeed("targets").splitlines()}
