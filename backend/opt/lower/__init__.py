"""Lower a function to what a target's registers, memory and calling convention can hold.

Leaves true:
- Every value is a word or, where registers come in pairs, a pair. Only comparisons have width 1;
  they are the only conditions, and their only other use is a ZEXT to the word.
- Pair-wide and floating-point operations are native. Word-wide integer ones are as they were.
- With carry chains, sums, differences, comparisons and constant shifts may be of several words.
- Every access is of a size that the target has, and naturally aligned.
- Symbols, slots, the stack pointer and the addresses of accesses count the machine's cells.
- Arguments and results have their registers and stack slots.
- No SWITCH, ALLOCA, VA_START or block operation is left, and `cfg.analyse` is up to date.
"""

from __future__ import annotations

from backend.ir import Function, cfg
from backend.ir.dead_code import fold_constant_branches
from backend.opt.lower.block_loops import expand_block_loops
from backend.opt.lower.branches import make_tail_calls, split_conditions
from backend.opt.lower.cells import address_cells, in_bytes
from backend.opt.lower.exchange_loops import expand_exchange_loops
from backend.opt.lower.in_line import expand_in_line
from backend.opt.lower.legalise import legalise
from backend.opt.lower.stack import realign_slots
from backend.opt.lower.switches import lower_switches
from backend.opt.lower.symbols import make_wide_addresses
from backend.target.context import Context
from isa.source import error


def lower(function: Function, context: Context) -> None:
    abi = context.target.abi
    if abi is None:
        name = context.target.name
        raise error(function.where, f"target '{name}' has no 'abi', which compiling needs")
    cell = context.target.mem.cell_bytes
    abi = in_bytes(abi, cell)
    pointer = context.target.data_model.pointer_bits
    expand_block_loops(function, pointer)
    lower_switches(function, context)
    steers_wave = context.target.lanes is not None  # then branches cost more, and calls return
    if context.optimize and not steers_wave:
        split_conditions(function, context.costs)
    cfg.analyse(function)
    if context.target.lanes is not None:
        expand_exchange_loops(function, context.target_info)
    if context.target_info.in_line:
        for rule in expand_in_line(function, context.target_info.in_line):
            if context.fired is not None:
                context.fired.append((rule.name, rule.where))
    realign_slots(function, abi.stack_align, pointer)
    legalise(function, context, abi)
    if abi.address:
        make_wide_addresses(function, context.target_info)
    fold_constant_branches(function)
    if context.optimize and not steers_wave:
        make_tail_calls(function)
    cfg.analyse(function)
    if cell > 1:
        address_cells(function, context.target)
