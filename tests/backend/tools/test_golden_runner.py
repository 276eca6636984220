"""`isaforge test`, as a user runs it."""

import pytest

from backend.cli.main import main
from backend.tools.golden import runner
from tests.oracles import call

RUN = "; RUN: isaforge compile -t rv32im %s | FileCheck %s\n"
CODE = """
define i32 @gf(i32 %a, i32 %b) {
  %r = sub i32 %a, %b
  ret i32 %r
}

define i32 @f(i32 %a) {
  %r = xor i32 %a, 12
  ret i32 %r
}
"""


@pytest.fixture
def golden(tmp_path, capsys):
    """Write a test if text is given, run the command on it, and give its status and report."""

    def run(text=None, *flags, name="a.ll"):
        run.path = tmp_path / name
        if text is not None:
            run.path.write_bytes(text.encode())
        status = main(["test", str(run.path), *flags])
        return status, capsys.readouterr().out

    return run


def recorded(golden, text, name="a.ll"):
    status, report = golden(text, "--update", name=name)
    assert status == 0, report
    return golden.path.read_bytes().decode()


def test_recorded_checks_hold_here_and_in_llvms_filecheck(golden, capsys):
    assert golden(RUN + CODE)[0] == 1
    text = recorded(golden, RUN + CODE)
    assert (
        "define i32 @f(i32 %a) {\n; CHECK-LABEL: {{^}}f:\n; CHECK-NEXT:    xori a0, a0, 12" in text
    )
    assert golden() == golden(None, "--update") == (0, "1 passed, 0 failed\n")
    assert main(["compile", "-t", "rv32im", str(golden.path)]) == 0
    call("FileCheck-19", golden.path, stdin=capsys.readouterr().out)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("xori a0, a0, 12", "ori a0, a0, 1", "f on rv32im: different"),
        ("sub a0, a0, a1", "sub a0, a0, t1", "gf on rv32im: only renamed or reordered"),
        ("; CHECK-NEXT:    ret\n; CHECK-END: f", "; CHECK-END: f", "worse, 1 -> 2 instructions"),
        ("; CHECK-END: f", "; CHECK-NEXT: nop\n; CHECK-END: f", "better, 3 -> 2 instructions"),
    ],
)
def test_each_change_is_judged(golden, old, new, verdict):
    text = recorded(golden, RUN + CODE)
    status, report = golden(text.replace(old, new))
    assert status == 1 and verdict in report and "error" not in report
    assert recorded(golden, text.replace(old, new)) == text


def test_the_worst_change_comes_first_with_a_coloured_diff(golden):
    text = recorded(golden, RUN + CODE).replace("a0, a0, a1", "a0, a0, a2")
    report = golden(text.replace("; CHECK-NEXT:    xori a0, a0, 12\n", ""), "--color=always")[1]
    assert (
        report.index("worse") < report.index("\x1b[32m+xori a0, a0, 12") < report.index("renamed")
    )
    assert "1 worse, 1 only renamed or reordered; +1 instructions in all" in report


def test_update_keeps_every_other_byte(golden):
    source = (
        "\ufeff" + (RUN + CODE.replace("%b\n", "%b \t; größe\n")).replace("\n", "\r\n").rstrip()
    )
    text = recorded(golden, source)
    assert "\r\n".join(line for line in text.split("\r\n") if "CHECK" not in line) == source
    assert text.count("\n") == text.count("\r\n") and recorded(golden, text) == text


def test_update_keeps_checks_written_by_hand(golden):
    text = RUN + "; CHECK-NOT: mul\n; CHECK: xori\n" + CODE
    assert recorded(golden, text) == text
    status, report = golden(text.replace("mul", "sub"), "--update")
    assert status == 1 and "'sub' is found" in report and "not updated" in report
    assert golden.path.read_text() == text.replace("mul", "sub")


def test_update_never_cuts_code_that_looks_like_a_check(golden):
    text = RUN + '@s = constant [14 x i8] c"; CHECK-NOT: x"\n' + CODE
    assert golden(text, "--update")[0] == 1 and golden.path.read_text() == text


