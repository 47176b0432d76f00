"""Click commands: parse, call, print, and map errors to exit codes."""
