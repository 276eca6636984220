"""Match a pattern against a node, trying commuted operands by backtracking. Changes nothing.

A whole match is then judged: its condition must be true for every value that the known bits allow,
and its replacement must pay. If it is not taken, backtracking goes on.
"""

from __future__ import annotations

from typing import Final

from backend.ir import AMOUNT, Node
from backend.ir.known_bits import KnownBits, transfer
from backend.opt.combine.patterns import BUILD, CHECK, EXACT, SIGNS, Part, Pattern, Step, Table
from backend.opt.combine.replacement import Replacement
from isa.expr import ops
from isa.expr.ops import CONST, VAR, mask

MAX_ATTEMPTS: Final = 4096  # commutations tried for one pattern at one node
_SLOTS: Final = 64


class Search:
    """The backtracking alone. Unless `accept` is overridden, it lists every match in `found`."""

    def __init__(self, blank: Node) -> None:
        self.slots = [blank] * _SLOTS
        self.found: list[list[Node]] = []
        self._attempts = 0

    def accept(self, pattern: Pattern) -> bool:
        self.found.append(self.slots[:])
        return False

    def run(self, pattern: Pattern, root: Node) -> bool:
        self.slots[0] = root
        self._attempts = 0
        return self._from(pattern, 0)

    def _from(self, pattern: Pattern, start: int) -> bool:
        parts, slots = pattern.parts, self.slots
        for slot in range(start, len(parts)):
            part, node = parts[slot], slots[slot]
            if node.width != part.width:
                return False
            op = part.op
            if op == VAR:
                if part.link == slot:
                    if part.value and node.op != CONST:
                        return False
                elif node is not slots[part.link]:
                    # Under a select, a count may break its promise without spoiling the result.
                    if pattern.selects or _bare(node) is not _bare(slots[part.link]):
                        return False
                continue
            node = _bare(node)
            if node.op != op or (op == CONST and node.value != part.value):
                return False
            args, link = node.args, part.link
            for position, arg in enumerate(args):
                slots[link + position] = arg
            if part.commutes and _fits(parts[link], args[1]) and _fits(parts[link + 1], args[0]):
                self._attempts += 1
                if self._attempts > MAX_ATTEMPTS:
                    return False
                if _fits(parts[link], args[0]) and self._from(pattern, slot + 1):
                    return True
                slots[link], slots[link + 1] = args[1], args[0]
        return self.accept(pattern)

    def operations(self, pattern: Pattern, slots: list[Node]) -> list[Node]:
        """The root and the other nodes that a match's operations took, each once."""
        found = [slots[0]]
        for slot in range(1, len(pattern.parts)):
            if pattern.parts[slot].op != CONST and pattern.parts[slot].op != VAR:
                node = slots[slot]
                if node not in found:
                    found.append(node)
                if node.op == AMOUNT and node.args[0] not in found:
                    found.append(node.args[0])
        return found


def _bare(node: Node) -> Node:
    return node.args[0] if node.op == AMOUNT else node


def _fits(part: Part, node: Node) -> bool:
    if part.op == VAR:
        return not part.value or node.op == CONST
    return part.op == _bare(node).op


class Matcher(Search):
    def __init__(self, replacement: Replacement, known: KnownBits) -> None:
        super().__init__(replacement.root)
        self.replacement = replacement
        self.known = known
        self.ties = True  # whether the library may take a replacement that is merely simpler
        self.result = replacement.root  # of the match that was accepted

    def first(self, table: Table, root: Node) -> Pattern | None:
        """The first rule that pays at a node. `result` is then the draft of what it makes."""
        for pattern in table.candidates(root):
            if self.run(pattern, root):
                return pattern
        return None

    def accept(self, pattern: Pattern) -> bool:
        steps, replacement = pattern.steps, self.replacement
        started = False
        for step in steps:
            kind = step.kind
            if kind == EXACT:
                self._compute(step, steps)
            elif kind == CHECK:
                if not steps[step.a].ones:
                    return False
            elif kind == SIGNS:
                count = steps[step.a]
                most = mask(count.width) ^ count.zeros
                step.ones = 1 if self.known.sign_bits(self.slots[step.value]) > most else 0
            elif kind != BUILD:
                self._infer(step, steps)
            else:
                if not started:
                    replacement.root, replacement.matched = (
                        self.slots[0],
                        self.operations(pattern, self.slots),
                    )
                    started = True
                self.result = step.node = self._build(step, steps)
        if not replacement.weigh(self.result) or 0 <= pattern.survivors < replacement.survivors:
            return False
        return replacement.pays(pattern.simpler and self.ties, pattern.own)

    def _compute(self, step: Step, steps: list[Step]) -> None:
        op = step.op
        if op == CONST:
            value = step.value
        elif op == VAR:
            value = self.slots[step.value].value
        else:
            last = steps[step.a]
            values = [last.ones]
            if step.b >= 0:
                last = steps[step.b]
                values.append(last.ones)
            if step.c >= 0:
                last = steps[step.c]
                values.append(last.ones)
            value = ops.apply(op, step.width, values, last.width)
        step.zeros, step.ones = mask(step.width) ^ value, value

    def _infer(self, step: Step, steps: list[Step]) -> None:
        if step.op == VAR:
            node = self.slots[step.value]
            step.zeros, step.ones = self.known.zeros(node), self.known.ones(node)
            return
        a = steps[step.a]
        b = a if step.b < 0 else steps[step.b]
        if step.op == ops.SELECT:
            c = steps[step.c]
            first, second = (c if a.zeros else b), (b if a.ones else c)
            step.zeros, step.ones = first.zeros & second.zeros, first.ones & second.ones
        elif step.c < 0 and not ops.is_float(step.op):
            zeros, ones = transfer(step.op, step.width, b.width, a.zeros, a.ones, b.zeros, b.ones)
            step.zeros, step.ones = zeros, ones

    def _build(self, step: Step, steps: list[Step]) -> Node:
        if step.op == VAR:
            return self.slots[step.value]
        if step.op == CONST:
            return self.replacement.const(steps[step.a].ones, step.width)
        args = [_built(steps[step.a])]
        if step.b >= 0:
            args.append(_built(steps[step.b]))
        if step.c >= 0:
            args.append(_built(steps[step.c]))
        return self.replacement.make(step.op, step.width, args)


def _built(step: Step) -> Node:
    node = step.node
    assert node is not None
    return node
