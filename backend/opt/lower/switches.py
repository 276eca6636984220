"""Turn each SWITCH into a search tree whose leaves are comparisons, bit tests and jump tables.

Runs before legalisation, which deals with a value wider than the word. Cases are ordered as signed
numbers. The tree tracks the bounds that its tests have established, and tests nothing twice.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Block, Function, Node, cfg
from backend.target.context import Context
from isa.expr import ops
from isa.expr.ops import CONST

_CHEAP_SHIFT: Final = 2  # instructions; with a dearer one, comparisons beat a bit test
_TABLE_RANGES: Final = 5  # fewer are quicker to compare
_ENTRIES_A_RANGE: Final = 10  # how sparse a table may be
_ENTRIES_A_RANGE_FOR_SIZE: Final = 3
_TABLE_LOOKAHEAD: Final = 64  # ranges that might yet make a sparse stretch dense
_BIT_TEST_COMPARISONS: Final = [0, 3, 5, 6]  # what bit tests must save, by their number
_LINEAR_CLUSTERS: Final = 3


class _Cluster:
    """Values from `low` to `high`: all for `target`, or else those of `ranges` for theirs."""

    def __init__(self, low: int, high: int, target: Block) -> None:
        self.low = low
        self.high = high
        self.target = target
        self.ranges: list[_Cluster] = []
        self.table = False  # how `ranges` are told apart, if not by bit tests


def lower_switches(function: Function, context: Context) -> None:
    tables = 0
    for block in list(function.blocks):
        if block.effects[-1].op == ir.SWITCH:
            switch = _Switch(function, context, block, tables)
            switch.lower()
            tables = switch.tables


def _bounds(value: Node) -> tuple[int, int]:
    op, args, width = value.op, value.args, value.width
    half = 1 << (width - 1)
    if op == ops.SEXT:
        return _bounds(args[0]) if args[0].op != ops.SEXT else (-half, half - 1)
    greatest = half
    if op == ops.ZEXT:
        inner = args[0]
        low, high = _bounds(inner) if inner.op != ops.ZEXT else (-1, 0)
        greatest = high if low >= 0 else ops.mask(inner.width)
    elif len(args) == 2 and args[1].op == CONST:
        constant = args[1].value
        if op == ops.AND or op == ops.UMIN:
            greatest = constant
        elif op == ops.LSHR:
            greatest = ops.mask(width) >> min(constant, width)
        elif op == ops.UREM and constant:
            greatest = constant - 1
    return (0, greatest) if greatest < half else (-half, half - 1)


class _Switch:
    def __init__(self, function: Function, context: Context, block: Block, tables: int) -> None:
        self.function = function
        self.costs = context.costs
        self.pointer = context.target.data_model.pointer_bits
        jump = context.target_info.indirect_jump
        self.shift = 0 if jump is None else jump.shift
        self.prefer_size = context.prefer_size or function.optimize_size
        self.start = block
        self.tables = tables  # made so far in this function
        self.node = block.effects.pop()
        self.value = self.node.args[0]
        self.targets = block.succs
        self.default = block.succs[0]
        self.listed = self.node.flags & ir.EXACT != 0  # the default's values are cases too
        self.exhaustive = self.listed or _is_unreachable(self.default)
        # The old edges stay until the end, as the model for the phis of the new ones.
        self.positions = {id(succ): succ.preds.index(block) for succ in self.targets}

    def lower(self) -> None:
        block = self.start
        block.succs, block.weights = [], None
        cases = self._cases()
        low, high = _bounds(self.value)
        ranges = self._ranges([case for case in cases if low <= case.low <= high])
        self._search(self._clusters(ranges), low, high)
        for succ in self.targets:
            cfg.forget_edge(block, succ)
        ir.remove(self.node)

    def _cases(self) -> list[_Cluster]:
        """In order. A narrow value is first extended, the way that leaves them closer together."""
        width, word = self.value.width, self.costs.word
        listed = self.node.cases or []
        unsigned = sorted(listed)
        signed = sorted([(ops.signed(value, width), position) for value, position in listed])
        if width < word and listed:
            lead = unsigned[-1][0] - unsigned[0][0] - (signed[-1][0] - signed[0][0])
            if lead > 0 or width == 32:
                self.value = self._make(self.start, ops.SEXT, word, [self.value])
            else:
                self.value, signed = self._make(self.start, ops.ZEXT, word, [self.value]), unsigned
        return [_Cluster(value, value, self.targets[position]) for value, position in signed]

    def _ranges(self, cases: list[_Cluster]) -> list[_Cluster]:
        ranges: list[_Cluster] = []
        for case in cases:
            if case.target is self.default and not self.listed:
                continue
            if ranges and ranges[-1].target is case.target and ranges[-1].high + 1 == case.low:
                ranges[-1].high = case.high
            else:
                ranges.append(case)
        return ranges

    def _clusters(self, ranges: list[_Cluster]) -> list[_Cluster]:
        clusters: list[_Cluster] = []
        first = 0
        while first < len(ranges):
            tested, tabled = self._bit_test_end(ranges, first), self._table_end(ranges, first)
            end = max(tested, tabled)
            if end == first:
                clusters.append(ranges[first])
                first += 1
                continue
            cluster = _Cluster(ranges[first].low, ranges[end - 1].high, self.default)
            cluster.ranges, cluster.table = ranges[first:end], tabled > tested
            clusters.append(cluster)
            first = end
        return clusters

    def _table_end(self, ranges: list[_Cluster], first: int) -> int:
        end = first
        if self.costs.indirect_jump:
            allowed = _ENTRIES_A_RANGE_FOR_SIZE if self.prefer_size else _ENTRIES_A_RANGE
            for last in range(first + _TABLE_RANGES - 1, len(ranges)):
                entries, count = ranges[last].high - ranges[first].low + 1, last - first + 1
                if entries <= allowed * count:
                    end = last + 1
                elif entries > allowed * (count + _TABLE_LOOKAHEAD):
                    break
        return end

    def _bit_test_end(self, ranges: list[_Cluster], first: int) -> int:
        word = self.costs.word
        end, comparisons = first, 0
        if self.costs.cost(ops.LSHR, word) > _CHEAP_SHIFT:
            return end
        targets: list[Block] = []
        for last in range(first, len(ranges)):
            case = ranges[last]
            if case.target not in targets:
                targets.append(case.target)
            if case.high - ranges[first].low >= word or len(targets) >= len(_BIT_TEST_COMPARISONS):
                break
            comparisons += 1 if case.low == case.high else 2
            if comparisons >= _BIT_TEST_COMPARISONS[len(targets)]:
                end = last + 1
        return end

    def _make(self, block: Block, op: int, width: int, args: list[Node]) -> Node:
        return self.function.make(op, width, args, block, self.node.order)

    def _const(self, value: int) -> Node:
        return self.function.const(value, self.value.width)

    def _new_block(self) -> Block:
        block = Block("")
        self.function.blocks.append(block)
        return block

    def _end(self, block: Block, op: int, args: list[Node], succs: list[Block]) -> Node:
        node = self.function.new(op, 0, args, block, self.node.order)
        block.effects.append(node)
        for succ in succs:
            cfg.link(block, succ)
            for phi in succ.phis:
                if phi.op != ir.DEAD:
                    ir.add_operand(phi, phi.args[self.positions[id(succ)]])
        return node

    def _search(self, clusters: list[_Cluster], low: int, high: int) -> None:
        pending = [(self.start, clusters, low, high)]
        while pending:
            block, clusters, low, high = pending.pop()
            if len(clusters) <= _LINEAR_CLUSTERS:
                self._try_each(block, clusters, low, high)
                continue
            middle = len(clusters) // 2
            pivot = clusters[middle].low
            below, above = self._new_block(), self._new_block()
            less = self._make(block, ops.SLT, 1, [self.value, self._const(pivot)])
            self._end(block, ir.BRANCH, [less], [below, above])
            pending.append((below, clusters[:middle], low, pivot - 1))
            pending.append((above, clusters[middle:], pivot, high))

    def _try_each(self, block: Block, clusters: list[_Cluster], low: int, high: int) -> None:
        if not clusters:
            self._end(block, ir.JUMP, [], [self.default])
        for cluster in clusters:
            last = cluster is clusters[-1]
            if last and (self.exhaustive or (cluster.low <= low and high <= cluster.high)):
                if cluster.ranges:
                    self._dispatch(block, cluster, self._index(block, cluster.low))
                else:
                    self._end(block, ir.JUMP, [], [cluster.target])
                return
            otherwise = self.default if last else self._new_block()
            if cluster.ranges:
                if last and 0 < cluster.low and cluster.high < self._free_entries(cluster):
                    cluster.low = 0  # spares the subtraction
                inside, index = self._new_block(), self._index(block, cluster.low)
                test = self._at_most(block, index, cluster.high - cluster.low)
                self._end(block, ir.BRANCH, [test], [inside, otherwise])
                self._dispatch(inside, cluster, index)
            else:
                test = self._in_range(block, cluster, low, high)
                self._end(block, ir.BRANCH, [test], [cluster.target, otherwise])
            if cluster.low <= low:
                low = cluster.high + 1
            block = otherwise

    def _free_entries(self, cluster: _Cluster) -> int:
        return cluster.high - cluster.low + 3 if cluster.table else self.costs.word

    def _index(self, block: Block, low: int) -> Node:
        if not low:
            return self.value
        return self._make(block, ops.ADD, self.value.width, [self.value, self._const(-low)])

    def _at_most(self, block: Block, index: Node, limit: int) -> Node:
        return self._make(block, ops.ULE, 1, [index, self._const(limit)])

    def _in_range(self, block: Block, cluster: _Cluster, low: int, high: int) -> Node:
        if cluster.low == cluster.high:
            return self._make(block, ops.EQ, 1, [self.value, self._const(cluster.low)])
        if cluster.low <= low:
            return self._make(block, ops.SLE, 1, [self.value, self._const(cluster.high)])
        if cluster.high >= high:
            return self._make(block, ops.SLE, 1, [self._const(cluster.low), self.value])
        return self._at_most(block, self._index(block, cluster.low), cluster.high - cluster.low)

    def _dispatch(self, block: Block, cluster: _Cluster, index: Node) -> None:
        """Go on from a block where the value is known to lie in a cluster."""
        word = self.pointer if cluster.table else self.costs.word
        if index.width != word:
            index = self._make(block, ops.TRUNC if index.width > word else ops.ZEXT, word, [index])
        hole = cluster.ranges[0].target if self.exhaustive else self.default
        entries = [hole] * (cluster.high - cluster.low + 1)
        for case in cluster.ranges:
            for value in range(case.low, case.high + 1):
                entries[value - cluster.low] = case.target
        if cluster.table:
            self._jump_through_table(block, entries, index)
        else:
            self._test_bits(block, entries, index, hole)

    def _jump_through_table(self, block: Block, entries: list[Block], index: Node) -> None:
        function, word = self.function, self.pointer
        name = f".LJT{self.tables}_{function.name}"
        self.tables += 1
        scale = function.const((word // 8).bit_length() - 1, word)
        scaled = self._make(block, ops.SHL, word, [index, scale])
        address = self._make(block, ops.ADD, word, [scaled, function.leaf(ir.GLOBAL, word, name)])
        entry = function.new(ops.LOAD, word, [address], block, self.node.order)
        entry.align = word // 8
        block.effects.append(entry)
        if self.shift:
            entry = self._make(block, ops.LSHR, word, [entry, function.const(self.shift, word)])
        succs: list[Block] = []
        positions: dict[int, int] = {}
        for target in entries:
            if positions.setdefault(id(target), len(succs)) == len(succs):
                succs.append(target)
        jump = self._end(block, ir.TABLE_JUMP, [entry], succs)
        jump.name = name
        jump.cases = [(value, positions[id(target)]) for value, target in enumerate(entries)]

    def _test_bits(self, block: Block, entries: list[Block], index: Node, hole: Block) -> None:
        function, word = self.function, self.costs.word
        targets: list[Block] = []
        for target in entries:
            if target is not hole and target not in targets:
                targets.append(target)
        otherwise = hole if hole in entries else targets.pop()
        if not targets:
            self._end(block, ir.JUMP, [], [otherwise])
            return
        count = self._make(block, ir.AMOUNT, word, [index]) if index.block else index
        bit = self._make(block, ops.SHL, word, [function.const(1, word), count])
        for target in targets:
            mask = sum(1 << value for value, entry in enumerate(entries) if entry is target)
            common = self._make(block, ops.AND, word, [bit, function.const(mask, word)])
            test = self._make(block, ops.NE, 1, [common, function.const(0, word)])
            following = otherwise if target is targets[-1] else self._new_block()
            self._end(block, ir.BRANCH, [test], [target, following])
            block = following


def _is_unreachable(block: Block) -> bool:
    return len(block.effects) == 1 and block.effects[0].op == ir.UNREACHABLE
