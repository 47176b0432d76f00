"""Notes and alerts of a scheduled job."""
