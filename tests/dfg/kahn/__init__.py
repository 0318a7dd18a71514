"""Random networks whose processes are written in Python, to be simulated or printed as MLIR."""
