"""The compiler, for use from Python. docs/python-api.md is the reference."""

from __future__ import annotations

from collections.abc import Iterable

from backend import ir
from backend.driver.compiler import LEVELS, Compiler, Options
from backend.driver.program import ProgramBuilder
from backend.frontend.llvm import read_function, read_module
from backend.ir import Node
from backend.opt.combine import search
from backend.opt.combine.search import Match
from isa import arguments
from isa.arguments import Path
from isa.binary.image import Image
from isa.model import Target

__all__ = ["Match", "Node", "build_program", "compile_file", "match", "read_values"]


def _options(target: object, level: object, includes: object, defines: object) -> Options:
    arguments.instance("target", target, Target)
    if type(level) is int:
        level = next((name for name in LEVELS if name.isdigit() and int(name) == level), level)
    return Options(
        level=arguments.choice("level", level, LEVELS),
        includes=arguments.each("includes", includes, arguments.path),
        defines=arguments.each("defines", defines, arguments.system_string),
    )


def compile_file(
    target: Target,
    path: Path,
    *,
    level: str | int = 2,
    includes: Iterable[Path] = (),
    defines: Iterable[str] = (),
) -> str:
    """The assembly for a `.c`, `.ll`, `.ir` or `.mir` file."""
    options, file = _options(target, level, includes, defines), arguments.path("path", path)
    return Compiler(target, options).compile(file)


def build_program(
    target: Target,
    *paths: Path,
    level: str | int = 2,
    includes: Iterable[Path] = (),
    defines: Iterable[str] = (),
) -> Image:
    """Files compiled and linked with the C library, for `isa.Simulator` or `isa.write_image`."""
    if not paths:
        raise arguments.refusal("a program needs at least one file")
    options = _options(target, level, includes, defines)
    return ProgramBuilder(target, options).build(arguments.each("paths", paths, arguments.path))


def read_values(target: Target, text: str) -> dict[str, list[Node]]:
    """For each function in some LLVM IR, the nodes that it returns, to give to `match`."""
    arguments.instance("target", target, Target)
    text = arguments.text("text", text)
    module = read_module(
        text, "<text>", target.data_model.pointer_bits, target.big_endian, target.data_model
    )
    found: dict[str, list[Node]] = arguments.Names("function")
    for body in module.bodies:
        ends = [block.effects[-1] for block in read_function(module, body).blocks]
        found[body.name] = [value for end in ends if end.op == ir.RETURN for value in end.args]
    return found


def match(pattern: str, node: Node, survivors: int | None = None) -> Match | None:
    """The way that a pattern such as `"(a + b) * C1"` matches a node with the fewest survivors.

    None if there is no way, or none with at most `survivors`.
    """
    found = search.match(
        arguments.text("pattern", pattern),
        arguments.instance("node", node, Node),
        None if survivors is None else arguments.count("survivors", survivors),
    )
    if found is not None:
        bindings = arguments.Names[Node]("variable")
        bindings.update(found.bindings)
        found.bindings = bindings
    return found
