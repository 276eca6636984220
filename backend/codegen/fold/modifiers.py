"""Fold source and output modifiers.

A *source modifier* is a variant that keeps, clears, sets or flips some bits of an input, as `-|x|`
does. An *output modifier* is an optional word, such as `clamp`. Either is folded only where what
the two instructions do together is, term for term, what the new one does.
"""

from __future__ import annotations

from backend import mir
from backend.codegen.fold.attempts import Attempts
from backend.codegen.fold.sites import Site, Sites
from backend.mir import MachineInstr
from backend.target.equivalents import Summary
from backend.target.moves import number_of
from isa.expr import Expr, binary, const, make, ops, substitute, var, walk_all
from isa.model import Immediate, Instruction, Register, Value


class _Variants:
    """For one target, by family: each variant, under what it does."""

    def __init__(self) -> None:
        self.families: dict[str, dict[object, Instruction]] = {}
        self.found: dict[tuple[Instruction, tuple[int, ...], int, int], Instruction | None] = {}


def fold_modifiers(sites: Sites, attempts: Attempts) -> None:
    if not sites.context.target_info.has_modifiers:
        return
    for site in reversed(
        sites.all
    ):  # so that `-x` is folded before the `|x|` that it was made from
        result = sites.moves.summary(site.instr.desc).result
        if result is not None and ops.is_bitwise(result.op) and not site.dead:
            _fold_source(sites, attempts, site, result)
    for site in sites.all:
        if sites.moves.summary(site.instr.desc).modifiers and not site.dead:
            _fold_output(sites, attempts, site)


def _masks(expr: Expr) -> tuple[Expr, int, int]:
    """An expression as `x & keep ^ flip`."""
    if not ops.is_bitwise(expr.op) or expr.args[1].op != ops.CONST:
        return expr, ops.mask(expr.width), 0
    (x, keep, flip), bits = _masks(expr.args[0]), expr.args[1].value
    if expr.op == ops.AND:
        return x, keep & bits, flip & bits
    return (x, keep, flip ^ bits) if expr.op == ops.XOR else (x, keep & ~bits, flip | bits)


def _masked(x: Expr, keep: int, flip: int) -> Expr:
    return binary(ops.XOR, binary(ops.AND, x, const(keep, x.width)), const(flip, x.width))


def _meaning(desc: Instruction, bindings: dict[Expr, Expr]) -> object:
    """What an instruction does, with each chain of masks written in one way."""
    roots = [substitute(arg, bindings) for statement in desc.statements for arg in statement.args]
    done: dict[Expr, Expr] = {}
    for part in walk_all(roots):
        new = make(part.op, part.width, [done[arg] for arg in part.args]) if part.args else part
        x, keep, flip = _masks(new)
        done[part] = new if x is new else _masked(x, keep, flip)
    places = tuple([statement.dest for statement in desc.statements])
    return desc.size, desc.selectable, len(desc.operands), places, tuple([done[r] for r in roots])


def _variant(
    sites: Sites, desc: Instruction, positions: tuple[int, ...], keep: int, flip: int
) -> Instruction | None:
    """The one that does to some operands what `desc` does to them once they are masked."""
    variants, key = sites.context.instr_info.cache(_Variants), (desc, positions, keep, flip)
    if key not in variants.found:
        family = variants.families.get(desc.family)
        if family is None:
            family = variants.families[desc.family] = {}
            for one in sites.context.target.instructions:
                if one.family == desc.family:
                    family.setdefault(_meaning(one, {}), one)
        names = [var(position, desc.operands[position].width) for position in positions]
        variants.found[key] = family.get(_meaning(desc, {x: _masked(x, keep, flip) for x in names}))
    return variants.found[key]


