"""The first screen: what each column without a role seems to be, for the user to choose among.

No rule can tell from a table which columns came before the outcome, so the user chooses. All here
is a guess from a glance at some rows, which is shown and never acted on.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.inspection.association import loss_removed
from sddist.inspection.columns.judging import codebook_of
from sddist.inspection.columns.labels import holds_places
from sddist.inspection.columns.names import like_weights
from sddist.inspection.columns.spare import find_spare
from sddist.inspection.features import AMOUNT_BINS, bins_of
from sddist.notices import Notice
from sddist.notices.columns import period_hint
from sddist.notices.doubts import with_way_out
from sddist.notices.quoting import na_option, option, printable, quoted
from sddist.notices.table import SPARE_REASONS
from sddist.spec.reading import Reading
from sddist.tables import Source, limits
from sddist.tables.glance import Glance
from sddist.tables.parsing.cells import Distinct
from sddist.tables.parsing.labels import key, tidy, words_of
from sddist.tables.parsing.numbers import parse_numbers
from sddist.tables.parsing.quantities import present
from sddist.tables.profile.codebook import refuse_early
from sddist.tables.profile.columns import FEW, STRAYS, ColumnProfile
from sddist.tables.profile.crosstabs import Codes, PlaceValues
from sddist.tables.profile.features import NAMES_AN_IDENTIFIER, is_measured
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import OTHER, decide_outcome

HOW_TO_CHOOSE = (
    "Choose the features: the columns to hold equal, so that like is compared with like.\n"
    "Name only what was settled before the outcome, and before the treatment that is in question.\n"
    "What is filled in later, or is itself a result of that treatment, hides the gap."
)
_NAMES_A_STRATUM = re.compile(r"(?i)strat(?:a|um)|sdmvstra|ststr|v(?:ar|e)str|^v02[23]$")
_NAMES_A_SAMPLING_UNIT = re.compile(r"(?i)psu(?:$|[\W_])|(?:^|[\W_])(?:psu|cluster)|^v021$")
_NAMES_A_PERSON = re.compile(r"(?i)(?:person|patient|subject|officer|household|serial|case)\w{0,4}")
_NAMES_ANOTHER_TIME = re.compile(r"(?i)birth|born|dob|yob|built|death|died")
# These two match a name's words, in lower case and set apart by spaces.
_NAMES_A_RESULT = re.compile(
    r"\b(?:outcome|result|disposition|decision|verdict|action|final|follow ?up|days to|cause of"
    r"|length of stay|los|arrest|citation|discharge|(?:arrest|issu|cit|charg|convict|sentenc|search"
    r"|frisk|approv|deni|grant|award|clos|resolv|discharg|readmitt|hir|promot)ed)\b"
)
_NAMES_THE_PAST = re.compile(r"\b(?:pre|prior|prev|previous|past|history|hx|baseline|ever)\b")
_YEAR = re.compile(r"(?i)(?:FY ?)?(?:19|20)\d\d(?:\D.*)?")
# Shares of a role's log loss that a column removes when it goes closely with it. Age removes
# about a tenth of death's.
CLOSE_TO_OUTCOME, CLOSE_TO_AMOUNT, CLOSE_TO_GROUP = 0.25, 0.5, 0.5
SELDOM_FILLED = 0.25  # of the share of rows that are filled in for the other outcome
HARDLY_EVER = 0.02  # the same, of the rows that have some value
ALMOST_ALL = 0.97
FEWEST_ROWS = 20  # of an outcome
MOST_CODES, MOST_NUMBERED_CODES = 12, 40  # the second, where they start from 0 or 1
MOST_DAYS = 400  # more whole numbers in an unbroken run are no age, and no day of the year
NAME_WIDTH = 32
CODES = "codes or counts"


class Kind(Enum):
    """The screen's sections, in order."""

    DESIGN = "These may have a role of their own"
    CANDIDATE = "These can be features, if they were settled beforehand"
    LATER = "These may follow from the outcome, so make sure that they came before it"
    UNFIT = "These make poor features"


class Guess(NamedTuple):
    kind: Kind
    text: str


