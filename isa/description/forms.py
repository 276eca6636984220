"""Flatten an instruction's forms and variant tables into drafts, one for each encoding.

A draft is still text. Its fields come from its forms, then from its rows, then from the
instruction itself, each replacing the one before.
"""

from __future__ import annotations

import copy
import re
from typing import Final

from isa.description.schema import ShapeSpec, TypeSpec, validate
from isa.description.yaml_tree import Entries, Items, Text, as_meant, text_at
from isa.source import error, suggest

MAX_DEPTH: Final = 16
MAX_VARIANTS: Final = 4096  # of one instruction
NAME: Final = r"[^\W\d]\w*"
KEYS: Final = ShapeSpec.keys()
_NEVER_FIELDS: Final = ("form", "operands", "asm", "bits", "does")


class Shape:
    """An instruction, form or row, with its forms merged in."""

    def __init__(self) -> None:
        self.parts: dict[str, Text] = {}  # asm, bits, does and when
        self.forms: list[str] = []  # all that it builds on
        self.operands: dict[Text, TypeSpec] = {}
        self.fields: dict[str, Text] = {}
        self.own: list[Text] = []  # the keys of the fields that it gives itself
        self.slots: dict[Text, Text] = {}  # each with its table
        self.only: dict[Text, list[Text]] = {}
        self.also: list[Text] = []
        self.requires: list[Text] = []
        self.budgets: dict[Text, list[Text]] = {}
        self.latency: Text | None = None
        self.issue: Text | None = None
        self.selectable: bool | None = None

    def merged(self, other: Shape) -> Shape:
        result = copy.copy(other)
        result.parts = self.parts | other.parts
        result.forms = list(dict.fromkeys(self.forms + other.forms))
        result.operands = self.operands | other.operands
        result.fields = self.fields | other.fields
        result.slots = self.slots | other.slots
        result.only = self.only | other.only
        result.requires = list(dict.fromkeys(self.requires + other.requires))
        result.also = other.also or self.also
        result.budgets = self.budgets | other.budgets
        result.issue = other.issue or self.issue
        result.latency = self.latency if other.latency is None else other.latency
        result.selectable = self.selectable if other.selectable is None else other.selectable
        return result


class Draft:
    """One choice of a row from each of an instruction's tables."""

    def __init__(self, name: str, shape: Shape) -> None:
        self.name = name
        self.shape = shape
        self.rows: dict[str, Shape] = {}  # by slot
        self.predicate_slot = ""  # the slot, if any, whose conditional rows wait until asked for
        self.predicates: dict[Text, Shape] = {}

    def text(self, name: str, part: str) -> Text | None:
        """What a name stands for in `asm`, `bits` or `does`."""
        row = self.rows.get(name)
        if row is not None and part in row.parts:
            return row.parts[part]
        return self.shape.fields.get(name)


