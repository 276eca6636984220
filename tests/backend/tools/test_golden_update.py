"""`--update` keeps what people wrote, and leaves a passing test or the file as it was.

The commands are small stand-ins, so that hundreds of edits can be tried.
"""

import itertools
import re
from pathlib import Path
from random import Random

import pytest

from backend.tools.golden.runner import run_test
from tests.oracles import call

NAMES = ["f", "gf", "g", "main", "x.y", "h"]
INSTRUCTIONS = ["add r1", "add r12", "ret", "ld [[r1]]", "{{a}}", "a\\", "é", ".L1:", "LINE", "CPU"]
INSTRUCTIONS += ["# RUN: isaforge x", "EXEC: f(1) == 2", "CHECK-NOT: ret", "*/"]
PREFIXES = [
    {"a": "CHECK"},
    {"a": "A", "b": "B"},
    {"a": "CHECK,A", "b": "CHECK,B"},
    {"a": "CHECK,AB,A", "b": "CHECK,AB,B", "c": "CHECK,C"},
]


def assembly(path, cpu):
    """Each `define @NAME 1 2` becomes a function with those of the INSTRUCTIONS."""
    text = "\t.text\n"
    for number, line in enumerate(Path(path).read_text(encoding="utf-8-sig").split("\n"), 1):
        if line.startswith("define"):
            name, *body = line.removeprefix("define @").split()
            code = "".join(f"\t{INSTRUCTIONS[int(it)]}\n" for it in body)
            code = code.replace("LINE", f"li {number}").replace("CPU", f"on {cpu == 'a'}")
            text += f"\t.globl {name}\n{name}:\n\tenter {name}\n{code}\t.size {name}\n\n"
    return text


def compiler(arguments):
    print(assembly(*arguments[1:]), end="")
    return 0


def definition(rng, name):
    body = rng.choices(range(len(INSTRUCTIONS)), k=rng.randint(1, 4))
    return f"define @{name} {' '.join(map(str, body))}"


def edit(rng, lines, serial, prefix, checks_too):
    """One change that a person might make. All that they write has a serial number."""
    defined = [number for number, line in enumerate(lines) if line.startswith("define")]
    names = [lines[number].split()[1][1:] for number in defined]
    one, other, name = rng.choice(defined), rng.choice(defined), rng.choice(NAMES)
    anywhere = rng.randint(0, len(lines))
    action = rng.randrange(8 if checks_too else 5)
    if action == 0:
        lines[one] = definition(rng, names[defined.index(one)])
    elif action == 1 and name not in names:
        lines.insert(anywhere, definition(rng, name))
    elif action == 2 and len(defined) > 1:
        del lines[one]
    elif action == 3:
        lines[one], lines[other] = lines[other], lines[one]
    elif action == 4:
        lines.insert(anywhere, rng.choice(["; ", "\t;; ", "; COM: CHECK: "]) + f"hand{serial} \t")
    elif action == 5:
        lines.insert(anywhere, f"; {prefix}-NOT: {{{{hand{serial}|{rng.choice(['mul', 'ret'])}}}}}")
    elif action == 6 and name not in names:
        label = f"; {prefix}-LABEL: {{{{hand{serial}|^{name}:}}}}"
        lines += [definition(rng, name), label, f"; {prefix}: {{{{hand{serial}|enter}}}}"]
    elif action == 7:
        lines.insert(anywhere, f"; {prefix}: {{{{hand{serial}|add}}}}")


def by_hand(data):
    lines = data.decode("utf-8-sig").splitlines()
    return [line for line in lines if re.match(r"define|; RUN|.*hand\d|$", line)]


@pytest.mark.parametrize("seed", range(40))
def test_random_edits(seed, tmp_path):
    rng, path, serials = Random(seed), tmp_path / "a.ll", itertools.count()
    cpus, checks_too = rng.choice(PREFIXES), seed % 2
    newline, mark = rng.choice(["\n", "\r\n"]), rng.choice(["", "", "\ufeff"])
    run = "; RUN: isaforge compile %s {} | FileCheck %s --check-prefixes={}"
    lines = [run.format(*it) for it in cpus.items()]
    lines += [definition(rng, name) for name in rng.sample(NAMES, 3)] + [""] * rng.randint(0, 1)
    for turn in range(6):
        edited = list(lines)
        for _ in range(rng.randint(1, 3) if turn else 0):
            edit(rng, edited, next(serials), rng.choice(cpus["a"].split(",")), checks_too)
        before = (mark + newline.join(edited)).encode()
        path.write_bytes(before)
        passed = run_test(str(path), compiler).passed()
        result = run_test(str(path), compiler, update=True)
        after = path.read_bytes()
        if not result.passed():
            assert checks_too and after == before and not passed, result.failures
            continue
        assert by_hand(after) == by_hand(before)
        assert after.startswith(mark.encode()) and after.count(b"\n") == after.count(
            newline.encode()
        )
        assert run_test(str(path), compiler).passed()
        again = run_test(str(path), compiler, update=True)
        assert again.passed() and not again.updated and path.read_bytes() == after
        lines = after.decode("utf-8-sig").split(newline)
    path.write_bytes((mark + newline.join(lines)).encode())
    for cpu, prefixes in cpus.items():
        call("FileCheck-19", path, f"--check-prefixes={prefixes}", stdin=assembly(path, cpu))
    assert checks_too or any(line.startswith("define") for line in lines)
    for number, line in enumerate(lines):
        if line.startswith("define") and not checks_too:
            longer = [*lines[:number], f"{line} 2", *lines[number + 1 :]]
            path.write_bytes("\n".join(longer).encode())
            assert not run_test(str(path), compiler).passed()


