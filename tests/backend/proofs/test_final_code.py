"""`--verify` accepts what `frame` and `relax` make, and refuses it once a fault is planted."""

import random
from contextlib import contextmanager
from functools import cache

import pytest

import isa
from backend import mir
from backend.driver.compiler import Compiler, Options, read_body
from backend.driver.passes import PASSES
from backend.proofs.final_code import Validation
from isa.model import Immediate
from tests import oracles
from tests.commands import isaforge, succeed, write

QUIRKS = oracles.ROOT / "tests" / "targets" / "quirks"
SOURCE = oracles.ROOT / "tests" / "backend" / "proofs" / "final_code.c"
ROWS = {row.name: row for row in PASSES}


def named(machine):
    path = QUIRKS / f"{machine}.yaml"
    return str(path) if path.exists() else machine


@cache
def module_for(machine):
    compiler = Compiler(isa.load_target(named(machine)), Options())
    return compiler, compiler.read(str(SOURCE))


def validated(machine, name, stage):
    """A function of the C file just after a pass, which is right so far."""
    compiler, module = module_for(machine)
    body = read_body(module, [one.name for one in module.bodies].index(name))
    pipeline = compiler.pipeline
    function = pipeline.run_through(body, "regalloc")
    if stage == "relax":
        Validation(function, compiler.target_info)
        function = pipeline.run_through(function, "packets")
    validation = Validation(function, compiler.target_info)
    pipeline.run_through(function, stage)
    assert validation.problem() == ""
    return validation


def added(validation):
    """The instructions that the pass made or changed, each with its block."""
    before = validation.before
    kept = {new for old, new in before.originals.items() if old.ops == new.ops}
    blocks = validation.function.blocks
    return [(block, instr) for block in blocks for instr in block.instrs if instr not in kept]


def first(validation, name, holds=lambda instr: True):
    return next((b, i) for b, i in added(validation) if i.desc.name == name and holds(i))


def register(validation, name):
    return validation.target_info.target.register_names[name]


def instruction(validation, name, *operands):
    desc = next(one for one in validation.target_info.target.instructions if one.name == name)
    values = [register(validation, v) if isinstance(v, str) else Immediate(v) for v in operands]
    return mir.MachineInstr(desc, values)


def test_a_wrong_offset_of_a_slot():
    validation = validated("quirk16", "slots", "frame")
    _, store = first(validation, "stb")
    store.ops[2] = Immediate(store.ops[2].value + 1)
    assert "a store is lost" in validation.problem()


@pytest.mark.parametrize("machine", ["quirk16", "upward_stack", "post_decrement"])
def test_slots_in_wrong_places(machine):
    validation = validated(machine, "slots", "frame")
    offsets, slots = validation.function.slot_offsets, validation.before.slots
    small, large = sorted(range(len(slots)), key=lambda index: slots[index].size)[-2:]
    right = offsets[small]
    offsets[small] = offsets[large]
    assert "overlaps" in validation.problem()
    offsets[small] = right + 1
    assert "not aligned" in validation.problem()
    offsets[small] = -right + (2 if machine == "upward_stack" else -2)
    assert "outside the frame" in validation.problem()


def test_a_scratch_register_that_is_live_in_a_later_block():
    validation = validated("quirk16", "far", "frame")
    validation.function.blocks[0].instrs.insert(0, instruction(validation, "ldi", "r1", 0))
    assert "gets a wrong value" in validation.problem()


@pytest.mark.parametrize("stage", ["frame", "relax"])
@pytest.mark.parametrize(
    ("machine", "name", "operand", "lost"),
    [
        ("quirk16", "ld", "r4", "r4 at 'ret'"),
        ("link_and_count", "mtlr", None, "the return address"),
        ("return_stack", "rpush", None, "the return address"),
        ("rv32im", "lw", "ra", "the return address"),
    ],
)
def test_a_missing_restore(machine, name, operand, lost, stage):
    """Before `relax` it stands for a fault of any pass since `frame`."""
    validation = validated(machine, "slots", stage)
    for block in validation.function.blocks:
        block.instrs = [
            instr
            for instr in block.instrs
            if instr.desc.name != name or (operand and instr.ops[0].name != operand)
        ]
    if stage == "relax":
        validation = Validation(validation.function, validation.target_info)
    assert lost in validation.problem()


def test_a_flag_is_followed_bit_by_bit():
    """`addi` writes only the flag for zero."""
    found = {}
    validation = validated("status_bits", "far", "frame")
    for block in validation.function.blocks:
        if block.instrs and block.instrs[-1].desc.name.startswith("b"):
            block.instrs.insert(-1, instruction(validation, "addi", "r0", "r0", 0))
            found[block.instrs[-1].desc.name] = validation.problem()
            del block.instrs[-2]
    on_zero = {name for name in found if name in ("beq", "bne")}
    assert on_zero and found.keys() - on_zero
    for name, problem in found.items():
        assert ("wrong value in sr" in problem) if name in on_zero else not problem


