"""The Python API."""

import os
from typing import Any

from sddist import pipeline
from sddist.errors import InputError
from sddist.output.files import parse
from sddist.output.folder import fetch
from sddist.result import Result
from sddist.spec import BOOTSTRAP, Spec
from sddist.spec.placement import COMMAND_ONLY
from sddist.tables import open_pair, open_table

__all__ = ["Result", "compare", "load", "rank"]


def rank(data: Any, *, location: str, group: str, outcome: str, **options: Any) -> Result:
    """Rank locations by how differently the outcome works for the groups.

    `data` is a path, folder, glob or URL, a list of those, or a pandas, Dask or Arrow table.
    `options` are the flags of `sddist rank`, in snake case. An active `distributed.Client` is used.
    Bad input raises `InputError`.
    """
    _refuse_command_options(options)
    spec = Spec.build({"location": location, "group": group, "outcome": outcome, **options})
    return pipeline.run(open_table(data, spec), spec)


def compare(
    reference: Any, other: Any, *, outcome: str, bootstrap: int = 0, **options: Any
) -> Result:
    """Measure how differently the outcome works in two data sets. The ranking has one row.

    With `bootstrap`, that many resamples give the row an `sdd_p_value`.
    """
    _refuse_command_options(options)
    spec, replicates = (
        Spec.of_pair({"outcome": outcome, **options}),
        BOOTSTRAP.parse("bootstrap", bootstrap),
    )
    return pipeline.run(open_pair(reference, other, spec), spec, bootstrap=replicates)


def load(path: str | os.PathLike[str]) -> Result:
    """Open a result folder, or the latest run in a scheduled job's folder."""
    return Result(**vars(parse(fetch(path))))


def _refuse_command_options(options: dict[str, Any]) -> None:
    for name in options.keys() & COMMAND_ONLY:
        raise InputError(f"{name} acts on the whole process, so only the command line takes it.")
