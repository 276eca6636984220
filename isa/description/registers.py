"""Turn the `registers` section into a target's registers and classes.

A name that an earlier class gave means the same register again, so classes can be subsets. Leaves
every register with its units, and every class knowing the classes that it lies within.
"""

from __future__ import annotations

import re
from typing import Final

from isa.description.schema import ClassSpec, number
from isa.description.yaml_tree import Findings, Text, text_at
from isa.expr import ops
from isa.model import Register, RegisterClass, Target
from isa.source import error, suggest

MAX_REGISTERS: Final = 4096
MAX_CLASSES: Final = 60


def expand(words: list[Text]) -> list[Text]:
    """Names with their ranges written out: `r0..r2` is r0, r1 and r2."""
    names: list[Text] = []
    for word in words:
        if ".." not in word:
            names.append(word)
            continue
        found = re.fullmatch(r"(\D*)(\d{1,18})(\D*)\.\.\1?(\d{1,18})\3", word[:200])
        if not found:
            raise error(word.where, f"'{word}' is not a range such as r0..r15")
        first, last = int(found[2]), int(found[4])
        if len(names) + abs(last - first) >= MAX_REGISTERS:
            raise error(word.where, f"this passes the limit of {MAX_REGISTERS} registers")
        step = 1 if first <= last else -1
        digits = len(found[2]) if found[2].startswith("0") else 1
        for index in range(first, last + step, step):
            names.append(text_at(f"{found[1]}{index:0{digits}}{found[3]}", word.where))
    return names


def find_register(target: Target, name: Text) -> Register:
    register = target.register_names.get(name.lower())
    if register is None:
        raise error(name.where, f"unknown register '{name}'{suggest(name, target.register_names)}")
    return register


def find_registers(target: Target, words: list[Text]) -> list[Register]:
    return [find_register(target, name) for name in expand(words)]


def add_registers(target: Target, section: dict[Text, ClassSpec]) -> dict[str, Register]:
    """Fill in the target; return the registers by each spelling, in the case that it was given."""
    builder = _RegisterReader(target)
    findings = Findings()
    for name, spec in section.items():
        with findings.collecting():
            builder.add_class(name, spec)
    findings.raise_any()
    for inner in target.classes:
        for outer in target.classes:
            if inner.codes.keys() <= outer.codes.keys():
                inner.within |= 1 << outer.index
    return builder.spelled


class _RegisterReader:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.spelled: dict[str, Register] = {}
        self.first_codes: dict[int, int] = {}

    def add_class(self, name: Text, spec: ClassSpec) -> None:
        target = self.target
        if len(target.classes) == MAX_CLASSES:
            raise error(name.where, f"this passes the limit of {MAX_CLASSES} register classes")
        if spec.pairs:
            members = self.pairs(name, spec)
        else:
            members = [self.register(word, spec.bits or target.word) for word in expand(spec.names)]
        if not members:
            raise error(name.where, f"the class '{name}' has no registers; give it `names`")
        group = RegisterClass(str(name), len(target.classes), spec.bits or members[0].bits)
        group.registers = members
        group.uniform = spec.uniform
        for register, code in zip(members, self.codes(spec, members), strict=True):
            if register.index in group.codes:
                raise error(name.where, f"'{register.name}' is in the class '{name}' twice")
            if register.bits != group.bits:
                message = f"'{register.name}' has {register.bits} bits, but its class {group.bits}"
                raise error(name.where, message)
            group.codes[register.index] = code
            self.first_codes.setdefault(register.index, code)
        if len(set(group.codes.values())) < len(members):
            raise error(name.where, f"two registers of '{name}' have one code; give `codes`")
        target.classes.append(group)
        self.add_details(spec, members)

    def add_details(self, spec: ClassSpec, members: list[Register]) -> None:
        also = expand(spec.also)
        if also and len(also) != len(members):
            raise error(also[0].where, f"{len(also)} names for {len(members)} registers")
        for other, register in zip(also, members, strict=False):
            self.spell(other, register)
        for other, meant in spec.spellings.items():
            self.spell(other, find_register(self.target, meant))
        for name, value in spec.hardwired.items():
            register = find_register(self.target, name)
            register.constant = value & ops.mask(register.bits)
        for name, offset in spec.pc.items():
            find_register(self.target, name).pc_offset = offset

    def spell(self, name: Text, register: Register) -> None:
        if not re.fullmatch(r"[^\s\d\"';,][^\s\"';,]{0,63}", name) or not name.isprintable():
            raise error(name.where, f"'{name[:64]}' cannot be a register's name")
        owner = self.target.register_names.setdefault(name.lower(), register)
        if owner is not register:
            raise error(name.where, f"'{name}' is already a name of the register '{owner.name}'")
        self.spelled[str(name)] = register

    def register(self, name: Text, bits: int) -> Register:
        """The register of this name, which is made if there is none."""
        target = self.target
        register = target.register_names.get(name.lower())
        if register is None:
            if len(target.registers) == MAX_REGISTERS:
                raise error(name.where, f"this passes the limit of {MAX_REGISTERS} registers")
            register = Register(str(name), len(target.registers), bits)
            register.units = [register.index]
            self.spell(name, register)
            target.registers.append(register)
        return register

    def pairs(self, name: Text, spec: ClassSpec) -> list[Register]:
        halves = find_registers(self.target, spec.pairs)
        if len(halves) % 2 and not spec.overlapping:
            raise error(spec.pairs[0].where, f"{len(halves)} registers do not make whole pairs")
        couples = [halves[i : i + 2] for i in range(0, len(halves) - 1, 2 - spec.overlapping)]
        names = expand(spec.names)
        if len(names) == 1 and re.search(r"\$(low|high)", names[0]):
            earlier = {tuple(r.parts): r.name for r in self.target.registers if r.parts}
            names = [
                text_at(earlier.get((low, high)) or _pair_name(names[0], low, high), name.where)
                for low, high in couples
            ]
        if len(names) != len(couples):
            message = f"{len(names)} names for {len(couples)} pairs; or write one like r$high:$low"
            raise error(name.where, message)
        members = []
        for word, (low, high) in zip(names, couples, strict=True):
            if low.bits != high.bits or low.bits > 512 or set(low.units) & set(high.units):
                raise error(word.where, f"'{low.name}' and '{high.name}' cannot be a pair")
            known = word.lower() in self.target.register_names
            pair = self.register(word, 2 * low.bits)
            if known and pair.parts != [low, high]:
                raise error(word.where, f"'{word}' is already the name of another register")
            pair.parts, pair.units = [low, high], low.units + high.units
            self.first_codes.setdefault(pair.index, self.first_codes.get(low.index, 0))
            members.append(pair)
        return members

    def codes(self, spec: ClassSpec, members: list[Register]) -> list[int]:
        codes = [number(word) for word in expand(spec.codes)]
        if not codes:
            return [self.first_codes.get(each.index, i) for i, each in enumerate(members)]
        if len(codes) == 1:
            codes = list(range(codes[0], codes[0] + len(members)))
        if len(codes) != len(members):
            raise error(spec.codes[0].where, f"{len(codes)} codes for {len(members)} registers")
        if min(codes) < 0:
            raise error(spec.codes[0].where, "a code cannot be negative")
        return codes


def _pair_name(template: Text, low: Register, high: Register) -> Text:
    """`$low` and `$high` are the numbers in the halves' names, or the names if they have none."""
    name = str(template)
    for key, half in (("$low", low), ("$high", high)):
        name = name.replace(key, re.sub(r"\D", "", half.name) or half.name)
    return text_at(name, template.where)
