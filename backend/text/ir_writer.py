"""Print the IR, at either stage, as `ir_reader` reads it.

What follows `;!` on a line is a hint. Hints do not change what a function means. They keep what
passes use to choose among equals, so that text compiles to the same code as what it was made from.
"""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.ir import SLOT_KINDS, Block, Function, Node
from backend.ir.walk import schedule
from backend.text.kernel_mark import format_kernel
from isa.asm.tokens import quote
from isa.expr import ops
from isa.model import Register

FLAGS: Final = {
    "volatile": ir.VOLATILE,
    "nsw": ir.NO_SIGNED_WRAP,
    "nuw": ir.NO_UNSIGNED_WRAP,
    "disjoint": ir.DISJOINT,
    "exact": ir.EXACT,
    "nneg": ir.NON_NEGATIVE,
    "nsz": ir.NO_SIGNED_ZEROS,
    "invariant": ir.INVARIANT,
}
CALL_FLAGS: Final = ("tail", "must_tail", "returns_twice")
PARAMETER_FLAGS: Final = ("sign_extend", "zero_extend", "inreg")
ORDERINGS: Final = ["relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"]
SIZED: Final = (ops.LOAD, ir.SLOAD, ir.STORE, ir.ATOMIC)  # their names end in their `bits`
ALIGNED: Final = (*SIZED, ir.ALLOCA, ir.MEMCPY, ir.MEMMOVE, ir.MEMSET)
INDEXED: Final = (ir.GET_STACK, ir.MEMCPY, ir.MEMMOVE, ir.MEMSET, ir.ATOMIC)
_PLAIN: Final = re.compile(r"[A-Za-z_.$][\w.$]*", re.ASCII)


