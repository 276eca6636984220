"""Lay out the stack frame, add the prologue and epilogues, and expand the pseudo-instructions.

Requires physical registers. Leaves no frame slots, and no pseudo-instructions but inline assembly.
"""

from __future__ import annotations

from backend.codegen.frame.expand import Expander
from backend.codegen.frame.halves import join_halves
from backend.codegen.frame.kernel import start_stack
from backend.codegen.frame.prologue import PrologueInserter
from backend.codegen.frame.saves import Saves
from backend.codegen.frame.shrink_wrap import framed_blocks, save_point
from backend.codegen.frame.slots import FrameLayout
from backend.codegen.frame.usage import FrameUsage
from backend.mir import MachineFunction, cfg
from backend.target.context import Context
from backend.target.masks import changes_lanes
from backend.target.scavenger import Scavenger
from backend.target.snippets import has_stack


def build_frame(function: MachineFunction, context: Context) -> None:
    cfg.number(function)
    if context.target_info.chains is not None and context.optimize:
        join_halves(function, context.instr_info, context.target_info.chains)
    usage = FrameUsage(function, context)
    saves = Saves(usage, context.instr_info)
    layout = FrameLayout(usage, saves)
    if saves.wants_register(layout.size - layout.top):
        usage.overwritten += saves.spare(usage.overwritten)[:1]
        saves = Saves(usage, context.instr_info)
        layout = FrameLayout(usage, saves)
    # Registers are saved and restored for the lanes that are active, which must be the same ones.
    wraps = context.optimize and not changes_lanes(function, context.target_info.abi.mask)
    start = save_point(function, usage.blocks) if wraps else function.blocks[0]
    framed = framed_blocks(function, start)
    scavenger, saved = Scavenger(function, context.instr_info), saves.registers()
    expander = Expander(scavenger, layout.offsets, usage.base)
    for block in function.blocks:
        expander.expand(block, saved if framed[block.index] else [])
    if layout.size or function.dynamic_stack:
        PrologueInserter(scavenger, usage.base, saves, layout).insert(start, framed)
    function.saved, function.slots = saved, []
    function.frame_size, function.slot_offsets = layout.size, layout.offsets
    if function.kernel is not None and has_stack(function):
        start_stack(function, function.kernel, context)
