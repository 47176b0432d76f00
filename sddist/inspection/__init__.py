"""All that can be said of a table before anything is fitted."""
