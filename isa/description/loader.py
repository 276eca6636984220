"""Build a `Target` from its files, or report all that is wrong with them.

The stages run in the order in which they depend on each other. A stage reports all of its own
mistakes, and the next runs only if there were none, so that no error is a mere consequence.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Final

from isa import cache
from isa.description import c_flags
from isa.description.auto_abi import choose_roles
from isa.description.conventions import add_conventions
from isa.description.dialect import add_dialect
from isa.description.forms import Forms
from isa.description.inheritance import Description
from isa.description.inline_asm import add_atomics, add_inline_asm
from isa.description.instructions import InstructionBuilder
from isa.description.kernel_code import add_kernel_code
from isa.description.lanes import add_lanes, add_waits
from isa.description.memory_map import accept_labels, add_memory, add_spaces
from isa.description.operand_types import OperandTypes
from isa.description.packet_rules import add_packets
from isa.description.records import add_records
from isa.description.registers import add_registers, find_register, find_registers
from isa.description.schema import AbiSpec, RulesSpec, Spec, number, validate
from isa.description.semantics import Vocabulary
from isa.description.targets import MAX_TARGET_BYTES
from isa.description.weak import drop_broken, drop_clashing
from isa.description.yaml_tree import Findings, Text, read_tree
from isa.model import Abi, Alias, Attributes, Instruction, Oracle, Rule, Target, Value
from isa.model.data_model import TRIPLES, default_model
from isa.model.legality import is_legal
from isa.source import InputError, Location, error, read_text, suggest

_MC_FLAG: Final = re.compile(r"-m(cpu|attr)=[\w.+,-]+|-mno-[a-z-]+")


def build_target(path: str, text: str) -> tuple[Target, dict[str, str]]:
    """The target in a file with this text, and a digest of each file that it inherits from."""
    description = Description(path, text)
    spec = description.spec
    target = Target(os.path.splitext(os.path.basename(path))[0])
    target.where = Location(path, 1, 1)
    target.digest = cache.digest(*description.digests.values())
    target.word, target.big_endian = spec.word, spec.endian == "big"
    target.unaligned = spec.unaligned
    add_spaces(target, description)
    for space in target.spaces:
        space.for_data = any(one.space == space.name for one in spec.address_spaces.values())
    builder = _add_instructions(target, description)
    add_packets(
        target, spec.packets, description.places.get("packets", target.where), builder.issues
    )
    _add_rewrites(target, description, builder)
    add_waits(target, description)
    add_records(target, spec.assembly, builder.words)
    add_conventions(target, spec.conventions, builder.words)
    findings = Findings()
    for stage in (
        _add_syntax,
        _add_elf,
        add_memory,
        accept_labels,
        _add_c,
        _add_oracles,
        _add_abi,
    ):
        with findings.collecting():
            stage(target, description)
    findings.raise_any()
    add_kernel_code(target, spec, builder.words)
    return target, {file: key for file, key in description.digests.items() if file != path}


def load_rules(path: str) -> dict[str, list[Rule]]:
    """The sections of a file that holds only `combines` and `expansions`."""
    spec = validate(RulesSpec, read_tree(read_text(path, MAX_TARGET_BYTES), path))
    return {"combines": _rules(spec.combines), "expansions": _rules(spec.expansions)}


def _add_instructions(target: Target, description: Description) -> InstructionBuilder:
    spec, findings = description.spec, Findings()
    words = Vocabulary(target, add_registers(target, spec.registers))
    add_lanes(target, description)
    types = OperandTypes(target, spec.operands, words.scope)
    forms = Forms(spec.forms, spec.variants, spec.instructions)
    for head, body in spec.functions.items():
        with findings.collecting():
            words.add_function(head, body)
    for head, body in description.private_functions.items():
        words.add_function(head, body, private=True)
    findings.raise_any()
    for name, operator in spec.operators.items():
        with findings.collecting():
            types.add_operator(name, operator)
    for name in spec.operands:
        with findings.collecting():
            if name in types.classes:
                raise error(name.where, f"'{name}' is already the name of a register class")
            types.named(name)
    for name in spec.forms:
        with findings.collecting():
            forms.form(name)
    for name, rows in spec.variants.items():
        with findings.collecting():
            if rows:
                forms.rows(name, name)
    with findings.collecting():
        add_inline_asm(target, spec.inline_asm, types)
    builder = InstructionBuilder(words, types, forms, spec.limits, findings)
    drop_broken(description, builder)
    for name, entries in spec.instructions.items():
        with findings.collecting():
            builder.add(name, entries)
    findings.raise_any()
    drop_clashing(description, builder)
    builder.report_unused(target.where.file if description.removed else "")
    named: dict[str, Instruction] = {}
    for instr in target.instructions:
        other = named.setdefault(instr.name, instr)
        if other is not instr:
            findings.add(
                instr.where, f"a variant of '{other.family}' is also called '{instr.name}'"
            )
    findings.raise_any()
    return builder


def _rules(section: Mapping[Text, Spec]) -> list[Rule]:
    rules = []
    for name, spec in section.items():
        rule = Rule(str(name))
        rule.where = name.where
        for attribute, key in zip(type(spec).model_fields, spec.keys(), strict=True):
            value = getattr(spec, attribute)
            if isinstance(value, Text):
                rule.text[key], rule.places[key] = str(value), value.where
                rule.places.update({f"{key}.{n}": at for n, at in enumerate(value.items) if n})
            elif value:
                rule.tables[key] = {str(inner): str(text) for inner, text in value.items()}
                rule.places[key] = next(iter(value)).where
                rule.places.update({f"{key}.{inner}": text.where for inner, text in value.items()})
        rules.append(rule)
    return rules


def _words(texts: Iterable[str]) -> set[str]:
    """The words of some assembly, without its placeholders."""
    plain = re.sub(r"\$\{[^}]*\}|\$\w+", " ", "\n".join(texts).lower())
    return set(re.findall(r"[^\W\d][\w.]*", plain))


def _add_rewrites(target: Target, description: Description, builder: InstructionBuilder) -> None:
    """Add aliases and rules, but for the inherited ones that name a removed instruction."""
    spec = description.spec
    gone: set[str] = set()
    for name, entries in description.removed.items():
        try:
            gone |= _words([name, *builder.spellings(name, entries)])
        except InputError:  # its form has been replaced by one that it does not suit
            gone |= _words([name])
    kept = _words(target.register_names)
    for name, entries in spec.instructions.items() if gone else ():
        kept |= _words(builder.spellings(name, entries))
    gone -= kept

    def survives(where: Location, texts: Iterable[str]) -> bool:
        return not gone or where.file == target.where.file or gone.isdisjoint(_words(texts))

    for template, entry in spec.aliases.items():
        if not entry.means or not all(choice.strip() for choice in [template, *entry.means]):
            raise error(template.where, "an alias needs a template, and something to stand for")
        alias = Alias(str(template))
        alias.where, alias.printed = template.where, entry.printed
        alias.choices = [str(choice) for choice in entry.means]
        target.aliases.append(alias)
    while gone:  # an alias may stand on another
        for alias in target.aliases:
            alias.choices = [choice for choice in alias.choices if survives(alias.where, [choice])]
        lost = _words(alias.template for alias in target.aliases if not alias.choices)
        target.aliases = [alias for alias in target.aliases if alias.choices]
        lost -= kept | gone | _words(alias.template for alias in target.aliases)
        if not lost:
            break
        gone |= lost
    add_dialect(target, spec.assembly, builder, survives)
    target.c_lacks = [str(feature) for feature in spec.c.lacks]
    add_atomics(target, spec.atomics, survives)
    target.combines, target.expansions = _rules(spec.combines), _rules(spec.expansions)
    for rule in _rules(spec.patterns):
        if survives(rule.where, [rule.text["rule"].partition("=>")[2]]):
            target.patterns.append(rule)
    for rule in _rules(spec.peepholes):
        family = rule.tables.get("for", {}).values()
        if survives(rule.where, [rule.text["match"], rule.text["replace"], *family]):
            target.peepholes.append(rule)


def _add_syntax(target: Target, description: Description) -> None:
    spec = description.spec
    if spec.comment is not None:
        if not re.fullmatch(r"[!-/:-@\[-^`{-~]{1,2}", spec.comment):
            message = "a comment starts with one or two punctuation marks; put them in quotes"
            raise error(spec.comment.where, message)
        target.comment = str(spec.comment)
    sizes = [instr.size for instr in target.instructions]
    sizes += [k.extra_bytes for i in target.instructions for o in i.operands for k in o.kinds]
    common = math.gcd(*sizes) // target.code.cell_bytes or 1
    target.code_align = common & -common if spec.code_align is None else spec.code_align
    if target.code_align.bit_count() != 1 or (sizes and common % target.code_align):
        message = "`code_align` must be a power of two that divides every instruction's size"
        raise error(description.places["code_align"], message)


def _add_elf(target: Target, description: Description) -> None:
    spec = description.spec.elf
    target.elf_machine, target.elf_flags = spec.machine, spec.flags
    given = spec.attributes
    if given is None:
        return
    if not given.section or not given.vendor:
        raise error(description.places["elf.attributes"], "these need `section` and `vendor`")
    target.elf_attributes = attributes = Attributes(str(given.section), str(given.vendor))
    for tag, value in given.tags.items():
        if number(tag) < 0:
            raise error(tag.where, "a tag cannot be negative")
        attributes.tags[number(tag)] = number(value) if value.isdecimal() else str(value)


def _add_c(target: Target, description: Description) -> None:
    spec = description.spec.c
    little = TRIPLES.get((target.word, False), "")
    target.c_triple = default = TRIPLES.get((target.word, target.big_endian), little)
    if spec.triple is not None:
        if not re.fullmatch(r"\w[\w.-]*", spec.triple):
            raise error(spec.triple.where, f"'{spec.triple[:40]}' is not a target triple")
        target.c_triple = str(spec.triple)
    target.c_turned = target.big_endian and target.c_triple == default == little
    _add_data_model(target, description)
    if spec.flags is not None:
        target.c_flags = spec.flags.split()
        for message in filter(None, map(c_flags.refusal, target.c_flags)):
            raise error(spec.flags.where, message)
    names_machine = any(flag.startswith(("-march=", "-mcpu=")) for flag in target.c_flags)
    target.c_borrowed = spec.triple is None and not names_machine
    families = {instr.family for instr in target.instructions}
    for name, macro in spec.macros.items():
        if not re.fullmatch(r"[A-Za-z_]\w*=[\w.+-]*", f"{name}={macro.value}", re.ASCII):
            raise error(name.where, "a macro is a C identifier, and its value a number or a word")
        for needed in macro.needs:
            if needed not in families and needed not in description.removed:
                hint = suggest(needed, families)
                raise error(needed.where, f"there is no instruction '{needed}'{hint}")
        target.c_macros[str(name)] = str(macro.value) if families.issuperset(macro.needs) else ""


def _add_data_model(target: Target, description: Description) -> None:
    spec = description.spec.c
    model = target.data_model = default_model(target.word)
    for key in ("int_bits", "max_align", "variadic_align"):
        value = getattr(spec, key)
        if value is not None:
            if value.bit_count() != 1:
                raise error(description.places[f"c.{key}"], "expected a power of two")
            setattr(model, key, value)
    if spec.int_bits is not None and not (16 <= spec.int_bits <= max(16, min(target.word, 32))):
        raise error(description.places["c.int_bits"], "`int` has 16 or 32 bits, and fits a word")
    if spec.variadic_indirect_above is not None:
        model.variadic_indirect_above = spec.variadic_indirect_above
    if spec.variadic_structs_indirect is not None:
        model.variadic_structs_indirect = spec.variadic_structs_indirect


def _add_oracles(target: Target, description: Description) -> None:
    for tool, spec in description.spec.oracles.items():
        if tool not in ("llvm-mc", "keystone", "capstone"):
            raise error(tool.where, f"expected llvm-mc, keystone or capstone, not '{tool[:40]}'")
        is_mc = tool == "llvm-mc"
        keys = ("triple", "flags") if is_mc else ("arch", "mode")
        arch, options = (spec.triple, spec.flags) if is_mc else (spec.arch, spec.mode)
        if arch is None or not spec.model_fields_set <= {*keys, "skip"}:
            raise error(tool.where, f"{tool} takes `{keys[0]}`, and perhaps `{keys[1]}` and `skip`")
        for name in [arch] if is_mc else [arch, *options]:
            if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
                raise error(name.where, f"'{name[:40]}' is not a name that {tool} could know")
        for flag in options if is_mc else []:
            if not _MC_FLAG.fullmatch(flag):
                allowed = "-mcpu=, -mattr= and -mno- options"
                raise error(flag.where, f"`flags` takes only {allowed}, not '{flag[:40]}'")
        oracle = target.oracles[str(tool)] = Oracle()
        oracle.where, oracle.arch = tool.where, str(arch)
        oracle.options, oracle.skip = [*map(str, options)], [*map(str, spec.skip)]


def _add_abi(target: Target, description: Description) -> None:
    spec = description.spec.abi
    if spec is None or not spec.model_fields_set:
        return
    if spec.stack is None and not spec.auto:
        raise error(description.places["abi"], "the ABI needs `stack`, the stack pointer")
    abi, findings = Abi(), Findings()
    for key in ("stack", "link", "frame"):
        with findings.collecting():
            if getattr(spec, key) or (key == "stack" and not spec.auto):
                setattr(abi, key, find_register(target, getattr(spec, key)))
    for key in ("arguments", "uniform_arguments", "results", "preserved", "reserved"):
        with findings.collecting():
            setattr(abi, key, find_registers(target, getattr(spec, key)))
    abi.stack_align = _usual_stack_align(target) if spec.stack_align is None else spec.stack_align
    if abi.stack_align.bit_count() != 1:
        findings.add(description.places["abi.stack_align"], "expected a power of two")
    findings.raise_any()
    abi.where, abi.chosen = description.places["abi"], spec.auto
    if spec.auto:
        choose_roles(
            target, abi, {key for key in spec.model_fields_set if key != "stack" or spec.stack}
        )
    fixed = [r for r in target.registers if r.constant is not None or r.pc_offset is not None]
    if target.lanes is not None:
        fixed += [r for r in (target.lanes.mask, target.lanes.number) if r is not None]
    abi.reserved = list(dict.fromkeys([abi.stack, *fixed, *abi.reserved]))
    kept = {unit for register in abi.preserved for unit in register.units}
    kept -= set() if abi.link is None else set(abi.link.units)
    kept |= {unit for r in abi.reserved if r is not abi.link for unit in r.units}
    abi.call_clobbers = [r.index for r in target.registers if not r.parts and r.index not in kept]
    abi.even_pairs, abi.split_arguments = spec.even_pairs, spec.split_arguments
    abi.variadic_on_stack, abi.structs_on_stack = spec.variadic_on_stack, spec.structs_on_stack
    abi.indirect_above, abi.descending = spec.indirect_above, spec.descending
    abi.variadic_align = target.data_model.variadic_align
    abi.address = (spec.address or "").replace("$out", "${0}").replace("$symbol", "${1}")
    if target.lanes is not None:
        abi.mask = target.lanes.mask
    abi.wait = _wait(target, spec)
    target.abi = abi


def _usual_stack_align(target: Target) -> int:
    return 1 << max(target.word // target.mem.unit, 1).bit_length() - 1


def _wait(target: Target, spec: AbiSpec) -> tuple[Instruction, list[Value]] | None:
    if not spec.wait:
        return None
    from isa.asm.syntax import Parser

    for reading in Parser(target).candidates(str(spec.wait), spec.wait.where):
        if len(reading) == 1 and is_legal(target, *reading[0]):
            return reading[0]
    raise error(spec.wait.where, "`wait` must be one legal instruction")
