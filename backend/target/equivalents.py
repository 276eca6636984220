"""Find the instructions that do the same thing, from what each `does`.

Two instructions are *equivalent* if their statements are the same once operands are renamed and
commutative operations sorted. That one relation gives an operation's encodings, its immediate
form, its form with the sources exchanged, and the operands that commute. A register that one
instruction names may be an operand of the other, and one may have *output modifiers* that the other
lacks, if they are left out.

`survey` only sorts instructions into groups that might be equivalent. The renamings are found when
an instruction is first asked about.
"""

from __future__ import annotations

from itertools import permutations
from typing import Final

from backend.mir import Label, MachineInstr, same_value
from isa.expr import Expr, const, ops, resize, substitute, var, walk_all
from isa.model import SET, Immediate, Instruction, Kind, Operand, Register, Statement, Target, Value

_MOST_INPUTS: Final = 4  # of those whose every order is tried
_LARGEST_REGROUPED: Final = 20_000  # shared terms are listed each time
_ASSOCIATIVE: Final = frozenset(
    [ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX]
)


def least_size(desc: Instruction) -> int:
    """In bytes, with any word that an operand always adds."""
    return desc.size + sum(min(k.extra_bytes for k in o.kinds) for o in desc.operands)


def output_modifiers(desc: Instruction) -> dict[int, int]:
    """The operands of a computation that are optional words, such as `clamp`, each with the value
    that it has when it is left out."""
    found: dict[int, int] = {}
    for operand in desc.operands if not (desc.loads or desc.stores or desc.jumps) else []:
        kind = operand.kinds[0]
        if "" in kind.spellings and len(operand.kinds) == 1 and kind.table is not None:
            if kind.table.keys() == set(kind.spellings.values()):
                found[operand.index] = kind.spellings[""]
    return found


def _covers(new: Kind, old: Kind) -> bool:
    if new is old or new.symbolic:
        return True
    if new.table is not None or old.table is not None or new.relative != old.relative:
        return False
    reach = new.low + new.bias <= old.low + old.bias and old.high + old.bias <= new.high + new.bias
    return reach and old.align % new.align == 0


def may_move(value: Value, old: Operand, new: Operand) -> bool:
    """Whether a value that only the linker will know is sure to fit another operand.

    `is_legal` answers for a named operator. Of a plain expression, or of a distance, all that is
    known is that it fits where it is.
    """
    if not isinstance(value, Immediate):
        return True
    kinds = [kind for kind in new.kinds if kind.registers is None]
    if value.operator is None or value.operator.name:
        if isinstance(value, Label) or not any(kind.relative for kind in kinds):
            return True  # a branch that does not reach is lengthened later
    for was in old.kinds:
        if was.registers is None and not any(_covers(kind, was) for kind in kinds):
            return False
    return True


class Equivalent:
    """Another way to write an instruction. Positions are those of `MachineInstr.ops`."""

    def __init__(self, desc: Instruction | None = None, old: Instruction | None = None) -> None:
        self.desc = desc or Instruction()
        self.old = old or self.desc
        self.size = least_size(self.desc)
        self.sources: list[int] = []  # for each new position the old one, or -1 ...
        # ... and then the register that the old one names, or a modifier that is left out.
        self.named: dict[int, Value] = {}
        self.needs: dict[int, Value] = {}  # the same the other way round, by old position
        self.commutes = False  # the inputs change their order

    def operands(self, old: list[Value]) -> list[Value] | None:
        for position, needed in self.needs.items():
            if not same_value(old[position], needed):
                return None
        new: list[Value] = []
        for source in self.sources:
            value = old[source] if source >= 0 else self.named[len(new)]
            if isinstance(value, Immediate) and value.symbol and source < len(self.old.operands):
                if len(new) >= len(self.desc.operands) or not may_move(
                    value, self.old.operands[source], self.desc.operands[len(new)]
                ):
                    return None
            new.append(value)
        return new


class Summary:
    """What folding needs to know about one instruction."""

    def __init__(self, desc: Instruction | None = None) -> None:
        self.desc = desc or Instruction()
        self.size = least_size(self.desc)
        self.modifiers = output_modifiers(self.desc)
        self.plain = _unmodified(self.desc, self.modifiers)  # its statements without them
        self.result: Expr | None = None  # if its first result may be replaced by a move
        self.alone = False  # and it has no other result, nor any input but its operands
        self.moves = -1  # if so, the operand that it is a move of
        # Or each (kept, other, value): with `value` at `other`, it is a move of `kept`.
        self.neutral: list[tuple[int, int, int]] = []
        self.adds = False  # that result is a sum
        self.signed = False  # it has variants that differ in flipping bits of a source
        self.shrinks = False  # a smaller variant of it is in its group
        self.group: list[Instruction] = []
        self.implicit: list[Register] = []  # those that it names, and that operands can be
        self.equivalents: list[Equivalent] | None = None
        # By position and constant: the immediate form that the selector's patterns give.
        self.immediate_forms: dict[tuple[int, int], MachineInstr | None] = {}


