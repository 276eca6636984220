"""The stack frame: its layout, prologue and epilogues, and what refers to it."""

from backend.codegen.frame.plan import build_frame

__all__ = ["build_frame"]
