"""Each word of LLVM's is honoured, known to be safe to ignore, or refused by name."""

import random
import tracemalloc

import pytest

from backend.frontend.llvm import read_module
from backend.frontend.llvm.tokens import unescape
from isa.source import InputError
from tests.backend.frontend.test_llvm_reader import functions
from tests.oracles import call


def marked(before="", parameter="", after="", rest=""):
    return f"define {before} void @f(ptr {parameter} %p) {after} {{\nret void\n}}\n{rest}\n"


def calling(line, rest=""):
    return f"declare void @g()\ndefine void @f(ptr %p) {{\n{line}\nret void\n}}\n{rest}\n"


def flag(name, value):
    return f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !"{name}", i32 {value}}}\n'


REFUSED = {
    "'preserve_allcc'": marked(before="preserve_allcc"),
    "'cc 10'": marked(before="cc 10"),
    "'ghccc'": calling("call ghccc void @g()"),
    "'nest'": marked(parameter="nest"),
    "'inalloca'": marked(parameter="inalloca(i32)"),
    "'sspstrong'": marked(after="#0", rest="attributes #0 = { nounwind sspstrong }"),
    "'alignstack'": marked(after="alignstack(16)"),
    "interrupt handlers": marked(after='"interrupt"="machine"'),
    '"made-up"': marked(after='"made-up"="1"'),
    '"long-call"': calling("call void @g() #0", 'attributes #0 = { "long-call" }'),
    "no floats here": calling(
        "call void @h()", 'declare void @h() "dontcall-error"="no floats here"'
    ),
    "'prefix'": marked(after="prefix i32 1"),
    "'gc'": marked(after='gc "shadow-stack"'),
    '"deopt"': calling('call void @g() [ "deopt"(i32 1) ]'),
    "'!kcfi_type'": marked(after="!kcfi_type !0", rest="!0 = !{i32 1}"),
    "'partition'": '@a = global i32 0, partition "other"',
    "'largest'": "$a = comdat largest\n@a = global i32 0, comdat",
    "'cf-protection-branch'": flag("cf-protection-branch", 1),
    "'!llvm.linker.options'": '!llvm.linker.options = !{!0}\n!0 = !{!"lib", !"m"}',
    "'addrspace(256)'": calling("%x = load i8, ptr addrspace(256) null"),
    "'addrspace(7)'": 'target datalayout = "e-p:32:32-ni:7"\n@a = addrspace(7) global i8 0',
    "'addrspace(3)'": 'target datalayout = "e-p:32:32-p3:16:16"\n@a = addrspace(3) global i8 0',
    "'addrspace(1)'": marked(after="addrspace(1)"),
    "'@llvm.set.rounding'": calling(
        "call void @llvm.set.rounding(i32 0)", "declare void @llvm.set.rounding(i32)"
    ),
    "'%struct.__va_list'": "%struct.__va_list = type { ptr, ptr, i32 }\n"
    "define void @f(ptr %p, ...) {\ncall void @llvm.va_start.p0(ptr %p)\nret void\n}",
}
ACCEPTED = [
    marked("internal fastcc", "noundef nonnull dereferenceable(4)", "nounwind memory(none) cold"),
    marked(after='"frame-pointer"="all" "no-builtin-memcpy" "sign-return-address"="none"'),
    calling("%x = load i8, ptr %p, !nontemporal !0, !some.tool !0", "!0 = !{i32 1}"),
    calling('call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 8) ]'),
    "$a = comdat any\n@a = linkonce_odr hidden unnamed_addr global i32 0, comdat",
    flag("cf-protection-branch", 0),
    flag("wchar_size", 4) + "!llvm.linker.options = !{}",
]


@pytest.mark.parametrize("name", REFUSED)
def test_valid_ir_that_is_not_honoured_is_refused_by_name(name):
    call("llvm-as-19", "-o", "/dev/null", stdin=REFUSED[name])
    with pytest.raises(InputError) as refusal:
        functions(REFUSED[name])
    (found,) = refusal.value.diagnostics
    assert name in found.message and found.where.line


@pytest.mark.parametrize("text", ACCEPTED)
def test_hints_are_accepted(text):
    call("llvm-as-19", "-o", "/dev/null", stdin=text)
    assert list(functions(text)) == ["f"] * ("@f" in text)


def test_escapes_mean_what_they_mean_to_llvm():
    rng = random.Random(0)
    texts = ["".join(rng.choices("\\\\\\5Cc0xnuNé", k=rng.randrange(9))) for _ in range(300)]
    listed = "".join(f'!{n} = !{{i32 {n}, !"{text}"}}\n' for n, text in enumerate(texts))
    listed += "!all = !{" + ", ".join(f"!{n}" for n in range(len(texts))) + "}"
    printed = call("opt-19", "-S", stdin=listed).split('!"')[1:]
    for text, line in zip(texts, printed, strict=True):
        first, *escaped = line.split('"')[0].replace("\\\\", "\\5C").split("\\")
        wanted = first.encode() + b"".join(bytes.fromhex(e[:2]) + e[2:].encode() for e in escaped)
        assert unescape(f'c"{text}"') == wanted, text


def test_a_long_string_takes_little_more_memory_than_its_text():
    data = random.Random(0).randbytes(200_000)
    escaped = "\\" + data.hex("\\")
    text = f'@a = constant [{len(data)} x i8] c"{escaped}"'
    tracemalloc.start()
    module = read_module(text, "t.ll", 32, False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert module.data[0].pieces == [data] and peak < 10 * len(text)


def test_a_chain_of_aliases_leads_to_its_variable():
    text = "".join(
        f"@a{n} = alias i8, getelementptr (i8, ptr @a{n + 1}, i32 1)\n" for n in (1, 3, 0, 2)
    )
    module = read_module(text + "@a4 = global [9 x i8] zeroinitializer", "t.ll", 32, False)
    assert [(a.symbol, a.offset) for a in module.aliases] == [("a4", n) for n in (3, 1, 4, 2)]


def test_values_that_need_no_operation_count_towards_the_limit():
    lines = "".join(f"%v{n} = freeze <4096 x i8> %a\n" for n in range(500))
    with pytest.raises(InputError, match="limit of 2000000"):
        functions(f"define void @f(<4096 x i8> %a) {{\n{lines}ret void\n}}")
