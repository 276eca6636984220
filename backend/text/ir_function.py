"""Read one function of the IR's text, and verify it at the stage that it names."""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.ir import SLOT_KINDS, Block, Function, Node, cfg
from backend.ir.verify import MalformedIR, verify
from backend.target.context import Context
from backend.text import ir_writer
from backend.text.ir_tokens import HINTS, MOST_BITS, MOST_BYTES, MOST_NUMBERED, Line
from backend.text.ir_writer import CALL_FLAGS, FLAGS, ORDERINGS, usual_width
from backend.text.kernel_mark import read_kernel
from isa.expr import ops
from isa.model import Immediate
from isa.source import Diagnostic, InputError, Location, error, suggest

_NO_OPERATIONS: Final = (
    "const",
    "var",
    "reg",
    "pc",
    "next",
    "global",
    "frame",
    "undef",
    "ballot",
    "lane_bit",
    "chain",
)
_OPERATIONS: Final = {name: op for op, name in enumerate(ir.NAMES) if name not in _NO_OPERATIONS}
_ATOMICS: Final = ("load", "store", "exchange", "compare_exchange", "fence", *ir.UPDATES)
_ASM_WORDS: Final = ("input", "result", "width", "early", "indirect", "fixed", "class", "constant")
_ATTRIBUTES: Final = {  # each with the operations that may have it
    "index": (ir.ARG, ir.RESULT, *ir_writer.INDEXED),
    "align": ir_writer.ALIGNED,
    "in_space": ir_writer.ALIGNED,
    "from_space": (ir.MEMCPY, ir.MEMMOVE),
    "low_bits": (ir.ARG,),
    "named": (ir.INTRINSIC,),
    "stride": (ir.PHI,),
    "case": (ir.SWITCH, ir.TABLE_JUMP),
    "table": (ir.TABLE_JUMP,),
    "weights": (ir.JUMP, ir.BRANCH, ir.SWITCH, ir.TABLE_JUMP),
    **dict.fromkeys(("does", "ordering"), (ir.ATOMIC,)),
    **dict.fromkeys(("signature", "registers"), (ir.CALL, ir.TAIL_CALL)),
    **dict.fromkeys(("text", "operand", "clobber", "label"), (ir.ASM,)),
}
_RESERVED: Final = {"undef", "variable", *FLAGS, *CALL_FLAGS, *_ATTRIBUTES}
_NUMBERED: Final = re.compile(r"v(0|[1-9][0-9]{0,6})")
_SLOT: Final = re.compile(r"slot(0|[1-9][0-9]{0,8})")
_SIZED: Final = re.compile(r"(load|sload|store|atomic)([0-9]{1,5})")


class _Leaf:
    """A constant or an address, whose width may have to wait for the other operands."""

    def __init__(self, op: int, name: str = "", index: int = 0, value: int = 0) -> None:
        self.op, self.name, self.index, self.value = op, name, index, value
        self.width = 0


