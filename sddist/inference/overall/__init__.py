"""Each group against the reference over the whole table."""