def _unmodified(desc: Instruction, modifiers: dict[int, int]) -> list[Statement]:
    if not modifiers:
        return desc.statements
    known = {_variable(desc, p): const(n, desc.operands[p].width) for p, n in modifiers.items()}
    return [
        Statement(one.kind, one.dest, [substitute(arg, known) for arg in one.args], one.guard)
        for one in desc.statements
    ]


class _ValueNumbering:
    """Numbers expressions, so that those that differ only in the order of operands are equal."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, ...], int] = {}

    def of(self, desc: Instruction, names: dict[Expr, int]) -> tuple[tuple[int, ...], ...]:
        """An instruction's statements, with a number for each of some leaves."""
        known = {leaf: self._number((-1, leaf.width, name)) for leaf, name in names.items()}
        found: list[tuple[int, ...]] = []
        for statement in desc.statements:
            parts = [statement.dest, statement.guard, *statement.args]
            numbers = [-1 if part is None else self._expr(part, known) for part in parts]
            found.append((statement.kind, *numbers))
        return tuple(found if desc.stores else sorted(found))

    def _number(self, key: tuple[int, ...]) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _expr(self, expr: Expr, known: dict[Expr, int]) -> int:
        number = known.get(expr)
        if number is None:
            total = _sum_carried(expr)
            if total is not None:
                args = [self._expr(total, known)]
            elif expr.op in _ASSOCIATIVE and expr.size <= _LARGEST_REGROUPED:
                args = sorted(self._expr(term, known) for term in _terms(expr, expr.op))
            else:
                args = [self._expr(arg, known) for arg in expr.args]
                if ops.commutes(expr.op) and args[0] > args[1]:
                    args[0], args[1] = args[1], args[0]
            number = known[expr] = self._number((expr.op, expr.width, expr.value, *args))
        return number


def _terms(expr: Expr, op: int) -> list[Expr]:
    if expr.op != op or expr.size > _LARGEST_REGROUPED:
        return [expr]
    return _terms(expr.args[0], op) + _terms(expr.args[1], op)


def _sum_carried(expr: Expr) -> Expr | None:
    """The sum, if this is its carry: which is written with one term, and could be with either."""
    test, carry_in = expr, None
    if expr.op == ops.SELECT and expr.args[1] == Expr(ops.ULE, 1, expr.args[2].args):
        test, carry_in = expr.args[2], expr.args[0]
    if test.op != ops.ULT or test.args[0].op != ops.ADD:
        return None
    terms = test.args[0].args
    if carry_in is not None:
        if terms[0].op != ops.ADD or terms[1] != resize(carry_in, terms[1].width):
            return None
        terms = terms[0].args
    return test.args[0] if test.args[1] in terms else None


class _Places:
    """An instruction's results and inputs: each as a leaf, and as a position in `ops` or -1."""

    def __init__(self, summary: Summary) -> None:
        desc = summary.desc
        self.results = [(_variable(desc, position), position) for position in desc.defs]
        self.inputs = [
            (_variable(desc, operand.index), operand.index)
            for operand in desc.operands
            if operand.index not in desc.defs and operand.index not in summary.modifiers
        ]
        for number, position in enumerate(desc.tied):
            self.inputs.append((_variable(desc, position), len(desc.operands) + number))
        for register in summary.implicit:
            leaf = Expr(ops.REG, register.bits, [], register.index)
            if register in desc.writes:
                self.results.append((leaf, -1))
            if register in desc.reads:
                self.inputs.append((leaf, -1))


def _variable(desc: Instruction, position: int) -> Expr:
    return var(position, desc.operands[position].width)


def _signature(
    numbering: _ValueNumbering, summary: Summary, order: list[int], modified: bool = False
) -> object:
    """What an instruction does, with its inputs numbered in some way."""
    places, desc = _Places(summary), summary.desc
    names = {leaf: order[number] for number, (leaf, _) in enumerate(places.inputs)}
    for number, position in enumerate(summary.modifiers):
        names[_variable(desc, position)] = -1 - number
    results = [leaf for leaf, _ in places.results]
    # A tied operand is one leaf with two names, so results are told by their rank instead.
    view = Instruction()
    view.stores = desc.stores
    for statement in desc.statements if modified else summary.plain:
        dest = statement.dest
        if dest is not None and dest in results:
            dest = const(results.index(dest), dest.width)
        view.statements.append(Statement(statement.kind, dest, statement.args, statement.guard))
    widths = sorted((order[n], leaf.width) for n, (leaf, _) in enumerate(places.inputs))
    return numbering.of(view, names), tuple(widths), desc.per_lane


def survey(target: Target) -> list[Summary]:
    """A summary of each instruction, by its index."""
    classes = {one.index: one for d in target.instructions for o in d.operands for one in o.classes}
    nameable = {index for one in classes.values() for index in one.codes}
    numbering, table = _ValueNumbering(), [Summary(desc) for desc in target.instructions]
    groups: dict[object, list[Instruction]] = {}
    for summary in table:
        desc = summary.desc
        listed = any(kind.register_list for operand in desc.operands for kind in operand.kinds)
        if desc.side_effects or desc.jumps or desc.reads_pc or listed or not desc.statements:
            continue
        summary.implicit = [
            r for r in dict.fromkeys(desc.reads + desc.writes) if r.index in nameable
        ]
        anonymous = [0] * len(_Places(summary).inputs)
        summary.group = groups.setdefault(_signature(numbering, summary, anonymous), [])
        summary.group.append(desc)
        _note_result(summary)
    for summary in table:
        kin = [table[other.index] for other in summary.group if other.family == summary.desc.family]
        summary.shrinks = any(other.size < summary.size for other in kin)
    _note_source_modifiers(target, table)
    return table


