"""Two labels for one group, as when some agencies write B for Black, or a label changes in 2021.

Real groups mingle. These do not: each is used only in the locations or periods where the other is
not, and each has about the same share of the rows there.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.inspection.margins import Margins, Measure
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
MOST_DISTANCE = 1.5  # between the log-odds of their shares, unless they are spelled alike
CLEAR_ERRORS = 2  # by which another partner's share must fit worse, for a pairing to be offered
MOST_SHARE = 0.95  # a label that fills its locations is their kind, and no group within them
LEAST_COVER = 0.7  # of the rows lie where one of the labels is used; two regional groups fall short


class Split(NamedTuple):
    label: str
    other: str  # which is less common
    by_period: bool
    is_sure: bool  # that it is this label which the other stands for


class Pair(NamedTuple):
    """Two labels that keep apart, by their places among the margins' labels."""

    is_spelled_apart: bool
    distance: float  # between the log-odds of their shares, each where it is used
    error: float  # of that distance, were they one group
    one: int
    other: int

    def rivals(self, best: "Pair") -> bool:
        is_near = self.distance - best.distance < CLEAR_ERRORS * best.error
        return is_near and self.is_spelled_apart == best.is_spelled_apart


def split_labels(margins: Margins, by_period: bool = False) -> list[Split]:
    """Pair each label with its likeliest partner: by their spelling, and then by their shares."""
    rows, sizes, labels = margins.of_label.copy(), margins.fates.sum(1), margins.labels
    pairs = []
    for one, other in combinations(range(len(labels)), 2):
        if apart := _keep_apart(rows[:, one], rows[:, other], sizes, by_period):
            pair = Pair(not _are_spelled_alike(labels[one], labels[other]), *apart, one, other)
            if not pair.is_spelled_apart or pair.distance < MOST_DISTANCE:
                pairs.append(pair)

    def is_open(pair: Pair) -> bool:
        is_free = pair.one not in joined and pair.other not in joined
        is_free &= all(pair.other != made.one for made in joined.values())
        one, other = rows[:, pair.one], rows[:, pair.other]
        return is_free and _keep_apart(one, other, sizes, by_period) is not None

    joined: dict[int, Pair] = {}
    unsure = set()
    for pair in filter(is_open, sorted(pairs)):
        rivals = [rival for rival in pairs if rival.other == pair.other and rival.one != pair.one]
        if any(rival.rivals(pair) and is_open(rival) for rival in rivals):
            unsure.add(pair)
        rows[:, pair.one] += rows[:, pair.other]  # a third spelling must be apart from both
        joined[pair.other] = pair
    return [
        Split(labels[pair.one], labels[pair.other], by_period, pair not in unsure)
        for pair in joined.values()
        if sizes[rows[:, pair.one] > 0].sum() >= LEAST_COVER * sizes.sum()
    ]


def labels_of(splits: list[Split]) -> set[str]:
    return {label for one in splits for label in (one.label, one.other)}


def _keep_apart(
    one: Floats, other: Floats, sizes: Floats, by_period: bool
) -> tuple[float, float] | None:
    """Return the distance between two labels' shares, and its error, unless the labels mingle."""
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
    mingle = if_mingled < FEWEST_ROWS or strays[is_judged].sum() > MOST_STRAYS * if_mingled
    if mingle or shares.max() > MOST_SHARE:
        return None
    # The other label's share is a mean over its places, which differ as the first label's do.
    log_odds = Measure.share("group", one, sizes).value[sides[0]]
    variance = np.cov(log_odds, aweights=sizes[sides[0]], ddof=0) + 1 / rows[1]
    error = np.sqrt(variance * np.sum((sizes[sides[1]] / room[1]) ** 2))
    return float(np.ptp(special.logit(shares))), float(error)


def _are_spelled_alike(one: str, other: str) -> bool:
    """Tell whether one label has all the other's words, or is abbreviated by it."""
    short, long = sorted((key(one), key(other)), key=len)
    words, more_words = (set(re.findall(r"\w+", label)) for label in (short, long))
    letters = iter(long)
    abbreviates = short[:1] == long[:1] and all(sign in letters for sign in short if sign.isalnum())
    return abbreviates or words <= more_words


def split_group(splits: list[Split], census: Census, spec: Reading) -> Iterator[Notice]:
    """Offer to keep the label that the options name, or else the commoner."""
    compared = census.inventory.groups
    named = compared if spec.versus else compared[:1]
    splits = [one for one in splits if one.label in compared or one.other in compared]
    renamed: dict[str, str] = {}
    for label, other, *_ in splits:
        renamed |= {label: other} if other in named and label not in named else {other: label}
    if splits:
        # A remedy that swapped two groups would reverse the finding, so none is guessed at.
        is_offered = all(one.is_sure for one in splits) and not spec.counts_of
        remedy = " ".join(_renaming(renamed, census)) if is_offered else None
        yield doubts.split_group(renamed, splits[0].by_period, remedy)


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
