"""The expressions of assembly text: numbers, symbols and relocation operators, as in GNU as.

Constants are folded as they are read, and a symbol absorbs what is added to it, so most operands
are one node. Arithmetic is in 64 bits, but a lone number keeps all of its own. Whoever stores a
value checks that it fits.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.tokens import is_word, string_bytes, symbol_name, tokenise
from isa.expr import Expr, evaluate, leaves, ops
from isa.model import Operator, Target

MAX_NESTING: Final = 64
MAX_DEPTH: Final = 200
MAX_BITS: Final = 256  # of a lone number
BITS: Final = 64  # of arithmetic
HERE: Final = "."
_DIGITS: Final = "0123456789abcdef"
_C_SUFFIX: Final = re.compile(r"(?:u?ll?|l?l?u)$", re.IGNORECASE)

# Kinds of node.
NUMBER: Final = 0
SYMBOL: Final = 1  # `name` + `value`
BINARY: Final = 2  # `name` is the operator
CHOICE: Final = 3
APPLY: Final = 4  # `expr`, with VAR i standing for argument i

_PRECEDENCE: Final = {
    "||": 1, "&&": 2, "==": 3, "!=": 3, "<>": 3, "<": 3, "<=": 3, ">": 3, ">=": 3, "+": 4, "-": 4,
    "|": 5, "^": 5, "&": 5, "!": 5, "*": 6, "/": 6, "%": 6, "<<": 6, ">>": 6,
}  # fmt: skip
_ABOVE_SUMS: Final = 5


class FormulaError(Exception):
    """A value that cannot be computed; the one argument says why."""


class Formula:
    def __init__(self, kind: int = NUMBER, value: int = 0, name: str = "") -> None:
        self.kind = kind
        self.value = value
        self.name = name
        self.args: list[Formula] = []
        self.expr: Expr | None = None
        self.operator: Operator | None = None  # if that is where `expr` came from
        self.depth = 0
        self.modular = False  # ones above the width of its place mean nothing, as after `~`

    def symbols(self) -> list[str]:
        """The names that it reads, left to right."""
        if self.kind == SYMBOL:
            return [self.name]
        return [name for arg in self.args for name in arg.symbols()]


class Addresses:
    """The values of symbols."""

    def value(self, name: str) -> int:
        raise FormulaError(f"the value of '{name}' is not known here")

    def is_absent(self, name: str) -> bool:
        """Whether it is a weak symbol that nothing defines."""
        return False

    def argument_at(self, address: int, operator: Operator) -> int:
        """What the instruction at an address applies an operator to."""
        raise FormulaError(f"this must be the label of an instruction that has {operator.before}")


def check_width(value: int, width: int, modular: bool = False) -> None:
    """Refuse a value that fits in some bits neither as signed nor as unsigned.

    A `modular` one, such as a complement, may also have only ones above those bits.
    """
    if not -(1 << width - 1) <= value < 1 << width:
        low = -(1 << width - (not modular))
        if not (low <= value < 0 or (value >> BITS - 1 == 1 and low <= value - (1 << BITS))):
            raise FormulaError(f"{value} does not fit in {width} bits")


def calculate(formula: Formula, addresses: Addresses, here: int) -> int:
    kind = formula.kind
    if kind == NUMBER:
        return formula.value
    if kind == SYMBOL:
        return (here if formula.name == HERE else addresses.value(formula.name)) + formula.value
    args = [calculate(arg, addresses, here) for arg in formula.args]
    if kind == BINARY:
        return _operate(formula.name, args[0], args[1])
    if kind == CHOICE:
        return args[1] if args[0] else args[2]
    operator = formula.operator
    if operator is not None:
        if operator.partner is not None:
            here, args[0] = args[0], addresses.argument_at(args[0], operator.partner)
        condition = operator.condition
        if condition is not None and not _evaluate(condition, formula.args, args, here):
            name = f"{operator.before}...{operator.after}"
            raise FormulaError(f"{args[0]:#x} is out of the reach of {name}")
    assert formula.expr is not None
    return _evaluate(formula.expr, formula.args, args, here)


def _evaluate(expr: Expr, formulas: list[Formula], args: list[int], here: int) -> int:
    values: dict[Expr, int] = {}
    for leaf in leaves(expr):
        value = here
        if leaf.op == ops.VAR:
            value, given = args[leaf.value], formulas[leaf.value]
            # The distance between two addresses wraps around the address space.
            check_width(value, leaf.width, given.modular or given.kind == BINARY)
        values[leaf] = value & ops.mask(leaf.width)
    return ops.signed(evaluate(expr, values), expr.width)


def _wrapped(value: int) -> int:
    return value if value.bit_length() < BITS else ops.signed(value & ops.mask(BITS), BITS)


def _operate(name: str, a: int, b: int) -> int:
    if a.bit_length() > BITS or b.bit_length() > BITS:
        raise FormulaError(f"arithmetic is in {BITS} bits, and this number has more")
    a, b = _wrapped(a), _wrapped(b)
    if name == "+":
        return _wrapped(a + b)
    if name == "-":
        return _wrapped(a - b)
    if name == "&":
        return a & b
    if name == "|":
        return a | b
    if name == "^":
        return a ^ b
    if name == "*":
        return _wrapped(a * b)
    if name == "<<" or name == ">>":
        if not 0 <= b < BITS:
            raise FormulaError(f"a shift count is from 0 to {BITS - 1}, not {b}")
        return _wrapped(a << b if name == "<<" else (a & ops.mask(BITS)) >> b)
    if name == "/" or name == "%":
        if b == 0:
            raise FormulaError("division by zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return _wrapped(quotient) if name == "/" else a - quotient * b
    if name == "&&" or name == "||":
        return int(a != 0 and b != 0 if name == "&&" else a != 0 or b != 0)
    if name == "!=":
        return -int(a != b)
    return -int("=" in name if a == b else ("<" if a < b else ">") in name)


def _limited(value: int) -> int:
    if value.bit_length() > MAX_BITS:
        raise FormulaError(f"a number is wider than the limit of {MAX_BITS} bits")
    return value


def _node(kind: int, name: str, args: list[Formula]) -> Formula:
    formula = Formula(kind, 0, name)
    formula.args = args
    formula.depth = 1 + max([arg.depth for arg in args], default=0)
    if formula.depth > MAX_DEPTH:
        raise FormulaError(f"an expression chains more than the limit of {MAX_DEPTH} operators")
    return formula


def combine(name: str, a: Formula, b: Formula) -> Formula:
    if name == "!":
        return combine("|", a, _complement(b))
    if name == "<>":
        name = "!="
    if a.kind == NUMBER and b.kind == NUMBER:
        result = Formula(NUMBER, _operate(name, a.value, b.value))
    elif a.kind == SYMBOL and b.kind == NUMBER and (name == "+" or name == "-"):
        return Formula(SYMBOL, _operate(name, a.value, b.value), a.name)
    elif a.kind == NUMBER and b.kind == SYMBOL and name == "+":
        return Formula(SYMBOL, _operate(name, a.value, b.value), b.name)
    else:
        result = _node(BINARY, name, [a, b])
    result.modular = a.modular or b.modular
    return result


def _complement(formula: Formula) -> Formula:
    result = combine("-", Formula(NUMBER, -1), formula)
    result.modular = True
    return result


def apply(expr: Expr, args: list[Formula], operator: Operator | None = None) -> Formula:
    """A tree of the description's own language, applied to formulas."""
    formula = _node(APPLY, "", args)
    formula.expr = expr
    formula.operator = operator
    formula.modular = True
    for leaf in leaves(expr):
        if leaf.op != ops.VAR or args[leaf.value].kind != NUMBER:
            return formula
    if operator is not None and operator.partner is not None:
        return formula
    return Formula(NUMBER, _evaluate(expr, args, [arg.value for arg in args], 0))


