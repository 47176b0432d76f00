"""The step across locations: a pure function of the evidence, which needs no rows."""
