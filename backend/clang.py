"""Turn C into LLVM IR, with the clang on PATH or else the one that the `clang` extra installs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from isa.model import Target
from isa.source import Diagnostic, InputError, Location, error, read_text

if TYPE_CHECKING:
    from backend.compiler import Options

RUNTIME = os.path.join(os.path.dirname(os.path.abspath(__file__)), "runtime")
_NAMES = ["clang-22", "clang-21", "clang-20", "clang-19", "clang"]
_FLAGS = (
    "-S -emit-llvm -nostdlibinc -fno-pic -fno-vectorize -fno-slp-vectorize -fomit-frame-pointer "
    "-fno-unwind-tables -fno-asynchronous-unwind-tables -fno-stack-protector -fno-math-errno "
    "-ffp-contract=off -fno-color-diagnostics -D__isaforge__"
).split()
_MESSAGE = re.compile(r"(?:(.+?):(\d+):(\d+)|.+?): (?:fatal )?(error|warning|note): (.*)")


@cache
def find_clang() -> list[str]:
    """The command. `ISAFORGE_CLANG` names another, or is `ziglang` for the extra's."""
    chosen = os.environ.get("ISAFORGE_CLANG")
    for name in [chosen] if chosen else _NAMES:
        path = shutil.which(name)
        if path is not None:
            return [path]
    package = find_spec("ziglang") if chosen in (None, "", "ziglang") else None
    if package is None or package.origin is None:
        missing = f"'{chosen}', which ISAFORGE_CLANG names," if chosen else "clang"
        mend = "install clang 19 or later, or isaforge's extra `clang`"
        raise error(Location(), f"compiling C needs {missing} and it was not found; {mend}")
    folder = os.path.dirname(package.origin)
    return [
        os.path.join(folder, "zig"),
        "clang",
        "-isystem",
        os.path.join(folder, "lib", "include"),
    ]


def command(target: Target) -> list[str]:
    if not target.c_triple:
        reason = "clang has no 16-bit big-endian target"
        raise error(target.where, f"C cannot be compiled for '{target.name}': {reason}")
    clang = find_clang()
    headers = ["-isystem", os.path.join(RUNTIME, "include")]
    return [
        *clang[:2],
        *headers,
        *clang[2:],
        f"--target={target.c_triple}",
        *_FLAGS,
        *target.c_flags,
    ]


def run_clang(arguments: list[str], path: str) -> str:
    source = os.path.join(".", path) if path.startswith(("-", "@")) else path
    done = subprocess.run([*arguments, "-x", "c", source, "-o", "-"], capture_output=True)
    said = done.stderr.decode(errors="replace")
    found = [
        Diagnostic(Location(m[1] or path, int(m[2] or 0), int(m[3] or 0)), m[5], m[4])
        for m in map(_MESSAGE.fullmatch, said.split("\n"))
        if m is not None
    ]
    if done.returncode:
        raise InputError(found or [Diagnostic(Location(path), f"clang failed: {said.strip()}")])
    sys.stderr.write(said)
    return done.stdout.decode(errors="surrogateescape")


def compile_c(target: Target, path: str, options: Options, more: list[str] | None = None) -> str:
    try:
        if not read_text(path).strip():
            raise error(Location(path), "the file is empty")
    except InputError as failure:
        if not failure.diagnostics[0].where.line:  # C may have any bytes in its strings
            raise
    arguments = [*command(target), f"-O{options.level}", *options.c_flags, *(more or [])]
    arguments += [f"-I{folder}" for folder in options.includes]
    return run_clang(arguments + [f"-D{name}" for name in options.defines], path)
