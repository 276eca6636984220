"""Solve each operation on registers alone, and tell the earlier passes what things cost."""

from __future__ import annotations

import os

from backend import ir, rules
from backend.derive.proved import ProvedRules
from backend.select import plan, scores
from backend.select.plan import Planner
from backend.target.costs import IMPOSSIBLE, key
from backend.target.instr_info import InstrInfo
from backend.target.pattern import IMMEDIATE, REGISTER, UNIT, Pattern
from backend.target.target_info import DIRECT, HELPER, Expansion, TargetInfo
from isa import cache
from isa.expr import Expr, const, ops, substitute, var
from isa.model import Rule

_ROUNDS = 12
_INSTRUCTION = UNIT + 6  # what one scores on average, with its bytes and its latency
_ROUNDING = UNIT // 4  # so that a run of short instructions does not count as one fewer
_CYCLES_A_STEP = 4  # of latency, that are worth one more instruction
_NEARLY_NATIVE = 3 * UNIT  # a shorter sequence beats a helper, or splitting a pair
_LARGEST_FUSION = 6  # nodes: two operations, three operands and a mark on a shift's count
_PAIR_COUNT = 2  # instructions: the count, and its extension to a pair
_ROTATE_BY_WORDS = 12  # about the instructions that lowering would make of a pair's rotate
_ANY_OFFSET = 1 << 30  # a field that reaches so far is a whole constant, which is not free


def fill_expansions(target_info: TargetInfo, proved: ProvedRules) -> None:
    """One of the target's own takes the place of the library's of that name, where it is used."""
    widths = target_info.costs.widths
    name = cache.digest(cache.build_id(), os.path.basename(__file__), repr(widths))
    shared = cache.load("library", name)
    if not isinstance(shared, list):
        usable = {width: proved.library_expansions(width) for width in widths}
        shared = [
            expansion
            for rule in rules.library("expansions")
            for expansion in _instances(rule, [w for w in widths if rule in usable[w]], widths)
        ]
        cache.store("library", name, shared)
    own, replaced = [], set()
    for one in proved.expansions:
        own += _instances(one.rule, [width for width in widths if width in one.widths], widths)
        if set(widths).isdisjoint(one.left_out):
            replaced.add(one.rule.name)
    target_info.own_expansions = own
    for expansion in own + [one for one in shared if one.name not in replaced]:
        target_info.expansions[expansion.lhs.op].append(expansion)


def _instances(rule: Rule, at: list[int], widths: list[int]) -> list[Expansion]:
    found = []
    for rewrite in rules.instances(rule, at) if at else []:
        if rewrite.lhs.args and rewrite.narrow in (0, *widths):
            expansion = Expansion(rewrite.name, rewrite.lhs, rewrite.rhs)
            expansion.where, expansion.constants = rewrite.where, rewrite.constants
            expansion.condition = rewrite.condition
            found.append(expansion)
    return found


def shape(op: int, width: int, use: int = ops.ZEXT, result: int = 0) -> Expr:
    """An operation on registers. A comparison is given its `use`, whose width is `result`."""
    a, b, c = (var(number, width) for number in range(3))
    if ops.is_compare(op):
        compare = Expr(op, 1, [a, b])
        arms = [var(2, result), var(3, result)] if use == ops.SELECT else []
        return Expr(use, result, [compare, *arms])
    if ops.is_shift(op):
        return Expr(op, width, [a, Expr(ir.AMOUNT, width, [b])])
    return Expr(op, width, [a, b, c][: ops.arity(op)])


def operations() -> list[int]:
    skipped = (ops.SELECT, ops.ZEXT, ops.SEXT, ops.TRUNC, ops.CONCAT, ops.FTOF, ops.FESTIMATE)
    return [op for op in ops.family(ops.is_operation) if op not in skipped]


def _shapes(target_info: TargetInfo) -> list[Expr]:
    widths, word, found = target_info.costs.widths, target_info.target.word, []
    widths = [word] if target_info.costs.chains else widths
    for width in widths:
        for op in operations():
            if not ops.is_compare(op):
                found.append(shape(op, width))
            elif ops.is_integer_compare(op) or target_info.comparisons[op]:
                found += [shape(op, width, ir.BRANCH), shape(op, width, ops.ZEXT, word)]
                found += [shape(op, width, ops.SELECT, result) for result in widths]
        found += [
            Expr(op, width, [var(0, width), var(1, width)]) for op in ops.family(ops.is_shift)
        ]
    return found + [Expr(ops.SEXT, width, [var(0, word)]) for width in widths[1:]]


