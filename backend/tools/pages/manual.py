"""An instruction set's reference, as one page.

The loaded target gives syntax and encodings. Meanings and types are taken from the files again,
since the loader keeps what they come to and not how they were written.
"""

from __future__ import annotations

import re
from typing import Final

from backend.tools.pages.diagrams import colour, diagram
from backend.tools.pages.markup import Content, Markup, between, join, page, tag
from backend.tools.pages.meanings import filled, meaning
from backend.tools.pages.sections import MachineSections, code, paragraphs, prose, type_text
from backend.tools.pages.sources import Sources, place
from isa.description.forms import Draft, Forms
from isa.description.inheritance import Description
from isa.model import Instruction, Space, Target
from isa.model.spaces import noun
from isa.source import read_text

_OPEN_VARIANTS: Final = 2  # a family of more shows only its first, and the syntax of the rest
_HEADING: Final = 60  # characters; a longer comment is a remark, not the name of a group


def _syntax(instr: Instruction, pieces: list[str | int], condition: str) -> Markup:
    parts: list[Content] = []
    for piece in pieces:
        if isinstance(piece, str):
            parts.append(piece)
        elif piece < 0:
            parts.append(tag("a.condition", f"{{{condition}}}", href="#conditions"))
        else:
            operand = instr.operands[piece]
            usual = operand.kinds[0]  # its type's row tells how the others are written
            parts += [usual.before, tag(f"var.{colour(piece)}", operand.name), usual.after]
    return tag("code", parts)


def _remarks(instr: Instruction, draft: Draft, space: Space) -> list[Content]:
    kinds = [kind for operand in instr.operands for kind in operand.kinds]
    cells = instr.size // space.cell_bytes
    size = f"{cells} {noun(space)}{'s' * (cells != 1)}"
    if any(kind.extra_bytes for kind in kinds):
        size += ", and any word that an operand adds"
    remarks: list[Content] = [size]
    if instr.extra_cycles is not None and draft.shape.latency is not None:
        remarks.append(["latency ", code(filled(draft, draft.shape.latency))])
    elif instr.latency != 1:
        remarks.append(f"latency {instr.latency}")
    if instr.issue is not None and instr.issue.name:
        remarks.append(["issues as ", tag("a", code(instr.issue.name), href="#packets")])
    remarks += [["requires ", code(one.text)] for one in instr.requirements]
    for budget in instr.budgets:
        drawers = next(v for k, v in draft.shape.budgets.items() if k == budget.name)
        remarks.append([f"reads at most {budget.limit} of ", code(" ".join(drawers))])
    remarks += [["also read as ", _syntax(instr, one, "")] for one in instr.other_syntaxes]
    return remarks + ["never chosen by the compiler"] * (not instr.selectable)


def _variant(instr: Instruction, draft: Draft, shown: bool, space: Space) -> Markup:
    condition = draft.predicate_slot
    syntax = _syntax(instr, instr.predicate_syntax or instr.syntax, condition)
    specs = {str(name): spec for name, spec in draft.shape.operands.items()}
    fields = {name: str(text) for name, text in draft.shape.fields.items()}
    operands = [
        tag("li", tag(f"var.{colour(o.index)}", o.name), ": ", type_text(specs[o.name], fields))
        for o in instr.operands
    ]
    does = meaning(draft)
    return tag(
        "details.variant",
        tag("summary", syntax, tag("small", instr.name) if instr.name != instr.family else None),
        tag("pre.does", does) if does else tag("p.dim", "Its meaning is not described."),
        diagram(instr, condition, space),
        tag("ul.operands", operands) if operands else None,
        tag("p.remarks", between(" · ", _remarks(instr, draft, space))),
        open="" if shown else None,
    )


def _family(
    variants: list[Instruction], drafts: dict[str, Draft], note: str, space: Space
) -> Markup:
    first, few = variants[0], len(variants) <= _OPEN_VARIANTS
    entries = [_variant(one, drafts[one.name], few or one is first, space) for one in variants]
    if not few:
        more = tag("summary", f"{len(entries) - 1} more variants")
        entries[1:] = [tag("details.more", more, entries[1:])]
    title = tag("a", first.family, href=f"#op-{first.family}")
    head = tag("h4", title, tag("small", place(first.where)))
    return tag("article", head, paragraphs(note), entries, id=f"op-{first.family}")


def _instructions(
    target: Target, drafts: dict[str, Draft], sources: Sources
) -> tuple[Markup, Markup]:
    """The index, and the entries. A short comment above an entry names the group that it starts."""
    families: dict[str, list[Instruction]] = {}
    for instr in target.instructions:
        families.setdefault(instr.family, []).append(instr)
    groups: list[tuple[str, list[Markup], list[Markup]]] = []
    file, starts = "", {(one.where.file, one.where.line) for one in target.instructions}
    for name, variants in families.items():
        where = variants[0].where
        above, heading = sources.above(where), ""
        named = re.fullmatch(r"([^.:\n]+)(?:$|[.:]\s+(.*))", above, re.DOTALL)
        if named and len(named[1]) <= _HEADING and not (named[2] and "`" in named[1]):
            if not named[2] or len(named[1].split()) <= 4:
                heading, above = named[1], named[2] or ""
        if heading or not groups or (where.file != file and groups[-1][0]):
            groups.append((heading, [], []))
        file = where.file
        if (file, where.line + 1) in starts:  # a comment above a run of entries is about them all
            groups[-1][2].extend(paragraphs(above))
            above = ""
        note = f"{above}\n\n{sources.beside(where)}"
        groups[-1][1].append(tag("a", name, href=f"#op-{name}"))
        groups[-1][2].append(_family(variants, drafts, note, target.code))
    index = [
        tag("div.links", tag("p", prose(title)) if title else None, links)
        for title, links, _ in groups
    ]
    body = [
        tag("div.group", tag("h3", prose(title)) if title else None, entries)
        for title, _, entries in groups
    ]
    return join(index), join(body)


def manual(target: Target) -> str:
    path, sources = target.where.file, Sources()
    spec = Description(path, read_text(path)).spec
    forms = Forms(spec.forms, spec.variants, spec.instructions)
    drafts = {
        draft.name: draft
        for name, entries in spec.instructions.items()
        for draft in forms.drafts(name, forms.shape(entries))
    }
    machine = MachineSections(target, spec, sources)
    index, entries = _instructions(target, drafts, sources)
    sections = [
        ("registers", "Registers", machine.registers()),
        ("abi", "Calling convention", machine.abi()),
        ("memory", "Memory map", machine.memory()),
        ("types", "Operand types", machine.types()),
        ("conditions", "Conditions", machine.conditions(list(drafts.values()))),
        ("functions", "Functions", machine.functions()),
        ("packets", "Packets", machine.packets()),
        ("instructions", "Instructions", entries),
        ("aliases", "Aliases", machine.aliases()),
    ]
    sections = [section for section in sections if section[2]]
    facts = [
        f"{target.word}-bit words",
        f"{'big' if target.big_endian else 'little'}-endian",
        f"instructions: {len({instr.family for instr in target.instructions}):,}",
        f"encodings: {len(target.instructions):,}",
    ]
    return page(
        "manual",
        f"{target.name}: instruction set reference",
        name=target.name,
        facts=" · ".join(facts),
        opening=paragraphs(sources.opening(path)),
        contents=[tag("a", title, href=f"#{key}") for key, title, _ in sections],
        index=index,
        sections=[tag("section", tag("h2", title), body, id=key) for key, title, body in sections],
    )
