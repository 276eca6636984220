import random

import pytest

from isa.asm.assembler import assemble
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.sim.simulator import Simulator
from tests.isa.model.test_encoding import RISCV, llvm_bytes

UNPRINTED = """\
bgt a0, a1, _start
ble a0, a1, _start
bgtu a0, a1, _start
bleu a0, a1, _start
sgt a0, a1, a2
sgtu a0, a1, a2
zext.b a0, a1
jr 8(a0)
jalr -8(a0)
jalr a0, a1, 12
li a0, 0x12345000
li a0, 0x12345fff
"""


def build(target, text):
    return link(target, [assemble(target, text, "test.s")])


@pytest.mark.parametrize("name", ["rv32im", "rv64im"])
def test_aliases_that_are_only_read_assemble_as_in_llvm_mc(name, tmp_path):
    text = f"_start:\n{UNPRINTED}"
    ours = build(load_target(name), text).segments[0].data
    assert ours.hex() == llvm_bytes([text], RISCV[name], tmp_path).hex()


@pytest.mark.parametrize(("name", "register"), [("rv32im", "a0"), ("rv64im", "a0"), ("toy", "r0")])
def test_li_loads_any_number(name, register):
    target, rng = load_target(name), random.Random(3)
    numbers = [(1 << bit) + near for bit in (11, 15, 31, 32, 63) for near in (-2048, -1, 0)]
    numbers += [rng.getrandbits(rng.randint(1, 64)) * rng.choice([1, -1]) for _ in range(40)]
    numbers = [number % (1 << target.word) for number in numbers]
    lines = [f"li {register}, {number}\nafter{i}:" for i, number in enumerate(numbers)]
    image = build(target, "\n".join(["_start:", *lines, "nop"]))
    simulator = Simulator(target, image)
    for i, number in enumerate(numbers):
        simulator.run(stop_at=image.symbols[f"after{i}"])
        assert simulator.get(register) == number


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("rv32im", "li a0, 42; li a7, 94; ecall"),
        ("arm", "mov r0, 42; mov r7, 248; svc 0"),
        ("hexagon", "r0 = #42; r6 = #94; trap0(#1)"),
    ],
)
def test_exit_group_ends_a_program(name, code):
    target = load_target(name)
    assert Simulator(target, build(target, f"_start: {code}")).run() == 42
