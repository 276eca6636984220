"""Put the meaning of an instruction in the form of lowered IR, so that the two can be matched.

Narrow values become whole registers with explicit masks and shifts, loads carry their own
extension, and each part made only of immediates becomes one leaf that matches a constant.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from isa.expr import Expr, binary, const, leaves, make, negation, ops, resize
from isa.expr.ops import (
    ADD,
    AND,
    ASHR,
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
    SUB,
    TRUNC,
    VAR,
    XOR,
    ZEXT,
)
from isa.model import Target
from isa.model.spaces import TAGGED_BITS, untagged

# What the bits above a narrow value must be.
ANY: Final = 0
ZERO: Final = 1
SIGN: Final = 2

FORMULA: Final = ir.COUNT  # wraps a part made only of immediates
_LOW_BITS_ONLY: Final = (ADD, SUB, MUL, AND, OR, XOR)
_SIGNED: Final = (ops.SDIV, ops.SREM, ops.SMIN, ops.SMAX, ops.SLT, ops.SLE, ops.ABS)
_UNSIGNED: Final = (ops.UDIV, ops.UREM, ops.UMIN, ops.UMAX, ops.POPCOUNT)


class Unmatchable(Exception):
    """The IR has nothing of this form; the message says why."""


class Normaliser:
    def __init__(
        self, widths: list[int], immediates: list[Expr], target: Target | None = None
    ) -> None:
        self.target = target  # needed only for accesses
        self.widths = widths
        self.immediates = immediates

    def holder(self, width: int) -> int:
        for held in self.widths:
            if width <= held:
                return held
        raise Unmatchable(f"it works on {width} bits, more than a register holds")

    def is_constant(self, expr: Expr) -> bool:
        if expr.op == LOAD:
            return False
        if not expr.args:
            return expr.op == CONST or expr in self.immediates
        return all(self.is_constant(arg) for arg in expr.args)

    def value(self, expr: Expr, high: int = ANY) -> Expr:
        """A register-wide tree whose low bits are `expr`."""
        held = self.holder(expr.width)
        if expr.op == ir.AMOUNT and self.is_constant(expr):
            return Expr(ir.AMOUNT, held, [self.value(expr.args[0])])
        if self.is_constant(expr):
            expr = resize(expr, held, high == SIGN)
            return expr if expr.op == CONST else Expr(FORMULA, held, [expr])
        op, args = expr.op, expr.args
        if op == LOAD:
            signed = high == SIGN and expr.width < held
            return Expr(ir.SLOAD if signed else LOAD, held, [self.address(args[0])], expr.width)
        if expr.width == 1 and (ops.is_compare(op) or op == VAR):
            bit = Expr(ZEXT, held, [self.condition(expr)])
            return Expr(SUB, held, [const(0, held), bit]) if high == SIGN else bit
        if op == SELECT:
            arms = [self.value(arg, high) for arg in args[1:]]
            return Expr(SELECT, held, [self.condition(args[0]), *arms])
        if op in (ZEXT, SEXT):
            inner = self.value(args[0], ZERO if op == ZEXT else SIGN)
            if inner.width < held:
                inner = Expr(op, held, [inner])
            return self._extend(inner, expr.width, high) if (op, high) == (SEXT, ZERO) else inner
        if op == TRUNC and args[0].width > self.widths[-1]:
            return self.value(_narrow(args[0], expr.width), high)
        return self._extend(self._operation(expr, held), expr.width, high)

    def address(self, expr: Expr) -> Expr:
        """Pointers are pairs where addresses are computed in pairs, though memory is smaller."""
        if expr.width == TAGGED_BITS and self.target is not None:
            expr = untagged(self.target, expr)[1]
        paired = expr.op == TRUNC and expr.args[0].width in self.widths
        return self.value(expr.args[0] if paired else expr)

    def _operation(self, expr: Expr, held: int) -> Expr:
        op, args = expr.op, expr.args
        if not args:
            if expr.width != held or op in (ops.PC, ops.NEXT):
                raise Unmatchable("it reads the program counter or a narrow register")
            return expr
        if op == TRUNC:
            inner = self.value(args[0])
            return inner if inner.width == held else Expr(TRUNC, held, [inner])
        if op == ir.AMOUNT:
            return Expr(op, held, [self.value(args[0])])
        if op == CONCAT:
            return self._concat(args[0], args[1], held)
        if op == SUB and self.is_constant(args[1]):
            negated = binary(SUB, const(0, expr.width), args[1])
            return Expr(ADD, held, [self.value(args[0]), self.value(negated)])
        usual = _as_optimised(expr)
        if usual is not expr:
            return self.value(usual)
        if op in _LOW_BITS_ONLY:
            return _node(op, held, [self.value(arg) for arg in args])
        if ops.is_shift(op):
            shifted = self.value(args[0], {SHL: ANY, LSHR: ZERO, ASHR: SIGN}[op])
            return _node(op, held, [shifted, self.value(args[1], ZERO)])
        if op in _SIGNED or op in _UNSIGNED:
            return _node(
                op, held, [self.value(arg, SIGN if op in _SIGNED else ZERO) for arg in args]
            )
        if expr.width != held or any(arg.width not in self.widths for arg in args):
            raise Unmatchable(f"it does {ops.NAMES[op]} on part of a register")
        return _node(op, held, [self.value(arg) for arg in args])

    def _concat(self, high: Expr, low: Expr, held: int) -> Expr:
        if high.width == low.width and low.width in self.widths:
            return Expr(CONCAT, held, [self.value(high), self.value(low)])
        upper = binary(SHL, resize(high, held), const(low.width, held))
        if high.op == TRUNC and high.args[0].op == LSHR and high.args[0].width == held:
            source, count = high.args[0].args
            if count.op == CONST and count.value == low.width:
                upper = binary(AND, source, const(ops.mask(high.width) << low.width, held))
        elif high.width + low.width == held and not self.is_constant(high):
            shifted = _node(SHL, held, [self.value(high), const(low.width, held)])
            return _node(OR, held, [shifted, self.value(resize(low, held))])
        return self.value(binary(OR, upper, resize(low, held)))

    def _extend(self, tree: Expr, width: int, high: int) -> Expr:
        held = tree.width
        if high == ANY or width == held:
            return tree
        if high == ZERO:
            return _node(AND, held, [tree, const(ops.mask(width), held)])
        count = const(held - width, held)
        return Expr(ASHR, held, [Expr(SHL, held, [tree, count]), count])

    def condition(self, expr: Expr) -> Expr:
        """A comparison of whole registers, or a leaf that stands for a test of the flags."""
        op = expr.op
        if op == VAR:
            return expr
        if ops.is_float(op) and ops.is_compare(op):
            return Expr(op, 1, [self.value(arg) for arg in expr.args])
        if op in (EQ, NE) and expr.args[0].op in (SUB, XOR) and not self.is_constant(expr.args[0]):
            if expr.args[1] == const(0, expr.args[1].width):
                return self.condition(Expr(op, 1, expr.args[0].args))
        if ops.is_compare(op):
            args = [self.value(arg, SIGN if op in _SIGNED else ZERO) for arg in expr.args]
            return _node(op, 1, args)
        if op == XOR and expr.args[1].op == CONST:
            inner = self.condition(expr.args[0])
            if ops.is_integer_compare(inner.op):
                return negation(inner)
        if op == OR and all(ops.is_float(arg.op) for arg in expr.args):
            either = [self.value(arg) for arg in expr.args]
            return Expr(NE, 1, [Expr(OR, either[0].width, either), const(0, either[0].width)])
        if op == TRUNC:
            source = expr.args[0]
            bit = const(1, source.width)
            if source.op == LSHR and self.is_constant(source.args[1]):
                source, bit = source.args[0], binary(SHL, bit, source.args[1])
            return self.condition(Expr(NE, 1, [binary(AND, source, bit), const(0, bit.width)]))
        raise Unmatchable("its condition is not one comparison")


def aligned_address(target: Target, address: Expr, bits: int) -> Expr:
    """Without a mask of the low bits, which an aligned access does not have."""
    if address.op == AND and address.args[1].op == CONST and not target.unaligned:
        if address.args[1].value | (target.cells(bits) - 1) == ops.mask(address.width):
            return address.args[0]
    return address


def _as_optimised(expr: Expr) -> Expr:
    """What optimisers make of a power of two, and of two complements, before selection sees it."""
    op, args, width = expr.op, expr.args, expr.width
    if op in (MUL, ops.UDIV, ops.UREM) and args[1].op == CONST and args[1].value.bit_count() == 1:
        if op == ops.UREM:
            return binary(AND, args[0], const(args[1].value - 1, width))
        count = const(args[1].value.bit_length() - 1, width)
        return binary(SHL if op == MUL else LSHR, args[0], count)
    if op in (AND, OR) and all(a.op == XOR and a.args[1] == const(-1, width) for a in args):
        either = binary(OR if op == AND else AND, args[0].args[0], args[1].args[0])
        return binary(XOR, either, const(-1, width))
    return expr


def _node(op: int, width: int, args: list[Expr]) -> Expr:
    """As `make`, with immediates second like the constants that they match."""
    if ops.commutes(op) and args[0].op in (FORMULA, CONST):
        args = [args[1], args[0], *args[2:]]
    if op == AND and args[0].op == AND and args[0].args[1].op == args[1].op == CONST:
        return make(op, width, args)
    return Expr(op, width, args)


def _narrow(expr: Expr, width: int) -> Expr:
    """The low bits of a computation that is wider than any register."""
    op, args = expr.op, expr.args
    if op in _LOW_BITS_ONLY or (op == SHL and args[1].op == CONST and args[1].value < width):
        return make(op, width, [_narrow(arg, width) for arg in args])
    if op in (LSHR, ASHR) and args[1] == const(width, expr.width) and args[0].op == MUL:
        a, b = args[0].args
        if a.op == b.op and a.op in (ZEXT, SEXT) and expr.width >= 2 * width:
            if a.args[0].width == b.args[0].width == width:
                return binary(ops.MULHU if a.op == ZEXT else ops.MULHS, a.args[0], b.args[0])
    cut = resize(expr, width)
    if cut.op == TRUNC and cut.args[0] is expr:
        raise Unmatchable(f"it works on {expr.width} bits, more than a register holds")
    return cut


def commutations(tree: Expr, limit: int = 16) -> list[Expr]:
    """The tree with its commutative operations each way round, where that could matter."""
    if not tree.args or tree.op == FORMULA:
        return [tree]
    choices: list[list[Expr]] = [[]]
    for arg in tree.args:
        forms = commutations(arg, limit)
        choices = [[*done, form] for done in choices for form in forms][:limit]
    if ops.commutes(tree.op) and tree.args[1].op not in (FORMULA, CONST):
        choices += [[args[1], args[0], *args[2:]] for args in choices]
    return [Expr(tree.op, tree.width, args, tree.value) for args in choices[:limit]]


def formula_operands(formula: Expr) -> list[Expr]:
    return sorted(leaves(formula), key=lambda leaf: leaf.value)
