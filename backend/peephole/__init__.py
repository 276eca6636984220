"""A target's peepholes: `reader` compiles them, `proofs` proves them, and `scan` applies them."""
