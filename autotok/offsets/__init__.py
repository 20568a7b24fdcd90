"""Offsets and word ids of a batch. They follow from any engine's ids in NumPy, or else come from the Python aligner."""
