"""Optimise each loop, inner ones first.

Requires lowered IR, and must follow the combiner, which would fold away the choice between a
variable's values before and after its increment. Leaves the function analysed by `backend.ir.cfg`.
"""

from __future__ import annotations

from backend.ir import Function
from backend.ir.known_bits import KnownBits
from backend.opt.loops.induction import Induction
from backend.opt.loops.licm import hoist, spare_registers
from backend.opt.loops.nest import Nest
from backend.opt.loops.rewrite import rewrite
from backend.opt.loops.strength_reduction import choose
from backend.target.context import Context


def optimize_loops(function: Function, context: Context) -> None:
    nest = Nest(function)
    if not nest.loops:
        return
    known = KnownBits(function)
    for loop in nest.loops:
        nest.enter(loop)
        if loop.moves_stack:  # so the addresses of some slots are not invariant
            continue
        nodes = nest.nodes()
        spare = spare_registers(nest, nodes, context)
        spare = hoist(nest, nodes, context, spare)
        # On a machine with lanes, a new variable could make a uniform exit divergent.
        # Where pointers are pairs, no variable of one word is an address.
        if context.target.lanes is None and not context.costs.chains:
            induction = Induction(nest, context.costs, known)
            if induction.uses:
                spare += induction.registers()
                small = context.prefer_size or function.optimize_size
                solution = choose(induction, spare, small)
                if solution is None:
                    spare -= induction.registers()
                else:
                    rewrite(induction, solution)
                    spare -= solution.registers
                    context.count("loops.reduced")
            induction.algebra.discard_unused()
        loop.spare = spare
    nest.tidy()
