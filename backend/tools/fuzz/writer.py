"""Write one function of LLVM IR from assignments to variables, keeping it in SSA form."""

from __future__ import annotations

from dataclasses import dataclass

from isa.expr import ops


@dataclass(frozen=True)
class Variable:
    """It can be read at any width, and holds `initial` until it is assigned."""

    name: str
    width: int
    signed: bool = False  # how it is extended
    initial: int = 0


Operand = Variable | int
Values = dict[Variable, str]
Edge = tuple[str, Values]  # a block that has been left, and the variables at its end


def literal(value: int, width: int) -> str:
    return str(value & 1 if width == 1 else ops.signed(value & ops.mask(width), width))


def is_literal(value: str) -> bool:
    return not value.startswith("%")


class Writer:
    def __init__(self, word: int, declarations: dict[str, str]) -> None:
        self.word = word
        self.declarations = declarations  # the module's, by symbol
        self.lines: list[str] = []
        self.values: Values = {}
        self.block = "entry"
        self._names = 0

    def name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def emit(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def value(self, text: str) -> str:
        name = self.name("%t")
        self.emit(f"{name} = {text}")
        return name

    def binary(self, op: str, width: int, left: str, right: str | int) -> str:
        right = literal(right, width) if isinstance(right, int) else right
        return self.value(f"{op} i{width} {left}, {right}")

    def masked(self, width: int, value: str, mask: int) -> str:
        if is_literal(value):
            return literal(int(value) & mask, width)
        return self.binary("and", width, value, mask)

    def intrinsic(self, name: str, result: str, *arguments: str) -> str:
        """Each argument is a type and a value."""
        types = ", ".join(argument.split()[0] for argument in arguments)
        self.declarations[name] = f"declare {result} @{name}({types})"
        call = f"call {result} @{name}({', '.join(arguments)})"
        if result != "void":
            return self.value(call)
        self.emit(call)
        return ""

    def opaque(self, kind: str, value: str) -> str:
        """A value that the compiler cannot know."""
        symbol = f"@input{len(self.declarations)}"
        self.declarations[symbol] = f"{symbol} = global {kind} {value}"
        return self.value(f"load volatile {kind}, ptr {symbol}")

    def resize(self, value: str, width: int, wanted: int, signed: bool) -> str:
        if is_literal(value):
            number = int(value) & ops.mask(width)
            return literal(ops.signed(number, width) if signed else number, wanted)
        if width == wanted:
            return value
        op = "trunc" if wanted < width else "sext" if signed else "zext"
        return self.value(f"{op} i{width} {value} to i{wanted}")

    def read(self, operand: Operand, width: int) -> str:
        if isinstance(operand, int):
            return literal(operand, width)
        return self.resize(held(self.values, operand), operand.width, width, operand.signed)

    def assign(self, variable: Variable | None, value: str, width: int) -> None:
        if variable is not None:
            self.values[variable] = self.resize(value, width, variable.width, variable.signed)

    def leave(self, terminator: str) -> Edge:
        self.emit(terminator)
        return self.block, dict(self.values)

    def enter(self, label: str, edges: list[Edge]) -> None:
        """Start a block, with a phi for each variable on which its predecessors differ."""
        self.lines.append(f"{label}:")
        self.block, self.values = label, {}
        for variable in dict.fromkeys(one for _, values in edges for one in values):
            choices = {held(values, variable) for _, values in edges}
            same = len(choices) == 1
            self.values[variable] = choices.pop() if same else self.value(phi(variable, edges))


def held(values: Values, variable: Variable) -> str:
    return values.get(variable) or literal(variable.initial, variable.width)


def phi(variable: Variable, edges: list[Edge]) -> str:
    incoming = [f"[{held(values, variable)}, %{block}]" for block, values in edges]
    return f"phi i{variable.width} {', '.join(incoming)}"
