"""Make a random program from a seed.

Each program has only a few of the features (swarm testing), so that it uses those many times, and
so that most need no large routine of the library. Whatever is computed reaches the result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from backend.tools.fuzz import statements as kinds
from backend.tools.fuzz.program import TESTED, Area, Function, Program, Statement
from backend.tools.fuzz.statements import MOST_TRIPS, Access, Call, Compute, Select
from backend.tools.fuzz.writer import Operand, Variable
from isa.model import Target
from isa.model.spaces import stack_top

# The share of programs that have each. The last three call the library on most machines.
FEATURES = {
    "wide": 0.45, "pressure": 0.3, "flags": 0.5, "intrinsics": 0.3, "memory": 0.55,
    "branches": 0.5, "loops": 0.4, "switches": 0.25, "gaps": 0.2, "calls": 0.55,
    "many arguments": 0.4, "variadic": 0.25, "byval": 0.25, "recursion": 0.3, "large frames": 0.3,
    "alloca": 0.2, "division": 0.2, "wide library": 0.1, "floats": 0.03,
}  # fmt: skip
_WIDTHS = (8, 16, 32, 64)
_INT_BITS_FOR_DOUBLES = 32  # with a narrower `int`, their routines are too large and slow
_STATEMENTS = 16  # in a program, before those that feed and observe them
_MOST_CALLEES = 2
_MOST_NESTING = 2
_MOST_RUNS = 4  # of a call, in one run of its function
_MOST_RECURSION = 2
_PRESSURE = (8, 36)  # the least and the most words that are live in a function under pressure
_GLOBAL_BYTES = 48
_FRAME_BYTES = (40, 150, 300, 600, 2100, 4200, 33_000, 70_000)  # past common reaches of offsets
_GAP_BYTES = (100, 240, 500, 1000, 2040, 4100, 33_000, 66_000)  # and of branches
_FRAME_SHARE = 6  # a large frame takes at most this part of the stack
_GAP_SHARE = 24  # and a gap, of the memory


@dataclass(frozen=True)
class Limits:
    """All that a program needs to know of its machine."""

    word: int
    integer: int  # the bits of C's `int`
    memory: int
    stack: int
    registers: int
    code_align: int
    frame_pointer: bool
    assembly: bool = True  # whether a function may have it in line

    @staticmethod
    def of(target: Target) -> Limits:
        words = sum(one.bits == target.word and not one.parts for one in target.registers)
        words = words * target.word // target.data_model.pointer_bits
        framed = target.abi is not None and target.abi.frame is not None
        memory = target.memory
        return Limits(
            target.data_model.pointer_bits,
            target.data_model.int_bits,
            stack_top(target) - memory.start,
            memory.stack_size * target.mem.cell_bytes,
            words,
            target.code_align,
            framed,
            target.host is None,
        )


def generate(seed: int, limits: Limits) -> Program:
    return _ProgramMaker(Random(f"program {seed}"), limits).make()


def constant(rng: Random, width: int) -> int:
    """Of one of the shapes that immediates, and sequences that build constants, treat apart."""
    power, other = 1 << rng.randrange(width), 1 << rng.randrange(width)
    shapes = [
        rng.randrange(-2, 3),
        rng.randrange(-40, 40),
        power + rng.randrange(-1, 2),
        -power + rng.randrange(-1, 2),
        power - other,
        rng.getrandbits(8) * power,
        ~(rng.getrandbits(8) * power),
        rng.getrandbits(width) & -power,
        rng.getrandbits(width) % power,
        int.from_bytes(bytes([rng.getrandbits(8)]) * 8, "little"),
        int.from_bytes(bytes(rng.choices((0, 1, 0x7F, 0x80, 0xFF), k=8)), "little"),
        (1 << width - 1) - rng.randrange(2),
        rng.getrandbits(width),
    ]
    return rng.choice(shapes)


class _ProgramMaker:
    def __init__(self, rng: Random, limits: Limits) -> None:
        self.rng, self.limits, self.word = rng, limits, limits.word
        self.integer = limits.integer
        self.features = {name for name, share in FEATURES.items() if rng.random() < share}
        if not limits.frame_pointer:
            self.features.discard("alloca")
        if "wide library" in self.features:
            self.features |= {"wide", "division"}
        self.widths = [one for one in _WIDTHS if one <= self.word or "wide" in self.features]
        self.widths += [self.word] * 2
        self.globals = [
            Area(f"{kind}{rng.randrange(100)}", kind, _GLOBAL_BYTES, self.word // 8)
            for kind in ("data", "zeroed", "constant")
        ]
        self.stored: list[Access] = []  # to global variables
        self.functions: list[Function] = []

    def make(self) -> Program:
        callees = self.rng.randint(1, _MOST_CALLEES) if "calls" in self.features else 0
        for name in [*[f"f{number}" for number in range(callees)], TESTED]:
            function = _FunctionMaker(self, name).make(_STATEMENTS // (callees + 1))
            self.functions.insert(0, function)
        return Program(self.word, self.integer, self.functions)


class _FunctionMaker:
    def __init__(self, program: _ProgramMaker, name: str) -> None:
        self.program, self.rng, self.word = program, program.rng, program.word
        self.features = program.features
        self.function = Function(name, self.word, Variable("checksum", self.word))
        self.variables: list[Variable] = []
        self.unread: list[Variable] = []
        self.conditions: list[Variable] = []
        self.counters: list[Variable] = []
        self.offsets = {area: self._offsets(area) for area in program.globals}
        self.stored: list[Access] = []
        self.body = self.function.body  # the one that is being filled
        self.left = 0  # statements
        self.nesting = 0
        self.runs = 1  # of the current body, at most
        self.names = 0

    def make(self, statements: int) -> Function:
        function, rng, self.left = self.function, self.rng, statements
        outermost = function.name == TESTED
        if not outermost:
            self._signature()
        self._inputs(rng.randint(0, 1) if self.variables else rng.randint(3, 4))
        if "pressure" in self.features and (outermost or self._chance(0.3)):
            words = min(max(self.program.limits.registers + 2, _PRESSURE[0]), _PRESSURE[1])
            while sum(-(-one.width // self.word) for one in self.variables) < words:
                self._inputs(1)
        if not outermost and self._chance(0.3):
            self._return()  # before anything needs a frame
        self._frame()
        callees = self.program.functions[:1] + [function] * function.recursive
        tail = callees.pop() if callees and self._chance(0.3) else None
        for callee in callees:
            self._fill(self.left // 2)
            self._call(callee)
        self._fill(self.left)
        self._read_back(self.stored + (self.program.stored if outermost else []))
        function.returned = self._variable()
        for variable in self.variables if "pressure" in self.features else list(self.unread):
            self._observe(variable)
        if tail is not None:
            self._call(tail, tail=True)
        return function

    # Values

    def _chance(self, share: float) -> bool:
        return self.rng.random() < share

    def _new(self, width: int) -> Variable:
        self.names += 1
        return Variable(f"v{self.names}", width, self._chance(0.5), constant(self.rng, width))

    def _define(self, width: int) -> Variable:
        variable = self._new(width)
        self.variables.append(variable)
        self.unread.append(variable)
        return variable

    def _width(self, costly: bool = False) -> int:
        """A costly operation on several words is a large routine of the library."""
        width = self.rng.choice(self.program.widths)
        return min(width, self.word) if costly and "wide library" not in self.features else width

    def _variable(self, width: int = 0) -> Variable:
        """One that has not been read, and that has this width, is the likeliest."""
        pool = self.unread if self.unread and self._chance(0.6) else self.variables
        fitting = [one for one in pool if one.width == width]
        variable = self.rng.choice(fitting if fitting and self._chance(0.8) else pool)
        if variable in self.unread and variable.width <= (width or variable.width):
            self.unread.remove(variable)
        return variable

    def _operand(self, width: int, constants: float = 0.35) -> Operand:
        if self.conditions and self._chance(0.06):
            return self.rng.choice(self.conditions)
        return constant(self.rng, width) if self._chance(constants) else self._variable(width)

    def _result(self, width: int) -> Variable:
        """Within a loop or a branch, to assign an old variable makes a phi."""
        free = [one for one in self.variables if one.width == width and one not in self.unread]
        if not free or self._chance(0.1 if self.nesting else 0.3):
            return self._define(width)
        self.unread.append(self.rng.choice(free))
        return self.unread[-1]

    def _inputs(self, count: int) -> None:
        for _ in range(count):
            width = self._width()
            value = self.rng.getrandbits(width) if self._chance(0.6) else constant(self.rng, width)
            self.body.append(kinds.Input(width=width, value=value, result=self._define(width)))

    def _observe(self, operand: Operand) -> None:
        self.body.append(kinds.Observe(operands=[operand], result=self.function.checksum))

    # Statements

    def _fill(self, count: int) -> None:
        nested = self.nesting < _MOST_NESTING and self.left > 1
        choices: list[tuple[str, int, Callable[[], object]]] = [
            ("", 6, self._arithmetic),
            ("", 1, self._select),
            ("flags", 2, self._shared_condition),
            ("flags", 2, self._carry_chain),
            ("intrinsics", 4, self._intrinsic),
            ("division", 2, self._division),
            ("floats", 2, self._floating),
            ("memory", 5, self._access),
            ("large frames", 3, self._access),
            ("byval", 2, self._access),
            ("gaps", 1, self._gap),
            (
                "calls",
                int(self.runs <= _MOST_RUNS and bool(self.program.functions)),
                self._any_call,
            ),
            ("branches", 3 * nested, self._if),
            ("branches", int(self.nesting > 0 and self.function.name != TESTED), self._return),
            ("loops", 3 * nested, self._loop),
            ("switches", 3 * nested, self._switch),
            ("alloca", 3 * nested, self._allocate),
        ]
        choices = [one for one in choices if not one[0] or one[0] in self.features]
        end = self.left - count
        while self.left > end:
            self.left -= 1
            self.rng.choices(choices, [weight for _, weight, _ in choices])[0][2]()

    def _inner(self, count: int, runs: int = 1) -> list[Statement]:
        outer, self.body = self.body, []
        self.nesting, self.runs = self.nesting + 1, self.runs * runs
        self._fill(count)
        self.nesting, self.runs = self.nesting - 1, self.runs // runs
        inner, self.body = self.body, outer
        return inner

    def _compute(self, op: str, width: int, operands: Sequence[Operand]) -> Variable:
        result = self._result(width)
        self.body.append(Compute(op=op, width=width, operands=list(operands), result=result))
        return result

    def _pair(self, width: int) -> list[Operand]:
        operands = [self._variable(width), self._operand(width)]
        return operands[::-1] if self._chance(0.15) else operands

    def _amount(self, width: int) -> Operand:
        cheap = width <= self.word or "wide library" in self.features
        return self._variable() if cheap and self._chance(0.4) else self.rng.randrange(1, width)

    def _arithmetic(self) -> None:
        op = self.rng.choice(("add", "sub", "mul", *kinds.PLAIN, *kinds.SHIFTS))
        width = self._width(costly=op == "mul")
        shifts = op in kinds.SHIFTS
        operands = [self._variable(width), self._amount(width)] if shifts else self._pair(width)
        self._compute(op, width, operands)

    def _division(self) -> None:
        width, op = self._width(costly=True), self.rng.choice(kinds.DIVISIONS)
        self._compute(op, width, self._pair(width))

    def _intrinsic(self) -> None:
        op = self.rng.choice((*kinds.CLAMPS, *kinds.FUNNELS, *kinds.BIT_COUNTS, "abs", "bswap"))
        width = self._width(costly=op in kinds.BIT_COUNTS)
        operands: list[Operand]
        operands = self._pair(width) if op in kinds.CLAMPS else [self._variable(width)]
        if op in kinds.FUNNELS:
            operands.append(operands[0] if self._chance(0.5) else self._variable(width))
            operands.append(self._amount(width))
        self._compute(op, width, operands)

    def _floating(self) -> None:
        op, operands = self.rng.choice(kinds.FLOAT_OPERATIONS), self._pair(16)
        double = self.program.integer >= _INT_BITS_FOR_DOUBLES and self._chance(0.3)
        rounded = self._chance(0.4)
        result = self._result(64 if double else 32)
        self.body.append(
            kinds.Floating(op=op, double=double, rounded=rounded, operands=operands, result=result)
        )

    def _test(self, op: str, width: int, operands: list[Operand]) -> Variable:
        condition = self._new(1)
        self.body.append(Compute(op=op, width=width, operands=operands, result=condition))
        self.conditions.append(condition)
        return condition

    def _condition(self) -> Variable:
        if self.conditions and self._chance(0.15):
            return self.rng.choice(self.conditions)
        choices: tuple[str, ...] = kinds.PREDICATES
        if "intrinsics" in self.features:
            choices += kinds.OVERFLOWS + kinds.PRODUCT_OVERFLOWS * ("wide library" in self.features)
        op, width = self.rng.choice(choices), self._width()
        if self._chance(0.25):  # random values are seldom equal, or equal but for one bit
            bit = 1 << self.rng.randrange(width) if self._chance(0.6) else 0
            near, mask = self._new(width), self._new(width)
            operands: list[Operand] = [self._variable(width), near]
            self.body.append(kinds.Input(width=width, value=bit, result=mask))
            self.body.append(
                Compute(op="xor", width=width, operands=[operands[0], mask], result=near)
            )
            return self._test(op, width, operands)
        return self._test(op, width, self._pair(width))

    def _select(self, condition: Variable | None = None) -> None:
        width = self._width()
        operands = [condition or self._condition(), *[self._operand(width) for _ in range(2)]]
        self.body.append(Select(width=width, operands=operands, result=self._result(width)))

    def _shared_condition(self) -> None:
        """Flags must outlive whatever comes between their readers, or be made again."""
        condition = self._condition()
        self._select(condition)
        self._fill(1)
        self._select(condition)

    def _carry_chain(self) -> None:
        width, op = self._width(), self.rng.choice(("add", "sub"))
        a, b, low = self._variable(width), self._operand(width), self._define(width)
        self.body.append(Compute(op=op, width=width, operands=[a, b], result=low))
        carry = replace(self._new(1), signed=False)
        compared: list[Operand] = [low, a] if op == "add" else [a, b]
        self.body.append(Compute(op="ult", width=width, operands=compared, result=carry))
        self._fill(self.rng.randint(0, 1))
        self._compute(op, width, [self._compute(op, width, self._pair(width)), carry])

    # Memory

    def _offsets(self, area: Area) -> list[int]:
        """A few, so that accesses often overlap."""
        return [self.rng.randrange(area.size), self.rng.choice((0, area.size - 1))]

    def _local(self, size: int) -> Area:
        step = self.word // 8
        align = 32 if self.program.limits.frame_pointer and self._chance(0.08) else step
        self.names += 1
        area = Area(f"local{self.names}", "local", size - size % 8, align)
        self.offsets[area] = self._offsets(area)
        return area

    def _frame(self) -> None:
        room = self.program.limits.stack // _FRAME_SHARE
        sizes = [size for size in _FRAME_BYTES if size <= room]
        if "large frames" in self.features and sizes and not self.function.recursive:
            self._access(self._local(self.rng.choice(sizes)), store=True)
        if "memory" in self.features:
            self._local(16)

    def _access(self, area: Area | None = None, store: bool = False) -> None:
        rng = self.rng
        own = [one for one in self.offsets if one not in self.program.globals]
        area = area or rng.choice(own if own and self._chance(0.6) else self.program.globals)
        width = self._width()
        size = width // 8
        counts = [one for one in (1, 1, 2, MOST_TRIPS) if one * size <= area.size]
        count = counts[-1] if self.counters else rng.choice(counts)
        offset = min(rng.choice(self.offsets[area]), area.size - count * size)
        offset -= 0 if self._chance(0.1) else offset % size
        index = self.counters[-1] if self.counters else rng.choice(self.variables)
        access = Access(width=width, area=area, offset=offset, count=count, operands=[index])
        access.volatile, access.hidden = self._chance(0.35), self._chance(0.2)
        if area.kind != "constant" and (store or self._chance(0.5)):
            access.operands.append(self._operand(width, 0.25))
            (self.stored if area in own else self.program.stored).append(access)
        else:
            access.result = self._result(rng.choice((width, max(width, self.word))))
        self.body.append(access)

    def _read_back(self, stores: list[Access]) -> None:
        for store in stores:
            width = max(store.width, self.word)  # a narrow store must leave its neighbours
            offset = store.offset + self.rng.randrange(store.count) * store.width // 8
            offset -= offset % (width // 8) if width > store.width else 0
            loaded = self._new(width)
            load = Access(width=width, area=store.area, offset=offset, operands=[0], result=loaded)
            load.volatile, load.hidden = self._chance(0.5), self._chance(0.2)
            self.body.append(load)
            self._observe(loaded)

    def _allocate(self) -> None:
        area, start = self._local(self.rng.choice((8, 16, 40))), len(self.body)
        spare, outer = self.rng.choice(self.variables), self.stored
        self.stored = []
        self._access(area, store=True)
        self.body += self._inner(self.rng.randint(1, 3))
        self._read_back(self.stored)
        self.stored = outer
        del self.offsets[area]
        self.body[start:] = [
            kinds.Allocate(area=area, operands=[spare], bodies=[self.body[start:]])
        ]

    # Control

    def _if(self) -> None:
        condition = self._condition()
        bodies = [self._inner(self.rng.randint(1, 3)), self._inner(self.rng.randint(0, 2))]
        self.body.append(kinds.If(operands=[condition], bodies=bodies))

    def _return(self) -> None:
        self.body.append(
            kinds.Return(operands=[self._condition(), self.rng.choice(self.variables)])
        )

    def _gap(self) -> None:
        limits = self.program.limits
        sizes = [size for size in _GAP_BYTES if size <= limits.memory // _GAP_SHARE]
        size = self.rng.choice(sizes or [0]) + self.rng.randrange(32)
        if limits.assembly:
            self.body.append(kinds.Gap(size=size - size % limits.code_align))

    def _loop(self) -> None:
        width = self.word if self._chance(0.7) else self._width()
        trips = self.rng.choice(self.variables) if self._chance(0.5) else MOST_TRIPS - 1
        counter = self._new(width)
        self.counters.append(counter)
        body = self._inner(self.rng.randint(2, 4), MOST_TRIPS)
        self.counters.pop()
        self.body.append(kinds.Loop(width=width, operands=[trips], bodies=[body], result=counter))

    def _switch(self) -> None:
        """Most cases only set one variable: a table needs several, and only one of them runs."""
        rng, width, mask = self.rng, self._width(), self.rng.choice((3, 7, 7, 15))
        chosen = self.counters[-1] if self.counters else rng.choice(self.variables)
        marked = self._define(self.word)
        bodies: list[list[Statement]] = []
        for _ in range(min(mask, 9) + 1):
            mark = Compute(op="xor", width=self.word, result=marked)
            mark.operands = [rng.choice(self.variables), rng.randrange(1, 16)]
            bodies.append([*self._inner(self._chance(0.2)), mark] if self._chance(0.9) else [])
        switch = kinds.Switch(
            width=width,
            operands=[chosen],
            bodies=bodies,
            mask=mask,
            shift=rng.randrange(width - 3) if self._chance(0.25) else 0,
            base=constant(rng, width) if self._chance(0.5) else 0,
            falling={number for number in range(len(bodies)) if self._chance(0.15)},
        )
        self.body.append(switch)
        self._observe(marked)

    # Calls

    def _signature(self) -> None:
        function, rng, program = self.function, self.rng, self.program
        function.width = self.word if self._chance(0.6) else self._width()
        function.local = self._chance(0.5)
        function.recursive = "recursion" in self.features and self._chance(0.7)
        count = rng.randint(5, 10) if "many arguments" in self.features else rng.randint(0, 3)
        function.parameters = [self._define(self.word)]
        function.parameters += [self._define(self._width()) for _ in range(count)]
        if "byval" in self.features:
            area = Area("copy", "byval", rng.choice((8, 16, 24, _GLOBAL_BYTES)), self.word // 8)
            function.parameters.insert(rng.randint(1, count + 1), area)
            self.offsets[area] = self._offsets(area)
            self._access(area)
        if "variadic" in self.features and self._chance(0.7):
            widths = [max(self._width(), program.integer) for _ in range(rng.randint(1, 5))]
            function.unnamed = [self._define(width) for width in widths]

    def _any_call(self) -> None:
        self._call(self.rng.choice(self.program.functions))

    def _call(self, callee: Function, tail: bool = False) -> None:
        receivers = [one for one in callee.parameters + callee.unnamed if isinstance(one, Variable)]
        call = Call(
            callee=callee, receivers=receivers, structure=self.program.globals[0], tail=tail
        )
        call.operands = [self._operand(one.width, 0.25) for one in receivers]
        call.depth, call.indirect = self.rng.randint(1, _MOST_RECURSION), self._chance(0.3)
        if tail:  # the callee's result replaces this function's, so it must depend on the checksum
            call.operands[0] = self.function.checksum
            call.operands.append(self._condition() if self._chance(0.3) else 1)
        call.result = self._result(callee.width)
        self.body.append(call)
        if tail:
            self._observe(call.result)
