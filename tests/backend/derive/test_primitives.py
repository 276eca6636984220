"""Machines on which a copy, a constant, a frame or a service is easily got wrong."""

import re

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT, tool

PLAIN = ROOT / "tests" / "targets" / "quirks" / "quirk16.yaml"
FRAMES = ROOT / "tests" / "targets" / "programs" / "frames.c"
HALVES = """
  lui: {form: Byte, op: 01, operands: {n: {unsigned: 8}}, does: rd = n << 8}
  ori: {form: Byte, op: 10, operands: {n: {unsigned: 8}}, does: "rd = rd | n; Z = rd == 0; B = 0"}
"""
DIVIDE = """instructions:
  div:
    form: Three
    op: 1001
    does: |
      if rb == 0: fault()
      else: rd = ra // rb
"""
SHORT_OFFSETS = """forms:
  Memory: {form: Short, operands: {n: {unsigned: 2, bits: 5}}, asm: "$name $rd, [$ra + $n]"}
"""
CHANGES = {
    "aligned-calls": """instructions:
  jmpr:  {form: One, op: 00000, does: pc = ra & ~7}
  callr: {form: One, op: 00001, does: "mem16[sp - 2] = next; sp = sp - 2; pc = ra & ~7"}""",
    "aligned-words": """instructions:
  ld: {form: Memory, op: 100, does: "rd = mem16[(ra + n) & ~1]"}
  st: {form: Memory, op: 110, does: "mem16[(ra + n) & ~1] = rd"}""",
    "carry-in-register": """abi: {arguments: r0..r2, results: r0..r2}
instructions:
  add:  {form: Three, op: 0000, does: "rd = ra + rb; r3 = zext(carry(ra, rb))"}
  addi: {form: Short, op: 000,  does: "rd = ra + n; r3 = zext(carry(ra, n))"}""",
    "constants-change-flags": f"""remove: li ldi
instructions:{HALVES}  sel: {{form: Three, op: 1001, does: rd = ra if B else rb}}""",
    "distinct-load": """instructions:
  ld: {form: Memory, op: 100, does: "rd = mem16[ra + n]", requires: rd is not ra}""",
    "excluded-operands": """instructions:
  ldi: {form: Byte, op: 00, does: rd = n, requires: n != -1}
  add: {form: Three, op: 0000, does: rd = ra + rb, requires: rb is not r0}
  st:  {form: Memory, op: 110, does: "mem16[ra + n] = rd", requires: rd is not r1}""",
    "moves-to-the-stack-pointer": """registers: {gpr: r0..r7, stack: sp}
abi: {preserved: r4..r7}
instructions:
  push:  {form: One, op: 00010, does: "mem16[sp - 2] = ra; sp = sp - 2"}
  pop:   {form: One, op: 00011, does: "ra = mem16[sp]; sp = sp + 2"}
  getsp: {form: One, op: 00100, does: ra = sp}
  setsp: {form: One, op: 00101, does: sp = ra}""",
    "narrow-jumps": """remove: bra
memory: {start: 0x100, size: 0x3f00, stack: 2K}
forms:
  Far: {operands: {to: {unsigned: 14}}, bits: 001111 op 000000 | 00 to}""",
    "product-in-frame-pointer": """instructions:
  mul: {form: Three, op: 1000, does: "rd = ra * rb; r6 = mulh(ra, rb)"}""",
    "short-offsets": SHORT_OFFSETS,
    "short-branches": """remove: jmp
operands:
  near: {signed: 6, align: 2, relative: 2, bits: 9}""",
    "skips": """remove: cmp beq bne blt bge blo bhs
instructions:
  skeq: {form: Two, op: 01000, does: "if rd == ra: skip()"}
  sklo: {form: Two, op: 01100, does: "if rd < ra: skip()"}""",
    "unnamed-link": """abi: {frame: r5, preserved: r4 r5}
instructions:
  call:  {form: Far,  op: 0001,  does: r6 = next; pc = to}
  callr: {form: One,  op: 00001, does: r6 = next; pc = ra}
  ret:   {form: Bare, op: 00000, does: pc = r6}""",
}


@pytest.fixture(autouse=True)
def _clang():
    tool("clang-19")


def machine(folder, changes):
    return write(folder, "cpu.yaml", f"format: 1\nextends: {PLAIN}\n{changes}\n")


def run(folder, changes, source, *options):
    program = write(folder, "test.c", source)
    return isaforge("run", "-t", machine(folder, changes), program, "--verify", *options)


@pytest.mark.parametrize("name", CHANGES)
def test_frames_and_calls(name, tmp_path):
    succeed("run", "-t", machine(tmp_path, CHANGES[name]), FRAMES, "--verify", "--max-steps", 10**7)


