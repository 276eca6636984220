"""Arithmetic on lists of words, low first. Operands have equal lengths, and so has the result.

Carries and borrows have the shapes that selection knows as add-with-carry.
"""

from __future__ import annotations

from backend.ir import Node
from backend.opt.lower.builder import WordBuilder
from isa.expr import ops
from isa.expr.ops import (
    ADD,
    AND,
    ASHR,
    CONST,
    EQ,
    FSHL,
    FSHR,
    LSHR,
    MUL,
    NE,
    OR,
    SHL,
    SUB,
    ULT,
    XOR,
)


def constant_value(words: list[Node]) -> int:
    """The unsigned value, or -1 if it is not constant."""
    value = 0
    for word in words[::-1]:
        if word.op != CONST:
            return -1
        value = value << word.width | word.value
    return value


def significant_words(b: WordBuilder, x: list[Node]) -> int:
    count = len(x)
    while count > 1 and x[count - 1] is b.zero:
        count -= 1
    return count


def bitwise(b: WordBuilder, op: int, x: list[Node], y: list[Node]) -> list[Node]:
    return [b.binary(op, x[index], y[index]) for index in range(len(x))]


def choose(b: WordBuilder, condition: Node, x: list[Node], y: list[Node]) -> list[Node]:
    return [b.select(condition, x[index], y[index]) for index in range(len(x))]


def _carry(b: WordBuilder, total: Node, x: Node, y: Node) -> Node:
    if x is b.zero or y is b.zero or (b.zeros(x) and b.zeros(y)):
        return b.zero
    return b.flag(b.compare(ULT, total, y if x.op == CONST else x))


def _by_chain(b: WordBuilder, op: int, x: list[Node], y: list[Node]) -> list[Node]:
    """A sum or a difference, from the lowest word that can carry."""
    if y[0] is b.zero:
        return x[:1] + (add if op == ADD else subtract)(b, x[1:], y[1:])
    if op == ADD and x[0] is b.zero:
        return add(b, y, x)
    used = max(significant_words(b, x), significant_words(b, y))
    used += not (b.zeros(x[used - 1]) and b.zeros(y[used - 1]))
    if op == ADD and used < len(x):
        return add(b, x[:used], y[:used]) + x[used:]
    left, right = b.join(x), b.join(y)
    if op == ADD and right.op == CONST:
        return b.split(b.offset(left, ops.signed(right.value, right.width)))
    return b.split(b.make(op, left.width, [left, right]))


def add(b: WordBuilder, x: list[Node], y: list[Node]) -> list[Node]:
    if b.chained(len(x)):
        return _by_chain(b, ADD, x, y)
    result, carry = [], b.zero
    for index in range(len(x)):
        partial = b.binary(ADD, x[index], y[index])
        total = b.binary(ADD, partial, carry)
        result.append(total)
        if index + 1 < len(x):
            first = _carry(b, partial, x[index], y[index])
            carry = b.binary(OR, first, _carry(b, total, partial, carry))
    return result


def subtract(b: WordBuilder, x: list[Node], y: list[Node]) -> list[Node]:
    if b.chained(len(x)):
        return _by_chain(b, SUB, x, y)
    result, borrow = [], b.zero
    for index in range(len(x)):
        partial = b.binary(SUB, x[index], y[index])
        result.append(b.binary(SUB, partial, borrow))
        if index + 1 < len(x):
            first = b.flag(b.compare(ULT, x[index], y[index]))
            borrow = b.binary(OR, first, b.flag(b.compare(ULT, partial, borrow)))
    return result


def negate_if(b: WordBuilder, sign: Node, x: list[Node]) -> list[Node]:
    """`sign` is all ones or zero."""
    signs = [sign] * len(x)
    return subtract(b, bitwise(b, XOR, x, signs), signs)


def _multiply_by_chains(b: WordBuilder, x: list[Node], y: list[Node]) -> list[Node]:
    """Every second product of a row lies beside the last, so a row takes two sums."""
    count = len(x)
    total = [b.zero] * count
    for row in range(count):
        for first in range(row, min(row + 2, count)):
            term = [b.zero] * count
            for column in range(first, count, 2):
                left, right = x[column - row], y[row]
                term[column] = b.binary(MUL, left, right)
                if column + 1 < count and b.zeros(left) + b.zeros(right) < b.word:
                    term[column + 1] = b.binary(ops.MULHU, left, right)
            total = add(b, total, term)
    return total


