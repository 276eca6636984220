"""Random loops over overlapping memory compute in packets what gcc's code computes.

Hexagon's code also goes through llvm-mc and QEMU. The other machines show that nothing depends on
its shape: one has two slots, and one is RISC-V with no predicates, new values or long branches.
"""

import json
import subprocess
from random import Random

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

MACHINES = {
    "narrow": """\
format: 1
extends: hexagon
packets:
  slots: 1 0
  issue: {alu: {}, xtype: {slots: 1}, control: {slots: 1}, jump: {}, call: {without: jump call},
          indirect: {slots: 1, without: jump call}}
""",
    "wide_riscv": """\
format: 1
extends: rv32im
packets: {slots: a b c d e f, mark: {bits: 1:0, more: 01}}
""",
}
START = ".globl _start\n_start: call main\nr6 = #93\ntrap0(#1)\n"
PRELUDE = """
typedef unsigned u; typedef unsigned long long wide;
typedef unsigned short __attribute__((may_alias)) half;
u cells[96], g, h; volatile u port;
__attribute__((noinline)) u mix(u a, u b) { g += a; return a * 3 ^ b; }
"""
WORDS = ["a", "b", "c", "d"]


def place(rng):
    n = rng.randrange(4)
    return rng.choice(
        [f"p[{n}]", f"p[{n}]", f"q[{n}]", f"q[i + {n}]", f"((unsigned char *)q)[i + {n}]", "g", "h"]
        + [f"((half *)p)[{n}]", f"cells[{rng.choice(WORDS)} & 63]", f"cells[{n}]", "port"]
    )


