"""Each RISC-V instruction's `does`, in the simulator, beside QEMU."""

import io
import itertools
import random
import subprocess

import pytest

from isa.asm.assembler import assemble
from isa.asm.printer import Printer
from isa.binary.formats import write_image
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.model.sampling import random_values
from isa.sim.simulator import Simulator
from tests.isa.descriptions import values
from tests.oracles import tool


def cases(target):
    """Lines that leave a result in a0, each with the numbers to put in a1 and a2 first."""
    rng, printer, top = random.Random(5), Printer(target), 1 << target.word - 1
    for instr in target.instructions:
        if instr.side_effects or (instr.jumps and instr.defs):
            continue
        numbers = sorted({0, -1, -top, -(1 << 31), 33, rng.randrange(top), -rng.randrange(top)})
        for a, b in itertools.product(numbers, numbers if len(instr.uses) == 2 else [0]):
            if instr.jumps:
                yield f"li a0, 0; {instr.name} a1, a2, 1f; li a0, 1; 1:", a, b
            elif instr.stores:
                yield f"{instr.name} a1, 0(s0); j 1f", a, b
            elif instr.loads:
                yield f"sw a1, 0(s0); sw a1, 4(s0); {instr.name} a0, 0(s0)", a, b
            else:
                operands = random_values(target, instr, rng, 0)
                for position, register in zip([0, *instr.uses], ["a0", "a1", "a2"], strict=False):
                    (operands[position],) = values(target, register)
                yield printer.instruction(instr, operands), a, b


@pytest.mark.parametrize("name", ["rv32im_zbb", "rv64im"])
def test_the_simulator_agrees_with_qemu(name, tmp_path):
    target = load_target(name)
    tried, letter = list(cases(target)), "d" if target.word == 64 else "w"
    assert len(tried) > 500
    lines = [".data", "inputs:", *(f".quad {a}, {b}" for _, a, b in tried)]
    lines += [".text", "_start: la s0, results", "la s1, inputs"]
    for text, _, _ in tried:
        lines += [f"l{letter} a1, 0(s1)", f"l{letter} a2, 8(s1)", *text.split("; ")]
        lines += [f"s{letter} a0, 0(s0)", "1: addi s0, s0, 8", "addi s1, s1, 16"]
    size = 8 * len(tried)
    lines += ["li a0, 1", "la a1, results", f"li a2, {size}", "li a7, 64", "ecall"]
    lines += ["li a0, 0", "li a7, 93", "ecall", ".bss", ".balign 8", f"results: .space {size}"]
    image = link(target, [assemble(target, "\n".join(lines), "test.s")])
    program = tmp_path / "test.elf"
    program.write_bytes(write_image(target, image, "elf"))
    program.chmod(0o755)
    theirs = subprocess.check_output([tool(f"qemu-riscv{target.word}"), program], timeout=60)
    output = io.BytesIO()
    assert Simulator(target, image, stdout=output).run() == 0
    ours = output.getvalue()
    assert len(ours) == len(theirs) == size
    for i, case in enumerate(tried):
        assert ours[8 * i : 8 * i + 8] == theirs[8 * i : 8 * i + 8], case
