"""Which machine instructions may change places."""

import pytest

from backend import mir
from backend.driver.compiler import Compiler
from backend.ir.memory_order import READ, WRITE
from backend.mir.dependence import UNKNOWN, Footprint, Footprints, independent
from backend.text.mir_reader import read_machine_ir
from isa.description.targets import load_target


def footprints(lines, flags=0):
    context = Compiler(load_target("rv32im")).context
    function = read_machine_ir("f:\n" + "\n".join(lines) + "\nret\n", "test.mir", context)[0]
    instrs = function.blocks[0].instrs
    for instr in instrs[:-1]:
        instr.flags |= flags
    describer = Footprints(function, context.target_info.abi)
    return [describer.of(instr) for instr in instrs[:-1]]


@pytest.mark.parametrize(
    ("first", "second", "free"),
    [
        ("add a0, a1, a2", "add a3, a1, a2", True),
        ("add a0, a1, a2", "add a3, a0, a2", False),
        ("add a0, a1, a2", "add a0, a3, a4", False),
        ("add %a, a1, a2", "add %b, a1, a2", True),
        ("add %a, a1, a2", "add %b, %a, a2", False),
        ("lw a0, 0(a1)", "lw a2, 0(a1)", True),
        ("lw a0, 0(a1)", "sw a2, 0(a3)", False),
        ("sw a0, 0(a1)", "add a2, a0, a1", True),
        ("lw a0, 0(a1)", "addi sp, sp, 16", False),
    ],
)
def test_registers_and_memory_order_two_instructions(first, second, free):
    a, b = footprints([first, second])
    assert independent(a, b) == independent(b, a) == free


def test_volatile_loads_keep_their_order():
    assert not independent(*footprints(["lw a0, 0(a1)", "lw a2, 4(a1)"], mir.VOLATILE))


def access(order, root, offset):
    footprint = Footprint()
    footprint.order, footprint.root, footprint.offset, footprint.bytes = order, root, offset, 4
    return footprint


@pytest.mark.parametrize(
    ("store", "load", "free"),
    [
        ((1, 0), (1, 4), True),
        ((1, 0), (1, 3), False),
        ((1, 3), (1, 0), False),
        ((-1, 0), (-2, 0), True),  # two variables
        ((-1, 0), (2, 8), False),  # a pointer may lead into a variable
        ((1, 0), (2, 8), False),
        ((UNKNOWN, 0), (UNKNOWN, 8), False),
    ],
)
def test_a_load_passes_a_store_only_if_they_are_known_to_be_apart(store, load, free):
    assert independent(access(WRITE, *store), access(READ, *load)) == free


def test_several_accesses_have_no_one_address():
    both = access(WRITE, 1, 0)
    both.add(access(WRITE, 1, 4))
    assert not independent(both, access(READ, 1, 4))
