"""The doubts that a table's names and spellings raise.

They are known before any row is coded, so they are given along with the table's refusals, and one
more run can mend both.
"""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice, columns
from sddist.spec.reading import Reading
from sddist.tables import Source
from sddist.tables.parsing.labels import key, words_of
from sddist.tables.profile.outcome import NEGATIVE, POSITIVE, Outcome
from sddist.tables.profile.table import RoundedCodes
from sddist.tables.study.roles import Roles

# Names are matched in lower case, without their spaces and signs. "weight", "wt" and "wgt" alone
# may be the body's, and "dbwt" is a baby's.
_OF_A_SAMPLE = (
    "samp|sample|sampling|survey|svy|design|final|fin|fnl|person|pers|per|household|hh|hhld"
    "|analysis|analytic|poststrat|poststratification|raked|raking|population|pop|probability"
    "|respondent|interview|exam|replicate|rep|cross|xsec|longitudinal"
)
_NAMES_A_WEIGHT = re.compile(
    rf"(?:\w*?(?:survey|sampling|sample))?(?:{_OF_A_SAMPLE})(?:weight|wght|wgt|wt)s?\d*f?"
    rf"|(?:weight|wght|wgt|wt)(?:{_OF_A_SAMPLE})\d*"
    r"|(?:p|d|an|sw)weight|pspwght|p?wgtp|llcpwt\d?|(?:asec|disc|pat|land|cllcp|vosupp|earn)wt"
    r"|wt(?:mec|int|saf)(?:\dyr|prp)|wtfinl|wtfa\w{0,2}|wtss(?:all|nr|ps|nrps)?|w(?:fstu|fsch)wt"
    r"|pw(?:ss|cmp|or)wgt|marsupwt|analwt\w?|totwgt|wtanal|[hm]?v005"
)
_MAY_NAME_A_WEIGHT = re.compile(
    r"(?!body|birth|drug|net|gross|total|cargo|ship|item|tumou?r)(?:\w*(?:weight|wght|wgt)s?|wt)"
)
_NAMES_CENSORING = re.compile(r"(?:^|[\W_]|is)(?:cnsr|cens|censor|censored|censoring)(?:$|[\W_\d])")
_NEGATES = re.compile(r"(?:^|[\W_])(?:not|non|un)[\W_]*cens")


def unnamed_weight(source: Source, features: Collection[str], spec: Reading) -> Iterator[Notice]:
    if not source.roles.weight and (weights := like_weights(source)):
        # To take a role, a column leaves the features, unless --features names it.
        staying = weights if spec.features is not None else weights[1:]
        yield columns.unnamed_weight(weights, [name for name in staying if name in features])


def rounded_codes(rounded: Mapping[str, RoundedCodes]) -> Iterator[Notice]:
    """R writes 100000 as 1e+05 and loses nothing, but does so only to a few round codes."""
    examples = {
        name: codes.example
        for name, codes in rounded.items()
        if codes.long_rows > 0 or 2 * codes.rows > codes.all_rows
    }
    if examples:
        yield columns.rounded_codes(examples)


def censoring_flag(roles: Roles, outcome: Outcome | None, spec: Reading) -> Iterator[Notice]:
    if roles.time and outcome and not spec.positive and not spec.negative:
        name, uncensored = words_of(roles.outcome), outcome.named(NEGATIVE)
        if _NAMES_CENSORING.search(name) and not _NEGATES.search(name) and uncensored:
            yield columns.censoring_flag(roles.outcome, outcome.named(POSITIVE), uncensored)


def like_weights(source: Source) -> list[str]:
    """Find a survey's weights among the columns without a role, by their names and values."""
    roles = source.roles
    not_these = {*roles.expressions.derived, *roles.replicate_weights}
    others = (*roles.features, *roles.unused)
    named = [name for name in others if _may_name_a_weight(name) and name not in not_these]
    numbers = source.glancer.numbers(named) if named else {}
    return [name for name, values in numbers.items() if _is_survey_weight(name, values)]


def _may_name_a_weight(name: str) -> bool:
    letters = re.sub(r"[\W_]", "", key(name))
    return bool(_NAMES_A_WEIGHT.fullmatch(letters) or _MAY_NAME_A_WEIGHT.fullmatch(letters))


def _is_survey_weight(name: str, values: NDArray[np.float64]) -> bool:
    """Judge a column that may be named like a weight. A plain "weight" needs a survey's values."""
    known = values[np.isfinite(values)]
    if not len(known) or known.max() <= max(known.min(), 0):
        return False
    if _NAMES_A_WEIGHT.fullmatch(re.sub(r"[\W_]", "", key(name))):
        return True
    if len(known) < 0.99 * len(values) or known.min() < 0:
        return False
    mean, spread = known.mean(), known.std() / known.mean()
    # They are scaled to average 1, or vary more than bodies, newborns in grams and cars do.
    return bool(abs(mean - 1) < 0.05 or (mean > 5 and spread > (0.4 if mean > 500 else 0.7)))
