"""Read a description's `conventions`. Requires its registers and records."""

from __future__ import annotations

from isa.description.records import formula
from isa.description.registers import find_registers
from isa.description.schema import ConventionSpec, PreloadedSpec
from isa.description.semantics import Vocabulary
from isa.description.yaml_tree import Findings, Text
from isa.expr import Expr, leaves
from isa.model import DEVICE_SCOPE, LAUNCH_FACTS, Convention, Preloaded, Target
from isa.source import error, suggest


def add_conventions(target: Target, section: dict[Text, ConventionSpec], words: Vocabulary) -> None:
    findings = Findings()
    for name, spec in section.items():
        convention = target.conventions[str(name)] = Convention(str(name))
        convention.where = name.where
        with findings.collecting():
            _LaunchReader(convention, words).read(spec)
    findings.raise_any()


class _LaunchReader:
    """The keys that say how a kernel is started."""

    def __init__(self, convention: Convention, words: Vocabulary) -> None:
        self.convention = convention
        self.words = words
        self.target = words.target

    def read(self, spec: ConventionSpec) -> None:
        convention, records = self.convention, self.target.dialect.records
        if spec.descriptor is not None:
            convention.descriptor = records.get(spec.descriptor.lower())
            if convention.descriptor is None:
                message = f"'{spec.descriptor}' is not under `records` in `assembly`"
                raise error(spec.descriptor.where, message + suggest(spec.descriptor, records))
        for name, entry in spec.entry.items():
            convention.entry.append(self.preloaded(name, entry))
        sized = ["arguments", *(it.name for it in self.target.spaces if it.scope != DEVICE_SCOPE)]
        for name, size in spec.sizes.items():
            if name not in sized:
                raise error(name.where, f"`sizes` has only {', '.join(sized)}, not '{name}'")
            convention.sizes[str(name)] = self.of_descriptor(size)
        for span, count in spec.registers.items():
            registers = find_registers(self.target, [span])
            convention.allotted.append((registers, self.of_descriptor(count)))
        convention.dispatch = self.contents(spec.dispatch)
        convention.hidden, convention.hidden_size = self.contents(spec.hidden), spec.hidden_size
        if spec.hidden and convention.hidden and convention.hidden.width > 8 * spec.hidden_size:
            raise error(spec.hidden.where, "this is longer than `hidden_size`")

    def preloaded(self, name: Text, spec: PreloadedSpec) -> Preloaded:
        group = self.words.classes.get(spec.group)
        if group is None:
            hint = suggest(spec.group, self.words.classes)
            raise error(spec.group.where, f"unknown class '{spec.group}'{hint}")
        part = Preloaded(str(name), group)
        part.bits = spec.bits or group.bits
        earlier = sum(other.bits for other in self.convention.entry if other.group is group)
        if part.bits % group.bits or earlier + part.bits > group.bits * len(group.registers):
            message = f"'{name}' does not fit in whole registers of the class '{group.name}'"
            raise error(name.where, message)
        if spec.condition is not None:
            part.condition = self.of_descriptor(spec.condition)
        part.value = formula(self.words, spec.value, LAUNCH_FACTS, part.bits)
        if group.uniform and any(leaf.name.startswith("item_") for leaf in leaves(part.value)):
            raise error(spec.value.where, f"this differs by lane, and '{group.name}' is uniform")
        return part

    def of_descriptor(self, text: Text) -> Expr:
        record = self.convention.descriptor
        fields = [] if record is None else record.fields
        found = formula(self.words, text, [field.name for field in fields])
        for leaf in leaves(found):
            if not fields[leaf.value].bits:
                raise error(text.where, f"'{leaf.name}' is not stored, so a launch cannot read it")
        return found

    def contents(self, text: Text | None) -> Expr | None:
        found = None if text is None else formula(self.words, text, LAUNCH_FACTS, 0)
        if text is not None and found is not None and found.width % 8:
            raise error(text.where, f"this has {found.width} bits, which are not whole bytes")
        return found
