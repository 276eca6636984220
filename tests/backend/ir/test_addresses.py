"""The alias test, against the bytes that the accesses really touch."""

import itertools

from backend import ir
from backend.ir import Block, Function, Signature, Slot, addresses
from isa.expr import ops
from isa.source import Location

WORD = 16
PLACES = list(itertools.product([0, 1, 2, 4, -1, -2, 0x7FFF, -0x8000], [8, 16, 32]))


def setting():
    function, block = Function("f", Location(), Signature([], [])), Block("")

    def load(base, offset, bits):
        sum_ = [base, function.const(offset, WORD)]
        address = function.make(ops.ADD, WORD, sum_, block, 0) if offset else base
        return function.new(ops.LOAD, bits, [address], block, 0)

    return function, block, load


def touched(offset, bits):
    return {(offset + byte) % (1 << WORD) for byte in range(bits // 8)}


def test_accesses_from_one_base_are_apart_just_when_they_share_no_byte():
    function, block, load = setting()
    pointer, number = function.new(ir.ARG, WORD, [], block, 0), function.const(6, WORD)
    symbol, slot = function.leaf(ir.GLOBAL, WORD, "g"), function.add_slot(Slot(0, 8, 2), WORD)
    pairs = [(pointer, pointer, 0), (number, function.const(9, WORD), 3)]
    pairs += [(base, function.displaced(base, 3), 3) for base in (symbol, slot)]
    for (a, b, gap), first, (offset, bits) in itertools.product(pairs, PLACES, PLACES):
        apart = not touched(*first) & touched(offset + gap, bits)
        assert addresses.are_apart(load(a, *first), load(b, offset, bits)) == apart


def test_of_different_bases_only_a_symbol_and_a_slot_are_apart():
    function, block, load = setting()
    bases = [function.new(ir.ARG, WORD, [], block, 0) for _ in range(2)]
    bases += [function.leaf(ir.GLOBAL, WORD, name) for name in "gh"]
    bases += [function.add_slot(Slot(ir.LOCAL, 8, 2), WORD) for _ in range(2)]
    for a, b in itertools.permutations([*bases, function.const(64, WORD)], 2):
        apart = {a.op, b.op} == {ir.GLOBAL, ir.FRAME}
        assert addresses.are_apart(load(a, 0, 8), load(b, 4, 8)) == apart
