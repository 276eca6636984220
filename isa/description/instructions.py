"""Turn drafts into instructions: operands, syntax, encoding, meaning and legality.

Requires the target's registers and operators. Operands are numbered in the order in which `asm`
shows them. A field or local name that nothing reads is reported, since it is usually misspelt.
"""

from __future__ import annotations

import re
from typing import Final

from isa.description.bit_patterns import PatternReader
from isa.description.forms import KEYS, MAX_DEPTH, NAME, Draft, Forms, Shape
from isa.description.operand_types import OperandTypes
from isa.description.schema import TypeSpec, is_number, number
from isa.description.semantics import Meaning, Vocabulary, requirement
from isa.description.yaml_tree import Entries, Findings, Text, text_at
from isa.expr import Expr, binary, const, ops, select
from isa.model import Budget, Instruction, Predicate, Statement
from isa.model.effects import analyse, guarded, joined
from isa.source import Location, error, suggest

MAX_INSTRUCTIONS: Final = 20000
MAX_LATENCY: Final = (1 << 32) - 1
MAX_SYNTAX: Final = 256  # pieces of one template
_PLACEHOLDER: Final = re.compile(rf"\$(?:\$|({NAME})|\{{({NAME})\}}|)")
_PREDICATE: Final = Text("")  # stands among the operands of a template for a predicate's text


