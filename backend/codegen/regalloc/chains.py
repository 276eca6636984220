"""Prepare carry chains for the allocator, which sees each as one instruction."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.codegen.regalloc.flags import bundles
from backend.mir import MachineFunction, MachineInstr
from backend.target.instr_info import InstrInfo
from isa.model import Immediate, Register

_LONG: Final = 4  # instructions; a shorter chain's operands fit in any class


def hide_repeats(function: MachineFunction) -> list[tuple[MachineInstr, int]]:
    """An input that repeats the tied one, as in `adc d, d`, can be in the result's register. The
    allocator would keep it apart in a carry chain, so it is not told of it."""
    found: list[tuple[MachineInstr, int]] = []
    for block in function.blocks:
        for instr in block.instrs:
            desc = instr.desc
            if len(desc.tied) == 1 and instr.is_pure() and not (desc.requirements or desc.distinct):
                for position in desc.uses:
                    same = desc.operands[position].classes == desc.operands[desc.tied[0]].classes
                    if same and instr.ops[position] is instr.ops[-1]:
                        instr.ops[position] = Immediate(0)
                        found.append((instr, position))
    return found


def isolate_long_chains(function: MachineFunction, instr_info: InstrInfo) -> set[MachineInstr]:
    """Coalescing may narrow the classes of a long chain's operands until they do not all fit.
    Give each input a copy in the class that its instruction takes, and give those copies."""
    added: set[MachineInstr] = set()
    for block in function.blocks:
        groups, out = bundles(block, instr_info), list[MachineInstr]()
        for instr, group in zip(block.instrs, groups, strict=True):
            for link in group if instr is group[0] and len(group) >= _LONG else []:
                for position in link.desc.uses:
                    value = link.ops[position]
                    if isinstance(value, Register) and value.virtual_class is not None:
                        own = function.virtual(link.desc.operands[position].classes[0])
                        link.ops[position] = own
                        out.append(mir.pseudo(mir.COPY, [own, value], link.line))
                        added.add(out[-1])
            out.append(instr)
        block.instrs = out
    return added
