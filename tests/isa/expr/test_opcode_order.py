"""Only the two files that define the opcodes may rely on how they are numbered."""

import ast
from pathlib import Path

import pytest

from backend import ir
from isa.expr import ops

ROOT = Path(__file__).parents[3]
DEFINERS = [ROOT / "isa/expr/ops.py", ROOT / "backend/ir/nodes.py"]
MODULES = ("isa.expr.ops", "backend.ir", "backend.ir.nodes")
OPCODES = {name.upper() for name in ir.NAMES}
BY_SIZE = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def uses_of_order(source):
    """The lines that compare an opcode by size, do arithmetic on one, or take a range of them."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [n for n in nodes if isinstance(n, ast.ImportFrom) and n.module in MODULES]
    imported = {name.name for node in imports for name in node.names} & OPCODES

    def is_opcode(node):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return node.value.id in ("ir", "ops") and node.attr in OPCODES | {"COUNT"}
        return isinstance(node, ast.Name) and node.id in imported

    def operands(node):
        if isinstance(node, ast.Compare) and any(isinstance(op, BY_SIZE) for op in node.ops):
            return [node.left, *node.comparators]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return [node.left, node.right]
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("range", "rng.randrange"):
            return node.args if len(node.args) > 1 else []
        return []

    return sorted({node.lineno for node in nodes if any(map(is_opcode, operands(node)))})


@pytest.mark.parametrize(
    "line",
    ["ir.SLOAD < n.op < ir.JUMP", "op >= ops.COUNT", "op <= NE", "op - NE", "range(NE, stop)"],
)
def test_a_use_of_the_order_is_found(line):
    assert uses_of_order(f"from isa.expr.ops import NE\n{line}\nop == NE") == [2]


def test_no_other_file_relies_on_the_order():
    folders = ("isa", "backend", "regalloc", "benchmarks", "tests")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    found = {path: uses_of_order(path.read_text("utf-8")) for path in paths}
    assert {path for path in found if found[path]} - set(DEFINERS) == set()


def test_no_family_of_the_language_takes_in_an_opcode_of_the_ir():
    tests = [getattr(ops, name) for name in dir(ops) if name.startswith(("is_", "in_"))]
    added = [ir.DEAD, *(op for op, name in enumerate(ir.NAMES) if name not in ops.NAMES)]
    assert tests and not [(test, op) for test in tests for op in added if test(op)]
