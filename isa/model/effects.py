"""What an instruction reads and writes, and its copies under a condition or for a register list."""

from __future__ import annotations

from copy import copy as shallow_copy

from isa.expr import Expr, binary, const, ops, select, substitute, var, walk
from isa.model import JUMP, SET, STORE, Instruction, Kind, Pattern, Statement, Target
from isa.model.spaces import following_size, untagged


def analyse(target: Target, instr: Instruction) -> None:
    """Fill in all that follows from `instr.statements`."""
    read: list[Expr] = []
    written: list[Expr] = []
    for statement in instr.statements:
        for arg in statement.args:
            read += walk(arg)
        if statement.dest is not None:
            written.append(statement.dest)
        if statement.guard is not None:
            read += walk(statement.guard)
            if statement.dest is not None:  # it keeps its value when the guard fails
                read.append(statement.dest)
    if target.lanes is not None:
        read += _lane_reads(target, instr, read, written)
    sources = _numbers(read, ops.VAR)
    instr.defs = _numbers(written, ops.VAR)
    instr.tied = [position for position in instr.defs if position in sources]
    instr.uses = [o.index for o in instr.operands if o.classes and o.index not in instr.defs]
    instr.inputs = instr.uses + [len(instr.operands) + n for n in range(len(instr.tied))]
    instr.reads = [target.registers[index] for index in _numbers(read, ops.REG)]
    instr.writes = [target.registers[index] for index in _numbers(written, ops.REG)]
    kinds = [statement.kind for statement in instr.statements]
    instr.loads = any(part.op == ops.LOAD for part in read)
    instr.stores = STORE in kinds
    instr.jumps = JUMP in kinds
    instr.reads_pc = any(part.op == ops.PC for part in read)
    timed = [] if instr.extra_cycles is None else walk(instr.extra_cycles)
    instr.skips = (instr.reads_pc or bool(timed)) and following_size(target) in read + timed
    instr.side_effects = not instr.described or any(kind > JUMP for kind in kinds)
    if len(target.spaces) > 1:
        addresses = [part.args[0] for part in read if part.op == ops.LOAD]
        addresses += [one.args[0] for one in instr.statements if one.kind == STORE]
        reached = {untagged(target, address)[0] for address in addresses}
        instr.spaces = [space for space in target.spaces[1:] if space in reached]
    # The compiler knows of no jump whose distance the next instruction sets, and a space that C
    # cannot point into may hold devices.
    instr.side_effects |= instr.skips or any(not space.for_data for space in instr.spaces)


def _lane_reads(
    target: Target, instr: Instruction, read: list[Expr], written: list[Expr]
) -> list[Expr]:
    """Decide whether an instruction works on each lane, and give what it reads because of that."""
    named = [target.registers[index] for index in _numbers(read + written, ops.REG)]
    varying = [o.index for o in instr.operands if any(not one.uniform for one in o.classes)]
    instr.per_lane = bool(varying or instr.lane_masks) or any(not r.uniform for r in named)
    if instr.only_lane is not None:  # the other lanes of its result stay as they are
        return walk(instr.only_lane) + [
            d for d in written if d.op == ops.VAR and d.value in varying
        ]
    mask = None if target.lanes is None else target.lanes.mask
    if mask is None or not instr.per_lane:
        return []
    return [Expr(ops.REG, mask.bits, [], mask.index, mask.name)]


def _numbers(parts: list[Expr], op: int) -> list[int]:
    return sorted({part.value for part in parts if part.op == op})


def guarded(target: Target, statements: list[Statement], guard: Expr) -> list[Statement]:
    """Statements that take effect only if a condition holds."""
    if guard.op == ops.CONST:
        return statements if guard.value else []
    results: list[Statement] = []
    for old in statements:
        if old.kind in (SET, JUMP):
            kept = old.dest or Expr(ops.NEXT, target.code.address, [], 0, "next")
            results.append(Statement(old.kind, old.dest, [select(guard, old.args[0], kept)]))
        else:
            both = guard if old.guard is None else binary(ops.AND, guard, old.guard)
            results.append(Statement(old.kind, old.dest, old.args, both))
    return results


def joined(syntax: list[str | int], predicate: str) -> list[str | int]:
    """A template with a predicate's text in place of -1, and no two texts in a row."""
    result: list[str | int] = []
    for piece in syntax:
        if isinstance(piece, int) and piece >= 0:
            result.append(piece)
            continue
        text = piece if isinstance(piece, str) else predicate
        if result and isinstance(result[-1], str):
            text = str(result.pop()) + text
        text = text if result else text.lstrip()
        if text:
            result.append(str(text))
    if result and isinstance(result[-1], str):
        last = str(result.pop()).rstrip()
        if last:
            result.append(last)
    return result


