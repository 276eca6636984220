"""The sizes of instructions and blocks, in cells of code, as far as relaxation has got."""

from __future__ import annotations

from backend import mir
from backend.mir import Label, MachineBlock, MachineInstr
from backend.target.context import Context
from backend.text.inline_asm import asm_size
from isa.model.legality import size_of


def growth(instr: MachineInstr, distance: int) -> int:
    """The bytes that an instruction's label adds to it at some distance, or -1 if out of reach."""
    for operand in instr.desc.operands:
        if isinstance(instr.ops[operand.index], Label):
            for kind in operand.kinds:
                if (
                    kind.low <= distance - kind.bias <= kind.high
                    if kind.relative
                    else kind.symbolic
                ):
                    return kind.extra_bytes - operand.kinds[0].extra_bytes
            return -1 if operand.kinds[0].relative else 0
    return 0


class Sizes:
    """Upper bounds, where padding may be needed."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.target = context.target
        self.grown: dict[MachineInstr, int] = {}  # bytes that a branch has gained
        self._bodies: dict[MachineBlock, int] = {}

    def of(self, instr: MachineInstr) -> int:
        if instr.desc.index == mir.ASM:
            return self.target.code_cells(asm_size(instr, self.context))
        if instr.desc.index == mir.WORD:
            return self.target.cells(self.target.word)
        return self.target.code_cells(size_of(instr.desc, instr.ops) + self.grown.get(instr, 0))

    def padding(self) -> int:
        """Before a literal pool."""
        return max(self.target.cells(self.target.word) - self.target.code_align, 0)

    def body(self, block: MachineBlock) -> int:
        """Of a block without its terminators."""
        size = self._bodies.get(block)
        if size is None:
            size = sum(self.of(instr) for instr in block.instrs[: block.body_end()])
            self._bodies[block] = size
        return size

    def forget(self, block: MachineBlock) -> None:
        self._bodies.pop(block, 0)

    def starts(self, blocks: list[MachineBlock]) -> list[int]:
        """Of each block, and last the end."""
        starts = [0]
        for number, block in enumerate(blocks):
            if block.is_data() and not blocks[number - 1].is_data():
                starts[-1] += self.padding()
            tail = sum(self.of(instr) for instr in block.instrs[block.body_end() :])
            starts.append(starts[-1] + self.body(block) + tail)
        return starts
