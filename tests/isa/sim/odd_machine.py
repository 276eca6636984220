"""A target with every operation at several widths, and every kind of register and statement."""

BINARY = ["a + b", "a - b", "a * b", "a // b", "a % b", "a & b", "a | b", "a ^ b", "a << b"]
BINARY += ["a >> b", "signed(a) >> b", "signed(a) // b", "signed(a) % b", "a == b", "a != b"]
BINARY += ["a < b", "a <= b", "signed(a) < b", "signed(a) <= b", "min(a, b)", "max(a, b)"]
BINARY += ["min(signed(a), b)", "max(signed(a), b)", "rotl(a, b)", "rotr(a, b)", "rotl(a, 3)"]
BINARY += ["mulh(a, b)", "mulh(signed(a), b)", "fshl(a, b, z)", "fshr(a, b, z)", "clz(a)"]
BINARY += ["ctz(a)", "popcount(a)", "bitrev(a)", "abs(a)", "sext(a)", "concat(a[4:0], b[6:0])"]
FLOATING = [f"{name}(a, b)" for name in "fadd fsub fmul fdiv fmin fmax feq flt fle funord".split()]
FLOATING += [f"{name}(a)" for name in ("ffloor", "fceil", "ftrunc", "frint", "fround", "festimate")]
FLOATING += ["fminnum(a, b)", "fmaxnum(a, b)"]
FLOATING += ["fma(a, b, b ^ 1)", "fsqrt(a)", "sitof(a, 32)", "uitof(a, 64)", "uitof(a, 32)"]
FLOATING += ["ftosi(a, 64)", "ftosi(a, 8)", "ftoui(a, 64)", "ftoui(a, 32)", "ftof(a, 32)"]

HEAD = """
format: 1
word: 64
endian: big
memory: {start: 0x10000, size: 0x8000, output: 0x17000, input: 0x17010, exit: 0x17020}
registers:
  gpr:  {names: r0..r6 pc, hardwired: {r0: 5}, pc: {pc: 12}}
  half: {names: h0..h3, bits: 32}
  pair: {pairs: h0..h3, names: "h$high:$low"}
  flag: {names: F, bits: 1}
variants:
  if: {"": {bits: 0}, t: {bits: 1, when: F}}
forms:
  R:
    variants: if
    operands: {d: gpr, x: gpr, y: gpr, z: gpr}
    asm: $name$if $d, $x, $y, $z
    bits: op if 000 d x y z
  P:
    form: R
    operands: {d: pair, x: pair}
    bits: op if 00000 d x y z
instructions:
"""
OTHERS = [
    ("R", "F = x < y; d = z"),
    ("R", "d, x = x, d; F = y < z"),
    ("R", "d = bswap(x) + bswap(y[23:0]) + z"),
    ("R", "d = mem8[x] + mem16[y + 1] + z"),
    ("R", "d = mem32[x] if y < z else mem64[y]"),
    ("R", "d = mem128[x][95:32] + y + z"),
    ("R", "mem64[x] = y; mem16[z] = y; d = mem64[x]"),
    ("R", "if F: mem8[x] = y + d\nelse: mem32[z] = y"),
    ("R", "mem128[x] = concat(y, z + d)"),
    ("R", "d = next; pc = x if y < z else next"),
    ("R", "d = x; pc = pc + 8 if y < z else next"),
    ("R", "putchar(x + y + z); d = getchar()"),
    ("R", "d = (zext(x, 200) * y * z) >> 100"),
    ("P", "d = x + y + z"),
    ("P", "d = x if y < z else d; h1 = h1 + 1"),
]


def description():
    bodies = list(OTHERS)
    groups = [(13, BINARY), (32, BINARY), (64, BINARY), (16, FLOATING[:2])]
    for width, expressions in [*groups, (32, FLOATING), (64, FLOATING), (100, BINARY[:19])]:
        a, b = (f"concat(z, {name})[{width - 1}:0]" for name in "xy")
        for text in expressions:
            result = f"r = {text}; d = r ^ r >> 50" if width > 64 else f"d = {text}"
            bodies.append(("R", f"a, b = {a}, {b}; F = F ^ a[0] ^ b[0]; {result}"))
    lines = []
    for number, (form, body) in enumerate(bodies):
        does = body.replace("\n", "\\n")
        lines.append(f'  op{number}x: {{form: {form}, op: {number:016b}, does: "{does}"}}\n')
    return HEAD + "".join(lines)
