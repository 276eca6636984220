"""Operations, expression trees, the language that spells them, floats, and their form in Z3."""

from isa.expr.trees import *  # noqa: F403
