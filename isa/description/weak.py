"""Leave out the `weak` instructions that are in the way of a file that inherits them.

So a target can gain instructions, and the files that extend it keep the meaning that they had.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from isa.description.inheritance import Description
from isa.description.instructions import InstructionBuilder
from isa.description.yaml_tree import Text
from isa.model import Instruction, Target
from isa.source import InputError


@contextmanager
def unless_inherited(key: Text, target: Target) -> Iterator[None]:
    """An inherited entry that no longer suits the registers or instructions is left out."""
    try:
        yield
    except InputError:
        if key.where.file == target.where.file:
            raise


def drop_broken(description: Description, builder: InstructionBuilder) -> None:
    """Before any instruction is added: drop those whose forms or types now mean something else."""
    spec = description.spec
    for name in description.inherited_weak():
        entries = spec.instructions[name]
        named = str(entries.get(Text("form"), "")).split()
        if any(
            description.is_later(form.where, name.where) for form in spec.forms if form in named
        ):
            description.drop(name)
            continue
        try:
            builder.formats(name, entries)
        except InputError:
            description.drop(name)


def drop_clashing(description: Description, builder: InstructionBuilder) -> None:
    """After the last is added: drop those whose bits or syntax a later file has used."""
    instructions = builder.target.instructions
    for name in description.inherited_weak():
        own = [instr for instr in instructions if instr.family == name]
        later = [instr for instr in instructions if description.is_later(instr.where, name.where)]
        if any(_clash(a, b) for a in own for b in later):
            description.drop(name)
            builder.withdraw(name)


def _clash(a: Instruction, b: Instruction) -> bool:
    first, second = a.pattern, b.pattern
    differing = (first.match ^ second.match) & first.mask & second.mask
    return first.parcels == second.parcels and not differing or _spelling(a) == _spelling(b)


def _spelling(instr: Instruction) -> str:
    text = "".join(piece if isinstance(piece, str) else "$" for piece in instr.syntax)
    return "".join(text.lower().split())