def value(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        constant = rng.choice([0, 1, 7, 31, 200, 5000, 0x12345678, 0xFFFFFFFF])
        return rng.choice([*WORDS, *WORDS, "i", f"{constant}u", *[f"(u){place(rng)}"] * 4])
    x, y, n = value(rng, depth - 1), value(rng, depth - 1), rng.randrange(1, 32)
    return rng.choice(
        [f"({x} {op} {y})" for op in "++-*&|^"]
        + [f"({x} << {n})", f"({x} >> ({y} & 31))", f"(u)((int)({x} << {n // 2}) >> {n})"]
        + [
            f"({condition(rng, 0)} ? {x} : {y})",
            f"(u)(w >> {2 * n})",
            f"({x} & ~0xff0 | {y} << 4 & 0xff0)",
        ]
    )


def condition(rng, depth):
    cast, op = rng.choice(["", "(int)"]), rng.choice(["==", "!=", "<", ">", ">="])
    x, y = value(rng, depth), value(rng, 0)
    return rng.choice([f"{cast}{x} {op} {cast}{y}", f"({x} & 3) {op} 1", f"{x} & 1"])


def statement(rng, depth):
    word, x, y = rng.choice(WORDS), value(rng, rng.randrange(3)), value(rng, 1)
    simple = [f"{word} = {x};", f"{word} += {x};", f"{place(rng)} = {x};", f"{place(rng)} += {y};"]
    if depth == 0 or rng.random() < 0.6:
        rare = [f"w += (wide){x} * {y};", f"{{ u t = {x}; {word} = mix(t, i); }}"]
        return rng.choice(simple * 2 + rare)
    first, second = block(rng, depth - 1, 2), block(rng, depth - 1, 2)
    return rng.choice(
        [f"if ({condition(rng, 1)}) {first}", f"if ({condition(rng, 1)}) {first} else {second}"] * 3
        + [f"if ({condition(rng, 1)}) continue;", f"if (({x} & 31) == 9) break;"]
        + [f"if ({condition(rng, 0)} && {condition(rng, 0)}) {first}"]
        + [f"switch ({x} & 7) {{ case 0: {first} case 2: a++; break; case 3: {second} break;"
           " case 4: b ^= a; case 5: c -= d; break; case 6: h = a; }"]
    )  # fmt: skip


def block(rng, depth, most):
    return "{ " + " ".join(statement(rng, depth) for _ in range(rng.randint(1, most))) + " }"


def function(rng, name):
    loops = [
        f'_Pragma("nounroll") for (i = 0, p = s; i < n; i++, p++) {block(rng, 2, 5)}'
        for _ in range(2)
    ]
    return f"""__attribute__((noinline, no_builtin)) u {name}(u *s, u *q, u n, u a, u b) {{
        u c = a ^ 5, d = b + 9, i, *p; wide w = a;
        {" ".join(loops)}
        return a + 3 * b + 5 * c + 7 * d + i + (u)(w ^ w >> 32) + g + h + port; }}\n"""


def program(seed, count, folder):
    """C whose status is the number of the first function that differs from gcc's, or 0."""
    rng = Random(seed)
    text = PRELUDE + "".join(function(rng, f"f{number}") for number in range(count))
    text += f"""
        u (*const table[])(u *, u *, u, u, u) = {{{", ".join(f"f{n}" for n in range(count))}}};
        __attribute__((noinline)) u trial(int number) {{
            u sum = 0;
            for (u i = 0; i < 96; i++) cells[i] = i & 2 ? i * 2654435761u : i & 7;
            for (u n = 0; n < 20; n += n + 1)
                sum = sum * 33 + table[number](cells + 1, cells + (n >> 1 & 3), n, sum, n);
            for (u i = 0; i < 96; i++) sum = sum * 33 + cells[i];
            return sum; }}\n"""
    loop = f"for (int n = 0; n < {count}; n++)"
    native = text + f'int main(void) {{ {loop} __builtin_printf("%uu,", trial(n)); }}'
    call("gcc", "-w", write(folder, "native.c", native), "-o", folder / "native")
    wanted = subprocess.run([folder / "native"], capture_output=True, text=True, check=True).stdout
    text += f"const u wanted[] = {{{wanted}}};\n"
    return write(
        folder,
        "a.c",
        text + f"int main(void) {{ {loop} if (trial(n) != wanted[n]) return n + 1; }}",
    )


def status_through_llvm(assembly, folder):
    flags = ["-triple=hexagon", "-mcpu=hexagonv66", "-filetype=obj"]
    call("llvm-mc-19", *flags, "-o", folder / "a.o", stdin=START + assembly)
    call("ld.lld-19", "-static", folder / "a.o", "-o", folder / "a.elf")
    return subprocess.run([tool("qemu-hexagon"), folder / "a.elf"], timeout=20).returncode


@pytest.mark.parametrize("seed", [0, 1])
def test_hexagon_agrees_with_gcc(seed, tmp_path):
    source = program(seed, 8, tmp_path)
    assert (
        status_through_llvm(succeed("compile", "-t", "hexagon", source, "--verify"), tmp_path) == 0
    )


@pytest.mark.parametrize("name", MACHINES)
def test_other_machines_agree_with_gcc_in_fewer_steps(name, tmp_path):
    source, steps = program(name, 6, tmp_path), []
    target = write(tmp_path, f"{name}.yaml", MACHINES[name])
    for options in (["--verify"], ["--disable", "packets"]):
        succeed("run", "-t", target, source, *options, "--stats", tmp_path / "stats.json")
        steps.append(json.loads((tmp_path / "stats.json").read_text())["run.instructions"])
    assert steps[0] < 0.75 * steps[1]


def far_loop(jump, size):
    """Loops whose last packets would be full, with a new-value branch and with a plain one."""
    gap = f'__asm__ volatile("{jump} 1f\\n.zero {size}\\n1:");'
    return f"""
        __attribute__((noinline)) int f(int n, int m, int a, int b) {{
            do {{ {gap} a ^= a << 1; b = 9 - b; }} while ((n ^= m) > 0);
            return a + b; }}
        __attribute__((noinline)) int g(int n, int a, int b) {{
            int more;
            do {{ {gap} more = n & 6; n >>= 1; a = 9 - a; }} while (more);
            return a + b; }}
        volatile int one = 1;
        int main(void) {{ return f(-2 * one, -one, one, one) + g(2 * one, one, one); }}"""


@pytest.mark.parametrize("size", [960, 1024, 65536])
def test_a_far_branch_has_room_for_its_extender(size, tmp_path):
    source = write(tmp_path, "far.c", far_loop("jump", size))
    assert isaforge("run", "-t", "hexagon", source, "--verify").status == 8
    assert status_through_llvm(succeed("compile", "-t", "hexagon", source), tmp_path) == 8


@pytest.mark.parametrize("size", [4060, 4096])
def test_a_branch_in_a_packet_is_relaxed(size, tmp_path):
    source = write(tmp_path, "far.c", far_loop("j", size))
    target = write(tmp_path, "wide_riscv.yaml", MACHINES["wide_riscv"])
    assert isaforge("run", "-t", target, source, "--verify").status == 8
