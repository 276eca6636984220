"""Folding: what it derives, what it counts, and that it keeps the meaning of random machine IR."""

import random
from collections import Counter
from functools import cache

import pytest

from backend import mir
from backend.codegen.fold import fold
from backend.driver.compiler import Compiler
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.verify import problems
from backend.target.equivalents import equivalents
from backend.target.lemmas import holds
from backend.text.mir_reader import read_machine_ir
from backend.text.mir_writer import format_machine_function
from isa.description.targets import load_target
from isa.expr import Expr, evaluate, ops, var, walk_all
from isa.model import Immediate, Register
from isa.model.legality import is_legal
from isa.model.sampling import random_values
from isa.source import Location

NUMBERS = [0, 1, -1, 5, 31, 64, 65, -17, 1000, 0x3F800000, 0x12345678]


@cache
def compiler_for(name):
    return Compiler(load_target(name))


def run_fold(target, *lines):
    """The lines after folding, and the counters."""
    compiler = compiler_for(target)
    context = compiler.context
    context.stats = {}
    (function,) = read_machine_ir("\n".join(["f:", *lines]), "f.mir", context)
    fold(function, context)
    assert not problems(function, context.target)
    text = format_machine_function(function, context, compiler.printer)
    counts = tuple(context.stats[f"fold.{name}"] for name in ("folded", "commuted", "undone"))
    return [line.strip() for line in text.split("\n") if line.startswith("\t")], counts


def other_ways(target, name):
    machine = compiler_for(target).target_info
    summary = next(one for one in machine.summaries if one.desc.name == name)
    return {(form.desc.name, form.commutes) for form in equivalents(machine.summaries, summary)}


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("v_sub_u32.e32", ("v_subrev_u32.e32", True), ("v_sub_u32.e32", True)),
        ("v_cmp_lt_i32.e32", ("v_cmp_gt_i32.e32", True), ("v_cmp_gt_u32.e32", True)),
        ("v_cmp_lt_f32.e32", ("v_cmp_gt_f32.e32", True), ("v_cmp_nle_f32.e32", True)),
        ("v_lshlrev_b32.e32", ("v_lshlrev_b32.e64", False), ("v_lshlrev_b32.e32", True)),
        (
            "v_sub_f32.e64.neg.abs",
            ("v_subrev_f32.e64.abs.neg", True),
            ("v_subrev_f32.e64.neg.abs", True),
        ),
        ("v_addc_co_u32.e32", ("v_addc_co_u32.e32", True), ("v_subb_co_u32.e32", True)),
        ("v_mac_f32.e32", ("v_mad_f32.pos.pos.pos", False), ("v_fma_f32.pos.pos.pos", False)),
        ("s_add_u32", ("s_add_u32", True), ("s_add_i32", False)),
    ],
)
def test_twins_follow_from_meanings(name, present, absent):
    found = other_ways("gcn", name)
    assert present in found and absent not in found


@pytest.mark.parametrize(
    ("use", "counts"),
    [
        ("v_and_b32_e32 v0, %k, v1", (1, 0, 0)),
        ("v_sub_u32_e32 v0, v1, %k", (1, 1, 0)),
        ("v_lshlrev_b32_e32 v0, v1, %k", (0, 0, 0)),
        ("v_mul_lo_u32 v0, v1, %k", (0, 1, 1)),
        ("v_sub_u32_e32 v0, s4, %k", (0, 1, 1)),
    ],
)
def test_counters(use, counts):
    assert run_fold("gcn", "v_mov_b32_e32 %k, 1000", use)[1] == counts


def test_a_later_refusal_does_not_disturb_an_earlier_fold():
    moves = ["v_mov_b32_e32 %c, s4", "v_mov_b32_e32 %d, s5"]
    lines, _ = run_fold("gcn", *moves, "v_fma_f32 v0, -%c, |%d|, v1")
    assert lines == [moves[1], "v_fma_f32 v0, -s4, |%d|, v1"]


def test_the_bus_goes_to_the_move_that_can_die():
    lines, _ = run_fold(
        "gcn",
        "v_mov_b32_e32 %c, s4",
        "v_mov_b32_e32 %d, s5",
        "v_fma_f32 v0, %c, %d, %d",
        "v_cndmask_b32_e32 v1, v1, %c, vcc",
    )
    assert lines[:2] == ["v_mov_b32_e32 %c, s4", "v_fma_f32 v0, %c, s5, s5"]


def test_both_uses_of_a_scalar_change_together():
    lines, _ = run_fold("gcn", "s_mov_b32 %s, s4", "v_mov_b32 %c, %s", "v_sub_u32_e64 v0, %s, %c")
    assert lines == ["v_sub_u32_e64 v0, s4, s4"]


def test_a_copy_of_an_argument_register_stays():
    lines = ["COPY %a, a0", "add a0, %a, a1"]
    assert run_fold("rv32im", *lines)[0] == lines


@cache
def computing(target):
    """Its instructions that only compute, by family."""
    machine, families = compiler_for(target).target_info, {}
    for summary in machine.summaries:
        desc = summary.desc
        if any(part.op == ops.NEXT for one in desc.statements for part in walk_all(one.args)):
            continue
        plain = summary.group and not (desc.loads or desc.stores or desc.requirements or desc.new)
        if plain and all(o.classes or o.index not in desc.defs for o in desc.operands):
            if machine.abi.stack not in desc.reads + desc.writes:
                families.setdefault(desc.family, []).append(desc)
    return list(families.values())


