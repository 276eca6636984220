"""Read `does` into statements that all read the old state and then write together.

Local names are replaced by their values, loops are unrolled, and conditions become selects and
guards. Leaves at most one SET for each destination and one JUMP, neither with a guard.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from isa import model
from isa.description.yaml_tree import Text, reading
from isa.expr import Expr, binary, const, invert, leaves, ops, resize, select, substitute, var, walk
from isa.expr.language import (
    MAX_NODES,
    LanguageError,
    Scope,
    Term,
    fixed,
    memory_width,
    mistake,
    number,
    parse_expression,
    parse_statements,
)
from isa.model import Operand, Register, Requirement, Statement, Target
from isa.model.spaces import following_size, space_named, tagged
from isa.source import Location, error, suggest

MAX_STEPS: Final = 4096  # statements of one instruction, with its loops unrolled
MAX_DEPTH: Final = 120  # of an expression, with its local names replaced
MAX_FIELD_DEPTH: Final = 16
MAX_WORK: Final = 1_000_000  # operations in all of a target's instructions
MAX_ACCESS: Final = 128  # bits
CYCLE_BITS: Final = 32
_ACCESS: Final = re.compile(r"(.*?)([1-9]\d{0,3})?")
_TRUE: Final = const(1, 1)
_ACTIONS: Final = {  # name: statement, arguments, whether it gives a value
    "exit": (model.EXIT, 1, False),
    "write": (model.WRITE, 3, True),
    "read": (model.READ, 3, True),
    "putchar": (model.PUTCHAR, 1, False),
    "print": (model.PRINT, 1, False),
    "getchar": (model.GETCHAR, 0, True),
    "fault": (model.FAULT, 0, False),
    "barrier": (model.BARRIER, 0, False),
    "skip": (model.JUMP, 0, False),
}


class Vocabulary:
    """What every expression of one target may name."""

    def __init__(self, target: Target, registers: dict[str, Register]) -> None:
        self.target = target
        self.registers = registers
        self.classes = {group.name: group for group in target.classes}
        self.functions: dict[str, tuple[list[str], ast.expr]] = {}
        self.private: dict[str, dict[str, tuple[list[str], ast.expr]]] = {}  # by file
        self.pc = Expr(ops.PC, target.code.address, [], 0, "pc")
        self.next = Expr(ops.NEXT, target.code.address, [], 0, "next")
        self.arrays = {
            group.name: [fixed(self.read(register)) for register in group.registers]
            for group in target.classes
        }
        self.work = 0
        self._parsed: dict[str, list[ast.stmt]] = {}

    def add_function(self, head: Text, body: Text, private: bool = False) -> None:
        """A private one is seen only in its own file, where it hides any other of its name."""
        with reading(head):
            call = parse_expression(head)
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise error(head.where, "write a function's key as name(a, b)")
        names = [arg.id for arg in call.args if isinstance(arg, ast.Name)]
        if len(set(names)) < len(call.args) or call.keywords:
            raise error(head.where, "a function's parameters are distinct names")
        with reading(body):
            table = self.private.setdefault(head.where.file, {}) if private else self.functions
            table[call.func.id] = names, parse_expression(body)

    def scope(self, width: int) -> Scope:
        scope = Scope(width)
        scope.functions = self.functions
        return scope

    def parse(self, text: str) -> list[ast.stmt]:
        if text not in self._parsed:
            self._parsed[text] = parse_statements(text)
        return self._parsed[text]

    def read(self, register: Register) -> Expr:
        if register.constant is not None:
            return const(register.constant, register.bits)
        if register.pc_offset is not None:
            ahead = binary(ops.ADD, self.pc, const(register.pc_offset, self.pc.width))
            return resize(ahead, register.bits)
        return Expr(ops.REG, register.bits, [], register.index, register.name)


class Meaning(Scope):
    """The `does` of one instruction. `field` gives the text that an open name stands for."""

    def __init__(
        self, words: Vocabulary, operands: list[Operand], field: Callable[[str], Text | None]
    ) -> None:
        super().__init__(words.target.word)
        self.words = words
        self.operands = {operand.name: operand for operand in operands}
        self.field = field
        self.functions = words.functions
        self.arrays = {k: array for k, array in words.arrays.items() if k not in self.operands}
        self.known: list[str] = []  # fields, for suggestions
        self.assigned: dict[str, Location] = {}  # each local name
        self.statements: list[Statement] = []
        self.lane_masks: list[Expr] = []
        self.only_lane: Expr | None = None
        self._read_whole: set[Expr] = set()  # operands and registers, but for a lane's bit
        self._pending: dict[Expr, Statement] = {}  # by destination, which is NEXT for the jump
        self._texts: list[Text] = []
        self._count = 0

    def run(self, text: Text, guard: Expr = _TRUE) -> None:
        with self._inside(text):
            self._block(self.words.parse(text), guard)

    def test(self, text: Text) -> Expr:
        with self._inside(text):
            return self.condition(self._expression(text))

    def cycles(self, text: Text) -> tuple[int, Expr | None, int]:
        """A `latency`, after `run`: its constant, the rest, and what any taken jump adds."""
        jump = self._pending.get(self.words.next)
        taken = const(0, 1) if jump is None else _is_taken(jump.args[0], self.words.next)
        # Even for a plain jump it stays a variable, since a condition may yet be put on that.
        jumped, skipped = var(len(self.operands), 1), following_size(self.words.target)
        for name, value in (("taken", jumped), ("skipped", skipped)):
            if not self._is_name(name):
                self.names[name] = fixed(value)
        with self._inside(text):
            terms = self._addends(self._expression(text))
        holding = {part: _TRUE for part in (jumped, taken) if part.op != ops.CONST}
        always, penalty, extra = 0, 0, const(0, CYCLE_BITS)
        for term in terms:
            if term.op == ops.CONST:
                always += ops.signed(term.value, CYCLE_BITS)
                continue
            extra = binary(ops.ADD, extra, substitute(term, {jumped: taken}))
            when_taken = substitute(term, holding)
            penalty += when_taken.value if when_taken.op == ops.CONST else 0
        if always < 0:
            raise error(text.where, "a latency cannot be negative")
        return always, None if extra == const(0, CYCLE_BITS) else extra, penalty

    def _addends(self, node: ast.expr) -> list[Expr]:
        """The terms of a count. Each is widened first, or a sum of conditions would wrap."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._addends(node.left) + self._addends(node.right)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            left, right = self._addends(node.left), self._addends(node.right)
            for _ in range(len(left) * len(right)):
                self._spend(node)
            return [binary(ops.MUL, a, b) for a in left for b in right]
        if isinstance(node, ast.Name) and node.id not in self.names:
            text = self.field(node.id)
            if text is not None:
                with self._inside(text):
                    return self._addends(self._expression(text))
        return [self._result(self.value(node, CYCLE_BITS))]

    def _is_name(self, name: str) -> bool:
        own = (self.names, self.assigned, self.operands, self.arrays, self.words.registers)
        return any(name in names for names in own) or self.field(name) is not None

    def access(self, node: ast.Subscript) -> tuple[Expr, int] | None:
        """A name of the file's own hides a space's, as `mem[3]` may be a bit of a register."""
        name = node.value.id if isinstance(node.value, ast.Name) else ""
        found = _ACCESS.fullmatch(name)
        space = space_named(self.words.target, found[1]) if found else None
        if found is None or space is None or (not memory_width(name) and self._is_name(name)):
            return None
        width = int(found[2] or space.unit)
        if width % space.unit or width > MAX_ACCESS:
            cells = f"whole cells of {space.unit} bits, and at most {MAX_ACCESS} bits"
            raise mistake(node, f"an access to '{space.name}' is {cells}")
        return tagged(space, self.value(node.slice, space.address)), width

    def destinations(self) -> list[str]:
        return [*self.operands, *self.words.registers, "pc"]

    @contextmanager
    def _inside(self, text: Text) -> Iterator[None]:
        if len(self._texts) > MAX_FIELD_DEPTH:
            raise error(text.where, "this field is defined by itself")
        self._texts.append(text)
        outer, own = self.functions, self.words.private.get(text.where.file)
        self.functions = self.words.functions | own if own else self.words.functions
        try:
            with reading(text):
                yield
        finally:
            self._texts.pop()
            self.functions = outer

    def _expression(self, text: Text) -> ast.expr:
        body = self.words.parse(text)
        if len(body) != 1 or not isinstance(body[0], ast.Expr):
            raise LanguageError("expected one expression")
        return body[0].value

    def term(self, node: ast.expr) -> Term:
        self._spend(node)
        mask = self._lane_mask(node)
        if mask is not None:
            return fixed(resize(mask, 1))
        term = super().term(node)
        if isinstance(node, ast.Name) and term.expr is not None and not term.expr.args:
            self._read_whole.add(term.expr)
            self._check_one_use(node, term.expr)
        return term

    def _lane_number(self, node: ast.expr) -> Register | None:
        """What `lane` stands for, on a machine with lanes and if nothing else has that name."""
        lanes = self.words.target.lanes
        if lanes is None or not isinstance(node, ast.Name) or node.id != "lane":
            return None
        taken = "lane" in self.names or "lane" in self.assigned or self._is_value("lane")
        return None if taken else lanes.number

    def _lane_mask(self, node: ast.expr) -> Expr | None:
        """The operand or register x, if this is `x[lane]`."""
        if not isinstance(node, ast.Subscript) or self._lane_number(node.slice) is None:
            return None
        target, before = self.words.target, set(self._read_whole)
        assert target.lanes is not None
        if not isinstance(node.value, ast.Name) or not self._is_value(node.value.id):
            return None
        known, self.lane_masks = self.lane_masks, []
        mask, self.lane_masks = self.term(node.value).expr, known
        self._read_whole = before
        if mask is None or mask.op not in (ops.VAR, ops.REG):
            return None
        if mask.width < target.lanes.count:
            raise mistake(node, f"a lane mask needs {target.lanes.count} bits, not {mask.width}")
        if mask not in self.lane_masks:
            self.lane_masks.append(mask)
        self._check_one_use(node, mask)
        return mask

    def _is_value(self, name: str) -> bool:
        known = name in self.operands or name in self.words.registers
        return known or self.field(name) is not None

    def _check_one_use(self, node: ast.expr, leaf: Expr) -> None:
        if leaf in self.lane_masks and leaf in self._read_whole:
            raise mistake(node, f"'{leaf.name}' is read both whole and as {leaf.name}[lane]")

    def check_size(self, expr: Expr) -> None:
        if expr.size > MAX_NODES:  # a shared part counts once, and only in a result
            _shallow(expr)

    def _result(self, expr: Expr) -> Expr:
        """Refuse a value with too many operations."""
        if _shallow(expr).size > MAX_NODES:
            count = len(walk(expr))
            self.words.work += count
            if count > MAX_NODES:
                raise LanguageError(f"this expands past the limit of {MAX_NODES} operations")
        return expr

    def _spend(self, node: ast.expr | ast.stmt) -> None:
        self.words.work += 1
        if self.words.work > MAX_WORK:
            raise mistake(node, f"the instructions pass the limit of {MAX_WORK} operations in all")

    def lookup(self, node: ast.Name) -> Term:
        name, words = node.id, self.words
        if name in self.names:
            return super().lookup(node)
        operand = self.operands.get(name)
        if operand is not None:
            return fixed(var(operand.index, operand.width, operand.name))
        text = self.field(name)
        if text is not None:
            with self._inside(text):
                return self.term(self._expression(text))
        if name in ("pc", "next"):
            return fixed(words.pc if name == "pc" else words.next)
        if name in words.registers:
            return fixed(words.read(words.registers[name]))
        if name in self.assigned:
            raise mistake(node, f"'{name}' is not given a value on every path to here")
        if name == "width":
            return number(self.width)
        lane = self._lane_number(node)
        if lane is not None:
            return fixed(words.read(lane))
        hint = suggest(name, [*self.names, *self.known, *self.destinations(), "next"])
        raise mistake(node, f"unknown name '{name}'{hint}")

    def call(self, node: ast.Call, name: str) -> Term:
        if name in _ACTIONS and name not in self.functions:
            raise mistake(node, f"{name}() must be a whole statement, or all that is assigned")
        return super().call(node, name)

    def _block(self, body: list[ast.stmt], guard: Expr) -> None:
        for node in body:
            self._count += 1
            self._spend(node)
            if self._count > MAX_STEPS:
                raise mistake(node, f"this passes the limit of {MAX_STEPS} statements")
            if isinstance(node, ast.Assign):
                self._assignment(node, guard)
            elif isinstance(node, ast.AugAssign):
                value = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
                self._assign(node.target, self.term(value), guard)
            elif isinstance(node, ast.If):
                self._branch(node, guard)
            elif isinstance(node, ast.For):
                self._loop(node, guard)
            elif isinstance(node, ast.Expr):
                self._command(node.value, guard)
            elif not isinstance(node, ast.Pass):
                raise mistake(node, "a statement is an assignment, if, for, pass or an action")

    def _command(self, node: ast.expr, guard: Expr) -> None:
        text = self.field(node.id) if isinstance(node, ast.Name) else None
        if text is not None:
            self.run(text, guard)
        elif not self._action(node, None, guard):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                hint = suggest(node.func.id, _ACTIONS)
                raise mistake(node, f"'{node.func.id}' is not an action{hint}")
            self.term(node)
            raise mistake(node, "this value is not used; assign it with =")

    def _action(self, node: ast.expr, target: ast.expr | None, guard: Expr) -> bool:
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            return False
        name = node.func.id
        if name == "only_lane" and name not in self.functions and target is None:
            self._choose_lane(node, guard)
            return True
        if name not in _ACTIONS or name in self.functions:
            return False
        kind, count, gives = _ACTIONS[name]
        if len(node.args) != count or node.keywords:
            raise mistake(node, f"{name}() takes {count} arguments")
        dest = None
        if target is not None:
            dest = self._place(target)
            if not gives:
                raise mistake(node, f"{name}() gives no value")
            if dest is None or dest.op not in (ops.VAR, ops.REG):
                raise mistake(target, f"the result of {name}() must go to a register")
        words = self.words
        if kind == model.JUMP:
            self._set(words.next, binary(ops.ADD, words.next, following_size(words.target)), guard)
            return True
        first = 8 if kind == model.PUTCHAR else max(self.width, 8)
        first = words.target.mem.address if kind == model.PRINT else first
        widths = [first, words.target.mem.address, words.target.address_bits]
        args = [self.value(arg, width) for arg, width in zip(node.args, widths, strict=False)]
        self._emit(kind, dest, args, guard)
        return True

    def _choose_lane(self, node: ast.Call, guard: Expr) -> None:
        if self.words.target.lanes is None:
            raise mistake(node, "only_lane() needs a `lanes` section")
        if len(node.args) != 1 or node.keywords:
            raise mistake(node, "only_lane() takes 1 argument")
        if self._count > 1 or guard != _TRUE:
            raise mistake(node, "only_lane() must be the first statement")
        self.only_lane = self.value(node.args[0], self.width)

    def _emit(self, kind: int, dest: Expr | None, args: list[Expr], guard: Expr) -> None:
        if guard.op != ops.CONST or guard.value:
            checked = [self._result(arg) for arg in args]
            self.statements.append(
                Statement(kind, dest, checked, None if guard == _TRUE else guard)
            )

    def _assignment(self, node: ast.Assign, guard: Expr) -> None:
        if len(node.targets) == 1 and self._action(node.value, node.targets[0], guard):
            return
        parts = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        values = [self.term(part) for part in parts]
        for target in node.targets:
            places = target.elts if isinstance(target, ast.Tuple) else [target]
            if len(places) != len(values):
                raise mistake(target, f"{len(values)} values for {len(places)} places")
            for place, value in zip(places, values, strict=True):
                self._assign(place, value, guard)

    def _place(self, node: ast.expr) -> Expr | None:
        """The register that a target names: NEXT for the pc, a constant if it is hard-wired."""
        register = None
        if isinstance(node, ast.Name) and node.id not in self.names:
            operand = self.operands.get(node.id)
            if operand is not None:
                if operand.immediate:
                    raise mistake(node, f"'{node.id}' can be an immediate, so it cannot be written")
                return var(operand.index, operand.width, operand.name)
            text = self.field(node.id)
            if text is not None:
                with self._inside(text):
                    return self._place(self._expression(text))
            if node.id == "next":
                raise mistake(node, "'next' cannot be written; assign to pc")
            if node.id == "pc":
                return self.words.next
            register = self.words.registers.get(node.id)
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
            if node.value.id in self.arrays:
                self.term(node)
                register = self.words.classes[node.value.id].registers[self.integer(node.slice)]
        if register is None:
            return None
        return self.words.next if register.pc_offset is not None else self.words.read(register)

    def _assign(self, node: ast.expr, value: Term, guard: Expr) -> None:
        place = self._place(node)
        mask = self._lane_mask(node)
        if mask is not None:
            assert isinstance(node, ast.Subscript)
            self._place(node.value)  # refuses an operand that can be an immediate
            self._set(mask, resize(value.at(1), mask.width), guard)
        elif place is not None:
            self._set(place, value.at(place.width), guard)
        elif isinstance(node, ast.Name):
            text = self.field(node.id)
            if text is not None:
                with self._inside(text):
                    self._assign(self._expression(text), value, guard)
                return
            if value.expr is not None:
                _shallow(value.expr)
            elif value.size > MAX_DEPTH:
                raise mistake(node, "this value needs a width; give sext or zext one")
            self.assigned.setdefault(node.id, self._texts[-1].place(*_position(node)))
            self.names[node.id] = value
        elif isinstance(node, ast.Subscript) and (access := self.access(node)) is not None:
            self._emit(model.STORE, None, [access[0], value.at(access[1])], guard)
        elif isinstance(node, ast.Subscript) and (place := self._place(node.value)) is not None:
            low, count = self.bit_range(node.slice, place.width)
            width = place.width
            kept = binary(ops.AND, self._latest(place), const(~(ops.mask(count) << low), width))
            bits = binary(ops.SHL, resize(value.at(count), width), const(low, width))
            self._set(place, binary(ops.OR, kept, bits), guard)
        else:
            self.term(node)
            raise mistake(node, "assign to a register, a slice of one, memory, pc or a local name")

    def _latest(self, place: Expr) -> Expr:
        return self._pending[place].args[0] if place in self._pending else place

    def _set(self, place: Expr, value: Expr, guard: Expr) -> None:
        if place.op == ops.CONST or (guard.op == ops.CONST and not guard.value):
            return
        value = select(guard, value, self._latest(place))
        if place not in self._pending:
            jump = place.op == ops.NEXT
            self._pending[place] = Statement(model.JUMP) if jump else Statement(model.SET, place)
            self.statements.append(self._pending[place])
        self._pending[place].args = [self._result(value)]

    def _branch(self, node: ast.If, guard: Expr) -> None:
        condition = self.condition(node.test)
        if condition.op == ops.CONST:
            skipped = node.orelse if condition.value else node.body
            for part in (part for statement in skipped for part in ast.walk(statement)):
                if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
                    self.used.add(part.id)
                    self.field(part.id)
            self._block(node.body if condition.value else node.orelse, guard)
            return
        # Each arm starts from the same state, so that a register that both write is not also read.
        names, before = self.names, {place: self._latest(place) for place in self._pending}
        arms = []
        for body, taken in ((node.body, condition), (node.orelse, invert(condition))):
            self.names = dict(names)
            first = len(self.statements)
            self._block(body, _TRUE)
            for statement in self.statements[first:]:
                if statement.kind not in (model.SET, model.JUMP):
                    both = binary(ops.AND, guard, taken)
                    statement.guard = self._result(binary(ops.AND, both, statement.guard or _TRUE))
            arms.append((self.names, {place: self._latest(place) for place in self._pending}))
            for place, statement in self._pending.items():
                statement.args = [before.get(place, place)]
        (yes_names, yes), (no_names, no) = arms
        for place in self._pending:
            self._set(place, select(condition, yes.get(place, place), no[place]), guard)
        self.names = {
            name: term if term is no_names[name] else self.choose(condition, term, no_names[name])
            for name, term in yes_names.items()
            if name in no_names
        }

    def _loop(self, node: ast.For, guard: Expr) -> None:
        call = node.iter
        if (
            not isinstance(node.target, ast.Name)
            or not isinstance(call, ast.Call)
            or ast.unparse(call.func) != "range"
            or not 1 <= len(call.args) <= 3
            or node.orelse
        ):
            raise mistake(node, "write a loop as: for i in range(n)")
        bounds = [self.integer(arg) for arg in call.args]
        if bounds[2:] == [0]:
            raise mistake(call, "the step of a range cannot be 0")
        for value in range(*bounds):
            self.names[node.target.id] = number(value)
            self._block(node.body, guard)


