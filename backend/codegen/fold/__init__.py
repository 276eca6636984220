"""Fold what an instruction's operands were made from into the instruction itself.

Requires machine SSA, and leaves it; at any other stage it only shrinks instructions. Legality
depends on all of an instruction's operands, so it is asked of the real instruction, after any
commute. A fold that fails leaves the instruction as it was.
"""

from __future__ import annotations

from backend import mir
from backend.codegen.fold.addresses import fold_addresses
from backend.codegen.fold.attempts import Attempts, ties_hold
from backend.codegen.fold.modifiers import fold_modifiers
from backend.codegen.fold.operands import OperandFolder
from backend.codegen.fold.parts import fold_uniform_parts
from backend.codegen.fold.sites import Sites
from backend.mir import MachineFunction, MachineInstr
from backend.target.context import Context
from isa.model.legality import is_legal, size_of


def fold(function: MachineFunction, context: Context) -> None:
    for counter in ("fold.folded", "fold.commuted", "fold.undone"):
        context.count(counter, 0)
    attempts = Attempts(function, context)
    if function.stage != mir.VIRTUAL and function.virtuals:
        sites = Sites(function, context, attempts.moves)
        operands = OperandFolder(sites, attempts)
        operands.rank()
        operands.drain()
        fold_addresses(sites, attempts)
        fold_uniform_parts(sites, attempts)
        fold_modifiers(sites, attempts)
        operands.drain()
        sites.sweep()
    for block in function.blocks:
        for instr in block.instrs:
            if attempts.moves.summary(instr.desc).shrinks:
                _shrink(attempts, instr)


def _shrink(attempts: Attempts, instr: MachineInstr) -> None:
    size, least = size_of(instr.desc, instr.ops), attempts.moves.summary(instr.desc).size
    for form in attempts.equivalents(instr):
        ops = form.operands(instr.ops) if form.size < least else None
        if ops is not None and is_legal(attempts.target, form.desc, ops):
            if size_of(form.desc, ops) < size and ties_hold(form.desc, ops):
                attempts.trace(instr, "shrunk", form.desc, ops, "")
                instr.desc, instr.ops = form.desc, ops
                attempts.context.count("fold.shrunk")
                return
