"""What the compiler needs to write a kernel: how it starts and ends, and what describes it."""

from __future__ import annotations

from typing import Final

from isa.expr import Expr, evaluate, leaves
from isa.model.data_model import Intrinsic

HIDDEN: Final = "hidden"  # stands among the parts of an entry state for the hidden arguments


class Template:
    """Text with holes. Each piece is literal text, then the name of a text or else a formula."""

    def __init__(self) -> None:
        self.pieces: list[tuple[str, str, Expr | None]] = []

    def fill(self, texts: dict[str, str], numbers: dict[str, int]) -> str:
        parts: list[str] = []
        for literal, name, formula in self.pieces:
            parts.append(literal + (texts[name] if name else ""))
            if formula is not None:
                known = {leaf: numbers[leaf.name] for leaf in leaves(formula)}
                parts.append(str(evaluate(formula, known)))
        return "".join(parts)


class KernelCode:
    def __init__(self) -> None:
        self.exit = Intrinsic()  # in place of a return
        self.prologue = Intrinsic()  # sets up the stack, in a kernel that needs one
        self.align = 1
        self.arguments = ""  # the part of the entry state that points to them
        self.always: list[str] = []  # the parts that every kernel asks for
        self.modes: dict[str, str] = {}  # by its name in templates: what a kernel may be given
        self.after = Template()
        # The summary of a module's kernels: the whole, and what each kernel and argument adds.
        self.module = Template()
        self.kernel = Template()
        self.argument: dict[int, Template] = {}  # by the address space of a pointer, or -1
        self.hidden = Template()
