"""Inline assembly gets its operands where GCC's manual says, and nothing of it is passed over."""

import os
import random
import subprocess
from dataclasses import dataclass

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

SEEDS = int(os.environ.get("ASM_SEEDS", "1"))
FUNCTIONS = 12


@dataclass
class Dialect:
    """Templates of a destination and a source. `constant` may get a register in its place."""

    registers: list
    move: str
    add: str
    junk: str
    load: str
    store: str
    constant: tuple = ()  # a constraint, and an addition of such an operand
    qemu: str = ""
    most_operands: int = 7


RISCV = "mv {d}, {s}", "add {d}, {d}, {s}", "li {d}, 77"
RISCV_REGISTERS = "a0 a1 a2 a5 t0 t1 t6 s1 s2 s11 ra".split()
DIALECTS = {
    "rv32im": Dialect(
        RISCV_REGISTERS, *RISCV, "lw {d}, {s}", "sw {s}, {d}",
        ("rI", "add%i[{n}] {d}, {d}, %[{n}]"), "qemu-riscv32",
    ),
    "rv64im": Dialect(
        RISCV_REGISTERS, *RISCV, "ld {d}, {s}", "sd {s}, {d}",
        ("rJ", "add {d}, {d}, %z[{n}]"), "qemu-riscv64",
    ),
    "arm": Dialect(
        "r0 r1 r2 r3 r4 r7 ip lr".split(), "mov {d}, {s}", "adds {d}, {d}, {s}", "movs {d}, #77",
        "ldr {d}, {s}", "str {s}, {d}", ("rI", "add {d}, {d}, %[{n}]"), "qemu-arm", 6,
    ),
    "hexagon": Dialect(
        "r0 r1 r2 r5 r16 r17 r28".split(), "{d} = {s}", "{{ {d} = add({d},{s}); nop }}",
        "{d} = #77", "{d} = memw({s})", "memw({d}) = {s}", (), "qemu-hexagon",
    ),
    "toy": Dialect(
        "r0 r1 r2 r3 r7 r8 lr".split(), "mov {d}, {s}", "add {d}, {d}, {s}", "mov {d}, 77",
        "ldw {d}, {s}", "stw {s}, {d}", most_operands=6,
    ),
    "toy16": Dialect(
        "r0 r1 r2 r3 r4".split(), "mov {d}, {s}", "add {d}, {s}", "mov {d}, #77",
        "ld {d}, {s}", "st {s}, {d}", most_operands=4,
    ),
}  # fmt: skip
HEAD = """#include <stdio.h>
typedef unsigned long wide;
typedef __SIZE_TYPE__ word;
volatile word in[8] = {3, 1000, 77, 12345, 9, 400, 31, 5};
"""


