"""A result as files: the folder, the spreadsheet and the report."""
