"""The machine passes, each under its name in the pass table. None imports another."""