def test_an_unbalanced_stack():
    validation = validated("rv32im", "slots", "frame")
    _, release = first(validation, "addi", lambda i: i.ops[0].name == "sp" and i.ops[2].value > 0)
    release.ops[2] = Immediate(release.ops[2].value + 16)
    assert "stack pointer" in validation.problem()


def test_a_restore_from_beyond_the_stack_pointer():
    validation = validated("rv32im", "slots", "frame")
    instrs = validation.function.blocks[-1].instrs
    load, release = instrs[-3:-1]
    offset = next(n for n, value in enumerate(load.ops) if isinstance(value, Immediate))
    load.ops[offset] = Immediate(load.ops[offset].value - release.ops[2].value)
    instrs[-3:-1] = [release, load]
    assert "beyond the stack pointer" in validation.problem()


def test_a_far_jump_through_a_live_register():
    validation = validated("register_branches", "far", "relax")
    block, load = first(validation, "li")
    old, live = load.ops[0], block.instrs[0].uses()[0]
    for _, instr in added(validation):
        instr.ops = [live if value is old else value for value in instr.ops]
    assert "wrong value" in validation.problem()


@pytest.mark.parametrize(("name", "lost"), [("ld", "wrong value"), ("addi", "stack pointer")])
def test_a_landing_pad_that_does_half_its_work(name, lost, tmp_path_factory):
    text = f"format: 1\nextends: {QUIRKS / 'three_registers.yaml'}\nremove: jmp\n"
    machine = write(tmp_path_factory.getbasetemp(), "short_jumps.yaml", text)
    validation = validated(str(machine), "crowded", "relax")
    pad, _ = first(validation, "ld")
    pad.instrs = [instr for instr in pad.instrs if instr.desc.name != name]
    assert lost in validation.problem()


def test_a_branch_that_is_inverted_wrongly():
    validation = validated("quirk16", "far", "relax")
    _, branch = next((b, i) for b, i in added(validation) if i.desc.reads)
    opposite = validation.target_info.inverses[branch.desc.name][0]
    branch.desc = opposite
    assert "wrong place" in validation.problem()


def test_a_wrong_word_in_a_pool():
    validation = validated("literal_loads", "far", "relax")
    _, word = first(validation, "WORD")
    word.ops = [Immediate(word.ops[0].value + 1, word.ops[0].symbol)]
    assert "wrong" in validation.problem()


def test_running_into_a_pool():
    validation = validated("literal_loads", "far", "relax")
    blocks = validation.function.blocks
    pool = next(n for n, block in enumerate(blocks) if block.is_data())
    blocks.insert(1, blocks.pop(pool))
    assert "runs into a literal pool" in validation.problem()


def test_a_call_by_a_jump_with_a_wrong_return_address():
    validation = validated("only_jumps", "slots", "relax")
    _, load = first(validation, "li")
    load.retarget(validation.function.blocks[0])
    assert "wrong return address" in validation.problem()


@contextmanager
def mutated(block, instr, rng):
    """Without an instruction, or with one of its numbers changed."""
    instrs, operands = block.instrs, instr.ops
    numbers = [n for n, v in enumerate(operands) if isinstance(v, Immediate) and not v.symbol]
    listed = any(kind.register_list for one in instr.desc.operands for kind in one.kinds)
    if numbers and not listed and rng.random() < 0.5:
        position, instr.ops = rng.choice(numbers), operands.copy()
        instr.ops[position] = Immediate(operands[position].value ^ 4)
    else:
        block.instrs = [one for one in instrs if one is not instr]
    yield
    block.instrs, instr.ops = instrs, operands


@pytest.mark.parametrize(
    "machine",
    "rv32im arm hexagon quirk16 upward_stack push_pop_only low_high return_stack literal_loads "
    "compare_and_skip register_branches three_registers accumulator".split(),
)
def test_random_faults_in_the_added_code(machine):
    """A few change nothing, such as dropping a copy of the stack pointer to where it already is."""
    rng, problems = random.Random(machine), []
    for name in ("slots", "far", "dynamic"):
        for stage in ("frame", "relax"):
            validation = validated(machine, name, stage)
            places = added(validation)
            for block, instr in rng.sample(places, min(len(places), 12)):
                with mutated(block, instr, rng):
                    problems.append(validation.problem())
    assert len(problems) >= 24 and problems.count("") <= len(problems) // 10


def test_the_option_reports_the_function_and_the_pass(monkeypatch):
    def careless(function, context):
        ROWS["frame"].run(function, context)
        if function.name == "slots":
            del function.blocks[0].instrs[0]

    rows = [row._replace(run=careless) if row.name == "frame" else row for row in PASSES]
    monkeypatch.setattr("backend.driver.passes.PASSES", rows)
    succeed("compile", "-t", "rv32im", SOURCE)
    outcome = isaforge("compile", "-t", "rv32im", SOURCE, "--verify")
    assert outcome.status and "in function 'slots', pass 'frame'" in outcome.err


def test_written_code_may_keep_a_convention_of_its_own(tmp_path):
    text = "switch_stacks:\n  .unframed\n  COPY sp, a0\n  ret\n"
    succeed("compile", "-t", "rv32im", write(tmp_path, "own.mir", text), "--verify")
