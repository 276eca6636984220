"""What the passes on machine SSA share: which instructions may move, and removing dead ones."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa.model import Register
from regalloc import RegisterClass

_NARROWEST_DATA: Final = 16  # in bits: a narrower register that cannot be spilled is a predicate


def sets_flags_for_next(instrs: list[MachineInstr], position: int) -> bool:
    """Whether a named register that an instruction writes is read before it is written again."""
    writes = instrs[position].desc.writes
    if not writes:
        return False
    for later in range(position + 1, len(instrs)):
        instr = instrs[later]
        for register in writes:
            if (
                register in instr.desc.reads
                or register in instr.ops
                or register in instr.extra_uses
            ):
                return True
        if all(register in instr.desc.writes for register in writes):
            break
    return False


def is_self_contained(instr: MachineInstr) -> bool:
    """Whether it defines virtual registers, and reads only those and hard-wired ones."""
    desc = instr.desc
    if not desc.defs or desc.reads or desc.index == mir.PHI or instr.flags:
        return False
    for value in instr.ops:
        if isinstance(value, Register) and value.virtual_class is None and value.constant is None:
            return False
    return True


def end_of_body(block: MachineBlock) -> int:
    """Where to add code that ends a block: before its branch, and what sets the flags for that."""
    instrs, end = block.instrs, block.body_end()
    if end < len(instrs) and instrs[end].desc.reads and not instrs[end].flags:
        wanted = instrs[end].desc.reads[0]
        for position in range(end - 1, -1, -1):
            if wanted in instrs[position].desc.writes:
                return position
    return end


def remove_dead_code(function: MachineFunction) -> None:
    """Keep what has an effect, and what that needs."""
    definitions: list[list[MachineInstr] | None] = [None] * function.register_count()
    needed = [False] * function.register_count()
    pending: list[MachineInstr] = []
    for block in function.blocks:
        instrs = block.instrs
        for position, instr in enumerate(instrs):
            if _is_optional(instr) and not sets_flags_for_next(instrs, position):
                instr.flags |= mir.UNNEEDED
                for place in instr.desc.defs:
                    index = instr.register(place).index
                    others = definitions[index]
                    definitions[index] = [instr] if others is None else [*others, instr]
            else:
                pending.append(instr)
    while pending:
        instr = pending.pop()
        instr.flags &= ~mir.UNNEEDED
        for place in instr.desc.inputs:
            value = instr.ops[place]
            if isinstance(value, Register) and not needed[value.index]:
                needed[value.index] = True
                pending.extend(definitions[value.index] or [])
        for register in instr.extra_uses:
            if register is not mir.NOTHING and not needed[register.index]:
                needed[register.index] = True
                pending.extend(definitions[register.index] or [])
    for block in function.blocks:
        block.instrs = [instr for instr in block.instrs if not instr.flags & mir.UNNEEDED]


def _is_optional(instr: MachineInstr) -> bool:
    desc = instr.desc
    if not desc.defs or desc.stores or desc.jumps or desc.side_effects or instr.flags:
        return False
    for place in desc.defs:
        if instr.register(place).virtual_class is None:
            return False
    for register in desc.writes:
        if register.bits > 1:
            return False
    return True


def can_move(instrs: list[MachineInstr], position: int, classes: list[RegisterClass]) -> bool:
    """Whether an instruction may go to another place, memory aside."""
    instr = instrs[position]
    desc = instr.desc
    if (
        desc.stores
        or desc.jumps
        or desc.side_effects
        or desc.reads_pc
        or not is_self_contained(instr)
    ):
        return False
    for register in instr.ops:
        if isinstance(register, Register) and register.virtual_class is not None:
            if (
                not classes[register.virtual_class.index].spill_bytes
                and register.bits < _NARROWEST_DATA
            ):
                return False
    for register in desc.writes:
        if register.bits > 1:
            return False
    return not sets_flags_for_next(instrs, position)
