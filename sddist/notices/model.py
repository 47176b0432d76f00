"""Notices about the fits and the ranking."""
