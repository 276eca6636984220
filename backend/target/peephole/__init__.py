"""A target's compiled peepholes, and how one is tried at a place in a block."""
