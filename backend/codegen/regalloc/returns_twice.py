"""Keep values safe across a call that may return again, such as `setjmp`.

Requires machine IR before allocation. By the second return, the allocator may have put other values
in every register and spill slot. So what is live across such a call waits in slots of its own,
which nothing else writes. Sets of virtual registers are bit masks.
"""

from __future__ import annotations

from backend import ir, mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.target.instr_info import InstrInfo
from isa.model import Register


def _mask(registers: list[Register]) -> int:
    mask = 0
    for register in registers:
        if register.virtual_class is not None:
            mask |= 1 << register.index
    return mask


def _before(instr: MachineInstr, live: int) -> int:
    live &= ~_mask(instr.defs())
    return live if instr.desc.index == mir.PHI else live | _mask(instr.uses())


def _live_out(block: MachineBlock, live_in: list[int]) -> int:
    live = 0
    for succ in block.succs:
        way = succ.preds.index(block)
        phis = [instr for instr in succ.instrs if instr.desc.index == mir.PHI]
        live |= live_in[succ.index] | _mask([phi.extra_uses[way] for phi in phis])
    return live


def _live_in(blocks: list[MachineBlock]) -> list[int]:
    live_in, changed = [0] * len(blocks), True
    while changed:
        changed = False
        for block in blocks[::-1]:
            live = _live_out(block, live_in)
            for instr in block.instrs[::-1]:
                live = _before(instr, live)
            changed = changed or live != live_in[block.index]
            live_in[block.index] = live
    return live_in


def save_across_second_returns(function: MachineFunction, instr_info: InstrInfo) -> None:
    blocks = function.blocks
    holders = [block for block in blocks if any([i.flags & mir.TWICE for i in block.instrs])]
    live_in = _live_in(blocks) if holders else []
    for block in holders:
        live = _live_out(block, live_in)
        for position in range(len(block.instrs) - 1, -1, -1):
            instr = block.instrs[position]
            if instr.flags & mir.TWICE:
                held = [register for register in function.virtuals if live >> register.index & 1]
                block.instrs[position : position + 1] = _around(function, instr, held, instr_info)
            live = _before(instr, live)


def _around(
    function: MachineFunction, call: MachineInstr, held: list[Register], instr_info: InstrInfo
) -> list[MachineInstr]:
    before: list[MachineInstr] = []
    after: list[MachineInstr] = []
    for register in held:
        if not instr_info.can_spill(instr_info.class_of(register)):
            what = f"no way to keep a register of class '{instr_info.class_of(register).name}'"
            raise instr_info.target_info.lacks(f"{what} across this call", function.location(call))
        size = register.bits // 8
        place = mir.slot_offset(len(function.slots))
        function.slots.append(
            ir.Slot(ir.LOCAL, size, min(size, instr_info.target_info.abi.stack_align))
        )
        before.append(mir.pseudo(mir.SPILL, [register, place], call.line))
        after.append(mir.pseudo(mir.RELOAD, [register, place], call.line))
    call.flags &= ~mir.TWICE
    return [*before, call, *after]
