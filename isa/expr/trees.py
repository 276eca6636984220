"""Typed expression trees: building them in a simple form, evaluating and rewriting them.

An `Expr` is immutable, and equal to any other of the same structure. `make` folds constants and
applies the identities that let two spellings of one meaning come out alike. Parts may be shared, so
that `size` is exponential in the number of operations; all that is here takes time for the latter.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from isa.expr import identities, ops
from isa.expr.ops import (
    ADD,
    AND,
    CONCAT,
    CONST,
    EQ,
    LOAD,
    LSHR,
    MUL,
    NE,
    OR,
    SELECT,
    SEXT,
    SHL,
    SLT,
    SUB,
    TRUNC,
    ULE,
    ULT,
    VAR,
    XOR,
    ZEXT,
    mask,
)

_HASH_MASK: Final = (1 << 40) - 1
SMALL_TREE: Final = 64  # up to this size, visiting a shared part again is cheaper than noting it
_LARGEST_SEARCHED: Final = 20_000
_LONGEST_SHOWN: Final = 1000


class Expr:
    """`value` is a CONST's value, a VAR's number, or a REG's register index."""

    def __init__(
        self, op: int, width: int, args: list[Expr], value: int = 0, name: str = ""
    ) -> None:
        self.op = op
        self.width = width
        self.args = args
        self.value = value
        self.name = name  # for people; no part of the structure
        code = (op * 1009 + width) * 1013 + value % 1000003
        size, depth, loads = 1, 0, op == LOAD
        for arg in args:
            code = (code * 8191 + arg.code) & _HASH_MASK
            size += arg.size
            depth, loads = max(depth, arg.depth), loads or arg.loads
        self.code: int = code  # a hash that is the same in every process
        self.size: int = size  # of the tree, with shared parts counted each time
        self.depth: int = depth + 1
        self.loads: bool = loads

    def __reduce__(self) -> tuple[type[Expr], tuple[int, int, list[Expr], int, str]]:
        return Expr, (self.op, self.width, self.args, self.value, self.name)

    def __hash__(self) -> int:
        return self.code

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr)
            and self.code == other.code
            and self.op == other.op
            and self.width == other.width
            and self.value == other.value
            and (self.args == other.args if self.size <= SMALL_TREE else _same_parts(self, other))
        )

    def __repr__(self) -> str:
        if self.op == CONST:
            return str(ops.signed(self.value, self.width) if self.width > 1 else self.value)
        head = self.name or (ops.NAMES[self.op] if ops.in_language(self.op) else f"op{self.op}")
        if self.size > _LONGEST_SHOWN:
            return f"{head}{self.width}(...)"
        return f"{head}{self.width}({', '.join(map(repr, self.args))})" if self.args else head


def _same_parts(first: Expr, second: Expr) -> bool:
    pending, seen = [(first, second)], set[tuple[int, int]]()
    while pending:
        a, b = pending.pop()
        if a is not b and (id(a), id(b)) not in seen:
            if a.code != b.code or a.op != b.op or a.width != b.width or a.value != b.value:
                return False
            if len(a.args) != len(b.args):
                return False
            seen.add((id(a), id(b)))
            pending.extend(zip(a.args, b.args, strict=True))
    return True


def const(value: int, width: int) -> Expr:
    return Expr(CONST, width, [], value & mask(width))


def var(number: int, width: int, name: str = "") -> Expr:
    return Expr(VAR, width, [], number, name or f"v{number}")


def binary(op: int, a: Expr, b: Expr) -> Expr:
    return make(op, 1 if ops.is_compare(op) else a.width, [a, b])


def invert(a: Expr) -> Expr:
    return binary(XOR, a, const(-1, a.width))


def negation(compare: Expr) -> Expr:
    """The inverse of an integer comparison. Unlike `invert`, it is not simplified."""
    op, args = identities.inverse(compare.op, compare.args)
    return Expr(op, 1, args)


def select(condition: Expr, a: Expr, b: Expr) -> Expr:
    return make(SELECT, a.width, [condition, a, b])


def resize(a: Expr, width: int, signed: bool = False) -> Expr:
    if a.width == width:
        return a
    return make(TRUNC if width < a.width else SEXT if signed else ZEXT, width, [a])


def extract(a: Expr, low: int, width: int) -> Expr:
    return resize(binary(LSHR, a, const(low, a.width)), width)


