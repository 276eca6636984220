"""Small functions in LLVM IR, one for each thing that C may ask of a machine."""

from __future__ import annotations

from isa.expr import ops

_BINARY = {
    ops.ADD: ("add", "ra + rb"),
    ops.SUB: ("sub", "ra - rb"),
    ops.AND: ("and", "ra & rb"),
    ops.OR: ("or", "ra | rb"),
    ops.XOR: ("xor", "ra ^ rb"),
    ops.SHL: ("shl", "ra << rb"),
    ops.LSHR: ("lshr", "ra >> rb"),
    ops.ASHR: ("ashr", "signed(ra) >> rb"),
    ops.MUL: ("mul", "ra * rb"),
    ops.UDIV: ("udiv", "ra // rb"),
    ops.SDIV: ("sdiv", "signed(ra) // signed(rb)"),
    ops.UREM: ("urem", "ra % rb"),
    ops.SREM: ("srem", "signed(ra) % signed(rb)"),
}
_COMPARISONS = {
    ops.EQ: "ra == rb",
    ops.NE: "ra != rb",
    ops.ULT: "ra < rb",
    ops.ULE: "ra <= rb",
    ops.SLT: "signed(ra) < signed(rb)",
    ops.SLE: "signed(ra) <= signed(rb)",
}
# The intrinsic, its arguments, and the `does`.
_INTRINSICS = {
    ops.ROTL: ("fshl", "W %a, W %a, W %b", "rotl(ra, rb)"),
    ops.ROTR: ("fshr", "W %a, W %a, W %b", "rotr(ra, rb)"),
    ops.FSHL: ("fshl", "W %a, W %b, W %c", "fshl(ra, rb, rc)"),
    ops.FSHR: ("fshr", "W %a, W %b, W %c", "fshr(ra, rb, rc)"),
    ops.UMIN: ("umin", "W %a, W %b", "min(ra, rb)"),
    ops.UMAX: ("umax", "W %a, W %b", "max(ra, rb)"),
    ops.SMIN: ("smin", "W %a, W %b", "min(signed(ra), signed(rb))"),
    ops.SMAX: ("smax", "W %a, W %b", "max(signed(ra), signed(rb))"),
    ops.ABS: ("abs", "W %a, i1 false", "abs(ra)"),
    ops.CLZ: ("ctlz", "W %a, i1 false", "clz(ra)"),
    ops.CTZ: ("cttz", "W %a, i1 false", "ctz(ra)"),
    ops.POPCOUNT: ("ctpop", "W %a", "popcount(ra)"),
    ops.BSWAP: ("bswap", "W %a", "bswap(ra)"),
    ops.BITREV: ("bitreverse", "W %a", "bitrev(ra)"),
}
CELL = "probe.cell"  # the memory that probes read and write
CELL_BYTES = 16
PRELUDE = f"""\
@{CELL} = global [{CELL_BYTES} x i8] zeroinitializer, align 8
"""


class Probe:
    """In `body`, W is the word's type and D that of two words."""

    def __init__(self, name: str, body: str, does: str = "", op: int = -1) -> None:
        self.name = name
        self.body = body
        self.does = does  # of an instruction that would do it
        self.op = op  # the operation that it is about, if there is one
        self.type = "W"  # of its result, and of `%a`, `%b` and `%c`
        self.use = ops.ZEXT  # what is done with a comparison
        self.listed = True  # whether the coverage table has a row for it
        self.symbol = ""

    def text(self, word: int) -> str:
        used = [f"{self.type} %{name}" for name in "abc" if f"%{name}" in self.body]
        used = ["ptr %p"] * ("%p" in self.body) + used
        lines = self.body.replace("; ", "\n")
        text = f"define {self.type} @{self.symbol}({', '.join(used)}) {{\n{lines}\n}}\n"
        return text.replace("W", f"i{word}").replace("D", f"i{2 * word}")


def _value(name: str, computation: str, does: str = "", op: int = -1) -> Probe:
    return Probe(name, f"{computation}; ret W %r", does and f"rd = {does}", op)


