"""Fold the sum that makes an address into the accesses that use it.

It may be a place in the frame, a constant offset, or a uniform base. All of its users take it or
none does, so that no value lives longer in vain.
"""

from __future__ import annotations

from itertools import permutations

from backend import mir
from backend.codegen.fold.attempts import Attempts
from backend.codegen.fold.sites import Site, Sites
from backend.codegen.fold.sums import Sum, sum_in
from backend.mir import MachineInstr
from backend.target.addressing import Mode, mode_of, other_modes
from backend.target.moves import number_of
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import size_of


def fold_addresses(sites: Sites, attempts: Attempts) -> None:
    tried: set[int] = set()
    for site in sites.all:
        again = site.instr.desc.loads or site.instr.desc.stores
        while again and site.instr.desc.index >= 0:
            again = False
            for position in site.instr.desc.uses:
                register = site.instr.ops[position]
                writer = sites.writer(register)
                if writer is None or not isinstance(register, Register) or register.index in tried:
                    continue
                if _may_be_sum(sites, writer) and _is_base(sites, site, position):
                    tried.add(register.index)
                    again = _fold_sum(sites, attempts, writer, register)
                    if again:
                        break


def _may_be_sum(sites: Sites, writer: Site) -> bool:
    desc = writer.instr.desc
    if desc.index < 0:
        return desc.index == mir.ADDRESS or desc.index == mir.GATHER or desc.index == mir.COPY
    return sites.moves.summary(desc).adds


def _is_base(sites: Sites, site: Site, position: int) -> bool:
    mode = mode_of(sites.context.instr_info, site.instr.desc)
    return mode is not None and (position, ops.VAR) in mode.registers


def _fold_sum(sites: Sites, attempts: Attempts, writer: Site, register: Register) -> bool:
    readers = sites.readers(register)
    if not attempts.tracing and not all(
        one.instr.desc.loads or one.instr.desc.stores for one in readers
    ):
        return False
    total = sum_in(sites, writer, register)
    if total is None:
        return False
    zero: MachineInstr | None = None
    if sites.known(register) is not None and register.bits > attempts.target.word:
        # One move gives an index of 0, where a copy of the base takes one for each word.
        index = sites.stand_in(attempts.context.target_info.word_class())
        zero = sites.moves.make(index, Immediate(0))
        total.registers += [] if zero is None else [(index, ops.ZEXT)]
    folds: list[tuple[Site, MachineInstr]] = []
    for reader in readers:
        if all(sites.survives(start, read, reader) for start, read in total.reads):
            new = _readdressed(sites, attempts, writer, reader, register, total)
            folds += [] if new is None else [(reader, new)]
    pays = (
        len(folds) == sites.uses(register) and sites.wanted(writer, writer.instr.defs()[1:]) is None
    )
    if pays and zero is not None:
        sites.adopt(zero.register(zero.desc.defs[0]))
        sites.forget(register)
        attempts.all_or_none(sites, folds, True)
        sites.commit(writer, writer.instr.uses(), zero.desc, zero.ops)
        return True
    return attempts.all_or_none(sites, folds, pays)


def _readdressed(
    sites: Sites, attempts: Attempts, writer: Site, site: Site, register: Register, total: Sum
) -> MachineInstr | None:
    instr, instr_info = site.instr, sites.context.instr_info
    mode = mode_of(instr_info, instr.desc) if instr.desc.index >= 0 else None
    if mode is None or mode.width != register.bits:
        return None
    terms = [(instr.register(position), how) for position, how in mode.registers]
    given = 0 if mode.term is None else number_of(instr.ops[mode.offset])
    if given is None or (register, ops.VAR) not in terms:
        return None
    if total.slot >= 0 and (len(terms) > 1 or total.registers[0][0] in instr.ops):
        return None  # `frame` looks for the stack pointer and an offset, and no more
    terms.remove((register, ops.VAR))
    offset = ops.signed(mode.adds(given) + total.offset, mode.width)
    size = size_of(instr.desc, instr.ops)
    for other in [mode, *other_modes(instr_info, mode)]:
        if other.adds(offset) != offset or (total.slot >= 0 and other.term is None):
            continue
        for order in permutations(total.registers + terms):
            if [how for _, how in order] == [how for _, how in other.registers]:
                values = _operands(instr, other, [one for one, _ in order], offset, total.slot)
                if attempts.allows(writer, site, other.desc, values, size):
                    return MachineInstr(other.desc, values)
    return None


def _operands(
    instr: MachineInstr, mode: Mode, registers: list[Register], offset: int, slot: int
) -> list[Value]:
    old, new = instr.desc, mode.desc
    by_name = {operand.name: instr.ops[operand.index] for operand in old.operands}
    for (position, _), register in zip(mode.registers, registers, strict=True):
        by_name[new.operands[position].name] = register
    if mode.term is not None:
        by_name[new.operands[mode.offset].name] = mir.slot_offset(slot, offset)
    return [by_name[operand.name] for operand in new.operands] + instr.ops[len(old.operands) :]
