"""`musttail`, `naked`, `returns_twice` and breakpoints mean what LangRef says."""

from pathlib import Path

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT, call, tool

HERE = Path(__file__).parent
PING_PONG = """
typedef struct { int a[%d]; } box;
#define ARGUMENTS int n, int b, long long c, box d, int e, int f, int g, int h, int i, short j
typedef long long (*player)(ARGUMENTS);
long long ping(ARGUMENTS);
player volatile next = ping;
__attribute__((noinline)) long long pong(ARGUMENTS) {
    __attribute__((musttail)) return next(n, i, c + 1, d, b, e, f, g, h, j);
}
__attribute__((noinline)) long long ping(ARGUMENTS) {
    if (!n) return c + d.a[1] + b + 2 * e + 3 * f + 4 * g + 5 * h + 6 * i + j;
    __attribute__((musttail)) return pong(n - 1, b, c, d, e, f, g, h, i, j + 1);
}
int main(void) { return ping(1001, 1, 0, (box){{0, 9}}, 2, 3, 4, 5, 6, 0) %% 251; }
"""


@pytest.fixture(autouse=True)
def clang():
    tool("clang-19")


def small(tmp_path, name):
    memory = "memory: {start: 0x10000, size: 16K, stack: 4K}"
    return write(tmp_path, "small.yaml", f"format: 1\nextends: {name}\n{memory}\n")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("target", "size"), [("arm", 20), ("rv32im", 2), ("hexagon", 5)])
def test_musttail_never_grows_the_stack(target, size, level, tmp_path):
    source = write(tmp_path, "a.c", PING_PONG % size)
    values = [1, 2, 3, 4, 5, 6]
    values = values[-1001 % 6 :] + values[: -1001 % 6]
    expected = (2 * 1001 + 9 + sum(n * value for n, value in enumerate(values, 1))) % 251
    outcome = isaforge("run", "-t", small(tmp_path, target), source, level, "--verify")
    assert outcome.status == expected, outcome.err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "%r = musttail call i32 @f(i32 %x)\n%s = add i32 %r, 1\nret i32 %s",
            "followed by a 'ret'",
        ),
        ("%r = musttail call i32 (...) @g(i32 %x)\nret i32 %r", "variadic"),
        ("%r = musttail call i32 @g([9 x i32] poison)\nret i32 %r", "the same signature"),
    ],
)
def test_a_musttail_that_would_be_a_call_is_refused(body, message, tmp_path):
    text = f"define i32 @f(i32 %x) {{\n{body}\n}}\ndeclare i32 @g(...)\n"
    outcome = isaforge("compile", "-t", "rv32im", write(tmp_path, "a.ll", text))
    assert outcome.status == 1 and message in outcome.err


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_naked_function_is_its_assembly(level, tmp_path):
    text = """__attribute__((naked)) int f(int a, ...) {
        __asm__("addi s1, a0, %0\\n ret" :: "i"(4) : "s1", "ra");
    }"""
    lines = succeed("compile", "-t", "rv32im", write(tmp_path, "a.c", text), level).splitlines()
    code = [line.strip() for line in lines if line.startswith("\t") and line[1] != "."]
    assert code == ["addi s1, a0, 4", "ret"]


def test_a_naked_function_cannot_have_a_frame(tmp_path):
    text = "define void @f() naked {\n%a = alloca i32\nstore volatile i32 1, ptr %a\nunreachable\n}"
    assert (
        "needs a stack frame" in isaforge("compile", "-t", "toy", write(tmp_path, "a.ll", text)).err
    )


def test_code_goes_on_after_a_breakpoint(tmp_path):
    text = "int resume(int); int f(int x) { __builtin_debugtrap(); return resume(x) + 1; }"
    assembly = succeed("compile", "-t", "rv32im", write(tmp_path, "a.c", text))
    assert assembly.index("ebreak") < assembly.index("resume")


@pytest.mark.parametrize(
    "target", ["hexagon", "toy16", ROOT / "tests/targets/machines/no_offsets.yaml"], ids=range(3)
)
def test_setjmp_follows_the_abi(target, tmp_path):
    call("gcc", HERE / "jumps.c", "-o", tmp_path / "native")
    assert succeed("run", "-t", target, HERE / "jumps.c", "--verify") == call(tmp_path / "native")


@pytest.mark.parametrize("start", [0x7FFF0000, 0x80000000, 0x12_3456_0000])
def test_a_64_bit_program_runs_where_its_memory_is(start, tmp_path):
    target = write(
        tmp_path, "high.yaml", f"format: 1\nextends: rv64im\nmemory: {{start: {start}, size: 1M}}"
    )
    text = "volatile int table[] = {40, 2}; int main(void) { return table[0] + table[1]; }"
    assert isaforge("run", "-t", target, write(tmp_path, "a.c", text)).status == 42