def multiply(b: WordBuilder, x: list[Node], y: list[Node]) -> list[Node]:
    count = len(x)
    if count == 2 and b.is_sign_of(x[1], x[0]) and b.is_sign_of(y[1], y[0]):
        if x[1] is not b.zero or y[1] is not b.zero:
            return [b.binary(MUL, x[0], y[0]), b.binary(ops.MULHS, x[0], y[0])]
    if b.chained(count):
        return _multiply_by_chains(b, x, y)
    # A word times a word, plus two more, fits in two words: a row's carry never overflows.
    total = [b.zero] * count
    for row in range(significant_words(b, y)):
        carry = b.zero
        for column in range(row, count):
            left, right = x[column - row], y[row]
            low = b.binary(MUL, left, right)
            partial = b.binary(ADD, low, carry)
            before, after = total[column], b.binary(ADD, partial, total[column])
            total[column] = after
            if column + 1 < count:
                fits = b.zeros(left) + b.zeros(right) >= b.word
                high = b.zero if fits else b.binary(ops.MULHU, left, right)
                high = b.binary(ADD, high, _carry(b, partial, low, carry))
                carry = b.binary(ADD, high, _carry(b, after, partial, before))
    return total


def compare(b: WordBuilder, op: int, x: list[Node], y: list[Node]) -> Node:
    if len(x) == 1:
        return b.compare(op, x[0], y[0])
    if op == EQ or op == NE:
        return _equal(b, op, x, y)
    unsigned = ops.unsigned(op)
    if x[-1] is y[-1]:
        return compare(b, unsigned, x[:-1], y[:-1])
    if b.is_sign_of(x[-1], x[-2]) and b.is_sign_of(y[-1], y[-2]):
        return compare(b, op, x[:-1], y[:-1])
    # Against a least or greatest low word, the others decide.
    least, greatest = (y[0], x[0]) if unsigned == ULT else (x[0], y[0])
    if least is b.zero or greatest is b.ones:
        return compare(b, op, x[1:], y[1:])
    if b.chained(len(x)):
        return b.make(op, 1, [b.join(x), b.join(y)])
    truth = b.flag(b.compare(unsigned, x[0], y[0]))
    for index in range(1, len(x)):
        left, right = x[index], y[index]
        strict = ops.SLT if ops.is_signed_compare(op) and index + 1 == len(x) else ULT
        decided = b.flag(b.compare(strict, left, right))
        same = b.compare(EQ, left, right)
        if decided is b.zero:
            truth = b.binary(AND, b.flag(same), truth)
        else:
            truth = b.select(same, truth, decided)
    return b.is_set(truth)


def _equal(b: WordBuilder, op: int, x: list[Node], y: list[Node]) -> Node:
    differing = [index for index in range(len(x)) if x[index] is not y[index]]
    if len(differing) == 1:
        return b.compare(op, x[differing[0]], y[differing[0]])
    if b.chained(len(differing)) and constant_value(y):
        left, right = [x[index] for index in differing], [y[index] for index in differing]
        return b.make(op, 1, [b.join(left), b.join(right)])
    if constant_value(y) == ops.mask(len(y) * b.word):
        common = b.ones
        for word in x:
            common = b.binary(AND, word, common)
        return b.compare(op, common, b.ones)
    difference = b.zero
    for index in differing:
        difference = b.binary(OR, difference, b.binary(XOR, x[index], y[index]))
    return b.compare(op, difference, b.zero)


