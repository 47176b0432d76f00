"""Notices about the input's files."""
