"""Reading tables as people have them, in two passes.

`source` opens the input through `files` and `formats`, gives columns their `roles` and divides the
rows into `pieces`. The first pass is a `profile`, from which `decisions` makes one codebook for the
whole table. The second, `coding`, yields records and a `tally`, which becomes the `inventory`.
"""

from sddist.tables.records.new_rows import read_new_rows
from sddist.tables.source import Source, open_pair, open_table

__all__ = ["Source", "open_pair", "open_table", "read_new_rows"]
