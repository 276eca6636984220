"""Keep values safe across a call that may return again, such as `setjmp`.

Requires machine IR before allocation. By the second return, the allocator may have put other values
in every register and spill slot. So this leaves what is live across such a call in slots of its
own, which nothing else writes. Such a register then has two definitions.
"""

from __future__ import annotations

from backend import ir, mir
from backend.mir import MachineFunction, MachineInstr
from backend.mir.liveness import VirtualLiveness, step_back
from backend.target.instr_info import InstrInfo
from isa.model import Register


def save_across_second_returns(function: MachineFunction, instr_info: InstrInfo) -> None:
    blocks = function.blocks
    holders = [block for block in blocks if any(i.flags & mir.TWICE for i in block.instrs)]
    if not holders:
        return
    live_out = VirtualLiveness(function).live_out(holders)
    for block in holders:
        live = live_out[block.index]
        for position in range(len(block.instrs) - 1, -1, -1):
            instr = block.instrs[position]
            if instr.flags & mir.TWICE:
                held = [register for register in function.virtuals if register.index in live]
                block.instrs[position : position + 1] = _around(function, instr, held, instr_info)
            step_back(instr, live)


def _around(
    function: MachineFunction, call: MachineInstr, held: list[Register], instr_info: InstrInfo
) -> list[MachineInstr]:
    before: list[MachineInstr] = []
    after: list[MachineInstr] = []
    for register in held:
        if not instr_info.can_spill(instr_info.class_of(register)):
            what = f"no way to keep a register of class '{instr_info.class_of(register).name}'"
            raise instr_info.target_info.lacks(f"{what} across this call", function.location(call))
        size = instr_info.target_info.target.cells(register.bits)
        place = mir.slot_offset(len(function.slots))
        function.slots.append(
            ir.Slot(ir.LOCAL, size, min(size, instr_info.target_info.abi.stack_align))
        )
        before.append(mir.pseudo(mir.SPILL, [register, place], call.line))
        after.append(mir.pseudo(mir.RELOAD, [register, place], call.line))
    call.flags &= ~mir.TWICE
    return [*before, call, *after]
