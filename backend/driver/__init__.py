"""The pass table, workers, whole programs, start-up code and the Python API."""
