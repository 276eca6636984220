"""Machine IR and assembly, printed and read."""
