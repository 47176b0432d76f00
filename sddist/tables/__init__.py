"""Reading tables as people have them. A row travels one way: bytes, typed batch, records.

`source` opens the input through `files` and `formats`, and divides its rows into `pieces` that
yield batches. The `study` derives, filters and crosses their columns. A first pass makes the
`profile`, and from it one codebook for the whole table. A second makes the `records`.
"""

from sddist.tables.records.new_rows import read_new_rows
from sddist.tables.source import Source, open_pair, open_table

__all__ = ["Source", "open_pair", "open_table", "read_new_rows"]
