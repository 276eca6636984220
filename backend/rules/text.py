"""Read a rule's text into typed trees.

The left side declares the variables, and its shape gives their widths: one that is tested has
width 1, one that is extended (or meets a value cut to `narrow`) has the second width, and any other
has the rule's own.
"""

from __future__ import annotations

import ast
import re
from typing import Final

from backend.rules import WIDTHS, Rewrite
from isa.expr import Expr, const, ops, var
from isa.expr.language import LanguageError, Scope, Term, fixed, mistake, number, parse_expression
from isa.model import Rule
from isa.source import InputError, Location, error, suggest

MAX_LEFT_SIDE: Final = 64

_KEYS: Final = ("rule", "if", "let", "widths", "survivors", "assumed", "given")
_CONSTANT: Final = re.compile(r"C\d+")
_OPAQUE: Final = ops.COUNT  # wraps a part of a left side, so that nothing simplifies across it
_WIDE, _NARROW, _BIT, _FIXED, _FREE = "<width>", "<narrow>", "<bit>", "<fixed>", ""


def named_widths(rule: Rule) -> list[int]:
    text = rule.text.get("widths")
    if text is None:
        return []
    words = re.findall(r"[^\s,\[\]]+", text)
    if not words or not all(re.fullmatch("[0-9]{1,3}", w) and 1 <= int(w) <= 128 for w in words):
        raise _wrong(rule, "widths", "`widths` lists numbers from 1 to 128, such as [32, 64]")
    return sorted({int(word) for word in words})


def _wrong(rule: Rule, key: str, message: str, offset: int = 0) -> InputError:
    """A mistake at an offset into the text of one of a rule's keys."""
    place = rule.places.get(key) or rule.places.get(key.partition(".")[0], rule.where)
    before = rule.text.get(key, "")[:offset]
    column = place.column + len(before.rpartition("\n")[2])
    where = Location(place.file, place.line + before.count("\n"), column)
    return error(where, f"in rule '{rule.name}': {message}")


class _Unwritable(Exception):
    """The left side cannot occur at this width."""


class _Literal(Term):
    def at(self, width: int) -> Expr:
        return Expr(_OPAQUE, width, [super().at(width)], id(self))


class _LeftScope(Scope):
    """Invents variables as it meets them, and builds each operation as it is written."""

    def __init__(self, width: int, narrow: int, sorts: dict[str, str]) -> None:
        super().__init__(width)
        self.widths = {_NARROW: narrow, _BIT: 1}
        self.sorts = sorts
        self.leaves: list[Expr] = []
        self.parts = 0
        self.names["width"] = number(width)
        if narrow:
            self.names["narrow"] = number(narrow)

    def lookup(self, node: ast.Name) -> Term:
        if node.id not in self.names:
            width = self.widths.get(self.sorts.get(node.id, _WIDE), self.width)
            self.leaves.append(var(len(self.leaves), width, node.id))
            self.names[node.id] = fixed(self.leaves[-1])
        return self.names[node.id]

    def settled(self, *terms: Term) -> int:
        width = super().settled(*terms)
        if width > (max(max(term.width, term.least) for term in terms) or self.width):
            if any(term.number is not None for term in terms):
                raise _Unwritable
        return width

    def term(self, node: ast.expr) -> Term:
        term = super().term(node)
        if term.number is not None:
            literal = _Literal(0, False)
            literal.number = term.number
            return literal
        if term.least and not term.width:
            term = fixed(term.at(max(self.width, term.least)), term.signed)
        if term.expr is None:
            return term
        self.parts += 1
        return fixed(Expr(_OPAQUE, term.width, [term.expr], self.parts), term.signed)


def _unwrap(expr: Expr) -> Expr:
    if expr.op == _OPAQUE:
        return _unwrap(expr.args[0])
    if not expr.args:
        return expr
    op, args = expr.op, [_unwrap(arg) for arg in expr.args]
    if op != ops.LOAD and all(arg.op == ops.CONST for arg in args):
        values = [arg.value for arg in args]
        return const(ops.apply(op, expr.width, values, args[-1].width), expr.width)
    if op == ops.SUB and args[1].op == ops.CONST:
        op, args[1] = ops.ADD, const(-args[1].value, expr.width)
    elif ops.commutes(op) and args[0].op == ops.CONST:
        args[0], args[1] = args[1], args[0]
    return Expr(op, expr.width, args)