def test_a_comparison_is_made_again_after_a_constant_that_changes_the_flags(tmp_path):
    source = """
volatile unsigned first, second;
__attribute__((noinline)) void choose(unsigned a, unsigned b, unsigned c, unsigned d) {
    first = a < b ? c : d;
    second = a < b ? d : 0x4321;
}
int main(void) { choose(1, 2, 3, 4); return first + second; }"""
    assert run(tmp_path, CHANGES["constants-change-flags"], source).status == 7


def test_a_division_that_traps_is_used_but_not_ahead_of_its_guard(tmp_path):
    source = """
volatile unsigned a = 1000, b = 7, zero, rounds = 3;
int main(void) {
    unsigned x = a, y = zero, sum = a / b;
    for (unsigned n = rounds; n; n--) if (zero) sum += x / y + x / (y + n);
    return sum;
}"""
    assert run(tmp_path, DIVIDE, source).status == 142
    assert "div r" in succeed("compile", "-t", tmp_path / "cpu.yaml", tmp_path / "test.c")


def test_a_reserved_register_is_left_alone(tmp_path):
    changes = """abi: {reserved: r5, preserved: r4 r6}
instructions:
  mul: {form: Three, op: 1000, does: "rd = ra * rb; r5 = mulh(ra, rb)"}"""
    source = """
volatile unsigned a = 50000, product;
int main(void) {
    unsigned kept;
    __asm__ volatile("ldi r5, 77" ::: "memory");
    product = a * a;
    __asm__ volatile("mov %0, r5" : "=r"(kept) :: "memory");
    return kept;
}"""
    assert run(tmp_path, changes, source).status == 77


@pytest.mark.parametrize(
    "does",
    [
        "exit(0)",
        "exit(ra + 1)",
        "putchar(mem8[ra])",
        "putchar(ra >> 1)",
        "write(2, ra, r2)",
        "write(1, ra + 1, r2)",
        "putchar(ra); exit(9)",
    ],
)
def test_a_service_must_pass_on_what_it_is_given(does, tmp_path):
    changes = f'instructions:\n  odd: {{form: One, op: 00010, does: "{does}"}}'
    source = "#include <stdio.h>\nint main(void) { putchar('o'); putchar('k'); return 7; }"
    outcome = run(tmp_path, changes, source)
    assert (outcome.status, outcome.out) == (7, "ok")


def test_a_load_from_a_fixed_page_is_no_general_load(tmp_path):
    changes = 'instructions:\n  ldz: {form: Byte, op: 01, does: "rd = sext(mem8[n])"}'
    source = "volatile signed char cell = -5;\nint main(void) { return cell + 6; }"
    assert run(tmp_path, changes, source).status == 1


def test_an_instruction_that_also_loads_is_no_addition(tmp_path):
    changes = 'instructions:\n  tst: {form: One, op: 00010, does: "Z = mem16[ra] == 0; ra += 2"}'
    source = "volatile unsigned x = 0xfff0;\nint main(void) { x += 2; return x & 15; }"
    assert run(tmp_path, "remove: addi\n" + changes, source).status == 2


def test_a_byte_load_that_keeps_the_rest_reads_one_byte(tmp_path):
    changes = 'instructions:\n  ldb: {form: Memory, op: 101, does: "rd[7:0] = mem8[ra + n]"}'
    source = write(tmp_path, "f.c", "int f(volatile unsigned char *p) { return p[1]; }")
    assembly = succeed("compile", "-t", machine(tmp_path, changes), source)
    assert "ldb " in assembly and "ld " not in assembly
    succeed("run", "-t", tmp_path / "cpu.yaml", FRAMES, "--verify")


def test_an_inconsistent_abi_is_refused(tmp_path):
    outcome = run(tmp_path, "abi: {arguments: r0..r2, results: r0..r2, frame: r3}", "int main;")
    assert outcome.status != 0 and "`frame`, which must also be `preserved`" in outcome.err


@pytest.mark.parametrize(
    ("changes", "lack"),
    [
        ("remove: li ldi addi shli shri sari", "put the constant"),
        ("registers: {gpr: r0..r7, stack: sp}\nabi: {preserved: r4..r7}", "to sp"),
        (
            """registers: {special: lr}
instructions:
  call:  {form: Far,  op: 0001,  does: lr = next; pc = to}
  callr: {form: One,  op: 00001, does: lr = next; pc = ra}
  ret:   {form: Bare, op: 00000, does: pc = lr}""",
            "save the return address in lr",
        ),
    ],
    ids=["constants", "stack", "link"],
)
def test_the_verdict_names_the_goal(changes, lack, tmp_path):
    report = isaforge("check", "-t", machine(tmp_path, changes)).out
    verdict = " ".join(report.partition("\nC ")[2].split())
    assert lack in verdict and not re.search("branch|div|select", verdict)
