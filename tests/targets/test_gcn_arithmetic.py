"""Arithmetic on GCN: against this computer, the IR's interpreter and llc."""

import random

import pytest

from tests.targets import gcn_arithmetic as arithmetic
from tests.targets import gcn_functions as functions
from tests.targets import gcn_mixed as mixed
from tests.targets.test_gcn import compiled, compiler

FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
SCALING = f'{FLUSHING} "amdgpu-ieee"="false"'


def test_what_is_done_in_line_gives_this_computers_results(tmp_path):
    rng = random.Random(0)
    assert not arithmetic.wrong_values(compiler(), tmp_path, rng, 21)


def test_mixed_functions_are_right_and_no_longer_than_llcs():
    rng = random.Random(0)
    text = mixed.module(rng, 40)
    assembly = compiled(text)
    assert not mixed.wrong_values(compiler(), text, assembly, rng, 2)
    ours, theirs = map(functions.instructions, (assembly, functions.llc(text)))
    assert len(ours) == len(theirs) == 40
    assert sum(map(len, ours.values())) <= sum(map(len, theirs.values()))


def clamped(name):
    low = f"%low = call float @llvm.maxnum.f32(float {name}, float 0.0)"
    return f"{low}; %r = call float @llvm.minnum.f32(float %low, float 1.0)"


@pytest.mark.parametrize(
    ("body", "attributes", "wanted"),
    [
        (f"%s = fadd float %a, %b; {clamped('%s')}", "", "v_add_f32_e64 v0, v0, v1 clamp"),
        (clamped("%a"), "", "v_max_f32_e64 v0, v0, v0 clamp"),
        ("%p = fmul float %a, %b; %r = fneg float %p", "", "v_mul_f32_e64 v0, v0, -v1"),
        ("%r = fdiv float %a, -0.125", "", "v_mul_f32_e32 v0, 0xc1000000, v0"),
        ("%r = call float @llvm.canonicalize.f32(float %a)", "", "v_mul_f32_e32 v0, 1.0, v0"),
        (
            "%s = fadd float %a, %b; %r = call float @llvm.minnum.f32(float %s, float %b)",
            "",
            "v_add_f32_e32 v0, v0, v1; v_mul_f32_e32 v1, 1.0, v1; v_min_f32_e32 v0, v0, v1",
        ),
        ("%p = fmul float %a, %b; %r = fadd float %p, 10.0", FLUSHING, "v_madak_f32"),
        ("%p = fmul float %a, 10.0; %r = fadd float %p, %b", FLUSHING, "v_madmk_f32"),
        ("%p = fmul float %a, %b; %r = fadd float %p, 10.0", "", "v_mul_f32; v_add_f32"),
        (
            "%s = fadd float %a, %b; %r = fmul nsz float %s, 2.0",
            SCALING,
            "v_add_f32_e64 v0, v0, v1 mul:2",
        ),
        ("%s = fadd float %a, %b; %r = fmul float %s, 2.0", SCALING, "v_add_f32_e32; v_mul_f32"),
        ("%s = fadd float %a, %b; %r = fmul nsz float %s, 2.0", FLUSHING, "v_add_f32_e32; v_mul"),
    ],
)
def test_floats(body, attributes, wanted):
    lines = body.replace("; ", "\n")
    text = f"define float @f0(float %a, float %b) {attributes} {{\n{lines}\nret float %r\n}}\n"
    found = functions.instructions(compiled(text))["f0"][:-1]
    assert len(found) == len(wanted.split("; ")), found
    assert all(map(str.startswith, [" ".join(x.split()) for x in found], wanted.split("; "))), found


def test_each_float_comparison_and_saturating_sum_is_as_short_as_llcs():
    bodies = [
        ("float", f"%c = fcmp {order} float %a, %b\n%r = zext i1 %c to i32")
        for order in functions.FLOAT_ORDERS
    ] + [
        ("i32", f"%r = call i32 @llvm.{name}.sat.i32(i32 %a, i32 {b})")
        for name in ("sadd", "ssub", "uadd", "usub")
        for b in ("%b", 5)
    ]
    text = "".join(
        f"define i32 @f{n}({kind} %a, {kind} %b) {{\n{body}\nret i32 %r\n}}\n"
        for n, (kind, body) in enumerate(bodies)
    )
    ours, theirs = map(functions.instructions, (compiled(text), functions.llc(text)))
    assert [code for name, code in ours.items() if len(code) > len(theirs[name])] == []
