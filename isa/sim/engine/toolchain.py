"""Compile generated C with the host's compiler, cache it by its text, and load it."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
import tempfile

from isa import cache

_COMPILERS = ("cc", "gcc", "clang", *(f"clang-{version}" for version in range(22, 13, -1)))
_FLAGS = ("-shared", "-fPIC", "-w", "-fno-math-errno", "-ffp-contract=off", "-fno-stack-protector")


class Unavailable(Exception):
    """There is no native code on this machine. The argument says why."""


def host() -> str:
    """Part of every key, since machines of different kinds may share a cache."""
    return f"{sys.platform} {os.uname().machine}"


def load(source: str, level: str, build: bool = True) -> ctypes.CDLL:
    """The library for some C. Without `build`, only one that is in the cache."""
    if ctypes.sizeof(ctypes.c_void_p) != 8 or sys.byteorder != "little":
        raise Unavailable("it needs a 64-bit little-endian host")
    key = cache.digest(source, level, host(), *_FLAGS)
    binary = cache.load("native", key)
    if not isinstance(binary, bytes) and not build:
        raise Unavailable("it has not been built")
    try:
        # A private copy is loaded, so that only bytes whose seal was checked are ever executed.
        with tempfile.TemporaryDirectory(prefix="isaforge-") as folder:
            path = os.path.join(folder, f"{key}.so")
            if isinstance(binary, bytes):
                with open(path, "wb") as file:
                    file.write(binary)
            else:
                _compile(source, level, path)
                with open(path, "rb") as built:
                    cache.store("native", key, built.read())
            return ctypes.CDLL(path)
    except OSError as failure:
        raise Unavailable(str(failure)) from None


def _compiler() -> list[str]:
    from importlib.util import find_spec

    for name in _COMPILERS:
        path = shutil.which(name)
        if path is not None:
            return [path]
    if find_spec("ziglang") is not None:
        return [sys.executable, "-m", "ziglang", "cc"]
    raise Unavailable("no C compiler was found")


def _compile(source: str, level: str, path: str) -> None:
    import subprocess

    with open(f"{path}.c", "w", encoding="utf-8") as file:
        file.write(source)
    command = [*_compiler(), level, *_FLAGS, f"{path}.c", "-o", path, "-lm"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {done.stderr.strip()[:500]}")
