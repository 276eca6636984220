"""Find the shortest chain of instructions that puts any address in a register.

The target's relocation operators are used if they serve. Otherwise the address is cut up by plain
expressions, which isaforge's own assembler resolves.
"""

from __future__ import annotations

import random

from backend import solver
from backend.derive.restrictions import subclass
from backend.target.constants import field_bits, writes_class
from backend.target.pattern import IMMEDIATE, Leaf, Pattern, taking
from backend.target.target_info import Link, TargetInfo
from isa.expr import Expr, all_of, binary, const, evaluate, leaves, ops, resize, substitute, var
from isa.model import Operator, RegisterClass
from isa.model.legality import takes
from isa.model.spaces import code_area

# On a 64-bit machine, code is made for addresses below these, if its memory lies there.
_NEAR_BITS = 31
_NEAR_MARGIN = 0x10000
_SHORT_CHAIN = 2  # instructions
_RUBBISH = 0x5A3C96E15A3C691D  # in a register that a chain starts by changing part of


def derive_addresses(target_info: TargetInfo) -> None:
    word = target_info.target.word
    homes = [*target_info.data.values(), *target_info.uniform.values()]
    target_info.constant_classes = homes + target_info.banks
    if target_info.chains is not None:  # an address is then made a word at a time
        classes = [*target_info.constant_classes, target_info.chains.constants]
        target_info.constant_classes = list(dict.fromkeys(classes))
        return
    for registers in [one for one in target_info.constant_classes if one.bits == word]:
        _find_chain(target_info, registers)
    if not 0 < len(target_info.addresses[target_info.word_class().index]) <= _SHORT_CHAIN:
        steps = target_info.seeds + target_info.builders
        narrow = [leaf.registers for step in steps for leaf in step.leaves]
        for register in dict.fromkeys(filter(None, [step.pinned for step in steps])):
            whole = next(one for one in target_info.target.classes if register.index in one.codes)
            narrow.append(subclass(target_info.target, whole, [register]))
        for registers in dict.fromkeys(filter(None, narrow + [step.registers for step in steps])):
            if registers.bits == word and registers not in target_info.constant_classes:
                target_info.constant_classes.append(registers)
                _find_chain(target_info, registers)
    chain = target_info.addresses[target_info.word_class().index]
    if any(link.operator is not None and link.operator.addend_bits for link in chain):
        return  # a low part that is folded into an access could not be given a far offset
    if len(chain) > 1 and chain[-1].pattern.tree.op == ops.ADD and chain[-1].pattern.tree.size == 3:
        leaf = _immediate(chain[-1].pattern)
        if leaf is not None and leaf.formula is None:
            target_info.low_part = chain[-1].operator


def _find_chain(target_info: TargetInfo, registers: RegisterClass) -> None:
    search, literal = _Search(target_info, registers), target_info.literal
    chain, target_info.highest_address = search.best(), search.top
    if literal is not None and writes_class(literal, registers):
        if not 0 < len(chain) <= _SHORT_CHAIN + 1:
            chain, target_info.highest_address = [Link(literal)], ops.mask(registers.bits)
    target_info.addresses[registers.index] = chain


def _immediate(pattern: Pattern) -> Leaf | None:
    found = [leaf for leaf in pattern.leaves if leaf.kind == IMMEDIATE and len(leaf.slots) == 1]
    return found[0] if found else None


def _restricts_immediate(pattern: Pattern) -> bool:
    """Whether `requires` rules out some numbers, which an address might turn out to be."""
    return any(
        step.desc.operands[name.value].immediate
        for step in pattern.steps
        for requirement in step.desc.requirements
        for name in requirement.variables
    )


