"""Register allocation."""

from backend.codegen.regalloc.bridge import allocate, allocate_vectors

__all__ = ["allocate", "allocate_vectors"]
