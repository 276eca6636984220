"""Operations that gcn does in line, on the operands that are hardest, against this computer."""

import ctypes

from isa.asm.assembler import assemble
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.expr import floats, ops
from isa.sim.simulator import Simulator
from tests.targets.gcn_functions import native

SIGN = 1 << 31
ONE = 0x3F800000
# Each has the types of its result and its operands, and its instruction.
OPERATIONS = {
    **{
        f"{name}{bits}": (f"i{bits}", [f"i{bits}"] * 2, f"{name} i{bits} %a, %b")
        for name in ("udiv", "sdiv", "urem", "srem")
        for bits in (32, 64)
    },
    "fdiv": ("float", ["float"] * 2, "fdiv float %a, %b"),
    **{
        name: ("float", ["float"], f"call float @llvm.{name}.f32(float %a)")
        for name in ("sqrt", "floor", "ceil", "trunc", "rint", "round")
    },
    **{name: ("float", ["i64"], f"{name} i64 %a to float") for name in ("uitofp", "sitofp")},
    **{name: ("i64", ["float"], f"{name} float %a to i64") for name in ("fptoui", "fptosi")},
}
ESTIMATED = ["udiv32", "urem32", "udiv64", "fdiv", "sqrt"]
EMPHASIS = 5  # times as many trials for those
RETURN = 0xFFF0


def module():
    """Floats go in and out as their bits."""
    lines = []
    for name, (result, kinds, text) in OPERATIONS.items():
        held, *given = (kind.replace("float", "i32") for kind in (result, *kinds))
        names = "ab"[: len(kinds)]
        parameters = ", ".join(f"{kind} %{n}.bits" for kind, n in zip(given, names, strict=True))
        lines.append(f"define {held} @do_{name}({parameters}) {{")
        for kind, bits, n in zip(kinds, given, names, strict=True):
            lines.append(f"%{n} = bitcast {bits} %{n}.bits to {kind}")
        lines += [f"%r = {text}", f"%s = bitcast {result} %r to {held}", f"ret {held} %s", "}"]
        lines += [f"declare float @llvm.{name}.f32(float)"] * text.startswith("call")
    return "\n".join([*lines, ""])


def rough_target(folder):
    """A gcn whose reciprocals and roots may be off in the last place, as the chip's are.

    Each is the other float beside the exact value, if that lies in the direction that v255 has.
    Newton's method is known not to mend the reciprocal of a significand of all ones, so llc's
    division and ours both rely on the chip for that one.
    """
    path = folder / "rough.yaml"
    path.write_text(f"""format: 1
extends: gcn
functions:
  toward(left): flt(left, 0) if v255[31] else flt(0, left)
  rough(x, left): x + v255 if toward(left) and not float_special(x) else x
  inverse(x): flush(fdiv({ONE}, flush(x)))
  shortfall(x): fma(float_size(x) ^ {SIGN}, float_size(inverse(x)), {ONE})
instructions:
  v_rcp_f32:       {{form: VOP1F, op: 100010,
                    value: "rough(inverse(a), shortfall(a)) if ~a[22:0] else inverse(a)"}}
  v_rcp_iflag_f32: {{form: VOP1F, op: 100011, value: "rough(inverse(a), shortfall(a))"}}
  v_sqrt_f32:      {{form: VOP1F, op: 100111, root: fsqrt(flush(a)),
                    value: "rough(root, fma(root ^ {SIGN}, root, a))"}}
""")
    return load_target(str(path))


def _integer(rng, bits):
    size = rng.randint(1, bits)
    near = (1 << size) + rng.randint(-3, 3)
    tie = (rng.getrandbits(25) | 1) << rng.randrange(bits - 24)  # half way between two floats
    value = rng.choice(
        [near, rng.getrandbits(size), rng.getrandbits(bits), tie + rng.randint(-1, 1)]
    )
    return rng.choice([value, value, -value]) & ops.mask(bits)


def _float(rng):
    exponents = [0, 0, 1, 23, 24, 126, 127, 150, 253, 254, 255, rng.randint(120, 192)]
    exponent = rng.choice(exponents) if rng.random() < 0.5 else rng.randrange(256)
    short = rng.getrandbits(23) & -1 << rng.randrange(24)
    fraction = rng.choice(
        [0, 0x7FFFFF, short, short >> rng.randrange(23), *[rng.getrandbits(23)] * 4]
    )
    return rng.getrandbits(1) << 31 | exponent << 23 | fraction


def operands(rng, name):
    """Some on which the operation is defined."""
    kinds = OPERATIONS[name][1]
    while True:
        values = [
            _float(rng) if kind == "float" else _integer(rng, int(kind[1:])) for kind in kinds
        ]
        if name == "fdiv" and rng.random() < 0.5:  # a quotient at one of the edges
            values[0] = (
                ops.apply(ops.FMUL, 32, [values[1], values[0]], 32) + rng.randrange(2) & SIGN - 1
            )
        if name == "sqrt" and rng.random() < 0.9:
            values[0] &= SIGN - 1
        if name[1:4] in ("div", "rem") and name != "fdiv":
            bits = int(name[4:])
            if values[1] and rng.random() < 0.4:
                values[0] = max(values[0] - values[0] % values[1] - rng.randrange(2), 0)
            if not values[1] or (name[0] == "s" and values == [1 << bits - 1, ops.mask(bits)]):
                continue
        if name == "fptosi" and values[0] & SIGN - 1 >= 0x5F000000 and values[0] != 0xDF000000:
            continue
        if name == "fptoui" and not (values[0] < 0x5F800000 or SIGN <= values[0] < SIGN + ONE):
            continue
        return values


def _run(simulator, name, kinds, values, error):
    """The two words that a function leaves, under llc's convention."""
    words = [
        value >> low & ops.mask(32)
        for kind, value in zip(kinds, values, strict=True)
        for low in ((0, 32) if kind == "i64" else (0,))
    ]
    state = {"exec": 1, "v255": error & ops.mask(32), "s30": RETURN, "s31": 0}
    for register, word in (state | {f"v{n}": word for n, word in enumerate(words)}).items():
        simulator.set(register, word)
    simulator.pc = simulator.image.symbols[name]
    simulator.run(10_000, RETURN)
    return simulator.get("v0") | simulator.get("v1") << 32


def wrong_values(compiler, folder, rng, trials):
    """The calls that this computer answers otherwise, with estimates exact, low and high."""
    text, machine, wrong = module(), rough_target(folder), []
    library = native(text, folder)
    assembly = compiler.compile_module(compiler.parse(text, "arithmetic.ll"))
    simulator = Simulator(machine, link(machine, [assemble(machine, assembly, "a.s")], None, ""))
    for name, (result, kinds, _) in OPERATIONS.items():
        reference, bits = library[f"do_{name}"], 64 if result == "i64" else 32
        reference.restype, reference.argtypes = ctypes.c_uint64, [ctypes.c_uint64] * len(kinds)
        for trial in range(trials * (EMPHASIS if name in ESTIMATED else 1)):
            values, error = operands(rng, name), trial % 3 - 1
            got = _run(simulator, f"do_{name}", kinds, values, error) & ops.mask(bits)
            wanted = reference(*values) & ops.mask(bits)
            nans = result == "float" and floats.is_nan(got, 32) and floats.is_nan(wanted, 32)
            if got != wanted and not nans:
                wrong.append((name, [hex(value) for value in values], error, hex(got), hex(wanted)))
    return wrong
