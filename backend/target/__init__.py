"""What the compiler knows of a target, and the `Context` that passes get."""
