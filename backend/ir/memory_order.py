"""What an access to memory may be moved past. Every pass asks here, of IR or of machine IR.

Nothing passes a barrier: a call, inline assembly, a fence or atomic access, a system call, or a
change of the stack pointer, which frees or claims memory. Volatile accesses keep their order.
Otherwise only two plain reads may change places, or accesses that are known to be apart.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node
from isa.expr import ops

NONE: Final = 0
READ: Final = 1
WRITE: Final = 2
VOLATILE: Final = 3
BARRIER: Final = 4


def may_pass(a: int, b: int, apart: bool = False) -> bool:
    if a == NONE or b == NONE or (a == READ and b == READ):
        return True
    return apart and a != BARRIER and b != BARRIER and not (a == VOLATILE and b == VOLATILE)


def of_node(node: Node) -> int:
    op = node.op
    if op == ops.LOAD or op == ir.SLOAD or op == ir.STORE:
        return VOLATILE if node.flags & ir.VOLATILE else WRITE if op == ir.STORE else READ
    return BARRIER if ir.is_barrier(op) else NONE
