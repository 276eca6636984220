"""Random functions leave the same memory before and after lowering, on very different machines."""

import os
import random

import pytest

from backend import ir
from backend.ir import cfg
from backend.ir.interpret import Interpreter
from backend.ir.walk import live_nodes
from isa.expr import ops
from tests.backend.opt.lowering_machines import (
    LIBRARY,
    WORD_OPS,
    Maker,
    helper,
    lower_checked,
    machine,
)

SEEDS = int(os.environ.get("LOWER_SEEDS", "20"))  # for each machine
ONLY_NATIVE = (ops.FMINNUM, ops.FMAXNUM, ops.FESTIMATE)  # no helper does these
FLOATS = [op for op in ops.family(ops.is_float) if op not in ONLY_NATIVE]
FUNNELS = [*WORD_OPS, ops.FSHL, ops.BSWAP, ops.FADD, ops.FLT, ops.SITOF, ops.FTOSI]
MACHINES = {
    "16": lambda: machine(16, natives=[ops.ADD, ops.AND], count=5, link=None, stack_align=2),
    "16-big": lambda: machine(16, True, sizes=[16], count=6, split_arguments=False),
    "32": lambda: machine(32, indirect_above=2),
    "32-big": lambda: machine(32, True, sizes=[8, 32], count=6, even_pairs=True, stack_align=8),
    "32-words": lambda: machine(32, sizes=[32], natives=FUNNELS, count=5, stack_align=4),
    "32-pairs": lambda: machine(
        32, pairs=True, count=6, even_pairs=True, structs_on_stack=True, variadic_on_stack=True
    ),
    "32-pairs-big": lambda: machine(32, True, pairs=True, natives=FUNNELS),
    "64": lambda: machine(64, indirect_above=2),
    "64-big": lambda: machine(64, True, sizes=[32, 64], natives=[ops.ADD, ops.FSHR]),
}
WIDTHS = [1, 3, 8, 8, 16, 16, 24, 32, 32, 32, 33, 48, 64, 64, 64, 65, 96, 128, 200]
BYTES = 2048


