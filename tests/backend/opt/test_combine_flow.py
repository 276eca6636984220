"""The combiner on whole functions: branches, phis, addresses, loads and demanded bits."""

import pytest

from backend import ir
from backend.frontend.llvm import read_function, read_module
from backend.ir.interpret import Interpreter
from backend.ir.known_bits import KnownBits
from backend.ir.walk import live_nodes
from backend.opt.combine import combine
from backend.opt.lower import lower
from isa.expr import ops
from tests.backend.opt.combine_cases import check_lowered, names, show, target

DATA = '@g = global [8 x i8] c"\\81\\92\\a3\\b4\\05\\16\\27\\38", align 8\n'


def read(body, parameters="i32 %a, i32 %b", big_endian=False):
    text = f"{DATA}define i32 @f({parameters}) {{\nentry:\n{body.replace(';', chr(10))}\n}}"
    module = read_module(text, "case.ll", 32, big_endian)
    return read_function(module, module.bodies[0]), module.data


def compiled(body, big_endian=False, inputs=((0, 0), (3, 1), (5, 0xFFFFFF80))):
    """After both runs; it must still give the values that it gave."""
    function, data = read(body, big_endian=big_endian)

    def outcomes():
        machine = Interpreter([function], data, 32, big_endian)
        return [machine.call("f", each) for each in inputs], machine.read(machine.address("g"), 8)

    expected, context = outcomes(), target(big_endian=big_endian)
    combine(function, context, False)
    lower(function, context)
    combine(function, context, True)
    check_lowered(function, context.costs)
    assert outcomes() == expected
    return function


def loads(function):
    return [node for node in live_nodes(function) if node.op in (ops.LOAD, ir.SLOAD)]


def test_a_decided_branch_takes_its_phi_and_the_next_branch_with_it():
    function = compiled(
        """%m = and i32 %a, 7; %c = icmp ult i32 %m, 8; br i1 %c, label %join, label %other
        other:; store i32 %b, ptr @g; br label %join
        join:; %p = phi i32 [1, %entry], [%b, %other]; %d = icmp eq i32 %p, 1
        br i1 %d, label %yes, label %no
        yes:; ret i32 %a
        no:; ret i32 9"""
    )
    assert not names(function)
    assert all(len(block.succs) < 2 and not block.phis for block in function.blocks)


LOOP = """br label %loop
    loop:; %i = phi i32 [0, %entry], [%j, %loop]; %x = phi i32 [{start}, %entry], [%y, %loop]
    {step}; %j = add i32 %i, 1; %c = icmp ult i32 %j, %a; br i1 %c, label %loop, label %done
    done:; {end}"""


def test_a_dead_cycle_of_phis_is_removed():
    function = compiled(LOOP.format(start="%b", step="%y = mul i32 %x, %x", end="ret i32 %j"))
    assert names(function) == ["add", "ult"]


def test_known_bits_go_round_a_loop():
    step = "%s = lshr i32 %x, 1; %y = xor i32 %s, 40961"
    end = "%r = and i32 %y, 65535; ret i32 %r"
    assert "and" not in names(compiled(LOOP.format(start="65535", step=step, end=end)))
    function, _ = read(LOOP.format(start="16", step="%y = add i32 %x, 8", end="ret i32 %y"))
    counter, stepped = function.blocks[1].phis
    known = KnownBits(function)
    assert (known.zeros(stepped), known.zeros(counter), known.sign_bits(counter)) == (7, 0, 1)


def test_a_mask_that_only_a_narrow_store_sees_is_dropped_through_a_phi():
    step = "%s = add i32 %x, %i; %y = and i32 %s, 255"
    end = "%t = trunc i32 %y to i8; store i8 %t, ptr @g; ret i32 0"
    assert "and" not in names(compiled(LOOP.format(start="%b", step=step, end=end)))


def test_dropping_a_mask_drops_the_flags_that_rested_on_it():
    function, _ = read("%m = and i32 %a, 255; %s = shl nuw i32 %m, 24; ret i32 %s")
    combine(function, target(), False)
    (shift,) = function.blocks[0].effects[-1].args
    assert shift.args[0] is function.args[0] and not shift.flags


def test_a_product_keeps_its_flags_as_a_shift():
    function, _ = read("%s = mul nuw nsw i32 %a, 4; ret i32 %s")
    combine(function, target(), False)
    (shift,) = function.blocks[0].effects[-1].args
    assert (shift.op, shift.flags) == (ops.SHL, ir.NO_SIGNED_WRAP | ir.NO_UNSIGNED_WRAP)


def test_what_is_outside_the_loop_is_not_saved():
    start = "%u = mul i32 %a, %b; %v = mul i32 %a, %a; " + LOOP
    step = "%s = add i32 %u, %v; %y = xor i32 %s, %x"
    function = compiled(start.format(start="1", step=step, end="ret i32 %y"))
    assert {node.block.loop_depth for node in live_nodes(function) if node.op == ops.MUL} == {0}


def test_an_index_constant_becomes_the_offset():
    function = compiled(
        """%i = add i32 %a, 1; %p = getelementptr i16, ptr @g, i32 %i
        %v = load i16, ptr %p; %r = zext i16 %v to i32; ret i32 %r""",
        inputs=[(0, 0), (2, 0)],
    )
    address = loads(function)[0].args[0]
    assert (address.op, address.args[1].value) == (ops.ADD, 2), show(address)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize(
    ("body", "op", "bits"),
    [
        ("%v = load i8, ptr @g; %r = sext i8 %v to i32", ir.SLOAD, 8),
        ("%v = load volatile i16, ptr @g; %r = sext i16 %v to i32", ir.SLOAD, 16),
        ("%v = load i32, ptr @g; %r = and i32 %v, 255", ops.LOAD, 8),
        ("%v = load i32, ptr @g; %r = ashr i32 %v, 16", ir.SLOAD, 16),
        ("%v = load i32, ptr @g; %s = lshr i32 %v, 8; %r = and i32 %s, 255", ops.LOAD, 8),
    ],
)
def test_a_load_reads_just_its_field(body, op, bits, big_endian):
    function = compiled(f"{body}; ret i32 %r", big_endian)
    assert [(load.op, load.bits) for load in loads(function)] == [(op, bits)]
    assert not names(function)


def test_a_volatile_load_keeps_its_size():
    function = compiled("%v = load volatile i32, ptr @g; %r = and i32 %v, 255; ret i32 %r")
    assert [load.bits for load in loads(function)] == [32]


def test_carries_keep_their_shape():
    function, _ = read(
        "%s = add i64 %a, %b; %h = lshr i64 %s, 32; %r = trunc i64 %h to i32; ret i32 %r",
        "i64 %a, i64 %b",
    )
    lower(function, target())
    combine(function, target(), True)
    (high,) = function.blocks[0].effects[-1].args
    assert show(high) == "add(add(, ), zext(ult(add(, ), )))"
