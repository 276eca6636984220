"""The kinds of statement, each with the guards that give it one meaning for any operands."""

from __future__ import annotations

from dataclasses import dataclass, field

from backend.tools.fuzz.program import Area, Function, FunctionWriter, Statement, Storage, walk
from backend.tools.fuzz.writer import Edge, Variable, is_literal, literal, phi

PLAIN = ("add", "sub", "and", "or", "xor")
SHIFTS = ("shl", "lshr", "ashr")
DIVISIONS = ("udiv", "urem", "sdiv", "srem")
PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
CLAMPS = ("smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
OVERFLOWS = tuple(f"{op}.with.overflow" for op in ("uadd", "usub", "sadd", "ssub"))
PRODUCT_OVERFLOWS = ("umul.with.overflow", "smul.with.overflow")
FUNNELS = ("fshl", "fshr")
BIT_COUNTS = ("ctpop", "ctlz", "cttz", "bitreverse")
FLOAT_OPERATIONS = ("fadd", "fsub", "fmul", "fdiv", "fcmp olt", "fcmp oge", "fcmp une")
MOST_TRIPS = 4  # of a loop; a power of two
_WITH_POISON_FLAG = ("abs", "ctlz", "cttz")
_FLOAT_SOURCE_BITS = 16  # so that a product of two is within the range of a 32-bit integer


@dataclass(eq=False, kw_only=True)
class Input(Statement):
    value: int

    def write(self, out: FunctionWriter) -> None:
        value = out.opaque(f"i{self.width}", literal(self.value, self.width))
        out.assign(self.result, value, self.width)


@dataclass(eq=False, kw_only=True)
class Copy(Statement):
    def write(self, out: FunctionWriter) -> None:
        out.assign(self.result, out.read(self.operands[0], self.width), self.width)


@dataclass(eq=False, kw_only=True)
class Compute(Statement):
    """An instruction, a comparison or an intrinsic. Of one with overflow, this is the flag."""

    op: str

    def write(self, out: FunctionWriter) -> None:
        op, width, kind = self.op, self.width, f"i{self.width}"
        values = [out.read(operand, width) for operand in self.operands]
        if op in SHIFTS:
            values[1] = out.masked(width, values[1], width - 1)
        elif op in DIVISIONS:
            values[1] = self._divisor(out, values[1])
        if op in PREDICATES:
            out.assign(self.result, out.binary(f"icmp {op}", width, *values), 1)
        elif op in (*PLAIN, *SHIFTS, *DIVISIONS, "mul"):
            out.assign(self.result, out.binary(op, width, *values), width)
        elif op == "bswap" and width == 8:
            out.assign(self.result, values[0], width)
        else:
            name, arguments = f"llvm.{op}.{kind}", [f"{kind} {value}" for value in values]
            arguments += ["i1 false"] if op in _WITH_POISON_FLAG else []
            if op in OVERFLOWS + PRODUCT_OVERFLOWS:
                both = out.intrinsic(name, f"{{{kind}, i1}}", *arguments)
                out.assign(self.result, out.value(f"extractvalue {{{kind}, i1}} {both}, 1"), 1)
            else:
                out.assign(self.result, out.intrinsic(name, kind, *arguments), width)

    def _divisor(self, out: FunctionWriter, value: str) -> str:
        """Never 0, nor the -1 with which a signed quotient can overflow."""
        if is_literal(value):
            return "3" if value in ("0", "-1") else value
        if self.op.startswith("s"):
            value = out.masked(self.width, value, ~2)
        return out.binary("or", self.width, value, 1)


@dataclass(eq=False, kw_only=True)
class Select(Statement):
    def write(self, out: FunctionWriter) -> None:
        condition, kind = out.read(self.operands[0], 1), f"i{self.width}"
        yes, no = (out.read(operand, self.width) for operand in self.operands[1:])
        value = out.value(f"select i1 {condition}, {kind} {yes}, {kind} {no}")
        out.assign(self.result, value, self.width)


@dataclass(eq=False, kw_only=True)
class Floating(Statement):
    """An operation on two small integers as floats. It makes no NaN, whose bits may vary."""

    op: str
    double: bool
    rounded: bool  # whether the result is converted to an integer, or taken as bits

    def write(self, out: FunctionWriter) -> None:
        kind, bits = ("double", 64) if self.double else ("float", 32)
        numbers = [out.read(operand, _FLOAT_SOURCE_BITS) for operand in self.operands]
        if self.op == "fdiv":
            numbers[1] = out.binary("or", _FLOAT_SOURCE_BITS, numbers[1], 1)
        a, b = (out.value(f"sitofp i{_FLOAT_SOURCE_BITS} {one} to {kind}") for one in numbers)
        value = out.value(f"{self.op} {kind} {a}, {b}")
        if self.op.startswith("fcmp"):
            out.assign(self.result, value, 1)
        elif self.rounded:
            out.assign(self.result, out.value(f"fptosi {kind} {value} to i32"), 32)
        else:
            out.assign(self.result, out.value(f"bitcast {kind} {value} to i{bits}"), bits)


@dataclass(eq=False, kw_only=True)
class Observe(Statement):
    """Mix a value into the checksum, which is the `result`. A change to any one word shows."""

    def write(self, out: FunctionWriter) -> None:
        word, operand = out.word, self.operands[0]
        width = operand.width if isinstance(operand, Variable) else word
        value, total = out.read(operand, width), out.read(out.function.checksum, word)
        for low in range(0, width, word):
            part = out.binary("lshr", width, value, low) if low else value
            part = out.resize(part, width, word, False)
            if total != "0":
                tripled = out.binary("add", word, out.binary("add", word, total, total), total)
                part = out.binary("xor", word, tripled, part)
            total = part
        out.assign(self.result, total, word)


@dataclass(eq=False, kw_only=True)
class Access(Statement):
    """A load, or a store of a second operand. The first picks one of `count` elements."""

    area: Area
    offset: int
    count: int = 1  # a power of two
    volatile: bool = False
    hidden: bool = False

    def write(self, out: FunctionWriter) -> None:
        size, kind = self.width // 8, f"i{self.width}"
        address = out.address(self.area, self.offset, size * self.count)
        address = out.displaced(out.hidden(address) if self.hidden else address, self.offset)
        if self.count > 1:
            index = out.read(self.operands[0], out.word)
            if self.count < MOST_TRIPS or index not in out.counters:
                index = out.masked(out.word, index, self.count - 1)
            address = out.value(f"getelementptr {kind}, ptr {address}, i{out.word} {index}")
        steps = size | self.offset | self.area.align
        how = f"{'volatile ' if self.volatile else ''}{kind}"
        place = f"ptr {address}, align {steps & -steps}"
        if len(self.operands) > 1:
            out.emit(f"store {how} {out.read(self.operands[1], self.width)}, {place}")
        else:
            out.assign(self.result, out.value(f"load {how}, {place}"), self.width)


@dataclass(eq=False, kw_only=True)
class Allocate(Statement):
    """Within the body, an area lies in a dynamic `alloca`, with some bytes to spare."""

    area: Area

    def write(self, out: FunctionWriter) -> None:
        word, area = out.word, self.area
        spare = out.masked(word, out.read(self.operands[0], word), 15)
        size = out.binary("add", word, spare, area.size)
        stack = out.intrinsic("llvm.stacksave.p0", "ptr")
        storage = Storage(out.value(f"alloca i8, i{word} {size}, align {area.align}"), [])
        outer, start = out.storage.pop(area, None), len(out.lines)
        out.storage[area] = storage
        out.write(self.bodies[0])
        out.lines[start:start] = storage.setup
        del out.storage[area]
        if outer is not None:
            out.storage[area] = outer
        out.intrinsic("llvm.stackrestore.p0", "void", f"ptr {stack}")


def _branch(out: FunctionWriter, condition: str) -> tuple[str, Edge]:
    """Enter a block that runs if the condition holds. Gives the other way's label and edge."""
    yes, no = out.name("then"), out.name("else")
    edge = out.leave(f"br i1 {condition}, label %{yes}, label %{no}")
    out.enter(yes, [edge])
    return no, edge


@dataclass(eq=False, kw_only=True)
class If(Statement):
    def write(self, out: FunctionWriter) -> None:
        join, other = _branch(out, out.read(self.operands[0], 1))
        out.write(self.bodies[0])
        if self.bodies[1]:
            otherwise, join = join, out.name("join")
            first = out.leave(f"br label %{join}")
            out.enter(otherwise, [other])
            out.write(self.bodies[1])
            other = first
        out.enter(join, [other, out.leave(f"br label %{join}")])


@dataclass(eq=False, kw_only=True)
class Return(Statement):
    """If the first operand holds."""

    def write(self, out: FunctionWriter) -> None:
        rest, edge = _branch(out, out.read(self.operands[0], 1))
        out.give(self.operands[1])
        out.enter(rest, [edge])


@dataclass(eq=False, kw_only=True)
class Gap(Statement):
    """Bytes that are never run. They make the branches over them long, at no cost to compile."""

    size: int

    def write(self, out: FunctionWriter) -> None:
        rest, edge = _branch(out, out.binary("icmp ne", 8, out.opaque("i8", "0"), 0))
        out.emit(f'call void asm sideeffect ".space {self.size}", ""()')
        out.enter(rest, [edge, out.leave(f"br label %{rest}")])


@dataclass(eq=False, kw_only=True)
class Loop(Statement):
    """The operand picks the number of trips, and the `result` counts them from 0."""

    def write(self, out: FunctionWriter) -> None:
        width, head, done = self.width, out.name("loop"), out.name("done")
        last = out.masked(width, out.read(self.operands[0], width), MOST_TRIPS - 1)
        counter = Variable(head, width)
        results = [one.result for one in walk(self.bodies[0]) if one.result is not None]
        names = {variable: out.name("%t") for variable in dict.fromkeys([counter, *results])}
        entry = out.leave(f"br label %{head}")
        out.enter(head, [entry])
        start = len(out.lines)
        out.values |= names
        out.counters.add(names[counter])
        out.assign(self.result, names[counter], width)
        out.write(self.bodies[0])
        out.values[counter] = out.binary("add", width, names[counter], 1)
        more = out.binary("icmp ne", width, names[counter], last)
        latch = out.leave(f"br i1 {more}, label %{head}, label %{done}")
        out.lines[start:start] = [f"  {names[one]} = {phi(one, [entry, latch])}" for one in names]
        out.enter(done, [latch])
        del out.values[counter]


@dataclass(eq=False, kw_only=True)
class Switch(Statement):
    """On `base + ((operand & mask) << shift)`. A case with no body is left out, and the last
    body is the default's."""

    mask: int
    shift: int
    base: int
    falling: set[int] = field(default_factory=set)  # the cases that run on into the next

    def write(self, out: FunctionWriter) -> None:
        width = self.width
        value = out.masked(width, out.read(self.operands[0], width), self.mask)
        value = out.binary("shl", width, value, self.shift) if self.shift else value
        value = out.binary("add", width, value, self.base) if self.base else value
        cases = {n: out.name("case") for n, body in enumerate(self.bodies[:-1]) if body}
        default, join = out.name("default"), out.name("join")
        table = " ".join(
            f"i{width} {literal(self.base + (n << self.shift), width)}, label %{label}"
            for n, label in cases.items()
        )
        edge = out.leave(f"switch i{width} {value}, label %{default} [{table}]")
        labels, fallen, ends = [*cases.values(), default, join], list[Edge](), []
        for position, number in enumerate([*cases, -1]):
            out.enter(labels[position], [edge, *fallen])
            out.write(self.bodies[number])
            if number in self.falling:
                fallen = [out.leave(f"br label %{labels[position + 1]}")]
            else:
                fallen = []
                ends.append(out.leave(f"br label %{join}"))
        out.enter(join, ends)


@dataclass(eq=False, kw_only=True)
class Call(Statement):
    """A tail call is made only if its last operand holds."""

    callee: Function
    receivers: list[Variable]  # of the operands; the callee may since have lost some
    structure: Area  # the global variable that is passed by value
    depth: int = 0
    indirect: bool = False
    tail: bool = False

    def write(self, out: FunctionWriter) -> None:
        out.callees.append(self.callee)
        guards = []
        if self.callee is out.function:
            guards.append(_branch(out, out.binary("icmp ne", out.word, "%depth", 0)))
        if self.tail and self.callee.width == out.function.width:
            rest, edge = _branch(out, out.read(self.operands[-1], 1))
            out.emit(f"ret i{self.callee.width} {out.value(f'tail {self._call(out)}')}")
            out.enter(rest, [edge])
        else:
            out.assign(self.result, out.value(self._call(out)), self.callee.width)
        for rest, edge in guards:
            out.enter(rest, [edge, out.leave(f"br label %{rest}")])

    def _call(self, out: FunctionWriter) -> str:
        callee, given = self.callee, dict(zip(self.receivers, self.operands, strict=False))
        values = []
        if callee.recursive:
            own = callee is out.function
            values.append(out.binary("add", out.word, "%depth", -1) if own else str(self.depth))
        for one in callee.parameters:
            if isinstance(one, Area):
                values.append(out.address(self.structure, 0, one.size))
            else:
                values.append(out.read(given[one], one.width))
        types = callee.types(out.word)
        arguments = [f"{kind} {value}" for kind, value in zip(types, values, strict=True)]
        arguments += [f"i{one.width} {out.read(given[one], one.width)}" for one in callee.unnamed]
        signature = f"i{callee.width}"
        if callee.unnamed:
            signature += f" ({', '.join([*[kind.split()[0] for kind in types], '...'])})"
        name = out.opaque("ptr", f"@{callee.name}") if self.indirect else f"@{callee.name}"
        return f"call {signature} {name}({', '.join(arguments)})"