class _Sorts:
    """Which of the three widths each variable has, by unifying those that meet."""

    def __init__(self, left: ast.expr) -> None:
        self.parent: dict[str, str] = {}
        self.names: list[str] = []
        self.compared: list[str] = []
        self.extended: list[str] = []
        self.tested: list[str] = []
        root = self._visit(left)
        if isinstance(left, ast.Name) or not self.names:
            raise mistake(left, "the left side must be an operation on variables")
        self._unify(root, _WIDE)
        for sort in self.extended:
            self._unify(sort, _NARROW)
        for sort in self.compared:
            self._unify(sort, _WIDE)
        for sort in self.tested:
            self._unify(sort, _BIT)

    def of_names(self) -> dict[str, str]:
        return {name: self._find(name) for name in self.names}

    def _find(self, sort: str) -> str:
        while sort in self.parent:
            sort = self.parent[sort]
        return sort

    def _unify(self, a: str, b: str) -> str:
        a, b = self._find(a), self._find(b)
        if not a or not b or a == b:
            return a or b
        if a.startswith("<"):
            a, b = b, a
        if not a.startswith("<") and b != _FIXED:
            self.parent[a] = b
        return a if b == _FIXED else b

    def _meet(self, nodes: list[ast.expr], bitwise: bool = False) -> str:
        result = _FREE
        for node in nodes:
            sort = self._visit(node)
            if bitwise or sort != _BIT:
                result = self._unify(result, sort)
        return result

    def _visit(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id not in ("width", "narrow"):
            self.names.append(node.id)
            return node.id
        if isinstance(node, ast.BinOp):
            bitwise = isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor)
            return self._meet([node.left, node.right], bitwise)
        if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
            return self._visit(node.operand)
        if isinstance(node, ast.UnaryOp | ast.BoolOp):
            tests = node.values if isinstance(node, ast.BoolOp) else [node.operand]
            self.tested.extend(self._visit(test) for test in tests)
            return _BIT
        if isinstance(node, ast.Compare):
            self.compared.append(self._meet([node.left, *node.comparators], True))
            return _BIT
        if isinstance(node, ast.IfExp):
            self.tested.append(self._visit(node.test))
            return self._meet([node.body, node.orelse], True)
        if isinstance(node, ast.Subscript):
            self._visit(node.value)
            self._visit(node.slice)
            return _FIXED
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
            return self._call(node.func.id, node.args)
        return _FREE

    def _call(self, name: str, args: list[ast.expr]) -> str:
        if name == "concat":
            for arg in args:
                self._visit(arg)
            return _FIXED
        if name not in ("zext", "sext", "trunc"):
            return self._meet(args)
        source = self._visit(args[0])
        to = ast.unparse(args[1]) if len(args) > 1 else "width"
        if name != "trunc" and to == "width":
            self.extended.append(source)
        return {"width": _WIDE, "narrow": _NARROW}.get(to, _FIXED)


