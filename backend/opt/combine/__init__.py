"""The combiner: algebraic rewrites of the IR, from proved rules, priced for the target.

Requires any well-formed IR. Given lowered IR it leaves lowered IR. It leaves no dead node, no
unreachable block and no branch on a constant, and the flow graph's analysis up to date.
"""

from __future__ import annotations

from backend.ir import Function
from backend.opt.combine.driver import Combiner
from backend.target.context import Context


def combine(function: Function, context: Context, lowered: bool) -> None:
    Combiner(function, context, lowered).run()
