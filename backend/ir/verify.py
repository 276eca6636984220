"""Check that a function keeps the promises of `backend.ir`. A failure is a bug in a pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from backend import ir
from backend.ir import Block, Function, Node
from backend.ir.graph import DominatorTree, rank_blocks
from backend.ir.stages import broken_promise
from backend.ir.walk import live_nodes
from isa.expr import floats, ops

_UNARY = (ops.CLZ, ops.CTZ, ops.POPCOUNT, ops.BSWAP, ops.BITREV, ops.ABS, ir.AMOUNT)
_OPERANDS = {
    **dict.fromkeys([ir.ARG, ir.GET_STACK, ir.VA_START, ir.JUMP, ir.TRAP, ir.UNREACHABLE], 0),
    ir.BREAKPOINT: 0,
    **dict.fromkeys([ops.LOAD, ir.SLOAD, ir.RESULT, ir.SET_STACK, ir.ALLOCA, ir.BRANCH], 1),
    **dict.fromkeys([ir.SWITCH, ir.TABLE_JUMP, ops.ZEXT, ops.SEXT, ops.TRUNC, *_UNARY], 1),
    **dict.fromkeys(ops.family(ops.is_float_unary), 1),
    **dict.fromkeys(ops.family(ops.is_float_conversion), 1),
    **dict.fromkeys([ops.SELECT, ops.FSHL, ops.FSHR, ops.FMA], 3),
    **dict.fromkeys([ir.MEMCPY, ir.MEMMOVE, ir.MEMSET], 3),
}
_ANY_OPERANDS = (ir.PHI, ir.CALL, ir.TAIL_CALL, ir.ASM, ir.ATOMIC, ir.INTRINSIC, ir.RETURN)
_SUCCESSORS = {
    ir.JUMP: 1,
    ir.BRANCH: 2,
    ir.RETURN: 0,
    ir.TAIL_CALL: 0,
    ir.TRAP: 0,
    ir.UNREACHABLE: 0,
}


class MalformedIR(Exception):
    def __init__(self, message: str, what: Node | Block, promise: str) -> None:
        super().__init__(message)
        self.what = what
        self.promise = promise


def verify(
    function: Function,
    lowered_widths: Collection[int] | None = None,
    word: int = 0,
    unused: Collection[Node] = (),
) -> None:
    """Raise MalformedIR at the first fault. Lowered values have only these widths, or width 1.

    With the target's `word`, what the function's stage promises is checked too. Pure nodes that
    nothing uses are checked only if they are among `unused`, operands first.
    """
    verifier = _Verifier(function, lowered_widths)
    for node in verifier.run(unused):
        promise = broken_promise(function, node, word) if word else ""
        verifier.require(not promise, node, promise)


class _Verifier:
    def __init__(self, function: Function, widths: Collection[int] | None) -> None:
        self.function = function
        self.widths = widths
        self.ranks: dict[Block, int] = {}  # of the reachable blocks, in reverse postorder
        self.positions: dict[Node, int] = {}  # of effects in their blocks
        self.needs: dict[Node, int] = {}  # the latest effect in its block that a pure node reads

    def require(self, holds: object, what: Node | Block, promise: str) -> None:
        if holds:
            return
        if isinstance(what, Node):
            name = ir.NAMES[what.op] if what.op != ir.DEAD else "dead node"
            widths = ", ".join(str(arg.width) for arg in what.args)
            subject = f"{name}:{what.width}({widths}) from line {what.order}"
        else:
            subject = f"block {what.name or what.index}"
        raise MalformedIR(f"{self.function.name}: {subject}: {promise}", what, promise)

    def run(self, unused: Collection[Node]) -> list[Node]:
        blocks = self.function.blocks
        indices = {block: index for index, block in enumerate(blocks)}
        self.require(not blocks[0].preds, blocks[0], "the entry must have no predecessor")
        edges = {(block, succ) for block in blocks for succ in block.succs}
        for block in blocks:
            self._block(block, indices, edges)
        self.require(
            sum(len(b.preds) for b in blocks) == len(edges), blocks[0], "an edge is one-way"
        )
        ranks, preds = rank_blocks(blocks, [block.succs for block in blocks])
        self.ranks, dominators = ranks, DominatorTree(preds)
        nodes = list(dict.fromkeys([*live_nodes(self.function), *unused]))
        uses = Counter((arg, node) for node in nodes for arg in node.args if arg.block is not None)
        listed = Counter((node, user) for node in nodes for user in node.users)
        phis = {phi for block in blocks for phi in block.phis}
        for node in nodes:
            self.require(node.op != ir.DEAD, node, "is still used")
            self.require(node.block in indices, node, "its block is not in the function")
            self.require(node.op != ir.PHI or node in phis, node, "is not listed in its block")
            effect = ir.is_effect(node.op)
            self.require(not effect or node in self.positions, node, "is not listed in its block")
            self._operands(node, dominators)
            self._widths(node)
        for (arg, node), count in uses.items():
            self.require(listed[arg, node] == count, arg, "its users are not listed once a use")
        for arg, node in listed:
            self.require(arg in node.args, arg, "lists a user that does not use it")
        return nodes

    def _block(
        self, block: Block, indices: dict[Block, int], edges: set[tuple[Block, Block]]
    ) -> None:
        require, succs = self.require, block.succs
        require(len(set(succs)) == len(succs), block, "its successors must be distinct")
        require(len(set(block.preds)) == len(block.preds), block, "lists a predecessor twice")
        require(all(succ in indices for succ in succs), block, "a successor is not in the function")
        require(all((pred, block) in edges for pred in block.preds), block, "an edge is one-way")
        require(block.weights is None or len(block.weights) == len(succs), block, "stale weights")
        effects = [node for node in block.effects if node.op != ir.DEAD]
        require(effects and ir.is_terminator(effects[-1].op), block, "must end with a terminator")
        for position, node in enumerate(effects):
            require(ir.is_effect(node.op) and node.block is block, node, "is wrongly listed")
            require(
                not ir.is_terminator(node.op) or node is effects[-1], node, "must end its block"
            )
            self.positions[node] = position
        last = effects[-1]
        require(_SUCCESSORS.get(last.op, len(succs)) == len(succs), last, "wrong successor count")
        if last.op in (ir.SWITCH, ir.TABLE_JUMP):
            require(last.cases is not None, last, "has no cases")
            cases = last.cases or []
            require(all(0 <= to < len(succs) for _, to in cases), last, "a case leads nowhere")
        for phi in block.phis:
            if phi.op != ir.DEAD:
                require(phi.op == ir.PHI and phi.block is block, phi, "is wrongly listed")
                require(len(phi.args) == len(block.preds), phi, "needs an operand a predecessor")

    def _operands(self, node: Node, dominators: DominatorTree) -> None:
        require, block = self.require, node.block
        assert block is not None
        if node.op not in _ANY_OPERANDS:
            require(len(node.args) == _OPERANDS.get(node.op, 2), node, "wrong number of operands")
        latest = -1
        for position, arg in enumerate(node.args):
            require(arg.op != ir.DEAD, node, "uses a dead node")
            if arg.block is None:
                self._leaf(arg)
                continue
            place = block.preds[position] if node.op == ir.PHI else block
            if place in self.ranks:
                rank = self.ranks.get(arg.block, -1)
                dominated = rank >= 0 and dominators.dominates(rank, self.ranks[place])
                require(dominated, node, "an operand does not dominate it")
            if arg.block is block and node.op != ir.PHI:
                latest = max(latest, self.positions.get(arg, self.needs.get(arg, -1)))
        self.needs[node] = latest
        require(latest < self.positions.get(node, latest + 1), node, "needs a later effect")

    def _leaf(self, node: Node) -> None:
        require = self.require
        require(node.op in (ops.CONST, ir.GLOBAL, ir.FRAME, ir.UNDEF), node, "has no block")
        require(node.op != ops.CONST or 0 <= node.value < 1 << node.width, node, "does not fit")
        require(node.op != ir.FRAME or node.index < len(self.function.slots), node, "has no slot")
        self._legal_width(node)

    def _legal_width(self, node: Node) -> None:
        legal = self.widths is None or node.width <= 1 or node.width in self.widths
        self.require(legal, node, "no register has this width")

    def _widths(self, node: Node) -> None:
        op, width = node.op, node.width
        widths = [arg.width for arg in node.args]
        self._legal_width(node)
        if self.widths is not None:
            self.require(not ir.needs_lowering(op), node, "must not outlast lowering")
        if op == ir.RESULT:
            source = node.args[0]
            self.require(source.op in (ir.CALL, ir.ASM), node, "must come from a call or asm")
            self.require(source.block is node.block, node, "must be in its call's block")
            good = width > 0
        elif not all(widths):
            good = False
        elif op in (ops.LOAD, ir.SLOAD, ir.STORE):
            good = 0 < node.bits <= (widths[1] if op == ir.STORE else width) and not node.bits % 8
        elif op in (ir.CALL, ir.TAIL_CALL):
            self.require(node.call is not None and widths, node, "lacks its callee or signature")
            assert node.call is not None
            stated = [parameter.width for parameter in node.call.signature.parameters]
            good = self.widths is not None or bool(node.call.registers) or widths[1:] == stated
        elif op == ir.BRANCH:
            good = widths == [1]
        elif op == ir.ARG or ir.is_effect(op):
            good = True
        elif op == ops.SELECT:
            good = widths == [1, width, width]
        elif ops.is_compare(op):
            good = width == 1 and widths[0] == widths[1]
        elif op in (ops.ZEXT, ops.SEXT, ops.TRUNC):
            good = 0 < width < widths[0] if op == ops.TRUNC else width > widths[0]
        elif op == ops.CONCAT:
            good = width == sum(widths)
        elif ops.is_float_conversion(op):
            source_fits = op in (ops.SITOF, ops.UITOF) or widths[0] in floats.FRACTION_BITS
            good = source_fits and (op in (ops.FTOSI, ops.FTOUI) or width in floats.FRACTION_BITS)
        else:
            good = (ir.is_computed(op) or op == ir.PHI) and all(other == width for other in widths)
        self.require(good, node, "the widths do not fit the operation")
