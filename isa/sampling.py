"""Random legal operands, for tests and for checks against other tools."""

from __future__ import annotations

from random import Random
from typing import Final

from isa import ops
from isa.legality import is_legal
from isa.model import Immediate, Instruction, Kind, Target, Value
from isa.source import error

_ATTEMPTS: Final = 2000


def random_values(target: Target, instr: Instruction, rng: Random, address: int) -> list[Value]:
    """Operands with which an instruction is legal at an address. The ends of ranges are common."""
    for _ in range(_ATTEMPTS):
        values = [
            _draw(rng.choice(each.kinds), each.width, rng, address) for each in instr.operands
        ]
        if is_legal(target, instr, values):
            return values
    raise error(instr.where, f"no legal operands for '{instr.name}' in {_ATTEMPTS} random tries")


def _draw(kind: Kind, width: int, rng: Random, address: int) -> Value:
    if kind.registers is not None:
        return rng.choice(kind.registers.registers)
    if kind.table is not None:
        number = rng.choice(list(kind.table))
    elif rng.random() < 0.25:
        corners = [kind.low, kind.high, 0, kind.align, -kind.align]
        number = rng.choice([corner for corner in corners if kind.low <= corner <= kind.high])
    else:
        number = rng.randrange(kind.low, kind.high + 1, kind.align)
    return Immediate(ops.signed(number + (address + kind.bias if kind.relative else 0), width))
