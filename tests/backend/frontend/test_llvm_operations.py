"""Instructions and intrinsics, read and interpreted, give the values that LLVM folds them to."""

import random
import re
import struct

import pytest

from backend.frontend.llvm import read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir.verify import verify
from tests.oracles import call

FLOATS = [0.0, -0.0, 1.0, -1.5, 127.5, -128.5, 256.0, 3e9, 5e-324, float("inf"), float("nan")]
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()
INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()


def integer_cases(t):
    """(type of a, b and c; the result's type; lines that compute %r)."""
    for name in "umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat".split():
        yield t, t, f"%r = call {t} @llvm.{name}.{t}({t} %a, {t} %b)"
    for name in ("ushl.sat", "sshl.sat"):
        yield t, t, f"%n = and {t} %b, 7\n%r = call {t} @llvm.{name}.{t}({t} %a, {t} %n)"
    for name in ("abs", "ctlz", "cttz"):
        yield t, t, f"%r = call {t} @llvm.{name}.{t}({t} %a, i1 false)"
    for name in ("ctpop", "bitreverse"):
        yield t, t, f"%r = call {t} @llvm.{name}.{t}({t} %a)"
    for name in ("fshl", "fshr"):
        for low in "ab":
            yield t, t, f"%r = call {t} @llvm.{name}.{t}({t} %a, {t} %{low}, {t} %c)"
    for name in ("scmp", "ucmp"):
        yield t, "i2", f"%r = call i2 @llvm.{name}.i2.{t}({t} %a, {t} %b)"
    for name in "sadd uadd ssub usub smul umul".split():
        for b in ("%b", "5", "-5", "0"):
            pair = f"%p = call {{{t}, i1}} @llvm.{name}.with.overflow.{t}({t} %a, {t} {b})"
            yield t, "i1", f"{pair}\n%r = extractvalue {{{t}, i1}} %p, 1"
    for predicate in INTEGER_PREDICATES:
        yield t, "i1", f"%r = icmp {predicate} {t} %a, %b"


def float_cases():
    for predicate in FLOAT_PREDICATES:
        yield "double", "i1", f"%r = fcmp {predicate} double %a, %b"
    for classes in (1, 2, 3, 96, 264, 504, 516, 60, 960, 128, 682, 341, 1023, 0):
        yield "double", "i1", f"%r = call i1 @llvm.is.fpclass.f64(double %a, i32 {classes})"
    for name in ("fptosi", "fptoui"):
        for t in ("i8", "i32", "i64"):
            yield "double", t, f"%r = call {t} @llvm.{name}.sat.{t}.f64(double %a)"
    bits = "%n = fcmp uno double %f, 0.0\n%i = bitcast double %f to i64\n"
    bits += "%r = select i1 %n, i64 1, i64 %i"
    for name in ("minimum", "maximum", "copysign"):
        yield "double", "i64", f"%f = call double @llvm.{name}.f64(double %a, double %b)\n{bits}"
    half = "%h = call i16 @llvm.convert.to.fp16.f64(double %a)\n"
    yield "double", "i64", f"{half}%f = call double @llvm.convert.from.fp16.f64(i16 %h)\n{bits}"
    yield "double", "i64", f"%f = fneg double %a\n{bits}"


def vector_cases():
    for shape, count, lane in (("<4 x i12>", 4, "i12"), ("<6 x i8>", 6, "i8")):
        v = f"%v = bitcast i48 %a to {shape}\n%w = bitcast i48 %b to {shape}\n"
        for name in "add mul xor smin umax".split():
            reduce = f"@llvm.vector.reduce.{name}.v{count}{lane}"
            yield "i48", lane, f"{v}%r = call {lane} {reduce}({shape} %v)"
        last = "%r = extractelement <2 x i24> %x, i32 1"
        yield "i48", "i24", f"{v}%x = bitcast {shape} %v to <2 x i24>\n{last}"
        mask = f"<2 x i32> <i32 1, i32 {count + 2}>"
        wide = f"i{2 * int(lane[1:])}"
        shuffled = f"%x = shufflevector {shape} %v, {shape} %w, {mask}\n"
        yield "i48", wide, f"{v}{shuffled}%r = bitcast <2 x {lane}> %x to {wide}"
        compared = f"%x = icmp slt {shape} %v, %w\n"
        yield "i48", f"i{count}", f"{v}{compared}%r = bitcast <{count} x i1> %x to i{count}"


def sample(rng, t):
    """A value's bits, and its spelling."""
    if t == "double":
        bits = int.from_bytes(struct.pack("<d", rng.choice(FLOATS)), "little")
        return bits, f"0x{bits:016X}"
    top = 1 << int(t[1:]) - 1
    corners = [0, 1, top - 1, top, 2 * top - 1, top - 3, top + 3]
    bits = rng.choice(corners) if rng.random() < 0.6 else rng.randrange(2 * top)
    return bits, str(bits)


@pytest.mark.parametrize(
    ("cases", "order"),
    [
        (list(integer_cases("i8")), "e"),
        (list(integer_cases("i37")), "e"),
        (list(float_cases()), "e"),
        (list(vector_cases()), "e"),
        (list(vector_cases()), "E"),
    ],
)
def test_values_are_llvms(cases, order):
    rng = random.Random(1)
    ours = theirs = f'target datalayout = "{order}-p:32:32"\n'
    runs = []
    for index, (t, result, lines) in enumerate(cases):
        body = f"{{\n{lines}\nret {result} %r\n}}\n"
        ours += f"define {result} @f{index}({t} %a, {t} %b, {t} %c) {body}"
        for _ in range(16):
            values = {f"%{name}": sample(rng, t) for name in "abc"}
            folded = body
            for name, (_, spelled) in values.items():
                folded = folded.replace(name, spelled)
            theirs += f"define {result} @g{len(runs)}() {folded}"
            runs.append((index, [bits for bits, _ in values.values()]))
    answers = re.findall(r"ret i(\d+) (\S+)", call("opt-19", "-S", "-O1", stdin=theirs))
    machine = load_module(read_module(ours, "cases.ll", 32, order == "E"), verify)
    compared = 0
    for (index, args), (width, answer) in zip(runs, answers, strict=True):
        if re.fullmatch(r"true|false|-?\d+", answer):  # LLVM leaves some bitcasts unfolded
            value = int({"true": "1", "false": "0"}.get(answer, answer)) % (1 << int(width))
            assert machine.call(f"f{index}", args) == [value], (cases[index], args)
            compared += 1
    assert compared > 0.8 * len(runs)
