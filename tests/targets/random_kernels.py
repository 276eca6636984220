"""Random OpenCL kernels with nested divergent branches and loops, and no undefined behaviour."""

FEATURES = ("loads", "exits", "switches", "floats", "wide", "divisions", "calls", "arrays")
INPUTS = 256  # elements of `in`
OUTPUTS = 4  # elements of `out` for each work-item
_VARIABLES = ["a", "b", "c", "d"]
_CONSTANTS = [0, 1, 2, 3, 5, 7, 12, 64, 100, 255, 1000, 0xFFFF, 0x12345, 0x9E3779B9, 0xFFFFFFF0]


class Writer:
    """`u` and `k` are uniform, until a divergent statement assigns to `u`."""

    def __init__(self, rng, features):
        self.rng = rng
        self.features = {feature for feature in features if rng.random() < 0.5}
        self.counters = []
        self.loops = 0

    def has(self, feature, chance):
        return feature in self.features and self.rng.random() < chance

    def leaf(self, uniform):
        if self.rng.random() < 0.2:
            return f"{self.rng.choice(_CONSTANTS)}u"
        shared = ["u", "k", "GROUP", *self.counters]
        return self.rng.choice(shared if uniform else [*_VARIABLES * 3, "LANE", *shared])

    def value(self, depth=2, uniform=False):
        rng = self.rng
        if not depth or rng.random() < 0.15:
            return self.leaf(uniform)
        x, y = self.value(depth - 1, uniform), self.value(depth - 1, uniform)
        if self.has("loads", 0.15):
            return f"in[{x} % {INPUTS}]"
        if self.has("divisions", 0.08):
            sign = rng.choice("/%")
            signed = f"(uint)((int){x} {sign} (int)({y} % 1000 + 1))"
            return rng.choice([f"({x} {sign} ({y} | 1))", signed, f"({x} {sign} 10)"])
        if self.has("wide", 0.1):
            return f"(uint)(((ulong){x} * {y} + w) >> {rng.choice([7, 32, 40, f'({y} & 63)'])})"
        if self.has("floats", 0.1):
            return f"(uint)(int)((float)({x} & 4095) * f - (float)({y} >> 20))"
        if self.has("calls", 0.05):
            return f"mix({x}, {y})"
        if self.has("arrays", 0.1):
            return f"t[{x} % 80 & ~7u]"
        count = rng.choice([rng.randrange(1, 32), f"({y} & 31)"])
        forms = [f"({x} {sign} {y})" for sign in "++--*&|^^"]
        forms += [f"({x} << {count})", f"({x} >> {count})", f"(uint)((int){x} >> {count})"]
        return rng.choice([*forms, f"({self.test(depth - 1, uniform)} ? {x} : {y})"])

    def test(self, depth=1, uniform=False):
        rng = self.rng
        if depth and rng.random() < 0.25:
            return f"({self.test(0, uniform)} {rng.choice(['&&', '||'])} {self.test(depth - 1)})"
        x, y, order = self.value(depth, uniform), self.value(0, uniform), rng.choice(["<", ">="])
        if not uniform and rng.random() < 0.1:
            return "p"
        forms = [f"({x} {order} {y})", f"((int){x} {order} (int){y})", f"({x} >> 3 & 1)"]
        return rng.choice([*forms, f"(({x} & 3) {rng.choice(['==', '!='])} ({y} & 3))"])

    def simple(self):
        rng = self.rng
        if self.has("floats", 0.15):
            return f"f = f * 0.5f + (float)({self.value(1)} & 63) * 0.37f;"
        if self.has("wide", 0.15):
            return f"w = w {rng.choice('+-^')} ((ulong){self.value(1)} << {rng.randrange(33)});"
        if self.has("arrays", 0.2):
            return f"t[{self.value(1)} % 80 & ~7u] = {self.value(1)};"
        chance = rng.random()
        if chance < 0.1:
            return f"out[ID * {OUTPUTS} + {rng.randrange(1, OUTPUTS)}] = {self.value()};"
        if chance < 0.2:
            return f"u = u * 5 + {self.value(1, True)};"
        if chance < 0.27:
            return f"p = {self.test()};"
        return f"{rng.choice(_VARIABLES)} {rng.choice(['+=', '^=', '-=', '='])} {self.value()};"

    def block(self, depth):
        lines = [line for _ in range(self.rng.randint(1, 3)) for line in self.statement(depth)]
        return [f"  {line}" for line in lines]

    def statement(self, depth):
        rng = self.rng
        uniform = rng.random() < 0.2
        if self.has("exits", 0.15):
            way = (
                rng.choice(["break", "break", "continue", "return"]) if self.counters else "return"
            )
            guard = f"({self.value(1)} & 7) == 3" if way == "return" else self.test(1, uniform)
            return [f"if ({guard}) {{ {self.simple()} {way}; }}"]
        if not depth or rng.random() < 0.25:
            return [self.simple()]
        if self.has("switches", 0.15):
            lines = [f"switch ({self.value(1, uniform)} % 6) {{"]
            for label in [*(f"case {n}" for n in rng.sample(range(6), 2)), "default"]:
                lines += [f"{label}:", *self.block(depth - 1), *["  break;"] * (rng.random() < 0.7)]
            return [*lines, "}"]
        if len(self.counters) < 2 and rng.random() < 0.45:
            return self.loop(depth, uniform)
        lines = [f"if ({self.test(1, uniform)}) {{", *self.block(depth - 1)]
        return lines + (["} else {", *self.block(depth - 1), "}"] if rng.random() < 0.5 else ["}"])

    def loop(self, depth, uniform):
        """Its counter is declared outside, so that each lane's last value is used after it."""
        self.loops += 1
        name, bound = f"i{self.loops}", f"({self.value(1, uniform)} & 7)"
        self.counters.append(name)
        body = self.block(depth - 1)
        self.counters.pop()
        if self.rng.random() < 0.6:
            lines = [f"for (; {name} < {bound}; {name}++) {{", *body, "}"]
        else:
            lines = ["do {", *body, f"}} while (++{name} < 6 && {self.test(1, uniform)});"]
        return [f"{{ uint {name} = 0;", *lines, f"{self.rng.choice(_VARIABLES)} += {name}; }}"]


def kernel(rng, name, features=FEATURES):
    """The source of `name(out, in, k)`."""
    writer = Writer(rng, features)
    lines = [f"  {line}" for line in writer.loop(3, False)] + writer.block(3)
    start = "uint a = in[ID], b = LANE * 0x9e3779b9u, c = a >> 9 ^ k, d = 1, u = k;"
    array = "uint t[80];\n  for (uint i = 0; i < 80; i += 8) t[i] = a + i;"
    return f"""
static __attribute__((noinline)) uint {name}_mix(uint x, uint y) {{
  while (x & 3) x >>= 2, y = y * 3 ^ x;
  return x + y;
}}

kernel void {name}(global uint *out, global const uint *in, uint k) {{
  {start}
  ulong w = k;
  float f = 1.5f;
  bool p = a & 1;
  {array * ("arrays" in writer.features)}
{chr(10).join(lines).replace("mix(", f"{name}_mix(")}
  out[ID * {OUTPUTS}] = (a * 31 + b) * 31 + (c ^ d) + u + p + (uint)(w ^ w >> 32) + (uint)(f * 64);
}}
"""
