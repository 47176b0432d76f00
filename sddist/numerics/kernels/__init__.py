"""All that Numba compiles. Import a module from here only where it is about to be used."""