def truth(a: Expr) -> Expr:
    """Width 1: whether a value is not zero."""
    return a if a.width == 1 else binary(NE, a, const(0, a.width))


def make(op: int, width: int, args: list[Expr]) -> Expr:
    """An operation, simplified if a constant or a repeated operand allows."""
    if op == LOAD or not ops.in_language(op):
        return Expr(op, width, args)
    constant = True
    for arg in args:
        constant = constant and arg.op == CONST
    if constant:
        return const(ops.apply(op, width, [arg.value for arg in args], args[-1].width), width)
    if ops.commutes(op) and args[0].op == CONST:
        args = [args[1], args[0], *args[2:]]
    simpler: Expr | None = None
    if ops.is_binary(op):
        simpler = _simplify_binary(op, width, args[0], args[1])
    elif ops.is_integer_compare(op):
        simpler = _simplify_compare(op, args[0], args[1])
    elif op == SELECT:
        simpler = _simplify_select(args[0], args[1], args[2])
    elif ops.is_resize(op):
        simpler = _simplify_resize(op, width, args[0])
    elif op == ops.FMINNUM or op == ops.FMAXNUM:
        simpler = args[0] if args[0] == args[1] and _is_float_result(args[0]) else None
    elif op == CONCAT and _is(args[0], 0):
        simpler = resize(args[1], width)
    return Expr(op, width, args) if simpler is None else simpler


def _is(a: Expr, value: int) -> bool:
    return a.op == CONST and a.value == value & mask(a.width)


def _is_float_result(a: Expr) -> bool:
    """Whether a value is a number, or the one NaN that operations make."""
    if a.op == SELECT:
        return (
            a.size <= _LARGEST_SEARCHED
            and _is_float_result(a.args[1])
            and _is_float_result(a.args[2])
        )
    return ops.gives_float(a.op) or (a.op == AND and _is(a.args[1], 1 << (a.width - 1)))


def _simplify_binary(op: int, width: int, a: Expr, b: Expr) -> Expr | None:
    if b.op != CONST:
        if _is(a, 0) and identities.keeps_zero(op):
            return a
        if a == b:
            return (
                const(0, width)
                if identities.cancels(op)
                else a
                if identities.is_idempotent(op)
                else None
            )
        if op == ADD and b.op == SUB and _is(b.args[0], 0):
            return binary(SUB, a, b.args[1])
        return None
    value = b.value
    if identities.is_identity(op, value, width):
        return a
    if identities.is_absorbing(op, value, width):
        return b
    if op in (SHL, LSHR) and value >= width:
        return const(0, width)
    if op == SUB:
        return binary(ADD, a, const(-value, width))
    if op == a.op and op in (ADD, MUL, AND, OR, XOR) and a.args[1].op == CONST:
        return binary(op, a.args[0], binary(op, a.args[1], b))
    if op == XOR and width == 1 and ops.is_integer_compare(a.op):
        opposite, args = identities.inverse(a.op, a.args)
        return make(opposite, 1, args)
    if op == LSHR and a.op == CONCAT and value >= a.args[1].width:
        return binary(LSHR, resize(a.args[0], width), const(value - a.args[1].width, width))
    return None


def _simplify_compare(op: int, a: Expr, b: Expr) -> Expr | None:
    if a == b:
        return const(int(identities.is_reflexive(op)), 1)
    if op == ULT and (_is(b, 0) or _is(b, 1)):
        return binary(EQ, a, const(0, a.width)) if b.value else const(0, 1)
    if op == ULT and _is(a, 0):
        return binary(NE, b, a)
    if op == ULE and (_is(a, 0) or _is(b, 0)):
        return const(1, 1) if a.op == CONST else binary(EQ, a, b)
    if not ops.is_equality(op) or b.op != CONST:
        return None
    if a.width == 1:
        return a if (b.value == 1) == (op == EQ) else invert(a)
    if a.op == ZEXT and b.value <= mask(a.args[0].width):
        return binary(op, a.args[0], const(b.value, a.args[0].width))
    if a.op == SELECT and a.args[1].op == CONST and a.args[2].op == CONST:
        return select(a.args[0], binary(op, a.args[1], b), binary(op, a.args[2], b))
    return None


