"""Work out from a description all that the compiler needs to know about it."""

from __future__ import annotations

from backend.derive.addresses import derive_addresses
from backend.derive.atomics import derive_atomics
from backend.derive.control import derive_control
from backend.derive.explicit import drop_fragile_patterns, explicit_patterns
from backend.derive.lanes import split_units
from backend.derive.operations import Operations, commutable_inputs
from backend.derive.packets import derive_packets
from backend.derive.proved import ProvedRules
from backend.derive.tables import derive_costs, derive_plans, fill_expansions
from backend.target.equivalents import survey
from backend.target.instr_info import InstrInfo
from backend.target.target_info import TargetInfo
from isa.expr import ops
from isa.model import RegisterClass, Target
from isa.source import error


def derive(target: Target, rules: ProvedRules) -> TargetInfo:
    if target.abi is None:
        raise error(target.where, f"target '{target.name}' has no 'abi', which compiling needs")
    target_info = TargetInfo(target)
    target_info.peepholes, target_info.warnings = rules.peepholes, rules.warnings
    target_info.unproved_combines = rules.unproved_combines
    _find_banks(target_info)
    operations = Operations(target_info)
    operations.found += explicit_patterns(operations.requirements, rules.patterns)
    operations.derive()
    derive_control(target_info)
    derive_addresses(target_info)
    derive_atomics(target_info)
    derive_packets(target_info)
    for desc in target.instructions:
        pair = commutable_inputs(desc)
        if pair is not None:
            target_info.commutable[desc.name] = pair
    target_info.summaries = survey(target, target_info.costs.lanes)
    if target_info.costs.lanes:
        target_info.scalar = split_units(target_info)
    instr_info = InstrInfo(target_info)
    inserted = (
        target_info.moves[:1] + instr_info.loads + instr_info.stores + instr_info.add_immediates[:1]
    )
    inserted += target_info.seeds[:1] + instr_info.add_registers[:1]
    target_info.fragile_flags = any(step.desc.writes for one in inserted for step in one.steps)
    if target_info.fragile_flags:
        drop_fragile_patterns(target_info)
    fill_expansions(target_info, rules)
    derive_plans(instr_info)
    derive_costs(instr_info)
    if instr_info.scalar is not None:
        derive_plans(instr_info.scalar)
    return target_info


def _find_banks(target_info: TargetInfo) -> None:
    """Choose the classes that values live in: the largest that hold the arguments."""
    target, abi, word = target_info.target, target_info.abi, target_info.target.word
    reserved = {register.index for register in abi.reserved}

    def room(registers: RegisterClass) -> tuple[int, int]:
        return len(registers.codes.keys() - reserved), -len(registers.registers)

    for bank, arguments in (
        (target_info.data, abi.arguments),
        (target_info.uniform, abi.uniform_arguments),
    ):
        first = (arguments or abi.results)[:1] if bank is target_info.data else arguments[:1]
        homes = [one for one in target.classes for register in first if register.index in one.codes]
        if not homes:
            continue
        bank[word] = max(homes, key=room)
        pairs = [
            one
            for one in target.classes
            if one.bits == 2 * word and one.registers[0].parts
            if one.registers[0].parts[0].index in bank[word].codes
        ]
        if (
            pairs
            and bank is target_info.data
            and (abi.uniform_arguments or _computes_on(target, pairs))
        ):
            bank[2 * word] = max(pairs, key=room)
    if word not in target_info.data:
        raise target_info.lacks("no register for arguments or results in its 'abi'")
    home = target_info.word_class()
    target_info.hard_wired = {r.constant: r for r in home.registers if r.constant is not None}
    target_info.costs.widths = sorted(target_info.data)
    target_info.costs.lanes = bool(target_info.uniform)
    target_info.costs.registers = room(home)[0]


def _computes_on(target: Target, pairs: list[RegisterClass]) -> bool:
    """Pairs that are only loaded and stored are no use for holding values."""
    return any(
        statement.dest is not None
        and statement.dest.op == ops.VAR
        and desc.operands[statement.dest.value].classes[0] in pairs
        and statement.args[0].op == ops.ADD
        for desc in target.instructions
        for statement in desc.statements
    )
