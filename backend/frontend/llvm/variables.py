"""Parse global variables and aliases, with their initialisers."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm.layout import ARRAY, INTEGER, POINTER, STRUCT, VECTOR, Type
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.tokens import Excerpt, quoted
from backend.frontend.llvm.values import ValueParser
from backend.frontend.llvm.vocabulary import (
    IGNORED_VARIABLES,
    LINKAGES,
    SYMBOL_HINTS,
    VARIABLE_HINTS,
)
from backend.ir import Node
from isa.expr import ops
from isa.source import Location

_BLANK: Final = frozenset(["zeroinitializer", "undef", "poison"])
# The last is for constants that a dynamic linker fills in, and there are none.
_SECTION_ATTRIBUTES: Final = [
    '"bss-section"',
    '"data-section"',
    '"rodata-section"',
    '"relro-section"',
]
_DEFAULT_PRIORITY: Final = 65535  # the linker sorts the others by their sections' names
_STARTUP_LISTS: Final = {"@llvm.global_ctors": ".init_array", "@llvm.global_dtors": ".fini_array"}


def read_variable(module: Module, excerpt: Excerpt) -> None:
    """Add what a line `@name = ...` defines to the module."""
    where = Location(excerpt.file, excerpt.line, 1)
    _VariableParser(module, excerpt, ir.Function("", where, ir.Signature([], []))).parse()


class _VariableParser(ValueParser):
    """Constant expressions become nodes of a function that is thrown away."""

    def __init__(self, module: Module, excerpt: Excerpt, scratch: ir.Function) -> None:
        super().__init__(module, excerpt, scratch)
        self.pieces: list[bytes | int | ir.Address] = []
        self.pending = bytearray()  # bytes that are not yet among the pieces

    def parse(self) -> None:
        module, where = self.module, self.function.where
        token = self.take("a name")
        self.expect("=")
        linkage = self.take("a linkage") if self.peek() in LINKAGES else ""
        while self.peek() in SYMBOL_HINTS:
            self.at += 1
        if self.peek() == "thread_local":
            raise self.unsupported(self.at, "threads")
        space = None
        if self.peek() == "addrspace":
            space = self.layout.model.address_spaces.get(self.address_space())
            self.accept("externally_initialized")
        if self.peek() == "ifunc":
            raise self.unsupported(self.at, "indirect functions")
        if self.peek() not in ("global", "constant", "alias"):
            raise self.expected("'global', 'constant' or 'alias'")
        kind = self.take("a kind")
        name = module.symbols[token]
        symbol: ir.Symbol
        if token in _STARTUP_LISTS:
            self._startup_list(_STARTUP_LISTS[token])
            return
        if token in IGNORED_VARIABLES:
            return
        if not name:
            raise self.fault(0, f"the variable {quoted(token)} is not supported")
        if linkage == "appending":
            raise self.fault(2, "the linkage 'appending' is only for LLVM's own variables")
        if kind == "alias":
            symbol = self._alias(name)
        elif linkage in ("external", "extern_weak", "available_externally"):
            return
        else:
            symbol = data = ir.Data(name, where)
            whole = self.sized_type()
            self.fits_memory(whole.size, self.at - 1)
            data.size, data.align, data.constant = whole.size, whole.align, kind == "constant"
            if space is not None and space.shared and self.peek() not in ("undef", "poison"):
                raise self.fault(self.at, "a work-group's memory has no first value; write 'undef'")
            if space is not None and space.space and not space.shared:
                raise self.fault(0, f"a variable cannot be in 'addrspace({space.number})'")
            self._initialiser(whole)
            self._flush()
            data.pieces = self.pieces
        symbol.linkage = LINKAGES.get(linkage, "global")
        self._properties(symbol)
        if isinstance(symbol, ir.Alias):
            module.aliases.append(symbol)
        elif isinstance(symbol, ir.Data) and space is not None and space.shared:
            module.shared[name] = symbol
        elif isinstance(symbol, ir.Data) and symbol.section != "llvm.metadata":
            module.data.append(symbol)

    def _properties(self, symbol: ir.Symbol) -> None:
        while self.accept(","):
            if self.accept("align"):
                symbol.align = self.alignment()
            elif self.accept("section"):
                symbol.section = self.string()
            elif self.accept("comdat"):
                if self.peek() == "(":
                    self.skip()
            elif self.accept("code_model"):
                self.string()
            elif self.peek()[0] == "!":
                self.attachment()
            elif self.peek() in VARIABLE_HINTS:
                self.at += 1
            else:
                raise self.fault(self.at, f"the property {quoted(self.peek())} is not supported")
        while self.peek()[0] in '#"':
            self._attributes(symbol)
        self.expect_end()

    def _attributes(self, symbol: ir.Symbol) -> None:
        """Those of `#pragma clang section`, which names a section for each kind of variable."""
        start = self.at
        found: dict[str, str] = {}
        if self.peek()[0] == "#":
            found = self.attribute_group(self.take("a group"))
        else:
            self.attribute(found)
        for name in found:
            if name not in _SECTION_ATTRIBUTES:
                raise self.fault(start, f"the attribute {quoted(name)} is not supported")
        if isinstance(symbol, ir.Data) and not symbol.section and symbol.linkage != "common":
            blank = all(isinstance(piece, int) for piece in symbol.pieces)
            kind = "rodata" if symbol.constant else "bss" if blank else "data"
            symbol.section = found.get(f'"{kind}-section"', "")

    def _alias(self, name: str) -> ir.Alias:
        self.any_type()
        if self.peek() == "(":
            self.skip()
        self.expect(",")
        start = self.at
        if self.peek() in ("getelementptr", "bitcast", "addrspacecast", "inttoptr"):
            node = self.operand(self.layout.address)[0]
        else:
            node = self.scalar_of(POINTER)
        if node.op != ir.GLOBAL:
            raise self.fault(start, "an alias must be a symbol plus a constant")
        return ir.Alias(name, self.function.where, node.name, node.value)

    def _startup_list(self, section: str) -> None:
        start = self.at
        parts = self.typed()
        whole = self.type
        if whole.kind != ARRAY or whole.members[0].name != "{ i32, ptr, ptr }":
            raise self.fault(start, "expected an array of { i32, ptr, ptr }")
        size = self.module.word // 8
        by_priority: dict[int, list[Node]] = {}
        for index in range(0, len(parts), 3):
            if parts[index + 1].op != ops.CONST:
                by_priority.setdefault(parts[index].value, []).append(parts[index + 1])
        for priority in sorted(by_priority):
            name = section if priority == _DEFAULT_PRIORITY else f"{section}.{priority:05}"
            data = ir.Data(".L" + name[1:], self.function.where)
            data.linkage, data.section, data.align = "local", name, size
            for function in by_priority[priority]:
                self._scalar(function, size, start)
                data.size += size
            self._flush()
            data.pieces, self.pieces = self.pieces, []
            self.module.data.append(data)

    def _flush(self) -> None:
        if self.pending:
            self.pieces.append(bytes(self.pending) if any(self.pending) else len(self.pending))
            self.pending = bytearray()

    def _zeros(self, count: int) -> None:
        if count > 16:
            self._flush()
            self.pieces.append(count)
        elif count:
            self.pending.extend(bytes(count))

    def _initialiser(self, whole: Type) -> None:
        token = self.peek()
        start = self.at
        if token in _BLANK:
            self.at += 1
            self._zeros(whole.size)
        elif token.startswith('c"'):
            self.pending.extend(self.characters(whole))
        elif whole.kind == ARRAY or whole.kind == STRUCT:
            self._members(whole)
        elif whole.kind == INTEGER and token[-1].isdigit() and token[0] != "u" and token[0] != "@":
            size = (whole.width + 7) >> 3
            self._integer(self.integer() & ops.mask(whole.width), size)
            self._zeros(whole.size - size)
        else:
            parts = self.operand(whole)
            if whole.kind == VECTOR and whole.lane.width % 8:
                zero = self.build.const(0, whole.lane.width)
                parts = [zero if part.op == ir.UNDEF else part for part in parts]
                parts = self.build.regroup(parts, whole.width)
            for part in parts:
                self._scalar(part, (part.width + 7) >> 3, start)
            self._zeros(whole.size - ((whole.width + 7) >> 3))

    def _members(self, whole: Type) -> None:
        self.descend()
        closers = self.open_aggregate(whole)
        filled = 0
        for index in range(whole.count):
            member = self.next_member(whole, index)
            if whole.kind == STRUCT:
                self._zeros(whole.offsets[index] - filled)
                filled = whole.offsets[index]
            self._initialiser(member)
            filled += member.size
        self._zeros(whole.size - filled)
        for closer in closers:
            self.expect(closer)
        self.nesting -= 1

    def _integer(self, value: int, size: int) -> None:
        if size == 1:
            self.pending.append(value)
        else:
            self.pending.extend(value.to_bytes(size, "big" if self.layout.big_endian else "little"))

    def _scalar(self, node: Node, size: int, at: int) -> None:
        if node.op == ops.CONST or node.op == ir.UNDEF:
            self._integer(node.value, size)
            return
        factors: dict[str, int] = {}
        linear = _add_terms(node, 1, factors)
        offset = ops.signed(factors.pop("", 0), node.width)
        added = [name for name, factor in factors.items() if factor == 1]
        taken = [name for name, factor in factors.items() if factor == -1]
        symbols = len([factor for factor in factors.values() if factor])
        if linear and not symbols:
            self._integer(offset & ops.mask(node.width), size)
            return
        if not linear or len(added) != 1 or symbols != 1 + len(taken[:1]) or size * 8 != node.width:
            message = "a linker can only work out a symbol, less another, plus a constant"
            raise self.fault(at, message)
        self._flush()
        self.pieces.append(ir.Address(added[0], offset, size, taken[0] if taken else ""))


def _add_terms(node: Node, sign: int, factors: dict[str, int]) -> bool:
    """Sum an expression by symbol, the constant under "". False if it is not such a sum."""
    op = node.op
    if op == ops.CONST or op == ir.GLOBAL:
        factors[""] = factors.get("", 0) + sign * node.value
        if op == ir.GLOBAL:
            factors[node.name] = factors.get(node.name, 0) + sign
        return True
    if op == ops.ADD or op == ops.SUB:
        second = sign if op == ops.ADD else -sign
        return _add_terms(node.args[0], sign, factors) and _add_terms(node.args[1], second, factors)
    widened = op == ops.ZEXT and node.args[0].op == ir.GLOBAL
    return (op == ops.TRUNC or widened) and _add_terms(node.args[0], sign, factors)
