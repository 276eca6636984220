"""Seldom-written IR runs as under lli, and a library function is never made to call itself."""

import pytest

from backend.frontend.llvm import read_module
from backend.frontend.llvm.own_library import calls_itself
from tests import commands
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT, call

CORNERS = ROOT / "tests/backend/frontend/sources/corners.ll"


@pytest.mark.parametrize(("target", "level"), [("rv64im", "-O2"), ("toy", "-O0"), ("toy16", "-O2")])
def test_output_is_as_under_lli(target, level, tmp_path):
    text = CORNERS.read_text()
    if target == "toy16":
        text = text.replace("i32 @printf", "i16 @printf").replace(
            "i32 (ptr, ...)", "i16 (ptr, ...)"
        )
    source = write(tmp_path, "corners.ll", text)
    # LLVM 19 itself lets two uses of a frozen `select` of undefined values differ.
    wanted = ["0"] * 3 + call("lli-19", CORNERS).split()[3:]
    assert succeed("run", "-t", target, level, "--verify", source).split() == wanted


@pytest.mark.parametrize("whole", ["i128", "<3 x i8>", "{ i8, i16, i64 }", "<5 x i3>", "i24"])
def test_va_arg_reads_what_was_passed(whole, tmp_path):
    text = f"""@data = global [16 x i8] c"\\81\\02 and some more", align 8
    define i32 @take(i32 %first, ...) noinline {{
      %list = alloca ptr
      call void @llvm.va_start.p0(ptr %list)
      %value = va_arg ptr %list, {whole}
      store {whole} %value, ptr @data
      %last = va_arg ptr %list, i32
      %head = load i16, ptr @data
      %wide = zext i16 %head to i32
      %sum = add i32 %wide, %last
      ret i32 %sum
    }}
    define i32 @f() {{
      %value = load {whole}, ptr @data
      store i8 0, ptr @data
      %r = tail call i32 (i32, ...) @take(i32 0, {whole} %value, i32 65536)
      ret i32 %r
    }}"""
    assert commands.call("toy", write(tmp_path, "f.ll", text), "f") == 0x10281


def test_own_block_routines_call_nothing(tmp_path):
    text = """@text = global [8 x i8] c"\\01\\02\\03\\04\\05\\06\\07\\08", align 8
    define internal void @move(ptr %to, ptr %from, i32 %n) noinline {
      call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %from, i32 %n, i1 false)
      ret void
    }
    define ptr @memmove(ptr %to, ptr %from, i32 %n) {
      call void @move(ptr %to, ptr %from, i32 %n)
      ret ptr %to
    }
    define i32 @f(i32 %to, i32 %from, i32 %n) {
      %a = getelementptr i8, ptr @text, i32 %to
      %b = getelementptr i8, ptr @text, i32 %from
      call void @llvm.memmove.p0.p0.i32(ptr %a, ptr %b, i32 %n, i1 false)
      %r = load i32, ptr @text
      ret i32 %r
    }"""
    source = write(tmp_path, "f.ll", text)
    for arguments, wanted in [
        ((1, 0, 3), 0x03020101),
        ((0, 1, 3), 0x04040302),
        ((0, 1, 0), 0x04030201),
    ]:
        assert commands.call("toy", source, "f", *arguments) == wanted


@pytest.mark.parametrize(
    ("name", "line"),
    [("floorf", "call float @llvm.floor.f32(float %x)"), ("__addsf3", "fadd float %x, 1.0")],
)
def test_a_routine_that_is_its_own_operation_is_refused(name, line, tmp_path):
    text = f"define float @{name}(float %x) {{\n%r = {line}\nret float %r\n}}"
    outcome = isaforge("compile", "-t", "toy", write(tmp_path, "f.ll", text))
    assert outcome.status == 1 and "f.ll:2" in outcome.err and "itself" in outcome.err


@pytest.mark.parametrize(
    ("name", "line", "wanted"),
    [
        ("puts", "call void @puts()", True),
        ("memset", "call void @llvm.memset.p0.i32(ptr null, i8 0, i32 9, i1 false)", True),
        ("fmodf", "%x = frem fast float 1.0, 2.0", True),
        ("floorf", "%x = call double @llvm.floor.f64(double 1.0)", False),
        ("walk", "call void @walk()", False),
    ],
)
def test_cycles_through_library_names_are_found_across_files(name, line, wanted):
    texts = [
        f"declare void @{callee}()\ndefine void @{caller}() {{\n{body}\nret void\n}}"
        for caller, callee, body in [(name, "work", "call void @work()"), ("work", name, line)]
    ]
    assert calls_itself([read_module(text, "t.ll", 32, False) for text in texts]) == wanted


