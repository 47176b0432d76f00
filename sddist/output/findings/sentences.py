"""Sentences that name places, which the report links and the terminal prints as they are."""

from typing import NamedTuple

import pandas as pd

NAMED = 3


class Mention(NamedTuple):
    location: str
    name: str

    def __str__(self) -> str:
        return self.name


Sentence = list[str | Mention]


def naming(rows: pd.DataFrame, most: int = NAMED, remark: str | None = None) -> Sentence:
    """Write "A, B, C and 2 more". `remark` is a column to give in brackets after each name."""
    named = rows if len(rows) == most + 1 else rows.head(most)
    items: list[Sentence] = [
        [Mention(row["location"], row["title"]), f" ({row[remark]})" if remark else ""]
        for row in named.to_dict("records")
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
