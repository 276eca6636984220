"""Keep flags safe from the code that the allocator adds, where that code may have to change them.

On most targets the search finds copies, spills and constants that leave live flags alone. Those
that it cannot keep are *fragile*. A comparison that sets them is made again next to each reader,
and the two are shown to the allocator as one instruction, so that nothing comes between them.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineInstr
from backend.target.instr_info import InstrInfo


def _can_repeat(setter: MachineInstr) -> bool:
    reads = [register for register in setter.uses() if register not in setter.desc.writes]
    steady = all(one.virtual_class is not None or one.constant is not None for one in reads)
    return setter.is_pure() and not setter.desc.defs and steady


def _recompute(block: MachineBlock, instr_info: InstrInfo) -> None:
    fragile, out = instr_info.target_info.fragile, list[MachineInstr]()
    for instr in block.instrs:
        tested = instr_info.effects.of(instr.desc).tests & fragile
        for setter in reversed(out) if tested else []:
            effects = instr_info.effects.of(setter.desc)
            if effects.changes & tested or setter.flags & mir.CALL:
                complete = not tested & ~effects.kills and not effects.flows
                if setter is not out[-1] and complete and _can_repeat(setter):
                    out.append(setter.copy())
                break
        out.append(instr)
    block.instrs = out


def bundles(block: MachineBlock, instr_info: InstrInfo) -> list[list[MachineInstr]]:
    """For each instruction, those that must stay together with it."""
    _recompute(block, instr_info)
    found: list[list[MachineInstr]] = []
    live, group = 0, list[MachineInstr]()
    for instr in reversed(block.instrs):
        effects = instr_info.effects.of(instr.desc)
        sets = effects.changes & live & instr_info.target_info.fragile != 0
        results = [instr.ops[position] for position in instr.desc.defs]
        feeds = any(register in results for later in group for register in later.uses())
        if sets and not feeds and not (instr.flags | group[0].flags) & (mir.CALL | mir.RETURN):
            group.insert(0, instr)
        else:
            group = [instr]
        found.append(group)
        live = live & ~effects.kills | effects.tests | (effects.flows if sets else 0)
    return found[::-1]
