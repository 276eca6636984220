"""Folding through tuples, sums and modifiers: what is folded, what is left, and what it means."""

import random

import pytest

from backend.codegen.fold import fold
from backend.driver.compiler import Compiler
from backend.mir.verify import problems
from backend.text.mir_reader import read_machine_ir
from backend.tools.pages.explain import record
from isa.description.targets import load_target
from tests.backend.codegen.test_fold import compiler_for, execute, run_fold

HALVES = "COPY %p:vpair, v[0:1]; PART %l:vgpr, %p, 0; PART %h:vgpr, %p, 1"


def folded(target, text):
    return [" ".join(line.split()) for line in run_fold(target, *text.split("; "))[0]]


def displaced(low, high):
    return (
        f"{HALVES}; v_add_co_u32_e32 %a, vcc, {low}, %l; "
        f"v_addc_co_u32_e32 %b, vcc, {high}, %h, vcc; GATHER %q, %a, %b"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "s_mov_b64 %w, -2; PART %h:sgpr, %w, 1; v_add_u32_e32 v0, %h, v0",
            "v_add_u32_e32 v0, -1, v0",
        ),
        (
            "v_mov_b32 %l, -3; v_mov_b32 %h, -1; GATHER %w, %l, %h; v_cmp_lt_i64 vcc, v[0:1], %w",
            "v_cmp_gt_i64_e32 vcc, -3, v[0:1]",
        ),
        (
            "v_not_b32 %l, v1; v_not_b32 %h, v2; GATHER %w:vpair, %l, %h; PART %x:vgpr, %w, 1; "
            "v_add_u32_e32 v0, %x, v0",
            "v_not_b32_e32 %h, v2; v_add_u32_e32 v0, %h, v0",
        ),
        (
            f"{HALVES}; GATHER %w, %l, %h; v_lshlrev_b64 v[0:1], 1, %w",
            "COPY %p:vpair, v[0:1]; v_lshlrev_b64 v[0:1], 1, %p",
        ),
        (
            "v_and_b32 %a, 0x7fffffff, v1; v_xor_b32 %n, 0x80000000, %a; v_add_f32 v0, v0, %n",
            "v_add_f32_e64 v0, v0, -|v1|",
        ),
        ("v_xor_b32 %n, 0x80000000, v1; v_mul_f32 v0, -%n, |%n|", "v_mul_f32_e64 v0, v1, |v1|"),
        ("v_floor_f32 %s, v1; v_max_f32 v0, %s, %s clamp", "v_floor_f32_e64 v0, v1 clamp"),
        (
            "v_add_f32 %s, v0, v1; v_max_f32 %t, %s, %s mul:4; v_max_f32 v0, %t, %t clamp",
            "v_add_f32_e64 v0, v0, v1 clamp mul:4",
        ),
        (
            f"{displaced(-24, -1)}; global_load_dword v0, %q, off offset:4",
            "COPY %p:vpair, v[0:1]; global_load_dword v0, %p, off offset:-20",
        ),
        (
            "v_mov_b32 %h, s7; v_add_co_u32 %a, %c, s6, v0; v_addc_co_u32 %b, %d, 0, %h, %c; "
            "GATHER %q, %a, %b; global_load_dword v0, %q, off glc",
            "global_load_dword v0, v0, s[6:7] glc",
        ),
    ],
)
def test_what_is_folded(before, after):
    assert folded("gcn", before) == after.split("; ")


@pytest.mark.parametrize(
    "text",
    [
        # The pair is 2**32 - 3, which is no inline constant.
        "v_mov_b32 %l, -3; v_mov_b32 %h, 0; GATHER %w, %l, %h; v_lshlrev_b64 v[0:1], v0, %w",
        "v_xor_b32 %n, 0x40000000, v1; v_add_f32 v0, v0, %n",
        "v_xor_b32 %n, 0x80000000, v1; v_add_f32 v0, v0, %n; v_add_u32 v1, v2, %n",
        "v_xor_b32 %n, 0x80000000, v1; v_not_b32 v1, v2; v_add_f32 v0, v0, %n",
        "v_xor_b32 %n, 0x80000000, v1; v_add_f32 v0, 0x41200000, %n",
        "v_add_u32 %s, v0, v1; v_max_f32 v0, %s, %s clamp",
        "v_add_f32 %s, v0, v1; v_max_f32 v0, -%s, -%s clamp",
        "v_add_f32 %s, v0, v1 clamp; v_max_f32 v0, %s, %s mul:2",
        "v_add_f32 %s, v0, v1; v_max_f32 v0, %s, %s clamp; v_not_b32 v1, %s",
        f"{displaced(-24, 0)}; global_load_dword v0, %q, off",
        f"{displaced(4096, 0)}; global_load_dword v0, %q, off",
        f"{displaced(8, 0)}; global_store_dwordx2 %q, %q, off",
    ],
)
def test_a_fold_that_fails_changes_nothing(text):
    context = compiler_for("gcn").context
    (function,) = read_machine_ir("f:\n" + text.replace("; ", "\n"), "f.mir", context)
    before = [(instr.desc, instr.ops.copy()) for instr in function.blocks[0].instrs]
    fold(function, context)
    assert [(instr.desc, instr.ops) for instr in function.blocks[0].instrs] == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("COPY %p, a0; addi %q, %p, 16; lw a0, 4(%q)", "COPY %p, a0; lw a0, 20(%p)"),
        ("COPY %p, a0; addi %q, %p, 2047; lw a0, 4(%q)", None),
        ("addi %q, a1, 16; addi a1, a1, 4; lw a0, 4(%q)", None),
        (
            ".slot 0, local, 64, 4; ADDRESS %p, %stack.0+8; addi %q, %p, 16; sw a1, 4(%q)",
            "sw a1, %stack.0+28(sp)",
        ),
    ],
)
def test_offsets_and_frame_indices(before, after):
    found = [line for line in folded("rv32im", before) if not line.startswith(".")]
    assert found == (after or before).split("; ")


