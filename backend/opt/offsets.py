"""Reach fields that lie beyond an access's offset from a base that their neighbours share.

`x + C` becomes `(x + high) + low`, where `low` fits the access and `high` is a round number, which
is cheap to make. Requires lowered IR, and must follow the combiner, which would undo this.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, addresses, cfg, is_access
from backend.ir.graph import DominatorTree
from backend.target.context import Context
from backend.target.costs import Costs
from backend.target.pattern import IMMEDIATE
from isa.expr import ops
from isa.expr.ops import ADD

_IRREGULAR: Final = 0x1234  # as the top 16 bits of a word, no short immediate holds it
_SEARCHED_BASES: Final = 32


def share_far_bases(function: Function, context: Context) -> None:
    costs = context.costs
    far = any(_is_far(node, costs) for block in function.blocks for node in block.effects)
    if far and not _has_long_offsets(context):
        bases = _Bases(function, costs, cfg.analyse(function).dominators)
        for block in function.blocks:
            for node in block.effects:
                if _is_far(node, costs):
                    bases.rebase(node)
                    context.count("offsets.rebased")


def _has_long_offsets(context: Context) -> bool:
    """Whether a longer encoding lets a load add any constant."""
    distant = _IRREGULAR << (context.target.data_model.pointer_bits - 16)
    for pattern in context.instr_info.target_info.patterns[ops.LOAD]:
        for leaf in pattern.leaves if pattern.tree.args[0].op == ADD else []:
            if leaf.kind == IMMEDIATE and leaf.solve(distant) is not None:
                return True
    return False


def _is_far(access: Node, costs: Costs) -> bool:
    if not is_access(access):
        return False
    address = access.args[0]
    base, offset = addresses.split_sum(address)
    if base.block is None or costs.offset_fits(access.bits, offset):
        return False
    low, high = costs.offset_range(access.bits)
    # An address that is needed for its own sake is no better split.
    return low < high and all(addresses.is_only_address(user, address) for user in address.users)


class _Bases:
    def __init__(self, function: Function, costs: Costs, dominators: DominatorTree) -> None:
        self.function = function
        self.costs = costs
        self.dominators = dominators
        self.made: dict[Node, list[Node]] = {}  # by x: each `x + high`
        self.indexed: dict[Node, tuple[Node, int]] = {}  # by address: its base, and that one's high

    def rebase(self, access: Node) -> None:
        function, address = self.function, access.args[0]
        x, offset = addresses.split_sum(address)
        base, high = self.indexed.get(address, (x, 0))
        if not self.costs.offset_fits(access.bits, offset - high):
            index: Node | None = None
            if x.op == ADD and len(x.users) == 1 and all(a.block is not None for a in x.args):
                # An element of a far array: the earlier operand is the likelier to be shared.
                x, index = x.args if x.args[0].order <= x.args[1].order else x.args[::-1]
            base = self._near(x, offset, access.bits, address)
            high = addresses.split_sum(base)[1]
            if index is not None:
                base = function.new(ADD, base.width, [base, index], address.block, address.order)
            self.indexed[address] = (base, high)
        low = function.const(offset - high, base.width)
        if low.value:
            base = function.new(ADD, base.width, [base, low], access.block, access.order)
        ir.set_operand(access, 0, base)
        ir.discard(address)

    def _near(self, x: Node, offset: int, bits: int, address: Node) -> Node:
        """A node `x + high` that is available where `address` is, with the offset in its reach."""
        block = address.block
        assert block is not None
        made = self.made.setdefault(x, [])
        for base in made[:-_SEARCHED_BASES:-1]:
            assert base.block is not None
            if self.costs.offset_fits(bits, offset - addresses.split_sum(base)[1]):
                if self.dominators.dominates(base.block.index, block.index):
                    return base
        least, most = self.costs.offset_range(bits)
        grain = 1 << ((most - least + 1).bit_length() - 1)
        first = min(max(least, -grain // 2), most + 1 - grain)
        high = self.function.const((offset - first) // grain * grain, x.width)
        made.append(self.function.new(ADD, x.width, [x, high], block, address.order))
        return made[-1]
