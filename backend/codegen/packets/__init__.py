"""Fill packets, on a target that has them.

Requires a finished layout. Marks each instruction that shares a packet with the one before as
`mir.JOINED`, and leaves room for the word that a far branch adds. A block may then end in two
branches.
"""

from __future__ import annotations

from backend import mir
from backend.codegen.packets.absorb import Absorber
from backend.codegen.packets.blocks import Packer
from backend.mir import MachineFunction, cfg
from backend.target.context import Context


def fill_packets(function: MachineFunction, context: Context) -> None:
    if context.target.packets is None:
        return
    if any(instr.flags & mir.JOINED for block in function.blocks for instr in block.instrs):
        return
    order = function.blocks.copy()
    cfg.analyse(function)
    function.blocks = [block for block in order if block.index >= 0]
    packer = Packer(function, context)
    packer.pack_all()
    Absorber(packer).run()
    packer.finish()
