"""Make one access of neighbouring narrow ones: bytes that are put together, or taken apart.

Runs on the IR as read. The wide access must be one that the target can do at its alignment, and
bytes in the other order need a native byte swap. Nothing moves past a store or a call.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, addresses
from backend.ir.memory_order import READ, may_pass, of_node
from backend.target.context import Context
from isa.expr import ops
from isa.expr.ops import CONST, LOAD, LSHR, OR, SHL, TRUNC, ZEXT

_MOST_LEAVES: Final = 16
_LONGEST_RUN: Final = 64  # stores


class _Piece:
    """An access at `offset` from a base, of the bits of some wider value from `shift` up."""

    def __init__(self, access: Node, whole: Node, shift: int, place: int) -> None:
        self.access = access
        self.whole = whole  # a load's leaf of the OR tree; the value that a store takes apart
        self.shift = shift
        self.place = place  # among the block's effects
        self.bits = access.bits
        self.base, self.offset = addresses.base_and_offset(access.args[0])

    def shares_base(self, other: _Piece) -> bool:
        """A bare number may be a device's address, so its accesses keep their size."""
        if self.access.space != other.access.space:
            return False
        return self.base.op != CONST and addresses.same_base(self.base, other.base)


def _is_narrow(access: Node, bits: int, word: int) -> bool:
    plain = not access.flags & ir.VOLATILE and access.bits == bits
    return plain and bits < word and bits in (8, 16, 32)


def merge_accesses(function: Function, context: Context) -> None:
    for block in function.blocks:
        merger = _Merger(function, context, block)
        merger.loads()
        merger.stores()


