"""The numbers by which selection ranks its choices.

An instruction costs `UNIT` and 1 for each of its bytes. Scores of a few points only break ties
between matches of equal length.
"""

from __future__ import annotations

from typing import Final

from backend.target.pattern import UNIT

# Instructions that are not chosen yet.
SHORT_INSTRUCTION: Final = UNIT + 2  # the least that absorbing a node saves
INSTRUCTION: Final = UNIT + 4  # of the usual size
MOVE: Final = UNIT + 6  # between units; it may carry a literal
LIKELY_COPY: Final = UNIT // 2  # the allocator removes about half of them
PHI_COPY: Final = 4  # an overwritten phi usually dies there, and needs no copy
EXTRA_BYTE: Final = 2  # of a longer immediate: enough to lose to a form that needs none
MARGIN: Final = MOVE // 2  # a difference of less is one of bytes, not of instructions

# Thresholds on a cost.
FREE: Final = UNIT // 2  # less is no instruction at all
ONE_INSTRUCTION: Final = UNIT + UNIT // 2  # less is one at most, which no rewrite can beat
TWO_INSTRUCTIONS: Final = 2 * UNIT
MOST_OF_ONE: Final = 3 * UNIT // 4  # a larger saving is an instruction, not a sum of tie-breaks
LONG_SHIFT: Final = 12 * UNIT  # a shift that costs more is worth a deeper search
UNBUILDABLE: Final = 1000 * UNIT  # a constant that no sequence makes, so hoisting cannot help

# Ties between matches.
INVITED: Final = 8  # for a pattern that a function's attributes allow, though it has more bytes
SPELLED_OUT: Final = 1  # for a mask or extension that is in the IR, against one known to be idle
SHARED: Final = 2  # for absorbing a node that others use too: it may yet vanish
LOST_FUSION: Final = 2  # against absorbing a node that could have absorbed its own operand
LIVE_RANGE: Final = 3  # for folding a shared address; against keeping a node's operands alive

# Absorbed nodes and constants.
UNMATCHED: Final = 16 * UNIT  # a node with no pattern of its own: more than any expansion
MOST_FOR_CARRY: Final = 2  # instructions beyond the first that having a carry as a number takes
PAIR_CONSTANT: Final = 3 * UNIT  # at worst each half is made apart, and they are joined
HOISTED: Final = 6  # a constant in a loop costs only the register that holds it

# Plans.
REWRITE_STEP: Final = 1  # of two equal plans, the one with fewer rewrites wins
DIAMOND_ARM: Final = UNIT + 12  # the copy in the arm, and the break in straight-line code
CONSTANT_ARM: Final = UNIT // 2 + 4  # an instruction of the usual size, run half of the time
