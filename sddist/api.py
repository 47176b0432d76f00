"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from sddist import pipeline
from sddist.errors import InputError
from sddist.output.files import parse
from sddist.output.folder import fetch
from sddist.result import Result
from sddist.spec import BOOTSTRAP, Spec
from sddist.spec.keywords import CompareOptions, RankOptions
from sddist.spec.placement import COMMAND_ONLY
from sddist.tables import open_pair, open_table

__all__ = ["Result", "compare", "load", "rank"]


def rank(
    data: Any,
    *,
    location: str | Sequence[str] | None = None,
    group: str | Sequence[str] | None = None,
    outcome: str | None = None,
    **options: Unpack[RankOptions],
) -> Result:
    """Rank locations by how differently the outcome works for the groups.

    Parameters
    ----------
    data : path, list of paths, or table
        A file, folder, glob or URL, or a pandas, Polars, Dask or Arrow table.
    location : str or list of str, optional
        The column of the places to rank. Several columns are crossed. Without it the table is one
        place, whose key is ``all``.
    group : str or list of str
        The column of the groups. Each is compared with the reference.
    outcome : str
        The column of the yes-or-no outcome. For a number such as pay, give ``amount`` instead.
    **options
        The flags of ``sddist rank``, in snake case; ``sddist rank --help`` describes them all.
        These are the usual ones.

        reference : str, default the largest group whose label does not mean unknown
            The group that the others are compared with.
        positive : str or list of str
            The outcome's values that are events, where they are not plainly 1, yes or true.
        features : list of str
            The columns to hold equal, all settled before the outcome. Without it, or ``exclude``,
            the error lists the other columns and what each seems to be.
        amount : str
            In place of ``outcome``: a column of numbers from zero up, such as pay or months.
        counts_of : dict of str to two str
            Each group's columns of events and trials, in place of ``group`` and ``outcome``.
        where : str or list of str
            SQL conditions that a row must meet.
        derive : dict of str to str
            New columns, as SQL expressions of a row's others.
        weight, unit, strata : str
            Columns that say how the rows were sampled.
        period : str
            The column of when each row happened, which adds trends.
        peers : list of str
            Columns that describe a place. Its estimate is drawn toward like places'.
        accept : str or list of str
            The codes of doubts about the table, to go on despite them.
        rank_by : {"sdd_calibrated", "odds_ratio", "adjusted_gap", "sdd"}
            The score that orders the ranking.
        direction : {"either", "higher", "lower"}
            Rank by the odds ratio, with the group's highest or lowest first.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If the input or an option is wrong. The message names the remedy.
    RunError
        If a cluster or a disk failed, or no location could be fitted.

    Notes
    -----
    An active ``distributed.Client`` is used, and left open.

    Examples
    --------
    >>> import numpy as np, pandas as pd, sddist
    >>> random = np.random.default_rng(0)
    >>> table = pd.DataFrame(
    ...     {"town": random.choice(["East", "West"], 4000), "sex": random.choice(["F", "M"], 4000)}
    ... )
    >>> risk = 0.2 + 0.2 * ((table["town"] == "West") & (table["sex"] == "F"))
    >>> table["denied"] = random.random(4000) < risk
    >>> result = sddist.rank(table, location="town", group="sex", outcome="denied", reference="M")
    >>> result.ranking["location"].tolist()
    ['West', 'East']
    """
    _refuse_command_options(options)
    spec = Spec.build({"location": location, "group": group, "outcome": outcome, **options})
    return pipeline.run(open_table(data, spec), spec)


def compare(
    reference: Any,
    other: Any,
    *,
    outcome: str | None = None,
    bootstrap: int = 0,
    **options: Unpack[CompareOptions],
) -> Result:
    """Measure how differently the outcome works in two data sets.

    Parameters
    ----------
    reference, other : path, list of paths, or table
        The two data sets, each in any form that `rank` takes.
    outcome : str
        The column of the yes-or-no outcome.
    bootstrap : int, default 0
        Resamples from which the ranking gets an ``sdd_p_value``.
    **options
        As for `rank`, without those that concern locations, groups and their order.

    Returns
    -------
    Result
        Its ranking has one row, whose groups are named ``reference`` and ``other``.

    Examples
    --------
    >>> import pandas as pd, sddist
    >>> before = pd.DataFrame({"died": [1] * 100 + [0] * 400})
    >>> after = pd.DataFrame({"died": [1] * 50 + [0] * 450})
    >>> sddist.compare(before, after, outcome="died").ranking["raw_gap"].round(2).tolist()
    [-0.1]
    """
    _refuse_command_options(options)
    spec = Spec.of_pair({"outcome": outcome, **options})
    replicates = BOOTSTRAP.parse("bootstrap", bootstrap)
    return pipeline.run(open_pair(reference, other, spec), spec, bootstrap=replicates)


def load(path: str | os.PathLike[str]) -> Result:
    """Open a stored result, from this release or any earlier one.

    Parameters
    ----------
    path : path or URL
        A result folder, or a scheduled job's folder, whose latest run is then opened.

    Returns
    -------
    Result

    Examples
    --------
    >>> sddist.load("result").ranking.head()  # doctest: +SKIP
    """
    return Result(**vars(parse(fetch(path))))


def _refuse_command_options(options: Mapping[str, object]) -> None:
    for name in options.keys() & COMMAND_ONLY:
        raise InputError(f"{name} acts on the whole process, so only the command line takes it.")
