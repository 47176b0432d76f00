"""Notices about a table that can be read, but may not mean what its user thinks."""
