"""Proofs of whole rules."""
