"""SQL expressions over one row. DuckDB parses and evaluates them, and is imported only for that.

`syntax` parses an expression, `rules` says whether it may run, `codes` lets it name a labelled
value by its code, and `database` runs it.
"""

from sddist.tables.study.sql.codes import with_codes
from sddist.tables.study.sql.database import evaluate
from sddist.tables.study.sql.rules import columns_in

__all__ = ["columns_in", "evaluate", "with_codes"]
