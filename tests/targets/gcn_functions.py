"""Random straight-line functions with uniform and divergent arguments, and ways to judge them."""

import ctypes
import re
import struct

from backend.driver.call import call_function
from backend.frontend.llvm import read_function
from isa.asm.assembler import assemble
from isa.binary.linker import link
from isa.sim.simulator import Simulator
from tests.oracles import call

ARITHMETIC = ["add", "add", "sub", "mul", "and", "or", "xor"]
SHIFTS = ["shl", "lshr", "ashr"]
ORDERS = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_ORDERS = "oeq one olt ole ogt oge ord uno ueq une ult ule ugt uge".split()
CORNERS = [0, 1, -1, 64, 65, -16, -17, 255, 0xFFFF, 0x3F800000, -(2**31), 2**31 - 1]
REALS = [0.5, 1.0, -2.0, 4.0, 1.5, -0.25, 1000.0, 0.0]
DECLARATIONS = "\n".join(
    [f"declare i32 @llvm.{name}.i32(i32, i32)" for name in ("smin", "smax", "umin", "umax")]
    + [f"declare i32 @llvm.{name}.i32(i32, i32, i32)" for name in ("fshl", "fshr")]
    + [f"declare i32 @llvm.{name}.i32(i32, i1)" for name in ("ctlz", "cttz", "abs")]
    + [f"declare i32 @llvm.{name}.i32(i32)" for name in ("ctpop", "bitreverse", "bswap")]
    + [f"declare float @llvm.{name}.f32(float, float)" for name in ("minnum", "maxnum")]
    + ["declare float @llvm.fabs.f32(float)", "declare float @llvm.fma.f32(float, float, float)"]
)


