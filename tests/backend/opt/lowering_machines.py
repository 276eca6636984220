"""Imaginary machines to lower for, the promises that lowering makes, and stand-ins for helpers."""

import re
from functools import partial

from backend import ir
from backend.ir.verify import verify
from backend.ir.walk import live_nodes
from backend.opt.lower import lower
from backend.target.context import Context
from backend.target.costs import Costs, key
from isa.expr import ops
from isa.model import Abi, Register, Target

LOGIC = [*ops.family(ops.is_bitwise), *ops.family(ops.is_shift)]
WORD_OPS = [ops.ADD, ops.SUB, ops.MUL, *ops.family(ops.is_division), *LOGIC, ops.MULHU, ops.MULHS]
WORD_OPS += [*ops.family(ops.is_integer_compare), ops.SELECT]
PAIR_OPS = [ops.ADD, ops.SUB, *LOGIC, ops.ROTL, ops.EQ, ops.ULT, ops.SLT, ops.SELECT]


def machine(word, big_endian=False, pairs=False, sizes=None, natives=WORD_OPS, count=8, **choices):
    """`count` is of argument registers, and `choices` are fields of the ABI."""
    target, costs, abi = Target("imaginary"), Costs(word), Abi()
    target.data_model.pointer_bits = word
    target.word, target.big_endian, target.abi = word, big_endian, abi
    singles = [Register(f"r{index}", index, word) for index in range(count + 2)]
    target.registers = list(singles)
    abi.arguments, abi.results, abi.link = singles[:count], singles[:2], singles[-1]
    abi.stack_align = 16
    for name, value in choices.items():
        setattr(abi, name, value)
    sizes = sizes or [bits for bits in (8, 16, 32, 64) if bits <= word]
    costs.loads, costs.stores = set(sizes), set(sizes)
    costs.signed_loads = set(sizes) - {word}
    costs.natives = {key(op, word) for op in natives}
    if pairs:
        costs.widths.append(2 * word)
        costs.natives |= {key(op, 2 * word) for op in PAIR_OPS}
        costs.loads.add(2 * word)
        costs.stores.add(2 * word)
        for index in range(0, count, 2):
            pair = Register(f"d{index}", len(target.registers), 2 * word)
            pair.parts = singles[index : index + 2]
            target.registers.append(pair)
    costs.table = dict.fromkeys(costs.natives, 1)
    return Context(target, costs)


def lower_checked(function, context):
    lower(function, context)
    costs = context.costs
    verify(function, costs.widths)
    for node in live_nodes(function):
        op, widths = node.op, [arg.width for arg in node.args]
        assert node.width != 1 or ops.is_compare(op)
        assert not ops.commutes(op) or node.args[0].op != ops.CONST or op == ops.FMA
        for position, arg in enumerate(node.args):
            if arg.width == 1:
                assert ops.is_compare(arg.op) and position == 0
                assert op in (ops.SELECT, ir.BRANCH) or (op, node.width) == (ops.ZEXT, costs.word)
        if op in (ops.LOAD, ir.SLOAD, ir.STORE):
            sizes = {ops.LOAD: costs.loads, ir.SLOAD: costs.signed_loads, ir.STORE: costs.stores}
            assert node.bits in sizes[op] and 8 * node.align >= node.bits
        elif ops.is_float(op):
            assert costs.native(op, widths[0] if ops.is_compare(op) else node.width)
        elif ops.in_language(op) and widths[-1] > costs.word and op != ops.TRUNC:
            assert costs.native(op, widths[-1]) or op == ops.LSHR
        elif op in (ir.CALL, ir.TAIL_CALL):
            assert widths[1:] == [register.bits for register in node.call.registers]
        assert op != ir.SWITCH
    for slot in function.slots:
        assert slot.kind != ir.LOCAL or slot.align <= context.target.abi.stack_align


MODES = {"hf": 16, "sf": 32, "df": 64, "tf": 128, "si": 32, "di": 64, "ti": 128}
BINARY = {"mul": ops.MUL, "udiv": ops.UDIV, "div": ops.SDIV, "umod": ops.UREM, "mod": ops.SREM}
SHIFTS = {"ashl": ops.SHL, "lshr": ops.LSHR, "ashr": ops.ASHR}
REAL = {"add": ops.FADD, "sub": ops.FSUB, "mul": ops.FMUL, "div": ops.FDIV}
LIBM = {"fma": (ops.FMA, 3), "fmin": (ops.FMIN, 2), "fmax": (ops.FMAX, 2), "sqrt": (ops.FSQRT, 1)}
LIBM |= {ops.NAMES[op][1:]: (op, 1) for op in ops.family(ops.is_rounding)}
CONVERSIONS = {"floatun": ops.UITOF, "float": ops.SITOF, "fixuns": ops.FTOUI, "fix": ops.FTOSI}
CONVERSIONS |= {"extend": ops.FTOF, "trunc": ops.FTOF}


