"""Turn arithmetic that is wider than a word into carry chains, and match those.

Requires lowered IR, just before it is covered. Afterwards a pair is only an address, and every
other value a word. A chain computes no word above the highest that is used.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import CHAIN, GLOBAL, Function, Node, addresses
from backend.ir.dead_code import sweep
from backend.ir.walk import topological
from backend.target.chains import Chains, ChainStep
from backend.target.costs import Costs
from backend.target.pattern import IMMEDIATE, REGISTER, Leaf, Pattern, Step
from isa.expr import ops
from isa.expr.ops import ADD, ASHR, CONST, LSHR, SHL, SUB, TRUNC
from isa.model import Immediate, Value

# The `index` of a GLOBAL that stands for the lowest word of its address, or of the negated one.
ADDRESS_WORD: Final = 4
NEGATED_WORD: Final = 8
_FILLS: Final = 1  # the `index` of a left shift whose second word is the sign of its first


def address_word(chains: Chains, node: Node) -> Immediate:
    if node.index >= NEGATED_WORD:
        return Immediate(node.value, node.name, chains.negated_words[node.index - NEGATED_WORD])
    return Immediate(node.value, node.name, chains.address_words[node.index - ADDRESS_WORD])


class _Former:
    def __init__(self, function: Function, costs: Costs, chains: Chains) -> None:
        self.function = function
        self.costs = costs
        self.word = costs.word
        self.zero = function.const(0, costs.word)
        self.at = self.zero  # the node that new ones go beside
        self.words: dict[int, list[Node]] = {}  # by wide node
        self.pairs: dict[tuple[int, int], Node] = {}  # by wide node and block
        self.displaced: set[int] = set()  # the bases to which this block's accesses add something
        self.fills = chains.by_operation[SHL].fill is not None
        self.adds_constants = any(_takes_constant(one) for one in chains.by_operation[ADD].links)

    def run(self) -> None:
        for node in topological(self.function):
            self.at, args = node, node.args
            if not ir.is_computed(node.op):
                continue
            if node.width > self.word:
                self.words[node.number] = self._compute(node)
            elif node.width == 1 and args[0].width > self.word:
                self._compare(node)
            elif self._is_sign(node):
                ir.replace_uses(node, self._sign(args[0]))
            elif node.op == TRUNC:
                ir.replace_uses(node, self._of(args[0])[0])
        for block in self.function.blocks:
            accesses = [
                addresses.split_sum(one.args[0]) for one in block.effects if ir.is_access(one)
            ]
            self.displaced = {base.number for base, offset in accesses if offset}
            for node in block.effects:
                for position, arg in enumerate(node.args):
                    if arg.number in self.words and arg.block is not None:
                        self.at = node
                        is_address = position == 0 and ir.is_access(node)
                        pair = self._address(node) if is_address else self._pair(arg)
                        ir.set_operand(node, position, pair)
        for node in reversed(_in_order(self.function)):
            if node.op == CHAIN and not node.width:
                self._trim(node)
        sweep(self.function, relink=True)

    def _new(self, op: int, width: int, args: list[Node]) -> Node:
        return self.function.new(op, width, args, self.at.block, self.at.order)

    def _make(self, op: int, width: int, args: list[Node]) -> Node:
        if all(arg.op == CONST for arg in args):
            return self.function.make(op, width, args, None, 0)
        return self._new(op, width, args)

    def _symbol_words(self, symbol: Node, first: int) -> list[Node]:
        words = []
        for number in range(symbol.width // self.word):
            words.append(self.function.new(GLOBAL, self.word, [], None, 0))
            words[-1].name, words[-1].value = symbol.name, symbol.value
            words[-1].index = first + number
        return words

    def _of(self, node: Node) -> list[Node]:
        """A value's words, low first."""
        function, word, count = self.function, self.word, node.width // self.word
        known = [node] if count == 1 else self.words.get(node.number)
        if known is not None:
            return known
        if node.op == CONST:
            return [function.const(node.value >> n * word, word) for n in range(count)]
        if node.op == ir.UNDEF:
            return [function.leaf(ir.UNDEF, word)] * count
        if node.op == GLOBAL:
            self.words[node.number] = self._symbol_words(node, ADDRESS_WORD)
            return self.words[node.number]
        high = self._new(LSHR, node.width, [node, function.const(word, node.width)])
        return [self._new(TRUNC, word, [node]), self._new(TRUNC, word, [high])]

    def _is_sign(self, node: Node) -> bool:
        count = node.args[-1]
        return self.fills and node.op == ASHR and count.op == CONST and count.value == self.word - 1

    def _sign(self, top: Node) -> Node:
        if self.fills and top.op != CONST:
            words = self._chain(SHL, [top, self.function.leaf(ir.UNDEF, self.word)], [])
            words[1].args[0].index = _FILLS
            return words[1]
        return self._make(ASHR, self.word, [top, self.function.const(self.word - 1, self.word)])

    def _compute(self, node: Node) -> list[Node]:
        op, args, count = node.op, node.args, node.width // self.word
        x = self._of(args[0])
        if op == ops.CONCAT:
            return self._of(args[1]) + x
        if op == TRUNC:
            return x[:count]
        if op == ops.ZEXT or op == ops.SEXT:
            return x + [self.zero if op == ops.ZEXT else self._sign(x[-1])] * (count - len(x))
        if ops.is_shift(op):
            assert args[1].op == CONST, "a wide shift's count was not constant"
            return self._shift(op, x, args[1].value)
        if op == ADD and args[0].op == GLOBAL:
            args, x = [args[1], args[0]], self._of(args[1])
        y = self._of(args[1])
        if op == ADD and args[0] is args[1]:
            return self._chain(SHL, x, [])
        if ops.is_bitwise(op):
            return [self._make(op, self.word, [x[n], y[n]]) for n in range(count)]
        assert op == ADD or op == SUB, f"a wide {ir.NAMES[op]} was not lowered"
        if op == ADD and not self.adds_constants and args[1].op == CONST:
            op, y = SUB, self._of(self.function.const(-args[1].value, node.width))
        elif op == ADD and not self.adds_constants and args[1].op == GLOBAL:
            op, y = SUB, self._symbol_words(args[1], NEGATED_WORD)
        kept = 0
        while kept < count and y[kept] is self.zero:
            kept += 1
        return x[:kept] + self._chain(op, x[kept:], y[kept:])

    def _shift(self, op: int, x: list[Node], places: int) -> list[Node]:
        moved = min(places // self.word, len(x))
        fill = [self._sign(x[-1]) if op == ASHR else self.zero] * moved if moved else []
        x = x[: len(x) - moved] if op == SHL else x[moved:]
        for _ in range(places % self.word):
            x = self._chain(op, x, [])
        return fill + x if op == SHL else x + fill

    def _chain(self, op: int, x: list[Node], y: list[Node]) -> list[Node]:
        if len(x) < 2:
            other = y[0] if y else self.function.const(1, self.word)
            return [self._make(op, self.word, [word, other]) for word in x]
        chain = self._new(CHAIN, 0, x + y)
        chain.value = op
        results = [self._new(ir.RESULT, self.word, [chain]) for _ in x]
        for number, result in enumerate(results):
            result.index = number
        return results

    def _compare(self, node: Node) -> None:
        """A CHAIN of width 1 tells EQ, ULT or SLT, or with `index` the opposite."""
        op, width, args, opposite = node.op, node.args[0].width, node.args, False
        if op == ops.NE:
            op, opposite = ops.EQ, True
        elif op == ops.ULE or op == ops.SLE:
            op, args, opposite = ops.ULT if op == ops.ULE else ops.SLT, args[::-1], True
        greatest = ops.mask(width - 1 if op == ops.SLT else width)
        if op != ops.EQ and args[0].op == CONST and args[0].value != greatest:
            args, opposite = [args[1], self.function.const(args[0].value + 1, width)], not opposite
        chain = self._new(CHAIN, 1, self._of(args[0]) + self._of(args[1]))
        chain.value, chain.index = op, int(opposite)
        ir.replace_uses(node, chain)
        for user in chain.users:
            if user.op == ops.ZEXT:
                user.op, user.args = (
                    ops.SELECT,
                    [chain, self.function.const(1, self.word), self.zero],
                )

    def _pair(self, node: Node) -> Node:
        """Gathered where it is used, since few registers can hold an address."""
        block = self.at.block
        assert block is not None
        if node.block is None or node.number not in self.words:
            return node
        key = (node.number, block.index)
        if key not in self.pairs:
            low, high = self.words[node.number]
            self.pairs[key] = self._make(ops.CONCAT, node.width, [high, low])
        return self.pairs[key]

    def _address(self, access: Node) -> Node:
        address = access.args[0]
        base, offset = addresses.split_sum(address)
        if address.number in self.displaced:
            base, offset = address, 0
        if not self.costs.offset_fits(access.bits, offset) or base.number not in self.displaced:
            return self._pair(address)
        # Even 0 is added, so that all the accesses want their base in the same class.
        amount = self.function.const(offset, address.width)
        return self._new(ADD, address.width, [self._pair(base), amount])

    def _trim(self, chain: Node) -> None:
        """Leave out the high words that nothing uses."""
        used = [user for user in chain.users if user.users]
        count, op, old = max([user.index + 1 for user in used], default=0), chain.value, chain.args
        if op == LSHR or op == ASHR:
            count += 1  # for the bit that enters the highest
        length = len(old) if ops.is_shift(op) else len(old) // 2
        if used and count < length:
            chain.args = old[:count] + old[length : length + count]
            for arg in old[count:length] + old[length + count :]:
                if arg.block is not None:
                    arg.users.remove(chain)


def _in_order(function: Function) -> list[Node]:
    """Chains are made after their operands."""
    return sorted(sweep(function, relink=True), key=lambda node: node.number)


def form_chains(function: Function, costs: Costs, chains: Chains) -> None:
    _Former(function, costs, chains).run()


def _takes_constant(step: ChainStep) -> bool:
    return step.second is not None and step.second.kind == IMMEDIATE


class ChainMatch:
    """The pattern for one CHAIN. Its `temporaries` are the result's words, low first."""

    def __init__(self, chains: Chains, node: Node, args: list[Node]) -> None:
        self.chains = chains
        self.pattern = pattern = Pattern()
        self.values: list[Value] = [Value()]
        self.inputs: list[Node] = []
        op = node.value
        chain = chains.by_operation[ops.ULT if node.width else op]
        length = len(args) if ops.is_shift(op) else len(args) // 2
        downwards = op == LSHR or op == ASHR
        for number in range(length - 1, -1, -1) if downwards else range(length):
            steps = chain.links if pattern.steps else chain.starts
            if pattern.steps and op == SHL and node.index == _FILLS and chain.fill is not None:
                steps = [chain.fill]
            self._add(steps, args[number], None if ops.is_shift(op) else args[length + number])
        if downwards:
            pattern.temporaries.reverse()
        if node.width:
            pattern.test = chain.tests[op] ^ node.index
        pattern.slot_count = len(self.values)

    def _slot(self, value: Value) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def _input(self, model: Leaf, node: Node) -> int:
        if model.kind == IMMEDIATE and node.op == GLOBAL:
            return self._slot(address_word(self.chains, node))
        if model.kind == IMMEDIATE:
            return self._slot(Immediate(ops.signed(node.value, node.width)))
        leaf = Leaf(REGISTER, model.width)
        leaf.registers, leaf.tied, leaf.slots = model.registers, model.tied, [self._slot(Value())]
        self.pattern.leaves.append(leaf)
        self.inputs.append(node)
        return leaf.slots[0]

    def _add(self, steps: list[ChainStep], x: Node, y: Node | None) -> None:
        fitting = [one for one in steps if not _takes_constant(one)]
        if y is not None and (y.op == CONST or y.op == GLOBAL):
            fitting = [one for one in steps if _takes_constant(one)] + fitting
        chosen = fitting[0]
        slots = [self._slot(Value()), self._input(chosen.first, x)]
        if chosen.second is not None and y is not None:
            slots.append(self._input(chosen.second, y))
        if chosen.result is not None:
            self.pattern.temporaries.append((slots[0], chosen.result))
        step = Step(chosen.step.desc)
        step.fixed = chosen.step.fixed
        step.slots = [slots[slot] if slot >= 0 else slot for slot in chosen.step.slots]
        self.pattern.steps.append(step)
        self.pattern.cost += chosen.cost
