"""Load a whole module into the IR's interpreter."""

from __future__ import annotations

from collections.abc import Callable

from backend.frontend.llvm.function import read_function
from backend.frontend.llvm.module import Module
from backend.ir import Function
from backend.ir.interpret import MOST_STEPS, External, Interpreter


def load_module(
    module: Module,
    transform: Callable[[Function], object] | None = None,
    externals: dict[str, External] | None = None,
    max_steps: int = MOST_STEPS,
) -> Interpreter:
    """An interpreter for all of a module, each function first put through `transform`."""
    functions = [read_function(module, body) for body in module.bodies]
    for function in functions:
        if transform is not None:
            transform(function)
    return Interpreter(
        functions,
        module.data,
        module.word,
        module.layout.big_endian,
        module.aliases,
        externals,
        max_steps,
        module.weak_references,
    )