class FunctionReader:
    def __init__(self, name: str, where: Location, context: Context) -> None:
        self.context = context
        self.target = context.target
        self.where = where
        self.function = Function(name, where, ir.Signature([], []))
        self.leaf = False
        self.has_source = False  # if so, the lines of its nodes are those of that file
        self.order = 0
        self.blocks: dict[str, Block] = {}
        self.values: dict[str, Node] = {}
        self.lines: dict[Node | Block, Line] = {}  # in the text's order
        self.numbered: dict[int, Node] = {}
        self.bases: list[tuple[int, _Leaf]] = []
        self.pred_hints: dict[Block, list[Block]] = {}
        self.user_hints: dict[Node, list[int]] = {}
        self.phi_sources: dict[Node, list[Block]] = {}

    def heading(self, line: Line) -> None:
        function = self.function
        line.expect("function")
        function.signature = line.signature()
        others = ("optimize_size", "naked", "given", "kernel", "registers", "stage", "after")
        for _ in line.more_items():
            word = line.placement(function, others)
            if word == "registers":
                function.registers, function.result_registers = line.registers(self.target)
            elif word == "given":
                function.given.append(line.string())
            elif word == "kernel":
                function.kernel = read_kernel(line.string(), self.target, line.start())
            elif word == "stage":
                function.stage = line.choice(ir.STAGES)
            elif word == "after":
                function.after = line.name()
            function.optimize_size |= word == "optimize_size"
            function.naked |= word == "naked"
        for _ in line.hints():
            word = line.choice(("source", "leaf", "number"))
            if word == "source":
                function.where = Location(line.string(), line.integer(0, MOST_NUMBERED), 1)
                self.has_source, self.order = True, function.where.line
            elif word == "number":
                self.bases.append((line.integer(0, MOST_NUMBERED), self._leaf(line)))
            self.leaf |= word == "leaf"

    def read(self, lines: list[Line]) -> Function:
        """Names may be used above their definitions, so those are read first."""
        self.heading(lines[0])
        diagnostics: list[Diagnostic] = []
        for line in lines[1:]:
            try:
                self._declare(line)
            except InputError as failure:
                diagnostics += failure.diagnostics
        for item, line in [] if diagnostics else self.lines.items():
            try:
                if isinstance(item, Node):
                    self._define(item, line)
                else:
                    self._block_hints(item, line)
            except InputError as failure:
                diagnostics += failure.diagnostics
        if diagnostics:
            raise InputError(diagnostics)
        if not self.function.blocks:
            raise error(self.where, f"'{self.function.name}' has no body")
        self._connect_blocks()
        self._number_nodes()
        self._verify()
        cfg.analyse(self.function)
        return self.function

    def _declare(self, line: Line) -> None:
        function = self.function
        if _SLOT.fullmatch(line.peek()):
            self._slot(line)
            return
        is_label = line.peek().startswith(".L")
        if is_label or not function.blocks:
            block = Block(line.take() if is_label else "")
            if block.name in self.blocks:
                raise error(line.start(), f"label '{block.name}' is defined twice")
            self.blocks[block.name] = block
            function.blocks.append(block)
            if is_label:
                self.lines[block] = line
                line.expect(":")
                return
        name, width, block = "", 0, function.blocks[-1]
        if line.peek(1) in (":", "="):
            name = line.name()
            if name in _RESERVED or name in self.values:
                why = "is a keyword" if name in _RESERVED else "is defined twice"
                raise error(line.start(), f"'{name}' {why}")
            width = line.integer(1, MOST_BITS) if line.accept(":") else 0
            line.expect("=")
        sized = _SIZED.fullmatch(line.peek())
        op = _OPERATIONS.get(sized[1] if sized else line.peek())
        if op is None:
            raise line.expected("an operation", suggest(line.peek(), _OPERATIONS))
        line.take()
        node = function.new(op, width, [], block, line.number)
        node.bits = int(sized[2]) if sized else 0
        self.lines[node] = line
        if name:
            self.values[name] = node
        if _NUMBERED.fullmatch(name):
            self.numbered[int(name[1:])] = node
        if op == ir.ARG:
            function.args.append(node)
        elif op == ir.PHI:
            block.phis.append(node)
        elif ir.is_effect(op):
            block.effects.append(node)

    def _slot(self, line: Line) -> None:
        line.expect(f"slot{len(self.function.slots)}")
        line.expect("=")
        slot = ir.Slot(SLOT_KINDS.index(line.choice(SLOT_KINDS)), 0, 1)
        self.function.slots.append(slot)
        for _ in line.more_items():
            word = line.choice(("size", "align", "offset"))
            low = -MOST_BYTES if word == "offset" else 0
            setattr(slot, word, line.alignment() if word == "align" else line.integer(low))
        line.end()

    def _block(self, line: Line) -> Block:
        if not line.peek() or line.peek() not in self.blocks:
            raise line.expected("a label of this function", suggest(line.peek(), self.blocks))
        return self.blocks[line.take()]

    def _block_hints(self, block: Block, line: Line) -> None:
        for _ in line.hints():
            line.expect("from")
            while line.in_item():
                self.pred_hints.setdefault(block, []).append(self._block(line))

    def _leaf(self, line: Line) -> _Leaf:
        slot = _SLOT.fullmatch(line.peek())
        if line.peek() == "@":
            leaf = _Leaf(ir.GLOBAL, line.symbol(), 0, line.offset())
        elif slot is not None:
            line.take()
            leaf = _Leaf(ir.FRAME, "", int(slot[1]), line.offset())
        elif line.accept("undef"):
            leaf = _Leaf(ir.UNDEF)
        elif line.peek() == "-" or line.peek()[:1].isdigit():
            leaf = _Leaf(ops.CONST, value=line.integer(-(1 << MOST_BITS), 1 << MOST_BITS))
        else:
            hint = suggest(line.peek(), self.values)
            raise line.expected("a value of this function, a number or an address", hint)
        leaf.width = line.integer(1, MOST_BITS) if line.accept(":") else 0
        return leaf

    def _operand(self, line: Line) -> Node | _Leaf:
        return self.values[line.take()] if line.peek() in self.values else self._leaf(line)

    def _make_leaf(self, leaf: _Leaf, usual: int, line: Line) -> Node:
        width = leaf.width or usual or self.target.word
        if leaf.op == ops.CONST:
            if not -(1 << width - 1) <= leaf.value < 1 << width:
                raise error(line.start(), f"a constant here does not fit in {width} bits")
            return self.function.const(leaf.value, width)
        if leaf.op == ir.FRAME and leaf.index >= len(self.function.slots):
            raise error(line.start(), f"there is no slot{leaf.index}")
        return self.function.leaf(leaf.op, width, leaf.name, leaf.index, leaf.value)

    def _define(self, node: Node, line: Line) -> None:
        op, operands = node.op, list[Node | _Leaf]()
        if op in (ir.CALL, ir.TAIL_CALL):
            node.call = ir.Call(ir.Signature([], []))
        elif op == ir.ASM:
            node.asm = ir.InlineAsm("", line.start())
        node.cases = [] if op in (ir.SWITCH, ir.TABLE_JUMP) else None
        self._flags(node, line)
        more = line.in_item()
        while more:
            if line.peek() in _ATTRIBUTES:
                self._attribute(node, line)
            elif op == ir.PHI:
                line.expect("[")
                operands.append(self._operand(line))
                line.expect(",")
                self.phi_sources.setdefault(node, []).append(self._block(line))
                line.expect("]")
            elif line.peek().startswith(".L") and ir.is_terminator(op):
                assert node.block is not None
                node.block.succs.append(self._block(line))
            else:
                operands.append(self._operand(line))
            more = line.accept(",")
        if line.peek() not in ("", HINTS):
            raise line.expected("',' or the end of the line")
        values = [one for one in operands if isinstance(one, Node)]
        usual = usual_width(op, node.width, values, self.target.word)
        for one in operands:
            arg = one if isinstance(one, Node) else self._make_leaf(one, usual, line)
            if arg.block is node.block and op != ir.PHI and arg.number >= node.number:
                raise error(line.start(), "a value is used here before it is defined")
            ir.add_operand(node, arg)
        self._hints(node, line)

    def _flags(self, node: Node, line: Line) -> None:
        while True:
            if line.peek() in FLAGS:
                node.flags |= FLAGS[line.take()]
            elif node.call is not None and line.peek() in CALL_FLAGS:
                setattr(node.call, line.take(), True)
            elif node.asm is not None and line.accept("variable"):
                node.asm.is_variable = True
            else:
                return

    def _attribute(self, node: Node, line: Line) -> None:
        word, block, call, asm = line.take(), node.block, node.call, node.asm
        assert block is not None
        if node.op not in _ATTRIBUTES[word]:
            raise error(line.where(1), f"'{ir.NAMES[node.op]}' has no '{word}'")
        if word == "index":
            node.index = line.integer(0, MOST_NUMBERED)
        elif word == "align":
            node.align = line.alignment()
        elif word == "in_space":
            node.space = line.integer(0, len(self.target.spaces) - 1)
        elif word == "from_space":
            node.value = line.integer(0, len(self.target.spaces) - 1)
        elif word == "low_bits":
            node.bits = line.integer(1, MOST_BITS)
        elif word == "named":
            node.name = line.string()
        elif word == "stride":
            node.value = line.integer(0, 1 << MOST_BITS)
        elif word == "does":
            node.name = line.choice(_ATOMICS)
        elif word == "ordering":
            node.value = ORDERINGS.index(line.choice(ORDERINGS))
        elif word == "table":
            node.name = line.symbol()
        elif word == "weights":
            block.weights = []
            while line.in_item():
                block.weights.append(line.integer())
        elif node.cases is not None:
            value, to = line.integer(0, 1 << MOST_BITS), self._block(line)
            block.succs += [] if to in block.succs else [to]
            node.cases.append((value, block.succs.index(to)))
        elif call is not None and word == "signature":
            call.signature = line.signature()
        elif call is not None:
            call.registers, call.result_registers = line.registers(self.target)
        elif asm is not None and word == "text":
            asm.text = line.string()
        elif asm is not None and word == "operand":
            asm.operands.append(self._asm_operand(line))
        elif asm is not None and word == "label":
            asm.labels.append(line.string())
        elif asm is not None and self.function.stage == ir.LOWERED and line.peek() != '"cc"':
            asm.clobbers.append(line.register(self.target).name.lower())
        elif asm is not None:
            asm.clobbers.append(line.string())

    def _asm_operand(self, line: Line) -> ir.AsmOperand:
        operand = ir.AsmOperand(line.string())
        while line.in_item():
            word = line.choice(_ASM_WORDS)
            if word == "fixed":
                operand.fixed = line.register(self.target)
            elif word == "class":
                classes = {ir_writer.spell(one.name): one for one in self.target.classes}
                operand.registers = classes[line.choice(classes)]
            elif word == "constant":
                leaf = self._leaf(line)
                operand.constant = Immediate(leaf.value, leaf.name)
            else:
                flag = word in ("early", "indirect")
                setattr(operand, word, True if flag else line.integer(0, MOST_BITS))
        return operand

    def _hints(self, node: Node, line: Line) -> None:
        for _ in line.hints():
            word = line.choice(("line", "number", "users"))
            if word == "line":
                self.order = line.integer(0, MOST_NUMBERED)
            elif word == "number":
                self.numbered.setdefault(line.integer(0, MOST_NUMBERED), node)
            while word == "users" and line.in_item():
                self.user_hints.setdefault(node, []).append(line.integer())
        if self.has_source:
            node.order = self.order
            if node.asm is not None:
                node.asm.where = Location(self.function.where.file, node.order, 1)

    def _connect_blocks(self) -> None:
        blocks = self.function.blocks
        for block in blocks:
            for succ in dict.fromkeys(block.succs):
                succ.preds.append(block)
        for block, hinted in self.pred_hints.items():
            if len(hinted) == len(block.preds) and set(hinted) == set(block.preds):
                block.preds = hinted
        for block in blocks:
            for phi in block.phis:
                sources = self.phi_sources.get(phi, [])
                if len(sources) != len(block.preds) or set(sources) != set(block.preds):
                    message = "a phi needs one value for each block that leads to its own"
                    raise error(self.lines[phi].start(), message)
                given = dict(zip(sources, phi.args, strict=True))
                phi.args = [given[pred] for pred in block.preds]

    def _number_nodes(self) -> None:
        """Give nodes the numbers that the text asks for, and the others numbers above those."""
        function = self.function
        nodes = [item for item in self.lines if isinstance(item, Node)]
        for number, leaf in self.bases:
            if leaf.op != ops.CONST:
                width = leaf.width or self.target.word
                base = function.leaf(leaf.op, width, leaf.name, leaf.index, leaf.value)
                self.numbered.setdefault(number, base)
        wanted = {node: number for number, node in self.numbered.items()}
        function.node_count = max(self.numbered, default=-1) + 1
        leaves = [arg for node in nodes for arg in node.args if arg.block is None]
        for node in dict.fromkeys(nodes + leaves + function.addresses()):
            node.number = wanted.get(node, function.node_count)
            function.node_count += node not in wanted
        for node in nodes:
            node.users.sort(key=lambda user: user.number)
            hinted = self.user_hints.get(node, [])
            if sorted(hinted) == [user.number for user in node.users]:
                users = {user.number: user for user in node.users}
                node.users = [users[number] for number in hinted]

    def _verify(self) -> None:
        nodes = [item for item in self.lines if isinstance(item, Node)]
        try:
            lowered = self.function.stage == ir.LOWERED
            widths = self.context.costs.lowered_widths() if lowered else None
            verify(self.function, widths, self.target.word, nodes)
        except MalformedIR as failure:
            line, what = self.lines.get(failure.what), failure.what
            subject = f"'{ir.NAMES[what.op]}'" if isinstance(what, Node) else "this block"
            where = self.where if line is None else line.start()
            raise error(where, f"{subject} is wrong: {failure.promise}") from None
