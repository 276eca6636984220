"""Counters and hazards: what the compiler keeps and the simulator checks.

A wait for a count of n completes an ordered access after which at least n more ordered ones of its
counter have started, and an unordered access only if n is 0. Sets of registers are masks of their
units. Requires physical registers.
"""

from __future__ import annotations

from isa.model import Counter, Hazard, Immediate, Instruction, Register, Target, Value


def units_of(registers: list[Register]) -> int:
    mask = 0
    for register in registers:
        if register.constant is None:
            for unit in register.units:
                mask |= 1 << unit
    return mask


def _given(values: list[Value], positions: list[int]) -> list[Register]:
    found: list[Register] = []
    for position in positions:
        value = values[position]
        if isinstance(value, Register):
            found.append(value)
    return found


def units_read(instr: Instruction, values: list[Value]) -> int:
    return units_of(_given(values, instr.uses + instr.tied) + instr.reads)


def units_written(instr: Instruction, values: list[Value]) -> int:
    return units_of(_given(values, instr.defs) + instr.writes)


def _number(value: Value) -> int:
    assert isinstance(value, Immediate)
    return value.value


def waited(target: Target, instr: Instruction, values: list[Value]) -> dict[Counter, int]:
    """The counters that an instruction waits for, each with the count that it leaves at most."""
    found: dict[Counter, int] = {}
    for counter in target.waits.counters:
        if counter.wait is not None and counter.wait.index == instr.index:
            count = _number(values[counter.position])
            if count < counter.most:
                found[counter] = count
    return found


def wait_instructions(
    target: Target, counts: dict[Counter, int]
) -> list[tuple[Instruction, list[Value]]]:
    """What waits until each counter is at most its count, and for nothing else."""
    found: dict[Instruction, list[Value]] = {}
    for counter in target.waits.counters:
        wait = counter.wait
        if wait is not None and counter in counts:
            if wait not in found:
                found[wait] = [Immediate(operand.kinds[-1].high) for operand in wait.operands]
            found[wait][counter.position] = Immediate(min(counts[counter], counter.most - 1))
    return list(found.items())


def states_of(target: Target, instr: Instruction, values: list[Value]) -> int:
    """The wait states that an instruction puts between its neighbours."""
    nop = target.waits.nop
    if nop is None or nop.index != instr.index or not values:
        return 1
    return _number(values[0]) % target.waits.nop_most + 1


def nops(target: Target, states: int) -> list[tuple[Instruction, list[Value]]]:
    """The fewest instructions that do nothing for so many wait states."""
    nop, most = target.waits.nop, target.waits.nop_most
    assert nop is not None
    found: list[tuple[Instruction, list[Value]]] = []
    for left in range(states, 0, -most):
        found.append((nop, [Immediate(min(left, most) - 1) for _ in nop.operands]))
    return found


def _read(hazard: Hazard, instr: Instruction, values: list[Value]) -> int:
    if not hazard.operand:
        return units_read(instr, values)
    return units_of(_given(values, [o.index for o in instr.operands if o.name == hazard.operand]))


def opened(hazard: Hazard, instr: Instruction, values: list[Value]) -> int:
    """The registers for which an instruction is the first of a hazard's two."""
    if instr.index not in hazard.first:
        return 0
    used = _read(hazard, instr, values) if hazard.overwrites else units_written(instr, values)
    return used & hazard.units


def endangered(hazard: Hazard, instr: Instruction, values: list[Value]) -> int:
    """Those for which it is the second."""
    if instr.index not in hazard.second:
        return 0
    used = units_written(instr, values) if hazard.overwrites else _read(hazard, instr, values)
    return used & hazard.units
