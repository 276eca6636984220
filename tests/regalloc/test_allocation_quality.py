"""Each test is a shape of code with a known best allocation."""

import random

import pytest

from regalloc import COPY, PLAIN, RELOAD, REMAT, SPILL, AllocationError
from tests.regalloc.building import FLOAT, PAIR, PREDICATE, Builder


def test_a_counting_loop_has_no_moves():
    code = Builder()
    start = code.copy(0)
    header = code.block(0, frequency=10)
    phi = code.phi(start)
    following = code.op(phi.dest, ties=[(0, 0)])
    phi.args.append(following)
    code.close_loop(header)
    code.ret(following)
    code.allocate()
    assert code.added() == []


def test_copies_of_one_value_share_a_register():
    code = Builder()
    value = code.op()
    code.use(value, code.copy(value), code.copy(code.copy(value)))
    code.allocate()
    assert code.added() == []


def test_a_copy_between_disjoint_classes_stays():
    code = Builder()
    code.use(code.copy(code.op(), cls=FLOAT))
    code.allocate()
    assert code.added() == [COPY]


def test_commuting_suits_a_tie():
    code = Builder()
    kept = code.op()
    code.use(code.op(kept, code.op(), ties=[(0, 0)], commutes=True), kept)
    assert code.allocate().blocks[0][2].commuted
    assert code.added() == []


def test_rotating_three_values_takes_four_copies():
    code = Builder()
    starts = [code.op() for _ in range(3)]
    header = code.block(0, frequency=10)
    phis = [code.phi(start) for start in starts]
    for index, phi in enumerate(phis):
        phi.args.append(phis[(index + 1) % 3].dest)
    code.close_loop(header)
    code.use(*[phi.dest for phi in phis])
    code.allocate()
    assert code.added() == [COPY] * 4


def test_an_old_value_that_a_branch_reads_leaves_the_back_edge_empty():
    code = Builder()
    start = code.op()
    header = code.block(0, frequency=10)
    phi = code.phi(start)
    phi.args.append(code.op(phi.dest))
    code.use(phi.dest, terminator=True)
    code.close_loop(header)
    assert code.allocate().blocks[2] == []
    assert code.added() == [COPY]


def test_halves_are_made_and_read_in_place():
    code = Builder()
    code.use(code.op(), 1)
    pair = code.op(code.op(code.op(), code.op(), cls=PAIR, gathers=True), cls=PAIR)
    code.use(code.copy(pair, part=1))
    code.use(pair)
    other = code.op(cls=PAIR)
    low = code.op(code.copy(other, part=0))
    code.use(low, code.copy(other, part=1))
    (gather,) = [instr for instr in code.allocate().blocks[0] if instr.gathers]
    assert gather.uses == code.file.parts[gather.defs[0]]
    assert code.added() == []


def test_an_argument_is_passed_on_from_where_it_arrived():
    code = Builder(8, preserved=4)
    argument = code.copy(0)
    code.call(argument)
    for _ in range(3):
        code.call()
        code.use(argument)
    code.allocate()
    assert code.added() == [COPY]


def test_a_constant_is_remade_rather_than_given_a_preserved_register():
    code = Builder(8, preserved=4)
    constant = code.constant()
    code.use(constant)
    code.call()
    code.use(constant)
    assert sum(instr.remat_cost for instr in code.allocate().blocks[0]) == 2
    assert not code.saved()


def test_a_constant_for_a_phi_is_made_on_its_edge():
    code = Builder()
    constant = code.constant()
    left = code.block(0, frequency=0.1)
    code.call()
    right = code.block(0, frequency=0.9)
    computed = code.op()
    code.block(left, right)
    code.ret(code.phi(constant, computed).dest)
    assert code.allocate().blocks[0] == []
    assert code.added() == code.added(left) == [REMAT]


def test_an_early_exit_touches_no_preserved_register():
    code = Builder(8, preserved=4)
    node, depth = code.copy(0), code.copy(1)
    code.use(node, terminator=True)
    early = code.block(0, frequency=0.5)
    code.ret(depth)
    code.block(0, frequency=0.5)
    for _ in range(4):
        code.call(code.op(node), code.op(depth))
    code.ret(code.op(node, depth))
    code.allocate()
    assert code.added(0) == []
    assert code.added(early) == [COPY]
    assert code.saved() and not code.saved(0)


def test_values_that_a_loop_does_not_use_are_spilled_around_it():
    code = Builder(5)
    outer = [code.op() for _ in range(4)]
    for value in outer * 3:
        code.use(value)
    inner = [code.op() for _ in range(3)]
    header = code.block(0, frequency=100)
    code.use(code.op(*inner), code.op(*inner))
    code.close_loop(header)
    for value in outer:
        code.use(value)
    code.allocate()
    assert code.added(header) == code.added(header + 1) == []
    assert sorted(code.added()) == [SPILL] * 4 + [RELOAD] * 4


