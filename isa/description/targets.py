"""Find a target by name or path, and load it from the cache if none of its files has changed.

A warm load imports neither the YAML reader nor the schema.
"""

from __future__ import annotations

import os
from typing import Final

import yaml_targets
from isa import cache
from isa.model import Target
from isa.source import InputError, Location, error, read_text, suggest

MAX_TARGET_BYTES: Final = 4 << 20
_SHIPPED: Final = os.path.dirname(yaml_targets.__file__)


def shipped_targets() -> list[str]:
    return sorted(name[:-5] for name in os.listdir(_SHIPPED) if name.endswith(".yaml"))


def find_target(name: str, folder: str = "", where: Location | None = None) -> str:
    """The file of a shipped target, or else the path taken from a folder."""
    shipped = shipped_targets()
    if name in shipped:
        return os.path.join(_SHIPPED, f"{name}.yaml")
    path = os.path.join(folder, name)
    if os.path.exists(path):
        return path
    if os.path.isfile(f"{path}.yaml"):
        hint = f"; did you mean '{name}.yaml'?"
    else:
        hint = suggest(name, shipped) or f"; the shipped targets are {', '.join(shipped)}"
    raise error(where or Location(), f"no target or file is called '{name}'{hint}")


def load_target(name_or_path: str) -> Target:
    """The target that a shipped name or a YAML file describes."""
    path = find_target(name_or_path)
    text = read_text(path, MAX_TARGET_BYTES)
    key = cache.digest(cache.build_id(), path, os.path.realpath(path), text)
    stored = cache.load("targets", key)
    if isinstance(stored, tuple) and _unchanged(stored[0]) and isinstance(stored[1], Target):
        return stored[1]
    from isa.description.loader import build_target

    target, inherited = build_target(path, text)
    cache.store("targets", key, (inherited, target))
    return target


def _unchanged(files: dict[str, str]) -> bool:
    try:
        return all(cache.digest(read_text(p, MAX_TARGET_BYTES)) == d for p, d in files.items())
    except InputError:
        return False