def predicated(target: Target, instr: Instruction) -> list[Instruction]:
    """The conditional copies of an instruction: the same objects on every call."""
    if instr.predicates and not instr.predicated:
        for predicate in instr.predicates:
            assert predicate.guard is not None
            copy = _copy(instr, f"{instr.name}.{predicate.name}")
            copy.base, copy.guard = instr, predicate.guard
            copy.syntax = joined(instr.predicate_syntax, predicate.text)
            copy.pattern = _with_code(instr.pattern, instr.predicate_bits, predicate.code)
            copy.statements = guarded(target, instr.statements, predicate.guard)
            if instr.extra_cycles is not None:
                none = const(0, instr.extra_cycles.width)
                copy.extra_cycles = select(predicate.guard, instr.extra_cycles, none)
            analyse(target, copy)
            instr.predicated.append(copy)
    return instr.predicated


def every_instruction(target: Target) -> list[Instruction]:
    """All instructions, and then their conditional copies."""
    copies = [copy for instr in target.instructions for copy in predicated(target, instr)]
    return target.instructions + copies


def specialise(target: Target, instr: Instruction, position: int, value: int) -> Instruction:
    """A copy whose statements and effects are those for one value of an immediate operand."""
    copy = instr.specialised.get((position, value))
    if copy is not None:
        return copy
    width = instr.operands[position].width
    known = {var(position, width): const(value, width)}
    copy = instr.specialised[position, value] = _copy(instr, instr.name)
    for old in instr.statements:
        args = [substitute(arg, known) for arg in old.args]
        guard = const(1, 1) if old.guard is None else substitute(old.guard, known)
        if old.kind == SET and args[0] == old.dest or old.kind == JUMP and args[0].op == ops.NEXT:
            continue
        if guard.op != ops.CONST:
            copy.statements.append(Statement(old.kind, old.dest, args, guard))
        elif guard.value:
            copy.statements.append(Statement(old.kind, old.dest, args))
    analyse(target, copy)
    return copy


def replace_kinds(instr: Instruction, position: int, kinds: list[Kind]) -> None:
    """Operands and kinds are shared between instructions, so they are copied."""
    operand = shallow_copy(instr.operands[position])
    operand.kinds = kinds
    operand.classes = [kind.registers for kind in kinds if kind.registers is not None]
    instr.operands = [operand if old.index == position else old for old in instr.operands]
    instr.predicated = []


def with_statements(target: Target, instr: Instruction, statements: list[Statement]) -> Instruction:
    """A copy that does what the instruction is known to do where it is used."""
    copy = _copy(instr, instr.name)
    copy.statements = statements
    analyse(target, copy)
    return copy


def _copy(instr: Instruction, name: str) -> Instruction:
    """All but the statements and what follows from them."""
    copy = Instruction(name)
    copy.family, copy.index, copy.where = instr.family, instr.index, instr.where
    copy.operands, copy.syntax = instr.operands, instr.syntax
    copy.size, copy.pattern = instr.size, instr.pattern
    copy.latency, copy.selectable, copy.described = instr.latency, instr.selectable, instr.described
    copy.base, copy.guard = instr.base, instr.guard
    copy.extra_cycles, copy.taken_penalty = instr.extra_cycles, instr.taken_penalty
    copy.budgets, copy.requirements = instr.budgets, instr.requirements
    copy.distinct, copy.issue, copy.new = instr.distinct, instr.issue, instr.new
    copy.forms, copy.lane_masks, copy.only_lane = instr.forms, instr.lane_masks, instr.only_lane
    copy.counters, copy.unordered, copy.replayed = instr.counters, instr.unordered, instr.replayed
    return copy


def _with_code(pattern: Pattern, positions: list[int], code: int) -> Pattern:
    result = Pattern()
    result.parcels, result.size, result.pieces = pattern.parcels, pattern.size, pattern.pieces
    result.mask, result.match, result.ignored = pattern.mask, pattern.match, pattern.ignored
    result.sums, result.twins = pattern.sums, pattern.twins
    for bit, position in enumerate(positions):
        result.match = result.match & ~(1 << position) | (code >> bit & 1) << position
    return result
