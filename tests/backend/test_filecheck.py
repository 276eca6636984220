"""Our matcher gives the verdicts of LLVM's FileCheck."""

import subprocess
from random import Random

import pytest

from backend.golden.filecheck import Options, match, read_checks
from isa.source import InputError, Location
from tests.oracles import tool

WORDS = ["add", "sub r1", "r1,  r2", "f:", "g:", "r2"]
PATTERNS = ["{{^}}add", "r{{[0-9]}}{{$}}", "{{[^x]+}}", "{{add|f:}}", "{{[[:digit:]]}},"]
VARIABLES = ["[[R:r[0-9]]]", "[[R]]", "[[R:r.]], [[R]]"]
KINDS = ["", "", "-NEXT", "-NOT", "-DAG", "-DAG", "-SAME", "-LABEL", "-COUNT-2", "-EMPTY"]
FLAGS = {
    "--match-full-lines": {"full_lines": True},
    "--strict-whitespace": {"strict_whitespace": True},
    "--implicit-check-not=g:": {"forbidden": ["g:"]},
}


def holds(text, output, **options):
    checks = read_checks(text.split("\n"), "t", ["CHECK"])
    return not match(checks, output, Options(["CHECK"], **options), Location())


def random_case(rng):
    lines = [" ".join(rng.choices(WORDS, k=rng.randint(0, 3))) for _ in range(7)]
    output = "".join(rng.choice(["", "", " \t"]) + line + "\n" for line in lines)
    text = ""
    for kind in rng.choices(KINDS, k=rng.randint(1, 4)):
        pattern = rng.choice(WORDS * 2 + PATTERNS + VARIABLES)
        text += f"; CHECK{kind}: {pattern * (kind != '-EMPTY')}\n"
    return text, output, rng.choice([*FLAGS, *[""] * 9])


def disagreements(seed, count, folder):
    rng, found, passes = Random(seed), [], 0
    for _ in range(count):
        text, output, flag = random_case(rng)
        (folder / "checks").write_text(text)
        command = [tool("FileCheck-19"), folder / "checks", *flag.split()]
        theirs = not subprocess.run(command, input=output.encode(), capture_output=True).returncode
        try:
            ours = holds(text, output, **FLAGS.get(flag, {}))
        except InputError:
            ours = False
        passes += theirs
        if ours != theirs:
            found.append((text, output, flag, theirs))
    assert count / 10 < passes < count * 9 / 10
    return found


def test_random_checks_get_llvms_verdict(tmp_path):
    assert disagreements(1, 150, tmp_path) == []


def test_comments_literals_and_line_numbers():
    text = "COM: CHECK: no\nCHECK{LITERAL}: [[a]]\nCHECK-SAME: [[@LINE+1]] [[#@LINE]]\nXCHECK: no"
    assert holds(text, "[[a]] 4 3\n")
    assert not holds(text, "[[a]] 4 4\n")


@pytest.mark.parametrize("text", ["CHECK-NXT: a", "CHECK: [[#N+1]]", "CHECK: {{(}}", "CHECK: {{a"])
def test_what_cannot_be_checked_is_refused(text):
    with pytest.raises(InputError):
        holds(text, "a\n")
