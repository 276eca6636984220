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
MAX_TUPLE_BITS: Final = 1024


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
        if spec.pairs or spec.tuples:
            members = self.tuples(name, spec)
        elif spec.parts is not None or spec.step is not None:
            raise error(name.where, "`parts` and `step` need `tuples`, the registers to join")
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
            register.uniform |= spec.uniform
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

    def tuples(self, name: Text, spec: ClassSpec) -> list[Register]:
        rows = self.rows(name, spec)
        noun = "pair" if spec.pairs else "tuple"
        names = expand(spec.names)
        if len(names) == 1 and re.search(r"\$(low|high)", names[0]):
            earlier = {tuple(r.parts): r.name for r in self.target.registers if r.parts}
            names = [
                text_at(earlier.get(tuple(row)) or _tuple_name(names[0], row), name.where)
                for row in rows
            ]
        if len(names) != len(rows):
            message = f"{len(names)} names for {len(rows)} {noun}s; or write one like r$high:$low"
            raise error(name.where, message)
        members = []
        for word, row in zip(names, rows, strict=True):
            bits, units = len(row) * row[0].bits, [unit for part in row for unit in part.units]
            if bits > MAX_TUPLE_BITS:
                raise error(word.where, f"'{word}' passes the limit of {MAX_TUPLE_BITS} bits")
            if any(part.bits != row[0].bits for part in row) or len(set(units)) < len(units):
                listed = ", ".join(f"'{part.name}'" for part in row[:-1])
                raise error(word.where, f"{listed} and '{row[-1].name}' cannot be a {noun}")
            known = word.lower() in self.target.register_names
            whole = self.register(word, bits)
            if known and whole.units != units:
                raise error(word.where, f"'{word}' is already the name of another register")
            whole.parts, whole.units = row, units  # a later class may group them otherwise
            self.first_codes.setdefault(whole.index, self.first_codes.get(row[0].index, 0))
            members.append(whole)
        return members

    def rows(self, name: Text, spec: ClassSpec) -> list[list[Register]]:
        """The parts of each tuple."""
        if spec.pairs and (spec.tuples or spec.parts is not None):
            raise error(name.where, "give either `pairs`, or `tuples` and `parts`")
        count, words = 2 if spec.pairs else spec.parts or 0, spec.pairs or spec.tuples
        if count < 2:
            raise error(name.where, "`tuples` needs `parts`, which is at least 2")
        if spec.step is not None and (spec.step < 1 or spec.overlapping):
            raise error(name.where, "`step` is at least 1, and takes the place of `overlapping`")
        step = spec.step or (1 if spec.overlapping else count)
        listed = find_registers(self.target, words)
        if len(listed) < count or (len(listed) % count and step == count):
            whole = "pairs" if spec.pairs else f"tuples of {count}"
            raise error(words[0].where, f"{len(listed)} registers do not make whole {whole}")
        return [listed[at : at + count] for at in range(0, len(listed) - count + 1, step)]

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


def _tuple_name(template: Text, parts: list[Register]) -> Text:
    """`$low` and `$high` are the numbers in the outer parts' names, or else those names."""
    name = str(template)
    for key, part in (("$low", parts[0]), ("$high", parts[-1])):
        name = name.replace(key, re.sub(r"\D", "", part.name) or part.name)
    return text_at(name, template.where)
