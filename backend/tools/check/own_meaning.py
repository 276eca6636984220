"""Compile an instruction's own `does`, to see whether the compiler then chooses it.

It may not, although it has a pattern: the optimiser can rewrite the expression before selection.
"""

from __future__ import annotations

from random import Random

from backend.driver.compiler import Compiler
from backend.tools.check.probes import Probe
from backend.tools.check.trial import Trial
from isa.expr import Expr, const, leaves, ops, substitute, var, walk
from isa.model import SET, Immediate, Instruction, Target
from isa.model.sampling import random_values

_MOST_VARIANTS = 4
_MOST_NODES = 60
_INTRINSICS = {
    ops.UMIN: "umin",
    ops.UMAX: "umax",
    ops.SMIN: "smin",
    ops.SMAX: "smax",
    ops.POPCOUNT: "ctpop",
    ops.BSWAP: "bswap",
}
_WRITABLE = {
    *(ops.ADD, ops.SUB, ops.MUL),
    *ops.family(ops.is_division),
    *ops.family(ops.is_bitwise),
    *ops.family(ops.is_shift),
    *ops.family(ops.is_integer_compare),
    ops.SELECT,
    *(ops.CONST, ops.VAR, ops.LOAD, ops.ZEXT, ops.SEXT, ops.TRUNC),
    *_INTRINSICS,
}


def passed_over(compiler: Compiler, instrs: list[Instruction]) -> dict[str, list[str]]:
    """By family, what was selected instead, where no variant that was tried is chosen."""
    probes: dict[str, list[Probe]] = {}
    for instr in instrs:
        tried = probes.setdefault(instr.family, [])
        tree = _meaning(compiler.target, instr) if len(tried) < _MOST_VARIANTS else None
        results = [instr.operands[position].classes[0] for position in instr.defs]
        if any(compiler.target_info.bank_of(registers) for registers in results):
            continue  # a probe's result is wanted in the usual class
        if instr.spaces or (compiler.target_info.scalar is not None and not instr.per_lane):
            continue  # and its arguments are divergent, and point into `mem`
        if tree is not None:
            tried.append(Probe(instr.family, _body(tree)))
    trial = Trial(compiler, [probe for tried in probes.values() for probe in tried])
    found = {}
    for family, tried in probes.items():
        outcomes = [trial.outcomes[probe] for probe in tried]
        if tried and not any(one.refusal or family in one.instructions for one in outcomes):
            found[family] = outcomes[0].instructions + outcomes[0].helpers
    return found


def _meaning(target: Target, instr: Instruction) -> Expr | None:
    """The one word that it computes from up to three registers, with some ordinary immediates."""
    results = [one for one in instr.statements if one.dest is None or one.dest.width > 1]
    if len(results) != 1 or results[0].kind != SET or instr.reads:
        return None
    if instr.loads and not results[0].args[0].loads:
        return None
    rng, tree = Random(0), results[0].args[0]
    drawn = [random_values(target, instr, rng, 0) for _ in range(12)]
    for operand in instr.operands:
        values = [each[operand.index] for each in drawn]
        numbers = [one.value for one in values if isinstance(one, Immediate)]
        if not operand.classes:
            number = min(numbers, key=lambda n: (n < 2, n))
            name = var(operand.index, operand.width)
            tree = substitute(tree, {name: const(number, operand.width)})
    inputs = leaves(tree)
    if not (tree.args and 0 < len(inputs) <= 3 and tree.size <= _MOST_NODES):
        return None
    plain = all(part.width == target.word for part in [tree, *inputs])
    return tree if plain and all(part.op in _WRITABLE for part in walk(tree)) else None


def _body(tree: Expr) -> str:
    names = {leaf: f"%{name}" for leaf, name in zip(leaves(tree), "abc", strict=False)}
    lines: list[str] = []

    def typed(part: Expr) -> str:
        return f"i{part.width} {value(part)}"

    def value(part: Expr) -> str:
        if part.op == ops.CONST:
            return str(part.value)
        if part not in names:
            op, args, name = part.op, part.args, ops.NAMES[part.op]
            if op == ops.LOAD:
                address = typed(args[0])
                text = f"load i{part.width}, ptr %t{len(lines)}, align {part.width // 8}"
                lines.append(f"%t{len(lines)} = inttoptr {address} to ptr")
            elif op in _INTRINSICS:
                callee = f"i{part.width} @llvm.{_INTRINSICS[op]}.i{part.width}"
                text = f"call {callee}({', '.join(map(typed, args))})"
            elif op == ops.SELECT:
                text = f"select {', '.join(map(typed, args))}"
            elif len(args) == 1:
                text = f"{name} {typed(args[0])} to i{part.width}"
            else:
                text = f"{'icmp ' * ops.is_compare(op)}{name} {typed(args[0])}, {value(args[1])}"
            names[part] = f"%v{len(lines)}"
            lines.append(f"{names[part]} = {text}")
        return names[part]

    result = typed(tree)
    return "; ".join([*lines, f"ret {result}"])
