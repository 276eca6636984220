"""Random functions that mix floats, modifiers, 64-bit values and addresses, and their judge."""

import re
import struct

from backend.driver.call import call_function
from backend.frontend.llvm import read_function
from backend.frontend.llvm.interpreter import load_module
from isa.asm.assembler import assemble
from isa.binary.linker import link
from isa.expr import floats
from isa.sim.simulator import Simulator
from tests.targets.gcn_functions import FLOAT_ORDERS, ORDERS

POINTER = "ptr addrspace(1)"
KINDS = ["i32", "i64", "float"]
REALS = [0.5, 1.0, -2.0, 4.0, 1.5, -0.25, 1000.0, 0.0, 10.0]
NUMBERS = {
    "i32": [1, 3, 7, -1, 64, 255, 1000, -4096, 0x12345678],
    "i64": [1, 5, -1, -16, 64, 1000, -1000, 1 << 32, 0xFFFFFFFF, 0x123456789ABCDEF],
}
BYTES = 1024  # of the buffer, into whose middle both pointers point
IN_SIMULATOR, IN_INTERPRETER = 0x80000, 0x1000
ROUNDINGS = ["floor", "ceil", "trunc", "rint", "round"]
DECLARATIONS = "\n".join(
    [f"declare float @llvm.{name}.f32(float)" for name in ("fabs", "sqrt", *ROUNDINGS)]
    + [f"declare float @llvm.{n}.f32(float, float)" for n in ("minnum", "maxnum", "copysign")]
    + [f"declare float @llvm.{name}.f32(float, float, float)" for name in ("fma", "fmuladd")]
    + [f"declare i64 @llvm.{name}.i64(i64, i64)" for name in ("smin", "smax", "umin", "umax")]
    + [f"declare i32 @llvm.{s}{name}.sat.i32(i32, i32)" for s in "su" for name in ("add", "sub")]
)


