"""A module as read: its data, and its functions as text that is parsed only on request."""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.frontend.llvm.layout import Layout, Type
from backend.frontend.llvm.tokens import PLAIN_NAME, Excerpt, plain
from isa.source import Location

GLOBAL_NAME: Final = re.compile(rf'@(?:{PLAIN_NAME}|"[^"\n]*")')


class Header:
    """A function's first line."""

    def __init__(self) -> None:
        self.token = ""  # its name as written
        self.convention = ""  # if it is a kernel's
        self.signature = ir.Signature([], [])
        self.result: Type | None = None
        self.types: list[Type] = []
        self.names: list[int] = []  # where each parameter's name is among the tokens, or -1
        # With their values. A string attribute's name keeps its quotes.
        self.attributes: dict[str, str] = {}
        self.section = ""
        self.align = 1


class Module:
    def __init__(self, file_name: str, word: int, layout: Layout) -> None:
        self.file_name = file_name
        self.word = word
        # By operation and width: what the target does to floats with no call.
        self.in_line: set[tuple[int, int]] = set()
        self.own_attributes: set[str] = set()  # of functions, that the target's patterns ask for
        self.data: list[ir.Data] = []
        self.aliases: list[ir.Alias] = []
        self.bodies: list[Body] = []
        self.assembly = ""
        self.weak_references: list[str] = []
        # The rest is for reading bodies. Keys are spelled as in the file, sigil and all.
        self.layout = layout
        self.symbols: dict[str, str] = {}
        self.spaces: dict[str, int] = {}  # of the symbols outside address space 0
        self.shared: dict[str, ir.Data] = {}  # by name: the variables that each work-group has
        self.common_shared: list[str] | None = None  # those that functions other than kernels use
        self.type_definitions: dict[str, Excerpt] = {}
        self.prototypes: dict[str, Excerpt] = {}  # the first line of each function
        self.headers: dict[str, Header] = {}  # those of them that were parsed for a call
        self.attribute_groups: dict[str, Excerpt] = {}
        self.attributes: dict[str, dict[str, str]] = {}  # those of them that were parsed ...
        self.accepted_groups: set[str] = set()  # ... and found fit for a function
        self.block_routines: set[str] = set()  # the functions that may not call `memcpy` or its kin
        self.branch_weights: dict[str, list[int]] = {}
        self.register_names: dict[str, str] = {}  # the metadata that are one string
        self.assembly_given_labels: set[int] = set()  # lines that a block's address can reach
        self.block_numbers: dict[tuple[str, str], int] = {}  # what stands for a block's address


class Body(ir.Symbol):
    """A function that the module defines."""

    def __init__(self, name: str, where: Location, symbols: dict[str, str]) -> None:
        super().__init__(name, where)
        self.header = Excerpt("", "", 0)
        self.code = Excerpt("", "", 0)  # between the braces
        self._symbols = symbols

    @property
    def size(self) -> int:
        return len(self.code.text)

    @property
    def has_float(self) -> bool:
        text = self.code.text
        return "double" in text or "float" in text or "half" in text or "fp128" in text

    def references(self) -> list[str]:
        """The symbols that its text names, each once. Compiling it may add calls to helpers."""
        tokens: list[str] = list(dict.fromkeys(GLOBAL_NAME.findall(self.code.text)))
        names = [self._symbols.get(plain(token), "") for token in tokens]
        return [name for name in names if name]
