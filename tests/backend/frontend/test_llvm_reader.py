"""IR as people write it, the data of a module, and input that must be refused."""

import random
import re

import pytest

from backend import ir
from backend.frontend.llvm import read_function, read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir.interpret import Stopped
from backend.ir.verify import MalformedIR, verify
from backend.text.ir_writer import listing
from isa.source import InputError

BY_HAND = r"""; no layout; blocks in any order
%pair = type { i8,
               %inner }
%inner = type <{ i8, i32 }>
@"odd name; {" = internal global %pair { i8 1,
    %inner <{ i8 2, i32 40 }> }
@.text = private constant [3 x i8] c"\22;\00"
@field = global ptr getelementptr (%pair, ptr @"odd name; {", i32 0, i32 1, i32 1), align 4
@other = alias i32, ptr @field
@places = constant [1 x ptr] [ptr blockaddress(@jump, %there)]
declare i32 @llvm.umin.i32(i32, i32)

define i32 @one() { ret i32 1 } ; on one line
define signext i8 @narrow(i8 signext, ...) #0
{
  ret i8 %0
  }
define i32 @sum(i32 %n) {
entry:
  br label %"head"
done:   ; uses what is defined further down
  %p = load ptr, ptr @other
  %base = load i32, ptr %p, align 1
  %r=add nsw i32 %next,%base
  ret i32 %r
orphan:
  %self = add i32 %self, 1
  br label %head
head:
	%i = phi i32 [0, %entry], [%j, %head], [%self, %orphan], [%j, %head]
	%total = phi i32 [ 0, %entry ], [ %next, %head ], [ undef, %orphan ], [ %next, %head ]
  %j = add i32 %i, 1
  %m = tail call i32 @llvm.umin.i32(i32 %j, i32 3)
  %next = add i32 %total, %m
  %left = sub i32 %n, %j
  switch i32 %left, label %head [ i32 0, label %done
     i32 1, label %head ], !prof !1
}
define i32 @jump(<2 x i16> %v) {
  %slot = alloca { i32, <2 x i16> }
  %a = insertvalue { i32, <2 x i16> } zeroinitializer, <2 x i16> %v, 1
  store { i32, <2 x i16> } %a, ptr %slot
  %to = load ptr, ptr @places
  %x = call i8 (i8, ...) @narrow(i8 -1, double 1.5)
  indirectbr ptr %to, [label %never, label %there]
never:
  call void @llvm.trap()
  br label %there
there:
  %at = getelementptr inbounds i16, ptr %slot, i32 3
  %h = load volatile i16, ptr %at
  %w = zext i16 %h to i32
  ret i32 %w
}
define i32 @assembly(ptr %p) {
  %r = call i32 asm "$0, $1, ${2:x}, $3, $$", "=&r,=*m,0,ri,~{t0},~{memory}"(ptr %p, i32 4, i32 5)
  ret i32 %r
}
attributes #0 = { optsize }
!1 = !{!"branch_weights", i32 10, i32 1, i32 5}
"""


def functions(text, word=32):
    module = read_module(text, "t.ll", word, False)
    found = {body.name: read_function(module, body) for body in module.bodies}
    for function in found.values():
        verify(function)
    return found


def test_hand_written_ir_runs():
    machine = load_module(read_module(BY_HAND, "t.ll", 32, False), verify)
    assert machine.call("one") == [1]
    assert machine.call("sum", [5]) == [1 + 2 + 3 + 3 + 3 + 40]
    assert machine.call("jump", [7, 9]) == [9]


def test_facts_are_kept():
    found = functions(BY_HAND)
    assert found["narrow"].optimize_size
    assert found["sum"].blocks[1].weights == [15, 1]
    call = next(node.call for node in found["jump"].blocks[0].effects if node.call)
    assert call.signature.named == 1
    assert call.signature.parameters[0].sign_extend  # only the callee says so
    assembly = found["assembly"].blocks[0].effects[0].asm
    assert assembly.text == "$0, $1, ${0:x}, $2, $$"
    operands = [(o.constraint, o.input, o.result, o.early) for o in assembly.operands]
    assert operands == [("r", 1, 0, True), ("m", 0, -1, False), ("ri", 2, -1, False)]
    assert assembly.clobbers == ["t0"]