def _meaning(name, int_width):
    """A helper's operand widths, result width and function, from its name alone."""
    if found := re.fullmatch(rf"({'|'.join(LIBM)})([fl]?)", name):
        (op, count), width = LIBM[found[1]], {"f": 32, "": 64, "l": 128}[found[2]]
        return [width] * count, width, lambda *args: ops.apply(op, width, list(args), width)
    if found := re.fullmatch(rf"__({'|'.join(CONVERSIONS)})(..)(..)2?", name):
        source, width = MODES[found[2]], MODES[found[3]]
        return [source], width, lambda a: ops.apply(CONVERSIONS[found[1]], width, [a], source)
    stem, mode = re.fullmatch(r"__(\w+)(..)[23]", name).groups()
    width = MODES[mode]
    if stem in SHIFTS:
        return (
            [width, int_width],
            width,
            lambda a, n: ops.apply(SHIFTS[stem], width, [a, n % width], width),
        )
    if mode[1] == "i" or stem in REAL:
        op = BINARY[stem] if mode[1] == "i" else REAL[stem]
        return [width] * 2, width, lambda *args: ops.apply(op, width, list(args), width)

    def order(*args):
        unordered, less, same = (
            ops.apply(op, 1, list(args), width) for op in (ops.FUNORD, ops.FLT, ops.FEQ)
        )
        return unordered if stem == "unord" else -1 if less else 1 - same

    return [width] * 2, int_width, order


def helper(name, word):
    """A function that calls `name.meaning`, and that external. Lowering the function gives the
    helper the machine's convention; the external only sees a buffer."""
    widths, result, meaning = _meaning(name, min(word, 32))
    signature = ir.Signature([ir.Parameter(width) for width in widths], [ir.Parameter(result)])
    maker = Maker(name, signature, word)
    buffer = maker.function.add_slot(ir.Slot(ir.LOCAL, 48, 16), word)
    for index, arg in enumerate(maker.function.args):
        maker.store(maker.op(ops.ADD, word, buffer, maker.const(16 * index, word)), arg, 16)
    maker.call(f"{name}.meaning", ir.Signature([ir.Parameter(word)], []), [buffer])
    maker.effect(ir.RETURN, 0, maker.load(buffer, result, 16))

    def external(interpreter, args):
        values = [interpreter.load(args[0] + 16 * i, width // 8) for i, width in enumerate(widths)]
        interpreter.store(args[0], result // 8, meaning(*values))
        return []

    return maker.function, external


def _in_memory(interpreter, args, meaning):
    count, *arrays = args
    step = interpreter.word // 8
    n, d = (
        sum(interpreter.load(at + i * step, step) << 8 * step * i for i in range(count))
        for at in arrays[:2]
    )
    for at, value in zip(arrays[2:], meaning(n, d), strict=True):
        for index in range(count):
            interpreter.store(at + index * step, step, value >> 8 * step * index)
    return []


LIBRARY = {
    "memcpy": lambda machine, a: machine.write(a[0], machine.read(a[1], a[2])) or [a[0]],
    "memmove": lambda machine, a: machine.write(a[0], machine.read(a[1], a[2])) or [a[0]],
    "memset": lambda machine, a: machine.write(a[0], bytes([a[1] & 255]) * a[2]) or [a[0]],
    "__isaforge_udivmod": partial(_in_memory, meaning=lambda n, d: divmod(n, d) if d else (-1, n)),
    "__isaforge_multiply": partial(_in_memory, meaning=lambda a, b: [a * b]),
}


class Maker:
    """Builds a function a node at a time."""

    def __init__(self, name, signature, word):
        self.function = ir.Function(name, ir.Location("test.ll", 1), signature)
        self.word, self.line = word, 1
        self.block = self.new_block()
        for index, parameter in enumerate(signature.parameters):
            arg = self.function.new(ir.ARG, parameter.width, [], self.block, 1)
            arg.index = index
            self.function.args.append(arg)

    def new_block(self):
        self.function.blocks.append(ir.Block(f"b{len(self.function.blocks)}"))
        return self.function.blocks[-1]

    def const(self, value, width):
        return self.function.const(value, width)

    def address(self, name, offset=0):
        return self.function.leaf(ir.GLOBAL, self.word, name, 0, offset)

    def op(self, op, width, *args):
        self.line += 1
        return self.function.make(op, width, list(args), self.block, self.line)

    def effect(self, op, width, *args):
        self.line += 1
        self.block.effects.append(self.function.new(op, width, list(args), self.block, self.line))
        return self.block.effects[-1]

    def load(self, address, width, align, bits=0, op=ops.LOAD):
        node = self.effect(op, width, address)
        node.bits, node.align = bits or width, align
        return node

    def store(self, address, value, align, bits=0):
        node = self.effect(ir.STORE, 0, address, value)
        node.bits, node.align = bits or value.width, align

    def call(self, name, signature, args, tail=False):
        node = self.effect(ir.CALL, 0, self.address(name), *args)
        node.call = ir.Call(signature)
        node.call.tail = tail
        results = []
        for index, result in enumerate(signature.results):
            results.append(
                self.function.new(ir.RESULT, result.width, [node], self.block, self.line)
            )
            results[-1].index = index
        return results

    def phi(self, width, *args):
        self.block.phis.append(self.function.new(ir.PHI, width, list(args), self.block, self.line))
        return self.block.phis[-1]