def printing(text, status=0):
    def command(_):
        print(text, end="")
        return status

    return command


def updated(path, text, command):
    path.write_text(text)
    result = run_test(str(path), command, update=True)
    assert result.passed(), result.failures
    return path.read_text()


RUN = "// RUN: isaforge run %s | FileCheck %s\n"
COMPILE = RUN.replace("run", "compile")


@pytest.mark.parametrize("more", ["Failures:\n  one\n", ".text\n", ".size 1\nx\n", "\nx\n"])
@pytest.mark.parametrize("text", ["3 sums\n", "Results:\n 3\n", ".set\n\nx:\n"])
def test_all_of_a_programs_output_is_recorded(tmp_path, text, more):
    updated(tmp_path / "a.c", RUN, printing(text))
    for longer in (text + more, more + text):
        assert not run_test(str(tmp_path / "a.c"), printing(longer)).passed()


def test_output_that_was_recorded_in_sections_still_holds(tmp_path):
    checks = ["CHECK: a", "CHECK-END:", "CHECK-LABEL: Sums:", "CHECK-NEXT: 3", "CHECK-END: Sums"]
    text = RUN + "".join(f"// {check}\n" for check in checks)
    assert updated(tmp_path / "a.c", text, printing("a\n\nSums:\n3\n")) == text
    assert not run_test(str(tmp_path / "a.c"), printing("a\nSums:\n3\nBad:\n1\n")).passed()


def test_remarks_stay_beside_their_checks(tmp_path):
    checks = ["CHECK-LABEL: f:", "CHECK-NEXT:    a", "why b", "CHECK-NEXT: b", "CHECK-END: f"]
    text = COMPILE + "".join(f"  // {check}\n" for check in checks)
    new = updated(tmp_path / "a.c", text, printing("f:\nz\nb\n"))
    assert new == text.replace("   a\n", "   z\n")


def test_a_not_over_the_whole_output_is_not_cut_short(tmp_path):
    text = COMPILE + "// CHECK-NOT: mul\n// CHECK-LABEL: g:\n// CHECK-NEXT: b\n// CHECK-END: g\n"
    assert updated(tmp_path / "a.c", text, printing("f:\na\ng:\nb\n")) == text


@pytest.mark.parametrize(
    "checks",
    [
        ["-LABEL: f:", "-NOT: xor", "-LABEL: h:", "-NEXT: c", "-END: h"],
        ["-LABEL: f:", "-NEXT: a", "-END: f", "-NOT: xor"],
    ],
)
def test_a_failing_not_is_not_defeated_by_a_new_label(checks, tmp_path):
    path, text = tmp_path / "a.c", COMPILE + "".join(f"// CHECK{check}\n" for check in checks)
    path.write_text(text)
    result = run_test(str(path), printing("f:\na\ng:\nxor\nh:\nc\n"), update=True)
    assert result.failures and path.read_text() == text


def test_code_beside_a_check_is_never_cut(tmp_path):
    path = tmp_path / "a.c"
    text = COMPILE + "// CHECK-LABEL: f:\n/* CHECK-NEXT: a */ int x;\n// CHECK-END: f\n"
    path.write_text(text)
    result = run_test(str(path), printing("f:\nb\n"), update=True)
    assert "not a whole comment" in result.failures[0] and path.read_text() == text


def test_only_stale_diagnostics_are_replaced(tmp_path):
    checks = "// CHECK: error: one\n// CHECK-NOT: warning\n// CHECK: error: two\n"
    text = RUN.replace("isaforge", "not isaforge") + checks
    new = updated(tmp_path / "a.c", text, printing("a:1: error: one, really\na:2: error: 2\n", 1))
    assert new == text.replace("two", "2")


def test_output_that_never_settles_is_not_recorded(tmp_path):
    path, ticks = tmp_path / "a.c", itertools.count()
    path.write_text(RUN)
    result = run_test(str(path), lambda _: print(next(ticks)) or 0, update=True)
    assert "changes each time" in result.failures[0] and path.read_text() == RUN


def test_ctrl_c_stops_an_update_and_undoes_it(tmp_path):
    def command(_):
        if path.read_text() != RUN:
            raise KeyboardInterrupt
        return printing("a\n")(_)

    path = tmp_path / "a.c"
    path.write_text(RUN)
    with pytest.raises(KeyboardInterrupt):
        run_test(str(path), command, update=True)
    assert path.read_text() == RUN
