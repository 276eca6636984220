"""No command writes over one of its inputs, and no target file makes clang write."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from isa.description import c_flags
from tests.commands import isaforge, succeed, write
from tests.oracles import tool

FILES = {
    "p.c": '#include "a $#.h"\nint main(void) { return A; }\n',
    "a $#.h": "#define A 0\n",
    "p.s": '.include "more.s"\n.incbin "blob"\n',
    "more.s": "_start: nop\n",
    "blob": "1234",
    "in.c": 'asm(".include \\"p.s\\"");\nint f(void) { return 0; }\n',
    "f.ll": "define void @f() {\n  ret void\n}\n",
    "cpu.yaml": "format: 1\nextends: base.yaml\n",
    "base.yaml": "format: 1\nextends: rv32im\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        write(tmp_path, name, text)
    (tmp_path / "soft").symlink_to("f.ll")
    (tmp_path / "hard").hardlink_to(tmp_path / "f.ll")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("compile -t rv32im p.c -o", "./p.c"),
        ("compile -t rv32im p.c -o", "a $#.h"),
        ("compile -t rv32im f.ll -o", "soft"),
        ("compile -t rv32im f.ll --stats", "hard"),
        ("explain -t rv32im p.c -o", "a $#.h"),
        ("build -t rv32im p.s f.ll -o", "f.ll"),
        ("run -t rv32im p.s --trace-file", "more.s"),
        ("compile -t rv32im in.c -o", "blob"),
        ("compile -t rv32im in.c --stats", "more.s"),
        ("explain -t rv32im in.c -o", "blob"),
        ("asm -t rv32im p.s -o", "more.s"),
        ("asm -t rv32im p.s -o", "blob"),
        ("disasm -t rv32im blob -o", "blob"),
        ("manual -t cpu.yaml -o", "cpu.yaml"),
        ("asm -t cpu.yaml p.s -o", "base.yaml"),
        ("compare -t rv32im -t rv32im_zbb p.s --stats", "more.s"),
    ],
)
def test_an_output_that_is_an_input_is_refused(project, command, output):
    succeed("asm", "-t", "cpu.yaml", "p.s")  # a cached target's files are inputs too
    outcome = isaforge(*command.split(), output)
    assert outcome.status in (1, 125) and "the output would overwrite" in outcome.err


def test_a_program_s_standard_input_is_an_input(project):
    command = [sys.executable, "-m", "backend", "run", "-t", "rv32im", project / "p.c", "--stats"]
    with open("blob") as blob:
        root = Path(__file__).parents[3]
        done = subprocess.run(
            [*command, project / "blob"], stdin=blob, capture_output=True, cwd=root
        )
    assert b"the output would overwrite" in done.stderr


def test_two_outputs_need_two_files(project):
    outcome = isaforge("compile", "-t", "rv32im", "f.ll", "-o", "out", "--stats", "./out")
    assert outcome.status == 1 and "two outputs" in outcome.err and not os.path.exists("out")
    succeed("compile", "-t", "rv32im", "f.ll", "-o", os.devnull, "--stats", os.devnull)


def test_one_command_s_input_may_be_the_next_one_s_output(project):
    name = "x" * 253 + ".s"
    for _ in range(2):
        succeed("compile", "-t", "rv32im", "f.ll", "-o", name)
        assert "ret" in succeed("asm", "-t", "rv32im", name)


@pytest.mark.parametrize(
    "flag",
    "-foptimization-record-file=Makefile -fstack-usage -ftest-coverage -fthin-link-bitcode=x "
    "-fsanitize-ignorelist=x -fpass-plugin=x -fmemory-profile -fmodules -ftime-trace -mllvm -mmlir "
    "-mllvm=-stats -module-dependency-dir -meabi -march=a/b -Wp,-MD,x -Wa,x -Xclang @x -D".split(),
)
def test_flags_that_reach_files_are_refused(project, flag):
    write(project, "own.yaml", f"format: 1\nextends: rv32im\nc: {{flags: '{flag}'}}\n")
    outcome = isaforge("compile", "-t", "own.yaml", "p.c")
    assert outcome.status == 1 and "own.yaml:3:" in outcome.err and f"not '{flag}'" in outcome.err


def test_a_target_s_flags_reach_clang(project):
    tool("clang-19")
    flags = "-march=rv32im -fshort-enums -fsigned-char -fno-common -DSIZE=1 -std=c11 -Wall"
    write(project, "own.yaml", f"format: 1\nextends: rv32im\nc: {{flags: '{flags}'}}\n")
    write(project, "e.c", '_Static_assert(sizeof(enum {E}) == SIZE && (char)255 < 0, "");\nint x;')
    succeed("compile", "-t", "own.yaml", "e.c")
    assert "did you mean '-fshort-enums'" in c_flags.refusal("-fshort-enum")