class Writer:
    """One function, in which every value is used, and nothing is poison or shows a NaN's sign."""

    def __init__(self, rng):
        self.rng, self.lines = rng, []
        self.values = {kind: [f"%{kind}.{n}" for n in range(rng.randint(1, 3))] for kind in KINDS}
        self.arguments = [(kind, name) for kind in KINDS for name in self.values[kind]]
        self.unused = {kind: [] for kind in KINDS}

    def emit(self, text):
        self.lines.append(f"  %t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def call(self, name, kind, *args):
        suffix = "f32" if kind == "float" else kind
        return self.emit(
            f"call {kind} @llvm.{name}.{suffix}({', '.join(f'{kind} {a}' for a in args)})"
        )

    def value(self, kind):
        rng, unused = self.rng, self.unused[kind]
        name = rng.choice(unused if unused and rng.random() < 0.7 else self.values[kind])
        self.unused[kind] = [other for other in unused if other != name]
        if kind == "float" and rng.random() < 0.15:
            name = self.call("fabs", kind, name)
        if kind == "float" and rng.random() < 0.15:
            name = self.emit(f"fneg float {name}")
        return name

    def operand(self, kind):
        if self.rng.random() < 0.7:
            return self.value(kind)
        return self.rng.choice(REALS if kind == "float" else NUMBERS[kind])

    def test(self):
        kind = self.rng.choice(KINDS)
        how = (
            f"fcmp {self.rng.choice(FLOAT_ORDERS)}"
            if kind == "float"
            else f"icmp {self.rng.choice(ORDERS)}"
        )
        return self.emit(f"{how} {kind} {self.value(kind)}, {self.operand(kind)}")

    def address(self):
        rng, at = self.rng, self.rng.choice(["%p", "%q"])
        if rng.random() < 0.5:
            index = self.emit(f"and i32 {self.value('i32')}, 15")
            index = self.emit(f"{rng.choice(['zext', 'sext'])} i32 {index} to i64")
            at = self.emit(f"getelementptr inbounds i64, {POINTER} {at}, i64 {index}")
        if rng.random() < 0.7:
            at = self.emit(
                f"getelementptr inbounds i64, {POINTER} {at}, i64 {rng.randint(-40, 40)}"
            )
        return at

    def any(self, kind):
        roll = self.rng.random()
        if roll < 0.1:
            return self.emit(f"load {kind}, {POINTER} {self.address()}")
        if roll < 0.2:
            return self.emit(
                f"select i1 {self.test()}, {kind} {self.value(kind)}, {kind} {self.operand(kind)}"
            )
        return {"i32": self.word, "i64": self.wide, "float": self.real}[kind]()

    def bounded(self, low, high):
        return self.call(
            "minnum", "float", self.call("maxnum", "float", self.value("float"), low), high
        )

    def quotient(self, kind):
        """The divisor is positive."""
        divisor = self.emit(f"or {kind} {self.emit(f'lshr {kind} {self.value(kind)}, 3')}, 1")
        name = self.rng.choice(["udiv", "sdiv", "urem", "srem"])
        return self.emit(f"{name} {kind} {self.value(kind)}, {divisor}")

    def word(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.15:
            shifted = self.emit(f"lshr i64 {self.value('i64')}, {rng.choice([0, 8, 32, 40])}")
            return self.emit(f"trunc i64 {shifted} to i32")
        if roll < 0.25:
            return self.emit(f"{rng.choice(['zext', 'sext'])} i1 {self.test()} to i32")
        if roll < 0.33:
            return self.emit(f"fptosi float {self.bounded(-1000.0, 1000.0)} to i32")
        if roll < 0.43:
            name = rng.choice(["sadd", "ssub", "uadd", "usub"])
            return self.call(f"{name}.sat", "i32", self.value("i32"), self.operand("i32"))
        if roll < 0.5:
            return self.quotient("i32")
        name = rng.choice(["add", "sub", "mul", "and", "or", "xor"])
        return self.emit(f"{name} i32 {self.value('i32')}, {self.operand('i32')}")

    def wide(self):
        rng, roll, extend = self.rng, self.rng.random(), self.rng.choice(["zext", "sext"])
        if roll < 0.12:
            return self.emit(f"{extend} i32 {self.value('i32')} to i64")
        if roll < 0.26:
            a, b = (self.emit(f"{extend} i32 {self.value('i32')} to i64") for _ in range(2))
            product = self.emit(f"mul i64 {a}, {b}")
            return (
                self.emit(f"add i64 {product}, {self.operand('i64')}")
                if rng.random() < 0.7
                else product
            )
        if roll < 0.46:
            count = (
                rng.randint(1, 63)
                if rng.random() < 0.6
                else self.emit(f"and i64 {self.value('i64')}, 63")
            )
            return self.emit(
                f"{rng.choice(['shl', 'lshr', 'ashr'])} i64 {self.operand('i64')}, {count}"
            )
        if roll < 0.52:
            name = rng.choice(["smin", "smax", "umin", "umax"])
            return self.call(name, "i64", self.value("i64"), self.operand("i64"))
        if roll < 0.55:
            return self.emit(f"fptosi float {self.bounded(-float(1 << 40), float(1 << 50))} to i64")
        if roll < 0.56:
            return self.quotient("i64")
        name = rng.choice(["add", "add", "sub", "mul", "and", "or", "xor"])
        return self.emit(f"{name} i64 {self.value('i64')}, {self.operand('i64')}")

    def real(self):
        rng, roll, kind = self.rng, self.rng.random(), "float"
        if roll < 0.1:
            source = rng.choice(["i32", "i32", "i32", "i64"])
            return self.emit(
                f"{rng.choice(['sitofp', 'uitofp'])} {source} {self.value(source)} to float"
            )
        if roll < 0.18:
            return self.bounded(0.0, 1.0)
        if roll < 0.26:
            return self.call(rng.choice([*ROUNDINGS, "sqrt"]), kind, self.value(kind))
        if roll < 0.29:
            return self.call("copysign", kind, self.value(kind), "%float.0")
        if roll < 0.37:
            return self.call(
                rng.choice(["minnum", "maxnum"]), kind, self.value(kind), self.operand(kind)
            )
        if roll < 0.52:
            name = rng.choice(["fma", "fmuladd"])
            return self.call(name, kind, self.value(kind), self.operand(kind), self.operand(kind))
        name = rng.choice(["fadd", "fsub", "fmul"] * 3 + ["fdiv"])
        return self.emit(f"{name} float {self.value(kind)}, {self.operand(kind)}")

    def function(self, name, length):
        """Integers are stored, and the float is returned."""
        rng = self.rng
        for _ in range(length):
            kind = rng.choice([*KINDS, "float"])
            made = self.any(kind)
            self.values[kind].append(made)
            self.unused[kind].append(made)
        for kind in KINDS[:2]:
            while self.unused[kind]:
                value = self.unused[kind].pop()
                address = self.address()
                self.lines.append(f"  store {kind} {value}, {POINTER} {address}")
        result = self.value("float")
        for other in self.unused["float"]:
            result = self.emit(f"fadd float {result}, {other}")
        parameters = [f"{POINTER} inreg %p", f"{POINTER} %q"]
        parameters += [f"{kind}{' inreg' * (rng.random() < 0.3)} {a}" for kind, a in self.arguments]
        body = "\n".join(self.lines)
        return (
            f"define float @{name}({', '.join(parameters)}) {{\n{body}\n  ret float {result}\n}}\n"
        )


def module(rng, count, longest=16):
    texts = [Writer(rng).function(f"f{n}", rng.randint(3, longest)) for n in range(count)]
    return "".join(texts) + DECLARATIONS + "\n"


def _argument(rng, kind):
    if kind == "float":
        real = rng.choice([*REALS, -0.0, float("inf"), *(rng.uniform(-9, 9) for _ in range(12))])
        odd = rng.choice([0x7F800001, 0x7FC00000, 1, rng.getrandbits(32)])
        return odd if rng.random() < 0.08 else struct.unpack("<I", struct.pack("<f", real))[0]
    bits = int(kind[1:])
    pool = [*NUMBERS[kind], 0, 1 << bits - 1, (1 << bits - 1) - 1]
    return rng.choice(pool + [rng.getrandbits(rng.randint(1, bits)) for _ in range(24)]) % 2**bits


def wrong_values(compiler, text, assembly, rng, trials):
    """The calls on which the simulator's result or memory is not the IR interpreter's."""
    target, source, wrong = compiler.target, compiler.parse(text, "random.ll"), []
    interpreter = load_module(source)
    simulator = Simulator(target, link(target, [assemble(target, assembly, "random.s")], None, ""))
    start = IN_SIMULATOR
    for body in source.bodies:
        signature = read_function(source, body).signature
        kinds = re.findall(r"%(i32|i64|float)\.", body.header.text)
        for _ in range(trials):
            arguments, data = [_argument(rng, kind) for kind in kinds], rng.randbytes(BYTES)
            interpreter.write(IN_INTERPRETER, data)
            simulator.write(start, data)
            simulator.set("exec", 1)
            pointers = [IN_INTERPRETER + BYTES // 2, IN_INTERPRETER + BYTES // 2 + 16]
            (wanted,) = interpreter.call(body.name, pointers + arguments)
            pointers = [pointer - IN_INTERPRETER + start for pointer in pointers]
            got = call_function(simulator, body.name, pointers + arguments, signature, 10_000)[0][0]
            same = got == wanted or (floats.is_nan(got, 32) and floats.is_nan(wanted, 32))
            if not same or simulator.read(start, BYTES) != interpreter.read(IN_INTERPRETER, BYTES):
                wrong.append((body.name, arguments, got, wanted))
    return wrong
