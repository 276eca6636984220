"""Golden tests: files that hold a program, the commands to run on it, and what they must print."""
