"""How much one table may hold. Past these a column has nearly always been given the wrong role."""

TERMS = 500
LEVELS = 500
PEER_LEVELS = 1_500  # of all --peers columns together; their regression grows with the cube
GROUPS = 200
LOCATIONS = 250_000
CELLS = 2_000_000  # locations times groups

# Counting a column's spellings stops here, which bounds the memory of a refusal.
SPELLINGS = 4 * LEVELS
LOCATION_SPELLINGS = 2 * LOCATIONS

COUNT = 1e12  # rows that one row stands for; sums of them stay exact
MAGNITUDE = 1e100  # larger numbers overflow when their squares are summed

# These bound the memory that a damaged or outsize input can take.
LINE_BYTES = 4_000_000  # also of a cell that only an expression reads
LABEL_CHARACTERS = 10_000  # of any other cell in use
EXPRESSION_CHARACTERS = 100_000
EXPRESSION_DEPTH = 500
EXPRESSION_STEPS = 100_000  # once all that it repeats is written out
BUILT_CHARACTERS, BUILT_ITEMS = 10_000, 1_000  # that repeat, lpad or range makes for one row
REPLACED_CHARACTERS = 100_000  # that a replacement could make of one row's text
DERIVED_CHARACTERS = 1_000  # of text that an expression gives
DERIVED_DEPTH = 100  # columns of which each is derived from the one before
MAP_BYTES = 500_000_000
