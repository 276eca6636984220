"""Turn C into LLVM IR, with the clang on PATH or else the one that the `clang` extra installs."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec

from isa import cache
from isa.model import Target
from isa.source import Diagnostic, InputError, Location, error, note_input, read_text

RUNTIME = os.path.join(os.path.dirname(os.path.abspath(__file__)), "runtime")
_OLDEST_READ = 15  # earlier releases write typed pointers
_OLDEST_TESTED = 19
_MEND = f"install clang {_OLDEST_TESTED} or later, or isaforge's extra `clang`"
_FLAGS = (
    "-S -emit-llvm -nostdlibinc -fno-pic -fno-vectorize -fno-slp-vectorize -fomit-frame-pointer "
    "-fno-unwind-tables -fno-asynchronous-unwind-tables -fno-stack-protector -fno-math-errno "
    "-ffp-contract=off -fno-color-diagnostics -fno-crash-diagnostics -D__isaforge__"
).split()
_MESSAGE = re.compile(r"(?:(.+?):(\d+):(\d+)|.+?): (?:fatal )?(error|warning|note): (.*)")

_found: dict[tuple[str, ...], list[str]] = {}


def find_clang() -> list[str]:
    """The command. `ISAFORGE_CLANG` names another, or is `ziglang` for the extra's."""
    chosen = os.environ.get("ISAFORGE_CLANG", "")
    key = (chosen, *os.get_exec_path())
    if key not in _found:
        _found[key] = _named(chosen) if chosen else _best()
    return _found[key]


def _named(name: str) -> list[str]:
    path = shutil.which(name)
    found = _readable(path) if path else _bundled() if name == "ziglang" else None
    if found is None:
        missing = f"'{name}', which ISAFORGE_CLANG names,"
        raise error(Location(), f"compiling C needs {missing} and it was not found; {_MEND}")
    return found


def _best() -> list[str]:
    numbered = _numbered()
    newest = max(numbered, default=0)
    if newest >= _OLDEST_TESTED:
        return [numbered[newest]]
    plain = shutil.which("clang")
    if plain and not _too_old(plain):
        return [plain]
    bundled = _bundled()
    if bundled:
        return bundled
    last = numbered.get(newest, plain)
    if last is None:
        raise error(Location(), f"compiling C needs clang and it was not found; {_MEND}")
    return _readable(last)


def _numbered() -> dict[int, str]:
    """Each `clang-N` on PATH, by N."""
    folders = [one for one in os.get_exec_path() if os.access(one, os.R_OK) and os.path.isdir(one)]
    names = {name for one in folders for name in os.listdir(one) if name.startswith("clang-")}
    paths = {int(name[6:]): shutil.which(name) for name in sorted(names) if name[6:].isdecimal()}
    return {number: path for number, path in paths.items() if path}


def _bundled() -> list[str] | None:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    folder = os.path.dirname(package.origin)
    headers = os.path.join(folder, "lib", "include")
    return [os.path.join(folder, "zig"), "clang", "-isystem", headers]


def _readable(path: str) -> list[str]:
    old = _too_old(path)
    if old:
        raise error(Location(), f"{path} is clang {old}, whose IR is too old to read; {_MEND}")
    return [path]


def _too_old(path: str) -> int | None:
    """The major version, if it is one whose IR cannot be read."""
    found = re.search(r"clang version (\d+)", _release([path]))
    return int(found[1]) if found and int(found[1]) < _OLDEST_READ else None


def _release(clang: list[str]) -> str:
    """The state of the program's file, and what it says of its version. Asking takes as long as
    compiling a small file, so the answer is cached, unless the file is a wrapper (a script,
    ccache) and so stays the same when the clang behind it is replaced."""
    real = os.path.realpath(clang[0])
    status = os.stat(real)
    stamp = cache.digest(real, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    said = cache.load("clang", stamp)
    if not isinstance(said, str):
        done = subprocess.run([*clang[:2], "--version"], capture_output=True)
        said = done.stdout.decode(errors="replace")
        with open(real, "rb") as file:
            is_itself = file.read(4) == b"\x7fELF" and re.search(r"/(clang[^/]*|zig)$", real)
        if is_itself and not done.returncode:
            cache.store("clang", stamp, said)
    return stamp + said


def identity() -> str:
    """Differs whenever clang does; part of the key of whatever is kept of its output."""
    return _release(find_clang())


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


def run_clang(arguments: list[str], path: str, environment: Mapping[str, str] | None = None) -> str:
    source = os.path.join(".", path) if path.startswith(("-", "@")) else path
    done = subprocess.run(
        [*arguments, "-x", "c", source, "-o", "-"], capture_output=True, env=environment
    )
    said = done.stderr.decode(errors="replace")
    if done.returncode:
        raise InputError(_diagnostics(said, path, done.returncode))
    sys.stderr.write(said)
    return done.stdout.decode(errors="surrogateescape")


def _diagnostics(said: str, path: str, status: int) -> list[Diagnostic]:
    found = [
        Diagnostic(Location(m[1] or path, int(m[2] or 0), int(m[3] or 0)), m[5], m[4])
        for m in map(_MESSAGE.fullmatch, said.split("\n"))
        if m is not None
    ]
    if status < 0 or all(one.severity != "error" for one in found):
        cause = [signal.strsignal(-status) or ""] if status < 0 else []
        cause += [said.strip()] if said.strip() and not found else []
        why = ": ".join(cause) or f"status {status}"
        found.append(Diagnostic(Location(path), f"clang failed: {why}"))
    return found


def compile_c(target: Target, path: str, flags: list[str]) -> str:
    """The IR of a user's file. What it includes counts among the command's inputs."""
    try:
        if not read_text(path).strip():
            raise error(Location(path), "the file is empty")
    except InputError as failure:
        if not failure.diagnostics[0].where.line:  # C may have any bytes in its strings
            raise
    with tempfile.TemporaryDirectory(prefix="isaforge-") as folder:
        rule = os.path.join(folder, "rule")
        text = run_clang([*command(target), *flags, "-MD", "-MT", "ir", "-MF", rule], path)
        for header in _prerequisites(rule):
            note_input(header)
    return text


def _prerequisites(path: str) -> list[str]:
    """The files that a rule for make depends on."""
    with open(path, "rb") as file:
        rule = os.fsdecode(file.read()).replace("\\\n", " ")
    words = re.findall(r"(?:\\ |[^ \n])+", rule)[1:]
    return [re.sub(r"\\(?=[ #])|\$(?=\$)", "", word) for word in words]
