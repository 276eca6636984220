"""Prove which instructions make carry chains, on a machine whose pointers are wider than a word.

A sum or a shift passes one flag from word to word, so each instruction is proved alone, against
the same meaning of that flag. A comparison is proved by induction: every flag that a link reads
says whether the words so far are less, or equal, and says that again after the link.
"""

from __future__ import annotations

import copy
from typing import Final

from backend import solver
from backend.derive.forms import Form, data_class, immediate_leaf, plain_forms, variable
from backend.derive.restrictions import subclass
from backend.target.chains import CarryChain, Chains, ChainStep
from backend.target.pattern import IMMEDIATE, REGISTER, Leaf, Pattern, cost_of, taking
from backend.target.target_info import TargetInfo
from isa.expr import Expr, binary, const, extract, invert, leaves, ops, resize, substitute, var
from isa.model import SET, Instruction, Operator

_TRIALS: Final = 12  # of samples, before the solver is asked
_FIRST_NAME: Final = 800  # of the VARs that stand for words
_ORDERINGS: Final = (ops.EQ, ops.ULT, ops.SLT)


def _equal(a: Expr, b: Expr) -> bool:
    if a.width != b.width or solver.try_values(a, b, trials=_TRIALS).status == solver.REFUTED:
        return False
    return solver.prove_equal(a, b).status == solver.PROVED


def _joined(high: Expr, low: Expr) -> Expr:
    return Expr(ops.CONCAT, high.width + low.width, [high, low])


class _Candidate:
    """What an instruction does to one or two words, and to the flags."""

    def __init__(self, step: ChainStep, result: Expr | None, flags: dict[Expr, Expr]) -> None:
        self.step = step
        self.result = result
        self.flags = flags


class _Prover:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.word = word = target_info.target.word
        self.x, self.y, self.low_x, self.low_y = (var(_FIRST_NAME + n, word) for n in range(4))
        self.candidates: list[_Candidate] = []
        for desc in sorted(target_info.target.instructions, key=cost_of):
            for form in plain_forms(desc) if self._suits(desc) else []:
                self._read(form)

    def _suits(self, desc: Instruction) -> bool:
        if not desc.selectable or desc.side_effects or desc.requirements or not desc.writes:
            return False
        if desc.loads or desc.stores or desc.jumps or desc.reads_pc or len(desc.defs) > 1:
            return False
        if any(register.bits != 1 for register in desc.reads + desc.writes):
            return False
        return all(s.kind == SET and s.guard is None for s in desc.statements)

    def _read(self, form: Form) -> None:
        desc = form.desc
        order = sorted(form.inputs(), key=lambda position: position not in desc.tied)
        if not order or len(order + form.immediates) > 2:
            return
        if all(desc.operands[p].width == self.word for p in order + form.immediates + desc.defs):
            self._note(form, order + form.immediates)
            if len(order) == 2 and desc.defs:
                same = variable(desc.operands[order[0]])
                self._note(form.narrowed(order[1], same, None), order[:1])

    def _note(self, form: Form, inputs: list[int]) -> None:
        desc, taken = form.desc, list[Leaf]()
        for position in inputs:
            operand, leaf = desc.operands[position], Leaf(REGISTER, self.word)
            if position in form.immediates:
                leaf = immediate_leaf(desc, variable(operand))
                if any(taking(operand, number) is None for number in (-1, 0, 1 << self.word - 2)):
                    return
            else:
                leaf.registers = data_class(self.target_info, operand)
                leaf.tied = position in desc.tied
                if leaf.registers is None:
                    return
            taken.append(leaf)
        step = ChainStep(form.step(dict.fromkeys(desc.defs, 0)), taken[0])
        slots = {1 + position: 1 + number for number, position in enumerate(inputs)}
        step.step.slots = [slots.get(slot, slot) for slot in step.step.slots]
        step.second, step.cost = taken[1] if taken[1:] else None, cost_of(desc)
        names = {variable(desc.operands[p]): (self.x, self.y)[n] for n, p in enumerate(inputs)}
        values = {s.dest: substitute(s.args[0], names) for s in form.statements if s.dest}
        result = None
        for position in desc.defs:
            step.result = data_class(self.target_info, desc.operands[position])
            result = values.pop(variable(desc.operands[position]))
        if result is None or step.result is not None:
            self.candidates.append(_Candidate(step, result, values))

    def _outcome(self, op: int, carry: Expr) -> Expr:
        """The carry out above the result, given the carry in."""
        wide = self.word + 1
        if op == ops.SHL:
            return _joined(self.x, carry)
        if op == ops.LSHR or op == ops.ASHR:
            return _joined(extract(self.x, 0, 1), _joined(carry, extract(self.x, 1, self.word - 1)))
        both = binary(op, resize(self.x, wide), resize(self.y, wide))
        return binary(op, both, resize(carry, wide))

    def arithmetic(self, op: int) -> CarryChain | None:
        operands = [c for c in self.candidates if (c.step.second is None) == ops.is_shift(op)]
        read = [leaf for c in operands if c.result for leaf in leaves(c.result)]
        entering = extract(self.x, self.word - 1, 1) if op == ops.ASHR else const(0, 1)
        for flag in dict.fromkeys(leaf for leaf in read if leaf.op == ops.REG):
            for carry in (flag, invert(flag)):
                chain = CarryChain()
                for one in operands:
                    if one.result is not None and flag in one.flags:
                        done = _joined(substitute(carry, one.flags), one.result)
                        if _equal(done, self._outcome(op, entering)):
                            chain.starts.append(one.step)
                        elif _equal(done, self._outcome(op, carry)):
                            chain.links.append(one.step)
                        elif _equal(one.result, resize(carry, self.word, True)):
                            chain.fill = chain.fill or one.step
                if _is_whole(chain):
                    return chain
        return None

    def _meaning(self, value: Expr, x: Expr, y: Expr) -> tuple[int, bool] | None:
        """The ordering that a truth value tells, and whether it tells that it holds."""
        for op in _ORDERINGS:
            for holds in (True, False):
                relation = Expr(op, 1, [x, y])
                if _equal(value, relation if holds else invert(relation)):
                    return op, holds
        return None

    def comparison(self, tests: list[Expr]) -> CarryChain | None:
        plain = [c for c in self.candidates if c.result is None and c.step.second is not None]
        lower = {self.x: self.low_x, self.y: self.low_y}
        x, y = _joined(self.x, self.low_x), _joined(self.y, self.low_y)
        for link in plain:
            read = {leaf for value in link.flags.values() for leaf in leaves(value)}
            read -= {self.x, self.y}
            chain = CarryChain()
            for start in plain if read and read <= link.flags.keys() else []:
                if not read <= start.flags.keys():
                    continue
                before = {flag: substitute(start.flags[flag], lower) for flag in read}
                after = {flag: substitute(value, before) for flag, value in link.flags.items()}
                said = [self._meaning(before[flag], self.low_x, self.low_y) for flag in read]
                if any(one is None or one[0] == ops.SLT for one in said):
                    continue
                if said != [self._meaning(after[flag], x, y) for flag in read]:
                    continue
                chain.starts.append(start.step)
                for number, test in enumerate(tests) if not chain.links else []:
                    meaning = self._meaning(substitute(test, after), x, y)
                    if meaning is not None and meaning[1]:
                        chain.tests.setdefault(meaning[0], number)
                chain.links = [link.step]
            if _is_whole(chain) and len(chain.tests) == len(_ORDERINGS):
                return chain
        return None


