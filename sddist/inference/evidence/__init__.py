"""What each comparison's own rows say. Nothing here looks at another location."""
