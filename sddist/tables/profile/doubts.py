"""The doubts that a table's names and spellings raise."""

import re
from collections.abc import Iterator, Mapping

from sddist.notices import Notice, doubts
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import key
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.outcome import NEGATIVE, POSITIVE, Outcome
from sddist.tables.profile.rounded import RoundedCodes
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
_NAMES_CENSORING = re.compile(r"(?:^|[\W_]|is)(?:cnsr|cens|censor|censored|censoring)(?:$|[\W_\d])")
_NEGATES = re.compile(r"(?:^|[\W_])(?:not|non|un)[\W_]*cens")


def doubts_of_names(
    columns: Mapping[str, ColumnProfile],
    rounded: Mapping[str, RoundedCodes],
    roles: Roles,
    outcome: Outcome | None,
    spec: Reading,
) -> Iterator[Notice]:
    if spec.features is None and not roles.weight:
        weights = [name for name in roles.features if _is_survey_weight(name, columns[name])]
        if weights:
            yield doubts.unnamed_weight(weights)
    examples = {name: found.example for name, found in rounded.items() if found.have_lost_digits}
    if examples:
        yield doubts.rounded_codes(examples)
    if roles.time and outcome and not spec.positive and not spec.negative:
        name, uncensored = _words(roles.outcome), outcome.named(NEGATIVE)
        if _NAMES_CENSORING.search(name) and not _NEGATES.search(name) and uncensored:
            yield doubts.censoring_flag(roles.outcome, outcome.named(POSITIVE), uncensored)


def _words(name: str) -> str:
    return key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))


def _is_survey_weight(name: str, column: ColumnProfile) -> bool:
    is_named = _NAMES_A_WEIGHT.fullmatch(re.sub(r"[\W_]", "", key(name)))
    return bool(is_named) and column.numbers > column.texts and column.high > max(column.low, 0)
