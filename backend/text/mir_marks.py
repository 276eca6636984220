"""The directives that make machine IR lossless: its stage, and what its instructions do not show.

A function that opens with `.stage` is *marked*. Only such a function may have the other marks, and
only such a function is printed with them.
"""

from __future__ import annotations

import math
from typing import Final

from backend import mir
from backend.mir import MachineBlock, MachineFunction
from backend.target.context import Context
from backend.text.kernel_mark import format_kernel, read_kernel
from isa.asm.tokens import Sentence, quote, symbol_name
from isa.model import Immediate, Target
from isa.source import suggest

# Each with how it is written.
FUNCTION_MARKS: Final = {
    ".stage": f".stage {'|'.join(mir.STAGES)}[, LAST_PASS]",
    ".linkage": ".linkage local",
    ".in_section": '.in_section "NAME"',
    ".alignment": ".alignment BYTES",
    ".optimize_size": ".optimize_size",
    ".kernel": '.kernel "CONVENTION FACT=VALUE ..."',
    ".frame_size": ".frame_size BYTES",
    ".saved": ".saved REGISTER, ...",
    ".anchor": '.anchor SYMBOL, "SECTION", OFFSET',
}
_BLOCK_USAGE: Final = (
    "expected `.block` with any of to(LABELS) from(LABELS) weights(NUMBERS) odds(NUMBERS) "
    "frequency(NUMBER) depth(NUMBER)"
)
_BLOCK_NOTES: Final = ("to", "from", "weights", "odds", "frequency", "depth")
_MOST_ALIGN: Final = 1 << 32
_MOST_NUMBER: Final = 1e30


def function_marks(function: MachineFunction, context: Context) -> list[str]:
    lines = [f".stage {function.stage}" + (f", {function.after}" if function.after else "")]
    lines += [".linkage local"] if function.linkage == "local" else []
    lines += [f".in_section {quote(function.section)}"] if function.section else []
    lines += [f".alignment {function.align}"] if function.align > 1 else []
    lines += [".optimize_size"] if function.optimize_size else []
    lines += [f".kernel {quote(format_kernel(function.kernel))}"] if function.kernel else []
    counted = function.frame_size and context.target.conventions  # towards a kernel's stack
    lines += [f".frame_size {function.frame_size}"] if counted else []
    lines += [f".saved {', '.join(r.name for r in function.saved)}"] if function.saved else []
    values = [value for block in function.blocks for instr in block.instrs for value in instr.ops]
    for name in sorted({value.symbol for value in values if isinstance(value, Immediate)}):
        if name in context.anchors:
            section, offset = context.anchors[name]
            lines.append(f".anchor {quote(name)}, {quote(section)}, {offset}")
    return lines


def read_function_mark(
    function: MachineFunction, sentence: Sentence, parts: list[str], target: Target
) -> None:
    word, count = sentence.tokens[0].lower(), len(parts)
    number = int(parts[-1]) if parts and parts[-1].isdecimal() and len(parts[-1]) < 20 else -1
    if word == ".stage" and count in (1, 2) and parts[0] in mir.STAGES:
        function.stage, function.after, function.marked = parts[0], "".join(parts[1:]), True
    elif word == ".linkage" and parts == ["local"]:
        function.linkage = "local"
    elif word == ".in_section" and count == 1 and parts[0] and symbol_name(parts[0]):
        function.section = symbol_name(parts[0])
    elif word == ".alignment" and count == 1 and 0 < number <= _MOST_ALIGN:
        if number & number - 1:
            raise sentence.error(1, "an alignment is a power of two")
        function.align = number
    elif word == ".optimize_size" and not parts:
        function.optimize_size = True
    elif word == ".kernel" and count == 1 and parts[0]:
        function.kernel = read_kernel(symbol_name(parts[0]), target, sentence.where())
    elif word == ".frame_size" and count == 1 and number >= 0:
        function.frame_size = number
    elif word == ".saved" and all(part.lower() in target.register_names for part in parts):
        function.saved = [target.register_names[part.lower()] for part in parts]
    elif word == ".anchor" and count == 3 and all(parts) and number >= 0:
        function.anchors[symbol_name(parts[0])] = symbol_name(parts[1]), number
    else:
        raise sentence.error(0, f"expected `{FUNCTION_MARKS[word]}`")


def block_mark(function: MachineFunction, block: MachineBlock) -> str:
    """Estimates are made afresh by each pass up to the allocator. Later ones use the last made."""
    notes = {"to": [succ.label.symbol for succ in block.succs]}
    places = [pred.index for pred in block.preds]
    if places != sorted(places):
        notes["from"] = [pred.label.symbol for pred in block.preds]
    notes["weights"] = [repr(float(weight)) for weight in block.weights or []]
    if function.is_allocated():
        even = block.odds == [1 / len(block.succs) for _ in block.succs]
        stale = len(block.odds) != len(block.succs)  # no pass reads them after `packets`
        notes["odds"] = [] if even or stale else [repr(share) for share in block.odds]
        notes["frequency"] = [] if block.frequency == 1 else [repr(float(block.frequency))]
        notes["depth"] = [str(block.loop_depth)] if block.loop_depth else []
    return " ".join([".block", *[f"{k}({', '.join(v)})" for k, v in notes.items() if v]])


class BlockMark:
    """`.block` says that all up to the next label is one block, and gives its edges."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.notes: dict[str, list[str]] = {}
        *groups, rest = "".join(sentence.tokens[1:]).split(")")
        for group in groups:
            name, opened, listed = group.partition("(")
            if name not in _BLOCK_NOTES or not opened or name in self.notes:
                raise sentence.error(0, _BLOCK_USAGE + suggest(name, _BLOCK_NOTES))
            self.notes[name] = listed.split(",") if listed else []
        if rest:
            raise sentence.error(0, _BLOCK_USAGE)

    def _numbers(self, name: str) -> list[float]:
        try:
            numbers = [float(text) for text in self.notes.get(name, [])]
        except ValueError:
            numbers = [math.nan]
        if not all(0 <= number < _MOST_NUMBER for number in numbers):
            raise self.sentence.error(0, f"{name}(...) takes numbers from 0 to {_MOST_NUMBER:g}")
        return numbers

    def estimate(self, block: MachineBlock) -> None:
        """Give a block that has its successors the numbers of this mark."""
        count, weights = len(block.succs), self._numbers("weights")
        if weights and (len(weights) != count or not sum(weights)):
            raise self.sentence.error(0, "weights(...) has one for each successor, not all zero")
        block.weights = weights or None
        block.odds = self._numbers("odds") or [1 / count for _ in block.succs]
        block.frequency = (self._numbers("frequency") or [1.0])[0]
        block.loop_depth = int((self._numbers("depth") or [0])[0])
