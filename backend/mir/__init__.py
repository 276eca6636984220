"""Machine IR, with its flow graph, liveness, dependences and verifier."""

from backend.mir.instrs import *  # noqa: F403
