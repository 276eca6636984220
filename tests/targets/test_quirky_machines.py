"""The generated machines, and those in `quirks/`, are valid descriptions, and run C."""

import re
from pathlib import Path

import pytest

from backend.tools.check.abi import check_abi
from backend.tools.check.encodings import check_fields, check_overlaps
from backend.tools.check.meanings import check_meanings
from backend.tools.check.report import Report
from backend.tools.check.round_trip import check_round_trips
from isa.description.targets import load_target
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT, tool
from tests.targets.quirky_machines import QUIRKS, machine

KEPT = sorted((Path(__file__).parent / "quirks").glob("*.yaml"))
FRAMES = Path(__file__).parent / "programs" / "frames.c"
SMALL = sorted((ROOT / "benchmarks" / "small_programs").glob("*.c"))
LEVELS = ["-O2", "-O0", "-Os", "-O2", "-O1"]


def description_errors(path, round_trips=True):
    report = Report(load_target(str(path)))
    for check in (check_fields, check_overlaps, check_meanings, check_abi):
        check(report)
    if round_trips:
        check_round_trips(report)
    return [str(finding) for finding in report.findings() if finding.severity == "error"]


def covering_machines():
    """The first random machines that between them have every quirk at each word size."""
    seen = set()
    for one in map(machine, range(1000)):
        pairs = {(name, one.word) for name in one.quirks}
        if pairs - seen:
            seen |= pairs
            yield one


def test_every_quirk_is_drawn_and_gives_a_valid_description(tmp_path):
    machines = list(covering_machines())
    assert {name for one in machines for name in one.quirks} == set(QUIRKS)
    assert len({(one.word, one.endian) for one in machines}) == 4
    for number, one in enumerate(machines):
        path = write(tmp_path, f"m{number}.yaml", one.text())
        assert description_errors(path, round_trips=number % 8 == 0) == [], one


def test_every_mix_has_enough_opcodes():
    assert len({machine(seed).text() for seed in range(1000)}) > 800


def test_every_quirk_changes_the_machine():
    def body(quirks):
        return machine(0, quirks, word=32).text().partition("\n")[2]

    assert len({body([]), *[body([name]) for name in QUIRKS]}) == len(QUIRKS) + 1


def test_a_machine_can_be_narrowed_by_naming_its_quirks():
    whole = next(one for one in map(machine, range(100)) if len(one.quirks) > 2)
    assert machine(7, whole.quirks[::-1], whole.word, whole.endian).text() == whole.text()
    assert machine(7, whole.quirks[:1], whole.word).quirks == whole.quirks[:1]


@pytest.mark.parametrize(
    ("quirks", "reason"),
    [
        (["low_hihg"], "no quirk 'low_hihg'"),
        (["low_high", "literal_loads"], "do not go together"),
        (["carry_flag", "compare_and_skip"], "do not go together"),
        (["many_registers"], "needs a word of 32 bits"),
    ],
)
def test_an_impossible_list_of_quirks_is_refused(quirks, reason):
    with pytest.raises(ValueError, match=reason):
        machine(0, quirks, word=16)


def test_the_plain_machine_runs_random_programs(tmp_path):
    path = write(tmp_path, "plain.yaml", machine(0, [], 32, "big").text())
    assert "2 right" in succeed("fuzz", "-t", path, "--count", 2, "-O2", "-j", 1)


@pytest.mark.parametrize("number", range(len(KEPT)), ids=[path.stem for path in KEPT])
def test_a_kept_machine_is_ready_and_runs_c(number):
    tool("clang-19")
    path, level = KEPT[number], LEVELS[number % len(LEVELS)]
    assert re.search("^C +ready", isaforge("check", "-t", path).out, re.MULTILINE)
    for program in (FRAMES, SMALL[number % len(SMALL)]):
        succeed("run", "-t", path, program, level, "--verify", "--max-steps", 10**8)


@pytest.mark.parametrize("seed", [*range(11), 329])
def test_a_random_machine_runs_random_programs(seed, tmp_path):
    tool("clang-19")
    path = write(tmp_path, "m.yaml", machine(seed).text())
    assert "3 right" in succeed("fuzz", "-t", path, "--count", 3, "--seed", seed, "-j", 1)
