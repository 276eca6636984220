"""Give a kernel its stack, which no caller has set up."""

from __future__ import annotations

from backend.ir import Kernel
from backend.mir import MachineFunction
from backend.target.context import Context
from backend.target.snippets import BORROWED_BYTES, entry_state, has_calls, stack_symbol
from isa.model import Immediate, Value
from isa.model.legality import refusal
from isa.source import error


def start_stack(function: MachineFunction, kernel: Kernel, context: Context) -> None:
    """The code comes first of all, while the entry state is whole."""
    prologue = context.target_info.prologues[kernel.convention]
    convention = context.target.conventions[kernel.convention]
    if not prologue.lines:
        needs = f"which '{function.name}' needs for its stack"
        raise context.target_info.lacks(f"no `prologue` for kernels, {needs}", function.where)
    values: dict[str, Value] = {"stack": Immediate(function.frame_size + BORROWED_BYTES)}
    if has_calls(function) or function.dynamic_stack:
        values["stack"] = Immediate(0, stack_symbol(function.name))
    for name, registers in entry_state(convention, kernel.uses).items():
        values.update({f"{name}_{n}": register for n, register in enumerate(registers)})
    instrs = prologue.build(values, 0)
    for instr in instrs:
        reason = refusal(context.target, instr.desc, instr.ops)
        if reason:
            raise error(convention.where, f"in the `prologue`, '{instr.desc.name}': {reason}")
    function.blocks[0].instrs[:0] = instrs
