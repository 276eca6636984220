"""An instruction as the compiler uses it: without what cannot happen in a defined program."""

from __future__ import annotations

from backend import solver
from backend.derive.normal import aligned_address
from backend.ir.definedness import domain
from backend.target.target_info import TargetInfo
from isa.expr import FALSE, TRUE, Expr, any_of, ops, substitute, walk_all
from isa.model import FAULT, SET, STORE, Instruction, Statement
from isa.model.effects import with_statements


def as_used(target_info: TargetInfo, desc: Instruction) -> Instruction:
    """The instruction itself, unless it masks an address or traps."""
    statements = _without_trap(desc.statements) if desc.side_effects else desc.statements
    if (desc.loads or desc.stores) and not desc.jumps:
        statements = [_aligned(target_info, statement) for statement in statements]
    if all(new is old for new, old in zip(statements, desc.statements, strict=False)):
        if len(statements) == len(desc.statements):
            return desc
    view = with_statements(target_info.target, desc, statements)
    view.traps = desc.side_effects and not view.side_effects
    target_info.costs.division_traps |= view.traps
    return view


def _aligned(target_info: TargetInfo, statement: Statement) -> Statement:
    """Lowering leaves only aligned accesses, whose low address bits are clear already."""
    target, args = target_info.target, statement.args
    loads = {
        part: Expr(ops.LOAD, part.width, [address])
        for part in walk_all(args)
        if part.op == ops.LOAD
        if (address := aligned_address(target, part.args[0], part.width)) is not part.args[0]
    }
    if statement.kind == STORE:
        args = [aligned_address(target, args[0], args[1].width), args[1]]
    if not loads and args[:1] == statement.args[:1]:
        return statement
    args = [substitute(arg, loads) for arg in args]
    return Statement(statement.kind, statement.dest, args, statement.guard)


def _without_trap(statements: list[Statement]) -> list[Statement]:
    """A division that is proved to trap only where the IR leaves it undefined is a division."""
    guards = [one.guard for one in statements if one.kind == FAULT and one.guard is not None]
    rest = [one for one in statements if one.kind == SET]
    parts = walk_all([one.args[0] for one in rest])
    divisions = [part for part in parts if ops.is_division(part.op)]
    if not guards or len(guards) + len(rest) < len(statements) or not divisions:
        return statements
    defined = [domain(division) for division in divisions]
    never = any_of(guards)
    if any(solver.prove_equal(never, FALSE, one).status != solver.PROVED for one in defined):
        return statements
    decided = {}
    for part in parts:
        for value in (FALSE, TRUE) if part.op == ops.SELECT else ():
            verdicts = (solver.prove_equal(part.args[0], value, one) for one in defined)
            if all(verdict.status == solver.PROVED for verdict in verdicts):
                decided[part.args[0]] = value
    return [Statement(SET, one.dest, [substitute(one.args[0], decided)]) for one in rest]
