"""Calls on a target that has only jumps: load the address that follows, and jump."""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, cfg
from backend.target.instr_info import InstrInfo
from backend.target.scavenger import Scavenger
from backend.target.sequences import constant_goal


def expand_calls(function: MachineFunction, instr_info: InstrInfo) -> None:
    scavenger, link = Scavenger(function, instr_info), instr_info.target_info.abi.link
    assert link is not None
    lives = [scavenger.liveness().along(block) for block in function.blocks]
    order: list[MachineBlock] = []
    for number, block in enumerate(function.blocks):
        pieces: list[MachineBlock] = []
        for position in range(len(block.instrs) - 1, -1, -1):
            call = block.instrs[position]
            macro = instr_info.macro(call.desc)
            if macro is not None and macro.links:
                after = cfg.split_block(block, position + 1)
                free = scavenger.free(lives[number][position], function.saved)
                load = scavenger.meet(constant_goal(link, after.label), free, call)
                for step in load:
                    step.ops = [mir.relabel(value, after) for value in step.ops]
                jump = macro.steps[0].build(call.ops, call.line)
                call.desc, call.ops, call.extra_uses = jump.desc, jump.ops, [*call.extra_uses, link]
                block.instrs[position:position] = load
                pieces.insert(0, after)
        order += [block, *pieces]
    function.blocks = order