def integer(token: str) -> int | None:
    """The value of a numeric token. As in C, a leading 0 means octal, and `UL` may follow."""
    if len(token) > MAX_BITS + 2:
        raise FormulaError(f"a number is wider than the limit of {MAX_BITS} bits")
    if token[-1] in "uUlL":
        token = _C_SUFFIX.sub("", token)
    try:
        octal = token[0] == "0" and token.isdigit()
        return _limited(int(token, 8 if octal else 0))
    except ValueError:
        return None


def prefixed_number(radixes: dict[str, int], text: str) -> int | None:
    """The value of a number as a dialect writes it, such as `$ff`."""
    lower = text.lower()
    for prefix, radix in radixes.items():
        digits = lower[len(prefix) :]
        if lower.startswith(prefix) and 0 < len(digits) <= MAX_BITS:
            if not digits.strip(_DIGITS[:radix]):
                return _limited(int(digits, radix))
    return None


class _Spelling:
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.before = tokenise(operator.before.lower())
        self.after = tokenise(operator.after.lower())


class FormulaReader:
    """Reads the longest expression at a position: an operator with nothing after it is left."""

    def __init__(self, target: Target) -> None:
        self.bindings: dict[str, Formula] = {}  # symbols that stand for something else by now
        self.numbered: dict[str, int] = {}  # how often each numeric label has been defined
        self.end = 0  # after what was last read
        self._registers = target.dialect.reserved
        self._prefixes: dict[str, list[_Spelling]] = {}
        self._suffixes: list[_Spelling] = []
        self._unaries = {it.unary: it for it in target.operators if it.unary}
        self._radixes = target.dialect.radixes
        self._tokens: list[str] = []
        self._limit = 0
        self._nesting = 0
        self._any_name = False
        for operator in {(it.before, it.after): it for it in target.operators}.values():
            spelling = _Spelling(operator)
            if spelling.before:
                self._prefixes.setdefault(spelling.before[0], []).append(spelling)
            elif spelling.after:
                self._suffixes.append(spelling)

    def read(
        self, tokens: list[str], start: int, limit: int, any_name: bool, product: bool = False
    ) -> Formula | None:
        """With `any_name`, a register's name is a symbol. With `product`, stop before a sum."""
        self._tokens = tokens
        self._limit = limit
        self._nesting = 0
        self._any_name = any_name
        self.end = start
        return self._binary(_ABOVE_SUMS) if product else self._whole()

    def opens_operator(self, lower: list[str], start: int) -> bool:
        if lower[start] not in self._prefixes:
            return False
        for spelling in self._prefixes[lower[start]]:
            if lower[start : start + len(spelling.before)] == spelling.before:
                return True
        return False

    def numbered_label(self, number: str, ahead: int) -> str:
        """The name of a numeric label's latest definition, or of one still ahead."""
        number = number.lstrip("0") or "0"
        return f".L\0{number}.{self.numbered.get(number, 0) + ahead}"

    def _take(self, wanted: list[str]) -> bool:
        if self.end + len(wanted) > self._limit:
            return False
        for offset in range(len(wanted)):
            if self._tokens[self.end + offset].lower() != wanted[offset]:
                return False
        self.end += len(wanted)
        return True

    def _enter(self) -> None:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise FormulaError(f"an expression is nested deeper than the limit of {MAX_NESTING}")

    def _whole(self) -> Formula | None:
        result = self._binary(1)
        if result is None or self.end >= self._limit:
            return result
        for spelling in self._suffixes:
            if self._take(spelling.after):
                if self.end < self._limit and self._tokens[self.end] in ("+", "-"):
                    end = self.end  # as in `f@lo+4`, what follows is added to the argument
                    addend = self._binary(1)
                    if addend is None:
                        self.end = end
                    else:
                        result = combine("+", result, addend)
                return _relocated(spelling.operator, result)
        if self._tokens[self.end] == "?":
            end = self.end
            self.end += 1
            self._enter()
            first = self._whole()
            second = self._whole() if first is not None and self._take([":"]) else None
            self._nesting -= 1
            if first is None or second is None:
                self.end = end
            elif result.kind == NUMBER:
                return first if result.value else second
            else:
                return _node(CHOICE, "", [result, first, second])
        return result

    def _binary(self, least: int) -> Formula | None:
        left = self._unary()
        while left is not None and self.end + 1 < self._limit:
            end = self.end
            name = self._tokens[end]
            if name in "<>=!&|" and name + self._tokens[end + 1] in _PRECEDENCE:
                name += self._tokens[end + 1]
            precedence = _PRECEDENCE.get(name, 0)
            if precedence < least:
                break
            self.end += len(name)
            right = self._binary(precedence + 1)
            if right is None:
                self.end = end
                self._limit = end  # the levels above would only fail at the same place
                break
            left = combine(name, left, right)
        return left

    def _unary(self) -> Formula | None:
        if self.end >= self._limit:
            return None
        start = self.end
        token = self._tokens[start]
        if self._radixes:
            number = self._prefixed(start)
            if number is not None:
                return number
        if token[0].isdigit():
            self.end += 1
            value = integer(token)
            if value is not None:
                return Formula(NUMBER, value)
            if token[-1] in "bf" and token[:-1].isdigit():
                return Formula(SYMBOL, 0, self.numbered_label(token[:-1], int(token[-1] == "f")))
            return None
        lower = token.lower()
        spellings = self._prefixes.get(lower)
        if spellings is not None:
            for spelling in spellings:
                if self._take(spelling.before):
                    outer = self._any_name
                    self._any_name = True
                    inner = self._enclosed(spelling.after)
                    self._any_name = outer
                    return None if inner is None else _relocated(spelling.operator, inner)
        self.end += 1
        if token == "(":
            return self._enclosed([")"])
        if token in self._unaries:
            self._enter()
            inner = self._unary()
            self._nesting -= 1
            return None if inner is None else _relocated(self._unaries[token], inner)
        if token in "-+~!":
            self._enter()
            inner = self._unary()
            self._nesting -= 1
            if inner is None or token == "+":
                return inner
            if token == "!":
                return combine("-", Formula(), combine("==", inner, Formula()))
            return _complement(inner) if token == "~" else combine("-", Formula(), inner)
        if token[0] == "'" and len(token) > 1:
            data = string_bytes(token)
            return Formula(NUMBER, data[0]) if len(data) == 1 else None
        name = symbol_name(token)
        if not name or (lower in self._registers and not self._any_name):
            return None
        return self.bindings.get(name) or Formula(SYMBOL, 0, name)

    def _prefixed(self, start: int) -> Formula | None:
        """The prefix may be a token by itself, and then a minus sign may follow it."""
        text, end, sign = self._tokens[start], start + 1, 1
        if text.lower() in self._radixes and not is_word(text):
            if end < self._limit and self._tokens[end] == "-":
                end, sign = end + 1, -1
            if end < self._limit:
                text, end = text + self._tokens[end], end + 1
        value = prefixed_number(self._radixes, text)
        if value is None:
            return None
        self.end = end
        return Formula(NUMBER, sign * value)

    def _enclosed(self, closing: list[str]) -> Formula | None:
        self._enter()
        inner = self._whole()
        self._nesting -= 1
        return inner if inner is not None and self._take(closing) else None


def _relocated(operator: Operator, argument: Formula) -> Formula:
    assert operator.value is not None
    return apply(operator.value, [argument], operator)
