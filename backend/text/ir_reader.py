"""Read a module of the IR's text, as `ir_writer` prints it or as a person writes it.

A label that does not start with `.L`, or is in quotes, opens a function, a variable, a constant or
an alias, and the next line says which. A function's body is parsed each time that it is asked for.
"""

from __future__ import annotations

from backend import ir
from backend.target.context import Context
from backend.text.ir_function import FunctionReader
from backend.text.ir_tokens import HINTS, Line
from backend.text.ir_writer import piece_size
from isa.source import Diagnostic, InputError, Location, error

_PIECES = ("zeros", "bytes", "address")
_MOST_ERRORS = 100


class TextBody(ir.Symbol):
    """A function that the module defines."""

    has_float = True  # there is no telling, since floats are bit patterns

    def __init__(self, name: str, where: Location, heading: Line, context: Context) -> None:
        super().__init__(name, where)
        self.lines = [heading]
        self.context = context
        first = FunctionReader(name, where, context)
        first.heading(heading)
        self.linkage = first.function.linkage
        self.leaf = first.leaf and self.linkage == "local"

    @property
    def size(self) -> int:
        return sum(len(line.text) for line in self.lines)

    def read(self) -> ir.Function:
        for line in self.lines:
            line.at = 0
        return FunctionReader(self.name, self.where, self.context).read(self.lines)


class TextModule:
    def __init__(self) -> None:
        self.data: list[ir.Data] = []
        self.aliases: list[ir.Alias] = []
        self.bodies: list[TextBody] = []
        self.assembly = ""
        self.weak_references: list[str] = []


class _ModuleReader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.module = TextModule()
        self.names: set[str] = set()
        self.label: tuple[str, Location] | None = None  # that waits to be told what it is
        self.current: ir.Symbol | None = None
        self.lost = False  # after a bad heading, until the next one

    def line(self, line: Line) -> None:
        first = line.peek()
        if line.peek(1) == ":" and line.peek(2) in ("", HINTS) and not first.startswith(".L"):
            self._label(line)
        elif self.label is not None:
            (name, where), self.label, self.lost = self.label, None, True
            self._open(line, name, where)
            self.lost = False
        elif first in ("weak", "assembly") and line.peek(1) not in (":", "="):
            if line.take() == "weak":
                self.module.weak_references.append(line.symbol())
            else:
                self.module.assembly += "\n" * bool(self.module.assembly) + line.string()
            line.end()
        elif isinstance(self.current, TextBody):
            self.current.lines.append(line)
        elif isinstance(self.current, ir.Data):
            self._piece(line, self.current)
        elif not self.lost:
            self.lost = True
            raise error(line.start(), "this is in no function; start one with a label such as `f:`")

    def _label(self, line: Line) -> None:
        self.close()
        self.current, self.lost = None, True
        name = line.name()
        line.expect(":")
        line.end()
        if name in self.names:
            raise error(line.start(), f"'{name}' is defined twice")
        self.names.add(name)
        self.label = name, line.start()

    def close(self) -> None:
        label, self.label = self.label, None
        if label is not None:
            mend = "follow it with `function (...) -> (...)`; a block's label starts with `.L`"
            raise error(label[1], f"nothing says what '{label[0]}' is; {mend}")

    def _open(self, line: Line, name: str, where: Location) -> None:
        kind = line.choice(("function", "variable", "constant", "alias"))
        if kind == "function":
            line.at = 0
            self.current = body = TextBody(name, where, line, self.context)
            self.module.bodies.append(body)
            return
        if kind == "alias":
            self.current = alias = ir.Alias(name, where, line.symbol(), line.offset())
            self.module.aliases.append(alias)
        else:
            self.current = data = ir.Data(name, where)
            data.constant = kind == "constant"
            self.module.data.append(data)
        for _ in line.more_items():
            line.placement(self.current)
        line.end()

    def _piece(self, line: Line, data: ir.Data) -> None:
        kind = line.choice(_PIECES)
        if kind == "address":
            symbol, offset = line.symbol(), line.offset()
            line.expect(":")
            size = int(line.choice(("8", "16", "32", "64"))) // 8
            minus = line.symbol() if line.accept("minus") else ""
            data.pieces.append(ir.Address(symbol, offset, size, minus))
        else:
            data.pieces.append(line.integer() if kind == "zeros" else line.raw_string())
        data.size += piece_size(data.pieces[-1])
        line.end()


def read_ir(text: str, file_name: str, context: Context) -> TextModule:
    reader, diagnostics = _ModuleReader(context), list[Diagnostic]()
    for number, written in enumerate(text.split("\n"), 1):
        line = Line(file_name, number, written)
        try:
            if line.tokens and len(diagnostics) < _MOST_ERRORS:
                reader.line(line)
        except InputError as failure:
            diagnostics += failure.diagnostics
    if diagnostics:
        raise InputError(diagnostics)
    reader.close()
    if not text.strip():
        raise error(Location(file_name), "the file is empty")
    return reader.module
