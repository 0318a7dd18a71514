"""The models of the benchmark: how they are made, and how they are timed."""
