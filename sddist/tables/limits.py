"""How much one table may hold. Past these a column has nearly always been given the wrong role."""

TERMS = 500
LEVELS = 500
GROUPS = 200
LOCATIONS = 250_000
CELLS = 2_000_000  # locations times groups

# Counting a column's spellings stops here, which bounds the memory of a refusal.
SPELLINGS = 4 * LEVELS
LOCATION_SPELLINGS = 2 * LOCATIONS

COUNT = 1e12  # rows that one row stands for; sums of them stay exact
MAGNITUDE = 1e100  # larger numbers overflow when their squares are summed
