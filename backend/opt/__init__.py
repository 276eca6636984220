"""The passes from IR to IR."""
