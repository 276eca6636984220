"""Read a target's peepholes, through the parser of its assembly.

A line may have several readings, and an operand may be a register or a number. Each consistent
choice becomes a `Peephole` of its own, so that scanning and proving know the sort of every slot.
"""

from __future__ import annotations

import ast
import itertools
import math
import re
from typing import Final

from backend.target.peephole.rules import DEAD, OVERLAP, SAME, Line, Peephole, Question
from isa.asm.syntax import Parser, Placeholder, Reading
from isa.asm.tokens import Lexer, join
from isa.expr import Expr, binary, const, invert, language, leaves, ops, truth, var
from isa.expr.language import LanguageError, Term, mistake
from isa.model import Immediate, Operand, Register, Rule, Target, Value
from isa.model.effects import specialise
from isa.model.legality import describe, kind_of
from isa.source import InputError, Location, error, suggest

MAX_LINES: Final = 16
MAX_READINGS: Final = 2000  # of one rule, over all the rows of its `for`
MAX_REGISTERS: Final = 8  # the ways in which they can coincide are all proved

_NAME: Final = re.compile(r"\$([A-Za-z_]\w*)|\$\{\s*([A-Za-z_]\w*)\s*\}")
_WORD: Final = re.compile(r"\b[A-Za-z_]\w*")

_Step = tuple[Location, Reading]


def registers_of(operand: Operand) -> list[Register]:
    """Those that a variable can stand for. The value of the pc moves with the code."""
    found = [register for group in operand.classes for register in group.registers]
    return [register for register in dict.fromkeys(found) if register.pc_offset is None]


def _variable(value: Value) -> str:
    found = _NAME.fullmatch(value.text) if isinstance(value, Placeholder) else None
    return found[1] or found[2] if found else ""


def _sorts(operand: Operand, value: Placeholder) -> set[bool]:
    """Whether a placeholder may be a register (True) and whether a number (False)."""
    kinds = [kind for kind in operand.kinds if value.bare or kind.before or kind.after]
    return {kind.registers is not None for kind in kinds or operand.kinds}


class _Scope(language.Scope):
    """The expression language, with questions about registers."""

    def __init__(self, builder: _PeepholeCompiler) -> None:
        super().__init__(builder.target.word)
        self.builder = builder
        self.names["width"] = language.number(builder.target.word)

    def lookup(self, node: ast.Name) -> Term:
        if node.id not in self.names and node.id in self.builder.slots:
            raise mistake(node, f"'{node.id}' is a register, whose value is not known")
        return super().lookup(node)

    def term(self, node: ast.expr) -> Term:
        if not isinstance(node, ast.Compare) or not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            return super().term(node)
        if len(node.ops) > 1:
            raise mistake(node, "`is` compares two registers; join several tests with `and`")
        same = self._ask(SAME, self._register(node.left), self._register(node.comparators[0]))
        return language.fixed(same if isinstance(node.ops[0], ast.Is) else invert(same))

    def call(self, node: ast.Call, name: str) -> Term:
        if name == "overlap":
            if len(node.args) != 2:
                raise mistake(node, "overlap() takes two registers")
            return language.fixed(self._ask(OVERLAP, *map(self._register, node.args)))
        if name != "dead":
            return super().call(node, name)
        if not node.args:
            raise mistake(node, "dead() takes one register or more")
        result = const(1, 1)
        for arg in node.args:
            result = binary(ops.AND, result, self._ask(DEAD, self._register(arg), 0))
        return language.fixed(result)

    def _ask(self, kind: int, first: int, second: int) -> Expr:
        questions = self.builder.peephole.questions
        questions.append(Question(kind, first, second))
        return var(-len(questions), 1)

    def _register(self, node: ast.expr) -> int:
        builder = self.builder
        if not isinstance(node, ast.Name):
            raise mistake(node, "expected the name of a register")
        if node.id in self.names:
            raise mistake(node, f"'{node.id}' is a number, not a register")
        if node.id in builder.slots:
            return builder.slots[node.id]
        # Only as the file spells it, lest a misspelt variable be taken for a flag.
        register = builder.target.register_names.get(node.id.lower())
        if register is None or (register.name != node.id and register.name.lower() == node.id):
            hint = suggest(node.id, builder.slots)
            raise mistake(node, f"'{node.id}' is no register, and is not in `match`{hint}")
        return builder.literal(register)


