"""C on a 16-bit big-endian machine, for which clang has no triple."""

import random
import subprocess
from pathlib import Path

import pytest

from tests.commands import isaforge, write
from tests.oracles import call, tool

BYTES = Path(__file__).parent / "big_endian" / "bytes.c"
TYPES = {"uint8_t": 8, "int8_t": 8, "uint16_t": 16, "int16_t": 16, "uint32_t": 32, "int32_t": 32}
TYPES |= {"uint64_t": 64, "int64_t": 64}


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    tool("clang-19")
    return write(
        tmp_path_factory.mktemp("big"), "big.yaml", "format: 1\nextends: toy16\nendian: big\n"
    )


@pytest.mark.parametrize(
    ("level", "clang"), [("0", "clang-19"), ("2", "clang-19"), ("s", "ziglang"), ("0", "ziglang")]
)
def test_objects_have_their_high_byte_first(big, level, clang, monkeypatch):
    monkeypatch.setenv("ISAFORGE_CLANG", clang)
    outcome = isaforge("run", "-t", big, f"-O{level}", "--verify", BYTES)
    assert (outcome.status, outcome.out) == (0, "-2 70000 123456789abcdef0 2.50 text\n"), (
        outcome.err
    )


def random_structures(rng, count):
    """Each field is initialised, assigned and read, with a checksum for each structure."""
    lines = ["#include <stdint.h>", "int putchar(int);", "static uint16_t sum;"]
    lines.append(
        "__attribute__((noinline)) static void mix(uint64_t x)"
        "{ for (int i = 0; i < 4; i++, x >>= 16) sum = sum * 31u + (uint16_t)x; }"
    )
    for n in range(count):
        members, values = [], []
        for field in range(rng.randint(1, 5)):
            name, bits = rng.choice(list(TYPES.items()))
            width = rng.choice([rng.randint(1, bits), 8 * rng.randint(1, bits // 8), None])
            members.append(f"{name} f{field}{f' : {width}' if width else ''};")
            members += rng.choice([[], [], [], ["int : 0;"], ["unsigned : 3;"]])
            values.append(f"{rng.getrandbits(64)}ull")
        fields = [f"p->f{field}" for field in range(len(values))]
        reads = "".join(f"mix({field});" for field in fields)
        writes = "".join(f"{field} = {rng.getrandbits(64)}ull + sum; {reads}" for field in fields)
        packed, volatile = rng.choice(["", "__attribute__((packed))"]), rng.choice(["", "volatile"])
        lines += [
            f"struct {packed} s{n} {{ {' '.join(members)} }} g{n} = {{ {', '.join(values)} }};",
            f"void use{n}({volatile} struct s{n} *p) {{ {reads} {writes} }}",
            f"void try{n}(void) {{ struct s{n} l = {{ {', '.join(values[::-1])} }};",
            f"  use{n}(&l); use{n}(&g{n});",
            "  putchar('a' + sum % 26u); putchar('a' + (sum >> 12)); }",
        ]
    return "\n".join([*lines, "int main(void) {", *[f"try{n}();" for n in range(count)], "}"])


@pytest.mark.parametrize(("seed", "level", "clang"), [(1, "0", "clang-19"), (2, "2", "ziglang")])
def test_bit_fields_hold_what_they_do_natively(big, tmp_path, seed, level, clang, monkeypatch):
    monkeypatch.setenv("ISAFORGE_CLANG", clang)
    source = write(tmp_path, "fields.c", random_structures(random.Random(seed), 12))
    call("gcc", "-w", source, "-o", tmp_path / "native")
    native = subprocess.run([tmp_path / "native"], capture_output=True, text=True, timeout=60)
    outcome = isaforge("run", "-t", big, f"-O{level}", "-w", source)
    assert len(native.stdout) == 24
    assert (outcome.status, outcome.out) == (0, native.stdout), outcome.err


def test_a_cast_that_clang_would_fold_wrongly_is_refused(big, tmp_path):
    text = "typedef char v __attribute__((vector_size(4)));\nv x = (v)0x01020304L;\n"
    outcome = isaforge("compile", "-t", big, write(tmp_path, "v.c", text))
    assert outcome.status == 1 and "regroups a constant vector" in outcome.err


def test_the_data_model_is_not_the_words(tmp_path):
    """On 32 bits, a structure among variable arguments can go as it does with `msp430`."""
    source = write(
        tmp_path,
        "v.ll",
        """
declare void @llvm.va_start.p0(ptr)
define i32 @second(i32 %n, ...) {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %p = va_arg ptr %list, ptr
  %q = getelementptr i32, ptr %p, i32 1
  %r = load i32, ptr %q
  ret i32 %r
}
@pair = global [2 x i32] [i32 3, i32 42]
define i32 @f() {
  %r = call i32 (i32, ...) @second(i32 0, ptr byval([2 x i32]) align 4 @pair)
  ret i32 %r
}
""",
    )
    text = "format: 1\nextends: rv32im\nc: {variadic_structs_indirect: true}\n"
    outcome = isaforge("run", "-t", write(tmp_path, "t.yaml", text), source, "--call", "f")
    assert (outcome.status, outcome.out) == (0, "42\n"), outcome.err


@pytest.mark.parametrize("program", ["calls"])
def test_programs_print_what_they_do_natively(big, tmp_path, program):
    source = Path(__file__).with_name(f"{program}.c")
    call("gcc", "-w", source, "-o", tmp_path / "native", "-lm")
    native = subprocess.run([tmp_path / "native"], capture_output=True, text=True, timeout=60)
    outcome = isaforge("run", "-t", big, "-w", source)
    assert native.stdout and (outcome.status, outcome.out) == (0, native.stdout), outcome.err
