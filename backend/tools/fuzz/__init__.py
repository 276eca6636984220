"""Test the compiler on random programs, against the meaning of their IR."""