def statement(rng, dialect):
    """Assembly that does all that its constraints allow, and C that computes the same."""
    named = rng.sample(dialect.registers, len(dialect.registers))
    clobbers = [named.pop() for _ in range(rng.randint(1, 2 if len(named) > 5 else 1))]
    total, declared, outputs, inputs = clobbers[0], [], [], []
    first, reads, stores, writes, plain, after, updates = [], [], [], [], [], [], []
    twice = dialect.add.format(d=total, s=total)
    for number, value in enumerate(rng.sample(range(8), rng.randint(1, dialect.most_operands))):
        name, value = f"o{number}", f"v{value}"
        operand, variable = f"%[{name}]", value
        kind = rng.choice(["r", "r", "=r", "=&r", "+r", "+&r", "m", "=m", "+m", "constant"])
        if kind == "constant":
            value = rng.choice([0, 5, 2047, 2048, 0x1200, 0x1234])
            constraint, add = dialect.constant or ("r", dialect.add.replace("{s}", "%[{n}]"))
            inputs.append(f'[{name}] "{constraint}"((word){value})')
            reads += [twice, add.format(d=total, n=name)]
            plain.append(f"t = 2 * t + {value};")
            continue
        if kind[-1] == "r" and named and rng.random() < 0.3:
            variable = name
            declared.append(f'register word {name} __asm__("{named.pop()}") = {value};')
            after += [f"{value} = {name};"] if kind != "r" else []
        (outputs if kind[0] in "=+" else inputs).append(f'[{name}] "{kind}"({variable})')
        if kind[0] != "=" and (kind[-1] == "r" or len(clobbers) > 1):
            source = operand if kind[-1] == "r" else clobbers[1]
            reads += [dialect.load.format(d=source, s=operand)] if kind[-1] == "m" else []
            reads += [twice, dialect.add.format(d=total, s=source)]
            plain.append(f"t = 2 * t + {value};")
        if kind == "=&r":
            first.append(dialect.junk.format(d=operand))
        if kind[0] in "=+":
            template, part = (dialect.store, stores) if kind[-1] == "m" else (dialect.move, writes)
            part.append((template.format(d=operand, s=total), value))
    junk = [dialect.junk.format(d=register) for register in clobbers]
    lines = junk + first + reads
    for line, value in stores + writes:
        lines += [line, twice]
        updates.append(f"{value} = t; t *= 2;")
    text = "\\n".join(lines + junk)
    listed = ", ".join(f'"{name}"' for name in [*clobbers, "cc"])
    assembly = (
        f'__asm__ volatile("{text}" : {", ".join(outputs)} : {", ".join(inputs)} : {listed});'
    )
    own, native = " ".join([*declared, assembly, *after]), " ".join(plain + updates)
    return f"{{\n#ifdef __isaforge__\n{own}\n#else\nword t = 77; {native}\n#endif\n}}\n"


def program(rng, dialect):
    text, calls = HEAD, ""
    for number in range(FUNCTIONS):
        text += f"__attribute__((noinline)) unsigned f{number}(word v0, word v1) {{\n"
        text += "".join(f"word v{n} = in[{n}];\n" for n in range(2, 8))
        for _ in range(rng.randint(1, 3)):
            guard = rng.choice(["", "", "for (int i = 0; i < in[0]; i++)", "if (in[0] > v0 % 4)"])
            text += guard + statement(rng, dialect)
        text += "return (" + " + ".join(f"{2 * n + 1} * v{n}" for n in range(8)) + ") & 0xffff; }\n"
        calls += f'printf("%u\\n", f{number}(in[1], in[2]));\n'
    return f"{text}int main(void) {{\n{calls}}}\n"


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("target", DIALECTS)
def test_random_statements_compute_what_plain_c_does(target, seed, tmp_path):
    tool("clang-19")
    dialect = DIALECTS[target]
    source = write(tmp_path, "main.c", program(random.Random(f"{target} {seed}"), dialect))
    call("gcc", source, "-o", tmp_path / "native")
    expected = call(tmp_path / "native")
    assert len(set(expected.split())) > FUNCTIONS // 2
    assert succeed("run", "-t", target, source, "--verify", "-O0") == expected
    succeed("build", "-t", target, source, "--verify", "-o", tmp_path / "a.elf")
    if dialect.qemu:
        assert call(dialect.qemu, tmp_path / "a.elf") == expected
    else:
        assert succeed("run", "-t", target, tmp_path / "a.elf") == expected


def run(tmp_path, target, text, *options):
    tool("clang-19")
    if "\n" in target:
        target = write(tmp_path, "cpu.yaml", f"format: 1\n{target}")
    return isaforge("run", "-t", target, write(tmp_path, "main.c", text), "--verify", *options)


