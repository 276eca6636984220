"""Whether two groups of instructions, with their operands, do the same."""

from __future__ import annotations

from random import Random

from isa.expr import Expr, evaluate, leaves
from isa.model import Immediate, Statement, Target
from isa.model.binding import bind_group
from isa.model.packets import Member

_STATES = 24


def _identity(members: list[Member]) -> list[str]:
    return sorted(
        repr((instr.name, [v.value if isinstance(v, Immediate) else id(v) for v in values]))
        for instr, values in members
    )


def same_meaning(target: Target, ours: list[Member], theirs: list[Member], address: int) -> bool:
    """Whether two groups are the same, or have the same effects in some random states."""
    if _identity(ours) == _identity(theirs):
        return True
    if not theirs or not all(instr.described for instr, _ in ours + theirs):
        return False
    both = [bind_group(target, members, address, address + 64) for members in (ours, theirs)]
    parts = [part for one in both[0] + both[1] for part in (*one.args, one.guard, one.dest) if part]
    names = list(dict.fromkeys(leaf for part in parts for leaf in leaves(part)))
    rng = Random(0)
    for _ in range(_STATES):
        state = {n: rng.choice([0, 1, *[rng.getrandbits(n.width)] * 4]) for n in names}
        if _effects(both[0], state) != _effects(both[1], state):
            return False
    return True


def _effects(statements: list[Statement], state: dict[Expr, int]) -> set[object]:
    def load(address: int, width: int) -> int:
        return Random(address).getrandbits(width)

    found: set[object] = set()
    for one in statements:
        if one.guard is None or evaluate(one.guard, state, load):
            values = tuple((arg.width, evaluate(arg, state, load)) for arg in one.args)
            if one.dest is None or values != ((one.dest.width, state[one.dest]),):
                found.add((one.kind, one.dest, values))
    return found
