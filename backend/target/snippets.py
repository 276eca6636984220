"""Instructions that a description gives as they are, such as an intrinsic's or a fence's."""

from __future__ import annotations

from typing import Final

from backend import mir
from backend.mir import MachineFunction, MachineInstr
from isa.expr import evaluate, leaves
from isa.model import Convention, Instruction, Register, RegisterClass, Value

RESULT: Final = "out"
ARGUMENTS: Final = "abcdefgh"  # the names of their inputs, in order
BORROWED_BYTES: Final = 16  # of stack beyond the deepest frame, for the scavenger's pushes


class Hole(Value):
    """An operand that is named, and takes a register of some class or else a constant."""

    def __init__(self, name: str = "", registers: RegisterClass | None = None) -> None:
        self.name = name
        self.registers = registers
        self.parts: list[str] = []  # if it is a tuple made of several inputs, low first


class Snippet:
    def __init__(self) -> None:
        self.lines: list[tuple[Instruction, list[Value]]] = []
        self.result: RegisterClass | None = None
        self.inputs: dict[str, int] = {}  # the bits of each; 0 for one that must be a constant

    def build(self, values: dict[str, Value], line: int) -> list[MachineInstr]:
        """With a physical register or a constant for every name."""
        instrs = []
        for desc, operands in self.lines:
            ops = [values[one.name] if isinstance(one, Hole) else one for one in operands]
            instrs.append(MachineInstr(desc, ops + [ops[place] for place in desc.tied], line))
        return instrs


def entry_fields(convention: Convention, uses: list[str]) -> dict[str, int]:
    """The least values of the descriptor's fields that give some parts of the entry state."""
    assert convention.code is not None
    fields: dict[str, int] = {}
    conditions = [(part.name, part.condition) for part in convention.entry if part.condition]
    for _, condition in conditions:
        fields.update({leaf.name: 0 for leaf in leaves(condition)})
    for name, condition in conditions:
        if name in uses or name in convention.code.always:
            for leaf in leaves(condition):
                assert convention.descriptor is not None
                most = convention.descriptor.fields[leaf.value].most
                while fields[leaf.name] < most:
                    if evaluate(condition, convention.field_values(fields)):
                        break
                    fields[leaf.name] += 1
    return fields


def entry_state(convention: Convention, uses: list[str]) -> dict[str, list[Register]]:
    return convention.placed(entry_fields(convention, uses))


def stack_symbol(kernel: str) -> str:
    """It stands for the bytes of a kernel's stack, until all that it calls has been compiled."""
    return f".L{kernel}.stack"


def atomic_name(does: str, bits: int, space: int, gives_old: bool) -> str:
    return f"atomic.{does}.{bits}.{space}" + ("" if gives_old else ".void")


def has_calls(function: MachineFunction) -> bool:
    return any(instr.flags & mir.CALL for block in function.blocks for instr in block.instrs)


def has_stack(function: MachineFunction) -> bool:
    """Whether a kernel that has its frame needs a stack."""
    return function.frame_size > 0 or function.dynamic_stack or has_calls(function)
