"""Random legal operands, for tests and for checks against other tools."""

from __future__ import annotations

from random import Random
from typing import Final

from isa.expr import ops
from isa.model import Immediate, Instruction, Kind, Target, Value
from isa.model.legality import is_legal, size_of
from isa.model.packets import Member, refusal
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


def random_packet(target: Target, instr: Instruction, rng: Random, address: int) -> list[Member]:
    """A legal packet that ends with an instruction, after the producers of its `new` operands."""
    for _ in range(_ATTEMPTS):
        values = random_values(target, instr, rng, address)
        members = [_producer(target, instr, values, at, rng, address) for at in instr.new]
        members.append((instr, values))
        size = sum([size_of(*member) for member in members])
        if target.packets is None or not refusal(target, members, size):
            return members
    raise error(instr.where, f"no legal packet for '{instr.name}' in {_ATTEMPTS} random tries")


def _producer(
    target: Target, instr: Instruction, values: list[Value], at: int, rng: Random, address: int
) -> Member:
    able = [
        other
        for other in target.instructions
        if len(other.defs) == 1 and not (other.new or other.tied or other.loads or other.stores)
        if other.operands[other.defs[0]].classes == instr.operands[at].classes
    ]
    if not able:
        raise error(instr.where, f"no instruction gives '{instr.name}' its new value")
    producer = rng.choice(able)
    operands = random_values(target, producer, rng, address)
    operands[producer.defs[0]] = values[at]
    return producer, operands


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
