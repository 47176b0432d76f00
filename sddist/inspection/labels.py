"""Two labels for one group, as when some agencies write B for Black, or a label changes in 2021.

Real groups mingle. These do not: each is used only in the locations or periods where the other is
not, and each has about the same share of the rows there.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sddist.inspection.margins import Margins
from sddist.notices import Notice, doubts
from sddist.notices.quoting import option
from sddist.numerics.rows import Floats
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import key
from sddist.tables.profile.remedies import sql_name, sql_text
from sddist.tables.records.inventory import Census
from sddist.tables.study.crossing import split

FEWEST_ROWS = 30  # that each label would have among the other's rows, were they to mingle
MOST_STRAYS = 0.05  # of those
MOST_SHARE_RATIO = 3
MOST_SHARE = 0.95  # a label that fills its locations is their kind, and no group within them
LEAST_COVER = 0.7  # of the rows lie where one of the labels is used; two regional groups fall short


class Split(NamedTuple):
    label: str
    other: str  # which is less common
    by_period: bool


def split_labels(margins: Margins, by_period: bool = False) -> list[Split]:
    """Pair each label with its likeliest partner: by their spelling, and then by their shares."""
    rows, sizes, labels = margins.of_label.copy(), margins.fates.sum(1), margins.labels
    candidates = []
    for one, other in combinations(range(len(labels)), 2):
        if (ratio := _share_ratio(rows[:, one], rows[:, other], sizes, by_period)) is not None:
            candidates.append((not _abbreviates(labels[one], labels[other]), ratio, one, other))
    joined: dict[int, int] = {}
    for *_, one, other in sorted(candidates):
        is_free = one not in joined and other not in (*joined, *joined.values())
        if is_free and _share_ratio(rows[:, one], rows[:, other], sizes, by_period) is not None:
            rows[:, one] += rows[:, other]  # a third spelling must be apart from both
            joined[other] = one
    return [
        Split(labels[one], labels[other], by_period)
        for other, one in joined.items()
        if sizes[rows[:, one] > 0].sum() >= LEAST_COVER * sizes.sum()
    ]


def labels_of(splits: list[Split]) -> set[str]:
    return {label for one in splits for label in (one.label, one.other)}


def _share_ratio(one: Floats, other: Floats, sizes: Floats, by_period: bool) -> float | None:
    """Return the ratio of two labels' shares where each is used, if they keep apart."""
    strays = np.minimum(one, other)
    is_judged = np.ones(len(sizes), bool)
    if by_period and len(sizes) > 2:  # a label may change in the middle of a period
        is_judged[strays.argmax()] = not strays.any()
    sides = is_judged & (one > other), is_judged & (other > one)
    rows = np.array([one[sides[0]].sum(), other[sides[1]].sum()])
    if not rows.all():
        return None
    room = np.array([sizes[side].sum() for side in sides])
    shares = rows / room
    if_mingled = (shares * room[::-1]).min()
    keep_apart = if_mingled >= FEWEST_ROWS and strays[is_judged].sum() <= MOST_STRAYS * if_mingled
    ratio = float(shares.max() / shares.min())
    return ratio if keep_apart and shares.max() < MOST_SHARE and ratio < MOST_SHARE_RATIO else None


def _abbreviates(one: str, other: str) -> bool:
    """Tell whether the shorter label's letters come in the longer one, in order, from its first."""
    short, long = sorted((key(one), key(other)), key=len)
    letters = iter(long)
    return short[:1] == long[:1] and all(letter in letters for letter in short if letter.isalnum())


def split_group(splits: list[Split], census: Census, spec: Reading) -> Iterator[Notice]:
    """Offer to keep the label that the options name, or else the commoner."""
    compared = census.inventory.groups
    named = compared if spec.versus else compared[:1]
    renamed: dict[str, str] = {}
    by_period = True
    for label, other, in_periods in splits:
        if label in compared or other in compared:
            is_other_named = other in named and label not in named
            renamed |= {label: other} if is_other_named else {other: label}
            by_period &= in_periods
    if renamed:
        remedy = None if spec.counts_of else " ".join(_renaming(renamed, census))
        yield doubts.split_group(renamed, by_period, remedy)


def _renaming(renamed: dict[str, str], census: Census) -> Iterator[str]:
    """Yield a --derive for each of the group's columns in which the labels differ."""
    columns = census.book.roles.parts(census.book.roles.group)
    for part, column in enumerate(columns):
        pairs = ([split(label, len(columns))[part] for label in pair] for pair in renamed.items())
        name = sql_name(column)
        cases = dict.fromkeys(
            f"when {name} = {sql_text(old)} then {sql_text(new)}"
            for old, new in pairs
            if old != new
        )
        if cases:
            yield option("--derive", f"{column}=case {' '.join(cases)} else {name} end")
