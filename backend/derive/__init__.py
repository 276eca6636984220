"""Work out from a description all that the compiler needs to know about it."""

from __future__ import annotations

from backend.derive import registers
from backend.derive.accesses import derive_accesses
from backend.derive.addresses import derive_addresses
from backend.derive.atomics import derive_atomics
from backend.derive.chains import derive_chains
from backend.derive.control import derive_control
from backend.derive.explicit import drop_fragile_patterns, explicit_patterns
from backend.derive.lanes import split_units
from backend.derive.lemmas import derive_lemmas, file_stack_steps, stack_steps
from backend.derive.macros import derive_macros
from backend.derive.masks import derive_masks, file_diverging
from backend.derive.operations import Operations, commutable_inputs
from backend.derive.packets import derive_packets
from backend.derive.proved import ProvedRules
from backend.derive.scoped_atomics import derive_scoped_atomics
from backend.derive.services import derive_services
from backend.derive.snippets import derive_snippets
from backend.derive.tables import derive_costs, derive_plans, fill_expansions
from backend.target.equivalents import survey
from backend.target.instr_info import InstrInfo
from backend.target.roles import role_faults
from backend.target.sequences import STORE, Goal
from backend.target.target_info import TargetInfo
from isa.model import Target
from isa.source import Diagnostic, InputError, error


def derive(target: Target, rules: ProvedRules) -> TargetInfo:
    """The result keeps the target, whose ABI it completes."""
    if target.abi is None:
        raise error(target.where, f"target '{target.name}' has no 'abi', which compiling needs")
    target_info = TargetInfo(target)
    target_info.peepholes, target_info.warnings = rules.peepholes, rules.warnings
    target_info.unproved_combines = rules.unproved_combines
    _derive_primitives(target_info)
    operations = Operations(InstrInfo(target_info))
    operations.found += explicit_patterns(operations.requirements, rules.patterns)
    operations.derive(derive_macros(target_info) + derive_masks(target_info))
    file_diverging(target_info)
    derive_chains(target_info, operations.conditions.tests)
    derive_addresses(target_info)
    (derive_atomics if target.lanes is None else derive_scoped_atomics)(target_info)
    derive_snippets(target_info)
    derive_accesses(target_info)
    derive_packets(target_info)
    for desc in target.instructions:
        pair = commutable_inputs(desc)
        if pair is not None:
            target_info.commutable[desc.name] = pair
    target_info.summaries = survey(target)
    target_info.has_modifiers = any(one.modifiers or one.signed for one in target_info.summaries)
    if target_info.uniform:
        target_info.scalar = split_units(target_info)
    instr_info = InstrInfo(target_info)
    first, stack = target_info.abi.results[0], target_info.abi.stack
    if target_info.scalar is None or not instr_info.is_single(Goal(STORE, first, stack)):
        registers.find_scratch(instr_info)
    if target_info.scalar is None:  # or else the vector unit can do without the flags
        registers.find_fragile(instr_info)
    if target_info.fragile:
        drop_fragile_patterns(target_info)
    registers.note_used(instr_info)
    for one in target.classes:
        target_info.spillable[one.index] = instr_info.finds_spill(one)
    fill_expansions(target_info, rules)
    derive_plans(instr_info)
    derive_costs(instr_info)
    if instr_info.scalar is not None:
        derive_plans(instr_info.scalar)
    return target_info


def _derive_primitives(target_info: TargetInfo) -> None:
    _check_roles(target_info)
    registers.find_homes(target_info)
    derive_lemmas(target_info)
    steps = stack_steps(target_info)
    derive_control(target_info, steps)
    _check_roles(target_info)  # with the link register that the calls turned out to use
    file_stack_steps(target_info, steps)
    derive_services(target_info)
    registers.find_banks(target_info)
    registers.find_special(target_info)
    registers.find_frame_pointer(target_info)


def _check_roles(target_info: TargetInfo) -> None:
    target = target_info.target
    faults = role_faults(target_info.abi, target.word, target.data_model.pointer_bits)
    if faults:
        raise InputError([Diagnostic(target_info.abi.where, fault) for fault in faults])
