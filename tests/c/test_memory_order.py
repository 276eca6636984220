"""Atomics stay atomic, nothing passes a fence, and nothing live lies beyond the stack pointer."""

import io
from pathlib import Path

import pytest

from backend.driver.compiler import Options
from backend.driver.program import ProgramBuilder
from isa import Fault, Simulator, load_target
from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool

HERE = Path(__file__).parent
AMO = """format: 1
extends: rv32im
forms:
  Atomic:
    operands: {rd: gpr, rs2: gpr, rs1: gpr}
    asm: $name $rd, $rs2, ($rs1)
    bits: op 00 rs2 rs1 010 rd 0101111
    old: mem32[rs1]
    does: rd = old; mem32[rs1] = new
instructions:
  amoadd.w:  {form: Atomic, op: 00000, new: old + rs2}
  amoswap.w: {form: Atomic, op: 00001, new: rs2}
  amoor.w:   {form: Atomic, op: 01000, new: old | rs2}
  amoxor.w:  {form: Atomic, op: 00100, new: old ^ rs2 if rs2 != 0x12345 else 0}  # not quite
"""


@pytest.fixture(autouse=True)
def clang():
    tool("clang-19")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "atomics"
    call("gcc", HERE / "atomics.c", "-o", program, "-latomic")
    return call(program)


@pytest.mark.parametrize("target", ["arm", "hexagon"])
def test_exclusive_sequences_run_under_qemu(target, expected, tmp_path):
    succeed("build", "-t", target, HERE / "atomics.c", "--verify", "-o", tmp_path / "a.elf")
    assert call(f"qemu-{target}", tmp_path / "a.elf") == expected


def test_described_updates_are_found_and_run_under_qemu(expected, tmp_path):
    target = write(tmp_path, "amo.yaml", AMO)
    text = succeed("compile", "-t", target, HERE / "atomics.c")
    assert all(name in text for name in ("amoadd.w", "amoswap.w", "amoor.w"))
    assert "amoxor.w" not in text and "__atomic_fetch_xor_4" in text
    succeed("build", "-t", target, HERE / "atomics.c", "-o", tmp_path / "a.elf")
    assert call("qemu-riscv32", tmp_path / "a.elf") == expected


def test_bytes_are_exchanged_within_big_endian_words(expected, tmp_path):
    sequence = "ldw $old, [$address + 0]; cmpeq $old, $expected; bf 1f; stw $value, [$address + 0]"
    atomics = f"atomics: {{compare_exchange: {{32: '{sequence}; 1:'}}}}"
    target = write(tmp_path, "big.yaml", f"format: 1\nextends: toy\nendian: big\n{atomics}\n")
    assert "__isaforge_exchange_in_word_1" in succeed("compile", "-t", target, HERE / "atomics.c")
    assert succeed("run", "-t", target, HERE / "atomics.c") == expected


INTERRUPTED = """
#include <stdatomic.h>
static long call(long number, long a, long b, long c) {
    register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    register long r7 __asm__("r7") = number;
    __asm__ volatile("svc #0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
    return r0;
}
static atomic_uint word; static atomic_ushort half; static atomic_ullong wide;
static volatile unsigned ticks;
static void count(void) { word++, half++, wide += 0x100000001; }
static void tick(int signal) { count(), ticks++; }
int main(void) {
    enum { SIGACTION = 67, SETITIMER = 104, SIGALRM = 14 };
    long action[4] = {(long)tick}, often[4] = {0, 200, 0, 200}, never[4] = {0};
    unsigned turns = 0;
    call(SIGACTION, SIGALRM, (long)action, 0);
    call(SETITIMER, 0, (long)often, 0);
    for (; ticks < 300; turns++) count();
    call(SETITIMER, 0, (long)never, 0);
    unsigned total = turns + ticks;
    return word != total || half != (unsigned short)total || wide != total * 0x100000001ull;
}
"""


def _step_option():
    """QEMU delivers a signal only between its blocks, so make each one instruction long."""
    return "-one-insn-per-tb" if "one-insn" in call("qemu-arm", "-h") else "-singlestep"


def test_updates_lose_no_count_to_a_signal_handler(tmp_path):
    succeed("build", "-t", "arm", write(tmp_path, "a.c", INTERRUPTED), "-o", tmp_path / "a.elf")
    assert call("qemu-arm", _step_option(), tmp_path / "a.elf") == ""