class RuleText:
    """A rule, parsed once for all widths."""

    def __init__(self, rule: Rule, assembly: bool = False) -> None:
        self.rule = rule
        self.assembly = assembly
        for key in [*rule.text, *rule.tables]:
            if key not in _KEYS:
                raise _wrong(rule, key, f"unknown key '{key}'{suggest(key, _KEYS)}")
            if (key == "let") != (key in rule.tables):
                wanted = "names and their values" if key == "let" else "one value"
                raise _wrong(rule, key, f"`{key}` holds {wanted}")
        if "given" in rule.text and not assembly:
            raise _wrong(rule, "given", "only a pattern can have `given`")
        left, arrow, right = rule.text.get("rule", "").partition("=>")
        if not (arrow and left.strip() and right.strip()):
            raise _wrong(rule, "rule", "a rule is written `left => right`")
        self.named = named_widths(rule)
        limit = rule.text.get("survivors")
        if limit is not None and not re.fullmatch("[0-9]{1,4}", limit.strip()):
            raise _wrong(rule, "survivors", "`survivors` is a count, such as 0")
        self.survivors = -1 if limit is None else int(limit)
        self.part = ("rule", 0)  # the key and offset of the text being read, for messages
        try:
            self._parse(left, right)
        except LanguageError as failure:
            raise self._located(failure) from None

    def _parse(self, left: str, right: str) -> None:
        self.left = self._expression("rule", left, 0)
        self.sorts = _Sorts(self.left[0]).of_names()
        self.two_widths = _NARROW in self.sorts.values() or bool(re.search(r"\bnarrow\b", left))
        self.right = None if self.assembly else self._expression("rule", right, len(left) + 2)
        self.lets = {}
        for name, text in self.rule.tables.get("let", {}).items():
            self.lets[name] = self._expression(f"let.{name}", text, 0)
            if name in self.sorts or name in ("width", "narrow") or not name.isidentifier():
                raise LanguageError(f"`let` needs a new name, not '{name}'")
        condition = self.rule.text.get("if")
        self.condition = None if condition is None else self._expression("if", condition, 0)

    def _expression(self, key: str, text: str, offset: int) -> tuple[ast.expr, tuple[str, int]]:
        self.part = (key, offset + len(text) - len(text.lstrip()))
        return parse_expression(text.replace("\n", " ")), self.part

    def _located(self, failure: LanguageError) -> InputError:
        return _wrong(self.rule, self.part[0], failure.message, self.part[1] + failure.column)

    def at(self, width: int) -> list[Rewrite]:
        if self.named and width not in self.named:
            return []
        found, failure = self._attempt(width)
        if failure is None:
            return found
        if not self.named:  # such as a slice, or a byte swap, that needs more bits
            failures = [self._attempt(other)[1] for other in (32, *WIDTHS)]
            if None in failures:
                return []
            failure = failures[0] or failure
        raise failure

    def _attempt(self, width: int) -> tuple[list[Rewrite], InputError | None]:
        found, failure, written = [], None, False
        for narrow in [n for n in WIDTHS if n < width] if self.two_widths else [0]:
            try:
                rewrite = self._instance(width, narrow)
            except _Unwritable:
                continue
            except LanguageError as mistaken:
                failure = self._located(mistaken)
                continue
            written = True
            if rewrite is not None:
                found.append(rewrite)
        if written:
            return found, None
        return [], failure or _wrong(self.rule, "rule", f"the left side cannot have width {width}")

    def _instance(self, width: int, narrow: int) -> Rewrite | None:
        rewrite = Rewrite(self.rule.name)
        rewrite.where, rewrite.survivors = self.rule.where, self.survivors
        rewrite.width, rewrite.narrow = width, narrow
        left = _LeftScope(width, narrow, self.sorts)
        left.memory = self.assembly
        node, self.part = self.left
        rewrite.lhs = rewrite.rhs = _unwrap(left.value(node))
        if not rewrite.lhs.args or _variables(rewrite.lhs) != set(range(len(left.leaves))):
            raise _Unwritable
        if rewrite.lhs.size > MAX_LEFT_SIDE:
            raise LanguageError(f"the left side is past the limit of {MAX_LEFT_SIDE} parts")
        rewrite.leaves, rewrite.variables = left.leaves, len(left.leaves)
        rewrite.constants = [leaf.value for leaf in left.leaves if _CONSTANT.fullmatch(leaf.name)]
        scope = Scope(width)
        scope.names = left.names
        for name in self.lets:
            node, self.part = self.lets[name]
            scope.names[name] = scope.term(node)
            if self.assembly:
                rewrite.lets[name] = scope.value(node, width)
        if self.right is not None:
            node, self.part = self.right
            rewrite.rhs = scope.value(node, rewrite.lhs.width)
        if self.condition is not None:
            node, self.part = self.condition
            condition = scope.condition(node)
            if condition.op != ops.CONST:
                rewrite.condition = condition
            elif not condition.value:
                return None
        return rewrite


def _variables(expr: Expr) -> set[int]:
    if expr.op == ops.VAR:
        return {expr.value}
    return {found for arg in expr.args for found in _variables(arg)}