def test_runs_share_a_prefix_where_they_agree(golden):
    runs = [RUN.replace("%s\n", f"%s --check-prefixes=CHECK,{it}\n") for it in ("BASE", "ZBB")]
    head = runs[0] + runs[1].replace("rv32im", "rv32im_zbb")
    half = "define i32 @m(i32 %a) {\n  %r = and i32 %a, 65535\n  ret i32 %r\n}\n"
    text = recorded(golden, head + CODE + half)
    assert [text.count(f"; {it}-LABEL") for it in ("CHECK", "BASE", "ZBB")] == [2, 1, 1]
    status, report = golden(RUN + RUN.replace("rv32im", "toy") + CODE, "--update")
    assert status == 1 and "its own --check-prefix" in report


def test_exec_lines_run_and_wrong_code_is_not_recorded(golden):
    recorded(golden, RUN + "; EXEC: gf(1, 3) == -2\n; EXEC: f(0x10) == 28\n" + CODE)
    text = RUN + "; EXEC: gf(1, 3) == 2\n; EXEC: f(0) == 0x10000000c\n" + CODE
    status, report = golden(text, "--update")
    assert status == 1 and "returned 4294967294 (0xfffffffe), not 2" in report
    assert "does not fit in the result's 32 bits" in report
    assert golden.path.read_text() == text


def test_exec_runs_what_opt_printed(golden):
    text = "# RUN: isaforge opt -t rv32im --passes regalloc %s | FileCheck %s\n# EXEC: f(4) == 11\n"
    text += "f:\n  addi %x, a0, 3\n  add a0, %x, a0\n  ret\n"
    assert "CHECK-LABEL: f:" in recorded(golden, text, "a.mir")
    assert golden(text.replace("11", "12"), "--update", name="a.mir")[0] == 1


def test_a_diagnostic_is_pinned(golden):
    run = "# RUN: not isaforge asm -t rv32im %s 2>&1 \\\n# RUN: | FileCheck %s\n"
    text = recorded(golden, run + "frob\n", "a.s")
    assert "# CHECK: error: unknown instruction 'frob'" in text
    assert golden(text.replace("frob\n", "frib\n", 1), name="a.s")[0] == 1
    assert "must fail" in golden(text.replace("frob\n", "nop\n", 1), name="a.s")[1]


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("", "there is no RUN line"),
        (RUN, "there is no CHECK line"),
        ("; RUN: isaforge compile -t rv32im %s\n", "nothing is checked"),
        (RUN.replace("%s\n", "%s --check-prefix=A\n; A: f\n; CHECK: f\n"), "no RUN line gives"),
        (RUN.replace("isaforge", "llc"), "starts with 'isaforge'"),
        (RUN.replace("|", "> out ; cat out |"), "needs a shell"),
        (RUN.replace("FileCheck %s", "grep x"), "only command that can follow"),
        (RUN.replace("%s\n", "%s --check-prefx=A\n"), "did you mean 'check-prefix'"),
        (RUN.replace("rv32im", "rv33im") + "; CHECK: f\n", "exited with status 1"),
        (RUN + "; CHECK: f\n; EXEC: f(x) = 1\n", "an EXEC line is"),
        (RUN + "; CHECK: f\n; exec: f(1) == 1\n", "in capitals"),
        (RUN + "; CHECK: f\n; EXEC f(1) == 13\n", "write 'EXEC:'"),
        (RUN + "; CHECK: f\n; EXCE: f(1) == 13\n", "write 'EXEC:'"),
        (RUN + "; CHECK: f\n; RUNS: isaforge opt %s\n", "write 'RUN:'"),
        (RUN + "; CHECK: f\n@x = global i8 0 ; EXEC: f(1) == 1\n", "returned 13"),
        (RUN + "; CHECK: f\n; EXEC: f(1) == 1" + " " * 20_000 + "\n", "returned 13"),
        (RUN + "; CHECK: f\n@x = global i8 0 ; RUN: isaforge frob %s\n", "status 2"),
        (RUN + "; CHECK: f\n; CHECK-NXT: a\n", "did you mean 'CHECK-NEXT'"),
        (RUN + "; CHECK: f\n; CHECK-next: a\n", "did you mean 'CHECK-NEXT'"),
        (RUN + "; CHECK: f\n; CHECKNOT: a\n", "did you mean 'CHECK-NOT'"),
        (RUN + "; CHECK: f\n; CHECK-NOT a\n", "needs a ':'"),
        (RUN + "; CHECK: f\n; CHECK : a\n", "no blank may come"),
        (RUN + "; CHECK: f\n; check: a\n", "spelt 'CHECK'"),
        (RUN + "; CHECK: f\n; CHEKC: a\n", "did you mean 'CHECK'"),
        (RUN + "; CHECK: f\n; CHECK{LITRAL}: a\n", "no modifier"),
        (RUN + "; CHECK: f\n; CHECK-ARM: a\n", "no RUN line has this prefix"),
        (RUN + "; CHECK: f\n; ARM-NOT: a\n", "no RUN line gives ARM lines"),
        (RUN + "; CHECK: f\n; XFAIL: *\n", "XFAIL is not supported"),
        (RUN + "; CHECK-END: f\n; CHECK: f\n", "needs an earlier match"),
        (RUN + "; CHECK: sub\n; CHECK-NEXT: xori\n", "the next line is output line"),
    ],
)
def test_a_test_that_cannot_check_fails(golden, head, message):
    status, report = golden(head + CODE)
    assert status == 1 and message in report


