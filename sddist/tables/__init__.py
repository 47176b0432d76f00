"""Reading tables as people have them. A row travels one way: bytes, typed batch, records.

Bytes: `finding` turns what the user named into `files`, which `opening` hands to their
`formats`. Batches: `source` divides the rows into `pieces`, and the `study` derives, filters and
crosses their columns. Records: a first pass makes the `profile`, and from it one codebook for the
whole table; a second makes the `records`. Both leave the meaning of text to `parsing`.
"""

from sddist.tables.records.new_rows import read_new_rows
from sddist.tables.source import Source, open_pair, open_table

__all__ = ["Source", "open_pair", "open_table", "read_new_rows"]