def require_choice(source: Source, spec: Reading) -> None:
    """Stop unless the features are chosen, and say with it all else that is known to be wrong."""
    undecided = source.roles.undecided
    if not undecided:
        return
    glance = source.glancer.at(undecided, spec)
    table = _Table(glance, source, spec)
    guesses = {name: table.guess(name) for name in glance.roles.features if glance.profile.rows}
    rows = "" if glance.is_whole else f", judging by {glance.profile.stored_rows:,} of its rows"
    lines = [HOW_TO_CHOOSE, "", f"What the other columns of {source.name} seem to be{rows}:"]
    lines += _sections(guesses)
    if unseen := [name for name in undecided if name not in guesses]:
        lines += ["", f"Not looked at: {quoted(unseen, 12)}."]
    lines += ["", "Add --features A,B with your choice, or --features '' to hold nothing equal."]
    if any(guess.text.startswith(CODES) for guess in guesses.values()):
        lines.append("Name those whose numbers are codes in --categorical too.")
    if not unseen and all(guess.kind is Kind.CANDIDATE for guess in guesses.values()):
        lines.append("Only if you know each of them to be sound, --exclude '' takes them all.")
    if faults := _faults_of_roles(glance, source, spec):
        lines += ["", "Mend this too:", faults]
    raise InputError("\n".join(lines))


def hints(source: Source, spec: Reading) -> Iterator[Notice]:
    """Suggest, for `check`, a feature that could be the period."""
    if spec.period or not source.roles.features:
        return
    with suppress(InputError):  # some of the rows may leave open what the whole table settled
        glance = source.glancer.at(source.roles.features, spec)
        for name in glance.roles.features:
            if _is_period(name, glance.profile.columns[name].settled()):
                yield period_hint(name, option("--period", name))
                return


def _sections(guesses: dict[str, Guess]) -> Iterator[str]:
    for kind in Kind:
        lines = [(name, guess.text) for name, guess in guesses.items() if guess.kind is kind]
        if kind is Kind.UNFIT:  # these need no line each
            alike = defaultdict(list)
            for name, text in lines:
                alike[text].append(name)
            lines = [(f"{text}:", ", ".join(names)) for text, names in alike.items()]
        if lines:
            width = min(max(len(start) for start, _ in lines), NAME_WIDTH)
            yield from ("", f"{kind.value}:")
            yield from (printable(f"  {start:{width}}  {end}") for start, end in lines)


def _faults_of_roles(glance: Glance, source: Source, spec: Reading) -> str:
    roles = glance.roles.without(glance.roles.features)
    try:
        if not glance.is_whole:
            refuse_early(glance.profile, roles, spec)
            return ""
        book = codebook_of(glance.profile, roles, source, spec)
    except InputError as refusal:
        return str(refusal)
    return "\n".join(with_way_out(doubt) for doubt in book.doubts if doubt.code not in spec.accept)


class _Classes(NamedTuple):
    names: Sequence[str]
    codes: Codes  # of each row; -1 for none


