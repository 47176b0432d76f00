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


def naming(rows: pd.DataFrame) -> Sentence:
    """Write "A, B, C and 2 more"."""
    first = rows if len(rows) == NAMED + 1 else rows.head(NAMED)
    items: Sentence = [*map(Mention, first["location"], first["name"])]
    if len(rows) > len(first):
        items.append(f"{len(rows) - NAMED:,} more")
    return joined([[item] for item in items], ", ", " and ")


def joined(clauses: list[Sentence], between: str, before_last: str) -> Sentence:
    sentence = [*clauses[0]]
    for number, clause in enumerate(clauses[1:], start=2):
        sentence += [before_last if number == len(clauses) else between, *clause]
    return sentence


def plain(sentence: Sentence) -> str:
    return "".join(map(str, sentence))