def _fold_source(sites: Sites, attempts: Attempts, site: Site, result: Expr) -> None:
    instr, register = site.instr, site.result()
    if sites.writer(register) is not site:
        return
    readers = sites.readers(register)
    if not any(sites.moves.summary(one.instr.desc).signed for one in readers):
        return
    values = [sites.origin(value) for value in instr.ops]
    x, keep, flip = _masks(substitute(result, sites.moves.bindings(instr.desc, values)))
    if x.op != ops.VAR or x.width != register.bits:
        return
    source, folds = (
        instr.ops[mir.input_position(instr.desc, x.value)],
        list[tuple[Site, MachineInstr]](),
    )
    for reader in readers:
        if sites.moves.summary(reader.instr.desc).signed and sites.survives(site, source, reader):
            for form in _same_order(attempts, reader.instr):
                given, desc = form.ops, form.desc
                positions = tuple([p for p in desc.uses if given[p] is register])
                variant = _variant(sites, desc, positions, keep, flip) if positions else None
                if variant is not None and len(positions) == given.count(register):
                    wanted = MachineInstr(
                        variant, [source if one is register else one for one in given]
                    )
                    new = attempts.legal_form(site, reader, wanted)
                    folds += [] if new is None else [(reader, new)]
                    break
    alone = sites.wanted(site, instr.defs()[1:]) is None
    attempts.all_or_none(sites, folds, alone and len(folds) == len(readers))


def _same_order(attempts: Attempts, instr: MachineInstr) -> list[MachineInstr]:
    """An instruction, and its other encodings."""
    found = [instr]
    for form in attempts.equivalents(instr):
        values = None if form.commutes else form.operands(instr.ops)
        found += [] if values is None else [MachineInstr(form.desc, values)]
    return found


def _settings(summary: Summary, values: list[Value]) -> dict[str, int]:
    """By name, the output modifiers that are not left out."""
    found: dict[str, int] = {}
    for position, absent in summary.modifiers.items():
        number = number_of(values[position])
        if number is not None and number != absent:
            found[summary.desc.operands[position].name] = number
    return found


def _result(summary: Summary, settings: dict[str, int], inputs: Expr | None = None) -> Expr:
    """With these modifiers, and perhaps with one value for all of its inputs."""
    assert summary.result is not None
    bindings: dict[Expr, Expr] = {}
    for operand in summary.desc.operands:
        name = var(operand.index, operand.width)
        if operand.index in summary.modifiers:
            bindings[name] = const(
                settings.get(operand.name, summary.modifiers[operand.index]), name.width
            )
        elif inputs is not None and inputs.width == name.width:
            bindings[name] = inputs
    return substitute(summary.result, bindings)


def _fold_output(sites: Sites, attempts: Attempts, site: Site) -> None:
    """An instruction that only modifies one value becomes the one that made it, modified."""
    instr, summary = site.instr, sites.moves.summary(site.instr.desc)
    settings, inputs = _settings(summary, instr.ops), [instr.ops[p] for p in instr.desc.inputs]
    if not settings or not summary.alone or instr.flags or len(set(inputs)) != 1:
        return
    value, maker = inputs[0], sites.writer(inputs[0])
    if maker is None or maker.block is not site.block or not isinstance(value, Register):
        return
    if not all(sites.reaches(maker, one, site) for one in maker.instr.uses()):
        return
    if any(
        operand.index not in summary.modifiers and not operand.classes
        for operand in instr.desc.operands
    ):
        return
    for form in _same_order(attempts, maker.instr):
        own = sites.moves.summary(form.desc)
        if own.result is None or not own.modifiers or len(form.desc.statements) > 1:
            continue
        before = _settings(own, form.ops)
        if _result(own, before | settings) == _result(summary, settings, _result(own, before)):
            values = form.ops.copy()
            values[form.desc.defs[0]] = site.result()
            for position in own.modifiers:
                name = form.desc.operands[position].name
                values[position] = (
                    Immediate(settings[name]) if name in settings else values[position]
                )
            new = attempts.legal_form(maker, site, MachineInstr(form.desc, values))
            if new is not None:
                attempts.all_or_none(sites, [(site, new)], sites.uses(value) == len(inputs))
                return
