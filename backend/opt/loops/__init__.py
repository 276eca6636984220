"""Hoist what is invariant out of loops, and choose their induction variables afresh."""

from backend.opt.loops.driver import optimize_loops

__all__ = ["optimize_loops"]