class Program:
    """A function `test` that reads the array `in` and writes `out`, and the functions it calls."""

    def __init__(self, seed, word):
        self.rng = rng = random.Random(seed)
        self.word = word
        self.widths = [1, word, *rng.sample(WIDTHS, 3)]
        self.maker = Maker("test", ir.Signature([], []), word)
        self.functions = [self.maker.function]
        self.values, self.written = [], 0
        steps = [self.compute] * 4 + [self.memory, self.real, self.diamond, self.loop, self.switch]
        for _ in range(8):
            rng.choice([*steps, self.call, self.block_operation])()
        self.maker.effect(ir.RETURN, 0)

    def constant(self, width):
        rng = self.rng
        power = 1 << rng.randrange(width)
        choices = [0, 1, -1, power, power - 1, -power, rng.randrange(width), rng.getrandbits(width)]
        return self.maker.const(rng.choice(choices), width)

    def fresh(self, width):
        rng, m = self.rng, self.maker
        bits, align = -(-width // 8) * 8, rng.choice([1, 2, 4, 8])
        value = m.load(m.address("in", align * rng.randrange(24)), bits, align)
        return value if bits == width else m.op(ops.TRUNC, width, value)

    def value(self, width):
        rng = self.rng
        if rng.random() < 0.2:
            return self.constant(width)
        if not self.values or rng.random() < 0.25:
            return self.fresh(width)
        value = rng.choice(self.values[-5:])
        if value.width == width:
            return value
        op = ops.TRUNC if value.width > width else rng.choice([ops.ZEXT, ops.SEXT])
        return self.maker.op(op, width, value)

    def show(self, value):
        rng, m = self.rng, self.maker
        self.values.append(value)
        if value.width % 8 or rng.random() < 0.5:
            width = max(value.width // 8 * 8 + 8, self.word)
            value = m.op(rng.choice([ops.ZEXT, ops.SEXT]), width, value)
        align = rng.choice([1, 2, 4, 8, 8])
        self.written += -self.written % align
        m.store(m.address("out", self.written), value, align)
        self.written += value.width // 8

    def expression(self, width):
        rng, m = self.rng, self.maker
        op = rng.choice(ops.family(lambda op: ops.is_integer(op) and not ops.is_resize(op)))
        a, b = self.value(width), self.value(width)
        if ops.is_shift(op) and width > 8 and rng.random() < 0.7:
            b = m.op(ops.UREM, width, b, m.const(rng.choice([width, width, width + 9]), width))
            if b.op == ops.UREM and b.args[1].value == width and rng.random() < 0.5:
                b = m.op(ir.AMOUNT, width, b)
        if op in (ops.UREM, ops.SREM) and rng.random() < 0.5:
            self.show(m.op(ops.UDIV if op == ops.UREM else ops.SDIV, width, a, b))
        if op == ops.SELECT:
            return m.op(op, width, self.condition(), a, b)
        if op in (ops.FSHL, ops.FSHR):
            return m.op(op, width, a, b, self.value(width))
        if op == ops.CONCAT:
            low = self.value(rng.choice(self.widths))
            return m.op(op, width + low.width, a, low)
        if ops.arity(op) == 1:
            return a if op == ops.BSWAP and width % 16 else m.op(op, width, a)
        return m.op(op, 1 if ops.is_compare(op) else width, a, b)

    def condition(self, depth=2):
        rng, m = self.rng, self.maker
        if depth and rng.random() < 0.5:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            true, false = m.const(1, 1), m.const(0, 1)
            op, *args = rng.choice(
                [(ops.AND, a, b), (ops.OR, a, b), (ops.XOR, a, b), (ops.XOR, a, true)]
                + [(ops.SELECT, a, b, false), (ops.SELECT, a, true, b)]
            )
            return m.op(op, 1, *args)
        width = rng.choice([*self.widths, 2 * self.word])
        return m.op(
            rng.choice(ops.family(ops.is_integer_compare)), 1, self.value(width), self.value(width)
        )

    def compute(self):
        width = self.rng.choice(self.widths)
        self.values.append(self.expression(width))
        self.show(self.expression(width))

    def real(self):
        rng, m = self.rng, self.maker
        formats, op = [16, 32, 64, 128], rng.choice(FLOATS)
        source = width = rng.choice(formats)
        integer = rng.choice([1, 8, 16, 32, 40, 64] + [65, 128, 200] * (width < 128))
        if op in (ops.SITOF, ops.UITOF):
            source = integer
        elif op in (ops.FTOSI, ops.FTOUI):
            width = integer
        elif op == ops.FTOF:
            width = rng.choice([other for other in formats if other != source])
        count = ops.arity(op)
        result = m.op(
            op, 1 if ops.is_compare(op) else width, *(self.fresh(source) for _ in range(count))
        )
        if not ops.is_compare(op) and op not in (ops.FTOSI, ops.FTOUI):
            is_nan = m.op(ops.FUNORD, 1, result, result)
            result = m.op(ops.SELECT, width, is_nan, m.const(0, width), result)
        self.show(result)

    def memory(self):
        rng, m = self.rng, self.maker
        bits, align = 8 * rng.randint(1, 9), rng.choice([1, 2, 4, 8])
        width = rng.choice([bits, max(bits, self.word), bits + 13, bits + 64])
        offset = m.op(ops.AND, self.word, self.value(self.word), m.const(63 & -align, self.word))
        address = m.op(ops.ADD, self.word, offset, m.address("in"))
        op = rng.choice([ops.LOAD, ir.SLOAD]) if width > bits else ops.LOAD
        self.show(m.load(address, width, align, bits, op))
        m.store(address, self.value(width), align, bits)
        local = m.function.add_slot(ir.Slot(ir.LOCAL, 16, 64), self.word)
        if rng.random() < 0.5:
            local = m.effect(
                ir.ALLOCA, self.word, m.op(ops.OR, self.word, offset, m.const(16, self.word))
            )
            local.align = 64
        m.store(local, self.value(64), 8)
        self.call()
        self.show(m.load(local, 64, 8))
        self.show(m.op(ops.AND, self.word, local, m.const(63, self.word)))

    def block_operation(self):
        rng, m = self.rng, self.maker
        op, align = rng.choice([ir.MEMCPY, ir.MEMMOVE, ir.MEMSET]), rng.choice([1, 2, 4, 8])
        source = m.address("in", align * rng.randrange(4) + 128 * (op == ir.MEMCPY))
        size = m.const(rng.choice([rng.randrange(12), rng.randrange(80)]), self.word)
        to = m.address("in", align * rng.randrange(4))
        if rng.random() < 0.3:
            size = m.op(ops.AND, self.word, self.value(self.word), m.const(63, self.word))
        node = m.effect(op, 0, to, self.value(8) if op == ir.MEMSET else source, size)
        node.align, node.index = align, rng.randrange(2)

    def arms(self, count):
        """End the current block, whose terminator is made, with paths that meet in phis."""
        rng, m = self.rng, self.maker
        start, outer, width = m.block, self.values, rng.choice(self.widths)
        join, incoming = m.new_block(), []
        for index in range(count):
            if index == self.direct:
                cfg.link(start, join)
                incoming.append(m.const(index, width))
                continue
            m.block, self.values = m.new_block(), list(outer)
            cfg.link(start, m.block)
            self.show(m.const(index + 1, 8))
            incoming.append(self.value(width))
            m.effect(ir.JUMP, 0)
            cfg.link(m.block, join)
        m.block, self.values = join, outer
        self.show(m.phi(width, *incoming))

    def diamond(self):
        self.maker.effect(ir.BRANCH, 0, self.condition())
        self.direct = self.rng.randrange(3)
        self.arms(2)

    def switch(self):
        rng, m = self.rng, self.maker
        width, count = rng.choice([*self.widths[1:], 8]), rng.choice([2, 3, 4, 9])
        base = rng.choice([0, 0, -8, rng.getrandbits(width), (1 << width - 1) - 8])
        value = m.op(ops.AND, width, self.fresh(width), m.const(rng.choice([7, 15, 31]), width))
        if base:
            value = m.op(ops.ADD, width, value, m.const(base, width))
        cases = [base + rng.randrange(24) for _ in range(rng.randrange(20))]
        cases += [rng.getrandbits(width) for _ in range(rng.choice([0, 0, 5]))]
        cases = sorted({case & ops.mask(width) for case in cases})
        m.effect(ir.SWITCH, 0, value).cases = [(case, rng.randrange(count)) for case in cases]
        self.direct = rng.randrange(count + 1)
        self.arms(count)

    def loop(self):
        rng, m = self.rng, self.maker
        width, counted = rng.choice(self.widths), rng.choice([8, 16, 32, 64])
        first, before = self.value(width), m.block
        m.effect(ir.JUMP, 0)
        m.block, after = m.new_block(), m.new_block()
        cfg.link(before, m.block)
        counter, carried = m.phi(counted, m.const(-2, counted)), m.phi(width, first)
        self.values += [counter, carried]
        self.compute()
        step = m.op(ops.ADD, counted, counter, m.const(1, counted))
        step.flags = ir.NO_SIGNED_WRAP
        ir.add_operand(counter, step)
        ir.add_operand(carried, self.value(width))
        m.effect(ir.BRANCH, 0, m.op(ops.SLT, 1, step, m.const(2, counted)))
        cfg.link(m.block, m.block)
        cfg.link(m.block, after)
        m.block = after

    def parameter(self, structures):
        rng = self.rng
        parameter = ir.Parameter(rng.choice([*self.widths, 64]))
        extension = rng.choice(["none", "sign", "zero"])
        parameter.sign_extend, parameter.zero_extend = extension == "sign", extension == "zero"
        if structures and rng.random() < 0.2:
            parameter = ir.Parameter(self.word)
            parameter.byval, parameter.align = rng.randrange(1, 50), rng.choice([1, 2, 4, 8])
        return parameter

    def call(self):
        rng, word, caller, outer = self.rng, self.word, self.maker, self.values
        named = [self.parameter(True) for _ in range(rng.randrange(8))]
        results = [self.parameter(False) for _ in range(rng.randrange(3))]
        unnamed = [ir.Parameter(rng.choice([word, 2 * word])) for _ in range(rng.choice([0, 0, 5]))]
        for parameter in unnamed:
            parameter.align = rng.choice([parameter.width // 8] * 3 + [32])
        own, signature = ir.Signature(named, results), ir.Signature(named + unnamed, results)
        own.named = signature.named = len(named) if unnamed else -1
        m = self.maker = Maker(f"callee{len(self.functions)}", own, word)
        self.functions.append(m.function)
        self.values = []
        for arg, parameter in zip(m.function.args, named, strict=True):
            self.show(
                arg if parameter.byval < 0 else m.load(arg, 8 * parameter.byval, parameter.align)
            )
        at = m.effect(ir.VA_START, word) if unnamed else None
        for parameter in unnamed:
            at = m.op(ops.ADD, word, at, m.const(parameter.align - 1, word))
            at = m.op(ops.AND, word, at, m.const(-parameter.align, word))
            self.show(m.load(at, parameter.width, parameter.align))
            at = m.op(ops.ADD, word, at, m.const(parameter.width // 8, word))
        m.effect(ir.RETURN, 0, *[self.value(result.width) for result in results])
        self.maker, self.values = caller, outer
        args = [
            self.value(each.width) if each.byval < 0 else caller.address("in", each.align * 3)
            for each in signature.parameters
        ]
        for result in caller.call(m.function.name, signature, args, tail=True):
            self.show(result)


def outcomes(functions, externals, context, seed):
    rng, memories = random.Random(seed), []
    data = [ir.Data(name, ir.Location()) for name in ("in", "out")]
    for variable in data:
        variable.size, variable.align = BYTES, 16
    target = context.target
    machine = Interpreter(functions, data, target.word, target.big_endian, (), externals)
    start = machine.address("in")
    for palette in (range(256), [0, 0, 0, 0, 1, 5, 128], [255, 255, 255, 0, 127], range(48, 72)):
        machine.write(start, bytes(rng.choices(palette, k=256)))
        machine.call("test")
        memories.append(machine.read(start, 2 * BYTES))
    return memories


@pytest.mark.parametrize("name", MACHINES)
def test_lowering_keeps_meaning(name):
    context = MACHINES[name]()
    word, helpers, externals = context.target.word, {}, dict(LIBRARY)
    for number in range(SEEDS):
        seed = f"{name} {number}"
        functions = Program(seed, word).functions
        expected = outcomes(functions, {}, context, seed)
        context.optimize, context.prefer_size = number % 5 > 0, number % 4 == 0
        for function in functions:
            lower_checked(function, context)
        calls = [node for function in functions for node in live_nodes(function) if node.call]
        called = {node.args[0].name for node in calls}
        called -= {*LIBRARY, *(function.name for function in functions)}
        for missing in sorted(called - set(helpers)):
            helpers[missing], externals[f"{missing}.meaning"] = helper(missing, word)
            lower_checked(helpers[missing], context)
        functions += [helpers[each] for each in sorted(called)]
        assert outcomes(functions, externals, context, seed) == expected, seed
