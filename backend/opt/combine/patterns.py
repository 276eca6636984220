"""Compiled rules, indexed by their root and its operands, and unpacked only when first needed."""

from __future__ import annotations

import marshal
import zlib
from typing import Final, cast

from backend import ir, rules
from backend.ir import Node
from isa import cache
from isa.expr import ops
from isa.model import Target
from isa.source import Location

ANY: Final = -1  # as an operand's operation

# Kinds of step.
EXACT: Final = 0  # the value of an expression over constants
FACT: Final = 1  # the known bits of one over variables
SIGNS: Final = 2  # whether a variable has more than so many sign bits
CHECK: Final = 3  # gives up unless its operand is known to be true
BUILD: Final = 4  # a node of the replacement
STEP_FIELDS: Final = 7
PART_FIELDS: Final = 4

# The operations of the root's first two operands; name, file, line and column; the limit on
# survivors; whether the right side is the simpler; the fields of the parts, and of the steps.
Record = tuple[int, int, tuple[str, str, int, int], int, bool, list[int], list[int]]


def key(op: int, width: int, operand_width: int) -> int:
    return op | width << 7 | operand_width << 20


class Part:
    """One node of a left side. Its position is the slot that holds what it matched."""

    def __init__(self, op: int, width: int, link: int, value: int) -> None:
        self.op = op
        self.width = width
        self.link = link  # the slot of its first operand, or of a variable's first occurrence
        self.value = value  # a constant's; for a variable, 1 if it matches only constants
        self.commutes = ops.commutes(op)


class Step:
    """`a`, `b` and `c` are earlier steps, or -1; `value` is a constant, or a variable's slot."""

    def __init__(self, fields: list[int], at: int) -> None:
        self.kind = fields[at]
        self.op = fields[at + 1]
        self.width = fields[at + 2]
        self.a = fields[at + 3]
        self.b = fields[at + 4]
        self.c = fields[at + 5]
        self.value = fields[at + 6]
        self.zeros = 0  # its results in the match being tried
        self.ones = 0
        self.node: Node | None = None


class Pattern:
    def __init__(self, record: Record, own: bool) -> None:
        about, left, steps = record[2], record[5], record[6]
        self.name = about[0]
        self.where = Location(about[1], about[2], about[3])
        self.own = own  # the target's, not the library's
        self.survivors = record[3]
        self.simpler = record[4]
        self.parts = [
            Part(left[at], left[at + 1], left[at + 2], left[at + 3])
            for at in range(0, len(left), PART_FIELDS)
        ]
        self.steps = [Step(steps, at) for at in range(0, len(steps), STEP_FIELDS)]
        self.selects = False
        for part in self.parts:
            self.selects = self.selects or part.op == ops.SELECT


class Table:
    """One set of rules."""

    def __init__(self, packed: dict[int, bytes], own: bool) -> None:
        self._packed = packed
        self._own = own
        self._records: dict[int, list[Record]] = {}
        self._patterns: dict[int, Pattern] = {}
        self._candidates: dict[int, list[Pattern]] = {}

    def candidates(self, node: Node) -> list[Pattern]:
        """The patterns that fit a node's operation and those of its operands, in order."""
        args = node.args
        first, second = args[0], args[1 if len(args) > 1 else 0]
        if second.op == ir.AMOUNT:
            second = second.args[0]
        root = key(node.op, node.width, first.width)
        index = (root * 128 + first.op) * 128 + second.op
        found = self._candidates.get(index)
        if found is None:
            found = self._candidates[index] = self._select(root, node.op, first.op, second.op)
        return found

    def _select(self, root: int, op: int, first: int, second: int) -> list[Pattern]:
        records = self._records.get(root)
        if records is None:
            packed = self._packed.get(root)
            records = marshal.loads(zlib.decompress(packed)) if packed else []
            self._records[root] = records
        found: list[Pattern] = []
        for position, record in enumerate(records):
            a, b = record[0], record[1]
            fits = a in (ANY, first) and b in (ANY, second)
            if fits or (ops.commutes(op) and a in (ANY, second) and b in (ANY, first)):
                index = root << 20 | position
                if index not in self._patterns:
                    self._patterns[index] = Pattern(record, self._own)
                found.append(self._patterns[index])
        return found


_tables: Final[dict[str, Table]] = {}


def library_table() -> Table:
    table = _tables.get("")
    if table is None:
        table = _tables[""] = _load(cache.build_id(), None, {})
    return table


def target_table(target: Target, unproved: dict[str, list[int]]) -> Table | None:
    """The target's own combines, if it has any, but for some widths of some."""
    if not target.combines:
        return None
    written = [f"{rule.name} {rule.where} {rule.text} {rule.tables}" for rule in target.combines]
    name = "\n".join([*written, repr(unproved)])
    table = _tables.get(name)
    if table is None:
        table = _tables[name] = _load(cache.digest(cache.build_id(), name), target, unproved)
    return table


def _load(name: str, target: Target | None, unproved: dict[str, list[int]]) -> Table:
    packed = cache.load("combines", name)
    if packed is None:
        from backend.opt.combine.compiler import compile_rules

        written = rules.library("combines") if target is None else target.combines
        packed = compile_rules(written, unproved)
        cache.store("combines", name, packed)
    return Table(cast(dict[int, bytes], packed), target is not None)
