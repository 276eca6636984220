"""Random signatures are called as clang calls them, and variable arguments arrive whole."""

import os
import random
import subprocess

import pytest

from isa import load_target
from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

SEEDS = int(os.environ.get("ABI_SEEDS", "1"))
FUNCTIONS = 6
QEMU = {"rv32im": "riscv32", "rv64im": "riscv64", "arm": "arm", "hexagon": "hexagon"}
ASSEMBLER = {"rv32im": ["-mno-relax"], "rv64im": ["-mno-relax"]}
PROMOTED = ["int", "unsigned", "long", "long long", "double", "long double"]
NARROW = ["signed char", "unsigned char", "short", "unsigned short", "float"]
# Each type, and the parts of a value of it.
COMPOUND = {
    "struct { int a[3]; }": [".a[0]", ".a[1]", ".a[2]"],
    "struct { long long a; int b; }": [".a", ".b"],
    "struct { int a[20]; }": [".a[0]", ".a[3]", ".a[19]"],
    "struct { long long a[9]; }": [".a[0]", ".a[1]", ".a[8]"],
    "struct { _Alignas(8) int a; }": [".a"],
    "struct { _Alignas(16) int a[4]; }": [".a[0]", ".a[3]"],
    "struct { _Alignas(32) int a[5]; }": [".a[0]", ".a[4]"],
}
# LLVM's Hexagon back end does not pass these where its own `va_arg` looks for them.
ODD_SIZES = {
    "struct { char a[3]; }": [".a[0]", ".a[2]"],
    "struct { short a; char b; }": [".a", ".b"],
    "struct { char a[9]; }": [".a[0]", ".a[8]"],
    "struct { short a[7]; }": [".a[0]", ".a[6]"],
    "struct __attribute__((packed)) { char a; long long b; short c; }": [".a", ".b", ".c"],
}
# Nor do its back ends agree with `va_arg` on these.
VECTORS = {
    f"{lane} __attribute__((vector_size({count} * sizeof({lane}))))": ["[0]", f"[{count - 1}]"]
    for lane, count in [("char", 2), ("char", 4), ("short", 4), ("char", 16), ("float", 8)]
}
# Clang for Hexagon passes these as a `long long`, and reads them at their own alignment.
PAIRS = {
    "struct { float a, b; }": [".a", ".b"],
    "union { _Complex float c; float a[2]; }": [".a[0]", ".a[1]"],
}
PARTS = dict.fromkeys(PROMOTED + NARROW, [""]) | COMPOUND | PAIRS | ODD_SIZES | VECTORS
NAMES = {spelling: f"t{number}" for number, spelling in enumerate(PARTS)}
TYPES = "#include <stdarg.h>\n" + "".join(f"typedef {t} {name};\n" for t, name in NAMES.items())
# A shipped target or a variant of one, and the types that `va_arg` refuses there.
MACHINES = {
    "hexagon": [],
    "toy16": [],
    "toy\nendian: big": list(VECTORS)[:1],
    "toy\nabi: {stack_align: 4}": [],
    "rv64im\nendian: big": list(VECTORS)[-1:],
}
SUPPORT = """
void *memcpy(void *to, const void *from, __SIZE_TYPE__ size) {
    for (unsigned i = 0; i < size; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}
void *__aeabi_memcpy(void *to, const void *from, unsigned n) { return memcpy(to, from, n); }
void *__aeabi_memcpy4(void *to, const void *from, unsigned n) { return memcpy(to, from, n); }
void *__aeabi_memcpy8(void *to, const void *from, unsigned n) { return memcpy(to, from, n); }
void __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, void *from, unsigned n) {
    memcpy(to, from, n);
}
int main(void);
void _start(void) {
    long status = main();
#if __riscv
    __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(status));
#elif __arm__
    __asm__ volatile("mov r0, %0; mov r7, #1; svc #0" : : "r"(status));
#else
    __asm__ volatile("r0 = %0; r6 = #93; trap0(#1)" : : "r"(status));
#endif
}
"""
SAME = """static __attribute__((noinline)) int same(const void *a, const void *b, int size) {
    while (size--) if (((volatile char *)a)[size] != ((char *)b)[size]) return 0;
    return 1;
}
#define SAME(a, b) ({ __typeof__(a) x = a, y = b; same(&x, &y, sizeof x); })
"""


