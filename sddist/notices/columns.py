"""Doubts about what a column is: a weight, a code, or a feature that gives the answer away."""

from collections.abc import Mapping, Sequence

from sddist.notices import notice
from sddist.notices.quoting import option, quoted
from sddist.notices.table import NAMED, features_that


def _exclude(names: Sequence[str]) -> str:
    return f"{'them' if names[1:] else 'it'} out with {option('--exclude', ','.join(names))}"


def _all_but_determine(names: Sequence[str], together: Sequence[str]) -> str:
    jointly = "together " * (len(names) > 1 and list(together) == list(names))
    return features_that(names, "all but determines", f"{jointly}all but determine")


@notice
def unnamed_weight(names: Sequence[str], features: Sequence[str] = ()) -> str:
    """`features` are those of the names that would stay among the features."""
    subject = f"Columns {quoted(names)} look" if names[1:] else f"Column {names[0]!r} looks"
    which = ", or the one that goes with the columns in use" if names[1:] else ""
    release = f" {option('--exclude', ','.join(features))}" if features else ""
    return (
        f"{subject} like a survey's weight, and no weight is given. The figures would then "
        f"describe the sample, and not the population. Add {option('--weight', names[0])}"
        f"{release}{which}."
    )


@notice
def rounded_codes(examples: Mapping[str, str]) -> str:
    codes = "; ".join(f"{name!r} has {code!r}" for name, code in examples.items())
    return (
        f"Some codes are in scientific notation: {codes}. A spreadsheet rounds long codes so, and "
        "different ones then become the same. Export the file again with that column as text."
    )


@notice
def censoring_flag(column: str, events: Sequence[str], others: Sequence[str]) -> str:
    remedy = " ".join(option("--positive", value) for value in others)
    return (
        f"The outcome {column!r} is named like a censoring flag, in which {quoted(events)} means "
        f"that the event was not seen, yet that value would count as the event. Add {remedy}."
    )


@notice
def feature_tells_group(
    names: Sequence[str],
    together: Sequence[str] = (),
    overlap: Sequence[str] = (),
    copies: Sequence[str] = (),
) -> str:
    """`overlap` are filters that keep the rows where both groups are found, and `copies` are the
    names that have no such rows and may be other codings of the group.
    """
    text = (
        f"{_all_but_determine(names, together)} the group, so the groups have hardly any "
        "comparable rows."
    )
    if overlap:
        text += f" Keep the rows where they overlap, with {' '.join(overlap)}."
    if copies:
        subject = "they only say" if copies[1:] else "it only says"
        text += f" If {subject} again who is in the group, leave {_exclude(copies)}."
    return f"{text} Dropping a feature in which the groups really differ can make a false gap."


@notice
def feature_tells_outcome(
    names: Sequence[str],
    by_absence: Sequence[str],
    together: Sequence[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """`by_absence` are the names whose being missing is enough. The `levels` have one outcome."""
    signs = []
    if whole := [name for name in names if name not in (levels or ())]:
        which = "" if len(by_absence) == len(whole) else f", {quoted(by_absence, NAMED)}"
        absence = f"{which} by being missing" if by_absence else ""
        signs.append(f"{_all_but_determine(whole, together)} the outcome{absence}.")
    for name, values in (levels or {}).items():
        signs.append(
            f"Feature {name!r} is {quoted(values)} in many rows, and those all but never differ in "
            "their outcome."
        )
    return (
        f"{' '.join(signs)} That may be the real rule, but what is known only after the outcome, "
        f"or is computed from it, hides any gap. Leave {_exclude(names)}."
    )


@notice
def period_hint(column: str, remedy: str) -> str:
    return (
        f"Feature {column!r} looks like a year or a date. If it says when each row happened, "
        f"{remedy} compares the groups within each year, and tells whether the gap is closing."
    )
