"""Edit the IR's flow graph, and keep its order, dominators and loops."""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Function
from backend.ir.graph import LoopForest, reverse_postorder


def analyse(function: Function) -> LoopForest:
    """Drop unreachable blocks and DEAD nodes, sort the blocks, and fill in their structure."""
    blocks = function.blocks
    for index, block in enumerate(blocks):
        block.index = index
    order = reverse_postorder([[succ.index for succ in block.succs] for block in blocks])
    for block in blocks:
        block.index = -1
    function.blocks = kept = [blocks[index] for index in order]
    for index, block in enumerate(kept):
        block.index = index
    if len(kept) < len(blocks):
        _drop([block for block in blocks if block.index < 0])
    forest = LoopForest([[pred.index for pred in block.preds] for block in kept])
    for index, block in enumerate(kept):
        block.phis = [phi for phi in block.phis if phi.op != ir.DEAD]
        block.effects = [node for node in block.effects if node.op != ir.DEAD]
        block.idom = kept[forest.dominators.idom[index]] if index else None
        block.dom_depth = forest.dominators.depth[index]
        block.loop_header = kept[forest.header[index]] if forest.header[index] >= 0 else None
        block.loop_depth = forest.depth[index]
    return forest


def _drop(blocks: list[Block]) -> None:
    for block in blocks:
        for succ in block.succs:
            forget_edge(block, succ)
    for block in blocks:
        for node in block.effects[::-1] + block.phis:
            if node.op != ir.DEAD:
                ir.remove(node)


def phi_positions(function: Function) -> dict[tuple[int, int], int]:
    """By the indices of an edge's blocks, where it leads to phis: which operand it gives them."""
    positions: dict[tuple[int, int], int] = {}
    for block in function.blocks:
        for position in range(len(block.preds) if block.phis else 0):
            positions.setdefault((block.preds[position].index, block.index), position)
    return positions


def link(pred: Block, succ: Block) -> None:
    pred.succs.append(succ)
    succ.preds.append(pred)


def swap_successors(block: Block) -> None:
    """For a branch whose condition is inverted."""
    block.succs.reverse()
    if block.weights is not None:
        block.weights = block.weights[::-1]  # another block may share the list


def forget_edge(pred: Block, succ: Block) -> None:
    """Take an edge out of `succ`'s predecessors and phis. The caller mends `pred`."""
    position = succ.preds.index(pred)
    del succ.preds[position]
    for phi in succ.phis:
        if phi.op != ir.DEAD:
            arg = phi.args.pop(position)
            if arg.block is not None:
                arg.users.remove(phi)
                ir.discard(arg)


def split_edge(function: Function, pred: Block, succ: Block) -> Block:
    """Put a new block on an edge. `analyse` must run before its structure is read."""
    middle = Block("")
    middle.effects.append(function.new(ir.JUMP, 0, [], middle, pred.effects[-1].order))
    pred.succs[pred.succs.index(succ)] = middle
    succ.preds[succ.preds.index(pred)] = middle
    middle.preds.append(pred)
    middle.succs.append(succ)
    function.blocks.append(middle)
    return middle
