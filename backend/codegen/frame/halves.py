"""Do to a pair in one instruction what neighbouring instructions do to its halves.

Requires physical registers, with copies not yet expanded. Two copies become one, and so does a
carry chain that adds a small constant.
"""

from __future__ import annotations

from backend import mir
from backend.mir import MachineFunction, MachineInstr
from backend.target.chains import Chains, ChainStep
from backend.target.instr_info import InstrInfo
from backend.target.moves import number_of
from backend.target.scavenger import FlagLiveness
from backend.target.sequences import SUM, Goal
from isa.expr import ops
from isa.model import Register


class _Pairs:
    def __init__(self) -> None:
        self.by_halves: dict[tuple[int, int], Register] = {}


def _pair(instr_info: InstrInfo, low: Register, high: Register) -> Register | None:
    known = instr_info.cache(_Pairs).by_halves
    for register in [] if known else instr_info.target_info.target.registers:
        if len(register.parts) == 2:
            known[register.parts[0].index, register.parts[1].index] = register
    return known.get((low.index, high.index))


def _copied(instr: MachineInstr) -> Register | None:
    if instr.flags or instr.desc.index not in (mir.COPY, mir.PART):
        return None
    source = instr.register(1)
    return source if instr.desc.index == mir.COPY else source.parts[instr.immediate(2).value]


def _one_copy(instr_info: InstrInfo, a: MachineInstr, b: MachineInstr) -> MachineInstr | None:
    first, second = _copied(a), _copied(b)
    if first is None or second is None or second is a.ops[0]:
        return None
    to, source = _pair(instr_info, a.register(0), b.register(0)), _pair(instr_info, first, second)
    if to is None:
        to = _pair(instr_info, b.register(0), a.register(0))
        source = _pair(instr_info, second, first)
    return None if to is None or source is None else mir.pseudo(mir.COPY, [to, source], a.line)


def _constant(steps: list[ChainStep], instr: MachineInstr) -> int | None:
    """The number that one of some steps adds or subtracts in place."""
    for one in steps:
        if one.step.desc is instr.desc and instr.desc.tied and not instr.flags:
            if one.second is not None:
                return number_of(instr.ops[one.step.slots.index(2)])
    return None


def _one_sum(
    instr_info: InstrInfo, chains: Chains, a: MachineInstr, b: MachineInstr, live: int
) -> MachineInstr | None:
    for op, sign in ((ops.ADD, 1), (ops.SUB, -1)):
        chain = chains.by_operation[op]
        low, high = _constant(chain.starts, a), _constant(chain.links, b)
        if low is not None and high is not None:
            pair, word = _pair(instr_info, a.defs()[0], b.defs()[0]), a.defs()[0].bits
            if pair is not None and not instr_info.effects.of(b.desc).changes & live:
                number = ops.signed(sign * (high << word | low & ops.mask(word)), pair.bits)
                found = instr_info.sequences.single(
                    Goal(SUM, pair, pair, number), instr_info.flags & ~live
                )
                if found is not None and len(found) == 1:
                    found[0].line = a.line
                    return found[0]
    return None


def join_halves(function: MachineFunction, instr_info: InstrInfo, chains: Chains) -> None:
    liveness = FlagLiveness(function, instr_info)
    for block in function.blocks:
        live, out = liveness.along(block), list[MachineInstr]()
        for position, instr in enumerate(block.instrs):
            both = _one_copy(instr_info, out[-1], instr) if out else None
            if out and both is None:
                both = _one_sum(instr_info, chains, out[-1], instr, live[position + 1])
            if both is None:
                out.append(instr)
            else:
                out[-1] = both
        block.instrs = out
