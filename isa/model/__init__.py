"""A loaded target: its instructions, with their effects, legality, encoding and packet rules."""

from isa.model.target import *  # noqa: F403
