"""The functions, memory and statements of a random program, and its text as LLVM IR.

Each statement makes its own operands safe as it is written. So a program stays well defined, and
ends, whatever statements are dropped or moved and whatever operands are replaced. The reducer
relies on that.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from backend.tools.fuzz.writer import Operand, Variable, Writer, literal

TESTED = "test"  # the function whose result is the program's
RESULT = "result"  # the variable in which `main` leaves it


@dataclass(frozen=True)
class Area:
    """Bytes of memory: a global variable, a structure passed by value, or part of a frame."""

    name: str
    kind: str  # "data", "constant", "zeroed", "byval" or "local"
    size: int
    align: int


@dataclass(eq=False, kw_only=True)
class Statement:
    width: int = 0  # at which it works
    result: Variable | None = None
    operands: list[Operand] = field(default_factory=list)
    bodies: list[list[Statement]] = field(default_factory=list)

    def write(self, out: FunctionWriter) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class Function:
    name: str
    width: int  # of its result, which is `returned` plus `checksum`
    checksum: Variable
    parameters: list[Variable | Area] = field(default_factory=list)
    unnamed: list[Variable] = field(default_factory=list)  # its variable arguments
    body: list[Statement] = field(default_factory=list)
    returned: Operand = 0
    recursive: bool = False  # then it first takes how many times it may still call itself
    local: bool = False

    def types(self, word: int) -> list[str]:
        """Of the named parameters, with their attributes."""
        types = [f"i{word}"] if self.recursive else []
        for one in self.parameters:
            if isinstance(one, Area):
                types.append(f"ptr byval([{one.size} x i8]) align {one.align}")
            else:
                extension = " signext" if one.signed else " zeroext"
                types.append(f"i{one.width}{extension if one.width < word else ''}")
        return types


@dataclass
class Storage:
    """Where an area is. A local one's words are set, in `setup`, only if something uses them."""

    address: str
    setup: list[str]
    words: set[int] = field(default_factory=set)


def walk(body: list[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        for inner in statement.bodies:
            yield from walk(inner)


class FunctionWriter(Writer):
    def __init__(self, function: Function, word: int, declarations: dict[str, str]) -> None:
        super().__init__(word, declarations)
        self.function = function
        self.callees: list[Function] = []
        self.counters: set[str] = set()  # values known to be below the most trips of a loop
        self.storage: dict[Area, Storage] = {}
        self.prologue: list[str] = []

    def write(self, body: list[Statement]) -> None:
        for statement in body:
            statement.write(self)

    @contextmanager
    def writing_in(self, lines: list[str]) -> Iterator[None]:
        kept, self.lines = self.lines, lines
        yield
        self.lines = kept

    def displaced(self, address: str, offset: int) -> str:
        if not offset:
            return address
        return self.value(f"getelementptr i8, ptr {address}, i{self.word} {offset}")

    def address(self, area: Area, offset: int, size: int) -> str:
        """Of the start of an area, in which the given bytes have been set."""
        if area.kind not in ("local", "byval"):
            self.declarations[area.name] = _definition(area)
            return f"@{area.name}"
        if area.kind == "byval" and area in self.function.parameters:
            return f"%{area.name}"
        if area not in self.storage:
            with self.writing_in(self.prologue):
                address = self.value(f"alloca [{area.size} x i8], align {area.align}")
            self.storage[area] = Storage(address, self.prologue)
        storage, step = self.storage[area], self.word // 8
        with self.writing_in(storage.setup):
            for at in range(offset - offset % step, offset + size, step):
                if at not in storage.words:
                    storage.words.add(at)
                    first = literal(Random(f"{area.name} {at}").getrandbits(self.word), self.word)
                    place = self.displaced(storage.address, at)
                    self.emit(f"store i{self.word} {first}, ptr {place}, align {step}")
        return storage.address

    def hidden(self, address: str) -> str:
        """The same address, by a way that the compiler cannot follow."""
        with self.writing_in(self.prologue):
            cell = self.value("alloca ptr")
        self.emit(f"store volatile ptr {address}, ptr {cell}")
        return self.value(f"load volatile ptr, ptr {cell}")

    def give(self, operand: Operand) -> None:
        """Return from the function."""
        width = self.function.width
        value, checksum = self.read(operand, width), self.read(self.function.checksum, width)
        if value == "0" or checksum == "0":
            total = checksum if value == "0" else value
        else:
            total = self.binary("add", width, value, checksum)
        self.emit(f"ret i{width} {total}")

    def text(self) -> str:
        function = self.function
        names = ["depth"] * function.recursive + [one.name for one in function.parameters]
        types = function.types(self.word)
        parameters = [f"{kind} %{name}" for kind, name in zip(types, names, strict=True)]
        for one in function.parameters:
            if isinstance(one, Variable):
                self.values[one] = f"%{one.name}"
        if function.unnamed:
            parameters.append("...")
            cursor = self.value("alloca [4 x ptr]")  # any machine's `va_list` fits
            self.intrinsic("llvm.va_start.p0", "void", f"ptr {cursor}")
            for one in function.unnamed:
                self.values[one] = self.value(f"va_arg ptr {cursor}, i{one.width}")
            self.intrinsic("llvm.va_end.p0", "void", f"ptr {cursor}")
        self.write(function.body)
        self.give(function.returned)
        linkage = "internal " if function.local else ""
        head = f"define {linkage}i{function.width} @{function.name}({', '.join(parameters)}) {{"
        return "\n".join([head, "entry:", *self.prologue, *self.lines, "}"])


def _definition(area: Area) -> str:
    data = "".join(f"\\{byte:02X}" for byte in Random(area.name).randbytes(area.size))
    first = "zeroinitializer" if area.kind == "zeroed" else f'c"{data}"'
    kind = "constant" if area.kind == "constant" else "global"
    return f"@{area.name} = internal {kind} [{area.size} x i8] {first}, align {area.align}"


@dataclass
class Program:
    word: int
    integer: int  # the bits of C's `int`
    functions: list[Function]  # the first is TESTED

    def text(self) -> str:
        """Of the functions and variables that TESTED can reach."""
        declarations = {RESULT: f"@{RESULT} = global i{self.word} 0"}
        reached, texts = self.functions[:1], []
        for function in reached:
            out = FunctionWriter(function, self.word, declarations)
            texts.append(out.text())
            reached += [one for one in dict.fromkeys(out.callees) if one not in reached]
        main = Writer(self.word, declarations)
        result = main.value(f"call i{self.word} @{TESTED}()")
        main.emit(f"store volatile i{self.word} {result}, ptr @{RESULT}")
        main.emit(f"ret i{self.integer} {main.resize(result, self.word, self.integer, False)}")
        texts.append("\n".join([f"define i{self.integer} @main() {{", *main.lines, "}"]))
        return "\n\n".join(["\n".join(sorted(declarations.values())), *texts]) + "\n"
