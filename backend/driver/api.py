"""The compiler, for use from Python. Each function raises `isa.InputError` for bad input."""

from __future__ import annotations

import os
from collections.abc import Iterable

from backend import ir
from backend.driver.compiler import LEVELS, Compiler, Options
from backend.driver.program import ProgramBuilder
from backend.frontend.llvm import read_function, read_module
from backend.opt.combine.search import match
from isa.binary.image import Image
from isa.model import Target

__all__ = ["build_program", "compile_file", "match", "read_values"]

Path = str | os.PathLike[str]


def _options(level: str | int, includes: Iterable[Path], defines: Iterable[str]) -> Options:
    if str(level) not in LEVELS:
        raise ValueError(f"the level is one of {', '.join(LEVELS)}, not {level!r}")
    return Options(
        level=str(level), includes=[os.fspath(one) for one in includes], defines=[*defines]
    )


def compile_file(
    target: Target,
    path: Path,
    *,
    level: str | int = 2,
    includes: Iterable[Path] = (),
    defines: Iterable[str] = (),
) -> str:
    """The assembly for a `.c`, `.ll` or `.mir` file."""
    return Compiler(target, _options(level, includes, defines)).compile(os.fspath(path))


def build_program(
    target: Target,
    *paths: Path,
    level: str | int = 2,
    includes: Iterable[Path] = (),
    defines: Iterable[str] = (),
) -> Image:
    """Files compiled and linked with the C library, for `isa.Simulator` or `isa.write_image`."""
    if not paths:
        raise ValueError("a program needs at least one file")
    return ProgramBuilder(target, _options(level, includes, defines)).build(
        [os.fspath(one) for one in paths]
    )


def read_values(target: Target, text: str) -> dict[str, list[ir.Node]]:
    """For each function in some LLVM IR, the nodes that it returns, to give to `match`."""
    module = read_module(text, "<text>", target.word, target.big_endian)
    found: dict[str, list[ir.Node]] = {}
    for body in module.bodies:
        ends = [block.effects[-1] for block in read_function(module, body).blocks]
        found[body.name] = [value for end in ends if end.op == ir.RETURN for value in end.args]
    return found
