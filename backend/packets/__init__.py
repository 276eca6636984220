"""Fill packets, on a target that has them.

Requires a finished layout. Marks each instruction that shares a packet with the one before as
`mir.JOINED`, and leaves room for the word that a far branch adds. A block may then end in two
branches.
"""

from __future__ import annotations

from backend import machine_cfg, mir
from backend.context import Context
from backend.mir import MachineFunction
from backend.packets.absorb import Absorber
from backend.packets.blocks import Packer


def fill_packets(function: MachineFunction, context: Context) -> None:
    if context.target.packets is None or function.virtuals:
        return
    if any([instr.flags & mir.JOINED for block in function.blocks for instr in block.instrs]):
        return
    order = function.blocks.copy()
    machine_cfg.analyse(function)
    function.blocks = [block for block in order if block.index >= 0]
    packer = Packer(function, context)
    packer.pack_all()
    Absorber(packer).run()
    packer.finish()
