"""What allocators, frames and branch relaxation classically get wrong."""

import re

import pytest

from tests.commands import call, succeed, write
from tests.oracles import call as outside

CPUS = ["rv32im", "toy", "toy16", "rv64im", "arm", "hexagon"]

ROTATE = """
define i32 @f(i16 %n) {
entry:
  br label %loop
loop:
  %a = phi i32 [1, %entry], [%b, %again]
  %b = phi i32 [2, %entry], [%c, %again]
  %c = phi i32 [3, %entry], [%a, %again]
  %i = phi i16 [0, %entry], [%next, %again]
  %done = icmp eq i16 %i, %n
  br i1 %done, label %exit, label %again
again:
  %next = add i16 %i, 1
  br label %loop
exit:
  %x = shl i32 %a, 8
  %y = shl i32 %b, 4
  %xy = or i32 %x, %y
  %r = or i32 %xy, %c
  ret i32 %r
}
"""


@pytest.mark.parametrize("target", CPUS)
def test_phis_that_rotate(target, tmp_path):
    assert call(target, write(tmp_path, "f.ll", ROTATE), "f", 4) == 0x231


@pytest.mark.parametrize("target", CPUS)
def test_forty_values_live_across_a_call(target, tmp_path):
    loads = "".join(f"unsigned short v{n} = cell[{n}];" for n in range(40))
    total = "".join(f"sum = sum * 3u + v{n};" for n in range(40))
    source = f"""
    volatile unsigned short cell[40] = {{{", ".join(str(n * n + 1) for n in range(40))}}};
    __attribute__((noinline)) void wipe(void) {{ for (int i = 0; i < 40; i++) cell[i] = 0; }}
    unsigned short f(void) {{ {loads} wipe(); unsigned short sum = cell[3]; {total} return sum; }}
    """
    wanted = sum((n * n + 1) * 3 ** (39 - n) for n in range(40)) % 65536
    assert call(target, write(tmp_path, "f.c", source), "f") == wanted


@pytest.mark.parametrize("target", CPUS)
@pytest.mark.parametrize("size", [3000, 70_000])
def test_large_frames(target, size, tmp_path):
    size = min(size, 3000) if target == "toy16" else size
    source = f"""
    __attribute__((noinline)) int last(volatile char *p, int a, int b, int c, int d, int e, int f,
                                       int g, int h, int i) {{ return p[{size - 1}] + i; }}
    int f(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {{
        volatile char first[{size}], second[300];
        first[0] = a; first[{size - 1}] = b; second[299] = j;
        return last(first, a, b, c, d, e, f, g, h, i) * 10 + first[0] + second[299] + j;
    }}"""
    assert call(target, write(tmp_path, "f.c", source), "f", *range(1, 11)) == 131


def compile_and_check(tmp_path, text):
    """The conditional branches of a function, once llvm-mc has accepted its offsets."""
    path = write(tmp_path, "f.mir", text)
    assembly = succeed("compile", "-t", "rv32im", path, "--verify", "-O0")
    outside(
        "llvm-mc-19", "-triple=riscv32", "-filetype=obj", "-o", tmp_path / "f.o", stdin=assembly
    )
    return path, re.findall(r"^\t(b\w+|j)\b", assembly, re.MULTILINE)


@pytest.mark.parametrize(("size", "shape"), [(4088, ["beqz"]), (4092, ["bnez", "j"])])
def test_a_branch_at_the_edge_of_its_range(size, shape, tmp_path):
    body = "  addi a1, a1, 1\n" * (size // 4)
    path, branches = compile_and_check(
        tmp_path, f"f:\n beqz a0, .L1\n{body}.L1:\n mv a0, a1\n ret\n"
    )
    assert branches == shape
    assert call("rv32im", path, "f", 0, 5, options=["-O0"]) == 5
    assert call("rv32im", path, "f", 1, 5, options=["-O0"]) == 5 + size // 4


def test_a_branch_goes_out_of_range_because_another_grew(tmp_path):
    step = "  addi a2, a2, 1\n"
    text = (
        f"f:\n beqz a0, .L1\n beqz a1, .L2\n{step * 1021}.L1:\n{step * 9}.L2:\n mv a0, a2\n ret\n"
    )
    path, branches = compile_and_check(tmp_path, text)
    assert branches == ["bnez", "j", "bnez", "j"]
    results = [
        call("rv32im", path, "f", a, b, 0, options=["-O0"]) for a, b in [(0, 0), (1, 0), (1, 1)]
    ]
    assert results == [9, 0, 1030]


def test_a_short_jump_becomes_a_long_one(tmp_path):
    step = "  add r1, #1\n"
    text = f"f:\n cmp r0, #0\n beq .L1\n{step * 3000}.L1:\n mov r0, r1\n ret\n"
    path = write(tmp_path, "f.mir", text)
    assert "\tjmp .L1\n" in succeed("compile", "-t", "toy16", path, "-O0")
    assert [call("toy16", path, "f", a, 0, options=["-O0"]) for a in (0, 1)] == [0, 3000]


@pytest.mark.parametrize("target", CPUS)
def test_constants_of_every_shape(target, tmp_path):
    edges = [(1 << n) + d for n in (5, 11, 12, 15, 16, 31, 32, 47, 63) for d in (-1, 0, 1)]
    numbers = [*edges, *(-n % 2**64 for n in edges), 0x123456789ABCDEF0, 0xFF0000FF, 0x7FFFF800]
    stores = "".join(f"cell = {n}ull; sum = (sum << 1 | sum >> 63) + cell;" for n in numbers)
    kind = "unsigned long long"
    source = f"volatile {kind} cell; {kind} f(void) {{ {kind} sum = 0; {stores} return sum; }}"
    wanted = 0
    for number in numbers:
        wanted = ((wanted << 1 | wanted >> 63) + number) % 2**64
    assert call(target, write(tmp_path, "f.c", source), "f") == wanted
