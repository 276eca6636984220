"""The target's registers as the allocator is to see them."""

from __future__ import annotations

import regalloc
from backend.machine import Machine
from backend.toolkit import Toolkit
from isa.model import Register, RegisterClass


def frame_pointer(machine: Machine) -> Register:
    abi = machine.abi
    if abi.frame is None and not abi.preserved:
        raise machine.lacks("no preserved register to serve as a frame pointer")
    return abi.frame or abi.preserved[-1]


def register_file(toolkit: Toolkit, dynamic_stack: bool) -> regalloc.RegisterFile:
    cached = toolkit.register_files.get(dynamic_stack)
    if cached is not None:
        return cached
    machine = toolkit.machine
    target, abi = machine.target, machine.abi
    reserved = abi.reserved + ([frame_pointer(machine)] if dynamic_stack else [])
    banned = {unit for register in reserved for unit in register.units}
    costly = {unit for r in abi.preserved + ([abi.link] if abi.link else []) for unit in r.units}
    if not toolkit.can_spill(machine.word_class()) and machine.costs.lanes:
        banned |= costly  # there is nowhere to save them
    named = {
        r.index for desc in target.instructions for r in desc.reads + desc.writes if r.bits == 1
    }
    arguments = {register.index: position for position, register in enumerate(abi.arguments)}

    def preference(register: Register) -> tuple[bool, bool, int]:
        place = arguments.get(register.units[0], len(arguments))
        return not costly.isdisjoint(register.units), register is not abi.link, place

    classes = []
    for one in target.classes:
        free = [r for r in one.registers if banned.isdisjoint(r.units) and r.index not in named]
        order = [register.index for register in sorted(free, key=preference)]
        stored = one.bits // 8 if toolkit.can_spill(one) or is_parked(toolkit, one) else 0
        classes.append(regalloc.RegisterClass(one.name, order, stored))
    file = toolkit.register_files[dynamic_stack] = regalloc.RegisterFile(
        [register.units for register in target.registers],
        [[part.index for part in register.parts] for register in target.registers],
        classes,
        [r.index for r in target.registers if not costly.isdisjoint(r.units)],
    )
    return file


def is_parked(toolkit: Toolkit, registers: RegisterClass) -> bool:
    """Whether a class is of uniform registers that, for want of a stack, spill to vector ones."""
    uniform = toolkit.machine.uniform.get(registers.bits)
    return registers is uniform and not toolkit.can_spill(registers)
