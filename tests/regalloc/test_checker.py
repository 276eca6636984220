import random

import pytest

from regalloc import COPY, PLAIN, RELOAD, REMAT, SPILL, Allocation, CheckError, Instr, allocate
from regalloc.checker import check, copy_function
from tests.regalloc.building import FLOAT, PAIR, Builder
from tests.regalloc.execution import behaves_alike
from tests.regalloc.random_functions import random_case


def instr(kind, defs, uses, origin=-1, **fields):
    made = Instr(kind, defs, uses, origin)
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def op(origin, defs, uses=(), **fields):
    return instr(PLAIN, defs, list(uses), origin, **fields)


def accepts(code, *blocks, slots=()):
    check(code.file, code.function, Allocation(list(blocks), list(slots)))


def rejects(cause, code, *blocks, slots=()):
    with pytest.raises(CheckError, match=cause):
        accepts(code, *blocks, slots=slots)


def test_overwritten_value():
    code = Builder()
    code.use(code.op(), code.op())
    accepts(code, [op(0, [0]), op(1, [1]), op(2, [], [0, 1])])
    rejects("does not hold", code, [op(0, [0]), op(1, [0]), op(2, [], [0, 0])])
    rejects("was lost", code, [op(0, [0]), op(1, [1])])
    rejects("no such instruction", code, [op(1, [1]), op(0, [0]), op(2, [], [0, 1])])
    rejects("not a physical", code, [op(0, [99]), op(1, [1]), op(2, [], [99, 1])])


def test_class():
    code = Builder()
    code.use(code.op(cls=FLOAT))
    accepts(code, [op(0, code.floats[:1]), op(1, [], code.floats[:1])])
    rejects("not in the class", code, [op(0, [0]), op(1, [], [0])])


def test_tie_and_commuting():
    code = Builder()
    code.op(code.op(), code.op(), ties=[(0, 0)])
    inputs = [op(0, [0]), op(1, [1])]
    accepts(code, [*inputs, op(2, [0], [0, 1])])
    rejects("tied", code, [*inputs, op(2, [1], [0, 1])])
    rejects("does not commute", code, [*inputs, op(2, [1], [1, 0], commuted=True)])
    code.function.blocks[0].instrs[2].commutes = True
    accepts(code, [*inputs, op(2, [1], [1, 0], commuted=True)])
    rejects("does not hold", code, [*inputs, op(2, [1], [1, 0])])


def test_early_result():
    code = Builder()
    code.op(code.op(), early=True)
    accepts(code, [op(0, [0]), op(1, [1], [0])])
    rejects("early", code, [op(0, [0]), op(1, [0], [0])])


def test_clobbers_and_slots():
    code = Builder(8, preserved=1)
    value = code.op()
    code.use(clobbers=code.clobbers)
    code.use(value)
    accepts(code, [op(0, [7]), op(1, []), op(2, [], [7])])
    rejects("does not hold", code, [op(0, [6]), op(1, []), op(2, [], [6])])

    def through(stored, loaded):
        spill, reload = instr(SPILL, [], [0], slot=stored), instr(RELOAD, [1], [], slot=loaded)
        return [op(0, [0]), spill, op(1, []), reload, op(2, [], [1])]

    accepts(code, through(0, 0), slots=[4])
    rejects("does not hold", code, through(0, 1), slots=[4, 4])
    rejects("does not fit", code, through(0, 0), slots=[2])


def test_half_of_a_pair():
    code = Builder()
    pair = code.op(cls=PAIR)
    code.op()
    code.use(code.copy(pair, part=1))
    accepts(code, [op(0, code.pairs[:1]), op(1, [0]), op(3, [], [1])])
    rejects("does not hold", code, [op(0, code.pairs[:1]), op(1, [1]), op(3, [], [1])])
    rejects("does not hold", code, [op(0, code.pairs[:1]), op(1, [2]), op(3, [], [0])])


def test_live_physical_register():
    code = Builder()
    code.op()
    code.use(0)
    accepts(code, [op(0, [1]), op(1, [], [0])])
    rejects("does not hold", code, [op(0, [0]), op(1, [], [0])])
    rejects("fixed register", code, [op(0, [1]), op(1, [], [2])])


def test_rematerialisation():
    code = Builder()
    first, _, _ = code.constant(), code.constant(), code.op()
    code.use(first)
    accepts(code, [op(2, [0]), instr(REMAT, [0], [], 0), op(3, [], [0])])
    rejects("does not hold", code, [op(2, [0]), instr(REMAT, [0], [], 1), op(3, [], [0])])
    rejects("does not hold", code, [op(2, [0]), op(3, [], [0])])
    rejects("cannot be remat", code, [op(2, [0]), instr(REMAT, [0], [], 2), op(3, [], [0])])


def test_fault_that_shows_only_on_the_second_trip_round_a_loop():
    code = Builder()
    start = code.op()
    header = code.block(0, frequency=10)
    phi = code.phi(start)
    phi.args.append(code.op(phi.dest))
    code.close_loop(header)
    entry, body = [op(0, [0])], [op(1, [1], [0])]
    accepts(code, entry, body, [instr(COPY, [0], [1])], [])
    rejects("does not hold", code, entry, body, [], [])


def test_code_after_a_terminator():
    code = Builder()
    code.use(terminator=True)
    rejects("follows a terminator", code, [op(0, [], terminator=True), instr(COPY, [0], [1])])


def corrupt(rng, file, allocation):
    """Damage one instruction; return the way to undo that."""
    block = rng.choice([block for block in allocation.blocks if block])
    at = rng.randrange(len(block))
    good = block[at]
    bad = instr(good.kind, list(good.defs), list(good.uses), good.origin)
    for name in ("slot", "commuted", "terminator", "remat_cost", "clobbers", "gathers"):
        setattr(bad, name, getattr(good, name))
    before = list(block)
    block[at] = bad
    operands = rng.choice([bad.defs, bad.uses])
    if bad.slot >= 0 and rng.random() < 0.5:
        bad.slot = rng.randrange(len(allocation.slots))
    elif operands and rng.random() < 0.7:
        index = rng.randrange(len(operands))
        peers = [cls.order for cls in file.classes if operands[index] in cls.order]
        operands[index] = rng.choice(peers[0]) if peers else operands[index]
    elif rng.random() < 0.5:
        del block[at]
    else:
        block.insert(rng.randrange(len(block)), block.pop(at))
    return block, before


def test_every_corruption_that_changes_behaviour_is_caught():
    rng = random.Random(0)
    harmful = 0
    for seed in range(40):
        file, function = random_case(seed)
        original = copy_function(function)
        allocation = allocate(file, function)
        for _ in range(8):
            block, before = corrupt(rng, file, allocation)
            if not behaves_alike(file, original, allocation, paths=1):
                harmful += 1
                with pytest.raises(CheckError):
                    check(file, original, allocation)
            block[:] = before
    assert harmful > 100
