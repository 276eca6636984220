"""What the allocator is told, and what it answers.

A register is a number: those below `len(RegisterFile.units)` are physical, the rest virtual.
Fixed registers (arguments, results, flags) appear as physical operands, joined to virtual ones by
copies. A physical register is live from its definition, or the function's entry, to its last use.
"""

from __future__ import annotations

from typing import Final

# Kinds of instruction. The client writes the first two; the allocator may add all but the first.
PLAIN: Final = 0
COPY: Final = 1  # defs[0] = uses[0], or = part `part` of uses[0]
SPILL: Final = 2  # slot = uses[0]
RELOAD: Final = 3  # defs[0] = slot
REMAT: Final = 4  # defs[0] = what the client's instruction `origin` computes, from no input


class RegisterClass:
    """Interchangeable registers, most preferred first."""

    def __init__(self, name: str, order: list[int], spill_bytes: int) -> None:
        self.name = name
        self.order = order
        self.spill_bytes = spill_bytes  # 0 if the class cannot be stored


class RegisterFile:
    """A machine's registers. Two of them overlap when they share a unit."""

    def __init__(
        self,
        units: list[list[int]],
        parts: list[list[int]],
        classes: list[RegisterClass],
        preserved: list[int],
    ) -> None:
        self.units = units  # by physical register
        self.parts = parts  # by physical register: a tuple's parts, low first; else empty
        self.classes = classes  # a register in no class is never allocated, and never tracked
        self.preserved = preserved  # the first use of one of these costs a save and a restore


class Instr:
    """One instruction: it reads all its uses, then clobbers, then writes its defs."""

    def __init__(self, kind: int, defs: list[int], uses: list[int], origin: int) -> None:
        self.kind = kind
        self.defs = defs
        self.uses = uses
        self.origin = origin  # the client's own number for it; -1 for an added copy or spill
        self.ties: list[tuple[int, int]] | None = None  # (def, use) positions sharing a register
        self.early = False  # no def may overlap a use, other than the one it is tied to
        self.clobbers: list[int] | None = None  # units destroyed; calls share one list object
        self.remat_cost = 0  # above 0: has one def, no virtual use, and may be repeated anywhere
        self.terminator = False  # terminators end a block; no code is put between or after them
        self.commutes = False  # uses 0 and 1 may be exchanged to suit a tie ...
        self.commuted = False  # ... and the allocator did so
        self.gathers = False  # defs[0] is a tuple made of uses, low first; once allocated, ...
        # ... each use is its own part of the tuple, or lies outside it
        self.part = -1
        self.slot = -1


class Phi:
    """A value that is `args[i]` on arrival from the block's predecessor `i`."""

    def __init__(self, dest: int, args: list[int]) -> None:
        self.dest = dest
        self.args = args  # -1 where the value is undefined


class Block:
    """Straight-line code. No edge runs from a block with several successors to one with several
    predecessors, and terminators define no virtual register."""

    def __init__(self, frequency: float, loop_depth: int) -> None:
        self.phis: list[Phi] = []
        self.instrs: list[Instr] = []
        self.preds: list[int] = []
        self.succs: list[int] = []
        self.frequency = frequency  # executions per call of the function
        self.loop_depth = loop_depth


class Function:
    """Reachable blocks in reverse postorder, the entry first and without predecessors.

    Code need not be in SSA form, and a virtual register may be read where it is undefined.
    """

    def __init__(self, blocks: list[Block], classes: list[int]) -> None:
        self.blocks = blocks
        self.classes = classes  # of each virtual register, from the first


class Allocation:
    """The function with physical registers only: no phis, and no copy of a register to itself."""

    def __init__(self, blocks: list[list[Instr]], slots: list[int]) -> None:
        self.blocks = blocks  # a rematerialised definition that is no longer needed is left out
        self.slots = slots  # size in bytes of each spill slot


class AllocationError(Exception):
    """An instruction needs more registers at once than there are."""

    def __init__(self, message: str, origin: int) -> None:
        super().__init__(message)
        self.origin = origin