class _Search:
    def __init__(self, target_info: TargetInfo, registers: RegisterClass) -> None:
        self.width = width = registers.bits
        self.seeds = [p for p in target_info.seeds if writes_class(p, registers) and _immediate(p)]
        self.builders = [
            p for p in target_info.builders if writes_class(p, registers) and _immediate(p)
        ]
        plain = [p for p in target_info.seeds + target_info.builders if writes_class(p, registers)]
        self.zeros = [p for p in plain if p.tree == const(0, width)]
        value = var(0, width)
        twice = [
            Expr(ops.ADD, width, [value, value]),
            Expr(ops.SHL, width, [value, const(1, width)]),
        ]
        self.doublers = [p for p in plain if p.tree in twice and len(p.leaves) == 1]
        memory = target_info.target.memory
        areas = [code_area(target_info.target), *memory.areas.values()]
        end = max(memory.start + memory.size, *(area.start + area.size for area in areas))
        top = ops.mask(width)
        if width > 32:
            near = ops.mask(_NEAR_BITS) - _NEAR_MARGIN
            top = near if end <= near else min(ops.mask(end.bit_length()), top)
        self.top, self.bits = top, top.bit_length()
        rng = random.Random(0)
        self.samples = [top, 0, *(rng.randrange(top) for _ in range(48))]

    def best(self) -> list[Link]:
        for seed in self.seeds:
            leaf = seed.leaves[0]
            whole = leaf.formula is None and any(kind.symbolic for kind in leaf.operands[0].kinds)
            if whole and not _restricts_immediate(seed):
                return [Link(seed)]
        for invented in (False, True):
            firsts = [link for seed in self.seeds for link in self._links(seed, invented)]
            seconds = [link for step in self.builders for link in self._links(step, invented)]
            seconds.sort(key=lambda link: (link.pattern.cost, link.pattern.tree.op != ops.ADD))
            for second in seconds:
                for first in firsts or seconds:
                    if self._agrees([first, second]) and self._proved([first, second]):
                        return [first, second]
        return self._shifting_chain()

    def _links(self, pattern: Pattern, invented: bool) -> list[Link]:
        leaf = _immediate(pattern)
        assert leaf is not None
        if invented:
            operators = []
            for bits in field_bits(leaf):
                high = max(self.width - bits if self.width <= 32 else 32 - bits, 0)
                for signed in (False, True):
                    operators += [self._cut(0, bits, signed), self._cut(high, bits, signed)]
                    operators += [self._cut(high, bits, signed, 1 << high >> 1)]
        else:
            operators = [one for kind in leaf.operands[0].kinds for one in kind.operators]
        address = [var(0, self.width)]
        return [Link(pattern, o) for o in operators if o.value and leaves(o.value) == address]

    def _cut(self, low: int, bits: int, signed: bool, bias: int = 0) -> Operator:
        """`bits` of the address from bit `low`, after adding `bias`."""
        width, flip = self.width, 1 << bits >> 1 if signed else 0
        value, before, after = var(0, width), "(", ")"
        steps = [(ops.ADD, "+", bias), (ops.LSHR, ">>", low)]
        # The top of a short address is left whole, so that the linker refuses one that is longer.
        if low + bits < self.bits or self.bits == width:
            steps += [(ops.AND, "&", ops.mask(bits)), (ops.XOR, "^", flip), (ops.SUB, "-", flip)]
        for op, sign, number in steps:
            if number:
                value = binary(op, value, const(number, width))
                before, after = before + "(", f"{after}{sign}{number})"
        operator = Operator("", before, after)
        operator.value = value
        return operator

    def _shifting_chain(self) -> list[Link]:
        """The top bits, then again and again a shift and a few more."""
        found: list[list[Link]] = []
        shifts = [p for p in self.builders if p.tree.op == ops.SHL and p.tree.size == 3]
        for seed in self.seeds or self.zeros:
            for step in self.builders:
                leaf = _immediate(step)
                assert leaf is not None
                for bits in (n for n in field_bits(leaf) if n > 1):
                    count = Operator()
                    count.value = const(bits, self.width)
                    lows = range((self.bits - 1) // bits * bits, -1, -bits)
                    ways = [[Link(pattern, count)] for pattern in shifts]
                    ways += [[Link(pattern, count)] * bits for pattern in self.doublers]
                    for shift in [[], *ways]:
                        top = self._cut(lows[0], bits, False)
                        chain = [Link(seed, top)] + ([] if self.seeds else [Link(step, top)])
                        for low in lows[1:]:
                            chain += [*shift, Link(step, self._cut(low, bits, False))]
                        if self._agrees(chain):
                            found.append(chain)
        return next(filter(self._proved, sorted(found, key=len)), [])

    def _agrees(self, chain: list[Link]) -> bool:
        """Samples turn down nearly every wrong chain, for far less than a proof costs."""
        return all(self._run(chain, address) == address for address in self.samples)

    def _proved(self, chain: list[Link]) -> bool:
        address, value, facts = var(0, self.width), var(1, self.width), []
        for link in chain:
            assert link.operator is not None and link.operator.value is not None
            known: dict[Expr, Expr] = {}
            for number, leaf in enumerate(link.pattern.leaves):
                part = value
                if leaf.kind == IMMEDIATE:
                    operand = leaf.operands[0]
                    part = resize(link.operator.value, operand.width, True)
                    facts.append(takes(operand, part))
                    if leaf.formula is not None:
                        part = substitute(leaf.formula, {var(0, operand.width): part})
                known[var(number, leaf.width)] = part
            value = substitute(link.pattern.tree, known)
        possible = binary(ops.ULE, address, const(self.top, self.width))
        return solver.holds(all_of([binary(ops.EQ, value, address), *facts]), possible)

    def _run(self, chain: list[Link], address: int) -> int | None:
        value = _RUBBISH & ops.mask(self.width)
        for link in chain:
            assert link.operator is not None and link.operator.value is not None
            known: dict[Expr, int] = {}
            for number, leaf in enumerate(link.pattern.leaves):
                part = value
                if leaf.kind == IMMEDIATE:
                    operand = leaf.operands[0]
                    part = evaluate(link.operator.value, {var(0, self.width): address})
                    if taking(operand, ops.signed(part, self.width)) is None:
                        return None
                    if leaf.formula is not None:
                        part = evaluate(leaf.formula, {var(0, operand.width): part})
                known[var(number, leaf.width)] = part
            value = evaluate(link.pattern.tree, known)
        return value
