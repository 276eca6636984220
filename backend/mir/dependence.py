"""What orders one machine instruction against another."""

from __future__ import annotations

from backend import mir
from backend.ir.memory_order import BARRIER, NONE, READ, VOLATILE, WRITE
from backend.mir import MachineInstr


def memory_order_of(instr: MachineInstr, moves_stack: bool = False) -> int:
    """Until there is a frame, what moves the stack pointer is marked volatile."""
    desc = instr.desc
    if moves_stack or desc.side_effects or instr.flags & mir.CALL:
        return BARRIER
    if instr.flags & mir.VOLATILE:
        return VOLATILE if desc.loads or desc.stores else BARRIER
    return WRITE if desc.stores else READ if desc.loads else NONE