class _PeepholeCompiler:
    """Makes one peephole, or raises InputError if these readings do not go together."""

    def __init__(self, target: Target, rule: Rule, row: dict[str, str]) -> None:
        self.target = target
        self.rule = rule
        self.row = row
        self.peephole = Peephole(rule.name)
        self.peephole.where = rule.where
        self.slots: dict[str, int] = {}
        self.possible: dict[int, list[Register]] = {}
        self.scope = _Scope(self)

    def slot(self, name: str, width: int) -> int:
        peephole = self.peephole
        peephole.names.append(name)
        peephole.widths.append(width)
        if name:
            self.slots[name] = len(peephole.names) - 1
        return len(peephole.names) - 1

    def literal(self, value: Value, width: int = 0) -> int:
        self.peephole.literals.append((self.slot("", width), value))
        return self.peephole.literals[-1][0]

    def term(self, text: str, where: Location) -> Term:
        try:
            return self.scope.term(language.parse_expression(_in_expression(text, self.row)))
        except LanguageError as failure:
            raise error(where, failure.message) from None

    def build(self, match: list[_Step], replace: list[_Step], sorts: dict[str, bool]) -> Peephole:
        rule, peephole, scope = self.rule, self.peephole, self.scope
        for _, reading in match:
            for desc, values in reading:
                for operand, value in zip(desc.operands, values, strict=True):
                    name = _variable(value)
                    if name and name not in self.slots:
                        slot = self.slot(name, 0 if sorts[name] else operand.width)
                        if not sorts[name]:
                            scope.names[name] = language.fixed(var(slot, operand.width, name))
        for name, text in rule.tables.get("let", {}).items():
            self._fresh(name, rule.places[f"let.{name}"])
            scope.names[name] = self.term(text, rule.places[f"let.{name}"])
        peephole.match = self._lines(match)
        condition = const(1, 1)
        for slot, expr in peephole.computed:  # in a pattern, such an operand is a test
            condition = binary(ops.AND, condition, binary(ops.EQ, var(slot, expr.width), expr))
        peephole.computed = []
        if "if" in rule.text:
            text = " ".join(rule.text["if"].split("\n"))
            term = self.term(text, rule.places["if"])
            condition = binary(ops.AND, condition, truth(term.at(scope.settled(term))))
        peephole.condition = None if condition == const(1, 1) else condition
        scratch = self._scratch()
        peephole.replace = self._lines(replace)
        peephole.scratch = [(slot, self.possible[slot]) for slot in scratch]
        read = [leaf.value for _, expr in peephole.computed for leaf in leaves(expr)]
        read += [leaf.value for leaf in leaves(condition)]
        peephole.numbers = sorted({slot for slot in read if slot >= 0})
        if len(self.possible) - len(scratch) > MAX_REGISTERS:
            raise error(rule.where, f"a pattern has more than {MAX_REGISTERS} registers, the limit")
        if peephole.replace and peephole.replace[-1].desc.jumps > peephole.match[-1].desc.jumps:
            raise error(replace[-1][0], "a replacement may jump only if its pattern does")
        return peephole

    def _fresh(self, name: str, where: Location) -> None:
        if name in self.slots or name in self.scope.names or name in self.row:
            raise error(where, f"'{name}' already has a meaning in this rule")

    def _scratch(self) -> list[int]:
        classes, slots = {group.name: group for group in self.target.classes}, []
        for name, text in self.rule.tables.get("scratch", {}).items():
            where = self.rule.places[f"scratch.{name}"]
            self._fresh(name, where)
            if text not in classes:
                raise error(where, f"there is no register class '{text}'{suggest(text, classes)}")
            slots.append(self.slot(name, 0))
            self.possible[slots[-1]] = [
                register
                for register in classes[text].registers
                if register.constant is None and register.pc_offset is None
            ]
        return slots

    def _lines(self, steps: list[_Step]) -> list[Line]:
        lines: list[Line] = []
        for where, reading in steps:
            for desc, values in reading:
                if lines and lines[-1].desc.jumps:
                    raise error(where, "only the last instruction may jump")
                if not desc.described:
                    raise error(where, f"'{desc.name}' has no `does`, so the rule cannot be proved")
                if desc.spaces:
                    reached = f"'{desc.name}' reaches the space '{desc.spaces[0].name}'"
                    raise error(where, f"{reached}, so no peephole can hold it")
                if desc.reads_pc or desc.new:
                    what = "the pc" if desc.reads_pc else "what its packet writes"
                    raise error(where, f"'{desc.name}' reads {what}, so no peephole can hold it")
                line = Line(desc)
                for operand, value in zip(desc.operands, values, strict=True):
                    line.slots.append(self._operand(operand, value, where))
                    if operand.kinds[0].register_list is not None:
                        if not isinstance(value, Immediate):
                            raise error(where, "a list of registers must be written out")
                        line.desc = specialise(self.target, line.desc, operand.index, value.value)
                lines.append(line)
        return lines

    def _operand(self, operand: Operand, value: Value, where: Location) -> int:
        if not isinstance(value, Placeholder):
            return self._literal_operand(operand, value, where)
        name, sorts = _variable(value), _sorts(operand, value)
        if not name and not value.text.startswith("${"):
            raise error(where, f"expected $name or ${{expression}}, not '{value.text}'")
        slot = self.slots.get(name, -1)
        if name and slot < 0 and name not in self.scope.names:
            hint = suggest(name, [*self.slots, *self.scope.names])
            raise error(where, f"'${name}' is not in `match`, `let`, `scratch` or `for`{hint}")
        register = slot >= 0 and not self.peephole.widths[slot]
        if register not in sorts:
            sort = "a register" if register else "a number"
            raise error(where, f"'{value.text}' is {sort}, which '{operand.name}' cannot be")
        if register:
            allowed = registers_of(operand)
            self.possible[slot] = [r for r in self.possible.get(slot, allowed) if r in allowed]
            if not self.possible[slot]:
                raise error(where, f"no register suits all the places of '{value.text}'")
        elif slot < 0:
            term, slot = self.term(name or value.text[2:-1], where), self.slot("", operand.width)
            self.peephole.computed.append((slot, term.at(operand.width)))
        return slot

    def _literal_operand(self, operand: Operand, value: Value, where: Location) -> int:
        if isinstance(value, Immediate) and (value.symbol or value.operator is not None):
            raise error(where, "an operand here is a register, a number, $name or ${expression}")
        if isinstance(value, Register) and value.pc_offset is not None:
            raise error(where, f"{value.name} is the pc, so no peephole can hold it")
        if kind_of(operand, value) is None:
            wanted = " or ".join(dict.fromkeys(describe(k, operand.width) for k in operand.kinds))
            raise error(where, f"{operand.name} must be {wanted}")
        if isinstance(value, Immediate):
            return self.literal(Immediate(value.value), operand.width)
        return self.literal(value)


