"""Read a description's `lanes` and `waits`.

Both name kinds of instruction by their forms, so an instruction that a later file adds is counted
and kept apart as its relatives are.
"""

from __future__ import annotations

from isa.description.inheritance import Description
from isa.description.registers import expand, find_register, find_registers
from isa.description.schema import CounterSpec, HazardSpec, NopSpec
from isa.description.weak import unless_inherited
from isa.description.yaml_tree import Findings, Text
from isa.model import Counter, Hazard, Instruction, Lanes, Register, Target
from isa.model.waits import units_of
from isa.source import error, suggest


def add_lanes(target: Target, description: Description) -> None:
    """Requires the registers, and comes before the instructions."""
    spec, abi = description.spec.lanes, description.spec.abi
    if spec is None:
        names = [] if abi is None else expand(abi.uniform_arguments)
        if any(target.register_names.get(name.lower(), Register()).uniform for name in names):
            target.lanes = Lanes()  # both units are there, but only one lane is described
        return
    where = description.places["lanes"]
    if spec.count is None or spec.mask is None:
        raise error(where, "`lanes` needs `count` and `mask`")
    lanes = target.lanes = Lanes(spec.count)
    mask = lanes.mask = find_register(target, spec.mask)
    if not mask.uniform:
        raise error(spec.mask.where, f"'{mask.name}' must be in a class with `uniform: true`")
    if mask.bits != lanes.count:
        message = (
            f"'{mask.name}' has {mask.bits} bits, and needs one for each of {spec.count} lanes"
        )
        raise error(spec.mask.where, message)
    lanes.number = Register("lane", len(target.registers), target.word)
    lanes.number.units = [lanes.number.index]
    target.registers.append(lanes.number)


def add_waits(target: Target, description: Description) -> None:
    """Requires the instructions."""
    spec, lanes, findings = description.spec.waits, description.spec.lanes, Findings()
    if lanes is None or target.lanes is None:
        if spec.model_fields_set:
            raise error(description.places["waits"], "`waits` needs a `lanes` section")
        return
    if target.packets is not None:
        raise error(description.places["lanes"], "a machine cannot have both lanes and packets")
    kinds = _Kinds(target, description)
    with findings.collecting():
        target.lanes.barriers = kinds.members(lanes.barrier)
    for name, cells in lanes.aligned.items():
        with findings.collecting():
            target.lanes.aligned |= {instr.index: cells for instr in kinds.members([name])}
    for name, counter in spec.counters.items():
        with findings.collecting(), unless_inherited(name, target):
            _add_counter(target, name, counter, kinds)
    for name, hazard in spec.hazards.items():
        with findings.collecting(), unless_inherited(name, target):
            target.waits.hazards.append(_hazard(target, name, hazard, kinds))
            if spec.nop is None:
                raise error(name.where, "a hazard needs `nop`, to fill its wait states")
    for name, members in spec.replayed.items():
        with findings.collecting():
            for instr in kinds.members(members):
                instr.replayed |= 1 << len(target.waits.replayed)
            target.waits.replayed.append(str(name))
    if spec.nop is not None:
        with findings.collecting(), unless_inherited(spec.nop.instruction, target):
            _add_nop(target, spec.nop, kinds)
    findings.raise_any()


class _Kinds:
    def __init__(self, target: Target, description: Description) -> None:
        self.instructions = target.instructions
        spec = description.spec
        self.known = [*spec.forms, *spec.instructions, *description.removed]

    def members(self, names: list[Text]) -> list[Instruction]:
        for name in names:
            if name not in self.known:
                hint = suggest(name, self.known)
                raise error(name.where, f"there is no form or instruction '{name}'{hint}")
        wanted = set(map(str, names))
        return [i for i in self.instructions if i.family in wanted or wanted.intersection(i.forms)]

    def one(self, name: Text) -> Instruction | None:
        """None if a later file has removed it."""
        found = self.members([name])
        if len(found) > 1:
            raise error(name.where, f"'{name}' stands for {len(found)} instructions, not one")
        if found and any(operand.classes for operand in found[0].operands):
            raise error(name.where, f"the operands of '{name}' must be numbers")
        return found[0] if found else None


def _add_counter(target: Target, name: Text, spec: CounterSpec, kinds: _Kinds) -> None:
    counter = Counter(str(name), len(target.waits.counters))
    wait = counter.wait = kinds.one(spec.wait)
    if wait is None:
        return
    operands = {operand.name: operand for operand in wait.operands}
    if spec.operand not in operands:
        hint = suggest(spec.operand, operands)
        raise error(spec.operand.where, f"'{spec.wait}' has no operand '{spec.operand}'{hint}")
    operand = operands[spec.operand]
    counter.position, counter.most = operand.index, max(kind.high for kind in operand.kinds)
    for instr in kinds.members(spec.ordered + spec.unordered):
        instr.counters |= 1 << counter.index
    for instr in kinds.members(spec.unordered):
        instr.unordered |= 1 << counter.index
    target.waits.counters.append(counter)


def _hazard(target: Target, name: Text, spec: HazardSpec, kinds: _Kinds) -> Hazard:
    if bool(spec.written_by) == bool(spec.overwritten_by):
        raise error(name.where, "a hazard has either `written_by` or `overwritten_by`")
    hazard = Hazard(str(name), spec.states)
    readers = kinds.members(spec.read_by)
    writers = kinds.members(spec.written_by + spec.overwritten_by)
    hazard.overwrites = bool(spec.overwritten_by)
    first, second = (readers, writers) if hazard.overwrites else (writers, readers)
    hazard.first, hazard.second = {i.index for i in first}, {i.index for i in second}
    if spec.operand is not None:
        hazard.operand = str(spec.operand)
        names = {operand.name for instr in readers for operand in instr.operands}
        if readers and hazard.operand not in names:
            message = f"none of `read_by` has an operand '{spec.operand}'"
            raise error(spec.operand.where, message + suggest(spec.operand, names))
    if spec.registers:
        classes = {group.name: group.registers for group in target.classes}
        hazard.units = 0
        for word in spec.registers:
            hazard.units |= units_of(classes.get(word) or find_registers(target, [word]))
    return hazard


def _add_nop(target: Target, spec: NopSpec, kinds: _Kinds) -> None:
    nop = kinds.one(spec.instruction)
    if nop is None:
        return
    operands = nop.operands
    if len(operands) > 1:
        raise error(spec.instruction.where, "`nop` has at most one operand")
    if spec.most > 1 + (max(kind.high for kind in operands[0].kinds) if operands else 0):
        raise error(spec.instruction.where, f"'{nop.name}' cannot give {spec.most} wait states")
    target.waits.nop, target.waits.nop_most = nop, spec.most
