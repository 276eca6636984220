"""Relate loads and stores to each other: those that differ only in width, or in being volatile."""

from __future__ import annotations

from backend.derive.forms import variable
from backend.target.target_info import Access, TargetInfo
from isa.expr import Expr, ops
from isa.model import SET, STORE, Instruction, Target
from isa.model.spaces import untagged


def derive_accesses(target_info: TargetInfo) -> None:
    target = target_info.target
    _find_coherent(target_info)
    spaces = {one.space for one in target.data_model.address_spaces.values() if one.word_aligned}
    families: dict[object, dict[int, Instruction]] = {}
    for desc in target.instructions if spaces else []:
        found = _as_access(target, desc) if desc.selectable and not desc.side_effects else None
        if found is not None and found[0] in spaces:
            _, access, key = found
            access.widths = families.setdefault(key, {})
            access.widths.setdefault(desc.operands[access.data].width, desc)
            target_info.accesses[desc.name] = access
    for access in target_info.accesses.values():
        for desc in access.widths.values() if len(access.widths) > 1 else []:
            target_info.unselected[desc.name] = ""


def _find_coherent(target_info: TargetInfo) -> None:
    """An instruction's name lists the rows of its variants."""
    target, row = target_info.target, target_info.target.volatile_variant
    loads = {desc.name: desc for desc in target.instructions if desc.loads and not desc.stores}
    for name, desc in loads.items() if row else []:
        parts = name.split(".")
        plain = ".".join([part for part in parts if part != row])
        if row in parts[1:] and plain in loads:
            target_info.coherent[plain] = desc
            target_info.unselected[name] = ""


def _terms(target: Target, address: Expr) -> tuple[int, list[Expr], int]:
    """The index of an address's space, what it adds up, and the constant besides."""
    space, whole = untagged(target, address)
    terms, constant, pending = list[Expr](), 0, [whole]
    while pending:
        part = pending.pop()
        if part.op == ops.ADD or (part.op == ops.TRUNC and part is whole):
            pending += part.args
        elif part.op == ops.CONST:
            constant += part.value
        else:
            terms.append(part)
    return space.index, sorted(terms, key=str), constant


def _loads(value: Expr) -> list[Expr]:
    """The parts of a concatenation, low first."""
    return _loads(value.args[1]) + _loads(value.args[0]) if value.op == ops.CONCAT else [value]


def _as_access(target: Target, desc: Instruction) -> tuple[int, Access, object] | None:
    """For one that moves a whole register to or from the bytes at a sum with an offset: its space,
    and a key that it shares with those that differ only in width."""
    if len(desc.statements) != 1 or desc.loads == desc.stores or target.big_endian:
        return None
    main = desc.statements[0]
    data = main.args[1] if main.kind == STORE else main.dest
    pieces = _loads(main.args[0]) if main.kind == SET else []
    if data is None or data.op != ops.VAR or main.guard or any(p.op != ops.LOAD for p in pieces):
        return None
    space, terms, constant = _terms(target, pieces[0].args[0] if pieces else main.args[0])
    for piece in pieces:
        if _terms(target, piece.args[0]) != (space, terms, constant):
            return None
        constant += piece.width // 8
    plain = [term.args[0] if term.op in (ops.SEXT, ops.ZEXT) else term for term in terms]
    offsets = [o.index for o in desc.operands if not o.classes and variable(o) in plain]
    if len(offsets) != 1 or constant != (data.width // 8 if pieces else 0):
        return None
    others = [(o.index, o.type_name) for o in desc.operands if o.index != data.value]
    key = (desc.stores, desc.per_lane, space, tuple(terms), data.value, tuple(others))
    return space, Access(data.value, offsets[0]), key