ARM = """
volatile unsigned a = 0x80000001, b = 6;
volatile unsigned long long cell = 0x1122334455667788;
int main(void) {
    unsigned long long product, copy;
    register unsigned long long fixed __asm__("r2") = cell;
    __asm__("adds r2, r2, #1\\n adc r3, r3, #2" : "+r"(fixed) : : "cc");
    unsigned long long more = fixed;
    __asm__("umull %Q0, %R0, %1, %2" : "=&r"(product) : "r"(a), "r"(b));
    __asm__("ldrd %0, %H0, %1" : "=&r"(copy) : "Q"(cell) : "r0");
    unsigned x = 0x78, y = a, z;
    __asm__("and %0, %0, #%B1" : "+r"(x) : "K"(~0x70));
    __asm__("sub %0, %0, #%n1\\n add %0, %0, %2" : "+l"(y) : "L"(-256), "rI"(0x12345));
    __asm__("movw %0, #%L1\\n ldr %0, [%m2]" : "=&r"(z) : "i"(0x12345678), "m"(b));
    return (product != 0x300000006) | (copy != cell) << 1 | (x != 0x70) << 2
        | (y != 0x80012246) << 3 | (z != 6) << 4 | (more != 0x1122334655667789) << 5 | 64;
}
"""
RISCV_MODIFIERS = """
volatile int seven = 7;
int cell = 9, table[2] = {20, 30};
#define ADD(x, y) ({ int r; __asm__("add%i2 %0, %1, %2" : "=r"(r) : "r"(x), "rI"(y)); r; })
int main(void) {
    int x = seven, y, z, kept = seven;
    __asm__ volatile("sw %z1, %0" : "=m"(cell) : "rJ"(0));
    __asm__("lw %0, %1" : "=r"(y) : "A"(table[1]));
    __asm__("la %0, %1\\n lw %0, 0(%0)" : "=r"(z) : "i"(table), "m"(table));
    __asm__("add%i1 %0, %0, %1" : "+r,r"(x) : "I,r"(5000));
    __asm__ volatile("" : "+r,m"(kept) : : "memory");
    __asm__ volatile("" : "+g"(kept));
    return (cell + ADD(seven, 5) + ADD(seven, seven) + y + z + x + kept) & 127;
}
"""
GOTO = """
volatile int which[] = {0, 1, 2};
static int choose(int x) {
    int twice;
    __asm__ goto("add %0, %1, %1\\n beqz %1, %l[none]\\n addi t0, %1, -1\\n beqz t0, %l3"
                 : "=&r"(twice) : "r"(x) : "t0" : none, one);
    return twice + 1;
none: return 20 + twice;
one: return 40 + twice;
}
int main(void) { return choose(which[0]) + choose(which[1]) + choose(which[2]); }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("target", "text"), [("arm", ARM), ("rv32im", RISCV_MODIFIERS), ("rv32im", GOTO)], ids=range(3)
)
def test_modifiers_and_labels_work_as_with_clang(target, text, level, tmp_path):
    qemu, flags, leave = {
        "arm": ("qemu-arm", ["--target=armv7a-linux-gnueabi"], "bl main; mov r7, #1; svc #0"),
        "rv32im": ("qemu-riscv32", ["--target=riscv32"], "call main; li a7, 93; ecall"),
    }[target]
    start = write(tmp_path, "start.s", f".globl _start\n_start: {leave}\n")
    outcome = run(tmp_path, target, text, level)
    link = ["-O2", "-static", "-nostdlib", "-fuse-ld=lld", "-o", tmp_path / "a.elf"]
    call("clang-19", *flags, *link, tmp_path / "main.c", start)
    expected = subprocess.run([tool(qemu), tmp_path / "a.elf"], timeout=60).returncode
    assert expected > 0
    assert outcome.status == expected, outcome.err


def test_a_target_declares_its_own_constraints_and_modifiers(tmp_path):
    target = """extends: toy
inline_asm:
  constraints: {I: {range: 1..8}}
  modifiers: {h: {constant: "${x >> 1}"}, N: {register: r$code}}
