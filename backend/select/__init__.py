"""Instruction selection: lowered IR to machine SSA, by patterns derived from `does`."""

from __future__ import annotations

from backend.ir import Function, cfg
from backend.mir import MachineFunction
from backend.mir import cfg as machine_cfg
from backend.select.cover import Cover
from backend.select.emit import Emitter
from backend.target.context import Context


def select(function: Function, context: Context) -> MachineFunction:
    cfg.analyse(function)
    cover = Cover(function, context)
    cover.run()
    selected = Emitter(function, context, cover).run()
    selected.linkage, selected.section = function.linkage, function.section
    selected.align = max(function.align, context.target_info.code_align)
    selected.slots, selected.kernel = function.slots, function.kernel
    if function.kernel is not None:
        code = context.target.conventions[function.kernel.convention].code
        selected.align = max(selected.align, 1 if code is None else code.align)
    selected.naked, selected.optimize_size = function.naked, function.optimize_size
    machine_cfg.split_critical_edges(selected)
    return selected