def random_function(target, rng):
    """Moves, their users, and copies of some results to physical registers."""
    compiler = compiler_for(target)
    machine, instr_info = compiler.target_info, compiler.context.instr_info
    function = MachineFunction("f", Location("f.mir"), len(machine.target.registers))
    function.blocks.append(MachineBlock())
    instrs, word = function.blocks[0].instrs, machine.target.word
    homes = [bank[word] for bank in (machine.data, machine.uniform) if bank]
    physical = machine.abi.arguments[:3] + machine.abi.uniform_arguments[:2]
    held = list(physical)

    def source(operand, wanted):
        fitting = [r for r in held if any(holds(one, r) for one in operand.classes)]
        return rng.choice(fitting[-4:] if rng.random() < 0.7 else fitting) if fitting else wanted

    def result(operand, wanted):
        home = next((h for h in homes if h.within >> operand.classes[0].index & 1), None)
        if home is not None and rng.random() < 0.15:
            return rng.choice([r for r in physical if holds(home, r)])
        if operand.width == word or rng.random() < 0.5:
            return function.virtual(home or operand.classes[0])
        return machine.target.register_names.get("vcc", wanted)

    for _ in range(rng.randint(4, 14)):
        roll = rng.random()
        if roll < 0.45:
            to = function.virtual(rng.choice(homes[:1] + homes))
            chain = instr_info.constants.number(to.virtual_class, rng.choice(NUMBERS))
            if roll < 0.27 and chain.pattern is not None and chain.before is None:
                instrs += chain.build(to, 0)
            else:
                old = rng.choice([r for r in held if r.bits == word])
                copy = [mir.pseudo(mir.COPY, [to, old])]
                instrs += copy if roll > 0.41 else instr_info.move(to, old) or copy
            held.append(to)
            continue
        family = rng.choice(computing(target))
        desc = rng.choice(family[:2] if rng.random() < 0.6 else family)
        for _ in range(8):
            values = random_values(machine.target, desc, rng, 0)
            for position in desc.uses:
                if isinstance(values[position], Register) or rng.random() < 0.8:
                    values[position] = source(desc.operands[position], values[position])
            olds = [source(desc.operands[position], values[position]) for position in desc.tied]
            for position in desc.defs:
                values[position] = result(desc.operands[position], values[position])
            tied = [values[position] for position in desc.tied] + olds
            if is_legal(machine.target, desc, values) and all(r.virtual_class for r in tied):
                instrs.append(MachineInstr(desc, values + olds))
                held += [values[position] for position in desc.defs]
                break
    words = [register for register in held if register.bits == word]
    for to in machine.abi.arguments[:4]:
        instrs.append(mir.pseudo(mir.COPY, [to, rng.choice(words[-6:])]))
    return function


def execute(function, target, seed):
    """What each instruction's `does` leaves in the registers that are not reserved."""
    state = {}

    def read(value):
        if isinstance(value, Immediate):
            return value.value
        if value.constant is not None:
            return value.constant
        if value.parts:
            return read(value.parts[0]) | read(value.parts[1]) << value.parts[0].bits
        initial = (seed * 0x9E3779B97F4A7C15 + value.index) ** 3 >> 11
        return state.get(value, initial & ops.mask(value.bits))

    def write(register, number):
        for position, part in enumerate(register.parts or [register]):
            state[part] = number >> position * part.bits & ops.mask(part.bits)

    def pseudo(kind, values):
        if kind == mir.GATHER:
            return sum(read(part) << n * part.bits for n, part in enumerate(values[1:]))
        return read(values[1]) >> (values[2].value * values[0].bits if kind == mir.PART else 0)

    def load(address, width):
        return (address + 1) * 0x9E3779B97F4A7C15 >> 32 & ops.mask(width)

    for instr in function.blocks[0].instrs:
        desc = instr.desc
        if desc.index < 0:
            write(instr.ops[0], pseudo(desc.index, instr.ops))
            continue
        inputs = dict(enumerate(instr.ops)) | dict(
            zip(desc.tied, instr.ops[len(desc.operands) :], strict=True)
        )
        known = {
            var(o.index, o.width): read(inputs[o.index]) & ops.mask(o.width) for o in desc.operands
        }
        known |= {Expr(ops.REG, r.bits, [], r.index): read(r) for r in desc.reads}
        for dest, number in [(s.dest, evaluate(s.args[0], known, load)) for s in desc.statements]:
            write((instr.ops if dest.op == ops.VAR else target.registers)[dest.value], number)
    return [read(register) for register in target.abi.arguments[:4] + target.abi.uniform_arguments]


def sources(instr):
    return Counter(v.value if isinstance(v, Immediate) else v for v in instr.ops)


@pytest.mark.parametrize(
    ("target", "count"),
    [("gcn", 700), ("rv32im", 200), ("arm", 150), ("hexagon", 150), ("toy16", 150)],
)
def test_random_functions_stay_legal_and_equal(target, count):
    context = compiler_for(target).context
    context.stats, rng = {}, random.Random(target)
    for _ in range(count):
        function = random_function(target, rng)
        before = {instr: instr.copy() for instr in function.blocks[0].instrs}
        wanted = [execute(function, context.target, seed) for seed in (1, 2)]
        fold(function, context)
        assert not problems(function, context.target)
        assert [execute(function, context.target, seed) for seed in (1, 2)] == wanted
        for instr in function.blocks[0].instrs:
            old = before[instr]
            if sources(instr) == sources(old) and instr.desc.size >= old.desc.size:
                assert instr.desc is old.desc
                assert all(map(same, instr.ops, old.ops))
    assert context.stats["fold.folded"] > count // 2
    assert context.stats["fold.commuted"] > context.stats["fold.undone"] > 0


def same(a, b):
    return a is b or isinstance(a, Immediate) and isinstance(b, Immediate) and a.value == b.value
