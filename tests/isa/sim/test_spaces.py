"""Named address spaces keep apart from `mem` and from each other, in every engine."""

import pytest

from isa.sim.simulator import Fault, Simulator
from tests.isa.assembling import linked
from tests.isa.descriptions import errors, load, named
from tests.oracles import tool

MACHINE = """\
format: 1
spaces: {io: {address: 4}, far: {address: 64}, odd: {unit: 18, address: 6}}
registers: {gpr: r0..r15}
memory: {exit: 0x100}
forms:
  R: {operands: {a: gpr, b: gpr}, bits: op 0000 a b}
instructions:
  li:    {operands: {a: gpr, n: {signed: 24}}, bits: 0000 a n, does: a = n}
  add:   {form: R, op: 0001, does: a += b}
  store: {form: R, op: 0010, does: "mem32[b] = a"}
  out:   {form: R, op: 0011, does: "io16[b] = a"}
  in:    {form: R, op: 0100, does: "a = io[b]"}
  put:   {form: R, op: 0101, does: "far32[concat(b, b)] = a"}
  get:   {form: R, op: 0110, does: "a = far32[concat(b, b)]"}
  putw:  {form: R, op: 0111, does: "odd36[b] = concat(a, a)"}
  getw:  {form: R, op: 1000, does: "a = odd[b + 1]"}
  loop:
    operands: {a: gpr, to: {signed: 8, relative: 0}}
    bits: 1001 a to
    does: a -= 1; pc = to if a != 1 else next
    latency: 1 + 2 * taken
"""
PROGRAM = """
  li r1, 100; li r2, 0x12; li r3, -5; li r9, 0x100
1: out r1, r2; put r1, r3; putw r1, r2
  in r4, r2; add r7, r4; get r5, r3; add r7, r5; getw r6, r2; add r8, r6
  loop r1, 1b
  store r7, r9
"""


def start(text, engine):
    target = load(MACHINE)
    return Simulator(target, linked(target, text, base=0x10000), engine=engine)


@pytest.mark.parametrize("engine", ["python", "native"])
def test_each_space_holds_what_was_stored_in_it(engine):
    tool("cc")
    machine = start(PROGRAM, engine)
    assert machine.run() == 2 * 5050 % 256
    assert machine.get("r8") == sum(n << 14 & 0x3FFFF for n in range(101))
    assert machine.read(2, 2, "io") == b"\1\0"
    assert machine.read(0xFFFFFFFBFFFFFFFB, 4, "far") == b"\1\0\0\0"
    assert machine.read(0x12, 2, "odd") == bytes([1, 0, 0, 0, 0x40, 0])
    assert machine.counters() == {"run.instructions": 1005, "run.cycles": 1005 + 2 * 99}


def test_an_access_does_not_run_past_the_end_of_its_space():
    with pytest.raises(Fault, match="store of 2 bytes at 0xf in io"):
        start("li r2, 15; out r1, r2", "python").run()


def test_the_compiler_leaves_other_spaces_alone():
    target = start("li r0, 0", "python").target
    assert [space.name for space in named(target, "in").spaces] == ["io"]
    assert named(target, "in").side_effects and not named(target, "in").selectable
    assert named(target, "store").selectable and not named(target, "store").spaces
    assert (named(target, "loop").latency, named(target, "loop").taken_penalty) == (1, 2)


def test_a_name_of_the_file_hides_a_space():
    text = "format: 1\nregisters: {gpr: r0 mem}\n"
    text += "instructions: {x: {bits: 0000_0000, does: 'r0 = mem[3]'}}"
    assert not load(text).instructions[0].loads


def test_an_access_is_whole_cells():
    [(_, message)] = errors(MACHINE.replace("odd36", "odd32"))
    assert "whole cells of 18 bits" in message


def test_a_jump_under_a_condition_costs_more_only_if_it_is_taken():
    target = load("""\
format: 1
registers: {flags: {bits: 1, names: Z}}
variants:
  cond: {al: {bits: 0, asm: ""}, eq: {bits: 1, when: Z}}
instructions:
  b:
    variants: cond
    operands: {to: {signed: 7, relative: 0}}
    asm: b$cond $to
    bits: cond to
    latency: 1 + 2 * taken
    does: pc = to
""")
    for text, flag, cycles in (("b .", 0, 3), ("beq .", 0, 1), ("beq .", 1, 3)):
        machine = Simulator(target, linked(target, text))
        machine.set("Z", flag)
        machine.step()
        assert machine.counters()["run.cycles"] == cycles
