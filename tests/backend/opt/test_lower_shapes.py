"""What lowering makes of particular code: how tight it is, where arguments go, what it refuses."""

from collections import Counter

import pytest

from backend import ir
from backend.frontend.llvm import read_function, read_module
from backend.ir.walk import live_nodes
from isa.source import InputError
from tests.backend.opt.lowering_machines import lower_checked, machine


def lowered(text, context=None):
    context = context or machine(32, indirect_above=2)
    target = context.target
    module = read_module(text, "test.ll", target.word, target.big_endian)
    function = read_function(module, module.bodies[0])
    lower_checked(function, context)
    return function


def census(text, context=None):
    """How many there are of each operation that costs something."""
    names = Counter(ir.NAMES[node.op] for node in live_nodes(lowered(text, context)))
    return {name: n for name, n in names.items() if name not in ("arg", "return", "result", "phi")}


def body(header, *lines):
    return "\n".join([f"define {header} {{", *lines, "}", "declare i32 @g(...)"])


def names(registers):
    return " ".join(register.name for register in registers)


def test_a_wide_addition_has_the_shape_of_add_with_carry():
    text = body("i64 @f(i64 %a, i64 %b)", "%c = add i64 %a, %b", "ret i64 %c")
    assert census(text) == {"add": 3, "ult": 1, "zext": 1}
    assert census(text, machine(32, pairs=True)) == {"add": 1}


@pytest.mark.parametrize(("extend", "high"), [("zext", "mulhu"), ("sext", "mulhs")])
def test_a_widening_product_takes_two_multiplies(extend, high):
    lines = [f"%x = {extend} i32 %a to i64", f"%y = {extend} i32 %b to i64", "%p = mul i64 %x, %y"]
    assert census(body("i64 @f(i32 %a, i32 %b)", *lines, "ret i64 %p")) == {"mul": 1, high: 1}


def test_a_load_takes_the_form_that_its_use_wants():
    lines = ["%x = load i8, ptr %p", "%y = xor i8 %x, %a", "%z = sext i8 %y to i32", "ret i32 %z"]
    assert census(body("i32 @f(ptr %p, i8 signext %a)", *lines)) == {"sload": 1, "xor": 1}


def test_a_32_bit_counter_needs_no_extension_on_a_64_bit_machine():
    text = body(
        "signext i32 @f(i32 signext %n)",
        "entry:\nbr label %loop\nloop:",
        "%i = phi i32 [0, %entry], [%j, %loop]",
        "%j = add nsw i32 %i, 3",
        "%c = icmp slt i32 %j, %n",
        "br i1 %c, label %loop, label %end\nend:\nret i32 %j",
    )
    assert census(text, machine(64)) == {"jump": 1, "add": 1, "slt": 1, "branch": 1}


def test_a_remainder_beside_its_quotient_shares_the_call():
    lines = ["%q = udiv i64 %a, %b", "%r = urem i64 %a, %b", "%s = xor i64 %q, %r", "ret i64 %s"]
    assert census(body("i64 @f(i64 %a, i64 %b)", *lines))["call"] == 1


def test_the_second_test_of_a_condition_is_computed_only_when_needed():
    text = body(
        "i32 @f(i32 %a, i32 %b)",
        "%x = icmp sgt i32 %a, 0\n%m = mul i32 %b, %b\n%y = icmp eq i32 %m, 9",
        "%c = and i1 %x, %y\nbr i1 %c, label %yes, label %no\nyes:\nret i32 1\nno:\nret i32 2",
    )
    places = {ir.NAMES[node.op]: node.block.index for node in live_nodes(lowered(text))}
    assert (places["slt"], places["mul"], places["eq"]) == (0, 1, 1) and "and" not in places


def switch(value, cases):
    """`cases` maps each value to the number that is returned for it."""
    listed = "\n".join(f"i32 {case}, label %to{to}" for case, to in cases.items())
    ends = [f"to{to}:\nret i32 {to}" for to in sorted({0, *cases.values()})]
    return body(
        "i32 @f(i32 %a)", f"%v = {value}", f"switch i32 %v, label %to0 [\n{listed}\n]", *ends
    )


def test_a_table_has_a_bounds_check_only_if_the_value_can_miss_it():
    cases = {case: case + 1 for case in range(8)}
    table = {"shl": 1, "add": 1, "load": 1, "table_jump": 1}
    assert census(switch("and i32 %a, 7", cases)) == {"and": 1, **table}
    assert census(switch("and i32 %a, 15", cases)) == {"and": 1, "ule": 1, "branch": 1, **table}
    context = machine(32)
    context.costs.indirect_jump = False
    assert "table_jump" not in census(switch("and i32 %a, 7", cases), context)


def test_near_cases_with_one_destination_are_a_bit_test():
    found = census(switch("xor i32 %a, 1", dict.fromkeys([1, 4, 9, 13, 20, 27], 1)))
    assert (found["branch"], found["shl"], found["and"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("arguments", "result", "is_tail"),
    [
        ("i32 1", "i32 %r", True),
        ("i32 1", "i32 0", False),
        (", ".join(["i32 1"] * 9), "i32 %r", False),
    ],
)
def test_tail_calls(arguments, result, is_tail):
    text = body("i32 @f()", f"%r = tail call i32 @g({arguments})", f"ret {result}")
    assert ("tail_call" in census(text)) == is_tail


def test_a_tail_call_is_found_through_a_shared_return():
    text = body(
        "i32 @f(i1 zeroext %c)",
        "entry:\nbr i1 %c, label %call, label %end",
        "call:\n%r = tail call i32 @g()\nbr label %end",
        "end:\n%v = phi i32 [%r, %call], [0, %entry]\nret i32 %v",
    )
    assert census(text)["tail_call"] == 1


@pytest.mark.parametrize(
    ("choices", "parameters", "registers", "stacked"),
    [
        ({}, "i32 i64 i32 i32 i32 i32 i64 i32", "r0 r1 r2 r3 r4 r5 r6 r7", [0, 4]),
        ({}, "i64 i64 i64 i64 i32 i64", "r0 r1 r2 r3 r4 r5 r6 r7", [0, 8]),
        ({"indirect_above": 2}, "i128 i32", "r0 r1", []),
        ({"count": 4, "even_pairs": True}, "i32 i64 i32", "r0 r2 r3", [0]),
        ({"count": 4, "even_pairs": True}, "i32 i32 i32 i64 i32", "r0 r1 r2", [0, 8]),
        (
            {"count": 6, "even_pairs": True, "pairs": True},
            "i32 i64 i32 i64 i32",
            "r0 d2 r4",
            [0, 8],
        ),
    ],
)
def test_arguments_go_where_the_published_conventions_put_them(
    choices, parameters, registers, stacked
):
    function = lowered(
        body(f"void @f({parameters.replace(' ', ', ')})", "ret void"), machine(32, **choices)
    )
    assert names(function.registers) == registers
    assert [slot.offset for slot in function.slots] == stacked


def test_inreg_arguments_take_uniform_registers():
    context = machine(32)
    abi = context.target.abi
    abi.arguments, abi.uniform_arguments = abi.arguments[:4], abi.arguments[4:]
    function = lowered(body("void @f(i32, i32 inreg, i32, i32 inreg)", "ret void"), context)
    assert names(function.registers) == "r0 r4 r1 r5"


def test_an_assembly_operand_that_fits_no_register_is_refused_by_line():
    text = body("void @f(i96 %a)", 'call void asm sideeffect "", "r"(i96 %a)', "ret void")
    with pytest.raises(InputError, match="test.ll:2:.*cannot be wider than two registers"):
        lowered(text)
