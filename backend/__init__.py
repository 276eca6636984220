"""The compiler. Its public names are in `driver.api`, which is imported when first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backend.driver.api import Match, Node, build_program, compile_file, match, read_values

__all__ = ["Match", "Node", "build_program", "compile_file", "match", "read_values"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'backend' has no attribute {name!r}")
        return getattr(import_module("backend.driver.api"), name)
