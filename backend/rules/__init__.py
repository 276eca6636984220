"""The text of rewrite rules, and the library of them that every target has."""

from backend.rules.rewrites import *  # noqa: F403