def test_data():
    text = """@a = common global [100 x i32] zeroinitializer
    @"x y" = private constant { i8, i16, float } { i8 1, i16 -2, float 1.0 }
    @x_y = private constant i32 sub (i32 ptrtoint (ptr @a to i32), i32 ptrtoint (ptr @f to i32))
    @w = extern_weak global i32
    @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
      { i32, ptr, ptr } { i32 9, ptr @f, ptr null }, { i32, ptr, ptr } { i32 1, ptr @g, ptr null }]
    module asm "nop"
    declare void @g()
    define weak ptr @f() { ret ptr @x_y }"""
    module = read_module(text, "t.ll", 32, True)
    a, first, second, *constructors = module.data
    assert (a.linkage, a.pieces) == ("common", [400])
    assert first.pieces == [bytes.fromhex("0100fffe3f800000")]
    assert first.name.startswith(".L") and first.name != second.name
    assert (second.pieces[0].symbol, second.pieces[0].minus) == ("a", "f")
    listed = [(data.section, data.pieces[0].symbol) for data in constructors]
    assert listed == [(".init_array.00001", "g"), (".init_array.00009", "f")]
    assert (module.weak_references, module.assembly) == (["w"], "nop\n")
    assert module.bodies[0].references() == [second.name]


def test_text_of_a_function_with_wide_pointers():
    text = """target datalayout = "e-p:64:64-p1:64:64-p5:32:32-i64:64-A5-G1-ni:7:8:9"
    define float @f(ptr addrspace(1) inreg %p, i32 %i) {
      %q = getelementptr { i32, float }, ptr addrspace(1) %p, i32 %i, i32 1
      %x = load float, ptr addrspace(1) %q
      %y = fneg float %x
      ret float %y
    }"""
    function = functions(text)["f"]
    assert function.signature.parameters[0].inreg
    text = "\n".join(line for line, _ in listing(function, 64)[3:])
    names = list(dict.fromkeys(re.findall(r"v\d+", text)))
    assert re.sub(r"v\d+", lambda name: f"v{names.index(name[0])}", text).split("\n") == [
        "  v0:64 = arg index 0",
        "  v1:32 = arg index 1",
        "  v2:64 = sext v1",
        "  v3:64 = shl v2, 3",
        "  v4:64 = add v0, v3",
        "  v5:64 = add v4, 4",
        "  v6:32 = load32 v5, align 4",
        "  v7:32 = xor v6, -2147483648",
        "  return v7",
    ]


@pytest.mark.parametrize(("order", "slots"), [("+a -a +b -b", 1), ("+a +b -a -b", 2), ("+a -a", 2)])
def test_slots_are_shared_only_when_lifetimes_are_disjoint(order, slots):
    marks = [
        f"call void @llvm.lifetime.{'start' if mark[0] == '+' else 'end'}.p0(ptr %{mark[1]})\n"
        for mark in order.split()
    ]
    text = f"define void @f() {{ %a = alloca i32\n%b = alloca i64\n{''.join(marks)}ret void }}"
    assert len(functions(text)["f"].slots) == slots


