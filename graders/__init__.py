"""Answer keys, answers and pure grading functions: no I/O, clock or randomness."""
