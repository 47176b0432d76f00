"""Synthetic tables whose truth is known, for the tests and the benchmarks."""
