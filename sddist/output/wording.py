"""The words and labels that the terminal, the notebook, the plots and the report share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from sddist.output.figures import HIDDEN, rows_of
from sddist.output.suppression import Total

CAVEAT = "These are associations, given the features supplied: no proof of unequal treatment."
UNADJUSTED = "These are associations, with no features held equal: no proof of unequal treatment."
NOT_JUSTIFIED = "Explained does not mean justified."
BORROWED = "The best estimate rests mostly on similar locations, and not on this one's own rows."
NOISE = "The order of these locations could be chance, so single none of them out."
SYNTHETIC = "This data is synthetic: it describes no real place or person."
DEMO_INPUT = "synthetic patient registry"
ANSWERS = {"true", "false", "yes", "no", "y", "n"}
CODE = re.compile(r"[-<>\d][\W\d_]*")  # such as 7, 01 / 003 or <18
NAMED = 3  # places, in one sentence


class Mention(NamedTuple):
    """A place within a sentence, which the report links and the terminal prints as it is."""

    location: str
    name: str

    def __str__(self) -> str:
        return self.name


Sentence = list[str | Mention]


def columns(named: str | Sequence[str]) -> str:
    return named if isinstance(named, str) else " and ".join(named)


def spelled(label: str, column: str | Sequence[str], between: str = " = ") -> str:
    """Give a label its column's name, if alone it would not read as a name: "white = 0"."""
    is_bare = label.lower() in ANSWERS or CODE.fullmatch(label)
    return f"{columns(column)}{between}{label}" if is_bare else label


def distinct_names(ranking: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's location by name, with its code where two locations share the name."""
    names = ranking["location_name"]
    distinct = names[~ranking["location"].duplicated()]
    is_shared = names.isin(distinct[distinct.duplicated()])
    return names.mask(is_shared, names + " (" + ranking["location"] + ")")


def listed(items: Sequence[str], most: int | None = None, last: str = "and") -> str:
    """Write "a, b and c", or past `most` items, "a, b and 5 more"."""
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    *first, final = items
    return f"{', '.join(first)} {last} {final}" if first else final


def naming(rows: pd.DataFrame, most: int = NAMED, remark: str | None = None) -> Sentence:
    """Write "A, B, C and 2 more". `remark` is a column to give in brackets after each name."""
    named = rows if len(rows) == most + 1 else rows.head(most)
    items: list[Sentence] = [
        [Mention(row["location"], row["title"]), f" ({row[remark]})" if remark else ""]
        for row in rows_of(named)
    ]
    if len(rows) > len(named):
        items.append([f"{len(rows) - len(named):,} more"])
    return joined(items, ", ", " and ")


def joined(clauses: list[Sentence], between: str, before_last: str) -> Sentence:
    sentence = [*clauses[0]]
    for number, clause in enumerate(clauses[1:], start=2):
        sentence += [before_last if number == len(clauses) else between, *clause]
    return sentence


def plain(sentence: Sentence) -> str:
    return "".join(map(str, sentence))


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, leave the names within a sentence as they are."""
    return text[:1].upper() + text[1:]


def reason(code: str) -> str:
    """Word a status, or a reason for leaving rows out."""
    if code.startswith("--"):  # a filter, as the user wrote it
        return code
    return "records stand apart" if code == "odd_records" else code.replace("_", " ")


def left_out(totals: dict[str, Total]) -> list[str]:
    return [f"{total(count)} ({reason(why)})" for why, count in totals.items()]


def total(count: Total) -> str:
    if count.whole:
        return f"{count.rows:,}"
    return f"over {count.rows:,}" if count.rows else HIDDEN
