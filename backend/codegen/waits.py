"""Wait for memory, on a machine whose accesses complete some time after they start.

Requires physical registers. Leaves a wait before anything that touches a register that a load has
yet to fill, and after each volatile access. A caller may have accesses in flight, so a function
starts with a wait, and it leaves none of its own in flight.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.liveness import mask_of
from backend.target.context import Context
from isa.model import Immediate, Instruction, Value


class _Waits:
    """What is in flight is a mask of register units, with one more bit for any access at all."""

    def __init__(self, desc: Instruction, values: list[Value], registers: int) -> None:
        self.desc = desc
        self.values = values
        self.busy = 1 << registers

    def wait(self, line: int) -> MachineInstr:
        return MachineInstr(self.desc, self.values.copy(), line)

    def is_wait(self, instr: MachineInstr) -> bool:
        return instr.desc is self.desc and all(
            isinstance(a, Immediate) and isinstance(b, Immediate) and a.value == b.value or a is b
            for a, b in zip(instr.ops, self.values, strict=True)
        )

    def walk(self, block: MachineBlock, flying: int, out: list[MachineInstr]) -> int:
        for instr in block.instrs:
            desc = instr.desc
            if self.is_wait(instr):
                flying = 0
            elif flying:
                leaves = instr.flags & (mir.CALL | mir.RETURN) or desc.index == mir.ASM
                if leaves or flying & mask_of(instr.uses() + instr.defs()):
                    out.append(self.wait(instr.line))
                    flying = 0
            out.append(instr)
            if instr.flags & mir.VOLATILE and (desc.loads or desc.stores):
                out.append(self.wait(instr.line))
                flying = 0
            elif desc.loads or desc.stores:
                flying |= self.busy | mask_of(instr.defs())
        return flying


def insert_waits(function: MachineFunction, context: Context) -> None:
    wait = context.target_info.abi.wait
    if wait is None:
        return
    waits, blocks = _Waits(wait[0], wait[1], function.physical_count), function.blocks
    cfg.number(function)
    if not (blocks[0].instrs and waits.is_wait(blocks[0].instrs[0])):
        blocks[0].instrs.insert(0, waits.wait(0))
    arriving, pending = [0] * len(blocks), blocks[::-1]
    while pending:
        block = pending.pop()
        flying = waits.walk(block, arriving[block.index], [])
        for succ in block.succs:
            if flying & ~arriving[succ.index]:
                arriving[succ.index] |= flying
                pending.append(succ)
    for block in blocks:
        out: list[MachineInstr] = []
        waits.walk(block, arriving[block.index], out)
        block.instrs = out