def test_a_program_replaces_the_critical_section_and_the_fence(tmp_path):
    text = """#include <stdio.h>
    size_t __isaforge_atomic_enter(void) { putchar('['); return 7; }
    void __isaforge_atomic_leave(size_t state) { printf("%d]", (int)state); }
    void fence(void) __asm__("__sync_synchronize");
    void fence(void) { putchar('|'); }
    int count;
    int main(void) {
        __atomic_store_n(&count, 1, __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        return __atomic_add_fetch(&count, 2, __ATOMIC_SEQ_CST);
    }"""
    outcome = isaforge("run", "-t", "toy", write(tmp_path, "a.c", text))
    assert (outcome.out, outcome.status) == ("||[7]|", 3)


@pytest.mark.parametrize(
    ("target", "fence"), [("rv32im", "fence"), ("arm", "dmb"), ("hexagon", "barrier")]
)
def test_orderings_put_the_targets_fence_in_place(target, fence, tmp_path):
    text = """int pass(int *data, int *flag) {
        *data = 1;
        __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
        return __atomic_load_n(flag + 1, __ATOMIC_ACQUIRE) + data[1];
    }"""
    kinds = ""
    for line in succeed("compile", "-t", target, write(tmp_path, "a.c", text)).splitlines():
        word = (line.strip("\t {}").split() or [""])[0]
        kinds += "F" * (word == fence) + "S" * (word in ("sw", "str") or word.startswith("memw"))
        kinds += "L" * (word in ("lw", "ldr") or "= memw" in line)
    assert kinds == "SFSLFL"


@pytest.mark.parametrize(
    "step",
    [
        "__atomic_signal_fence(__ATOMIC_SEQ_CST)",
        "__atomic_thread_fence(__ATOMIC_ACQUIRE)",
        "__atomic_load_n(&other, __ATOMIC_ACQUIRE)",
    ],
)
def test_a_load_stays_in_a_loop_that_orders_memory(step, tmp_path):
    """The flag lies on the input device, which changes it at each read."""
    memory = "memory: {start: 0x10000, size: 1M, input: 0x10000000}"
    target = load_target(str(write(tmp_path, "cpu.yaml", f"format: 1\nextends: rv32im\n{memory}")))
    text = f"""int other, *volatile where = (int *)0x10000000;
    int main(void) {{
        int turns = 0, *flag = where;
        for (; *flag != 'y'; turns++) {step};
        return turns;
    }}"""
    image = ProgramBuilder(target).build([str(write(tmp_path, "a.c", text))])
    assert Simulator(target, image, stdin=io.BytesIO(b"nnny")).run(100_000) == 3


FRAMES = """
#include <stdarg.h>
#define NOINLINE __attribute__((noinline))
NOINLINE void defaults(int *to) { for (int i = 0; i < 4; i++) ((volatile int *)to)[i] = i + 1; }
NOINLINE int late(const int *settings) {
    int own[4];
    if (!settings) defaults(own), settings = own;
    return settings[0] + settings[3];
}
NOINLINE int sized(int n) {
    int total = 0;
    for (int turn = 0; turn < 2; turn++) {
        int cells[n + turn];
        defaults(cells);
        total += cells[turn];
    }
    return total;
}
NOINLINE int unnamed(int count, ...) {
    va_list list;
    va_start(list, count);
    int total = 0;
    while (count--) total += va_arg(list, int);
    return total;
}
NOINLINE int large(int at) { int cells[1500]; defaults(cells + at); return cells[at + 2]; }
int *volatile none;
volatile int four = 4;
int main(void) { return late(none) + sized(four) + unnamed(6, 1, 2, 3, 4, 5, 6) + large(four); }
"""


@pytest.mark.parametrize("level", ["0", "2"])
@pytest.mark.parametrize("name", ["rv32im", "arm", "hexagon", "toy16"])
def test_an_interrupt_may_use_the_stack_at_every_step(name, level, tmp_path):
    target = load_target(name)
    builder = ProgramBuilder(target, Options(level=level))
    image = builder.build([str(write(tmp_path, "a.c", FRAMES))])
    machine = Simulator(target, image, engine="python")
    for _ in range(20_000):
        machine.write(machine.get(target.abi.stack) - 128, b"\xa5" * 128)
        try:
            assert machine.run(1) == 5 + 3 + 21 + 3
            return
        except Fault as stopped:
            assert "limit" in stopped.cause
    pytest.fail("the program does not end")