class _Merger:
    def __init__(self, function: Function, context: Context, block: Block) -> None:
        self.function = function
        self.context = context
        self.block = block
        self.word = context.costs.word
        self.places: dict[int, int] = {}  # by narrow load
        self.writes: list[int] = []  # by place: how many effects before it may write

    def _make(self, op: int, width: int, args: list[Node], near: Node) -> Node:
        return self.function.make(op, width, args, near.block, near.order)

    def _run(self, pieces: list[_Piece], first: int, sizes: set[int]) -> list[_Piece]:
        """The most pieces from one on that are adjacent, and that one access could cover."""
        start, end = pieces[first], first + 1
        while end < len(pieces) and (end - first) * start.bits < self.word:
            piece = pieces[end]
            if piece.bits != start.bits or not piece.shares_base(start):
                break
            if 8 * (piece.offset - start.offset) != (end - first) * start.bits:
                break
            end += 1
        while end - first > 1:
            bits = (end - first) * start.bits
            if bits in sizes and (self.context.target.unaligned or 8 * start.access.align >= bits):
                break
            end -= 1
        return pieces[first:end]

    def _order(self, run: list[_Piece]) -> int:
        """1 if the shifts follow the target's order of bytes, -1 if a swap mends them, else 0."""
        bits, step = run[0].bits, run[1].shift - run[0].shift
        for position in range(1, len(run)):
            if abs(step) != bits or run[position].shift != run[0].shift + position * step:
                return 0
        if (step < 0) == self.context.target.big_endian:
            return 1
        swaps = bits == 8 and len(run) > 2 and self.context.costs.native(ops.BSWAP, self.word)
        return -1 if swaps else 0

    def loads(self) -> None:
        roots: dict[int, Node] = {}
        count = 0
        for place, node in enumerate(self.block.effects):
            self.writes.append(count)
            if node.op == LOAD and _is_narrow(node, node.width, self.word):
                self.places[node.number] = place
                if len(node.users) == 1 and node.users[0].op == ZEXT:
                    root = _root_above(node.users[0])
                    if root.op == OR:
                        roots[root.number] = root
            elif not may_pass(READ, of_node(node)):
                count += 1
        for root in roots.values():
            if root.op == OR:
                self._merge_tree(root)

    def _merge_tree(self, root: Node) -> None:
        pieces: list[_Piece] = []
        others: list[Node] = []
        pending = root.args[:]
        while pending:
            leaf = pending.pop()
            if leaf.op == OR and len(leaf.users) == 1 and len(pending) < _MOST_LEAVES:
                pending += leaf.args
            else:
                piece = self._loaded(leaf)
                if piece is None:
                    others.append(leaf)
                else:
                    pieces.append(piece)
            if len(pieces) + len(others) > _MOST_LEAVES:
                return
        pieces.sort(key=lambda piece: piece.offset)
        first, changed = 0, False
        while first < len(pieces):
            run = self._run(pieces, first, self.context.costs.loads)
            wide = self._load(run, root) if len(run) > 1 else None
            others.append(wide or run[0].whole)
            first += 1 if wide is None else len(run)
            changed = changed or wide is not None
        if changed:
            value = others.pop()
            for other in others:
                value = self.function.new(OR, root.width, [value, other], root.block, root.order)
            ir.replace_uses(root, value)
            ir.remove(root)

    def _loaded(self, leaf: Node) -> _Piece | None:
        node, shift = leaf, 0
        if node.op == SHL and node.args[1].op == CONST and len(node.users) == 1:
            node, shift = node.args[0], node.args[1].value
        if node.op != ZEXT or len(node.users) != 1 or len(node.args[0].users) != 1:
            return None
        load = node.args[0]
        if load.number not in self.places or shift + load.width > leaf.width:
            return None
        return _Piece(load, leaf, shift, self.places[load.number])

    def _load(self, run: list[_Piece], root: Node) -> Node | None:
        """It takes the place of the piece with the lowest address."""
        order, start, bits = self._order(run), run[0], len(run) * run[0].bits
        if not order or any(self.writes[p.place] != self.writes[start.place] for p in run):
            return None
        old, effects = start.access, self.block.effects
        value = self.function.new(LOAD, bits, old.args[:], self.block, old.order)
        value.bits, value.align, value.space = bits, old.align, old.space
        effects[start.place] = value
        self.context.count("merge.loads")
        if order < 0:
            value = self._make(ops.BSWAP, bits, [value], root)
        if bits < root.width:
            value = self._make(ZEXT, root.width, [value], root)
        shift = self.function.const(min(start.shift, run[-1].shift), root.width)
        return self._make(SHL, root.width, [value, shift], root) if shift.value else value

    def stores(self) -> None:
        pieces: list[_Piece] = []
        for place, node in enumerate(self.block.effects):
            if node.op == ir.DEAD:
                continue
            piece: _Piece | None = None
            if node.op == ir.STORE and _is_narrow(node, node.args[1].width, self.word):
                piece = _stored(node, place)
            if piece is None or not _may_join(piece, pieces):
                if len(pieces) > 1:
                    self._merge_stores(pieces)
                pieces = []
            if piece is not None:
                pieces.append(piece)

    def _merge_stores(self, pieces: list[_Piece]) -> None:
        """They do not overlap, so their order does not matter."""
        pieces.sort(key=lambda piece: piece.offset)
        first = 0
        while first < len(pieces):
            run = self._run(pieces, first, self.context.costs.stores)
            merged = len(run) > 1 and self._store(run)
            first += len(run) if merged else 1

    def _store(self, run: list[_Piece]) -> bool:
        """It takes the place of the last piece."""
        start, bits = run[0], len(run) * run[0].bits
        place = max([piece.place for piece in run])
        last, whole = self.block.effects[place], start.whole
        if all(piece.access.args[1].op == CONST for piece in run):
            number = 0
            for piece in run if self.context.target.big_endian else run[::-1]:
                number = number << start.bits | piece.whole.value
            value = self.function.const(number, bits)
        else:
            order, shift = self._order(run), min(start.shift, run[-1].shift)
            if not order or shift + bits > whole.width or any(p.whole is not whole for p in run):
                return False
            count = self.function.const(shift, whole.width)
            value = self._make(LSHR, whole.width, [whole, count], last) if shift else whole
            if bits < whole.width:
                value = self._make(TRUNC, bits, [value], last)
            if order < 0:
                value = self._make(ops.BSWAP, bits, [value], last)
        store = self.function.new(
            ir.STORE, 0, [start.access.args[0], value], self.block, last.order
        )
        store.bits, store.align, store.space = bits, start.access.align, start.access.space
        self.block.effects[place] = store
        for piece in run:
            ir.remove(piece.access)
        self.context.count("merge.stores")
        return True


def _root_above(node: Node) -> Node:
    if len(node.users) == 1 and node.users[0].op == SHL:
        node = node.users[0]
    for _ in range(_MOST_LEAVES):
        if len(node.users) != 1 or node.users[0].op != OR:
            break
        node = node.users[0]
    return node


def _stored(store: Node, place: int) -> _Piece:
    whole, shift = store.args[1], 0
    if whole.op == TRUNC:
        whole = whole.args[0]
        if (whole.op == LSHR or whole.op == ops.ASHR) and whole.args[1].op == CONST:
            whole, shift = whole.args[0], whole.args[1].value
    return _Piece(store, whole, shift, place)


def _may_join(piece: _Piece, pieces: list[_Piece]) -> bool:
    for other in pieces:
        apart = addresses.are_apart_at(piece.access, other.access, other.offset - piece.offset)
        if not apart or not piece.shares_base(other):
            return False
    return len(pieces) < _LONGEST_RUN
