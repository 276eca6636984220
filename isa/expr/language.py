"""Read the expression language into typed trees. Text is parsed with `ast` and never executed.

A value has a width and may be marked signed. Where widths meet, the narrower value is extended as
its mark says. Numbers, and extensions that name no width, are *flexible*: they take the width of
what they meet, and the scope's width if they meet nothing. An operation is signed if either
operand is; a right shift, if its left one is.
"""

from __future__ import annotations

import ast
import re
import warnings
from typing import Final

from isa.expr import Expr, binary, const, extract, floats, invert, make, ops, resize, select, truth
from isa.source import suggest

MAX_WIDTH: Final = 1024
MAX_NESTING: Final = 100
MAX_NODES: Final = 20000

_ARITHMETIC: Final[dict[type, tuple[int, int]]] = {  # unsigned, signed
    ast.Add: (ops.ADD, ops.ADD),
    ast.Sub: (ops.SUB, ops.SUB),
    ast.Mult: (ops.MUL, ops.MUL),
    ast.FloorDiv: (ops.UDIV, ops.SDIV),
    ast.Mod: (ops.UREM, ops.SREM),
    ast.BitAnd: (ops.AND, ops.AND),
    ast.BitOr: (ops.OR, ops.OR),
    ast.BitXor: (ops.XOR, ops.XOR),
    ast.LShift: (ops.SHL, ops.SHL),
    ast.RShift: (ops.LSHR, ops.ASHR),
}
_COMPARISONS: Final[dict[type, tuple[int, int, bool]]] = {  # unsigned, signed, mirrored
    ast.Eq: (ops.EQ, ops.EQ, False),
    ast.NotEq: (ops.NE, ops.NE, False),
    ast.Lt: (ops.ULT, ops.SLT, False),
    ast.LtE: (ops.ULE, ops.SLE, False),
    ast.Gt: (ops.ULT, ops.SLT, True),
    ast.GtE: (ops.ULE, ops.SLE, True),
}
_UNIFORM: Final = {  # name: operands, unsigned and signed operation, all at one width
    "min": (2, ops.UMIN, ops.SMIN),
    "max": (2, ops.UMAX, ops.SMAX),
    "mulh": (2, ops.MULHU, ops.MULHS),
    **{
        ops.NAMES[op]: (count, op, op)
        for count, group in (
            (1, [ops.CLZ, ops.CTZ, ops.POPCOUNT, ops.BSWAP, ops.BITREV, ops.ABS]),
            (1, ops.family(ops.is_float_unary)),
            (2, [ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FMIN, ops.FMAX]),
            (2, [ops.FMINNUM, ops.FMAXNUM]),
            (2, [ops.FEQ, ops.FLT, ops.FLE, ops.FUNORD]),
            (3, [ops.FMA]),
        )
        for op in group
    },
}
_COUNTED: Final = {"rotl": ops.ROTL, "rotr": ops.ROTR, "fshl": ops.FSHL, "fshr": ops.FSHR}
_CONVERSIONS: Final = {ops.NAMES[op]: op for op in ops.family(ops.is_float_conversion)}
_RESIZES: Final = ("sext", "zext", "trunc")
_CARRIES: Final = ("carry", "overflow")
BUILTINS: Final = sorted(
    [*_UNIFORM, *_COUNTED, *_CONVERSIONS, *_RESIZES, *_CARRIES, "signed", "unsigned", "concat"]
)
_MEMORY: Final = re.compile(r"mem(8|16|32|64|128)")