def _is_whole(chain: CarryChain) -> bool:
    """Whether it can do without immediates."""
    return all(
        any(one.second is None or one.second.kind == REGISTER for one in steps)
        for steps in (chain.starts, chain.links)
    )


def _one_place(op: int, start: ChainStep) -> Pattern:
    """What starts a chain of shifts also shifts a single word."""
    word = start.first.width
    pattern, leaf = Pattern(Expr(op, word, [var(0, word), const(1, word)])), copy.copy(start.first)
    leaf.slots = [1]
    pattern.leaves, pattern.steps, pattern.slot_count = [leaf], [start.step], 2
    pattern.registers, pattern.cost = start.result, start.cost
    return pattern


def _address_word(target_info: TargetInfo, number: int) -> Operator:
    """The target's own operator for a word of an address, or else a plain expression."""
    target = target_info.target
    word, address = target.word, var(0, target.address_bits)
    value = resize(extract(address, number * word, word), address.width)
    kinds = [
        kind for seed in target_info.seeds for o in seed.steps[0].desc.operands for kind in o.kinds
    ]
    for operator in [
        *(one for kind in kinds for one in kind.operators),
        *target.operators,
    ]:
        if operator.value is not None and leaves(operator.value) == [address]:
            if _equal(resize(operator.value, address.width), value):
                return operator
    operator = Operator("", "(((", f")>>{number * word})&{ops.mask(word)})")
    operator.value = value
    return operator


def _negated(operator: Operator) -> Operator:
    assert operator.value is not None
    address = leaves(operator.value)[0]
    negated = Operator("", f"{operator.before}-(", f"){operator.after}")
    minus = binary(ops.SUB, const(0, address.width), address)
    negated.value = substitute(operator.value, {address: minus})
    return negated


def derive_chains(target_info: TargetInfo, tests: list[Expr]) -> None:
    """Pairs then hold only addresses, in the registers that take constants."""
    target, chains = target_info.target, Chains()
    word, pointer = target.word, target.data_model.pointer_bits
    if pointer == word:
        return
    prover = _Prover(target_info)
    for op in (ops.ADD, ops.SUB, ops.SHL, ops.LSHR, ops.ASHR, ops.ULT):
        chain = prover.comparison(tests) if op == ops.ULT else prover.arithmetic(op)
        if chain is None:
            what = (
                f"no pair of instructions that does '{ops.NAMES[op]}' on two words by a carry flag"
            )
            raise target_info.lacks(f"{what}, which pointers of {pointer} bits need")
        chains.by_operation[op] = chain
        if ops.is_shift(op):
            target_info.patterns[op].append(_one_place(op, chain.starts[0]))
        for step in chain.starts + chain.links:
            target_info.unselected[step.step.desc.name] = ""
    for seed in target_info.seeds:
        leaf = seed.leaves[0] if seed.leaves else Leaf()
        if leaf.kind == IMMEDIATE and leaf.formula is None and seed.registers is not None:
            if leaf.width == word and leaf.solve(ops.mask(word)) and leaf.solve(ops.mask(word - 1)):
                chains.constants, chains.seed = seed.registers, seed
                break
    pairs = target_info.data[pointer]
    usable = [r for r in pairs.registers if all(p.index in chains.constants.codes for p in r.parts)]
    if not usable:
        raise target_info.lacks("no pair of registers whose halves take any constant")
    target_info.data[pointer] = subclass(target, pairs, usable)
    chains.address_words = [_address_word(target_info, n) for n in range(pointer // word)]
    chains.negated_words = [_negated(operator) for operator in chains.address_words]
    target_info.chains, target_info.costs.chains = chains, True
