"""Edit the flow graph of machine IR, and estimate how often each block runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from backend import mir
from backend.ir.graph import LoopForest, reverse_postorder
from backend.mir import MachineBlock, MachineFunction, MachineInstr

_EXIT_WEIGHT: Final = 1 / 12  # of an edge that leaves a loop, beside one that stays
_MOST_TRIPS: Final = 64.0  # for a loop that seems never to be left
_MOST_GUARDS: Final = 15  # early exits before a loop that are allowed for
_MOST_LEVELS: Final = 16  # a loop around more levels than this gets a usual trip count
_COPIED_EDGES_ALWAYS: Final = 70_000  # enough for each handler of a byte code to have its own jump
_COPIED_EDGES_PER_BLOCK: Final = 8  # beyond that, the graph grows only in proportion
# Frequencies stay between these, so that their products and ratios are finite.
_COLDEST: Final = 1e-9
_HOTTEST: Final = 1e15


def analyse(function: MachineFunction) -> LoopForest:
    """Drop unreachable blocks, sort the rest in reverse postorder, and fill in their structure."""
    blocks = function.blocks
    number(function)
    order = reverse_postorder([[succ.index for succ in block.succs] for block in blocks])
    for block in blocks:
        block.index = -1
    function.blocks = kept = [blocks[index] for index in order]
    number(function)
    for block in blocks:
        if block.index < 0:
            for succ in block.succs:
                forget_edge(block, succ)
    forest = LoopForest([[pred.index for pred in block.preds] for block in kept])
    for block in kept:
        block.loop_depth = forest.depth[block.index]
    _estimate(kept, forest)
    return forest


def number(function: MachineFunction) -> None:
    for index, block in enumerate(function.blocks):
        block.index = index


def spare_table_edges(function: MachineFunction) -> int:
    """How many edges may still be added by copying jumps through tables, each of which has all."""
    used = sum(len(block.succs) for block in function.blocks if block.table is not None)
    return _COPIED_EDGES_ALWAYS + _COPIED_EDGES_PER_BLOCK * len(function.blocks) - used


def _leaves_loop(forest: LoopForest, block: int, succ: int) -> bool:
    head, other = forest.header[block], forest.header[succ]
    while other >= 0 and forest.depth[other] > forest.depth[block]:
        other = forest.outer[other]
    return head != other and head >= 0


def _guards(blocks: list[MachineBlock]) -> list[int]:
    """By block: 0 if no loop lies ahead, or else one more than the early exits before that loop.

    Weighing edges by this makes the odds of passing n checks fall as 1/n. At even odds the loops
    after a long run of checks would look too cold to be worth a register."""
    ahead = [0] * len(blocks)
    for index in range(len(blocks) - 1, -1, -1):
        block = blocks[index]
        if block.loop_depth:
            ahead[index] = 1
            continue
        most, exits = 0, 0
        for succ in block.succs:
            most = max(most, ahead[succ.index])
            if not ahead[succ.index]:
                exits = 1
        if most:
            ahead[index] = min(most + exits, _MOST_GUARDS)
    return ahead


def _estimate(blocks: list[MachineBlock], forest: LoopForest) -> None:
    """Wu and Larus's method: each loop's trip count, inner ones first, then the whole."""
    members: list[list[MachineBlock]] = [[] for _ in blocks]
    ahead = _guards(blocks)
    levels = [1] * len(blocks)  # by header
    for head in range(len(blocks) - 1, 0, -1):
        if forest.outer[head] >= 0:
            levels[forest.outer[head]] = max(levels[forest.outer[head]], levels[head] + 1)
    for block in blocks:
        count = len(block.succs)
        if count == 1:
            block.odds = [1.0]
        else:
            odds = [1.0] * count if block.weights is None else block.weights.copy()
            for position in range(count):
                if _leaves_loop(forest, block.index, block.succs[position].index):
                    odds[position] *= _EXIT_WEIGHT
                elif not block.loop_depth and not ahead[block.succs[position].index]:
                    odds[position] /= max(ahead[block.index], 1)
            total = sum(odds)
            block.odds = [share / total for share in odds]
        head = forest.header[block.index]
        while head >= 0 and levels[head] <= _MOST_LEVELS:
            members[head].append(block)
            head = forest.outer[head]
    trips, inflow = [1.0] * len(blocks), [0.0] * len(blocks)
    for head in range(len(blocks) - 1, 0, -1):
        if members[head]:
            back = _propagate(members[head], trips, inflow)
            trips[head] = 1 / max(1 - back, 1 / _MOST_TRIPS)
        elif forest.header[head] == head:
            trips[head] = 1 / _EXIT_WEIGHT
    _propagate(blocks, trips, inflow)


def _propagate(blocks: list[MachineBlock], trips: list[float], inflow: list[float]) -> float:
    """Send one execution through some blocks, and return how much comes back to the first."""
    for block in blocks:
        inflow[block.index] = 0.0
    first, back = blocks[0], 0.0
    inflow[first.index] = 1.0
    for block in blocks:
        frequency = min(max(inflow[block.index] * trips[block.index], _COLDEST), _HOTTEST)
        block.frequency = frequency
        for position, succ in enumerate(block.succs):
            if succ.index > block.index:
                inflow[succ.index] += frequency * block.odds[position]
            elif succ is first:
                back += frequency * block.odds[position]
    return back


def forget_edge(pred: MachineBlock, succ: MachineBlock) -> None:
    """Take an edge out of `succ`'s predecessors and phis. The caller mends `pred`."""
    position = succ.preds.index(pred)
    del succ.preds[position]
    for instr in succ.instrs:
        if instr.desc.index != mir.PHI:
            break
        instr.extra_uses = instr.extra_uses[:position] + instr.extra_uses[position + 1 :]


