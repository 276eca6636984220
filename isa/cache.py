"""Derived data, stored by content. A damaged, stale or unwritable cache only costs time."""

from __future__ import annotations

import gc
import hashlib
import os
import pickle
import sys
from functools import cache
from importlib.machinery import PathFinder

from isa.source import InputError, write_whole

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # holds the packages
_PACKAGES = ("isa", "backend", "regalloc", "yaml_targets")
_DIGEST_BYTES = 16
_KIND_BYTES = 128 << 20
_PRUNE_EVERY = 16


def folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("ISAFORGE_CACHE") or os.path.join(base, "isaforge")


def digest(*parts: str | bytes) -> str:
    """A key for exactly these contents."""
    hasher = hashlib.blake2b(digest_size=_DIGEST_BYTES)
    for part in parts:
        data = part.encode("utf-8", "surrogateescape") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8, "little") + data)
    return hasher.hexdigest()


@cache
def build_id() -> str:
    """Differs whenever isaforge's files, Python or Z3 do; part of the key of all they derive."""
    stamps = [ROOT, sys.version, solver_id()]
    pending = [os.path.join(ROOT, name) for name in _PACKAGES]
    while pending:
        for entry in os.scandir(pending.pop()):
            if not entry.is_dir():
                status = entry.stat()
                stamps.append(f"{entry.path} {status.st_size} {status.st_mtime_ns}")
            elif entry.name != "__pycache__":
                pending.append(entry.path)
    return digest(*sorted(stamps))


def solver_id() -> str:
    """Differs between installations of Z3, which decide different things within one limit. It is
    found without the time that importing Z3 takes."""
    package = PathFinder.find_spec("z3")
    if package is None or package.origin is None:
        return ""
    return f"{package.origin} {os.stat(package.origin).st_mtime_ns}"


def load(kind: str, key: str) -> object:
    """What was stored under a key, or None."""
    try:
        with open(os.path.join(folder(), kind, key), "rb") as file:
            seal, body = file.read(2 * _DIGEST_BYTES), file.read()
    except OSError:
        return None
    if seal != digest(key, body).encode():
        return None
    collecting = gc.isenabled()
    gc.disable()  # all that this makes is kept, and looking for garbage in it triples the time
    try:
        return pickle.loads(body)
    finally:
        if collecting:
            gc.enable()


def store(kind: str, key: str, value: object) -> None:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    try:
        os.makedirs(os.path.join(folder(), kind), mode=0o700, exist_ok=True)
        write_whole(os.path.join(folder(), kind, key), digest(key, body).encode() + body)
        _prune(os.path.join(folder(), kind))
    except (OSError, InputError):
        pass


def _prune(path: str) -> None:
    """Every edit of a target adds entries, so the oldest go once they take too much room."""
    if os.urandom(1)[0] % _PRUNE_EVERY:
        return
    entries = [(entry.stat(), entry.path) for entry in os.scandir(path)]
    room = _KIND_BYTES
    for status, name in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        room -= status.st_size
        if room < 0:
            os.unlink(name)
