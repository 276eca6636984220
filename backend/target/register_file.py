"""The target's registers as the allocator is to see them."""

from __future__ import annotations

import regalloc
from backend.mir import MachineFunction
from backend.mir.liveness import mask_of
from backend.target.instr_info import InstrInfo
from backend.target.target_info import TargetInfo
from isa.model import Immediate, Register, RegisterClass


def frame_pointer(target_info: TargetInfo) -> Register:
    if target_info.frame is None:
        raise target_info.lacks("no preserved register to serve as a frame pointer")
    return target_info.frame


def uses_slots(function: MachineFunction) -> bool:
    instrs = [instr for block in function.blocks for instr in block.instrs]
    return any(isinstance(v, Immediate) and v.slot >= 0 for instr in instrs for v in instr.ops)


class _RegisterFiles:
    def __init__(self) -> None:
        self.known: dict[tuple[bool, bool, int], regalloc.RegisterFile] = {}


def register_file(
    instr_info: InstrInfo,
    dynamic_stack: bool,
    launched: bool = False,
    spare: list[Register] | None = None,
) -> regalloc.RegisterFile:
    """A function that is `launched` has no caller's registers to keep. `spare` are left out."""
    files, key = (
        instr_info.cache(_RegisterFiles).known,
        (dynamic_stack, launched, mask_of(spare or [])),
    )
    cached = files.get(key)
    if cached is not None:
        return cached
    target_info = instr_info.target_info
    target, abi = target_info.target, target_info.abi
    reserved = (
        abi.reserved + ([frame_pointer(target_info)] if dynamic_stack else []) + (spare or [])
    )
    banned = {unit for register in reserved for unit in register.units}
    banned.update(r.index for r in target.registers if target_info.scratch >> r.index & 1)
    costly = {unit for r in abi.preserved + ([abi.link] if abi.link else []) for unit in r.units}
    costly = set() if launched else costly
    if target.lanes is not None and not instr_info.can_spill(target_info.word_class()):
        banned |= costly  # there is nowhere to save them
    named = {
        r.index for desc in target.instructions for r in desc.reads + desc.writes if r.bits == 1
    }
    arguments = {r.index: position ^ abi.descending for position, r in enumerate(abi.arguments)}

    def preference(register: Register) -> tuple[bool, bool, int]:
        place = arguments.get(register.units[0], len(arguments))
        return not costly.isdisjoint(register.units), register is not abi.link, place

    classes = []
    for one in target.classes:
        free = [r for r in one.registers if banned.isdisjoint(r.units) and r.index not in named]
        spills = instr_info.can_spill(one)
        if not (spills or target_info.uniform):  # nothing could save them
            free = [r for r in free if r not in abi.preserved]
        order = [register.index for register in sorted(free, key=preference)]
        stored = target.cells(one.bits) if spills or is_parked(instr_info, one) else 0
        classes.append(regalloc.RegisterClass(one.name, order, stored))
    file = files[key] = regalloc.RegisterFile(
        [register.units for register in target.registers],
        [[part.index for part in register.parts] for register in target.registers],
        classes,
        [r.index for r in target.registers if costly.issuperset(r.units)],
    )
    return file


def is_parked(instr_info: InstrInfo, registers: RegisterClass) -> bool:
    """Whether a class is of uniform registers that, for want of a stack, spill to vector ones."""
    uniform = instr_info.target_info.uniform.get(instr_info.target_info.target.word)
    return registers is uniform and not instr_info.can_spill(registers)
