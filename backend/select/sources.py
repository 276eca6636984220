"""Price the sources that a match leaves to `fold`: what it will take in, and what it will not.

The question is put to legality itself, with registers that stand in for the nodes.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Node
from backend.select.scores import MOVE
from backend.target.equivalents import equivalents
from backend.target.instr_info import InstrInfo
from backend.target.pattern import CONDITION, REGISTER, Pattern
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.model import Immediate, Value
from isa.model.legality import is_legal, size_of

_OWN: Final = 1 << 64  # plus which it is: a source in the unit's own registers ...
_UNIFORM: Final = 2 << 64  # ... or in a uniform one. Anything less is a constant.
_NEVER: Final = 1 << 20


class _Prices:
    """The answers so far for one target, by pattern and the sort of each source."""

    def __init__(self) -> None:
        self.known: dict[tuple[Pattern, tuple[int, ...]], int] = {}


def price_sources(
    instr_info: InstrInfo,
    pattern: Pattern,
    values: list[Value],
    inputs: list[Node],
    scalars: set[int],
) -> int:
    """The cost of the moves and bytes that a match needs beyond its pattern's."""
    sorts: list[int] = []
    plain = True
    for node in inputs:
        if node.op == ops.CONST:
            sorts.append(node.value)
        else:
            sorts.append((_UNIFORM if node.number in scalars else _OWN) + inputs.index(node))
        plain = plain and _OWN <= sorts[-1] < _UNIFORM
    if plain:
        return 0
    known, key = instr_info.cache(_Prices).known, (pattern, tuple(sorts))
    price = known.get(key)
    if price is None:
        price = known[key] = _search(instr_info.target_info, pattern, values, sorts)
    return price


def _search(
    target_info: TargetInfo, pattern: Pattern, values: list[Value], sorts: list[int]
) -> int:
    foreign = list(dict.fromkeys([sort for sort in sorts if not _OWN <= sort < _UNIFORM]))
    best = MOVE * len(foreign)
    if len(pattern.steps) > 1:
        return best
    for chosen in range(1, 1 << len(foreign)):
        folded = [foreign[bit] for bit in range(len(foreign)) if chosen >> bit & 1]
        filled = _stand_ins(target_info, pattern, values, sorts, folded)
        if filled is not None:
            moves = MOVE * (len(foreign) - len(folded))
            best = min(best, moves + _growth(target_info, pattern, filled))
    return best


def _stand_ins(
    target_info: TargetInfo,
    pattern: Pattern,
    values: list[Value],
    sorts: list[int],
    folded: list[int],
) -> list[Value] | None:
    filled, position = values.copy(), 0
    if pattern.registers is not None:
        filled[0] = pattern.registers.registers[0]
    for slot, registers in pattern.temporaries:
        filled[slot] = registers.registers[0]
    for leaf in pattern.leaves:
        if leaf.kind == CONDITION and leaf.registers is not None:
            filled[leaf.slots[0]] = leaf.registers.registers[0]
        elif leaf.kind == REGISTER:
            sort = sorts[position]
            position += 1
            if leaf.registers is None:
                return None
            if sort in folded and (leaf.tied or leaf.registers.bits != leaf.width):
                return None
            if sort in folded and sort < _OWN:
                filled[leaf.slots[0]] = Immediate(ops.signed(sort, leaf.width))
            else:
                home = target_info.uniform[leaf.width] if sort in folded else leaf.registers
                filled[leaf.slots[0]] = home.registers[sorts.index(sort) % len(home.registers)]
    return filled


def _growth(target_info: TargetInfo, pattern: Pattern, filled: list[Value]) -> int:
    """The fewest bytes that any form of the instruction adds to take these operands."""
    instr = pattern.steps[0].build(filled, 0)
    desc, target, least = instr.desc, target_info.target, _NEVER
    if is_legal(target, desc, instr.ops):
        least = size_of(desc, instr.ops)
    for form in equivalents(target_info.summaries, target_info.summaries[desc.index]):
        operands = form.operands(instr.ops)
        if operands is not None and is_legal(target, form.desc, operands):
            least = min(least, size_of(form.desc, operands))
    return max(least - desc.size, 0)