class InstructionBuilder:
    def __init__(
        self,
        words: Vocabulary,
        types: OperandTypes,
        forms: Forms,
        limits: dict[Text, int],
        findings: Findings,
    ) -> None:
        self.target = words.target
        self.words = words
        self.types = types
        self.forms = forms
        self.limits = limits
        self.findings = findings
        self.issues: list[Text | None] = []  # what each instruction's `issue` names
        self._asked: set[str] = set()  # fields that the current instruction's variants have read
        self._ever_asked: set[str] = set()
        self._encoded: set[str] = set()  # fields in the current variant's bits, and so in binary
        self._locals: dict[tuple[str, str], tuple[Location, list[str]] | None] = {}
        self._predicates: dict[tuple[int, ...], list[Predicate]] = {}
        # Equal parts are one object, which makes the cached target smaller and quicker to load.
        self._parts: dict[tuple[object, ...], Expr] = {}
        self._drawing: dict[tuple[str, ...], set[int]] = {}

    def add(self, key: Text, entries: Entries) -> None:
        """Add every variant of one entry of `instructions`."""
        if not key or not key.isprintable():
            raise error(key.where, "an instruction's name must be printable text")
        if self.forms.drafted > MAX_INSTRUCTIONS:  # which has been reported
            return
        shape = self.forms.shape(entries)
        self._asked = set()
        drafts = self.forms.drafts(key, shape)
        if self.forms.drafted > MAX_INSTRUCTIONS:
            raise error(key.where, f"this passes the limit of {MAX_INSTRUCTIONS} instructions")
        _check_keys(shape, drafts)
        for draft in drafts:
            instr = self._build(key, draft)
            instr.index = len(self.target.instructions)
            self.target.instructions.append(instr)
            self.issues.append(draft.shape.issue)
        self._ever_asked |= self._asked
        for field in shape.own:
            if field not in self._asked:
                self.findings.add(field.where, f"nothing in '{key}' uses its field '{field}'")

    def withdraw(self, key: Text) -> None:
        """Undo `add`."""
        instructions = self.target.instructions
        kept = [instr.index for instr in instructions if instr.family != key]
        self.issues = [self.issues[index] for index in kept]
        instructions[:] = [instructions[index] for index in kept]
        for index, instr in enumerate(instructions):
            instr.index = index

    def formats(self, key: Text, entries: Entries) -> list[Instruction]:
        """The variants of an entry that is only ever assembled."""
        shape = self.forms.shape(entries)
        drafts = self.forms.drafts(key, shape)
        _check_keys(shape, drafts)
        return [self._build(key, draft) for draft in drafts]

    def spellings(self, key: Text, entries: Entries) -> list[str]:
        """The fixed text of each variant of an entry, under each of its predicates."""
        results = []
        for draft in self.forms.drafts(key, self.forms.shape(entries)):
            pieces = self._template(key, draft)
            for row in [*draft.predicates.values(), draft.rows.get(draft.predicate_slot)]:
                suffix = row.parts["asm"] if row else ""
                texts = [
                    suffix if p is _PREDICATE else " " if type(p) is Text else p for p in pieces
                ]
                results.append("".join(texts))
        return results

    def report_unused(self, only_file: str) -> None:
        """Run after the last instruction. With no file named, all are held to account."""
        for (_, name), unused in self._locals.items():
            if unused is not None and only_file in ("", unused[0].file):
                hint = suggest(name, unused[1])
                self.findings.add(unused[0], f"'{name}' is assigned but never used{hint}")
        for key in self.forms.field_keys:
            if key not in self._ever_asked and len(key) > 3 and key != "name":
                mentioned = any(name.endswith(f"_{key}") for name in self._ever_asked)
                hint = suggest(key, ["operands", "asm", "bits", "does", "variants", "latency"])
                if hint and not mentioned and only_file in ("", key.where.file):
                    self.findings.add(key.where, f"unknown key '{key}'{hint}")

    def _field(self, draft: Draft, name: str, part: str) -> Text | None:
        text = draft.text(name, part)
        if text is not None:
            self._asked.add(name)
            if part == "bits":
                self._encoded.add(name)
        return text

    def _build(self, key: Text, draft: Draft) -> Instruction:
        shape = draft.shape
        instr = Instruction(draft.name)
        instr.family, instr.where = str(key), key.where
        instr.forms = shape.forms
        instr.selectable = shape.selectable is not False
        pieces = self._template(key, draft)
        declared = {name: name for name in shape.operands}
        shown = [piece for piece in pieces if isinstance(piece, Text) and piece is not _PREDICATE]
        positions = {declared[name]: i for i, name in enumerate(dict.fromkeys([*shown, *declared]))}
        for name, position in positions.items():
            if name in shape.fields:
                raise error(name.where, f"in '{key}', '{name}' is both an operand and a field")
            spec = shape.operands[name]
            if spec.type in shape.fields and spec.model_fields_set == {"type"}:
                spec = TypeSpec.model_construct(type=self._field(draft, spec.type, "operands"))
            instr.operands.append(self.types.operand(name, position, spec))
        instr.new = [o.index for o in instr.operands if any(kind.new for kind in o.kinds)]
        instr.selectable &= not instr.new
        if sum(any(kind.prefix for kind in operand.kinds) for operand in instr.operands) > 1:
            raise error(key.where, f"only one operand of '{key}' can have a prefix")
        syntax = [
            positions.get(piece, -1) if isinstance(piece, Text) else piece for piece in pieces
        ]
        usual = draft.rows[draft.predicate_slot].parts["asm"] if draft.predicates else ""
        instr.syntax = joined(syntax, usual)
        if not any(isinstance(piece, str) and piece.strip() for piece in instr.syntax):
            raise error(key.where, f"the `asm` of '{key}' has no text to know it by")
        for text in shape.also:
            pieces = []
            self._fill(key, draft, text, pieces, 0)
            other = [positions.get(p, -1) if isinstance(p, Text) else p for p in pieces]
            instr.other_syntaxes.append(joined(other, usual))
        self._encode(key, draft, instr)
        self._describe(draft, instr)
        if draft.predicates:
            instr.predicate_syntax = syntax
            instr.predicates = self._conditions(draft)
            if -1 not in syntax:
                raise error(key.where, f"the `asm` of '{key}' must show ${draft.predicate_slot}")
        self._restrict(draft, instr)
        self._share_parts(instr)
        analyse(self.target, instr)
        instr.selectable &= all(space.for_data for space in instr.spaces)
        return instr

    def _share_parts(self, instr: Instruction) -> None:
        done: dict[int, Expr] = {}

        def shared(expr: Expr) -> Expr:
            if id(expr) not in done:
                args = [shared(arg) for arg in expr.args]
                key = (expr.op, expr.width, expr.value, expr.name, *map(id, args))
                if key not in self._parts:
                    self._parts[key] = Expr(expr.op, expr.width, args, expr.value, expr.name)
                done[id(expr)] = self._parts[key]
            return done[id(expr)]

        instr.statements = [
            Statement(
                old.kind,
                old.dest and shared(old.dest),
                [shared(arg) for arg in old.args],
                old.guard and shared(old.guard),
            )
            for old in instr.statements
        ]

    def _template(self, key: Text, draft: Draft) -> list[str]:
        """Plain strings for fixed text, and a `Text` for each operand."""
        default = f"$name {', '.join(f'${name}' for name in draft.shape.operands)}"
        pieces: list[str] = []
        self._fill(key, draft, draft.shape.parts.get("asm", text_at(default, key.where)), pieces, 0)
        return pieces

    def _fill(self, key: Text, draft: Draft, text: Text, pieces: list[str], depth: int) -> None:
        if not text.replace("\t", " ").isprintable():
            raise error(text.where, "`asm` must be one line of printable text")
        if depth > MAX_DEPTH or len(pieces) > MAX_SYNTAX:
            raise error(text.where, "this template is defined by itself, or is too long")
        end = 0
        for found in _PLACEHOLDER.finditer(text):
            pieces.append(text[end : found.start()] + ("$" if found[0] == "$$" else ""))
            end, name, where = found.end(), found[1] or found[2], text.place(0, found.start())
            if found[0] == "$$":
                continue
            if not name:
                raise error(where, "'$' needs a name after it; write $$ for a dollar sign")
            if name in draft.shape.operands:
                pieces.append(text_at(name, where))
            elif name == draft.predicate_slot:
                pieces.append(_PREDICATE)
            elif (inner := self._field(draft, name, "asm")) is not None:
                self._fill(key, draft, inner, pieces, depth + 1)
            elif name == "name":
                pieces.append(str(key))
            else:
                known = [*draft.shape.operands, *draft.shape.fields, *draft.rows, "name"]
                raise error(
                    where, f"'{key}' has no operand or field '{name}'{suggest(name, known)}"
                )
        pieces.append(str(text[end:]))

    def _encode(self, key: Text, draft: Draft, instr: Instruction) -> None:
        line = draft.shape.parts.get("bits")
        if line is None:
            raise error(key.where, f"'{key}' has no `bits`, and no form that gives them")
        self._encoded = set()
        reader = PatternReader(
            instr.operands, lambda name: self._field(draft, name, "bits"), list(draft.rows)
        )
        reader.space = self.target.code
        reader.owner, reader.marked, reader.blamed = f"'{key}'", draft.predicate_slot, key.where
        instr.pattern = reader.read(line)
        instr.size = instr.pattern.size
        if draft.predicates:
            slot = draft.predicate_slot
            wanted = range(len(draft.rows[slot].parts["bits"]))
            if sorted(bit for bit, _ in reader.marks) != list(wanted):
                raise error(key.where, f"the `bits` of '{key}' must hold '{slot}' once")
            instr.predicate_bits = [position for _, position in sorted(reader.marks)]

    def _describe(self, draft: Draft, instr: Instruction) -> None:
        shape = draft.shape
        does, latency = shape.parts.get("does"), shape.latency
        if latency is not None and is_number(latency):
            instr.latency, latency = number(latency), None
            if not 0 <= instr.latency <= MAX_LATENCY:
                assert shape.latency is not None
                raise error(shape.latency.where, f"expected a number from 0 to {MAX_LATENCY}")
        if not does and latency is None:
            return

        def field(name: str) -> Text | None:
            text = self._field(draft, name, "does")
            if text is not None and name in self._encoded and re.fullmatch("[01]+", text):
                return text_at(f"0b{text}", text.where)
            return text

        meaning = Meaning(self.words, instr.operands, field)
        meaning.known = [*shape.fields, *draft.rows]
        guard = const(1, 1)
        for layer in (shape, *draft.rows.values()):
            if "when" in layer.parts:
                guard = binary(ops.AND, guard, meaning.test(layer.parts["when"]))
        if does:
            meaning.run(does)
            instr.statements = guarded(self.target, meaning.statements, guard)
            instr.described = True
        if latency is not None:
            instr.latency, extra, instr.taken_penalty = meaning.cycles(latency)
            if extra is not None:
                instr.extra_cycles = select(guard, extra, const(0, extra.width))
        instr.lane_masks, instr.only_lane = meaning.lane_masks, meaning.only_lane
        for name, where in meaning.assigned.items():
            if name in meaning.used:
                self._locals[str(where), name] = None
            elif (str(where), name) not in self._locals:
                self._locals[str(where), name] = where, meaning.destinations()

    def _conditions(self, draft: Draft) -> list[Predicate]:
        key = tuple(map(id, draft.predicates.values()))
        if key not in self._predicates:
            predicates = []
            for name, row in draft.predicates.items():
                guard = Meaning(self.words, [], lambda name: None).test(row.parts["when"])
                predicates.append(Predicate(str(name), str(row.parts["asm"]), guard))
                predicates[-1].code = int(row.parts["bits"], 2)
            self._predicates[key] = predicates
        return self._predicates[key]

    def _restrict(self, draft: Draft, instr: Instruction) -> None:
        for text in draft.shape.requires:
            text = self._field(draft, text, "requires") or text
            instr.requirements.append(requirement(self.words, instr.operands, text))
            pairs = _unequal(instr.requirements[-1].condition)
            instr.distinct += [
                pair for pair in pairs if all(instr.operands[i].classes for i in pair)
            ]
        for name, drawers in draft.shape.budgets.items():
            if name not in self.limits:
                raise error(name.where, f"'{name}' is not in `limits`{suggest(name, self.limits)}")
            budget = Budget(str(name), self.limits[name])
            for drawer in drawers:
                for group in self.types.named(drawer).classes:
                    budget.registers |= group.codes.keys()
            budget.registers = self._drawing.setdefault(tuple(drawers), budget.registers)
            lanes = self.target.lanes
            budget.free = None if lanes is None else lanes.mask
            for group in self.target.classes:
                if not budget.registers.isdisjoint(group.codes):
                    budget.classes |= 1 << group.index
            kinds = [kind for operand in instr.operands for kind in operand.kinds]
            budget.kinds = [kind for kind in kinds if any(name in drawers for name in kind.types)]
            instr.budgets.append(budget)


