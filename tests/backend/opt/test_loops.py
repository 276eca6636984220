"""Loops give the same values once optimised, and in fewer steps."""

import random

import pytest

from backend import ir
from backend.driver.compiler import Compiler
from backend.frontend.llvm import read_function, read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir.verify import verify
from backend.ir.walk import schedule
from backend.opt.combine import combine
from backend.opt.loops import optimize_loops
from backend.opt.loops.licm import is_folded
from backend.opt.loops.trips import note_trip_bounds
from backend.opt.lower import lower
from isa.description.targets import load_target
from isa.expr import ops

PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge".split()


def optimize(function, context, combined=True):
    note_trip_bounds(function, context.target.word)
    if combined:
        combine(function, context, False)
    lower(function, context)
    if combined:
        combine(function, context, True)
    optimize_loops(function, context)
    verify(function, context.costs.widths)


class Generator:
    """Nests of loops over affine values. A counter in memory ends any that runs too long."""

    def __init__(self, rng, word):
        self.rng, self.word, self.t = rng, word, f"i{word}"
        self.lines, self.count, self.block = [], 0, "entry"

    def name(self):
        self.count += 1
        return f"n{self.count}"

    def emit(self, text):
        name = "%" + self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def start(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def number(self):
        top = 1 << self.word - 1
        return self.rng.choice([0, 1, 1, 2, 3, 4, -1, -4, 7, 12, top >> 1, top - 2, top + 1])

    def affine(self, values):
        rng = self.rng
        value = rng.choice(values)
        for _ in range(rng.randrange(3)):
            op = rng.choice(["add", "add", "sub", "mul", "shl", "xor", "or"])
            other = {"shl": rng.randrange(4), "xor": -1, "or": 1}.get(op)
            other = rng.choice([self.number(), rng.choice(values)]) if other is None else other
            value = self.emit(f"{op} {self.t} {value}, {other}")
        return value

    def observe(self, value):
        old = self.emit(f"load {self.t}, ptr @sum")
        mixed = self.emit(f"xor {self.t} {self.emit(f'mul {self.t} {old}, 31')}, {value}")
        self.lines.append(f"store {self.t} {mixed}, ptr @sum")

    def test(self, values):
        other = self.rng.choice([self.rng.randrange(-9, 20), self.affine(values)])
        predicate = self.rng.choice(PREDICATES + ["eq", "ne"] * 3)
        return self.emit(f"icmp {predicate} {self.t} {self.rng.choice(values[-3:])}, {other}")

    def statement(self, values, small, depth, leave):
        rng, t = self.rng, self.t
        kind = rng.randrange(8)
        if kind < 3:
            element = rng.choice(["i8", "i16", t])
            index = self.emit(f"add {t} {rng.choice(small)}, {rng.choice(small + [400, 1, -2])}")
            array = rng.choice(["@a", "@b"])
            middle = f"getelementptr (i8, ptr {array}, i32 10000)"
            address = self.emit(f"getelementptr {element}, ptr {middle}, {t} {index}")
            if kind:
                self.observe(self.emit(f"zext i8 {self.emit(f'load i8, ptr {address}')} to {t}"))
            else:
                byte = self.emit(f"trunc {t} {rng.choice(values)} to i8")
                self.lines.append(f"store i8 {byte}, ptr {address}")
        elif kind == 3:
            self.observe(self.affine(values))
        elif kind == 4:
            then, after = self.name(), self.name()
            self.lines.append(f"br i1 {self.test(values)}, label %{then}, label %{after}")
            self.start(then)
            self.statement(list(values), list(small), depth, leave)
            self.lines.append(f"br label %{after}")
            self.start(after)
        elif kind == 5:
            leave(self.test(values))
        elif kind == 6 and depth < 2:
            values.append(self.loop(list(values), list(small), depth + 1))
        else:
            values.append(self.affine(values))

    def loop(self, values, small, depth):
        rng, t = self.rng, self.t
        header, done, entry = self.name(), self.name(), self.block
        variables = [(rng.choice([0, 1, 9, "%x", small[-1]]), rng.choice([1, 1, -1, 2, 3, "%y"]))]
        for _ in range(rng.randrange(3)):
            variables.append((self.affine(values), rng.choice([self.number(), *values])))
        self.lines.append(f"br label %{header}")
        self.start(header)
        phis = [self.emit("phi") for _ in variables]
        first = len(self.lines) - len(phis)
        values += phis[::-1]
        small.append(phis[0])
        exits = []

        def leave(condition):
            stay = self.name()
            exits.append(f"[{rng.choice(values)}, %{self.block}]")
            targets = rng.sample([done, stay], 2)
            self.lines.append(f"br i1 {condition}, label %{targets[0]}, label %{targets[1]}")
            self.start(stay)

        for _ in range(rng.randrange(1, 5)):
            self.statement(values, small, depth, leave)
        stepped = [
            self.emit(f"add {t} {p}, {s}") for p, (_, s) in zip(phis, variables, strict=True)
        ]
        values += stepped[::-1]
        if rng.random() < 0.5 and "%y" not in variables[0]:  # a counted loop
            end = self.emit(f"add {t} {variables[0][0]}, {variables[0][1] * rng.randrange(1, 9)}")
            predicate = rng.choice(["ne", "slt" if variables[0][1] > 0 else "sgt"])
            again = self.emit(f"icmp {predicate} {t} {stepped[0]}, {end}")
        else:
            leave(self.test(values))
            fuel = self.emit(f"add {t} {self.emit(f'load {t}, ptr @fuel')}, 1")
            self.lines.append(f"store {t} {fuel}, ptr @fuel")
            again = self.emit(f"icmp ult {t} {fuel}, 30")
        exits.append(f"[{rng.choice(values)}, %{self.block}]")
        self.lines.append(f"br i1 {again}, label %{header}, label %{done}")
        for index, phi in enumerate(phis):
            incoming = f"[{variables[index][0]}, %{entry}], [{stepped[index]}, %{self.block}]"
            self.lines[first + index] = f"{phi} = phi {t} {incoming}"
        self.start(done)
        result = self.emit(f"phi {t} {', '.join(exits)}")
        self.observe(result)
        self.observe(self.affine(phis))
        return result

    def module(self):
        t = self.t
        self.loop(["%x", "%y", "%z"], ["%x"], 0)
        result = self.emit(f"load {t}, ptr @sum")
        data = "".join(f"@{name} = global [20000 x i8] zeroinitializer\n" for name in "ab")
        data += f"@sum = global {t} 1\n@fuel = global {t} 0\n"
        code = "\n".join(self.lines)
        return (
            f"{data}define {t} @f({t} %x, {t} %y, {t} %z) {{\nentry:\n{code}\nret {t} {result}\n}}"
        )


def outcome(module, transform, calls):
    machine = load_module(module, transform)
    machine.write(machine.symbols["a"], random.Random(0).randbytes(40000))
    results = []
    for args in calls:
        machine.store(machine.symbols["fuel"], module.word // 8, 0)
        results.append(machine.call("f", args))
    return results, machine.read(machine.symbols["a"], 40000)


def check_random_loops(target, seeds):
    context = Compiler(load_target(target)).context
    word = context.target.word
    for seed in seeds:
        rng = random.Random(seed)
        generator = Generator(rng, word)
        module = read_module(generator.module(), "t.ll", word, context.target.big_endian)
        calls = [[rng.randrange(-4, 9), rng.randrange(-2, 4), generator.number()] for _ in range(3)]
        expected = outcome(module, None, calls)
        found = outcome(module, lambda f, seed=seed: optimize(f, context, seed % 2), calls)
        assert found == expected, seed
    assert context.stats["loops.reduced"] > len(seeds) // 2


@pytest.mark.parametrize("target", ["rv32im", "arm", "toy16"])
def test_random_loops_keep_their_values(target):
    check_random_loops(target, range(40))


def loop(lines, test="icmp eq i32 %next, %n"):
    return f"""define i32 @f(ptr %a, ptr %b, i32 %n) {{
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 1
      {lines}
      %done = {test}
      br i1 %done, label %out, label %loop
    out:
      ret i32 0
    }}"""


def operations(text, target="rv32im"):
    """What the loop does, offsets of addresses aside."""
    context = Compiler(load_target(target)).context
    module = read_module(text, "t.ll", 32, False)
    function = read_function(module, module.bodies[0])
    optimize(function, context)
    return sorted(
        ir.NAMES[node.op]
        for block, nodes in schedule(function).items()
        for node in nodes
        if block.loop_depth and not (node.op == ops.ADD and is_folded(node, context.costs))
    )


COPY = """%from = getelementptr inbounds i32, ptr %a, i32 %next
      %to = getelementptr inbounds i32, ptr %b, i32 %i
      %x = load i32, ptr %from
      store i32 %x, ptr %to"""


@pytest.mark.parametrize("test", ["icmp eq i32 %next, %n", "icmp ugt i32 %i, 98"])
def test_pointers_replace_the_counter(test):
    work = [name for name in operations(loop(COPY, test)) if name != "phi"]
    assert work == "add add branch eq load store".split()


def test_a_stride_needs_no_multiplication():
    lines = "%k = mul i32 %i, %n\n%p = getelementptr i32, ptr %a, i32 %k\nstore i32 0, ptr %p"
    assert not {"mul", "shl"} & set(operations(loop(lines)))


def test_an_unchanging_load_leaves_the_loop():
    lines = """%x = load i32, ptr %a
      %y = xor i32 %x, %i
      %p = getelementptr i32, ptr %BASE, i32 1
      store volatile i32 %y, ptr %p"""
    assert "load" not in operations(loop(lines.replace("BASE", "a")))
    assert "load" in operations(loop(lines.replace("BASE", "b")))


def test_a_bound_that_would_wrap_is_not_scaled():
    """With a second way out, `n` may be far more than the array's length."""
    text = """@a = global [4 x i32] [i32 1, i32 1, i32 1, i32 0]
    define i32 @f(i32 %n) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %more]
      %p = getelementptr inbounds i32, ptr @a, i32 %i
      %x = load i32, ptr %p
      %zero = icmp eq i32 %x, 0
      br i1 %zero, label %found, label %more
    more:
      %next = add nuw i32 %i, 1
      %done = icmp eq i32 %next, %n
      br i1 %done, label %missing, label %loop
    found:
      ret i32 1
    missing:
      ret i32 0
    }"""
    context = Compiler(load_target("rv32im")).context
    machine = load_module(read_module(text, "t.ll", 32, False), lambda f: optimize(f, context))
    assert [machine.call("f", [n]) for n in (2, 9, (1 << 30) + 1)] == [[0], [1], [1]]


@pytest.mark.parametrize("volatile", ["", "volatile"])
@pytest.mark.parametrize("stride", [0x4000, 0x8000, 0xC000, 0x6000])
@pytest.mark.parametrize("stepped", [False, True])
def test_an_address_may_go_round_the_address_space(stride, volatile, stepped):
    text = f"""define i16 @f(i16 %base, i16 %n) {{
    entry:
      br label %loop
    loop:
      %i = phi i16 [0, %entry], [%next, %loop]
      %walker = phi i16 [%base, %entry], [%further, %loop]
      %sum = phi i16 [1, %entry], [%total, %loop]
      %offset = mul i16 %i, {stride}
      %scaled = add i16 %offset, %base
      %p = inttoptr i16 {"%walker" if stepped else "%scaled"} to ptr
      %x = load {volatile} i16, ptr %p
      %twice = shl i16 %sum, 1
      %total = or i16 %twice, %x
      %further = add i16 %walker, {stride}
      %next = add nuw i16 %i, 1
      %done = icmp eq i16 %next, %n
      br i1 %done, label %out, label %loop
    out:
      ret i16 %total
    }}"""
    context = Compiler(load_target("toy16")).context
    module = read_module(text, "t.ll", 16, context.target.big_endian)
    machine = load_module(module, lambda f: optimize(f, context))
    assert [machine.call("f", [0x1800, n]) for n in (3, 6, 11)] == [[8], [64], [2048]]


@pytest.mark.parametrize(
    "lines, stride",
    [
        ("%k = shl nsw i32 %i, 3\nUSE", 8),
        ("%k = mul nuw i32 %next, 12\nUSE", 12),
        ("%k = shl i32 %i, 3\nUSE", 0),
        ("%k = shl nsw i32 %i, 3\nstore i32 %k, ptr %a", 0),  # it may store a spoiled value
        ("%j = and i32 %i, 7\n%k = shl nsw i32 %j, 3\nUSE", 0),
        (
            "%k = shl nsw i32 %i, 3\n%low = icmp ult i32 %i, 9\n"
            "br i1 %low, label %early, label %end\nearly:\nUSE\nbr label %end\nend:",
            0,
        ),
    ],
)
def test_a_promise_counts_only_if_every_iteration_relies_on_it(lines, stride):
    text = loop(lines.replace("USE", "%p = getelementptr i8, ptr %a, i32 %k\nstore i8 0, ptr %p"))
    if "end:" in lines:
        text = text.replace("[%next, %loop]", "[%next, %end]")
    module = read_module(text, "t.ll", 32, False)
    function = read_function(module, module.bodies[0])
    note_trip_bounds(function, 32)
    assert [phi.value for block in function.blocks for phi in block.phis] == [stride]