class LanguageError(Exception):
    """A mistake in an expression; `line` and `column` count from 0 within its text."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.column = column


def mistake(node: ast.expr | ast.stmt, message: str) -> LanguageError:
    return LanguageError(message, node.lineno - 1, node.col_offset)


def parse_statements(text: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(text.strip()).body
    except SyntaxError as failure:
        line, column = (failure.lineno or 1) - 1, (failure.offset or 1) - 1
        raise LanguageError(f"{failure.msg} (the syntax is Python's)", line, column) from None
    except (ValueError, RecursionError, MemoryError):
        raise LanguageError("this cannot be read as an expression") from None
    level: list[ast.AST] = list(body)
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return body
    raise LanguageError(f"nested deeper than the limit of {MAX_NESTING}")


def parse_expression(text: str) -> ast.expr:
    body = parse_statements(text)
    if len(body) != 1 or not isinstance(body[0], ast.Expr):
        raise LanguageError("expected one expression")
    return body[0].value


def memory_width(name: str) -> int:
    """The width of an access `memN[a]` of a size that every machine with bytes has, or else 0."""
    found = _MEMORY.fullmatch(name)
    return int(found[1]) if found else 0


class Term:
    """A value whose width may not be settled yet."""

    def __init__(self, width: int, signed: bool, least: int = 0) -> None:
        self.width = width  # 0 if flexible
        self.signed = signed
        self.least = least  # a flexible term is never made narrower than this
        self.number: int | None = None
        self.expr: Expr | None = None
        self.op = -1
        self.parts: list[Term] = []
        self.size = 1  # of the tree that `at` walks

    def at(self, width: int) -> Expr:
        """The value, extended or cut to a width."""
        if self.expr is not None:
            return resize(self.expr, width, self.signed)
        if self.number is not None:
            return const(self.number, width)
        inner = max(width, self.least)
        if self.op < 0:
            return self.parts[0].at(width)
        if self.op == ops.SELECT:
            first, second = self.parts[1].at(inner), self.parts[2].at(inner)
            return resize(select(self.parts[0].at(1), first, second), width)
        return resize(_operate(self.op, inner, self.parts), width)


def fixed(expr: Expr, signed: bool = False) -> Term:
    term = Term(expr.width, signed)
    term.expr = expr
    return term


def number(value: int) -> Term:
    if value.bit_length() > MAX_WIDTH:
        raise LanguageError(f"a number is wider than the limit of {MAX_WIDTH} bits")
    term = Term(0, False)
    term.number = value
    return term


def _flexible(op: int, signed: bool, parts: list[Term], least: int) -> Term:
    term = Term(0, signed, least)
    term.op, term.parts = op, parts
    term.size += sum(part.size for part in parts)
    if term.size > MAX_NODES:
        raise LanguageError(f"this expands past the limit of {MAX_NODES} operations")
    return term


def _operate(op: int, width: int, parts: list[Term]) -> Expr:
    """An operation at a width. A count wider than the value keeps all of its meaning."""
    args = [part.at(width) for part in parts]
    last = parts[-1]
    if ops.is_shift(op) and last.number is not None:
        args[1] = const(last.number if 0 <= last.number < width else width, width)
    elif ops.is_shift(op) and last.width > width:
        wide = parts[0].at(width)
        wide = resize(wide, last.width, op == ops.ASHR)
        return resize(binary(op, wide, last.at(last.width)), width)
    elif op in _COUNTED.values() and last.width > width:
        args[-1] = resize(binary(ops.UREM, last.at(last.width), const(width, last.width)), width)
    return make(op, 1 if ops.is_compare(op) else width, args)


class Scope:
    """The names that an expression may use. Subclass `lookup` to invent them on demand."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.names: dict[str, Term] = {}
        self.arrays: dict[str, list[Term]] = {}  # register classes, as in `gpr[3]`
        self.functions: dict[str, tuple[list[str], ast.expr]] = {}
        self.memory = False  # whether `memN[a]` is allowed
        self.used: set[str] = set()
        self._depth = 0
        self._steps = 0

    def lookup(self, node: ast.Name) -> Term:
        term = self.names.get(node.id)
        if term is None:
            raise mistake(node, f"unknown name '{node.id}'{suggest(node.id, self.names)}")
        self.used.add(node.id)
        return term

    def value(self, node: ast.expr, width: int = 0) -> Expr:
        """An expression at a width, or else at its own."""
        term = self.term(node)
        return term.at(width or self.settled(term))

    def condition(self, node: ast.expr) -> Expr:
        return truth(self.value(node))

    def integer(self, node: ast.expr) -> int:
        found = self.term(node).number
        if found is None:
            raise mistake(node, "expected a constant number here")
        return found

    def settled(self, *terms: Term) -> int:
        """The width at which some terms meet."""
        width = max(term.width for term in terms) or self.width
        if any(not term.width for term in terms):
            for term in terms:
                if term.least:
                    width = max(width, self.width, term.least)
                elif term.number is not None and not -(1 << width - 1) <= term.number < 1 << width:
                    width = max(self.width, 1 << (term.number.bit_length() - 1).bit_length())
        return width

    def term(self, node: ast.expr) -> Term:
        self._steps += 1
        if self._steps > 10 * MAX_NODES:
            raise mistake(node, f"this expands past the limit of {MAX_NODES} operations")
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            term = number(int(node.value))
        elif isinstance(node, ast.Name):
            term = self.lookup(node)
        elif isinstance(node, ast.BinOp):
            term = self._arithmetic(node)
        elif isinstance(node, ast.UnaryOp):
            term = self._unary(node)
        elif isinstance(node, ast.Compare):
            term = self._comparison(node)
        elif isinstance(node, ast.BoolOp):
            result = self.condition(node.values[0])
            for value in node.values[1:]:
                op = ops.AND if isinstance(node.op, ast.And) else ops.OR
                result = binary(op, result, self.condition(value))
            term = fixed(result)
        elif isinstance(node, ast.IfExp):
            term = self.choose(
                self.condition(node.test), self.term(node.body), self.term(node.orelse)
            )
        elif isinstance(node, ast.Subscript):
            term = self._subscript(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
            term = self.call(node, node.func.id)
        else:
            raise mistake(node, f"'{ast.unparse(node)[:40]}' is not in the expression language")
        if term.expr is not None:
            self.check_size(term.expr)
        return term

    def check_size(self, expr: Expr) -> None:
        """Rules and formulas are used as trees, so a shared part counts each time."""
        if expr.size > MAX_NODES:
            raise LanguageError(f"this expands past the limit of {MAX_NODES} operations")

    def choose(self, condition: Expr, a: Term, b: Term) -> Term:
        if condition.op == ops.CONST and not (a.width or b.width):
            return a if condition.value else b
        return self._combine(ops.SELECT, [fixed(condition), a, b], [a, b])

    def _combine(self, op: int, parts: list[Term], deciding: list[Term]) -> Term:
        """An operation whose width and sign follow from the `deciding` operands."""
        signed = any(term.signed for term in deciding)
        least = max(max(term.least, term.width) for term in deciding)
        pending = _flexible(op, signed, parts, least)
        if not any(term.width for term in deciding) or any(term.least for term in deciding):
            return pending
        return fixed(pending.at(self.settled(*deciding)), signed)

    def _arithmetic(self, node: ast.BinOp) -> Term:
        pair = _ARITHMETIC.get(type(node.op))
        if pair is None:
            raise mistake(node, "the operators are + - * // % & | ^ << >>; divide with //")
        a, b = self.term(node.left), self.term(node.right)
        shift = ops.is_shift(pair[0])
        op = pair[a.signed or (b.signed and not shift)]
        if a.number is not None and b.number is not None:
            exact = op in (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR)
            if exact or (0 < b.number <= MAX_WIDTH and (a.number >= 0 or op == ops.SHL)):
                wide = 4 * MAX_WIDTH
                args = [a.number & ops.mask(wide), b.number & ops.mask(wide)]
                return number(ops.signed(ops.apply(op, wide, args, wide), wide))
        return self._combine(op, [a, b], [a] if shift else [a, b])

    def _unary(self, node: ast.UnaryOp) -> Term:
        if isinstance(node.op, ast.Not):
            return fixed(invert(self.condition(node.operand)))
        a = self.term(node.operand)
        if isinstance(node.op, ast.UAdd):
            return a
        negate = isinstance(node.op, ast.USub)
        if a.number is not None:
            return number(-a.number if negate else ~a.number)
        if negate:
            return self._combine(ops.SUB, [number(0), a], [a])
        return self._combine(ops.XOR, [a, number(-1)], [a])

    def _comparison(self, node: ast.Compare) -> Term:
        result, a = const(1, 1), self.term(node.left)
        for operator, right in zip(node.ops, node.comparators, strict=True):
            entry = _COMPARISONS.get(type(operator))
            if entry is None:
                raise mistake(node, "the comparisons are == != < <= > >=")
            b = self.term(right)
            op, parts = (
                entry[1] if a.signed or b.signed else entry[0],
                [b, a] if entry[2] else [a, b],
            )
            if a.number is not None and b.number is not None:
                op, width = entry[1], MAX_WIDTH + 1
            else:
                width = self.settled(a, b)
            result = binary(ops.AND, result, _operate(op, width, parts))
            a = b
        return fixed(result)

    def bit_range(self, node: ast.expr, width: int) -> tuple[int, int]:
        """A constant index or `high:low` slice of `width` bits, as (low, count)."""
        if not isinstance(node, ast.Slice):
            high = low = self.integer(node)
        elif node.lower is None or node.upper is None or node.step is not None:
            raise mistake(node, "write a slice as x[high:low]")
        else:
            high, low = self.integer(node.lower), self.integer(node.upper)
        if high < low:
            raise mistake(node, f"a slice runs from high to low: write [{low}:{high}]")
        if low < 0 or high >= width:
            raise mistake(node, f"the value has only bits {width - 1} to 0")
        return low, high - low + 1

    def access(self, node: ast.Subscript) -> tuple[Expr, int] | None:
        """The address and the width, if this is an access to memory."""
        width = memory_width(node.value.id) if isinstance(node.value, ast.Name) else 0
        if width and not self.memory:
            raise mistake(node, "memory cannot be read here")
        return (self.value(node.slice, self.width), width) if width else None

    def _subscript(self, node: ast.Subscript) -> Term:
        access = self.access(node)
        if access is not None:
            return fixed(make(ops.LOAD, access[1], [access[0]]))
        if isinstance(node.value, ast.Name) and node.value.id in self.arrays:
            array, index = self.arrays[node.value.id], self.integer(node.slice)
            if not 0 <= index < len(array):
                raise mistake(node, f"'{node.value.id}' has only {len(array)} registers")
            return array[index]
        whole = self.term(node.value)
        width = self.settled(whole)
        if not isinstance(node.slice, ast.Slice):
            position = self.term(node.slice)
            if position.number is None:
                return fixed(resize(_operate(ops.LSHR, width, [whole, position]), 1))
        low, count = self.bit_range(node.slice, whole.width or MAX_WIDTH)
        return fixed(extract(whole.at(max(width, low + count)), low, count))

    def call(self, node: ast.Call, name: str) -> Term:
        args = [self.term(arg) for arg in node.args]
        if name in self.functions:
            return self._expand(node, name, args)
        if name in ("signed", "unsigned"):
            _expect(node, name, 1, 1)
            if args[0].expr is not None:
                return fixed(args[0].expr, name == "signed")
            return _flexible(-1, name == "signed", args, args[0].least)
        if name in _RESIZES or name in _CONVERSIONS:
            _expect(node, name, 1, 2)
            return self._resize(node, name, args)
        if name == "concat":
            _expect(node, name, 2, 64)
            result = args[0].at(self.settled(args[0]))
            for arg in args[1:]:
                low = arg.at(self.settled(arg))
                result = make(ops.CONCAT, _width(node, result.width + low.width), [result, low])
            return fixed(result)
        if name in _CARRIES:
            _expect(node, name, 2, 3)
            return fixed(self._carry(name == "overflow", args))
        if name in _COUNTED:
            count = 2 if name.startswith("rot") else 3
            _expect(node, name, count, count)
            return self._combine(_COUNTED[name], args, args[:-1])
        if name not in _UNIFORM:
            hint = suggest(name, [*BUILTINS, *self.functions])
            raise mistake(node, f"unknown function '{name}'{hint}")
        count, unsigned_op, signed_op = _UNIFORM[name]
        _expect(node, name, count, count)
        signed, width = any(arg.signed for arg in args), self.settled(*args)
        op = signed_op if signed else unsigned_op
        if ops.is_float(op):
            _float_width(node, width)
        if op == ops.BSWAP and width % 8:
            raise mistake(node, "bswap needs whole bytes")
        return fixed(_operate(op, width, args), signed and unsigned_op != signed_op)

    def _expand(self, node: ast.Call, name: str, args: list[Term]) -> Term:
        parameters, body = self.functions[name]
        _expect(node, name, len(parameters), len(parameters))
        if self._depth >= 8:
            raise mistake(node, f"'{name}' calls functions more than 8 deep, or calls itself")
        outer = self.names
        self.names = {**outer, **dict(zip(parameters, args, strict=True))}
        self._depth += 1
        try:
            return self.term(body)
        except LanguageError as failure:
            raise mistake(node, f"in '{name}': {failure.message}") from None
        finally:
            self.names = outer
            self._depth -= 1

    def _resize(self, node: ast.Call, name: str, args: list[Term]) -> Term:
        source = args[0].at(self.settled(args[0]))
        width = _width(node, self.integer(node.args[1])) if len(args) == 2 else 0
        if name in _CONVERSIONS:
            op, width = _CONVERSIONS[name], width or source.width
            if op not in (ops.SITOF, ops.UITOF):
                _float_width(node, source.width)
            if op not in (ops.FTOSI, ops.FTOUI):
                _float_width(node, width)
            return fixed(make(op, width, [source]))
        if name == "trunc":
            return fixed(args[0].at(width or self.width))
        if width:
            return fixed(resize(source, width, name == "sext"))
        return _flexible(-1, False, [fixed(source, name == "sext")], source.width)

    def _carry(self, overflow: bool, args: list[Term]) -> Expr:
        """Whether a + b + c leaves the unsigned range, or the signed one."""
        width = self.settled(args[0], args[1])
        a, b = args[0].at(width), args[1].at(width)
        carry_in = args[2].at(1) if len(args) == 3 else const(0, 1)
        total = binary(ops.ADD, binary(ops.ADD, a, b), resize(carry_in, width))
        if overflow:
            both = binary(ops.AND, binary(ops.XOR, total, a), binary(ops.XOR, total, b))
            return binary(ops.SLT, both, const(0, width))
        return select(carry_in, binary(ops.ULE, total, a), binary(ops.ULT, total, a))


def _expect(node: ast.Call, name: str, least: int, most: int) -> None:
    if not least <= len(node.args) <= most:
        wanted = str(least) if least == most else f"{least} to {most}"
        raise mistake(node, f"{name}() takes {wanted} arguments, not {len(node.args)}")


def _width(node: ast.expr, width: int) -> int:
    if not 1 <= width <= MAX_WIDTH:
        raise mistake(node, f"a width is from 1 to {MAX_WIDTH}")
    return width


def _float_width(node: ast.expr, width: int) -> None:
    if width not in floats.FRACTION_BITS:
        raise mistake(node, f"a floating-point value has 16, 32, 64 or 128 bits, not {width}")
