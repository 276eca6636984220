"""Let instructions read a part of a uniform tuple where it is, with no copy to each lane."""

from __future__ import annotations

from backend import mir
from backend.codegen.fold.attempts import Attempts
from backend.codegen.fold.sites import Site, Sites
from backend.mir import MachineInstr
from isa.model import Register, Value


def fold_uniform_parts(sites: Sites, attempts: Attempts) -> None:
    homes = attempts.context.target_info.uniform
    for site in sites.tuples if homes else []:
        instr = site.instr
        if site.dead or instr.flags or instr.desc.index != mir.PART:
            continue
        part, whole = site.result(), sites.origin(instr.ops[1])
        if not isinstance(whole, Register) or part.virtual_class is None or part.bits not in homes:
            continue
        if not part.virtual_class.uniform and (whole.virtual_class or whole).uniform:
            _move_home(sites, attempts, site, whole, sites.stand_in(homes[part.bits]))


def _move_home(
    sites: Sites, attempts: Attempts, site: Site, whole: Register, new: Register
) -> None:
    old, folds = site.result(), list[tuple[Site, MachineInstr]]()
    readers = sites.readers(old)
    for reader in readers:
        ops: list[Value] = [new if one is old else one for one in reader.instr.ops]
        if reader.instr.desc.index >= 0 and old not in reader.instr.extra_uses:
            form = attempts.legal_form(site, reader, MachineInstr(reader.instr.desc, ops))
            folds += [] if form is None else [(reader, form)]
    pays = bool(folds) and len(folds) == len(readers)
    if pays:
        sites.adopt(new)
        sites.forget(old)
        sites.commit(site, site.instr.uses(), site.instr.desc, [new, whole, site.instr.ops[2]])
    attempts.all_or_none(sites, folds, pays)
