"""Our matcher gives the verdicts of LLVM's FileCheck."""

import re
import subprocess
from random import Random

import pytest

from backend.tools.golden import regex
from backend.tools.golden.directives import read_checks
from backend.tools.golden.filecheck import Options, match
from isa.source import InputError, Location
from tests.oracles import tool

WORDS = ["add", "sub r1", "r1,  r2", "f:", "g:", "r2", "r12", "é", "[r1]"]
PATTERNS = ["{{^}}add", "r{{[0-9]}}{{$}}", "{{[^x]+}}", "{{add|f:}}", "{{[[:digit:]]}},", "{{.*}}"]
PATTERNS += ["{{r1|r12}}", "{{[[:space:]]+}}r", "r1{{[[:>:]]}}", "{{^..$}}", "{{ *}}"]
VARIABLES = ["[[R:r[0-9]]]", "[[R]]", "[[R:r.]], [[R]]", "[[R:r1|r12]]", "[[[R:r.]]]", "[[R:]]"]
KINDS = ["", "", "-NEXT", "-NOT", "-DAG", "-DAG", "-SAME", "-LABEL", "-COUNT-2", "-EMPTY"]
RARE_KINDS = ["{LITERAL}", "-NOT{ LITERAL }", "_NEXT", "-DAG-NOT", "-COUNT-0", "-COUNT-01"]
HEADS = ["; "] * 12 + ["", "x ", "X", "-", "; COM: ", "; RUN: ", "é"]
FLAGS = {
    "--match-full-lines": {"full_lines": True},
    "--strict-whitespace": {"strict_whitespace": True},
    "--implicit-check-not=g:": {"forbidden": ["g:"]},
    "--allow-empty": {"allow_empty": True},
}
ATOMS = [*"aaabbb. ", "ab", "[ab]", "[^a]", "[]a-b-]", "[[:alpha:]]", "[[:space:]]", r"\b", "()"]
ATOMS += ["(a{0}b)"]
ASSERTIONS = ["^", "$", "[[:<:]]", "[[:>:]]"]
REPEATS = [""] * 6 + ["*", "+", "?", "*", "{2}", "{0,2}", "{1,3}", "{2,}"]


def holds(text, output, **options):
    checks = read_checks(text.split("\n"), "t", ["CHECK"])
    return not match(checks, output, Options(["CHECK"], **options), Location()).failures


def ours(text, output, flags=()):
    try:
        return holds(text, output, **{k: v for flag in flags for k, v in FLAGS[flag].items()})
    except InputError:
        return False


def filecheck(folder, text, output, flags=()):
    (folder / "checks").write_text(text, encoding="utf-8")
    command = [tool("FileCheck-19"), folder / "checks", *flags]
    return subprocess.run(command, input=output.encode(), capture_output=True)


def random_case(rng):
    lines = [" ".join(rng.choices(WORDS, k=rng.randint(0, 4))) for _ in range(9)]
    ends = ["\n"] * 12 + [" \n", "\r\n", "\r"]
    output = "".join(rng.choice(["", "", " \t"]) + line + rng.choice(ends) for line in lines)
    text = ""
    for kind in rng.choices(KINDS * 4 + RARE_KINDS, k=rng.randint(1, 4)):
        pattern = rng.choice(WORDS * 2 + PATTERNS + VARIABLES) * (kind != "-EMPTY")
        text += f"{rng.choice(HEADS)}CHECK{kind}:{rng.choice([' ', ''])}{pattern}\n"
    return text, output, [flag for flag in FLAGS if rng.random() < 0.12]


def test_random_checks_get_llvms_verdict(tmp_path, seed=1, count=400):
    rng, passes = Random(seed), 0
    for _ in range(count):
        case = random_case(rng)
        theirs = not filecheck(tmp_path, *case).returncode
        assert ours(*case) == theirs, case
        passes += theirs
    assert count / 10 < passes < count * 9 / 10


def random_expression(rng, depth=0):
    def atom():
        if depth < 2 and rng.random() < 0.25:
            return f"({random_expression(rng, depth + 1)})"
        return rng.choice(ATOMS)

    def branch():
        return "".join(atom() + rng.choice(REPEATS) for _ in range(rng.randint(1, 2)))

    return "|".join(branch() for _ in range(rng.choice([1, 1, 2, 3])))


