"""GCN statements with every mix of operand kinds, legal or not, and two verdicts on each."""

import itertools
import re
import subprocess

from isa.asm.assembler import Assembler
from isa.asm.tokens import Sentence, tokenise
from isa.source import InputError, Location

REGISTERS = ["v1", "s4", "s5", "vcc_lo", "m0", "exec_hi", "v[3:4]", "s[4:5]", "vcc"]
CONSTANTS = ["64", "-16", "0.5", "0x3e22f983", "65", "-17", "1.5"]
MODIFIED = ["-v2", "|s4|", "-|v2|", "-s5", "neg(2.0)", "abs(-4)", "neg(1000)", "-|0.5|"]
SOURCES = REGISTERS + CONSTANTS + MODIFIED
THIRDS = ["v255", "s4", "s101", "v[3:4]", "s[4:5]", "-4.0", "65", "-v2", "|s4|", "neg(abs(v2))"]
PLACES = ["v7", "s9", "ttmp3", "exec_lo", "v[7:8]", "s[8:9]", "s[9:10]", "vcc", "exec", "3"]
RESULTS = ["clamp", "mul:2", "mul:4", "div:2", "clamp div:2", "mul:2 clamp", "mul:3", "div:4"]
MASKS = ["vcc", "s[4:5]", "s[6:7]", "s4", "v1", "-1"]
NUMBERS = ["0", "65", "-1", "32767", "0x8000", "0xffff", "-32768", "-32769", "0x10000", "s4"]
TUPLES = ["v[4:6]", "v[5:8]", "s[8:11]", "s[10:13]", "s[8:15]", "s[4:19]", "exec", "off"]
WAITS = [
    f"s_waitcnt {separator.join(counters)}"
    for pool in (["vmcnt(0)", "expcnt(0)", "lgkmcnt(0)"], ["vmcnt(37)", "expcnt(8)", "lgkmcnt(9)"])
    for count in (1, 2, 3)
    for counters in itertools.combinations(pool, count)
    for separator in (" ", " & ")
]


def _usual(piece):
    """An operand that is surely legal, and those to try in its place."""
    if isinstance(piece, str):
        return piece, MASKS
    if not piece.classes:
        return "1", NUMBERS + ["1.5"] * (piece.kinds[0].extra_bytes > 0)
    register = piece.classes[0].registers[8].name
    if piece.name in ("out", "lanes"):
        return "s[4:5]", MASKS
    return register, PLACES if piece.name == "d" else SOURCES


def _slots(instr):
    slots = []
    for piece in instr.syntax:
        if isinstance(piece, int):
            if instr.operands[piece].name not in ("clamp", "omod"):
                slots.append(_usual(instr.operands[piece]))
        else:
            slots += [_usual(word) for word in re.findall(r"\bvcc\b", piece)]
    return slots


def _mixes(slots):
    """Every mix of what is read, and then each thing that might be written."""
    sources = sum(pool is SOURCES for _, pool in slots)
    pools = [
        [usual] if n == 0 and pool is not SOURCES and len(slots) > 2 else pool
        for n, (usual, pool) in enumerate(slots)
    ]
    if sources > 2 or len(slots) > 4:
        pools = [THIRDS if pool is SOURCES else pool for pool in pools]
    yield from itertools.product(*pools)
    for first in slots[0][1] if slots else []:
        yield first, *(usual for usual, _ in slots[1:])


def _choices(operand):
    """For an operand in its own template: one that is surely legal, and others to try."""
    kind = operand.kinds[0]
    if operand.classes:
        registers = operand.classes[0].registers
        usual = registers[min(4 + operand.index, len(registers) - 1)].name
        return [
            f"{kind.before}{it}{kind.after}" for it in [usual, *REGISTERS, *TUPLES, "-16", "65"]
        ]
    named = [it and f"{kind.before}{it}{kind.after}" for it in kind.spellings]
    edges = [] if kind.table else [kind.high, kind.low, kind.high + 1, kind.low - 1]
    return named + [f"{kind.before}{it}{kind.after}" for it in edges]


def _in_template(instr):
    """Every mix of any two operands, where an instruction has more than a list of them."""
    pools = [_choices(instr.operands[it]) if isinstance(it, int) else [it] for it in instr.syntax]
    for first, second in itertools.combinations(range(len(pools)), 2):
        varied = [pool if n in (first, second) else pool[:1] for n, pool in enumerate(pools)]
        for line in ("".join(mix).strip() for mix in itertools.product(*varied)):
            if not re.match("buffer_.* offset:4096", line):  # llvm-mc cuts it to 0 in silence
                yield line


def statements(target):
    """By mnemonic, the lines to try."""
    found = {"s_waitcnt": WAITS + ["s_waitcnt 0", "s_waitcnt 0xf70"]}
    modified = {i.family for i in target.instructions if "clamp" in [o.name for o in i.operands]}
    for instr in target.instructions:
        name = instr.syntax[0].split()[0].removesuffix("_e32").removesuffix("_e64")
        if instr.loads or instr.stores or name.endswith("_sdwa"):
            found[name] = list(dict.fromkeys([*found.get(name, []), *_in_template(instr)]))
        elif name not in found and not any(o.kinds[0].relative for o in instr.operands):
            mixes = list(_mixes(_slots(instr)))
            if re.fullmatch("v_.*16", name):  # llvm-mc tells a float from its bits here
                mixes = [mix for mix in mixes if not {"1.5", "0x3e22f983"} & set(mix)]
            if name == "v_div_scale_f32":  # llvm-mc drops this `abs` in silence
                mixes = [mix for mix in mixes if not re.search(r"\||abs", mix[3])]
            suffixes = ("", "_e32", "_e64") if name[0] == "v" else ("",)
            found[name] = [f"{name}{end} {', '.join(mix)}" for end in suffixes for mix in mixes]
            if name[0] == "v" and not re.fullmatch("v_.*16", name):
                usual = ", ".join(usual for usual, _ in _slots(instr))
                ends = suffixes if name in modified else suffixes[1:]  # or llvm-mc takes SDWA
                found[name] += [f"{name}{end} {usual} {to}" for end in ends for to in RESULTS]
    return found


def theirs(llvm_mc, lines):
    """Each line's bytes by llvm-mc, or None where it refuses."""
    command = [llvm_mc, "-triple=amdgcn", "-mcpu=gfx900", "-show-encoding"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    refused = {int(n) - 1 for n in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.M)}
    encodings = re.findall(r"encoding: \[(.*)\]", done.stdout)
    assert len(encodings) + len(refused) == len(lines)
    data = (bytes(int(byte, 16) for byte in one.split(",")) for one in encodings)
    return [None if n in refused else next(data) for n in range(len(lines))]


def ours(target, lines):
    """The same, by our assembler."""
    assembler, results = Assembler(target, "sweep.s"), []
    for line in lines:
        try:
            results.append(assembler._study(Sentence(tokenise(line), Location(), -1)).data)
        except InputError:
            results.append(None)
    return results


def disagreements(target, llvm_mc, lines):
    """How many lines llvm-mc accepts, and those on which we differ."""
    wanted = theirs(llvm_mc, lines)
    both = zip(lines, wanted, ours(target, lines), strict=True)
    return sum(data is not None for data in wanted), [row for row in both if row[1] != row[2]]
