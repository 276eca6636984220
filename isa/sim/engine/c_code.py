"""Write bound statements as C.

Only numbers and names made here reach the text. Every operation is total, with SMT-LIB's value, so
nothing in it is undefined in C; and every access is checked before any register or byte changes.
"""

from __future__ import annotations

import os

from isa.expr import Expr, ops, walk_all
from isa.model import BARRIER, JUMP, SET, STORE, Statement, Target
from isa.sim.engine.sharing import early_parts, roots
from isa.source import read_text

# a, b, c are the operands, and x, y the first two read as signed. U is the unsigned type to compute
# in, w the result's width, m its mask, and v the last operand's width. The result is masked after.
INTEGER_FORMS = {
    ops.ADD: "{a} + {b}",
    ops.SUB: "{a} - {b}",
    ops.MUL: "{a} * {b}",
    ops.UDIV: "{b} ? {a} / {b} : {m}",
    ops.SDIV: "!{b} ? ({x} < 0 ? 1 : {m}) : {y} == -1 ? -{a} : ({U})({x} / {y})",
    ops.UREM: "{b} ? {a} % {b} : {a}",
    ops.SREM: "!{b} ? {a} : {y} == -1 ? 0 : ({U})({x} % {y})",
    ops.AND: "{a} & {b}",
    ops.OR: "{a} | {b}",
    ops.XOR: "{a} ^ {b}",
    ops.SHL: "{b} < {w} ? {a} << {b} : 0",
    ops.LSHR: "{b} < {w} ? {a} >> {b} : 0",
    ops.ASHR: "{x} >> ({b} < {w} ? {b} : {w} - 1)",
    ops.ROTL: "{a} << {b} % {w} | {a} >> ({w} - {b} % {w}) % {w}",
    ops.ROTR: "{a} >> {b} % {w} | {a} << ({w} - {b} % {w}) % {w}",
    ops.MULHU: "{w} <= 32 ? (u64){a} * {b} >> {w} % 64 : (u64)((u128){a} * {b} >> {w})",
    ops.MULHS: "{w} <= 32 ? (s64){x} * {y} >> {w} % 64 : (s64)((s128){x} * {y} >> {w})",
    ops.UMIN: "{a} < {b} ? {a} : {b}",
    ops.UMAX: "{a} < {b} ? {b} : {a}",
    ops.SMIN: "{x} < {y} ? {a} : {b}",
    ops.SMAX: "{x} < {y} ? {b} : {a}",
    ops.EQ: "{a} == {b}",
    ops.NE: "{a} != {b}",
    ops.ULT: "{a} < {b}",
    ops.ULE: "{a} <= {b}",
    ops.SLT: "{x} < {y}",
    ops.SLE: "{x} <= {y}",
    ops.SELECT: "{a} ? {b} : {c}",
    ops.FSHL: "{c} % {w} ? {a} << {c} % {w} | {b} >> ({w} - {c} % {w}) : {a}",
    ops.FSHR: "{c} % {w} ? {b} >> {c} % {w} | {a} << ({w} - {c} % {w}) : {b}",
    ops.ZEXT: "{a}",
    ops.SEXT: "{x}",
    ops.TRUNC: "{a}",
    ops.CONCAT: "{a} << {v} | {b}",
    ops.CLZ: "{a} ? __builtin_clzll({a}) - (64 - {w}) : {w}",
    ops.CTZ: "{a} ? __builtin_ctzll({a}) : {w}",
    ops.POPCOUNT: "__builtin_popcountll({a})",
    ops.BSWAP: "__builtin_bswap64({a}) >> (64 - {w})",
    ops.BITREV: "reversed({a}) >> (64 - {w})",
    ops.ABS: "{x} < 0 ? -{a} : {a}",
}
FLOAT_FORMS = {
    ops.FADD: "pattern{w}(real{w}({a}) + real{w}({b}))",
    ops.FSUB: "pattern{w}(real{w}({a}) - real{w}({b}))",
    ops.FMUL: "pattern{w}(real{w}({a}) * real{w}({b}))",
    ops.FDIV: "pattern{w}(real{w}({a}) / real{w}({b}))",
    ops.FMA: "pattern{w}(__builtin_fma{f}(real{w}({a}), real{w}({b}), real{w}({c})))",
    ops.FMIN: "extreme{w}({a}, {b}, 0)",
    ops.FMAX: "extreme{w}({a}, {b}, 1)",
    ops.FSQRT: "pattern{w}(__builtin_sqrt{f}(real{w}({a})))",
    ops.FMINNUM: "extreme_number{w}({a}, {b}, 0)",
    ops.FMAXNUM: "extreme_number{w}({a}, {b}, 1)",
    ops.FFLOOR: "pattern{w}(__builtin_floor{f}(real{w}({a})))",
    ops.FCEIL: "pattern{w}(__builtin_ceil{f}(real{w}({a})))",
    ops.FTRUNC: "pattern{w}(__builtin_trunc{f}(real{w}({a})))",
    ops.FRINT: "pattern{w}(__builtin_rint{f}(real{w}({a})))",
    ops.FROUND: "pattern{w}(__builtin_round{f}(real{w}({a})))",
    ops.FESTIMATE: "{a}",
    ops.FEQ: "real{v}({a}) == real{v}({b})",
    ops.FLT: "real{v}({a}) < real{v}({b})",
    ops.FLE: "real{v}({a}) <= real{v}({b})",
    ops.FUNORD: "__builtin_isunordered(real{v}({a}), real{v}({b}))",
    ops.SITOF: "pattern{w}({x})",
    ops.UITOF: "pattern{w}({a})",
    ops.FTOSI: "to_signed(real{v}({a}), {m} >> 1)",
    ops.FTOUI: "to_unsigned(real{v}({a}), {m})",
    ops.FTOF: "pattern{w}(real{v}({a}))",
}
_NARROW = (ops.MULHU, ops.MULHS, ops.CLZ, ops.CTZ, ops.POPCOUNT, ops.BSWAP, ops.BITREV)


