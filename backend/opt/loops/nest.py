"""A function's natural loops, with a place for code before each and at its exits.

Blocks are added for that purpose, and `tidy` takes away those that received nothing.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.ir.walk import Walk

_MOST_LEVELS: Final = 4  # loops around more levels than this run too rarely to matter


class Loop:
    def __init__(self, header: Block, preheader: Block) -> None:
        self.header = header
        self.preheader = preheader
        self.blocks: list[Block] = []  # with those of inner loops, in reverse postorder
        self.inner: list[Loop] = []
        self.levels = 1
        self.tail = header  # the last of its own blocks that every full iteration passes
        self.exits: list[Block] = []  # the blocks that can leave it
        self.has_calls = False
        self.may_stop = False  # a call, assembly or a device may end the program within it
        self.moves_stack = False
        self.spare = 0  # registers that it leaves free, once it is optimised


class _LoopWalk(Walk):
    """Keeps within one loop, and takes each node's last operand first."""

    def __init__(self, function: Function, owners: list[int]) -> None:
        super().__init__(function)
        self.owners = owners  # by block: the header of the last loop entered that holds it
        self.header = -1

    def next_operand(self, node: Node, position: int) -> Node | None:
        arg = node.args[-1 - position]
        block = arg.block
        return arg if block is not None and self.owners[block.index] == self.header else None


