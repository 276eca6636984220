"""Which clang is used, and that nothing made by another, or with other options, is."""

import pytest

from backend.frontend import clang
from isa.source import InputError
from tests.commands import isaforge, succeed, write
from tests.oracles import tool

PROGRAM = "#include <stdlib.h>\nint main(int n, char **words) { return strtol(words[0], 0, n); }\n"


def script(folder, name, text):
    path = write(folder, name, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("installed", "has_extra", "chosen"),
    [
        ({"clang-9": 9, "clang-19": 19, "clang-123": 123, "clang": 20}, True, "clang-123"),
        ({"clang-14": 14, "clang-tidy": 20, "clang": 20}, True, "clang"),
        ({"clang-16": 16, "clang": 14}, True, "zig"),
        ({"clang-16": 16, "clang": 14}, False, "clang-16"),
        ({"clang": 14}, False, "is clang 14, whose IR is too old"),
        ({}, False, "needs clang and it was not found"),
    ],
)
def test_the_best_clang_is_chosen(tmp_path, monkeypatch, installed, has_extra, chosen):
    for name, version in installed.items():
        script(tmp_path, name, f"echo Debian clang version {version}.0.6")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("ISAFORGE_CLANG", raising=False)
    monkeypatch.setattr(clang, "_bundled", lambda: ["/zig"] if has_extra else None)
    if " " in chosen:
        with pytest.raises(InputError, match=chosen):
            clang.find_clang()
    else:
        assert clang.find_clang()[0].endswith(f"/{chosen}")


def test_a_killed_clang_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ISAFORGE_CLANG", str(script(tmp_path, "cc", "kill -KILL $$")))
    outcome = isaforge("compile", "-t", "rv32im", write(tmp_path, "f.c", "int x;"))
    assert outcome.status == 1 and "clang failed: Killed" in outcome.err


def test_an_empty_option_does_not_take_the_next(tmp_path):
    source = write(tmp_path, "f.c", "int NAME;")
    assert "wanted:" in succeed(
        "compile", "-t", "rv32im", source, "-I", "", "-D", "", "-DNAME=wanted"
    )


def test_a_build_does_not_depend_on_those_before_it(tmp_path, monkeypatch):
    def build(*options):
        succeed("build", "-t", "rv32im", source, *options, "-o", tmp_path / "out")
        return (tmp_path / "out").read_bytes()

    def install(version, level):
        answer = f'[ "$1" = --version ] && echo clang version {version} && exit'
        script(tmp_path, "real", f'{answer}\nexec {tool("clang-19")} "$@" {level}')

    source = write(tmp_path, "p.c", PROGRAM)
    monkeypatch.setenv("ISAFORGE_CLANG", str(script(tmp_path, "cc", f'exec {tmp_path}/real "$@"')))
    monkeypatch.setenv("ISAFORGE_CACHE", str(tmp_path / "used"))
    install("19.1", "-O0")
    old = build()
    install("19.2", "-O1")  # behind a wrapper that has not changed
    small, later = build("-Oz"), build()
    monkeypatch.setenv("ISAFORGE_CACHE", str(tmp_path / "empty"))
    assert later == build() and len({old, small, later}) == 3
