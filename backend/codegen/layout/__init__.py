"""Block placement, tail merging and tail duplication."""

from backend.codegen.layout.placement import lay_out

__all__ = ["lay_out"]
