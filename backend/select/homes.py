"""Choose the register bank of each value, on a machine with more than one.

Requires a finished cover. A value stays in the bank that its instruction writes, and is copied
where a user wants another. A phi goes where most of its operands and users are.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.select.cover import Cover
from isa.model import RegisterClass

_FEWEST: Final = 3  # registers in a bank that is to hold values for longer than an instruction


def choose_banks(cover: Cover) -> dict[int, RegisterClass]:
    """By node, for those that are not in the usual one."""
    target_info, found = cover.context.target_info, dict[int, RegisterClass]()
    reserved = target_info.abi.reserved
    for bank in target_info.banks:
        if sum(register not in reserved for register in bank.registers) < _FEWEST:
            continue
        for number, match in cover.matches.items():
            if match.pattern is not None and target_info.bank_of(match.pattern.registers) is bank:
                found[number] = bank
        for phi in [phi for block in cover.function.blocks for phi in block.phis]:
            if _votes(cover, phi, bank, found) > 0:
                found[phi.number] = bank
    return found


def _votes(cover: Cover, phi: ir.Node, bank: RegisterClass, found: dict[int, RegisterClass]) -> int:
    made = [cover.current(arg) for arg in phi.args]
    votes = sum(1 if found.get(arg.number) is bank else -1 for arg in made if arg.block is not None)
    return votes + cover.matcher.votes(phi, bank)