def random_text(rng):
    """Words, pairs and sums of them, each made from the last few."""
    words = ["%w0", "%w1", "%w2"]
    pairs = ["%p0"]
    lines = [
        "COPY %w0:vgpr, v0",
        "v_not_b32 %w1, v1",
        "v_mov_b32 %w2, s6",
        "COPY %p0:vpair, v[2:3]",
    ]

    def word():
        return rng.choice(words[-3:] + words[:1])

    def new(names):
        names.append(f"{names[0][:2]}{len(names)}")
        return names[-1]

    for n in range(rng.randint(3, 9)):
        a, b, pair, roll = word(), word(), rng.choice(pairs[-2:]), rng.randrange(10)
        number = rng.choice([0, 0, -1, 8, -24, 4095, 0x3FF00000])
        if roll == 0:
            lines.append(f"v_mov_b32 {new(words)}, {number}")
        elif roll == 1:
            lines.append(f"GATHER {new(pairs)}:vpair, {a}, {b}")
        elif roll == 2:
            lines.append(f"PART {new(words)}:vgpr, {pair}, {rng.randrange(2)}")
        elif roll == 3:
            mask = rng.choice(["xor 0x80000000", "and 0x7fffffff", "or 0x80000000", "xor 1"])
            lines.append(f"v_{mask.split()[0]}_b32 {new(words)}, {mask.split()[1]}, {a}")
            lines.append(f"v_sub_f32 {new(words)}, {rng.choice(['', '-'])}{words[-2]}, |{b}|")
        elif roll == 4:
            lines.append(f"v_mul_f32 {new(words)}, {a}, {b} {rng.choice(['', 'clamp', 'div:2'])}")
        elif roll == 5:
            lines.append(f"v_max_f32 {new(words)}, {a}, {a} {rng.choice(['clamp', 'mul:2'])}")
        elif roll == 6:
            lines.append(f"v_lshrrev_b64 {new(pairs)}, {a}, {pair}")
        elif roll == 7:
            lines += [f"s_not_b64 %u{n}, s[6:7]", f"COPY {new(pairs)}:vpair, %u{n}"]
        else:
            low, high = rng.choice([number, a]), rng.choice([0, 0, -1, b])
            order = rng.choice(["01", "01", "01", "10"])
            lines += [
                f"PART %l{n}:vgpr, {pair}, {order[0]}",
                f"PART %h{n}:vgpr, {pair}, {order[1]}",
                f"v_add_co_u32_e32 %a{n}, vcc, {low}, %l{n}",
                *["v_cmp_lt_u32_e32 vcc, v0, v1"] * (rng.random() < 0.1),
                f"v_addc_co_u32_e32 %b{n}, vcc, {high}, %h{n}, vcc",
                f"GATHER %q{n}:vpair, %a{n}, %b{n}",
                f"global_load_dword {new(words)}, %q{n}, off offset:{rng.choice([0, 4, -4096])}",
            ]
    lines += [f"COPY v0, {words[-1]}", f"COPY v1, {word()}", f"COPY v[2:3], {pairs[-1]}"]
    return "\n".join(["f:", *lines])


def test_random_functions_keep_their_meaning():
    context, rng, removed = compiler_for("gcn").context, random.Random(0), 0
    for _ in range(250):
        text = random_text(rng)
        (function,) = read_machine_ir(text, "f.mir", context)
        removed += len(function.blocks[0].instrs)
        wanted = [execute(function, context.target, seed) for seed in (1, 2, 3)]
        fold(function, context)
        assert not problems(function, context.target), text
        assert [execute(function, context.target, seed) for seed in (1, 2, 3)] == wanted, text
        removed -= len(function.blocks[0].instrs)
    assert removed > 500


@pytest.mark.parametrize(
    "body", ["v_not_b32 %x, v0; v_mov_b32 v0, %x", "v_mov_b32 %z, 0; v_or_b32 v0, v0, %z"]
)
def test_no_register_is_moved_to_itself(body, tmp_path):
    path = tmp_path / "f.mir"
    path.write_text("\n".join(["f:", *body.split("; "), "s_setpc_b64 s[30:31] uses(v0)"]))
    assert "v_mov" not in compiler_for("gcn").compile(str(path))


def test_explain_has_each_attempt_and_the_rule_that_refused_it(tmp_path):
    path = tmp_path / "f.mir"
    path.write_text("f:\nv_mov_b32 %c, s4\nv_sub_u32_e64 v0, s5, %c\ns_setpc_b64 s[30:31] uses(v0)")
    (story,) = record(Compiler(load_target("gcn")), str(path), [])
    (column,) = [column for column in story.columns if column["name"] == "fold"]
    attempts = [attempt["name"] for attempt in column["attempts"]]
    wanted = "refused v_sub_u32_e64 v0, s5, s4: the limit 'bus' is 1, and is used by s5 and s4"
    assert attempts[0] == wanted and any(one.startswith("undone") for one in attempts)
