"""Write bound expressions as Python source.

Register number n is the local `rn`. Only numbers and names made here reach the text. Loads are
left to a subclass. Parts are written in the order that Python evaluates them, so that a repeated
one can be named where it is first computed.
"""

from __future__ import annotations

from collections import Counter

from isa.expr import SMALL_TREE, Expr, ops
from isa.expr.ops import CONST, mask

_MODULAR = {ops.ADD: "+", ops.SUB: "-", ops.MUL: "*"}
_BITWISE = {ops.AND: "&", ops.OR: "|", ops.XOR: "^"}
_COMPARISONS = {
    ops.EQ: "==",
    ops.NE: "!=",
    ops.ULT: "<",
    ops.ULE: "<=",
    ops.SLT: "<",
    ops.SLE: "<=",
}


class PythonWriter:
    def __init__(self) -> None:
        self.registers: set[int] = set()  # all that were mentioned
        self._uses: Counter[Expr] = Counter()
        self._named: dict[Expr, str] = {}
        self._temporaries = 0

    def load(self, expr: Expr) -> str:
        raise NotImplementedError

    def begin(self, roots: list[Expr], early: list[Expr]) -> list[str]:
        """Start on expressions that all read the same state, with lines that name some parts."""
        self._uses, self._named, self._temporaries = Counter(), {}, 0
        pending = list(roots)
        while pending:
            expr = pending.pop()
            if expr.args:
                self._uses[expr] += 1
                if self._uses[expr] == 1:
                    pending += expr.args
        self._uses.update(early)
        return [self.exact(part) for part in early]

    def temporary(self) -> str:
        self._temporaries += 1
        return f"t{self._temporaries}"

    def exact(self, expr: Expr) -> str:
        """The unsigned value; one of width 1 may come out as a bool."""
        if expr.op == CONST:
            return str(expr.value)
        if expr.op == ops.REG:
            self.registers.add(expr.value)
            return f"r{expr.value}"
        name = self._named.get(expr)
        if name is not None:
            return name
        text = self._operation(expr)
        if self._uses[expr] < 2:
            return text
        name = self._named[expr] = self.temporary()
        return f"({name} := {text})"

    def perhaps(self, expr: Expr) -> str:
        """A value that may go unevaluated, so that nothing later can rely on its parts."""
        named = dict(self._named)
        text = self.exact(expr)
        self._named = named
        return text

    def loose(self, expr: Expr) -> str:
        """Any integer whose low bits are the value, which saves masking twice."""
        if expr.op == CONST:
            return f"({ops.signed(expr.value, expr.width)})"
        return (self._uses[expr] < 2 and self._unmasked(expr)) or self.exact(expr)

    def signed(self, expr: Expr) -> str:
        if expr.op == CONST:
            return self.loose(expr)
        if expr.op == ops.SEXT and self._uses[expr] < 2:
            return self.signed(expr.args[0])
        sign = 1 << (expr.width - 1)
        return f"(({self.exact(expr)} ^ {sign}) - {sign})"

    def _unmasked(self, expr: Expr) -> str:
        """The text of an operation whose result needs a mask, or nothing for any other."""
        op, width, args = expr.op, expr.width, expr.args
        if op in _MODULAR:
            return f"({self.loose(args[0])} {_MODULAR[op]} {self.loose(args[1])})"
        if op == ops.TRUNC:
            return self.loose(args[0])
        if op == ops.SEXT:
            return self.signed(args[0])
        if op == ops.SHL:
            return f"({self.loose(args[0])} << {self._count(args[1])})"
        if op == ops.ASHR:
            return f"({self.signed(args[0])} >> {self._count(args[1])})"
        if op == ops.MULHS:
            return f"({self.signed(args[0])} * {self.signed(args[1])} >> {width})"
        if op in (ops.ROTL, ops.ROTR) and args[1].op == CONST:
            right = (args[1].value if op == ops.ROTR else -args[1].value) % width
            return f"({self.exact(args[0])} * {(1 << width) + 1} >> {right})"
        return ""

    def _count(self, count: Expr) -> str:
        """A shift count, kept small enough that Python builds no huge number."""
        if count.op == CONST:
            return str(min(count.value, count.width))
        if upper_bound(count) < 1024:
            return self.exact(count)
        return f"min({self.exact(count)}, {count.width})"

    def _operation(self, expr: Expr) -> str:
        op, width, args = expr.op, expr.width, expr.args
        text = self._unmasked(expr)
        if text:
            return f"({text} & {mask(width)})"
        if op == ops.LOAD:
            return self.load(expr)
        if op == ops.SELECT:
            condition = self.exact(args[0])
            return f"({self.perhaps(args[1])} if {condition} else {self.perhaps(args[2])})"
        if op == ops.AND and args[1].op == CONST:
            return f"({self.loose(args[0])} & {args[1].value})"
        if op in (ops.SLT, ops.SLE):
            sign = 1 << (args[0].width - 1)
            if op == ops.SLT and args[1].op == CONST and not args[1].value:
                return f"({self.exact(args[0])} >= {sign})"
            left, right = (f"{self.exact(arg)} ^ {sign}" for arg in args)
            return f"({left} {_COMPARISONS[op]} {right})"
        parts = [self.exact(arg) for arg in args]
        if op in _BITWISE or op in _COMPARISONS:
            return f"({parts[0]} {_BITWISE.get(op) or _COMPARISONS[op]} {parts[1]})"
        if op == ops.ZEXT:
            return parts[0]
        if op == ops.LSHR:
            return f"({parts[0]} >> {parts[1]})"
        if op == ops.MULHU:
            return f"({parts[0]} * {parts[1]} >> {width})"
        if op == ops.CONCAT:
            return f"({parts[0]} << {args[1].width} | {parts[1]})"
        return f"apply({op}, {width}, [{', '.join(parts)}], {args[-1].width})"


def upper_bound(expr: Expr) -> int:
    """A number that the value never exceeds."""
    if expr.op == CONST:
        return expr.value
    if expr.op in (ops.AND, ops.ZEXT) and expr.size <= SMALL_TREE:
        return min(upper_bound(arg) for arg in expr.args)
    return mask(expr.width)