def program(rng, named_types, unnamed_types, not_before_unnamed=()):
    """The callers and the callees. `main` gives the number of the first call that goes wrong."""
    shared, callees, calls = TYPES + SAME, "", ""
    for spelling, parts in PARTS.items():
        for copy in range(2):
            values = [f"{part} = {rng.randrange(-100, 100)}" for part in parts]
            if spelling in VECTORS or parts == [""]:
                values = [value.split("=")[1] for value in values]
            shared += (
                f"static {NAMES[spelling]} {NAMES[spelling]}_{copy} = {{{', '.join(values)}}};\n"
            )

    def pick(types, count):
        return [
            (t, NAMES[t], f"{NAMES[t]}_{rng.randrange(2)}") for t in rng.choices(types, k=count)
        ]

    def check(spelling, got, wanted):
        return " && ".join(f"SAME({got}{part}, {wanted}{part})" for part in PARTS[spelling])

    for number in range(FUNCTIONS):
        unnamed = pick(unnamed_types, rng.randrange(1, 8) if number % 3 else 0)
        allowed = [t for t in named_types if not (unnamed and t in not_before_unnamed)]
        named = pick(allowed, rng.randrange(7)) + pick(PROMOTED[:4], 1)
        ((result, result_name, returned),) = pick(named_types, 1)
        parameters = [f"{name} p{index}" for index, (_, name, _) in enumerate(named)]
        header = f"{result_name} f{number}({', '.join(parameters + ['...'] * bool(unnamed))})"
        shared += f"{header};\n"
        body = [f"good &= {check(t, f'p{i}', value)};" for i, (t, _, value) in enumerate(named)]
        if unnamed:
            body.append(f"va_list list; va_start(list, p{len(named) - 1});")
        for t, name, value in unnamed:
            body.append(f"{{ {name} v = va_arg(list, {name}); good &= {check(t, 'v', value)}; }}")
        callees += f"{header} {{ {' '.join(body)} return {returned}; }}\n"
        arguments = ", ".join(value for _, _, value in named + unnamed)
        calls += f"{{ {result_name} r = f{number}({arguments});\n"
        calls += f"if (!good || !({check(result, 'r', returned)})) return {number + 1}; }}\n"
    callers = f"{shared}int good = 1;\nint main(void) {{\n{calls}return 0; }}\n"
    return callers, f"{shared}extern int good;\n{callees}"


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", QEMU)
def test_our_code_and_clangs_call_each_other(name, seed, tmp_path):
    target, named = load_target(name), [t for t in PARTS if t not in VECTORS]
    broken = [*ODD_SIZES, *PAIRS] if name == "hexagon" else []
    unnamed = [t for t in named if t not in broken + NARROW]
    sources = program(random.Random(f"{name} {seed}"), named, unnamed, broken)
    clang = ["clang-19", f"--target={target.c_triple}", *target.c_flags, *ASSEMBLER.get(name, [])]
    clang += ["-O1", "-w", "-fno-pic", "-ffreestanding", "-c"]
    call(*clang, write(tmp_path, "support.c", SUPPORT), "-o", tmp_path / "support.o")
    for side, text in enumerate(sources):
        source = write(tmp_path, f"{side}.c", text)
        call(*clang, source, "-o", tmp_path / f"theirs{side}.o")
        succeed("compile", "-t", name, source, "--verify", "-o", tmp_path / f"{side}.s")
        call(*clang, tmp_path / f"{side}.s", "-o", tmp_path / f"ours{side}.o")
    for pair in (["ours0", "theirs1"], ["theirs0", "ours1"]):
        objects = [tmp_path / f"{stem}.o" for stem in [*pair, "support"]]
        call("ld.lld-19", *objects, "-o", tmp_path / "program")
        done = subprocess.run([tool(f"qemu-{QEMU[name]}"), tmp_path / "program"], timeout=20)
        assert done.returncode == 0, pair


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", MACHINES)
def test_variable_arguments_arrive_whole(name, seed, tmp_path):
    unnamed = [t for t in [*PARTS, *VECTORS] if t not in [*MACHINES[name], *NARROW, "long double"]]
    sources = program(random.Random(f"{name} {seed}"), [*unnamed, *NARROW], unnamed)
    if "\n" in name:
        name = write(tmp_path, "variant.yaml", f"format: 1\nextends: {name}\n")
    files = [write(tmp_path, f"{side}.c", text) for side, text in enumerate(sources)]
    outcome = isaforge("run", "-t", name, *files, "--verify")
    assert (outcome.status, outcome.err) == (0, "")


@pytest.mark.parametrize(
    ("name", "spelling"),
    [(name, one) for name, refused in MACHINES.items() for one in refused]
    + [("rv64im", "_BitInt(128)")],
)
def test_what_clang_would_misread_is_refused(name, spelling, tmp_path):
    tool("clang-19")
    target = write(tmp_path, "variant.yaml", f"format: 1\nextends: {name}\n")
    text = f"{TYPES}typedef {spelling} t;\nvoid f(va_list l, t *p) {{ *p = va_arg(l, t); }}"
    outcome = isaforge("compile", "-t", target, write(tmp_path, "a.c", text))
    assert outcome.status == 1 and "pass a pointer to it" in outcome.err