class Writer:
    """One function, in which every value is used and nothing is poison."""

    def __init__(self, rng, kind, rare):
        self.rng, self.kind, self.rare = rng, kind, rare
        self.arguments = [f"%a{n}" for n in range(rng.randint(2, 6))]
        self.values, self.unused, self.lines = list(self.arguments), list(self.arguments), []

    def emit(self, text):
        self.lines.append(f"  %t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def value(self):
        name = self.rng.choice(
            self.unused if self.unused and self.rng.random() < 0.6 else self.values
        )
        self.unused = [other for other in self.unused if other != name]
        return name

    def operand(self):
        rng = self.rng
        if rng.random() < 0.65:
            return self.value()
        if self.kind == "float":
            return rng.choice(REALS)
        return rng.choice([rng.randint(-16, 64), rng.choice(CORNERS), rng.getrandbits(32) - 2**31])

    def pair(self):
        both = [self.value(), self.operand()]
        return both[::-1] if self.rng.random() < 0.2 else both

    def integer(self):
        rng, roll = self.rng, self.rng.random()
        if roll < self.rare:
            return self.unusual()
        roll = rng.random()
        if roll < 0.2:
            x, fixed = self.value(), rng.random() < 0.6
            count = rng.randint(1, 31) if fixed else self.emit(f"and i32 {self.value()}, 31")
            return self.emit(f"{rng.choice(SHIFTS)} i32 {x}, {count}")
        a, b = self.pair()
        if roll < 0.35:
            test = self.emit(f"icmp {rng.choice(ORDERS)} i32 {a}, {b}")
            return self.emit(f"select i1 {test}, i32 {self.operand()}, i32 {self.operand()}")
        if roll < 0.43:
            name = rng.choice(["smin", "smax", "umin", "umax"])
            return self.emit(f"call i32 @llvm.{name}.i32(i32 {a}, i32 {b})")
        return self.emit(f"{rng.choice(ARITHMETIC)} i32 {a}, {b}")

    def unusual(self):
        rng, emit, x = self.rng, self.emit, self.value()
        roll, extend = rng.randrange(9), rng.choice(["zext", "sext"])
        if roll == 0:
            name, low = rng.choice(["fshl", "fshr"]), rng.choice([x, self.value()])
            return emit(f"call i32 @llvm.{name}.i32(i32 {x}, i32 {low}, i32 {self.operand()})")
        if roll == 1:
            return emit(f"call i32 @llvm.{rng.choice(['ctlz', 'cttz', 'abs'])}.i32(i32 {x}, i1 0)")
        if roll == 2:
            return emit(
                f"call i32 @llvm.{rng.choice(['ctpop', 'bitreverse', 'bswap'])}.i32(i32 {x})"
            )
        if roll == 3:
            narrow = rng.choice(["i8", "i16"])
            return emit(f"{extend} {narrow} {emit(f'trunc i32 {x} to {narrow}')} to i32")
        if roll == 4:
            test = emit(f"icmp {rng.choice(ORDERS)} i32 {x}, {self.operand()}")
            return emit(f"{extend} i1 {test} to i32")
        if roll == 5:
            field = emit(f"lshr i32 {x}, {rng.randint(1, 24)}")
            return emit(f"and i32 {field}, {2 ** rng.randint(1, 12) - 1}")
        if roll == 6:
            tests = [emit(f"icmp {rng.choice(ORDERS)} i32 {y}, {self.operand()}") for y in (x, x)]
            test = emit(f"{rng.choice(['and', 'or', 'xor'])} i1 {tests[0]}, {tests[1]}")
            return emit(f"select i1 {test}, i32 {self.operand()}, i32 {self.operand()}")
        if roll == 7:
            name = rng.choice(["udiv", "sdiv", "urem", "srem"])
            return emit(f"{name} i32 {x}, {rng.choice([3, 7, 8, 10, 1000])}")
        wide = [emit(f"{extend} i32 {y} to i64") for y in (x, self.value())]
        result = emit(f"{rng.choice(['add', 'sub', 'mul'])} i64 {wide[0]}, {wide[1]}")
        return emit(f"trunc i64 {emit(f'lshr i64 {result}, {rng.choice([7, 32])}')} to i32")

    def real(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.2:
            x = self.value()
            return self.emit(
                rng.choice([f"fneg float {x}", f"call float @llvm.fabs.f32(float {x})"])
            )
        a, b = self.pair()
        if roll < 0.32:
            test = self.emit(f"fcmp {rng.choice(FLOAT_ORDERS)} float {a}, {b}")
            return self.emit(f"select i1 {test}, float {self.operand()}, float {self.operand()}")
        if roll < 0.42:
            name = rng.choice(["minnum", "maxnum"])
            return self.emit(f"call float @llvm.{name}.f32(float {a}, float {b})")
        if roll < 0.55:
            return self.emit(
                f"call float @llvm.fma.f32(float {a}, float {b}, float {self.operand()})"
            )
        return self.emit(f"{rng.choice(['fadd', 'fsub', 'fmul'])} float {a}, {b}")

    def function(self, name, length):
        rng, kind = self.rng, self.kind
        for _ in range(length):
            made = self.real() if kind == "float" else self.integer()
            self.values.append(made)
            self.unused.append(made)
        result = self.unused.pop()
        for other in self.unused:
            join = "fadd" if kind == "float" else rng.choice(["add", "xor"])
            result = self.emit(f"{join} {kind} {result}, {other}")
        parameters = [f"{kind}{' inreg' * (rng.random() < 0.5)} {a}" for a in self.arguments]
        body = "\n".join(self.lines)
        head = f"define {kind} @{name}({', '.join(parameters)})"
        return f"{head} {{\n{body}\n  ret {kind} {result}\n}}\n"


def module(rng, count, floats=0.2, rare=0.15, longest=24):
    kinds = ["float" if rng.random() < floats else "i32" for _ in range(count)]
    texts = [
        Writer(rng, kind, rare).function(f"f{n}", rng.randint(3, longest))
        for n, kind in enumerate(kinds)
    ]
    return "".join(texts) + DECLARATIONS + "\n"


def instructions(assembly):
    """By function, its instructions without the waits."""
    found = {}
    for line in assembly.split("\n"):
        line = line.partition(";")[0].strip()
        if re.fullmatch(r"f\d+:", line):
            current = found[line[:-1]] = []
        elif re.match(r"[sv]_|global_", line) and not line.startswith(("s_waitcnt", "s_nop")):
            current.append(line)
    return found


def llc(text):
    return call("llc-19", "-O2", "-mtriple=amdgcn", "-mcpu=gfx900", "-o", "-", stdin=text)


def native(text, folder):
    """The functions, compiled for this computer with no optimisation."""
    path = folder / "functions.so"
    arguments = ["-O0", "-w", "-shared", "-fPIC", "-x", "ir", "-", "-lm", "-o", path]
    call("clang-19", *arguments, stdin=text.replace(" inreg", ""))
    return ctypes.CDLL(str(path))


def _real(bits):
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def _bits(real):
    return struct.unpack("<I", struct.pack("<f", real))[0]


def wrong_values(compiler, text, assembly, library, rng, trials):
    """The calls on which the simulator and this computer differ."""
    target, source, wrong = compiler.target, compiler.parse(text, "random.ll"), []
    image = link(target, [assemble(target, assembly, "random.s")], None, "")
    simulator = Simulator(target, image)
    for body in source.bodies:
        if body.name not in image.symbols:
            continue
        signature, reference = read_function(source, body).signature, library[body.name]
        real = f"define float @{body.name}(" in text
        reference.restype = ctypes.c_float if real else ctypes.c_uint32
        reference.argtypes = [reference.restype] * len(signature.parameters)
        for _ in range(trials):
            if real:
                pool = [*REALS, float("nan"), float("inf"), *(rng.uniform(-9, 9) for _ in range(9))]
                arguments = [_bits(rng.choice(pool)) for _ in signature.parameters]
            else:
                pool = [*CORNERS, *(rng.getrandbits(rng.choice([6, 32, 32])) for _ in range(20))]
                arguments = [rng.choice(pool) % 2**32 for _ in signature.parameters]
            simulator.set("exec", 1)
            got = call_function(simulator, body.name, arguments, signature, 10_000)[0][0]
            wanted = reference(*(map(_real, arguments) if real else arguments))
            # minnum may give either zero, and any NaN will do.
            got = _real(got) if real else got
            if got != wanted and (got == got or wanted == wanted):
                wrong.append((body.name, arguments, got, wanted))
    return wrong