def operation_probes(word: int) -> list[Probe]:
    found = [
        _value(name, f"%r = {name} W %a, %b", does, op) for op, (name, does) in _BINARY.items()
    ]
    for op, extend, does in (
        (ops.MULHU, "zext", "mulh(ra, rb)"),
        (ops.MULHS, "sext", "mulh(signed(ra), signed(rb))"),
    ):
        body = f"%x = {extend} W %a to D; %y = {extend} W %b to D; %z = mul D %x, %y; "
        body += f"%h = lshr D %z, {word}; %r = trunc D %h to W"
        found.append(_value(ops.NAMES[op], body, does, op))
    for op, (name, arguments, does) in _INTRINSICS.items():
        found.append(_value(ops.NAMES[op], f"%r = call W @llvm.{name}.W({arguments})", does, op))
    for op, does in _COMPARISONS.items():
        body = f"%t = icmp {ops.NAMES[op]} W %a, %b; %r = zext i1 %t to W"
        found.append(_value(ops.NAMES[op], body, does, op))
    body = "%t = icmp ne W %a, 0; %r = select i1 %t, W %b, W %c"
    found.append(_value("select", body, "rb if ra != 0 else rc", ops.NE))
    found[-1].use = ops.SELECT
    for bits in _sizes(word)[:-1]:
        for how in ("zext", "sext"):
            body = f"%n = trunc W %a to i{bits}; %r = {how} i{bits} %n to W"
            found.append(_value(f"{how}{bits}", body, f"{how}(ra[{bits - 1}:0])"))
    return found


def _sizes(word: int) -> list[int]:
    return [bits for bits in (8, 16, 32, 64) if bits <= word]


def memory_probes(word: int) -> list[Probe]:
    found = []
    for bits in _sizes(word)[::-1]:
        place, access = f"mem{bits}[ra + offset]", f"ptr %p, align {bits // 8}"
        if bits == word:
            found.append(_value(f"load{bits}", f"%r = load W, {access}", place))
            store = f"store W %a, {access}"
        else:
            load = f"%n = load i{bits}, {access}; %r = {{}} i{bits} %n to W"
            found.append(_value(f"load{bits}", load.format("zext"), place))
            found.append(_value(f"sload{bits}", load.format("sext"), f"sext({place})"))
            store = f"%n = trunc W %a to i{bits}; store i{bits} %n, {access}"
        found.append(Probe(f"store{bits}", f"{store}; ret W undef", f"{place} = rb"))
    return found


def branch_probes(branch: int) -> list[Probe]:
    """The volatile store keeps each from becoming a select."""
    found = []
    for op, does in _COMPARISONS.items():
        body = f"%t = icmp {ops.NAMES[op]} W %a, %b; br i1 %t, label %yes, label %no; "
        body += "yes:; store volatile W %a, ptr %p; ret W %a; no:; ret W %b"
        found.append(Probe(f"branch.{ops.NAMES[op]}", body, f"pc = to if {does} else next", op))
        found[-1].use = branch
    return found


def further_probes(word: int, ram: int) -> list[Probe]:
    """These have no row. They try constant operands, double words, and frames."""
    found = []
    for number in (1, 5, word - 1, -3, 0x5A3C96E15A3C691E & ops.mask(word - 1)):
        found.append(Probe(f"the constant {number}", f"ret W {number}"))
        for op, (name, _) in _BINARY.items():
            if op not in (ops.UREM, ops.SREM) and (0 < number < word or op not in _SHIFTS):
                found.append(_value(f"{name} {number}", f"%r = {name} W %a, {number}", "", op))
    for number in (0, 5, -3):
        for name in ("eq", "ugt", "ult", "sgt", "slt"):
            body = f"%t = icmp {name} W %a, {number}; %r = select i1 %t, W %b, W 7"
            found.append(_value(f"select on {name} {number}", body))
    for op, (name, _) in _BINARY.items():
        if op in (ops.ADD, ops.SUB, ops.MUL, *_SHIFTS):
            found.append(Probe(f"{name} of two words", f"%r = {name} D %a, %b; ret D %r", "", op))
            found[-1].type = "D"
    for size in (4, min(3000, ram * 8 // word // 4)):  # it must fit in `ram` bytes, with room over
        body = f"%s = alloca [{size} x W]; %e = getelementptr W, ptr %s, W {size - 1}; "
        body += "store volatile W %a, ptr %e; store volatile W %b, ptr %s; "
        found.append(_value(f"a frame of {size} words", body + "%r = load volatile W, ptr %e"))
    for probe in found:
        probe.listed = False
    return found


_SHIFTS = (ops.SHL, ops.LSHR, ops.ASHR)
