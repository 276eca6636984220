"""Every question to Z3 goes through here."""

from backend.solver.equality import *  # noqa: F403
