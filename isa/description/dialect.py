"""Turn the `assembly` section into a target's dialect.

Requires its instructions and aliases. What a file inherits here never keeps it from loading: an
entry that no longer suits its registers or instructions is left out, and is an error where used.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable
from typing import Final

from isa.asm.templates import NAME
from isa.asm.tokens import tokenise
from isa.description.instructions import InstructionBuilder
from isa.description.operand_types import around
from isa.description.registers import find_register
from isa.description.schema import AssemblySpec, ModeSpec, PseudoSpec
from isa.description.yaml_tree import Text
from isa.model import Alias, Dialect, Mode, Target
from isa.source import InputError, Location, error

MAX_FAMILY: Final = 1024  # pseudo-instructions from one entry

Survives = Callable[[Location, Iterable[str]], bool]  # whether text names nothing that is removed


def add_dialect(
    target: Target, spec: AssemblySpec, builder: InstructionBuilder, survives: Survives
) -> None:
    dialect = target.dialect
    dialect.align_in_bytes = spec.align == "bytes"
    dialect.skips_absent = spec.weak_branch == "next"
    if spec.padding and survives(spec.padding.where, [spec.padding]):
        dialect.padding = str(spec.padding)
    dialect.padding_ends = [_end(text, size + 1) for size, text in enumerate(spec.padding_ends)]
    dialect.data = {directive(name): size for name, size in spec.data.items()}
    dialect.ignored = [directive(name) for name in spec.ignored]
    _add_spellings(target.dialect, spec)
    dialect.modes = [_mode(entry) for entry in spec.modes.values()]
    if spec.optional:
        if not re.fullmatch(r"[^\w\s.$]", spec.optional):
            raise error(spec.optional.where, "expected one punctuation mark, in quotes")
        dialect.optional = str(spec.optional)
    for name, meant in spec.registers.items():
        if meant.lower() in target.register_names or name.where.file == target.where.file:
            dialect.registers[name.lower()] = find_register(target, meant).index
    classes = {c for instr in target.instructions for o in instr.operands for c in o.classes}
    listed = {k.register_list for i in target.instructions for o in i.operands for k in o.kinds}
    used = {index for group in classes | listed if group is not None for index in group.codes}
    dialect.reserved = {name for name, it in target.register_names.items() if it.index in used}
    _add_formats(target, spec, builder)
    _add_pseudos(target, spec, survives)


def _add_spellings(dialect: Dialect, spec: AssemblySpec) -> None:
    """How the parts of a file that are not instructions are written."""
    for name, meant in spec.directives.items():
        if not re.fullmatch(r"\.\w[ -~]*", meant):
            raise error(meant.where, "expected a directive, and perhaps its first arguments")
        dialect.directives[directive(name)] = str(meant)
    for prefix, radix in spec.numbers.items():
        if not re.fullmatch(r"[\w$]{1,4}|[%#&@]", prefix, re.ASCII):
            raise error(prefix.where, "a prefix is a short word, or one of $ % # & @")
        dialect.radixes[prefix.lower()] = radix
        if radix == 16 and dialect.hex_prefix == Dialect().hex_prefix:
            dialect.hex_prefix = str(prefix)
    dialect.symbols = {str(name): value for name, value in spec.symbols.items()}
    dialect.label = [tokenise(side) for side in around(spec.label)] if spec.label else []
    dialect.semicolons, dialect.here = spec.semicolons, spec.here
    dialect.indirect_parentheses = spec.parentheses == "indirect"
    dialect.variables = spec.variables


def _mode(spec: ModeSpec) -> Mode:
    mode = Mode()
    mode.after = {directive(name): [it.lower() for it in its] for name, its in spec.after.items()}
    mode.avoids = [str(name) for name in spec.avoids]
    mode.instead = {"".join(old.lower().split()): str(new) for old, new in spec.instead.items()}
    mode.refused = str(spec.refused or "")
    return mode


def _end(text: Text, size: int) -> bytes:
    if not re.fullmatch(rf"(?:[0-9a-fA-F]{{2}} *){{{size}}}", text):
        raise error(text.where, f"expected {2 * size} hexadecimal digits")
    return bytes.fromhex(text)


def directive(name: Text) -> str:
    if not re.fullmatch(r"\.[\w.]+", name):
        raise error(name.where, "a directive is a word that starts with '.'")
    return name.lower()


def _add_formats(target: Target, spec: AssemblySpec, builder: InstructionBuilder) -> None:
    formats = target.dialect.formats
    for key, entries in spec.formats.items():
        try:
            formats += builder.formats(key, entries)
        except InputError:
            if key.where.file == target.where.file:
                raise
    for number, instr in enumerate(formats):
        instr.index = len(target.instructions) + number


def _add_pseudos(target: Target, spec: AssemblySpec, survives: Survives) -> None:
    aliases = {alias.template: alias for alias in target.aliases}
    for template, entry in spec.pseudos.items():
        if not template.strip() or not entry.means:
            raise error(template.where, "this needs a template, and something to stand for")
        for words in _family(template, entry):
            pseudo = Alias(_filled(template, words))
            pseudo.where, pseudo.printed, pseudo.shortest = template.where, False, entry.shortest
            choices = [_filled(choice, words) for choice in entry.means]
            pseudo.choices = [choice for choice in choices if survives(pseudo.where, [choice])]
            if pseudo.choices and template in aliases:
                aliases[template].pseudo = pseudo
            elif pseudo.choices:
                target.dialect.pseudos.append(pseudo)


def _family(template: Text, entry: PseudoSpec) -> list[dict[str, str]]:
    """Each way to give words to the names under `for`. Names in one key vary together."""
    axes: list[list[dict[str, str]]] = []
    for key, lines in entry.family.items():
        names = key.split()
        rows = [line.split() for line in lines]
        if len(names) == 1:
            rows = [[word] for row in rows for word in row]
        if not rows or any(len(row) != len(names) for row in rows):
            raise error(key.where, f"each entry here needs {len(names)} words")
        axes.append([dict(zip(names, row, strict=True)) for row in rows])
    if math.prod(map(len, axes)) > MAX_FAMILY:
        raise error(template.where, f"`for` passes the limit of {MAX_FAMILY} spellings")
    return [{k: v for part in mix for k, v in part.items()} for mix in itertools.product(*axes)]


def _filled(text: str, words: dict[str, str]) -> str:
    return str(NAME.sub(lambda found: words.get(found[1] or found[2], found[0]), text))