def body(lines):
    return f"define i32 @f(i32 %a, i1 %c) {{\n{lines}\n}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "t.ll: error: the file is empty"),
        ("int main() {}", "1:1: error: expected LLVM IR"),
        ('target datalayout = "e-p:64:64"', "64-bit pointers"),
        ('target datalayout = "E-p:32:32"', "big-endian"),
        ("@t = thread_local global i32 0", "1:6: error: threads"),
        ("@a = global i32 0\n@a = global i32 0", "2:1: error: '@a' is defined or declared twice"),
        ("@a = global [2 x i8] [i8 1]", "rest of the 2 members"),
        ("@a = global [5000000000 x i8] zeroinitializer", "do not fit"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "must lead to"),
        ("%t = type { %t }\n@a = global %t zeroinitializer", "nested deeper"),
        ("@a = global " + "[1 x " * 5000, "nested deeper"),
        ("@a = global x86_fp80 zeroinitializer", "'x86_fp80' is not supported"),
        ("@a = global i32 mul (i32 ptrtoint (ptr @a to i32), i32 3)", "a linker can only"),
        ("define void @f() {\nret void\ndefine void @g() {\nret void\n}", "1:1: error: this func"),
        (body("  ret i32 %aa"), "2:11: error: '%aa' is not defined; did you mean '%a'"),
        (body("  ret i32 %c"), "2:11: error: '%c' has type i1, but i32 is expected"),
        (body("ret i8 0"), "expected the type i32"),
        (body("%x = addd i32 %a, 1\nret i32 %x"), "did you mean 'add'"),
        (body("%x = add i32 %x, 1\nret i32 %x"), "can be reached without its definition"),
        (body("%a = add i32 1, 1\nret i32 %a"), "defined twice"),
        (body("%x = add i32 %a, 1"), "without a terminator"),
        (body("ret i32 0\nret i32 1"), "3:1: error: expected a label"),
        (body("e: br label %e"), "entry block"),
        (body("br label %out"), "expected a block"),
        (
            body("br i1 %c, label %t, label %e\nt: %x = add i32 %a, 1\nbr label %e\ne: ret i32 %x"),
            "5:12: error: '%x' can be reached without its definition on line 3",
        ),
        (
            body("br i1 %c, label %t, label %e\nt: br label %e\ne: %x = phi i32 [1, %t] ret i32 0"),
            "no value for the predecessor '%0'",
        ),
        (body("br label %e\ne: %x = phi i32 [1, %0], [2, %e]\nret i32 0"), "not a predecessor"),
        (body("%x = zext i32 %a to i8\nret i32 0"), "cannot make i8 from i32"),
        (body("%x = load [9999 x i8], ptr null\nret i32 0"), "limit of 4096 scalars"),
        (body("%x = call i32 @g()\nret i32 0"), "neither defined nor declared"),
        (body("%x = call i32 @llvm.made.up()\nret i32 0"), "'@llvm.made.up' is not supported"),
        (body("%x = call i32 @llvm.umin.i32(i32 %a, i1 %c)\nret i32 0"), "from (i32, i1)"),
        (body('call void asm "$1", "r"(i32 %a)\nret i32 0'), "names no operand"),
        (body("invoke void @f() to label %e unwind label %e\ne: ret i32 0"), "2:1: error: excep"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(text, message):
    with pytest.raises(InputError) as refusal:
        functions(text)
    assert message in str(refusal.value)


def test_every_bad_variable_is_reported():
    with pytest.raises(InputError) as refusal:
        functions("@a = global i32 x\n@b = global i32 1\n@c = global i32 y")
    assert [found.where.line for found in refusal.value.diagnostics] == [1, 3]


def mutate(rng, text):
    tokens = re.findall(r"\s+|[-\w.%@!#]+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        alike = [token for token in tokens if token[:1] == tokens[at][:1]]
        extreme = rng.choice(["0", "-1", "9" * 30, "i0", "i1", "void", "²", '"', "<", "undef"])
        tokens[at] = rng.choice(["", rng.choice(tokens), rng.choice(alike), extreme])
    return "".join(tokens[: rng.randrange(len(tokens))] if rng.random() < 0.05 else tokens)


def test_mutations_give_sound_ir_or_a_located_error():
    rng = random.Random(0)
    refused = 0
    for _ in range(1000):
        try:
            functions(mutate(rng, BY_HAND))
        except InputError as refusal:
            assert all(found.where.line for found in refusal.diagnostics) or "empty" in str(refusal)
            refused += 1
    assert 300 < refused < 990


def test_the_verifier_finds_broken_promises():
    def broken(damage):
        function = functions(BY_HAND)["sum"]
        damage(function, *function.blocks[1:])
        with pytest.raises(MalformedIR) as failure:
            verify(function)
        return str(failure.value)

    assert "an operand a predecessor" in broken(lambda f, head, _: head.phis[0].args.pop())
    assert "users" in broken(lambda f, head, _: head.phis[0].users.clear())
    assert "terminator" in broken(lambda f, _, done: done.effects.pop())
    assert "widths" in broken(lambda f, head, _: ir.set_operand(head.phis[0], 0, f.const(0, 8)))
    assert "dominate" in broken(
        lambda f, head, done: ir.set_operand(head.phis[0], 0, done.effects[1])
    )
    assert "later effect" in broken(
        lambda f, _, done: ir.set_operand(done.effects[0], 0, done.effects[1])
    )
    with pytest.raises(MalformedIR, match="no register has this width"):
        verify(functions(BY_HAND)["narrow"], [32])


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("%x = load i32, ptr null\nret i32 %x", "no memory"),
        ("unreachable", "unreachable"),
        ("br label %e\ne: br label %e", "still running"),
        ("%x = call i32 @f(i32 0, i1 0)\nret i32 %x", "nested deeper"),
    ],
)
def test_the_interpreter_stops(lines, reason):
    machine = load_module(read_module(body(lines), "t.ll", 32, False), max_steps=10_000)
    with pytest.raises(Stopped, match=reason):
        machine.call("f", [0, 0])