"""
    text = """int main(void) {
        int x;
        __asm__("mov %N0, %h1\\n add %0, %0, %2" : "=&r"(x) : "I"(8), "rI"(1000000));
        return x != 1000004;
    }"""
    assert run(tmp_path, target, text).status == 0


def test_register_variables_are_the_targets_own_registers(tmp_path):
    text = """register unsigned stack __asm__("sp");
    register unsigned kept __asm__("r" "9");
    __attribute__((noinline)) void bump(void) { kept += 2; }
    int main(void) {
        volatile int local = 0;
        register unsigned same __asm__("sp");
        __asm__("" : "=r"(same));
        kept = 40;
        bump();
        return (unsigned)&local - stack < 64 && same == stack ? kept : 0;
    }"""
    assert run(tmp_path, "extends: toy\nabi: {reserved: r9}", text).status == 42


@pytest.mark.parametrize(
    ("target", "body", "message"),
    [
        ("rv32im", '__asm__("add %0, %0, %B1" : "+r"(x) : "i"(3));', "has no modifier 'B'"),
        ("arm", '__asm__("add %0, %0, %B1" : "+r"(x) : "r"(x));', "'B' does not apply to the reg"),
        ("arm", '__asm__("add %Q0, %R0, #1" : "+r"(x));', "'Q' does not apply"),
        ("arm", '__asm__("add %0, %0, %1" : "+r"(x) : "I"(0x101));', "'I' does not take 257"),
        ("rv32im", '__asm__("" : "+f"(x));', "has no constraint 'f'"),
        ("toy", '__asm__("" ::: "a0");', "target 'toy' has no register 'a0'"),
        ("rv32im", 'char v[x]; __asm__("" :: "r"(v) : "s0");', "keeps its frame pointer there"),
        ("rv32im", "x = variable;", "list it under `abi: reserved`"),
    ],
)
def test_what_cannot_be_honoured_is_refused_at_its_line(target, body, message, tmp_path):
    variable = 'register int variable __asm__("s3");' if "variable" in body else ""
    outcome = run(
        tmp_path, target, f"{variable} int main(int x, char **_) {{\n{body}\nreturn x; }}"
    )
    assert outcome.status != 0 and message in outcome.err
    assert "main.c:2:" in outcome.err


@pytest.mark.parametrize(
    ("target", "condition"),
    [
        ("rv32im", "__riscv_xlen == 32 && __riscv_mul && !__riscv_atomic && !__riscv_compressed"),
        ("rv64im", "__riscv_xlen == 64 && __LP64__ && __SIZEOF_INT128__"),
        ("rv32im_zbb", "__riscv && __riscv_zbb"),
        ("extends: rv32im\nremove: mul", "__riscv_div && !defined __riscv_mul"),
        ("extends: toy\nendian: big", "!__arm__ && !__ARM_ARCH && __BYTE_ORDER__ == 4321"),
        ("extends: toy\nc: {macros: {CPU: 3}}", "!__riscv && CPU == 3 && __CHAR_UNSIGNED__"),
        ("extends: toy\nc: {triple: riscv32}", "__riscv"),
        ("toy16", "!defined __MSP430__ && !defined MSP430 && __INT_MAX__ == 32767"),
    ],
)
def test_macros_describe_the_target(target, condition, tmp_path):
    tool("clang-19")
    if "\n" in target:
        target = write(tmp_path, "cpu.yaml", f"format: 1\n{target}")
    source = write(tmp_path, "a.c", f"#if {condition}\nint holds;\n#endif\nint other;\n")
    assert "holds:" in succeed("compile", "-t", target, source)


def test_capital_s_is_preprocessed_and_includes_are_searched(tmp_path):
    tool("clang-19")
    (tmp_path / "include").mkdir()
    write(tmp_path / "include", "board.h", "#define BASE 30\n")
    write(tmp_path / "include", "board.inc", ".equ MORE, 10\n")
    text = """#include "board.h"
    .include "board.inc"
    .globl main
main:
#if __riscv && defined __ASSEMBLER__
    li a0, BASE + MORE + LAST  # a comment
#else
    li a0, 1
#endif
    ret
"""
    options = ["-t", "rv32im", "-I", tmp_path / "include", "-DLAST=2"]
    assert isaforge("run", write(tmp_path, "main.S", text), *options).status == 42
    broken = isaforge("run", write(tmp_path, "bad.S", text + "    frob a0\n"), *options)
    assert "bad.S:11:" in broken.err


BIG_ARM = "extends: arm\nendian: big"
HALVES = """extends: toy16
inline_asm:
  modifiers: {H: {constant: "#${x >> 16}"}, T: {constant: "#${x[63:48]}"}}