def _note_source_modifiers(target: Target, table: list[Summary]) -> None:
    flips: dict[str, set[bool]] = {}
    for summary in table:
        parts = walk_all([arg for statement in summary.plain for arg in statement.args])
        flips.setdefault(summary.desc.family, set()).add(
            any(_flips(part, target.word) for part in parts)
        )
    for summary in table:
        summary.signed = bool(summary.group) and len(flips[summary.desc.family]) > 1


def _flips(part: Expr, word: int) -> bool:
    if part.op != ops.XOR or part.width < word:
        return False
    return part.args[0].op == ops.VAR and part.args[1].op == ops.CONST


def _note_result(summary: Summary) -> None:
    desc = summary.desc
    if desc.loads or desc.stores or not desc.defs:
        return
    # A uniform result of a vector instruction depends on more than the one lane that `does` shows.
    if desc.per_lane and desc.operands[desc.defs[0]].classes[0].uniform:
        return
    for statement in desc.statements:
        if statement.kind == SET and statement.dest == _variable(desc, desc.defs[0]):
            summary.result = statement.args[0]
    result, plain = summary.result, summary.plain
    summary.adds = result is not None and any(one.args[0].op in (ops.ADD, ops.SUB) for one in plain)
    summary.alone = (
        result is not None and len(desc.statements) == 1 and not (desc.reads or desc.tied)
    )
    if result is None or not summary.alone:
        return
    inputs = [operand.index for operand in desc.operands if operand.index not in desc.defs]
    if len(inputs) == 1 and result.op == ops.VAR:
        summary.moves = inputs[0]
    for kept, other in permutations(inputs) if len(inputs) == 2 else []:
        for value in (0, 1, -1):
            leaf = _variable(desc, other)
            if substitute(result, {leaf: const(value, leaf.width)}) == _variable(desc, kept):
                summary.neutral.append((kept, other, value))


def equivalents(table: list[Summary], summary: Summary) -> list[Equivalent]:
    """Every other way to write an instruction: small ones first, and then those most like it."""
    if summary.equivalents is not None:
        return summary.equivalents
    desc, numbering, own = summary.desc, _ValueNumbering(), _Places(summary)
    straight = list(range(len(own.inputs)))
    wanted = _signature(numbering, summary, straight)
    orders = (
        [list(o) for o in permutations(straight)] if len(straight) <= _MOST_INPUTS else [straight]
    )
    ranked: list[tuple[int, bool, bool, bool, int]] = []
    found: list[Equivalent] = []
    for other in summary.group:
        if other is not desc and not other.selectable and (desc.selectable or not summary.result):
            continue
        for order in orders[1:] if other is desc else orders:
            if _signature(numbering, table[other.index], order) == wanted:
                new = table[other.index]
                alike = _have_like_modifiers(summary, new) and (
                    _signature(numbering, new, order, True)
                    == _signature(numbering, summary, straight, True)
                )
                one = _connect(summary, new, order, alike)
                if one is not None:
                    one.commutes = order != straight
                    foreign = other.family != desc.family
                    ranked.append((one.size, one.commutes, other is not desc, foreign, len(found)))
                    found.append(one)
    summary.equivalents = [found[rank[4]] for rank in sorted(ranked)]
    return summary.equivalents


def _have_like_modifiers(old: Summary, new: Summary) -> bool:
    return bool(old.modifiers) and list(old.modifiers.values()) == list(new.modifiers.values())


def _connect(old: Summary, new: Summary, order: list[int], alike: bool) -> Equivalent | None:
    """`new`, whose input number n is input `order[n]` of `old`. If `alike`, their modifiers mean
    the same."""
    before, after, found = _Places(old), _Places(new), Equivalent(new.desc, old.desc)
    if len(new.desc.tied) > len(old.desc.tied):
        return None  # a tie may cost a copy
    found.sources = [-1] * (len(new.desc.operands) + len(new.desc.tied))
    if alike:
        for position, source in zip(new.modifiers, old.modifiers, strict=True):
            found.sources[position] = source
    else:
        found.named = {position: Immediate(n) for position, n in new.modifiers.items()}
        found.needs = {position: Immediate(n) for position, n in old.modifiers.items()}
    named = {register.index: register for register in old.implicit + new.implicit}
    olds = before.results + [before.inputs[number] for number in order]
    for (was, source), (now, position) in zip(olds, after.results + after.inputs, strict=True):
        if position >= 0:
            found.sources[position] = source
            if source < 0:
                found.named[position] = named[was.value]
        elif source >= 0:
            found.needs[source] = named[now.value]
        elif was != now:
            return None
    return found