def _in_expression(text: str, row: dict[str, str]) -> str:
    return _WORD.sub(lambda found: f"({row[found[0]]})" if found[0] in row else found[0], text)


def _rows(rule: Rule) -> list[dict[str, str]]:
    """Each way to give the names of `for` their texts."""
    tables = []
    for key, text in rule.tables.get("for", {}).items():
        names, where = key.split(), rule.places[f"for.{key}"]
        items = text.strip().split("\n") if "\n" in text or len(names) > 1 else text.split()
        rows = [item.strip().split(None, len(names) - 1) or [""] for item in items]
        if not rows or not names or any(len(row) != len(names) for row in rows):
            raise error(where, f"expected a list of which each item has a word for each of '{key}'")
        tables.append([dict(zip(names, row, strict=True)) for row in rows])
    _check_count(rule, math.prod(map(len, tables)))
    return [
        {name: text for part in parts for name, text in part.items()}
        for parts in itertools.product(*tables)
    ]


def _check_count(rule: Rule, count: int) -> None:
    if count > MAX_READINGS:
        raise error(
            rule.where, f"'{rule.name}' stands for more than {MAX_READINGS} rules, the limit"
        )


class Reader:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.parser = Parser(target)
        self._readings: dict[str, list[Reading]] = {}

    def read(self, rule: Rule) -> list[Peephole]:
        found: list[Peephole] = []
        tried = 0
        for row in _rows(rule):
            match, replace = self._side(rule, "match", row), self._side(rule, "replace", row)
            if not match:
                raise error(rule.places["match"], "a pattern needs at least one instruction")
            before, failures = len(found), list[InputError]()
            for steps in itertools.product(*match, *replace):
                pattern = list(steps[: len(match)])
                tried += 1
                for sorts in self._sortings(rule, pattern, failures):
                    tried += 1
                    builder = _PeepholeCompiler(self.target, rule, row)
                    try:
                        found.append(builder.build(pattern, list(steps[len(match) :]), sorts))
                    except InputError as failure:
                        failures.append(failure)
                _check_count(rule, tried // 2)
            if len(found) == before:
                raise failures[0]
        return found

    def _side(self, rule: Rule, key: str, row: dict[str, str]) -> list[list[_Step]]:
        """For each line, its readings."""
        start, lexer, side = rule.places[key], Lexer(self.target.comment), []
        for number, line in enumerate(rule.text[key].split("\n")):
            where = rule.places.get(f"{key}.{number}", start)
            line = _NAME.sub(lambda found: row.get(found[1] or found[2], found[0]), line)
            for sentence in lexer.sentences(Location(text=line.replace("$$", "$"))):
                text = join(sentence.tokens)
                if text not in self._readings:
                    self._readings[text] = self._parse(text, where)
                side.append([(where, reading) for reading in self._readings[text]])
        if len(side) > MAX_LINES:
            raise error(start, f"`{key}` has more than {MAX_LINES} instructions, the limit")
        return side

    def _parse(self, text: str, where: Location) -> list[Reading]:
        """Aliases count only for text that is no instruction as it stands."""
        readings = self.parser.candidates(text, where, True)
        direct = [
            [(desc, values)]
            for desc, values in self.parser.exact(text)
            if all(
                isinstance(value, Placeholder) or kind_of(operand, value)
                for operand, value in zip(desc.operands, values, strict=True)
            )
        ]
        return direct or readings

    def _sortings(
        self, rule: Rule, pattern: list[_Step], failures: list[InputError]
    ) -> list[dict[str, bool]]:
        """Each way for the variables to be registers or numbers."""
        sorts: dict[str, set[bool]] = {}
        for where, reading in pattern:
            for desc, values in reading:
                for operand, value in zip(desc.operands, values, strict=True):
                    name = _variable(value)
                    if name and isinstance(value, Placeholder):
                        sorts[name] = sorts.get(name, {True, False}) & _sorts(operand, value)
                        if not sorts[name]:
                            failures.append(error(where, f"'${name}' is a register and a number"))
                            return []
        _check_count(rule, math.prod(map(len, sorts.values())))
        choices = [sorted(sort, reverse=True) for sort in sorts.values()]
        return [dict(zip(sorts, choice, strict=True)) for choice in itertools.product(*choices)]
