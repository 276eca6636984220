"""Read a pattern, `operation => assembly` with the result in `$out`, and say what it claims.

A variable of the left side is a register, or with a name like C1, an immediate. A name from `let`
is an immediate computed from those. Any other `$name` is a temporary register. Where a word stands
in a pair's place, it is the low half.
"""

from __future__ import annotations

import copy
import itertools

from backend import ir, rules
from backend.ir.definedness import domain
from backend.rules import Rewrite
from isa.expr import (
    TRUE,
    Expr,
    all_of,
    binary,
    const,
    extract,
    floats,
    leaves,
    ops,
    resize,
    select,
    substitute,
    var,
)
from isa.model import Immediate, Instruction, Operand, Register, Rule, Target, Value
from isa.model.binding import contents, pieces
from isa.model.legality import describe, kind_of, takes
from isa.source import InputError, error

Line = tuple[Instruction, list[Value]]

_GIVEN = (ir.FLUSHED, ir.UNSIGNED_ZEROS, ir.ANY_NAN)


def name_of(value: Value) -> str:
    """Of a placeholder; empty for a register or a number that is written out."""
    return str(getattr(value, "text", "")).removeprefix("$")


def conjuncts(condition: Expr) -> list[Expr]:
    if condition.op != ops.AND:
        return [condition]
    return conjuncts(condition.args[0]) + conjuncts(condition.args[1])


def _flushed(x: Expr) -> Expr:
    if x.width != 32:
        return x
    small = binary(ops.EQ, extract(x, 23, 8), const(0, 8))
    return select(small, binary(ops.AND, x, const(1 << 31, 32)), x)


def _flushing(tree: Expr) -> Expr:
    """What a tree means where 32-bit arithmetic takes and gives denormals as zero."""
    if not tree.args:
        return tree
    if tree.op == ops.FSUB:  # as a sum, it has the shape that an instruction's negated source gives
        negated = binary(ops.XOR, tree.args[1], const(1 << (tree.width - 1), tree.width))
        return _flushing(Expr(ops.FADD, tree.width, [tree.args[0], negated]))
    args = [_flushing(arg) for arg in tree.args]
    if not ops.is_float_arithmetic(tree.op):
        return Expr(tree.op, tree.width, args, tree.value)
    args = [
        new if ops.is_float_arithmetic(old.op) else _flushed(new)
        for old, new in zip(tree.args, args, strict=True)
    ]
    return _flushed(Expr(tree.op, tree.width, args))


def _without_signed_zero(x: Expr) -> Expr:
    return select(binary(ops.EQ, x, const(1 << (x.width - 1), x.width)), const(0, x.width), x)


def _is_signed_result(tree: Expr) -> bool:
    """Whether it is a result of arithmetic, perhaps negated."""
    negated = tree.op == ops.XOR and tree.args[1] == const(1 << (tree.width - 1), tree.width)
    return ops.gives_float(tree.args[0].op if negated else tree.op)


def _without_signed_nan(x: Expr) -> Expr:
    nan = const(floats.nan(x.width), x.width)
    size = binary(ops.AND, x, const(ops.mask(x.width - 1), x.width))
    return select(binary(ops.EQ, size, nan), nan, x)


