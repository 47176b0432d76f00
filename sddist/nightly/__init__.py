"""Scheduled jobs: the job file, the kept runs, what changed between them, and submission."""