def redirect(pred: MachineBlock, old: MachineBlock, new: MachineBlock) -> None:
    """Make a block go elsewhere. The caller mends the predecessors of both."""
    pred.succs[pred.succs.index(old)] = new
    for position in range(pred.body_end(), len(pred.instrs)):
        if pred.instrs[position].destination() is old:
            pred.instrs[position].retarget(new)
    if pred.table is not None:
        pred.table.entries = [new if entry is old else entry for entry in pred.table.entries]


def redirect_table(pred: MachineBlock, new: dict[MachineBlock, MachineBlock]) -> None:
    """As `redirect`, for any number of a table's edges at once."""
    assert pred.table is not None
    succs = list(dict.fromkeys([new.get(succ, succ) for succ in pred.succs]))
    pred.succs, pred.weights = succs, pred.weights if len(succs) == len(pred.succs) else None
    for instr in pred.instrs[pred.body_end() :]:
        old = instr.destination()
        if old is not None and old in new:
            instr.retarget(new[old])
    pred.table.entries = [new.get(entry, entry) for entry in pred.table.entries]


def split_block(block: MachineBlock, position: int) -> MachineBlock:
    """Move the instructions from a position on to a new block, which the caller must place."""
    rest = MachineBlock()
    rest.instrs, rest.succs, rest.table = block.instrs[position:], block.succs, block.table
    rest.preds, rest.weights, rest.odds = [block], block.weights, block.odds
    for succ in rest.succs:
        succ.preds[succ.preds.index(block)] = rest
    del block.instrs[position:]
    block.succs, block.table, block.weights, block.odds = [rest], None, None, [1.0]
    return rest


def split_critical_edges(function: MachineFunction) -> None:
    """Put an empty block on each edge from a block with a choice to one that others reach too."""
    tables: dict[MachineBlock, dict[MachineBlock, MachineBlock]] = {}
    for succ in function.blocks.copy():
        if len(succ.preds) > 1:
            for position, pred in enumerate(succ.preds):
                if len(pred.succs) > 1 or pred.table is not None:
                    middle = succ.preds[position] = MachineBlock()
                    middle.preds, middle.succs = [pred], [succ]
                    if pred.table is None:
                        redirect(pred, succ, middle)
                    else:
                        tables.setdefault(pred, {})[succ] = middle
                    function.blocks.append(middle)
    for pred, middles in tables.items():
        redirect_table(pred, middles)


def does_more_than_jump(branch: MachineInstr) -> bool:
    """Whether a branch matters even where both of its ways lead to one place."""
    return len(branch.desc.statements) > 1 or branch.desc.loads or branch.desc.side_effects


def drop_jumps(function: MachineFunction, is_jump: Callable[[MachineInstr], bool]) -> None:
    """Let each block run off its end instead, and give the function an entry of its own."""
    for block in function.blocks.copy():
        if block.instrs and block.instrs[-1].desc.jumps and is_jump(block.instrs[-1]):
            block.instrs.pop()
        if len(block.succs) == 1 and block.instrs and block.instrs[-1].destination() is not None:
            if does_more_than_jump(block.instrs[-1]):
                succ, passed = block.succs[0], MachineBlock()
                passed.preds, passed.succs = [block], [succ]
                block.succs, block.weights, block.odds = [succ, passed], None, [0.5, 0.5]
                succ.preds.append(passed)
                function.blocks.append(passed)
            else:
                block.instrs.pop()
    first = function.blocks[0]
    if first.preds:
        entry = MachineBlock()
        entry.succs = [first]
        first.preds.append(entry)
        function.blocks.insert(0, entry)


def bypass_empty_blocks(function: MachineFunction) -> None:
    # A table may have thousands of edges, so it is rewritten once, at the end.
    tables = {block: set(block.succs) for block in function.blocks if block.table is not None}
    bypassed: list[tuple[MachineBlock, MachineBlock]] = []
    for position in range(len(function.blocks) - 1, 0, -1):
        block = function.blocks[position]
        if block.instrs or len(block.succs) != 1 or block.succs[0] is block:
            continue
        succ = block.succs[0]
        bypassed.append((block, succ))
        kept: list[MachineBlock] = []
        for pred in block.preds:
            if pred in tables:
                if succ not in tables[pred]:
                    tables[pred].add(succ)
                    succ.preds.append(pred)
                continue
            again = succ in pred.succs
            if again and does_more_than_jump(pred.instrs[-1]):
                kept.append(pred)  # its branch must stay, and so needs two ways out
                continue
            redirect(pred, block, succ)
            if not again:
                succ.preds.append(pred)
                continue
            pred.succs, pred.weights = list(dict.fromkeys(pred.succs)), None
            if len(pred.succs) == 1:
                pred.instrs.pop()
        block.preds = kept
    ends: dict[MachineBlock, MachineBlock] = {}
    for block, succ in reversed(bypassed):
        ends[block] = ends.get(succ, succ)
    for block in tables:
        redirect_table(block, ends)
