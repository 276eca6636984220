"""Rewrite the awkward corners of the input, so that later steps need not know of them.

Afterwards: a tie joins two virtual registers or one physical register to itself; no early result
is also an input; a jump into a join reads only registers that die
there; and copies of parts of a virtual register are `Scatter`s.
"""

from __future__ import annotations

from typing import Final

from regalloc.interface import COPY, REMAT, AllocationError, Block, Function, Instr
from regalloc.liveness import body_length, is_tied_use
from regalloc.machine import Class, Machine

# Kinds of instruction that never leave the allocator.
UNDEFINED: Final = 5  # defs[0] has no value from here on
SCATTER: Final = 6


class Scatter(Instr):
    """defs[i] = part `parts[i]` of uses[0], all at once: the parts can then stay in place."""

    def __init__(self, source: int) -> None:
        super().__init__(SCATTER, [], [source], -1)
        self.parts: list[int] = []


class Code:
    """The function as the allocator edits it."""

    def __init__(self, machine: Machine, function: Function) -> None:
        self.machine = machine
        self.physical = machine.physical
        self.blocks = function.blocks
        self.classes = [machine.classes[index] for index in function.classes]
        self.kept_apart: set[int] = set()  # registers that must not be coalesced

    def class_of(self, reg: int) -> Class:
        return self.classes[reg - self.physical]

    def new_register(self, cls: Class) -> int:
        self.classes.append(cls)
        return self.physical + len(self.classes) - 1

    def count(self) -> int:
        return self.physical + len(self.classes)


def new_copy(dest: int, source: int) -> Instr:
    return Instr(COPY, [dest], [source], -1)


def new_remat(dest: int, constant: Instr) -> Instr:
    instr = Instr(REMAT, [dest], list(constant.uses), constant.origin)
    instr.remat_cost = constant.remat_cost
    return instr


def prepare(machine: Machine, function: Function) -> Code:
    code = Code(machine, function)
    for cls in machine.classes:
        if not cls.order and cls in code.classes:
            raise AllocationError(f"class {cls.name} has no register to allocate", -1)
    for block in code.blocks:
        constrained = False
        has_parts = False
        for instr in block.instrs:
            if instr.part >= 0:
                has_parts = True
            elif instr.ties is not None or instr.early:
                constrained = True
        if constrained:
            _separate_operands(code, block)
        if has_parts:
            _group_parts(code, block)
        if len(block.succs) == 1 and len(code.blocks[block.succs[0]].preds) > 1:
            _isolate_terminators(code, block)
    return code


def _separate_operands(code: Code, block: Block) -> None:
    physical = code.physical
    instrs: list[Instr] = []
    for instr in block.instrs:
        uses = instr.uses
        if instr.early:
            for index, reg in enumerate(uses):
                if reg >= physical and reg in instr.defs and not _tied_to_itself(instr, index):
                    uses[index] = code.new_register(code.class_of(reg))
                    instrs.append(new_copy(uses[index], reg))
        if instr.ties is not None:
            for result, index in instr.ties:
                dest = instr.defs[result]
                source = uses[index]
                if dest != source and (dest < physical or source < physical):
                    fixed = dest < physical
                    instr.commutes = False  # the fixed operand may be legal only where it is
                    uses[index] = dest if fixed else code.new_register(code.class_of(dest))
                    instrs.append(new_copy(uses[index], source))
        instrs.append(instr)
    block.instrs = instrs


def _tied_to_itself(instr: Instr, index: int) -> bool:
    ties = instr.ties
    if ties is None or not is_tied_use(instr, index):
        return False
    return (instr.defs.index(instr.uses[index]), index) in ties


def _group_parts(code: Code, block: Block) -> None:
    instrs: list[Instr] = []
    open_scatters: dict[int, Scatter] = {}
    mentioned: set[int] = set()
    for instr in block.instrs:
        if instr.part >= 0 and instr.uses[0] < code.physical:
            instr.uses = [code.machine.parts[instr.uses[0]][instr.part]]
            instr.part = -1
        if instr.part >= 0 and code.machine.is_move(instr, code.classes):
            dest = instr.defs[0]
            source = instr.uses[0]
            scatter = open_scatters.get(source)
            movable = dest >= code.physical and dest not in mentioned
            if scatter is None or not movable or instr.part in scatter.parts:
                scatter = Scatter(source)
                open_scatters[source] = scatter
                instrs.append(scatter)
            scatter.defs.append(dest)
            scatter.parts.append(instr.part)
        else:
            instrs.append(instr)
            for reg in instr.uses:  # a part that is taken after this must not be taken before
                open_scatters.pop(reg, None)
        mentioned.update(instr.uses)
        for reg in instr.defs:
            mentioned.add(reg)
            open_scatters.pop(reg, None)
    block.instrs = instrs


def _isolate_terminators(code: Code, block: Block) -> None:
    """Copies for the successor's phis go before the terminators, and must not change what those
    read."""
    body = body_length(block)
    copies: list[Instr] = []
    for at in range(body, len(block.instrs)):
        uses = block.instrs[at].uses
        for index, reg in enumerate(uses):
            if reg >= code.physical:
                uses[index] = code.new_register(code.class_of(reg))
                code.kept_apart.add(uses[index])
                copies.append(new_copy(uses[index], reg))
    if copies:
        block.instrs[body:body] = copies
