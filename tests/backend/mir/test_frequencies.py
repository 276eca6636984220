"""How often blocks are thought to run."""

import pytest

from backend.mir import MachineBlock, MachineFunction, cfg
from isa.source import Location


def frequencies(succs):
    function = MachineFunction("f", Location(), 0)
    blocks = [MachineBlock() for _ in succs]
    for block, targets in zip(blocks, succs, strict=True):
        block.succs = [blocks[target] for target in targets]
        for succ in block.succs:
            succ.preds.append(block)
    function.blocks = blocks.copy()
    cfg.analyse(function)
    return [block.frequency for block in blocks]


@pytest.mark.parametrize("checks", [1, 4, 15])
def test_a_loop_after_early_exits_is_still_hotter_than_the_entry(checks):
    loop, out = checks, checks + 1
    found = frequencies([*([n + 1, out] for n in range(checks)), [loop, out], []])
    assert found[loop] > found[0]
    assert found[out] == pytest.approx(1)


def test_a_choice_with_a_loop_after_both_ways_is_even():
    found = frequencies([[1, 2], [3], [3], [3, 4], []])
    assert found[1] == found[2] == 0.5
