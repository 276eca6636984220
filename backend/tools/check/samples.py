"""Instructions with random operands, and whether two of them do the same."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from isa.asm.printer import Printer
from isa.model import Immediate, Instruction, Target, packets
from isa.model.effects import predicated
from isa.model.encoding import Decoded, EncodingError, encode
from isa.model.equivalence import same_meaning
from isa.model.packets import Member
from isa.model.sampling import random_packet
from isa.source import error

_ATTEMPTS = 50
_BUDGET = 2000  # samples of a whole target, unless it has more instructions than this


class Sample:
    """`members` are `instr`, last, and on a machine with packets whatever it needs beside it."""

    def __init__(self, target: Target, members: list[Member], address: int) -> None:
        self.target = target
        self.instr, self.values = members[-1]
        self.members = members
        self.address = address
        self.data = encode_group(target, members, address)

    def text(self, printer: Printer, name: Callable[[int], str] | None = None) -> str:
        """`name` gives a label for a branch's distance."""
        lines = []
        for instr, values in self.members:
            values = values.copy()
            for operand, value in zip(instr.operands, values, strict=True):
                relative = any(kind.relative for kind in operand.kinds)
                if name and relative and isinstance(value, Immediate):
                    values[operand.index] = Immediate(0, name(value.value - self.address))
            lines.append(printer.instruction(instr, values))
        return lines[0] if self.target.packets is None else "{ " + "; ".join(lines) + " }"

    def means(self, others: list[Member]) -> bool:
        return same_meaning(self.target, self.members, others, self.address)


def encode_group(target: Target, members: list[Member], address: int) -> bytes:
    if target.packets is None:
        return b"".join(encode(target, instr, values, address) for instr, values in members)
    ordered = [members[number] for number in packets.order(target, members)]
    return packets.encode_packet(target, ordered, address)


def draw(target: Target, instr: Instruction, rng: Random, address: int) -> Sample:
    reason = ""
    for _ in range(_ATTEMPTS):
        members = random_packet(target, instr, rng, address)
        for operand, value in zip(instr.operands, members[-1][1], strict=True):
            if instr.jumps and operand.kinds[0].relative and isinstance(value, Immediate):
                value.value &= -target.code_align
        try:
            return Sample(target, members, address)
        except EncodingError as failure:
            reason = failure.message
    raise error(instr.where, f"'{instr.name}' cannot be encoded: {reason}")


def draw_several(target: Target, instr: Instruction, rng: Random, address: int) -> list[Sample]:
    """Some samples of an instruction, and one of a conditional copy."""
    count = max(2, min(24, _BUDGET // len(target.instructions))) if instr.operands else 1
    found = [draw(target, instr, rng, address) for _ in range(count)]
    if instr.predicates:
        found.append(draw(target, rng.choice(predicated(target, instr)), rng, address))
    return found


def members_of(decoded: list[Decoded]) -> list[Member]:
    return [(one.instr, one.values) for one in decoded]
