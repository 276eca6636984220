"""A global register allocator behind one small interface, and its independent checker."""

from regalloc.allocator import allocate, allocate_checked
from regalloc.checker import CheckError
from regalloc.interface import (
    COPY,
    PLAIN,
    RELOAD,
    REMAT,
    SPILL,
    Allocation,
    AllocationError,
    Block,
    Function,
    Instr,
    Phi,
    RegisterClass,
    RegisterFile,
)

__all__ = [
    "COPY",
    "PLAIN",
    "RELOAD",
    "REMAT",
    "SPILL",
    "Allocation",
    "AllocationError",
    "Block",
    "CheckError",
    "Function",
    "Instr",
    "Phi",
    "RegisterClass",
    "RegisterFile",
    "allocate",
    "allocate_checked",
]
