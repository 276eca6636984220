"""Find the phis that choose nothing."""

from __future__ import annotations

from backend import ir
from backend.ir import Block, Node


def only_value(phi: Node) -> Node | None:
    """The one value that a phi can have, if it is available in the phi's block."""
    value: Node | None = None
    undefined: Node | None = None
    for arg in phi.args:
        if arg.op == ir.UNDEF:
            undefined = arg
        elif arg is not phi:
            if value is not None and value is not arg:
                return None
            value = arg
    if value is None:
        return undefined
    if undefined is None or value.block is None or _strictly_dominates(value.block, phi.block):
        return value
    return None


def _strictly_dominates(above: Block, block: Block | None) -> bool:
    while block is not None and block.dom_depth > above.dom_depth:
        block = block.idom
        if block is above:
            return True
    return False
