"""Dataflow networks, beside hand-written loops and RTE-RRTMGP."""
