"""The scripts that whole jobs are timed against. Each runs as a process of its own."""