def _check_keys(shape: Shape, drafts: list[Draft]) -> None:
    """Point at a misspelt key itself, rather than at the form that then lacks it."""
    texts: dict[str, None] = {}
    given: set[str] = set()
    for draft in drafts:
        for layer in (draft.shape, *draft.rows.values()):
            texts.update(
                dict.fromkeys([*layer.parts.values(), *layer.fields.values(), *layer.also])
            )
        texts[draft.shape.latency or ""] = None
        texts.update(dict.fromkeys(str(spec.type) for spec in draft.shape.operands.values()))
        given.update(draft.shape.fields, draft.shape.operands, draft.rows)
    mentioned = set(re.findall(NAME, " ".join(texts)))
    for key in shape.own:
        if key not in mentioned and key != "name":
            wanted = [name for name in mentioned - given if name != "name"]
            hint = suggest(key, [*KEYS, *wanted]) or "; no form or template has such a field"
            raise error(key.where, f"unknown key '{key}'{hint}")


def _unequal(condition: Expr | None) -> list[tuple[int, int]]:
    """The pairs of operands that a condition keeps apart."""
    if condition is not None and condition.op == ops.AND:
        return _unequal(condition.args[0]) + _unequal(condition.args[1])
    if condition is not None and condition.op == ops.NE:
        a, b = (arg.args[0] if arg.op == ops.ZEXT else arg for arg in condition.args)
        if a.op == b.op == ops.VAR:
            return [(a.value, b.value)]
    return []
