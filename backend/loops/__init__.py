"""Hoist what is invariant out of loops, and choose their induction variables afresh."""

from backend.loops.driver import optimize_loops

__all__ = ["optimize_loops"]
