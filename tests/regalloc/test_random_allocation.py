import random

import pytest

from regalloc import PLAIN, allocate, allocate_checked
from regalloc.checker import copy_function
from tests.regalloc.building import Builder
from tests.regalloc.execution import behaves_alike
from tests.regalloc.random_functions import (
    GENERAL,
    PAIR,
    RandomMachine,
    random_case,
    random_function,
)


def assert_allocates(file, function):
    original = copy_function(function)
    assert behaves_alike(file, original, allocate_checked(file, function))


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_random_functions_pass_the_checker_and_run_alike(first):
    for seed in range(first, first + 25):
        assert_allocates(*random_case(seed))


@pytest.mark.parametrize("registers", [5, 6, 9, 14, 28, 350])
def test_long_blocks(registers):
    rng = random.Random(registers)
    machine = RandomMachine(rng, registers)
    assert_allocates(machine.file, random_function(rng, machine, 4, 700))


@pytest.mark.parametrize(
    "shape",
    [
        (2, GENERAL, 1),
        (3, GENERAL, 3),
        (3, GENERAL, 1),
        (4, GENERAL, 4),
        (4, GENERAL, 2),
        (2, PAIR, 2),
        (8, GENERAL, 4),
    ],
    ids=str,
)
def test_tuples(shape):
    for seed in range(12):
        rng = random.Random(seed)
        width = shape[0] * (2 if shape[1] == PAIR else 1)
        machine = RandomMachine(rng, width * rng.choice([3, 4, 6]) + rng.randrange(3), shape)
        size, length = rng.choice([(1, 100), (3, 40), (8, 8)])
        assert_allocates(machine.file, random_function(rng, machine, size, length))


def test_more_live_values_and_blocks_than_exact_liveness_is_allowed():
    rng = random.Random(0)
    code = Builder(8, preserved=3)
    values = [code.op() for _ in range(450)]
    header = last = code.block(0, frequency=10)
    for _ in range(450):
        last = code.block(last, frequency=10)
        code.emit(PLAIN, [rng.choice(values)], rng.sample(values, 2))
        if rng.random() < 0.05:
            code.call(rng.choice(values))
    code.close_loop(header)
    for value in values:
        code.use(value)
    original = copy_function(code.function)
    allocation = allocate(code.file, code.function)
    assert behaves_alike(code.file, original, allocation, paths=4, steps=2000)


def test_the_same_input_gives_the_same_output():
    def listing(seed):
        blocks = allocate(*random_case(seed)).blocks
        return [[(i.kind, i.defs, i.uses, i.slot) for i in block] for block in blocks]

    for seed in range(10):
        assert listing(seed) == listing(seed)