def spell(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else quote(name)


def _label_of(symbol: ir.Symbol) -> str:
    """In quotes, where it would be taken for a block's."""
    return f"{quote(symbol.name) if symbol.name.startswith('.L') else spell(symbol.name)}:"


def usual_width(op: int, width: int, values: list[Node], word: int) -> int:
    """That of a constant or an address with none written. `values` are the other operands."""
    if ops.is_compare(op) and values:
        return values[0].width
    keeps_width = not (ir.is_effect(op) or op in (ops.ZEXT, ops.SEXT, ops.TRUNC, ops.CONCAT))
    return width if keeps_width and not ops.is_compare(op) else word


def _address(symbol: str, offset: int) -> str:
    return f"@{spell(symbol)}" + (f"{offset:+}" if offset else "")


def _leaf(node: Node, usual: int) -> str:
    if node.op == ops.CONST:
        text = str(ops.signed(node.value, node.width) if node.width > 1 else node.value)
    elif node.op == ir.GLOBAL:
        text = _address(node.name, node.value)
    elif node.op == ir.FRAME:
        text = f"slot{node.index}" + (f"{node.value:+}" if node.value else "")
    else:
        text = "undef"
    return text if node.width == usual else f"{text}:{node.width}"


def _parameter(parameter: ir.Parameter) -> str:
    words = [str(parameter.width), *[flag for flag in PARAMETER_FLAGS if getattr(parameter, flag)]]
    words += [f"byval {parameter.byval}"] if parameter.byval >= 0 else []
    words += [f"align {parameter.align}"] if parameter.align != 1 else []
    return " ".join(words)


def _signature(signature: ir.Signature) -> str:
    parameters = [_parameter(parameter) for parameter in signature.parameters]
    if signature.named >= 0:
        parameters.insert(signature.named, "...")
    return f"({', '.join(parameters)}) -> ({', '.join(map(_parameter, signature.results))})"


def _registers(inputs: list[Register], outputs: list[Register]) -> list[str]:
    lists = [", ".join(spell(register.name) for register in one) for one in (inputs, outputs)]
    return [f"registers ({lists[0]}) -> ({lists[1]})"] if inputs or outputs else []


def _asm(asm: ir.InlineAsm) -> list[str]:
    items = [f"text {quote(asm.text)}"]
    for operand in asm.operands:
        words = ["operand", quote(operand.constraint)]
        words += [f"input {operand.input}"] if operand.input >= 0 else []
        words += [f"result {operand.result}"] if operand.result >= 0 else []
        words += [f"width {operand.width}"] if operand.width else []
        words += ["early"] * operand.early + ["indirect"] * operand.indirect
        words += [f"fixed {spell(operand.fixed.name)}"] if operand.fixed else []
        words += [f"class {spell(operand.registers.name)}"] if operand.registers else []
        if operand.constant is not None:
            symbol, value = operand.constant.symbol, operand.constant.value
            words.append(f"constant {_address(symbol, value) if symbol else value}")
        items.append(" ".join(words))
    items += [f"clobber {quote(name)}" for name in asm.clobbers]
    return items + [f"label {quote(name)}" for name in asm.labels]


def _placement(symbol: ir.Symbol) -> list[str]:
    items = [f"linkage {symbol.linkage}"] if symbol.linkage != "global" else []
    items += [f"section {quote(symbol.section)}"] if symbol.section else []
    return items + ([f"align {symbol.align}"] if symbol.align != 1 else [])


def _hinted(text: str, hints: list[str]) -> str:
    return f"{text}  ;! {', '.join(hints)}" if hints else text


class _Writer:
    def __init__(self, function: Function, word: int, exact: bool) -> None:
        self.function = function
        self.word = word
        self.exact = exact
        self.positions = {block: index for index, block in enumerate(function.blocks)}
        self.nodes = schedule(function)
        self.listed = {node for nodes in self.nodes.values() for node in nodes}
        self.order = -1  # of the line before
        if exact:
            self._add_unused()

    def _add_unused(self) -> None:
        """A pure node that nothing uses still counts among the users of its operands."""
        pending = [node for nodes in self.nodes.values() for node in nodes]
        while pending:
            for user in pending.pop().users:
                if user not in self.listed and user.block is not None and user.block in self.nodes:
                    if all(arg.block is None or arg in self.listed for arg in user.args):
                        self.listed.add(user)
                        self.nodes[user.block].insert(-1, user)
                        pending.append(user)

    def listing(self, leaf: bool) -> list[tuple[str, Node | None]]:
        lines: list[tuple[str, Node | None]] = [(text, None) for text in self._heading(leaf)]
        for block, nodes in self.nodes.items():
            label = f"{self._label(block)}:"
            places = [self.positions.get(pred, -1) for pred in block.preds]
            if not self.exact:
                label += f"  ; {block.name}" if block.name else ""
            elif places != sorted(places):
                label = _hinted(label, [f"from {' '.join(map(self._label, block.preds))}"])
            lines.append((label, None))
            for node in nodes:
                lines.append((_hinted("  " + self._line(block, node), self._hints(node)), node))
        return lines

    def _heading(self, leaf: bool) -> list[str]:
        function, hints = self.function, []
        items = [f"function {_signature(function.signature)}", *_placement(function)]
        items += ["optimize_size"] * function.optimize_size + ["naked"] * function.naked
        items += [f"given {quote(one)}" for one in function.given]
        items += [f"kernel {quote(format_kernel(function.kernel))}"] if function.kernel else []
        items += _registers(function.registers, function.result_registers)
        if self.exact:
            items.append(f"stage {function.stage}")
            items += [f"after {function.after}"] if function.after else []
            hints = [f"source {quote(function.where.file)} {function.where.line}"] + ["leaf"] * leaf
            bases = [node for node in function.addresses() if not node.value]
            hints += [f"number {node.number} {_leaf(node, self.word)}" for node in bases]
        lines = [_label_of(function), _hinted("  " + ", ".join(items), hints)]
        for index, slot in enumerate(function.slots):
            text = f"  slot{index} = {SLOT_KINDS[slot.kind]}, size {slot.size}, align {slot.align}"
            lines.append(text + (f", offset {slot.offset}" if slot.offset else ""))
        return lines

    def _label(self, block: Block) -> str:
        return f".L{self.positions.get(block, '?')}"

    def _hints(self, node: Node) -> list[str]:
        if not self.exact:
            return []
        hints = [] if node.width or node.users else [f"number {node.number}"]
        hints += [f"line {node.order}"] if node.order != self.order else []
        self.order = node.order
        users = [user.number for user in node.users if user in self.listed]
        return hints + ([f"users {' '.join(map(str, users))}"] if users != sorted(users) else [])

    def _line(self, block: Block, node: Node) -> str:
        op, call = node.op, node.call
        words = [ir.NAMES[op] + (str(node.bits) if op in SIZED and node.bits else "")]
        words += [name for name, flag in FLAGS.items() if node.flags & flag]
        words += [flag for flag in CALL_FLAGS if call is not None and getattr(call, flag)]
        words += ["variable"] if node.asm is not None and node.asm.is_variable else []
        values = [arg for arg in node.args if arg.block is not None]
        usual = usual_width(op, node.width, values, self.word)
        items = [_leaf(arg, usual) if arg.block is None else f"v{arg.number}" for arg in node.args]
        if op == ir.PHI:
            ways = zip(items, map(self._label, block.preds), strict=False)
            items = [f"[{value}, {label}]" for value, label in ways]
        text = " ".join([*words, ", ".join(items + self._attributes(block, node))]).rstrip()
        if not node.width:
            return f"v{node.number} = {text}" if node.users else text
        return f"v{node.number}:{node.width} = {text}"

    def _attributes(self, block: Block, node: Node) -> list[str]:
        op, items = node.op, []
        if op in (ir.ARG, ir.RESULT) or (op in INDEXED and node.index):
            items.append(f"index {node.index}")
        if op == ir.PHI and node.value:
            items.append(f"stride {node.value}")
        if op == ir.ATOMIC:
            items += [f"does {node.name}", f"ordering {ORDERINGS[node.value]}"]
        if op == ir.INTRINSIC:
            items.append(f"named {quote(node.name)}")
        if op == ir.ARG and node.bits:
            items.append(f"low_bits {node.bits}")
        if op in ALIGNED:
            items.append(f"align {node.align}")
            items += [f"in_space {node.space}"] if node.space else []
        if op in (ir.MEMCPY, ir.MEMMOVE) and node.value:
            items.append(f"from_space {node.value}")
        if node.call is not None:
            items.append(f"signature {_signature(node.call.signature)}")
            items += _registers(node.call.registers, node.call.result_registers)
        if node.asm is not None:
            items += _asm(node.asm)
        if ir.is_terminator(op):
            labels = [self._label(succ) for succ in block.succs]
            items += labels + [f"case {value} {labels[to]}" for value, to in node.cases or []]
            items += [f"table @{spell(node.name)}"] if op == ir.TABLE_JUMP else []
            items += [f"weights {' '.join(map(str, block.weights))}"] if block.weights else []
        return items


def format_function(function: Function, word: int, leaf: bool = False) -> str:
    """`leaf`: it is compiled before its callers, which then know what it clobbers."""
    return "".join(f"{text}\n" for text, _ in _Writer(function, word, True).listing(leaf))


def listing(function: Function, word: int) -> list[tuple[str, Node | None]]:
    """Each line with its node, but no stage or hints. No pass changes the name of a value."""
    return _Writer(function, word, False).listing(False)


def _piece(piece: bytes | int | ir.Address) -> str:
    if isinstance(piece, int):
        return f"zeros {piece}"
    if isinstance(piece, bytes):
        return f"bytes {quote(piece.decode('ascii', 'surrogateescape'))}"
    minus = f" minus @{spell(piece.minus)}" if piece.minus else ""
    return f"address {_address(piece.symbol, piece.offset)}:{8 * piece.size}{minus}"


def format_globals(
    data: list[ir.Data], aliases: list[ir.Alias], weak: list[str], assembly: str
) -> str:
    """All of a module but its functions."""
    lines = []
    for one in data:
        items = ["constant" if one.constant else "variable", *_placement(one)]
        lines += [_label_of(one), "  " + ", ".join(items)]
        lines += [f"  {_piece(piece)}" for piece in one.pieces]
        missing = one.size - sum(map(piece_size, one.pieces))
        lines += [f"  zeros {missing}"] if missing > 0 else []
    for alias in aliases:
        items = [f"alias {_address(alias.symbol, alias.offset)}", *_placement(alias)]
        lines += [_label_of(alias), "  " + ", ".join(items)]
    lines += [f"weak @{spell(name)}" for name in weak]
    lines += [f"assembly {quote(assembly)}"] if assembly else []
    return "".join(f"{line}\n" for line in lines)


def piece_size(piece: bytes | int | ir.Address) -> int:
    if isinstance(piece, ir.Address):
        return piece.size
    return piece if isinstance(piece, int) else len(piece)
