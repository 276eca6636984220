"""Which bits of each value are the same on every run, and how many of its top bits are equal.

Facts are found on demand and kept, so they stay true only while nodes keep their values. A cycle of
phis starts from what enters it and is weakened until it holds, so that a loop keeps its pointer's
alignment and its checksum's high zeros. Flags from the source are never relied on.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import AMOUNT, PHI, SLOAD, Function, Node
from isa.expr import ops
from isa.expr.ops import (
    ADD,
    AND,
    ASHR,
    CONCAT,
    CONST,
    EQ,
    LOAD,
    LSHR,
    MUL,
    OR,
    SELECT,
    SEXT,
    SHL,
    SLE,
    SUB,
    TRUNC,
    ULE,
    XOR,
    ZEXT,
    mask,
)

_EXACT_ROUNDS: Final = 2  # after these, a phi that still changes is weakened a field at a time
_MOST_ROUNDS: Final = 16


def _at_most(limit: int, width: int) -> tuple[int, int]:
    return mask(width) & ~mask(limit.bit_length()), 0


def _trailing(bits: int) -> int:
    """How many of the lowest bits are set."""
    return (~bits & (bits + 1)).bit_length() - 1


def transfer(
    op: int, width: int, source: int, za: int, oa: int, zb: int, ob: int
) -> tuple[int, int]:
    """The zeros and ones of an operation, from those of its one or two operands.

    `source` is the width of the last operand.
    """
    if op == AND:
        return za | zb, oa & ob
    if op == OR:
        return za & zb, oa | ob
    if op == XOR:
        return za & zb | oa & ob, za & ob | oa & zb
    full = mask(width)
    if op == ADD or op == SUB:
        carry = 0
        if op == SUB:
            zb, ob, carry = ob, zb, 1
        if not (za | oa) or not (zb | ob):
            return 0, 0
        most, least = (full ^ za) + (full ^ zb) + carry, oa + ob + carry
        known = (za | oa) & (zb | ob) & (~(most ^ za ^ zb) | (least ^ oa ^ ob))
        return ~least & known, least & known
    if ops.is_shift(op):
        return _shift(op, width, za, oa, zb, ob)
    if ops.is_integer_compare(op):
        return _compare(op, source, za, oa, zb, ob)
    if op == ZEXT:
        return za | full ^ mask(source), oa
    if op == TRUNC:
        return za & full, oa & full
    if op == SEXT:
        return ops.signed(za, source) & full, ops.signed(oa, source) & full
    if op == CONCAT:
        return za << source | zb, oa << source | ob
    if op == MUL:
        low = mask(min(_trailing(za) + _trailing(zb), width))
        return low | (_at_most((full ^ za) * (full ^ zb), width)[0] if za and zb else 0), 0
    return _transfer_rare(op, width, za, oa, zb, ob)


def transfer_signs(op: int, width: int, source: int, a: int, b: int, zb: int, ob: int) -> int:
    """How many top bits of an operation are equal, from the same of its operands, `a` and `b`.

    `zb` and `ob` are the last operand's known bits. A result below 2 says nothing.
    """
    if ops.is_bitwise(op) or ops.is_min_max(op):
        return min(a, b)
    if op == ADD or op == SUB:
        return min(a, b) - 1
    if op == ASHR:
        return min(a + ob, width)
    if op == SHL:
        return a - ob if zb | ob == mask(width) else 1
    if op == SEXT or op == TRUNC:
        return a + width - source
    if op == MUL:
        return a + b - width - 1
    if op == ops.SREM:
        return max(a, b) if ob else a
    if op == ops.SDIV and ob:
        return a if zb else a - 1  # only a divisor of -1 makes a number larger
    return 1


def _shift(op: int, width: int, za: int, oa: int, zb: int, ob: int) -> tuple[int, int]:
    full, least = mask(width), min(ob, width)
    if zb | ob == full:
        if op == SHL:
            stay = full >> least
            return (za & stay) << least | mask(least), (oa & stay) << least
        if op == LSHR:
            return za >> least | full ^ full >> least, oa >> least
        return ops.signed(za, width) >> least & full, ops.signed(oa, width) >> least & full
    if op == SHL:
        high = full & ~mask(min((full ^ za).bit_length() + (full ^ zb), width))
        return mask(min(_trailing(za) + least, width)) | high, 0
    if op == LSHR or za >> (width - 1):
        return _at_most((full ^ za) >> least, width)
    return 0, 0


def _compare(op: int, width: int, za: int, oa: int, zb: int, ob: int) -> tuple[int, int]:
    full = mask(width)
    if ops.is_equality(op):
        if za & ob or oa & zb:
            return (1, 0) if op == EQ else (0, 1)
        if (za | oa) & (zb | ob) == full:
            return (0, 1) if op == EQ else (1, 0)
        return 0, 0
    if ops.is_signed_compare(op):  # with their signs inverted, they compare as unsigned
        sign = full ^ full >> 1
        flip_a, flip_b = (za | oa) & sign, (zb | ob) & sign
        za, oa, zb, ob = za ^ flip_a, oa ^ flip_a, zb ^ flip_b, ob ^ flip_b
    slack = 1 if op == ULE or op == SLE else 0
    if full ^ za < ob + slack:
        return 0, 1
    return (1, 0) if oa >= (full ^ zb) + slack else (0, 0)


def _transfer_rare(op: int, width: int, za: int, oa: int, zb: int, ob: int) -> tuple[int, int]:
    full = mask(width)
    if (za & zb) >> (width - 1):
        op = ops.unsigned(op)
    if op == ops.UDIV and ob:
        return _at_most((full ^ za) // ob, width)
    if op == ops.UREM:
        return _at_most(min(full ^ za, (full ^ zb) - 1) if ob else full ^ za, width)
    if op == ops.MULHU:
        return _at_most((full ^ za) * (full ^ zb) >> width, width)
    if op == ops.UMIN:
        return za & zb | _at_most(min(full ^ za, full ^ zb), width)[0], oa & ob
    if ops.is_min_max(op):
        sign = (za | zb) & (full ^ full >> 1) if op == ops.SMAX else 0
        return za & zb | sign, oa & ob
    if op == ops.CLZ or op == ops.CTZ:  # the count stops at the first bit that is surely set
        return _at_most(ops.apply(op, width, [oa], width), width)
    if op == ops.POPCOUNT:
        return _at_most(width, width)
    if op == ops.BSWAP or op == ops.BITREV:
        return ops.apply(op, width, [za], width), ops.apply(op, width, [oa], width)
    if (op == ops.ROTL or op == ops.ROTR) and zb | ob == full and za | oa:
        return ops.apply(op, width, [za, ob], width), ops.apply(op, width, [oa, ob], width)
    return 0, 0


def _reads_operands(op: int) -> bool:
    return ops.is_integer(op) or op == PHI or op == AMOUNT


class KnownBits:
    def __init__(self, function: Function) -> None:
        self.function = function
        self._zeros: list[int] = []
        self._ones: list[int] = []
        self._signs: list[int] = []  # 0: not found yet
        self._entered: list[int] = []  # while it is being found: 1 + its place on the path
        self._grow()

    def zeros(self, node: Node) -> int:
        self._need(node)
        return self._zeros[node.number]

    def ones(self, node: Node) -> int:
        self._need(node)
        return self._ones[node.number]

    def sign_bits(self, node: Node) -> int:
        """How many top bits equal the sign, itself included."""
        self._need(node)
        return self._signs[node.number]

    def refresh(self, node: Node) -> bool:
        """Look again at a node whose operands were replaced by equals. True if more is known."""
        number = node.number
        if number >= len(self._signs) or not self._signs[number]:
            self._need(node)
            return False
        if not _reads_operands(node.op):
            return False
        for arg in node.args:
            self._need(arg)
        zeros, ones, signs = self._zeros[number], self._ones[number], self._signs[number]
        self._evaluate(node)
        if not (zeros | self._zeros[number]) & (ones | self._ones[number]):
            self._zeros[number] |= zeros
            self._ones[number] |= ones
        self._signs[number] = max(signs, self._signs[number])
        same = zeros == self._zeros[number] and ones == self._ones[number]
        return not same or signs != self._signs[number]

    def forget(self, node: Node) -> None:
        """For a node whose value changed."""
        if node.number < len(self._signs):
            self._signs[node.number] = 0

    def _grow(self) -> None:
        more = [0] * (self.function.node_count + 32 - len(self._signs))
        self._zeros.extend(more)
        self._ones.extend(more)
        self._signs.extend(more)
        self._entered.extend(more)

    def _need(self, node: Node) -> None:
        signs = self._signs
        if node.number < len(signs) and signs[node.number]:
            return
        if len(signs) < self.function.node_count:
            self._grow()
        if _reads_operands(node.op):
            for arg in node.args:
                if not signs[arg.number]:
                    if _reads_operands(arg.op):
                        self._search(node)
                        return
                    self._evaluate(arg)
        self._evaluate(node)

    def _search(self, root: Node) -> None:
        """Evaluate all that a node depends on, one strongly connected component at a time."""
        signs, entered = self._signs, self._entered
        stack, positions, path, starts = [root], [0], [root], [1]
        finished: list[Node] = []
        entered[root.number] = 1
        while stack:
            node, position = stack[-1], positions[-1]
            if position < len(node.args):
                positions[-1] = position + 1
                arg = node.args[position]
                if entered[arg.number]:
                    while starts[-1] > entered[arg.number]:
                        starts.pop()
                elif signs[arg.number]:
                    pass
                elif _reads_operands(arg.op):
                    stack.append(arg)
                    positions.append(0)
                    path.append(arg)
                    starts.append(len(path))
                    entered[arg.number] = len(path)
                else:
                    self._evaluate(arg)
                continue
            stack.pop()
            positions.pop()
            finished.append(node)
            if starts[-1] == entered[node.number]:
                size = len(path) + 1 - starts.pop()
                if size == 1:
                    self._evaluate(node)
                else:
                    self._settle(finished[-size:])
                for _ in range(size):
                    entered[path.pop().number] = 0
                    finished.pop()

    def _settle(self, cycle: list[Node]) -> None:
        zeros, ones, signs = self._zeros, self._ones, self._signs
        for attempt in range(_MOST_ROUNDS):
            changed = False
            for node in cycle:
                number = node.number
                old_zeros, old_ones, old_signs = zeros[number], ones[number], signs[number]
                ready = 0
                for arg in node.args:
                    ready += 1 if signs[arg.number] else 0
                if ready < (1 if node.op == PHI else len(node.args)):
                    changed = True
                    continue
                self._evaluate(node)
                if node.op == PHI and old_signs:
                    zeros[number] &= old_zeros
                    ones[number] &= old_ones
                    signs[number] = min(signs[number], old_signs)
                if (old_zeros, old_ones, old_signs) != (zeros[number], ones[number], signs[number]):
                    changed = True
                    if node.op == PHI and old_signs and attempt >= _EXACT_ROUNDS:
                        self._weaken(node, old_zeros | old_ones)
            if not changed:
                return
        for node in cycle:
            zeros[node.number], ones[node.number], signs[node.number] = 0, 0, 1

    def _weaken(self, phi: Node, knew: int) -> None:
        """Give up the whole byte, half or word in which a phi is losing bits."""
        number, width = phi.number, phi.width
        known = self._zeros[number] | self._ones[number]
        lost = (knew & ~known).bit_length()
        field = max(lost, width - self._signs[number]) if not lost else lost
        field = min(8 if field <= 8 else 16 if field <= 16 else 2 * field, width)
        keep = mask(_trailing(known)) | ~mask(field)
        self._zeros[number] &= keep
        self._ones[number] &= keep
        self._signs[number] = max(min(self._signs[number], width - field + (not lost)), 1)

    def _evaluate(self, node: Node) -> None:
        op, width, args = node.op, node.width, node.args
        full = mask(width)
        zeros, ones, signs = 0, 0, 1
        if op == CONST:
            zeros, ones = full ^ node.value, node.value
        elif op == PHI or op == SELECT:
            zeros, ones, signs = full, full, width + 1
            for position in range(1 if op == SELECT else 0, len(args)):
                number = args[position].number
                if self._signs[number]:
                    zeros &= self._zeros[number]
                    ones &= self._ones[number]
                    signs = min(signs, self._signs[number])
            if signs > width:
                zeros, ones, signs = 0, 0, 1
        elif op == ops.FSHL or op == ops.FSHR:
            if args[2].op == CONST:
                zeros = self._funnel(node, self._zeros)
                ones = self._funnel(node, self._ones)
        elif ops.is_integer(op):
            a, b = args[0].number, args[-1].number
            za, oa, zb, ob = self._zeros[a], self._ones[a], self._zeros[b], self._ones[b]
            zeros, ones = transfer(op, width, args[-1].width, za, oa, zb, ob)
            if ops.is_integer_compare(op) and not zeros | ones:
                zeros, ones = self._compare_ranges(op, args[0], args[1])
            signs = transfer_signs(
                op, width, args[-1].width, self._signs[a], self._signs[b], zb, ob
            )
        elif op == AMOUNT:
            low = mask((width - 1).bit_length())
            zeros, ones = self._zeros[args[0].number] | full ^ low, self._ones[args[0].number] & low
        elif (op == LOAD or op == ir.ARG) and 0 < node.bits < width:
            zeros = full ^ mask(node.bits)
        elif op == SLOAD and node.bits:
            signs = width - node.bits + 1
        elif op == ir.FRAME:
            low = self._frame_alignment(node) - 1
            zeros, ones = ~node.value & low, node.value & low
        if zeros | ones > full >> 1:
            signs = max(signs, width - (full ^ max(zeros, ones)).bit_length())
        self._zeros[node.number] = zeros
        self._ones[node.number] = ones
        self._signs[node.number] = max(signs, 1)

    def _compare_ranges(self, op: int, a: Node, b: Node) -> tuple[int, int]:
        signed = ops.is_signed_compare(op) or ops.is_equality(op)
        (a_low, a_high), (b_low, b_high) = self._range(a, signed), self._range(b, signed)
        if ops.is_equality(op):
            return (0, 0) if a_low <= b_high and b_low <= a_high else (1, 0) if op == EQ else (0, 1)
        slack = 1 if op == ULE or op == SLE else 0
        return (0, 1) if a_high < b_low + slack else (1, 0) if a_low >= b_high + slack else (0, 0)

    def _range(self, node: Node, signed: bool, depth: int = 2) -> tuple[int, int]:
        """Bounds that known bits miss: those of sign bits, and of a node's own constants."""
        op, width, args = node.op, node.width, node.args
        if op == CONST:
            value = ops.signed(node.value, width) if signed else node.value
            return value, value
        low, high = 0, mask(width)
        if node.number >= len(self._signs):
            return (-(1 << (width - 1)), high >> 1) if signed else (low, high)
        if self._signs[node.number]:
            low, high = self._ones[node.number], high ^ self._zeros[node.number]
        if signed and high >> (width - 1):
            half = 1 << (width - max(self._signs[node.number], 1))
            low, high = -half, half - 1
        if op == SELECT and depth:
            first, second = (
                self._range(args[1], signed, depth - 1),
                self._range(args[2], signed, depth - 1),
            )
            low, high = max(low, min(first[0], second[0])), min(high, max(first[1], second[1]))
        elif op == ADD and args[1].op == CONST and depth:
            least, most = self._range(args[0], signed, depth - 1)
            step, floor = ops.signed(args[1].value, width), -(1 << (width - 1)) if signed else 0
            turns = (least + step - floor) >> width
            if turns == (most + step - floor) >> width:
                step -= turns << width
                low, high = max(low, least + step), min(high, most + step)
        elif args and args[-1].op == CONST:
            bound = self._range(args[-1], signed)[0]
            if op == (ops.SMIN if signed else ops.UMIN):
                high = min(high, bound)
            elif op == (ops.SMAX if signed else ops.UMAX):
                low = max(low, bound)
            elif bound > 0 and (op == ops.UREM or (signed and op == ops.SREM)):
                low, high = max(low, 1 - bound), min(high, bound - 1)
        return low, high

    def _frame_alignment(self, node: Node) -> int:
        slot = self.function.slots[node.index]
        return max(min(slot.align, node.width // 8), 1) if slot.kind == ir.LOCAL else 1

    def _funnel(self, node: Node, bits: list[int]) -> int:
        high, low, count = node.args
        values = [bits[high.number], bits[low.number], count.value]
        return ops.apply(node.op, node.width, values, node.width)
