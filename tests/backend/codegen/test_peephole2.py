import functools
import random

import pytest

from backend import mir
from backend.codegen.peephole2 import peephole2
from backend.codegen.reorder import reorder
from backend.derive.peepholes import Reader, registers_of
from backend.driver.compiler import Compiler
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import Liveness, mask_of
from backend.target.peephole.rules import RuleSet
from backend.target.peephole.window import Window
from backend.text.mir_reader import read_machine_ir
from isa.description.targets import load_target
from isa.expr import Expr, evaluate, ops
from isa.model import SET, STORE, Immediate, Rule
from isa.model.binding import bind
from isa.model.legality import is_legal
from isa.source import InputError, Location
from tests.oracles import ROOT

OWN = str(ROOT / "tests" / "golden" / "peephole" / "Inputs" / "rules.yaml")
TARGETS = ["rv32im", "rv64im", "toy", "toy16", "arm", "hexagon", OWN]
NUMBERS = [0, 0, 0, 1, 4, 4, -4, 8, 2000]


@functools.cache
def context_of(name):
    return Compiler(load_target(name)).context


def scan(context, function, resume="backup"):
    context.settings, context.stats = {"peephole2.resume": resume}, {}
    peephole2(function, context)
    return context.stats


def read(context, text):
    return read_machine_ir(text, "test.mir", context)[0]


def random_block(context, rng):
    """Pieces of the rules' own patterns, on few registers, so that they match and interfere."""
    target, instrs = context.target, []
    families = {}
    for group in context.target_info.peepholes.by_opcode.values():
        for one in group:
            families.setdefault(one.name, []).append(one)
    reserved = mask_of(target.abi.reserved)
    while len(instrs) < 12:
        peephole = rng.choice(rng.choice(list(families.values())))
        values = dict(peephole.literals)
        for line in peephole.match[: rng.choice([1, 99, 99])]:
            for operand, slot in zip(line.desc.operands, line.slots, strict=True):
                pool = [r for r in registers_of(operand) if not mask_of([r]) & reserved]
                pool = [
                    r for r in pool if r not in target.abi.preserved and r is not target.abi.link
                ]
                pool = pool[:3] * 3 + [r for r in registers_of(operand) if r.constant is not None]
                number = peephole.widths[slot]
                values.setdefault(
                    slot, Immediate(rng.choice(NUMBERS)) if number else rng.choice(pool)
                )
            operands = [values[slot] for slot in line.slots]
            if not line.desc.jumps and is_legal(target, line.desc, operands):
                instrs.append(
                    MachineInstr(line.desc, operands + [operands[p] for p in line.desc.tied])
                )
    return instrs


def function_of(context, bodies, results, edges=()):
    function = MachineFunction("f", Location(), len(context.target.registers))
    function.stage = mir.FRAMED
    function.blocks = [MachineBlock() for _ in range(len(bodies) + 1)]
    for block, body in zip(function.blocks, bodies, strict=False):
        block.instrs = [instr.copy() for instr in body]
    for source, to in dict.fromkeys([*edges, *((n, n + 1) for n in range(len(bodies)))]):
        function.blocks[source].succs.append(function.blocks[to])
        function.blocks[to].preds.append(function.blocks[source])
    reader = mir.pseudo(mir.ASM, [])
    reader.extra_uses = results
    function.blocks[-1].instrs = [reader]
    return function