"""
OWN_LETTERS = """extends: toy
inline_asm:
  constraints: {l: gpr, A: gpr, Lo: gpr, I: {range: 0..9999}, Y: {range: 1..8}}
"""
GIVES_42 = {
    "narrow constant": ("rv32im", 'asm("addi %0, %1, -158" : "=r"(r) : "r"((unsigned char)200));'),
    "wide constant": (HALVES, """asm("mov %0, %H1\\n add %0, %T2" : "=r"(r)
        : "i"(0x00205678L), "i"(0x000a000000000000LL));"""),
    "wide negative": (HALVES, 'asm("mov %0, %H1" : "=r"(r) : "i"(-1L)); r += 43;'),
    "second register": (BIG_ARM, """long long x = 0x2b00000001 + zero, y;
        asm("mov %0, %1\\n mov %H0, %H1" : "=&r"(y) : "r"(x)); r = (y >> 32) - y;"""),
    "big-endian pair": (BIG_ARM, """static _Atomic long long x = 0x29ffffffff; x++;
        r = (x >> 32) + (int)x;"""),
    "constant's mark": ("toy16", """asm("mov %0, #%1" : "=r"(r) : "i"(5));
        asm("add %0, %1\\n add %0,%2\\n add %0, #%2 + %1" : "+r"(r) : "ri"(7), "g"(8));
        asm("add %0, %1" : "+r"(r) : "ri"(7 + zero));"""),
    "own letters": (OWN_LETTERS, """asm("mov %0, %1" : "=&l"(r) : "I"(5000));
        asm("add %0, %0, %1\\n sub %0, %0, %2" : "+Lo"(r) : "Y"(2), "Yl"(4960) : "r3");"""),
    "letter for memory": (OWN_LETTERS, 'r = 42 + zero; asm("mov %0, %1" : "=r"(r) : "A"(r));'),
    "labels elsewhere": ("rv32im", """static void *table[] = {&&a, &&b}; goto *table[zero];
        a: asm("addi %0, %1, 42" : "=r"(r) : "r"(zero)); b:;"""),
}  # fmt: skip


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", GIVES_42)
def test_operands_arrive_whole(name, level, tmp_path):
    target, body = GIVES_42[name]
    text = f"volatile int zero; int main(void) {{ int r = 0; {body} return r; }}"
    outcome = run(tmp_path, target, text, level)
    assert outcome.status == 42, outcome.err


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "body",
    [
        'asm("li %0, %1" : "=r"(x) : "i"(&&a));',
        'void *p = x ? &&a : &&b; asm goto("jr %0" :: "r"(p) :: a, b);',
        'static void *table[] = {&&a, &&b}; asm volatile("jr %0" :: "r"(table[x]));',
        'void *volatile table[2]; table[x] = &&a; asm volatile("jr %0" :: "r"(table[1]));',
        "leave(x ? &&a : &&b);",
    ],
)
def test_the_address_of_a_label_never_reaches_assembly(body, level, tmp_path):
    text = '__attribute__((noinline)) void leave(void *p) { asm volatile("jr %0" :: "r"(p)); }\n'
    text += f"int main(int x, char **_) {{ {body} a: x++; b: return x; }}"
    said = run(tmp_path, "rv32im", text, level).err
    assert "(`&&label`) can reach" in said and "(as IR)" not in said


def test_a_function_cannot_ask_for_what_the_target_lacks(tmp_path):
    text = '__attribute__((target("thumb"))) int main(void) { return 0; }'
    assert "asks for 'thumb-mode'" in run(tmp_path, "arm", text).err
    assert run(tmp_path, "arm", text.replace("thumb", "arm")).status == 0


def test_asm_takes_macros(tmp_path):
    tool("clang-19")
    source = write(tmp_path, "a.S", ".byte N\n")
    succeed("asm", "-t", "toy", source, "-DN=7", "-o", tmp_path / "a.bin")
    assert (tmp_path / "a.bin").read_bytes() == b"\7"
