"""The liveness of virtual registers, against its definition: a path to a use with no definition."""

import random

import pytest

from backend import mir
from backend.mir import MachineBlock, MachineFunction, cfg
from backend.mir.liveness import VirtualLiveness, step_back
from isa.description.targets import load_target
from isa.source import Location


def random_function(rng):
    """Of copies and phis, with any number of definitions for each register."""
    target = load_target("toy")
    function = MachineFunction("f", Location(), len(target.registers))
    registers = [function.virtual(target.classes[0]) for _ in range(6)]
    function.blocks = blocks = [MachineBlock() for _ in range(rng.randint(2, 8))]
    for block in blocks:
        block.succs = rng.sample(blocks, rng.randint(0, 2))
        for succ in block.succs:
            succ.preds.append(block)
    for block in blocks:
        if block.preds and rng.random() < 0.5:
            block.instrs.append(mir.pseudo(mir.PHI, [rng.choice(registers)]))
            block.instrs[0].extra_uses = rng.choices([*registers, mir.NOTHING], k=len(block.preds))
        for _ in range(rng.randint(0, 3)):
            block.instrs.append(mir.pseudo(mir.COPY, rng.choices(registers, k=2)))
    cfg.number(function)
    return function


def is_live(register, block, position, seen):
    for instr in block.instrs[position:]:
        if instr.desc.index != mir.PHI and register in instr.uses():
            return True
        if register in instr.defs():
            return False
    for succ in block.succs:
        for phi in succ.instrs:
            if phi.desc.index == mir.PHI and phi.extra_uses[succ.preds.index(block)] is register:
                return True
        if succ not in seen:
            seen.add(succ)
            if is_live(register, succ, 0, seen):
                return True
    return False


@pytest.mark.parametrize("seed", range(5))
def test_a_register_is_live_where_a_path_leads_to_its_use(seed):
    rng = random.Random(seed)
    for _ in range(40):
        function = random_function(rng)
        live_out = VirtualLiveness(function).live_out(function.blocks)
        for block in function.blocks:
            live = live_out[block.index]
            for position in reversed(range(len(block.instrs) + 1)):
                wanted = [r for r in function.virtuals if is_live(r, block, position, set())]
                assert live == {register.index for register in wanted}
                if position:
                    step_back(block.instrs[position - 1], live)
