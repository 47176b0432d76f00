"""The study that the options define: each column's role, and which rows belong to it."""
