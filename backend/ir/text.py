"""Print the IR for people to read."""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Function, Node
from backend.ir.walk import schedule
from isa.expr import ops

_FLAGS = (
    (ir.VOLATILE, "volatile"),
    (ir.NO_SIGNED_WRAP, "nsw"),
    (ir.NO_UNSIGNED_WRAP, "nuw"),
    (ir.DISJOINT, "disjoint"),
    (ir.EXACT, "exact"),
    (ir.NON_NEGATIVE, "nneg"),
)
_SLOT_KINDS = ("local", "incoming", "outgoing", "dynamic")
_ORDERINGS = ("relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst")
_ALIGNED = (ops.LOAD, ir.SLOAD, ir.STORE, ir.ALLOCA, ir.MEMCPY, ir.MEMMOVE, ir.MEMSET)


class _Printer:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.labels = {block: f"b{index}" for index, block in enumerate(function.blocks)}
        self.lines = schedule(function)
        values = [
            node for nodes in self.lines.values() for node in nodes if node.width or node.users
        ]
        self.names = {node: f"v{index}" for index, node in enumerate(values)}

    def listing(self) -> list[tuple[str, Node | None]]:
        lines: list[tuple[str, Node | None]] = [(f"function {self.function.name}", None)]
        for index, slot in enumerate(self.function.slots):
            place = f" at {slot.offset}" if slot.kind == ir.INCOMING else ""
            kind = _SLOT_KINDS[slot.kind]
            text = f"  slot{index}: {kind}{place}, {slot.size} bytes, align {slot.align}"
            lines.append((text, None))
        for block, nodes in self.lines.items():
            comment = f"  ; {block.name}" if block.name else ""
            lines.append((f"{self.labels[block]}:{comment}", None))
            lines += [("  " + self._line(block, node), node) for node in nodes]
        return lines

    def _operand(self, node: Node) -> str:
        if node.op == ops.CONST:
            return str(ops.signed(node.value, node.width) if node.width > 1 else node.value)
        if node.op in (ir.GLOBAL, ir.FRAME):
            base = f"@{node.name}" if node.op == ir.GLOBAL else f"slot{node.index}"
            return f"{base}{node.value:+}" if node.value else base
        return "undef" if node.op == ir.UNDEF else self.names.get(node, "?")

    def _line(self, block: Block, node: Node) -> str:
        op = node.op
        words = [ir.NAMES[op] if op != ir.DEAD else "dead"]
        if op in (ops.LOAD, ir.SLOAD, ir.STORE):
            words[0] += str(node.bits)
        words += [name for flag, name in _FLAGS if node.flags & flag]
        operands = [self._operand(arg) for arg in node.args]
        if op == ir.PHI:
            preds = [self.labels.get(pred, "?") for pred in block.preds]
            operands = [f"[{value}, {pred}]" for value, pred in zip(operands, preds, strict=False)]
        elif op in (ir.ARG, ir.RESULT):
            operands.append(str(node.index))
        elif op == ir.ATOMIC:
            words.append(node.name)
            operands.append(_ORDERINGS[node.value] + (" local" if node.index else ""))
        elif op in _ALIGNED:
            operands.append(f"align {node.align}")
        elif node.asm is not None:
            operands.insert(0, repr(node.asm.text))
        elif ir.is_terminator(op):
            succs = [self.labels.get(succ, "?") for succ in block.succs]
            if node.cases is not None:
                succs = succs[: op == ir.SWITCH] + [f"{v}: {succs[i]}" for v, i in node.cases]
            operands += succs
        text = " ".join([*words, ", ".join(operands)]).rstrip()
        if node not in self.names:
            return text
        return self.names[node] + (f":{node.width}" if node.width else "") + f" = {text}"


def format_function(function: Function) -> str:
    return "".join([f"{text}\n" for text, _ in _Printer(function).listing()])


def stable_listing(function: Function) -> list[tuple[str, Node | None]]:
    """Each line with its node. A value is named by its node's number, which no pass changes."""
    printer = _Printer(function)
    printer.names = {node: f"v{node.number}" for node in printer.names}
    return printer.listing()
