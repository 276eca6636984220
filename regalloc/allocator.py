"""The register allocator's steps, in order.

The allocator is global and priority-based. It first coalesces as much as it can, then hands out
registers to whole live ranges and splits only those that do not fit, at the places where moves
are cheapest. Every choice is priced in executed instructions, from the client's block frequencies.
"""

from __future__ import annotations

from regalloc.checker import check, copy_function
from regalloc.coalesce import coalesce
from regalloc.greedy import Greedy
from regalloc.interface import Allocation, Function, RegisterFile
from regalloc.lowering import lower
from regalloc.machine import machine_of
from regalloc.prepare import prepare
from regalloc.ranges import Ranges
from regalloc.redundancy import drop_redundant_moves
from regalloc.rewrite import Rewriter


def allocate(file: RegisterFile, function: Function) -> Allocation:
    """Allocate registers, consuming `function`: its instructions come back with physical operands.

    What follows from `file` is cached, so it must not change after its first use.
    """
    code = prepare(machine_of(file), function)
    lower(code, coalesce(code))
    ranges = Ranges(code)
    ranges.build()
    greedy = Greedy(ranges)
    greedy.run()
    allocation = Rewriter(ranges, greedy.occupancy).run()
    ranges.dissolve()
    drop_redundant_moves(code.machine, code.blocks, allocation.blocks)
    return allocation


def allocate_checked(file: RegisterFile, function: Function) -> Allocation:
    """Allocate, then prove the result against a copy of the input or raise `CheckError`."""
    original = copy_function(function)
    allocation = allocate(file, function)
    check(file, original, allocation)
    return allocation
