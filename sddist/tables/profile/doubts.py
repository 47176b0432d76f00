"""The doubts that a table's names and spellings raise.

They are known before any row is coded, so they are given along with the table's refusals, and one
more run can mend both. All other doubts are in `inspection`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.notices import Notice, columns
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import Distinct, is_text
from sddist.tables.parsing.labels import key
from sddist.tables.profile.outcome import NEGATIVE, POSITIVE, Outcome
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
_SCIENTIFIC = r"^\s*\d(?:[.,](?P<decimals>\d+))?[eE]\+(?P<power>\d{1,3})\s*$"
LONG_POWER = 11  # spreadsheets write numbers of twelve digits and more in this way


def doubts_of_names(
    rounded: Mapping[str, "RoundedCodes"],
    roles: Roles,
    outcome: Outcome | None,
    spec: Reading,
) -> Iterator[Notice]:
    if not roles.weight and (weights := list(roles.like_weights)):
        # To take a role, a column leaves the features, unless --features names it.
        staying = weights if spec.features is not None else weights[1:]
        yield columns.unnamed_weight(weights, [name for name in staying if name in roles.features])
    examples = {name: found.example for name, found in rounded.items() if found.have_lost_digits}
    if examples:
        yield columns.rounded_codes(examples)
    if roles.time and outcome and not spec.positive and not spec.negative:
        name, uncensored = _words(roles.outcome), outcome.named(NEGATIVE)
        if _NAMES_CENSORING.search(name) and not _NEGATES.search(name) and uncensored:
            yield columns.censoring_flag(roles.outcome, outcome.named(POSITIVE), uncensored)


def _words(name: str) -> str:
    return key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))


def may_name_a_weight(name: str) -> bool:
    letters = re.sub(r"[\W_]", "", key(name))
    return bool(_NAMES_A_WEIGHT.fullmatch(letters) or _MAY_NAME_A_WEIGHT.fullmatch(letters))


def is_survey_weight(name: str, values: NDArray[np.float64]) -> bool:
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


@dataclass(frozen=True)
class RoundedCodes:
    """The rows whose long code a spreadsheet has rounded, as 170993000617 to 1.70993E+11."""

    all_rows: int = 0
    rows: int = 0
    long_rows: int = 0
    example: str = ""

    @classmethod
    def of(cls, column: pa.Array) -> Self:
        values = column.dictionary if pa.types.is_dictionary(column.type) else column
        if not is_text(values.type) or not pc.match_substring(values, "+").true_count:
            return cls(len(column))
        codes = Distinct.of(column)
        rows = long_rows = 0
        example = ""
        is_scientific = pc.match_substring_regex(codes.values, _SCIENTIFIC).fill_null(False)
        scientific = codes.values.filter(is_scientific)
        counts = codes.counts()[is_scientific.to_numpy(zero_copy_only=False)].tolist()
        parts = pc.extract_regex(scientific, _SCIENTIFIC).to_pylist()
        for code, part, count in zip(scientific.to_pylist(), parts, counts, strict=True):
            power, decimals = int(part["power"]), len(part["decimals"])
            if count and decimals < power:
                rows += count
                long_rows += count * (power >= LONG_POWER and decimals > 0)
                example = max(example, code)
        return cls(len(column), rows, long_rows, example)

    def __add__(self, other: "RoundedCodes") -> "RoundedCodes":
        return RoundedCodes(
            self.all_rows + other.all_rows,
            self.rows + other.rows,
            self.long_rows + other.long_rows,
            max(self.example, other.example),
        )

    @property
    def have_lost_digits(self) -> bool:
        """R writes 100000 as 1e+05 and loses nothing, but does so only to a few round codes."""
        return self.long_rows > 0 or 2 * self.rows > self.all_rows
