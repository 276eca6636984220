import pytest

from isa import model
from isa.expr import Expr, evaluate, ops, var
from isa.model.effects import every_instruction, predicated, specialise
from tests.isa.descriptions import ARM, SMALL, load, named


def instruction(does):
    lines = "".join(f"      {line}\n" for line in does.split("\n"))
    return load(
        f"{SMALL}functions: {{twice(v): v + v}}\ninstructions:\n  op:\n"
        f"    operands: {{a: gpr, b: gpr}}\n    bits: a b\n    does: |\n{lines}"
    ).instructions[0]


def written(instr, a, b):
    state = {var(0, 32): a, var(1, 32): b, Expr(ops.PC, 32, []): 100, Expr(ops.NEXT, 32, []): 101}
    results = {}
    for statement in instr.statements:
        if statement.guard is None or evaluate(statement.guard, state):
            args = [evaluate(arg, state) for arg in statement.args]
            if statement.kind == model.STORE:
                results[args[0]] = args[1]
            else:
                results[statement.dest.name if statement.dest else "pc"] = args[0]
    return results


@pytest.mark.parametrize(
    ("does", "expected"),
    [
        ("a = b; b = a", {"a": 7, "b": 3}),
        ("a, b = b, a", {"a": 7, "b": 3}),
        ("a = 1; a = a + 1", {"a": 4}),
        ("t = a; t += b; t = twice(t); r2 = t", {"r2": 20}),
        ("a[15:8] = b; a[31] = 1", {"a": 0x80000703}),
        ("C = a < b; mem8[a] = b - 8", {"C": 1, 3: 255}),
        ("if a > b: a = 1\nelif b == 7: a = 2\nelse: a = 3", {"a": 2}),
        ("a = 9\nif a == 4: a = 1", {"a": 9}),
        ("if a == 3:\n  if b == 3: mem8[1] = 1\n  else: mem8[2] = 2\nelse: mem8[3] = 3", {2: 2}),
        ("if a == 4:\n  if b == 7: mem8[1] = 1; a = 0", {"a": 3}),
        ("t = 1\nif b > a: t = b\na = t", {"a": 7}),
        ("if a == b: pc = a", {"pc": 101}),
        ("if a != b: pc = pc + b", {"pc": 107}),
        ("for i in range(3): gpr[i + 4] = b << i", {"r4": 7, "r5": 14, "r6": 28}),
    ],
)
def test_statements_read_the_old_state(does, expected):
    assert written(instruction(does), 3, 7) == expected


def test_an_operand_is_tied_only_if_its_old_value_can_matter():
    assert instruction("if b: a = 1\nelse: a = 2").tied == []
    assert instruction("if b == 1: a = 1\nelif b == 2: a = 5\nelse: a = 2").tied == []
    assert instruction("if b: a = 1").tied == [0]
    assert instruction("a[3:0] = b").tied == [0]
    assert instruction("a = getchar()").tied == []
    assert instruction("if b: a = getchar()").tied == [0]


def test_named_registers_are_implicit_operands():
    instr = instruction("Z = mem8[r1] + C == 0; barrier()")
    assert [[r.name for r in group] for group in (instr.reads, instr.writes)] == [
        ["r1", "C"],
        ["Z"],
    ]
    assert instr.loads and instr.side_effects and not (instr.stores or instr.jumps)


def test_a_numbered_pc_reads_ahead_and_jumps():
    target = load(
        "registers: {gpr: {names: r0..r3, pc: {r3: 8}, hardwired: {r0: 5}}}\n"
        "instructions: {op: {bits: 00000000, does: r0 = 1; r3 = r3 + r0}}"
    )
    instr = target.instructions[0]
    assert written(instr, 0, 0) == {"pc": 113}
    assert instr.jumps and instr.reads_pc and not instr.reads and not instr.writes


def test_conditional_copies_are_made_once_and_on_request():
    target = load(ARM)
    add = named(target, "add.reg")
    assert add.predicated == []
    equal, less = predicated(target, add)
    assert predicated(target, add)[0] is equal and predicated(target, equal) == []
    assert (less.syntax[0], less.base, less.operands) == ("addlt ", add, add.operands)
    assert (less.tied, [register.name for register in less.reads]) == ([0], ["N", "V"])
    assert len(every_instruction(target)) == 3 * len(target.instructions)


def test_a_register_list_is_specialised_to_its_registers():
    target = load(ARM)
    push = specialise(target, named(target, "stmdb"), 0, 1 << 4 | 1 << 14)
    assert specialise(target, named(target, "stmdb"), 0, 1 << 4 | 1 << 14) is push
    assert [register.name for register in push.reads] == ["r4", "sp", "lr"]
    assert [repr(s.args) for s in push.statements if s.guard is None] == [
        "[add32(sp, -8), r4]",
        "[add32(sp, -4), lr]",
        "[add32(sp, -8)]",
    ]
