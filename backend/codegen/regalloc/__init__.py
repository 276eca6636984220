"""Register allocation."""

from backend.codegen.regalloc.bridge import allocate

__all__ = ["allocate"]