def funnel(b: WordBuilder, left: bool, high: Node, low: Node, count: Node) -> Node:
    """One word of a shifted pair, as FSHL or FSHR gives it. `count` is less than the word."""
    word = b.word
    if count is b.zero:
        return high if left else low
    if high is not b.zero and low is not b.zero:
        if b.costs.native(FSHL if left else FSHR, word):
            return b.make(FSHL if left else FSHR, word, [high, low, count])
        if count.op == CONST and b.costs.native(FSHR if left else FSHL, word):
            return b.make(FSHR if left else FSHL, word, [high, low, b.const(word - count.value)])
    forward, backward = (SHL, LSHR) if left else (LSHR, SHL)
    kept, entering = (high, low) if left else (low, high)
    if count.op == CONST:
        entering = b.immediate(backward, entering, word - count.value)
    else:
        rest = b.immediate(XOR, count, word - 1)
        entering = b.binary(backward, b.immediate(backward, entering, 1), rest)
    return b.binary(OR, b.binary(forward, kept, count), entering)


def _shift_by_chains(b: WordBuilder, op: int, x: list[Node], places: int) -> list[Node]:
    """One place at a time, or else by a whole word and then back."""
    used, back = significant_words(b, x), b.word - places
    if op != SHL and used < len(x):
        return _shift_bits(b, LSHR, x[:used], b.const(places)) + x[used:]
    if op == SHL and (x[0] is b.zero or used + 1 < len(x)):
        start, end = int(x[0] is b.zero), min(used + 1, len(x))
        return x[:start] + _shift_bits(b, op, x[start:end], b.const(places)) + x[end:]
    if (back + 1) * (len(x) + 1) < places * len(x) and b.chained(len(x) + 1):
        if op == SHL:
            return _whole_shift(b, LSHR, [b.zero] + x, back)[:-1]
        return _whole_shift(b, SHL, x + [filler(b, op, x)], back)[1:]
    return _whole_shift(b, op, x, places)


def _whole_shift(b: WordBuilder, op: int, x: list[Node], places: int) -> list[Node]:
    whole = b.join(x)
    return b.split(b.make(op, whole.width, [whole, b.function.const(places, whole.width)]))


def _shift_bits(b: WordBuilder, op: int, x: list[Node], count: Node) -> list[Node]:
    """By less than a word."""
    if count.op == CONST and count.value and b.chained(len(x)):
        return _shift_by_chains(b, op, x, count.value)
    between = [funnel(b, op == SHL, x[i + 1], x[i], count) for i in range(len(x) - 1)]
    if op == SHL:
        return [b.binary(op, x[0], count)] + between
    return between + [b.binary(op, x[-1], count)]


def filler(b: WordBuilder, op: int, x: list[Node]) -> Node:
    """What a shift brings in."""
    return b.sign_of(x[-1]) if op == ASHR else b.zero


def shift_by(b: WordBuilder, op: int, x: list[Node], count: int) -> list[Node]:
    moved = count // b.word
    if moved >= len(x):
        return [filler(b, op, x)] * len(x)
    bits = b.const(count % b.word)
    if op == SHL:
        if count == 1 and len(x) > 1 and not (b.costs.native(SHL, b.word) or b.chained(len(x))):
            return add(b, x, x)
        return [b.zero] * moved + _shift_bits(b, op, x[: len(x) - moved], bits)
    shifted = _shift_bits(b, op, x[moved:], bits)
    return shifted + [filler(b, op, x)] * moved if moved else shifted


def shift(b: WordBuilder, op: int, x: list[Node], count: Node) -> list[Node]:
    """By a count less than the width: first the odd bits, then words by powers of two."""
    if len(x) == 1:
        return [b.binary(op, x[0], count)]
    fill = filler(b, op, x)
    x = _shift_bits(b, op, x, b.immediate(AND, count, b.word - 1))
    step = 1
    while step < len(x):
        moved = [fill] * step + x[:-step] if op == SHL else x[step:] + [fill] * step
        x = choose(b, b.is_set(b.immediate(AND, count, step * b.word)), moved, x)
        step *= 2
    return x


def count_zeros(b: WordBuilder, op: int, x: list[Node]) -> Node:
    """CLZ or CTZ, as one word."""
    ordered = x if op == ops.CLZ else x[::-1]
    total = b.immediate(ADD, b.unary(op, ordered[0]), (len(x) - 1) * b.word)
    for index in range(1, len(x)):
        here = b.immediate(ADD, b.unary(op, ordered[index]), (len(x) - 1 - index) * b.word)
        total = b.select(b.is_set(ordered[index]), here, total)
    return total