def execute(target, instrs, results, seed):
    """With small values in the registers, so that addresses meet."""
    rng, memory = random.Random(seed), {}
    state = {
        Expr(ops.REG, r.bits, [], r.index): rng.choice([0, 4, 5, 8, -1, 1 << r.bits - 1])
        & ops.mask(r.bits)
        for r in target.registers
    }

    def untouched(address):
        return (address * 37 + seed) % 251

    def places(address, width):
        return [(address + n & ops.mask(target.word), 8 * n) for n in range(width // 8)]

    def load(address, width):
        return sum(memory.get(at, untouched(at)) << low for at, low in places(address, width))

    for instr in instrs:
        statements = bind(target, instr.desc, instr.ops, 0, 4)
        for one, args in [(s, [evaluate(a, state, load) for a in s.args]) for s in statements]:
            if one.kind == SET:
                state[one.dest] = args[0]
            elif one.kind == STORE:
                memory |= {
                    at: args[1] >> low & 255 for at, low in places(args[0], one.args[1].width)
                }
    kept = {leaf.value: value for leaf, value in state.items()}
    written = {at: byte for at, byte in memory.items() if byte != untouched(at)}
    return [kept[register.index] for register in results], written


def some_results(context, rng):
    target = context.target
    live = [r for r in target.registers if not r.parts and rng.random() < 0.5]
    return live + target.abi.reserved


def shape(function):
    instrs = function.blocks[0].instrs
    return [(i.desc, [v.value if isinstance(v, Immediate) else v for v in i.ops]) for i in instrs]


@pytest.mark.parametrize("name", TARGETS)
def test_random_blocks_compute_what_they_did(name):
    context, rng, replacements = context_of(name), random.Random(5), 0
    for seed in range(90):
        body, results = random_block(context, rng), some_results(context, rng)
        function = function_of(context, [body], results)
        if seed % 2:
            reorder(function, context)
        resume = rng.choice(["first", "backup", "restart"])
        replacements += scan(context, function, resume)["peephole2.replacements"]
        after = execute(context.target, function.blocks[0].instrs, results, seed)
        assert after == execute(context.target, body, results, seed), seed
    assert replacements > 50


def exposed(lines):
    """The slots and named registers that some lines read before writing them."""
    reads, written = set(), set()
    for line in lines:
        desc = line.desc
        reads |= {*(line.slots[p] for p in desc.uses + desc.tied), *desc.reads} - written
        written |= {*(line.slots[p] for p in desc.defs), *desc.writes}
    return reads


def drops_a_read(peephole):
    dropped = exposed(peephole.match) - exposed(peephole.replace)
    return any(not isinstance(slot, int) or not peephole.widths[slot] for slot in dropped)


@pytest.mark.parametrize("name", TARGETS)
def test_backup_equals_restart_unless_a_replacement_drops_a_read(name):
    context, rng, compared = context_of(name), random.Random(6), 0
    groups = context.target_info.peepholes.by_opcode.values()
    dropping = {one.name for group in groups for one in group if drops_a_read(one)}
    for _ in range(200):
        body, results = random_block(context, rng), some_results(context, rng)
        backed, restarted = (function_of(context, [body], results) for _ in range(2))
        counters = scan(context, backed, "backup") | scan(context, restarted, "restart")
        fired = {key.removeprefix("peephole2.hits.") for key in counters if ".hits." in key}
        if fired and fired.isdisjoint(dropping):
            compared += 1
            assert shape(backed) == shape(restarted)
    assert compared >= 5


def test_liveness_stays_exact_through_replacements_in_loops():
    context, rng = context_of(OWN), random.Random(7)
    for _ in range(20):
        bodies = [random_block(context, rng)[: rng.randrange(1, 5)] for _ in range(4)]
        edges = [(rng.randrange(4), rng.randrange(4)) for _ in range(3)]
        results = some_results(context, rng)
        function = function_of(context, bodies, results, edges)
        window = Window(function, context.target_info)
        for number in range(4):
            window.open(function.blocks[number])
            for _ in range(8):
                window.back(rng.randrange(3))
                while len(window.ahead) > 1 and rng.random() < 0.5:
                    window.behind.append(window.ahead.pop())
                count = rng.randrange(1, min(3, len(window.ahead)) + 1)
                window.replace(count, random_block(context, rng)[: rng.randrange(1, 3)])
                bodies[number] = window.behind + window.ahead[::-1]
                if rng.random() < 0.7:
                    fresh = function_of(context, bodies, results, edges)
                    masks = Liveness(fresh, context.target_info.abi).along(fresh.blocks[number])
                    assert window.live_after(1) == masks[len(window.behind) + 1]
            window.close()


def test_backup_makes_a_linear_number_of_attempts_and_restart_does_not():
    context, attempts = context_of(OWN), {}
    text = "f:\n" + "  foo a0\n  bar a0\n" * 100 + "  ret\n"
    for resume, replacements in (("first", 100), ("backup", 200), ("restart", 200)):
        counters = scan(context, read(context, text), resume)
        assert counters["peephole2.replacements"] == replacements
        assert counters["peephole2.hits.bar-to-baz"] == 100
        attempts[resume] = counters["peephole2.attempts"]
    assert attempts["first"] == 301
    assert attempts["backup"] <= 201 + 2 * 200
    assert attempts["restart"] > 100 * 100


def test_a_long_chain_is_no_cycle():
    context = context_of(OWN)
    function = read(context, "f:\n  addi a0, a0, 0\n  ret\n")
    function.blocks[0].instrs[:1] *= 6000
    assert scan(context, function)["peephole2.replacements"] == 5999


@pytest.mark.parametrize("resume", ["first", "backup", "restart"])
def test_rules_that_cycle_are_named(resume, monkeypatch):
    context, peepholes = context_of(OWN), []
    sides = {"enter": "foo $a/bar $a", "there": "bar $a/baz $a", "back": "baz $a/bar $a"}
    for name, text in sides.items():
        rule = Rule(name)
        rule.text = dict(zip(("match", "replace"), text.split("/"), strict=True))
        rule.places = dict.fromkeys(rule.text, Location())
        peepholes += Reader(context.target).read(rule)
    monkeypatch.setattr(context.target_info, "peepholes", RuleSet(peepholes))
    with pytest.raises(InputError, match="peepholes 'back' and 'there' go round in a cycle"):
        scan(context, read(context, "f:\n  foo a0\n  ret\n"), resume)