def _is_taken(address: Expr, following: Expr) -> Expr:
    """The condition on which a jump's value is not the address after it, as it is written."""
    if address == following or address.op != ops.SELECT:
        return const(int(address != following), 1)
    return select(address.args[0], *(_is_taken(arm, following) for arm in address.args[1:]))


def _position(node: ast.expr) -> tuple[int, int]:
    return node.lineno - 1, node.col_offset


def _shallow(expr: Expr) -> Expr:
    """Refuse a tree too deep for the passes that recurse over it."""
    if expr.depth > MAX_DEPTH:
        raise LanguageError(f"this is nested deeper than the limit of {MAX_DEPTH}")
    return expr


class _Identities(Scope):
    """In `requires`, a register stands for which register it is, and `is` compares those."""

    def __init__(self, words: Vocabulary, operands: list[Operand]) -> None:
        super().__init__(words.target.word)
        self.functions = words.functions
        self.names = {name: number(register.index) for name, register in words.registers.items()}
        for operand in operands:
            width = max(operand.width, 16) if operand.classes else operand.width
            self.names[operand.name] = fixed(var(operand.index, width, operand.name))

    def term(self, node: ast.expr) -> Term:
        if isinstance(node, ast.Compare):
            plain: dict[type, ast.cmpop] = {ast.Is: ast.Eq(), ast.IsNot: ast.NotEq()}
            tests = [plain.get(type(op), op) for op in node.ops]
            node = ast.copy_location(ast.Compare(node.left, tests, node.comparators), node)
        return super().term(node)


def requirement(words: Vocabulary, operands: list[Operand], text: Text) -> Requirement:
    with reading(text):
        condition = _shallow(_Identities(words, operands).condition(parse_expression(text)))
    result = Requirement(str(text), condition)
    result.variables = leaves(condition)
    return result
