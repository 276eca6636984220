"""Merged accesses leave the same memory, whatever lies between them and whatever overlaps."""

import random
from collections import Counter

import pytest

from backend.driver.compiler import Compiler
from backend.frontend.llvm import read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir import is_access
from backend.ir.verify import verify
from backend.ir.walk import live_nodes
from backend.opt.merge import merge_accesses
from isa.description.targets import load_target
from tests.commands import write


def layout(rng):
    """A piece's bits, a value's, and each piece's offset and shift; now and then one is astray."""
    bits, whole = rng.choice([(8, 16), (8, 32), (8, 32), (8, 64), (16, 32), (16, 64)])
    count, start = rng.randint(2, whole // bits), rng.choice([0, 0, 4, 8, 1, 2])
    low = rng.choice([0, 0, whole - count * bits])
    shifts = [low + bits * n for n in range(count)][:: rng.choice([1, -1])]
    pieces = [[start + bits // 8 * n, shift] for n, shift in enumerate(shifts)]
    if rng.random() < 0.2:
        rng.choice(pieces)[rng.randrange(2)] = rng.choice([0, 2, 8])
    rng.shuffle(pieces)
    return bits, whole, pieces


def program(rng):
    lines = []

    def add(text):
        lines.append(f"%t{len(lines)} = {text}")
        return f"%t{len(lines) - 1}"

    def place(base, offset):
        if rng.random() < 0.05:
            lines.append(f"store i8 {len(lines) % 99}, ptr %q")
        base = rng.choice(["%q", base]) if rng.random() < 0.05 else base
        address = add(f"getelementptr i8, ptr {base}, i32 {offset}")
        return f"ptr {address}, align {1 if base == '%q' else min(offset & -offset or 4, 4)}"

    for round_ in range(8):
        bits, whole, pieces = layout(rng)
        base, value = rng.choice(["%p", "@m"]), "0"
        for offset, shift in pieces:
            loaded = add(f"load i{bits}, {place(base, offset)}")
            shifted = add(f"shl i{whole} {add(f'zext i{bits} {loaded} to i{whole}')}, {shift}")
            value = add(f"or i{whole} {value}, {shifted}")
        kept = add(f"getelementptr i64, ptr @m, i32 {4 + round_}")
        lines.append(f"store i{whole} {value}, ptr {kept}")
        bits, whole, pieces = layout(rng)
        value, constant = add(f"load i{whole}, ptr {kept}"), rng.random() < 0.3
        for offset, shift in pieces:
            shifted = add(f"{rng.choice(['lshr', 'ashr'])} i{whole} {value}, {shift}")
            part = rng.randrange(200) if constant else add(f"trunc i{whole} {shifted} to i{bits}")
            lines.append(f"store i{bits} {part}, {place(base, offset)}")
    data = ", ".join(f"i8 {rng.randrange(256)}" for _ in range(96))
    head = f"@m = global [96 x i8] [{data}], align 8\ndefine void @f(ptr %p, ptr %q) {{\n"
    return head + "\n".join(lines) + "\nret void\n}"


@pytest.mark.parametrize("endian", ["little", "big"])
@pytest.mark.parametrize("name", ["rv32im", "rv32im_zbb"])
@pytest.mark.parametrize("unaligned", [False, True])
def test_memory_is_the_same(tmp_path, endian, name, unaligned):
    text = f"format: 1\nextends: {name}\nendian: {endian}\nunaligned: {str(unaligned).lower()}\n"
    context = Compiler(load_target(write(tmp_path, "t.yaml", text))).context
    removed = Counter()

    def merge(function):
        removed.update(node.op for node in live_nodes(function) if is_access(node))
        merge_accesses(function, context)
        verify(function)
        accesses = [node for node in live_nodes(function) if is_access(node)]
        removed.subtract(node.op for node in accesses)
        sizes = [(min(n.width or n.args[1].width, 32) // 8, n.align) for n in accesses]
        assert unaligned or all(align >= size for size, align in sizes if size > 2)

    for seed in range(40):
        module = read_module(program(random.Random(seed)), "t.ll", 32, endian == "big")
        memories = []
        for transform in (None, merge):
            machine = load_module(module, transform)
            start = machine.symbols["m"]
            machine.call("f", [start + seed % 2 * 4, start + seed % 7])
            memories.append(machine.read(start, 96))
        assert memories[0] == memories[1], seed
    assert len(removed) == 2 and min(removed.values()) > 20