class Forms:
    def __init__(
        self,
        forms: dict[Text, Entries],
        tables: dict[Text, dict[Text, Entries]],
        instructions: dict[Text, Entries],
    ) -> None:
        self.instructions = instructions
        self.forms = forms
        self.tables = tables
        self.field_keys: list[Text] = []  # of every shape read so far
        self.drafted = 0
        self._forms: dict[str, Shape] = {}
        self._rows: dict[tuple[str, str], dict[Text, Shape]] = {}

    def form(self, name: Text, depth: int = 0) -> Shape:
        name = as_meant(name, self.forms)
        if name not in self._forms:
            if name not in self.forms:
                raise error(name.where, f"unknown form '{name}'{suggest(name, self.forms)}")
            if depth > MAX_DEPTH:
                raise error(name.where, f"the form '{name}' builds on itself")
            self._forms[name] = self.shape(self.forms[name], depth + 1)
            self._forms[name].forms.append(str(name).partition(" in ")[0])
        return self._forms[name]

    def shape(self, entries: Entries, depth: int = 0) -> Shape:
        base = Shape()
        for name in validate(ShapeSpec, _subset(entries, ["form"])).form:
            base = base.merged(self.form(name, depth))
        # A name that the bits leave open is a field, even if the format has a key of that name.
        line = entries.get(Text("bits"), base.parts.get("bits"))
        left_open = re.findall(NAME, line) if isinstance(line, Text) else []
        keys = [key for key in KEYS if key in _NEVER_FIELDS or key not in left_open]
        spec = validate(ShapeSpec, _subset(entries, keys))
        own = Shape()
        parts = {"asm": spec.asm, "bits": spec.bits, "does": spec.does, "when": spec.when}
        own.issue = spec.issue
        own.parts = {part: text for part, text in parts.items() if text is not None}
        own.operands, own.slots, own.only = spec.operands, spec.variants, spec.only
        own.also, own.requires, own.budgets = spec.also, spec.requires, spec.budgets
        own.latency, own.selectable = spec.latency, spec.selectable
        for name in own.operands:
            if not re.fullmatch(NAME, name) or name in ("pc", "next", "name"):
                raise error(name.where, f"'{name}' cannot be an operand's name")
        for key, value in entries.items():
            if key in keys:
                continue
            if not isinstance(value, Text):
                found = "a list" if isinstance(value, Items) else "a mapping"
                hint = suggest(key, KEYS) or f"; a field is text, but YAML reads this as {found}"
                raise error(key.where, f"unknown key '{key}'{hint}")
            own.fields[key] = value
            own.own.append(key)
        self.field_keys += own.own
        return base.merged(own)

    def rows(self, slot: Text, table: Text) -> dict[Text, Shape]:
        if slot == table and table not in self.tables and table in self.forms:
            return self._users(table)
        renames, table = slot != table, as_meant(table, self.tables)
        if (slot, table) not in self._rows:
            if not self.tables.get(table):
                hint = suggest(table, [name for name, rows in self.tables.items() if rows])
                raise error(table.where, f"there is no table '{table}' in `variants`{hint}")
            rows = {name: self.shape(entries) for name, entries in self.tables[table].items()}
            for name, row in rows.items():
                row.parts.setdefault("asm", name)
            if renames:
                names = {
                    n for row in rows.values() for n in (*row.operands, *row.fields, *row.slots)
                }
                rows = {name: _prefixed(row, slot, names) for name, row in rows.items()}
            self._rows[slot, table] = rows
        return self._rows[slot, table]

    def _users(self, form: Text) -> dict[Text, Shape]:
        """A form as a table: a row for each instruction that names it, with that one's fields."""
        if (form, form) not in self._rows:
            rows = self._rows[form, form] = {}
            for name, entries in self.instructions.items():
                if form in validate(ShapeSpec, _subset(entries, ["form"])).form:
                    shape, row = self.shape(entries), Shape()
                    row.fields = {key: shape.fields[key] for key in shape.own if key != "name"}
                    row.parts["asm"] = shape.fields.get("name", name)
                    rows[name] = row
        return self._rows[form, form]

    def drafts(self, name: Text, shape: Shape) -> list[Draft]:
        own = {str(key): shape.fields[key] for key in shape.own}
        done: list[Draft] = []
        pending = [Draft(str(name), shape)]
        while pending:
            draft = pending.pop()
            slot = next((slot for slot in draft.shape.slots if slot not in draft.rows), None)
            if slot is not None:
                pending += reversed(self._split(draft, slot))
            else:
                draft.shape.fields.update(own)
                done.append(draft)
                self.drafted += 1
                for slot in draft.shape.only:
                    if slot not in draft.rows and slot in shape.only and slot not in self.tables:
                        hint = suggest(slot, draft.rows)
                        raise error(slot.where, f"'{name}' has no variants '{slot}'{hint}")
            if len(done) + len(pending) > MAX_VARIANTS or len(draft.rows) > MAX_DEPTH:
                limit = f"{MAX_VARIANTS} variants from {MAX_DEPTH} tables"
                raise error(name.where, f"'{name}' passes the limit of {limit}")
        return done

    def _split(self, draft: Draft, slot: Text) -> list[Draft]:
        rows = self.rows(slot, draft.shape.slots[slot])
        for name in draft.shape.only.get(slot, []):
            if name not in rows:
                raise error(name.where, f"'{slot}' has no row '{name}'{suggest(name, rows)}")
        rows = {name: rows[name] for name in draft.shape.only.get(slot) or rows}
        waiting = {} if draft.predicates else _predicates(rows)
        results = []
        for name, row in rows.items():
            if name in waiting:
                continue
            added = copy.copy(row)
            added.parts = {}
            label = draft.name if waiting or not name else f"{draft.name}.{name}"
            result = Draft(label, draft.shape.merged(added))
            result.rows = {**draft.rows, slot: row}
            result.predicate_slot = slot if waiting else draft.predicate_slot
            result.predicates = waiting or draft.predicates
            results.append(result)
        return results


def _subset(entries: Entries, keys: list[str]) -> Entries:
    subset = Entries({key: value for key, value in entries.items() if key in keys})
    subset.where = entries.where
    return subset


def _predicates(rows: dict[Text, Shape]) -> dict[Text, Shape]:
    """The conditional rows, if a table only makes one unconditional row conditional."""
    conditional = {name: row for name, row in rows.items() if "when" in row.parts}
    lengths = set()
    for row in rows.values():
        extras = row.operands or row.fields or row.slots or row.requires or row.budgets or row.issue
        if extras or row.latency is not None or row.selectable is not None or "does" in row.parts:
            return {}
        if not re.fullmatch(r"[01]+", row.parts.get("bits", "")) or "$" in row.parts["asm"]:
            return {}
        lengths.add(len(row.parts["bits"]))
    return conditional if len(conditional) == len(rows) - 1 and len(lengths) == 1 else {}


def _prefixed(row: Shape, slot: str, names: set[str]) -> Shape:
    """A row whose operands, fields and slots are called `slot_name`, so a table can serve twice."""

    def rename(text: Text, template: bool = False) -> Text:
        def one(found: re.Match[str]) -> str:
            return f"{found[1]}{slot}_{found[2]}" if found[2] in names else found[0]

        lead = r"\$\{?" if template or "$" in text else r"\b"
        return text_at(re.sub(rf"\$\$|({lead})({NAME})", one, text), text.where)

    result = copy.copy(row)
    result.parts = {part: rename(text, part == "asm") for part, text in row.parts.items()}
    result.operands = {rename(name): spec for name, spec in row.operands.items()}
    result.fields = {f"{slot}_{name}": rename(text) for name, text in row.fields.items()}
    result.slots = {rename(name): table for name, table in row.slots.items()}
    result.only = {rename(name): rows for name, rows in row.only.items()}
    result.requires = [rename(text) for text in row.requires]
    return result
