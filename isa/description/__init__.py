"""Target files: YAML, its schema, inheritance and forms, and the loader that makes a `Target`."""
