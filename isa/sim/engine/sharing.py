"""Say which parts of a large group to compute first, so that its code grows with its operations.

The engines write an expression as a tree, and each arm of a select apart, because a load in the arm
that is not taken must not happen. A value that both arms read would double at every level.
"""

from __future__ import annotations

from isa.expr import Expr, ops, walk_all
from isa.model import Statement

MAX_TREE = 500  # operations that are written as one tree
_MAX_DEPTH = 40  # of such a tree; Python's parser takes 200 nested brackets


def roots(statements: list[Statement]) -> list[Expr]:
    return [part for s in statements for part in (s.guard, *s.args) if part is not None]


def early_parts(statements: list[Statement]) -> list[Expr] | None:
    """The parts, operands first; None if conditional loads leave too large a tree even so."""
    trees = roots(statements)
    if all(tree.size <= MAX_TREE and tree.depth < _MAX_DEPTH for tree in trees):
        return []
    certain = _always_evaluated(statements)
    early: dict[Expr, None] = {}
    left: dict[Expr, tuple[int, int]] = {}  # the size and depth of each part that is not early
    for part in walk_all(trees):
        inner = [left[arg] for arg in part.args if arg in left]
        size = len(part.args) + sum(size for size, _ in inner)
        depth = 1 + max((depth for _, depth in inner), default=0)
        if size > MAX_TREE or depth >= _MAX_DEPTH:
            return None
        if part not in certain and (inner or part.op == ops.LOAD):
            left[part] = size, depth
        elif part.args:
            early[part] = None
    return list(early)


def _always_evaluated(statements: list[Statement]) -> set[Expr]:
    pending = [part for s in statements for part in (s.args if s.guard is None else [s.guard])]
    found: set[Expr] = set()
    while pending:
        part = pending.pop()
        if part not in found:
            found.add(part)
            pending += part.args[:1] if part.op == ops.SELECT else part.args
    return found
