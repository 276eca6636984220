"""The compiler's IR, with its text, verifier, interpreter, flow graph and analyses."""

from backend.ir.nodes import *  # noqa: F403
