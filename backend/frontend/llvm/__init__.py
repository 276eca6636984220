"""Read LLVM's textual IR into the compiler's own."""

from backend.frontend.llvm.function import read_function
from backend.frontend.llvm.module import Body, Module
from backend.frontend.llvm.toplevel import read_module

__all__ = ["Body", "Module", "read_function", "read_module"]