class Nest:
    """`loops` has inner ones first. Most questions are about the one that was last entered."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.forest = cfg.analyse(function)
        self.loops: list[Loop] = []
        self._empty: dict[Block, bool] = {}  # of the added blocks
        self.loop = Loop(function.blocks[0], function.blocks[0])
        headers = [block for block in function.blocks if block.loop_header is block]
        if headers:
            self._split_exits()
            for header in headers:
                self._add_preheader(header)
            if self._empty:
                self.forest = cfg.analyse(function)
            self._find_loops()
        self._owners = [-1] * len(function.blocks)
        self._walk = _LoopWalk(function, self._owners)

    def dominates(self, a: Block, b: Block) -> bool:
        return self.forest.dominators.dominates(a.index, b.index)

    def _split_exits(self) -> None:
        for block in list(self.function.blocks):
            for succ in list(block.succs):
                if block.loop_depth > succ.loop_depth and succ.phis and _may_split(block):
                    self._empty[cfg.split_edge(self.function, block, succ)] = True

    def _add_preheader(self, header: Block) -> None:
        function = self.function
        entries = [pred for pred in header.preds if not self._is_latch(pred, header)]
        if len(entries) == 1:
            if len(entries[0].succs) > 1 and _may_split(entries[0]):
                self._empty[cfg.split_edge(function, entries[0], header)] = True
            return
        if not all(_may_split(entry) for entry in entries):
            return
        merged = Block("")
        order = entries[0].effects[-1].order
        merged.effects.append(function.new(ir.JUMP, 0, [], merged, order))
        positions = [header.preds.index(entry) for entry in entries]
        incoming: list[Node] = []
        for phi in header.phis:
            args = [phi.args[position] for position in positions]
            if args.count(args[0]) < len(args):
                merged.phis.append(function.new(ir.PHI, phi.width, args, merged, order))
                incoming.append(merged.phis[-1])
            else:
                incoming.append(args[0])
        cfg.link(merged, header)
        for index, phi in enumerate(header.phis):
            ir.add_operand(phi, incoming[index])
        for entry in entries:
            cfg.forget_edge(entry, header)
            entry.succs[entry.succs.index(header)] = merged
            merged.preds.append(entry)
        function.blocks.append(merged)
        self._empty[merged] = False

    def _is_latch(self, pred: Block, header: Block) -> bool:
        source = pred.preds[0] if pred in self._empty else pred
        return self.dominates(header, source)

    def _find_loops(self) -> None:
        blocks, outer = self.function.blocks, self.forest.outer
        loops: dict[int, Loop] = {}
        for header in reversed(blocks):
            if header.loop_header is header:
                assert header.idom is not None
                loops[header.index] = Loop(header, header.idom)
        for index, loop in loops.items():
            if outer[index] >= 0:
                around = loops[outer[index]]
                around.inner.append(loop)
                around.levels = max(around.levels, loop.levels + 1)
        for block in blocks:
            index = self.forest.header[block.index]
            while index >= 0 and loops[index].levels <= _MOST_LEVELS:
                loops[index].blocks.append(block)
                index = outer[index]
        for loop in loops.values():
            header = loop.header
            entries = [pred for pred in header.preds if not self.dominates(header, pred)]
            if loop.blocks and entries == [loop.preheader]:
                self.loops.append(loop)

    def enter(self, loop: Loop) -> None:
        self.loop = loop
        self._walk.header = loop.header.index
        for block in loop.blocks:
            self._owners[block.index] = loop.header.index
        for block in loop.blocks:
            if not all(self.holds(succ) for succ in block.succs):
                loop.exits.append(block)
            for node in block.effects:
                if node.op in (ir.CALL, ir.ASM, ir.INTRINSIC) or node.flags & ir.VOLATILE:
                    loop.may_stop = True
                if node.op == ir.CALL:
                    loop.has_calls = True
                elif node.op == ir.SET_STACK:
                    loop.moves_stack = True
        latches = [pred for pred in loop.header.preds if pred is not loop.preheader]
        tail = latches[0]
        for latch in latches:
            tail = self.common_dominator(tail, latch)
        loop.tail = self.own_block(tail)

    def holds(self, block: Block | None) -> bool:
        return block is not None and self._owners[block.index] == self.loop.header.index

    def is_always_run(self, block: Block) -> bool:
        """Whether every iteration that goes round again runs a block of the loop's own."""
        return block.loop_header is self.loop.header and self.dominates(block, self.loop.tail)

    def common_dominator(self, a: Block, b: Block) -> Block:
        while not self.dominates(a, b):
            assert a.idom is not None
            a = a.idom
        return a

    def own_block(self, block: Block) -> Block:
        """The nearest block, at or above one in the loop, that is in no inner loop."""
        while block.loop_header is not self.loop.header:
            assert block.loop_header is not None and block.loop_header.idom is not None
            block = block.loop_header.idom
        return block

    def way_out(self, block: Block) -> Block:
        """The first block outside the loop among the dominators of a block after it."""
        while block.idom is not None and not self.holds(block.idom):
            block = block.idom
        return block

    def nodes(self) -> list[Node]:
        """The loop's phis and effects and the nodes in it that they need, operands first."""
        walk = self._walk
        walk.seen += [False] * (self.function.node_count - len(walk.seen))
        nodes: list[Node] = []
        walk.order = nodes
        roots: list[Node] = []
        for block in self.loop.blocks:
            nodes.extend([phi for phi in block.phis if phi.op != ir.DEAD])
            roots.extend([node for node in block.effects if node.op != ir.DEAD])
        for phi in nodes:
            walk.seen[phi.number] = True
            roots.extend(phi.args)
        for root in roots:
            if self.holds(root.block):
                walk.add(root)
        for node in nodes:  # so that a loop costs its own size, not the function's
            walk.seen[node.number] = False
        return nodes

    def fill(self, block: Block) -> None:
        """Note that a block has been given code."""
        if block in self._empty:
            self._empty[block] = False

    def tidy(self) -> None:
        for block, empty in self._empty.items():
            if empty and block.succs[0] not in block.preds[0].succs:
                pred, succ = block.preds[0], block.succs[0]
                pred.succs[pred.succs.index(block)] = succ
                succ.preds[succ.preds.index(block)] = pred
                block.preds, block.succs = [], []
        cfg.analyse(self.function)


def _may_split(block: Block) -> bool:
    return block.effects[-1].op == ir.BRANCH or block.effects[-1].op == ir.JUMP