def test_a_cold_call_in_a_loop_pays_for_its_own_spills():
    code = Builder(8)
    start, invariant = code.op(), code.op()
    header = code.block(0, frequency=100)
    phi = code.phi(start)
    total = code.op(phi.dest, invariant)
    phi.args.append(total)
    cold = code.block(header, frequency=2)
    code.call()
    code.block(cold, code.block(header, frequency=98), frequency=100)
    code.close_loop(header)
    code.allocate()
    assert code.added(0) == [SPILL]
    assert code.added(cold) == [SPILL, RELOAD, RELOAD]
    assert len(code.added()) == 4


def test_a_value_is_stored_once_and_one_reload_serves_near_uses():
    code = Builder(8)
    value = code.op()
    for _ in range(3):
        code.call()
        code.use(value)
        code.use(value)
    code.allocate()
    assert code.added() == [SPILL, RELOAD, RELOAD, RELOAD]


def test_slots_are_reused():
    code = Builder(8)
    for _ in range(5):
        value = code.op()
        code.call()
        code.use(value)
    assert code.allocate().slots == [4]


def test_values_joined_by_a_phi_share_their_slot():
    code = Builder(8)
    sides = []
    for _ in range(2):
        block = code.block(0, frequency=0.5)
        sides.append((block, code.op()))
        code.call()
    join = code.block(sides[0][0], sides[1][0])
    phi = code.phi(sides[0][1], sides[1][1])
    code.call()
    code.use(phi.dest)
    assert code.allocate().slots == [4]
    assert code.added() == [SPILL, SPILL, RELOAD]
    assert code.added(join) == [RELOAD]


def furthest_next_use_loads(steps, registers):
    """Belady's minimum for instructions `(result, inputs)`."""
    held, loads = set(), 0
    for at, (result, inputs) in enumerate(steps):

        def next_use(value, at=at):
            later = (i for i in range(at + 1, len(steps)) if value in steps[i][1])
            return next(later, len(steps))

        for value in inputs:
            if value not in held:
                loads += 1
                if len(held) == registers:
                    held.remove(max(held - set(inputs), key=next_use))
                held.add(value)
        if len(held) == registers:
            held.remove(max(held, key=next_use))
        held.add(result)
    return loads


def test_a_long_block_reloads_nearly_as_little_as_is_possible():
    rng = random.Random(0)
    code = Builder(14)
    state = [code.op() for _ in range(24)]
    steps = [(value, []) for value in state]
    for _ in range(600):
        first, second = rng.sample(range(len(state)), 2)
        inputs = [state[first], state[second]]
        state[first] = code.op(*inputs)
        steps.append((state[first], inputs))
    code.allocate()
    assert code.added().count(RELOAD) <= 1.1 * furthest_next_use_loads(steps, 14)
    assert COPY not in code.added()


def test_a_loop_that_never_ends_and_absurd_frequencies():
    code = Builder(5)
    values = [code.op() for _ in range(8)]
    header = code.block(0, frequency=1e300)
    for value in values:
        code.use(value)
    code.edge(header, header)
    code.allocate()
    assert code.added(header) == [RELOAD] * 4


def test_too_many_operands_are_refused():
    code = Builder(5)
    code.use(*[code.op() for _ in range(6)])
    with pytest.raises(AllocationError, match="more registers of class general") as error:
        code.allocate()
    assert error.value.origin == 6


def test_a_class_with_no_registers_is_refused():
    code = Builder()
    code.file.classes[FLOAT].order = []
    code.use(code.copy(code.op(), cls=FLOAT))
    with pytest.raises(AllocationError, match="class float has no register"):
        code.allocate()


def test_operands_that_fill_the_file_exactly_are_placed():
    code = Builder(6)
    values = [code.op(), code.op(cls=PAIR), code.op(), code.op(cls=PAIR)]
    others = [code.op() for _ in range(6)]
    code.use(*values)
    code.use(*others)
    last_but_one = [instr for instr in code.allocate().blocks[0] if instr.kind == PLAIN][-2]
    assert sorted(unit for reg in last_but_one.uses for unit in code.file.units[reg]) == [*range(6)]


def test_a_value_that_cannot_be_stored_is_refused_across_a_call():
    code = Builder()
    flag = code.op(cls=PREDICATE)
    code.call()
    code.use(flag)
    with pytest.raises(AllocationError, match="class predicate"):
        code.allocate()
