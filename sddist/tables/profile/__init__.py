"""The first pass: each column's role, type and levels."""