def test_too_much_wide_arithmetic_is_refused_at_its_line(tmp_path):
    lines = "".join(f"%a{n + 1} = mul i4096 %a{n}, %b\n" for n in range(1200))
    text = f"define i4096 @f(i4096 %a0, i4096 %b) {{\n{lines}ret i4096 %a1200\n}}"
    outcome = isaforge("compile", "-t", "toy", "-O0", write(tmp_path, "f.ll", text))
    assert outcome.status == 1 and "f.ll:978" in outcome.err and "limit of 2000000" in outcome.err


def test_constructors_and_destructors_run_by_priority_across_files(tmp_path):
    def source(name, *hooks):
        lines = [
            f'__attribute__(({hook})) static void h{n}(void) {{ puts("{hook}"); }}\n'
            for n, hook in enumerate(hooks)
        ]
        return write(tmp_path, name, "#include <stdio.h>\n" + "".join(lines))

    files = [
        source("a.c", "constructor", "constructor(1000)", "destructor(300)", "destructor"),
        source("b.c", "constructor(101)", "destructor(101)", "destructor(2000)"),
        write(tmp_path, "main.c", "int main(void) { return 0; }"),
    ]
    call("gcc", *files, "-o", tmp_path / "native")
    assert succeed("run", "-t", "toy", *files) == call(str(tmp_path / "native"))


def test_a_wide_bit_precise_integer_is_a_variable_argument(tmp_path):
    text = """#include <stdarg.h>
    __attribute__((noinline)) int high(int n, ...) {
        va_list list;
        va_start(list, n);
        return va_arg(list, _BitInt(100)) >> 70;
    }
    int f(int x) { return high(0, (_BitInt(100))x << 72); }"""
    assert commands.call("rv64im", write(tmp_path, "f.c", text), "f", 9) == 36


OWN_VERSIONS = {
    "puts": [
        """#include <stdio.h>
        static void line(const char *text) { printf("%s\\n", text); }
        int puts(const char *text) { putchar('>'); line(text); return 0; }""",
        '#include <stdio.h>\nint main(void) { puts("text"); return 7; }',
    ],
    "floorf": [
        "#include <math.h>\nfloat floorf(float x) { return floor(x); }",
        "#include <math.h>\nvolatile float x = 7.5;\nint main(void) { return floorf(x); }",
    ],
    "memcpy": [
        """#include <string.h>
        void copy(char *restrict to, const char *restrict from, size_t size);
        void *memcpy(void *to, const void *from, size_t size) { copy(to, from, size); return to; }
        char from[9] = {[8] = 7}, to[9];
        volatile size_t size = 9;
        int main(void) { return ((char *)memcpy(to, from, size))[8]; }""",
        """void copy(char *restrict to, const char *restrict from, __SIZE_TYPE__ size) {
            while (size--) *to++ = *from++;
        }""",
    ],
}


@pytest.mark.parametrize("name", OWN_VERSIONS)
def test_clang_does_not_make_a_programs_own_function_call_itself(name, tmp_path):
    files = [write(tmp_path, f"{n}.c", text) for n, text in enumerate(OWN_VERSIONS[name])]
    outcome = isaforge("run", "-t", "toy", *files, "--max-steps", 100_000)
    assert (outcome.status, outcome.out) == (7, ">text\n" if name == "puts" else ""), outcome.err


def test_building_shows_the_assemblers_warnings(tmp_path):
    source = write(tmp_path, "main.c", 'asm(".warning \\"mind this\\"");\nint main(void) {}')
    outcome = isaforge("run", "-t", "toy", source)
    assert outcome.status == 0 and outcome.err.count("warning: mind this") == 1


def test_a_harmless_own_function_costs_no_built_ins(tmp_path):
    text = """#include <string.h>
    int putchar(int c) { return *(volatile int *)64 = c; }
    void copy(int *to, int *from) { memcpy(to, from, 4); }"""
    assert "memcpy" not in succeed("compile", "-t", "toy", write(tmp_path, "f.c", text))