def _simplify_select(condition: Expr, a: Expr, b: Expr) -> Expr | None:
    if condition.op == CONST:
        return a if condition.value else b
    if a == b:
        return a
    if condition.op == XOR and _is(condition.args[1], 1):
        return select(condition.args[0], b, a)
    if a.op == SELECT and a.args[0] == condition:
        return select(condition, a.args[1], b)
    if b.op == SELECT and b.args[0] == condition:
        return select(condition, a, b.args[2])
    if _is(a, 1) and _is(b, 0):
        return resize(condition, a.width)
    if _is(a, 0) and _is(b, 1):
        return resize(invert(condition), a.width)
    return None


def _simplify_resize(op: int, width: int, a: Expr) -> Expr | None:
    if a.width == width:
        return a
    if op != TRUNC:
        return make(a.op, width, a.args) if a.op in (op, ZEXT) else None
    if ops.is_resize(a.op):
        return resize(a.args[0], width, a.op == SEXT)
    if a.op == CONCAT and width <= a.args[1].width:
        return resize(a.args[1], width)
    if a.op == SELECT and a.args[1].op == CONST and a.args[2].op == CONST:
        return select(a.args[0], resize(a.args[1], width), resize(a.args[2], width))
    if width == 1 and a.op == LSHR and _is(a.args[1], a.width - 1):
        return binary(SLT, a.args[0], const(0, a.width))
    return None


def substitute(expr: Expr, bindings: dict[Expr, Expr]) -> Expr:
    """Replace parts of a tree, all at once, and simplify what changes."""
    return _substitute(expr, bindings, {} if expr.size > SMALL_TREE else None)


def _substitute(expr: Expr, bindings: dict[Expr, Expr], done: dict[Expr, Expr] | None) -> Expr:
    found = bindings.get(expr)
    if found is not None:
        return found
    if not expr.args:
        return expr
    if done is not None and expr in done:
        return done[expr]
    found, args = expr, [_substitute(arg, bindings, done) for arg in expr.args]
    for old, new in zip(expr.args, args, strict=True):
        if old is not new:
            found = make(expr.op, expr.width, args)
            break
    if done is not None:
        done[expr] = found
    return found


def walk(expr: Expr) -> list[Expr]:
    """Each distinct part of a tree, operands before users."""
    return walk_all([expr])


def walk_all(exprs: list[Expr]) -> list[Expr]:
    seen: dict[Expr, None] = {}
    for expr in exprs:
        _visit(expr, seen)
    return list(seen)


def _visit(expr: Expr, seen: dict[Expr, None]) -> None:
    if expr not in seen:
        for arg in expr.args:
            _visit(arg, seen)
        seen[expr] = None


def leaves(expr: Expr) -> list[Expr]:
    """The variables, registers and addresses that a tree reads."""
    return [part for part in walk(expr) if not part.args and part.op != CONST]


def evaluate(
    expr: Expr, values: dict[Expr, int], load: Callable[[int, int], int] | None = None
) -> int:
    """The value of a tree, given those of its leaves and `load(address, width)`.

    Only the chosen arm of a select is evaluated.
    """
    return _evaluate(expr, values, load, {} if expr.size > SMALL_TREE else None)


def _evaluate(
    expr: Expr,
    values: dict[Expr, int],
    load: Callable[[int, int], int] | None,
    done: dict[Expr, int] | None,
) -> int:
    op = expr.op
    if op == CONST:
        return expr.value
    if not expr.args:
        return values[expr]
    if done is not None and expr in done:
        return done[expr]
    if op == SELECT:
        chosen = expr.args[1 if _evaluate(expr.args[0], values, load, done) else 2]
        result = _evaluate(chosen, values, load, done)
    elif op == LOAD:
        assert load is not None
        result = load(_evaluate(expr.args[0], values, load, done), expr.width)
    else:
        args = [_evaluate(arg, values, load, done) for arg in expr.args]
        result = ops.apply(op, expr.width, args, expr.args[-1].width)
    if done is not None:
        done[expr] = result
    return result


TRUE: Final = const(1, 1)
FALSE: Final = const(0, 1)


def _balanced(op: int, parts: list[Expr], empty: Expr) -> Expr:
    """As a balanced tree, since expressions are walked by recursion."""
    if len(parts) < 2:
        return parts[0] if parts else empty
    half = len(parts) // 2
    return binary(op, _balanced(op, parts[:half], empty), _balanced(op, parts[half:], empty))


def all_of(parts: list[Expr]) -> Expr:
    return _balanced(ops.AND, parts, TRUE)


def any_of(parts: list[Expr]) -> Expr:
    return _balanced(ops.OR, parts, FALSE)
