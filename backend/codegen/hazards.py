"""Keep the target's table of hazards, by padding with no-ops.

Requires the final order of blocks. Nothing is known of the code beyond a call, a return or inline
assembly, so a hazard that could matter there runs out first. A run of accesses that may be
replayed is broken where one of them would write what another, or it itself, reads.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr, cfg
from backend.mir.liveness import mask_of
from backend.target.context import Context
from isa.model import Target
from isa.model.waits import endangered, nops, opened, states_of

# By a hazard's position and the wait states that it still needs: the register units in danger.
_Open = dict[tuple[int, int], int]


def _padding(target: Target, states: int, line: int) -> list[MachineInstr]:
    return [MachineInstr(desc, values, line) for desc, values in nops(target, states)]


def _later(hazards: _Open, states: int) -> _Open:
    return {(n, left - states): units for (n, left), units in hazards.items() if left > states}


class _Exposed:
    """For each hazard, the register units that its second instruction could use at all."""

    def __init__(self) -> None:
        self.units: list[int] = []


def _exposed(context: Context) -> list[int]:
    target, known = context.target, context.instr_info.cache(_Exposed)
    for hazard in [] if known.units else target.waits.hazards:
        descs = [target.instructions[index] for index in hazard.second]
        named = "" if hazard.overwrites else hazard.operand
        operands = [one for desc in descs for one in desc.operands if named in ("", one.name)]
        registers = [r for one in {c for o in operands for c in o.classes} for r in one.registers]
        known.units.append(mask_of(registers + [r for d in descs for r in d.reads + d.writes]))
    return known.units


def _endangered(context: Context, number: int, instr: MachineInstr) -> int:
    """Beyond a call or a return, only what is live can be read."""
    hazard, abi = context.target.waits.hazards[number], context.target_info.abi
    if instr.desc.index == mir.ASM:
        return _exposed(context)[number]
    units = endangered(hazard, instr.desc, instr.ops)
    if instr.flags & (mir.CALL | mir.RETURN):
        live = -1 if hazard.overwrites else mask_of([*instr.extra_uses, *abi.preserved, abi.stack])
        units |= live & _exposed(context)[number]
    return units


def _walk(context: Context, block: MachineBlock, hazards: _Open, out: list[MachineInstr]) -> _Open:
    target, table = context.target, context.target.waits.hazards
    for instr in block.instrs:
        desc, values = instr.desc, instr.ops
        opaque = desc.index == mir.ASM
        leaves = opaque or instr.flags & (mir.CALL | mir.RETURN)
        needed = [k[1] for k, units in hazards.items() if units & _endangered(context, k[0], instr)]
        # A call or a return is itself a wait state before whatever it leads to.
        states = max(needed, default=0) - bool(leaves and not opaque)
        if states > 0:
            out += _padding(target, states, instr.line)
        out.append(instr)
        hazards = {} if leaves else _later(hazards, states + states_of(target, desc, values))
        for number, hazard in enumerate(table):
            units = opened(hazard, desc, values)
            if opaque:
                units = mask_of(instr.uses() if hazard.overwrites else instr.defs()) & hazard.units
            if units:
                hazards[number, hazard.states] = units
    return hazards


def _break_replays(target: Target, function: MachineFunction) -> None:
    rows = read = written = 0
    for block in function.blocks:
        out: list[MachineInstr] = []
        for instr in block.instrs:
            own = instr.desc.replayed
            reads, writes = mask_of(instr.uses()), mask_of(instr.defs())
            if own & rows and (read | reads) & (written | writes):
                out += _padding(target, 1, instr.line)
                rows = 0
            read, written = (read | reads, written | writes) if own & rows else (reads, writes)
            rows = own
            out.append(instr)
        block.instrs = out


def pad_hazards(function: MachineFunction, context: Context) -> None:
    target, blocks = context.target, function.blocks
    if target.waits.replayed:
        _break_replays(target, function)
    if not target.waits.hazards:
        return
    cfg.number(function)
    arriving: list[_Open] = [{} for _ in blocks]
    pending = blocks[::-1]
    while pending:
        block = pending.pop()
        hazards = _walk(context, block, arriving[block.index].copy(), [])
        for succ in block.succs:
            known = arriving[succ.index]
            if any(units & ~known.get(key, 0) for key, units in hazards.items()):
                known.update({key: units | known.get(key, 0) for key, units in hazards.items()})
                pending.append(succ)
    for block in blocks:
        out: list[MachineInstr] = []
        _walk(context, block, arriving[block.index], out)
        block.instrs = out
