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
from backend.equivalents import survey
from backend.machine import Machine
from backend.toolkit import Toolkit
from isa import ops
from isa.model import RegisterClass, Target
from isa.source import error


def derive(target: Target, rules: ProvedRules) -> Machine:
    if target.abi is None:
        raise error(target.where, f"target '{target.name}' has no 'abi', which compiling needs")
    machine = Machine(target)
    machine.peepholes, machine.warnings = rules.peepholes, rules.warnings
    machine.unproved_combines = rules.unproved_combines
    _find_banks(machine)
    operations = Operations(machine)
    operations.found += explicit_patterns(operations.requirements, rules.patterns)
    operations.derive()
    derive_control(machine)
    derive_addresses(machine)
    derive_atomics(machine)
    derive_packets(machine)
    for desc in target.instructions:
        pair = commutable_inputs(desc)
        if pair is not None:
            machine.commutable[desc.name] = pair
    machine.summaries = survey(target, machine.costs.lanes)
    if machine.costs.lanes:
        machine.scalar = split_units(machine)
    toolkit = Toolkit(machine)
    inserted = machine.moves[:1] + toolkit.loads + toolkit.stores + toolkit.add_immediates[:1]
    inserted += machine.seeds[:1] + toolkit.add_registers[:1]
    machine.fragile_flags = any(step.desc.writes for one in inserted for step in one.steps)
    if machine.fragile_flags:
        drop_fragile_patterns(machine)
    fill_expansions(machine, rules)
    derive_plans(toolkit)
    derive_costs(toolkit)
    if toolkit.scalar is not None:
        derive_plans(toolkit.scalar)
    return machine


def _find_banks(machine: Machine) -> None:
    """Choose the classes that values live in: the largest that hold the arguments."""
    target, abi, word = machine.target, machine.abi, machine.target.word
    reserved = {register.index for register in abi.reserved}

    def room(registers: RegisterClass) -> tuple[int, int]:
        return len(registers.codes.keys() - reserved), -len(registers.registers)

    for bank, arguments in (
        (machine.data, abi.arguments),
        (machine.uniform, abi.uniform_arguments),
    ):
        first = (arguments or abi.results)[:1] if bank is machine.data else arguments[:1]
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
            and bank is machine.data
            and (abi.uniform_arguments or _computes_on(target, pairs))
        ):
            bank[2 * word] = max(pairs, key=room)
    if word not in machine.data:
        raise machine.lacks("no register for arguments or results in its 'abi'")
    home = machine.word_class()
    machine.hard_wired = {r.constant: r for r in home.registers if r.constant is not None}
    machine.costs.widths = sorted(machine.data)
    machine.costs.lanes = bool(machine.uniform)
    machine.costs.registers = room(home)[0]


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
