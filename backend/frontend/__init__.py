"""From C to the IR: running clang, and reading what it writes."""