def test_prose_and_strings_are_no_directives(golden):
    prose = ["CHECK lines match", "Check: the sign", "NOTE: a", "run isaforge test on it"]
    prose += ["COM: EXEC: f(1) == 0", "COM: ARM-NEXT: a", "in the long RUN: nothing", "to-do: b"]
    prose += ["CHECK-NOT lines guard against a call of the library", "CHECK-specific: a"]
    text = RUN + "".join(f"; {line}\n" for line in prose)
    text += '@s = constant [26 x i8] c"; A-NOT: ; EXEC: f(1) == 0"\n; CHECK: xori\n'
    assert golden(text + CODE) == (0, "1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        ("-LABEL: gf:|: sub a0, a0, a1|: ret", 0),
        ("-LABEL: gf:|: sub|: ret", 1),
        ("-LABEL: gf:|: sub a0, a0, a1", 1),
        (": gf:|-NEXT: sub a0, a0, a1|-NEXT: ret", 0),
        ("-LABEL: gf:|-NOT: mul|-NEXT: sub a0, a0, a1|-NEXT: ret", 0),
        ("-LABEL: gf:|-NOT: mul|-NEXT: sub a0, a0, a1", 1),
        ("-LABEL: gf:|-DAG: ret|-DAG: sub a0, a0, a1", 0),
        ("-LABEL: gf:|-DAG: ret", 1),
        ("-LABEL: gf:|-NEXT: sub a0,|-SAME: a0, a1|-NEXT: ret", 0),
        ("-LABEL: gf:|-NEXT: sub a0,|-SAME: a1|-NEXT: ret", 1),
        ("-LABEL: gf:|-NEXT: sub {{.*}}|-NEXT: ret", 0),
        ("-LABEL: gf:|-NEXT: sub {{.*}}", 1),
        ("-LABEL: gf:|: xori {{.*}}|-NEXT: ret", 1),
    ],
)
def test_an_end_line_is_checked_whatever_comes_before_it(golden, checks, status):
    lines = "".join(f"; CHECK{check}\n" for check in f"{checks}|-END: gf".split("|"))
    assert golden(RUN + lines + CODE)[0] == status


def test_exec_calls_the_code_that_its_run_line_made(golden, tmp_path):
    (tmp_path / "hand.s").write_text("f:\n  addi a0, a0, 2\n  ret\n")
    text = "; RUN: isaforge asm -t rv32im hand.s --base 64\n; EXEC: f(5) == 7\n" + CODE
    assert golden(text)[0] == 0 and "returned 7" in golden(text.replace("== 7", "== 9"))[1]