def header(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), name))


def word_bytes(target: Target) -> int:
    """The largest access that needs only one comparison."""
    return (max(target.word, target.mem.unit) + 7) // 8


def preamble(target: Target) -> str:
    settings = {"BIG_ENDIAN_TARGET": int(target.big_endian), "WORD_BYTES": word_bytes(target)}
    return "".join(f"#define {k} {v}\n" for k, v in settings.items()) + header("machine.h")


def type_bits(width: int) -> int:
    return 32 if width <= 32 else 64 if width <= 64 else 128


def literal(value: int, width: int) -> str:
    if width <= 64:
        return f"{value:#x}u" if width <= 32 else f"{value:#x}ull"
    return f"((u128){value >> 64:#x}ull << 64 | {value & ops.mask(64):#x}ull)"


def operation(op: int, names: list[str], bits: int, width: str, last: str, mask: str) -> str:
    """An operation computed in `bits` bits. Widths and mask are C text, perhaps not constant."""
    fields = {key: f"(u{bits}){name}" for key, name in zip("abc", names, strict=False)}
    for key, name in zip("xy", names, strict=False):
        fields[key] = f"((s{bits})((u{bits}){name} << ({bits} - {last})) >> ({bits} - {last}))"
    form = INTEGER_FORMS.get(op) or FLOAT_FORMS[op]
    text = form.format(**fields, U=f"u{bits}", w=width, v=last, m=mask, f="f" * (width == "32"))
    return f"(u{bits})({text}) & {mask}"


def expressible(statements: list[Statement]) -> bool:
    """Whether C has types for all that ordinary statements compute."""
    if any(s.kind == STORE and max(arg.width for arg in s.args) > 64 for s in statements):
        return False
    dests = [s.dest for s in statements if s.dest is not None]
    for expr in walk_all(dests + roots(statements)):
        op, args = expr.op, expr.args
        narrow = op in (ops.REG, ops.LOAD) or op in _NARROW or ops.is_float(op)
        if expr.width > (64 if narrow else 128) or (op == ops.LOAD and args[0].width > 64):
            return False
        if ops.is_float(op):
            floats = [] if op in (ops.SITOF, ops.UITOF) else [args[0].width]
            floats += [] if ops.is_compare(op) or op in (ops.FTOSI, ops.FTOUI) else [expr.width]
            if any(width not in (32, 64) for width in floats):
                return False
    return early_parts(statements) is not None