def derive_plans(instr_info: InstrInfo) -> None:
    """Each round may build on what the last one found, until nothing gets cheaper."""
    target_info, planner = instr_info.target_info, Planner(instr_info)
    shapes = _shapes(target_info)
    for one in shapes:
        target_info.plans[one] = (
            planner.search(one, 0, False) if one.op != ops.SELECT else plan.NONE
        )
    for _ in range(_ROUNDS):
        planner.forget()
        changed = False
        for one in shapes:
            if target_info.plans[one].cost >= scores.ONE_INSTRUCTION:
                found = planner.search(one, plan.DEPTH + 1, False)
                if found.cost < target_info.plans[one].cost:
                    target_info.plans[one], changed = found, True
        if not changed:
            break
    planner.forget()


def _instructions(cost: int) -> int:
    return IMPOSSIBLE if cost >= plan.IMPOSSIBLE else max(1, (cost + _ROUNDING) // _INSTRUCTION)


def _slowness(target_info: TargetInfo, op: int, width: int) -> int:
    """A slow instruction, such as a divide, is worth a few quick ones."""
    trees = [p for p in target_info.patterns[op] if p.tree.width == width]
    return min((pattern.steps[-1].desc.latency // _CYCLES_A_STEP for pattern in trees), default=0)


def derive_costs(instr_info: InstrInfo) -> None:
    target_info, planner = instr_info.target_info, Planner(instr_info)
    costs, word = target_info.costs, target_info.target.word
    # Without that, what pairs can do at length is better done on their halves.
    adds_pairs = (
        target_info.plans.get(shape(ops.ADD, 2 * word), plan.NONE).cost < scores.ONE_INSTRUCTION
    )
    for width in costs.widths:
        for op in [*operations(), ops.SELECT]:
            if op == ops.SELECT:
                general = shape(ops.NE, word, op, width)
            else:
                general = shape(op, width, ops.ZEXT, word)
            found = target_info.plans.get(general, plan.NONE)
            costs.table[key(op, width)] = _instructions(found.cost) + _slowness(
                target_info, op, width
            )
            native = found.how == DIRECT and found.cost < plan.IMPOSSIBLE
            if ops.is_binary(op) or ops.is_integer_compare(op) or op in (ops.FSHL, ops.FSHR):
                last = var(ops.arity(op) - 1, width)
                three = {last: const(3, width), Expr(ir.AMOUNT, width, [last]): const(3, width)}
                fixed = planner.plan(substitute(general, three), plan.DEPTH, False)
                if fixed.cost < found.cost:
                    costs.immediates[key(op, width)] = _instructions(fixed.cost)
                    native |= fixed.how == DIRECT and fixed.cost < scores.TWO_INSTRUCTIONS
            compares = any(one.tree.args[0].width == width for one in target_info.comparisons[op])
            if ops.is_float(op) or (width > word and (adds_pairs or compares)):
                short = ops.is_compare(op) or op == ops.SELECT or found.cost < _NEARLY_NATIVE
                native |= short and found.how != HELPER and found.cost < plan.IMPOSSIBLE
            if native:
                costs.natives.add(key(op, width))
    if costs.chains:  # which work on words, and leave only addresses to pairs
        costs.natives -= {key(op, 2 * word) for op in range(ops.COUNT)}
    _note_pairs(target_info)
    _note_in_line(target_info)
    for op in ops.family(ops.is_binary):
        for pattern in target_info.patterns[op]:
            for inner in pattern.tree.args:
                if (
                    len(inner.args) == 2
                    and pattern.tree.size <= _LARGEST_FUSION
                    and not pattern.variants
                ):
                    costs.fusions.add((op, inner.op, inner.width))
                    if ops.is_bitwise(inner.op) and _takes_registers(pattern, inner):
                        costs.compounds.add((op, inner.op, inner.width))
    for op, sizes in (
        (ops.LOAD, costs.loads),
        (ir.SLOAD, costs.signed_loads),
        (ir.STORE, costs.stores),
    ):
        for pattern in target_info.patterns[op]:
            if op != ir.STORE or _is_register(pattern, pattern.tree.args[1]):
                sizes.update([pattern.tree.value] if _takes_any_address(pattern) else [])
                _note_address(target_info, pattern)
    costs.indirect_jump = target_info.indirect_jump is not None and target_info.target.lanes is None
    abi = target_info.abi
    bases = [lemma.first for lemma in target_info.lemmas.loads if lemma.bits == word]
    costs.slots_by_search = [one.named for one in bases if one.holds(abi.stack)][:1] == [abi.stack]
    costs.slots_by_search |= target_info.always_framed
    costs.post_increment = any(
        desc.loads and len(desc.defs) == 2 and desc.tied for desc in target_info.target.instructions
    )
    planner.forget()


def _note_in_line(target_info: TargetInfo) -> None:
    """Find the target's own expansions for what lowering would give to a helper."""
    costs = target_info.costs
    for rule in target_info.own_expansions:
        op, args, width = rule.lhs.op, rule.lhs.args, rule.lhs.width
        general = len({arg for arg in args if arg.op == ops.VAR}) == len(args)
        if general and rule.condition is None and not rule.constants:
            if ops.is_float(op) or (ops.is_division(op) and width > costs.word):
                if args[0].width != width or not costs.native(op, width):
                    target_info.in_line.append(rule)
                    costs.in_line.add(key(op, width))
    for op in ops.family(ops.is_division):
        if costs.native(ops.UDIV, costs.word):  # of which the others are made
            costs.in_line.add(key(op, costs.word))


def _is_register(pattern: Pattern, part: Expr) -> bool:
    return part.op == ops.VAR and pattern.leaves[part.value].kind == REGISTER


def _takes_any_address(pattern: Pattern) -> bool:
    """An access that does not, such as one to a fixed page, is used where it fits and no more."""
    address = pattern.tree.args[0]
    if pattern.condition is not None or address.op != ops.ADD:
        return pattern.condition is None and _is_register(pattern, address)
    base, other = address.args
    if not _is_register(pattern, base) or other.op != ops.VAR or other == base:
        return False
    return _is_register(pattern, other) or pattern.leaves[other.value].solve(0) is not None


def _note_pairs(target_info: TargetInfo) -> None:
    """Find what `select.pairs` can use, and keep on pairs what their shifts do well."""
    costs, word = target_info.costs, target_info.target.word
    for pattern in target_info.patterns[ops.MUL]:
        for op, extension in ((ops.MULHU, ops.ZEXT), (ops.MULHS, ops.SEXT)):
            factors = [Expr(extension, 2 * word, [var(number, word)]) for number in (0, 1)]
            if pattern.tree.args == factors and IMMEDIATE not in [it.kind for it in pattern.leaves]:
                costs.widening.add(op)
    for pattern in target_info.patterns[ops.ADD]:
        for op, extension in ((ops.MULHU, ops.ZEXT), (ops.MULHS, ops.SEXT)):
            factors = [Expr(extension, 2 * word, [var(number, word)]) for number in (0, 1)]
            if pattern.tree.args == [Expr(ops.MUL, 2 * word, factors), var(2, 2 * word)]:
                costs.accumulating.add(op)
    for pattern in target_info.patterns[ops.TRUNC]:
        count = pattern.tree.args[0]
        if count.op in (ops.CLZ, ops.CTZ, ops.POPCOUNT) and count.args[0].op == ops.VAR:
            for width in (2 * word, word) if count.op == ops.POPCOUNT else (2 * word,):
                if not costs.native(count.op, width):
                    costs.pair_counts.add(key(count.op, width))
                    costs.natives.add(key(count.op, width))
                    costs.table[key(count.op, width)] = _PAIR_COUNT
    if (
        costs.native(ops.ROTL, 2 * word)
        and costs.selected_cost(ops.ROTR, 2 * word) < _ROTATE_BY_WORDS
    ):
        costs.natives.add(key(ops.ROTR, 2 * word))


def _note_address(target_info: TargetInfo, pattern: Pattern) -> None:
    costs, bits, address = target_info.costs, pattern.tree.value, pattern.tree.args[0]
    if address.op == ops.ADD and address.args[1].op == ops.ZEXT:
        costs.word_index = True
    if address.op != ops.ADD or address.args[0].op != ops.VAR or pattern.tree.op == ir.SLOAD:
        return
    if pattern.leaves[address.args[0].value].kind == IMMEDIATE:  # the commuted form of an offset
        return
    offset, shifts = address.args[1], costs.index_shifts.setdefault(bits, [])
    if offset.op == ops.VAR and pattern.leaves[offset.value].kind == IMMEDIATE:
        leaf = pattern.leaves[offset.value]
        kind = next(kind for kind in leaf.operands[0].kinds if kind.registers is None)
        low, high = costs.offsets.get(bits, (0, 0))
        for end in (kind.low, kind.high, -kind.low, -kind.high):
            if leaf.solve(end & ops.mask(leaf.width)) is not None and abs(end) < _ANY_OFFSET:
                low, high = min(low, end), max(high, end)
        costs.offsets[bits] = (low, high)
    elif offset.op == ops.VAR:
        shifts[:] = sorted({0, *shifts})
    elif offset.op == ops.SHL and offset.args[0].op == ops.VAR:
        count = offset.args[1]
        if count.op == ops.CONST:
            shifts[:] = sorted({count.value, *shifts})
        elif count.op == ops.VAR and pattern.leaves[count.value].kind == IMMEDIATE:
            leaf = pattern.leaves[count.value]
            shifts[:] = sorted({*shifts, *(n for n in range(32) if leaf.solve(n) is not None)})


def _takes_registers(pattern: Pattern, part: Expr) -> bool:
    return all(_is_register(pattern, arg) for arg in part.args)
