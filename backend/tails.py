"""Share the instructions with which several ways into a block end.

Requires physical registers and no explicit jumps. No path gets longer: instructions move only when
every predecessor has them, or between predecessors that would each have needed a jump anyway.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.context import Context
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Immediate, Value

_MOST_PREDECESSORS: Final = 64
_COLD: Final = 0.3


def same_value(a: Value, b: Value) -> bool:
    if a is b or not isinstance(a, Immediate) or not isinstance(b, Immediate):
        return a is b
    if isinstance(a, mir.Label) or isinstance(b, mir.Label):
        return False
    return (
        a.value == b.value
        and a.symbol == b.symbol
        and a.operator is b.operator
        and a.slot == b.slot
    )


def same_instruction(a: MachineInstr, b: MachineInstr) -> bool:
    if (
        a.desc is not b.desc
        or a.flags != b.flags
        or a.desc.index == mir.ASM
        or a.desc.reads_pc
        and not a.flags
    ):
        return False
    for position in range(len(a.ops)):
        if not same_value(a.ops[position], b.ops[position]):
            return False
    return a.extra_uses == b.extra_uses and a.extra_defs == b.extra_defs


def _common_length(blocks: list[MachineBlock]) -> int:
    first, length = blocks[0].instrs, 0
    while True:
        for block in blocks:
            if length >= len(block.instrs) or not same_instruction(
                block.instrs[-1 - length], first[-1 - length]
            ):
                return length
        length += 1


def _share(function: MachineFunction, group: list[MachineBlock], length: int) -> MachineBlock:
    """Move the last instructions of some blocks to a new one that they all go on to."""
    shared = MachineBlock()
    shared.instrs, shared.succs, shared.preds = (
        group[0].instrs[-length:],
        group[0].succs,
        group.copy(),
    )
    for succ in shared.succs:
        succ.preds = [pred for pred in succ.preds if pred not in group] + [shared]
    for block in group:
        del block.instrs[-length:]
        block.succs = [shared]
    function.blocks.append(shared)
    return shared


def merge_tails(function: MachineFunction, context: Context) -> None:
    for block in function.blocks.copy():
        if not 1 < len(block.preds) <= _MOST_PREDECESSORS:
            continue
        preds = [p for p in block.preds if len(p.succs) == 1 and p.table is None and p.instrs]
        whole = len(preds) == len(block.preds)
        while len(preds) > 1:
            last = preds[0].instrs[-1]
            group = [pred for pred in preds if same_instruction(pred.instrs[-1], last)] or preds[:1]
            preds = [pred for pred in preds if pred not in group]
            rest = sum(pred.frequency for pred in block.preds if pred not in group)
            cheap = context.prefer_size or rest < _COLD or max(p.frequency for p in group) < _COLD
            if len(group) > 1 and (cheap or (whole and not preds and not rest)):
                context.count("layout.shared_tails")
                _share(function, group, _common_length(group))
