"""All that Numba compiles: the pass over the rows, and the loops of small linear systems."""