class CWriter:
    """Subclasses say where registers and constants are, and how to leave at a missed access."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.on_miss = ""
        self._named: dict[Expr, str] = {}
        self._temporaries = 0

    def leaf(self, expr: Expr) -> str:
        """A constant or a register; the latter can also be assigned to."""
        raise NotImplementedError

    def effects(self, statements: list[Statement]) -> str:
        """Write a group. Returns the name of its jump's argument, for the caller to act on."""
        self._named = {}
        for part in early_parts(statements) or []:
            self.value(part)
        commits, jump = [], ""
        for statement in statements:
            if statement.kind == STORE:
                commits.append(self._store(statement))
            elif statement.kind == SET:
                assert statement.dest is not None
                commits.append(f"{self.leaf(statement.dest)} = {self.value(statement.args[0])};")
            elif statement.kind == JUMP:
                jump = self.value(statement.args[0])
            else:
                assert statement.kind == BARRIER
                for arg in statement.args:
                    self.value(arg)
        self.lines += commits
        return jump

    def value(self, expr: Expr) -> str:
        if expr.op == ops.CONST:
            return literal(expr.value, expr.width)
        name = self._named.get(expr)
        if name is None:
            name = self._named[expr] = self._compute(expr)
        return name

    def _declare(self, c_type: str, text: str) -> str:
        self._temporaries += 1
        self.lines.append(f"{c_type} t{self._temporaries} = {text};")
        return f"t{self._temporaries}"

    def _compute(self, expr: Expr) -> str:
        c_type, args = f"u{type_bits(expr.width)}", expr.args
        if not args:
            return self._declare(c_type, self.leaf(expr))
        if expr.op == ops.LOAD:
            pointer = self._declare("u8 *", "0")
            self._reach(pointer, args[0], expr.width, "LOAD, 0")
            return self._declare(c_type, f"get{expr.width}({pointer})")
        if expr.op == ops.SELECT and any(arm.loads and arm not in self._named for arm in args[1:]):
            result = self._declare(c_type, "0")
            for opening, arm in ((f"if ({self.value(args[0])})", args[1]), ("else", args[2])):
                outer = self._open(opening)
                self.lines.append(f"{result} = {self.value(arm)};")
                self._close(outer)
            return result
        names = [self.value(arg) for arg in args]
        bits = type_bits(max(expr.width, *(arg.width for arg in args)))
        mask = literal(ops.mask(expr.width), expr.width)
        text = operation(expr.op, names, bits, str(expr.width), str(args[-1].width), mask)
        return self._declare(c_type, text)

    def _open(self, opening: str) -> dict[Expr, str]:
        self.lines.append(f"{opening} {{")
        return dict(self._named)

    def _close(self, outer: dict[Expr, str]) -> None:
        self.lines.append("}")
        self._named = outer

    def _reach(self, pointer: str, address: Expr, width: int, window: str) -> None:
        at = self.value(address)
        self.lines.append(f"REACH({pointer}, {at}, {width // 8}, {window}, {self.on_miss});")

    def _store(self, statement: Statement) -> str:
        """Compute and check a store; returns the line that makes it."""
        address, value = statement.args
        pointer = self._declare("u8 *", "0")
        if statement.guard is None:
            self._reach(pointer, address, value.width, "STORE, 1")
            return f"put{value.width}({pointer}, {self.value(value)});"
        stored, guard = self._declare("u64", "0"), self.value(statement.guard)
        outer = self._open(f"if ({guard})")
        self._reach(pointer, address, value.width, "STORE, 1")
        self.lines.append(f"{stored} = {self.value(value)};")
        self._close(outer)
        return f"if ({guard}) put{value.width}({pointer}, {stored});"


def branch(statements: list[Statement]) -> tuple[list[Statement], list[int]]:
    """Take the known addresses out of a group's jump.

    One address: the jump is gone. Two: its argument is now the condition for going to the first.
    """
    if not statements or statements[-1].kind != JUMP:
        return statements, []
    address = statements[-1].args[0]
    if address.op == ops.CONST:
        return statements[:-1], [address.value]
    if address.op == ops.SELECT and all(arm.op == ops.CONST for arm in address.args[1:]):
        test = Statement(JUMP, None, address.args[:1])
        return [*statements[:-1], test], [arm.value for arm in address.args[1:]]
    return statements, []