def test_variables_capture_what_they_do_in_llvm(tmp_path, seed=1, count=300):
    """The last check fails, and FileCheck then tells the values that it used."""
    rng, matched = Random(seed), 0
    for _ in range(count):
        first, second, third = (random_expression(rng) for _ in range(3))
        anchor = rng.choice(["", "", "{{" + rng.choice(ASSERTIONS) + "}}"])
        parts = [f"[[A:{first}]]", f"{{{{({second})}}}}", f"[[B:{third}]]"]
        parts = [it.replace("[]a-b-]", "[-a-b]") if it[0] == "[" else it for it in parts]
        parts += ["[[A]]"] * (rng.random() < 0.2)
        parts.insert(rng.randint(0, 3), anchor)
        # FileCheck misses the leftmost match of `(b*|a)c` in `ac`. A first letter avoids that bug.
        text = f"CHECK: {rng.choice('ab')}{''.join(parts)}\n"
        output = "".join(rng.choices("aaaabbb \n", k=14)) + "\n"
        done = filecheck(tmp_path, text + "CHECK: =[[A]]=[[B]]=\n", output)
        if done.returncode < 0:  # some back-references overflow its stack
            continue
        said = done.stderr.decode()
        values = dict(re.findall(r'with "([AB])" equal to "(.*)"', said))
        assert ours(text, output) == ("checks:1:" not in said), (text, output)
        if "checks:1:" not in said:
            matched += 1
            shown = "={A}={B}=".format(**values).replace("\\n", "\n")
            text += "CHECK: =[[A]]=[[B]]=\n"
            theirs = not filecheck(tmp_path, text, output + shown).returncode
            assert ours(text, output + shown) == theirs, (text, output, shown)
    assert matched > count / 3


def test_random_expressions_are_faulty_where_llvm_says_so(tmp_path, seed=1, count=300):
    rng, faulty = Random(seed), 0
    tokens = [*"aab()[]]^$|*+?-.\\,", "{1", "{2,1}", "{1}", "[:digit:]", "[.a.]", "[=a=]", "[a"]
    for _ in range(count):
        text = "CHECK: {{" + "".join(rng.choices(tokens, k=rng.randint(1, 5))) + "c?}}\n"
        output = "".join(rng.choices("ab]-^.,\\1", k=12))
        theirs = filecheck(tmp_path, text, output).returncode
        try:
            status = int(not holds(text, output))
        except InputError:
            status = 2
        assert status == theirs, (text, output)
        faulty += theirs == 2
    assert count / 10 < faulty < count * 9 / 10


def test_comments_literals_and_line_numbers():
    text = "COM: CHECK: no\nCHECK{LITERAL}: [[a]]\nCHECK-SAME: [[@LINE+1]] [[#@LINE]]\nXCHECK: no"
    assert holds(text, "[[a]] 4 3\n")
    assert not holds(text, "[[a]] 4 4\n")


def test_a_count_may_end_an_expression():
    assert holds("CHECK: <{{a{2}}}>", "<aa>") and not holds("CHECK: <{{a{2}}}>", "<aaa>")


@pytest.mark.parametrize("pattern", ["{{([a-z]+ *)+}}", "{{(a|aa)+(a*)*}}", "[[X:(a+)+]] [[X]]"])
def test_nested_repetition_visits_each_state_once(pattern, monkeypatch):
    monkeypatch.setattr(regex, "MAX_STATES", 30_000)
    assert not holds(f"CHECK: {pattern}, zero", "a" * 80 + "!, zero\n")


def test_a_search_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(regex, "MAX_STATES", 30_000)
    assert not holds("CHECK: {{.*[b]}}", ("a" * 80 + "\n") * 200)
    with pytest.raises(InputError, match="too costly"):
        holds("CHECK: [[A:a*]][[B:a*]][[C:a*]][[A]][[B]][[C]]{{[b]}}", "a" * 80)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CHECK_NEXT: a", "did you mean 'CHECK-NEXT'"),
        ("CHECK-NEXT-NOT: a", "cannot be combined"),
        ("CHECK-COUNT: a", "CHECK-COUNT-n"),
        ("CHECK: [[#N+1]]", "numeric expression"),
        ("CHECK: {{(}}", "faulty"),
        ("CHECK: {{a.*?}}", "follows nothing that can repeat"),
        ("CHECK: {{(a)\\1}}", "back-reference"),
        ("CHECK: {{[[:word:]]}}", "no class"),
        ("CHECK: {{[[.space.]]}}", "collating element"),
        ("CHECK: {{((a{255}){255}){255} }}", "too large"),
        ("CHECK: {{" + "(" * 999 + "}}", "deep"),
        ("CHECK: {{a", "never closed"),
        ("CHECK: b\nCHECK: {{*}}", "follows nothing"),
    ],
)
def test_what_cannot_be_checked_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        holds(text, "a\n")