@dataclass
class _Table:
    """The rows that were glanced at, and their profile."""

    glance: Glance
    source: Source
    spec: Reading

    def guess(self, name: str) -> Guess:
        column, text = self._columns[name], self._text(name)
        if len(text.unique()) < 2:
            return Guess(Kind.UNFIT, "always blank" if text.null_count else "the same in every row")
        return (
            self._of_design(name, column)
            or self._of_spare(name)
            or _of_identifier(name, column, text)
            or self._of_association(name, column, text)
            or self._of_name(name, column, text)
        )

    def _of_name(self, name: str, column: ColumnProfile, text: pa.Array) -> Guess:
        words, values = words_of(name), _values(name, column, text)
        if _NAMES_A_RESULT.search(words) and not _NAMES_THE_PAST.search(words):
            return Guess(Kind.LATER, f"is named like a result; {values}")
        return Guess(Kind.CANDIDATE, values)

    def _of_design(self, name: str, column: ColumnProfile) -> Guess | None:
        roles, spec = self.glance.roles, self.spec
        crosstab = self.glance.profile.crosstabs.by_location.get(name)
        places = PlaceValues.of(crosstab, name, roles) if crosstab else None
        if spec.location and holds_places(name, roles.location, places, not is_measured(column)):
            crossed = option("--location", f"{name},{roles.location}")
            return Guess(Kind.DESIGN, f"may tell apart places that share a name: {crossed}")
        for role, is_like, what in (
            ("weight", name in self._weights, "a survey's weight"),
            ("strata", _NAMES_A_STRATUM.search(name), "a survey's stratum"),
            ("unit", _NAMES_A_SAMPLING_UNIT.search(name), "a survey's sampling unit"),
            ("period", _is_period(name, column), "a period, if it says when rows happened"),
        ):
            if is_like and getattr(spec, role):
                return None if role == "period" else Guess(Kind.UNFIT, what)
            if is_like:
                return Guess(Kind.DESIGN, f"{what}: {option(f'--{role}', name)}")
        return None

    def _of_spare(self, name: str) -> Guess | None:
        original = self._spare.get(name)
        if original == "location":
            return Guess(Kind.UNFIT, "describes the place (see --peers)")
        return Guess(Kind.UNFIT, SPARE_REASONS[original]) if original else None

    def _of_association(self, name: str, column: ColumnProfile, text: pa.Array) -> Guess | None:
        roles, outcome = self.glance.roles, self._outcome
        is_filled = text.is_valid().to_numpy(zero_copy_only=False)
        if blank_for := _outcomes_lacking(is_filled, outcome, SELDOM_FILLED):
            where = f"seldom where {roles.outcome!r} is {quoted(blank_for)}"
            return Guess(Kind.LATER, f"filled in only for one outcome: {where}")
        if is_filled.mean() < 1 - ALMOST_ALL:
            return Guess(Kind.UNFIT, "almost always blank")
        bins = _bins(column, text)
        values = _values(name, column, text)
        # Being blank says nothing here: the rows that have a value may be all that are compared.
        if _share_told(bins, is_filled, outcome.codes) > CLOSE_TO_OUTCOME:
            return Guess(Kind.LATER, f"goes closely with the outcome; {values}")
        if roles.amount and _share_told(bins, is_filled, self._deciles) > CLOSE_TO_AMOUNT:
            return Guess(Kind.LATER, f"goes closely with the amount; {values}")
        if _share_told(bins, is_filled, self._labels(roles.group).codes) > CLOSE_TO_GROUP:
            return Guess(Kind.UNFIT, "goes so closely with the group that it may be another coding")
        labels = self._labels(name)
        for code, label in enumerate(labels.names if len(labels.names) <= FEW else ()):
            if lacking := _outcomes_lacking(labels.codes == code, outcome, HARDLY_EVER):
                where = f"where {roles.outcome!r} is {quoted(lacking)}"
                return Guess(Kind.LATER, f"is hardly ever {quoted([label])} {where}; {values}")
        return None

    @cached_property
    def _columns(self) -> dict[str, ColumnProfile]:
        return {name: column.settled() for name, column in self.glance.profile.columns.items()}

    @cached_property
    def _weights(self) -> list[str]:
        return like_weights(self.source)

    @cached_property
    def _spare(self) -> dict[str, str]:
        notation = Notation(self.spec, None, self.source.hints_decimal_comma)
        crosstabs, roles = self.glance.profile.crosstabs, self.glance.roles
        return dict(find_spare(crosstabs, self._columns, roles, None, notation, self.spec))

    @cached_property
    def _outcome(self) -> _Classes:
        """Return each row's outcome as the options read it, or else as it is written."""
        roles = self.glance.roles
        unknown = _Classes((), np.full(sum(map(len, self.glance.batches)), -1))
        if roles.trials:
            return unknown
        if roles.amount:
            return _Classes(("0 or blank", "above 0"), (self._amounts > 0).astype(int))
        written = self._labels(roles.outcome)
        try:
            outcome = decide_outcome(roles, self._columns, self.spec, complete=False)
        except InputError:
            return written if len(written.names) <= FEW else unknown
        codes = outcome.labels.lookup(written.names)  # with one more, for a blank
        kinds = np.where(codes < 0, OTHER, np.take([*outcome.kinds, OTHER], codes.clip(0)))
        names = [" or ".join(outcome.named(kind)) for kind in range(OTHER)]
        return _Classes(names, np.where(kinds == OTHER, -1, kinds)[written.codes])

    @cached_property
    def _amounts(self) -> NDArray[np.float64]:
        return parse_numbers(self._text(self.glance.roles.outcome), ".")

    @cached_property
    def _deciles(self) -> Codes:
        return bins_of(self._amounts, AMOUNT_BINS)

    def _labels(self, name: str) -> _Classes:
        cells = Distinct.of(self._text(name))
        codes = np.where(cells.index < len(cells.values), cells.index, -1)
        return _Classes(cells.values.to_pylist(), codes)

    def _text(self, name: str) -> pa.Array:
        """Return a column as text, with nulls where it is missing."""
        parts = [batch.columns[name].cast(pa.string()) for batch in self.glance.batches]
        text = pa.chunked_array(parts, pa.string()).combine_chunks()
        # "None" is an answer, unless it stands among numbers.
        is_answer = pc.equal(pc.ascii_lower(text), "none" if self._columns[name].texts else None)
        markers = self.glance.roles.markers.of(name)
        return pc.if_else(is_answer.fill_null(False), text, present(text, markers, {}))


