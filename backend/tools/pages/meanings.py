"""Write out an instruction's `does` with its fields and variants filled in.

The author's own text is kept, so numbers and brackets stay as they were written. Brackets are added
around a field wherever it could be misread without them. Requires a target that has loaded.
"""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import Final

from isa.description.forms import NAME, Draft
from isa.expr.language import parse_statements

MAX_CHARACTERS: Final = 4000  # of one expression; fields that repeat each other grow exponentially
_ATOMS: Final = (ast.Name, ast.Constant, ast.Call, ast.Subscript)
_LOOSE: Final = (ast.IfExp, ast.BoolOp, ast.Compare, ast.BinOp, ast.UnaryOp)  # loosest first

_parse = cache(parse_statements)


def _needs_brackets(inner: ast.expr, name: ast.Name, parent: ast.AST) -> bool:
    if isinstance(inner, _ATOMS):
        return False
    if isinstance(parent, ast.Subscript):
        return parent.value is name
    if type(parent) not in _LOOSE or type(inner) not in _LOOSE:
        return type(parent) in _LOOSE
    if isinstance(inner, ast.UnaryOp) and isinstance(inner.op, ast.Not):
        return not isinstance(parent, ast.IfExp | ast.BoolOp)
    if isinstance(parent, ast.UnaryOp):
        return True
    return _LOOSE.index(type(inner)) <= _LOOSE.index(type(parent))


class _Filler:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.binary: set[str] = set()  # fields that `bits` reads
        pending = [str(draft.shape.parts.get("bits", ""))]
        while pending:
            for name in set(re.findall(NAME, pending.pop())) - self.binary:
                self.binary.add(name)
                pending.append(draft.text(name, "bits") or "")
        self.counters: set[str] = set()  # a loop's variable hides a field
        self._filled: dict[str, tuple[str, ast.expr]] = {}

    def field(self, name: str) -> str | None:
        if name in self.draft.shape.operands or name in self.counters:
            return None
        text = self.draft.text(name, "does")
        if text is not None and name in self.binary and re.fullmatch("[01]+", text):
            return f"0b{text}" if len(text) > 1 else text
        return text

    def whole(self, text: str) -> tuple[str, ast.expr]:
        """An expression filled in, and the node that is then at its top."""
        if text not in self._filled:
            statement = _parse(text)[0]
            assert isinstance(statement, ast.Expr)
            top = statement.value
            inner = self.field(top.id) if isinstance(top, ast.Name) else None
            filled = (self.part(text, top), top) if inner is None else self.whole(inner)
            self._filled[text] = filled
        return self._filled[text]

    def part(self, text: str, root: ast.stmt | ast.expr) -> str:
        """The text of one node, filled in and on one line."""
        lines = text.strip().encode().split(b"\n")

        def span(node: ast.stmt | ast.expr) -> tuple[int, int]:
            ends = (node.lineno, node.col_offset), (node.end_lineno or 1, node.end_col_offset or 0)
            first, last = (sum(len(a) + 1 for a in lines[: line - 1]) + at for line, at in ends)
            return first, last

        source, edits = b"\n".join(lines), []
        for parent in ast.walk(ast.Expr(root) if isinstance(root, ast.expr) else root):
            for node in ast.iter_child_nodes(parent):
                called = isinstance(parent, ast.Call) and parent.func is node
                if isinstance(node, ast.Name) and not called and (inner := self.field(node.id)):
                    filled, top = self.whole(inner)
                    bracketed = _needs_brackets(top, node, parent)
                    edits.append((*span(node), f"({filled})" if bracketed else filled))
        done, end = span(root)
        pieces = []
        for first, last, filled in sorted(edits):
            pieces += [source[done:first].decode(), filled]
            done = last
        result = re.sub(r"\s*(#.*|\\)?\n\s*", " ", "".join([*pieces, source[done:end].decode()]))
        return result if len(result) <= MAX_CHARACTERS else f"{result[:MAX_CHARACTERS]} ..."

    def block(self, text: str, body: list[ast.stmt]) -> list[str]:
        lines: list[str] = []
        for node in body:
            if isinstance(node, ast.If):
                lines += self._branch(text, node, "if")
            elif isinstance(node, ast.For):
                self.counters.add(ast.unparse(node.target))
                head = f"for {self.part(text, node.target)} in {self.part(text, node.iter)}"
                lines += _under(head, self.block(text, node.body))
                self.counters.discard(ast.unparse(node.target))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Name):
                inner = self.field(node.value.id) or ""
                lines += self.block(inner, _parse(inner))
            elif not isinstance(node, ast.Pass):
                lines.append(self.part(text, node))
        return lines

    def _branch(self, text: str, node: ast.If, word: str) -> list[str]:
        lines = _under(f"{word} {self.part(text, node.test)}", self.block(text, node.body))
        if len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            return lines + self._branch(text, node.orelse[0], "elif")
        otherwise = self.block(text, node.orelse)
        return lines + (_under("else", otherwise) if otherwise else [])


def _under(head: str, body: list[str]) -> list[str]:
    return [f"{head}:", *[f"  {line}" for line in body or ["pass"]]]


def filled(draft: Draft, expression: str) -> str:
    return _Filler(draft).whole(expression)[0]


def meaning(draft: Draft) -> str:
    """A `does` that needs no field, or nothing if the instruction has none."""
    does = draft.shape.parts.get("does")
    if not does:
        return ""
    filler = _Filler(draft)
    lines = filler.block(does, _parse(does)) or ["pass"]
    for layer in (*draft.rows.values(), draft.shape):
        if "when" in layer.parts:
            lines = _under(f"if {filler.whole(layer.parts['when'])[0]}", lines)
    return "\n".join(lines)