class PatternText:
    def __init__(self, target: Target, rule: Rule) -> None:
        self.target = target
        self.rule = rule
        width = min(rules.widths(rule), key=lambda width: abs(width - target.word))
        found = rules.instantiate_left(rule, width)
        if not found or not found[0].lhs.args:
            raise self.wrong("the left side must be an operation on words")
        self.left = left = min(found, key=lambda one: one.narrow != target.word)
        for formula in filter(None, [left.condition, *left.lets.values()]):
            if any(leaf.value not in left.constants for leaf in leaves(formula)):
                raise self.wrong("`if` and `let` can use only constants, such as C1")
        self.constants = {left.leaves[n].name: left.leaves[n] for n in left.constants} | left.lets
        self.width = max(left.lhs.width, target.word)  # of the result
        self.given = rule.text.get("given", "").split()
        for word in self.given:
            if word not in _GIVEN and "=" not in word[1:]:
                known = f"{', '.join(_GIVEN)} and attributes as name=value"
                raise self.wrong(f"`given` lists {known}, not '{word}'")
        self.lines: list[Line] = []
        self._read(rule.text["rule"].partition("=>")[2])

    def wrong(self, message: str) -> InputError:
        return error(self.rule.where, f"in pattern '{self.rule.name}': {message}")

    def _read(self, assembly: str) -> None:
        from isa.asm.syntax import Parser

        parser = Parser(self.target)
        for text in filter(str.strip, assembly.split("\n")):
            readings = parser.candidates(text, self.rule.where, True)
            faults = [next(filter(None, map(self._fault, one)), "") for one in readings]
            if "" not in faults:
                raise self.wrong(f"in '{text.strip()}', {faults[0]}")
            possible = [one for one, fault in zip(readings, faults, strict=True) if not fault]
            self.lines += min(possible, key=self._misfits)

    def _misfits(self, reading: list[Line]) -> int:
        """How many variables it puts in registers of another width, as a word in a pair."""
        widths = {leaf.name: leaf.width for leaf in self.left.leaves if leaf.width > 1}
        return sum(
            widths.get(name_of(value), operand.width) != operand.width
            for desc, values in reading
            for operand, value in zip(desc.operands, values, strict=False)
            if name_of(value) not in self.constants
        )

    def _fault(self, line: Line) -> str:
        """Why an instruction can never have these operands."""
        for operand, value in zip(line[0].operands, line[1], strict=False):
            name = name_of(value)
            if name and not (operand.immediate if name in self.constants else operand.classes):
                return "no form takes these registers and constants"
            if not name and kind_of(operand, value) is None:
                wanted = dict.fromkeys(describe(kind, operand.width) for kind in operand.kinds)
                return f"{operand.name} must be {' or '.join(wanted)}"
        return ""

    def number(self, operand: Operand, value: Value) -> Expr | None:
        """An operand's value, if that is known when compiling and is not in a register."""
        name = name_of(value)
        if name in self.constants:
            return resize(self.constants[name], operand.width)
        if isinstance(value, Immediate) and not (name or value.symbol or value.operator):
            return const(value.value, operand.width)
        return None

    def _encodable(self) -> Expr:
        """Whether every number fits its place, without which the pattern does not match."""
        parts = []
        for desc, values in self.lines:
            numbers: dict[int, Expr] = {}
            for operand, value in zip(desc.operands, values, strict=False):
                number = self.number(operand, value)
                if number is not None:
                    numbers[operand.index] = number
                    parts.append(takes(operand, number))
            for requirement in desc.requirements:
                for part in conjuncts(requirement.condition or TRUE):
                    if all(leaf.value in numbers for leaf in leaves(part)):
                        known = {v: resize(numbers[v.value], v.width, True) for v in leaves(part)}
                        parts.append(substitute(part, known))
        return all_of(parts)

    def equation(self, tested: dict[str, Expr] | None = None) -> Rewrite:
        """The left side against what the instructions leave in `$out`.

        A variable that is only tested is 0 or 1 in its register, unless `tested` says otherwise.
        """
        claim, left = copy.copy(self.left), self.left
        out = _Run(self, {leaf.name: leaf for leaf in left.leaves} | (tested or {})).result()
        meant = _flushing(left.lhs) if ir.FLUSHED in self.given else left.lhs
        claim.lhs, claim.rhs = resize(meant, self.width), resize(out, self.width)
        if ir.UNSIGNED_ZEROS in self.given and ops.gives_float(left.lhs.op):
            claim.lhs, claim.rhs = _without_signed_zero(claim.lhs), _without_signed_zero(claim.rhs)
        if ir.ANY_NAN in self.given and _is_signed_result(left.lhs):
            claim.lhs, claim.rhs = _without_signed_nan(claim.lhs), _without_signed_nan(claim.rhs)
        given = all_of([left.condition or TRUE, domain(left.lhs), self._encodable()])
        claim.condition = None if given == TRUE else given
        return claim


class _Run:
    """Executes a pattern's instructions on unknown values."""

    def __init__(self, text: PatternText, variables: dict[str, Expr]) -> None:
        self.text = text
        self.named = variables
        self.written: set[str] = set()
        self.state: dict[Expr, Expr] = {}  # the partless registers that instructions name
        self.unknowns = itertools.count(text.left.variables)

    def result(self) -> Expr:
        for desc, values in self.text.lines:
            self._execute(desc, values)
        if "out" not in self.written or any(x.op != ops.VAR for x in leaves(self.named["out"])):
            raise self.text.wrong(
                "the instructions must compute $out from the left side's variables"
            )
        return self.named["out"]

    def _operand(self, desc: Instruction, operand: Operand, value: Value) -> Expr | None:
        """What an instruction reads there; None if it only writes."""
        name, written = name_of(value), operand.index in desc.defs
        given = self.text.number(operand, value)
        if given is not None and not written:
            return given
        if isinstance(value, Register) and value.constant is not None:
            return const(value.constant, operand.width)
        if (
            (name or self._is_flag(value))
            and given is None
            and written
            and operand.index not in desc.tied
        ):
            return None
        if name not in self.named or given is not None:
            raise self.text.wrong(f"operand '{operand.name}' of '{desc.name}' has no known value")
        given = self.named[name]
        if operand.width == 2 * self.text.target.word > given.width:
            low = resize(given, self.text.target.word)
            high = var(next(self.unknowns), low.width, f"the half above {name}")
            return Expr(ops.CONCAT, operand.width, [high, low])
        return resize(given, operand.width)

    def _is_flag(self, value: Value) -> bool:
        """Whether a register is one that some instruction reads by name."""
        return any(value in desc.reads for desc, _ in self.text.lines)

    def _execute(self, desc: Instruction, values: list[Value]) -> None:
        registers = self.text.target.registers
        listed = any(kind.register_list for operand in desc.operands for kind in operand.kinds)
        memory = desc.loads or desc.stores
        if desc.jumps or memory or desc.side_effects or desc.reads_pc or desc.new or listed:
            raise self.text.wrong(f"'{desc.name}' does more than compute registers")
        results = [name_of(values[position]) for position in desc.defs]
        if any(name and results.count(name) > 1 for name in results):
            raise self.text.wrong(f"'{desc.name}' is given one register for two results")
        bindings = {
            Expr(ops.REG, one.bits, [], one.index): substitute(contents(one, 0), self.state)
            for one in desc.reads
        }
        for operand, value in zip(desc.operands, values, strict=False):
            read = self._operand(desc, operand, value)
            if read is not None:
                bindings[var(operand.index, operand.width)] = read
        for statement in desc.statements:
            dest, result = statement.dest, substitute(statement.args[0], bindings)
            assert dest is not None
            place = registers[dest.value] if dest.op == ops.REG else values[dest.value]
            if isinstance(place, Register):
                for part, low in pieces(place):
                    if part.constant is None:
                        self.state[contents(part, 0)] = extract(result, low, part.bits)
            elif name := name_of(place):
                self.named[name] = result
                self.written.add(name)