def test_a_program_that_never_ends_fails_even_under_not(golden, monkeypatch):
    monkeypatch.setattr(runner, "MAX_RUN_STEPS", 1000)
    text = "# RUN: not isaforge run -t rv32im %s 2>&1 | FileCheck %s\n"
    text += "# CHECK: error\n_start: j _start\n"
    status, report = golden(text, name="a.s")
    assert status == 1 and "has not ended after 1,000 steps" in report
    assert golden(text.replace("%s 2", "%s --max-steps 1000 2"), name="a.s")[0] == 0


def test_a_program_that_prints_for_ever_fails(golden, monkeypatch):
    monkeypatch.setattr(runner, "MAX_OUTPUT_BYTES", 1 << 20)
    text = "# RUN: isaforge run -t rv32im %s | FileCheck %s\n# CHECK: a\n"
    text += "_start: li a0, 1\nla a1, _start\nli a2, 16\nli a7, 64\necall\nj _start\n"
    status, report = golden(text, name="a.s")
    assert status == 1 and "more than 1 MiB were printed" in report


def test_a_listing_is_recorded_where_one_label_ends_another(golden):
    run = "# RUN: isaforge asm -t rv32im %s | FileCheck %s\n"
    text = recorded(golden, run + "gf: nop\nf: ret\n", "a.s")
    assert "f: ret\n# CHECK-LABEL: {{(^| )}}f:\n# CHECK-NEXT:    67 80 00 00 ret\n" in text


def test_a_folder_runs_in_parallel(golden, tmp_path, capsys):
    text = recorded(golden, RUN + CODE)
    (tmp_path / "b c.ll").write_text(text.replace("xor i32", "or i32"))
    (tmp_path / "Inputs").mkdir()
    (tmp_path / "Inputs" / "c.ll").write_text(CODE)
    reports = [
        (main(["test", str(tmp_path), "-j", jobs]), capsys.readouterr().out) for jobs in "12"
    ]
    assert reports[0] == reports[1] and reports[0][1].endswith("1 passed, 1 failed\n")


def test_orders_are_compared(golden):
    status, report = golden(RUN + CODE, "--orders")
    assert status == 0 and "the cost of 0 of 2 functions depends on the order" in report
    assert [line.split()[-1] for line in report.splitlines()[2:6]] == ["4"] * 4


FRAME = "# RUN: isaforge opt -t rv32im --passes frame %s | FileCheck %s\n"
FINISHED = "f:\n  mv s0, a0\n  ret\n"
ALLOCATED = FINISHED.replace(":", ":\n  .stage allocated")


def test_a_pass_that_ran_on_nothing_is_never_recorded(golden):
    status, report = golden(FRAME + FINISHED, "--update", name="a.mir")
    assert status == 1 and "'frame' ran on no function" in report and ".stage allocated" in report
    assert golden.path.read_text() == FRAME + FINISHED
    assert "sw s0" in recorded(golden, FRAME + ALLOCATED, "a.mir")
    assert golden(name="a.mir") == (0, "1 passed, 0 failed\n")


@pytest.mark.parametrize("option", ["--passes", "--until"])
@pytest.mark.parametrize("merged", ["", "2>&1 "])
@pytest.mark.parametrize(("stage", "wanted"), [("", 0), ("\n  .stage laid_out", 1)])
def test_a_pass_that_ran_on_nothing_fails_or_is_warned_of(golden, option, merged, stage, wanted):
    run = FRAME.replace("--passes", option).replace("|", merged + "|")
    status, report = golden(run + FINISHED.replace(":", ":" + stage) + "# CHECK: ret", name="a.mir")
    assert status == wanted
    assert "'frame' ran on no function" in report and "1 with a skipped pass" in report


def test_a_function_that_a_pass_skipped_is_named(golden):
    status, report = golden(FRAME + ALLOCATED + "g:\n  ret\n", "--update", name="a.mir")
    assert status == 0 and "'frame' skips 'g'" in report


def test_the_warning_of_a_skipped_pass_can_be_tested(golden):
    text = FRAME.replace("|", "2>&1 |") + "f:\n .stage laid_out\n ret\n# CHECK: ran on no function"
    assert golden(text, name="a.mir") == (0, "1 passed, 0 failed\n")