def _is_period(name: str, column: ColumnProfile) -> bool:
    values = set(map(key, column.spellings or ())) - {""}
    is_whole = not column.texts and "fraction" not in column.examples
    are_years = is_whole and 1900 <= column.low < column.high <= 2100
    are_worded = len(values) > 1 and all(map(_YEAR.fullmatch, values))
    is_time = are_years or are_worded or column.dates > column.numbers + column.texts
    return is_time and not _NAMES_ANOTHER_TIME.search(name)


def _of_identifier(name: str, column: ColumnProfile, text: pa.Array) -> Guess | None:
    filled = text.drop_null()
    distinct = len(filled.unique())
    if distinct <= FEW:
        return None
    is_named = NAMES_AN_IDENTIFIER.search(name) or _NAMES_A_PERSON.fullmatch(name)
    if is_measured(column) and "leading zero" not in column.examples:
        span = column.high - column.low + 1
        is_run = distinct > max(0.9 * span, min(MOST_DAYS, 0.9 * len(filled)))
        is_numbering = is_run and not 1 < column.low < span  # as a credit score's 300 to 850 is
        if column.dates or "fraction" in column.examples or not (is_named or is_numbering):
            return None
    elif distinct <= min(limits.LEVELS, len(filled) / 2) and not is_named:
        return None
    elif pc.mean(pc.count_substring(filled, " ")).as_py() > 1 and not is_named:
        return Guess(Kind.UNFIT, f"free text, with {distinct:,} values")
    if distinct > 0.99 * len(filled):
        return Guess(Kind.UNFIT, "an identifier of the row")
    return Guess(
        Kind.DESIGN,
        f"an identifier that repeats; if rows that share one are related: {option('--unit', name)}",
    )


def _outcomes_lacking(is_filled: NDArray[np.bool_], outcome: _Classes, seldom: float) -> list[str]:
    """Return those of the two commonest outcomes for which a column, or a value, is seldom there.

    Other values, such as a withdrawn application, are likely to be left out of the study.
    """
    known = outcome.codes >= 0
    rows = np.bincount(outcome.codes[known])
    commonest = np.argsort(-rows, kind="stable")[:2]
    filled, rows = np.bincount(outcome.codes[known], is_filled[known])[commonest], rows[commonest]
    expected = rows * (filled / np.maximum(rows, 1)).max(initial=0)
    is_blank = (filled < seldom * expected) & (expected >= FEWEST_ROWS)
    return [outcome.names[code] for code in commonest[is_blank]]


def _bins(column: ColumnProfile, text: pa.Array) -> Codes:
    if is_measured(column) and len(text.unique()) > FEW:
        return bins_of(parse_numbers(text, "."), FEW)
    return Distinct.of(text).index


def _share_told(bins: Codes, is_filled: NDArray[np.bool_], classes: Codes) -> float:
    rows = is_filled & (classes >= 0)
    if rows.sum() < 5 * FEWEST_ROWS:
        return 0.0
    return loss_removed(bins[rows], classes[rows], np.ones(rows.sum()))


def _values(name: str, column: ColumnProfile, text: pa.Array) -> str:
    """Say what a column holds, and what it needs to be read as a feature."""
    counted = sorted(text.drop_null().value_counts().to_pylist(), key=lambda one: -one["counts"])
    values = [tidy(one["values"]) for one in counted]
    is_whole = not column.examples.keys() & {"fraction", "negative"} and not column.texts
    most_codes = MOST_NUMBERED_CODES if column.low <= 1 else MOST_CODES
    if len(values) <= 2:
        said = " or ".join(quoted([value]) for value in sorted(values))
    elif not is_measured(column):
        said = f"{len(values)} labels: {quoted(values, 3 if len(values) == 3 else 2)}"
    elif column.dates:
        said = "a date"
    elif is_whole and (len(values) <= most_codes or "leading zero" in column.examples):
        some = ", ".join(sorted(values, key=lambda value: (len(value), value))[:6])
        said = f"{CODES}: {some}{', ...' * (len(values) > 6)}"
    else:
        said = f"a number, {column.low:.7g} to {column.high:.7g}{_strays(name, column)}"
    blank = text.null_count / len(text)
    return said + (f" ({blank:.0%} blank)" if blank >= 0.005 else "")


def _strays(name: str, column: ColumnProfile) -> str:
    words = sorted(column.strays)
    if not words:
        return ""
    if len(words) > STRAYS or any(re.search(r"\d", word) for word in words):
        return f", or {quoted(words, 2)}: recode it with --derive"
    return f", or a word: {' '.join(na_option(name, word) for word in words)}"
